//! A partner that breaks the protocol.

use anyhow::{Context as _, Result, ensure};

use super::management::take_interrupts;
use super::with_partner;
use crate::link::model::header::Seq;
use crate::link::model::{MARKERS_TO_END_HUNT, MAX_CREDITS, MAX_VCS, TIMEOUTS_FOR_DOWN, crc};
use crate::link::partner::{Manners, Mischief};
use crate::link::testbench::flow::Load;
use crate::link::{Outage, Packet, Side, Testbench};
use crate::regs::*;
use crate::runner::{Context, Scenario};
use crate::sim::Top;

pub(super) fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new(
            "link_impossible",
            "An impossible ACK, marker or credit forces a restart, and is reported",
            impossible,
        )
        .smoke(Top::Link),
        Scenario::new(
            "link_framing",
            "Any wrong CRC bit or a length over 17 starts a hunt, and only 36 markers end it",
            framing,
        )
        .smoke(Top::Link),
        Scenario::new(
            "link_deaf_partner",
            "Replays come at the timeout, and 32 that fail bring the link down",
            deaf_partner,
        )
        .smoke(Top::Link),
    ]
}

fn impossible(cx: &Context) -> Result<String> {
    use Mischief::{AckOffBy, CreditForVc, ExtraCredits, MarkerOffBy, Overdraft, PacketOnVc};
    let mut bench = with_partner(cx, Manners::PROMPT)?;
    let buffer = bench.params.rx_buffer_flits as u64;
    let missing_vcs =
        (bench.params.vcs as u8..MAX_VCS as u8).flat_map(|vc| [PacketOnVc(vc), CreditForVc(vc)]);
    let credits = [ExtraCredits(MAX_CREDITS + 1 - buffer), Overdraft(100)]
        .into_iter()
        .chain(missing_vcs);
    let cases: Vec<_> = [1, 64, 2048, Seq::COUNT - 1]
        .map(|flits| (AckOffBy(flits), NVL_CAUSE_RESTART_BAD_ACK))
        .into_iter()
        .chain([1, 2047].map(|flits| (MarkerOffBy(flits), NVL_CAUSE_RESTART_BAD_MARKER)))
        .chain(credits.map(|mischief| (mischief, NVL_CAUSE_RESTART_BAD_CREDIT)))
        .collect();
    for &(mischief, cause) in &cases {
        provoke(&mut bench, mischief, cause).with_context(|| format!("{mischief:?}"))?;
    }
    bench.finish(cx)?;
    Ok(format!("{} kinds of breach", cases.len()))
}

fn provoke(bench: &mut Testbench, mischief: Mischief, cause: u32) -> Result<()> {
    bench.set_load(Load::MIXED);
    bench.bring_up()?;
    bench.run_flits(200)?;
    bench.drain()?;
    bench.write(Side::A, NVL_IRQ_STATUS, u32::MAX)?;
    if matches!(mischief, Mischief::Overdraft(_)) {
        bench.flow(Side::B).load = Load {
            stalled_vcs: 1,
            ..Load::saturating(1, 7)
        };
    }
    let before = bench.counts(Side::A).restarts;
    bench.partner().misbehave(mischief);
    bench.run_until("a restart", |bench| bench.counts(Side::A).restarts > before)?;
    bench.partner().go_down();
    let causes =
        NVL_CAUSE_RETRAIN_RESTART << NVL_CAUSE_RETRAIN_SHIFT | cause << NVL_CAUSE_RESTART_SHIFT;
    bench.expect(Side::A, NVL_CAUSE, u32::MAX, causes)?;
    let events = NVL_IRQ_STATUS_PROTOCOL_ERROR_MASK
        | NVL_IRQ_STATUS_RESTART_MASK
        | NVL_IRQ_STATUS_LINK_DOWN_MASK;
    bench.pull(Side::B, Outage::Silence);
    take_interrupts(bench, events)?;
    bench.channel(Side::B).reconnect();
    Ok(())
}

fn framing(cx: &Context) -> Result<String> {
    let mut bench = with_partner(cx, Manners::PROMPT)?;
    let hunts = |bench: &mut Testbench| bench.rtl(Side::A).checker.is_hunting();
    for mischief in (18..32)
        .map(Mischief::Length)
        .chain((0..crc::BITS).map(Mischief::CrcBit))
    {
        bench.drain()?;
        bench.partner().misbehave(mischief);
        bench.run_until("a hunt", hunts)?;
    }
    for markers in [MARKERS_TO_END_HUNT - 1, MARKERS_TO_END_HUNT] {
        bench.drain()?;
        bench.partner().misbehave(Mischief::FewMarkers(markers));
        bench.spoil_a_flit(Side::B)?;
        // Long enough for one replay, and too short for a second.
        bench.run_flits(120)?;
        ensure!(
            hunts(&mut bench) == (markers < MARKERS_TO_END_HUNT),
            "{markers} markers are miscounted"
        );
    }
    // The most credits that a partner may give.
    bench.drain()?;
    let extra = MAX_CREDITS - bench.params.rx_buffer_flits as u64;
    bench.partner().misbehave(Mischief::ExtraCredits(extra));
    bench.run_until("2048 credits", |bench| {
        bench.rtl(Side::A).checker.credits(0) == MAX_CREDITS
    })?;
    bench.run(100)?;
    bench.audit(Side::A)?;
    ensure!(
        bench.counts(Side::A).restarts == 0,
        "{MAX_CREDITS} credits cause a restart"
    );
    bench.reset(Side::B);
    bench.conclude(cx)
}

fn deaf_partner(cx: &Context) -> Result<String> {
    let mut bench = with_partner(cx, Manners::PROMPT)?;
    let flit_clocks = bench.params.geometry.flit_clocks;
    bench.drain()?;
    bench.write(Side::A, NVL_TIMEOUT, 100)?;
    for round in 0..2 {
        let before = bench.counts(Side::A).replays;
        bench.partner().manners.acknowledges = false;
        bench.send(Side::A, Packet::new(0, round, &[]))?;
        bench.go_down(Side::A)?;
        let replays = bench.counts(Side::A).replays - before;
        let expected = u64::from(TIMEOUTS_FOR_DOWN);
        ensure!(
            (expected - 1..=expected).contains(&replays),
            "the link goes down after {replays} replays"
        );
        bench.expect(
            Side::A,
            NVL_CAUSE,
            NVL_CAUSE_RETRAIN_MASK,
            NVL_CAUSE_RETRAIN_REPLAYS_FAILED,
        )?;
        bench.partner().manners.acknowledges = true;
        bench.partner().go_down();
        bench.drain()?;
    }
    // The time between replays follows the register flit for flit.
    let mut overheads = Vec::new();
    for timeout in [64, 0xAB, 0x154, 0x700] {
        bench.write(Side::A, NVL_TIMEOUT, timeout)?;
        bench.partner().manners.acknowledges = false;
        bench.send(Side::A, Packet::new(0, timeout.into(), &[]))?;
        let mut period = 0;
        for _ in 0..2 {
            let before = bench.counts(Side::A).replays;
            period = bench.run_until("a replay", |bench| bench.counts(Side::A).replays > before)?;
        }
        overheads.push((period / flit_clocks).abs_diff(timeout.into()));
        bench.partner().manners.acknowledges = true;
        bench.drain()?;
    }
    let is_steady = overheads
        .iter()
        .all(|overhead| overhead.abs_diff(overheads[0]) <= 2);
    ensure!(
        is_steady,
        "replays come {overheads:?} flit times after their timeouts"
    );
    bench.conclude(cx)
}
