//! `first` and `last` on a wide link, where they count groups of lanes.

use std::ops::RangeInclusive;

use anyhow::{Context as _, Result, ensure};

use super::{any_bytes, as_configured};
use crate::agents::{Access, Bus, LINE_BYTES, Memory, PAGE_BYTES};
use crate::bridge::model::{Field, REQUEST_VC};
use crate::bridge::testbench::Testbench;
use crate::runner::{Context, needs};

const GROUPS: u64 = 16;

/// The lanes of a write, counted from its first beat's lowest, and its `be`, `first` and `last`.
type Case = (RangeInclusive<u64>, [u64; 3]);

fn cases(bus: Bus) -> Vec<Case> {
    let (group, mut cases) = (bus.bytes() / GROUPS, Vec::new());
    for (first, last) in (0..GROUPS).flat_map(|first| (0..GROUPS).map(move |last| (first, last))) {
        let later_beats = if first <= last { 0 } else { 1 + last % 7 };
        let low = first * group;
        let high = later_beats * bus.bytes() + (last + 1) * group - 1;
        cases.push((low..=high, [0, first, last]));
        let off = 1 + (first + last) / 2 % (group - 1);
        cases.push(match (first + last) % 2 {
            0 => (low + off..=high, [1, 0, 0]),
            _ => (low..=high - off, [1, 0, 0]),
        });
    }
    cases
}

/// A write whose address is that of its first beat, so that only its strobes tell where it begins.
fn write(bus: Bus, page: u64, lanes: &RangeInclusive<u64>, bytes: &[u8]) -> Access {
    let mut access = Access::write_on(bus, page, bytes).posted();
    // Half of them are modifiable, and so are cut by other rules.
    access.burst.cache |= (page / PAGE_BYTES) as u8 & 0b10;
    for lane in 0..*lanes.start() {
        access.lines[(lane / LINE_BYTES) as usize].strobes &= !(1 << (lane % LINE_BYTES));
    }

    access
}

/// Each write goes to the Rust partner, and comes from it, and is compared with no model in between.
pub(super) fn ends(cx: &Context) -> Result<String> {
    needs(cx.config().row_flits() > 1, "a wide link")?;
    let mut bench = Testbench::greeted(cx, &as_configured(cx), &Memory::new(cx.seed()))?;
    let (bus, mut pages) = (bench.bridge(), Vec::new());
    let cases = cases(bus);
    for (page, (lanes, _)) in (0..).step_by(PAGE_BYTES as usize).zip(&cases) {
        let bytes = any_bytes(*lanes.end() as usize + 1, &mut bench.rng);
        let access = write(bus, page, lanes, &bytes);
        let mut expected = bench.near.memory.bytes(page, PAGE_BYTES as usize);
        let start = *lanes.start() as usize;
        expected[start..bytes.len()].copy_from_slice(&bytes[start..]);
        pages.push((page, expected));
        bench.near.issue(access.clone());
        bench.far.request(access);
    }
    bench.rest()?;
    for ((lanes, fields), (page, expected)) in cases.iter().zip(pages) {
        ensure!(
            bench.near.memory.bytes(page, expected.len()) == expected,
            "the partner's write of the lanes {lanes:?} changes other bytes"
        );
        let request = bench.far.received[REQUEST_VC].pop_front();
        let request = request.context("a write is not sent")?;
        let actual = [Field::BE, Field::FIRST, Field::LAST].map(|it| it.of(&request));
        ensure!(
            actual == *fields,
            "a write of the lanes {lanes:?} has `be`, `first` and `last` {actual:?}, not {fields:?}"
        );
    }
    bench.check_counters()?;
    Ok(format!("{} writes each way", cases.len()))
}
