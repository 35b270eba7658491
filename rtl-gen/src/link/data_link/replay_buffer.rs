//! Keeps sequenced beats until they are acknowledged, and reads them again.

use super::Sizes;
use crate::blocks::folded::folded_ram;
use crate::blocks::{RamWrite, block_ram};
use crate::link::bundles::Sequenced;
use crate::link::format::header::LENGTH;
use crate::rtl::{Block, Bundle, Module, Signal, concat, lit, ports, zeros};

ports! {
    struct ReplayBuffer(sizes: Sizes) {
        /// Keep `flit`, under the next sequence number
        input write = 1,
        input fresh as "": Sequenced = Sequenced::shape(sizes.path),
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
        output resent: Sequenced = Sequenced::shape(sizes.path),
    }
}

pub(super) fn replay_buffer(sizes: Sizes) -> Block<ReplayBuffer> {
    let m = Module::new(
        "replay_buffer",
        format!("Numbers every sequenced beat, keeps the last {}, and resends from the last ACK on demand.", sizes.replay_beats),
    )
    .latency("2 clocks from `tick` to `resent_flit`")
    .duty("Start packets only while `room` is high and `resending` is low, and finish them before `rewind` falls.");
    let io = m.ports(ReplayBuffer::shape(sizes));
    let next = watch_window(&m, sizes, io);
    resend(&m, sizes, io, next);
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
        !outstanding.reaches(sizes.replay_beats - sizes.window_margin),
    );
    m.registered(io.all_acked, !outstanding.any()).reset(1);
    m.registered(io.ack_advanced, step.any()).reset(0);
    m.registered(io.bad_ack, outstanding.msb() | step.msb())
        .reset(0);
    next
}

fn resend(m: &Module, sizes: Sizes, io: ReplayBuffer, next: Signal) {
    m.comment("Nothing is written during a resend, so an ACK that overtakes it frees no entry that it has yet to read.");
    let bits = sizes.replay_beats.ilog2();
    let pointer = m.reg("pointer", bits).reset(0);
    let resending = m.reg("resending", 1).reset(1);
    let caught_up = m.wire("caught_up", pointer.eq(next.low(bits)));
    let unread = resending & !io.rewind & !caught_up;
    let pace = match io.resent.wide {
        Some(resent) => pause_after_full_beats(m, io, unread, resent.fills),
        None => read_at_each_tick(m, io.tick & unread, resending),
    };
    m.unused(io.base);
    m.update(pointer)
        .when(io.rewind, io.base.low(bits))
        .when(pace.read, pointer + 1);
    m.update(resending)
        .when(io.rewind, 1)
        .when(caught_up & pace.is_done, 0)
        .into_gates();
    m.assign(io.resending, resending);

    // Where the flit is always a header, its low fields are zero.
    let unkept = io.fresh.wide.map_or(0, |_| LENGTH.low);
    m.unused(io.fresh.flit);
    let data = io.fresh.word().above(unkept);
    let write = RamWrite {
        enable: io.write,
        address: next.low(bits),
        data,
    };
    let fetched = store(m, sizes, write, pointer, pace.ram_runs);
    let entry = m.reg("entry", data.width());
    m.update(entry).when(!pace.load, 0).otherwise(fetched);
    m.join(io.resent.unpack(concat([zeros(unkept), entry])), io.resent);
}

/// Returns the entry at which `pointer` was a clock ago.
fn store(m: &Module, sizes: Sizes, write: RamWrite, pointer: Signal, runs: Signal) -> Signal {
    let (width, depth) = (write.data.width(), sizes.replay_beats);
    if sizes.path.is_compact {
        m.comment("The pointer stands for a flit time, which is long enough to fetch its entry.");
        let ram = m.instance("ram", folded_ram(width, depth));
        m.join(write, ram.write);
        m.assign(ram.read_address, pointer);
        return ram.read_data;
    }
    let ram = m.instance("ram", block_ram(width, depth));
    m.join(write, ram.write);
    m.assign(ram.read, runs);
    m.assign(ram.read_address, pointer);
    ram.read_data
}

/// How entries move from the RAM, through its own register, to the output.
struct Pace {
    read: Signal,
    ram_runs: Signal,
    load: Signal,
    /// All that was read has gone.
    is_done: Signal,
}

fn read_at_each_tick(m: &Module, read: Signal, resending: Signal) -> Pace {
    let read = m.wire("read", read);
    Pace {
        read,
        ram_runs: resending,
        load: m.delay("fetched", read).reset(0),
        is_done: lit(1, 1),
    }
}

fn pause_after_full_beats(m: &Module, io: ReplayBuffer, unread: Signal, fills: Signal) -> Pace {
    m.comment(
        "A packet that fills its last beat pushes the next header on by a flit, and that may spill. An idle takes it back to \
         offset 0. The RAM reads ahead, and its register holds the next entry meanwhile.",
    );
    let tick = m.delay("tick", io.tick).reset(0);
    let [fetched, owed] = ["fetched", "pause_owed"].map(|name| m.reg(name, 1).reset(0));
    let pausing = m.wire("pausing", fills | owed);
    let load = m.wire("load", tick & fetched & !pausing);
    let ram_runs = m.wire("ram_runs", !fetched | tick & !pausing);
    m.update(fetched).when(io.rewind, 0).when(ram_runs, unread);
    m.next(owed, pausing & !tick & !io.rewind);
    Pace {
        read: m.wire("read", ram_runs & unread),
        ram_runs,
        load,
        is_done: !fetched & !pausing,
    }
}
