//! A guard's AR and R.

use super::watchdog::{OPEN_BITS, Watchdog, Whose};
use super::{OPEN_PER_ID, commit, is_free};
use crate::amba::axi4::{ReadData, Reads, SLVERR};
use crate::amba::beat_counter::count_beats;
use crate::blocks::id_queues::{Push, flags_by_id, id_queues};
use crate::blocks::queue::queue;
use crate::rtl::{Bundle, Module, Signal, Stream, Width, Word, bundle, mux, ones};

/// Counts the beats of a read that has an ID of its own.
const BEAT_BITS: Width = 4;

bundle! {
    struct Asked(id_width: Width, len_bits: Width) {
        /// ARID
        id = id_width,
        /// ARLEN
        len = len_bits,
    }
}

pub(super) fn guard_reads(m: &Module, manager: Reads, subordinate: Reads, watchdog: Watchdog) {
    m.comment("Reads. Each is noted, so that its beats can be made up.");
    let (ar, r, cut) = (manager.ar, subordinate.r, watchdog.cut);
    let has_place = cut | is_free(subordinate.ar);
    m.assign(watchdog.starts, ar.moves() & !cut);
    commit(m, "ar", ar.moves() & !cut, ar.payload, subordinate.ar);
    let due = match watchdog.id {
        Some(id) => follow_by_id(m, manager, r, id, cut),
        None => follow_in_order(m, manager),
    };
    m.assign(ar.ready, due.room & watchdog.accepting & has_place);

    let beat = ReadData {
        id: due.id,
        data: r.data.gated(!cut),
        resp: mux(cut, SLVERR, r.resp),
        last: due.last,
    };
    m.join(beat, manager.r.payload);
    m.assign(manager.r.valid, due.valid & (cut | r.valid));
    m.assign(r.ready, cut | (due.awaits & manager.r.ready));
    m.unused(r.id);

    m.assign(watchdog.ends, r.moves() & r.last);
    m.assign(watchdog.answers, r.valid);
    m.assign(watchdog.takes, subordinate.ar.moves());
    m.assign(watchdog.settled, due.settled);
}

/// The beat that the manager gets next.
struct Due {
    valid: Signal,
    /// The subordinate's beat can be matched. It does not depend on that beat.
    awaits: Signal,
    id: Signal,
    last: Signal,
    /// Another read can be noted.
    room: Signal,
    /// No read is open.
    settled: Signal,
}

fn follow_in_order(m: &Module, Reads { ar, r }: Reads) -> Due {
    let asked = Asked {
        id: ar.id,
        len: ar.len,
    };
    let asked = queue(m, "asked", 1 << OPEN_BITS, ar.moves(), asked);
    let due = count_beats(m, asked.head, asked.head.len, r.moves());
    m.unused(due.read.word());
    Due {
        valid: due.valid,
        awaits: due.valid,
        id: due.read.id,
        last: due.last,
        room: asked.room,
        settled: asked.empty & !due.valid,
    }
}

fn follow_by_id(
    m: &Module,
    Reads { ar, r }: Reads,
    answer: Stream<ReadData>,
    whose: Whose,
    cut: Signal,
) -> Due {
    let bits = whose.starting.width();
    m.assign(whose.starting, ar.id.low(bits));
    m.assign(whose.answered, answer.id.low(bits));
    let cursor = m
        .reg("read_cursor", bits)
        .reset(0)
        .doc("The ID whose beats are made up");
    let id = m.wire("due_id", mux(cut, cursor, whose.answered));
    let push = Push {
        id: whose.starting,
        valid: ar.moves(),
        record: Word {
            data: ar.len.low(BEAT_BITS),
        },
    };
    let asked = id_queues(m, "asked", OPEN_PER_ID, push, id);
    let next = m.forward("beats_after_this", BEAT_BITS);
    let given = flags_by_id(m, "beats_given", id, r.moves(), next);
    let last = m.wire("due_last", given.eq(asked.head.data));
    m.assign(next, (given + 1).gated(!last));
    m.assign(asked.head.ready, r.moves() & last);
    m.update(cursor)
        .when(cut & (!asked.head.valid | asked.head.ready), cursor + 1);

    let open = m.reg("reads_open", OPEN_BITS + 1).reset(0);
    m.next(open, open.plus(ar.moves()).minus(asked.head.ready));
    Due {
        valid: asked.head.valid,
        awaits: ones(1),
        id: id.extend(ar.id.width()),
        last,
        room: asked.room & !open.reaches(1 << OPEN_BITS),
        settled: open.eq(0),
    }
}
