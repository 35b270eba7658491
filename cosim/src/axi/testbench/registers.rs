//! The bridge's registers, at the offsets that `docs/axi.md` gives.

pub(crate) const STATUS: u32 = 0x400;
pub(crate) const ONLINE: u32 = 1;
pub(crate) const TIMED_OUT: u32 = 2;
pub(crate) const TIMEOUT: u32 = 0x404;
pub(crate) const IRQ_STATUS: u32 = 0x408;
pub(crate) const IRQ_ENABLE: u32 = 0x40C;
/// In the order of their bits in `IRQ_STATUS`.
pub(crate) const COUNTERS: [u32; 5] = [0x410, 0x414, 0x418, MALFORMED, SESSIONS_LOST];
pub(crate) const MALFORMED: u32 = 0x41C;
pub(crate) const SESSIONS_LOST: u32 = 0x420;

/// `FIRST_LO`, `LAST_LO` and `ACCESS` of a window.
pub(crate) fn window(index: usize) -> [u32; 3] {
    [0, 8, 16].map(|offset| 0x500 + 0x20 * index as u32 + offset)
}

/// The bits that the low half of a page's address has.
pub(crate) const PAGE_BITS: u32 = 0xFFFF_F000;

/// What the link has at offset 0.
pub(crate) const LINK_ID: u32 = u32::from_be_bytes(*b"NVL\x01");
pub(crate) const LINK_COMMAND: u32 = 0x018;
pub(crate) const RETRAIN: u32 = 1;
pub(crate) const RESTART: u32 = 2;
