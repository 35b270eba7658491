//! One Verilated `nvl_link`, with its agents and its checker.

use anyhow::Result;
use rand::prelude::*;

use super::flow::Flow;
use super::streams::VcStreams;
use crate::agents::{Agent, AxiLite};
use crate::bench::{Chip, Timeline};
use crate::link::check::{Audit, Counter, StreamPins, WireChecker};
use crate::link::model::MAX_VCS;
use crate::runner::Rng;

pub(crate) struct RtlEnd {
    pub chip: Chip,
    pub checker: WireChecker,
    /// How often `peer_reset` has pulsed. A fast `clk` can do so between two steps.
    pub pulses: u64,
    pub(super) management: AxiLite,
    vcs: Vec<VcStreams>,
}

impl RtlEnd {
    pub fn new(chip: Chip, rng: &mut Rng) -> Result<Self> {
        let config = chip.config();
        Ok(Self {
            checker: WireChecker::with_streams(config),
            management: AxiLite::of_top(&chip, Rng::from_rng(rng))?,
            vcs: (0..config.vcs() as usize)
                .map(|vc| VcStreams::new(&chip.model, vc, rng))
                .collect::<Result<_>>()?,
            pulses: 0,
            chip,
        })
    }

    pub fn set_phy_down(&mut self, down: bool) {
        self.chip.set_phy_down(0, down);
    }

    pub fn has_rx_clk(&self) -> bool {
        self.chip.has_rx_clk()
    }

    /// Whether a partner's faster clock can overflow its receiver. Narrow transceivers on `clk` leave clocks to spare.
    pub fn can_overflow(&self) -> bool {
        let config = self.chip.config();
        self.has_rx_clk() && (config.tx_clock() || !config.has_gears())
    }

    pub fn streams_are_idle(&self) -> bool {
        self.vcs.iter().all(VcStreams::is_idle)
    }

    pub fn counters(&self) -> Vec<Counter> {
        self.checker.counters(self.chip.config())
    }

    pub(super) fn audit(&self) -> Audit {
        self.checker.audit(self.chip.config())
    }

    /// Drives and checks the pins before the edges of this instant, which [`Chip::tick`] then gives.
    pub(super) fn edge(
        &mut self,
        timeline: &Timeline,
        flows: &mut [Flow; 2],
        routes: [usize; 2],
    ) -> Result<()> {
        let was_in_reset = self.chip.is_in_reset();
        let mut checked = Ok(());
        let user_clock_rises = self.chip.begin_clock(timeline);
        if self.chip.link_clock_rises(0, timeline) {
            checked = self.checker.link_clock(self.chip.pins(0));
        }
        if user_clock_rises && checked.is_ok() {
            checked = match self.chip.is_in_reset() {
                true => self.clock_in_reset(was_in_reset, &mut flows[routes[0]]),
                false => self.clock(flows, routes),
            };
        }
        checked
    }

    /// The streams abandon their packets, as a design that shares the link's reset would.
    #[cold]
    fn clock_in_reset(&mut self, was_in_reset: bool, outgoing: &mut Flow) -> Result<()> {
        if !was_in_reset {
            let model = &mut self.chip.model;
            self.vcs.iter_mut().for_each(|vc| vc.reset(model));
            self.management.reset(model);
            outgoing.sender_restarted();
        }
        self.check()
    }

    fn clock(&mut self, flows: &mut [Flow; 2], routes: [usize; 2]) -> Result<()> {
        let model = &mut self.chip.model;
        for vc in &mut self.vcs {
            vc.drive(model, flows, routes);
        }
        self.management.drive(model);
        model.settle();
        self.management.observe(model)?;
        for vc in &mut self.vcs {
            vc.observe(model)?;
        }
        self.check()?;
        for vc in &mut self.vcs {
            vc.complete(flows, routes)?;
        }
        if self.chip.peer_resets(0) {
            self.pulses += 1;
            flows[routes[0]].sender_restarted();
        }
        Ok(())
    }

    fn check(&mut self) -> Result<()> {
        let mut streams = [StreamPins::default(); MAX_VCS];
        for (pins, vc) in streams.iter_mut().zip(&self.vcs) {
            *pins = vc.pins();
        }
        self.checker
            .clock(self.chip.pins(0), &streams[..self.vcs.len()])
    }
}
