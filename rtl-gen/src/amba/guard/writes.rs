//! A guard's AW, W and B.

use super::watchdog::{OPEN_BITS, Watchdog, Whose};
use super::{OPEN_PER_ID, commit, is_free};
use crate::amba::axi4::{LEN_BITS, SLVERR, WriteData, Writes};
use crate::blocks::id_queues::id_pointers;
use crate::rtl::{Module, Signal, concat, mux};

/// If `gapless`, a first beat may pass with its address. Returns whether the subordinate waits for a beat that the manager has not given.
pub(super) fn guard_writes(
    m: &Module,
    manager: Writes,
    subordinate: Writes,
    watchdog: Watchdog,
    gapless: bool,
) -> Signal {
    m.comment("Writes pass one at a time, address first, so only the newest can lack beats.");
    let (Writes { aw, w, b }, cut) = (manager, watchdog.cut);
    let in_burst = m.reg("in_burst", 1).reset(0);
    let opens = aw.moves() & gapless;
    m.update(in_burst)
        .when(opens & w.moves() & w.last, 0)
        .when(aw.moves(), 1)
        .when(w.moves() & w.last, 0);
    let unanswered = m
        .reg("unanswered", OPEN_BITS + 1)
        .reset(0)
        .doc("Whole bursts of the manager");
    m.next(
        unanswered,
        unanswered.plus(w.moves() & w.last).minus(b.moves()),
    );
    let has_place = cut | (is_free(subordinate.aw) & is_free(subordinate.w));
    let has_room = !in_burst & !unanswered.msb();
    m.assign(aw.ready, has_room & watchdog.accepting & has_place);
    m.assign(w.ready, (in_burst | opens) & (cut | is_free(subordinate.w)));
    let starts = m.wire("write_starts", aw.moves() & !cut);
    commit(m, "aw", starts, aw.payload, subordinate.aw);
    let filling = fill_burst(m, manager, subordinate, starts, cut, gapless);

    m.comment("Their responses");
    let owed = m.wire("response_owed", unanswered.ne(0));
    let mut id = m.capture("write_id", aw.moves(), aw.id).reset(0);
    let mut may_make_up = owed;
    if let Some(whose) = watchdog.id {
        let writing = mux(opens, aw.id, id);
        (id, may_make_up) = follow_by_id(m, manager, writing, subordinate.b.id, whose, cut);
    }
    m.assign(b.valid, mux(cut, may_make_up, subordinate.b.valid));
    m.assign(b.id, id);
    m.assign(b.resp, mux(cut, SLVERR, subordinate.b.resp));
    m.assign(subordinate.b.ready, cut | b.ready);
    m.unused(subordinate.b.id);

    m.assign(watchdog.starts, starts);
    m.assign(watchdog.ends, subordinate.b.moves());
    m.assign(watchdog.answers, subordinate.b.valid);
    m.assign(
        watchdog.takes,
        subordinate.aw.moves() | subordinate.w.moves(),
    );
    m.assign(watchdog.settled, !in_burst & !owed);
    filling & !subordinate.w.valid
}

/// Returns the ID of the next response, and whether the manager awaits one with that. `writing` is the newest burst's.
fn follow_by_id(
    m: &Module,
    Writes { aw, w, b }: Writes,
    writing: Signal,
    answered: Signal,
    whose: Whose,
    cut: Signal,
) -> (Signal, Signal) {
    let bits = whose.starting.width();
    m.assign(whose.starting, aw.id.low(bits));
    m.assign(whose.answered, answered.low(bits));
    let cursor = m
        .reg("write_cursor", bits)
        .reset(0)
        .doc("The ID whose responses are made up");
    let counts = m.instance("unanswered_by_id", id_pointers(bits, OPEN_PER_ID));
    m.assign(counts.push_id, writing.low(bits));
    m.assign(counts.push, w.moves() & w.last);
    m.assign(counts.pop_id, mux(cut, cursor, whose.answered));
    m.assign(counts.pop, b.moves());
    m.update(cursor)
        .when(cut & (!counts.stored | b.ready), cursor + 1);
    m.unused(concat([
        writing,
        counts.write_place,
        counts.read_place,
        counts.room,
        counts.vacant,
    ]));
    (counts.pop_id.extend(b.id.width()), counts.stored)
}

/// Gives the committed burst its beats. Returns whether it lacks any.
fn fill_burst(
    m: &Module,
    Writes { aw, w, .. }: Writes,
    subordinate: Writes,
    starts: Signal,
    cut: Signal,
    gapless: bool,
) -> Signal {
    m.comment("A committed burst gets all its beats: the manager's, or once that is cut off, some that write nothing.");
    let filling = m.reg("filling", 1).reset(0);
    let later = m.reg("later_beats", LEN_BITS).reset(0);
    let opens = starts & gapless;
    let fills = m.wire(
        "fills",
        (filling | opens) & is_free(subordinate.w) & (cut | w.valid),
    );
    let last = m.wire("last_beat", mux(opens, aw.len, later).eq(0));
    m.update(filling)
        .when(opens & fills, !last)
        .when(starts, 1)
        .when(fills & last, 0);
    m.update(later)
        .when(opens & fills, aw.len - 1)
        .when(starts, aw.len)
        .when(fills, later - 1);
    let beat = WriteData {
        data: w.data,
        strb: w.strb.gated(!cut),
        last,
    };
    commit(m, "w", fills, beat, subordinate.w);
    filling
}
