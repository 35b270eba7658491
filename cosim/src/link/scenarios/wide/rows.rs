//! Headers at every offset of a row, the padding between packets, and hunting by rows.

use anyhow::{Result, ensure};
use rand::prelude::*;

use crate::bench::Rig;
use crate::link::check::tally::Direction;
use crate::link::model::{MARKERS_SENT, MARKERS_TO_END_HUNT, MAX_PAYLOAD_FLITS};
use crate::link::partner::Mischief;
use crate::link::scenarios::steps::with_patient_partner;
use crate::link::scenarios::traffic::vary_traffic;
use crate::link::scenarios::{link, needs};
use crate::link::testbench::flow::{Load, forge_marker};
use crate::link::{Packet, Side, Testbench};
use crate::runner::Context;

/// It fills its beats at any width, and so moves the next header on by one offset.
const STEPPING_PAYLOAD: usize = 16;
const EVERY_LENGTH: u32 = (1 << (MAX_PAYLOAD_FLITS + 1)) - 1;

/// The offsets and lengths that end A has yet to send, or to receive.
fn missing(bench: &mut Testbench, direction: Direction) -> Vec<(usize, usize)> {
    let offsets = 0..bench.params.packing.row_flits;
    let seen = bench.rtl(Side::A).checker.tally.placements[direction as usize];
    let lacking = offsets.filter(|&offset| seen[offset] != EVERY_LENGTH);
    let all = lacking.flat_map(|offset| (0..=MAX_PAYLOAD_FLITS).map(move |it| (offset, it)));
    all.filter(|&(offset, length)| seen[offset] >> length & 1 == 0)
        .collect()
}

pub(super) fn offsets(cx: &Context) -> Result<String> {
    const TRIES: usize = 8;
    let mut bench = with_patient_partner(cx, &link(cx))?;
    for (side, direction) in [(Side::A, Direction::Sent), (Side::B, Direction::Received)] {
        for _ in 0..TRIES {
            for (offset, length) in missing(&mut bench, direction) {
                // The longest packet leaves the next header at offset 0, and gives the others time to queue.
                let steps = std::iter::repeat_n(STEPPING_PAYLOAD, offset);
                for payload in [MAX_PAYLOAD_FLITS].into_iter().chain(steps).chain([length]) {
                    bench.send_packet(side, 0, 1 + payload)?;
                }
                bench.drain()?;
            }
        }
        let missing = missing(&mut bench, direction);
        ensure!(
            missing.is_empty(),
            "end {side:?} never sends these offsets and lengths, though its packets come back to back: {missing:?}"
        );
    }
    bench.conclude(cx)
}

pub(super) fn padding(cx: &Context) -> Result<String> {
    let mut bench = with_patient_partner(cx, &link(cx))?;
    let before = bench.counts(Side::A).crc_errors;
    bench.partner().manners.spoils_padding = true;
    bench.set_load(Load::MIXED);
    bench.run_flits(3000)?;
    vary_traffic(&mut bench, 6)?;
    bench.drain()?;
    let counts = bench.counts(Side::A);
    ensure!(
        counts.rx_packets > 100 && counts.crc_errors == before && counts.retrains == 0,
        "random padding should cost nothing, but end A counts {counts:?}"
    );
    cx.cover("error_in/padding", 1);
    bench.conclude(cx)
}

fn hunts(bench: &mut Testbench) -> bool {
    bench.rtl(Side::A).checker.is_hunting()
}

/// Lockstep holds the RTL's `hunting` to the model's.
pub(super) fn hunting(cx: &Context) -> Result<String> {
    let mut bench = with_patient_partner(cx, &link(cx))?;
    let rows = 2 * usize::from(MARKERS_TO_END_HUNT);
    needs(
        bench.params.rx_buffer_beats() >= rows + 5 * bench.most_beats(),
        "a receive buffer that takes two runs of forged markers",
    )?;
    for offset in 0..bench.params.packing.row_flits {
        for length in [STEPPING_PAYLOAD - 1, MAX_PAYLOAD_FLITS] {
            let name = format!("packets of {length} forged markers, from offset {offset} on");
            bench.case(name, |bench| forge(bench, offset, length, rows))?;
        }
        bench.case(
            format!("markers that are spoilt at offset {offset}"),
            |bench| {
                begin_hunt(bench)?;
                bench.partner().misbehave(Mischief::SpoilMarkersAt(offset));
                bench.partner().manners.replays = true;
                bench.partner().replay();
                let clocks = bench.clocks_of(MARKERS_SENT.into());
                bench.expect_throughout(clocks, "the hunt should go on", hunts)?;
                bench.partner().manners.replays = false;
                bench.expect_throughout(
                    bench.round_trip_clocks(),
                    "the hunt should go on",
                    hunts,
                )?;
                end_hunt(bench)
            },
        )?;
    }
    bench.conclude(cx)
}

fn begin_hunt(bench: &mut Testbench) -> Result<()> {
    bench.partner().manners.replays = false;
    bench.partner().misbehave(Mischief::CrcBit(0));
    bench.run_until("a hunt", hunts)?;
    bench.run_round_trip()
}

fn end_hunt(bench: &mut Testbench) -> Result<()> {
    bench.partner().manners.replays = true;
    bench.partner().replay();
    bench.drain()
}

/// These lengths keep the headers at one offset, so that some other has nothing but markers.
fn forge(bench: &mut Testbench, offset: usize, length: usize, rows: usize) -> Result<()> {
    begin_hunt(bench)?;
    let packets = rows.div_ceil(bench.params.packing.beats(length));
    let steps = std::iter::repeat_n(STEPPING_PAYLOAD, offset);
    for length in steps.chain(std::iter::repeat_n(length, packets)) {
        let payload = Vec::from_iter((0..length).map(|_| forge_marker(bench.rng.random())));
        bench.send(Side::B, Packet::new(0, 0, &payload))?;
    }
    let clocks = bench.clocks_of(2 * rows as u64) + bench.round_trip_clocks();
    bench.expect_throughout(clocks, "the hunt should go on", hunts)?;
    let sent = bench.partner().outstanding();
    ensure!(sent >= rows, "the partner has sent only {sent} beats");
    end_hunt(bench)
}
