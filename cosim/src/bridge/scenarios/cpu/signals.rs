//! Level signals.

use anyhow::{Result, ensure};
use rand::prelude::*;

use super::{background, online};
use crate::agents::{Access, Data, Memory, Pace};
use crate::bench::Rig;
use crate::bridge::model::{Capabilities, Field, Message, PACKET_FLITS, RESPONSE_VC, Response};
use crate::bridge::scenarios::as_configured;
use crate::bridge::testbench::Testbench;
use crate::runner::{Context, needs};

impl Testbench<'_> {
    /// The clocks until the far end shows these levels.
    fn signal(&mut self, levels: u32) -> Result<u64> {
        self.near.set_signals(levels)?;
        self.run_until("the signals to cross", |bench| {
            bench.far.signals().is_ok_and(|it| it == levels)
        })
    }
}

pub(in crate::bridge::scenarios) fn levels(cx: &Context) -> Result<String> {
    let count = cx.config().axi().signals();
    let all = u32::MAX >> (u32::BITS - count);
    let mut bench = online(cx)?;
    needs(
        bench.near.check.link.session.agreed().signals,
        "a partner with signals",
    )?;
    let mut idle = 0;
    for bit in 0..count {
        idle = idle.max(bench.signal(1 << bit)?);
    }
    bench.signal(0)?;

    // Neither a stopped memory nor read data that waits is in the way.
    bench.near.m_axi[0].behaviour.paces.ar = Pace::Stopped;
    (0..16).for_each(|page| bench.far.issue(Access::read(0x1000 * page, 1024)));
    bench.run(300 * bench.flit_clocks())?;
    bench.signal(all)?;
    bench.near.m_axi[0].behaviour.paces.ar = Pace::Full;
    let mut beats = 0;
    bench.run_until("a read to be under way", |bench| {
        beats += u32::from(bench.near.m_axi[0].cycle.r.taken().is_some());
        beats == 11
    })?;
    bench.near.m_axi[0].behaviour.paces.r = Pace::Stopped;
    bench.signal(0)?;
    bench.signal(all)?;
    bench.near.m_axi[0].behaviour.paces.r = Pace::Full;
    bench.run(100 * bench.flit_clocks())?;
    let busy = bench.signal(0)?;
    bench.rest()?;

    // A change in every clock must not starve the answers.
    bench.start_traffic(&background(cx.config()));
    let enough = bench.far.driver.finished() + 150;
    while bench.far.driver.finished() < enough {
        for end in 0..2 {
            let levels = bench.rng.random();
            bench.ends()[end].set_signals(levels)?;
        }
        bench.run(1)?;
        ensure!(
            bench.now() < 4 * bench.patience(),
            "changing signals starve the answers"
        );
    }
    bench.far.set_signals(all)?;
    bench.signal(all)?;
    bench.calm_down()?;

    bench.with_timeout(|bench| {
        bench.run(1000)?;
        ensure!(
            bench.near.signals()? == all,
            "a pulled cable does not hold the signals"
        );
        bench.near.set_signals(1)?;
        bench
            .run_until("the timeout to clear the signals", |bench| {
                bench.near.signals().is_ok_and(|it| it == 0)
            })
            .map(drop)
    })?;
    for _ in 0..2 {
        let levels = [bench.near.signals()?, bench.far.signals()?];
        ensure!(
            levels == [all, 1],
            "a new session has the signals {levels:x?}"
        );
        bench.reset_far()?;
        bench.rest()?;
    }
    bench.finish()?;
    odd_notices(cx)?;
    Ok(format!(
        "{idle} clocks on an idle link, {busy} among read data"
    ))
}

/// The model says which count, and which are malformed.
fn odd_notices(cx: &Context) -> Result<()> {
    let mut bench = Testbench::with_puppet(cx, &as_configured(cx), &Memory::new(0))?;
    bench.near.set_signals(1)?;
    for kind in [Response::Signals, Response::Doorbells] {
        bench.far.send(kind.notice(u32::MAX));
    }
    bench.far.send(Capabilities::PLAIN.ready());
    bench.rest()?;
    for _ in 0..100 {
        let kind = [Response::Signals, Response::Doorbells][bench.rng.random_range(0..2)];
        let junk = bench.rng.random::<u128>() >> 56 & !Field::KIND.with(u8::MAX);
        let longest = PACKET_FLITS.div_ceil(bench.bridge().lines());
        let beats = vec![Data::ZERO; [0, 0, 1, longest][bench.rng.random_range(0..4)]];
        bench.far.send(Message::new(
            RESPONSE_VC,
            kind.notice(0).user | junk,
            &beats,
        ));
    }
    bench.rest()?;
    if cx.config().axi().doorbells() {
        bench.take_doorbells()?;
    }
    bench.check_counters()
}
