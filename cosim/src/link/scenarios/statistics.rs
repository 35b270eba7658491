//! The counters at their highest rates, across their carries and at their limit.

use anyhow::{Result, ensure};

use super::steps::with_patient_partner;
use super::{needs, on_link};
use crate::link::testbench::flow::Load;
use crate::link::{Side, Testbench};
use crate::runner::{Context, Scenario};
use crate::sim::Spec;

/// The most clocks' worth of events to count. Wider counters cannot be filled in a simulation.
const LONGEST_COUNT_CLOCKS: u64 = 1 << 20;

pub(super) fn scenarios() -> Vec<Scenario> {
    let about = "Counters are read while they count in every clock, to 2^20 or until they saturate";
    vec![on_link("link_counter_limits", about, counter_limits)]
}

pub(super) fn counter_limits(cx: &Context, spec: &Spec) -> Result<String> {
    needs(spec.config.diagnostics(), "diagnostics")?;
    let mut bench = with_patient_partner(cx, spec)?;
    let saturated = 1 << spec.config.counter_bits();
    let goal = (LONGEST_COUNT_CLOCKS / bench.clocks_of(1)).min(saturated);
    // All VCs but the last run out of credits, and count stalls.
    bench.set_load(Load {
        stalled_vcs: !(1 << (bench.params.vcs - 1)),
        ..Load::saturating(u8::MAX, 0)
    });
    let mut counted = 0;
    while counted <= goal {
        read_while_counting(&mut bench)?;
        let counts = bench.counts(Side::A);
        let earlier = std::mem::replace(&mut counted, counts.tx_packets.min(counts.rx_packets));
        ensure!(counted > earlier, "the packets stop after {counted}");
    }
    bench.drain()?;
    bench.audit(Side::A)?;
    bench.case("after the counters were cleared", |bench| {
        bench.clear_counters(Side::A)?;
        bench.set_load(Load::MIXED);
        bench.run_flits(100)?;
        bench.finish(cx)
    })?;
    cx.cover("counter/saturated", u64::from(goal == saturated));
    cx.cover("counter/over_20_bits", goal >> 20);
    Ok(format!("{counted} packets each way"))
}

/// Each counter must lie between the model's values of a little earlier and a little later.
fn read_while_counting(bench: &mut Testbench) -> Result<()> {
    let earlier = bench.rtl(Side::A).counters();
    bench.run_round_trip()?;
    let values = earlier
        .iter()
        .map(|(_, offset, _)| bench.read(Side::A, *offset))
        .collect::<Result<Vec<_>>>()?;
    bench.run_round_trip()?;
    let later = bench.rtl(Side::A).counters();
    for (((name, _, least), (_, _, most)), value) in earlier.iter().zip(&later).zip(values) {
        let (least, most) = (*least.start(), *most.end());
        ensure!(
            (least..=most).contains(&value.into()),
            "{name} reads {value} under load, but should be from {least} to {most}"
        );
    }
    Ok(())
}
