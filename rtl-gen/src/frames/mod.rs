//! `nvl_frames`: AXI4-Stream frames of any length over one VC. A beat of a frame travels as one flit.

mod receiver;
mod resize;
mod sender;

use crate::Config;
use crate::link::format::FLIT_BITS;
use crate::proof::{Method, Proof};
use crate::rtl::{Domain, Module, Width, bundle, fields};

/// The data path of the sender and the receiver.
const BEAT_BITS: Width = 128;
const BEAT_BYTES: Width = BEAT_BITS / 8;
const _: () = assert!(BEAT_BITS == FLIT_BITS, "a beat of theirs is a flit");

fields! {
    /// The header's copy of `tkeep` in the packet's last beat.
    KEEP = 127:112,
    ENDS_FRAME = 111:111,
    STARTS_FRAME = 110:110,
}

bundle! {
    struct FrameBeat(bits: Width) {
        /// A beat of a frame, with its first byte lowest
        data = bits,
        /// Its bytes that count
        keep = bits / 8,
        /// It ends the frame
        last = 1,
    }
}

pub(crate) fn frames(config: &Config) -> Module {
    let m = Module::new(
        "frames",
        "Carries AXI4-Stream frames of any byte length over one VC of a link.",
    )
    .latency("5 clocks from a packet's last beat to its header, and 1 to receive")
    .duty("Connect `m_axis_link` to a VC's `s_axis`, and `s_axis_link` to the same VC's `m_axis`.");
    let mut clock = Domain::CORE;
    if config.user_clock() {
        // Every top has the same clock ports, though this one has nothing on the link's.
        m.ignored_clock_port("clk");
        m.ignored_clock_port(if config.style().async_reset {
            "rst_n"
        } else {
            "rst"
        });
        clock = m.clock_input("user");
    }
    m.within(clock, || place_parts(&m, config.axi().data_width()));
    m
}

fn place_parts(m: &Module, bits: Width) {
    let sender = m.instance("sender", sender::frame_sender());
    let receiver = m.instance("receiver", receiver::frame_receiver());
    let (mut sent, mut received, mut broken) =
        (sender.frames, receiver.frames, Some(receiver.broken));
    if bits != BEAT_BITS {
        let front = m.instance("front", resize::frame_resizer(bits, BEAT_BITS, false));
        let back = m.instance("back", resize::frame_resizer(BEAT_BITS, bits, true));
        m.join(front.output, sent);
        m.join(received, back.input);
        m.join(broken, back.input_broken);
        (sent, received, broken) = (front.input, back.output, back.output_broken);
    }
    m.export("s_axis_t*", sent);
    m.export("m_axis_t*", received);
    m.export("m_axis_tuser", broken);
    m.export("m_axis_link_t*", sender.packets);
    m.export("s_axis_link_t*", receiver.packets);
}

/// Both outputs obey their handshakes, whatever the inputs do.
pub(crate) fn proofs() -> Vec<Proof> {
    vec![
        Proof::new("frame_sender", Method::Induction(4), sender::frame_sender)
            .leaving_out(&["fifo", "block_fifo"]),
        Proof::new(
            "frame_receiver",
            Method::Induction(4),
            receiver::frame_receiver,
        ),
    ]
}
