//! Lockstep for a link with a user clock, as `docs/spec/user-clock.md` describes it.
//!
//! `link_up` and `peer_reset` are then on the wrong clock to say what the link itself does, and any
//! time late. So its state is read from the wire, and those two pins are held to that.
//!
//! The wire shows a fall up to 56 clocks late, so the link is not held to promptness while it has a
//! cause to fall. Deadlines that span the two clocks count rounds, in each of which both clocks rise.

use anyhow::{Result, ensure};

use super::rounds::{CROSSING_ROUNDS, Rounds};
use super::sources::SourceModel;
use super::{StreamPins, WireChecker};
use crate::bench::LinkPins;
use crate::link::model::params::Params;

/// Rounds from the last cause of a restart to the end of its handshake.
const HANDSHAKE_ROUNDS: u64 = 4 * CROSSING_ROUNDS;
/// Clocks of `user_clk` in which a level reaches its port.
const LEVEL_CLOCKS: u64 = 8;
/// Periods of `clk` that may look like a stop.
const WATCHED_PERIODS: u64 = 8;
/// Clocks after `user_rst` for which the link is surely still in reset.
const STRETCH_CLOCKS: u64 = 12;
/// Rounds after it in which the link may wait for two heartbeats to show that `clk` runs, and only then begin those clocks.
const STARTING_ROUNDS: u64 = 16 + STRETCH_CLOCKS;

/// Words in one period of `clk` that the receiver's crossing may lose unnoticed.
const OVERRUNNING_WORDS: usize = 10;

/// What the user's side knows of the session that is on the wire.
#[derive(Clone, Copy, PartialEq)]
enum Session {
    /// Nothing has been sent in it, so the last handshake may still be under way.
    Quiet,
    Carrying,
    /// It has ended on the wire, in this round, and `peer_reset` has yet to say so.
    Lost(u64),
    /// `peer_reset` has said that it ends, and the wire has yet to show it.
    Doomed,
}

pub(super) struct UserSide {
    pub rounds: Rounds,
    clock_timeout: u64,
    handshake_rounds: u64,
    /// Rounds by which gears may delay what the wire shows.
    lag: u64,
    session: Session,
    /// There has been a cause since the last pulse.
    may_pulse: bool,
    is_in_reset: bool,
    reset_clocks_left: u64,
    /// The round in which `user_rst` was last high.
    reset_at: u64,
    /// The last round in which a handshake may have begun, or been held up.
    restless_at: u64,
    /// The last round in which `link_up` had a reason to be low.
    unsteady_at: u64,
    /// The round in which the last register write began.
    written_at: Option<u64>,
    /// In clocks of `user_clk`: when the link was last up, and when `clk` last rose.
    up_at: Option<u64>,
    link_clock_at: u64,
    /// The same for when it was surely alive, and when a header may last have been reported.
    pub alive_at: u64,
    pub heard_at: u64,
}

impl UserSide {
    pub fn of(params: &Params, sees_streams: bool) -> Option<Self> {
        // A bridge first drains the old session's responses.
        let draining = u64::from(!sees_streams) * params.rx_buffer_flits as u64;
        Some(Self::new(
            params.clock_timeout?,
            HANDSHAKE_ROUNDS + draining,
            params.lag,
        ))
    }

    fn new(clock_timeout: u64, handshake_rounds: u64, lag: u64) -> Self {
        Self {
            rounds: Rounds::default(),
            clock_timeout,
            handshake_rounds,
            lag,
            session: Session::Quiet,
            may_pulse: false,
            is_in_reset: false,
            reset_clocks_left: 0,
            reset_at: 0,
            restless_at: 0,
            unsteady_at: 0,
            written_at: None,
            up_at: None,
            link_clock_at: 0,
            alive_at: 0,
            heard_at: 0,
        }
    }

    /// The wire shows a restart, or `rst` is high.
    pub fn session_ends(&mut self) {
        (self.may_pulse, self.restless_at) = (true, self.rounds.now);
        self.session = match self.session {
            Session::Carrying => Session::Lost(self.rounds.now),
            Session::Doomed => Session::Quiet,
            other => other,
        };
    }

    /// A flit with a new number is sent.
    pub fn carries(&mut self) -> Result<()> {
        ensure!(
            !matches!(self.session, Session::Lost(_)),
            "user clock: a new session carries a packet or credits before peer_reset has pulsed"
        );
        if self.session == Session::Quiet {
            self.session = Session::Carrying;
        }
        Ok(())
    }

    pub fn is_doomed(&self) -> bool {
        self.session == Session::Doomed
    }

    /// Whether no handshake can be under way.
    pub fn is_calm(&self) -> bool {
        self.rounds.now > self.restless_at + self.handshake_rounds + self.lag
    }

    fn check_link_up(&mut self, link_up: bool) -> Result<()> {
        let (rounds, timeout) = (&self.rounds, self.clock_timeout);
        let may_seem_stopped =
            rounds.user_now + LEVEL_CLOCKS >= rounds.user_time_ago(WATCHED_PERIODS) + timeout;
        if may_seem_stopped || !self.is_calm() {
            self.unsteady_at = rounds.now;
        }
        if !link_up {
            ensure!(
                rounds.now <= self.unsteady_at + CROSSING_ROUNDS,
                "user clock: link_up is low, although the link is up and its clock runs"
            );
            return Ok(());
        }
        ensure!(
            self.up_at
                .is_some_and(|at| at >= rounds.user_time_ago(CROSSING_ROUNDS)),
            "user clock: link_up is high, although the link is down"
        );
        ensure!(
            rounds.user_now <= self.link_clock_at + timeout + 2 * LEVEL_CLOCKS,
            "user clock: link_up is high, although clk has stood still for clock_timeout"
        );
        ensure!(
            !self.is_doomed(),
            "user clock: link_up is high during a restart"
        );
        Ok(())
    }
}

impl WireChecker {
    /// Checks one edge of `clk`, of a link whose [`Self::clock`] is `user_clk`.
    pub fn link_clock(&mut self, mut pins: LinkPins) -> Result<()> {
        self.count_words(&pins);
        let (now, may_have_fallen, is_step) = (self.now, self.may_have_fallen(), self.is_step());
        let Some(user) = &mut self.user else {
            return Ok(());
        };
        let ends_round = is_step && user.rounds.link_clock();
        let (round, user_now) = (user.rounds.now, user.rounds.user_now);
        user.link_clock_at = user_now;
        pins.rst = pins.link_rst || user.reset_clocks_left > 0;
        if pins.link_rst {
            user.session_ends();
        }
        user.reset_clocks_left -= u64::from(user.reset_clocks_left > 0 && !user.is_in_reset);
        if round < user.reset_at + STARTING_ROUNDS {
            user.restless_at = round;
            self.lanes.prolong_reset();
        }
        if self.link.restart.is_permitted(now) && !self.link.up {
            user.may_pulse = true;
        }
        if pins.rst || user.session != Session::Carrying && self.link.restart.is_permitted(now) {
            user.restless_at = round;
        }
        if matches!(user.session, Session::Lost(_) | Session::Doomed) {
            user.restless_at = round;
        }
        // Its own closing frame may still be in the gears.
        let may_have_closed_unseen = user.lag > 0 && self.phy.may_have_seen_closing();
        if self.link.up
            || may_have_closed_unseen
            || self.lanes.has_closed() && self.phy.may_have_seen_closing() && !self.phy.takes_data()
        {
            user.up_at = Some(user_now);
        }
        if !self.link.up || may_have_fallen {
            user.unsteady_at = round;
        }
        // A write takes effect at some time before it has crossed.
        if user
            .written_at
            .is_some_and(|at| round < at + CROSSING_ROUNDS)
        {
            self.disturbed_at = now;
            self.link.fall.postpone(now);
            self.link.restart.postpone(now);
            self.fallback.hold_old_controls(now);
        }
        if ends_round && !user.is_calm() {
            let sources = self.streams.iter_mut().flat_map(|it| &mut it.sources);
            sources.for_each(SourceModel::excuse_refusal);
        }
        self.follow_lost_words(pins.lane_rx.len());
        self.check_edge(&pins, &[])
    }

    /// What arrives while `clk` stands still overruns the receiver's crossing. The end then hears only
    /// garbage, until it notices and goes down. So does one that has missed the closing frame.
    pub(super) fn follow_lost_words(&mut self, arrived: usize) {
        let is_in_data = self.lanes.has_closed() || self.phy.takes_data();
        let loses_words = arrived >= OVERRUNNING_WORDS || self.phy.may_have_missed_closing();
        self.is_deafened = is_in_data && (self.is_deafened || loses_words);
        if self.is_deafened {
            self.link.fall.excuse(self.now);
            self.sender.replays.excuse(self.now);
            let more = &mut self.tally.more;
            more.crc_errors += 1;
            more.lane_errors.iter_mut().for_each(|errors| *errors += 1);
        }
    }

    /// Checks one edge of `user_clk`.
    pub(super) fn user_clock(&mut self, pins: LinkPins, streams: &[StreamPins]) -> Result<()> {
        let Some(user) = &mut self.user else {
            return Ok(());
        };
        user.rounds.user_clock();
        user.is_in_reset = pins.rst;
        if !pins.writes.is_empty() {
            user.written_at = Some(user.rounds.now);
        }
        if pins.rst {
            *user = UserSide {
                is_in_reset: true,
                reset_clocks_left: STRETCH_CLOCKS,
                reset_at: user.rounds.now,
                restless_at: user.rounds.now,
                alive_at: user.rounds.user_now,
                heard_at: user.rounds.user_now,
                rounds: std::mem::take(&mut user.rounds),
                ..UserSide::new(user.clock_timeout, user.handshake_rounds, user.lag)
            };
            self.reset_with_streams();
            return Ok(());
        }
        if !self.in_lockstep {
            return Ok(());
        }
        user.check_link_up(pins.link_up)?;
        // A bridge begins to wait only once the stop of `clk` is known.
        if pins.link_up && user.rounds.user_now > user.link_clock_at + CROSSING_ROUNDS {
            user.heard_at = user.rounds.user_now;
        }
        if let Session::Lost(at) = user.session {
            ensure!(
                user.rounds.now <= at + CROSSING_ROUNDS,
                "user clock: the session is dropped without peer_reset"
            );
        }
        self.check_stream_ports(streams)?;
        if pins.peer_reset {
            ensure!(
                !pins.link_up,
                "user clock: peer_reset pulses while link_up is high"
            );
            self.take_pulse()?;
        }
        Ok(())
    }

    fn take_pulse(&mut self) -> Result<()> {
        let (now, is_permitted) = (self.now, self.link.restart.is_permitted(self.now));
        let Some(user) = &mut self.user else {
            return Ok(());
        };
        ensure!(
            std::mem::take(&mut user.may_pulse) || is_permitted,
            "user clock: peer_reset pulses for no reason"
        );
        user.restless_at = user.rounds.now;
        user.session = match user.session {
            Session::Carrying | Session::Doomed => {
                self.link.restart.demand(now, "peer_reset has pulsed");
                self.link.fall.excuse(now);
                Session::Doomed
            }
            Session::Quiet => {
                // The wire cannot show a restart between sessions.
                self.tally.more.restarts += 1;
                Session::Quiet
            }
            Session::Lost(_) => Session::Quiet,
        };
        self.events.clear();
        let sources = self.streams.iter_mut().flat_map(|it| &mut it.sources);
        sources.for_each(SourceModel::restart);
        Ok(())
    }

    /// Whether the link is up, by the wire. It rises a little early, and falls only as the data ends.
    pub(super) fn seems_up(&self) -> bool {
        self.link.up
            || self.lanes.sends_data() && self.phy.takes_data() && self.has_vetted_partner()
    }

    /// Whether the link may be down although it [seems up](Self::seems_up).
    pub(super) fn may_have_fallen(&self) -> bool {
        self.user.is_some()
            && (self.link.fall.is_permitted(self.now) || self.link.is_fresh(self.now))
    }

    /// The time by which the streams' deadlines go: rounds, or without a user clock, clocks.
    pub(super) fn round(&self) -> u64 {
        self.user.as_ref().map_or(self.now, |user| user.rounds.now)
    }

    /// Whether the link has taken a step since the user's clock before this one.
    pub fn is_new_round(&self) -> bool {
        self.user
            .as_ref()
            .map_or(self.is_step(), |user| user.rounds.is_new)
    }
}

/// Rounds within which an end with or without a user clock acts on its streams.
pub(super) fn stream_reaction(params: &Params) -> u64 {
    params.reaction() + u64::from(params.has_user_clock()) * CROSSING_ROUNDS
}
