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
pub(super) fn list_addresses(
    m: &Module,
    geometry: Geometry,
    io: Aligner,
    word: Signal,
    pace: Pace,
) {
    m.comment("The addresses run two clocks ahead of `lanes_q`.");
    skip_slots(m, geometry, io, word, pace, 2);
    m.assign(io.data, word + 1);
}

/// Puts out the `words` of data as they leave the lanes.
pub(super) fn pass_on(
    m: &Module,
    geometry: Geometry,
    io: Aligner,
    words: Signal,
    word: Signal,
    pace: Pace,
) {
    m.comment("The data runs a clock ahead of `lanes_q`.");
    skip_slots(m, geometry, io, word, pace, 1);
    m.assign(io.data, unstripe(m, geometry, words));
}

/// Drives `valid`, for words that are `lead` clocks ahead of the place `word`.
fn skip_slots(m: &Module, geometry: Geometry, io: Aligner, word: Signal, pace: Pace, lead: u32) {
    let before_slot = word.eq(named("BEFORE_SLOT", frame::WORDS - 2 - lead));
    let slot_is_next = m
        .delay("slot_is_next", before_slot & pace.slot_due & pace.in_data)
        .reset(0);
    let slot_ends = m.delay_line("slot_ends", slot_is_next, geometry.clocks_per_flit());
    let valid = m.reg("valid", 1).reset(0);
    m.update(valid)
        .when(!io.alignment.aligned | slot_is_next, 0)
        .when(slot_ends, 1);
    m.assign(io.valid, valid);
}

/// Whether `lanes_q` belongs to a flit, on a link that falls back.
pub(super) fn between_slots(
    m: &Module,
    geometry: Geometry,
    aligned: Signal,
    slots: Slots,
    frame: Frame,
    narrowed: Narrowed,
) -> Signal {
    let in_slot_frame = m
        .capture("in_slot_frame", frame.ends, slots.due & slots.in_data)
        .reset(0);
    let last = at_width(geometry, Some(narrowed), |width| {
        lit(frame.word.width(), width.clocks_per_flit() - 1)
    });
    let valid = m.reg("valid", 1).reset(0);
    m.update(valid)
        .when(!aligned | frame.ends & slots.due, 0)
        .when(in_slot_frame & frame.word.eq(last), 1);
    valid
}

/// Puts out the lanes' `words`, which have the place `word` in their frame, as words of the full width.
pub(super) fn gather(
    m: &Module,
    geometry: Geometry,
    io: Aligner,
    (valid, words): (Signal, Signal),
    word: Signal,
    Narrowed { halvings, used }: Narrowed,
) {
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
