//! Ends whose buses differ, from each other or from the bridge's.

use anyhow::{Context as _, Result, ensure};
use rand::prelude::*;

use super::dead_subordinate::Victim;
use super::recovery::restart_under_traffic;
use super::{Entry, playground, traffic, write_of};
use crate::agents::{
    Access, Burst, Bus, DECERR, FIXED, INCR, Memory, Mix, OKAY, Operation, PAGE_BYTES, SLVERR, WRAP,
};
use crate::bench::Rig;
use crate::bridge::model::{Capabilities, Edition, Field, REQUEST_VC};
use crate::bridge::testbench::Testbench;
use crate::runner::{Context, needs};
use crate::sim::{Spec, Top};

/// Changes to the user's configuration.
const AS_CONFIGURED: &str = "";
const NARROWEST: &str = "axi = { data_width = 32, address_width = 32 }";
const WIDEST: &str = "axi = { data_width = 512, address_width = 40 }";
const OF_64: &str = "axi = { data_width = 64, address_width = 33 }";
const OF_256: &str = "axi = { data_width = 256, address_width = 63 }";
const NARROWEST_BY_ID: &str = "user_clock = true\naxi = { data_width = 32, ordering = 'by-id' }";
const WIDEST_BY_ID: &str = "user_clock = true\naxi = { data_width = 512, ordering = 'by-id' }";

#[rustfmt::skip]
pub(super) const SHORT: &[Entry] = &[
    ("axi_width_narrow_end", "An end of 32 bits against the configured one: traffic, sizes, operations, errors and addresses", |cx| pair(cx, [NARROWEST, AS_CONFIGURED], 6_000, 0)),
    ("axi_width_wide_end", "The same for an end of 512 bits", |cx| pair(cx, [WIDEST, AS_CONFIGURED], 6_000, 0)),
    ("axi_width_32_512", "The same between those two, with restarts", |cx| pair(cx, [NARROWEST, WIDEST], 9_000, 5)),
    ("axi_width_512_512", "The same between two ends of 512 bits", |cx| pair(cx, [WIDEST; 2], 6_000, 0)),
    ("axi_width_capability", "Wide beats go only to a partner whose READY asked for them", capability),
];

#[rustfmt::skip]
pub(super) const LONG: &[Entry] = &[
    ("axi_width_64_256", "Traffic, restarts, sizes, operations, errors and addresses between 64 and 256 bits", |cx| pair(cx, [OF_64, OF_256], 40_000, 10)),
    ("axi_width_soak", "Long traffic and many restarts between 32 and 512 bits", |cx| pair(cx, [NARROWEST, WIDEST], 100_000, 60)),
    ("axi_width_dead_memory", "Memories of 32 and 512 bits die and revive under traffic from the other width", dead_memory),
    ("axi_width_by_id", "Traffic and restarts between 32 and 512 bits, ordered by ID and on clocks of their own", |cx| pair(cx, [NARROWEST_BY_ID, WIDEST_BY_ID], 40_000, 10)),
    ("axi_width_by_id_512_512", "The same between two such ends of 512 bits", |cx| pair(cx, [WIDEST_BY_ID; 2], 40_000, 10)),
];

fn pair(cx: &Context, changes: [&str; 2], clocks: u64, restarts: u32) -> Result<String> {
    let configs = [cx.config_with(changes[0])?, cx.config_with(changes[1])?];
    let fewest_addresses = configs.iter().min_by_key(|it| it.axi().address_width());
    let (memory, mut mix) = playground(cx, fewest_addresses.unwrap_or(&configs[0]));
    let specs = configs.each_ref().map(|it| Spec::new(Top::Axi, it));
    let mut bench = Testbench::pair_of_unlike(cx, specs.each_ref(), &memory)?;
    bench.let_clocks_drift();
    let Testbench {
        bench: clocks_and_cables,
        near,
        far,
        rng,
        ..
    } = &mut bench;
    for chip in [&mut near.chip, &mut far.chip] {
        if chip.config().user_clock() {
            clocks_and_cables.set_user_clock(chip, rng.random_range(0.4..2.5))?;
        }
    }
    traffic::in_phases(&mut bench, &mut mix, clocks)?;
    bench.stop_traffic()?;
    for end in bench.ends() {
        (end.driver.manager.paces, end.m_axi[0].behaviour) = Default::default();
    }
    for _ in 0..2 {
        // Some of the random posted writes have failed.
        bench.perform(Access::flush())?;
        let checked = sizes(&mut bench)
            .and_then(|()| operations(&mut bench))
            .and_then(|()| errors(&mut bench))
            .and_then(|()| addresses(&mut bench));
        let [near, far] = bench.ends().map(|end| end.chip.config().axi().data_width());
        checked.with_context(|| format!("from {near} bits to {far}"))?;
        cx.cover(format!("axi/width/{near}/{far}"), 1);
        bench.swap();
    }
    if restarts > 0 {
        bench.expect_any_losses();
        let mix = Mix {
            most_beats: 48,
            ..mix
        };
        bench.start_traffic(&mix);
        (0..restarts).try_for_each(|round| restart_under_traffic(&mut bench, &mix, round))?;
    }
    bench.finish()
}

/// A page that the playground neither uses nor spoils, unless by chance.
const QUIET_PAGE: u64 = 0x5A5A_5000;

/// The bursts that an access becomes on the far `m_axi`.
fn arrivals(bench: &mut Testbench, access: Access) -> Result<Vec<Burst>> {
    bench.far.m_axi[0].log = Some(Vec::new());
    bench.near.issue(access);
    bench.run_until("an access to be answered", |bench| {
        bench.near.driver.manager.is_idle()
    })?;
    Ok(bench.far.m_axi[0].log.take().unwrap_or_default())
}

/// Compares `s_axi` with the far `m_axi`, with no model in between.
fn sizes(bench: &mut Testbench) -> Result<()> {
    let [near, far] = bench.ends().map(|end| Bus::of(end.chip.config()));
    let editions = bench.ends().map(|end| end.check.link.edition);
    let short = (0..=near.size).flat_map(|size| [INCR, WRAP, FIXED].map(|kind| (size, kind, 4)));
    // No conversion may pack these, so the high bits of their lengths reach the bridge.
    let long = [33, 65, 129, 256].map(|beats| (0, INCR, beats));
    for (size, kind, beats) in short.chain(long) {
        let burst = Burst {
            address: QUIET_PAGE + (3 << size),
            beats,
            size,
            kind,
            ..Burst::default()
        };
        let read = Access::read_of(burst);
        for access in [write_of(burst, &mut bench.rng), read] {
            let arrived = arrivals(bench, access)?;
            let expected = size.min(far.size);
            let beats = |it: &Burst| {
                (0..it.beats)
                    .map(|beat| it.beat_address(beat))
                    .collect::<Vec<_>>()
            };
            let parts = |address| (address..address + (1 << size)).step_by(1 << expected);
            ensure!(
                arrived.iter().all(|it| it.size == expected)
                    && arrived
                        .iter()
                        .flat_map(beats)
                        .eq(beats(&burst).into_iter().flat_map(parts)),
                "{burst:x?} does not arrive in beats of size {expected}: {arrived:x?}"
            );
            let stays_whole = burst.beats <= 16
                && size <= far.min(bench.bridge()).size
                && editions == [Edition::Current; 2];
            ensure!(
                !stays_whole || arrived == [burst],
                "{burst:x?} arrives as {arrived:x?}"
            );
        }
    }
    Ok(())
}

/// Sums and swaps in every lane of the widest bus, checked by their values.
fn operations(bench: &mut Testbench) -> Result<()> {
    let near = Bus::of(bench.config());
    let has_atomics = bench.far.chip.config().axi().atomics();
    for size in (2..=near.size.min(3)).filter(|_| has_atomics) {
        let mask = u64::MAX >> (u64::BITS - (8 << size));
        for address in (QUIET_PAGE..QUIET_PAGE + 64).step_by(1 << size) {
            let [addend, new] = [(); 2].map(|()| bench.rng.random::<u64>() & mask);
            let old = bench.far.memory.number(address, size);
            let sum = old.wrapping_add(addend) & mask;
            let steps = [
                (Operation::Add, addend, 0, old, sum),
                (Operation::CompareAndSwap, new, sum ^ 1, sum, sum),
                (Operation::CompareAndSwap, new, sum, sum, new),
            ];
            for (operation, operand, compare, result, stored) in steps {
                let done =
                    bench.perform(Access::atomic(operation, address, size, operand, compare))?;
                let actual = (
                    done.status,
                    done.result,
                    bench.far.memory.number(address, size),
                );
                ensure!(
                    actual == (OKAY, result, stored),
                    "{operation:?} at {address:#x} gives {actual:x?}, not {result:#x} and {stored:#x}"
                );
            }
        }
    }
    // Operations of several beats are a manager's mistake, but must not upset the conversion.
    for (operation, beats, status) in [(Operation::Flush, 3, OKAY), (Operation::Swap, 5, SLVERR)] {
        let user = operation as u8;
        let burst = Burst {
            beats,
            size: 2,
            user,
            ..Burst::covering(QUIET_PAGE, 1)
        };
        let access = write_of(burst, &mut bench.rng);
        bench.expect_status(access, status)?;
    }
    bench.far.m_axi[0].behaviour.latency = 200..=200;
    bench.expect_status(Access::write(QUIET_PAGE + 5, &[7; 100]).posted(), OKAY)?;
    bench.expect_status(Access::flush(), OKAY)?;
    bench.far.m_axi[0].behaviour.latency = 0..=0;
    ensure!(
        bench.far.memory.bytes(QUIET_PAGE + 5, 100) == [7; 100],
        "a flush is answered before a posted write has landed"
    );
    Ok(())
}

/// An error in the first four bytes of a burst outlives the sound beats and pieces that are merged with it.
fn errors(bench: &mut Testbench) -> Result<()> {
    const PAGE: u64 = QUIET_PAGE + PAGE_BYTES;
    const BEATS: usize = 16;
    let near = Bus::of(bench.config());
    let mut reference = bench.near.driver.reference.take();
    let sizes = [near.size, near.min(bench.bridge()).size];
    for (block, size) in (PAGE..).step_by(PAGE_BYTES as usize / 2).zip(sizes) {
        let address = block + (BEATS as u64 / 2 * (1 << size));
        bench.far.memory.set_fault(address..=address + 3, SLVERR);
        for cache in [0b00, 0b10] {
            let burst = Burst {
                address,
                beats: BEATS,
                size,
                kind: WRAP,
                cache,
                ..Burst::default()
            };
            let write = write_of(burst, &mut bench.rng);
            bench.expect_status(write, SLVERR)?;
            bench.expect_status(Access::read_of(burst), SLVERR)?;
        }
    }
    // The reference memory knows errors only by whole lines, so it was left out.
    if let Some(reference) = &mut reference {
        reference
            .memory
            .write(PAGE, &bench.far.memory.bytes(PAGE, PAGE_BYTES as usize));
    }
    bench.near.driver.reference = reference;
    Ok(())
}

/// The highest page that both ends have is reached. No address bit beyond the far bus is dropped.
fn addresses(bench: &mut Testbench) -> Result<()> {
    let [near, far] = bench
        .ends()
        .map(|end| end.chip.config().axi().address_width());
    let highest = u64::MAX >> (u64::BITS - near.min(far));
    let arrived = arrivals(bench, Access::read(highest, 1))?;
    ensure!(
        arrived.iter().map(|it| it.address).eq([highest]),
        "a read of {highest:#x} arrives as {arrived:x?}"
    );
    let reference = bench.near.driver.reference.take();
    for bit in far..near {
        let address = 1 << bit | PAGE_BYTES;
        for access in [Access::read(address, 1), Access::write(address, &[1])] {
            let arrived = arrivals(bench, access)?;
            let status = bench.near.driver.completions.back().map(|done| done.status);
            ensure!(
                arrived.is_empty() && status == Some(DECERR),
                "an access to {address:#x} gets {status:?}, and arrives as {arrived:x?}"
            );
        }
    }
    if far < near {
        bench.expect_status(Access::write(1 << far, &[1]).posted(), OKAY)?;
        bench.expect_status(Access::flush(), SLVERR)?;
    }
    bench.near.driver.reference = reference;
    Ok(())
}

fn dead_memory(cx: &Context) -> Result<String> {
    let impatient = |bits| {
        cx.config_with(&format!(
            "axi = {{ data_width = {bits}, subordinate_timeout = 2000 }}"
        ))
    };
    let specs = [impatient(32)?, impatient(512)?].map(|it| Spec::new(Top::Axi, &it));
    let mut bench = Testbench::pair_of_unlike(cx, specs.each_ref(), &Memory::new(cx.seed()))?;
    bench.rest()?;
    for _ in 0..2 {
        bench.far.driver.expect_losses();
        let mix = Mix::everything(vec![QUIET_PAGE], bench.config());
        let mut victim = Victim {
            bench: &mut bench,
            registers: 0,
            memory: QUIET_PAGE,
        };
        victim.dies_under_traffic(mix)?;
        bench.swap();
    }
    bench.finish()
}

/// Each session goes by its own READY.
fn capability(cx: &Context) -> Result<String> {
    needs(
        cx.config().row_flits() < 4,
        "a bridge that is narrower than the widest port",
    )?;
    let config = cx.config_with(WIDEST)?;
    let mut bench = Testbench::with_puppet(cx, &Spec::new(Top::Axi, &config), &Memory::new(0))?;
    let wide = Capabilities {
        wide: true,
        ..Capabilities::PLAIN
    };
    let partners = [wide, Capabilities::default(), wide, Capabilities::PLAIN];
    for partner in partners {
        bench.run_until("the link", |bench| bench.near.check.link.target.is_open())?;
        bench.far.send(partner.ready());
        bench.rest()?;
        for size in [5, 6] {
            let burst = Burst {
                size,
                beats: 2,
                ..Burst::covering(0, 1)
            };
            let write = write_of(burst, &mut bench.rng).posted();
            bench.expect_status(write, OKAY)?;
        }
        bench.rest()?;
        let requests = bench.far.received[REQUEST_VC].drain(..);
        let sizes: Vec<_> = requests.map(|it| Field::SIZE.of(&it)).collect();
        ensure!(
            sizes
                == if partner.wide {
                    [5, 6]
                } else {
                    [bench.bridge().size.into(); 2]
                },
            "a partner with {partner:?} gets the sizes {sizes:?}"
        );
        bench.far.link.reset();
        bench.run_until("peer_reset", |bench| {
            !bench.near.check.link.session.is_online()
        })?;
    }
    Ok(format!("{} sessions", partners.len()))
}
