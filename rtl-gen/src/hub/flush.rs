//! Shares a link's one report of failed posted writes between its two writers.

use crate::amba::axi4::{OKAY, SLVERR};
use crate::bridge::format::{Operation, USER_OPERATION};
use crate::rtl::{Field, Module, Signal, Width, any, concat, lit};

/// The ID of a write on a link says what its response will mean.
pub(super) const TAG_BITS: Width = 3;
const WRITER: Field = Field::new(0, 0);
const POSTED: Field = Field::new(1, 1);
const FLUSHES: Field = Field::new(2, 2);

pub(super) fn is_flush(awuser: Signal) -> Signal {
    awuser.field(USER_OPERATION).eq(Operation::Flush as u8)
}

pub(super) fn tag(writer: Signal, awcache: Signal, awuser: Signal) -> Signal {
    concat([
        writer,
        awcache.bit(0) & awuser.field(USER_OPERATION).eq(Operation::Write as u8),
        is_flush(awuser),
    ])
}

pub(super) fn flush_tracker() -> Module {
    let m = Module::new(
        "hub_flush_tracker",
        "A flush reports a failed posted write once, to whoever flushes first. This repeats the report to \
         the other writer, if the write may have been its own.",
    )
    .latency("none");
    let answered = m.old_input("answered", 1).doc("A write response moves");
    let tag = m
        .old_input("tag", TAG_BITS)
        .doc("Its ID: flush, posted, writer");
    let resp = m.old_input("link_resp", 2);

    let flushed = m.wire("flushed", answered & tag.field(FLUSHES));
    let doubt_of = |writer: u32| {
        let own = tag.field(WRITER).eq(writer);
        let [unflushed, in_doubt] = ["unflushed", "in_doubt"]
            .map(|name| m.reg(&format!("writer{writer}_{name}"), 1).reset(0));
        m.update(unflushed)
            .when(flushed, 0)
            .when(answered & own & tag.field(POSTED), 1);
        m.update(in_doubt)
            .when(flushed & own, 0)
            .when(flushed & unflushed & resp.ne(OKAY), 1);
        own & in_doubt
    };
    let in_doubt = any([0, 1].map(doubt_of));
    m.old_output(
        "resp",
        resp | lit(2, SLVERR).gated(tag.field(FLUSHES) & in_doubt),
    );
    m
}
