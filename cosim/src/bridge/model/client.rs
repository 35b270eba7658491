//! The requester as a manager sees it: its accesses, their requests and their answers.

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Debug;

use anyhow::{Context, Result, ensure};

use super::cutting::{cut_read, cut_write};
use super::posted::Posted;
use super::{Answer, Capabilities, Kind, Message, Request, Session, stream_of};
use crate::agents::{
    Burst, Bus, Data, OKAY, Operation, ReadBeat, SLVERR, WriteBeat, WriteResponse,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fate {
    #[default]
    Live,
    /// It is so near a restart or a timeout that it may be performed or may fail.
    AtRisk,
    /// Its session has ended. It sends nothing more.
    Lost,
}

/// What R or B may show next.
pub(crate) struct Expected<T> {
    /// The true answer, if it has come.
    pub answer: Option<T>,
    pub may_fail: bool,
}

impl<T: Debug + PartialEq> Expected<T> {
    pub fn check(&self, actual: &T, is_failure: bool) -> Result<()> {
        ensure!(
            self.answer.as_ref() == Some(actual) || self.may_fail && is_failure,
            "transaction layer: s_axi gives a wrong response\n  expected {:x?}\n  actual   {actual:x?}",
            self.answer
        );
        Ok(())
    }
}

impl Expected<WriteResponse> {
    pub fn check_write(&self, actual: &WriteResponse) -> Result<()> {
        self.check(actual, actual.status >= SLVERR && actual.user == 0)
    }
}

struct Open {
    burst: Burst,
    fate: Fate,
    accepted_at: u64,
    /// Its session had streams, so only those of its own keep their order with it.
    is_streamed: bool,
    /// The W beats so far, and how many of them are in requests.
    beats: Vec<WriteBeat>,
    cut: usize,
    unanswered: usize,
    /// R beats or atomic results, and the statuses, as they came.
    answers: VecDeque<(Data, u8)>,
}

struct Unsent {
    request: Request,
    access: u64,
    fate: Fate,
    /// For a read: the writes before this one had been settled when it was issued.
    after_write: u64,
}

/// The accesses of one direction, numbered in the order of their handshakes.
#[derive(Default)]
struct Queue {
    open: BTreeMap<u64, Open>,
    accepted: u64,
    /// One more than the newest that has been answered.
    answered: u64,
    unsent: VecDeque<Unsent>,
    /// The accesses before this one have had a request sent.
    started: u64,
}

impl Queue {
    /// The access that a response with `id` must be for.
    fn next_for(&self, id: u16) -> Option<u64> {
        let precedes = |open: &Open| !open.is_streamed || stream_of(open.burst.id) == stream_of(id);
        let (&access, _) = self.open.iter().find(|(_, open)| precedes(open))?;
        Some(access)
    }

    fn lose(&mut self, access: u64) {
        self.unsent.retain(|unsent| unsent.access != access);
        if let Some(open) = self.open.get_mut(&access) {
            open.fate = Fate::Lost;
        }
    }

    /// Makes the requests of a write that its beats so far settle.
    fn cut(&mut self, access: u64, whole_bursts: bool, bus: Bus) {
        let Some(write) = self.open.get_mut(&access) else {
            return;
        };
        while let Some(request) = cut_write(
            &write.burst,
            write.cut,
            &write.beats[write.cut..],
            whole_bursts,
            bus,
        ) {
            write.cut += request.burst.beats;
            write.unanswered += usize::from(request.kind != Kind::Posted);
            if write.fate != Fate::Lost {
                self.unsent.push_back(Unsent {
                    request,
                    access,
                    fate: write.fate,
                    after_write: 0,
                });
            }
        }
    }

    fn finish(&mut self, access: u64) -> Option<Open> {
        self.answered = self.answered.max(access + 1);
        self.open.remove(&access)
    }
}

#[derive(Default)]
pub(crate) struct Client {
    /// Reads, and then all else, as in [`Kind::group`].
    queues: [Queue; 2],
    bus: Bus,
    whole_writes: u64,
    agreed: Capabilities,
    pub posted: Posted,
    /// The least and the most accesses that have failed without the partner's word.
    pub aborted: [u32; 2],
}

impl Client {
    pub fn new(bus: Bus) -> Self {
        Self {
            bus,
            ..Self::default()
        }
    }

    pub fn is_idle(&self) -> bool {
        let is_due = |unsent: &Unsent| unsent.fate == Fate::Live;
        self.queues
            .iter()
            .all(|queue| queue.open.is_empty() && !queue.unsent.iter().any(is_due))
    }

    pub fn accept(&mut self, burst: Burst, is_read: bool, fate: Fate, now: u64) {
        let after_write = self.queues[1].answered;
        let queue = &mut self.queues[usize::from(!is_read)];
        let access = queue.accepted;
        queue.accepted += 1;
        let (beats, answers) = Default::default();
        queue.open.insert(
            access,
            Open {
                burst,
                fate,
                accepted_at: now,
                is_streamed: self.agreed.by_id,
                beats,
                cut: 0,
                unanswered: 0,
                answers,
            },
        );
        if is_read {
            queue.unsent.extend(cut_read(burst).map(|request| Unsent {
                request,
                access,
                fate,
                after_write,
            }));
        }
    }

    pub fn lacks_beats(&self) -> bool {
        self.whole_writes < self.queues[1].accepted
    }

    pub fn accept_beat(&mut self, beat: WriteBeat) -> Result<()> {
        let (access, queue) = (self.whole_writes, &mut self.queues[1]);
        self.whole_writes += u64::from(beat.last);
        let write = queue.open.get_mut(&access);
        let write = write.context("transaction layer: W is taken before its AW")?;
        write.beats.push(beat);
        queue.cut(access, self.agreed.whole, self.bus);
        Ok(())
    }

    /// Follows what the session allows. Writes that have waited for it, as in a hub, are cut again.
    pub fn follow(&mut self, agreed: Capabilities) {
        if std::mem::replace(&mut self.agreed, agreed) == agreed {
            return;
        }
        // What is left of the old session, or waits for the new one, may be ordered as in either.
        let open = self.queues.iter_mut().flat_map(|it| it.open.values_mut());
        open.for_each(|open| open.is_streamed |= agreed.by_id);
        let queue = &mut self.queues[1];
        let first = queue.started.max(queue.answered);
        queue.unsent.retain(|unsent| unsent.access < first);
        for (_, write) in queue.open.range_mut(first..) {
            (write.cut, write.unanswered) = (0, 0);
        }
        (first..queue.accepted).for_each(|access| queue.cut(access, agreed.whole, self.bus));
    }

    /// Whether `message` is one of the requests that may come next.
    pub fn awaits<T: Copy>(&self, message: &Message, session: &Session<T>) -> bool {
        self.queues.iter().any(|Queue { unsent, .. }| {
            let may_fail = unsent.iter().take_while(|it| it.fate == Fate::AtRisk);
            let mut next = unsent.iter().take(may_fail.count() + 1);
            next.any(|unsent| session.predict(&unsent.request) == *message)
        })
    }

    /// How many writes have been answered or come before one that has, and how many have begun on the wire.
    pub fn writes_answered_and_started(&self) -> [u64; 2] {
        [self.queues[1].answered, self.queues[1].started]
    }

    /// Whether one of the first `writes` has a request that is still due.
    pub fn has_unsent_among(&self, writes: u64) -> bool {
        let oldest = self.queues[1].unsent.front();
        oldest.is_some_and(|write| write.access < writes && write.fate == Fate::Live)
    }

    /// Whether an open write may yet change what the next flush reports.
    pub fn has_contested_report(&self) -> bool {
        let mut open = self.queues[1].open.values();
        open.any(|write| write.fate != Fate::Live || is_flush(&write.burst))
    }

    /// Checks a request on the wire. `owner` turns the number of its access into the session's term.
    pub fn send<T: Copy>(
        &mut self,
        message: &Message,
        session: &mut Session<T>,
        owner: impl Fn(u64) -> T,
    ) -> Result<()> {
        let group = Kind::of(message).map_or(1, Kind::group);
        let queue = &mut self.queues[group];
        while let Some(next) = queue.unsent.front()
            && next.fate == Fate::AtRisk
            && session.predict(&next.request) != *message
        {
            queue.lose(next.access);
        }
        let next = queue
            .unsent
            .pop_front()
            .with_context(|| format!("transaction layer: no access asks for {message}"))?;
        queue.started = next.access + 1;
        ensure!(
            !self.has_unsent_among(next.after_write),
            "transaction layer: the read {:x?} passes a write that was answered before it",
            next.request.burst
        );
        session.send(&next.request, owner(next.access), message)
    }

    pub fn receive<T>(&mut self, access: u64, answer: &Answer<T>) {
        let Some(open) = self.queues[usize::from(!answer.is_read)]
            .open
            .get_mut(&access)
        else {
            return;
        };
        let data = if answer.data.is_empty() {
            &[Data::ZERO]
        } else {
            answer.data
        };
        open.answers
            .extend(data.iter().map(|&beat| (beat, answer.status)));
        open.unanswered -= usize::from(!answer.is_read);
    }

    /// The data and status of the next R beat with this ID, if they have come.
    pub fn due_read(&self, id: u16) -> Option<(Data, u8)> {
        let queue = &self.queues[0];
        queue.open[&queue.next_for(id)?].answers.front().copied()
    }

    pub fn answer_read(&mut self, actual: ReadBeat) -> Result<()> {
        let queue = &mut self.queues[0];
        let access = queue.next_for(actual.id);
        let read = access.and_then(|access| Some((access, queue.open.get_mut(&access)?)));
        let (access, read) = read.context("transaction layer: R answers no read")?;
        let failure = ReadBeat {
            id: read.burst.id,
            data: Data::ZERO,
            status: SLVERR,
            last: actual.last,
        };
        let answer = read.answers.pop_front().map(|(data, status)| ReadBeat {
            data,
            status,
            ..failure
        });
        Expected {
            answer,
            may_fail: read.fate != Fate::Live,
        }
        .check(&actual, actual == failure)?;
        if actual.last {
            self.aborted[0] += u32::from(answer != Some(actual));
            self.aborted[1] += u32::from(read.fate != Fate::Live && actual == failure);
        }
        if answer != Some(actual) {
            read.answers.clear();
            queue.lose(access);
        }
        if actual.last {
            queue.finish(access);
        }
        Ok(())
    }

    fn next_write(&self, id: u16) -> Result<(u64, &Open)> {
        let queue = &self.queues[1];
        let access = queue
            .next_for(id)
            .context("transaction layer: B answers no write")?;
        Ok((access, &queue.open[&access]))
    }

    /// What B may show if it has this ID.
    pub fn expected_write(&self, id: u16) -> Result<Expected<WriteResponse>> {
        let (_, write) = self.next_write(id)?;
        let posted_fate = if is_flush(&write.burst) {
            self.posted.fate()
        } else {
            Fate::Live
        };
        let must_fail = posted_fate == Fate::Lost && write.fate == Fate::Live;
        let status = write
            .answers
            .iter()
            .fold(OKAY, |all, (_, status)| all | status);
        let answer = WriteResponse {
            id: write.burst.id,
            status: status | (SLVERR * u8::from(must_fail)),
            user: write
                .answers
                .front()
                .map_or(0, |&(result, _)| result.low() as u64),
        };
        Ok(Expected {
            answer: (write.unanswered == 0).then_some(answer),
            may_fail: write.fate.max(posted_fate) != Fate::Live,
        })
    }

    pub fn is_next_write_lost(&self, id: u16) -> bool {
        self.next_write(id)
            .is_ok_and(|(_, write)| write.fate == Fate::Lost)
    }

    /// Ends a write, whose B has been checked against [`Self::expected_write`].
    pub fn answer_write(&mut self, actual: WriteResponse) -> Result<()> {
        let (access, _) = self.next_write(actual.id)?;
        let queue = &mut self.queues[1];
        let write = queue
            .finish(access)
            .context("transaction layer: B answers no write")?;
        ensure!(
            actual.id == write.burst.id,
            "transaction layer: {actual:x?} is not for the oldest write"
        );
        if write.fate != Fate::Live && actual.status != OKAY {
            queue.lose(access);
            self.aborted[0] += u32::from(write.unanswered > 0);
            self.aborted[1] += 1;
        }
        match Operation::decode(write.burst.user) {
            Some(Operation::Flush) => self.posted.see_report(access, write.fate),
            Some(Operation::Write) if write.burst.is_bufferable() => {
                self.posted
                    .see_answer(access, write.fate, actual.status == OKAY)
            }
            _ => {}
        }
        Ok(())
    }

    /// Lets every open access fail.
    pub fn endanger(&mut self) {
        for queue in &mut self.queues {
            let open = queue.open.values_mut().map(|open| &mut open.fate);
            let fates = open.chain(queue.unsent.iter_mut().map(|unsent| &mut unsent.fate));
            fates.for_each(|fate| *fate = Fate::AtRisk.max(*fate));
        }
    }

    /// Accesses accepted before `sure_before` end with the session, and later ones may.
    pub fn end_session(&mut self, sure_before: u64) {
        self.endanger();
        for queue in &mut self.queues {
            let late = queue.open.iter().find(|it| it.1.accepted_at >= sure_before);
            let first_kept = queue.started.max(late.map_or(queue.accepted, |it| *it.0));
            queue.unsent.retain(|unsent| unsent.access >= first_kept);
            let lost = queue.open.range_mut(..first_kept);
            lost.for_each(|(_, open)| open.fate = Fate::Lost);
        }
        self.posted.end_session();
    }
}

fn is_flush(burst: &Burst) -> bool {
    Operation::decode(burst.user) == Some(Operation::Flush)
}
