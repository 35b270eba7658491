//! `nvl_frames`: AXI4-Stream frames of any length over one VC. A beat of a frame travels as one beat of the link's stream.

mod receiver;
mod resize;
mod sender;

use crate::Config;
use crate::link::DataPath;
use crate::link::format::FLIT_BITS;
use crate::proof::{Method, Proof};
use crate::rtl::{Domain, Field, Module, Width, bundle};

/// The fields of a packet's header, in its flit.
#[derive(Clone, Copy)]
struct HeaderFields {
    /// The copy of `tkeep` in the packet's last beat.
    keep: Field,
    ends_frame: Field,
    starts_frame: Field,
}

impl HeaderFields {
    fn of(path: DataPath) -> Self {
        let keep = Field::new(FLIT_BITS - 1, FLIT_BITS - path.byte_lanes()).named("KEEP");
        let bit = |below: Width| Field::new(keep.low - below, keep.low - below);
        Self {
            keep,
            ends_frame: bit(1).named("ENDS_FRAME"),
            starts_frame: bit(2).named("STARTS_FRAME"),
        }
    }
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
    m.within(clock, || {
        place_parts(&m, DataPath::of(config), config.axi().data_width())
    });
    m
}

fn place_parts(m: &Module, path: DataPath, bits: Width) {
    let sender = m.instance("sender", sender::frame_sender(path));
    let receiver = m.instance("receiver", receiver::frame_receiver(path));
    let (mut sent, mut received, mut broken) =
        (sender.frames, receiver.frames, Some(receiver.broken));
    if bits != path.bits() {
        let front = m.instance("front", resize::frame_resizer(bits, path.bits(), false));
        let back = m.instance("back", resize::frame_resizer(path.bits(), bits, true));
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
    let of_path = |(kind, path): (&str, DataPath)| {
        let (sender, receiver) = (
            move || sender::frame_sender(path),
            move || receiver::frame_receiver(path),
        );
        [
            Proof::new(format!("{kind}_sender"), Method::Induction(4), sender)
                .leaving_out(&["fifo", "block_fifo"]),
            Proof::new(format!("{kind}_receiver"), Method::Induction(4), receiver),
        ]
    };
    let paths = [
        ("frame", DataPath::ONE_FLIT),
        ("wide_frame", DataPath::of_flits(2)),
    ];
    paths.into_iter().flat_map(of_path).collect()
}
