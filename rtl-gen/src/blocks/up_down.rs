//! A count that goes both ways.

use crate::rtl::{Module, Signal, Width, mux};

/// Starts at zero. `up` and `down` only choose between sums, so they may come late in their clock.
pub(crate) fn up_down(m: &Module, name: &str, width: Width, up: Signal, down: Signal) -> Signal {
    let count = m.reg(name, width).reset(0);
    m.update(count)
        .when(up ^ down, mux(up, count + 1, count - 1));
    count
}
