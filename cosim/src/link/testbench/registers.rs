//! The management port, through the generated C header, and the audit of its counters.

use std::ops::RangeInclusive;

use anyhow::{Context as _, Result, ensure};

use super::{RtlEnd, Side, Testbench};
use crate::link::check::tally::{Counts, Tally};
use crate::regs::*;

const WEIGHT_BITS: usize = NVL_WEIGHTS_VC1_SHIFT as usize;

/// The offset of entry `index` of a row of registers.
pub(crate) fn nth(first: u32, index: usize) -> u32 {
    first + 4 * index as u32
}

/// A counter's name, its offset, and the values that the model allows it.
pub(crate) type Counter = (String, u32, RangeInclusive<u64>);

impl RtlEnd {
    pub fn counters(&self) -> Vec<Counter> {
        let Tally {
            counts,
            fewer,
            more,
            ..
        } = &self.checker.tally;
        let limit = u64::MAX >> (64 - self.config.counter_bits());
        let counter = |name: String, offset: u32, count: &dyn Fn(&Counts) -> u64| {
            let (least, most) = (
                count(counts).saturating_sub(count(fewer)),
                count(counts) + count(more),
            );
            (name, offset, least.min(limit)..=most.min(limit))
        };
        let mut counters = vec![
            counter("TX_FLITS".into(), NVL_TX_FLITS, &|c| c.tx_flits),
            counter("TX_PACKETS".into(), NVL_TX_PACKETS, &|c| c.tx_packets),
            counter("RX_FLITS".into(), NVL_RX_FLITS, &|c| c.rx_flits),
            counter("RX_PACKETS".into(), NVL_RX_PACKETS, &|c| c.rx_packets),
            counter("CRC_ERRORS".into(), NVL_CRC_ERRORS, &|c| c.crc_errors),
            counter("REPLAYS".into(), NVL_REPLAYS, &|c| c.replays),
            counter("RETRAINS".into(), NVL_RETRAINS, &|c| c.retrains),
            counter("RESTARTS".into(), NVL_RESTARTS, &|c| c.restarts),
            counter("OVERSIZE".into(), NVL_OVERSIZE, &|c| c.oversize),
        ];
        counters.extend((0..self.config.lanes() as usize).map(|lane| {
            counter(
                format!("LANE_ERRORS{lane}"),
                nth(NVL_LANE_ERRORS0, lane),
                &|c| c.lane_errors[lane],
            )
        }));
        counters.extend((0..self.config.vcs() as usize).map(|vc| {
            counter(
                format!("CREDIT_STALLS{vc}"),
                nth(NVL_CREDIT_STALLS0, vc),
                &|c| c.credit_stalls[vc],
            )
        }));
        counters.retain(|_| self.config.diagnostics());
        counters
    }

    /// Tells the checker what a write is about to change.
    fn announce(&mut self, offset: u32, value: u32) {
        let (checker, has) = (&mut self.checker, |mask: u32| value & mask != 0);
        let has_test_modes = self.config.diagnostics();
        match offset {
            NVL_CONTROL => {
                let controls = checker.controls();
                controls.fast_retry = has(NVL_CONTROL_FAST_RETRY_MASK);
                controls.sleep = has(NVL_CONTROL_SLEEP_MASK);
                controls.prbs = has(NVL_CONTROL_PRBS_MASK) && has_test_modes;
                if controls.prbs {
                    checker.link_must_fall("the PRBS test is on");
                }
            }
            NVL_COMMAND => {
                if has(NVL_COMMAND_RETRAIN_MASK | NVL_COMMAND_RESTART_MASK) {
                    checker.link_must_fall("software asked for it to go down");
                }
                if has(NVL_COMMAND_RESTART_MASK) {
                    checker.link_must_restart("software asked for one");
                }
                if has(NVL_COMMAND_INJECT_ERROR_MASK) && has_test_modes {
                    checker.controls().errors_to_inject += 1;
                }
            }
            NVL_TIMEOUT => checker.controls().timeout = (value & NVL_TIMEOUT_MASK).into(),
            NVL_WEIGHTS => {
                checker.controls().weights =
                    std::array::from_fn(|vc| value >> (vc * WEIGHT_BITS) & NVL_WEIGHTS_VC0_MASK);
            }
            _ => {}
        }
    }
}

impl Testbench {
    /// A write if there is a `value`, or else a read.
    pub(super) fn access(&mut self, side: Side, offset: u32, value: Option<u32>) -> Result<u32> {
        let end = self.rtl(side);
        match value {
            Some(value) => {
                end.announce(offset, value);
                end.management.write(offset, value);
            }
            None => end.management.read(offset),
        }
        self.run_until("the management port to answer", |bench| {
            bench.rtl(side).management.is_idle()
        })?;
        let response = self
            .rtl(side)
            .management
            .response()
            .context("the management port gives no response")?;
        ensure!(
            response.resp == 0,
            "an access to {offset:#x} gets the error response {}",
            response.resp
        );
        Ok(response.data)
    }

    pub(crate) fn write(&mut self, side: Side, offset: u32, value: u32) -> Result<()> {
        self.access(side, offset, Some(value)).map(drop)
    }

    /// Checks the bits of a register that are in `mask`.
    pub(crate) fn expect(
        &mut self,
        side: Side,
        offset: u32,
        mask: u32,
        expected: u32,
    ) -> Result<()> {
        let actual = self.read(side, offset)?;
        ensure!(
            actual & mask == expected,
            "end {side:?}, clock {}: the register at {offset:#05x} reads {actual:#010x}, but its bits {mask:#010x} should be {expected:#010x}",
            self.now
        );
        Ok(())
    }

    pub(crate) fn set_control(&mut self, side: Side, mask: u32, on: bool) -> Result<()> {
        let others = self.read(side, NVL_CONTROL)? & !mask;
        self.write(side, NVL_CONTROL, others | if on { mask } else { 0 })
    }

    pub(crate) fn retrain(&mut self, side: Side) -> Result<()> {
        self.write(side, NVL_COMMAND, NVL_COMMAND_RETRAIN_MASK)
    }

    pub(crate) fn set_weights(&mut self, side: Side, weights: &[u32]) -> Result<()> {
        self.write(
            side,
            NVL_WEIGHTS,
            weights
                .iter()
                .rev()
                .fold(0, |all, weight| all << WEIGHT_BITS | weight),
        )
    }

    /// The checker cannot see a loopback, so from here on only the packets of this end are checked.
    pub(crate) fn set_loopback(&mut self, side: Side, on: bool) -> Result<()> {
        self.rtl(side).in_lockstep = false;
        self.in_loopback[side as usize] = on;
        self.set_control(side, NVL_CONTROL_LOOPBACK_MASK, on)
    }

    /// Clears every counter, in the RTL and in the model. The link must be at rest.
    pub(crate) fn clear_counters(&mut self, side: Side) -> Result<()> {
        for (_, offset, _) in self.rtl(side).counters() {
            self.write(side, offset, 0)?;
        }
        let tally = &mut self.rtl(side).checker.tally;
        (tally.counts, tally.fewer, tally.more) = Default::default();
        Ok(())
    }

    /// Checks the counters and credits of a link at rest against the model.
    pub(crate) fn audit(&mut self, side: Side) -> Result<()> {
        for (name, offset, allowed) in self.rtl(side).counters() {
            let actual = u64::from(self.read(side, offset)?);
            ensure!(
                allowed.contains(&actual),
                "{name} reads {actual}, but the model counts {allowed:?}"
            );
        }
        self.audit_credits(side)
    }

    pub(crate) fn audit_credits(&mut self, side: Side) -> Result<()> {
        let config = &self.rtl(side).config;
        for vc in 0..if config.diagnostics() {
            config.vcs() as usize
        } else {
            0
        } {
            let credits = self.rtl(side).checker.credits(vc);
            self.expect(side, nth(NVL_CREDITS0, vc), u32::MAX, credits as u32)?;
        }
        Ok(())
    }
}
