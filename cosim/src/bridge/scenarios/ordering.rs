//! Flushes, atomics and freedom from deadlock.

use anyhow::{Result, ensure};
use rtl_gen::Config;

use super::{any_bytes, as_configured, playground};
use crate::agents::{Access, Behaviour, Memory, Mix, OKAY, Operation, Pace, Paces};
use crate::bench::Rig;
use crate::bridge::model::RESPONSE_VC;
use crate::bridge::testbench::Testbench;
use crate::link::Params;
use crate::runner::{Context, needs};

pub(super) fn producer_and_consumer(cx: &Context) -> Result<String> {
    const ROUNDS: u64 = 10;
    let mut bench = Testbench::online(cx, cx.config())?;
    bench.far.m_axi[0].behaviour = Behaviour {
        latency: 20..=200,
        ..Behaviour::hostile()
    };
    for round in 0..ROUNDS {
        let (address, message) = (0x4000 + round, any_bytes(1500, &mut bench.rng));
        let has_arrived =
            |bench: &Testbench| bench.far.memory.bytes(address, message.len()) == message;
        for (index, part) in message.chunks(300).enumerate() {
            bench.perform(Access::write(address + 300 * index as u64, part).posted())?;
        }
        ensure!(
            !has_arrived(&bench),
            "the writes were not posted: they landed before their responses"
        );
        bench.expect_status(Access::flush(), OKAY)?;
        ensure!(
            has_arrived(&bench),
            "the flush was answered before the posted writes had landed"
        );
    }
    bench.finish()
}

pub(super) fn atomics(cx: &Context) -> Result<String> {
    const TICKETS: u64 = 300;
    const COUNTER: u64 = 0x7008;
    /// The sum carries through the middle of the word.
    const START: u64 = (1 << 32) - TICKETS / 2;

    needs(cx.config().axi().atomics(), "atomics")?;
    let (memory, mix) = playground(cx, cx.config());
    let mut bench = Testbench::pair(cx, cx.config(), &memory)?;
    bench.perform(Access::write(COUNTER, &START.to_le_bytes()))?;
    bench.far.m_axi[0].behaviour.paces.ar = Pace::Stopped;
    (0..TICKETS).for_each(|_| {
        bench
            .near
            .issue(Access::atomic(Operation::Add, COUNTER, 3, 1, 0))
    });
    bench.run_while_busy(|bench| !bench.near.is_moving())?;
    let [_, most] = bench.near.check.link.session.unanswered();
    bench.far.m_axi[0].behaviour.paces = Paces::RANDOM;
    bench.far.driver.mix = Some(Mix {
        reads: 1,
        writes: 1,
        atomics: 30,
        most_beats: 4,
        ..mix
    });
    bench.run_until("the tickets", |bench| bench.near.driver.manager.is_idle())?;
    let tickets = bench.near.driver.completions.iter().map(|done| done.result);
    ensure!(
        tickets.eq(START..START + TICKETS),
        "the additions did not return consecutive values"
    );
    let sum = bench.perform(Access::read(COUNTER, 8))?.bytes();
    ensure!(
        sum == (START + TICKETS).to_le_bytes(),
        "{TICKETS} additions to {START:#x} give {sum:x?}"
    );
    ensure!(most >= 8, "only {most} atomics were outstanding at once");
    bench.run_until("random atomics", |bench| bench.far.driver.finished() > 600)?;
    Ok(format!("{most} outstanding, {}", bench.finish()?))
}

/// Both ends copy within the far memory, which serves one burst at a time. Each engine issues all
/// its reads and writes at once, holds one beat, and now and then waits for a write's response.
pub(super) fn dma_loop(cx: &Context, config: &Config) -> Result<String> {
    const BURSTS: u64 = 80;
    const BURST_BEATS: u64 = 16;
    const BURST_BYTES: usize = 256;
    const DESTINATION: u64 = 0x10_0000;

    let mut bench = Testbench::online(cx, config)?;
    let data = bench.far.memory.bytes(0, BURSTS as usize * BURST_BYTES);
    for end in bench.ends() {
        end.m_axi[0].behaviour.depth = 1;
        for (address, bytes) in (0..).step_by(BURST_BYTES).zip(data.chunks(BURST_BYTES)) {
            // The reference memory checks that the read returns the data that is written here.
            let write = Access::write(DESTINATION + address, bytes);
            end.issue(Access::read(address, BURST_BYTES));
            end.issue(if address % 0x300 == 0 {
                write.posted()
            } else {
                write
            });
        }
    }
    let mut counts = [[0; 3]; 2];
    bench.run_until("the copies", |bench| {
        let go_if = |may: bool| if may { Pace::Full } else { Pace::Stopped };
        for (end, [read, written, answered]) in bench.ends().into_iter().zip(&mut counts) {
            *read += u64::from(end.s_axi().r.taken().is_some());
            *written += u64::from(end.s_axi().w.taken().is_some());
            *answered += u64::from(end.s_axi().b.taken().is_some());
            let awaits_response =
                read.is_multiple_of(8 * BURST_BEATS) && *answered < *read / BURST_BEATS;
            end.driver.manager.paces.r = go_if(read == written && !awaits_response);
            end.driver.manager.paces.w = go_if(read > written);
        }
        counts.iter().all(|&[.., answered]| answered == BURSTS)
    })?;
    bench.finish()
}

/// A write's response waits behind a read that pauses in mid-packet, which gives way after 32 clocks.
pub(super) fn paused_read(cx: &Context) -> Result<String> {
    const PATIENCE: u64 = 32;
    /// For the packet that gives way to leave, and a slot.
    const MARGIN_FLITS: u64 = 16 + 8;
    let mut bench = Testbench::online(cx, cx.config())?;
    let write = Access::write(0x2000, &any_bytes(16, &mut bench.rng));
    let unhindered = bench.perform(write.clone())?.clocks;
    let for_good = [1, 7, 15, 16, 20].map(|beats| (beats, None));
    // The read goes on just before, as and just after it would give way.
    let briefly = (PATIENCE - 4..PATIENCE + 8).map(|clocks| (3, Some(clocks)));
    for (beats_before_pause, pause) in for_good.into_iter().chain(briefly) {
        let paces = &mut bench.far.m_axi[0].behaviour.paces;
        (paces.r, paces.b) = (Pace::Stopped, Pace::Stopped);
        bench.near.issue(Access::read(0x1000, 512));
        bench.run_while_busy(|bench| !bench.near.is_moving())?;
        bench.near.issue(write.clone());
        bench.run_until("the write", |bench| {
            bench.far.m_axi[0].cycle.w.taken().is_some()
        })?;
        bench.far.m_axi[0].behaviour.paces.r = Pace::Full;
        let mut beats = 0;
        bench.run_until("the read to start", |bench| {
            beats += u32::from(bench.far.m_axi[0].cycle.r.taken().is_some());
            beats == beats_before_pause
        })?;
        let paces = &mut bench.far.m_axi[0].behaviour.paces;
        (paces.r, paces.b) = (Pace::Stopped, Pace::Full);
        if let Some(clocks) = pause {
            bench.run(clocks)?;
        } else {
            let waited = bench.run_until("a write to pass the paused read", |bench| {
                bench.near.s_axi().b.taken().is_some()
            })?;
            // In the smallest buffer the read leaves too few credits, and B waits a round trip for more.
            let params = Params::of(cx.config());
            let spent = params
                .packing
                .beats(beats as usize * params.packing.row_flits);
            let credits_left = (params.rx_buffer_beats() - spent) as u64;
            let round_trips = 1 + u64::from(credits_left < params.packing.credits_to_start());
            let most = round_trips * unhindered + PATIENCE + MARGIN_FLITS * bench.flit_clocks();
            ensure!(
                waited <= most,
                "B comes {waited} clocks after a read paused at beat {beats}, not within {most}"
            );
        }
        bench.far.m_axi[0].behaviour.paces.r = Pace::Full;
        bench.rest()?;
    }
    bench.finish()
}

/// Both ends store a packet whole, so after a quiet time two halves arrive sooner.
pub(super) fn quiet_read(cx: &Context) -> Result<String> {
    needs(cx.config().row_flits() == 1, "a narrow link")?;
    let mut bench = Testbench::greeted(cx, &as_configured(cx), &Memory::new(cx.seed()))?;
    bench.run(100 * bench.flit_clocks())?;
    bench.far.received[RESPONSE_VC].clear();
    bench.request(Access::read(0, 256))?;
    bench.run_until("the answer", |bench| bench.far.unanswered(0) == 0)?;
    let packets = bench.far.received[RESPONSE_VC].iter();
    let beats: Vec<_> = packets.map(|it| it.beats.len()).collect();
    ensure!(beats == [8, 8], "16 beats come in packets of {beats:?}");
    Ok(format!("packets of {beats:?} beats"))
}
