//! A sender's credits at both ends of their range.

use anyhow::{Result, ensure};

use super::on_link;
use super::steps::with_patient_partner;
use crate::link::model::MAX_CREDITS;
use crate::link::partner::Mischief;
use crate::link::testbench::flow::Load;
use crate::link::{Side, Testbench};
use crate::regs::NVL_CAUSE_RESTART_BAD_CREDIT;
use crate::runner::{Context, Scenario};
use crate::sim::Spec;

pub(super) fn scenarios() -> Vec<Scenario> {
    let about = "Each VC spends 2048 credits down to the last, and 2049 force a restart";
    vec![on_link("link_credit_limits", about, credit_limits)]
}

fn credits(bench: &mut Testbench, vc: usize) -> usize {
    bench.rtl(Side::A).checker.credits(vc) as usize
}

/// Credits beyond the longest packet's for which nvl may wait.
fn spare_credits(bench: &Testbench) -> usize {
    bench.params.packing.credits_to_start() as usize - bench.most_beats()
}

fn credit_limits(cx: &Context, spec: &Spec) -> Result<String> {
    let mut bench = with_patient_partner(cx, spec)?;
    let (vcs, most) = (bench.params.vcs, bench.most_beats());
    for vc in 0..vcs {
        bench.case(format!("{MAX_CREDITS} credits on VC {vc}"), |bench| {
            spend_all(bench, vc)
        })?;
        // A count that lags the packets just before would let the longest start too soon.
        let singles = (0..=spare_credits(&bench) + 1).map(|packets| vec![1; packets]);
        for before in singles.chain([vec![2], vec![most]]) {
            for left in most - 1..=most + spare_credits(&bench) {
                let name = format!(
                    "the longest packet on VC {vc}, after packets of {before:?} beats have left {left} credits"
                );
                bench.case(name, |bench| start_with(bench, vc, &before, left))?;
            }
        }
        bench.case(format!("a credit too many on VC {vc}"), |bench| {
            bench.partner().ration(vc, u64::MAX);
            bench.drain()?;
            let extra = Mischief::ExtraCredits { vc, credits: 1 };
            bench.provoke_restart(extra, NVL_CAUSE_RESTART_BAD_CREDIT)?;
            bench.drain()
        })?;
    }
    cx.cover("full/credits", 1);
    bench.conclude(cx)
}

/// Leaves the VC with its last few credits, and a partner that pays no more.
fn spend_all(bench: &mut Testbench, vc: usize) -> Result<()> {
    bench.set_load(Load::NONE);
    bench.partner().ration(vc, 0);
    let held = credits(bench, vc);
    ensure!(held as u64 == MAX_CREDITS, "it has {held}");
    bench.audit_credits(Side::A)?;
    bench.send_beats(Side::A, vc, held - spare_credits(bench))?;
    bench.run_until_delivered(Side::A)?;
    bench.audit_credits(Side::A)
}

/// Queues the packets, and then pays for them all at once.
fn start_with(bench: &mut Testbench, vc: usize, before: &[usize], left: usize) -> Result<()> {
    for &beats in before.iter().chain(&[bench.most_beats()]) {
        bench.send_packet_of(Side::A, vc, beats)?;
    }
    bench.run_until_accepted(Side::A)?;
    let payment = before.iter().sum::<usize>() + left - credits(bench, vc);
    bench.partner().ration(vc, payment as u64);
    bench.run_round_trip()?;
    let lacking = bench.most_beats() + spare_credits(bench) - left;
    bench.partner().ration(vc, lacking as u64);
    bench.run_until_delivered(Side::A)?;
    bench.run_round_trip()
}
