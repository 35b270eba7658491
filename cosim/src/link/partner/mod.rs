//! A whole link end in Rust, from training on: the RTL must speak the protocol, not just to itself.

mod controls;
mod data_link;
mod fallback;
mod manners;
mod transmitter;

use std::collections::VecDeque;
use std::fmt;

use rand::prelude::*;

use self::data_link::DataLink;
pub(crate) use self::manners::{Manners, Mischief, Script};
use self::transmitter::{Sending, Transmitter};
use super::model::packet::Packet;
use super::model::params::Params;
use super::model::phy_receiver::{PhyEvent, PhyReceiver, Terms};
use super::model::training::{Message, Session};
use super::model::{HUNTING_CLOCKS_FOR_DOWN, SILENT_CLOCKS_FOR_DOWN, TIMEOUTS_FOR_DOWN};
use crate::bench::Words;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Down,
    Train,
    Close,
    Up,
}

pub(crate) struct Partner {
    pub params: Params,
    pub manners: Manners,
    script: Option<Script>,
    rng: SmallRng,
    state: State,
    clocks_in_state: u64,
    silent_clocks: u64,
    /// It rises while the receiver hunts, and falls while it does not.
    hunting_clocks: u64,
    has_surveyed: bool,
    message: Message,
    shown_message: Message,
    filling: u32,
    transmitter: Transmitter,
    phy: PhyReceiver,
    link: DataLink,
    buffers: Vec<VecDeque<Packet>>,
    lane_tx: Words,
}

impl Partner {
    pub fn new(params: Params, manners: Manners, seed: u64) -> Self {
        let mut rng = SmallRng::seed_from_u64(seed);
        let buffers = vec![VecDeque::new(); params.vcs];
        let message = Message {
            attempt: rng.random_range(0..4),
            ..params.first_message()
        };
        Self {
            params,
            manners,
            script: None,
            state: State::Down,
            clocks_in_state: 0,
            silent_clocks: 0,
            hunting_clocks: 0,
            has_surveyed: false,
            message,
            shown_message: message,
            filling: rng.random(),
            transmitter: Transmitter::new(params.geometry, !seed),
            phy: PhyReceiver::new(params.geometry, message),
            link: DataLink::new(params, manners.nonce(&mut rng), &buffers),
            buffers,
            lane_tx: Words::ZERO,
            rng,
        }
    }

    pub fn reset(&mut self) {
        *self = Self::new(self.params, self.manners, self.rng.random());
    }

    pub fn lane_tx(&self) -> Words {
        self.lane_tx
    }

    pub fn is_up(&self) -> bool {
        self.state == State::Up
    }

    /// Whether it is in frame, with everything acknowledged.
    pub fn is_at_rest(&self) -> bool {
        self.link.outstanding() == 0 && !self.link.receiver.is_hunting()
    }

    pub fn credits(&self, vc: usize) -> u64 {
        self.link.credits[vc]
    }

    /// The place for the next packet to send on `vc`.
    pub fn queue(&mut self, vc: usize) -> &mut Option<Packet> {
        &mut self.link.queues[vc]
    }

    pub fn deliver(&mut self, vc: usize) -> Option<Packet> {
        let packet = self.buffers[vc].pop_front()?;
        self.link.owed[vc] += self.params.packing.beats_of(&packet) as u64;
        Some(packet)
    }

    pub fn go_down(&mut self) {
        self.enter(State::Down);
        self.phy = PhyReceiver::new(self.params.geometry, self.message);
        self.forget_verdict();
        self.hunting_clocks = 0;
        self.link.receiver.retrain();
        let attempt = (self.message.attempt + 1) % 4;
        self.message = Message {
            attempt,
            heard: false,
            agreed: false,
            ..self.message
        };
    }

    fn enter(&mut self, state: State) {
        (self.state, self.clocks_in_state) = (state, 0);
    }

    /// Takes the word at an edge of the receive clock.
    pub fn receive(&mut self, lane_rx: &Words) {
        self.silent_clocks = 0;
        if self.state == State::Down {
            return;
        }
        match self.phy.receive(lane_rx) {
            Some(PhyEvent::Closing) if self.message.agreed => self.phy.stop_searching(),
            Some(PhyEvent::Closing | PhyEvent::Slot { fatal: true, .. }) => self.go_down(),
            Some(PhyEvent::Row) => {
                let row = self.phy.row();
                for offset in 0..row.len() {
                    self.link
                        .receive(row, offset, &self.manners, &mut self.buffers);
                }
            }
            Some(PhyEvent::Slot { .. }) | None => {}
        }
    }

    /// One edge of its own clock. Returns whether it restarted.
    pub fn clock(&mut self) -> bool {
        self.clocks_in_state += 1;
        self.silent_clocks += 1;
        let restarted = self.script.is_none() && self.step_state();
        if self.transmitter.is_at_boundary() {
            self.begin_frame();
        }
        let next_row = || self.link.next_row(&self.manners, &mut self.rng);
        self.lane_tx = self.transmitter.next_bus(next_row);
        restarted
    }

    fn begin_frame(&mut self) {
        if !self.message.heard || self.rng.random_bool(self.manners.responsiveness) {
            self.shown_message = self.message;
        }
        let filling = if self.manners.fills_ignored_fields {
            self.filling & self.ignored_bits()
        } else {
            0
        };
        let bits = Message {
            version: self.manners.version,
            ..self.shown_message
        }
        .encode()
            ^ filling;
        let (wants_data, bits) = match self.script {
            None => (matches!(self.state, State::Close | State::Up), bits),
            Some(Script::Say(message)) => (false, message.encode()),
            Some(Script::Close) => (true, bits),
        };
        self.transmitter.begin_frame(wants_data, bits);
        if self.transmitter.sending == Sending::Closing {
            self.link.data_begins();
        }
    }

    fn step_state(&mut self) -> bool {
        let timed_out = self.clocks_in_state > self.params.training_timeout;
        match self.state {
            State::Down if self.clocks_in_state >= self.manners.hold_clocks => {
                self.enter(State::Train);
                if self.link.saw_the_impossible {
                    self.restart();
                    return true;
                }
            }
            State::Down => {}
            State::Train | State::Close if timed_out => self.go_down(),
            State::Train | State::Close => return self.train(),
            State::Up => {
                let may_narrow = |terms: &Terms| self.params.falls_back && terms.message.falls_back;
                let hunts =
                    self.link.receiver.is_hunting() && self.phy.terms().is_some_and(may_narrow);
                self.hunting_clocks =
                    (self.hunting_clocks).saturating_add_signed(if hunts { 1 } else { -1 });
                if self.link.saw_the_impossible
                    || self.link.receiver.is_garbled()
                    || self.hunting_clocks >= HUNTING_CLOCKS_FOR_DOWN
                    || self.silent_clocks > SILENT_CLOCKS_FOR_DOWN
                    || self.link.timeouts_without_progress >= TIMEOUTS_FOR_DOWN
                {
                    self.go_down();
                }
            }
        }
        false
    }

    fn restart(&mut self) {
        let nonce = self.manners.nonce(&mut self.rng);
        self.link = DataLink::new(self.params, nonce, &self.buffers);
        self.message.session = Session::New;
    }

    /// One clock of the handshake. Returns whether it restarted.
    fn train(&mut self) -> bool {
        use Session::{Established, Joined, New};
        if let Some(&Terms { message, .. }) = self.phy.terms() {
            self.choose_width(&message);
            let has_closed = self.transmitter.sending != Sending::Frames;
            self.state = if has_closed { State::Up } else { State::Close };
            return false;
        }
        let own = Message {
            version: self.manners.version,
            ..self.message
        };
        let other = self.phy.message().filter(|other| other.matches(&own));
        let mut restarted = false;
        match (self.state, own.session, other.map(|other| other.session)) {
            (State::Train, New, Some(New | Joined)) => self.message.session = Joined,
            (State::Train, Joined, Some(Joined | Established)) => {
                self.message.session = Established
            }
            (State::Train, Established, Some(New)) => {
                self.restart();
                restarted = true;
            }
            _ => {}
        }
        let is_aligned = self.survey() && self.phy.is_aligned();
        let heard = other.filter(|other| !other.asleep && is_aligned);
        self.message.heard = heard.is_some();
        self.message.echo = heard.map_or(0, |other| other.attempt);
        self.message.agreed = self.message.session == Established
            && heard.is_some_and(|other| {
                other.heard && other.echo == own.attempt && other.session != New
            });
        if self.state == State::Close && !self.message.agreed {
            self.go_down();
        } else if let Some(other) = heard.filter(|other| other.agreed && self.message.agreed) {
            self.choose_width(&other);
            self.state = State::Close;
        }
        restarted
    }
}

impl fmt::Display for Partner {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let framing = if self.link.receiver.is_hunting() {
            "hunting"
        } else {
            "in frame"
        };
        writeln!(
            f,
            "  model:    {:?}, {framing}, {:?}",
            self.state, self.manners
        )?;
        writeln!(f, "  sends:    {:?}", self.shown_message)?;
        writeln!(f, "  hears:    {:?}", self.phy.message())?;
        let credits = &self.link.credits[..self.params.vcs];
        write!(
            f,
            "  sender:   {} beats outstanding, credits {credits:?}",
            self.link.outstanding()
        )
    }
}
