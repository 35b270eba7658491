//! One `nvl_hub` under lockstep, with a loopback cable on each link.
//!
//! The hub is thus its own partner: far addresses and local ones lead to the same memory.

use std::fmt;

use anyhow::{Context as _, Result, ensure};
use rand::prelude::*;

use super::model::{Copy, Entry, HubLink, HubModel};
use super::registers::{self, BUSY, COPY_DONE, PULL, PUSH};
use crate::agents::AxiLite;
use crate::agents::{Access, Behaviour, Cycle, Driver, Memory, Reference, Subordinate};
use crate::bridge::testbench::{Attachment, Clocked, Streams};
use crate::link::{Cable, Channel};
use crate::runner::{Context, Rng, skip};
use crate::sim::{Clocks, Model, Port, RESET_CLOCKS, Spec, Top};

/// What is outside the hub on one link.
pub(super) struct Side {
    pub channel: Channel,
    pub subordinate: Subordinate,
    /// What the memory port did in the last clock.
    pub port: Cycle,
}

/// A copy that has been started, with its source and destination as they were.
pub(super) struct Running {
    pub copy: Copy,
    destination: u64,
    new: Vec<u8>,
    old: Vec<u8>,
}

pub(super) struct HubBench<'a> {
    pub rtl: Model,
    pub model: HubModel,
    pub sides: Vec<Side>,
    pub driver: Driver,
    pub streams: Streams,
    pub memory: Memory,
    pub rng: Rng,
    cx: &'a Context,
    management: AxiLite,
    clk: Clocks,
    irq: Port,
    now: u64,
}

impl<'a> HubBench<'a> {
    /// A hub whose links are online. Skips the scenario if there are fewer than `least` links, map
    /// entries or copy engines.
    pub fn online(cx: &'a Context, memory: Memory, least: u32) -> Result<Self> {
        let (config, hub) = (cx.config(), cx.config().hub());
        if hub.links().min(hub.map_entries()).min(hub.copy_engines()) < least {
            return Err(skip(format!(
                "needs a hub with {least} links, entries and engines"
            )));
        }
        let rtl = cx.model(&Spec::new(Top::Hub, config), "hub")?;
        let mut rng = cx.rng("bench");
        let (mut links, mut sides) = (Vec::new(), Vec::new());
        for link in 0..hub.links() {
            links.push(HubLink::new(Attachment::new(
                &rtl,
                config,
                &format!("link{link}_"),
                "up",
            )?));
            let cable = Cable {
                delay: rng.random_range(0..24),
                inverted: rng.random(),
                ..Cable::default()
            };
            sides.push(Side {
                channel: Channel::new(config, cable, rng.random()),
                subordinate: Subordinate::new(
                    &rtl,
                    &format!("m{link}_axi"),
                    Rng::from_rng(&mut rng),
                )?,
                port: Cycle::default(),
            });
        }
        let mut reference = Reference::new(memory.clone());
        reference.predicts_flushes = false;
        let mut bench = Self {
            model: HubModel::new(hub.map_entries() as usize, links),
            driver: Driver::new(&rtl, reference, cx.rng("manager"))?,
            streams: Streams::new(cx.rng("streams")),
            management: AxiLite::new(&rtl, "s_axil")?,
            clk: rtl.clock("clk")?,
            irq: rtl.port("irq")?,
            now: 0,
            rtl,
            sides,
            memory,
            rng,
            cx,
        };
        bench.rtl.set_reset(true);
        bench.rest()?;
        Ok(bench)
    }

    /// A mask of all links.
    pub fn all_links(&self) -> u32 {
        (1 << self.sides.len()) - 1
    }

    pub fn engines(&self) -> usize {
        self.cx.config().hub().copy_engines() as usize
    }

    pub fn set_behaviour(&mut self, behaviour: &Behaviour) {
        self.sides
            .iter_mut()
            .for_each(|side| side.subordinate.behaviour = behaviour.clone());
    }

    /// Runs until all links that are up have had nothing to do for a while.
    pub fn rest(&mut self) -> Result<()> {
        let is_quiet = |link: &HubLink| {
            link.attachment.is_at_rest() && link.client.is_idle()
                || link.attachment.session.may_have_timed_out()
        };
        self.run_while_busy(|bench| {
            bench.driver.manager.is_idle() && bench.model.links.iter().all(is_quiet)
        })?;
        self.driver.completions.clear();
        Ok(())
    }

    pub fn set_entry(&mut self, index: usize, entry: Entry) -> Result<()> {
        let [base, far, size, links] = registers::entry(index);
        self.write(links, 0)?;
        self.write_pair(base, entry.base)?;
        self.write_pair(far, entry.far)?;
        self.write(size, entry.size)?;
        self.write(links, entry.links)?;
        self.model.map[index] = entry;
        Ok(())
    }

    pub fn start(&mut self, copy: Copy) -> Result<Running> {
        let [local, remote, length, start, _] = registers::engine(copy.engine);
        self.write_pair(local, copy.local)?;
        self.write_pair(remote, copy.remote)?;
        self.write(length, copy.length as u32)?;
        let far = self
            .model
            .entry_of(&copy)
            .map(|entry| entry.translate(copy.remote));
        let ends = far.map(|far| {
            if copy.is_pull {
                [far, copy.local]
            } else {
                [copy.local, far]
            }
        });
        let [new, old] = [0, 1].map(|end| {
            ends.map_or(Vec::new(), |ends| {
                self.memory.bytes(ends[end], copy.length as usize)
            })
        });
        self.model.start(&copy);
        let also_push = PUSH * self.rng.random_range(0..2);
        self.write(start, if copy.is_pull { PULL | also_push } else { PUSH })?;
        Ok(Running {
            copy,
            destination: ends.map_or(0, |ends| ends[1]),
            new,
            old,
        })
    }

    /// Waits for a copy, checks what it did, and returns its `STATUS`.
    pub fn finish(
        &mut self,
        Running {
            copy,
            destination,
            new,
            old,
        }: Running,
    ) -> Result<u32> {
        let [.., offset] = registers::engine(copy.engine);
        let status = self.poll("a copy to end", offset, |status| status & BUSY == 0)?;
        self.model.finish(&copy, status)?;
        let actual = self.memory.bytes(destination, new.len());
        let is_wrong = |&place: &usize| {
            actual[place] != new[place] && (status == 0 || actual[place] != old[place])
        };
        let wrong = (0..new.len()).find(is_wrong);
        ensure!(
            wrong.is_none(),
            "{copy:x?} ends with STATUS {status:#x}, and byte {wrong:x?} is wrong"
        );
        // The last comparison with the reference then shows any byte that was written outside.
        self.driver
            .reference
            .iter_mut()
            .for_each(|reference| reference.memory.write(destination, &actual));
        ensure!(
            self.read(COPY_DONE)? >> copy.engine & 1 == 1,
            "{copy:x?} does not set COPY_DONE"
        );
        self.write(COPY_DONE, 1 << copy.engine)?;
        let direction = if copy.is_pull { "pull" } else { "push" };
        self.cx.cover(
            format!(
                "hub/{direction}/alignment/{}/{}",
                copy.local % 16,
                copy.remote % 16
            ),
            1,
        );
        for (bit, name) in [(1, "unmapped"), (2, "local_error"), (8, "failed_link")] {
            self.cx.cover(
                format!("hub/{direction}/{name}"),
                u64::from(status >> bit & if bit == 8 { 0xFF } else { 1 }),
            );
        }
        Ok(status)
    }

    pub fn copy(&mut self, copy: Copy, expected: u32) -> Result<()> {
        let running = self.start(copy)?;
        let status = self.finish(running)?;
        ensure!(
            status == expected,
            "{copy:x?} ends with STATUS {status:#x}, not {expected:#x}"
        );
        Ok(())
    }

    /// Lets all traffic end, and checks the memory.
    pub fn close(mut self) -> Result<u64> {
        self.driver.mix = None;
        self.rest()?;
        self.expect(COPY_DONE, 0)?;
        self.driver
            .reference
            .iter()
            .try_for_each(|reference| reference.compare(&self.memory))?;
        self.model
            .links
            .iter_mut()
            .for_each(|link| link.attachment.coverage.report(self.cx));
        Ok(self.now)
    }

    pub fn issue(&mut self, access: Access) {
        self.driver.manager.issue(access);
    }

    fn check_clock(&mut self) -> Result<()> {
        let rtl = &mut self.rtl;
        self.driver.drive(rtl);
        self.sides
            .iter_mut()
            .for_each(|side| side.subordinate.drive(rtl));
        self.streams.drive(rtl);
        self.management.drive(rtl);
        rtl.settle();
        self.streams.observe(rtl)?;
        for (index, (side, link)) in self.sides.iter_mut().zip(&mut self.model.links).enumerate() {
            side.port = side.subordinate.observe(rtl, &mut self.memory)?;
            link.clock(rtl, side.port)
                .with_context(|| format!("on link {index}"))?;
        }
        self.model.clock(&self.driver.observe(rtl)?)
    }
}

impl Clocked for HubBench<'_> {
    fn step(&mut self) -> Result<()> {
        let mut clocks = self.clk;
        for (side, HubLink { attachment, .. }) in self.sides.iter_mut().zip(&mut self.model.links) {
            let arrival = side.channel.carry(attachment.lane_tx(&self.rtl));
            clocks = clocks | attachment.arrive(&mut self.rtl, arrival);
            if self.now < RESET_CLOCKS {
                attachment.clock_in_reset(self.cx.config())?;
            }
        }
        if self.now == RESET_CLOCKS {
            self.rtl.set_reset(false);
        }
        if self.now >= RESET_CLOCKS {
            self.check_clock()?;
        }
        self.rtl.tick(clocks);
        self.now += 1;
        Ok(())
    }

    fn now(&self) -> u64 {
        self.now
    }

    fn config(&self) -> &rtl_gen::Config {
        self.cx.config()
    }

    fn management(&mut self) -> &mut AxiLite {
        &mut self.management
    }

    fn driver(&mut self) -> &mut Driver {
        &mut self.driver
    }

    fn irq(&self) -> bool {
        self.rtl.bit(self.irq)
    }
}

impl fmt::Display for HubBench<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            f,
            "s_axi: {} accesses open",
            self.driver.manager.open().count()
        )?;
        let mut links = self.model.links.iter().enumerate();
        links.try_for_each(|(index, link)| writeln!(f, "link {index}:\n{}", link.attachment))
    }
}
