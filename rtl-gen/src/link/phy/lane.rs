//! One receive lane: word alignment, lock, and its share of the deskew.

use super::geometry::Geometry;
use crate::blocks::lut_ram;
use crate::link::format::frame;
use crate::rtl::{Module, Signal, concat, mux, select};

/// A mark is written to this address of the deskew RAM, in the clock in which `phase` has this value.
pub(super) const MARK_PHASE: u32 = frame::WORDS - 1;
/// The phase in which the comparison with the mark is known.
const VERDICT_PHASE: u32 = (MARK_PHASE + 2) % frame::WORDS;
/// The phase in which `recent` rises.
pub(super) const RECENT_PHASE: u32 = VERDICT_PHASE + 1;
pub(super) const DESKEW_WORDS: u32 = 16;

pub(super) fn lane(geometry: Geometry) -> Module {
    let m = Module::new("phy_lane", "Finds the word boundary and polarity of one lane, keeps watch on them, and delays its words.")
        .latency("3 clocks, and the delay that `read_address` implies");
    let raw = m.old_input("raw", geometry.lane_width);
    let slip = m
        .old_input("slip", 1)
        .doc("Try the next bit offset, if still searching");
    let settled = m
        .old_input("settled", 1)
        .doc("The last `slip` has reached the comparison");
    let closing = m
        .old_input("closing", 1)
        .doc("A pulse: the last mark was that of the closing frame");
    let in_data = m.old_input("in_data", 1);
    let slot_due = m.old_input("slot_due", 1);
    let force_polarity = m.old_input("force_polarity", 1);
    let forced_inverted = m.old_input("forced_inverted", 1);

    m.comment("Delay the lane by `offset_q` bits: coarsely, then finely.");
    let offset = m.reg("offset", geometry.lane_width.ilog2()).reset(0);
    let newer = m.delay("newer", raw);
    let both = concat([m.delay("older", newer.above(1)), newer]);
    let coarse = m.delay(
        "coarse",
        delayed(both, offset.above(2), 4, geometry.lane_width + 3),
    );
    let aligned = m.wire(
        "aligned",
        delayed(coarse, offset.low(2), 1, geometry.lane_width),
    );

    m.comment("Look for the mark.");
    let mark = m.constant("MARK", frame::MARK_BITS, frame::MARK);
    let word = m.delay("word", aligned.low(frame::MARK_BITS));
    let upright = m.delay("upright", word.eq(mark)).reset(0);
    let upside_down = m.delay("upside_down", word.eq(!mark)).reset(0);
    let phase = m.reg("phase", frame::WORDS.ilog2()).reset(0);
    let locked = m.reg("locked", 1).reset(0);
    let streak = m
        .reg("streak", 2)
        .reset(0)
        .doc("Marks in a row that speak against `locked_q`");
    let searching = m.wire("searching", !locked & streak.eq(0));
    let found = m.wire("found", searching & settled & (upright | upside_down));
    let inverted = m
        .capture(
            "inverted",
            found,
            mux(force_polarity, forced_inverted, upside_down),
        )
        .reset(0);
    m.update(offset).when(searching & slip & !found, offset + 1);
    m.update(phase)
        .when(found, VERDICT_PHASE + 1)
        .otherwise(phase + 1);

    m.comment("Three good marks in a row give lock, and three bad marks or slots take it away.");
    let at_mark = m
        .delay("at_mark", phase.eq(VERDICT_PHASE - 1) & !found)
        .reset(0);
    let is_mark = m.wire("sees_mark", mux(inverted, upside_down, upright));
    let is_inverse = m.wire("sees_inverse", mux(inverted, upright, upside_down));
    let good = m.wire("good", mux(in_data, is_inverse, is_mark));
    let judged = m
        .delay("judged", at_mark & !searching & (!in_data | slot_due))
        .reset(0);
    let contrary = m.delay("contrary", good ^ locked);
    m.update(streak)
        .when(found, 1)
        .when(closing | judged & (!contrary | streak.msb()), 0)
        .when(judged, streak + 1);
    m.update(locked)
        .when(judged & contrary & streak.msb(), !locked);

    m.comment("The lanes are in range of each other if there is a clock in which all have seen their marks recently.");
    let recent = m.reg("recent", 1).reset(0);
    m.update(recent)
        .when(at_mark, 1)
        .when(phase.eq(RECENT_PHASE + geometry.skew_words), 0);
    if geometry.skew_words == 0 {
        m.old_output("deskewed", m.delay("deskewed", aligned));
    } else {
        let ram = m.instance("deskew", lut_ram(geometry.lane_width, DESKEW_WORDS));
        ram.drive("write", 1)
            .drive("write_address", phase.low(DESKEW_WORDS.ilog2()))
            .drive("write_data", aligned);
        ram.export(&["read_address"])
            .export_as("read_data", "deskewed");
    }

    m.old_output("locked", locked);
    m.old_output("inverted", inverted)
        .doc("`deskewed` is not corrected for it");
    m.old_output("offset", offset);
    m.old_output("phase", phase);
    m.old_output("recent", recent);
    m.old_output(
        "saw_inverse",
        m.capture("saw_inverse", at_mark, is_inverse).reset(0),
    );
    m.old_output("bad_slot", judged & in_data & locked & contrary);
    m.old_output("at_mark", at_mark);
    m.old_output("is_mark", is_mark).doc("With `at_mark`");
    m.old_output("symbol", m.delay("symbol", word.bit(0) ^ inverted))
        .doc("In step with `at_mark`");
    m
}

/// The top `width` bits of `bits`, or those `steps` times `step` further down, which are older.
fn delayed(bits: Signal, steps: Signal, step: u32, width: u32) -> Signal {
    let options: Vec<Signal> = (0..1 << steps.width())
        .map(|steps| bits.slice(bits.width() - width - steps * step, width))
        .collect();
    select(steps, &options)
}
