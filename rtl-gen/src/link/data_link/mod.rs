//! The data link layer: framing, CRC, sequence numbers and replay.

mod crc;
mod deframer;
mod proofs;
mod receiver;
mod replay_buffer;
mod replay_timer;
mod sizes;
mod transmitter;
mod xor_network;

pub(super) use proofs::proofs;
pub(super) use replay_timer::TIMEOUT_BITS;
pub(super) use sizes::Sizes;

use crate::rtl::Module;

pub(super) fn data_link(sizes: Sizes) -> Module {
    let m = Module::new(
        "data_link",
        "Delivers every sequenced flit once and in order over a channel that corrupts some.",
    )
    .latency("see its transmitter and receiver");
    let receiver = m.instance("receiver", receiver::receiver(sizes));
    let transmitter = m.instance("transmitter", transmitter::transmitter(sizes));

    receiver
        .export_as("flit", "rx_flit")
        .export_as("valid", "rx_flit_valid")
        .export(&[
            "accepting",
            "fast_retry",
            "hunting",
            "crc_error",
            "garbled",
            "bad_*",
        ])
        .export(&[
            "write",
            "commit_*",
            "beat",
            "last",
            "is_header",
            "retires",
            "credit*",
            "packet_*",
        ]);
    transmitter
        .drive_from(receiver, &["expected", "hunting", "acked", "replay_req"])
        .export_as("flit*", "tx_flit*")
        .export(&[
            "tick",
            "live",
            "link_up",
            "sleep",
            "timeout",
            "fresh_*",
            "may_start",
            "drained",
            "replays_failed",
            "bad_ack",
        ]);
    if sizes.diagnostics {
        transmitter.export(&["inject_error", "replay_started"]);
    }
    m
}
