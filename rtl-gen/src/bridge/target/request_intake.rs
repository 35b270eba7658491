//! The order in which the parser takes headers and what follows them.

use crate::bridge::format::{FOLLOWING, KIND, LEN, flit_of, kind};
use crate::bridge::segments::WholeRequests;
use crate::link::Flits;
use crate::rtl::{Module, Signal};

/// What the parser takes in this clock.
#[derive(Clone, Copy)]
pub(super) struct Arriving {
    /// For the parser to drive: it may take anything.
    pub ready: Signal,
    /// A header in its flit, and whether it is taken.
    pub header: Signal,
    pub takes_header: Signal,
    /// High at least in that clock, and then not until its payload's last.
    pub expects_header: Signal,
    /// What follows a header, whether it is taken, and whether it is its request's last.
    pub payload: Signal,
    pub takes_payload: Signal,
    pub last: Signal,
    /// It is taken, and is the last.
    pub takes_last: Signal,
    /// A flit of either kind is taken, or on a wide link a beat.
    pub moves: Signal,
}

impl Arriving {
    /// Headers and payload take turns on a narrow link.
    pub(super) fn in_turn(m: &Module, link: Flits) -> Self {
        let moves = m.wire("taken", link.moves());
        let in_packet = m.reg("in_packet", 1).reset(0);
        m.update(in_packet).when(moves, !link.last);
        Self {
            ready: link.ready,
            header: link.data,
            takes_header: moves & !in_packet,
            expects_header: !in_packet,
            payload: link.data,
            takes_payload: moves & in_packet,
            last: link.last,
            takes_last: link.moves() & link.last & in_packet,
            moves,
        }
    }

    /// A header is still a clock ahead of its beats, but can share that with the last beat of the request before.
    pub(super) fn overlapping(m: &Module, WholeRequests { headers, beats }: WholeRequests) -> Self {
        let header = flit_of(headers.header).with(FOLLOWING, headers.beats);
        let ready = m.forward("may_take", 1);
        let in_packet = m.reg("in_packet", 1).reset(0);
        let left = m.reg("beats_left", FOLLOWING.width);
        let last = m.reg("at_last_beat", 1);
        m.assign(beats.ready, ready & in_packet);
        let takes_payload = m.wire("takes_beat", beats.moves());
        let takes_last = m.wire("takes_last", takes_payload & last);

        m.comment("Only a write with several beats of data has been checked and queued by its last, so only that shares it.");
        let shares = m.reg("shares_last", 1);
        let expects_header = m.wire("expects_header", !in_packet | (takes_last & shares));
        m.assign(headers.ready, ready & expects_header);
        let takes_header = m.wire("takes_header", headers.moves());
        let is_write = header.field(KIND).eq(kind::WRITE) | header.field(KIND).eq(kind::POSTED);
        m.update(shares)
            .when(takes_header, is_write & header.field(LEN).any());
        m.update(in_packet)
            .when(takes_header, headers.beats.any())
            .when(takes_last, 0);
        m.update(left)
            .when(takes_header, headers.beats)
            .when(takes_payload, left - 1);
        m.update(last)
            .when(takes_header, headers.beats.eq(1))
            .when(takes_payload, left.eq(2));
        Self {
            ready,
            header,
            takes_header,
            expects_header,
            payload: beats.data,
            takes_payload,
            last,
            takes_last,
            moves: takes_payload,
        }
    }
}
