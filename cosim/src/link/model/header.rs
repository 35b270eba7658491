//! The header flit, and sequence numbers.

use std::fmt;

use super::crc;

/// A 12-bit sequence number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Seq(u16);

impl Seq {
    pub const COUNT: usize = 4096;

    pub fn new(number: usize) -> Self {
        Self((number % Self::COUNT) as u16)
    }

    pub fn index(self) -> usize {
        usize::from(self.0)
    }

    pub fn plus(self, beats: usize) -> Self {
        Self::new(self.index() + beats)
    }

    /// The beats from `earlier` up to this number.
    pub fn since(self, earlier: Self) -> usize {
        (self.index() + Self::COUNT - earlier.index()) % Self::COUNT
    }
}

impl fmt::Display for Seq {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    #[default]
    Idle,
    Packet,
    Credit,
    Marker,
}

/// Who sent a marker. The first release sends zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Identity {
    pub id: u16,
    pub nonce: u32,
}

/// Every field of a header but its CRC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Header {
    pub user: u128,
    pub vc: u8,
    pub credit_vc: u8,
    pub credits: u8,
    pub kind: Kind,
    pub length: u8,
    pub hunting: bool,
    pub ack: Seq,
}

impl Header {
    pub const USER_SHIFT: u32 = 56;
    pub const LENGTH_SHIFT: u32 = 38;
    const NONCE_SHIFT: u32 = 68 - Self::USER_SHIFT;
    const ID_SHIFT: u32 = 112 - Self::USER_SHIFT;

    pub fn marker(number: Seq, Identity { id, nonce }: Identity) -> Self {
        Self {
            user: u128::from(id) << Self::ID_SHIFT
                | u128::from(nonce) << Self::NONCE_SHIFT
                | number.index() as u128,
            kind: Kind::Marker,
            ..Self::default()
        }
    }

    pub fn decode(flit: u128) -> Self {
        let field = |shift: u32, bits: u32| (flit as u64 >> shift & ((1 << bits) - 1)) as usize;
        Self {
            user: flit >> Self::USER_SHIFT,
            vc: field(53, 3) as u8,
            credit_vc: field(50, 3) as u8,
            credits: field(45, 5) as u8,
            kind: [Kind::Idle, Kind::Packet, Kind::Credit, Kind::Marker][field(43, 2)],
            length: field(Self::LENGTH_SHIFT, 5) as u8,
            hunting: field(37, 1) == 1,
            ack: Seq::new(field(25, 12)),
        }
    }

    /// The flit with its CRC field zero.
    pub fn encode(&self) -> u128 {
        let link_fields = u64::from(self.vc) << 53
            | u64::from(self.credit_vc) << 50
            | u64::from(self.credits) << 45
            | (self.kind as u64) << 43
            | u64::from(self.length) << Self::LENGTH_SHIFT
            | u64::from(self.hunting) << 37
            | (self.ack.index() as u64) << 25;
        self.user << Self::USER_SHIFT | u128::from(link_fields)
    }

    pub fn marker_number(&self) -> Seq {
        Seq::new(self.user as usize)
    }

    pub fn marker_identity(&self) -> Identity {
        Identity {
            id: (self.user >> Self::ID_SHIFT) as u16,
            nonce: (self.user >> Self::NONCE_SHIFT) as u32,
        }
    }

    pub fn is_sequenced(&self) -> bool {
        matches!(self.kind, Kind::Packet | Kind::Credit)
    }

    /// The header and its payload.
    pub fn flits(&self) -> usize {
        1 + usize::from(self.length)
    }
}

/// One line, with the fields that the header's kind uses.
impl fmt::Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.kind {
            Kind::Idle => write!(f, "idle")?,
            Kind::Marker => write!(f, "marker next={}", self.marker_number())?,
            Kind::Credit => write!(f, "credit")?,
            Kind::Packet => write!(
                f,
                "packet vc={} length={} user={:#x}",
                self.vc, self.length, self.user
            )?,
        }
        if self.credits != 0 {
            write!(f, " credits[{}]+={}", self.credit_vc, self.credits)?;
        }
        write!(
            f,
            " ack={}{}",
            self.ack,
            if self.hunting { " hunting" } else { "" }
        )
    }
}

/// Two header flits side by side, field by field, with the differences marked.
pub(crate) fn compare_fields(expected: u128, actual: u128) -> String {
    let fields = |flit: u128| {
        let header = Header::decode(flit);
        [
            ("user", format!("{:#020x}", header.user)),
            ("vc", header.vc.to_string()),
            ("credit_vc", header.credit_vc.to_string()),
            ("credits", header.credits.to_string()),
            ("kind", format!("{:?}", header.kind).to_lowercase()),
            ("length", header.length.to_string()),
            ("hunting", u8::from(header.hunting).to_string()),
            ("ack", header.ack.to_string()),
            ("crc", format!("{:#09x}", flit as u32 & crc::START)),
        ]
    };
    let mut table = format!("    {:<10} {:<21} actual", "field", "expected");
    for ((name, expected), (_, actual)) in fields(expected).into_iter().zip(fields(actual)) {
        let flag = if expected == actual { "" } else { "  <--" };
        table += &format!("\n    {name:<10} {expected:<21} {actual}{flag}");
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_bit_above_the_crc_is_in_one_field() {
        for bit in crc::BITS..128 {
            assert_eq!(Header::decode(1 << bit).encode(), 1 << bit);
        }
    }
}
