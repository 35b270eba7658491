//! Moves a piece's bytes from the lanes of its source to those of its destination.

use super::{BURST_BITS, PIECE_LENGTH_BITS, last_byte};
use crate::amba::axi4::WriteData;
use crate::link::DataPath;
use crate::rtl::{Block, Module, Signal, Stream, bundle, concat, mux, ones, ports, zeros};

bundle! {
    struct Placing(path: DataPath) {
        /// Where a piece starts in the first beat of its source
        source = path.byte_lane_bits(),
        /// Where it starts in its first block of 16 beats of the destination
        target = path.byte_lane_bits() + BURST_BITS,
        /// Its length
        bytes = PIECE_LENGTH_BITS,
    }
}

ports! {
    struct Aligner(path: DataPath) {
        /// The pieces, in the order of their beats
        input piece: Stream<Placing> = Stream::of(Placing::shape(path)),
        /// The beats that hold their sources
        input read: Stream = Stream::words(path.bits()),
        /// The beats to write, in bursts that end at multiples of 16 beats
        output write: Stream<WriteData> = Stream::of(WriteData::shape(path.bits())),
    }
}

/// What happens in this clock.
#[derive(Clone, Copy)]
struct Pace {
    load: Signal,
    step: Signal,
    give: Signal,
}

pub(super) fn aligner(path: DataPath) -> Block<Aligner> {
    let m = Module::new(
        "hub_copy_aligner",
        "Turns the beats that hold a piece's source into those to write. From lane 3 to lane 5, each beat to write \
         has the top 2 bytes of one source beat and then all but those of the next. From lane 5 to lane 3, even the \
         first needs two source beats, so one step primes the window and gives nothing.",
    )
    .latency("1 clock; a piece takes at most 2 clocks more than it has beats to write");
    let io = m.ports(Aligner::shape(path));
    let lane_bits = path.byte_lane_bits();
    let Aligner { piece, read, write } = io;

    m.comment("A step takes a beat while the source has any, and gives one unless it is priming.");
    let [busy, taking] = ["busy", "taking"].map(|name| m.reg(name, 1).reset(0));
    let priming = m.reg("priming", 1);
    let load = m.wire("load", piece.valid & !busy);
    let room = m.wire("room", !write.valid | write.ready);
    let step = m.wire("step", busy & room & (!taking | read.valid));
    let give = m.wire("give", step & !priming);
    m.update(priming)
        .when(load, piece.source.gt(piece.target.low(lane_bits)))
        .when(step, 0);
    m.assign(piece.ready, !busy);
    m.assign(read.ready, taking & room);
    m.assign(write.valid, m.capture("valid", room, give).reset(0));

    m.comment("Progress through the source");
    let source_end = last_byte(&m, "source_end", piece.source, piece.bytes).above(lane_bits);
    let to_take = m.reg("more_to_take", source_end.width());
    m.update(to_take)
        .when(load, source_end)
        .when(read.moves(), to_take - 1);
    m.update(taking)
        .when(load, 1)
        .when(read.moves() & to_take.eq(0), 0);

    let pace = Pace { load, step, give };
    let ending = follow_target(&m, io, pace);
    m.update(busy).when(load, 1).when(give & ending, 0);
    shift(&m, io, pace);
    m.with(io)
}

/// Drives the strobes and the ends of bursts. Returns whether the piece's last beat is next.
fn follow_target(m: &Module, io: Aligner, Pace { load, step, give }: Pace) -> Signal {
    m.comment("Progress through the destination");
    let lane_bits = io.piece.source.width();
    let lane = io.piece.target.low(lane_bits);
    let end = last_byte(m, "target_end", lane, io.piece.bytes);
    let to_give = m.reg("more_to_give", end.width() - lane_bits);
    let place = m.reg("place_in_block", BURST_BITS);
    let first_lane = m.reg("first_lane", lane_bits);
    let last_lane = m.capture("last_lane", load, end.low(lane_bits));
    m.update(to_give)
        .when(load, end.above(lane_bits))
        .when(give, to_give - 1);
    m.update(place)
        .when(load, io.piece.target.above(lane_bits))
        .when(give, place + 1);
    m.update(first_lane).when(load, lane).when(give, 0);

    let (ending, all) = (m.wire("ending", to_give.eq(0)), ones(1 << lane_bits));
    let wanted = (all << first_lane) & mux(ending, all >> !last_lane, all);
    m.assign(io.write.strb, m.capture("strobes", step, wanted));
    m.assign(io.write.last, m.capture("last", step, ending | place.all()));
    ending
}

fn shift(m: &Module, io: Aligner, Pace { load, step, .. }: Pace) {
    m.comment("A beat to write is a window on the last two of the source. The reset keeps X out of idle lanes.");
    let lag = m.capture(
        "lag",
        load,
        io.piece.target.low(io.piece.source.width()) - io.piece.source,
    );
    lag.doc("The lanes by which each byte moves up");
    let newer = m.capture("newer", io.read.moves(), io.read.data).reset(0);
    let older = m.capture("older", step, newer.above(8));
    let both = m.wire("both", concat([older, newer]));
    let window = m.capture("window", step, !lag);
    m.assign(
        io.write.data,
        both.window(concat([zeros(3), window]), newer.width()),
    );
}
