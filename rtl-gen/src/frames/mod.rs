//! `nvl_frames`: AXI4-Stream frames of any length over one VC. A beat of a frame travels as one flit.

mod receiver;
mod sender;

use crate::link::format::FLIT_BITS;
use crate::proof::{Method, Proof};
use crate::rtl::{Module, Width, bundle, fields};

/// The data path of the user's streams.
const BEAT_BITS: Width = 128;
const BEAT_BYTES: Width = BEAT_BITS / 8;
const _: () = assert!(BEAT_BITS == FLIT_BITS, "nothing packs beats into flits");

fields! {
    /// The header's copy of `tkeep` in the packet's last beat.
    KEEP = 127:112,
    ENDS_FRAME = 111:111,
    STARTS_FRAME = 110:110,
}

bundle! {
    struct FrameBeat {
        /// A beat of a frame, with its first byte lowest
        data = BEAT_BITS,
        /// Its bytes that count
        keep = BEAT_BYTES,
        /// It ends the frame
        last = 1,
    }
}

pub(crate) fn frames() -> Module {
    let m = Module::new(
        "frames",
        "Carries AXI4-Stream frames of any byte length over one VC of a link.",
    )
    .latency("5 clocks from a packet's last beat to its header, and 1 to receive")
    .duty("Connect `m_axis_link` to a VC's `s_axis`, and `s_axis_link` to the same VC's `m_axis`.");
    let sender = m.instance("sender", sender::frame_sender());
    let receiver = m.instance("receiver", receiver::frame_receiver());
    m.export("s_axis_t*", sender.frames);
    m.export("m_axis_t*", receiver.frames);
    m.export("m_axis_tuser", receiver.broken);
    m.export("m_axis_link_t*", sender.packets);
    m.export("s_axis_link_t*", receiver.packets);
    m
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
