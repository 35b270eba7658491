//! The memory that a request touches, in a form that is cheap to compare.

use super::super::command::Burst;
use crate::amba::axi4::{INCR, MODIFIABLE, PAGE_BITS};
use crate::amba::lanes::{LANE_BITS, size_at_most};
use crate::blocks::id_queues::folded;
use crate::rtl::{Module, Signal, Width, bundle, mux, ones};

/// Two pages with the same digest only cost a wait.
const DIGEST_BITS: Width = 16;
const PLACE_BITS: Width = PAGE_BITS - LANE_BITS;

bundle! {
    struct Footprint {
        /// A digest of its page's number
        page = DIGEST_BITS,
        /// Its first 16 bytes in that page
        first = PLACE_BITS,
        /// Its last
        last = PLACE_BITS,
        /// It is not modifiable
        is_device = 1,
    }
}

impl Footprint {
    pub(super) fn of(m: &Module, burst: Burst) -> Self {
        let increments = m.wire("increments", burst.burst.eq(INCR));
        let offset = burst.address.low(PAGE_BITS);
        let end = m.wire(
            "last_beat",
            offset + (burst.len.extend(PAGE_BITS) << size_at_most(burst.size, LANE_BITS)),
        );
        m.unused(end);
        Self {
            page: folded(burst.address.above(PAGE_BITS), DIGEST_BITS),
            first: offset.above(LANE_BITS).gated(increments),
            last: mux(increments, end.above(LANE_BITS), ones(PLACE_BITS)),
            is_device: !burst.cache.field(MODIFIABLE),
        }
    }

    /// A peripheral's registers act on each other, and a read could reach it before a write that began earlier.
    /// Another write cannot, as W keeps the order of AW.
    pub(super) fn is_touched_by(self, later: Self, is_read: Signal) -> Signal {
        let overlaps = self.first.le(later.last) & later.first.le(self.last);
        self.page.eq(later.page) & (overlaps | is_read & (self.is_device | later.is_device))
    }
}
