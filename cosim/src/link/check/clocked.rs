//! The checker's side on `clk`: link state, streams and what is sent, one clock at a time.

use anyhow::{Result, ensure};

use super::handshake::MESSAGE_CLOCKS;
use super::lanes::Sent;
use super::reception::Reception;
use super::sender::{HIDDEN_BEATS, SenderCheck, Surroundings};
use super::sinks::SinkModel;
use super::sources::SourceModel;
use super::tally::{Counts, Direction, Tally};
use super::trace::Role;
use super::user_side::{UserSide, stream_reaction};
use super::{Event, StreamPins, Streams, WireChecker};
use crate::bench::{LinkPins, Words};
use crate::link::model::header::Header;
use crate::link::model::training::{Message, Session};
use crate::link::model::{MAX_PAYLOAD_FLITS, MAX_VCS};

impl WireChecker {
    pub(super) fn check_clock(&mut self, pins: &LinkPins, streams: &[StreamPins]) -> Result<()> {
        let now = self.now;
        let (has_pins, up) = match self.user {
            None => (true, pins.link_up),
            Some(_) => (false, self.seems_up()),
        };
        if up != self.link.up {
            self.link_changes(up)?;
        }
        if !has_pins && up && self.phy.early_bad_slots().1 {
            self.link.fall.excuse(now);
        }
        if self.may_have_fallen() {
            self.unsure_at = now;
        } else if self.link.up && (!has_pins || self.gears.is_some()) {
            self.arriving.unsure = Counts::default();
        }
        // The deadlines for receiving hold only while `rx_clk` runs, and within 976 ppm.
        let is_off_pace = self.link.is_starved() || self.link.is_flooded();
        if is_off_pace && self.phy.takes_data() || self.phy.may_have_missed_closing() {
            self.disturbed_at = now;
            self.doubt_last_arrivals();
        }
        if !self.link.up {
            self.handshake.listen(now, &self.phy);
        } else if !self.may_have_fallen() {
            let slower = self.data_geometry().flit_clocks - 1 + self.clocks_held_longer();
            self.reception.advance(now.saturating_sub(slower));
        }
        self.check_stream_ports(streams)?;
        self.follow_queues();
        if has_pins && pins.peer_reset {
            self.take_peer_reset()?;
        }
        if let Some(word) = pins.last_sent() {
            self.check_word(word)?;
        }
        if self.sender.replays.may_give_up(now) || self.controls.sleep && self.outstanding() == 0 {
            self.link.fall.excuse(now);
        }
        ensure!(
            !self.link.up
                || self.phy.takes_data()
                || self.link.is_fresh(now) && self.phy.may_have_seen_closing(),
            "PHY: link_up is high, but no closing frame has arrived"
        );
        if self.is_step() {
            self.check_step()?;
        }
        Ok(())
    }

    /// Takes a pulse of `peer_reset` on `clk`.
    fn take_peer_reset(&mut self) -> Result<()> {
        ensure!(
            self.link.restart.perform(self.now),
            "data link: peer_reset pulses for no reason"
        );
        ensure!(
            !self.link.up,
            "data link: peer_reset pulses while link_up is high"
        );
        self.restart();
        Ok(())
    }

    /// Whether the end requires no ID of its partner, or has been shown it in this data.
    pub(super) fn has_vetted_partner(&self) -> bool {
        self.controls.required_id == 0 || self.reception.has_framed
    }

    /// Follows the timers that count the transmitter's steps, and holds `link_up` to them.
    fn check_step(&mut self) -> Result<()> {
        let now = self.now;
        self.follow_liveliness();
        self.follow_hunting();
        ensure!(
            self.has_vetted_partner()
                || !self.link.up
                || !self.link.is_fresh(now)
                || now < self.disturbed_at + self.params.reaction(),
            "PHY: link_up rises before the partner has shown the required ID"
        );
        let may_wait = self.controls.required_id != 0 && self.is_hunting();
        self.link.clock(
            now,
            self.lanes.has_closed(),
            self.phy.takes_data(),
            may_wait,
        )
    }

    #[cold]
    fn link_changes(&mut self, up: bool) -> Result<()> {
        let was_brief = self.link.is_fresh(self.now);
        (self.link.up, self.link.since) = (up, self.now);
        if up {
            self.tally.coverage.hit("training/close_to_up");
            self.take_width();
            if self.phy.takes_data() {
                self.phy.stop_searching();
            }
            return Ok(());
        }
        let (_, lane_is_lost) = self.phy.early_bad_slots();
        let timeout = self.params.training_timeout;
        let training_failed =
            !self.phy.takes_data() || self.handshake.may_have_timed_out(self.now, timeout);
        ensure!(
            self.link.fall.perform(self.now) || lane_is_lost || was_brief && training_failed,
            "PHY: link_up falls for no reason"
        );
        self.tally.counts.retrains += 1;
        // It may only have seemed up.
        self.tally.fewer.retrains += u64::from(was_brief && self.user.is_some());
        self.tally.coverage.hit("training/up_to_down");
        self.end_reception();
        Ok(())
    }

    /// Whether no restart's handshake can be holding the queues.
    fn is_calm(&self) -> bool {
        self.user.as_ref().is_none_or(UserSide::is_calm)
    }

    pub(super) fn check_stream_ports(&mut self, pins: &[StreamPins]) -> Result<()> {
        let (round, is_new_round) = (self.round(), self.is_new_round());
        let is_unsure = self.link.up && self.may_have_fallen();
        // A restart empties the count of dropped packets that is on its way to `clk`.
        let may_lose_count = !self.is_calm() || self.user.is_some() && !self.link.up || is_unsure;
        let Some(Streams { sources, sinks }) = &mut self.streams else {
            return Ok(());
        };
        for ((pins, source), sink) in pins.iter().zip(sources).zip(sinks) {
            source.check_ready(pins.input_ready, is_new_round)?;
            if let Some(beat) = pins.input.filter(|_| pins.input_ready)
                && source.accept(round, beat)
            {
                self.tally.counts.oversize += 1;
                self.tally.fewer.oversize += u64::from(may_lose_count);
            }
            if is_unsure {
                sink.excuse_delay(round);
            }
            sink.check(round, pins.output, pins.output_ready)?;
        }
        Ok(())
    }

    /// Counts the clocks in which packets wait for credits, and notes the credits that are owed.
    fn follow_queues(&mut self) {
        let (round, is_calm) = (self.round(), self.is_calm());
        let is_sure = is_calm && !self.may_have_fallen();
        let Some(Streams { sources, sinks }) = &self.streams else {
            return;
        };
        let Tally { counts, more, .. } = &mut self.tally;
        let (usable, packing) = (&self.reception.usable, self.params.packing);
        let later_beats = packing.most_beats() as u64 - 1;
        // These may have left a transmit queue without having been on the wire.
        let unseen_beats = HIDDEN_BEATS as u64 + later_beats + self.params.lag;
        for (vc, source) in sources.iter().enumerate() {
            if self.link.up && source.packets() > 0 {
                let spent = self.sender.spent[vc];
                // The RTL spends a packet's credits one by one, as it sends the beats.
                let surely_spent = spent.saturating_sub(self.sender.unsent_beats() as u64);
                if usable.newest().credits[vc] <= surely_spent + later_beats
                    && source.is_surely_waiting(round)
                    && is_sure
                {
                    counts.credit_stalls[vc] += 1;
                } else if usable.certain().credits[vc]
                    < spent + packing.credits_to_start() + unseen_beats
                {
                    more.credit_stalls[vc] += 1;
                }
            }
        }
        let freed = |vc| {
            sinks
                .get(vc)
                .filter(|_| is_calm)
                .map_or(0, SinkModel::freed_at_least)
        };
        let reaction = stream_reaction(&self.params);
        self.sender
            .payments
            .sample(round, reaction, || std::array::from_fn(freed));
    }

    pub(super) fn check_aligned_word(&mut self, word: Words) -> Result<()> {
        let sent = self.lanes.take(word, self.controls.prbs)?;
        sent.map_or(Ok(()), |sent| self.check_sent(sent))
    }

    fn check_sent(&mut self, sent: Sent) -> Result<()> {
        match sent {
            Sent::Row if !self.restarting => match self.check_row() {
                // An end that has closed restarts at once if its partner is new. On a user clock no pin
                // says so in time, and only its broken flits show it.
                Err(_) if self.user.is_some() && self.hears_new_partner() => self.restarting = true,
                checked => checked?,
            },
            Sent::Row => {}
            Sent::Slot => self.sent.push(self.now, Role::Slot, 0, 0),
            Sent::Message(message) => {
                self.cover_message(&message);
                ensure!(
                    message.asleep == self.controls.sleep
                        || self.streams.is_none()
                        || self.now < self.disturbed_at + MESSAGE_CLOCKS + self.params.lag,
                    "PHY: `asleep` does not follow CONTROL.SLEEP"
                );
                self.check_survey(&message)?;
                if self.handshake.take(self.now, message, &self.phy)? {
                    let is_permitted = self.link.restart.perform(self.now);
                    match &mut self.user {
                        Some(user) => {
                            ensure!(
                                is_permitted,
                                "data link: the session is dropped for no reason"
                            );
                            user.session_ends();
                        }
                        None => ensure!(
                            self.streams.is_none(),
                            "PHY: the session is dropped without peer_reset"
                        ),
                    }
                    self.restart();
                }
            }
            // It was still in the gears as its session ended.
            Sent::ClosingBegins
                if self.user.is_none() && self.handshake.has_just_restarted(self.now) => {}
            Sent::ClosingBegins => {
                self.handshake
                    .closes(self.now, self.phy.may_have_seen_closing())?;
                self.reception.data_begins(self.now);
                self.begin_sending();
                self.restarting = false;
                self.tally.coverage.hit("training/train_to_close");
            }
            Sent::DataEnded => self.data_ends()?,
        }
        Ok(())
    }

    pub(super) fn data_ends(&mut self) -> Result<()> {
        if self.link.up {
            // Without a user clock, `link_up` itself has yet to fall.
            return if self.user.is_some() {
                self.link_changes(false)
            } else {
                Ok(())
            };
        }
        // It may have been up unseen, on a closing frame that the model did not accept.
        self.tally.more.retrains += u64::from(self.user.is_some());
        if self.now > self.link.since + 2 * self.params.reaction() {
            self.tally.coverage.hit("training/close_to_down");
        }
        self.end_reception();
        Ok(())
    }

    /// The end may have counted the flits of so many words, which the wire will never show.
    pub(super) fn count_unseen_flits(&mut self, words: u64) {
        let beats = HIDDEN_BEATS as u64 + words;
        let flits = beats * self.params.packing.most_flits_in_beat() as u64;
        self.tally.more.tx_packets += beats;
        self.tally.more.tx_flits += flits + MAX_PAYLOAD_FLITS as u64;
    }

    fn cover_message(&mut self, message: &Message) {
        let (last, coverage) = (
            self.handshake.sent.unwrap_or_default(),
            &mut self.tally.coverage,
        );
        if last.heard && !last.agreed && last.attempt != message.attempt {
            coverage.hit("training/train_to_down");
        }
        if last.session != message.session {
            coverage.hit(match message.session {
                Session::New => "session/new",
                Session::Joined => "session/joined",
                _ => "session/established",
            });
        }
    }

    fn check_row(&mut self) -> Result<()> {
        let mut offsets = 0..self.lanes.row().len();
        offsets.try_for_each(|offset| self.check_flit(offset, self.lanes.row()[offset]))
    }

    fn check_flit(&mut self, offset: usize, flit: u128) -> Result<()> {
        let now = self.now + 1 - self.data_geometry().flit_clocks;
        let steady_since = self.link.since.max(self.disturbed_at).max(self.unsure_at);
        let (is_calm, numbered) = (self.is_calm(), self.sender.next_new);
        let mut end = Surroundings {
            now,
            round: (self.round() + now).saturating_sub(self.now),
            settled: self.link.up && now > steady_since + self.params.reaction(),
            may_have_fallen: self.may_have_fallen(),
            may_be_deaf: self.may_have_fallen() || self.gears.is_some() && !self.link.up,
            is_calm,
            controls_are_new: now <= self.disturbed_at + self.params.reaction(),
            params: &self.params,
            controls: &mut self.controls,
            reception: &mut self.reception,
            streams: self.streams.as_mut(),
            tally: &mut self.tally,
        };
        let (role, completes_packet) = self.sender.take(offset, flit, &mut end)?;
        self.is_first_release = self.sender.nonce == Some(0);
        let Some(role) = role else { return Ok(()) };
        self.sent.push(self.now, role, offset, flit);
        if role == Role::Header {
            self.cover_placement(Direction::Sent, &Header::decode(flit), offset);
        }
        if let Some(user) = self
            .user
            .as_mut()
            .filter(|_| self.sender.next_new != numbered)
        {
            user.carries()?;
        }
        if completes_packet && self.streams.is_none() {
            self.report_event(Event::Sent(*self.sender.newest_packet()));
        }
        Ok(())
    }

    pub(super) fn restart_sinks(&mut self) {
        let sinks = self.streams.iter_mut().flat_map(|it| &mut it.sinks);
        sinks
            .zip(self.reception.in_doubt().beats)
            .for_each(|(sink, beats)| sink.restart(beats));
    }

    #[cold]
    fn restart(&mut self) {
        self.end_reception();
        let in_doubt = self.reception.in_doubt();
        self.restart_sinks();
        // On a user clock, their time is that of the pulse.
        if let (Some(streams), None) = (&mut self.streams, &self.user) {
            streams.sources.iter_mut().for_each(SourceModel::restart);
        }
        let Tally {
            counts,
            fewer,
            coverage,
            ..
        } = &mut self.tally;
        counts.restarts += 1;
        coverage.hit("training/restart");
        fewer.rx_packets += in_doubt.packets;
        fewer.rx_flits += in_doubt.flits;
        // The model counts a packet's flits with its header, and the RTL one by one.
        fewer.tx_flits += self.sender.unsent_flits as u64;
        self.count_unseen_flits(self.params.lag);
        self.reception = Reception::new(&self.params);
        self.sender = SenderCheck::new(&self.params, &self.controls);
        self.handshake.restarted(self.now);
        self.restarting = true;
        self.next_is_first = [true; MAX_VCS];
    }
}
