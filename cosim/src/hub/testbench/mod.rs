//! An `nvl_hub` under lockstep, with each link cabled to the same link of another hub, or to itself.
//!
//! A hub alone is its own partner: far addresses and local ones lead to the same memory.

mod copies;
mod hub;

use std::fmt;

use anyhow::Result;
use rand::prelude::*;
use rtl_gen::Config;

pub(super) use self::hub::Hub;
use super::model::Entry;
use super::registers::{self, COPY_DONE};
use crate::agents::{Access, AxiLite, Behaviour, Driver, Managed, Memory};
use crate::bench::{Bench, Cable, Channel, Chip, Device, Period, Registers, Rig, Socket};
use crate::bridge::testbench::host::{self, FAR, Host, NEAR};
use crate::link::why_down;
use crate::runner::{Context, Rng, needs};
use crate::sim::{Spec, Top};

pub(super) struct HubBench<'a> {
    pub bench: Bench,
    pub near: Hub,
    far: Option<Hub>,
    pub rng: Rng,
    cx: &'a Context,
}

impl<'a> HubBench<'a> {
    /// A hub on loopback cables, whose links are online. Skips the scenario if there are fewer than
    /// `least` links, map entries or copy engines.
    pub fn online(cx: &'a Context, memory: Memory, least: u32) -> Result<Self> {
        Self::new(cx, &memory, least, false)
    }

    /// The same with two hubs that face each other, each on its own clock and with a copy of `memory`.
    pub fn facing(cx: &'a Context, memory: Memory, least: u32) -> Result<Self> {
        Self::new(cx, &memory, least, true)
    }

    fn new(cx: &'a Context, memory: &Memory, least: u32, has_far: bool) -> Result<Self> {
        let (config, hub) = (cx.config(), cx.config().hub());
        needs(
            hub.links().min(hub.map_entries()).min(hub.copy_engines()) >= least,
            &format!("a hub with {least} links, entries and engines"),
        )?;
        let (spec, mut rng) = (Spec::new(Top::Hub, config), cx.rng("bench"));
        let mut bench = Bench::new(rng.random());
        let mut add = |rtl, device: usize| {
            let clock = bench.timeline.add(Period::USUAL);
            for link in 0..hub.links() as usize {
                let sockets =
                    [device, device ^ usize::from(has_far)].map(|device| Socket { device, link });
                let cable = Cable {
                    delay: rng.random_range(0..24),
                    inverted: rng.random(),
                    ..Cable::default()
                };
                bench.lay(sockets, clock, config, cable);
            }
            let name = ["the near hub", "the far hub"][device];
            Hub::new(Chip::of_top(name, rtl, clock)?, memory, &mut rng)
        };
        let near = add(cx.model(&spec, "hub")?, NEAR)?;
        let far = has_far
            .then(|| add(cx.far_model(&spec, "far")?, FAR))
            .transpose()?;
        if let Some(far) = &far {
            bench.let_drift([&near.chip, &far.chip]);
        }
        let mut bench = Self {
            bench,
            near,
            far,
            rng,
            cx,
        };
        bench.rest()?;
        Ok(bench)
    }

    /// The near hub, or its partner.
    pub fn hub(&mut self, is_far: bool) -> &mut Hub {
        match &mut self.far {
            Some(far) if is_far => far,
            _ => &mut self.near,
        }
    }

    fn hubs(&self) -> impl Iterator<Item = &Hub> {
        [&self.near].into_iter().chain(&self.far)
    }

    /// Lets the other hub be the near one, whose registers and accesses the methods are about.
    pub fn swap(&mut self) {
        if let Some(far) = &mut self.far {
            std::mem::swap(&mut self.near, far);
            self.bench.swap_devices();
        }
    }

    /// The channel on which a link of the near hub sends.
    pub fn channel(&mut self, link: usize) -> &mut Channel {
        self.bench.channel(Socket { device: NEAR, link })
    }

    pub fn links(&self) -> usize {
        self.near.sides.len()
    }

    /// A mask of all links.
    pub fn all_links(&self) -> u32 {
        (1 << self.links()) - 1
    }

    pub fn engines(&self) -> usize {
        self.config().hub().copy_engines() as usize
    }

    pub fn set_behaviour(&mut self, behaviour: &Behaviour) {
        for side in &mut self.near.sides {
            side.subordinate.behaviour = behaviour.clone();
        }
    }

    pub fn issue(&mut self, access: Access) {
        self.near.driver.manager.issue(access);
    }

    /// Runs until all links that are up have had nothing to do for a while.
    pub fn rest(&mut self) -> Result<()> {
        self.run_while_busy(|bench| bench.hubs().all(Hub::is_at_rest))?;
        self.near.driver.completions.clear();
        Ok(())
    }

    pub fn set_entry(&mut self, index: usize, entry: Entry) -> Result<()> {
        let [base, far, size, links] = registers::entry(index);
        self.write(links, 0)?;
        self.write_pair(base, entry.base)?;
        self.write_pair(far, entry.far)?;
        self.write(size, entry.size)?;
        self.write(links, entry.links)?;
        self.near.model.map[index] = entry;
        Ok(())
    }

    pub fn set_links(&mut self, index: usize, links: u32) -> Result<()> {
        let [.., offset] = registers::entry(index);
        self.near.model.map[index].links = links;
        self.write(offset, links)
    }

    /// Lets all traffic end, and checks the memories, and each link's credits and counters.
    pub fn close(mut self) -> Result<u64> {
        self.bench.set_ber(0.0);
        (self.hub(false).driver.mix, self.hub(true).driver.mix) = (None, None);
        self.rest()?;
        self.run_until_steady("all credits to come home", host::QUIET_CLOCKS, |bench| {
            let mut links = bench.hubs().flat_map(|hub| &hub.model.links);
            links.all(|link| link.attachment.has_all_credits())
        })?;
        for _ in 0..self.hubs().count() {
            self.expect(COPY_DONE, 0)?;
            if let Some(reference) = self.near.driver.reference.take() {
                reference.compare(&self.hub(true).memory)?;
            }
            for link in 0..self.links() {
                let attachment = &mut self.near.model.links[link].attachment;
                attachment.report(self.cx);
                let audit = attachment.wire.audit(self.cx.config());
                audit.perform(&mut self, registers::link(link))?;
            }
            self.swap();
        }
        Ok(self.now())
    }
}

impl Rig for HubBench<'_> {
    fn bench(&self) -> &Bench {
        &self.bench
    }

    fn bench_mut(&mut self) -> &mut Bench {
        &mut self.bench
    }

    fn device(&mut self, index: usize) -> &mut dyn Device {
        &mut self.hub(index == FAR).chip
    }

    fn edge(&mut self) -> Result<()> {
        let mut hubs = [&mut self.near].into_iter().chain(&mut self.far);
        hubs.try_for_each(|hub| hub.edge(&self.bench.timeline))
    }

    fn patience(&self) -> u64 {
        host::patience(self.config())
    }

    fn question(&mut self) -> String {
        why_down(self)
    }
}

impl Managed for HubBench<'_> {
    fn managed(&mut self, port: usize) -> Option<(&mut AxiLite, &mut Chip)> {
        let hub = [&mut self.near]
            .into_iter()
            .chain(&mut self.far)
            .nth(port)?;
        Some((&mut hub.management, &mut hub.chip))
    }
}

impl Host for HubBench<'_> {
    fn config(&self) -> &Config {
        self.cx.config()
    }

    fn driver(&mut self) -> &mut Driver {
        &mut self.near.driver
    }

    fn irq(&self) -> bool {
        self.near.chip.model.bit(self.near.irq)
    }

    fn is_moving(&mut self) -> bool {
        self.hubs().any(Hub::is_moving)
    }
}

impl fmt::Display for HubBench<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.hubs().try_for_each(|hub| hub.fmt(f))
    }
}
