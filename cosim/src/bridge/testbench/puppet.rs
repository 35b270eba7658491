//! A far end that sends whatever packets a scenario gives it.

use std::collections::VecDeque;

use anyhow::Result;
use rtl_gen::Config;

use super::Far;
use crate::agents::{Access, Operation};
use crate::bench::{Clock, Device, Timeline};
use crate::bridge::model::{
    Extensions, Field, Kind, REQUEST_VC, Request, Response, Tag, stream_of,
};
use crate::link::{Manners, Packet, Params, Partner};

/// A link end in Rust with no transaction layer: the scenario makes and takes its packets.
pub(crate) struct Puppet {
    pub link: Partner,
    /// Requests and responses, by VC.
    pub to_send: [VecDeque<Packet>; 2],
    pub received: [VecDeque<Packet>; 2],
    /// Whether it takes packets from each VC, and so returns credits.
    pub listens: [bool; 2],
    /// Whether its requests name their streams.
    pub has_streams: bool,
    tags: [u8; 2],
    /// The tag of each of its requests, and the flits of read data, or the one DONE, that it still awaits.
    awaited: [VecDeque<(u8, usize)>; 2],
    extensions: Extensions,
    clock: Clock,
}

impl Puppet {
    pub fn new(config: &Config, clock: Clock, seed: u64) -> Self {
        let link = Partner::new(Params::of(config), Manners::PROMPT, seed);
        Self {
            link,
            to_send: Default::default(),
            received: Default::default(),
            listens: [true; 2],
            has_streams: false,
            tags: [0; 2],
            awaited: Default::default(),
            extensions: Extensions::default(),
            clock,
        }
    }

    pub fn send(&mut self, packet: Packet) {
        self.to_send[packet.vc()].push_back(packet);
    }

    /// Sends an access that fits in one request, in the first session.
    pub fn request(&mut self, access: Access) {
        let kind = match Operation::decode(access.burst.user) {
            _ if !access.is_write() => Kind::Read,
            Some(Operation::Write) if access.burst.is_bufferable() => Kind::Posted,
            Some(Operation::Write) => Kind::Write,
            Some(Operation::Flush) => Kind::Flush,
            _ => Kind::Atomic,
        };
        self.send_request(kind, access);
    }

    pub fn send_request(&mut self, kind: Kind, Access { burst, beats }: Access) {
        let (group, awaited) = (
            kind.group(),
            if kind == Kind::Read { burst.beats } else { 1 },
        );
        let request = Request { kind, burst, beats };
        self.to_send[REQUEST_VC].extend(request.announcement());
        let tag = match self.has_streams {
            true => Tag::Stream(stream_of(burst.id)),
            false => Tag::Count(self.tags[group]),
        };
        let packet = request.encode(tag, &mut self.extensions);
        if kind != Kind::Posted {
            self.tags[group] = self.tags[group].wrapping_add(1);
            self.awaited[group].push_back((tag.value(), awaited));
        }
        self.send(packet);
    }

    pub fn unanswered(&self, group: usize) -> usize {
        self.awaited[group].len()
    }

    fn take(&mut self, packet: Packet) {
        let (group, answered) = match Response::of(&packet) {
            Some(Response::ReadData) => (0, packet.payload().len()),
            Some(Response::Done) => (1, 1),
            _ => (0, 0),
        };
        let (awaited, tag) = (&mut self.awaited[group], Field::TAG.of(&packet) as u8);
        if let Some(place) = awaited.iter().position(|it| it.0 == tag) {
            awaited[place].1 = awaited[place].1.saturating_sub(answered);
            awaited.retain(|it| it.1 > 0);
        }
        self.received[packet.vc()].push_back(packet);
    }
}

impl Far for Puppet {
    fn state(&self) -> String {
        format!("the Rust partner:\n{}", self.link)
    }

    fn device(&mut self) -> Option<&mut dyn Device> {
        Some(&mut self.link)
    }

    fn edge(&mut self, timeline: &Timeline) -> Result<()> {
        if !timeline.rises(self.clock) {
            return Ok(());
        }
        for vc in 0..2 {
            let place = self.link.queue(vc);
            *place = place.or_else(|| self.to_send[vc].pop_front());
            if self.listens[vc]
                && let Some(packet) = self.link.deliver(vc)
            {
                self.take(packet);
            }
        }
        self.link.clock();
        Ok(())
    }

    fn is_at_rest(&self) -> bool {
        self.link.is_at_rest() && self.to_send.iter().all(VecDeque::is_empty)
    }
}
