//! The copy engines.

use std::collections::VecDeque;

use anyhow::{Result, ensure};
use rand::prelude::*;

use super::{FAR, LOCAL, REMOTE, copy_at, gang, widest_gang};
use crate::agents::{Behaviour, DECERR, Memory, Mix, PAGE_BYTES, Paces, SLVERR, Storage};
use crate::bench::{Registers, Rig};
use crate::bridge::takes_turns;
use crate::hub::model::{Copy, Entry};
use crate::hub::registers::{self, LOCAL_ERROR, PULL, UNMAPPED, failed_link};
use crate::hub::testbench::HubBench;
use crate::link::outlasts_round_trip;
use crate::runner::{Context, needs, skip};

/// The room that each copy has to itself.
const SLOT_BYTES: u64 = 0x1_0000;

/// Keeps all engines busy with these copies, none of which may fail.
pub(super) fn run_all(bench: &mut HubBench, copies: Vec<Copy>) -> Result<usize> {
    let (engines, count) = (bench.engines(), copies.len());
    let mut running = VecDeque::new();
    for index in 0..count + engines {
        if index >= engines
            && let Some(oldest) = running.pop_front()
        {
            let status = bench.finish(oldest)?;
            ensure!(
                status == 0,
                "{:x?} ends with STATUS {status:#x}",
                copies[index - engines]
            );
        }
        if let Some(&copy) = copies.get(index) {
            running.push_back(bench.start(Copy {
                engine: index % engines,
                ..copy
            })?);
        }
    }
    Ok(count)
}

/// Gives each entry 4 GiB of its own, and the links that `links` chooses.
fn map_all(bench: &mut HubBench, links: impl Fn(usize) -> u32) -> Result<u64> {
    for index in 0..bench.near.check.map.len() {
        let (base, far) = (
            REMOTE + ((index as u64) << 32),
            FAR + ((index as u64) << 32),
        );
        bench.set_entry(
            index,
            Entry {
                base,
                far,
                ..gang(links(index))
            },
        )?;
    }
    Ok(bench.near.check.map.len() as u64)
}

pub(super) fn alignments(cx: &Context) -> Result<String> {
    let mut bench = HubBench::looped(cx, Memory::new(cx.seed()), 1)?;
    let links = bench.links();
    let entries = map_all(&mut bench, |index| 1 << (index / 2 % links))?;
    let mut rng = cx.rng("copies");
    let beat = bench.bridge().bytes();
    // A wide beat has too many pairs of lanes, so each lane meets 16 others, at every distance in all.
    let stride = beat / 16;
    let copies = (0..2 * 16 * beat).map(|index| {
        let beats = [0, 0, 1, 1, 2, 3, 16, 17][rng.random_range(0..8)];
        let around = (beats * beat).max(1) + PAGE_BYTES * u64::from(rng.random_ratio(1, 40));
        let length = rng.random_range(around.saturating_sub(beat - 1)..around + beat);
        // Starts lie just before the ends of bursts and of pages, and before a carry into bit 32.
        let mut start = |lane| {
            let beats = [1, 2, 16, 17, 33, PAGE_BYTES / beat][rng.random_range(0..6)];
            (index + 1) * SLOT_BYTES - beats * beat + lane
        };
        let lane = index / 2 % beat;
        let local = LOCAL - 8 * SLOT_BYTES + start(lane);
        let far_lane = index / 2 / beat * stride + lane / stride % stride;
        let remote = REMOTE + ((index % entries) << 32) + start(far_lane);
        Copy {
            engine: 0,
            is_pull: index % 2 == 1,
            local,
            remote,
            length,
        }
    });
    let count = run_all(&mut bench, copies.collect())?;
    Ok(format!("{count} copies in {} clocks", bench.close()?))
}

pub(super) fn contention(cx: &Context) -> Result<String> {
    let mut bench = HubBench::looped(cx, Memory::new(cx.seed()), 1)?;
    let all = bench.all_links();
    let entries = map_all(&mut bench, |index| {
        ([0xF, 0x3, 0xC, 0xE, 0x5, 0x1, 0x3F, 0x38][index % 8] & all).max(1)
    })?;
    let pages: Vec<_> = (0..16)
        .map(|page| REMOTE + ((page % entries) << 32) + page * PAGE_BYTES)
        .collect();
    bench.near.driver.moved_pages = pages
        .iter()
        .map(|&page| (page, Some(page - REMOTE + FAR)))
        .collect();
    // The model could not tell a manager's flush from a push's that is due at the same time.
    bench.near.driver.mix = Some(Mix {
        flushes: 0,
        most_beats: 32,
        ..Mix::everything(pages, cx.config())
    });
    let mut rng = cx.rng("copies");
    let behaviours = [
        Behaviour::hostile(),
        Behaviour {
            depth: 1,
            waits_for_valid: true,
            ..Behaviour::default()
        },
    ];
    let mut count = 0;
    for (behaviour, paces) in behaviours.iter().zip([Paces::RANDOM, Paces::default()]) {
        bench.set_behaviour(behaviour);
        bench.near.driver.manager.paces = paces;
        let copies = (count as u64 + 2..).take(12).map(|index| Copy {
            engine: 0,
            is_pull: rng.random(),
            local: LOCAL + index * SLOT_BYTES + rng.random_range(0..PAGE_BYTES),
            remote: REMOTE
                + ((index % entries) << 32)
                + index * SLOT_BYTES
                + rng.random_range(0..PAGE_BYTES),
            length: rng.random_range(1..4 * PAGE_BYTES),
        });
        count += run_all(&mut bench, copies.collect())?;
    }
    let accesses = bench.near.driver.finished();
    Ok(format!(
        "{count} copies and {accesses} accesses in {} clocks",
        bench.close()?
    ))
}

/// The offsets at which local and far memory answer with an error.
const BAD_LOCAL: u64 = 0x10_0000;
const BAD_FAR: u64 = 0x20_0000;

pub(super) fn errors(cx: &Context) -> Result<String> {
    // The pieces that a mover may finish after an error.
    let most_begun = 2 * u64::from(cx.config().row_flits()) + 3;
    let long = (most_begun + 7) * PAGE_BYTES;
    let mut memory = Memory::new(cx.seed());
    memory.set_fault(LOCAL + BAD_LOCAL..=LOCAL + BAD_LOCAL + 15, SLVERR);
    memory.set_fault(FAR + BAD_FAR..=FAR + BAD_FAR + 15, DECERR);
    let mut bench = HubBench::looped(cx, memory, 1)?;
    for is_pull in [false, true] {
        let entry = widest_gang(cx.config());
        bench.set_entry(0, gang(bench.all_links()))?;
        bench.copy(copy_at(1 << 32, 0, is_pull), 0)?;
        bench.copy(copy_at(1 << 32, 1, is_pull), UNMAPPED)?;
        bench.copy(copy_at((1 << 32) - 9, 10, is_pull), UNMAPPED)?;
        bench.copy(copy_at(2, u32::MAX.into(), is_pull), UNMAPPED)?;
        bench.copy(copy_at((1 << 32) - 9, 9, is_pull), 0)?;
        for (bad, expected) in [
            (BAD_LOCAL, LOCAL_ERROR),
            (BAD_FAR, failed_link(entry.link_for(FAR + BAD_FAR))),
        ] {
            for (before, length) in [(0, 1), (300, 301), (5000, 9000)] {
                let skew = if before == 5000 { 7 } else { 0 };
                let copy = copy_at(bad - before, length, is_pull);
                bench.copy(
                    Copy {
                        local: copy.local + skew,
                        ..copy
                    },
                    expected,
                )?;
            }
            bench.copy(copy_at(bad - 100, 100, is_pull), 0)?;
        }

        // A read that fails early ends the copy early, and a second START changes nothing.
        bench.set_entry(0, gang(1))?;
        let (bad, tail) = if is_pull {
            (BAD_FAR, LOCAL + BAD_FAR)
        } else {
            (BAD_LOCAL, FAR + BAD_LOCAL)
        };
        let before = bench.near.m_axi[0].beats_read;
        let running = bench.start(copy_at(bad - 64, long, is_pull))?;
        let [.., start, _] = registers::engine(0);
        bench.write(start, PULL)?;
        let old = bench.near.memory.line(tail);
        ensure!(
            bench.finish(running)? != 0 && bench.near.memory.line(tail) == old,
            "failed data was copied"
        );
        let bytes = (bench.near.m_axi[0].beats_read - before) * bench.bridge().bytes();
        ensure!(
            bytes <= 64 + most_begun * PAGE_BYTES,
            "a copy whose read fails after 64 bytes reads {bytes}, which is over {most_begun} more pieces"
        );
    }
    fail_on_each_engine_and_link(&mut bench)?;
    Ok(format!("{} clocks", bench.close()?))
}

/// Each bit of each engine's `STATUS` is set alone, and by both movers of each link.
fn fail_on_each_engine_and_link(bench: &mut HubBench) -> Result<()> {
    for link in 0..bench.links() {
        bench.set_entry(0, gang(1 << link))?;
        for engine in 0..bench.engines() {
            let on_engine = |offset, is_pull| Copy {
                engine,
                ..copy_at(offset, 1, is_pull)
            };
            for is_pull in [false, true] {
                bench.copy(on_engine(BAD_FAR, is_pull), failed_link(link))?;
                bench.copy(on_engine(BAD_LOCAL, is_pull), LOCAL_ERROR)?;
            }
            if link == 0 {
                bench.copy(on_engine(1 << 32, engine % 2 == 1), UNMAPPED)?;
            }
        }
    }
    Ok(())
}

pub(super) fn rate(cx: &Context) -> Result<String> {
    const WARM_UP: u64 = 400;
    const WINDOW: u64 = 2048;
    let config = cx.config();
    if config.replay_flits().min(config.rx_buffer_flits()) < 512 * config.row_flits()
        || config
            .hub()
            .copy_buffer_flits()
            .min(config.read_buffer_flits())
            < 256 * config.row_flits()
    {
        return Err(skip("the buffers are too small to fill the links"));
    }
    needs(
        outlasts_round_trip(config),
        "a replay_timeout above the round trip",
    )?;
    let mut bench = HubBench::looped(cx, Memory::new(cx.seed()), 1)?;
    let entry = widest_gang(cx.config());
    bench.set_entry(0, gang(bench.all_links()))?;
    let links = entry.members().len() as u64;
    let mut shares = Vec::new();
    for is_pull in [false, true] {
        let copy = copy_at(0, links * 12 * 256 * bench.bridge().bytes(), is_pull);
        let running = bench.start(copy)?;
        bench.run(bench.clocks_of(WARM_UP) + 2 * bench.gears_clocks())?;
        let mut beats = 0;
        for _ in 0..bench.clocks_of(WINDOW) {
            bench.run(1)?;
            beats += bench
                .near
                .m_axi
                .iter()
                .filter_map(|side| side.cycle.w.taken())
                .count();
        }
        ensure!(bench.finish(running)? == 0, "{copy:x?} fails");
        shares.push(beats as f64 / (links * WINDOW) as f64);
    }
    let summary = format!(
        "{links} links: push {:.3}, pull {:.3}",
        shares[0], shares[1]
    );
    // On a loopback cable, a pull's requests share the wire with its data: a row beside 16 beats and their headers.
    let pull_is_slow = takes_turns(config) && shares[1] <= 0.88;
    ensure!(shares[0] > 0.93 && !pull_is_slow, "too slow: {summary}");
    bench.close()?;
    Ok(summary)
}
