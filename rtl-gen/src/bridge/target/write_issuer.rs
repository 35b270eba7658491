//! From write requests to AW and W.

use super::command::{Burst, Command};
use super::strobe_decoder::WriteBeat;
use crate::amba::axi4::{Address, BUFFERABLE, WriteData};
use crate::amba::channel::ensure_handshake;
use crate::blocks::queue::{Entry, SHALLOW, queue};
use crate::rtl::{Block, Bundle, Module, Signal, Stream, Width, ports, zeros};

ports! {
    struct WriteIssuer(id_width: Width, data_bits: Width) {
        /// Checked requests
        input command: Command = Command::shape(),
        /// The beats of the writes among them
        input beat: WriteBeat = WriteBeat::shape(data_bits),
        /// More writes may come
        output room = 1,
        /// Write addresses, for local memory
        output aw: Stream<Address> = Stream::of(Address::shape(id_width)),
        /// Write data
        output w: Stream<WriteData> = Stream::of(WriteData::shape(data_bits)),
    }
}

pub(super) fn write_issuer(id_width: Width, data_bits: Width) -> Block<WriteIssuer> {
    let m = Module::new(
        format!("axi_write_issuer_id{id_width}"),
        "Queues the addresses and beats of the writes that are allowed, so that AW and W move independently. \
         None is bufferable, since flushes, reads and atomics take its B to mean that it has landed.",
    )
    .latency("2 clocks")
    .duty("Hold the command of each write that has beats until its last.");
    let io = m.ports(WriteIssuer::shape(id_width, data_bits));
    let WriteIssuer { command, beat, .. } = io;
    m.unused(command.word());

    let entry = Entry {
        valid: command.write & command.handling.performed,
        possible: command.write,
    };
    let bursts = queue(&m, "bursts", SHALLOW, entry, unbuffered(command.burst));
    m.join(bursts.head.carrying(bursts.head.on_axi(id_width)), io.aw);
    m.assign(
        io.room,
        bursts.room & queue_beats(&m, SHALLOW, command.handling.performed, beat, io.w),
    );

    ensure_handshake(&m, "aw", io.aw);
    ensure_handshake(&m, "w", io.w);
    m.with(io)
}

pub(super) fn unbuffered(burst: Burst) -> Burst {
    Burst {
        cache: burst.cache.with(BUFFERABLE, zeros(1)),
        ..burst
    }
}

/// Queues for `w` the beats of a write that is `performed`. Returns whether more may come.
pub(super) fn queue_beats(
    m: &Module,
    depth: u32,
    performed: Signal,
    beat: WriteBeat,
    w: Stream<WriteData>,
) -> Signal {
    let entry = Entry {
        valid: beat.valid & performed,
        possible: beat.valid,
    };
    let beats = queue(m, "beats", depth, entry, beat.w);
    m.join(beats.head, w);
    beats.room
}
