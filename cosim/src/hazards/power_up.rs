//! Power-up from all zeros, all ones and random contents, in twins that must behave alike.
//!
//! Every scenario has twins for its first clocks. This one keeps them for as long as it takes to
//! reach what only a bad start uses, and reads every register on the way.

use std::fmt;

use anyhow::{Context as _, Result};
use rand::prelude::*;

use crate::agents::{Agent, AxiLite, Managed, Pace, Sink, Source};
use crate::bench::{Bench, Cable, Chip, Device, Outage, Period, Registers, Rig, Socket};
use crate::link::Params;
use crate::runner::{Context, Rng, guard};
use crate::sim::{Contents, Model, RESET_CLOCKS, Spec, Top};

/// `rx_reset_req` comes after four failed trainings.
const FAILED_TRAININGS: u64 = 5;
const LONGEST_WAIT: u64 = 200_000;
const LOOPED_CLOCKS: u64 = 2500;
/// In beats. The longest are too long for a link, which counts them.
const LONGEST_PACKET: usize = 20;
const ANSWER_CLOCKS: u64 = 300;
/// Other contents can hide a missing reset: all ones may say that the link is up, which clears a
/// count. If one start in three shows the fault, this many miss it with one seed in 17,000.
const RANDOM_TWINS: usize = 24;
/// The hub's further pages of registers are those of its links.
const PAGE: u32 = 0x1000;

pub(super) fn check(cx: &Context, top: Top) -> Result<String> {
    let mut rig = Plugged::new(cx, top)?;
    // The hub has the same link and bridge in it, and takes far longer.
    let timeouts = match top {
        Top::Link => FAILED_TRAININGS * Params::of(cx.config()).training_timeout,
        Top::Axi => u64::from(cx.config().axi().timeout()) * 9 / 8,
        _ => 0,
    };
    let wait = timeouts.min(LONGEST_WAIT);

    rig.reset_beside(&[Contents::Zeros, Contents::Ones])?;
    rig.find_registers()?;
    rig.exercise(wait)?;

    // What the model has been through is one more kind of contents, which no initial value hides.
    rig.make_untidy(wait / 3)?;
    rig.reset_beside(&[Contents::Zeros])?;
    let again = rig.exercise(wait);
    again.context("after a second reset, beside a model that has just powered up")?;

    let mut rng = cx.rng("contents");
    let random = [(); RANDOM_TWINS].map(|()| Contents::Random(rng.random()));
    rig.reset_beside(&random)?;
    rig.exercise(0)?;
    Ok(format!(
        "the same from zeros, ones, {RANDOM_TWINS} random contents and a second reset"
    ))
}

/// Any top module, with a loopback plug on each link and packets on each stream.
struct Plugged {
    bench: Bench,
    chip: Chip,
    sources: Vec<Source>,
    sinks: Vec<Sink>,
    management: Option<AxiLite>,
    /// The offsets that `management` finds mapped.
    registers: Vec<u32>,
    rng: Rng,
}

impl Plugged {
    fn new(cx: &Context, top: Top) -> Result<Self> {
        let model = cx.model(&Spec::new(top, cx.config()), "a")?;
        let (mut sources, mut sinks) = (Vec::new(), Vec::new());
        for stream in model
            .port_names()
            .filter_map(|it| it.strip_suffix("_tvalid"))
        {
            if stream.contains("s_axis") {
                sources.push(Source::new(&model, stream, cx.rng(stream))?);
            } else {
                let mut sink = Sink::new(&model, stream, cx.rng(stream))?;
                sink.pace = Pace::Random;
                sinks.push(sink);
            }
        }
        let management =
            (top != Top::Frames).then(|| AxiLite::new(&model, "s_axil", cx.rng("lite")));
        let links = model
            .port_names()
            .filter(|it| it.ends_with("lane_tx"))
            .count();

        let mut bench = Bench::new(cx.rng("cables").random());
        let chip = Chip::of_top("the chip", model, bench.timeline.add(Period::USUAL))?;
        for link in 0..links {
            let socket = Socket { device: 0, link };
            bench.lay([socket; 2], chip.clock, cx.config(), Cable::default());
        }
        Ok(Self {
            bench,
            chip,
            sources,
            sinks,
            management: management.transpose()?,
            registers: Vec::new(),
            rng: cx.rng("packets"),
        })
    }

    fn agents(&mut self) -> (impl Iterator<Item = &mut dyn Agent>, &mut Model) {
        let sources = self.sources.iter_mut().map(|it| it as &mut dyn Agent);
        let sinks = self.sinks.iter_mut().map(|it| it as _);
        let management = self.management.iter_mut().map(|it| it as _);
        (sources.chain(sinks).chain(management), &mut self.chip.model)
    }

    fn unplug(&mut self) {
        self.bench
            .channels()
            .for_each(|it| it.pull(Outage::Silence));
    }

    fn reset_beside(&mut self, twins: &[Contents]) -> Result<()> {
        let (agents, model) = self.agents();
        agents.for_each(|it| it.reset(model));
        self.unplug();
        self.chip.model.set_twins(twins, u64::MAX)?;
        self.chip.hold_reset(RESET_CLOCKS);
        self.run(RESET_CLOCKS)
    }

    fn find_registers(&mut self) -> Result<()> {
        for offset in (0..PAGE).step_by(4) {
            if self.management.is_some() && self.access(offset, None)? {
                self.registers.push(offset);
            }
        }
        Ok(())
    }

    /// Has no partner for `wait` clocks, and then itself.
    fn exercise(&mut self, wait: u64) -> Result<()> {
        self.watch(wait).context("with no partner")?;
        self.bench.channels().for_each(|it| it.reconnect());
        self.watch(LOOPED_CLOCKS).context("on a loopback plug")
    }

    /// Leaves the link down for `wait` clocks, and every register written with ones.
    fn make_untidy(&mut self, wait: u64) -> Result<()> {
        self.unplug();
        self.watch(wait)?;
        for offset in self.registers.clone() {
            self.access(offset, Some(u32::MAX))?;
        }
        Ok(())
    }

    /// Reads all the registers, again and again, for at least `clocks`.
    fn watch(&mut self, clocks: u64) -> Result<()> {
        let end = self.now() + clocks;
        while self.now() <= end {
            for offset in self.registers.clone() {
                self.access(offset, None)?;
            }
            self.step()?;
        }
        Ok(())
    }

    /// Writes `value`, or reads if there is none. Returns whether the answer is OKAY.
    fn access(&mut self, offset: u32, value: Option<u32>) -> Result<bool> {
        let mut port = self.at(0);
        match port.access(offset, value) {
            // Any other output has nothing to do with this register.
            Err(error) if format!("{error:#}").contains("s_axil_") => {
                Err(error.context(format!("in an access to {}", port.map().name(offset))))
            }
            response => Ok(response?.is_okay()),
        }
    }
}

impl Managed for Plugged {
    fn managed(&mut self, _: usize) -> Option<(&mut AxiLite, &mut Chip)> {
        Some((self.management.as_mut()?, &mut self.chip))
    }
}

impl Rig for Plugged {
    fn bench(&self) -> &Bench {
        &self.bench
    }

    fn bench_mut(&mut self) -> &mut Bench {
        &mut self.bench
    }

    fn device(&mut self, _: usize) -> &mut dyn Device {
        &mut self.chip
    }

    fn edge(&mut self) -> Result<()> {
        for source in self.sources.iter_mut().filter(|it| it.is_idle()) {
            let mut packet = vec![0; 16 * self.rng.random_range(1..=LONGEST_PACKET)];
            self.rng.fill(&mut packet[..]);
            source.send(&packet)?;
        }
        self.sinks.iter_mut().for_each(|it| it.beats.clear());
        guard(|| {
            if self.chip.begin_clock(&self.bench.timeline) && !self.chip.is_in_reset() {
                let (agents, model) = self.agents();
                agents.for_each(|it| it.drive(model));
                model.settle();
                let (mut agents, model) = self.agents();
                agents.try_for_each(|it| it.observe(model))?;
            }
            self.chip.tick(&self.bench.timeline);
            Ok(())
        })
    }

    fn patience(&self) -> u64 {
        ANSWER_CLOCKS
    }
}

impl fmt::Display for Plugged {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} is its own partner", self.chip.model.module())
    }
}
