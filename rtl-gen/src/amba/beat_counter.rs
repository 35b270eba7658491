//! Counts off the beats of one read after another.

use crate::blocks::queue::{Head, Record};
use crate::rtl::{Module, Signal, old_bundle};

old_bundle! {
    /// The beat that is due.
    struct DueBeat {
        valid: Forward,
        last: Forward,
        /// Beats of the same read after this one.
        later: Forward,
    }
}

/// Moves the oldest read of `reads`, which has `len` + 1 beats, into registers, and goes on to its next beat
/// at each `step`, with no gap between reads. `note` is what the caller wants to know about the current read.
pub(crate) fn count_beats<R, N: Record>(
    m: &Module,
    reads: &Head<R>,
    len: Signal,
    note: N,
    step: Signal,
) -> (DueBeat, N) {
    let due = DueBeat {
        valid: m.reg("due", 1).reset(0),
        last: m.reg("due_last", 1),
        later: m
            .reg("due_later", len.width())
            .doc("beats of this read after the one that is due"),
    };
    let next_read = m.wire("next_read", !due.valid | (step & due.last));
    m.assign(reads.pop, next_read);
    m.update(due.valid).when(next_read, reads.valid);
    m.update(due.later)
        .when(next_read, len)
        .when(step, due.later - 1);
    m.update(due.last)
        .when(next_read, len.eq(0))
        .when(step, due.later.eq(1));
    (
        due,
        note.map(|field, value| m.capture(&format!("due_{field}"), next_read, value)),
    )
}
