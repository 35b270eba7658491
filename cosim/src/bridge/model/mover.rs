//! One link's push or pull mover: every burst that it reads and writes.

use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;

use anyhow::{Context, Result, ensure};

use super::request::has_whole_groups;
use super::{Kind, MOST_BEATS, MOST_BEATS_WITH_HOLES, Request};
use crate::agents::{Burst, Bus, Data, OKAY, WriteBeat};

const PROT: u8 = 2;

/// What is left of one mover's share of one copy.
#[derive(Default)]
pub(super) struct Share {
    bus: Bus,
    engine: usize,
    /// What to add to a byte's destination to get its source.
    offset: u64,
    reads: VecDeque<Burst>,
    /// Each beat to write: its burst from there on, and its strobes.
    writes: VecDeque<(Burst, u64)>,
    /// The addresses of beats that have been asked for, and then their data.
    asked: VecDeque<u64>,
    source: BTreeMap<u64, Data>,
    has_begun: bool,
    is_muted: bool,
    unanswered: usize,
    pub read_failed: bool,
    pub write_failed: bool,
}

fn bursts(bytes: RangeInclusive<u64>, cache: u8, bus: Bus) -> impl Iterator<Item = Burst> {
    let longest = MOST_BEATS as u64 * bus.bytes();
    let (first, last) = (bytes.start() & !(bus.bytes() - 1), *bytes.end());
    (first / longest..=last / longest).map(move |block| {
        let start = first.max(block * longest);
        let end = last.min(start | (longest - 1));
        Burst {
            cache,
            prot: PROT,
            ..Burst::covering_on(bus, start, (end - start) as usize + 1)
        }
    })
}

/// How many of the beats with these strobes, which have no holes, one request takes. On a wide link a beat
/// that enables part of a group of lanes is not solid.
fn beats_in_request(strobes: &[u64], bus: Bus) -> usize {
    let is_solid = |beat: &&u64| has_whole_groups(**beat, bus);
    let solid = strobes.iter().take_while(is_solid).count();
    solid.max(strobes.len().min(MOST_BEATS_WITH_HOLES))
}

impl Share {
    /// `pieces` are in the destination's addresses.
    pub fn new(
        engine: usize,
        pieces: &[RangeInclusive<u64>],
        offset: u64,
        is_pull: bool,
        bus: Bus,
    ) -> Self {
        let mut share = Self {
            bus,
            engine,
            offset,
            ..Self::default()
        };
        for piece in pieces {
            share.reads.extend(bursts(
                piece.start().wrapping_add(offset)..=piece.end().wrapping_add(offset),
                3,
                bus,
            ));
            for burst in bursts(piece.clone(), if is_pull { 2 } else { 3 }, bus) {
                let strobes = Vec::from_iter((0..burst.beats).map(|beat| {
                    let address = burst.beat_address(beat);
                    let lanes = (0..bus.bytes()).filter(|lane| piece.contains(&(address + lane)));
                    lanes.map(|lane| 1 << lane).sum::<u64>()
                }));
                share.writes.extend((0..burst.beats).map(|beat| {
                    let rest = &strobes[beat..];
                    let from_here = Burst {
                        address: burst.beat_address(beat),
                        beats: if is_pull {
                            rest.len()
                        } else {
                            beats_in_request(rest, bus)
                        },
                        ..burst
                    };
                    (from_here, strobes[beat])
                }));
            }
        }
        share
    }

    fn is_over(&self) -> bool {
        self.unanswered == 0
            && self.asked.is_empty()
            && (self.writes.is_empty() || self.read_failed || self.write_failed)
    }

    fn check_beat(&mut self, address: u64, actual: &WriteBeat) -> Result<()> {
        let (expected, strobes) = self.writes.pop_front().context("it is past the end")?;
        ensure!(
            address == expected.address,
            "{:#x} is due",
            expected.address
        );
        self.is_muted |= self.read_failed && actual.strobes == 0;
        let strobes = if self.is_muted { 0 } else { strobes };
        ensure!(
            actual.strobes == strobes,
            "the strobes should be {strobes:#x}"
        );
        let bytes = self.bus.bytes();
        for lane in (0..bytes).filter(|lane| strobes >> lane & 1 == 1) {
            let from = (address + lane).wrapping_add(self.offset);
            let beat = self
                .source
                .get(&(from / bytes))
                .context("its source has not been read")?;
            let byte = beat.byte(from % bytes);
            ensure!(
                actual.data.byte(lane) == byte,
                "lane {lane} should hold {byte:#x}"
            );
        }
        Ok(())
    }
}

#[derive(Default)]
pub(super) struct Mover {
    /// Of the copies that have been started. The one that it works on, or last did, is first.
    shares: VecDeque<Share>,
    /// Shares without a piece look alike, so these statuses of their flushes go to any of them.
    idle_flushes: VecDeque<u8>,
    is_moving: bool,
    /// Its link has restarted or timed out under it, which hides some of what it does.
    pub is_unchecked: bool,
}

impl Mover {
    pub fn start(&mut self, share: Share, is_link_sound: bool) {
        if self.shares.is_empty() {
            *self = Self::default();
        }
        self.is_unchecked |= !is_link_sound;
        self.shares.push_back(share);
    }

    fn current(&mut self) -> Option<&mut Share> {
        self.shares
            .front_mut()
            .filter(|_| self.is_moving && !self.is_unchecked)
    }

    /// Whether it has a copy to work on, and `request` has a mover's attributes.
    pub fn could_send(&self, request: &Request) -> bool {
        let Burst {
            cache, prot, qos, ..
        } = request.burst;
        !self.shares.is_empty()
            && (request.kind == Kind::Flush || (cache, prot, qos) == (3, PROT, 0))
    }

    /// Whether it has a copy that may have nothing left to send but its flush.
    pub fn may_flush(&self) -> bool {
        let is_over = |share: &Share| self.is_unchecked || share.is_over();
        self.shares.front().is_some_and(is_over)
    }

    /// The bursts that it may read next, or those that it has yet to write.
    pub fn bursts_due(&self, is_read: bool) -> impl Iterator<Item = Burst> {
        self.shares.iter().flat_map(move |share| {
            let read = share.reads.front().copied().filter(|_| is_read);
            let writes = share.writes.iter().take_while(move |_| !is_read);
            read.into_iter().chain(writes.map(|&(burst, _)| burst))
        })
    }

    pub fn read(&mut self, burst: Burst) -> Result<()> {
        if self.is_unchecked {
            return Ok(());
        }
        let asks = |share: &Share| share.reads.front() == Some(&burst);
        if !self.current().is_some_and(|share| asks(share)) {
            let next = self
                .shares
                .iter()
                .position(|share| !share.has_begun && asks(share));
            let next = next.filter(|_| self.current().is_none_or(|share| share.is_over()));
            let next = next.with_context(|| {
                let due = self.shares.iter().filter_map(|share| {
                    let (engine, burst) = (share.engine, share.reads.front()?);
                    Some(format!("\n  next for engine {engine}: {burst:x?}"))
                });
                format!(
                    "mover: no copy is due to read {burst:x?}{}",
                    due.collect::<String>()
                )
            })?;
            self.shares.swap(0, next);
            self.is_moving = true;
        }
        let share = &mut self.shares[0];
        share.has_begun = true;
        share.reads.pop_front();
        share
            .asked
            .extend((0..burst.beats).map(|beat| burst.beat_address(beat)));
        Ok(())
    }

    pub fn read_beat(&mut self, data: Data, status: u8) {
        let Some(share) = self.current() else { return };
        let address = share.asked.pop_front().filter(|_| status == OKAY);
        share
            .source
            .extend(address.map(|address| (address / share.bus.bytes(), data)));
        share.read_failed |= status != OKAY;
    }

    pub fn write(&mut self, burst: Burst, beats: &[WriteBeat]) -> Result<()> {
        if self.is_unchecked {
            return Ok(());
        }
        let share = self
            .current()
            .with_context(|| format!("mover: no copy is due to write {burst:x?}"))?;
        // Beats without strobes make the link cut a burst into smaller requests.
        let fits = |due: &Burst| {
            burst == *due
                || share.read_failed
                    && Burst {
                        beats: due.beats,
                        ..burst
                    } == *due
        };
        let due = share.writes.front().map(|&(due, _)| due);
        ensure!(
            due.as_ref().is_some_and(fits),
            "mover: a copy writes {burst:x?}, where {due:x?} is due"
        );
        share.unanswered += usize::from(!burst.is_bufferable());
        beats.iter().enumerate().try_for_each(|(index, beat)| {
            let address = burst.beat_address(index);
            share
                .check_beat(address, beat)
                .with_context(|| format!("mover: a copy writes {beat:x?} to {address:#x}"))
        })
    }

    pub fn write_answered(&mut self, status: u8) {
        if let Some(share) = self.current() {
            share.unanswered -= 1;
            share.write_failed |= status != OKAY;
        }
    }

    /// A push that never sends its flush is caught at its end, as it is still moving then.
    pub fn flush_answered(&mut self, status: u8) {
        match self.current() {
            Some(share) => share.write_failed |= status != OKAY,
            None => self.idle_flushes.push_back(status),
        }
        self.is_moving = false;
    }

    /// Ends a copy whose engine is no longer busy. Returns its share, if that was checked.
    pub fn finish(&mut self, engine: usize, is_pull: bool) -> Result<Option<Share>> {
        let Some(place) = self.shares.iter().position(|share| share.engine == engine) else {
            return Ok(None);
        };
        let was_moving = place == 0 && std::mem::take(&mut self.is_moving);
        let Some(mut share) = self.shares.remove(place).filter(|_| !self.is_unchecked) else {
            return Ok(None);
        };
        ensure!(
            share.is_over(),
            "mover: copy engine {engine} ends before its writes have"
        );
        if !is_pull {
            let status = if share.has_begun {
                Some(OKAY)
            } else {
                self.idle_flushes.pop_front()
            };
            ensure!(
                status.is_some() && !was_moving,
                "mover: copy engine {engine} ends before its flush has"
            );
            share.write_failed |= status != Some(OKAY);
        }
        Ok(Some(share))
    }
}
