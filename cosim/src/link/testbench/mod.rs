//! Two link ends, the cables between them and their traffic, all under lockstep.

mod end;
pub(crate) mod flow;
pub(crate) mod registers;
mod rtl_end;
mod streams;
mod user;

use anyhow::{Context as _, Result, bail};
use rand::prelude::*;
use rtl_gen::Config;

use self::end::End;
use self::flow::{Flow, Load};
pub(crate) use self::rtl_end::RtlEnd;
use super::check::tally::Counts;
use super::check::trace::{Role, Transcript};
use super::model::header::{Header, Kind};
use super::model::params::Params;
use super::partner::{Manners, Partner};
use crate::bench::{Arrival, Cable, Channel, Oscillator};
use crate::runner::Context;
use crate::sim::{Model, Spec};

/// A wait for a longer training timeout than this counts as a hang.
const LONGEST_AWAITED_TIMEOUT: u64 = 1 << 20;

/// One end of the link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The first end.
    A,
    /// The second end.
    B,
}

impl Side {
    pub(crate) const BOTH: [Self; 2] = [Self::A, Self::B];

    /// The far end.
    pub fn other(self) -> Self {
        Self::BOTH[1 - self as usize]
    }
}

/// Two `nvl_link`s joined by cables, each checked against the reference models at every clock.
///
/// Every method that advances time returns an error at the first mismatch, or if it waits in vain.
pub struct Testbench {
    ends: [End; 2],
    /// Channels and flows are indexed by their sender.
    channels: [Channel; 2],
    flows: [Flow; 2],
    oscillators: [Oscillator; 2],
    in_loopback: [bool; 2],
    now: u64,
    transcribed_at: u64,
    /// The longest that any wait may take, in clocks.
    patience: u64,
    pub(crate) params: Params,
    pub(crate) rng: SmallRng,
}

impl Testbench {
    fn join(ends: [End; 2], configs: [&Config; 2], mut rng: SmallRng) -> Self {
        let params = Params::of(configs[0]);
        let backlog = params.vcs * params.rx_buffer_flits;
        let flit_times = 8 * backlog as u64 + 40 * params.controls.timeout;
        let mut bench = Self {
            ends,
            channels: configs.map(|config| Channel::new(config, Cable::default(), rng.random())),
            flows: configs.map(|config| Flow::new(config.vcs() as usize, rng.random())),
            oscillators: Default::default(),
            in_loopback: [false; 2],
            now: 0,
            transcribed_at: 0,
            patience: 3 * params.training_timeout.min(LONGEST_AWAITED_TIMEOUT)
                + flit_times * params.geometry.flit_clocks,
            params,
            rng,
        };
        Side::BOTH.into_iter().for_each(|side| bench.reset(side));
        bench
    }

    fn rtl_from(model: Model, spec: &Spec) -> Result<End> {
        Ok(End::Rtl(Box::new(RtlEnd::new(model, &spec.config)?)))
    }

    /// RTL at both ends. `label` gives the bench a seed of its own.
    pub(crate) fn of_rtl(cx: &Context, [a, b]: [&Spec; 2], label: &str) -> Result<Self> {
        let ends = [
            Self::rtl_from(cx.model(a, &format!("a{label}"))?, a)?,
            Self::rtl_from(cx.far_model(b, &format!("b{label}"))?, b)?,
        ];
        Ok(Self::join(ends, [&a.config, &b.config], cx.rng(label)))
    }

    /// RTL at end A, and at end B the Rust partner with the configuration `far`.
    pub(crate) fn of_partner(
        cx: &Context,
        spec: &Spec,
        far: &Config,
        manners: Manners,
    ) -> Result<Self> {
        let mut rng = cx.rng("partner");
        let partner = Partner::new(Params::of(far), manners, rng.random());
        let ends = [
            Self::rtl_from(cx.model(spec, "a")?, spec)?,
            End::Model(Box::new(partner)),
        ];
        Ok(Self::join(ends, [&spec.config, far], rng))
    }

    pub(crate) fn is_rtl(&self, side: Side) -> bool {
        matches!(self.ends[side as usize], End::Rtl(_))
    }

    pub(crate) fn rtl(&mut self, side: Side) -> &mut RtlEnd {
        match &mut self.ends[side as usize] {
            End::Rtl(end) => end,
            End::Model(_) => unreachable!("end {side:?} is the Rust partner"),
        }
    }

    pub(crate) fn partner(&mut self) -> &mut Partner {
        match &mut self.ends[Side::B as usize] {
            End::Model(partner) => partner,
            End::Rtl(_) => unreachable!("end B is RTL"),
        }
    }

    /// The channel on which `from` sends.
    pub(crate) fn channel(&mut self, from: Side) -> &mut Channel {
        &mut self.channels[from as usize]
    }

    /// The packets that `from` sends.
    pub(crate) fn flow(&mut self, from: Side) -> &mut Flow {
        &mut self.flows[from as usize]
    }

    pub(crate) fn set_load(&mut self, load: Load) {
        self.flows
            .iter_mut()
            .for_each(|flow| flow.load = load.clone());
    }

    /// Slows one end's clock. Ends that share a clock stay as they are.
    pub(crate) fn slow_down(&mut self, side: Side, ppm: u32) {
        if self.rtl(Side::A).has_rx_clk() {
            self.oscillators = Default::default();
            self.oscillators[side as usize] = Oscillator::slow_by(ppm);
        }
    }

    pub(crate) fn random_cable(&mut self) -> Cable {
        Cable::with_skew_up_to(self.params.max_skew_bits, &mut self.rng)
    }

    pub(crate) fn plug_random_cables(&mut self) {
        for side in Side::BOTH {
            let cable = self.random_cable();
            self.plug(side, cable);
        }
    }

    /// Leaves the RTL unchecked, to measure what checking costs.
    pub(crate) fn stop_checking(&mut self) {
        for side in Side::BOTH {
            self.rtl(side).in_lockstep = false;
            self.flow(side).is_checked = false;
        }
    }

    pub(crate) fn hold_reset(&mut self, side: Side, clocks: u64) {
        match &mut self.ends[side as usize] {
            End::Rtl(end) => end.reset(clocks),
            End::Model(partner) => {
                partner.reset();
                self.flows[side as usize].sender_restarted();
            }
        }
    }

    pub(crate) fn step(&mut self) -> Result<()> {
        let ticks = self.oscillators.each_mut().map(Oscillator::ticks);
        let errors_before = self.channels.each_ref().map(Channel::bit_errors);
        let mut arrivals = [Arrival::default(); 2];
        for from in (0..2).filter(|&from| ticks[from]) {
            arrivals[1 - from] = self.channels[from].carry(self.ends[from].lane_tx());
        }
        for near in 0..2 {
            let incoming = if self.in_loopback[near] {
                near
            } else {
                1 - near
            };
            let end = &mut self.ends[near];
            if let Err(error) = end.step(
                ticks[near],
                arrivals[near],
                &mut self.flows,
                [near, incoming],
            ) {
                let side = Side::BOTH[near];
                bail!(
                    "end {side:?}: {error}\nend {:?}:\n{}",
                    side.other(),
                    self.ends[1 - near]
                );
            }
            if self.channels[near].bit_errors() != errors_before[near]
                && let End::Rtl(end) = end
            {
                cover_error(end);
            }
        }
        self.now += 1;
        Ok(())
    }

    /// Adds to `transcript` what each end sent in the last step, and any header that it rejected.
    pub(crate) fn transcribe(&mut self, transcript: &mut Transcript) {
        if std::mem::replace(&mut self.transcribed_at, self.now) == self.now {
            return;
        }
        for (side, name) in [(Side::A, "A: "), (Side::B, "B: ")] {
            let checker = &self.rtl(side).checker;
            let clock = checker.now() - 1;
            let rejected = checker
                .received
                .at(clock)
                .filter(|entry| entry.role == Role::Rejected);
            rejected
                .into_iter()
                .chain(checker.sent.at(clock))
                .for_each(|entry| transcript.push(name, entry));
        }
    }

    /// Runs until `happened`, and returns the clocks that this took.
    pub(crate) fn run_until(
        &mut self,
        what: &str,
        mut happened: impl FnMut(&mut Self) -> bool,
    ) -> Result<u64> {
        let start = self.now;
        let delays: usize = self
            .channels
            .iter()
            .map(|channel| channel.cable().delay)
            .sum();
        while !happened(self) {
            let waited = self.now - start;
            if waited > self.patience + 100 * delays as u64 {
                let [a, b] = &self.ends;
                bail!(
                    "hang at clock {}: waited {waited} clocks for {what}\nend A:\n{a}\nend B:\n{b}",
                    self.now
                );
            }
            self.step()?;
        }
        Ok(self.now - start)
    }

    /// Runs until the end's `s_axis` ports have taken every packet that was queued for them.
    pub(crate) fn run_until_accepted(&mut self, side: Side) -> Result<u64> {
        self.run_until("s_axis to accept the queued packets", |bench| {
            bench.flow(side).backlog() == 0 && bench.rtl(side).streams_are_idle()
        })
    }

    /// What the model has counted at an RTL end.
    pub(crate) fn counts(&mut self, side: Side) -> Counts {
        *self.rtl(side).checker.counts()
    }

    fn is_at_rest(&self) -> bool {
        let [a, b] = &self.ends;
        a.is_up()
            && b.is_up()
            && self.flows.iter().all(Flow::is_empty)
            && a.is_at_rest(b.buffer_flits())
            && b.is_at_rest(a.buffer_flits())
    }

    /// Drains the link, checks every counter against the model, and reports what was covered.
    pub(crate) fn finish(&mut self, cx: &Context) -> Result<()> {
        self.set_ber(0.0);
        self.channels
            .iter_mut()
            .for_each(|channel| channel.set_burst_rate(0.0));
        self.drain()?;
        for side in Side::BOTH {
            if self.is_rtl(side) && self.rtl(side).in_lockstep {
                self.audit(side)
                    .with_context(|| format!("end {side:?}, at clock {}", self.now))?;
            }
        }
        self.report(cx);
        Ok(())
    }

    pub(crate) fn report(&mut self, cx: &Context) {
        cx.count("flits", self.flits_delivered());
        cx.count("errors_injected", self.bit_errors());
        cx.count("packets_discarded_by_restarts", self.packets_discarded());
        for end in &mut self.ends {
            let End::Rtl(end) = end else { continue };
            let coverage = std::mem::take(&mut end.checker.tally.coverage);
            coverage
                .points
                .iter()
                .for_each(|(point, &hits)| cx.cover(point, hits));
            for (vc, lengths) in coverage.lengths.iter().enumerate() {
                for (payload, &hits) in lengths.iter().enumerate() {
                    cx.cover(format!("length/{}/vc/{vc}", payload + 1), hits);
                }
            }
        }
    }

    pub(crate) fn packets_delivered(&self) -> u64 {
        self.flows
            .iter()
            .flat_map(|flow| flow.delivered.packets)
            .sum()
    }

    pub(crate) fn flits_delivered(&self) -> u64 {
        self.packets_delivered()
            + self
                .flows
                .iter()
                .flat_map(|flow| flow.delivered.payload_flits)
                .sum::<u64>()
    }

    pub(crate) fn packets_discarded(&self) -> u64 {
        self.flows.iter().map(|flow| flow.discarded).sum()
    }

    pub(crate) fn bit_errors(&self) -> u64 {
        self.channels.iter().map(Channel::bit_errors).sum()
    }
}

/// Notes what kind of flit the channel has just damaged.
fn cover_error(sender: &mut RtlEnd) {
    let checker = &mut sender.checker;
    let point = match checker.sent.at(checker.now() - 1) {
        None if checker.is_training() => "error_in/training",
        None => return,
        Some(entry) => match (entry.role, Header::decode(entry.flit).kind) {
            (Role::Payload, _) => "error_in/payload",
            (Role::Slot, _) => "error_in/slot",
            (Role::ResentHeader, _) => "error_in/resent_header",
            (_, Kind::Idle) => "error_in/idle",
            (_, Kind::Packet) => "error_in/header",
            (_, Kind::Credit) => "error_in/credit",
            (_, Kind::Marker) => "error_in/marker",
        },
    };
    checker.tally.coverage.hit(point);
}
