//! The sending half of the data link layer.

use super::replay_buffer::{ReplayBuffer, replay_buffer};
use super::replay_timer::{TIMEOUT_BITS, replay_timer};
use super::row_packer::{Outline, row_packer};
use super::{Feedback, Sizes};
use crate::link::bundles::{Fresh, Outgoing, Sequenced, WideBeat};
use crate::link::format::header::{ACK, HUNTING, ID, KIND, LENGTH, MARKER_SEQUENCE, NONCE};
use crate::link::format::{FLIT_BITS, kind};
use crate::rtl::{
    Block, Module, Signal, bits_for, bundle, concat, lit, mux, named, pack, ports, zeros,
};

/// From `may_start` falling until a packet that started just before shows as outstanding, at any width.
const DRAIN_CLOCKS: u32 = 9;

bundle! {
    struct TransmitterControl(sizes: Sizes) {
        /// Packets may start
        link_up = 1,
        /// Start no more packets
        sleep = 1,
        /// Flit times without an ACK before a replay
        timeout = TIMEOUT_BITS,
        /// This end's number for the session
        nonce = NONCE.width,
        /// The ID that the user has given it
        id: Option<Signal> = sizes.ids.then(|| zeros(ID.width)),
        /// Told to sleep, and all that was sent is acknowledged
        <- drained = 1,
        /// Replays do not help: train again
        <- replays_failed = 1,
        /// The partner sent an impossible ACK
        <- bad_ack = 1,
        diagnostics as "": Option<Diagnostics> = sizes.diagnostics.then(Diagnostics::shape),
    }
}

bundle! {
    struct Diagnostics {
        /// A pulse: spoil the CRC of the next header
        inject_error = 1,
        /// A pulse for each replay, except the one that starts data
        <- replay_started = 1,
    }
}

ports! {
    struct Transmitter(sizes: Sizes) {
        /// From the virtual channels
        input fresh: Fresh = Fresh::shape(sizes.path),
        /// To the PHY
        output tx: Outgoing = Outgoing::shape(sizes.path, sizes.diagnostics),
        /// From this end's receiver
        input feedback as "": Feedback = Feedback::shape(sizes.sequence_bits),
        /// A pulse: the partner has acknowledged more
        output ack_advanced = 1,
        /// No flit is outstanding
        output all_acked = 1,
        /// A pulse: the replay timer has run out
        output timed_out = 1,
        /// The link's control
        input control as "": TransmitterControl = TransmitterControl::shape(sizes),
    }
}

/// The flit time in which fresh flits, resent flits and markers meet.
#[derive(Clone, Copy)]
struct Slot {
    tick: Signal,
    live: Signal,
    /// The next row has no header.
    continues: Signal,
}

/// The run of markers that starts a replay.
#[derive(Clone, Copy)]
struct Markers {
    marking: Signal,
    /// The same, for a wide link's payload.
    blanks_payload: Option<Signal>,
    base: Signal,
    sent: Signal,
    last: Signal,
}

pub(crate) fn transmitter(sizes: Sizes) -> Block<Transmitter> {
    let lead = sizes.path.fresh_lead();
    let m = Module::new(
        "dl_transmitter",
        "Sends fresh flits, replay markers, resent flits and idles, and completes their headers.\n\nEvery fresh flit goes into \
         the replay buffer, even if markers take its place on the wire. A replay can therefore start at any packet boundary, \
         with no need to stall the pipeline.",
    )
    .latency(format!("{} clocks from `tx_tick` to `tx_flit`", sizes.path.row_lead()))
    .duty(format!("Present a fresh flit, or zero, {lead} clocks after each `fresh_tick`."));
    let io = m.ports(Transmitter::shape(sizes));
    let (fresh, feedback, control) = (io.fresh, io.feedback, io.control);

    let buffer = *m.instance("buffer", replay_buffer(sizes));
    let read_tick = m.delay_line("read_tick", io.tx.tick, lead - 2);
    let spills = fresh.spills.unwrap_or(zeros(1));
    let slot = Slot {
        tick: m.delay_line("merge_tick", read_tick, 2),
        live: m.delay_line("merge_live", io.tx.live, lead),
        continues: m.wire(
            "continues",
            fresh.beat.continues | buffer.resent.continues | spills,
        ),
    };
    m.assign(fresh.tick, io.tx.tick);
    m.assign(buffer.write, fresh.valid);
    let (sequenced, payload) = keep_for_replay(&m, fresh.beat, buffer);
    m.assign(buffer.acked, feedback.acked);
    let trusts = trust_partner(&m, slot, feedback);
    m.assign(buffer.tick, read_tick & trusts);
    m.assign(io.ack_advanced, buffer.ack_advanced);
    m.assign(io.all_acked, buffer.all_acked);
    m.assign(control.bad_ack, buffer.bad_ack);

    let timer = m.instance("timer", replay_timer());
    m.assign(timer.timeout, control.timeout);
    m.assign(timer.tick, slot.tick);
    m.assign(timer.live, slot.live);
    m.assign(timer.all_acked, buffer.all_acked);
    m.assign(timer.ack_advanced, buffer.ack_advanced);
    m.assign(timer.hunting, feedback.hunting);
    m.assign(control.replays_failed, timer.replays_failed);
    m.assign(io.timed_out, timer.expired);

    let reminds = feedback.hunt_drags_on & !timer.has_expired;
    let request = feedback.replay_req | reminds | timer.expired;
    let markers = start_replays(&m, sizes, slot, request, feedback.acked);
    m.assign(timer.marking, markers.marking);
    m.assign(buffer.rewind, markers.marking);
    m.assign(buffer.base, markers.base);
    if let Some(diagnostics) = control.diagnostics {
        m.assign(diagnostics.replay_started, is_recovery(&m, slot, markers));
    }

    let (flit, starts) = merge(&m, slot, markers, sequenced, io);
    let is_header = m.delay("flit_is_header", starts);
    let merged = for_the_wire(&m, io, slot, flit, is_header);
    let row = match payload.zip(markers.blanks_payload) {
        Some((payload, blanked)) => {
            let beat = m.reg("payload", payload.width());
            m.update(beat).when(blanked, 0).otherwise(payload);
            let next = Outline {
                valid: slot.tick,
                is_header: starts,
                is_marker: markers.marking,
                length: sequenced.field(LENGTH),
            };
            pack_row(&m, sizes, merged, (beat, spills), slot, next)
        }
        None => add_crc(&m, sizes, merged),
    };
    m.assign(io.tx.flit, row);
    admit_packets(&m, io, buffer, trusts & !markers.marking);
    m.with(io)
}

/// Returns the flit that is fresh or resent, and on a wide link the payload. Nothing is kept during a resend, so a wide
/// link can keep the merged beat, which saves a LUT for each bit.
fn keep_for_replay(m: &Module, fresh: Sequenced, buffer: ReplayBuffer) -> (Signal, Option<Signal>) {
    let flit = fresh.flit | buffer.resent.flit;
    let Some((own, resent)) = fresh.wide.zip(buffer.resent.wide) else {
        m.join(fresh, buffer.fresh);
        return (flit, None);
    };
    m.unused(resent.fills);
    let flit = m.wire("sequenced_header", flit);
    let payload = m.wire("sequenced_payload", own.payload | resent.payload);
    let merged = Sequenced {
        flit,
        wide: Some(WideBeat { payload, ..own }),
        ..fresh
    };
    m.join(merged, buffer.fresh);
    (flit, Some(payload))
}

/// Returns whether more than markers and idles may be sent.
fn trust_partner(m: &Module, slot: Slot, feedback: Feedback) -> Signal {
    m.comment("After training, the cable may lead to another end, until a marker from it has been accepted.");
    let trusts = m.reg("trusts_partner", 1).reset(0);
    m.update(trusts)
        .when(!slot.live, 0)
        .when(!feedback.hunting, 1);
    trusts
}

fn start_replays(m: &Module, sizes: Sizes, slot: Slot, request: Signal, acked: Signal) -> Markers {
    m.comment("A replay starts between packets. Data starts with one.");
    let (tick, live) = (slot.tick, slot.live);
    let wanted = m.reg("wanted", 1).reset(0);
    let marking = m
        .reg("marking", 1)
        .reset(1)
        .doc("The next flit is a marker");
    let sent = m.reg("markers", bits_for(sizes.markers_sent - 1)).reset(0);
    let last = m.reg("last_marker", 1).reset(0);
    let may_begin = m.wire("may_begin", tick & mux(marking, last, !slot.continues));
    let begins = m.wire("begins", may_begin & wanted | !live);
    let is_wide = sizes.path.is_wide();
    m.update(wanted)
        .when(begins, 0)
        .when(request, 1)
        .into_gates();
    let follow_runs = |flag| {
        m.update(flag)
            .when(begins, 1)
            .when(may_begin, 0)
            .into_gates();
        flag
    };
    follow_runs(marking);
    let blanks_payload = is_wide.then(|| {
        let copy = m.reg("blanks_payload", 1).reset(1);
        follow_runs(copy.doc("A copy of `marking_q`, which would be slow with so many loads"))
    });
    let base = m
        .capture("base", begins, acked)
        .reset(0)
        .doc("The number in the markers");
    m.update(sent)
        .when(!live | !marking | tick & last, 0)
        .when(tick, sent + 1);
    let last_but_one = named("LAST_MARKER_BUT_ONE", sizes.markers_sent - 2);
    m.update(last)
        .when(!live, 0)
        .when(tick, sent.eq(last_but_one));
    Markers {
        marking,
        blanks_payload,
        base,
        sent,
        last,
    }
}

/// A pulse for each replay but the first since the lanes went live.
fn is_recovery(m: &Module, Slot { tick, live, .. }: Slot, markers: Markers) -> Signal {
    let started = m
        .delay(
            "started",
            tick & live & markers.marking & markers.sent.eq(0),
        )
        .reset(0);
    let past_first = m.reg("past_first", 1).reset(0);
    m.update(past_first).when(!live, 0).when(markers.last, 1);
    started & past_first
}

/// Returns the flit to send, without its CRC and a clock later, and whether it will be a header.
fn merge(
    m: &Module,
    slot: Slot,
    markers: Markers,
    sequenced: Signal,
    Transmitter {
        feedback, control, ..
    }: Transmitter,
) -> (Signal, Signal) {
    m.comment(
        "The sources are zero when silent, so an OR merges them, and gives an idle if all are.",
    );
    let Markers { marking, base, .. } = markers;
    let in_payload = m
        .capture(
            "in_payload",
            slot.tick,
            slot.continues & !marking & slot.live,
        )
        .reset(0);
    let is_header = m.wire("is_header", marking | !in_payload);
    let marker = [
        KIND.is(kind::MARKER),
        MARKER_SEQUENCE.is(base.extend(MARKER_SEQUENCE.width)),
        NONCE.is(control.nonce),
    ];
    let marker = marker.into_iter().chain(control.id.map(|id| ID.is(id)));
    let marker = m.wire("marker", pack(FLIT_BITS, marker));
    let status = [
        ACK.is(feedback.expected.gated(is_header).extend(ACK.width)),
        HUNTING.is(feedback.hunting & is_header),
    ];
    let status = m.wire("status", pack(FLIT_BITS, status));
    (
        m.delay("flit", mux(marking, marker, sequenced) | status),
        is_header | !slot.live,
    )
}

/// The chosen flit, a clock after the merge.
#[derive(Clone, Copy)]
struct Merged {
    valid: Signal,
    flit: Signal,
    is_header: Signal,
    blank: Signal,
    spoil: Signal,
}

fn for_the_wire(
    m: &Module,
    io: Transmitter,
    slot: Slot,
    flit: Signal,
    is_header: Signal,
) -> Merged {
    m.comment("The CRC");
    let valid = m.delay("flit_valid", slot.tick).reset(0);
    let live = m.delay("flit_live", slot.live).reset(0);
    let spoil = io.control.diagnostics.map_or(lit(1, 0), |diagnostics| {
        let armed = m.reg("injection_armed", 1).reset(0);
        let spoil = m.wire("spoil", armed & valid & live & is_header);
        m.update(armed)
            .when(diagnostics.inject_error, 1)
            .when(spoil, 0);
        spoil
    });
    if let Some(sent) = io.tx.valid {
        let is_sent = match io.fresh.spills {
            Some(_) => m.delay("row_is_sent", valid & live).reset(0),
            None => valid & live,
        };
        m.registered(sent, is_sent).reset(0);
    }
    Merged {
        valid,
        flit,
        is_header,
        blank: !live,
        spoil,
    }
}

fn add_crc(m: &Module, sizes: Sizes, merged: Merged) -> Signal {
    let crc = m.instance("crc", (sizes.crc_inserter)());
    m.assign(crc.valid, merged.valid);
    m.assign(crc.flit, merged.flit);
    m.assign(crc.is_header, merged.is_header);
    m.assign(crc.blank, merged.blank);
    m.assign(crc.spoil, merged.spoil);
    crc.out_flit
}

/// `spills` and `next` are those of the merge's own clock.
fn pack_row(
    m: &Module,
    sizes: Sizes,
    merged: Merged,
    (beat, spills): (Signal, Signal),
    slot: Slot,
    next: Outline,
) -> Signal {
    let marking = next.is_marker;
    let in_spill = m.capture("in_spill", slot.tick, spills & !marking & slot.live);
    let packer = m.instance("packer", row_packer(sizes.path));
    m.join(next, packer.next);
    m.assign(packer.valid, merged.valid);
    m.assign(packer.is_header, merged.is_header);
    m.assign(
        packer.is_spill,
        m.delay("is_spill", in_spill.reset(0) & slot.live),
    );
    m.assign(packer.header, merged.flit);
    m.assign(packer.payload, beat);
    m.assign(packer.blank, merged.blank);
    m.assign(packer.spoil, merged.spoil);
    packer.row
}

fn admit_packets(
    m: &Module,
    Transmitter { fresh, control, .. }: Transmitter,
    buffer: ReplayBuffer,
    past_markers: Signal,
) {
    m.comment("New packets wait for a replay to end. After `sleep` rises, a few may still start.");
    let may_start =
        control.link_up & !control.sleep & past_markers & !buffer.resending & buffer.room;
    m.registered(fresh.may_start, may_start).reset(0);
    let sleepy = m.reg("sleepy", DRAIN_CLOCKS).reset(0);
    m.update(sleepy)
        .when(!control.sleep, 0)
        .otherwise(concat([lit(1, 1), sleepy.low(DRAIN_CLOCKS - 1)]));
    m.assign(control.drained, sleepy.msb() & buffer.all_acked);
}
