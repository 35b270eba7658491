//! Lockstep leaves the filler free, so it is measured here.

use std::ops::RangeInclusive;

use anyhow::{Context as _, Result, ensure};

use crate::bench::{Rig, Words};
use crate::link::model::patterns::{Pattern, Template};
use crate::link::model::training::FRAME_WORDS;
use crate::link::scenarios::{needs, pair};
use crate::link::{Outage, Side};
use crate::runner::Context;

const FRAMES: usize = 256;
/// Over eight standard deviations, for the measure that has the fewest samples.
const FAIR: RangeInclusive<f64> = 0.45..=0.55;

/// The share of ones among the bits that their masks choose.
fn share_of_ones(samples: impl Iterator<Item = (u64, u64)>) -> f64 {
    let (ones, bits) = samples.fold((0, 0), |(ones, bits), (word, mask)| {
        (ones + (word & mask).count_ones(), bits + mask.count_ones())
    });
    f64::from(ones) / f64::from(bits)
}

pub(super) fn looks_random(cx: &Context) -> Result<String> {
    needs(!cx.config().has_gears(), "whole words on lane_tx")?;
    let mut bench = pair(cx)?;
    let geometry = bench.params.geometry;
    bench.pull(Side::B, Outage::Silence);
    bench.run(4 * FRAME_WORDS as u64)?;
    let mut buses: Vec<Words> = Vec::new();
    for _ in 0..(FRAMES + 1) * FRAME_WORDS {
        bench.step()?;
        buses.extend(bench.rtl(Side::A).chip.pins(0).sent());
    }
    let mark = Template::of(&geometry, Pattern::Mark);
    let start = buses.iter().position(|bus| mark.matches(bus));
    let buses = &buses[start.context("end A sends no training frames")?..];
    let mut worst: f64 = 0.0;
    for lane in 0..geometry.lanes {
        let filler = |time| Template::of_frame(&geometry, 0, time % FRAME_WORDS).filler[lane];
        let words = Vec::from_iter(
            buses
                .iter()
                .enumerate()
                .map(|(time, bus)| (bus[lane], filler(time))),
        );
        let mut expect_fair = |share: f64, what: String| {
            worst = worst.max((share - 0.5).abs());
            ensure!(
                FAIR.contains(&share),
                "in lane {lane}'s filler, {what} {share:.3} of the time"
            );
            Ok(())
        };
        for bit in (0..geometry.width).filter(|bit| filler(1) >> bit & 1 == 1) {
            let share = share_of_ones(words.iter().map(|&(word, mask)| (word, mask & 1 << bit)));
            expect_fair(share, format!("bit {bit} is set"))?;
        }
        for bits in 1..8 {
            let changes = words
                .iter()
                .map(|&(word, mask)| (word ^ word >> bits, mask & mask >> bits));
            expect_fair(
                share_of_ones(changes),
                format!("bits that are {bits} apart differ"),
            )?;
        }
        for lag in 1..=4 * FRAME_WORDS {
            let changes = words
                .iter()
                .zip(&words[lag..])
                .map(|(a, b)| (a.0 ^ b.0, a.1 & b.1));
            expect_fair(
                share_of_ones(changes),
                format!("bits that are {lag} words apart differ"),
            )?;
        }
    }
    Ok(format!("every share is within {worst:.3} of a half"))
}
