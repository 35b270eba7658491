//! From the reads that have passed the gate to AR, and from R, in any order, to whole answers.

use super::super::command::Burst;
use super::super::read_issuer::{Origin, ReadBeat, Started, is_behind_a_write};
use super::super::write_completer::EarlierWrites;
use super::{Checked, PER_ID, on_axi};
use crate::amba::axi4::{IS_ERROR, RESP_BITS, ReadData, Reads, without_exokay};
use crate::amba::beat_counter::count_beats;
use crate::amba::channel::decouple;
use crate::blocks::id_queues::{IdPointers, Push, id_pointers, id_queues};
use crate::blocks::queue::{SHALLOW, queue};
use crate::blocks::{RamWrite, block_ram};
use crate::bridge::format::{MAX_BEATS, TAGS};
use crate::link::DataPath;
use crate::rtl::{
    Block, Bundle, Module, Signal, Stream, Width, bits_for, bundle, concat, mux, ports,
};

ports! {
    struct Reader(id_width: Width, stream_bits: Width, path: DataPath) {
        /// Reads that may start
        input read: Stream<Checked> = Stream::of(Checked::shape(stream_bits, path)),
        /// The writes without a stream, which they must wait for
        input writes: EarlierWrites = EarlierWrites::shape(),
        /// Local memory
        output m_axi: Reads = Reads::shape(id_width, path.bits()),
        /// The answers, one whole read after another
        output beat: Stream<ReadBeat> = Stream::of(ReadBeat::shape(path.bits())),
        /// No read is waiting or under way
        output idle = 1,
    }
}

bundle! {
    struct Waiting(stream_bits: Width) {
        /// What AR needs
        burst as "": Burst = Burst::shape(),
        /// What its beats need
        origin as "": Origin = Origin::shape(),
        /// Its ID
        stream = stream_bits,
    }
}

bundle! {
    /// A read that has all its beats, or needs none.
    struct Whole(stream_bits: Width) {
        /// The read
        read as "": Started = Started::shape(),
        /// Its ID
        stream = stream_bits,
    }
}

bundle! {
    struct Stored(data_bits: Width) {
        /// RDATA
        data = data_bits,
        /// RRESP
        status = RESP_BITS,
    }
}

pub(super) fn reader(id_width: Width, stream_bits: Width, path: DataPath) -> Block<Reader> {
    let m = Module::new(
        "axi_stream_reader",
        "Starts reads in order, and gathers the beats of each ID in a buffer of its own. A read is answered once it is \
         whole, so a memory that interleaves costs no headers. A refused read waits for those of its stream.",
    )
    .latency("4 clocks to AR, which takes a burst every other clock; 4 from a last beat of R to the first of its answer");
    let io = m.ports(Reader::shape(id_width, stream_bits, path));
    let (read, ar) = (io.read, io.m_axi.ar);
    m.unused(read.payload.word());
    let origin = Origin::of(read.handling);
    let arrives = m.wire("arrives", read.moves());
    let waiting = queue(
        &m,
        "waiting",
        2 * TAGS,
        arrives,
        Waiting {
            burst: read.burst,
            origin,
            stream: read.stream,
        },
    );
    m.assign(read.ready, waiting.room);
    let next = waiting.head;
    let blocked = is_behind_a_write(&m, io.writes, arrives, next.ready);

    m.comment(
        "READY depends on a beat's ID, and AXI allows no such path from an input to an output.",
    );
    let r = m.forwards("r", io.m_axi.r);
    decouple(&m, "r", io.m_axi.r, r);
    m.unused(r.id);
    let (r_stream, r_ends) = (r.id.low(stream_bits), m.wire("r_ends", r.moves() & r.last));

    m.comment("Offer the oldest read on AR, and note it under its ID.");
    let offering = m.reg("offering", 1).reset(0);
    let is_next = m.wire("is_next", next.valid & !offering & !blocked);
    let (refused, begins) = (next.origin.refusal.field(IS_ERROR), m.forward("begins", 1));
    let note = Started {
        len: next.burst.len,
        origin: next.origin,
    };
    let push = Push {
        id: next.stream,
        valid: begins,
        record: note,
    };
    let started = id_queues(&m, "started", PER_ID, push, r_stream);
    m.assign(begins, is_next & !refused & started.room);
    m.update(offering).when(!offering, begins).when(ar.ready, 0);
    m.join(on_axi(next.burst, next.stream, id_width), ar.payload);
    m.assign(ar.valid, offering);
    m.assign(started.head.ready, r_ends);
    let open = m.reg("open", bits_for(PER_ID << stream_bits)).reset(0);
    m.next(open, open.plus(begins).minus(r_ends));

    m.comment("Reads are answered in the order in which they become whole.");
    let skips = m.forward("skips", 1);
    let [of_memory, of_refusal] = [(started.head.payload, r_stream), (note, next.stream)]
        .map(|(read, stream)| Whole { read, stream });
    let word = m.wire("finished", mux(r_ends, of_memory.word(), of_refusal.word()));
    let whole = queue(&m, "whole", SHALLOW, r_ends | skips, of_memory.unpack(word));
    m.assign(
        skips,
        is_next & refused & started.vacant & whole.room & !r_ends,
    );
    m.assign(next.ready, offering & ar.ready | skips);

    let buffers = *m.instance("buffers", id_pointers(stream_bits, 2 * MAX_BEATS));
    m.assign(buffers.push_id, r_stream);
    m.assign(buffers.push, r.moves());
    m.assign(r.ready, buffers.room & whole.room);
    let answering = answer(&m, buffers, r, whole.head, io.beat);
    m.assign(
        io.idle,
        waiting.empty & open.eq(0) & whole.empty & !answering,
    );
    m.with(io)
}

/// Returns whether a read is being answered.
fn answer(
    m: &Module,
    buffers: IdPointers,
    r: Stream<ReadData>,
    whole: Stream<Whole>,
    beat: Stream<ReadBeat>,
) -> Signal {
    m.comment("Fetch the beats of the oldest whole read. Those of a refused one are ignored.");
    let stored = Stored {
        data: r.data,
        status: without_exokay(r.resp),
    };
    let ram = m.instance(
        "beats",
        block_ram(stored.word().width(), 1 << buffers.write_place.width()),
    );
    let write = RamWrite {
        enable: r.moves(),
        address: buffers.write_place,
        data: stored.word(),
    };
    m.join(write, ram.write);

    let (fetched, step) = (m.reg("fetched", 1).reset(0), m.forward("step", 1));
    let due = count_beats(m, whole, whole.read.len, step);
    let (origin, fetch) = (due.read.read.origin, m.wire("fetch", !fetched | beat.ready));
    m.assign(step, due.valid & fetch);
    m.update(fetched).when(fetch, due.valid);
    m.assign(buffers.pop_id, due.read.stream);
    m.assign(buffers.pop, step & !origin.refusal.field(IS_ERROR));
    m.assign(ram.read, step);
    m.assign(ram.read_address, buffers.read_place);
    m.unused(concat([buffers.vacant, buffers.stored, due.read.read.len]));

    let origin = origin.map_named("fetched", |name, field| m.capture(name, step, field));
    let stored = stored.unpack(ram.read_data);
    let answer = ReadBeat {
        data: stored.data,
        has_data: fetched,
        status: mux(
            origin.refusal.field(IS_ERROR),
            origin.refusal,
            stored.status,
        ),
        tag: origin.tag,
        atomic: origin.atomic,
        last: m.capture("fetched_last", step, due.last),
    };
    m.join(answer, beat.payload);
    m.assign(beat.valid, fetched);
    due.valid | fetched
}
