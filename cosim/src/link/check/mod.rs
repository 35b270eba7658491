//! Lockstep: holds one end of a link to the protocol at every clock, from its ports alone.
//!
//! The model acts on each bit as it arrives, and the RTL some clocks later. So the model's state
//! bounds what the RTL may do, and the state of some clocks ago bounds what it must do.

mod arbiter;
mod arrivals;
mod lagging;
mod lanes;
mod link_state;
mod payments;
mod reception;
mod replay;
mod report;
mod sender;
mod sinks;
mod sources;
pub(crate) mod tally;
pub(crate) mod trace;

use std::collections::VecDeque;

use anyhow::{Result, ensure};
use rtl_gen::Config;

use self::lanes::{LaneCheck, Sent};
use self::link_state::LinkState;
use self::reception::Reception;
use self::sender::{CREDITS_TO_START, HIDDEN_FLITS, SenderCheck, Surroundings};
use self::sinks::SinkModel;
use self::sources::SourceModel;
use self::tally::{Counts, Tally};
use self::trace::{Role, Trace};
use super::model::packet::Packet;
use super::model::params::{Controls, Params};
use super::model::phy_receiver::PhyReceiver;
use super::model::{MAX_PAYLOAD_FLITS, MAX_VCS};

/// Clocks by which `ack` and `hunting` may be behind the bits at the receiver.
const RECEIVE_CLOCKS: u64 = 32;
/// Clocks within which an end acts on anything else.
const REACTION_CLOCKS: u64 = 48;
/// Flits that may have left a transmit queue without having been on the wire.
const UNSEEN_FLITS: u64 = (HIDDEN_FLITS + MAX_PAYLOAD_FLITS) as u64;

/// An end's ports before a clock edge.
#[derive(Clone, Copy)]
pub(crate) struct Pins {
    pub rst: bool,
    pub link_up: bool,
    pub lane_tx: u128,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Beat {
    pub data: u128,
    pub last: bool,
}

/// The two streams of one VC before a clock edge.
#[derive(Clone, Copy, Default)]
pub(crate) struct StreamPins {
    pub input: Option<Beat>,
    pub input_ready: bool,
    pub output: Option<Beat>,
    pub output_ready: bool,
}

/// What a checker that cannot see the streams tells its user.
pub(crate) enum Event {
    Sent(Packet),
    Committed(Packet),
    Restart,
}

struct Streams {
    sources: Vec<SourceModel>,
    sinks: Vec<SinkModel>,
}

/// What is known of the data that is arriving.
#[derive(Default)]
struct Arriving {
    flits: u64,
    crc_error_at: Option<u64>,
    /// The clock and bad lanes of the last slot.
    slot: (u64, u8),
}

pub(crate) struct WireChecker {
    params: Params,
    controls: Controls,
    controls_changed_at: u64,
    now: u64,
    in_reset: bool,
    lanes: LaneCheck,
    phy: PhyReceiver,
    arriving: Arriving,
    link: LinkState,
    reception: Reception,
    sender: SenderCheck,
    /// A restart is under way, so the flits up to the end of data follow no rule.
    restarting: bool,
    streams: Option<Streams>,
    events: VecDeque<Event>,
    next_is_first: [bool; MAX_VCS],
    pub tally: Tally,
    pub sent: Trace,
    pub received: Trace,
}

impl WireChecker {
    /// A checker for a link whose streams are hidden inside a larger design.
    pub fn new(config: &Config) -> Self {
        Self::after_reset(Params::of(config), false)
    }

    pub fn with_streams(config: &Config) -> Self {
        Self::after_reset(Params::of(config), true)
    }

    fn after_reset(params: Params, sees_streams: bool) -> Self {
        Self {
            controls: params.controls,
            controls_changed_at: 0,
            now: 0,
            in_reset: true,
            lanes: LaneCheck::new(&params),
            phy: PhyReceiver::new(params.geometry),
            arriving: Arriving::default(),
            link: LinkState::default(),
            reception: Reception::new(params.vcs),
            sender: SenderCheck::new(&params),
            restarting: false,
            streams: sees_streams.then(|| Streams {
                sources: (0..params.vcs).map(SourceModel::new).collect(),
                sinks: (0..params.vcs)
                    .map(|vc| SinkModel::new(vc, params.rx_buffer_flits))
                    .collect(),
            }),
            events: VecDeque::new(),
            next_is_first: [true; MAX_VCS],
            tally: Tally::default(),
            sent: Trace::default(),
            received: Trace::default(),
            params,
        }
    }

    pub fn next_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    pub fn counts(&self) -> &Counts {
        &self.tally.counts
    }

    /// Permits the next fall of `link_up`.
    pub fn expect_link_down(&mut self) {
        self.link.fall.request();
    }

    /// Permits the next restart.
    pub fn expect_restart(&mut self) {
        self.link.restart.request();
        if self.link.up {
            self.link.fall.request();
        }
    }

    pub fn phy_is_down(&mut self) {
        self.link_must_fall("phy_down is high");
    }

    pub fn link_must_fall(&mut self, cause: &'static str) {
        if self.link.up {
            self.link.fall.demand(self.now, cause);
        }
        self.link.fall.excuse(self.now);
    }

    pub fn link_must_restart(&mut self, cause: &'static str) {
        self.link.restart.demand(self.now, cause);
    }

    /// The settings that the end is held to, for a caller who changes its registers.
    pub fn controls(&mut self) -> &mut Controls {
        self.controls_changed_at = self.now;
        &mut self.controls
    }

    pub fn now(&self) -> u64 {
        self.now
    }

    pub fn is_training(&self) -> bool {
        !self.lanes.has_closed()
    }

    pub fn sends_prbs(&self) -> bool {
        self.lanes.sends_prbs()
    }

    /// The credits that the end has for `vc`, once all that arrived has taken effect.
    pub fn credits(&self, vc: usize) -> u64 {
        self.reception.usable.newest().credits[vc] - self.sender.spent[vc]
    }

    /// Flits that have been sent and not acknowledged.
    pub fn outstanding(&self) -> usize {
        self.sender.outstanding()
    }

    pub fn is_hunting(&self) -> bool {
        self.reception.receiver.is_hunting()
    }

    /// Checks one edge of `clk`.
    pub fn clock(&mut self, pins: Pins) -> Result<()> {
        self.clock_with_streams(pins, false, &[])
    }

    pub fn clock_with_streams(
        &mut self,
        pins: Pins,
        peer_reset: bool,
        streams: &[StreamPins],
    ) -> Result<()> {
        let checked = if pins.rst {
            self.reset();
            Ok(())
        } else {
            self.in_reset = false;
            self.check_clock(pins, peer_reset, streams)
        };
        let reported = checked.map_err(|violation| self.report(&violation));
        self.now += 1;
        reported
    }

    fn reset(&mut self) {
        if !self.in_reset {
            let old =
                std::mem::replace(self, Self::after_reset(self.params, self.streams.is_some()));
            (self.now, self.events, self.tally.coverage) =
                (old.now, old.events, old.tally.coverage);
            self.emit(|| Event::Restart);
        }
    }

    fn emit(&mut self, event: impl FnOnce() -> Event) {
        if self.streams.is_none() {
            self.events.push_back(event());
        }
    }

    fn check_clock(&mut self, pins: Pins, peer_reset: bool, streams: &[StreamPins]) -> Result<()> {
        let now = self.now;
        if pins.link_up != self.link.up {
            self.link_changes(pins.link_up)?;
        }
        if self.link.up {
            self.reception
                .advance(now.saturating_sub(self.params.geometry.flit_clocks - 1));
        }
        self.check_streams(streams)?;
        if peer_reset {
            ensure!(
                self.link.restart.perform(now),
                "data link: peer_reset pulses for no reason"
            );
            ensure!(
                !self.link.up,
                "data link: peer_reset pulses while link_up is high"
            );
            self.restart();
        }
        if let Some(sent) = self.lanes.take(pins.lane_tx, self.controls.prbs)? {
            self.check_sent(sent)?;
        }
        if self.sender.replays.may_give_up(now) || self.controls.sleep && self.outstanding() == 0 {
            self.link.fall.excuse(now);
        }
        self.link
            .clock(now, self.lanes.has_closed(), self.phy.takes_data())
    }

    fn link_changes(&mut self, up: bool) -> Result<()> {
        (self.link.up, self.link.since) = (up, self.now);
        if up {
            self.phy.stop_searching();
            self.tally.coverage.hit("training/close_to_up");
            return Ok(());
        }
        ensure!(
            self.link.fall.perform(self.now),
            "PHY: link_up falls for no reason"
        );
        self.tally.counts.retrains += 1;
        self.tally.coverage.hit("training/up_to_down");
        self.end_reception();
        Ok(())
    }

    fn check_streams(&mut self, pins: &[StreamPins]) -> Result<()> {
        let Some(Streams { sources, sinks }) = &mut self.streams else {
            return Ok(());
        };
        let Tally { counts, more, .. } = &mut self.tally;
        let (now, usable) = (self.now, &self.reception.usable);
        for (vc, pins) in pins.iter().enumerate() {
            sources[vc].check_ready(pins.input_ready)?;
            if let Some(beat) = pins.input.filter(|_| pins.input_ready) {
                counts.oversize += u64::from(sources[vc].accept(now, beat));
            }
            sinks[vc].check(now, pins.output, pins.output_ready)?;
            if self.link.up && sources[vc].packets() > 0 {
                let spent = self.sender.spent[vc];
                if usable.newest().credits[vc] <= spent + MAX_PAYLOAD_FLITS as u64
                    && sources[vc].surely_waiting(now).is_some()
                {
                    counts.credit_stalls[vc] += 1;
                } else if usable.certain().credits[vc] < spent + CREDITS_TO_START + UNSEEN_FLITS {
                    more.credit_stalls[vc] += 1;
                }
            }
        }
        let freed = || std::array::from_fn(|vc| sinks.get(vc).map_or(0, SinkModel::freed_at_least));
        self.sender.payments.sample(now, freed);
        Ok(())
    }

    fn check_sent(&mut self, sent: Sent) -> Result<()> {
        match sent {
            Sent::Flit(flit) if !self.restarting => self.check_flit(flit)?,
            Sent::Flit(_) => {}
            Sent::Slot => self.sent.push(self.now, Role::Slot, 0),
            Sent::Message(message) => {
                if self.link.take_message(self.now, message, &self.phy)? {
                    ensure!(
                        self.streams.is_none(),
                        "PHY: the session is dropped without peer_reset"
                    );
                    self.link.restart.perform(self.now);
                    self.restart();
                }
            }
            Sent::ClosingBegins => {
                self.link.closing_sent();
                self.reception.data_begins();
                self.sender.data_begins();
                self.restarting = false;
                self.tally.coverage.hit("training/train_to_close");
            }
            Sent::DataEnded => {
                if self.now > self.link.since + 2 * REACTION_CLOCKS {
                    self.tally.coverage.hit("training/close_to_down");
                }
                self.end_reception();
            }
        }
        Ok(())
    }

    fn check_flit(&mut self, flit: u128) -> Result<()> {
        let now = self.now + 1 - self.params.geometry.flit_clocks;
        let mut end = Surroundings {
            now,
            settled: self.link.up
                && now > self.link.since.max(self.controls_changed_at) + REACTION_CLOCKS,
            params: &self.params,
            controls: &mut self.controls,
            reception: &mut self.reception,
            streams: self.streams.as_mut(),
            tally: &mut self.tally,
        };
        let (role, completes_packet) = self.sender.take(flit, &mut end)?;
        self.sent.push(self.now, role, flit);
        if completes_packet && self.streams.is_none() {
            self.events
                .push_back(Event::Sent(*self.sender.newest_packet()));
        }
        Ok(())
    }

    fn restart(&mut self) {
        self.end_reception();
        let in_doubt = self.reception.in_doubt();
        if let Some(Streams { sources, sinks }) = &mut self.streams {
            sources.iter_mut().for_each(SourceModel::restart);
            sinks
                .iter_mut()
                .zip(in_doubt.flits)
                .for_each(|(sink, flits)| sink.restart(flits));
        }
        let Tally {
            counts,
            fewer,
            more,
            coverage,
        } = &mut self.tally;
        counts.restarts += 1;
        coverage.hit("training/restart");
        fewer.rx_packets += in_doubt.packets;
        fewer.rx_flits += in_doubt.flits.iter().sum::<u64>();
        more.tx_packets += HIDDEN_FLITS as u64;
        more.tx_flits += UNSEEN_FLITS;
        self.reception = Reception::new(self.params.vcs);
        self.sender = SenderCheck::new(&self.params);
        self.link.restarted(self.now);
        self.restarting = true;
        self.next_is_first = [true; MAX_VCS];
        self.emit(|| Event::Restart);
    }
}
