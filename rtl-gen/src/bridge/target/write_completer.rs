//! From B to the responses that carry no read data.

use super::{Command, STAMP_BITS};
use crate::amba::axi4::{OKAY, SLVERR, WriteResponse};
use crate::blocks::queue::{Record, queue};
use crate::bridge::format::{KIND, Kind, STATUS, TAG, TAGS, is_error, without_exokay};
use crate::rtl::{Module, Width, concat, lit, mux, old_bundle};

old_bundle! {
    /// A READY, DONE or POSTED_FAILED to be sent.
    struct Reply {
        kind: Forward, tag: Forward, status: Forward, has_result: Forward, valid: Forward, ready: Backward,
    }
}

impl Reply {
    pub(super) const SHAPE: Reply<Width> = Reply {
        kind: KIND.width,
        tag: TAG.width,
        status: STATUS.width,
        has_result: 1,
        valid: 1,
        ready: 1,
    };
}

old_bundle! {
    struct Pending {
        stamp: Forward, tag: Forward, refusal: Forward, performed: Forward, posted: Forward, flush: Forward,
        atomic: Forward, wants_result: Forward,
    }
}

pub(super) fn write_completer(id_width: Width) -> Module {
    let m = Module::new(
        format!("axi_write_completer_id{id_width}"),
        "Follows writes, flushes and atomics in order until they are complete, and replies to those that need it.",
    )
    .latency("1 clock from B; replies every other clock")
    .duty("Pulse `send_ready` only while nothing is pending.");
    let serving = m.old_input("serving", 1);
    let send_ready = m.old_input("send_ready", 1);
    let command: Command = m.old_inputs("command", Command::SHAPE);
    let stamp = m.old_input("stamp", STAMP_BITS);
    let b: WriteResponse = m.old_inputs("b", WriteResponse::of(id_width));
    let reply: Reply = m.old_outputs("reply", Reply::SHAPE);
    m.unused(concat([command.word(), b.id]));

    let Command {
        tag,
        refusal,
        performed,
        posted,
        flush,
        atomic,
        wants_result,
        ..
    } = command;
    let write = Pending {
        stamp,
        tag,
        refusal,
        performed,
        posted,
        flush,
        atomic,
        wants_result,
    };
    let pending = queue(&m, "pending", TAGS, command.write, write);
    let write = pending.head;
    m.old_output("room", pending.room);
    m.old_output("writes_pending", !pending.empty);
    m.old_output("oldest_write_known", pending.valid);
    m.old_output("oldest_write_stamp", write.stamp);

    let replying = m.reg("replying", 1).reset(0);
    let completes = m.wire(
        "completes",
        pending.valid & !replying & (b.valid | !write.performed),
    );
    m.assign(b.ready, pending.valid & !replying & write.performed);
    m.assign(pending.pop, completes);

    m.comment("A flush reports the posted writes that have failed since the last one.");
    let unreported = m.reg("unreported", 1).reset(0);
    let unperformed = mux(
        write.flush,
        mux(unreported, lit(2, SLVERR), OKAY),
        write.refusal,
    );
    let status = m.wire(
        "status",
        mux(write.performed, without_exokay(b.resp), unperformed),
    );
    let posted_fails = m.wire("posted_fails", completes & write.posted & is_error(status));
    m.update(unreported)
        .when(!serving | (completes & write.flush), 0)
        .when(posted_fails, 1);
    m.old_output(
        "posted_failed",
        m.delay("posted_failed", posted_fails).reset(0),
    );

    let [ready, done, posted_failed] =
        [Kind::Ready, Kind::Done, Kind::PostedFailed].map(|kind| kind.declare(&m));
    let keep = |name: &str, value| m.capture(name, !replying, value);
    let answers = m.wire("answers", pending.valid & !write.posted);
    m.update(replying)
        .when(
            !replying,
            send_ready | (completes & !write.posted) | posted_fails,
        )
        .when(reply.ready, 0);
    m.assign(
        reply.kind,
        keep(
            "kind",
            mux(pending.valid, mux(write.posted, posted_failed, done), ready),
        ),
    );
    m.assign(reply.tag, keep("tag", write.tag.gated(answers)));
    m.assign(reply.status, keep("status", status.gated(pending.valid)));
    m.assign(
        reply.has_result,
        keep(
            "has_result",
            answers & write.wants_result & !is_error(status),
        ),
    );
    m.assign(reply.valid, replying);
    m.old_output(
        "atomic_written",
        m.delay("atomic_written", completes & write.atomic).reset(0),
    );
    m.old_output(
        "atomic_answered",
        replying & reply.ready & keep("atomic", answers & write.atomic),
    );
    m
}
