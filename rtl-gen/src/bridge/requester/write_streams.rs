//! Finds the streams whose oldest write can complete.

use super::Tracking;
use super::streams::{Streams, per_stream};
use super::write_tracker::{Answer, Unanswered};
use crate::blocks::id_queues::id_pointers;
use crate::blocks::queue::{Queue, queue};
use crate::bridge::format::{STREAM_BITS, TAG, TAGS};
use crate::link::DataPath;
use crate::rtl::{Domain, Module, Signal, Stream, Word, concat, zeros};

/// Whether the stream that the response names has a request without a DONE.
pub(super) fn answerable(
    m: &Module,
    path: DataPath,
    group: Tracking,
    streams: Streams,
    sends_posted: Signal,
    accepted: Signal,
) -> Signal {
    let session = Domain::CORE.reset_by(m.delay("session_reset", group.failing).reset(1));
    let counts = m.instance_across(
        "unanswered",
        id_pointers(STREAM_BITS, per_stream(path)),
        &[session],
    );
    m.assign(counts.push_id, streams.current());
    m.assign(counts.push, group.sent & !sends_posted);
    m.assign(
        counts.pop_id,
        streams.named_by(group.response.flit.field(TAG)),
    );
    m.assign(counts.pop, accepted);
    m.unused(concat([
        counts.write_place,
        counts.read_place,
        counts.room,
        counts.vacant,
    ]));
    counts.stored
}

/// The oldest request of one stream, and its DONE if that is the oldest that waits.
pub(super) struct Visit {
    pub stream: Signal,
    pub write: Stream<Unanswered>,
    pub answer: Stream<Answer>,
}

pub(super) fn visit_streams(
    m: &Module,
    path: DataPath,
    group: Tracking,
    streams: Streams,
    sent: Unanswered,
    answers: Queue<Answer>,
) -> Visit {
    m.comment("Each DONE and each posted write calls the cursor to its stream, where it stays while requests complete.");
    let cursor = m.reg("cursor", STREAM_BITS).reset(0);
    let ledger = streams.ledger(m, path, group, sent, cursor);
    let calls = queue(
        m,
        "calls",
        TAGS,
        group.sent & sent.posted,
        Word {
            data: streams.current(),
        },
    );
    let (write, answer, failing) = (ledger.head, answers.head, group.failing);
    let answer_stream = answer.stream.unwrap_or(zeros(STREAM_BITS));

    m.comment("A flush's B says which posted writes are no longer in doubt, so it comes after all earlier ones and before all later ones.");
    let flushing = m.reg("flushing", 1).reset(0);
    m.update(flushing)
        .when(group.sent & sent.flush, streams.in_use)
        .when(write.moves() & write.flush, 0);
    m.assign(group.room, ledger.room & calls.room & !flushing);
    let drained = m.wire("drained", ledger.empty & answers.empty & calls.empty);
    group.fail_until(m, drained);
    streams.choose(m, group, drained);
    let is_own = m.wire(
        "is_own_answer",
        answer_stream.eq(cursor) & (!write.flush | !flushing | calls.empty),
    );
    let own_answer = Stream {
        payload: answer.payload,
        valid: answer.valid & is_own,
        ready: m.forward("takes_answer", 1),
    };
    m.assign(answer.ready, failing | own_answer.ready & is_own);

    m.comment("The two kinds of call take turns. After a session the cursor visits all streams.");
    let moves_on = m.wire(
        "moves_on",
        !(write.valid & (write.posted | own_answer.valid)),
    );
    let answers_turn = m.reg("answers_turn", 1).reset(0);
    let picks_call = m.wire(
        "picks_call",
        calls.head.valid & !(answer.valid & answers_turn),
    );
    m.update(answers_turn).when(moves_on, picks_call);
    m.assign(calls.head.ready, failing | moves_on & picks_call);
    m.update(cursor)
        .when(failing, cursor.plus(!write.valid | write.ready))
        .when(moves_on & picks_call, calls.head.data)
        .when(moves_on & answer.valid, answer_stream);
    Visit {
        stream: cursor,
        write,
        answer: own_answer,
    }
}
