//! From READ_DATA responses to R.

use super::response_parser::Response;
use super::{Sent, failing_until_drained};
use crate::amba::axi4::{DATA_BITS, ReadData, SLVERR, ensure_handshake};
use crate::amba::beat_counter::count_beats;
use crate::blocks::queue::{queue, unmetered_queue};
use crate::bridge::format::{
    FOLLOWING, LEN, MAX_BEATS, STATUS, TAG, TAGS, flit_of, without_exokay,
};
use crate::rtl::{Module, Width, bits_for, concat, mux, old_bundle};

old_bundle! {
    struct Awaited { id: Forward, ends_burst: Forward, len: Forward }
}

old_bundle! {
    struct Owner { id: Forward, ends_burst: Forward }
}

old_bundle! {
    struct Arrived { id: Forward, data: Forward, resp: Forward, last: Forward }
}

pub(super) fn read_tracker(id_width: Width, buffer_flits: u32) -> Module {
    let m = Module::new(
        format!("axi_read_tracker_id{id_width}"),
        "Matches read data with the requests that await it, and keeps it until R takes it. When the session ends, it \
         makes up error beats for all that is still awaited.",
    )
    .latency("4 clocks")
    .duty("Stage a request only while `room` is high.");
    let sent: Sent = m.old_inputs("sent", Sent::of(id_width));
    let response: Response = m.old_inputs("response", Response::SHAPE);
    let r: ReadData = m.old_outputs("r", ReadData::of(id_width));
    m.unused(concat([sent.header, response.done]));

    let len = flit_of(sent.header).field(LEN);
    let awaited = queue(
        &m,
        "awaited",
        TAGS,
        sent.valid,
        Awaited {
            id: sent.id,
            ends_burst: sent.ends_burst,
            len,
        },
    );
    let step = m.forward("step", 1);
    let owner = Owner {
        id: awaited.head.id,
        ends_burst: awaited.head.ends_burst,
    };
    let (due, owner) = count_beats(&m, &awaited, awaited.head.len, owner, step);
    let failing = failing_until_drained(&m, awaited.empty & !due.valid);

    m.comment("A response is taken only if it has the oldest request's tag and no more beats than that still needs.");
    let tag = m.reg("tag", TAG.width).reset(0);
    m.update(tag)
        .when(failing, 0)
        .when(step & due.last, tag + 1);
    let following = response.flit.field(FOLLOWING);
    let fits = m.wire(
        "fits",
        (following - 1).le(due.later.extend(FOLLOWING.width)),
    );
    let expected = m.wire(
        "expected",
        due.valid & response.flit.field(TAG).eq(tag) & fits,
    );
    let taking = m.reg("taking", 1).reset(0);
    m.update(taking)
        .when(failing | (response.payload & response.last), 0)
        .when(response.read_data, expected);
    let status = m.capture(
        "status",
        response.read_data,
        without_exokay(response.flit.field(STATUS)),
    );
    m.assign(step, due.valid & (failing | (response.payload & taking)));
    m.old_output(
        "malformed",
        m.delay("judged", response.read_data).reset(0) & !taking,
    );

    let data = m.reg("data", DATA_BITS);
    m.update(data).when(failing, 0).when(taking, response.flit);
    let arrived = Arrived {
        id: m.delay("id", owner.id),
        data,
        resp: m.delay("resp", mux(failing, SLVERR, status)),
        last: m.delay("last", due.last & owner.ends_burst),
    };
    let buffer = unmetered_queue(
        &m,
        "buffer",
        buffer_flits,
        m.delay("arrived", step).reset(0),
        arrived,
    );
    m.assign(r.id, buffer.head.id);
    m.assign(r.data, buffer.head.data);
    m.assign(r.resp, buffer.head.resp);
    m.assign(r.last, buffer.head.last);
    m.assign(r.valid, buffer.valid);
    m.assign(buffer.pop, r.ready);
    ensure_handshake(&m, "r", r);

    m.comment("Each request reserves its beats in the buffer. Two more may be staged before `room` shows it.");
    let width = bits_for(buffer_flits);
    let claimed = m
        .delay("claimed", (len.extend(LEN.width + 1) + 1).gated(sent.valid))
        .reset(0);
    let freed = m.delay("freed", r.valid & r.ready).reset(0);
    let reserved = m.reg("reserved", width).reset(0);
    m.next(reserved, reserved.plus(claimed).minus(freed));
    m.old_output(
        "room",
        m.delay(
            "room",
            awaited.room & !reserved.reaches(buffer_flits - 2 * MAX_BEATS),
        )
        .reset(0),
    );
    m
}
