//! The bit-error test of one lane.

use crate::link::format::prbs31::TAPS;
use crate::link::phy::Geometry;
use crate::rtl::{Block, Module, Signal, all, concat, ports};

/// An error upsets the check for 31 more bits, which is at most this many words.
const BLANKED_WORDS: u32 = 3;
/// PRBS31 never holds still for so many bits.
const STILL_BITS: u32 = 32;
/// The fewest clocks from one error to the next.
pub(crate) const ERROR_SPACING: u32 = BLANKED_WORDS + 1;

ports! {
    struct PrbsChecker(geometry: Geometry) {
        /// A word arrives. In other clocks nothing changes
        input step: Option<Signal> = geometry.receive_step(),
        /// Report errors
        input enable = 1,
        /// The transceiver's word
        input word = geometry.lane_width,
        /// A pulse for each error
        output error = 1,
    }
}

pub(super) fn prbs_checker(geometry: Geometry) -> Block<PrbsChecker> {
    let m = Module::new(
        "phy_prbs_checker",
        format!(
            "Checks a raw lane against PRBS31 in either polarity. It predicts each bit from earlier ones, so it needs no \
             alignment. Errors within {ERROR_SPACING} words count as one."
        ),
    )
    .latency("3 clocks");
    let io = m.ports(PrbsChecker::shape(geometry));
    m.enable_by(io.step);
    let (word, width) = (io.word, geometry.lane_width);

    let history = m.reg("history", TAPS[0]);
    let bits = concat([history, word]);
    m.next(history, bits.above(width));
    let residue = word ^ bits.low(width) ^ bits.slice(TAPS[0] - TAPS[1], width);
    m.comment("The LUTs of the residue have an input to spare, so the last word's polarity is taken out there.");
    let residue = m.wire("either_way", residue);
    let inverted = m.delay("inverted", residue.bit(0));
    let wrong = m.delay("residue", residue ^ inverted.repeat(width)).any();
    let wrong = m.delay("wrong", wrong);

    m.comment(
        "A lane that is stuck obeys the recurrence too, but PRBS31 never holds still for 32 bits.",
    );
    let watched = word.low(width.min(STILL_BITS));
    // Idle unless enabled, as it is half of what a checker costs to simulate.
    let still = m.reg("still", 1);
    m.update(still)
        .when(!io.enable, 0)
        .otherwise(is_uniform(watched));
    let stuck = m.delay(
        "stuck",
        still & m.delay("was_still", still) & m.delay("same_level", word.bit(0).eq(history.msb())),
    );

    let blanking = m.reg("blanking", BLANKED_WORDS).reset(0);
    let error = m.wire("counts", io.enable & (wrong | stuck) & !blanking.any());
    m.next(blanking, concat([error, blanking.low(BLANKED_WORDS - 1)]));
    m.assign(io.error, blanking.bit(0));
    m.with(io)
}

/// Each LUT compares four neighbours, and shares one of them with the next.
fn is_uniform(bits: Signal) -> Signal {
    all((0..bits.width() - 1).step_by(3).map(|low| {
        let four = bits.slice(low, 4.min(bits.width() - low));
        four.all() | !four.any()
    }))
}
