//! The words that are not scrambled: those of training frames, and slots.

use super::geometry::Geometry;
use super::transmitter::Plan;
use crate::link::format::{frame, message};
use crate::rtl::{Module, Signal, concat, lit, mux, zeros};

/// The next word of each lane, in case it is not scrambled.
pub(super) struct Patterns {
    /// As much of each as is fixed in all words.
    lanes: Vec<Signal>,
    /// On a wide link: the word has a mark, and the rest of that.
    long_mark: Option<(Signal, Signal)>,
}

/// What the lanes carry in frames and slots.
pub(super) fn patterns(
    m: &Module,
    geometry: Geometry,
    plan: Plan,
    message: Signal,
    step: Option<Signal>,
) -> Patterns {
    m.comment("The words that are not scrambled");
    let Plan { word, in_data, .. } = plan;
    let said = m.capture("said", plan.frame_ends & step.unwrap_or(lit(1, 1)), message);
    if step.is_some() {
        // No step comes during the reset to load it.
        said.reset(0);
    }
    let symbols = m.wire("symbols", concat([zeros(1), said]));
    let lead = geometry.word_lead() - 2;
    let numbers_lane = (0..geometry.lanes.ilog2()).map(|bit| {
        let place = m.constant(
            &format!("LANE_BIT{bit}_WORD"),
            word.width(),
            1 + message::LANE.low + bit,
        );
        !in_data & word.eq(place)
    });
    let lane_number = m.delay_line("lane_number", concat(numbers_lane), lead);
    let symbol = m.delay_line("symbol", !in_data & symbols.window(word, 1), lead);
    let is_mark = m.delay_line("is_mark", word.eq(0), lead);
    let inverted = m.delay_line("inverted", !plan.in_frames, lead);

    let (symbol_0, mark) = (geometry.symbol_0(m), geometry.mark(m));
    let mark = mux(inverted, !mark, mark);
    let long_mark = geometry.path.is_wide().then(|| {
        let has_mark = word.eq(0) & (!in_data | plan.in_slot) & !plan.in_prbs;
        let rest = m.delay("rest_of_mark", mark.above(frame::SYMBOL_BITS));
        (m.delay_line("has_mark", has_mark, lead + 1), rest)
    });
    let repeats = long_mark.map_or(geometry.lane_width / frame::SYMBOL_BITS - 1, |_| 0);
    let lanes = (0..geometry.lanes).map(|lane| {
        let symbol = symbol | (lane_number & lit(lane_number.width(), lane)).any();
        let symbol = m.wire(
            &format!("lane{lane}_symbol"),
            mux(symbol, !symbol_0, symbol_0),
        );
        let low = mux(is_mark, mark.low(frame::SYMBOL_BITS), symbol);
        m.delay(
            &format!("lane{lane}_pattern"),
            concat([low, symbol.repeat(repeats)]),
        )
    });
    Patterns {
        lanes: lanes.collect(),
        long_mark,
    }
}

impl Patterns {
    /// The lanes' words. What a pattern leaves open keeps the `striped` bits, so that the key is the filler.
    pub fn or_data(&self, is_scrambled: Signal, striped: Signal) -> Signal {
        let Some((is_mark, rest)) = self.long_mark else {
            return mux(is_scrambled, striped, concat(self.lanes.iter().copied()));
        };
        let words = striped.chunks(striped.width() / self.lanes.len() as u32);
        concat(words.into_iter().zip(&self.lanes).map(|(word, &low)| {
            let middle = word.slice(low.width(), rest.width());
            concat([
                mux(is_scrambled, word.low(low.width()), low),
                mux(is_mark, rest, middle),
                word.above(low.width() + rest.width()),
            ])
        }))
    }
}
