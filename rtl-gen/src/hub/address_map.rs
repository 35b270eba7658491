//! From a hub address to a far address and a gang.

use super::gang::first_members;
use super::registers::SIZE_BITS;
use super::{ADDRESS_BITS, PAGE_BITS, PAGE_NUMBER_BITS};
use crate::HubConfig;
use crate::blocks::priority_grant;
use crate::rtl::{Module, Signal, Width, concat, old_bundle, one_hot_mux, ones, zeros};

old_bundle! {
    /// A question to the address map and its answer, in the same clock. No `gang` means unmapped.
    struct Lookup { page: Forward, far_page: Backward, gang: Backward }
}

pub(super) fn lookup_shape(links: Width) -> Lookup<Width> {
    Lookup {
        page: PAGE_NUMBER_BITS,
        far_page: PAGE_NUMBER_BITS,
        gang: links,
    }
}

struct Entry {
    base: Signal,
    far: Signal,
    links: Signal,
    size: Signal,
    mask: Signal,
}

pub(super) fn address_map(hub: &HubConfig) -> Module {
    let m = Module::new(
        "hub_address_map",
        "Looks up the pages of a read, a write and a copy in the address map.",
    )
    .latency("none for a lookup; 1 clock for a change of size");
    let entry = |index| {
        let input = |field: &str, width| m.old_input(&format!("map{index}_{field}"), width);
        let (base, far) = (
            input("base", PAGE_NUMBER_BITS),
            input("far", PAGE_NUMBER_BITS),
        );
        let (links, size) = (input("links", hub.links()), input("size", SIZE_BITS));
        let name = format!("map{index}_mask");
        Entry {
            base,
            far,
            links,
            size,
            mask: m.delay(&name, page_mask(&m, &name, size)),
        }
    };
    let entries: Vec<_> = (0..hub.map_entries()).map(entry).collect();

    for client in ["read", "write", "copy"] {
        m.comment(&format!("The lowest entry that holds the {client}"));
        let lookup: Lookup = m.old_inputs(client, lookup_shape(hub.links()));
        // The bits in which the pages of one access differ. A burst has only one page.
        let span = match client {
            "copy" => m.wire(
                "copy_span",
                lookup.page ^ m.old_input("copy_last_page", PAGE_NUMBER_BITS),
            ),
            _ => zeros(PAGE_NUMBER_BITS),
        };
        let holds = |(index, entry): (usize, &Entry)| {
            let inside = (((lookup.page ^ entry.base) | span) & entry.mask).eq(0);
            m.wire(
                &format!("{client}_in_map{index}"),
                entry.links.any() & inside,
            )
        };
        let holders = concat(entries.iter().enumerate().map(holds));
        let winner = m.wire(&format!("{client}_entry"), priority_grant(holders));
        let won = |name: &str, field: fn(&Entry) -> Signal| {
            let cases = winner.bits().into_iter().zip(entries.iter().map(field));
            m.wire(&format!("{client}_entry_{name}"), one_hot_mux(cases))
        };
        let mask = page_mask(
            &m,
            &format!("{client}_mask"),
            won("size", |entry| entry.size),
        );
        m.assign(
            lookup.far_page,
            won("far", |entry| entry.far) & mask | lookup.page & !mask,
        );
        m.assign(
            lookup.gang,
            first_members(won("links", |entry| entry.links)),
        );
    }
    m
}

/// The bits of a page number that an entry of 2^`size` bytes compares and replaces.
fn page_mask(m: &Module, name: &str, size: Signal) -> Signal {
    let mask = m.wire(name, ones(ADDRESS_BITS) << size);
    m.unused(mask.low(PAGE_BITS));
    mask.above(PAGE_BITS)
}
