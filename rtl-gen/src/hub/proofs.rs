//! Proofs of the hub's small parts, at their largest sizes.

use super::PAGE_NUMBER_BITS;
use super::atomic_lock::atomic_lock;
use super::copy::cutter;
use super::gang::{first_members, spreader};
use crate::amba::mux::axi_mux;
use crate::proof::{Method, Proof};
use crate::rtl::{Module, lit};

const LINKS: u32 = 6;

pub(crate) fn proofs() -> Vec<Proof> {
    vec![
        Proof::new("hub_axi_mux", Method::Reachability, axi_mux),
        Proof::new("hub_copy_cutter", Method::Reachability, cutter),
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
    let gang = m.wire("gang", first_members(m.old_input("links", LINKS)));
    let page = m.old_input("page", PAGE_NUMBER_BITS);
    let stride = m.wire(
        "stride",
        lit(PAGE_NUMBER_BITS, 1) << m.old_input("stride_log2", 6),
    );
    let [one, other] = [("one", page), ("other", page ^ stride)].map(|(name, page)| {
        m.instance(name, spreader(LINKS))
            .drive("page", page)
            .drive("gang", gang)
            .port("link")
    });
    let several = m.wire("several", (gang & (gang - 1)).any());
    m.ensure(
        "every_stride_changes_link",
        (several & stride.any()).implies(one.ne(other)),
    );
    m.cover(
        "picks_the_first_and_the_last_link",
        one.bit(0) & other.msb(),
    );
    m
}
