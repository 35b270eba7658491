//! One link of a design under lockstep, as far as `nvl_axi` and `nvl_hub` have it in common.

mod bridge;
mod coverage;
mod ports;
mod senders;

use std::fmt;

use anyhow::{Result, ensure};
use rtl_gen::Config;

pub(crate) use self::bridge::BridgeChecker;
pub(crate) use self::ports::Ports;
use crate::agents::{Burst, Bus, Cycle};
use crate::bench::{Chip, LinkPins};
use crate::bridge::model::{
    Edition, Message, REQUEST_VC, RESPONSE_VC, Request, Requester, Response, SentSegments, Session,
    Sighting, Target,
};
use crate::link::{Event, WireChecker};
use crate::regs::{NVL_AXI_STARTUP_TIMEOUT, NVL_AXI_TIMEOUT};
use crate::runner::Context;

/// Holds a top with AXI ports to its reference model.
pub(crate) trait Checker: Requester + 'static {
    /// Says whose a request is.
    type Owner: Copy;

    fn new(config: &Config) -> Self;

    fn links(&self) -> impl Iterator<Item = &Attachment<Self::Owner>>;

    fn links_mut(&mut self) -> impl Iterator<Item = &mut Attachment<Self::Owner>>;

    fn is_at_rest(&self) -> bool;

    /// Checks a clock outside the reset, given what the ports did in it.
    fn clock(&mut self, chip: &Chip, s_axi: &Cycle, m_axi: &[Cycle]) -> Result<()>;

    /// Checks some transfers of the bridge's beats on a link's `m_axi`. They take no time.
    fn follow_m_axi(&mut self, link: usize, transfers: &Cycle) -> Result<()>;

    /// The burst of the bridge's beats that a link's `m_axi` is seen to begin, if that may come next.
    fn due_burst(&self, link: usize, seen: Sighting) -> Option<Burst>;
}

/// What concerns the requester.
pub(crate) enum News {
    Request(Message),
    Response(Message),
    /// One that this end sends.
    Notice(Message),
}

/// The wire's checker, the session and the target. `T` says whose a request is.
pub(crate) struct Attachment<T> {
    pub wire: WireChecker,
    pub session: Session<T>,
    pub target: Target,
    /// Takes effect at a reset.
    pub edition: Edition,
    pub is_up: bool,
    pub restarts: u64,
    /// A restart has ended the session, and what is still on the wire belongs to it.
    is_stale: bool,
    /// What the partner gives each VC. Both ends have one configuration.
    credits: u64,
    /// The bridge's own.
    pub bus: Bus,
    segments: SentSegments,
}

impl<T: Copy> Attachment<T> {
    pub fn new(config: &Config) -> Self {
        Self {
            wire: WireChecker::new(config),
            session: Session::new(config, Edition::Current),
            target: Target::new(config, Edition::Current),
            edition: Edition::Current,
            is_up: false,
            restarts: 0,
            is_stale: false,
            credits: config.rx_buffer_flits().into(),
            bus: Bus::of_bridge(config),
            segments: SentSegments::default(),
        }
    }

    /// Whether it is online, has nothing to do, and all that it sent has arrived.
    pub fn is_at_rest(&self) -> bool {
        self.session.is_settled() && self.target.is_idle() && self.wire.outstanding() == 0
    }

    /// Whether the partner has returned every credit.
    pub fn has_all_credits(&self) -> bool {
        self.wire.is_at_rest(self.credits)
    }

    pub fn report(&mut self, cx: &Context) {
        self.wire.tally.coverage.report(cx);
    }

    pub fn clock_in_reset(&mut self, pins: LinkPins) -> Result<()> {
        (self.is_up, self.restarts) = (false, 0);
        self.session = Session::new(pins.config, self.edition);
        self.target = Target::new(pins.config, self.edition);
        self.segments = SentSegments::default();
        self.wire.clock(pins, &[])
    }

    /// Checks one clock, given what `m_axi` did in it. Returns whether the session ends.
    pub fn clock(&mut self, pins: LinkPins, m_axi: &Cycle) -> Result<bool> {
        let restarts = pins.peer_reset;
        self.is_up = pins.link_up;
        // With a user clock, the wire's checker drops such packets itself.
        self.is_stale = (restarts || self.is_stale && !self.is_up) && !pins.config.user_clock();
        self.wire.clock(pins, &[])?;
        if let Some(clocks) = pins.written(NVL_AXI_TIMEOUT) {
            self.session.timeout = clocks.into();
        }
        if let Some(clocks) = pins.written(NVL_AXI_STARTUP_TIMEOUT) {
            self.session.startup_timeout = clocks.into();
        }
        if self.wire.is_new_round() {
            self.target.count_round();
        }
        self.session.clock(self.is_up, &self.wire)?;
        if self.session.may_restart_now() {
            self.wire.expect_restart();
        }
        if restarts {
            self.restarts += 1;
            self.note_restart(self.session.unanswered(), self.target.held());
            self.session.end();
            self.segments = SentSegments::default();
            self.target.end_session();
        }
        self.target.clock(self.is_up, m_axi)?;
        Ok(restarts)
    }

    /// Passes this clock's packets to the target, up to the next that concerns the requester.
    pub fn next_news(&mut self) -> Result<Option<News>> {
        while let Some(event) = self.wire.next_event() {
            match event {
                _ if self.is_stale => {}
                Event::Sent(packet) if packet.vc() == REQUEST_VC => {
                    let Some(mut request) = self.segments.add(packet, self.bus)? else {
                        continue;
                    };
                    Request::clear_ignored_bits(&mut request);
                    self.note_request(&request);
                    if !self.session.announce(&request) {
                        return Ok(Some(News::Request(request)));
                    }
                }
                Event::Sent(packet) if packet.vc() == RESPONSE_VC => {
                    ensure!(
                        packet.payload().len().is_multiple_of(self.bus.lines()),
                        "transaction layer: a response ends within a beat: {packet:?}"
                    );
                    let response = Message::of(&packet, self.bus);
                    self.note_response(&response);
                    if Response::of(&response).is_some_and(Response::is_notice) {
                        return Ok(Some(News::Notice(response)));
                    }
                    self.target.send(&response)?;
                }
                Event::Committed(packet) if packet.vc() == REQUEST_VC => {
                    self.target.receive(&packet)
                }
                Event::Committed(packet) if packet.vc() == RESPONSE_VC => {
                    return Ok(Some(News::Response(Message::of(&packet, self.bus))));
                }
                _ => {}
            }
        }
        Ok(None)
    }
}

impl<T: Copy> fmt::Display for Attachment<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            session, target, ..
        } = self;
        writeln!(
            f,
            "  requester: online {}, unanswered reads and writes {:?}",
            session.is_online(),
            session.unanswered()
        )?;
        writeln!(
            f,
            "  target:    READY sent {}, reads and writes held {:?}",
            target.is_open(),
            target.held()
        )?;
        self.wire.fmt(f)
    }
}
