//! Proofs of the hub's small parts, at their largest sizes.

use super::atomic_lock::atomic_lock;
use super::copy::cutter;
use super::gang::{carrier, first_members};
use crate::amba::axi4::PAGE_NUMBER_BITS;
use crate::amba::mux::axi_mux;
use crate::link::DataPath;
use crate::proof::{Method, Proof};
use crate::rtl::{Module, lit};

const LINKS: u32 = 6;

pub(crate) fn proofs() -> Vec<Proof> {
    let path = DataPath::ONE_FLIT;
    vec![
        Proof::new("hub_axi_mux", Method::Reachability, move || {
            axi_mux("hub_axi_mux", 1, path.bits(), 0)
        }),
        Proof::new("hub_copy_cutter", Method::Reachability, move || {
            cutter(path.byte_lane_bits())
        }),
        Proof::new("hub_atomic_lock", Method::Reachability, || {
            atomic_lock(LINKS)
        })
        .leaving_out(&["arbiter"]),
        Proof::new("hub_spreader", Method::Reachability, strides_spread),
    ]
}

fn strides_spread() -> Module {
    let m = Module::new(
        "hub_spreader_proof",
        "Spreads two pages that differ in one bit.",
    )
    .latency("none");
    let gang = m.wire(
        "gang",
        first_members(m.input("links", LINKS, "Any set of links")),
    );
    let page = m.input("page", PAGE_NUMBER_BITS, "One page");
    let stride = m.wire(
        "stride",
        lit(PAGE_NUMBER_BITS, 1) << m.input("stride_log2", 6, "The bit in which the other differs"),
    );
    let one = carrier(&m, "one", page, gang);
    let other = carrier(&m, "other", page ^ stride, gang);
    let several = m.wire("several", (gang & (gang - 1)).any());
    let must_differ = m.delay("must_differ", several & stride.any()).reset(0);
    m.ensure(
        "every_stride_changes_link",
        must_differ.implies(one.ne(other)),
    );
    m.cover(
        "picks_the_first_and_the_last_link",
        one.bit(0) & other.msb(),
    );
    m
}
