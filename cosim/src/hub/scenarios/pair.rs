//! Two hubs that face each other, on clocks of their own.

use anyhow::{Context as _, Result, ensure};
use rand::prelude::*;

use super::{FAR, REMOTE, copy_at, gang};
use crate::agents::{Behaviour, Memory, Mix, PAGE_BYTES, Paces};
use crate::bench::{CableFault, Registers, Rig, Socket};
use crate::bridge::testbench::registers::TIMEOUT;
use crate::hub::model::Copy;
use crate::hub::registers;
use crate::hub::testbench::HubBench;
use crate::runner::Context;

/// The room that each copy has to itself, above the pages of the random accesses.
const SLOT_BYTES: u64 = 0x10_0000;

/// Each hub gangs all its links, waits for ever for a cable, and makes random accesses to the other.
pub(super) fn busy_pair(cx: &Context) -> Result<HubBench<'_>> {
    let mut bench = HubBench::facing(cx, Memory::new(cx.seed()), 1)?;
    let pages: Vec<_> = (0..16).map(|page| REMOTE + page * PAGE_BYTES).collect();
    for _ in 0..2 {
        bench.set_entry(0, gang(bench.all_links()))?;
        for link in 0..bench.links() {
            bench.write(registers::link(link) + TIMEOUT, 0)?;
            bench.shorten_replay_timeout(registers::link(link))?;
        }
        bench.set_behaviour(&Behaviour::hostile());
        let driver = &mut bench.near.driver;
        let moved = pages.iter().map(|&page| (page, Some(page - REMOTE + FAR)));
        driver.moved_pages = moved.collect();
        driver.manager.paces = Paces::RANDOM;
        // The model could not tell a manager's flush from a push's that is due at the same time.
        driver.mix = Some(Mix {
            flushes: 0,
            most_beats: 32,
            ..Mix::everything(pages.clone(), cx.config())
        });
        bench.swap();
    }
    Ok(bench)
}

/// Each hub starts a copy in either direction, `meanwhile` happens, and both must succeed.
pub(super) fn copy_both_ways(
    bench: &mut HubBench,
    round: u64,
    meanwhile: impl FnOnce(&mut HubBench) -> Result<()>,
) -> Result<()> {
    let mut copies = Vec::new();
    for slot in [2 * round + 1, 2 * round + 2] {
        let [offset, skew] = [(); 2].map(|()| bench.rng.random_range(0..PAGE_BYTES));
        let length = bench.rng.random_range(1..=3 * PAGE_BYTES);
        let copy = copy_at(slot * SLOT_BYTES + offset, length, bench.rng.random());
        let local = copy.local + skew;
        copies.push(bench.start(Copy { local, ..copy })?);
        bench.swap();
    }
    meanwhile(bench)?;
    for running in copies {
        let copy = running.copy;
        let status = bench.finish(running)?;
        ensure!(status == 0, "{copy:x?} ends with STATUS {status:#x}, not 0");
        bench.swap();
    }
    Ok(())
}

pub(super) fn traffic(cx: &Context) -> Result<String> {
    const ROUNDS: u64 = 2;
    let mut bench = busy_pair(cx)?;
    (0..ROUNDS).try_for_each(|round| copy_both_ways(&mut bench, round, |_| Ok(())))?;
    let accesses = bench.near.driver.finished() + bench.hub(true).driver.finished();
    let (copies, clocks) = (2 * ROUNDS, bench.close()?);
    Ok(format!(
        "{copies} copies and {accesses} accesses in {clocks} clocks"
    ))
}

pub(super) fn cable_faults(cx: &Context) -> Result<String> {
    /// A hub is slow to simulate, so each seed draws a few of the kinds.
    const FAULTS: usize = 3;
    let mut bench = busy_pair(cx)?;
    bench.bench.set_ber(1e-5);
    let faults = CableFault::all().sample(&mut bench.rng, FAULTS);
    for (round, &fault) in (0..).zip(&faults) {
        let (device, link) = (
            bench.rng.random_range(0..2),
            bench.rng.random_range(0..bench.links()),
        );
        let clocks = bench.rng.random_range(1..400) * bench.flit_clocks();
        copy_both_ways(&mut bench, round, |bench| {
            fault.strike(bench, Socket { device, link }, clocks)
        })
        .with_context(|| format!("after the fault {fault:?} on link {link} for {clocks} clocks"))?;
    }
    let errors = bench.bench().bit_errors();
    cx.count("errors_injected", errors);
    Ok(format!(
        "{FAULTS} faults and {errors} bit errors in {} clocks",
        bench.close()?
    ))
}
