//! Lockstep: holds one end of a link to the protocol at every clock, from its ports alone.
//!
//! The model acts on each bit as it arrives, and the RTL some clocks later. So the model's state
//! bounds what the RTL may do, and the state of some clocks ago bounds what it must do.

mod arrivals;
mod clocked;
mod fallback;
mod gears;
mod handshake;
mod lagging;
mod lanes;
mod line_errors;
mod link_state;
mod liveliness;
mod reception;
mod registers;
mod report;
mod rounds;
mod sender;
mod sinks;
mod sources;
pub(crate) mod tally;
pub(crate) mod trace;
mod user_side;

use std::collections::VecDeque;

use anyhow::{Result, anyhow};
use rtl_gen::Config;

use self::fallback::FallbackCheck;
use self::gears::Gears;
pub(crate) use self::gears::TX_STOPPED_CLOCKS;
use self::handshake::HandshakeCheck;
use self::lanes::LaneCheck;
use self::line_errors::LineErrors;
use self::link_state::LinkState;
use self::liveliness::Liveliness;
use self::reception::Reception;
pub(crate) use self::registers::{Audit, Counter, HELD, IDS, PARTNER_ID, WRONG_ID, nth};
use self::sender::SenderCheck;
use self::sinks::SinkModel;
use self::sources::SourceModel;
use self::tally::{Counts, Tally};
use self::trace::Trace;
use self::user_side::UserSide;
use super::model::MAX_VCS;
use super::model::header::Seq;
use super::model::packet::Packet;
use super::model::params::{Controls, Params};
use super::model::phy_receiver::PhyReceiver;
use super::model::training::Message;
use crate::agents::StreamBeat;
use crate::bench::LinkPins;

/// Clocks by which `ack` and `hunting` may be behind the bits at the receiver.
fn receive_clocks(params: &Params) -> u64 {
    32 + params.packing.rows_held()
}

/// The two streams of one VC before a clock edge.
#[derive(Clone, Copy, Default)]
pub(crate) struct StreamPins<'a> {
    pub input: Option<&'a StreamBeat>,
    pub input_ready: bool,
    pub output: Option<&'a StreamBeat>,
    pub output_ready: bool,
}

/// What a checker that cannot see the streams tells its user.
pub(crate) enum Event {
    Sent(Packet),
    Committed(Packet),
}

struct Streams {
    sources: Vec<SourceModel>,
    sinks: Vec<SinkModel>,
}

impl Streams {
    fn new(params: &Params) -> Self {
        let vcs = || 0..params.vcs;
        Self {
            sources: vcs().map(|vc| SourceModel::new(vc, params)).collect(),
            sinks: vcs().map(|vc| SinkModel::new(vc, params)).collect(),
        }
    }
}

/// What is known of the data that is arriving.
#[derive(Default)]
struct Arriving {
    rows: u64,
    /// The partner's nonce as it was known before the first of them.
    earlier_nonce: Option<u32>,
    crc_error_at: Option<u64>,
    /// The errors since the link may have fallen unseen.
    unsure: Counts,
    /// The clock and bad lanes of the last slot.
    slot: (u64, u8),
}

pub(crate) struct WireChecker {
    params: Params,
    controls: Controls,
    /// The last clock in which the controls changed, or `rx_clk` was too slow or too fast.
    disturbed_at: u64,
    now: u64,
    in_reset: bool,
    /// False from a loopback, into which it cannot see, until the next reset.
    pub in_lockstep: bool,
    /// The last clock in which it may have been down although it seemed up.
    unsure_at: u64,
    /// It has lost words of the data that is arriving, through a stop of `clk`.
    is_deafened: bool,
    user: Option<UserSide>,
    gears: Option<Gears>,
    /// Its markers have no identity, so it is held to what the first release does.
    is_first_release: bool,
    lanes: LaneCheck,
    phy: PhyReceiver,
    arriving: Arriving,
    line_errors: LineErrors,
    liveliness: Liveliness,
    link: LinkState,
    handshake: HandshakeCheck,
    fallback: FallbackCheck,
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
            disturbed_at: 0,
            now: 0,
            in_reset: true,
            in_lockstep: true,
            unsure_at: 0,
            is_deafened: false,
            user: UserSide::of(&params, sees_streams),
            gears: Gears::of(&params),
            is_first_release: false,
            lanes: LaneCheck::new(&params),
            phy: PhyReceiver::new(params.geometry, params.first_message()).behind_gears(params.lag),
            arriving: Arriving::default(),
            line_errors: LineErrors::default(),
            liveliness: Liveliness::default(),
            link: LinkState::new(&params),
            handshake: HandshakeCheck::new(params.lag),
            reception: Reception::new(&params),
            fallback: FallbackCheck::new(&params),
            sender: SenderCheck::new(&params, &params.controls),
            restarting: false,
            streams: sees_streams.then(|| Streams::new(&params)),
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

    /// Permits the next restart.
    pub fn expect_restart(&mut self) {
        self.link.restart.request();
        if self.link.up {
            self.link.fall.request();
        }
    }

    pub fn link_must_fall(&mut self, cause: &'static str) {
        if self.link.up {
            self.link.fall.demand(self.now, cause);
        }
        self.link.fall.excuse(self.now);
    }

    pub fn link_must_restart(&mut self, cause: &'static str) {
        // The wire shows only the first restart of a session, and several may share a pulse.
        self.tally.more.restarts += u64::from(self.user.is_some());
        if self.user.is_none() || self.handshake.is_established() && !self.controls.prbs {
            self.link.restart.demand(self.now, cause);
        }
        self.link.restart.excuse(self.now);
    }

    /// Checks a clock in which `rx_reset_req` is high.
    #[cold]
    fn check_reset_request(&self) -> Result<()> {
        if self.link.up
            || self.now + self.params.lag < self.link.since + 4 * self.params.training_timeout
        {
            return Err(self.report(&anyhow!("PHY: rx_reset_req is high before four timeouts")));
        }
        Ok(())
    }

    /// The settings that the end is held to, for a caller who changes its registers.
    pub fn controls(&mut self) -> &mut Controls {
        self.disturbed_at = self.now;
        &mut self.controls
    }

    pub fn now(&self) -> u64 {
        self.now
    }

    pub fn is_training(&self) -> bool {
        !self.lanes.has_closed()
    }

    /// Whether the partner's closing frame has begun to arrive, and the end has not gone down since.
    pub fn takes_data(&self) -> bool {
        self.phy.takes_data()
    }

    pub fn sends_prbs(&self) -> bool {
        self.lanes.sends_prbs()
    }

    /// The credits that the end has for `vc`, once all that arrived has taken effect.
    pub fn credits(&self, vc: usize) -> u64 {
        self.reception.usable.newest().credits[vc] - self.sender.spent[vc]
    }

    /// Beats that have been sent and not acknowledged.
    pub fn outstanding(&self) -> usize {
        self.sender.outstanding()
    }

    /// The number that the next new beat on the wire will have.
    pub fn next_sequence(&self) -> Seq {
        self.sender.next_new
    }

    /// The number that the end has drawn for this session, once it has shown it.
    pub fn nonce(&self) -> Option<u32> {
        self.sender.nonce
    }

    /// The last training message that the end sent.
    pub fn last_message(&self) -> Message {
        self.handshake.sent.unwrap_or_default()
    }

    /// Beats that have committed on `vc`, and that its sink has not taken.
    pub fn buffered_beats(&self, vc: usize) -> usize {
        self.streams.as_ref().map_or(0, |it| it.sinks[vc].beats())
    }

    /// The beats and the whole packets that `s_axis` has taken for `vc`, and that wait to be sent.
    pub fn queued(&self, vc: usize) -> (usize, usize) {
        let source = self.streams.as_ref().map(|streams| &streams.sources[vc]);
        source.map_or((0, 0), |source| (source.beats(), source.packets()))
    }

    pub fn is_hunting(&self) -> bool {
        self.reception.receiver.is_hunting()
    }

    /// Checks one edge of the streams' clock. A checker that cannot see them is given none. If that
    /// is `user_clk`, it needs [`Self::link_clock`] too.
    #[inline]
    pub fn clock(&mut self, pins: LinkPins, streams: &[StreamPins]) -> Result<()> {
        for &(offset, value) in pins.writes {
            self.announce(pins.config, offset, value);
        }
        if self.user.is_none() {
            self.count_words(&pins);
            return self.check_edge(&pins, streams);
        }
        let checked = self.user_clock(pins, streams);
        checked.map_err(|violation| self.report(&violation))
    }

    /// Checks one edge of `clk`.
    fn check_edge(&mut self, pins: &LinkPins, streams: &[StreamPins]) -> Result<()> {
        if !self.in_lockstep && !pins.rst {
            self.now += u64::from(self.is_step());
            return Ok(());
        }
        if !pins.rst && self.gears.is_some() {
            // The partner may have answered any word but the last.
            let earlier = pins.sent().take(pins.sent().len().saturating_sub(1));
            let checked = self.check_gears(earlier, pins.lane_rx.len());
            checked.map_err(|violation| self.report(&violation))?;
        }
        pins.lane_rx.iter().for_each(|word| self.receive(word));
        if pins.rx_reset_req && !pins.rst {
            self.check_reset_request()?;
        }
        if pins.phy_down {
            self.link_must_fall("phy_down is high");
        }
        let checked = if pins.rst {
            self.reset();
            self.expect_stray_words();
            Ok(())
        } else {
            self.in_reset = false;
            self.check_clock(pins, streams)
        };
        let reported = checked.map_err(|violation| self.report(&violation));
        self.now += u64::from(self.is_step());
        reported
    }

    /// On a user clock, the streams outlast the link's reset.
    #[cold]
    fn reset(&mut self) {
        if self.in_reset {
            return;
        }
        let keeps_streams = self.user.is_some() && self.streams.is_some();
        if keeps_streams {
            self.end_reception();
            self.restart_sinks();
        }
        let old = std::mem::replace(self, Self::after_reset(self.params, self.streams.is_some()));
        (self.now, self.events, self.tally.coverage) = (old.now, old.events, old.tally.coverage);
        self.user = old.user;
        if keeps_streams {
            (self.streams, self.in_lockstep) = (old.streams, old.in_lockstep);
        }
        self.link.since = self.now;
        self.liveliness = Liveliness::since(self.now);
    }

    fn reset_with_streams(&mut self) {
        self.reset();
        self.in_lockstep = true;
        self.events.clear();
        if let Some(streams) = &mut self.streams {
            *streams = Streams::new(&self.params);
        }
    }

    /// Reports a packet, unless it belongs to a session that `peer_reset` has ended.
    fn report_event(&mut self, event: Event) {
        if !self.user.as_ref().is_some_and(UserSide::is_doomed) {
            self.events.push_back(event);
        }
    }
}
