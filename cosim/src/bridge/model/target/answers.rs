//! The responses that a target owes, and how it may cut read data into packets.

use std::collections::VecDeque;

use anyhow::{Context, Result, ensure};

use crate::agents::{Bus, Data, OKAY, ReadBeat};
use crate::bridge::model::{
    Capabilities, Field, Message, Response, STREAMS, compare, packet_beats,
};

/// READ_DATA may be cut short where R has paused for this long.
const PAUSE_CLOCKS: u64 = 32;
/// On a narrow link it may also end with this beat, if nothing has been sent for so many clocks.
const HALF_BEATS: usize = 8;
const QUIET_CLOCKS: u64 = 16;

/// Which answers an answer may neither pass nor be passed by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    All,
    /// Those with this ID on `m_axi`.
    Id(u16),
    /// Only those of [`Self::All`]: nothing on the wire says which stream a POSTED_FAILED is of.
    Untagged,
}

impl Order {
    pub fn binds(self, other: Self) -> bool {
        match (self, other) {
            (Self::All, _) | (_, Self::All) => true,
            (Self::Id(one), Self::Id(other)) => one == other,
            _ => false,
        }
    }
}

#[derive(Clone, Copy)]
struct OwedBeat {
    tag: u8,
    beat: ReadBeat,
    read_at: u64,
}

#[derive(Default)]
pub(super) struct Answers {
    /// For each ID on `m_axi`.
    beats: [VecDeque<OwedBeat>; STREAMS as usize],
    /// The ID whose READ is partly answered.
    begun: Option<usize>,
    /// A notice may wait, and cut read data as a response does.
    has_notices: bool,
    /// The beats for which a packet has room.
    room: usize,
    /// When the last beat that has been sent was read.
    last_read_at: Option<u64>,
    /// A read is sent only once it is whole.
    gathers: bool,
    others: VecDeque<(Order, Message)>,
}

impl Answers {
    pub fn new(own: Capabilities, bus: Bus) -> Self {
        Self {
            room: packet_beats(bus),
            gathers: own.by_id,
            has_notices: own.signals || own.doorbells,
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.beats.iter().all(VecDeque::is_empty) && self.others.is_empty()
    }

    pub fn add(&mut self, order: Order, response: Message) {
        self.others.push_back((order, response));
    }

    pub fn add_beat(&mut self, tag: u8, beat: ReadBeat, now: u64) {
        let data = if beat.status == OKAY {
            beat.data
        } else {
            Data::ZERO
        };
        self.beats[usize::from(beat.id)].push_back(OwedBeat {
            tag,
            beat: ReadBeat { data, ..beat },
            read_at: now,
        });
    }

    pub fn check(&mut self, actual: &Message, now: u64) -> Result<()> {
        let expected = match Response::of(actual) {
            Some(Response::ReadData) => {
                self.read_data(self.id_of(actual), actual.beats.len(), now)?
            }
            _ => self.take_other(actual),
        };
        let unasked = || format!("transaction layer: nothing calls for {actual}");
        compare(&expected.with_context(unasked)?, actual)
    }

    /// `actual` if it is owed and may come next, or else the oldest.
    fn take_other(&mut self, actual: &Message) -> Option<Message> {
        let is_free = |place: usize| {
            let order = self.others[place].0;
            !self.others.range(..place).any(|it| it.0.binds(order))
        };
        let place = (0..self.others.len()).find(|&it| self.others[it].1 == *actual && is_free(it));
        Some(self.others.remove(place.unwrap_or(0))?.1)
    }

    /// The ID whose next beat is most like the first of this READ_DATA, unless one has begun.
    fn id_of(&self, actual: &Message) -> usize {
        let likeness = |owed: &OwedBeat| {
            (
                u64::from(owed.tag) == Field::TAG.of(actual),
                actual.beats.first() == Some(&owed.beat.data),
                u64::from(owed.beat.status) == Field::STATUS.of(actual),
                std::cmp::Reverse(owed.read_at),
            )
        };
        let ids = 0..self.beats.len();
        let likest = || ids.max_by_key(|&id| self.beats[id].front().map(likeness));
        self.begun.or_else(likest).unwrap_or(0)
    }

    /// Whether the next READ_DATA of an ID was ready so long after the last that the link may have been quiet.
    fn may_follow_quiet(&self, id: usize) -> bool {
        let ready = self.beats[id]
            .iter()
            .find(|it| it.beat.last || !self.gathers);
        // The beats of a refused read are made up at a time that no port shows.
        let is_late = |(ready, last): (&OwedBeat, u64)| {
            ready.read_at >= last + QUIET_CLOCKS || ready.beat.status != OKAY
        };
        self.room > HALF_BEATS && ready.zip(self.last_read_at).is_none_or(is_late)
    }

    /// The next READ_DATA of an ID, cut after `length` beats unless it must end sooner.
    fn read_data(&mut self, id: usize, length: usize, now: u64) -> Result<Option<Message>> {
        let mut data = Vec::new();
        let may_be_halved = self.may_follow_quiet(id);
        while let Some(OwedBeat { tag, beat, read_at }) = self.beats[id].pop_front() {
            data.push(beat.data);
            let next = self.beats[id].front();
            let must_end = beat.last
                || data.len() == self.room
                || next.is_some_and(|next| next.beat.status != beat.status);
            if must_end || next.is_none() || data.len() == length {
                let pause = next.map_or(now, |it| it.read_at).saturating_sub(read_at);
                ensure!(
                    must_end
                        || may_be_halved && data.len() == HALF_BEATS
                        || pause >= PAUSE_CLOCKS && (self.has_notices || !self.others.is_empty()),
                    "transaction layer: READ_DATA with tag {tag} is cut for no reason, after a pause of {pause}"
                );
                self.begun = (!beat.last).then_some(id);
                self.last_read_at = Some(read_at);
                return Ok(Some(Response::ReadData.encode(tag, beat.status, &data)));
            }
        }
        Ok(None)
    }
}
