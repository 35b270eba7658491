//! One `nvl_axi` with a manager, a memory and the reference model.

use std::fmt;

use anyhow::{Context as _, Result, bail, ensure};
use rtl_gen::Config;

use super::host::has_transfer;
use super::{Far, Streams};
use crate::agents::{Access, Agent, AxiLite, Cycle, Driver, Memory, OKAY, Reference, Subordinate};
use crate::bench::{Chip, Clock, Device, Timeline};
use crate::bridge::check::{Attachment, News};
use crate::bridge::model::{Client, Fate};
use crate::runner::Context;
use crate::sim::{Port, RESET_CLOCKS, Spec};

/// Accesses this near to `peer_reset` may fall on either side of it.
const BOUNDARY_CLOCKS: u64 = 4;

pub(crate) struct End {
    pub chip: Chip,
    pub config: Config,
    pub link: Attachment<u64>,
    pub driver: Driver,
    pub subordinate: Subordinate,
    pub memory: Memory,
    pub management: AxiLite,
    pub streams: Streams,
    /// What `s_axi` and `m_axi` did in its last clock.
    pub s_axi: Cycle,
    pub m_axi: Cycle,
    client: Client,
    irq: Port,
    now: u64,
    session_ended_at: u64,
}

impl End {
    /// The far end's memory must start as `memory` too.
    pub fn new(
        cx: &Context,
        spec: &Spec,
        is_far: bool,
        clock: Clock,
        memory: &Memory,
    ) -> Result<Self> {
        let config = &spec.config;
        let (model, label) = match is_far {
            true => (cx.far_model(spec, "far")?, "far"),
            false => (cx.model(spec, "near")?, "near"),
        };
        let chip = Chip::of_top(&format!("the {label} end"), model, clock)?;
        let (model, rng) = (&chip.model, |role: &str| cx.rng(&format!("{label} {role}")));
        Ok(Self {
            config: config.clone(),
            link: Attachment::new(config),
            driver: Driver::new(model, Reference::new(memory.clone()), rng("manager"))?,
            subordinate: Subordinate::new(model, "m_axi", rng("subordinate"))?,
            memory: memory.clone(),
            management: AxiLite::of_top(&chip, rng("management"))?,
            streams: Streams::new(rng("streams")),
            s_axi: Cycle::default(),
            m_axi: Cycle::default(),
            client: Client::new(),
            irq: model.port("irq")?,
            now: 0,
            session_ended_at: 0,
            chip,
        })
    }

    /// Starts a reset of the RTL and of the agents on its ports.
    pub fn reset(&mut self) {
        self.chip.hold_reset(RESET_CLOCKS);
        self.client = Client::new();
        let model = &mut self.chip.model;
        self.driver.reset(model);
        self.subordinate.reset(model);
        self.streams.reset(model);
        self.management.reset(model);
    }

    pub fn issue(&mut self, access: Access) {
        self.driver.manager.issue(access);
    }

    pub fn irq(&self) -> bool {
        self.chip.model.bit(self.irq)
    }

    /// Whether a transfer happened in its last clock, or a packet of its own is on the way.
    pub fn is_moving(&self) -> bool {
        has_transfer(&self.s_axi) || has_transfer(&self.m_axi) || self.link.wire.outstanding() > 0
    }

    fn run_agents(&mut self) -> Result<()> {
        let model = &mut self.chip.model;
        self.driver.drive(model);
        self.subordinate.drive(model);
        self.streams.drive(model);
        self.management.drive(model);
        model.settle();
        self.s_axi = self.driver.observe(model)?;
        self.m_axi = self.subordinate.observe(model, &mut self.memory)?;
        self.streams.observe(model)?;
        self.management.observe(model)
    }

    fn check(&mut self) -> Result<()> {
        if self.link.clock(self.chip.pins(0), &self.m_axi)? {
            self.session_ended_at = self.now;
            self.client.end_session(self.now - BOUNDARY_CLOCKS);
        }
        if self.link.session.may_restart_now() {
            self.client.endanger();
        }
        while let Some(news) = self.link.next_news()? {
            match news {
                News::Request(packet) => {
                    self.client
                        .send(&packet, &mut self.link.session, |access| access)?
                }
                News::Response(packet) => {
                    if let Some(answer) = self.link.session.receive(&packet) {
                        self.client.receive(answer.owner, &answer);
                    }
                }
            }
        }
        self.check_s_axi()
    }

    fn check_s_axi(&mut self) -> Result<()> {
        let Cycle { aw, w, b, ar, r } = self.s_axi;
        for (burst, is_read) in [(ar.taken(), true), (aw.taken(), false)] {
            if let Some(burst) = burst {
                self.client
                    .accept(burst, is_read, self.fate_of_new_access()?, self.now);
            }
        }
        if let Some(beat) = w.taken() {
            self.client.accept_beat(beat)?;
        }
        if let Some(beat) = r.taken() {
            self.client.answer_read(beat)?;
        }
        if let Some(response) = b.first_offer() {
            let must_fail = self.client.is_oldest_write_lost()
                && self.now > self.session_ended_at + BOUNDARY_CLOCKS;
            ensure!(
                !must_fail || response.status != OKAY,
                "transaction layer: a write of an old session gets OKAY"
            );
        }

        if let Some(response) = b.taken() {
            self.client.expected_write()?.check_write(&response)?;
            self.client.answer_write(response)?;
        }
        Ok(())
    }

    fn fate_of_new_access(&self) -> Result<Fate> {
        let session = &self.link.session;
        if session.may_have_timed_out() || self.now <= self.session_ended_at + BOUNDARY_CLOCKS {
            Ok(Fate::AtRisk)
        } else if session.is_online() {
            Ok(Fate::Live)
        } else {
            bail!("transaction layer: an access is accepted while the requester is offline")
        }
    }
}

impl Far for End {
    fn device(&mut self) -> &mut dyn Device {
        &mut self.chip
    }

    fn is_at_rest(&self) -> bool {
        self.driver.manager.is_idle() && self.client.is_idle() && self.link.is_at_rest()
    }

    fn edge(&mut self, timeline: &Timeline) -> Result<()> {
        if self.chip.begin_clock(timeline) {
            if self.chip.is_in_reset() {
                self.link.clock_in_reset(self.chip.pins(0))?;
            } else {
                let checked = self.run_agents().and_then(|()| self.check());
                checked.with_context(|| format!("at {}", self.chip.name))?;
            }
            self.now += 1;
        }
        self.chip.tick(timeline);
        Ok(())
    }

    fn as_rtl(&mut self) -> Option<&mut End> {
        Some(self)
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let manager = &self.driver.manager;
        let (open, backlog) = (manager.open().count(), manager.backlog());
        writeln!(
            f,
            "{}:\n  s_axi:     {open} accesses open, reads and writes not accepted {backlog:?}",
            self.chip.name
        )?;
        self.link.fmt(f)
    }
}
