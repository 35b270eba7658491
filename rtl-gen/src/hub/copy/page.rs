//! Page numbers that count up. One adder of 52 bits is too slow for an ASIC, so its carries are found beforehand.

use crate::amba::axi4::{PAGE_BITS, PAGE_NUMBER_BITS};
use crate::rtl::{Signal, Width, concat, ones};

const DIGIT_BITS: Width = PAGE_NUMBER_BITS / 4;

/// The digits of the page of `address`, but for the lowest, that a carry would reach.
pub(super) fn carries(address: Signal) -> Signal {
    let below = (DIGIT_BITS..PAGE_NUMBER_BITS).step_by(DIGIT_BITS as usize);
    concat(below.map(|bits| address.slice(PAGE_BITS, bits).all()))
}

/// The page after `page`, given its [`carries`].
pub(super) fn after(page: Signal, carries: Signal) -> Signal {
    let steps = concat([ones(1), carries]).bits();
    let digits = page.chunks(DIGIT_BITS).into_iter().zip(steps);
    concat(digits.map(|(digit, step)| digit.plus(step)))
}
