//! One AXI4-Lite port for several register files.

use super::lite::{AxiLite, axi_lite_shape};
use crate::rtl::{Module, Signal, Width, any, concat, one_hot_mux};

/// The 2^`size_bits` bytes from `base`, for a register file with `address_bits` on its port.
#[derive(Clone, Copy)]
pub(crate) struct Region {
    pub base: u32,
    pub size_bits: Width,
    pub address_bits: Width,
}

/// The port `s_axil` leads to `m_axil1`, `m_axil2` .. for `regions`, and to `m_axil0` for all other addresses.
pub(crate) fn lite_splitter(name: &str, address_bits: Width, regions: &[Region]) -> Module {
    let m = Module::new(
        name,
        "Routes each AXI4-Lite access by its address, one write and one read at a time.",
    )
    .latency("1 clock more than the register file");
    let bus: AxiLite = m.old_inputs("s_axil", axi_lite_shape(address_bits));
    let widths = [address_bits]
        .into_iter()
        .chain(regions.iter().map(|region| region.address_bits));
    let files: Vec<AxiLite> = widths
        .enumerate()
        .map(|(index, bits)| m.old_outputs(&format!("m_axil{index}"), axi_lite_shape(bits)))
        .collect();

    // Which file has the access under way, one-hot, and whether a channel has yet to make its transfer.
    let route = |kind: &str, address: Signal, requested: Signal, answered: Signal| {
        let hits: Vec<Signal> = regions
            .iter()
            .map(|region| {
                address
                    .above(region.size_bits)
                    .eq(region.base >> region.size_bits)
            })
            .collect();
        let chosen = m
            .reg(&format!("{kind}_chosen"), files.len() as Width)
            .reset(0);
        let starts = m.wire(&format!("{kind}_starts"), requested & !chosen.any());
        m.update(chosen)
            .when(starts, concat([!any(hits.clone()), concat(hits)]))
            .when(answered, 0);
        (chosen.bits(), starts)
    };
    let due = |channel: &str, starts: Signal, moves: Signal| {
        let due = m.reg(&format!("{channel}_due"), 1).reset(0);
        m.update(due).when(starts, 1).when(moves, 0);
        due
    };
    let (writing, write_starts) = route("write", bus.awaddr, bus.awvalid, bus.bvalid & bus.bready);
    let (reading, read_starts) = route("read", bus.araddr, bus.arvalid, bus.rvalid & bus.rready);
    let aw_due = due("aw", write_starts, bus.awready);
    let w_due = due("w", write_starts, bus.wvalid & bus.wready);
    let ar_due = due("ar", read_starts, bus.arready);

    for ((file, &writing), &reading) in files.iter().zip(&writing).zip(&reading) {
        let forward = [
            (file.awaddr, bus.awaddr.low(file.awaddr.width())),
            (file.awprot, bus.awprot),
            (file.awvalid, writing & aw_due),
            (file.wdata, bus.wdata),
            (file.wstrb, bus.wstrb),
            (file.wvalid, writing & w_due & bus.wvalid),
            (file.bready, writing & bus.bready),
            (file.araddr, bus.araddr.low(file.araddr.width())),
            (file.arprot, bus.arprot),
            (file.arvalid, reading & ar_due),
            (file.rready, reading & bus.rready),
        ];
        forward
            .into_iter()
            .for_each(|(port, value)| m.assign(port, value));
    }
    let from = |chosen: &[Signal], field: fn(&AxiLite) -> Signal| {
        one_hot_mux(chosen.iter().copied().zip(files.iter().map(field)))
    };
    m.assign(bus.awready, aw_due & from(&writing, |file| file.awready));
    m.assign(bus.wready, w_due & from(&writing, |file| file.wready));
    m.assign(bus.bvalid, from(&writing, |file| file.bvalid));
    m.assign(bus.bresp, from(&writing, |file| file.bresp));
    m.assign(bus.arready, ar_due & from(&reading, |file| file.arready));
    m.assign(bus.rvalid, from(&reading, |file| file.rvalid));
    m.assign(bus.rdata, from(&reading, |file| file.rdata));
    m.assign(bus.rresp, from(&reading, |file| file.rresp));

    let answers = |name: &str, port: AxiLite| {
        m.offer_stands(&format!("{name}_b"), port.bvalid, port.bready, port.bresp)
            & m.offer_stands(
                &format!("{name}_r"),
                port.rvalid,
                port.rready,
                concat([port.rdata, port.rresp]),
            )
    };
    for (index, &file) in files.iter().enumerate() {
        m.require(
            &format!("file{index}_answers_stand"),
            answers(&format!("file{index}"), file),
        );
    }
    m.ensure("answers_stand", answers("bus", bus));
    for (kind, chosen) in [("write", concat(writing)), ("read", concat(reading))] {
        m.ensure(
            &format!("one_file_has_the_{kind}"),
            (chosen & (chosen - 1)).eq(0),
        );
    }
    m.cover("both_answers_wait", bus.bvalid & bus.rvalid);
    m
}
