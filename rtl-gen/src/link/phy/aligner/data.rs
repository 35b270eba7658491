//! What the aligner does after the closing frame.

use super::fallback::Narrowed;
use super::lane::Pace;
use super::{Aligner, Alignment, Frame};
use crate::link::format::frame;
use crate::link::phy::narrowing::by_width;
use crate::link::phy::{Geometry, striping::unstripe};
use crate::rtl::{Module, Signal, concat, lit, mux, named, ones};

/// Where the deskewed lanes are in their period.
#[derive(Clone, Copy)]
pub(super) struct Slots {
    /// Since the last slot.
    frames: Signal,
    due: Signal,
    in_data: Signal,
}

/// `closes` says that the last mark was inverted.
pub(super) fn follow_slots(
    m: &Module,
    geometry: Geometry,
    alignment: Alignment,
    closes: Signal,
    frame: Frame,
    pace: Pace,
    narrowed: Option<Narrowed>,
) -> Slots {
    m.comment("Data starts a frame after the inverted mark, with a slot.");
    let aligned = alignment.aligned;
    let closing = m
        .registered(
            pace.closing,
            frame.last_mark & aligned & !pace.in_data & closes,
        )
        .reset(0);
    let in_data = m.capture("in_data", closing, lit(1, 1)).reset(0);
    m.assign(pace.in_data, in_data);
    m.assign(alignment.partner_closed, in_data);

    let frame_bits = |geometry: Geometry| geometry.period_bits() - frame.word.width();
    let narrowest = geometry.halved(narrowed.map_or(0, |_| geometry.lanes.ilog2()));
    let frames = m
        .reg("frames", frame_bits(narrowest))
        .doc("Since the last slot");
    m.update(frames)
        .when(!in_data, ones(frames.width()))
        .when(frame.ends, frames + 1);
    let is_last = |width| frames.low(frame_bits(width)).all();
    let due = at_width(geometry, narrowed, is_last);
    Slots {
        frames,
        due: m.registered(pace.slot_due, due).reset(0),
        in_data,
    }
}

fn at_width(
    geometry: Geometry,
    narrowed: Option<Narrowed>,
    value: impl Fn(Geometry) -> Signal,
) -> Signal {
    match narrowed {
        Some(it) => by_width(geometry, it.halvings, |halvings| {
            value(geometry.halved(halvings))
        }),
        None => value(geometry),
    }
}

/// Puts out the address of each word of data in the clock in which the lane that lags most writes it.
pub(super) fn list_addresses(m: &Module, io: Aligner, word: Signal, pace: Pace) {
    m.comment("The addresses run two clocks ahead of `lanes_q`.");
    let before_slot = word.eq(named("BEFORE_SLOT_IS_WRITTEN", frame::WORDS - 4));
    let slot_is_next = m
        .delay("slot_is_next", before_slot & pace.slot_due & pace.in_data)
        .reset(0);
    let slot_is_written = m.delay("slot_is_written", slot_is_next).reset(0);
    let valid = m.reg("valid", 1).reset(0);
    m.update(valid)
        .when(!io.alignment.aligned | slot_is_next, 0)
        .when(slot_is_written, 1);
    m.assign(io.valid, valid);
    m.assign(io.data, word + 1);
}

/// Whether the lanes' words belong to a flit.
pub(super) fn between_slots(
    m: &Module,
    geometry: Geometry,
    aligned: Signal,
    slots: Slots,
    frame: Frame,
    narrowed: Option<Narrowed>,
) -> Signal {
    let (frames, slot_due, in_data) = (slots.frames, slots.due, slots.in_data);
    let slot_ends = match narrowed {
        Some(_) => {
            let in_slot_frame = m
                .capture("in_slot_frame", frame.ends, slot_due & in_data)
                .reset(0);
            let last = at_width(geometry, narrowed, |width| {
                lit(frame.word.width(), width.clocks_per_flit() - 1)
            });
            in_slot_frame & frame.word.eq(last)
        }
        None => {
            frames.eq(0)
                & frame
                    .word
                    .eq(named("LAST_WORD_OF_SLOT", geometry.clocks_per_flit() - 1))
        }
    };
    let valid = m.reg("valid", 1).reset(0);
    m.update(valid)
        .when(!aligned | frame.ends & slot_due, 0)
        .when(slot_ends, 1);
    valid
}

/// Puts out the lanes' `words`, which have the place `word` in their frame, as words of the full width.
pub(super) fn gather(
    m: &Module,
    geometry: Geometry,
    io: Aligner,
    (valid, words): (Signal, Signal),
    word: Signal,
    narrowed: Option<Narrowed>,
) {
    let Some(Narrowed { halvings, used }) = narrowed else {
        m.assign(io.valid, valid);
        return m.assign(io.data, unstripe(m, geometry, words));
    };
    m.comment("Each halving keeps the used one of two lanes. Narrow words are shifted in until they fill a wide one.");
    let gathered = m.reg("gathered", geometry.bits());
    let (mut words, mut used) = (words, used);
    let next = by_width(geometry, halvings, |halvings| {
        let width = geometry.halved(halvings);
        if halvings > 0 {
            let upper = m.delay(
                &format!("takes_upper_x{}", width.lanes),
                used.above(width.lanes),
            );
            let lanes = words.chunks(geometry.lane_width);
            let kept = (0..width.lanes).map(|lane| {
                let [low, high] = [lane, lane + width.lanes].map(|lane| lanes[lane as usize]);
                mux(upper.bit(lane), high, low)
            });
            words = m.wire(&format!("lanes_x{}", width.lanes), concat(kept));
            used = used.low(width.lanes) | used.above(width.lanes);
        }
        concat([
            unstripe(m, width, words),
            gathered.low(geometry.bits() - width.bits()),
        ])
    });
    m.unused(used);
    m.next(gathered, next);
    m.assign(io.data, gathered);
    let fills = by_width(geometry, halvings, |halvings| match halvings {
        0 => lit(1, 1),
        _ => word.low(halvings).all(),
    });
    m.assign(io.valid, m.delay("gathered_valid", valid & fills).reset(0));
}
