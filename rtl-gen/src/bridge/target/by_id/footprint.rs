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
    }
}

impl Footprint {
    pub(super) fn of(m: &Module, burst: Burst) -> Self {
        m.comment("A peripheral's registers act on each other, so a Device access touches its whole page.");
        let is_memory = m.wire(
            "is_memory",
            burst.cache.field(MODIFIABLE) & burst.burst.eq(INCR),
        );
        let offset = burst.address.low(PAGE_BITS);
        let end = m.wire(
            "last_beat",
            offset + (burst.len.extend(PAGE_BITS) << size_at_most(burst.size, LANE_BITS)),
        );
        m.unused(end);
        Self {
            page: folded(burst.address.above(PAGE_BITS), DIGEST_BITS),
            first: offset.above(LANE_BITS).gated(is_memory),
            last: mux(is_memory, end.above(LANE_BITS), ones(PLACE_BITS)),
        }
    }

    pub(super) fn touches(self, other: Self) -> Signal {
        self.page.eq(other.page) & self.first.le(other.last) & other.first.le(self.last)
    }
}
