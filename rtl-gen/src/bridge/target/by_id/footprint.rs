//! The memory that a request touches, in a form that is cheap to compare.

use super::super::command::Burst;
use crate::amba::axi4::{INCR, MODIFIABLE, PAGE_BITS};
use crate::amba::lanes::size_at_most;
use crate::blocks::id_queues::folded;
use crate::link::DataPath;
use crate::rtl::{Module, Signal, Width, bundle, mux, ones};

/// Two pages with the same digest only cost a wait.
const DIGEST_BITS: Width = 16;

bundle! {
    struct Footprint(path: DataPath) {
        /// A digest of its page's number
        page = DIGEST_BITS,
        /// The first whole beat of that page that it touches
        first = PAGE_BITS - path.byte_lane_bits(),
        /// The last
        last = PAGE_BITS - path.byte_lane_bits(),
        /// It is not modifiable
        is_device = 1,
    }
}

impl Footprint {
    pub(super) fn of(m: &Module, burst: Burst, path: DataPath) -> Self {
        let lane_bits = path.byte_lane_bits();
        let increments = m.wire("increments", burst.burst.eq(INCR));
        let offset = burst.address.low(PAGE_BITS);
        let end = m.wire(
            "last_beat",
            offset + (burst.len.extend(PAGE_BITS) << size_at_most(burst.size, lane_bits)),
        );
        m.unused(end);
        Self {
            page: folded(burst.address.above(PAGE_BITS), DIGEST_BITS),
            first: offset.above(lane_bits).gated(increments),
            last: mux(
                increments,
                end.above(lane_bits),
                ones(PAGE_BITS - lane_bits),
            ),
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
