//! What AXI forbids of a request, whatever the windows say.

use super::request_parser::Access;
use crate::amba::axi4::{FIXED, INCR, PAGE_BITS, WRAP};
use crate::amba::lanes::{size_at_most, within};
use crate::bridge::format::{
    ADDRESS, BURST, KIND, LEN, OPERATION, SIZE, flit_of, kind, operation, recode_write_burst,
};
use crate::rtl::{Module, Signal, Width, any, mux, named};

/// AxBURST for the request with this `header` flit.
pub(super) fn burst_type(header: Signal) -> Signal {
    let (is, code) = (|kind| header.field(KIND).eq(kind), header.field(BURST));
    mux(
        is(kind::READ),
        code,
        mux(is(kind::ATOMIC), INCR, recode_write_burst(code)),
    )
}

/// About `access.header`. That needs no extension, so it is worked out a clock ahead.
pub(super) fn is_illegal(
    m: &Module,
    access: Access,
    lane_bits: Width,
    atomics: bool,
    takes_wide_beats: bool,
) -> Signal {
    let keep = |name: &str, value| m.capture(name, access.header_comes, value);
    m.unused(access.next_header);
    let header = flit_of(access.next_header);
    let (address, atomic) = (header.field(ADDRESS), header.field(KIND).eq(kind::ATOMIC));
    let burst = m.wire("next_burst", burst_type(header));
    m.comment(
        "What AXI forbids. Only a burst that starts in the last 16 beats of a page can leave it.",
    );
    let (mut size, len) = (header.field(SIZE), header.field(LEN));
    if takes_wide_beats {
        let is_wide_beat = burst.eq(INCR) & size.le(named("WIDEST_SIZE", 6));
        size = m.wire(
            "flit_size",
            mux(is_wide_beat, size_at_most(size, lane_bits), size),
        );
    }
    let span = LEN.width + lane_bits;
    let end = m.wire(
        "last_beat",
        address.low(span).extend(span + 1) + (len.extend(span + 1) << size),
    );
    m.unused(end);
    let near_page_end = m.wire("near_page_end", address.slice(span, PAGE_BITS - span).all());
    let crosses = keep("crosses", burst.eq(INCR) & near_page_end & end.msb());

    let too_wide = m.wire(
        "too_wide",
        any((lane_bits + 1..8).map(|wide| size.eq(wide))),
    );
    let aligned = m.wire(
        "aligned",
        (address.low(lane_bits) & within(size, lane_bits)).eq(0),
    );
    let wraps_well = aligned & any([2, 4, 8, 16].map(|beats| len.eq(beats - 1)));
    let wraps_well = m.wire("wraps_well", wraps_well);
    let legal_burst = burst.eq(INCR) | burst.eq(FIXED) | (burst.eq(WRAP) & wraps_well);
    let legal_burst = m.wire("legal_burst", legal_burst);
    let known = any(operation::ATOMICS.map(|known| header.field(OPERATION).eq(known)));
    let whole_word = size.eq(named("SIZE_32_BITS", 2)) | size.eq(named("SIZE_64_BITS", 3));
    let legal_atomic = m.wire(
        "legal_atomic",
        known & aligned & len.eq(0) & whole_word & atomics,
    );
    let misshapen = keep(
        "misshapen",
        too_wide | !legal_burst | (atomic & !legal_atomic),
    );
    m.wire("illegal", crosses | misshapen)
}
