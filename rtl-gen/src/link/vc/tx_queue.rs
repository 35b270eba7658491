//! One VC's packets on their way in.

use crate::blocks::{block_ram, lut_ram};
use crate::link::PacketStream;
use crate::link::format::{FLIT_BITS, MAX_PACKET_FLITS, header};
use crate::rtl::{Domain, Module, Signal, concat};

const FLITS: u32 = 64;
const PACKETS: u32 = 16;
/// `tready` is two clocks behind the fill.
const MARGIN: u32 = 4;

pub(super) fn tx_queue() -> Module {
    let m = Module::new(
        "tx_queue",
        format!(
            "Stores each packet whole before it is offered, because its header must state its length and its payload cannot \
             pause. It drops a packet of more than {MAX_PACKET_FLITS} beats."
        ),
    )
    .latency("2 clocks from a last beat to `waiting`; 2 from `read` to `flit`")
    .duty("After `start`, raise `read` once for each flit of the packet.");
    let source: PacketStream = m.old_inputs("s_axis", PacketStream::SHAPE);
    let restart = m
        .old_input("restart", 1)
        .doc("Forget every packet that has begun by the end of the next clock");
    let start = m.old_input("start", 1).doc("Take the waiting packet");
    let read = m.old_input("read", 1);
    let read_header = m.old_input("read_header", 1).doc("With `read`");

    m.comment("The source's place in its packet outlasts a restart.");
    let beat = m.wire("beat", source.moves());
    let beats = m
        .reg("beats", header::LENGTH.width)
        .reset(0)
        .doc("Accepted so far");
    let dropping = m.reg("dropping", 1).reset(0);
    let flushing = m.delay("flushing", restart).reset(0);
    let at_limit = m
        .reg("at_limit", 1)
        .reset(0)
        .doc("The next beat must be the last");
    let too_long = m.wire("too_long", beat & !source.tlast & at_limit & !dropping);
    let begun = m.capture("begun", beat, !source.tlast).reset(0);
    m.update(beats)
        .when(beat & source.tlast, 0)
        .when(beat, beats + 1);
    m.update(at_limit)
        .when(beat, !source.tlast & beats.eq(MAX_PACKET_FLITS - 2));
    m.update(dropping)
        .when(beat & source.tlast, 0)
        .when(too_long | flushing & (begun | beat), 1);
    m.old_output("oversize", m.delay("oversize", too_long).reset(0))
        .doc("A pulse");

    let session = Domain::CORE.reset_by(m.delay("session_reset", restart).reset(1));
    let crowded = m.within(session, || {
        m.comment("Flits");
        let pointer = |name: &str, depth: u32| m.reg(name, depth.ilog2()).reset(0);
        let (flits_in, flits_out) = (pointer("flits_in", FLITS), pointer("flits_out", FLITS));
        let packet_start = m.capture("packet_start", !begun, flits_in).reset(0);
        m.update(flits_in)
            .when(dropping, packet_start)
            .when(beat, flits_in + 1);
        m.update(flits_out).when(read, flits_out + 1);
        let ram = m.instance("flits", block_ram(FLIT_BITS, FLITS));
        ram.drive("write", source.tready)
            .drive("write_address", flits_in)
            .drive("write_data", source.tdata);
        ram.drive("read", read).drive("read_address", flits_out);
        let (user, rest) = (
            m.reg("user", header::USER.width),
            m.reg("rest", header::USER.low),
        );
        let word = ram.port("read_data");
        m.update(user)
            .when(!m.delay("fetched", read).reset(0), 0)
            .otherwise(word.field(header::USER));
        m.update(rest)
            .when(!m.delay("fetched_payload", read & !read_header).reset(0), 0)
            .otherwise(word.low(rest.width()));
        m.old_output("flit", concat([rest, user]))
            .doc("Zero when none was read, and below a header's user bits");

        m.comment("The lengths of whole packets");
        let (packets_in, packets_out) = (
            pointer("packets_in", PACKETS),
            pointer("packets_out", PACKETS),
        );
        let lengths = m.instance("lengths", lut_ram(beats.width() + 1, PACKETS));
        lengths
            .drive("write", source.tready)
            .drive("write_address", packets_in)
            .drive("write_data", concat([beats, begun]));
        lengths.drive("read_address", packets_out);
        let waiting = m.reg("waiting", 1).reset(0);
        let (vacant, stored) = (
            m.wire("vacant", !waiting | start),
            m.wire("stored", packets_in.ne(packets_out)),
        );
        m.update(packets_in)
            .when(beat & source.tlast & !dropping, packets_in + 1);
        m.update(packets_out).when(vacant & stored, packets_out + 1);
        m.next(waiting, !vacant | stored);
        let head = m.capture("head", vacant, lengths.port("read_data"));
        m.old_output("waiting", waiting);
        m.old_output("length", head.low(beats.width()))
            .doc("With `waiting`: its payload flits");
        m.old_output("has_payload", head.msb())
            .doc("With `waiting`");

        let nearly_full = |name: &str, held: Signal, depth: u32| {
            let held = m.delay(name, held).reset(0);
            m.unused(held);
            held.reaches(depth - MARGIN)
        };
        nearly_full("flits_held", flits_in - flits_out, FLITS)
            | nearly_full("packets_held", packets_in - packets_out, PACKETS)
    });
    m.assign(source.tready, m.delay("ready", !crowded).reset(0));
    m
}
