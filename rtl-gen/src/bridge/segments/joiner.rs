//! Joins segments into whole requests.

use crate::amba::channel::ensure_handshake;
use crate::blocks::queue::{SHALLOW, queue};
use crate::blocks::{Pointer, RamWrite, block_ram, read_out};
use crate::bridge::format::{
    CONTINUES, FOLLOWING, HEADER_BITS, KIND, MAX_REQUEST_BEATS, flit_of, header_of, kind,
};
use crate::link::format::beside;
use crate::link::{DataPath, Flits};
use crate::rtl::{Block, Module, Signal, Stream, bundle, mux, named, ports, zeros};

/// One of the longest requests can arrive while another leaves.
const BUFFER_BEATS: u32 = 64;
/// `room` is a clock old, and a beat may come in each.
const SPARE_BEATS: u32 = 2;

const HOW_IT_WORKS: &str = "\
Stores the segments of a request, and hands it on once it has the last, so that no burst on `m_axi` depends on the link \
to finish. A request that is broken off or too long is forgotten. Unless a restart was the cause, a header of zeros \
takes its place, which is malformed.";

bundle! {
    struct WholeHeader {
        /// A request's header
        header = HEADER_BITS,
        /// How many beats came with it
        beats = FOLLOWING.width,
    }
}

bundle! {
    struct WholeRequests(path: DataPath) {
        /// One for each request
        headers as "": Stream<WholeHeader> = Stream::of(WholeHeader::shape()),
        /// Their beats
        beats as "beat": Stream = Stream::words(path.bits()),
    }
}

ports! {
    struct SegmentJoiner(path: DataPath) {
        /// Packets from the link
        input segments: Flits = path.receiving(),
        /// The requests in them
        output requests as "request": WholeRequests = WholeRequests::shape(path),
    }
}

/// What the beat on offer does to the request that is being gathered.
#[derive(Clone, Copy)]
struct Verdict {
    /// The header of that request, and its beats before this one.
    header: Signal,
    beats: Signal,
    /// The beat is stored.
    stores: Signal,
    /// The request is whole with it.
    completes: Signal,
    /// The request is given up.
    forgets: Signal,
    /// That counts as malformed.
    reports: Signal,
}

pub(in crate::bridge) fn segment_joiner(path: DataPath) -> Block<SegmentJoiner> {
    let m = Module::new("axi_segment_joiner", HOW_IT_WORKS)
        .latency("2 clocks from a request's last beat to its header, and 3 to its first beat");
    let io = m.ports(SegmentJoiner::shape(path));
    let room = m.forward("accepting", 1);
    let verdict = follow_segments(&m, io.segments, room);

    m.comment("The headers");
    let whole = WholeHeader {
        header: verdict.header.gated(!verdict.forgets),
        beats: verdict.beats.plus(verdict.stores).gated(!verdict.forgets),
    };
    let headers = queue(
        &m,
        "headers",
        SHALLOW,
        verdict.completes | verdict.reports,
        whole,
    );
    m.join(headers.head, io.requests.headers);
    let has_place = keep_beats(&m, verdict, io.segments.data, io.requests.beats);
    m.assign(
        room,
        m.delay("accepting", headers.room & has_place).reset(0),
    );

    ensure_handshake(&m, "headers", io.requests.headers);
    ensure_handshake(&m, "beats", io.requests.beats);
    m.cover(
        "joins_two_segments",
        verdict.completes & verdict.beats.eq(path.whole_beats()),
    );
    m.cover("forgets_a_request", verdict.reports);
    m.with(io)
}

/// Drives the link's `ready`.
fn follow_segments(m: &Module, link: Flits, room: Signal) -> Verdict {
    let [user, keep] = [link.user, link.keep].map(|it| it.unwrap_or(zeros(0)));
    m.unused(user);
    m.unused(keep);
    let flit = flit_of(user.field(beside::USER));
    let own = flit.with(CONTINUES, 0);

    m.comment("A packet that does not continue the open request waits for a clock, in which that is forgotten.");
    let in_packet = m.capture("in_packet", link.moves(), !link.last).reset(0);
    let open = m
        .reg("open", 1)
        .reset(0)
        .doc("The newest packet is not its request's last");
    let restarted = user.field(beside::FIRST_SINCE_RESTART);
    let is_stranger = m.wire(
        "is_stranger",
        !in_packet & open & (restarted | own.field(KIND).ne(kind::MORE)),
    );
    m.assign(link.ready, room & !is_stranger);
    let breaks_off = m.wire("breaks_off", link.valid & room & is_stranger);
    let takes = m.wire("takes", link.moves());
    let continues = m.wire("continues", mux(in_packet, open, flit.field(CONTINUES)));
    m.update(open).when(breaks_off, 0).when(takes, continues);
    let is_first = m.wire("is_first", !in_packet & !open);
    let ends = m.wire("ends", takes & link.last & !continues);

    m.comment(
        "A request that outgrows the longest is forgotten at once, and the rest of it is skipped.",
    );
    let beats = m.reg("beats", FOLLOWING.width).reset(0);
    let skipping = m.reg("skipping", 1).reset(0);
    let has_beat = m.wire("has_beat", takes & keep.bit(0) & !skipping);
    let is_full = beats.eq(named("MAX_REQUEST_BEATS", MAX_REQUEST_BEATS));
    let outgrows = m.wire("outgrows", has_beat & is_full);
    let forgets = m.wire("forgets", breaks_off | outgrows);
    let stores = m.wire("stores", has_beat & !is_full);
    m.update(skipping)
        .when(ends | breaks_off, 0)
        .when(outgrows, 1);
    m.update(beats)
        .when(ends | forgets, 0)
        .when(stores, beats + 1);

    m.ensure("requests_are_bounded", beats.le(MAX_REQUEST_BEATS));
    m.ensure(
        "nothing_is_left_over",
        (is_first | skipping).implies(beats.eq(0)),
    );
    Verdict {
        header: mux(
            is_first,
            header_of(own),
            m.capture("header", is_first, header_of(own)),
        ),
        beats,
        stores,
        completes: m.wire("completes", ends & !skipping & !outgrows),
        forgets,
        reports: m.wire("reports", outgrows | breaks_off & !restarted & !skipping),
    }
}

/// Returns whether more beats may come.
fn keep_beats(m: &Module, verdict: Verdict, data: Signal, out: Stream) -> Signal {
    m.comment("The beats. Only those of whole requests can be read.");
    let bits = BUFFER_BEATS.ilog2();
    let [written, whole, read] = ["write_pointer", "whole_pointer", "read_pointer"]
        .map(|name| m.reg(name, bits + 1).reset(0));
    let after = m.wire("after_beat", written.plus(verdict.stores));
    m.next(written, mux(verdict.forgets, whole, after));
    m.update(whole).when(verdict.completes, after);

    let ram = m.instance("ram", block_ram(data.width(), BUFFER_BEATS));
    let write = RamWrite {
        enable: verdict.stores,
        address: written.low(bits),
        data,
    };
    m.join(write, ram.write);
    let stored = m.wire("stored", whole.ne(read));
    read_out(m, *ram, Pointer::counting(read), stored, out);

    let held = m.wire("held", written - read);
    m.unused(held);
    m.ensure(
        "hides_the_open_request",
        (written - whole).eq(verdict.beats.extend(bits + 1)),
    );
    m.ensure("reads_only_whole_requests", (whole - read).le(held));
    m.ensure("never_overflows", held.le(BUFFER_BEATS));
    !held.reaches(BUFFER_BEATS - SPARE_BEATS)
}
