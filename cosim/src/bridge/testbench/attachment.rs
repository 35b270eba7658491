//! One link of a design under lockstep, as far as `nvl_axi` and `nvl_hub` have it in common.

use std::fmt;

use anyhow::Result;
use rtl_gen::Config;

use super::coverage::Coverage;
use crate::agents::Cycle;
use crate::bridge::model::{REQUEST_VC, RESPONSE_VC, Session, Target};
use crate::link::{Arrival, Event, Packet, Pins, WireChecker};
use crate::sim::{Clocks, Model, Port};

/// What concerns the requester.
pub(crate) enum News {
    Request(Packet),
    Response(Packet),
}

/// The wire's checker, the session and the target. `T` says whose a request is.
pub(crate) struct Attachment<T> {
    pub wire: WireChecker,
    pub session: Session<T>,
    pub target: Target,
    pub coverage: Coverage,
    pub is_up: bool,
    pub restarts: u64,
    /// A restart has ended the session, and what is still on the wire belongs to it.
    is_stale: bool,
    lane_tx: Port,
    lane_rx: Port,
    up: Port,
    peer_reset: Port,
    pub phy_down: Port,
    rx_clk: Option<Clocks>,
}

impl<T: Copy> Attachment<T> {
    /// `prefix` is what the names of the link's ports start with, and `up` is that of `link_up`.
    pub fn new(model: &Model, config: &Config, prefix: &str, up: &str) -> Result<Self> {
        let port = |name: &str| model.port(&format!("{prefix}{name}"));
        Ok(Self {
            wire: WireChecker::new(config),
            session: Session::new(config.axi().timeout().into()),
            target: Target::new(config),
            coverage: Coverage::default(),
            is_up: false,
            restarts: 0,
            is_stale: false,
            lane_tx: port("lane_tx")?,
            lane_rx: port("lane_rx")?,
            up: port(up)?,
            peer_reset: port("peer_reset")?,
            phy_down: port("phy_down")?,
            rx_clk: model.clock(&format!("{prefix}rx_clk")).ok(),
        })
    }

    pub fn lane_tx(&self, model: &Model) -> u128 {
        model.get(self.lane_tx)
    }

    /// Whether it is online, has nothing to do, and all that it sent has arrived.
    pub fn is_at_rest(&self) -> bool {
        self.session.is_settled() && self.target.is_idle() && self.wire.outstanding() == 0
    }

    /// Returns the receive clock, if it has an edge.
    pub fn arrive(&mut self, model: &mut Model, arrival: Arrival) -> Clocks {
        model.set(self.lane_rx, arrival.word);
        if arrival.edges == 0 && self.rx_clk.is_some() {
            return Clocks::default();
        }
        self.wire.receive(arrival.word);
        self.rx_clk.unwrap_or_default()
    }

    pub fn clock_in_reset(&mut self, config: &Config) -> Result<()> {
        (self.is_up, self.restarts) = (false, 0);
        self.session = Session::new(config.axi().timeout().into());
        self.target = Target::new(config);
        self.wire.clock(Pins {
            rst: true,
            link_up: false,
            lane_tx: 0,
        })
    }

    /// Checks one clock, given what `m_axi` did in it. Returns whether the session ends.
    pub fn clock(&mut self, model: &Model, m_axi: &Cycle) -> Result<bool> {
        let restarts = model.bit(self.peer_reset);
        self.is_up = model.bit(self.up);
        self.is_stale = restarts || self.is_stale && !self.is_up;
        if model.bit(self.phy_down) {
            self.wire.phy_is_down();
        }
        let pins = Pins {
            rst: false,
            link_up: self.is_up,
            lane_tx: self.lane_tx(model),
        };
        self.wire.clock_with_streams(pins, restarts, &[])?;
        self.session.clock(self.is_up)?;
        if self.session.may_restart_now() && !self.is_up {
            self.wire.expect_restart();
        }
        if restarts {
            self.restarts += 1;
            self.coverage
                .note_restart(self.session.unanswered(), self.target.held());
            self.session.end();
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
                    self.coverage.note_request(&packet);
                    return Ok(Some(News::Request(packet)));
                }
                Event::Sent(packet) if packet.vc() == RESPONSE_VC => {
                    self.coverage.note_response(&packet);
                    self.target.send(&packet)?;
                }
                Event::Committed(packet) if packet.vc() == REQUEST_VC => {
                    self.target.receive(&packet)
                }
                Event::Committed(packet) if packet.vc() == RESPONSE_VC => {
                    return Ok(Some(News::Response(packet)));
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
