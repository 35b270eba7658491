//! Where requests wait, in order, for what they must follow.

use super::super::command::Command;
use super::Checked;
use super::footprint::Footprint;
use crate::blocks::queue::{SHALLOW, queue};
use crate::link::DataPath;
use crate::rtl::{Block, Module, Stream, Width, bundle, mux, ports};

ports! {
    struct Gate(stream_bits: Width, path: DataPath) {
        /// Checked requests
        input command: Command = Command::shape(),
        /// With a command: its tag names a stream
        input streamed = 1,
        /// A pulse: the windows have new values, from this clock on
        input windows_written = 1,
        /// More requests may come
        output room = 1,
        /// None waits here
        output empty = 1,
        /// The oldest, if it is a read and may go
        output read: Stream<Checked> = Stream::of(Checked::shape(stream_bits, path)),
        /// The oldest of either kind; valid if it is a write and may go
        output write: Stream<Checked> = Stream::of(Checked::shape(stream_bits, path)),
        /// A clock ago, the oldest touched a posted write that it must follow
        input touches = 1,
        /// Every request that has passed has ended
        input all_ended = 1,
    }
}

bundle! {
    struct Waiting(stream_bits: Width, path: DataPath) {
        /// The request
        request as "": Checked = Checked::shape(stream_bits, path),
        /// It is the first that the present windows have checked
        follows_change = 1,
    }
}

pub(super) fn gate(stream_bits: Width, path: DataPath) -> Block<Gate> {
    let m = Module::new(
        "axi_stream_gate",
        "Lets requests pass in order, each once it touches no posted write that it must follow. The first after a change \
         of the windows waits until all have ended, so that counting ends tells when the old windows are empty.",
    )
    .latency("3 clocks; passes a request every other clock");
    let io = m.ports(Gate::shape(stream_bits, path));
    let Command {
        burst,
        handling,
        read,
        write,
    } = io.command;
    let arrives = m.wire("arrives", read | write);
    let changed = m.reg("windows_changed", 1).reset(0);
    m.update(changed)
        .when(io.windows_written, 1)
        .when(arrives, 0);

    let request = Checked {
        burst,
        handling,
        footprint: Footprint::of(&m, burst, path),
        stream: handling.tag.low(stream_bits).gated(io.streamed),
        streamed: io.streamed,
        is_read: read,
    };
    let waiting = queue(
        &m,
        "waiting",
        SHALLOW,
        arrives,
        Waiting {
            request,
            follows_change: changed,
        },
    );
    m.assign(io.room, waiting.room);
    m.assign(io.empty, waiting.empty);

    m.comment("The verdict on a request comes in its second clock at the head.");
    let head = waiting.head;
    let judged = m.delay("judged", head.valid & !head.ready).reset(0);
    let may_go = m.wire(
        "may_go",
        judged & !io.touches & (!head.follows_change | io.all_ended),
    );
    let is_read = head.request.is_read;
    for (sink, is_kind) in [(io.read, is_read), (io.write, !is_read)] {
        m.join(head.request, sink.payload);
        m.assign(sink.valid, may_go & is_kind);
    }
    m.assign(
        head.ready,
        may_go & mux(is_read, io.read.ready, io.write.ready),
    );
    m.with(io)
}
