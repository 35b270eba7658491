//! A partner that breaks the protocol.

use anyhow::{Result, ensure};

use super::management::take_interrupts;
use super::steps::with_patient_partner;
use super::{on_link, with_partner};
use crate::bench::Rig;
use crate::link::model::header::Seq;
use crate::link::model::{MARKERS_TO_END_HUNT, MAX_CREDITS, MAX_VCS, crc};
use crate::link::partner::{Manners, Mischief};
use crate::link::testbench::flow::Load;
use crate::link::{Outage, Side, Testbench};
use crate::regs::*;
use crate::runner::{Context, Scenario};
use crate::sim::{Spec, Top};

pub(super) fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new(
            "link_impossible",
            "An impossible ACK, marker or credit forces a restart, and is reported",
            impossible,
        )
        .smoke(Top::Link),
        on_link(
            "link_framing",
            "Any wrong CRC bit or a length over 17 starts a hunt, and only 36 markers end it",
            framing,
        )
        .smoke(Top::Link),
    ]
}

fn impossible(cx: &Context) -> Result<String> {
    use Mischief::{AckOffBy, CreditForVc, ExtraCredits, MarkerOffBy, Overdraft, PacketOnVc};
    let mut bench = with_partner(cx, Manners::PROMPT)?;
    let buffer = bench.params.rx_buffer_beats() as u64;
    let missing_vcs =
        (bench.params.vcs as u8..MAX_VCS as u8).flat_map(|vc| [PacketOnVc(vc), CreditForVc(vc)]);
    let credits = [
        ExtraCredits {
            vc: 0,
            credits: MAX_CREDITS + 1 - buffer,
        },
        Overdraft {
            vc: 0,
            credits: 100,
        },
    ]
    .into_iter()
    .chain(missing_vcs);
    let cases: Vec<_> = [1, 64, 2048, Seq::COUNT - 1]
        .map(|flits| (AckOffBy(flits), NVL_CAUSE_RESTART_BAD_ACK))
        .into_iter()
        .chain([1, 2047].map(|flits| (MarkerOffBy(flits), NVL_CAUSE_RESTART_BAD_MARKER)))
        .chain(credits.map(|mischief| (mischief, NVL_CAUSE_RESTART_BAD_CREDIT)))
        .collect();
    for &(mischief, cause) in &cases {
        bench.case(format!("{mischief:?}"), |bench| {
            provoke(bench, mischief, cause)
        })?;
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
    if matches!(mischief, Mischief::Overdraft { .. }) {
        bench.flow(Side::B).load = Load {
            stalled_vcs: 1,
            ..Load::saturating(1, 7)
        };
    }
    bench.provoke_restart(mischief, cause)?;
    let events = NVL_IRQ_STATUS_PROTOCOL_ERROR_MASK
        | NVL_IRQ_STATUS_RESTART_MASK
        | NVL_IRQ_STATUS_LINK_DOWN_MASK;
    bench.pull(Side::B, Outage::Silence);
    take_interrupts(bench, events)?;
    bench.channel(Side::B).reconnect();
    bench.drain()
}

pub(super) fn framing(cx: &Context, spec: &Spec) -> Result<String> {
    let mut bench = with_patient_partner(cx, spec)?;
    let hunts = |bench: &mut Testbench| bench.rtl(Side::A).checker.is_hunting();
    for mischief in (18..32)
        .map(Mischief::Length)
        .chain((0..crc::BITS).map(Mischief::CrcBit))
    {
        bench.case(format!("{mischief:?}"), |bench| {
            bench.partner().misbehave(mischief);
            bench.run_until("a hunt", hunts)?;
            bench.drain()
        })?;
    }
    // With it, the end would ask for more markers.
    bench.set_control(Side::A, NVL_CONTROL_FAST_RETRY_MASK, false)?;
    for markers in [MARKERS_TO_END_HUNT - 1, MARKERS_TO_END_HUNT] {
        bench.case(format!("a replay with {markers} markers"), |bench| {
            bench.partner().misbehave(Mischief::FewMarkers(markers));
            bench.spoil_a_flit(Side::B)?;
            bench.run_flits(markers.into())?;
            bench.run_round_trip()?;
            let are_too_few = markers < MARKERS_TO_END_HUNT;
            ensure!(
                hunts(bench) == are_too_few,
                "`hunting` should then be {}",
                u8::from(are_too_few)
            );
            bench.partner().replay();
            bench.drain()
        })?;
    }
    bench.conclude(cx)
}
