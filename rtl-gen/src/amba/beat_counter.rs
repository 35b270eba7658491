//! Counts off the beats of one read after another.

use crate::rtl::{Bundle, Module, Signal, Stream};

/// The beat that is due.
#[derive(Clone, Copy)]
pub(crate) struct DueBeat<N> {
    pub valid: Signal,
    pub last: Signal,
    /// Beats of the same read after this one.
    pub later: Signal,
    /// What was noted about that read.
    pub read: N,
}

/// Moves the oldest of `reads`, which has `len` + 1 beats, into registers, and goes on to its next beat
/// at each `step`, with no gap between reads.
pub(crate) fn count_beats<N: Bundle + Copy>(
    m: &Module,
    reads: Stream<N>,
    len: Signal,
    step: Signal,
) -> DueBeat<N> {
    let valid = m.reg("due", 1).reset(0);
    let last = m.reg("due_last", 1);
    let later = m
        .reg("due_later", len.width())
        .doc("Beats of this read after the one that is due");
    let next_read = m.wire("next_read", !valid | (step & last));
    m.assign(reads.ready, next_read);
    m.update(valid).when(next_read, reads.valid);
    m.update(later).when(next_read, len).when(step, later - 1);
    m.update(last)
        .when(next_read, len.eq(0))
        .when(step, later.eq(1));
    let read = reads
        .payload
        .map_named("due", |name, field| m.capture(name, next_read, field));
    DueBeat {
        valid,
        last,
        later,
        read,
    }
}
