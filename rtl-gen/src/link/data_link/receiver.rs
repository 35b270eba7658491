//! The receiving half of the data link layer.

use super::{Sizes, deframer::deframer};
use crate::link::format::{header, kind};
use crate::rtl::{Module, bits_for, concat};

/// The deframer runs this many flits ahead of the count of markers, and must follow lengths again once the hunt ends.
const DEFRAMER_LEAD: u32 = 4;

/// A partner that gets no ACK has run out of replay buffer by then, and sends idles or markers.
const GARBLED_FLITS: u32 = 3072;

pub(crate) fn receiver(sizes: Sizes) -> Module {
    let Sizes {
        vcs,
        sequence_bits,
        markers_needed,
        ..
    } = sizes;
    let m = Module::new(
        "dl_receiver",
        "Decides what each arriving flit means: it hunts for markers after an error, drops duplicates, and commits packets \
         once their CRC is verified.",
    )
    .latency("3 clocks from `flit` to `write`")
    .duty("Keep what `write` stores hidden until a commit, and forget it while `hunting` is high.");
    let accepting = m.old_input("accepting", 1);
    let fast_retry = m.old_input("fast_retry", 1);
    let hunting = m.reg("hunting", 1).reset(1);
    let run = m
        .reg("run", bits_for(markers_needed))
        .reset(0)
        .doc("Markers in a row, while hunting");

    let deframer = m
        .instance("deframer", deframer(sizes))
        .export(&["valid", "flit", "beat", "last"])
        .export_as("header", "is_header");
    deframer.drive(
        "resync",
        m.delay(
            "resync",
            hunting & !run.reaches(markers_needed - DEFRAMER_LEAD),
        )
        .reset(1),
    );
    let [good, is_header, payload, marker] =
        ["good", "header", "payload", "marker"].map(|port| deframer.port(port));
    let next = deframer.port("next_flit");
    m.unused(next);

    let is_kind = |kind: u32| next.field(header::KIND).eq(kind);

    m.comment("Framing");
    let ends_hunt = m.reg("ends_hunt", 1).reset(0).doc("One more marker does");
    let verified = m.wire("verified", good & !hunting);
    let accepted = m.wire("accepted", verified | marker & ends_hunt);
    let crc_error = m.wire("lost_framing", is_header & !good & !hunting);
    let arrives = m.wire("arrives", is_header | payload);
    m.update(hunting)
        .when(!accepting | crc_error, 1)
        .when(marker & ends_hunt, 0);
    m.update(run)
        .when(!accepting | !hunting | arrives & !marker, 0)
        .when(marker, run + 1);
    m.update(ends_hunt)
        .when(!accepting, 0)
        .when(arrives, marker & hunting & run.eq(markers_needed - 2));

    m.comment("Slots look alike on all lanes, so they do not show a cable that came back reversed or inverted.");
    let unreadable = m.reg("unreadable", bits_for(GARBLED_FLITS)).reset(0);
    m.update(unreadable)
        .when(!accepting | !hunting | deframer.port("good_alone"), 0)
        .when(arrives, unreadable + 1);
    m.old_output("garbled", unreadable.reaches(GARBLED_FLITS));

    m.comment(
        "Duplicates. `expected_q` may lag at the first markers of a run, but they are all alike, and the last one counts.",
    );
    let expected = m.reg("expected", sequence_bits).reset(0);
    let distance = m.delay(
        "distance",
        expected - next.field(header::MARKER_SEQUENCE).low(sequence_bits),
    );
    let is_marker = m.delay("is_marker", is_kind(kind::MARKER));
    let sequenced = m.delay("sequenced", is_kind(kind::PACKET) | is_kind(kind::CREDIT));
    let behind = m
        .reg("behind", sequence_bits)
        .reset(0)
        .doc("Flits still to come that were committed before");
    let duplicate = m.reg("duplicate", 1).reset(0);
    let positioned = m.wire("positioned", marker & hunting | verified & is_marker);
    let skipped = m.wire(
        "skipped",
        duplicate & !hunting & (good & sequenced | payload),
    );
    m.update(behind)
        .when(positioned, distance)
        .when(skipped, behind - 1);
    m.update(duplicate)
        .when(positioned, distance.any())
        .when(skipped, behind.ne(1));

    m.comment("Packets go to their VCs at once, and commit with the next header, or their own if that is all.");
    let new = m.wire("is_new", verified & !duplicate);
    let for_vc = m.delay(
        "for_vc",
        concat((0..vcs).map(|vc| is_kind(kind::PACKET) & next.field(header::VC).eq(vc))),
    );
    let opens = m.wire("opens", for_vc.gated(new));
    let (last, open) = (
        deframer.port("last"),
        m.reg("open", vcs)
            .reset(0)
            .doc("The VC whose packet awaits its verdict"),
    );
    m.update(open)
        .when(hunting, 0)
        .when(is_header, opens.gated(!last));
    m.old_output("write", opens | open.gated(payload & !hunting));
    m.old_output("commit_earlier", open.gated(verified))
        .doc("All that was written before this clock");
    m.old_output("commit_this", opens.gated(last))
        .doc("The flit of this clock too");

    m.comment("A packet of one flit retires a clock after its header, so no two retire in the same clock.");
    let starts = m.wire("starts", new & sequenced);
    let pending =
        |name: &str, value| m.capture(&format!("pending_{name}"), is_header, m.delay(name, value));
    let flits = pending("flits", next.field(header::LENGTH) + 1);
    let credit_vc = pending("credit_vc", next.field(header::CREDIT_VC));
    let credits = pending("credits", next.field(header::CREDITS));
    let is_packet = pending("is_packet", is_kind(kind::PACKET));
    let awaiting = m.reg("awaiting", 1).reset(0);
    m.update(awaiting)
        .when(hunting, 0)
        .when(is_header, starts & !last);
    let retires = m
        .delay(
            "retires",
            m.delay("single", starts & last).reset(0) | awaiting & verified,
        )
        .reset(0);
    let flits = m.delay("retired_flits", flits);
    m.update(expected).when(retires, expected.plus(flits));
    m.old_output("retires", retires);
    m.old_output("credit_vc", m.delay("retired_credit_vc", credit_vc))
        .doc("With `retires`");
    m.old_output("credits", m.delay("retired_credits", credits))
        .doc("With `retires`");
    m.old_output(
        "packet_retires",
        retires & m.delay("retired_packet", is_packet),
    );
    m.old_output("packet_flits", flits)
        .doc("With `packet_retires`");

    m.comment("News for the sender");
    let acked = m
        .capture(
            "acked",
            accepted,
            m.delay("ack", next.field(header::ACK).low(sequence_bits)),
        )
        .reset(0);
    let partner_hunts = m.delay("partner_hunts", next.field(header::HUNTING));
    let (hunted, in_run) = (
        m.reg("partner_hunted", 1).reset(1),
        m.reg("in_run", 1).reset(0),
    );
    m.update(hunted)
        .when(!accepting, 1)
        .when(accepted, partner_hunts);
    m.update(in_run).when(accepted, is_marker).when(hunting, 0);
    let replay_req = accepted & partner_hunts & (is_marker & !in_run | fast_retry & !hunted);
    m.old_output("replay_req", m.delay("replay_req", replay_req).reset(0));
    m.old_output("acked", acked);
    m.old_output("expected", expected);
    m.old_output("hunting", hunting);
    m.old_output("crc_error", m.delay("crc_error", crc_error).reset(0))
        .doc("A pulse");

    let too_far = behind.msb() & behind.low(sequence_bits - 1).any();
    m.old_output(
        "bad_marker",
        m.delay("bad_marker", too_far & !hunting).reset(0),
    );
    let no_such_vc = next.field(header::VC).gt(vcs - 1) | next.field(header::CREDIT_VC).gt(vcs - 1);
    m.old_output(
        "bad_vc",
        m.delay("bad_vc", starts & m.delay("no_such_vc", no_such_vc))
            .reset(0),
    );
    m
}
