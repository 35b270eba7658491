//! What goes on the lanes: training frames, or scrambled flits between slots.

use super::narrowing::{Narrowing, by_width};
use super::patterns::{Patterns, patterns};
use super::{geometry::Geometry, key_stream::key, striping::stripe};
use crate::Config;
use crate::link::format::{SLOT_PERIOD, frame, message};
use crate::link::rows;
use crate::rtl::{
    Block, Bundle, Module, Signal, bundle, concat, lit, mux, named, ports, select, zeros,
};

bundle! {
    struct Sending {
        /// Send the closing frame, and then data
        send_data = 1,
        /// Send PRBS31. With neither, the lanes carry training frames
        send_prbs = 1,
        /// The lanes carry data or PRBS
        <- closed = 1,
        /// More than frames are yet to be sent
        <- busy = 1,
    }
}

ports! {
    struct Transmitter(geometry: Geometry, steps: bool) {
        /// Asks for a word
        input step: Option<Signal> = steps.then(|| zeros(1)),
        /// The training message, with zero for the lane number
        input message = message::BITS,
        input sending as "": Sending = Sending::shape(),
        /// Taken as the closing frame starts
        input narrowing as "": Option<Narrowing> = geometry.falls_back.then(|| Narrowing::shape(geometry)),
        /// Asks for a flit
        output tick = 1,
        /// With `tick`: the flit will be sent
        output live = 1,
        /// The flit that was asked for
        input flit = geometry.path.bits(),
        /// Raw words for the transceivers, lane 0 lowest
        output lane_tx = geometry.bits(),
    }
}

/// The word that the lanes will carry once the transmit pipeline has passed.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    /// Its place in its frame.
    pub word: Signal,
    /// Its place in its flit. In a link that falls back, that counts the words of single lanes.
    part: Signal,
    narrowing: Option<Narrowing>,
    pub frame_ends: Signal,
    pub in_frames: Signal,
    pub in_data: Signal,
    pub in_prbs: Signal,
    pub in_slot: Signal,
}

pub(super) fn transmitter(config: &Config) -> Block<Transmitter> {
    let geometry = Geometry::of(config);
    let m = Module::new(
        "phy_transmitter",
        "Sends training frames or data, and sets the pace of the layers above with `tick`. It changes from one to the \
         other only at the end of a frame.",
    )
    .latency(if geometry.falls_back { "2 clocks from `flit` to `lane_tx`" } else { "1 clock from `flit` to `lane_tx`" })
    .duty(format!("Present each flit {} clocks after its `tick`, for a flit time, and zero if it was not `live`.", geometry.path.row_lead()));
    let io = m.ports(Transmitter::shape(geometry, config.has_gears()));
    let step = io.step.unwrap_or(lit(1, 1));

    let plan = m.enabled_by(io.step, || plan(&m, geometry, io));
    m.registered(io.tick, step & !plan.part.any() & !plan.in_slot)
        .reset(0);
    m.registered(io.live, plan.in_data).reset(0);
    let patterns = patterns(&m, geometry, plan, io.message, io.step);
    scramble(&m, geometry, io, plan, patterns, step);
    m.with(io)
}

fn plan(m: &Module, geometry: Geometry, io: Transmitter) -> Plan {
    m.comment("Plan each word ahead by the length of the transmit pipeline.");
    let Sending {
        send_data,
        send_prbs,
        ..
    } = io.sending;
    let word = m
        .reg("word", frame::WORDS.ilog2())
        .reset(named("LAST_WORD", frame::WORDS - 1));
    let frame_ends = m
        .delay(
            "frame_ends",
            word.eq(named("LAST_WORD_BUT_ONE", frame::WORDS - 2)),
        )
        .reset(1);
    m.next(word, word + 1);

    let (mode, [frames, closing, data, prbs]) =
        m.states("mode", ["FRAMES", "CLOSING", "DATA", "PRBS"]);
    // Left to itself, synthesis recodes it as one-hot, which is larger here.
    mode.attribute("fsm_encoding", "none");
    let without_data = mux(send_prbs, prbs, frames);
    m.update(mode)
        .in_state(frames, frame_ends, mux(send_data, closing, without_data))
        .in_state(closing, frame_ends, data)
        .in_state(data, frame_ends & !send_data, without_data)
        .in_state(prbs, frame_ends, mux(send_data, closing, without_data));
    let [in_frames, in_data, in_prbs] =
        [("in_frames", frames), ("in_data", data), ("in_prbs", prbs)]
            .map(|(name, code)| m.wire(name, mode.eq(code)));

    let narrowing = io.narrowing.map(|agreed| {
        let choice = Narrowing {
            halvings: agreed.halvings.gated(send_data),
            ..agreed
        };
        let chooses = m.wire("chooses_width", frame_ends & (in_frames | in_prbs));
        choice.map_named("", |name, next| m.capture(name, chooses, next).reset(0))
    });
    let (part, in_slot) = match narrowing {
        Some(narrowing) => count_lane_words(m, geometry, narrowing.halvings, in_data),
        None => count_frames(m, geometry, word, frame_ends, in_data),
    };
    Plan {
        word,
        part,
        narrowing,
        frame_ends,
        in_frames,
        in_data,
        in_prbs,
        in_slot,
    }
}

/// Returns the word's place in its flit, and whether that is a slot.
fn count_frames(
    m: &Module,
    geometry: Geometry,
    word: Signal,
    frame_ends: Signal,
    in_data: Signal,
) -> (Signal, Signal) {
    let frames_sent = m
        .reg("frames_sent", geometry.period_bits() - word.width())
        .doc("Since the last slot");
    m.update(frames_sent)
        .when(!in_data, 0)
        .when(frame_ends, frames_sent + 1);
    let part = word.low(geometry.clocks_per_flit().ilog2());
    let flits_sent = concat([word.above(part.width()), frames_sent]);
    (part, m.wire("in_slot", in_data & !flits_sent.any()))
}

/// The same at any width. A frame is whole flit times, so the count is zero when the width changes.
fn count_lane_words(
    m: &Module,
    geometry: Geometry,
    halvings: Signal,
    in_data: Signal,
) -> (Signal, Signal) {
    let in_flit = geometry.lanes * geometry.clocks_per_flit();
    let part = m
        .reg("lane_words", in_flit.ilog2())
        .reset(in_flit - geometry.lanes);
    let wide = part.width() + 1;
    let lanes = by_width(geometry, halvings, |halvings| {
        lit(wide, geometry.lanes >> halvings)
    });
    let next = m.wire("next_lane_words", part.extend(wide) + lanes);
    m.next(part, next.low(part.width()));
    let flits_sent = m
        .reg("flits_sent", SLOT_PERIOD.ilog2())
        .doc("Since the last slot");
    m.update(flits_sent)
        .when(!in_data, 0)
        .when(next.msb(), flits_sent + 1);
    let slot_due = m.reg("slot_due", 1);
    m.update(slot_due)
        .when(!in_data, 1)
        .when(next.msb(), flits_sent.all());
    (part, m.wire("in_slot", in_data & slot_due))
}

fn scramble(
    m: &Module,
    geometry: Geometry,
    io: Transmitter,
    plan: Plan,
    patterns: Patterns,
    step: Signal,
) {
    m.comment("Scrambling and striping");
    let lead = geometry.path.row_lead();
    let late = |name: &str, planned: Signal| m.delay_line(name, planned, lead + 1);
    let soon = m.delay_line("keyed_soon", plan.in_data | plan.in_prbs, lead - 1);
    let keyed_next = m.delay("keyed_next", soon).reset(0);
    let keyed = m.delay("keyed", keyed_next).reset(0);
    let is_scrambled = late("is_scrambled", plan.in_data & !plan.in_slot | plan.in_prbs);
    let part = late("part", plan.part);
    let (lane_word, part) = match plan.narrowing {
        Some(_) => (
            part.low(geometry.lanes.ilog2()),
            part.above(geometry.lanes.ilog2()),
        ),
        None => (zeros(0), part),
    };
    let uses_up_key = match (plan.narrowing, io.step) {
        (None, None) => is_scrambled,
        (narrowing, _) => {
            let ends =
                narrowing.map_or(lit(1, 1), |it| ends_word(geometry, it.halvings, plan.part));
            is_scrambled & late("word_ends", step & ends)
        }
    };
    let (rewind, advance) = match geometry.path.is_wide() {
        // The key is the frames' filler, so it runs on until just before it is needed.
        true => {
            let rewind = m.delay("rewind", soon & !keyed_next).reset(1);
            (rewind, uses_up_key | !keyed)
        }
        false => (!keyed, uses_up_key),
    };
    let parts = rows::in_other_order(io.flit).chunks(geometry.bits());
    let parts = Vec::from_iter(parts.into_iter().rev());
    let scrambled = m.wire(
        "scrambled",
        key(m, geometry.bits(), rewind, advance).added_to(select(part, &parts)),
    );
    let words = match plan.narrowing {
        Some(narrowing) => {
            let striped = narrow(m, geometry, narrowing.halvings, scrambled, lane_word);
            let was_scrambled = m.delay("was_scrambled", is_scrambled).reset(0);
            let words = patterns.or_data(was_scrambled, m.wire("striped", striped));
            let silent = m
                .delay(
                    "silent",
                    (!narrowing.driven).gated(late("in_data", plan.in_data)),
                )
                .reset(0);
            words
                & !concat(
                    silent
                        .bits()
                        .into_iter()
                        .map(|lane| lane.repeat(geometry.lane_width)),
                )
        }
        None => patterns.or_data(is_scrambled, stripe(m, geometry, scrambled)),
    };
    m.registered(io.lane_tx, words).reset(0);
    m.registered(io.sending.closed, keyed).reset(0);
    m.registered(io.sending.busy, !plan.in_frames | keyed)
        .reset(0);
}

/// Whether the lanes that are left take the last bits of a full-width word.
fn ends_word(geometry: Geometry, halvings: Signal, part: Signal) -> Signal {
    let lane_bits = geometry.lanes.ilog2();
    by_width(geometry, halvings, |halvings| match halvings {
        0 => lit(1, 1),
        _ => part.slice(lane_bits - halvings, halvings).all(),
    })
}

/// Stripes the piece of `word` that starts `lane_word` lanes' words from its top, a clock later, with copies on the other lanes.
fn narrow(
    m: &Module,
    geometry: Geometry,
    halvings: Signal,
    word: Signal,
    lane_word: Signal,
) -> Signal {
    m.comment("Each halving takes the upper half of what is left, and then the lower.");
    let mut piece = m.delay("whole", word);
    let takes_lower = m.delay("takes_lower", lane_word);
    by_width(geometry, halvings, |halvings| {
        let narrower = geometry.halved(halvings);
        if halvings > 0 {
            let (lower, upper) = (piece.low(narrower.bits()), piece.above(narrower.bits()));
            let half = mux(takes_lower.bit(narrower.lanes.ilog2()), lower, upper);
            piece = m.wire(&format!("piece_x{}", narrower.lanes), half);
        }
        stripe(m, narrower, piece).repeat(1 << halvings)
    })
}
