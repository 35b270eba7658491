//! Shares a link's one report of failed posted writes between its two writers.

use crate::amba::axi4::{Address, BUFFERABLE, OKAY, RESP_BITS, SLVERR};
use crate::bridge::format::{USER_OPERATION, operation};
use crate::rtl::{Block, Module, Signal, Width, any, fields, lit, pack, ports};

// The ID of a write on a link says what its response will mean. Both POSTED and FLUSHES mark a barrier's flush,
// which is neither writer's.
fields! {
    WRITER = 0:0,
    POSTED = 1:1,
    FLUSHES = 2:2,
}
pub(crate) const TAG_BITS: Width = FLUSHES.end();

pub(crate) fn is_flush(awuser: Signal) -> Signal {
    awuser.field(USER_OPERATION).eq(operation::FLUSH)
}

pub(crate) fn is_posted(aw: Address, awuser: Signal) -> Signal {
    aw.cache.field(BUFFERABLE) & awuser.field(USER_OPERATION).eq(operation::WRITE)
}

pub(crate) fn tag(writer: Signal, aw: Address, awuser: Signal) -> Signal {
    pack(
        TAG_BITS,
        [
            WRITER.is(writer),
            POSTED.is(is_posted(aw, awuser)),
            FLUSHES.is(is_flush(awuser)),
        ],
    )
}

pub(crate) fn barrier_tag() -> Signal {
    pack(TAG_BITS, [POSTED.is(1), FLUSHES.is(1)])
}

pub(crate) fn is_barrier(tag: Signal) -> Signal {
    tag.field(POSTED) & tag.field(FLUSHES)
}

ports! {
    struct FlushTracker {
        /// A write response moves
        input answered = 1,
        /// Its ID: writer, posted and flush, from bit 0 up
        input tag = TAG_BITS,
        /// Its status on the link
        input link_resp = RESP_BITS,
        /// Its status for the writer
        output resp = RESP_BITS,
    }
}

pub(crate) fn flush_tracker() -> Block<FlushTracker> {
    let m = Module::new(
        "hub_flush_tracker",
        "A flush reports a failed posted write once, to whoever flushes first. This repeats the report to \
         each other writer whose write it may have been.",
    )
    .latency("none");
    let io = m.ports(FlushTracker::shape());
    let FlushTracker { answered, tag, .. } = io;

    let flushed = m.wire("flushed", answered & tag.field(FLUSHES));
    let doubt_of = |writer: u32| {
        let own = tag.field(WRITER).eq(writer) & !is_barrier(tag);
        let [unflushed, in_doubt] = ["unflushed", "in_doubt"]
            .map(|name| m.reg(&format!("writer{writer}_{name}"), 1).reset(0));
        m.update(unflushed)
            .when(flushed, 0)
            .when(answered & own & tag.field(POSTED), 1);
        m.update(in_doubt)
            .when(flushed & own, 0)
            .when(flushed & unflushed & io.link_resp.ne(OKAY), 1);
        // A barrier's flush shows the doubt of writer 0, and leaves it standing.
        tag.field(WRITER).eq(writer) & in_doubt
    };
    let repeats = m.wire("repeats", tag.field(FLUSHES) & any([0, 1].map(doubt_of)));
    m.assign(
        io.resp,
        io.link_resp | lit(RESP_BITS, SLVERR).gated(repeats),
    );
    m.with(io)
}
