//! Closing a window while the target holds accesses that it admitted.

use std::collections::VecDeque;

use anyhow::{Context as _, Result, ensure};
use rtl_gen::Config;

use super::as_configured;
use crate::agents::{Access, Behaviour, Bus, Cycle, Memory, Operation, PAGE_BYTES, Pace};
use crate::bench::{Registers, Rig};
use crate::bridge::model::Window;
use crate::bridge::testbench::registers::{self, DRAINING, TARGET_STATUS};
use crate::bridge::testbench::{Puppet, Testbench};
use crate::runner::{Context, needs};

/// The page of the window that closes, and that of the one that stays open.
const CLOSING: u64 = 0;
const STAYING: u64 = PAGE_BYTES;
/// For `DRAINING` to fall, and for two reads of it.
const LATEST_CLOCKS: u64 = 48;

pub(super) fn window(cx: &Context) -> Result<String> {
    needs(cx.config().axi().windows().len() > 1, "two windows")?;
    let mut bench = Testbench::greeted(cx, &as_configured(cx), &Memory::new(cx.seed()))?;
    bench.expect(TARGET_STATUS, 0)?;
    bench.close_windows()?;
    bench.set_window(1, page(STAYING))?;
    let mut latest = 0;
    let most_writes = admissible_writes(cx.config());
    let mixed = (30, most_writes.min(30));
    for (reads, writes) in [(1, 0), (0, 1), (200, 0), (0, most_writes), mixed] {
        let late = bench
            .close_behind(reads, writes)
            .with_context(|| format!("with {reads} reads and {writes} writes admitted"))?;
        latest = latest.max(late);
    }
    for offset in window_registers(cx.config()) {
        bench
            .rewrite_behind_a_read(offset)
            .with_context(|| format!("after a write to the register at {offset:#x}"))?;
    }
    bench.check_counters()?;
    // The model checks a request as it arrives, and the RTL some clocks later.
    bench.near.check.link.target.suspend();
    if cx.config().axi().atomics() {
        bench.close_within_atomic()?;
    }
    let (mut admitted, rounds) = (0, 40 + 40 * bench.flit_clocks());
    for delay in 0..rounds {
        let came_through = bench
            .close_during_arrival(delay)
            .with_context(|| format!("closing {delay} clocks after the partner sends a write"))?;
        admitted += u64::from(came_through);
    }
    cx.cover("axi/closing/admitted", admitted);
    cx.cover("axi/closing/refused", rounds - admitted);
    Ok(format!(
        "seen low within {latest} clocks of the last access"
    ))
}

/// How many writes of one ID the target checks while none is answered. Any more wait in the link,
/// and meet the closed window.
fn admissible_writes(config: &Config) -> usize {
    const QUEUED: usize = 4;
    let axi = config.axi();
    let is_resized = Bus::of(config) != Bus::of_bridge(config);
    match is_resized {
        true if axi.orders_by_id() || axi.copy_engine() => 16 + QUEUED,
        true => 64 + QUEUED,
        false if axi.orders_by_id() => 32 + QUEUED,
        false => 200,
    }
}

fn window_registers(config: &Config) -> impl Iterator<Item = u32> {
    let windows = config.axi().windows().iter().enumerate();
    windows.flat_map(|(index, window)| {
        let [first, last, access] = registers::window(index);
        let local = window.local().map(|_| registers::window_local(index));
        let pairs = [first, last].into_iter().chain(local);
        pairs.flat_map(|low| [low, low + 4]).chain([access])
    })
}

fn page(address: u64) -> Window {
    Window::open(address..=address + PAGE_BYTES - 1)
}

/// Follows the bursts on `m_axi` to their ends, and counts those to the closing window.
#[derive(Default)]
struct Ends {
    open: [VecDeque<u64>; 2],
    count: usize,
    last_at: u64,
}

impl Ends {
    fn watch(&mut self, cycle: &Cycle, now: u64) {
        let starts = [cycle.ar.taken(), cycle.aw.taken()];
        let ends = [
            cycle.r.taken().is_some_and(|beat| beat.last),
            cycle.b.taken().is_some(),
        ];
        for ((open, start), ends) in self.open.iter_mut().zip(starts).zip(ends) {
            open.extend(start.map(|burst| burst.address));
            if ends && open.pop_front().is_some_and(|address| address < STAYING) {
                (self.count, self.last_at) = (self.count + 1, now);
            }
        }
    }
}

impl Testbench<'_, Puppet> {
    /// Returns how long after the last admitted access `DRAINING` was seen low.
    fn close_behind(&mut self, reads: usize, writes: usize) -> Result<u64> {
        self.set_window(0, page(CLOSING))?;
        self.near.m_axi[0].behaviour = Behaviour {
            depth: 512,
            ..Behaviour::default()
        };
        self.set_answers(Pace::Stopped);
        (0..reads).for_each(|_| self.far.request(Access::read(CLOSING, 32)));
        (0..writes).for_each(|_| self.far.request(Access::write(CLOSING, &[1]).posted()));
        let mut ends = Ends::default();
        let mut quiet = 0;
        self.run_until("the requests to be admitted", |bench| {
            ends.watch(&bench.near.m_axi[0].cycle, bench.now());
            let has_all = bench.near.check.link.target.held() == [reads, writes];
            let is_quiet = has_all && !bench.near.m_axi[0].cycle.has_transfer();
            quiet = if is_quiet { quiet + 1 } else { 0 };
            // With `by_id`, a request is checked only in every other clock.
            quiet > 100 * bench.flit_clocks() + 2 * reads as u64
        })?;
        self.expect(TARGET_STATUS, 0)?;
        self.write(registers::window_access(0), 0)?;
        self.expect(TARGET_STATUS, DRAINING)?;

        self.set_answers(Pace::OneIn(12));
        self.run_until("DRAINING to fall under other traffic", |bench| {
            ends.watch(&bench.near.m_axi[0].cycle, bench.now());
            if bench.far.unanswered(0) < reads + 8 {
                bench.far.request(Access::read(STAYING, 16));
            }
            if bench.far.unanswered(1) < 8 {
                bench.far.request(Access::write(STAYING, &[2]));
            }
            let port = &mut bench.near.management;
            let status = port.response().map(|response| response.data);
            if status != Some(0) && port.is_idle() {
                port.read(TARGET_STATUS);
            }
            status == Some(0)
        })?;
        let (ended, late) = (ends.count, self.now() - ends.last_at);
        ensure!(
            ended == reads + writes && late <= LATEST_CLOCKS,
            "DRAINING is low once {ended} have ended, {late} clocks after the last"
        );
        self.set_answers(Pace::Full);
        self.rest()?;
        Ok(late)
    }

    /// Any write to a window counts, even of the value that it has.
    fn rewrite_behind_a_read(&mut self, offset: u32) -> Result<()> {
        self.set_answers(Pace::Stopped);
        self.far.request(Access::read(STAYING, 16));
        self.run_until("the read", |bench| {
            bench.near.m_axi[0].cycle.ar.taken().is_some()
        })?;
        self.expect(TARGET_STATUS, 0)?;
        let value = self.read(offset)?;
        self.write(offset, value)?;
        self.run(LATEST_CLOCKS)?;
        self.expect(TARGET_STATUS, DRAINING)?;
        self.set_answers(Pace::Full);
        self.rest()
    }

    fn set_answers(&mut self, pace: Pace) {
        let paces = &mut self.near.m_axi[0].behaviour.paces;
        (paces.r, paces.b) = (pace, pace);
    }

    fn close_within_atomic(&mut self) -> Result<()> {
        self.set_window(0, page(CLOSING))?;
        self.set_answers(Pace::Stopped);
        let before = self.near.m_axi[0].bytes_written;
        self.far
            .request(Access::atomic(Operation::Add, CLOSING, 3, 1, 0));
        self.run_until("the atomic's read", |bench| {
            bench.near.m_axi[0].cycle.ar.taken().is_some()
        })?;
        self.write(registers::window_access(0), 0)?;
        self.run(LATEST_CLOCKS)?;
        self.expect(TARGET_STATUS, DRAINING)?;
        self.set_answers(Pace::Full);
        self.rest()?;
        ensure!(
            self.near.m_axi[0].bytes_written == before,
            "an atomic writes after its window has closed"
        );
        self.expect(TARGET_STATUS, 0)
    }

    /// Returns whether a write came through. If so, `DRAINING` must be high until its B.
    fn close_during_arrival(&mut self, delay: u64) -> Result<bool> {
        self.set_window(0, page(CLOSING))?;
        self.set_answers(Pace::Stopped);
        let before = self.near.m_axi[0].bytes_written;
        self.far.request(Access::write(CLOSING, &[3]));
        self.run(delay)?;
        self.write(registers::window_access(0), 0)?;
        let at_once = self.read(TARGET_STATUS)?;
        self.run(100 * self.flit_clocks())?;
        let came_through = self.near.m_axi[0].bytes_written > before;
        ensure!(
            !came_through || at_once == DRAINING,
            "DRAINING is low before a write comes through"
        );
        self.expect(TARGET_STATUS, DRAINING * u32::from(came_through))?;
        self.set_answers(Pace::Full);
        self.run_until("the answer", |bench| bench.far.unanswered(1) == 0)?;
        Ok(came_through)
    }
}
