//! A wide link's target, against a partner in Rust that cuts requests as it likes.

use anyhow::{Context as _, Result, ensure};
use rand::prelude::*;

use super::{any_beats, any_bytes, as_configured};
use crate::agents::{Access, Behaviour, Memory, PAGE_BYTES};
use crate::bench::{Registers, Rig};
use crate::bridge::model::{
    Capabilities, Field, Kind, MORE, MOST_BEATS, MOST_JOINED_BEATS, Message, REQUEST_VC,
    packet_beats,
};
use crate::bridge::testbench::registers::MALFORMED;
use crate::bridge::testbench::{Puppet, Testbench};
use crate::link::Packet;
use crate::runner::{Context, needs};

/// A posted write in a page of its own, and what that page must hold without it and with it.
struct Write {
    page: u64,
    enables: Option<Message>,
    request: Message,
    old: Vec<u8>,
    new: Vec<u8>,
}

struct Bench<'a> {
    rig: Testbench<'a, Puppet>,
    pages: u64,
}

pub(super) fn all(cx: &Context) -> Result<String> {
    needs(cx.config().row_flits() > 1, "a wide link")?;
    let rig = Testbench::greeted(cx, &as_configured(cx), &Memory::new(cx.seed()))?;
    let mut bench = Bench { rig, pages: 0 };
    type Case = fn(&mut Bench) -> Result<()>;
    let cases: [(&str, Case); 6] = [
        ("whole", |bench| bench.cut_anywhere()),
        ("short_beats", |bench| bench.leave_out_zeros()),
        ("interrupted", |bench| bench.interrupt()),
        ("stray", |bench| bench.continue_nothing()),
        ("too_long", |bench| bench.outgrow()),
        ("restart", |bench| bench.restart_within()),
    ];
    for (name, case) in cases {
        case(&mut bench).with_context(|| format!("in the case {name}"))?;
        cx.cover(
            format!("wide{}_axi/segments/{name}", bench.rig.bridge().bits()),
            1,
        );
    }
    Ok(format!("{} writes", bench.pages))
}

impl Bench<'_> {
    /// The next write to be sent. With `has_hole` it has byte enables.
    fn write(&mut self, beats: usize, has_hole: bool) -> Write {
        const HOLE: usize = 5;
        let (rig, page) = (&mut self.rig, self.pages * PAGE_BYTES);
        self.pages += 1;
        let bytes = any_bytes(beats << rig.bridge().size, &mut rig.rng);
        let mut access = Access::write_on(rig.bridge(), page, &bytes).posted();
        let old = rig.near.memory.bytes(page, PAGE_BYTES as usize);
        let mut new = [&bytes, &old[bytes.len()..]].concat();
        if has_hole {
            access.lines[0].strobes ^= 1 << HOLE;
            new[HOLE] = old[HOLE];
        }
        let mut messages = rig.far.prepare(Kind::Posted, access);
        let (request, enables) = (messages.remove(messages.len() - 1), messages.pop());
        Write {
            page,
            enables,
            request,
            old,
            new,
        }
    }

    fn send(&mut self, packets: impl IntoIterator<Item = Packet>) {
        self.rig.far.to_send[REQUEST_VC].extend(packets);
    }

    /// Sends a write's ENABLES, and returns the segments in which nvl would send the rest.
    fn announce(&mut self, write: &Write) -> Vec<Packet> {
        let enables = write.enables.iter().cloned();
        enables.for_each(|it| self.rig.far.send(it));
        write.request.packets(self.rig.bridge())
    }

    fn send_whole(&mut self, beats: usize) -> Write {
        let write = self.write(beats, false);
        self.rig.far.send(write.request.clone());
        write
    }

    /// With no model in between.
    fn expect(&mut self, landed: &[Write], dropped: &[Write], malformed: usize) -> Result<()> {
        let rig = &mut self.rig;
        rig.rest()?;
        let landed = landed.iter().map(|it| (it, &it.new, "land whole"));
        let dropped = dropped.iter().map(|it| (it, &it.old, "be dropped"));
        for (write, bytes, fate) in landed.chain(dropped) {
            ensure!(
                rig.near.memory.bytes(write.page, bytes.len()) == *bytes,
                "this write should {fate}: {}",
                write.request
            );
        }
        rig.expect(MALFORMED, rig.counter_limit().min(malformed as u32))?;
        rig.check_counters()
    }

    /// Segments of any lengths, empty ones too, into a prompt memory and into one that stalls.
    fn cut_anywhere(&mut self) -> Result<()> {
        let bus = self.rig.bridge();
        for behaviour in [Behaviour::hostile(), Behaviour::default()] {
            self.rig.near.m_axi[0].behaviour = behaviour;
            let mut writes = Vec::new();
            for (beats, has_hole) in (1..=MOST_BEATS).flat_map(|it| [(it, false), (it, true)]) {
                for lengths in [
                    packet_beats(bus)..=packet_beats(bus),
                    0..=packet_beats(bus),
                    0..=1,
                ] {
                    let write = self.write(beats, has_hole);
                    self.announce(&write);
                    let length = || self.rig.rng.random_range(lengths.clone());
                    let segments = write.request.segments(bus, length);
                    self.send(segments);
                    writes.push(write);
                }
            }
            self.expect(&writes, &[], 0)?;
        }
        Ok(())
    }

    /// Each segment's last beat is short, and the last segment is empty.
    fn leave_out_zeros(&mut self) -> Result<()> {
        let (bus, mut writes) = (self.rig.bridge(), Vec::new());
        for (beats, kept) in
            (1..=(packet_beats(bus) + 1).min(MOST_BEATS / 2)).zip((1..bus.lines()).cycle())
        {
            let mut write = self.write(2 * beats, false);
            let mut user = write.request.user;
            for (index, segment) in write.request.beats.chunks(beats).enumerate() {
                let whole = Message::new(REQUEST_VC, 0, segment).packet(bus);
                let flits = whole.payload().len().min((beats - 1) * bus.lines() + kept);
                let header = user | Field::CONTINUED.with(true);
                self.send([Packet::new(REQUEST_VC, header, &whole.payload()[..flits])]);
                let bytes = beats << bus.size;
                write.new[index * bytes..][16 * flits..bytes].fill(0);
                user = Field::KIND.with(MORE);
            }
            self.send([Packet::new(REQUEST_VC, user, &[])]);
            writes.push(write);
        }
        self.expect(&writes, &[], 0)
    }

    /// Another request comes in place of each later segment. It must not get the first one's ENABLES.
    fn interrupt(&mut self) -> Result<()> {
        let (mut landed, mut dropped) = (Vec::new(), Vec::new());
        for sent in 1..MOST_BEATS / packet_beats(self.rig.bridge()) {
            for beats in [1, 3, MOST_BEATS] {
                let write = self.write(MOST_BEATS, beats == 3);
                let segments = self.announce(&write);
                self.send(segments.into_iter().take(sent));
                dropped.push(write);
                landed.push(self.send_whole(beats));
            }
            let [first, second] = [(); 2].map(|()| self.write(MOST_BEATS, true));
            let segments = self.announce(&first);
            self.send(segments.into_iter().take(sent));
            self.rig.far.send(second.request.clone());
            dropped.extend([first, second]);
        }
        self.expect(&landed, &dropped, dropped.len())
    }

    /// The segments of a write, but for its first.
    fn continue_nothing(&mut self) -> Result<()> {
        let (mut landed, mut dropped) = (Vec::new(), Vec::new());
        for beats in packet_beats(self.rig.bridge()) + 1..=MOST_BEATS {
            let write = self.write(beats, false);
            let segments = self.announce(&write);
            self.send(segments.into_iter().skip(1));
            dropped.push(write);
            landed.push(self.send_whole(beats));
        }
        self.expect(&landed, &dropped, dropped.len())
    }

    /// Each counts once, whether its last segment comes or not. The longest would wrap a count of beats.
    fn outgrow(&mut self) -> Result<()> {
        let (bus, mut landed, mut dropped) = (self.rig.bridge(), Vec::new(), Vec::new());
        for beats in (MOST_BEATS + 1..MOST_JOINED_BEATS + 10).chain([48, 80, 272]) {
            for is_ended in [true, false] {
                let mut write = self.write(MOST_BEATS, false);
                let more = any_beats(beats - MOST_BEATS, bus, &mut self.rig.rng);
                write.request.beats.extend(more);
                let mut segments = self.announce(&write);
                segments.truncate(segments.len() - usize::from(!is_ended));
                self.send(segments);
                dropped.push(write);
                landed.push(self.send_whole(MOST_BEATS));
            }
        }
        self.expect(&landed, &dropped, dropped.len())
    }

    /// What comes first in the new session is the rest of the old request, or a new one.
    fn restart_within(&mut self) -> Result<()> {
        for goes_on in [false, true] {
            let write = self.write(MOST_BEATS, false);
            let segments = self.announce(&write);
            self.send([segments[0]]);
            let rig = &mut self.rig;
            rig.rest()?;
            rig.far.link.reset();
            rig.run_until("peer_reset", |rig| !rig.near.check.link.session.is_online())?;
            rig.run_until("READY", |rig| rig.near.check.link.target.is_open())?;
            rig.far.send(Capabilities::PLAIN.ready());
            self.send(segments.into_iter().skip(1).filter(|_| goes_on));
            let landed = self.send_whole(MOST_BEATS);
            self.expect(&[landed], &[write], usize::from(goes_on))?;
        }
        Ok(())
    }
}
