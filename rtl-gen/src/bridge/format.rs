//! The wire format of docs/transactions.md.

use crate::amba::axi4::SLVERR;
use crate::link::format::header::USER;
use crate::rtl::{Field, Module, Signal, Width, concat, pack, zeros};

pub(crate) use crate::link::format::FLIT_BITS;
pub(crate) use crate::link::format::header::{FIRST_SINCE_RESTART, LENGTH as FOLLOWING};

/// The link carries a header's bits from here up.
const HEADER_LOW: Width = USER.low;
pub(super) const HEADER_BITS: Width = USER.width;

pub(super) const KIND: Field = Field::new(127, 124);
pub(super) const HAS_EXTENSION: Field = Field::new(123, 123);
pub(super) const HAS_ENABLES: Field = Field::new(122, 122);
pub(super) const SIZE: Field = Field::new(121, 119);
pub(super) const BURST: Field = Field::new(118, 117);
pub(super) const WANTS_RESULT: Field = Field::new(116, 116);
pub(super) const LEN: Field = Field::new(115, 112);
pub(super) const TAG: Field = Field::new(111, 104);
pub(super) const LAST_LANE: Field = Field::new(103, 100);
pub(super) const FIRST_LANE: Field = Field::new(99, 96);
pub(super) const OPERATION: Field = FIRST_LANE;
pub(super) const STATUS: Field = Field::new(97, 96);
pub(super) const ADDRESS: Field = Field::new(95, 56);

pub(super) const UPPER_ADDRESS: Field = Field::new(23, 0);
pub(super) const CACHE: Field = Field::new(27, 24);
pub(super) const PROT: Field = Field::new(30, 28);
pub(super) const QOS: Field = Field::new(34, 31);
pub(super) const EXTENSION_BITS: Width = QOS.end();

pub(super) const MAX_BEATS: u32 = 16;
pub(super) const MAX_BEATS_WITH_ENABLES: u32 = 8;
pub(super) const TAGS: u32 = 1 << TAG.width;
pub(crate) const RESULT_BITS: Width = 64;

/// `s_axi_awuser`.
pub(crate) const USER_BITS: Width = 5;
pub(crate) const USER_OPERATION: Field = Field::new(3, 0);
pub(super) const USER_WANTS_RESULT: Field = Field::new(4, 4);

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    Read = 1,
    Write,
    Posted,
    Flush,
    Atomic,
    Ready = 8,
    ReadData,
    Done,
    PostedFailed,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Operation {
    Write,
    Flush,
    Add,
    And,
    Or,
    Xor,
    Swap,
    CompareAndSwap,
    SignedMin,
    SignedMax,
    UnsignedMin,
    UnsignedMax,
}

impl Kind {
    /// Declares the `localparam` of this kind, such as `KIND_READ_DATA`.
    pub(super) fn declare(self, m: &Module) -> Signal {
        m.constant(
            &constant_name("KIND", &format!("{self:?}")),
            KIND.width,
            self as u8,
        )
    }
}

impl Operation {
    pub(super) const ATOMICS: [Self; 10] = [
        Self::Add,
        Self::And,
        Self::Or,
        Self::Xor,
        Self::Swap,
        Self::CompareAndSwap,
        Self::SignedMin,
        Self::SignedMax,
        Self::UnsignedMin,
        Self::UnsignedMax,
    ];

    /// Declares the `localparam` of this operation, such as `OP_SIGNED_MIN`.
    pub(crate) fn declare(self, m: &Module) -> Signal {
        m.constant(
            &constant_name("OP", &format!("{self:?}")),
            OPERATION.width,
            self as u8,
        )
    }
}

fn constant_name(prefix: &str, camel_case: &str) -> String {
    let mut name = prefix.to_owned();
    for letter in camel_case.chars() {
        if letter.is_ascii_uppercase() {
            name.push('_');
        }
        name.push(letter.to_ascii_uppercase());
    }
    name
}

/// The bits that the link carries of a first beat with these fields.
#[track_caller]
pub(super) fn header(fields: impl IntoIterator<Item = (Field, Signal)>) -> Signal {
    header_of(pack(FLIT_BITS, fields))
}

pub(super) fn header_of(flit: Signal) -> Signal {
    flit.above(HEADER_LOW)
}

/// A header in its place in a flit, where the fields above apply.
pub(super) fn flit_of(header: Signal) -> Signal {
    concat([zeros(HEADER_LOW), header])
}

/// The AE flit's bits for an access.
pub(super) fn extension(address: Signal, cache: Signal, prot: Signal, qos: Signal) -> Signal {
    let upper = address.above(ADDRESS.width);
    pack(
        EXTENSION_BITS,
        [
            UPPER_ADDRESS.is(upper),
            CACHE.is(cache),
            PROT.is(prot),
            QOS.is(qos),
        ],
    )
}

pub(super) fn is_error(status: Signal) -> Signal {
    status.bit(SLVERR.ilog2())
}

/// A response code with EXOKAY turned into OKAY.
pub(super) fn without_exokay(status: Signal) -> Signal {
    status.gated(is_error(status))
}
