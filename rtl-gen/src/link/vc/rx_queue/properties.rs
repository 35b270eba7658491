//! What is proved of a receive buffer.

use super::{Intake, RxQueue};
use crate::link::bundles::VERDICT_LAG;
use crate::rtl::{Module, Signal, concat, zeros};

/// Follows `last` and one bit of data at any one place in the RAM.
pub(super) fn shows_what_committed(m: &Module, io: RxQueue, intake: Intake, committed: Signal) {
    let given = io.delivery;
    m.require(
        "commits_only_what_stays",
        (given.commit_earlier | given.commit_this).implies(!given.forget),
    );
    m.require(
        "forgets_through_a_restart",
        io.restart.implies(given.forget),
    );
    match given.trusted {
        Some(trusted) => judges_in_order(m, io, trusted),
        None => m.require("commits_a_write", given.commit_this.implies(given.write)),
    }

    let (sink, shown) = (io.sink, concat([io.sink.data.msb(), io.sink.last]));
    let watched = m.any_constant("watched", committed.width());
    let stored = m.capture(
        "watched_bits",
        given.write & intake.has_place & intake.address.eq(watched),
        concat([
            given.payload.map_or(given.beat, |it| it.data).msb(),
            given.last,
        ]),
    );
    let delivered = m.reg("delivered", committed.width()).reset(0);
    m.update(delivered).when(sink.moves(), delivered + 1);
    m.ensure(
        "output_stands",
        m.offer_stands("sink", sink.valid, sink.ready, shown),
    );
    m.ensure(
        "shows_only_what_committed",
        sink.valid.implies(delivered.ne(committed)),
    );
    m.ensure(
        "keeps_data_and_order",
        (sink.valid & delivered.eq(watched)).implies(shown.eq(stored)),
    );
    m.cover("overruns", io.overrun & sink.valid);
}

/// What a narrow link's receiver promises of its verdicts.
fn judges_in_order(m: &Module, io: RxQueue, trusted: Signal) {
    let given = io.delivery;
    let forgot = m.delay("just_forgot", given.forget).reset(0);
    let is_judged = (0..VERDICT_LAG).fold(given.write, |written, lag| {
        m.delay(&format!("write_stays{lag}"), written & !given.forget)
            .reset(0)
    });
    m.require(
        "commits_at_a_good_header",
        given.commit_this.implies(given.commit_earlier)
            & given.commit_earlier.implies(trusted & !forgot),
    );
    let judged = m.reg("flits_since_commit", 2).reset(0);
    let doubted = m.reg("doubted", 1).reset(0);
    m.update(judged)
        .when(given.forget | given.commit_this, 0)
        .when(given.commit_earlier, concat([is_judged, zeros(1)]))
        .when(is_judged & !judged.msb(), judged + 1);
    m.update(doubted)
        .when(given.forget, 0)
        .when(is_judged & !trusted, 1);
    m.require(
        "commits_whole_packets",
        given.commit_earlier.implies(!doubted & judged.ne(1)),
    );
}
