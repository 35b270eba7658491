//! Faults that a plain simulation hides: unsafe clock crossings, and registers without a reset.

mod crossings;
mod power_up;

use crate::runner::Scenario;
use crate::sim::{Spec, Top};

pub(crate) fn scenarios() -> Vec<Scenario> {
    let of_top = |top: Top| {
        [
            Scenario::new(
                format!("{}_crossing_structure", top.name()),
                "Every path between clocks is a synchroniser, a reset bridge or qualified data",
                move |cx| crossings::check(cx, &Spec::new(top, cx.config())),
            ),
            Scenario::new(
                format!("{}_any_contents", top.name()),
                "After a reset, no output depends on zeros, ones or random contents before it",
                move |cx| power_up::check(cx, top),
            )
            // A twin that starts later would be late at other clocks.
            .punctual(),
        ]
    };
    let tops = [Top::Link, Top::Axi, Top::Frames, Top::Hub];
    tops.into_iter().flat_map(of_top).collect()
}
