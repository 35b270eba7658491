//! AXI4-Lite, with 32 bits of data.

use super::axi4::RESP_BITS;
use crate::rtl::{Stream, Width, bundle};

pub(crate) const WORD_BITS: Width = 32;

bundle! {
    struct LiteAddress(address_bits: Width) {
        /// The register's byte address
        addr = address_bits,
        /// Ignored
        prot = 3,
    }
}

bundle! {
    struct LiteWrite {
        /// The value to write
        data = WORD_BITS,
        /// Its bytes that count
        strb = WORD_BITS / 8,
    }
}

bundle! {
    struct LiteResponse {
        /// OKAY, or DECERR where there is no register
        resp = RESP_BITS,
    }
}

bundle! {
    struct LiteRead {
        /// The register's value
        data = WORD_BITS,
        /// OKAY, or DECERR where there is no register
        resp = RESP_BITS,
    }
}

bundle! {
    /// Forward is from the manager.
    struct AxiLite(address_bits: Width) {
        /// Write addresses
        aw as "aw*": Stream<LiteAddress> = Stream::of(LiteAddress::shape(address_bits)),
        /// Write data
        w as "w*": Stream<LiteWrite> = Stream::of(LiteWrite::shape()),
        /// Write responses
        <- b as "b*": Stream<LiteResponse> = Stream::of(LiteResponse::shape()),
        /// Read addresses
        ar as "ar*": Stream<LiteAddress> = Stream::of(LiteAddress::shape(address_bits)),
        /// Read data
        <- r as "r*": Stream<LiteRead> = Stream::of(LiteRead::shape()),
    }
}
