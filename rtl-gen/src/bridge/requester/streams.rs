//! What the two trackers need to complete each stream's requests in an order of its own.

use super::Tracking;
use crate::blocks::id_queues::{Push, folded, id_queues};
use crate::bridge::format::{STREAM_BITS, TAG, TAGS};
use crate::link::DataPath;
use crate::rtl::{Bundle, Module, Signal, Stream, Width, bits_for, bundle};

/// The requests that can be incomplete on one stream. A wider link carries each sooner, so more fit in a round trip.
pub(super) fn per_stream(path: DataPath) -> u32 {
    32 * path.flits
}

bundle! {
    struct Streams {
        /// The stream that the ID of the staged request has, or else that of the next
        next = STREAM_BITS,
        /// While `online`: the partner keeps only streams in order
        offered = 1,
        /// Requests have streams. Otherwise all are on stream 0, and their tags count
        <- in_use = 1,
    }
}

/// The stream of an ID, of which the low `bits` are the user's.
pub(super) fn stream_of(id: Signal, bits: Width) -> Signal {
    folded(id.low(bits), STREAM_BITS).extend(STREAM_BITS)
}

/// The requests that are not complete.
pub(super) struct Ledger<R> {
    /// The oldest on the stream that is looked at.
    pub head: Stream<R>,
    pub room: Signal,
    pub empty: Signal,
}

impl Streams {
    /// The stream that is written.
    pub(super) fn current(self) -> Signal {
        self.next.gated(self.in_use)
    }

    /// The stream that a response's tag names.
    pub(super) fn named_by(self, tag: Signal) -> Signal {
        tag.low(STREAM_BITS).gated(self.in_use)
    }

    /// Whether a response may have `tag`, when that of a count would be `count`.
    pub(super) fn allow(self, tag: Signal, count: Signal) -> Signal {
        let of_stream = tag.above(STREAM_BITS).eq(0);
        self.in_use & of_stream | !self.in_use & tag.eq(count)
    }

    /// Notes `record` for each request that is sent, and looks at the stream `cursor`.
    pub(super) fn ledger<R: Bundle + Copy>(
        self,
        m: &Module,
        path: DataPath,
        group: Tracking,
        record: R,
        cursor: Signal,
    ) -> Ledger<R> {
        let push = Push {
            id: self.current(),
            valid: group.sent,
            record,
        };
        let queues = id_queues(m, "ledger", per_stream(path), push, cursor);
        let open = m.reg("open", bits_for(TAGS - 1)).reset(0);
        m.next(open, open.plus(group.sent).minus(queues.head.moves()));
        Ledger {
            head: queues.head,
            room: queues.room & open.ne(TAGS - 1),
            empty: m.wire("none_open", open.eq(0)),
        }
    }

    /// Drives `in_use`, which may change only while no request is anywhere in the group.
    pub(super) fn choose(self, m: &Module, group: Tracking, drained: Signal) {
        let is_between_sessions = group.failing & group.may_resume & drained;
        m.assign(
            self.in_use,
            m.capture("in_use", is_between_sessions, self.offered)
                .reset(0),
        );
    }
}

const _: () = assert!(STREAM_BITS < TAG.width, "a tag names a stream");
