//! Two small data link layers, over a channel that corrupts at will: what commits is what was sent, once
//! and in order.
//!
//! Detection is assumed. Bit 0 of a flit stands for "corrupted", and the CRC is replaced by a look at it. Nothing
//! else is: a payload flit verifies as a header, so payload may forge markers.

use super::any_packets;
use crate::link::bundles::{DataPath, Delivery, VERDICT_LAG};
use crate::link::data_link::crc::{CrcChecker, CrcInserter};
use crate::link::data_link::{DataLink, Sizes, data_link};
use crate::link::format::{FLIT_BITS, header, kind};
use crate::rtl::{Block, Field, Module, Signal, any, bits_for, concat, lit, mux, pack, zeros};

pub(super) const DEPTH: u32 = 57;

/// End a sends no packet before it has accepted a marker.
const SCRIPTED_GREETING: u32 = 32;
const SCRIPTED_HIT: u32 = 37;
const SCRIPTED_TIMEOUT: u32 = 7;

const SMALL: Sizes = Sizes {
    path: DataPath::ONE_FLIT,
    vcs: 1,
    diagnostics: false,
    ids: false,
    replay_beats: 16,
    window_margin: 10,
    max_packet_flits: 2,
    sequence_bits: 5,
    markers_sent: 8,
    markers_needed: 6,
    crc_inserter: ideal_inserter,
    crc_checker: ideal_checker,
};

/// Every flit that is sent carries its place in the stream.
const SERIAL: Field = Field::new(127, 123);

pub(super) fn bench() -> Module {
    let m = Module::new(
        "end_to_end_proof",
        "End a sends packets to end b. Either direction may corrupt any flit.",
    )
    .latency("none");
    let [a, b] = ["a", "b"].map(|name| {
        let end = m.instance(name, data_link(SMALL));
        let (sender, receiver) = (end.control.tx, end.control.rx);
        for input in [
            end.tx.tick,
            end.tx.live,
            sender.link_up,
            receiver.accepting,
            receiver.fast_retry,
        ] {
            m.assign(input, 1);
        }
        m.assign(sender.sleep, 0);
        m.assign(sender.nonce, u32::from(name == "b"));
        m.export(&format!("timeout_{name}"), sender.timeout);
        end
    });
    let forward_hit = channel(&m, "forward", *a, *b);
    let backward_hit = channel(&m, "backward", *b, *a);
    for input in [b.fresh.valid, b.fresh.beat.continues, b.fresh.beat.flit] {
        m.assign(input, 0);
    }

    let fresh = any_packets(&m, SMALL.path, a.fresh, SMALL.max_packet_flits);
    let sent = m.reg("sent", SERIAL.width).reset(0);
    m.update(sent).when(fresh.valid, sent + 1);
    let header = pack(
        SERIAL.low,
        [
            header::KIND.is(kind::PACKET),
            header::LENGTH.is(fresh.following),
        ],
    );
    let payload = concat([zeros(1), m.input("payload", SERIAL.low - 1, "Any payload")]);
    m.assign(
        a.fresh.beat.flit,
        concat([mux(fresh.is_header, header, payload), sent]).gated(fresh.valid),
    );

    let uncommitted = commits_in_order(&m, as_judged(&m, b.delivery));
    let errors = [a, b]
        .map(|end| end.control.tx.bad_ack | end.control.rx.bad_marker | end.control.rx.new_partner);
    m.ensure("never_restarts", !any(errors));

    m.comment("The covers follow a script, which spares the solver the search: after the greeting no ACK gets through, and one flit is hit.");
    let clock = m.reg("clock", bits_for(DEPTH)).reset(0);
    m.next(clock, clock + 1);
    let eager = fresh.asks & fresh.length.eq(SMALL.max_packet_flits - 1);
    let as_scripted = eager
        & backward_hit.eq(clock.ge(SCRIPTED_GREETING))
        & forward_hit.eq(clock.eq(SCRIPTED_HIT))
        & a.control.tx.timeout.eq(SCRIPTED_TIMEOUT)
        & b.control.tx.timeout.all();
    let scripted = m.capture("scripted", !as_scripted, lit(1, 0)).reset(1);
    let lost_a_packet = m
        .capture("lost_a_packet", b.delivery.forget & uncommitted, lit(1, 1))
        .reset(0);
    m.cover(
        "delivers_what_was_lost",
        scripted & lost_a_packet & uncommitted & b.delivery.commit_earlier,
    );
    m.cover("drops_a_duplicate", scripted & b.peek("u_receiver.skipped"));
    m
}

/// With each flit in the clock of its verdict, unless it was forgotten on the way there.
fn as_judged(m: &Module, early: Delivery) -> Delivery {
    let write = (0..VERDICT_LAG).fold(early.write, |write, lag| {
        m.delay(&format!("write_stays{lag}"), write & !early.forget)
            .reset(0)
    });
    Delivery {
        beat: m.delay_line("judged_beat", early.beat, VERDICT_LAG),
        write,
        commit_this: early.commit_this & write,
        ..early
    }
}

/// Returns whether a flit awaits its commit.
fn commits_in_order(m: &Module, delivery: Delivery) -> Signal {
    m.comment("What b has written since its last commit must be the flits that come next, by the time it commits.");
    let [committed, written] =
        ["committed", "written"].map(|name| m.reg(name, SERIAL.width).reset(0));
    let tainted = m.reg("tainted", 1).reset(0);
    let wrong = m.wire(
        "wrong",
        delivery.beat.field(SERIAL).ne(written) | delivery.beat.bit(0),
    );
    m.update(written)
        .when(delivery.forget, committed)
        .when(delivery.write, written + 1);
    m.update(committed)
        .when(delivery.commit_this, written + 1)
        .when(delivery.commit_earlier, written);
    m.update(tainted)
        .when(delivery.forget, 0)
        .when(delivery.write & wrong, 1);
    m.ensure(
        "delivers_once_and_in_order",
        !((delivery.commit_earlier | delivery.commit_this) & tainted
            | delivery.commit_this & wrong),
    );
    written.ne(committed)
}

/// Returns whether it corrupts the flit of this clock.
fn channel(m: &Module, name: &str, from: DataLink, to: DataLink) -> Signal {
    let noise = m.input(
        &format!("{name}_noise"),
        FLIT_BITS,
        "Replaces the flit if its bit 0 is set",
    );
    m.assign(to.rx.flit, mux(noise.bit(0), noise, from.tx.flit));
    // The sender's pipeline is full by then.
    m.assign(
        to.rx.valid,
        m.delay_line(&format!("{name}_started"), lit(1, 1), SMALL.path.row_lead()),
    );
    noise.bit(0)
}

fn ideal_inserter() -> Block<CrcInserter> {
    let m = Module::new("ideal_crc_inserter", "Only delays the flit.").latency("1 clock");
    let io = m.ports(CrcInserter::shape());
    m.assign(io.out_flit, m.capture("flit", io.valid, io.flit));
    m.with(io)
}

fn ideal_checker() -> Block<CrcChecker> {
    let m =
        Module::new("ideal_crc_checker", "Fails exactly what was corrupted.").latency("1 clock");
    let io = m.ports(CrcChecker::shape());
    let valid = m.delay_line("valid", io.valid, 1);
    let corrupted = m.delay("corrupted", io.flit.bit(0));
    let payload_corrupted = m.reg("payload_corrupted", 1).reset(0);
    m.update(payload_corrupted)
        .when(valid & io.is_header, 0)
        .when(valid & corrupted, 1);
    m.assign(io.good, !corrupted & !payload_corrupted);
    m.assign(io.good_alone, !corrupted);
    m.assign(io.remainder, 0);
    m.with(io)
}
