//! The management port, failed links and spare VCs.

use anyhow::{Context as _, Result, ensure};

use super::{FAR, REMOTE, copy_at, gang, widest_gang};
use crate::agents::{Access, Managed, Memory, OKAY, PAGE_BYTES, Pace, SLVERR};
use crate::bench::{Registers, Rig};
use crate::bridge::testbench::registers::{COUNTERS, IRQ_STATUS, LINK_ID, PAGE_BITS, TIMEOUT};
use crate::hub::model::Copy;
use crate::hub::registers::{
    self, BUSY, COPY_DONE, COPY_IRQ_ENABLE, DRAIN_TIMEOUT, INFO, LINKS_DRAINING, LINKS_IRQ,
    LINKS_TIMED_OUT, LINKS_UP, PARTNERS, failed_link,
};
use crate::hub::testbench::HubBench;
use crate::link::Outage;
use crate::regs::NVL_TIMEOUT;
use crate::runner::{Context, needs};

pub(super) fn registers(cx: &Context) -> Result<String> {
    let mut memory = Memory::new(cx.seed());
    memory.set_fault(FAR..=FAR, SLVERR);
    let mut bench = HubBench::looped(cx, memory, 1)?;
    bench.near.driver.reference = None;
    check_layout(&mut bench)?;
    check_link_pages(&mut bench)?;
    check_copy_interrupts(&mut bench)?;
    let (links, entries, engines) = (bench.links(), bench.near.check.map.len(), bench.engines());
    bench.close()?;
    Ok(format!(
        "{links} links, {entries} entries, {engines} engines"
    ))
}

/// The reset values, writable bits and unmapped offsets of the hub's own page.
fn check_layout(bench: &mut HubBench) -> Result<()> {
    let (links, entries, engines) = (bench.links(), bench.near.check.map.len(), bench.engines());
    let (all, timeout) = (bench.all_links(), bench.config().axi().timeout());
    bench.expect(INFO, (links | entries << 8 | engines << 16) as u32)?;
    for (offset, value) in [
        (LINKS_UP, all),
        (LINKS_TIMED_OUT, 0),
        (LINKS_IRQ, 0),
        (COPY_DONE, 0),
        (LINKS_DRAINING, 0),
    ] {
        bench.expect(offset, value)?;
    }
    bench.expect_writable(COPY_IRQ_ENABLE, 0, (1 << engines) - 1)?;
    bench.expect_writable(PARTNERS, 0, 0x7777_7777 >> (32 - 4 * links))?;
    bench.expect_writable(DRAIN_TIMEOUT, timeout, u32::MAX)?;
    for [base, far, size, links] in (0..entries).map(registers::entry) {
        for (offset, mask) in [
            (base, PAGE_BITS),
            (base + 4, u32::MAX),
            (far, PAGE_BITS),
            (far + 4, u32::MAX),
            (size, 0x3F),
            (links, all),
        ] {
            bench.expect_writable(offset, 0, mask)?;
        }
    }
    for [local, remote, length, _, status] in (0..engines).map(registers::engine) {
        [local, local + 4, remote, remote + 4, length]
            .into_iter()
            .try_for_each(|offset| bench.expect_writable(offset, 0, u32::MAX))?;
        bench.expect(status, 0)?;
    }
    for offset in [
        0x018,
        0x118,
        registers::entry(entries)[0],
        registers::engine(engines)[0],
        0xFFC,
        0x1FFC,
        registers::link(links),
        0x7FFC,
    ] {
        bench.expect_unmapped(offset)?;
    }
    Ok(())
}

/// Each bit of the data and of the address reaches a link's registers.
fn check_wires_to_page(bench: &mut HubBench, link: usize) -> Result<()> {
    /// Any two bits differ in one of these.
    const STRIPES: [u32; 5] = [0x5555_5555, 0x3333_3333, 0x0F0F_0F0F, 0x00FF_00FF, 0xFFFF];
    let page = registers::link(link);
    for value in STRIPES.into_iter().flat_map(|it| [it, !it]) {
        bench.write(page + TIMEOUT, value)?;
        bench.expect(page + TIMEOUT, value)?;
    }
    let neighbours = |offset: u32| (2..12).map(move |bit| offset ^ 1 << bit);
    for offset in [0, TIMEOUT, COUNTERS[0]].into_iter().flat_map(neighbours) {
        if bench.access(registers::link(0) + offset, None)?.is_okay() {
            let value = bench.read(page + offset)?;
            ensure!(
                offset == 0 || value != LINK_ID,
                "{offset:#x} of link {link} reads as its ID"
            );
        } else {
            bench.expect_unmapped(page + offset)?;
        }
    }
    Ok(())
}

/// Each link has a page and an interrupt of its own. A write to [`FAR`] must fail.
fn check_link_pages(bench: &mut HubBench) -> Result<()> {
    let links = bench.links();
    // One register of the bridge and one of the link, with another value in each page.
    let marks = |link: usize| {
        [(TIMEOUT, 0x10_0000), (NVL_TIMEOUT, 0x700)]
            .map(|(offset, least)| (registers::link(link) + offset, least + link as u32))
    };
    (0..links).try_for_each(|link| check_wires_to_page(bench, link))?;
    for (offset, value) in (0..links).flat_map(marks) {
        bench.write(offset, value)?;
    }
    for link in 0..links {
        bench.expect(registers::link(link), LINK_ID)?;
        for (offset, value) in marks(link) {
            bench.expect(offset, value)?;
        }
        bench.set_entry(0, gang(1 << link))?;
        bench.expect_status(Access::write(REMOTE, &[0]).posted(), OKAY)?;
        bench.expect_status(Access::flush().at(REMOTE), SLVERR)?;
        bench.expect_irq(true)?;
        bench.expect(LINKS_IRQ, 1 << link)?;
        for (offset, bits) in [(IRQ_STATUS, 1), (COUNTERS[0], u32::MAX)] {
            bench
                .at(0)
                .expect_uncleared(registers::link(link) + offset, bits)?;
        }
        bench.write(registers::link(link) + IRQ_STATUS, u32::MAX)?;
        bench.expect_irq(false)?;
    }
    Ok(())
}

/// Each engine's interrupt is enabled and cleared alone.
fn check_copy_interrupts(bench: &mut HubBench) -> Result<()> {
    for engine in 0..bench.engines() {
        bench.write(COPY_IRQ_ENABLE, !(1 << engine))?;
        let running = bench.start(Copy {
            engine,
            ..copy_at(0x100, 64, engine % 2 == 0)
        })?;
        bench.expect(registers::engine(engine)[4], BUSY)?;
        bench.poll("a copy to end", COPY_DONE, |done| done == 1 << engine)?;
        bench.expect_irq(false)?;
        bench.write(COPY_IRQ_ENABLE, 1 << engine)?;
        bench.expect_irq(true)?;
        bench.at(0).expect_uncleared(COPY_DONE, 1 << engine)?;
        let [.., start, status] = registers::engine(engine);
        bench
            .at(0)
            .expect_unstrobed(start, registers::PUSH, status)?;
        bench.finish(running)?;
        bench.expect_irq(false)?;
    }
    Ok(())
}

pub(super) fn link_removal(cx: &Context) -> Result<String> {
    const BAD: usize = 1;
    const LENGTH: u64 = 12 * PAGE_BYTES;
    let mut bench = HubBench::looped(cx, Memory::new(cx.seed()), 2)?;
    bench.near.driver.reference = None;
    let (all, cable) = (bench.all_links(), bench.channel(BAD).cable());
    bench.set_entry(0, gang(all))?;
    let copies = |round: u64| {
        [0, 1].map(|engine| Copy {
            engine,
            ..copy_at((2 * round + engine as u64) * LENGTH, LENGTH, engine == 1)
        })
    };
    let page_on_bad = (0x1000..)
        .map(|page| page * PAGE_BYTES)
        .find(|offset| widest_gang(cx.config()).link_for(FAR + offset) == BAD)
        .unwrap_or(0);
    let (read, write) = (
        Access::read(REMOTE + page_on_bad, 300),
        Access::write(REMOTE + page_on_bad + 512, &[1; 300]),
    );

    // First the cable comes back in time, and then it does not.
    for (round, timeout, expected) in [(0, 0, 0), (1, 500, failed_link(BAD))] {
        bench.write(registers::link(BAD) + TIMEOUT, timeout)?;
        let running = [
            bench.start(copies(round)[0])?,
            bench.start(copies(round)[1])?,
        ];
        bench.run(300)?;
        bench.channel(BAD).pull(Outage::ClockStopped);
        bench.near.issue(read.clone());
        bench.near.issue(write.clone());
        bench.poll("the link to go down", LINKS_UP, |up| {
            up == all & !(1 << BAD)
        })?;
        if timeout == 0 {
            bench.channel(BAD).plug(cable);
        }
        for running in running {
            let status = bench.finish(running)?;
            ensure!(
                status == expected,
                "a copy over a pulled cable ends with STATUS {status:#x}"
            );
        }
        bench.rest()?;
    }
    ensure!(
        bench.near.driver.statuses == [2, 0, 2, 0],
        "accesses ended with {:?}",
        bench.near.driver.statuses
    );
    bench.expect(LINKS_TIMED_OUT, 1 << BAD)?;
    bench.expect_status(Access::flush().at(REMOTE), SLVERR)?;
    bench.copy(copy_at(page_on_bad, 100, true), failed_link(BAD))?;

    bench.set_entry(0, gang(all & !(1 << BAD)))?;
    copies(1)
        .into_iter()
        .try_for_each(|copy| bench.copy(copy, 0))?;
    for access in [read.clone(), write, Access::flush().at(REMOTE)] {
        bench.expect_status(access, OKAY)?;
    }

    bench.channel(BAD).plug(cable);
    bench.poll("the link to come back", LINKS_TIMED_OUT, |links| links == 0)?;
    bench.rest()?;
    bench.set_entry(0, gang(all))?;
    bench.expect_status(read, OKAY)?;
    copies(2)
        .into_iter()
        .try_for_each(|copy| bench.copy(copy, 0))?;
    Ok(format!("{} clocks", bench.close()?))
}

/// Every cable is pulled, and one link after the other times out.
pub(super) fn timeouts(cx: &Context) -> Result<String> {
    /// For a register to be written or read.
    const MARGIN: u64 = 40;
    let mut bench = HubBench::looped(cx, Memory::new(cx.seed()), 1)?;
    bench.near.driver.reference = None;
    let mut last_up = Vec::new();
    for link in 0..bench.links() {
        bench.write(registers::link(link) + TIMEOUT, 0)?;
        // The stall then begins with the fall, and not with a hunt before it.
        bench.near.chip.set_phy_down(link, true);
        bench.unplug(link)?;
        bench.near.chip.set_phy_down(link, false);
        last_up.push(bench.now());
        bench.expect(LINKS_UP, bench.all_links() & !1 << link)?;
    }
    for (link, last_up) in last_up.into_iter().enumerate() {
        bench.set_entry(0, gang(1 << link))?;
        let running = bench.start(copy_at(0, 1000, link % 2 == 1))?;
        let due = bench.now() + 3 * MARGIN;
        let timeout = (due - last_up) as u32;
        bench.write(registers::link(link) + TIMEOUT, timeout)?;
        for (time, timed_out) in [(due - MARGIN, link), (due + MARGIN / 2, link + 1)] {
            bench.run(time - bench.now())?;
            let down_for = time - last_up;
            bench
                .expect(LINKS_TIMED_OUT, (1 << timed_out) - 1)
                .with_context(|| format!("link {link} has a TIMEOUT of {timeout}, and has been down for {down_for} clocks"))?;
        }
        let (status, expected) = (bench.finish(running)?, failed_link(link));
        ensure!(
            status == expected,
            "a copy whose link times out ends with STATUS {status:#x}, not {expected:#x}"
        );
        bench.expect_status(Access::read(REMOTE, 16), SLVERR)?;
    }
    (0..bench.links()).for_each(|link| bench.channel(link).reconnect());
    bench.poll("the links to come back", LINKS_TIMED_OUT, |links| {
        links == 0
    })?;
    Ok(format!("{} clocks", bench.close()?))
}

pub(super) fn spare_vcs(cx: &Context) -> Result<String> {
    needs(cx.config().vcs() > 2, "a third VC")?;
    let mut bench = HubBench::looped(cx, Memory::new(cx.seed()), 1)?;
    for link in 0..bench.links() {
        bench.near.streams.attach(
            &bench.near.chip.model,
            &format!("link{link}_"),
            cx.config(),
            12,
        )?;
    }
    bench.near.streams.set_sinks(Pace::Random);
    let sent = bench.near.streams.sent.clone();
    bench.run_until("the streams", |bench| {
        bench.near.streams.has_received(&sent)
    })?;
    let beats = bench.near.streams.check(&sent)?;
    bench.close()?;
    Ok(format!("{beats} stream beats"))
}
