//! The receiving PHY: from raw lane words to descrambled rows.

use super::geometry::Geometry;
use super::lane_lock::{Framing, LaneLock};
use super::patterns::Pattern;
use super::row::Row;
use super::scrambler::KeyStream;
use super::survey::{Reading, Survey};
use super::training::{FRAME_WORDS, Message};
use super::width::{Width, all_lanes, lanes_in, renumbered};
use super::{BAD_SLOTS_FOR_DOWN, MAX_LANES, SLOT_PERIOD};
use crate::bench::Words;

/// Marks that end fewer than this many words apart are of one frame, as no skew is so large.
const SAME_FRAME_WORDS: u64 = FRAME_WORDS as u64 / 2;
/// Words by which what an end sends may lag the bits at its receiver.
const LAG_WORDS: u64 = 64;

pub(crate) enum PhyEvent {
    /// The closing frame has begun.
    Closing,
    /// `bad_lanes` is a mask of the receiver's own lanes. `fatal` brings the link down.
    Slot { bad_lanes: u8, fatal: bool },
    /// [`PhyReceiver::row`] has a new one.
    Row,
}

/// Where to find one of the sender's lanes.
#[derive(Clone, Copy, Default)]
struct Tap {
    lane: usize,
    delay: usize,
    framing: Framing,
}

/// The last frame's worth of raw words: a ring of buses.
struct RawWords {
    words: [u64; FRAME_WORDS * MAX_LANES],
    /// That of the newest bus.
    phase: usize,
}

impl RawWords {
    const ZERO: Self = Self {
        words: [0; _],
        phase: 0,
    };

    fn push(&mut self, bus: &Words) {
        self.phase = (self.phase + 1) % FRAME_WORDS;
        self.words[self.phase * MAX_LANES..][..MAX_LANES].copy_from_slice(&**bus);
    }

    fn word(&self, lane: usize, ago: usize) -> u64 {
        self.words[((self.phase + FRAME_WORDS - ago) * MAX_LANES + lane) % self.words.len()]
    }

    /// The aligned word of a lane that was complete `ago` words back.
    fn aligned(&self, geometry: &Geometry, tap: &Tap, ago: usize) -> u64 {
        let newer = self.word(tap.lane, ago);
        let older = || self.word(tap.lane, ago + 1);
        tap.framing.word(geometry, older, newer)
    }
}

/// What training has found.
#[derive(Clone, Copy)]
pub(crate) struct Terms {
    pub width: Width,
    pub reversed: bool,
    /// The partner's last message.
    pub message: Message,
}

struct DataPhase {
    terms: Terms,
    /// The closing frame's mark was the first after the lock.
    began_early: bool,
    /// Those of the data's lanes.
    taps: [Tap; MAX_LANES],
    closing_words_left: usize,
    row_times: u64,
    /// Those of the row time in progress, and how many of them have come.
    buses: Words,
    place: usize,
    key: KeyStream,
    bad_slots: [u8; MAX_LANES],
}

pub(crate) struct PhyReceiver {
    geometry: Geometry,
    /// What its own end last said, which has the lanes that are sound.
    own: Message,
    pub survey: Survey,
    raw: RawWords,
    lanes: [LaneLock; MAX_LANES],
    searching: bool,
    words: u64,
    /// [`LAG_WORDS`], and what its end's gears add.
    lag_words: u64,
    /// The word in which a lane last saw an inverted mark in place of a mark.
    inverted_mark_at: Option<u64>,
    /// The word since which all have been locked.
    locked_at: u64,
    /// The word in which a lane last lost lock while all were locked.
    alignment_lost_at: Option<u64>,
    /// The last inverted mark that came in one frame with such a loss. The first slot soon brings another.
    racing_mark_at: Option<u64>,
    data: Option<DataPhase>,
    row: Row,
}

impl PhyReceiver {
    pub fn new(geometry: Geometry, own: Message) -> Self {
        Self {
            geometry,
            own,
            survey: Survey::default(),
            raw: RawWords::ZERO,
            lanes: Default::default(),
            searching: true,
            words: 0,
            lag_words: LAG_WORDS,
            inverted_mark_at: None,
            locked_at: 0,
            alignment_lost_at: None,
            racing_mark_at: None,
            data: None,
            row: Row::zeros(geometry.row_flits),
        }
    }

    pub fn behind_gears(mut self, lag: u64) -> Self {
        self.lag_words += lag;
        self
    }

    /// Goes by the verdict of its own end's survey, which is in that end's message.
    pub fn follow(&mut self, own: Message) {
        self.own = own;
    }

    /// Stops looking for training frames, and forgets them. Data keeps its own alignment.
    pub fn stop_searching(&mut self) {
        self.searching = false;
        self.lanes = Default::default();
    }

    /// Stops taking data, and looks for training frames.
    pub fn end_data(&mut self) {
        self.searching = true;
        self.data = None;
    }

    pub fn takes_data(&self) -> bool {
        self.data.is_some()
    }

    /// The last that has arrived.
    pub fn row(&self) -> &[u128] {
        &self.row
    }

    /// Those of the data that arrives.
    pub fn terms(&self) -> Option<&Terms> {
        Some(&self.data.as_ref()?.terms)
    }

    /// The receiver's own number for one of the data's lanes, while that arrives.
    pub fn own_lane(&self, number: usize) -> Option<usize> {
        Some(self.data.as_ref()?.taps[number].lane)
    }

    /// Whether the next word is a flit's, and not a frame's or a slot's.
    pub fn expects_flit(&self) -> bool {
        let data = self.data.as_ref();
        data.is_some_and(|data| !data.row_times.is_multiple_of(SLOT_PERIOD))
    }

    /// If one lane sees an inverted mark in the frame in which another loses lock, either may count first.
    pub fn may_have_seen_closing(&self) -> bool {
        let is_recent = |mark| self.words < mark + self.lag_words;
        self.takes_data() || self.racing_mark_at.is_some_and(is_recent)
    }

    /// A receiver that was still checking the order takes the first slot for the closing frame, and the data for garbage.
    pub fn may_have_missed_closing(&self) -> bool {
        self.data.as_ref().is_some_and(|data| data.began_early)
    }

    /// The lanes from which the message may be read.
    fn messengers(&self) -> &[LaneLock] {
        let lanes = if self.own.falls_back {
            self.geometry.lanes
        } else {
            1
        };
        &self.lanes[..lanes]
    }

    /// The last message accepted.
    pub fn message(&self) -> Option<Message> {
        let heard = self.messengers().iter().filter(|it| it.accepted.is_some());
        heard.min_by_key(|lane| lane.age)?.accepted
    }

    /// The last messages that any receiver may have accepted, however it reads a damaged symbol.
    pub fn acceptable_messages(&self) -> impl Iterator<Item = Message> {
        let messages = self.messengers().iter().filter_map(|lane| lane.acceptable);
        messages.map(|message| Message { lane: 0, ..message })
    }

    /// Whether both ends can fall back.
    pub fn may_narrow(&self) -> bool {
        self.own.falls_back && self.message().is_some_and(|other| other.falls_back)
    }

    /// Where the lanes disagree, a receiver may go by any. This one goes by the most.
    pub fn is_reversed(&self) -> bool {
        let votes = self.messengers().iter().enumerate();
        let votes = votes.filter_map(|(lane, lock)| Some(usize::from(lock.accepted?.lane) != lane));
        votes.map(|it| if it { 1 } else { -1 }).sum::<i32>() > 0
    }

    /// The lanes that must be locked and in order, by the sender's numbers.
    fn sound(&self) -> u8 {
        let all = all_lanes(self.geometry.lanes);
        if self.may_narrow() {
            self.own.usable & all
        } else {
            all
        }
    }

    /// Whether every sound lane is locked, and in an order that the protocol accepts.
    pub fn is_aligned(&self) -> bool {
        self.taps().is_some_and(|taps| {
            lanes_in(self.sound()).all(|n| self.lanes[taps[n].lane].number == Some(n as u8))
        })
    }

    #[inline]
    pub fn receive(&mut self, bus: &Words) -> Option<PhyEvent> {
        self.raw.push(bus);
        self.words += 1;
        if self.searching && self.search() {
            return Some(PhyEvent::Closing);
        }
        self.data.as_mut()?.take(&self.raw, &mut self.row)
    }

    /// Looks for training frames in the newest word. Returns whether the closing frame begins with it.
    fn search(&mut self) -> bool {
        let (was_locked, phase) = (self.is_locked(), self.raw.phase);
        let mut readings = [Reading::Unlocked; MAX_LANES];
        for (lane, lock) in self.lanes[..self.geometry.lanes].iter_mut().enumerate() {
            let (older, newer) = (self.raw.word(lane, 1), self.raw.word(lane, 0));
            if lock.sees_closing(&self.geometry, phase, older, newer) {
                self.inverted_mark_at = Some(self.words);
            }
            readings[lane] = lock.take(&self.geometry, phase, older, newer);
        }
        self.survey.take(&readings[..self.geometry.lanes]);
        match (was_locked, self.is_locked()) {
            (false, true) => self.locked_at = self.words,
            (true, false) => self.alignment_lost_at = Some(self.words),
            _ => {}
        }
        if let Some((mark, loss)) = self.inverted_mark_at.zip(self.alignment_lost_at)
            && mark.abs_diff(loss) < SAME_FRAME_WORDS
        {
            self.racing_mark_at = Some(mark);
        }
        // The first slot looks like another closing frame.
        if self.data.is_none()
            && let Some(taps) = self.closing_taps()
            && let Some(message) = self.message()
        {
            let terms = Terms {
                width: Width::agreed(self.geometry, &message, &self.own),
                reversed: self.is_reversed(),
                message,
            };
            let began_early = self.words < self.locked_at + FRAME_WORDS as u64 + SAME_FRAME_WORDS;
            self.data = Some(DataPhase::new(terms, taps, began_early));
            return true;
        }
        false
    }

    /// The lanes on which the next slot has arrived already, ahead of the latest lane, and is bad. Also whether that is fatal.
    pub fn early_bad_slots(&self) -> (u8, bool) {
        let Some(data) = &self.data else {
            return (0, false);
        };
        let geometry = &data.terms.width.geometry;
        let rows_to_slot = data.row_times.next_multiple_of(SLOT_PERIOD) - data.row_times;
        let words_to_slot =
            data.closing_words_left + (rows_to_slot * geometry.flit_clocks) as usize;
        let (mut bad_lanes, mut fatal) = (0, false);
        for (tap, in_a_row) in data.taps.iter().zip(data.bad_slots).take(geometry.lanes) {
            let ago = (tap.delay + data.place).checked_sub(words_to_slot + 1);
            let slot = ago.map(|ago| self.raw.aligned(geometry, tap, ago));
            if slot.is_some_and(|word| !Pattern::InvertedMark.is_seen_in(geometry, word)) {
                bad_lanes |= 1 << tap.lane;
                fatal |= in_a_row >= BAD_SLOTS_FOR_DOWN - 1;
            }
        }
        (bad_lanes, fatal)
    }

    /// Whether every sound lane is locked, and a message stands.
    fn is_locked(&self) -> bool {
        let sound = renumbered(self.sound(), self.geometry.lanes, self.is_reversed());
        self.message().is_some() && lanes_in(sound).all(|lane| self.lanes[lane].locked().is_some())
    }

    /// The taps that make the marks of the sound lanes coincide, in the sender's lane order.
    fn taps(&self) -> Option<[Tap; MAX_LANES]> {
        let lanes = self.geometry.lanes;
        self.message()?;
        let (reversed, sound) = (self.is_reversed(), lanes_in(self.sound()));
        let mut taps = [Tap::default(); MAX_LANES];
        for number in sound.clone() {
            let tap = &mut taps[number];
            tap.lane = if reversed { lanes - 1 - number } else { number };
            tap.framing = self.lanes[tap.lane].locked()?;
        }
        let wait =
            |tap: &Tap, phase: usize| (phase + FRAME_WORDS - tap.framing.phase) % FRAME_WORDS;
        let longest_wait = |&phase: &usize| sound.clone().map(|n| wait(&taps[n], phase)).max();
        let latest = (sound.clone())
            .map(|number| taps[number].framing.phase)
            .min_by_key(longest_wait)?;
        Some(taps.map(|tap| Tap {
            delay: wait(&tap, latest),
            ..tap
        }))
    }

    /// The taps, if the closing frame begins with this word.
    fn closing_taps(&self) -> Option<[Tap; MAX_LANES]> {
        let (geometry, raw) = (&self.geometry, &self.raw);
        let expects_mark = |lane: &LaneLock| lane.locked().is_some_and(|f| f.phase == raw.phase);
        if !self.lanes.iter().any(expects_mark) {
            return None;
        }
        let taps = self.taps()?;
        let closes = |tap: &Tap| {
            (tap.framing.phase + tap.delay) % FRAME_WORDS == raw.phase
                && Pattern::InvertedMark.is_seen_in(geometry, raw.aligned(geometry, tap, tap.delay))
        };
        let has_closed = lanes_in(self.sound()).any(|number| closes(&taps[number]));
        has_closed.then_some(taps)
    }
}

impl DataPhase {
    fn new(terms: Terms, taps: [Tap; MAX_LANES], began_early: bool) -> Self {
        Self {
            terms,
            began_early,
            taps: std::array::from_fn(|j| taps[terms.width.carrier(j)]),
            closing_words_left: FRAME_WORDS - 1,
            row_times: 0,
            buses: Words::ZERO,
            place: 0,
            key: KeyStream::new(),
            bad_slots: [0; MAX_LANES],
        }
    }

    fn take(&mut self, raw: &RawWords, row: &mut Row) -> Option<PhyEvent> {
        // A copy, which stays in registers while the words are stored.
        let geometry = self.terms.width.geometry;
        if self.closing_words_left > 0 {
            self.closing_words_left -= 1;
            return None;
        }
        let bus = &mut self.buses[self.place * geometry.lanes..][..geometry.lanes];
        for (word, tap) in bus.iter_mut().zip(&self.taps) {
            *word = raw.aligned(&geometry, tap, tap.delay) & geometry.word_mask();
        }
        self.place = (self.place + 1) & (geometry.flit_clocks as usize - 1);
        if self.place != 0 {
            return None;
        }
        let is_slot = self.row_times.is_multiple_of(SLOT_PERIOD);
        self.row_times += 1;
        if is_slot {
            return Some(self.check_slot());
        }
        self.key.recover(&geometry, &self.buses, row);
        Some(PhyEvent::Row)
    }

    fn check_slot(&mut self) -> PhyEvent {
        let geometry = &self.terms.width.geometry;
        let mut bad_lanes = 0;
        for (number, in_a_row) in self.bad_slots[..geometry.lanes].iter_mut().enumerate() {
            let bad = !Pattern::InvertedMark.is_seen_in(geometry, self.buses[number]);
            *in_a_row = if bad { in_a_row.saturating_add(1) } else { 0 };
            bad_lanes |= u8::from(bad) << self.taps[number].lane;
        }
        let fatal = self
            .bad_slots
            .iter()
            .any(|&in_a_row| in_a_row >= BAD_SLOTS_FOR_DOWN);
        PhyEvent::Slot { bad_lanes, fatal }
    }
}

#[cfg(test)]
mod tests {
    use super::super::patterns::Template;
    use super::*;

    /// Two lanes, up to the mark of the closing frame. The second is silent in the frames that `is_silent` names.
    fn closed_in(closing_frame: usize, is_silent: impl Fn(usize) -> bool) -> PhyReceiver {
        let geometry = Geometry::new(2, 16);
        let mut receiver = PhyReceiver::new(geometry, Message::new(2, 1));
        for word in 0..=closing_frame * FRAME_WORDS {
            let mut bus = Template::of_frame(&geometry, 0, word % FRAME_WORDS).words;
            if word == closing_frame * FRAME_WORDS {
                bus = Template::of(&geometry, Pattern::InvertedMark).words;
            }
            if is_silent(word / FRAME_WORDS) {
                bus[1] = 0;
            }
            receiver.receive(&bus);
        }
        receiver
    }

    #[test]
    fn an_inverted_mark_may_count_only_in_the_frame_that_loses_a_lane() {
        const FIRST_MISS: usize = 6;
        let may_close = |closing_frame| {
            let receiver = closed_in(closing_frame, |frame| frame >= FIRST_MISS);
            (receiver.takes_data(), receiver.may_have_seen_closing())
        };
        assert_eq!(may_close(FIRST_MISS + 1), (true, true));
        assert_eq!(may_close(FIRST_MISS + 2), (false, true));
        assert_eq!(may_close(FIRST_MISS + 3), (false, false));
    }

    #[test]
    fn only_the_first_mark_after_the_lock_may_be_missed() {
        const LOCKS_IN: usize = 12;
        let may_miss = |closing_frame| {
            let receiver = closed_in(closing_frame, |frame| frame + 2 < LOCKS_IN);
            (receiver.takes_data(), receiver.may_have_missed_closing())
        };
        assert_eq!(may_miss(LOCKS_IN), (false, false));
        assert_eq!(may_miss(LOCKS_IN + 1), (true, true));
        assert_eq!(may_miss(LOCKS_IN + 2), (true, false));
    }
}
