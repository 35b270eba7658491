//! The checker's receiving side: what the words on `lane_rx` permit an end to do, and oblige it to.

use super::sinks::SinkModel;
use super::tally::{Counts, Direction};
use super::trace::Role;
use super::{Event, WireChecker, receive_clocks};
use crate::bench::Words;
use crate::link::model::header::{Header, Kind};
use crate::link::model::phy_receiver::PhyEvent;
use crate::link::model::receiver::{Accepted, Impossible, Verdict, Verified};
use crate::link::model::training::Session;
use crate::link::model::{BAD_SLOTS_FOR_DOWN, MARKERS_TO_END_HUNT, MAX_CREDITS, SLOT_PERIOD};

impl WireChecker {
    /// Takes the word that an edge of `rx_clk` samples.
    pub fn receive(&mut self, lane_rx: &Words) {
        if self.in_reset {
            return;
        }
        let now = self.now;
        self.link.word_arrived(now, self.phy.expects_flit());
        let errors = |counts: &Counts| (counts.crc_errors, counts.lane_errors);
        let may_be_unagreed = self.params.lag > 0 && !self.lanes.has_closed();
        let before =
            (self.may_have_fallen() || may_be_unagreed).then(|| errors(&self.tally.counts));
        match self.phy.receive(lane_rx) {
            Some(PhyEvent::Row) => self.take_row(),
            Some(PhyEvent::Slot { bad_lanes, fatal }) => self.take_slot(bad_lanes, fatal),
            Some(PhyEvent::Closing) => self.link.slot_words = self.data_geometry().flit_clocks,
            None => {}
        }
        if let Some((crc_errors, lane_errors)) = before {
            let (counts, unsure) = (&self.tally.counts, &mut self.arriving.unsure);
            unsure.crc_errors += counts.crc_errors - crc_errors;
            for (lane, errors) in unsure.lane_errors.iter_mut().enumerate() {
                *errors += counts.lane_errors[lane] - lane_errors[lane];
            }
        }
        if self.hears_new_partner() {
            self.link.restart.excuse(now);
        }
    }

    /// By how much a fallback lengthens the time for which a wide receiver holds a row.
    pub(super) fn clocks_held_longer(&self) -> u64 {
        self.params.packing.rows_held() * (self.data_geometry().flit_clocks - 1)
    }

    /// Whether the link is down, and the partner says that it has no session.
    pub(super) fn hears_new_partner(&self) -> bool {
        !self.link.up
            && self
                .phy
                .message()
                .is_some_and(|it| it.session == Session::New)
    }

    /// Stops taking data, because the end has.
    #[cold]
    pub(super) fn end_reception(&mut self) {
        if !self.phy.takes_data() {
            return;
        }
        let (bad_lanes, _) = self.phy.early_bad_slots();
        for (lane, errors) in self.tally.more.lane_errors.iter_mut().enumerate() {
            *errors += u64::from(bad_lanes >> lane & 1);
        }
        self.phy.end_data();
        self.reception.retrain(self.now);
        self.arriving.rows = 0;
        self.doubt_last_arrivals();
        // A replay may have begun inside the end without reaching the wire.
        self.tally.more.replays += u64::from(self.now == self.link.since);
    }

    /// What is still on its way through the receiver may never come out: the link went down, or
    /// `rx_clk` stopped or ran away.
    #[cold]
    pub(super) fn doubt_last_arrivals(&mut self) {
        let now = self.now;
        self.reception.doubt();
        self.sender.doubt();
        self.doubt_tracing();
        let in_doubt = self.reception.in_doubt().beats;
        for (sink, beats) in self
            .streams
            .iter_mut()
            .flat_map(|s| &mut s.sinks)
            .zip(in_doubt)
        {
            sink.interrupt(beats);
        }
        let crc_error_at = self.arriving.crc_error_at.take();
        let (slot_at, bad_lanes) = std::mem::take(&mut self.arriving.slot);
        // Where only the wire shows a fall, it shows it late.
        let fell_at = now.saturating_sub(self.link.fall.lag);
        let unsure_clocks = receive_clocks(&self.params) + self.clocks_held_longer();
        let is_recent = |at: u64| fell_at <= at + unsure_clocks || !self.link.was_up_in_this_data;
        let fewer = &mut self.tally.fewer;
        fewer.crc_errors += u64::from(crc_error_at.is_some_and(is_recent));
        let unsure = std::mem::take(&mut self.arriving.unsure);
        fewer.crc_errors += unsure.crc_errors;
        for (lane, errors) in fewer.lane_errors.iter_mut().enumerate() {
            *errors += unsure.lane_errors[lane];
            *errors += u64::from(bad_lanes >> lane & 1 == 1 && is_recent(slot_at));
        }
    }

    #[cold]
    fn take_slot(&mut self, bad_lanes: u8, fatal: bool) {
        self.link.words_dropped(self.data_geometry().flit_clocks);
        self.received.push(self.now, Role::Slot, 0, 0);
        self.arriving.slot = (self.now, bad_lanes);
        for (lane, errors) in self.tally.counts.lane_errors.iter_mut().enumerate() {
            *errors += u64::from(bad_lanes >> lane & 1);
        }
        if fatal && self.link.up {
            // Behind gears, the words that were lost never reach the aligner, whose slots then lie elsewhere.
            let counts_anew = self.is_deafened && self.gears.is_some();
            let period = SLOT_PERIOD * self.data_geometry().flit_clocks;
            let later = u64::from(counts_anew) * u64::from(BAD_SLOTS_FOR_DOWN) * period;
            let cause = "a lane had three bad slots in a row";
            self.link.fall.demand(self.now + later, cause);
        }
    }

    fn take_row(&mut self) {
        if self.arriving.rows == 0 {
            self.arriving.earlier_nonce = self.reception.receiver.partner_nonce;
        }
        // An end that had agreed has closed too by now. Any other takes no notice of this data.
        self.arriving.rows += 1;
        let in_gears = || self.params.lag.div_ceil(self.params.geometry.flit_clocks);
        if !self.lanes.has_closed()
            && self.arriving.rows == u64::from(MARKERS_TO_END_HUNT) + in_gears()
        {
            self.tally.coverage.hit("training/closed_unagreed");
            // While the gears hid that, the model may have accepted a marker.
            self.reception.receiver.partner_nonce = self.arriving.earlier_nonce;
            return self.end_reception();
        }
        self.reception.receiver.required_id =
            Some(self.controls.required_id).filter(|_| !self.is_first_release);
        (0..self.phy.row().len()).for_each(|offset| self.take_flit(offset));
        if self.reception.receiver.hunt_drags_on() && self.controls.fast_retry {
            self.sender.replays.allow_one(self.now);
        }
        if self.reception.receiver.is_garbled() {
            self.link_must_fall("no flit has passed the CRC for three slot periods");
        }
    }

    fn take_flit(&mut self, offset: usize) {
        let (row, was_hunting) = (self.phy.row(), self.is_hunting());
        let flit = row[offset];
        let role = match self.reception.take(row, offset, self.now) {
            Verdict::Padding => return,
            Verdict::Payload => Role::Payload,
            Verdict::Hunting => Role::Ignored,
            Verdict::BrokenRun => {
                self.count_line_error();
                Role::Ignored
            }
            Verdict::Refused { must_restart } => {
                self.tally.coverage.hit("identity/refused");
                if must_restart {
                    self.must_restart(Impossible::Partner, self.now);
                }
                Role::Rejected
            }
            Verdict::CrcError { remainder } => {
                self.count_line_error();
                self.trace_crc_error(remainder, offset);
                self.tally.counts.crc_errors += 1;
                self.arriving.crc_error_at = Some(self.now);
                Role::Rejected
            }
            Verdict::Accepted(accepted) => {
                self.take_accepted(&accepted, was_hunting);
                self.cover_placement(Direction::Received, &accepted.header, offset);
                Role::Header
            }
        };
        self.received.push(self.now, role, offset, flit);
    }

    fn take_accepted(&mut self, accepted: &Accepted, ends_hunt: bool) {
        if let Some(impossible) = accepted.impossible {
            self.must_restart(impossible, self.now);
        }
        let (header, outstanding) = (accepted.header, self.outstanding());
        if !self.sender.take_ack(self.now, header.ack, ends_hunt) {
            self.must_restart(Impossible::Ack, self.now);
        }
        let (advanced, is_calm) = (
            self.outstanding() < outstanding,
            !header.hunting && header.kind != Kind::Marker,
        );
        self.liveliness.header_accepted(self.now, advanced, is_calm);
        if accepted.marker_asks_for_replay || accepted.hunting_rose && self.controls.fast_retry {
            self.sender.replays.add_reason(self.now);
        }
        for Verified {
            header, duplicate, ..
        } in accepted.verified.iter().flatten()
        {
            if !duplicate {
                self.commit(header);
            }
        }
        if let Some(header) = self.reception.receiver.arriving()
            && self.overflows(
                header.vc.into(),
                self.params.packing.beats(header.length.into()),
            )
        {
            // It may be only the last beat that does not fit.
            let rows = usize::from(header.length).div_ceil(self.params.packing.row_flits);
            let payload_clocks = rows as u64 * self.data_geometry().flit_clocks;
            self.must_restart(Impossible::Credit, self.now + payload_clocks);
        }
    }

    /// Whether the committed beats and `more` exceed both the credits given and the room there is.
    fn overflows(&self, vc: usize, more: usize) -> bool {
        let received = self.reception.usable.newest().beats[vc] as i64 + more as i64;
        let sink = self
            .streams
            .as_ref()
            .and_then(|streams| streams.sinks.get(vc));
        received
            > sink
                .map_or(0, SinkModel::freed_at_least)
                .max(self.sender.payments.paid[vc])
    }

    fn commit(&mut self, header: &Header) {
        let (vc, credit_vc) = (usize::from(header.vc), usize::from(header.credit_vc));
        let is_packet = header.kind == Kind::Packet && vc < self.params.vcs;
        if self.credits(credit_vc) > MAX_CREDITS || is_packet && self.overflows(vc, 0) {
            self.must_restart(Impossible::Credit, self.now);
        }
        if !is_packet {
            // Whether a packet on a VC that does not exist is counted is left open.
            if header.kind == Kind::Packet {
                self.tally.more.rx_packets += 1;
                self.tally.more.rx_flits += header.flits() as u64;
            }
            return;
        }
        self.tally.counts.rx_packets += 1;
        self.tally.counts.rx_flits += header.flits() as u64;
        let flits = header.flits();
        self.tally
            .coverage
            .hit(format_args!("length/{flits}/vc/{vc}"));
        let mut packet = self.reception.receiver.packet(header);
        packet.set_first(std::mem::take(&mut self.next_is_first[vc]));
        let round = self.round();
        match &mut self.streams {
            Some(streams) => streams.sinks[vc].commit(round, packet),
            None => self.report_event(Event::Committed(packet)),
        }
    }

    /// `evident_at` is the clock by which all that shows it has arrived.
    #[cold]
    fn must_restart(&mut self, impossible: Impossible, evident_at: u64) {
        if std::mem::replace(&mut self.restarting, true) {
            return;
        }
        let (point, cause) = match impossible {
            Impossible::Ack => ("impossible/ack", "an impossible ACK arrived"),
            Impossible::Marker => ("impossible/marker", "an impossible marker arrived"),
            Impossible::Credit => ("impossible/credit", "an impossible credit count arrived"),
            Impossible::Partner => ("impossible/partner", "another end's markers arrived"),
        };
        self.tally.coverage.hit(point);
        // If the link is going down anyway, the end may never see it.
        if self.link.up && !self.link.fall.is_permitted(self.now) && self.streams.is_some() {
            self.link.restart.demand(evident_at, cause);
        }
        self.link.restart.excuse(evident_at);
        self.link.fall.excuse(evident_at);
    }
}
