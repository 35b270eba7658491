//! From DONE responses to B.

use super::response_parser::Response;
use super::{Sent, failing_until_drained};
use crate::amba::axi4::{OKAY, SLVERR, WriteResponse, ensure_handshake};
use crate::blocks::queue::{Queue, queue};
use crate::bridge::format::{
    FOLLOWING, KIND, Kind, RESULT_BITS, STATUS, TAG, TAGS, flit_of, without_exokay,
};
use crate::rtl::{Module, Signal, Width, concat, lit, mux, old_bundle};

old_bundle! {
    struct Unanswered { id: Forward, ends_burst: Forward, posted: Forward, flush: Forward }
}

old_bundle! {
    struct Answer { status: Forward, result: Forward }
}

pub(super) fn write_tracker(id_width: Width) -> Module {
    let m = Module::new(
        format!("axi_write_tracker_id{id_width}"),
        "Completes writes, flushes and atomics in order: posted writes at once, the others when their responses \
         arrive, and all with an error when the session ends.",
    )
    .latency("5 clocks; gives a B every other clock")
    .duty("Stage a request only while `room` is high.");
    let sent: Sent = m.old_inputs("sent", Sent::of(id_width));
    let next_tag = m
        .old_input("next_tag", TAG.width)
        .doc("the first tag that is not in use");
    let response: Response = m.old_inputs("response", Response::SHAPE);
    let b: WriteResponse = m.old_outputs("b", WriteResponse::of(id_width));
    m.unused(concat([
        sent.header,
        response.flit,
        response.read_data,
        response.last,
    ]));

    let [posted, flush] = [Kind::Posted, Kind::Flush]
        .map(|kind| flit_of(sent.header).field(KIND).eq(kind.declare(&m)));
    let write = Unanswered {
        id: sent.id,
        ends_burst: sent.ends_burst,
        posted,
        flush,
    };
    let writes = queue(&m, "writes", TAGS, sent.valid, write);
    m.old_output("room", writes.room);
    let drained = m.forward("drained", 1);
    let failing = failing_until_drained(&m, drained);
    let answers = gather_answers(&m, response, next_tag, failing);
    m.assign(drained, writes.empty & answers.empty);

    let (write, answer) = (writes.head, answers.head);
    let valid = m.reg("valid", 1).reset(0);
    let completes = m.wire(
        "completes",
        !valid & writes.valid & (failing | write.posted | answers.valid),
    );
    let answered = m.wire("answered", !failing & !write.posted);
    m.assign(writes.pop, completes);
    m.assign(
        answers.pop,
        failing | (!valid & writes.valid & !write.posted),
    );
    m.update(valid)
        .when(!valid, completes & write.ends_burst)
        .when(b.ready, 0);

    m.comment("A posted write is in doubt until a flush follows it. If the session ends first, the next flush fails.");
    let flushed = m.wire("flushed", completes & write.flush);
    let in_doubt = m.reg("in_doubt", 1).reset(0);
    let lost = m.reg("lost", 1).reset(0);
    m.update(in_doubt)
        .when(failing | flushed, 0)
        .when(completes & write.posted & write.ends_burst, 1);
    m.update(lost).when(flushed, 0).when(failing & in_doubt, 1);

    let own_error = m.wire(
        "own_error",
        mux(failing | (write.flush & lost), lit(2, SLVERR), OKAY),
    );
    let resp = m
        .reg("resp", 2)
        .reset(OKAY)
        .doc("the worst status of the burst so far");
    m.update(resp)
        .when(valid & b.ready, OKAY)
        .when(completes, resp | own_error | answer.status.gated(answered));
    m.assign(b.id, m.capture("id", completes, write.id).reset(0));
    m.assign(b.resp, resp);
    m.assign(b.valid, valid);
    let result = m.reg("result", RESULT_BITS).reset(0);
    m.update(result)
        .when(!valid & (failing | write.posted), 0)
        .when(!valid, answer.result);
    m.old_output("b_user", result);
    ensure_handshake(&m, "b", b);
    m.ensure(
        "b_user_stands",
        m.offer_stands("b_user", b.valid, b.ready, result),
    );
    m
}

/// Queues each DONE that has the tag of the oldest unanswered request.
fn gather_answers(
    m: &Module,
    response: Response,
    next_tag: Signal,
    failing: Signal,
) -> Queue<Answer> {
    let tag = m.reg("tag", TAG.width).reset(0);
    let following = response.flit.field(FOLLOWING);
    let in_order = m.wire(
        "in_order",
        response.flit.field(TAG).eq(tag) & tag.ne(next_tag),
    );
    let accepted = m.wire(
        "accepted",
        response.done & !failing & in_order & following.above(1).eq(0),
    );
    m.update(tag).when(failing, 0).when(accepted, tag + 1);

    let judged = m.delay("judged", response.done).reset(0);
    let was_accepted = m.delay("accepted", accepted).reset(0);
    m.old_output("malformed", judged & !was_accepted);

    let awaiting_result = m.reg("awaiting_result", 1).reset(0);
    m.update(awaiting_result)
        .when(response.done, accepted & following.bit(0))
        .when(response.payload, 0);
    let result_arrived = m
        .delay("result_arrived", awaiting_result & response.payload)
        .reset(0);
    let answer = Answer {
        status: m.capture(
            "status",
            response.done,
            without_exokay(response.flit.field(STATUS)),
        ),
        result: m.delay(
            "arriving_result",
            response.flit.low(RESULT_BITS).gated(awaiting_result),
        ),
    };
    queue(
        m,
        "answers",
        TAGS,
        (was_accepted & !awaiting_result) | result_arrived,
        answer,
    )
}
