//! One VC's packets on their way in.

use crate::blocks::{RamWrite, block_ram, lut_ram};
use crate::link::bundles::{DataPath, Flits};
use crate::link::format::{MAX_PACKET_FLITS, header};
use crate::rtl::{Block, Domain, Module, Signal, concat, named, ports};

const FLITS: u32 = 64;
const PACKETS: u32 = 16;
/// `tready` is two clocks behind the fill.
const MARGIN: u32 = 4;

ports! {
    struct TxQueue(path: DataPath) {
        /// Forget every packet that has begun by the end of the next clock
        input restart = 1,
        /// Take the waiting packet
        input start = 1,
        /// Fetch its next flit
        input read = 1,
        /// With `read`: that is its header
        input read_header = 1,
        /// A whole packet is stored
        output waiting = 1,
        /// With `waiting`: its payload flits
        output length = header::LENGTH.width,
        /// With `waiting`: `length` is not zero
        output has_payload = 1,
        /// The fetched flit. Zero when none was read, and below a header's user bits
        output flit = path.bits(),
        /// A pulse: a packet is dropped as too long
        output oversize = 1,
        /// Packets to send
        input source as "s_axis_t*": Flits = path.stream(),
    }
}

/// Where the source is in its packet.
#[derive(Clone, Copy)]
struct Intake {
    /// A beat moves.
    beat: Signal,
    /// Earlier beats of its packet, and whether there are any.
    beats: Signal,
    begun: Signal,
    dropping: Signal,
}

pub(super) fn tx_queue(path: DataPath) -> Block<TxQueue> {
    let m = Module::new(
        "tx_queue",
        format!(
            "Stores each packet whole before it is offered, because its header must state its length and its payload cannot \
             pause. It has room for about {FLITS} flits in {PACKETS} packets, and drops a packet of more than \
             {MAX_PACKET_FLITS} beats."
        ),
    )
    .latency("2 clocks from a last beat to `waiting`; 2 from `read` to `flit`")
    .duty("After `start`, raise `read` once for each flit of the packet.");
    let io = m.ports(TxQueue::shape(path));

    let intake = follow_source(&m, io);
    let session = Domain::CORE.reset_by(m.delay("session_reset", io.restart).reset(1));
    let crowded = m.within(session, || {
        store_flits(&m, io, intake) | store_lengths(&m, io, intake)
    });
    m.assign(io.source.ready, m.delay("ready", !crowded).reset(0));
    m.with(io)
}

fn follow_source(m: &Module, io: TxQueue) -> Intake {
    m.comment("The source's place in its packet outlasts a restart.");
    let last = io.source.last;
    let beat = m.wire("beat", io.source.moves());
    let beats = m
        .reg("beats", header::LENGTH.width)
        .reset(0)
        .doc("Accepted so far");
    let dropping = m.reg("dropping", 1).reset(0);
    let flushing = m.delay("flushing", io.restart).reset(0);
    let at_limit = m
        .reg("at_limit", 1)
        .reset(0)
        .doc("The next beat must be the last");
    let too_long = m.wire("too_long", beat & !last & at_limit & !dropping);
    let begun = m.capture("begun", beat, !last).reset(0);
    m.update(beats).when(beat & last, 0).when(beat, beats + 1);
    let last_but_one = named("LAST_BEAT_BUT_ONE", MAX_PACKET_FLITS - 2);
    m.update(at_limit)
        .when(beat, !last & beats.eq(last_but_one));
    m.update(dropping)
        .when(beat & last, 0)
        .when(too_long | flushing & (begun | beat), 1);
    m.registered(io.oversize, too_long).reset(0);
    Intake {
        beat,
        beats,
        begun,
        dropping,
    }
}

/// Returns whether the RAM is nearly full.
fn store_flits(m: &Module, io: TxQueue, intake: Intake) -> Signal {
    m.comment("Flits. The next free word is written whenever the queue is ready; only the pointer decides what stays.");
    let (flits_in, flits_out, nearly_full) = pointers(m, "flits", FLITS);
    let packet_start = m.capture("packet_start", !intake.begun, flits_in).reset(0);
    m.update(flits_in)
        .when(intake.dropping, packet_start)
        .when(intake.beat, flits_in + 1);
    m.update(flits_out).when(io.read, flits_out + 1);
    let ram = m.instance("flits", block_ram(io.flit.width(), FLITS));
    m.join(
        RamWrite {
            enable: io.source.ready,
            address: flits_in,
            data: io.source.data,
        },
        ram.write,
    );
    m.assign(ram.read, io.read);
    m.assign(ram.read_address, flits_out);

    let (user, rest) = (
        m.reg("user", header::USER.width),
        m.reg("rest", header::USER.low),
    );
    let fetched = m.delay("fetched", io.read).reset(0);
    let fetched_payload = m
        .delay("fetched_payload", io.read & !io.read_header)
        .reset(0);
    m.update(user)
        .when(!fetched, 0)
        .otherwise(ram.read_data.field(header::USER));
    m.update(rest)
        .when(!fetched_payload, 0)
        .otherwise(ram.read_data.field(header::LINK));
    m.assign(io.flit, concat([rest, user]));
    nearly_full
}

/// Returns whether the RAM is nearly full.
fn store_lengths(m: &Module, io: TxQueue, intake: Intake) -> Signal {
    m.comment("The lengths of whole packets");
    let (packets_in, packets_out, nearly_full) = pointers(m, "packets", PACKETS);
    let entry = concat([intake.beats, intake.begun]);
    let ram = m.instance("lengths", lut_ram(entry.width(), PACKETS));
    m.join(
        RamWrite {
            enable: io.source.ready,
            address: packets_in,
            data: entry,
        },
        ram.write,
    );
    m.assign(ram.read_address, packets_out);

    let waiting = m.reg("waiting", 1).reset(0);
    let vacant = m.wire("vacant", !waiting | io.start);
    let stored = m.wire("stored", packets_in.ne(packets_out));
    m.update(packets_in).when(
        intake.beat & io.source.last & !intake.dropping,
        packets_in + 1,
    );
    m.update(packets_out).when(vacant & stored, packets_out + 1);
    m.next(waiting, !vacant | stored);
    let head = m.capture("head", vacant, ram.read_data);
    m.assign(io.waiting, waiting);
    m.assign(io.length, head.low(io.length.width()));
    m.assign(io.has_payload, head.msb());
    nearly_full
}

/// A RAM's write and read pointers, for the caller to move, and whether it is nearly full.
fn pointers(m: &Module, name: &str, depth: u32) -> (Signal, Signal, Signal) {
    let [write, read] =
        ["in", "out"].map(|end| m.reg(&format!("{name}_{end}"), depth.ilog2()).reset(0));
    let held = m.delay(&format!("{name}_held"), write - read).reset(0);
    m.unused(held);
    (write, read, held.reaches(depth - MARGIN))
}
