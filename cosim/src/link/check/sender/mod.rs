//! Predicts every flit that an end sends, from the choices that the protocol leaves to it.

mod arbiter;
mod choices;
mod payments;
mod replay;

use std::fmt;
use std::ops::Range;

use anyhow::{Result, ensure};

use self::arbiter::ArbiterCheck;
use self::payments::PaymentCheck;
use self::replay::ReplayRules;
use super::Streams;
use super::lagging::Lagging;
use super::reception::Reception;
use super::tally::Tally;
use super::trace::Role;
use crate::link::model::header::{Header, Identity, Kind, Seq, compare_fields};
use crate::link::model::history::History;
use crate::link::model::packet::Packet;
use crate::link::model::params::{Controls, Params};
use crate::link::model::row::Packing;
use crate::link::model::{MARKERS_SENT, MAX_VCS, crc};

/// Idles that may follow markers or resending although there is something to send.
const IDLES_AFTER_REPLAY: u8 = 8;
/// Beats that may have been numbered before a replay without having been on the wire.
pub(super) const HIDDEN_BEATS: usize = 8;

/// The rest of the end, as its sender's check needs it.
pub(super) struct Surroundings<'a> {
    /// The clock in which the flit began.
    pub now: u64,
    /// The same in the time of the streams.
    pub round: u64,
    /// The link may have gone down unseen, and so stopped receiving.
    pub may_have_fallen: bool,
    /// The same, or it may have left CLOSE with flits still in its gears.
    pub may_be_deaf: bool,
    /// No restart's handshake can be holding the queues.
    pub is_calm: bool,
    /// The link has been up, and the controls unchanged, for long enough to expect promptness.
    pub settled: bool,
    /// The end may still act on the controls as they were.
    pub controls_are_new: bool,
    pub params: &'a Params,
    pub controls: &'a mut Controls,
    pub reception: &'a mut Reception,
    pub streams: Option<&'a mut Streams>,
    pub tally: &'a mut Tally,
}

pub(super) struct SenderCheck {
    packing: Packing,
    history: History,
    /// The number after the last beat that was ever on the wire.
    pub next_new: Seq,
    position: Seq,
    acks: Lagging<Seq>,
    last_header_at: u64,
    newest_packet: Packet,
    /// The last sequenced header that was new: its number, its flits, and those of them that have not been sent yet.
    newest_number: Seq,
    newest_flits: usize,
    pub unsent_flits: usize,
    /// The number of the packet on the wire, and the places in it of the payload that has yet to come.
    sending: Seq,
    payload_left: Range<usize>,
    /// The flits of padding that follow, and the marker that they repeat.
    padding_left: usize,
    last_marker: Option<u128>,
    /// The packet on the wire is one of those resent ones that an idle follows.
    owes_idle: bool,
    remainder: u32,
    /// What its first marker in this session had.
    pub nonce: Option<u32>,
    starts_data: bool,
    /// A header of this data has shown the receiver in frame.
    has_shown_framing: bool,
    markers_left: u8,
    idles_allowed: u8,
    /// New beats that could still be ones that were numbered before the last replay.
    maybe_hidden: usize,
    pub spent: [u64; MAX_VCS],
    pub replays: ReplayRules,
    pub payments: PaymentCheck,
    arbiter: ArbiterCheck,
}

impl SenderCheck {
    pub fn new(params: &Params, controls: &Controls) -> Self {
        Self {
            packing: params.packing,
            history: History::new(params.packing),
            next_new: Seq::default(),
            position: Seq::default(),
            acks: Lagging::new(Seq::default(), params.reaction()),
            last_header_at: 0,
            newest_packet: Packet::new(0, 0, &[]),
            newest_number: Seq::default(),
            newest_flits: 0,
            unsent_flits: 0,
            sending: Seq::default(),
            payload_left: 0..0,
            padding_left: 0,
            last_marker: None,
            owes_idle: false,
            remainder: crc::START,
            nonce: None,
            starts_data: true,
            has_shown_framing: false,
            markers_left: 0,
            idles_allowed: 0,
            maybe_hidden: 0,
            spent: [0; MAX_VCS],
            replays: ReplayRules::new(params),
            payments: PaymentCheck::default(),
            arbiter: ArbiterCheck::new(controls.weights),
        }
    }

    pub fn outstanding(&self) -> usize {
        self.next_new.since(*self.acks.newest())
    }

    /// The beats of the newest packet that have not begun.
    pub fn unsent_beats(&self) -> usize {
        let beats = self.packing.beats(self.newest_flits.saturating_sub(1));
        beats
            .saturating_sub(self.next_new.since(self.newest_number))
            .min(self.unsent_flits)
    }

    /// The packet that was last sent for the first time.
    pub fn newest_packet(&self) -> &Packet {
        &self.newest_packet
    }

    /// Takes the ACK of an accepted header. Returns whether it is possible.
    pub fn take_ack(&mut self, now: u64, ack: Seq, ends_hunt: bool) -> bool {
        let advance = ack.since(*self.acks.newest());
        if advance > self.outstanding() {
            return false;
        }
        if advance > 0 {
            self.acks.push(ack, now);
            self.replays.ack_advanced();
        } else if ends_hunt {
            self.acks.confirm(now, |_| true);
            self.replays.ack_may_have_advanced();
        }
        true
    }

    pub fn doubt(&mut self) {
        self.acks.doubt();
        self.replays.doubt();
        self.replays.ack_may_have_advanced();
    }

    /// So many beats may have been numbered and lost in the gears. They come with the next replay.
    pub fn miss_beats(&mut self, beats: u64) {
        self.maybe_hidden += beats as usize;
    }

    pub fn data_begins(&mut self, now: u64, flit_clocks: u64) {
        (self.payload_left, self.markers_left, self.remainder) = (0..0, 0, crc::START);
        (self.padding_left, self.owes_idle) = (0, false);
        (self.starts_data, self.has_shown_framing) = (true, false);
        self.replays.data_begins(now, flit_clocks);
    }

    /// Checks one flit. Returns its role unless it is padding, and whether it completes the newest packet.
    pub fn take(
        &mut self,
        offset: usize,
        flit: u128,
        end: &mut Surroundings,
    ) -> Result<(Option<Role>, bool)> {
        let resends = self.position != self.next_new;
        let taken = if let Some(index) = self.payload_left.next() {
            self.take_payload(index, flit, end)?;
            (Some(Role::Payload), self.count_flit(index, end))
        } else if self.padding_left > 0 {
            self.take_padding(offset, flit)?;
            (None, false)
        } else {
            let header = self.take_header(flit, end)?;
            let length = usize::from(header.length);
            self.last_marker = (header.kind == Kind::Marker).then_some(flit);
            (self.sending, self.payload_left) = (self.position, 1..1 + length);
            self.padding_left = self.packing.padding(offset, length);
            let is_resent = header.is_sequenced() && resends;
            self.owes_idle = is_resent
                && self.packing.is_wide()
                && length > 0
                && length.is_multiple_of(self.packing.row_flits);
            let completes = header.is_sequenced() && self.count_flit(0, end);
            let role = if is_resent {
                Role::ResentHeader
            } else {
                Role::Header
            };
            (Some(role), completes && header.kind == Kind::Packet)
        };
        if offset + 1 == self.packing.row_flits {
            self.end_row(resends, end);
        }
        Ok(taken)
    }

    fn end_row(&mut self, resends: bool, end: &Surroundings) {
        if self.last_marker.is_some() {
            return self.replays.marker_sent(end.now);
        }
        let at_rest = self.outstanding() == 0 && !end.reception.receiver.is_hunting();
        self.replays
            .row_sent(end.now, at_rest, resends, end.controls.timeout);
    }

    /// Whether this flit of the packet on the wire has never been there. A link-down may have cut the packet short.
    fn is_new(&self, index: usize) -> bool {
        self.sending == self.newest_number && index + self.unsent_flits == self.newest_flits
    }

    /// Counts a sequenced flit. Returns whether it is the last new one of its packet.
    fn count_flit(&mut self, index: usize, end: &mut Surroundings) -> bool {
        if self.packing.begins_beat(index) {
            self.step_position(end);
        }
        let is_new = self.is_new(index);
        self.unsent_flits -= usize::from(is_new);
        is_new && self.unsent_flits == 0
    }

    fn step_position(&mut self, end: &mut Surroundings) {
        let is_new = self.position == self.next_new;
        self.position = self.position.plus(1);
        if is_new {
            self.next_new = self.position;
            self.maybe_hidden = self.maybe_hidden.saturating_sub(1);
            if self.position == Seq::default() {
                end.tally.coverage.hit("sequence_wraps");
            }
        } else if self.position == self.next_new {
            self.idles_allowed = IDLES_AFTER_REPLAY;
        }
    }

    fn take_payload(&mut self, index: usize, flit: u128, end: &Surroundings) -> Result<()> {
        let expected = if self.is_new(index) {
            if end.streams.is_none() {
                self.newest_packet.push(flit);
            }
            self.newest_packet.payload()[index - 1]
        } else {
            *self.history.flit(self.sending, index)
        };
        *self.history.flit(self.sending, index) = expected;
        ensure!(
            flit == expected,
            "data link: payload flit {index} of the packet at {} is wrong\n    expected {expected:#034x}\n    actual   {flit:#034x}",
            self.sending
        );
        self.remainder = crc::step(self.remainder, flit);
        Ok(())
    }

    fn take_padding(&mut self, offset: usize, flit: u128) -> Result<()> {
        let expected = self.last_marker.unwrap_or(0);
        ensure!(
            flit == expected,
            "data link: the padding at offset {offset} is wrong\n    expected {expected:#034x}\n    actual   {flit:#034x}"
        );
        self.padding_left -= 1;
        Ok(())
    }

    fn take_header(&mut self, mut flit: u128, end: &mut Surroundings) -> Result<Header> {
        let actual = Header::decode(flit);
        let remainder = std::mem::replace(&mut self.remainder, crc::START);
        let sealed = crc::seal(remainder, actual.encode());
        if flit ^ sealed == 1 && end.controls.errors_to_inject > 0 {
            end.controls.errors_to_inject -= 1;
            flit = sealed;
        }
        ensure!(
            flit == sealed,
            "data link: a header has a wrong CRC, or is scrambled wrongly\n{}",
            compare_fields(sealed, flit)
        );
        end.reception.check_feedback(&actual, end.may_be_deaf)?;
        // A replay takes its number before the packet on the wire has ended.
        let last_header_at = std::mem::replace(&mut self.last_header_at, end.now);
        if !end.may_have_fallen {
            self.acks.advance(last_header_at);
        }

        let expected = Header {
            ack: actual.ack,
            hunting: actual.hunting,
            ..self.predict(&actual, end)?
        };
        ensure!(
            actual == expected,
            "data link: the header at sequence number {} is wrong\n{}",
            self.position,
            compare_fields(crc::seal(remainder, expected.encode()), flit)
        );
        self.has_shown_framing |= !actual.hunting;
        Ok(actual)
    }

    /// Checks the choices that `actual` shows, and returns the header that follows from them.
    fn predict(&mut self, actual: &Header, end: &mut Surroundings) -> Result<Header> {
        if self.markers_left == 0 && (actual.kind == Kind::Marker || self.starts_data) {
            self.start_replay(actual, end)?;
        }
        if self.markers_left > 0 {
            self.markers_left -= 1;
            return Ok(Header::marker(self.position, self.identity(actual, end)));
        }
        self.check_trust(actual, end)?;
        if end.settled {
            self.replays
                .replay_does_not_start(end.now, end.controls.timeout)?;
        }
        if self.owes_idle {
            ensure!(
                actual.kind == Kind::Idle,
                "data link: no idle follows a resent packet whose payload fills its beats"
            );
            return Ok(Header::default());
        }
        if actual.kind == Kind::Idle {
            self.check_idle(end)?;
            return Ok(Header::default());
        }
        if self.position == self.next_new {
            *self.history.flit(self.position, 0) = self.new_header(actual, end)?.encode();
        } else if self.position.since(*self.acks.certain())
            > self.next_new.since(*self.acks.certain())
        {
            end.tally.coverage.hit("replay/overtaken_by_ack");
        }
        Ok(Header::decode(*self.history.flit(self.position, 0)))
    }

    fn identity(&mut self, actual: &Header, end: &Surroundings) -> Identity {
        let Identity { id, nonce } = actual.marker_identity();
        Identity {
            id: if end.controls_are_new {
                id
            } else {
                end.controls.id
            },
            nonce: *self.nonce.get_or_insert(nonce),
        }
    }

    /// An end with an identity waits for the partner's.
    fn check_trust(&mut self, actual: &Header, end: &Surroundings) -> Result<()> {
        if self.nonce == Some(0) {
            return Ok(());
        }
        if !self.has_shown_framing {
            self.idles_allowed = IDLES_AFTER_REPLAY;
        }
        ensure!(
            end.reception.has_framed || !actual.is_sequenced(),
            "data link: a packet is sent before a marker of the partner has been accepted"
        );
        Ok(())
    }

    fn start_replay(&mut self, actual: &Header, end: &mut Surroundings) -> Result<()> {
        ensure!(
            actual.kind == Kind::Marker,
            "data link: data does not start with markers"
        );
        let number = actual.marker_number();
        ensure!(
            self.acks.observe(|&ack| ack == number),
            "data link: a replay starts from {number}, but the last ACK is from {} to {}",
            self.acks.certain(),
            self.acks.newest()
        );
        if !std::mem::take(&mut self.starts_data) {
            let by_timer = self.replays.replay_starts(end.now)?;
            end.tally.counts.replays += 1;
            end.tally
                .coverage
                .hit(match (by_timer, number == self.next_new) {
                    (true, false) => "replay/ack_timeout",
                    (true, true) => "replay/hunt_timeout",
                    (false, _) => "replay/asked_for",
                });
            if self.position != self.next_new {
                end.tally.coverage.hit("replay/during_replay");
            }
        }
        self.replays.serve_reasons(end.now);
        self.position = number;
        self.markers_left = MARKERS_SENT;
        self.idles_allowed = IDLES_AFTER_REPLAY;
        self.maybe_hidden = self.maybe_hidden.max(HIDDEN_BEATS);
        Ok(())
    }
}

impl fmt::Display for SenderCheck {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let acked = self.acks.newest();
        write!(
            f,
            "acknowledged up to {acked}, sending {}, next new {}",
            self.position, self.next_new
        )
    }
}
