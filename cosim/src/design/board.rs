//! One instance of a design, with the agents on its ports and the checkers on its links.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use rtl_gen::Config;

use crate::agents::Agent;
use crate::bench::{Chip, Clock, Timeline};
use crate::link::{Transcript, WireChecker};
use crate::sim::{RESET_CLOCKS, Spec, Top};

/// Clocks by which a bridge's timeout may begin before its link is seen to fall.
const TIMEOUT_SLACK: u64 = 64;

pub(super) struct CheckedLink {
    /// What its lines in a trace start with.
    pub name: String,
    pub clock: Clock,
    pub checker: WireChecker,
    /// False while the checker cannot follow it: in a loopback, and until the next reset.
    pub in_lockstep: bool,
    /// The clocks that a bridge above it waits before it restarts it. Zero is for ever.
    pub bridge_timeout: u64,
    down_for: u64,
}

pub(super) struct Board {
    pub name: String,
    pub chip: Chip,
    pub config: Config,
    pub top: Option<Top>,
    pub agents: Vec<(Clock, Box<dyn Agent>)>,
    pub links: Vec<CheckedLink>,
    /// Each clock, and the edges that it still needs in the reset.
    resetting: Vec<(Clock, u64)>,
    has_started: bool,
    /// The inputs that an agent or a cable drives.
    claimed: BTreeSet<String>,
}

impl Board {
    pub fn new(name: &str, chip: Chip, spec: &Spec) -> Self {
        Self {
            name: name.into(),
            config: spec.config.clone(),
            top: spec.top,
            agents: Vec::new(),
            links: Vec::new(),
            resetting: vec![(chip.clock, RESET_CLOCKS)],
            has_started: false,
            claimed: BTreeSet::new(),
            chip,
        }
    }

    /// Checks that `input` is one, and that nothing else drives it.
    pub fn claim(&mut self, input: &str) -> Result<()> {
        self.chip.model.port(input)?;
        ensure!(
            self.chip.model.is_input(input),
            "{input} is an output, so the port faces the other way"
        );
        ensure!(
            self.claimed.insert(input.into()),
            "{input} is driven already"
        );
        Ok(())
    }

    pub fn add_clock(&mut self, pin: &str, clock: Clock) -> Result<()> {
        self.resetting.push((clock, self.resetting[0].1));
        self.chip.add_clock(pin, clock)
    }

    pub fn add_link(&mut self, prefix: &str, clock: Clock) -> Result<usize> {
        ensure!(
            !self.has_started,
            "lockstep must follow a link from its reset: attach {prefix}lane_tx before time passes"
        );
        self.claim(&format!("{prefix}lane_rx"))?;
        let index = self.chip.add_link(prefix, &self.config)?;
        let name = [&self.name, prefix.trim_end_matches('_')].join(" ");
        self.links.push(CheckedLink {
            name: format!("{}: ", name.trim_end()),
            clock,
            checker: WireChecker::new(&self.config),
            in_lockstep: true,
            bridge_timeout: 0,
            down_for: 0,
        });
        Ok(index)
    }

    /// Whether its first reset is over.
    pub fn has_started(&self) -> bool {
        self.has_started
    }

    pub fn reset(&mut self) {
        self.resetting.iter_mut().for_each(|it| it.1 = RESET_CLOCKS);
        self.chip.hold_reset(1);
        for (_, agent) in &mut self.agents {
            agent.reset(&mut self.chip.model);
        }
    }

    pub fn edge(&mut self, timeline: &Timeline, transcript: Option<&mut Transcript>) -> Result<()> {
        let checked = self.check(timeline, transcript);
        self.chip.tick(timeline);
        checked.with_context(|| format!("on board {}", self.name))
    }

    fn check(
        &mut self,
        timeline: &Timeline,
        mut transcript: Option<&mut Transcript>,
    ) -> Result<()> {
        let needs_reset = self.resetting.iter().any(|it| it.1 > 0);
        self.chip.hold_reset(needs_reset.into());
        self.chip.begin_clock(timeline);
        let in_reset = self.chip.is_in_reset();
        if in_reset {
            for (clock, edges) in &mut self.resetting {
                *edges = edges.saturating_sub(timeline.rises(*clock).into());
            }
        } else if !needs_reset {
            self.has_started = true;
            self.run_agents(timeline)?;
        }
        for (index, link) in self.links.iter_mut().enumerate() {
            if !timeline.rises(link.clock) {
                continue;
            }
            ensure!(
                self.chip.has_reset(),
                "the design has no input rst or rst_n: name its reset with Bench::reset_input"
            );
            let mut pins = self.chip.pins(index);
            pins.rst |= !self.has_started;
            if pins.rst {
                (link.in_lockstep, link.bridge_timeout) =
                    (true, self.config.axi().timeout().into());
            }
            link.down_for = if pins.link_up || pins.rst {
                0
            } else {
                link.down_for + 1
            };
            if link.bridge_timeout != 0
                && link.down_for == link.bridge_timeout.saturating_sub(TIMEOUT_SLACK).max(1)
            {
                link.checker.expect_restart();
            }
            if link.in_lockstep {
                let checked = link.checker.clock(pins, &[]);
                while link.checker.next_event().is_some() {}
                if let Some(transcript) = &mut transcript {
                    transcript.record(&link.name, &link.checker);
                }
                checked.with_context(|| link.name.trim_end_matches(": ").to_owned())?;
            }
        }
        Ok(())
    }

    fn run_agents(&mut self, timeline: &Timeline) -> Result<()> {
        if !self.resetting.iter().any(|it| timeline.rises(it.0)) {
            return Ok(());
        }
        let (model, is_due) = (&mut self.chip.model, |it: &&mut (Clock, _)| {
            timeline.rises(it.0)
        });
        self.agents
            .iter_mut()
            .filter(is_due)
            .for_each(|it| it.1.drive(model));
        model.set_time(timeline.picoseconds());
        model.settle();
        self.agents
            .iter_mut()
            .filter(is_due)
            .try_for_each(|it| it.1.observe(model))
    }
}
