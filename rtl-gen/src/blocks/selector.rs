//! A multiplexer in the fewest four-input LUTs.

use crate::rtl::{Module, Signal, mux};

/// Which of four.
#[derive(Clone, Copy)]
pub(crate) struct Choice {
    pub is_odd: Signal,
    pub is_upper: Signal,
    /// The opposite of `is_upper`, from other registers. If synthesis could see that, it would build its usual three LUTs.
    pub is_lower: Signal,
}

impl Choice {
    /// A register for the two bits of `index`.
    pub(crate) fn registered(m: &Module, name: &str, index: Signal) -> Self {
        Self {
            is_odd: m.delay(&format!("{name}_is_odd"), index.bit(0)),
            is_upper: m.delay(&format!("{name}_is_upper"), index.bit(1)),
            is_lower: m.delay(&format!("{name}_is_lower"), !index.bit(1)),
        }
    }

    /// Takes two LUTs a bit: the first passes on a lower option, or else `is_odd`, which then chooses in the second.
    pub(crate) fn among(self, m: &Module, name: &str, option: impl Fn(usize) -> Signal) -> Signal {
        let [first, second, third, fourth] = std::array::from_fn(option);
        let is_odd = self.is_odd.repeat(first.width());
        let lower = mux(self.is_upper, is_odd, mux(self.is_odd, second, first));
        let lower = m.wire(&format!("{name}_if_lower"), lower);
        let upper = lower & fourth | !lower & third;
        m.wire(name, mux(self.is_lower, lower, upper))
    }
}
