//! Which flits go to the receive buffers, and when they commit.

use super::deframer::{Arrival, only_length};
use super::receiver::{Judged, Receiver};
use crate::link::bundles::Delivery;
use crate::link::format::{header, kind};
use crate::rtl::{Bundle, Module, Signal, concat, mux};

/// Returns whether the flit that is judged is a verified header that has not arrived before.
pub(super) fn deliver(m: &Module, io: Receiver, judged: Judged) -> Signal {
    match judged.flit.arrival {
        Some(arrival) => ahead_of_the_verdict(m, io, judged, arrival),
        None => after_the_verdict(m, io, judged),
    }
}

/// The beats still to come that have committed before.
struct Duplicates {
    /// There are any.
    now: Signal,
    /// That, a clock early.
    next: Signal,
    /// They are more than a partner can have outstanding.
    are_impossible: Signal,
}

/// A flit is `announced` if it is a marker, and `numbered` if it takes a sequence number. `next_flit` is a clock ahead of both.
fn count_duplicates(
    m: &Module,
    expected: Signal,
    next_flit: Signal,
    announced: Signal,
    numbered: Signal,
) -> Duplicates {
    m.comment("Duplicates. `expected_q` may lag at the first markers of a run, but they are all alike, and the last one counts.");
    let resent_from = next_flit
        .field(header::MARKER_SEQUENCE)
        .low(expected.width());
    let distance = m.delay("distance", expected - resent_from);
    let left = m.reg("duplicates_left", expected.width()).reset(0);
    let now = m.reg("duplicate", 1).reset(0);
    let announced = m.wire("replay_announced", announced);
    let skipped = m.wire("skipped", now & numbered);
    m.update(left)
        .when(announced, distance)
        .when(skipped, left - 1);
    let next = mux(announced, distance.any(), mux(skipped, left.ne(1), now));
    let next = m.wire("next_is_duplicate", next);
    m.next(now, next);
    Duplicates {
        now,
        next,
        are_impossible: left.exceeds_half(),
    }
}

/// A bit for each of so many `vcs`: `flit`, as a header, starts a packet on it.
fn starts_packet(flit: Signal, vcs: u32) -> Signal {
    let is_packet = flit.field(header::KIND).eq(kind::PACKET);
    concat((0..vcs).map(|vc| is_packet & flit.field(header::VC).eq(vc)))
}

fn ahead_of_the_verdict(m: &Module, io: Receiver, judged: Judged, arrival: Arrival) -> Signal {
    let (rx, to) = (io.rx, io.delivery);
    let is = |kind| rx.flit.field(header::KIND).eq(kind);
    let framed = |name: &str, flag: Signal| m.delay(name, rx.valid & flag).reset(0);
    let duplicates = count_duplicates(
        m,
        io.feedback.expected,
        rx.flit,
        framed("like_a_marker", arrival.header & is(kind::MARKER)),
        framed(
            "numbered",
            !arrival.header | is(kind::PACKET) | is(kind::CREDIT),
        ),
    );
    let is_impossible = m.delay("far_behind", duplicates.are_impossible).reset(0);
    m.registered(io.control.bad_marker, is_impossible & !judged.hunting)
        .reset(0);

    m.comment(
        "Flits go to their VCs unchecked, and the count of duplicates believes them too. That does no harm: after a bad \
         header, all that has not committed is forgotten, and the markers that end the hunt set the count.",
    );
    let opens = starts_packet(rx.flit, to.write.width()).gated(!duplicates.next);
    let opens = m.wire("opens", opens);
    let open = m.capture("open", arrival.header, opens).reset(0);
    let link_bits = rx.flit.field(header::LINK);
    let link_bits = mux(arrival.header, only_length(rx.flit), link_bits);
    let delivery = Delivery {
        beat: rx.flit.with(header::LINK, link_bits),
        payload: None,
        last: arrival.last,
        is_header: arrival.header,
        write: mux(arrival.header, opens, open).gated(rx.valid),
        trusted: Some(judged.verified | judged.flit.payload & !judged.hunting),
        commit_earlier: judged.verified,
        commit_this: judged.verified & judged.flit.last,
        forget: judged.flit.resync,
    };
    m.join(delivery, to);
    m.unused(judged.flit.beat);
    let was_duplicate = m.delay("was_duplicate", duplicates.now).reset(0);
    m.wire("is_new", judged.verified & !was_duplicate)
}

fn after_the_verdict(m: &Module, io: Receiver, judged: Judged) -> Signal {
    let (flit, hunting, to) = (judged.flit, judged.hunting, io.delivery);
    let duplicates = count_duplicates(
        m,
        io.feedback.expected,
        flit.next_flit,
        flit.marker & hunting | judged.verified & judged.is_marker,
        !hunting & (flit.good & judged.sequenced | flit.later_beat()),
    );
    m.registered(io.control.bad_marker, duplicates.are_impossible & !hunting)
        .reset(0);
    let is_new = m.wire("is_new", judged.verified & !duplicates.now);

    m.comment("Packets go to their VCs at once, and commit with the next header, or their own if that is all.");
    let for_vc = m.delay("for_vc", starts_packet(flit.next_flit, to.write.width()));
    let opens = m.wire("opens", for_vc.gated(is_new));
    let open = m
        .reg("open", opens.width())
        .reset(0)
        .doc("The VC whose packet awaits its verdict");
    m.update(open)
        .when(hunting, 0)
        .when(flit.header, opens.gated(!flit.is_bare()));
    let delivery = Delivery {
        beat: flit.beat,
        payload: flit.row.map(|row| row.payload),
        last: flit.last,
        is_header: flit.header,
        write: opens | open.gated(flit.later_beat() & !hunting),
        trusted: None,
        commit_earlier: open.gated(judged.verified),
        commit_this: opens.gated(flit.is_bare()),
        forget: hunting,
    };
    m.join(a_clock_later(m, delivery), to);
    is_new
}

fn a_clock_later(m: &Module, delivery: Delivery) -> Delivery {
    m.comment("Wide buffers take many block RAMs, which are too far apart to be reached in the clock of the verdict.");
    let late = delivery.map_named("to_vcs", |name, signal| m.delay(name, signal));
    Delivery {
        write: late.write.reset(0),
        commit_earlier: late.commit_earlier.reset(0),
        commit_this: late.commit_this.reset(0),
        forget: late.forget.reset(1),
        ..late
    }
}
