//! What can be at the other end of the cable.

use std::collections::VecDeque;
use std::fmt;

use anyhow::Result;
use rtl_gen::Config;

use super::End;
use crate::bench::{Clock, Device, Timeline};
use crate::link::{Manners, Packet, Params, Partner};

pub(crate) trait Far: fmt::Display {
    fn device(&mut self) -> &mut dyn Device;
    fn edge(&mut self, timeline: &Timeline) -> Result<()>;
    fn is_at_rest(&self) -> bool;

    fn as_rtl(&mut self) -> Option<&mut End> {
        None
    }
}

/// A link end in Rust with no transaction layer: the scenario makes and takes its packets.
pub(crate) struct Puppet {
    pub link: Partner,
    /// Requests and responses, by VC.
    pub to_send: [VecDeque<Packet>; 2],
    pub received: [VecDeque<Packet>; 2],
    /// Whether it takes packets from each VC, and so returns credits.
    pub listens: [bool; 2],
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
            clock,
        }
    }

    pub fn send(&mut self, packet: Packet) {
        self.to_send[packet.vc()].push_back(packet);
    }
}

impl Far for Puppet {
    fn device(&mut self) -> &mut dyn Device {
        &mut self.link
    }

    fn edge(&mut self, timeline: &Timeline) -> Result<()> {
        if !timeline.rises(self.clock) {
            return Ok(());
        }
        for vc in 0..2 {
            let place = self.link.queue(vc);
            *place = place.or_else(|| self.to_send[vc].pop_front());
            if self.listens[vc] {
                self.received[vc].extend(self.link.deliver(vc));
            }
        }
        self.link.clock();
        Ok(())
    }

    fn is_at_rest(&self) -> bool {
        self.link.is_at_rest() && self.to_send.iter().all(VecDeque::is_empty)
    }
}

impl fmt::Display for Puppet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the Rust partner:\n{}", self.link)
    }
}
