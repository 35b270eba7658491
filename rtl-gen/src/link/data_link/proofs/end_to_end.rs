//! Two small data link layers, over a channel that corrupts at will: what commits is what was sent, once
//! and in order.
//!
//! Detection is assumed. Bit 0 of a flit stands for "corrupted", and the CRC is replaced by a look at it. Nothing
//! else is: a payload flit verifies as a header, so payload may forge markers.

use super::any_packets;
use crate::link::data_link::{Sizes, data_link};
use crate::link::format::{FLIT_BITS, header, kind};
use crate::rtl::{Field, Instance, Module, Signal, bits_for, concat, lit, mux, pack, zeros};

pub(super) const DEPTH: u32 = 48;

const SCRIPTED_HIT: u32 = 24;
const SCRIPTED_TIMEOUT: u32 = 9;

const SMALL: Sizes = Sizes {
    vcs: 1,
    diagnostics: false,
    replay_flits: 16,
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
        let end = m
            .instance(name, data_link(SMALL))
            .export_as("timeout", &format!("timeout_{name}"));
        for input in ["tick", "live", "link_up", "accepting", "fast_retry"] {
            end.drive(input, 1);
        }
        end.drive("sleep", 0)
    });
    let forward_hit = channel(&m, "forward", a, b);
    let backward_hit = channel(&m, "backward", b, a);
    b.drive("fresh_valid", 0)
        .drive("fresh_continues", 0)
        .drive("fresh_flit", 0);

    let fresh = any_packets(&m, a, lit(1, 1), SMALL.max_packet_flits);
    let sent = m.reg("sent", SERIAL.width).reset(0);
    m.update(sent).when(fresh.valid, sent + 1);
    let header = pack(
        SERIAL.low,
        [
            header::KIND.is(kind::PACKET),
            header::LENGTH.is(fresh.following),
        ],
    );
    let payload = concat([zeros(1), m.old_input("payload", SERIAL.low - 1)]);
    a.drive(
        "fresh_flit",
        concat([mux(fresh.is_header, header, payload), sent]).gated(fresh.valid),
    );

    m.comment("What b has written since its last commit must be the flits that come next, by the time it commits.");
    let [committed, written] =
        ["committed", "written"].map(|name| m.reg(name, SERIAL.width).reset(0));
    let tainted = m.reg("tainted", 1).reset(0);
    let (write, beat) = (b.port("write"), b.port("beat"));
    let wrong = m.wire("wrong", beat.field(SERIAL).ne(written) | beat.bit(0));
    m.update(written)
        .when(b.port("hunting"), committed)
        .when(write, written + 1);
    m.update(committed)
        .when(b.port("commit_this"), written + 1)
        .when(b.port("commit_earlier"), written);
    m.update(tainted)
        .when(b.port("hunting"), 0)
        .when(write & wrong, 1);

    m.ensure(
        "delivers_once_and_in_order",
        !((b.port("commit_earlier") | b.port("commit_this")) & tainted
            | b.port("commit_this") & wrong),
    );
    m.ensure(
        "never_restarts",
        !concat(
            [a, b]
                .into_iter()
                .flat_map(|end| ["bad_ack", "bad_marker"].map(|port| end.port(port))),
        )
        .any(),
    );

    m.comment("The covers follow a script, which spares the solver the search: no ACK gets through, and one flit is hit.");
    let clock = m.reg("clock", bits_for(DEPTH)).reset(0);
    m.next(clock, clock + 1);
    let eager = fresh.asks & fresh.length.eq(SMALL.max_packet_flits - 1);
    let as_scripted = eager
        & backward_hit
        & forward_hit.eq(clock.eq(SCRIPTED_HIT))
        & a.port("timeout").eq(SCRIPTED_TIMEOUT)
        & b.port("timeout").all();
    let scripted = m.capture("scripted", !as_scripted, lit(1, 0)).reset(1);
    let lost_a_packet = m
        .capture(
            "lost_a_packet",
            b.port("hunting") & written.ne(committed),
            lit(1, 1),
        )
        .reset(0);
    m.cover(
        "delivers_what_was_lost",
        scripted & lost_a_packet & b.port("commit_earlier"),
    );
    m.cover("drops_a_duplicate", scripted & b.peek("u_receiver.skipped"));
    m
}

/// Returns whether it corrupts the flit of this clock.
fn channel(m: &Module, name: &str, from: Instance, to: Instance) -> Signal {
    let noise: Signal = m.old_input(&format!("{name}_noise"), FLIT_BITS);
    to.drive("rx_flit", mux(noise.bit(0), noise, from.port("tx_flit")));
    // The sender's pipeline is full by then.
    to.drive(
        "rx_flit_valid",
        m.delay_line(
            &format!("{name}_started"),
            lit(1, 1),
            crate::link::FLIT_LEAD,
        ),
    );
    noise.bit(0)
}

fn ideal_inserter() -> Module {
    let m = Module::new("ideal_crc_inserter", "Only delays the flit.").latency("1 clock");
    let [valid, ..] = ["valid", "is_header", "blank", "spoil"].map(|name| m.old_input(name, 1));
    m.old_output(
        "out_flit",
        m.capture("flit", valid, m.old_input("flit", FLIT_BITS)),
    );
    m
}

fn ideal_checker() -> Module {
    let m =
        Module::new("ideal_crc_checker", "Fails exactly what was corrupted.").latency("2 clocks");
    let valid = m.delay_line("valid", m.old_input("valid", 1), 1);
    let corrupted = m.delay("corrupted", m.old_input("flit", FLIT_BITS).bit(0));
    let payload_corrupted = m.reg("payload_corrupted", 1).reset(0);
    m.update(payload_corrupted)
        .when(valid & m.old_input("is_header", 1), 0)
        .when(valid & corrupted, 1);
    m.old_output("good", m.delay("good", !corrupted & !payload_corrupted));
    m.old_output("good_alone", m.delay("good_alone", !corrupted));
    m
}
