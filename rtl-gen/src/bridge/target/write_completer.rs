//! From B to the responses that carry no read data.

use super::atomic_unit::AtomicProgress;
use super::command::{Command, Handling};
use crate::amba::axi4::{IS_ERROR, OKAY, RESP_BITS, SLVERR, WriteResponse, without_exokay};
use crate::blocks::queue::unhurried_queue;
use crate::bridge::capabilities::Capabilities;
use crate::bridge::format::{KIND, STATUS, TAG, TAGS, kind};
use crate::rtl::{
    Block, Bundle, Module, Signal, Stream, Width, bundle, concat, lit, mux, named, ports,
};

/// Counts reads, with room for more than their queue holds.
pub(super) const STAMP_BITS: Width = TAG.width + 2;

bundle! {
    struct Reply {
        /// READY, DONE or POSTED_FAILED
        kind = KIND.width,
        /// A DONE's tag, or READY's capabilities
        tag = TAG.width,
        /// How the request ended
        status = STATUS.width,
        /// An atomic's old value follows
        has_result = 1,
    }
}

bundle! {
    /// Keeps each read behind the writes that came before it.
    struct EarlierWrites {
        /// A write is not complete
        pending = 1,
        /// The oldest has reached the head of its queue
        oldest_known = 1,
        /// The number of reads that came before it
        oldest_stamp = STAMP_BITS,
        /// The number of reads so far
        <- next_stamp = STAMP_BITS,
    }
}

bundle! {
    /// What comes of the writes that are complete.
    struct Replying {
        /// READY has been sent in this session
        serving = 1,
        /// A pulse: send READY
        send_ready = 1,
        /// Responses to send
        <- reply: Stream<Reply> = Stream::of(Reply::shape()),
        /// A pulse: a write is complete
        <- ended = 1,
        /// A pulse: a posted write has failed
        <- posted_failed = 1,
        /// The end of an atomic
        <- atomic: AtomicProgress = AtomicProgress::shape(),
    }
}

ports! {
    struct WriteCompleter(id_width: Width) {
        input replying as "": Replying = Replying::shape(),
        /// Checked requests
        input command: Command = Command::shape(),
        /// More writes may come
        output room = 1,
        /// Write responses from local memory
        input b: Stream<WriteResponse> = Stream::of(WriteResponse::shape(id_width)),
        /// The writes that reads must wait for
        output writes: EarlierWrites = EarlierWrites::shape(),
    }
}

bundle! {
    struct Pending {
        /// The number of reads that came before the write
        stamp = STAMP_BITS,
        /// What becomes of it
        handling as "": Handling = Handling::shape(),
    }
}

pub(super) fn write_completer(id_width: Width, own: Capabilities) -> Block<WriteCompleter> {
    let m = Module::new(
        format!("axi_write_completer_id{id_width}"),
        "Follows writes, flushes and atomics in order until they are complete, and replies to those that need it.",
    )
    .latency("1 clock from B; replies every other clock")
    .duty("Pulse `send_ready` only while nothing is pending.");
    let io = m.ports(WriteCompleter::shape(id_width));
    m.unused(concat([io.command.word(), io.b.id]));

    let write = Pending {
        stamp: io.writes.next_stamp,
        handling: io.command.handling,
    };
    let pending = unhurried_queue(&m, "pending", TAGS, io.command.write, write);
    m.assign(io.room, pending.room);
    m.assign(io.writes.pending, !pending.empty);
    m.assign(io.writes.oldest_known, pending.head.valid);
    m.assign(io.writes.oldest_stamp, pending.head.stamp);

    let oldest = pending.head.carrying(pending.head.handling);
    complete_and_reply(&m, io.replying, oldest, io.b, own);
    m.with(io)
}

/// Takes `write`, with `b` if it is performed, and sends what reply it needs.
pub(super) fn complete_and_reply(
    m: &Module,
    io: Replying,
    write: Stream<Handling>,
    b: Stream<WriteResponse>,
    own: Capabilities,
) {
    let (status, posted_fails) = complete(m, io, write, b);
    reply(m, io, write, [status, posted_fails], own);
}

/// Takes the oldest write once it is complete. Returns its status, and whether it is a posted one that fails now.
fn complete(
    m: &Module,
    io: Replying,
    write: Stream<Handling>,
    b: Stream<WriteResponse>,
) -> (Signal, Signal) {
    m.comment("The oldest is complete with its B, if it has one. A flush reports the posted writes that have failed since the last.");
    let may_complete = write.valid & !io.reply.valid;
    let completes = m.wire("completes", may_complete & (b.valid | !write.performed));
    m.assign(b.ready, may_complete & write.performed);
    m.assign(write.ready, completes);
    m.assign(io.ended, completes);

    let unreported = m.reg("unreported", 1).reset(0);
    let of_flush = mux(unreported, lit(RESP_BITS, SLVERR), OKAY);
    let unperformed = mux(write.flush, of_flush, write.refusal);
    let status = m.wire(
        "status",
        mux(write.performed, without_exokay(b.resp), unperformed),
    );
    let posted_fails = m.wire(
        "posted_fails",
        completes & write.posted & status.field(IS_ERROR),
    );
    m.update(unreported)
        .when(!io.serving | (completes & write.flush), 0)
        .when(posted_fails, 1)
        .into_gates();
    m.registered(io.posted_failed, posted_fails).reset(0);
    m.registered(io.atomic.written, completes & write.atomic)
        .reset(0);
    (status, posted_fails)
}

fn reply(
    m: &Module,
    io: Replying,
    write: Stream<Handling>,
    [status, posted_fails]: [Signal; 2],
    own: Capabilities,
) {
    m.comment("The reply is to the oldest write. With none, it is READY.");
    let replying = m.reg("replying", 1).reset(0);
    let wanted = io.send_ready | (write.ready & !write.posted) | posted_fails;
    m.update(replying)
        .when(!replying, wanted)
        .when(io.reply.ready, 0);
    let answers = m.wire("answers", write.valid & !write.posted);
    let to_write = mux(
        write.posted,
        lit(KIND.width, kind::POSTED_FAILED),
        kind::DONE,
    );
    let capabilities = named("CAPABILITIES", own.code());
    let reply = Reply {
        kind: mux(write.valid, to_write, kind::READY),
        tag: mux(write.valid, write.tag.gated(answers), capabilities),
        status: status.gated(write.valid),
        has_result: answers & write.wants_result & !status.field(IS_ERROR),
    };
    let keep = |name: &str, value| m.capture(name, !replying, value);
    m.join(reply.map_named("", keep), io.reply.payload);
    m.assign(io.reply.valid, replying);
    m.assign(
        io.atomic.answered,
        io.reply.moves() & keep("atomic", answers & write.atomic),
    );
}
