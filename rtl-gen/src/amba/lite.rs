//! AXI4-Lite, as a bundle.

use crate::rtl::{Width, old_bundle};

old_bundle! {
    /// AXI4-Lite, with 32 bits of data.
    struct AxiLite {
        awaddr: Forward, awprot: Forward, awvalid: Forward, awready: Backward,
        wdata: Forward, wstrb: Forward, wvalid: Forward, wready: Backward,
        bresp: Backward, bvalid: Backward, bready: Forward,
        araddr: Forward, arprot: Forward, arvalid: Forward, arready: Backward,
        rdata: Backward, rresp: Backward, rvalid: Backward, rready: Forward,
    }
}

#[rustfmt::skip]
pub(crate) fn axi_lite_shape(address_bits: Width) -> AxiLite<Width> {
    AxiLite {
        awaddr: address_bits, awprot: 3, awvalid: 1, awready: 1,
        wdata: 32, wstrb: 4, wvalid: 1, wready: 1,
        bresp: 2, bvalid: 1, bready: 1,
        araddr: address_bits, arprot: 3, arvalid: 1, arready: 1,
        rdata: 32, rresp: 2, rvalid: 1, rready: 1,
    }
}
