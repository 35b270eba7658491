//! One `nvl_hub` with its agents, its memory and the reference model.

use std::fmt;

use anyhow::{Context as _, Error, Result, anyhow};
use rand::prelude::*;

use crate::agents::{Agent, AxiLite, Cycle, Driver, Memory, Reference, Subordinate};
use crate::bench::{Chip, Timeline};
use crate::bridge::check::Attachment;
use crate::bridge::testbench::Streams;
use crate::bridge::testbench::host::has_transfer;
use crate::hub::model::{Copy, HubLink, HubModel};
use crate::runner::Rng;
use crate::sim::Port;

/// What is on the memory port of one link.
pub(in crate::hub) struct Side {
    pub subordinate: Subordinate,
    /// What the port did in its last clock.
    pub port: Cycle,
    pub beats_read: u64,
}

pub(in crate::hub) struct Hub {
    pub chip: Chip,
    pub model: HubModel,
    pub sides: Vec<Side>,
    pub driver: Driver,
    pub streams: Streams,
    pub memory: Memory,
    /// The copies that have been started and not yet checked, for the report of a failure.
    pub(super) copies: Vec<Copy>,
    pub(super) management: AxiLite,
    pub(super) irq: Port,
}

impl Hub {
    /// The partner's memory must start as `memory` too.
    pub fn new(chip: Chip, memory: &Memory, rng: &mut Rng) -> Result<Self> {
        let (config, mut rng) = (chip.config(), || Rng::from_rng(rng));
        let (mut links, mut sides) = (Vec::new(), Vec::new());
        for link in 0..config.hub().links() {
            links.push(HubLink::new(Attachment::new(config)));
            sides.push(Side {
                subordinate: Subordinate::new(&chip.model, &format!("m{link}_axi"), rng())?,
                port: Cycle::default(),
                beats_read: 0,
            });
        }
        let mut reference = Reference::new(memory.clone());
        reference.predicts_flushes = false;
        Ok(Self {
            model: HubModel::new(config.hub().map_entries() as usize, links),
            driver: Driver::new(&chip.model, reference, rng())?,
            streams: Streams::new(rng()),
            memory: memory.clone(),
            copies: Vec::new(),
            management: AxiLite::of_top(&chip, rng())?,
            irq: chip.model.port("irq")?,
            chip,
            sides,
        })
    }

    /// Whether `s_axi` has nothing to do, nor any link that has not timed out.
    pub(super) fn is_at_rest(&self) -> bool {
        let is_quiet = |link: &HubLink| {
            link.attachment.is_at_rest() && link.client.is_idle()
                || link.attachment.session.may_have_timed_out()
        };
        self.driver.manager.is_idle() && self.model.links.iter().all(is_quiet)
    }

    pub(super) fn is_moving(&self) -> bool {
        let (mut sides, mut links) = (self.sides.iter(), self.model.links.iter());
        has_transfer(&self.driver.manager.cycle)
            || sides.any(|side| has_transfer(&side.port))
            || links.any(|link| link.attachment.wire.outstanding() > 0)
    }

    pub(super) fn edge(&mut self, timeline: &Timeline) -> Result<()> {
        if self.chip.begin_clock(timeline) {
            if self.chip.is_in_reset() {
                for (index, link) in self.model.links.iter_mut().enumerate() {
                    link.attachment.clock_in_reset(self.chip.pins(index))?;
                }
            } else {
                self.clock()
                    .map_err(|error| self.with_copies(error))
                    .with_context(|| format!("in {}", self.chip.name))?;
            }
        }
        self.chip.tick(timeline);
        Ok(())
    }

    fn with_copies(&self, error: Error) -> Error {
        let copies = self.copies.iter();
        let copies = copies.map(|copy| format!("\n  under way: {copy:x?}"));
        anyhow!("{error:#}{}", copies.collect::<String>())
    }

    fn clock(&mut self) -> Result<()> {
        let rtl = &mut self.chip.model;
        self.driver.drive(rtl);
        self.sides
            .iter_mut()
            .for_each(|side| side.subordinate.drive(rtl));
        self.streams.drive(rtl);
        self.management.drive(rtl);
        rtl.settle();
        let rtl = &self.chip.model;
        self.streams.observe(rtl)?;
        self.management.observe(rtl)?;
        for (index, (side, link)) in self.sides.iter_mut().zip(&mut self.model.links).enumerate() {
            side.port = side.subordinate.observe(rtl, &mut self.memory)?;
            side.beats_read += u64::from(side.port.r.taken().is_some());
            link.clock(self.chip.pins(index), side.port)
                .with_context(|| format!("on link {index}"))?;
        }
        self.model.clock(&self.driver.observe(rtl)?)
    }
}

impl fmt::Display for Hub {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            f,
            "{}: {} accesses open on s_axi",
            self.chip.name,
            self.driver.manager.open().count()
        )?;
        let mut links = self.model.links.iter().enumerate();
        links.try_for_each(|(index, link)| writeln!(f, "link {index}:\n{}", link.attachment))
    }
}
