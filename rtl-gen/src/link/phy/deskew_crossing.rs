//! A wide link's way from the receive clock to the core's.

use super::aligner::Skewed;
use super::geometry::Geometry;
use super::striping::{in_order, unstripe};
use crate::blocks::crossing::synchronised;
use crate::blocks::stream_crossing::Words;
use crate::blocks::{RamWrite, two_clock_ram};
use crate::link::format::frame;
use crate::rtl::{Block, Domain, Module, Signal, concat, lit, ports};

/// Clocks from an address to its word.
const CLOCKS: u32 = 2;

ports! {
    struct DeskewCrossing(geometry: Geometry) {
        /// On `rx_clk`
        input skewed: Skewed = Skewed::shape(geometry),
        /// The addresses of the words of data, which have crossed in a FIFO
        input addresses as "address": Words = Words::shape(frame::WORDS.ilog2()),
        /// Those words, still scrambled
        output words as "out": Words = Words::shape(geometry.bits()),
    }
}

pub(super) fn deskew_crossing(geometry: Geometry) -> Block<DeskewCrossing> {
    let m = Module::new(
        "phy_deskew_crossing",
        "Deskews the lanes and carries them to `clk` in one RAM for each. A lane writes every word to its place in the \
         frame, and all are read at one address, so only the addresses need a FIFO.",
    )
    .latency(format!("{CLOCKS} clocks from an address to its word"))
    .duty(format!("Give each address after all lanes have written to it, and within {} clocks of the first.", frame::WORDS));
    let io = m.ports(DeskewCrossing::shape(geometry));
    let rx = m.clock_input("rx");
    rx.claim(&io.skewed);

    let addresses = io.skewed.addresses.chunks(frame::WORDS.ilog2());
    let lanes = io.skewed.words.chunks(geometry.lane_width).into_iter();
    let read = lanes
        .zip(addresses)
        .zip(0..)
        .map(|((data, address), lane)| {
            let ram = two_clock_ram(geometry.lane_width, frame::WORDS);
            let ram = m.instance_across(&format!("lane{lane}"), ram, &[Domain::CORE, rx]);
            let write = RamWrite {
                enable: lit(1, 1),
                address,
                data,
            };
            m.join(write, ram.write);
            m.assign(ram.read, 1);
            m.assign(ram.read_address, io.addresses.data);
            ram.read_data
        });
    let deskewed = m.delay("deskewed", concat(read));

    let reversed = synchronised(&m, "reversed", io.skewed.reversed);
    let lanes = m.wire("lanes", put_in_order(&m, geometry, deskewed, reversed));
    m.assign(io.words.data, unstripe(&m, geometry, lanes));
    m.assign(
        io.words.valid,
        m.delay_line("valid", io.addresses.valid, CLOCKS),
    );
    m.with(io)
}

fn put_in_order(m: &Module, geometry: Geometry, words: Signal, mut reversed: Signal) -> Signal {
    m.comment("The order stands still for a frame before data starts, so it can pass from each flit's register to the next.");
    let flits = geometry.path.flits as usize;
    let pieces = words.chunks(geometry.lane_width / geometry.path.flits);
    let by_flit = Vec::from_iter((0..flits).map(|flit| {
        reversed = m.delay(&format!("flit{flit}_reversed"), reversed);
        let own = concat(pieces.iter().copied().skip(flit).step_by(flits));
        let own = m.wire(
            &format!("flit{flit}_lanes"),
            in_order(own, geometry.lanes, reversed),
        );
        own.chunks(pieces[0].width())
    }));
    concat((0..pieces.len()).map(|piece| by_flit[piece % flits][piece / flits]))
}
