//! The receive buffer of one VC, against which its `m_axis` port is checked.

use std::collections::VecDeque;

use anyhow::{Result, bail, ensure};

use super::user_side::stream_reaction;
use crate::agents::StreamBeat;
use crate::link::model::COMPACT_BEAT_CLOCKS;
use crate::link::model::packet::Packet;
use crate::link::model::params::Params;
use crate::link::model::row::Packing;

/// Beats that may count as having left the buffer before the sink takes them.
const PREFETCH_BEATS: i64 = 2;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Standing {
    Committed,
    /// It arrived as the link went down, so the RTL may commit it only when it is resent.
    MaybeLate,
    /// The same, but a restart followed.
    MaybeLost,
}

struct Buffered {
    packet: Packet,
    beats: usize,
    at: u64,
    standing: Standing,
}

pub(super) struct SinkModel {
    vc: usize,
    packing: Packing,
    reaction: u64,
    buffer_beats: i64,
    queue: VecDeque<Buffered>,
    queued_beats: usize,
    next_beat: usize,
    was_offering: bool,
    /// Clocks without an offer since the last beat, and the most that there may be within a packet.
    pause: u32,
    longest_pause: u32,
    last_taken_at: u64,
    /// Bounds on the space that has become free since the last restart.
    freed_at_least: i64,
    freed_at_most: i64,
}

impl SinkModel {
    pub fn new(vc: usize, params: &Params) -> Self {
        let buffer_beats = params.rx_buffer_beats() as i64;
        Self {
            vc,
            packing: params.packing,
            reaction: stream_reaction(params),
            buffer_beats,
            queue: VecDeque::new(),
            queued_beats: 0,
            next_beat: 0,
            was_offering: false,
            pause: 0,
            longest_pause: u32::from(params.is_compact) * (COMPACT_BEAT_CLOCKS - 1),
            last_taken_at: 0,
            freed_at_least: buffer_beats,
            freed_at_most: buffer_beats,
        }
    }

    pub fn commit(&mut self, now: u64, packet: Packet) {
        let beats = self.packing.beats_of(&packet);
        self.queued_beats += beats;
        self.queue.push_back(Buffered {
            packet,
            beats,
            at: now,
            standing: Standing::Committed,
        });
    }

    pub fn freed_at_least(&self) -> i64 {
        self.freed_at_least
    }

    pub fn freed_at_most(&self) -> i64 {
        self.freed_at_most + self.queue.front().map_or(0, |_| PREFETCH_BEATS)
    }

    pub fn packets(&self) -> usize {
        self.queue.len()
    }

    pub fn beats(&self) -> usize {
        self.queued_beats - self.next_beat
    }

    /// The RTL may lack the last `beats` that were committed.
    pub fn interrupt(&mut self, beats: u64) {
        self.lower_standing(beats, Standing::MaybeLate);
    }

    /// The RTL may have lost the last `beats` that were committed.
    pub fn restart(&mut self, beats: u64) {
        self.lower_standing(beats, Standing::MaybeLost);
        let free_beside = |up_to: Standing| {
            let held = self.queue.iter().filter(|entry| entry.standing <= up_to);
            let beats: usize = held.map(|entry| entry.beats).sum();
            self.buffer_beats - (beats - self.next_beat) as i64
        };
        self.freed_at_least = free_beside(Standing::MaybeLost);
        self.freed_at_most = free_beside(Standing::MaybeLate);
    }

    fn lower_standing(&mut self, beats: u64, standing: Standing) {
        let being_delivered = usize::from(self.next_beat > 0 || self.was_offering);
        let mut left = beats as i64;
        for entry in self.queue.iter_mut().skip(being_delivered).rev() {
            if left <= 0 {
                break;
            }
            left -= entry.beats as i64;
            entry.standing = standing;
        }
    }

    /// The link may have gone down unseen, without the packets that seem to have committed.
    pub fn excuse_delay(&mut self, now: u64) {
        self.last_taken_at = now;
    }

    #[inline]
    pub fn check(&mut self, now: u64, offered: Option<&StreamBeat>, taken: bool) -> Result<()> {
        let vc = self.vc;
        let Some(beat) = offered else {
            ensure!(!self.was_offering, "VC: m_axis of VC {vc} withdrew a beat");
            self.pause += u32::from(self.next_beat > 0);
            ensure!(
                self.pause <= self.longest_pause,
                "VC: m_axis of VC {vc} pauses within a packet"
            );
            let is_overdue = |entry: &Buffered| {
                entry.standing == Standing::Committed
                    && now > entry.at.max(self.last_taken_at) + self.reaction
            };
            ensure!(
                !self.queue.front().is_some_and(is_overdue),
                "VC: m_axis of VC {vc} does not offer a packet that has committed"
            );
            return Ok(());
        };
        self.check_beat(now, beat, taken)
    }

    fn check_beat(&mut self, now: u64, beat: &StreamBeat, taken: bool) -> Result<()> {
        let vc = self.vc;
        self.pause = 0;
        let beat = self.packing.meaning(beat, self.next_beat == 0);
        self.settle_doubt(&beat);
        let Some(Buffered { packet, .. }) = self.queue.front() else {
            bail!(
                "VC: m_axis of VC {vc} offers {}, but no packet has committed",
                self.describe(&beat)
            );
        };
        let index = self.next_beat;
        let expected = self.packing.beat(packet, index);
        ensure!(
            beat == expected,
            "VC: beat {index} on m_axis of VC {vc} is wrong\n    expected {}\n    actual   {}",
            self.describe(&expected),
            self.describe(&beat)
        );
        self.was_offering = !taken;
        if taken {
            self.freed_at_least += 1;
            self.freed_at_most += 1;
            self.last_taken_at = now;
            self.next_beat = if beat.last { 0 } else { index + 1 };
            if beat.last {
                self.queued_beats -= index + 1;
                self.queue.pop_front();
            }
        }
        Ok(())
    }

    fn describe(&self, beat: &StreamBeat) -> String {
        let data = beat.data[..self.packing.row_flits].iter().rev();
        let data = Vec::from_iter(data.map(|it| format!("{it:032x}"))).join("_");
        let mut text = format!("tdata=0x{data} tlast={}", u8::from(beat.last));
        if self.packing.is_wide() {
            text += &format!(" tkeep={:#x} tuser={:#x}", beat.keep, beat.user);
        }
        text
    }

    /// A first beat shows which of the packets that a restart may have lost were in fact lost.
    fn settle_doubt(&mut self, beat: &StreamBeat) {
        while let Some(entry) = self.queue.front_mut()
            && entry.standing != Standing::Committed
        {
            let beats = entry.beats as i64;
            if entry.standing == Standing::MaybeLost && self.packing.beat(&entry.packet, 0) != *beat
            {
                self.freed_at_least += beats;
                self.queued_beats -= beats as usize;
                self.queue.pop_front();
            } else if std::mem::replace(&mut entry.standing, Standing::Committed)
                == Standing::MaybeLost
            {
                self.freed_at_most -= beats;
            }
        }
    }
}
