//! Keeps sequenced flits until they are acknowledged, and reads them again.

use super::Sizes;
use crate::blocks::{RamWrite, block_ram};
use crate::rtl::{Block, Bundle, Module, Signal, bundle, ports};

bundle! {
    struct Entry(sizes: Sizes) {
        /// A sequenced flit
        flit = sizes.path.bits(),
        /// Payload follows it
        continues = 1,
    }
}

ports! {
    struct ReplayBuffer(sizes: Sizes) {
        /// Keep `flit`, under the next sequence number
        input write = 1,
        input fresh as "": Entry = Entry::shape(sizes),
        /// The partner's latest ACK
        input acked = sizes.sequence_bits,
        /// Resend from `base` once this falls
        input rewind = 1,
        /// The number of the first flit to resend
        input base = sizes.sequence_bits,
        /// Asks for a flit
        input tick = 1,
        /// The resend has not yet caught up
        output resending = 1,
        /// The longest packet fits in the window
        output room = 1,
        /// No flit is outstanding
        output all_acked = 1,
        /// A pulse: the partner has acknowledged more
        output ack_advanced = 1,
        /// The ACK went back, or is for a flit that was never sent
        output bad_ack = 1,
        /// What is resent, or zero
        output resent: Entry = Entry::shape(sizes),
    }
}

pub(super) fn replay_buffer(sizes: Sizes) -> Block<ReplayBuffer> {
    let m = Module::new(
        "replay_buffer",
        format!("Numbers every sequenced flit, keeps the last {}, and resends from the last ACK on demand.", sizes.replay_flits),
    )
    .latency("2 clocks from `tick` to `resent_flit`")
    .duty("Start packets only while `room` is high and `resending` is low, and finish them before `rewind` falls.");
    let io = m.ports(ReplayBuffer::shape(sizes));
    let next = watch_window(&m, sizes, io);
    resend(&m, sizes.replay_flits, io, next);
    m.with(io)
}

/// Returns the next sequence number.
fn watch_window(m: &Module, sizes: Sizes, io: ReplayBuffer) -> Signal {
    m.comment("Fewer than 2048 flits are ever outstanding, so a top bit in either difference means an impossible ACK.");
    let next = m.reg("next_sequence", sizes.sequence_bits).reset(0);
    m.update(next).when(io.write, next + 1);
    let outstanding = m.delay("outstanding", next - io.acked).reset(0);
    let step = m
        .delay(
            "ack_step",
            io.acked - m.delay("acked_before", io.acked).reset(0),
        )
        .reset(0);
    m.assign(
        io.room,
        !outstanding.reaches(sizes.replay_flits - sizes.window_margin),
    );
    m.registered(io.all_acked, !outstanding.any()).reset(1);
    m.registered(io.ack_advanced, step.any()).reset(0);
    m.registered(io.bad_ack, outstanding.msb() | step.msb())
        .reset(0);
    next
}

fn resend(m: &Module, depth: u32, io: ReplayBuffer, next: Signal) {
    m.comment("Nothing is written during a resend, so an ACK that overtakes it frees no entry that it has yet to read.");
    let bits = depth.ilog2();
    let pointer = m.reg("pointer", bits).reset(0);
    let resending = m.reg("resending", 1).reset(1);
    let caught_up = m.wire("caught_up", pointer.eq(next.low(bits)));
    let read = m.wire("read", io.tick & resending & !io.rewind & !caught_up);
    m.unused(io.base);
    m.update(pointer)
        .when(io.rewind, io.base.low(bits))
        .when(read, pointer + 1);
    m.update(resending).when(io.rewind, 1).when(caught_up, 0);
    m.assign(io.resending, resending);

    let data = io.fresh.word();
    let ram = m.instance("ram", block_ram(data.width(), depth));
    m.join(
        RamWrite {
            enable: io.write,
            address: next.low(bits),
            data,
        },
        ram.write,
    );
    m.assign(ram.read, resending);
    m.assign(ram.read_address, pointer);
    let fetched = m.delay("fetched", read).reset(0);
    let entry = m.reg("entry", data.width());
    m.update(entry).when(!fetched, 0).otherwise(ram.read_data);
    m.join(io.resent.unpack(entry), io.resent);
}
