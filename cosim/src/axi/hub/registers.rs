//! The hub's registers, at the offsets that `docs/hub.md` gives.

pub(super) const INFO: u32 = 0x000;
pub(super) const LINKS_UP: u32 = 0x004;
pub(super) const LINKS_TIMED_OUT: u32 = 0x008;
pub(super) const LINKS_IRQ: u32 = 0x00C;
pub(super) const COPY_DONE: u32 = 0x010;
pub(super) const COPY_IRQ_ENABLE: u32 = 0x014;

pub(super) const PUSH: u32 = 1;
pub(super) const PULL: u32 = 2;

pub(super) const BUSY: u32 = 1;
pub(super) const UNMAPPED: u32 = 2;
pub(super) const LOCAL_ERROR: u32 = 4;

pub(super) fn failed_link(link: usize) -> u32 {
    0x100 << link
}

/// Where the registers of a link's `nvl_axi` start.
pub(super) fn link(link: usize) -> u32 {
    0x1000 * (link as u32 + 1)
}

/// `BASE_LO`, `FAR_LO`, `SIZE` and `LINKS`.
pub(super) fn entry(index: usize) -> [u32; 4] {
    [0x00, 0x08, 0x10, 0x14].map(|offset| 0x100 + 0x20 * index as u32 + offset)
}

/// `LOCAL_LO`, `REMOTE_LO`, `LENGTH`, `START` and `STATUS`.
pub(super) fn engine(index: usize) -> [u32; 5] {
    [0x00, 0x08, 0x10, 0x14, 0x18].map(|offset| 0x400 + 0x20 * index as u32 + offset)
}
