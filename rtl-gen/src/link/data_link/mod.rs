//! The data link layer: framing, CRC, sequence numbers and replay.

mod crc;
mod deframer;
mod delivery;
mod error_locator;
mod identity_check;
mod proofs;
mod receiver;
mod replay_buffer;
mod replay_timer;
mod row_crc;
mod row_framer;
mod row_packer;
mod sizes;
mod transmitter;
mod xor_network;

pub(super) use proofs::proofs;
pub(super) use replay_timer::TIMEOUT_BITS;
pub(super) use sizes::Sizes;

use super::bundles::{Credits, Delivery, Fresh, Incoming, Outgoing, Progress};
use crate::rtl::{Block, Module, Width, bundle, ports};
use receiver::ReceiverControl;
use transmitter::TransmitterControl;

bundle! {
    /// Between the link's control and the data link layer.
    struct DataLinkControl(sizes: Sizes) {
        tx as "": TransmitterControl = TransmitterControl::shape(sizes),
        rx as "": ReceiverControl = ReceiverControl::shape(sizes),
    }
}

bundle! {
    /// From the receiver to the transmitter of the same end.
    struct Feedback(sequence_bits: Width) {
        /// The number of the next flit to commit here, which is the ACK to send
        expected = sequence_bits,
        /// This end has lost its framing, and looks for markers
        hunting = 1,
        /// The partner's latest ACK
        acked = sequence_bits,
        /// A pulse: the partner needs a replay
        replay_req = 1,
        /// A pulse: this end still hunts, so its partner should hear of that again
        hunt_drags_on = 1,
    }
}

ports! {
    struct DataLink(sizes: Sizes) {
        /// From the virtual channels
        input fresh: Fresh = Fresh::shape(sizes.path),
        /// To the PHY
        output tx: Outgoing = Outgoing::shape(sizes.path, sizes.diagnostics),
        /// From the PHY
        input rx: Incoming = Incoming::shape(sizes.path),
        /// To the receive buffers
        output delivery as "": Delivery = Delivery::shape(sizes.path, sizes.vcs),
        /// The credits of each packet that commits
        output credits: Credits = Credits::shape(),
        /// For a layer above that must not wait for ever
        output progress: Progress = Progress::shape(),
        /// The link's control
        input control as "": DataLinkControl = DataLinkControl::shape(sizes),
    }
}

pub(super) fn data_link(sizes: Sizes) -> Block<DataLink> {
    let m = Module::new(
        "data_link",
        "Delivers every sequenced flit once and in order over a channel that corrupts some. A reset starts a new \
         session, at sequence number 0.",
    )
    .latency("see its transmitter and receiver");
    let io = m.ports(DataLink::shape(sizes));
    let receiver = m.instance("receiver", receiver::receiver(sizes));
    let transmitter = m.instance("transmitter", transmitter::transmitter(sizes));

    m.join(io.fresh, transmitter.fresh);
    m.join(transmitter.tx, io.tx);
    m.join(io.rx, receiver.rx);
    m.join(receiver.delivery, io.delivery);
    m.join(receiver.credits, io.credits);
    m.join(receiver.feedback, transmitter.feedback);
    m.join(io.control.tx, transmitter.control);
    m.join(io.control.rx, receiver.control);
    let progress = Progress {
        ack_advanced: transmitter.ack_advanced,
        all_acked: transmitter.all_acked,
        replay_timed_out: transmitter.timed_out,
        hunting: receiver.feedback.hunting,
        partner_hunts: receiver.partner_hunts,
        idle_arrived: receiver.idle_arrived,
        committed: receiver.credits.valid,
    };
    m.join(progress, io.progress);
    m.with(io)
}
