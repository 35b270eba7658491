//! From DONE responses to B.

use super::response_parser::Response;
use super::streams::Streams;
use super::write_streams::{answerable, visit_streams};
use super::{Owner, Tracking};
use crate::amba::axi4::{OKAY, RESP_BITS, SLVERR, WriteResponse, without_exokay};
use crate::amba::channel::ensure_handshake;
use crate::blocks::id_queues::flags_by_id;
use crate::blocks::queue::{Queue, distant_queue, queue};
use crate::bridge::format::{
    FOLLOWING, KIND, RESULT_BITS, STATUS, STREAM_BITS, TAG, TAGS, kind, of_header,
};
use crate::link::DataPath;
use crate::rtl::{
    Block, Bundle, Module, Signal, Stream, Width, bundle, concat, lit, mux, ports, zeros,
};

ports! {
    struct WriteTracker(id_width: Width, path: DataPath, by_id: bool) {
        /// The writes' requests and responses
        input group as "": Tracking = Tracking::shape(id_width, path),
        /// Ordering by ID
        input streams: Option<Streams> = by_id.then(Streams::shape),
        /// The first tag that is not in use
        input next_tag = TAG.width,
        /// Write responses
        output b: Stream<WriteResponse> = Stream::of(WriteResponse::shape(id_width)),
        /// With B: an atomic's old value
        output b_user = RESULT_BITS,
    }
}

bundle! {
    struct Unanswered(id_width: Width) {
        /// Whose request it is
        owner as "": Owner = Owner::shape(id_width),
        /// It gets no DONE
        posted = 1,
        /// It is a flush
        flush = 1,
    }
}

bundle! {
    /// A DONE.
    struct Answer {
        /// How the request ended
        status = STATUS.width,
        /// An atomic's old value, or zero
        result = RESULT_BITS,
        /// Its stream
        stream: Option<Signal> = Some(zeros(STREAM_BITS)),
    }
}

pub(super) fn write_tracker(id_width: Width, path: DataPath, by_id: bool) -> Block<WriteTracker> {
    let m = Module::new(
        format!("axi_write_tracker_id{id_width}"),
        "Completes writes, flushes and atomics in order, or in that of each stream: posted writes at once, the others when their responses \
         arrive, and all with an error when the session ends. A burst gets the worst status of its packets.",
    )
    .latency("1 clock for the DONE that the oldest request awaits, or else 6; gives a B every other clock")
    .duty("Stage a request only while `room` is high.");
    let io = m.ports(WriteTracker::shape(id_width, path, by_id));
    let group = io.group;
    m.unused(concat([group.sent_header, group.response.word()]));

    m.comment("The requests that are not complete, oldest first");
    let [posted, flush] =
        [kind::POSTED, kind::FLUSH].map(|kind| of_header(group.sent_header, KIND).eq(kind));
    let write = Unanswered {
        owner: group.sent_by,
        posted,
        flush,
    };
    if let Some(streams) = io.streams {
        let (answers, _) = gather_answers(&m, path, io, posted, zeros(1));
        let visit = visit_streams(&m, path, group, streams, write, answers);
        complete(
            &m,
            io,
            visit.write,
            visit.answer,
            zeros(1),
            Some(visit.stream),
        );
    } else {
        let was_sent = group.was_sent(&m);
        let writes = distant_queue(&m, "writes", path.requests_tracked(), was_sent, write);
        let is_awaited = m.reg("is_awaited", 1).reset(0);
        let (answers, shortcut) = gather_answers(&m, path, io, posted, is_awaited);
        m.comment("A DONE without a result need not queue if its request is the oldest, and nothing else is on its way.");
        let oldest = writes.head;
        let is_quiet = answers.empty & !shortcut.is_busy & !group.failing & !io.b.valid;
        m.next(is_awaited, oldest.valid & !oldest.posted & is_quiet);
        let answer = Stream {
            payload: Answer {
                status: mux(is_awaited, shortcut.status, answers.head.status),
                ..answers.head.payload
            },
            valid: answers.head.valid | shortcut.valid,
            ..answers.head
        };
        m.assign(group.room, writes.room);
        group.fail_until(&m, !was_sent & writes.empty & answers.empty);
        complete(&m, io, oldest, answer, is_awaited, None);
    }
    ensure_handshake(&m, "b", io.b);
    m.ensure(
        "b_user_stands",
        m.offer_stands("b_user", io.b.valid, io.b.ready, io.b_user),
    );
    m.with(io)
}

/// A DONE that goes round the queue.
struct Shortcut {
    valid: Signal,
    status: Signal,
    /// Any DONE is arriving, and has yet to show in the queue.
    is_busy: Signal,
}

fn gather_answers(
    m: &Module,
    path: DataPath,
    io: WriteTracker,
    sends_posted: Signal,
    is_awaited: Signal,
) -> (Queue<Answer>, Shortcut) {
    let group = io.group;
    m.comment("Queue each DONE that has the tag of the oldest unanswered request, and at most a result after it.");
    let (response, failing) = (group.response, group.failing);
    let pulse = |name: &str, value| m.delay(name, value).reset(0);
    let tag = m.reg("tag", TAG.width).reset(0);
    let following = response.flit.field(FOLLOWING);
    let (own_tag, accepted) = (response.flit.field(TAG), m.forward("accepted", 1));
    m.unused(io.next_tag);
    let in_order = match io.streams {
        Some(streams) => {
            streams.allow(own_tag, tag)
                & answerable(m, path, group, streams, sends_posted, accepted)
        }
        None => own_tag.eq(tag) & tag.ne(io.next_tag),
    };
    let in_order = m.wire("in_order", in_order);
    m.assign(
        accepted,
        response.done & !failing & in_order & following.above(1).eq(0),
    );
    m.update(tag).when(failing, 0).when(accepted, tag + 1);
    let was_accepted = pulse("accepted", accepted);
    m.assign(
        group.malformed,
        pulse("judged", response.done) & !was_accepted,
    );

    let (is_result, whole) = match response.is_beside() {
        true => (response.payload, was_accepted),
        false => await_result(m, response, accepted, was_accepted),
    };
    let status = without_exokay(response.flit.field(STATUS));
    let is_bare_answer = response.done & own_tag.eq(tag) & following.eq(0);
    let shortcut = Shortcut {
        valid: is_awaited & is_bare_answer & !failing,
        status,
        is_busy: response.done | was_accepted | is_result | whole,
    };
    let answer = Answer {
        status: m.capture("status", response.done, status),
        result: m.delay(
            "arriving_result",
            response.data().low(RESULT_BITS).gated(is_result),
        ),
        stream: io
            .streams
            .map(|it| m.capture("stream", response.done, it.named_by(own_tag))),
    };
    let answers = match io.streams {
        Some(_) => queue(m, "answers", TAGS, whole, answer),
        None => {
            let queues = whole & !pulse("went_round", shortcut.valid);
            distant_queue(m, "answers", TAGS, queues, answer)
        }
    };
    (answers, shortcut)
}

/// For a result that follows its header. Returns whether one is next, and the pulse a clock after a DONE's last flit.
fn await_result(
    m: &Module,
    response: Response,
    accepted: Signal,
    was_accepted: Signal,
) -> (Signal, Signal) {
    let awaiting = m.reg("awaiting_result", 1).reset(0);
    m.update(awaiting)
        .when(
            response.done,
            accepted & response.flit.field(FOLLOWING).bit(0),
        )
        .when(response.payload, 0);
    let arrived = m
        .delay("result_arrived", awaiting & response.payload)
        .reset(0);
    (awaiting, (was_accepted & !awaiting) | arrived)
}

fn complete(
    m: &Module,
    io: WriteTracker,
    write: Stream<Unanswered>,
    answer: Stream<Answer>,
    lacks_result: Signal,
    stream: Option<Signal>,
) {
    m.comment("Complete the oldest request, and give a B with its burst's last.");
    let (b, failing) = (io.b, io.group.failing);
    let valid = m.reg("valid", 1).reset(0);
    let completes = m.wire(
        "completes",
        !valid & write.valid & (failing | write.posted | answer.valid),
    );
    m.assign(write.ready, completes);
    m.assign(
        answer.ready,
        failing | (!valid & write.valid & !write.posted),
    );
    m.next(
        valid,
        mux(valid, !b.ready, completes & write.owner.ends_burst),
    );
    m.assign(
        io.group.aborted,
        completes & failing & write.owner.ends_burst,
    );
    let fails = failing | (write.flush & posted_write_lost(m, write.payload, completes, failing));

    m.comment("The response");
    let answered = m.wire("answered", !failing & !write.posted);
    let own_error = m.wire("own_error", mux(fails, lit(RESP_BITS, SLVERR), OKAY));
    let resp = m
        .reg("resp", RESP_BITS)
        .reset(OKAY)
        .doc("The worst status of the burst so far");
    let own = own_error | answer.status.gated(answered);
    if let Some(stream) = stream {
        let so_far = m.forward("so_far", RESP_BITS);
        let unreported = so_far.gated(!write.owner.ends_burst);
        m.assign(
            so_far,
            own | flags_by_id(m, "earlier", stream, completes, unreported),
        );
        m.update(resp).when(completes, so_far);
    } else {
        m.update(resp)
            .when(b.moves(), OKAY)
            .when(completes, resp | own);
    }
    let result = m.reg("result", RESULT_BITS).reset(0);
    m.update(result)
        .when(!valid & (failing | write.posted | lacks_result), 0)
        .when(!valid, answer.result);
    m.assign(
        b.id,
        m.capture("id", !valid & write.valid, write.owner.id)
            .reset(0),
    );
    m.assign(b.resp, resp);
    m.assign(b.valid, valid);
    m.assign(io.b_user, result);
}

fn posted_write_lost(m: &Module, write: Unanswered, completes: Signal, failing: Signal) -> Signal {
    m.comment("A posted write is in doubt until a flush follows it. If the session ends first, the next flush fails.");
    let flushed = m.wire("flushed", completes & write.flush);
    let in_doubt = m.reg("in_doubt", 1).reset(0);
    let lost = m.reg("lost", 1).reset(0);
    m.update(in_doubt)
        .when(failing | flushed, 0)
        .when(completes & write.posted & write.owner.ends_burst, 1)
        .into_gates();
    m.update(lost)
        .when(flushed, 0)
        .when(failing & in_doubt, 1)
        .into_gates();
    lost
}
