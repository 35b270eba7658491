//! The wire format, as `docs/protocol.md` defines it.

use crate::rtl::{Field, Width};

pub(crate) const FLIT_BITS: Width = 128;
pub(crate) const MAX_PACKET_FLITS: u32 = 18;
pub(super) const SEQUENCE_BITS: Width = 12;
pub(super) const MAX_BUFFER_FLITS: u32 = 2048;
pub(super) const MARKERS_SENT: u32 = 38;
pub(super) const MARKERS_NEEDED: u32 = 36;

pub(crate) mod header {
    use super::Field;

    pub(crate) const USER: Field = Field::new(127, 56);
    pub(crate) const MARKER_SEQUENCE: Field = Field::new(67, 56);
    pub(crate) const VC: Field = Field::new(55, 53);
    pub(crate) const CREDIT_VC: Field = Field::new(52, 50);
    pub(crate) const CREDITS: Field = Field::new(49, 45);
    pub(crate) const KIND: Field = Field::new(44, 43);
    pub(crate) const LENGTH: Field = Field::new(42, 38);
    pub(crate) const HUNTING: Field = Field::new(37, 37);
    pub(crate) const ACK: Field = Field::new(36, 25);
    pub(crate) const CRC: Field = Field::new(24, 0);
    /// Only on `m_axis`, not on the wire.
    pub(crate) const FIRST_SINCE_RESTART: Field = Field::new(0, 0);
}

pub(super) mod kind {
    pub(crate) const PACKET: u32 = 1;
    pub(crate) const CREDIT: u32 = 2;
    pub(crate) const MARKER: u32 = 3;
}

pub(super) mod crc {
    pub(crate) const POLYNOMIAL: u32 = 0x241_0209;
    pub(crate) const START: u32 = 0x1FF_FFFF;
}

pub(super) mod frame {
    pub(crate) const WORDS: u32 = 32;
    pub(crate) const MARK: u32 = 0x60DE;
    pub(crate) const MARK_BITS: u32 = 16;
    /// The symbol 1 is its inverse.
    pub(crate) const SYMBOL_0: u32 = 0xAAAA;
}

/// Flit times from one PHY slot to the next.
pub(super) const SLOT_PERIOD: u32 = 1024;

pub(super) mod prbs31 {
    pub(crate) const TAPS: [u32; 2] = [31, 28];
    pub(crate) const SEED: u32 = 0x2B6E_51C9;
}

pub(super) mod message {
    use super::Field;

    pub(crate) const BITS: u32 = 31;
    pub(crate) const PROTOCOL_VERSION: u32 = 1;

    pub(crate) const VERSION: Field = Field::new(2, 0);
    pub(crate) const LANE: Field = Field::new(5, 3);
    pub(crate) const LANES: Field = Field::new(7, 6);
    pub(crate) const VCS: Field = Field::new(10, 8);
    pub(crate) const USABLE: Field = Field::new(18, 11);
    pub(crate) const SESSION: Field = Field::new(20, 19);
    pub(crate) const ATTEMPT: Field = Field::new(22, 21);
    pub(crate) const ECHO: Field = Field::new(24, 23);
    pub(crate) const HEARD: Field = Field::new(25, 25);
    pub(crate) const AGREED: Field = Field::new(26, 26);
    pub(crate) const ASLEEP: Field = Field::new(27, 27);
}
