//! The data path of a copy on one link, in one direction.

use super::aligner::{Beat, Placing, aligner};
use super::cutter::{Burst, Span, cutter};
use super::walker::{Piece, walker};
use super::{BEAT_BITS, BURST_BITS, Outcome, outcome_shape};
use crate::HubConfig;
use crate::amba::axi4::{ADDRESS_BITS, Address, Axi4, DATA_BITS, INCR, LANES};
use crate::blocks::{block_fifo, fifo};
use crate::rtl::{Instance, Module, OldStream, Signal, bits_for, concat, lit, ones, zeros};

/// With the FIFO's output register and the cutter behind it, four pieces can be under way.
const QUEUED_PIECES: u32 = 2;
/// Room for a whole burst, for the one beat that each piece can grow by, and for the aligner's register.
const HEADROOM: u32 = 24;
const UNANSWERED_BITS: u32 = 8;

const MODIFIABLE: u8 = 0b0010;
const BUFFERABLE: u8 = 0b0001;
const NON_SECURE_DATA: u8 = 0b010;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::hub) enum Way {
    Push,
    Pull,
}

impl Way {
    pub(in crate::hub) fn name(self) -> &'static str {
        match self {
            Self::Push => "push",
            Self::Pull => "pull",
        }
    }

    /// Turns local and remote into source and destination, and back.
    fn orient<T>(self, [local, remote]: [T; 2]) -> [T; 2] {
        match self {
            Self::Push => [local, remote],
            Self::Pull => [remote, local],
        }
    }
}

pub(in crate::hub) fn mover(hub: &HubConfig, way: Way) -> Module {
    let [from, to] = way.orient(["local memory", "the link"]);
    let m = Module::new(
        format!("hub_copy_{}", way.name()),
        format!("Copies one link's share of a job: reads from {from} and writes to {to}."),
    )
    .latency(
        "5 clocks from `start` to the first read; a burst is written once all its data has come",
    )
    .duty("Raise `start` only while `busy` is low.");
    let axi = Axi4::manager(&m, "m_axi", 1);
    m.unused(concat([
        axi.r.id, axi.r.last, axi.r.resp, axi.b.id, axi.b.resp,
    ]));
    let [busy, read_failed, write_failed] =
        ["busy", "read_failed", "write_failed"].map(|name| m.reg(name, 1).reset(0));

    let walker = m
        .instance("walker", walker(hub.links()))
        .export(&["link", "job_*"]);
    let start = m.old_input("start", 1);
    walker
        .drive("start", start)
        .drive("stop", read_failed | write_failed);
    let [reader, writer] = ["reader", "writer"].map(|name| m.instance(name, cutter()));
    let aligner = m.instance("aligner", aligner());
    let begun = share_pieces(
        &m,
        way,
        walker.old_bundle("piece"),
        [reader, aligner, writer],
    );

    m.comment("Data waits in the buffer. After a failed read it is not to be trusted, so it gets no strobes.");
    m.join(
        OldStream {
            data: axi.r.data,
            valid: axi.r.valid,
            ready: axi.r.ready,
        },
        aligner.old_bundle("in"),
    );
    let beat: Beat = aligner.old_bundle("out");
    let word = concat([beat.data, beat.strobes.gated(!read_failed), beat.last]);
    let buffer = m.instance("buffer", block_fifo(word.width(), hub.copy_buffer_flits()));
    let (filling, draining): (OldStream, OldStream) =
        (buffer.old_bundle("in"), buffer.old_bundle("out"));
    m.join(
        OldStream {
            data: word,
            valid: beat.valid,
            ready: beat.ready,
        },
        filling,
    );
    let received = m.wire("received", axi.r.valid & axi.r.ready);
    m.update(read_failed)
        .when(start, 0)
        .when(received & axi.r.resp.msb(), 1);
    m.update(write_failed)
        .when(start, 0)
        .when(axi.b.valid & axi.b.resp.msb(), 1);

    m.comment("Read only what there is room for, so that the source is never held up.");
    let read: Burst = reader.old_bundle("burst");
    let claimed = m
        .reg("claimed", bits_for(hub.copy_buffer_flits()))
        .reset(0)
        .doc("Beats asked for or buffered");
    let asked = m.wire(
        "asked",
        (read.len.extend(BURST_BITS + 1) + 1).gated(read.valid & read.ready),
    );
    m.next(
        claimed,
        claimed
            .plus(asked)
            .minus(received)
            .plus(filling.moves())
            .minus(draining.moves()),
    );
    reader.drive("allow", claimed.le(hub.copy_buffer_flits() - HEADROOM));
    m.join(request(read, MODIFIABLE | BUFFERABLE), axi.ar);
    m.unused(read.last);

    m.comment("Write only what has come whole, so that the destination is never held up.");
    let write: Burst = writer.old_bundle("burst");
    let sent = m.wire("sent", write.valid & write.ready);
    let whole = m
        .reg("whole_bursts", claimed.width() - BURST_BITS + 1)
        .reset(0);
    m.next(whole, whole.plus(filling.moves() & beat.last).minus(sent));
    let unanswered = m.reg("unanswered", UNANSWERED_BITS).reset(0);
    m.next(
        unanswered,
        unanswered
            .plus(axi.aw.valid & axi.aw.ready)
            .minus(axi.b.valid),
    );
    writer.drive("allow", whole.ne(0) & !unanswered.all());
    let unwritten = m
        .reg("unwritten_pieces", bits_for(QUEUED_PIECES + 2))
        .reset(0);
    m.next(unwritten, unwritten.plus(begun).minus(sent & write.last));
    let drained = m.wire(
        "drained",
        busy & walker.port("idle") & unwritten.eq(0) & unanswered.eq(0),
    );

    let (Flush { address, data }, done) = match way {
        Way::Push => flush(&m, axi, start, drained),
        Way::Pull => (
            Flush {
                address: zeros(1),
                data: zeros(1),
            },
            drained,
        ),
    };
    let aw = request(
        write,
        if way == Way::Push {
            MODIFIABLE | BUFFERABLE
        } else {
            MODIFIABLE
        },
    );
    m.join(
        Address {
            len: aw.len.gated(!address),
            valid: aw.valid | address,
            ..aw
        },
        axi.aw,
    );
    m.assign(axi.w.data, draining.data.low(DATA_BITS));
    m.assign(axi.w.strb, draining.data.slice(DATA_BITS, LANES));
    m.assign(axi.w.last, draining.data.msb() | data);
    m.assign(axi.w.valid, draining.valid | data);
    m.assign(draining.ready, axi.w.ready);
    m.assign(axi.b.ready, 1);

    m.comment("The end");
    m.update(busy).when(start, 1).when(done, 0);
    m.old_output("busy", busy);
    let [local_error, remote_error] = way.orient([read_failed, write_failed]);
    m.join(
        Outcome {
            done,
            local_error,
            remote_error,
        },
        m.old_outputs("", outcome_shape(1)),
    );
    m
}

/// Gives each piece to the reader at once, and queues it for the aligner and the writer, which follow a
/// read latency behind. Returns the pulse of a piece that begins.
fn share_pieces(
    m: &Module,
    way: Way,
    piece: Piece,
    [reader, aligner, writer]: [Instance; 3],
) -> Signal {
    m.comment("Reads run ahead; the aligner and the writer get each piece through a queue.");
    let [source, target] = way.orient([piece.local, piece.far]);
    let queue = |name, word: Signal| {
        let queue = m
            .instance(name, fifo(word.width(), QUEUED_PIECES))
            .drive("in_data", word);
        (
            queue.old_bundle::<OldStream>("in"),
            queue.old_bundle::<OldStream>("out"),
        )
    };
    let place_bits = BEAT_BITS + BURST_BITS;
    let (to_aligner, placing) = queue(
        "placings",
        concat([source.low(BEAT_BITS), target.low(place_bits), piece.bytes]),
    );
    let (to_writer, span) = queue("spans", concat([target, piece.bytes]));
    let to_reader: Span = reader.old_bundle("span");

    m.assign(
        piece.ready,
        to_reader.ready & to_aligner.ready & to_writer.ready,
    );
    let begun = m.wire("begun", piece.valid & piece.ready);
    [to_reader.valid, to_aligner.valid, to_writer.valid]
        .into_iter()
        .for_each(|valid| m.assign(valid, begun));
    m.assign(to_reader.address, source);
    m.assign(to_reader.bytes, piece.bytes);
    let OldStream { data, valid, ready } = placing;
    let (source, target, bytes) = (
        data.low(BEAT_BITS),
        data.slice(BEAT_BITS, place_bits),
        data.above(BEAT_BITS + place_bits),
    );
    m.join(
        Placing {
            source,
            target,
            bytes,
            valid,
            ready,
        },
        aligner.old_bundle("piece"),
    );
    let OldStream { data, valid, ready } = span;
    m.join(
        Span {
            address: data.low(ADDRESS_BITS),
            bytes: data.above(ADDRESS_BITS),
            valid,
            ready,
        },
        writer.old_bundle("span"),
    );
    begun
}

fn request(burst: Burst, cache: u8) -> Address {
    Address {
        id: ones(1),
        addr: burst.address,
        len: burst.len.extend(8),
        size: lit(3, BEAT_BITS),
        burst: lit(2, INCR),
        lock: zeros(1),
        cache: lit(4, cache),
        prot: lit(3, NON_SECURE_DATA),
        qos: zeros(4),
        valid: burst.valid,
        ready: burst.ready,
    }
}

/// Whether a flush is being offered on each of the two channels.
struct Flush {
    address: Signal,
    data: Signal,
}

/// Follows the last posted write with a flush. Also returns the pulse of its having been answered.
fn flush(m: &Module, axi: Axi4, start: Signal, drained: Signal) -> (Flush, Signal) {
    m.comment("Posted writes are known to have arrived only once a flush has returned.");
    let [flushed, address, data] =
        ["flushed", "flush_address", "flush_data"].map(|name| m.reg(name, 1).reset(0));
    let begin = m.wire("begin_flush", drained & !flushed);
    m.update(flushed).when(start, 0).when(begin, 1);
    m.update(address).when(begin, 1).when(axi.aw.ready, 0);
    m.update(data).when(begin, 1).when(axi.w.ready, 0);
    m.old_output("flush", address)
        .doc("The write on offer is a flush");
    (Flush { address, data }, drained & flushed & !address)
}
