//! Power-up from all zeros, all ones and random contents, in twins that must behave alike.
//!
//! Every scenario has twins for its first clocks. This one keeps them for as long as it takes to
//! reach what only a bad start uses, and reads every register on the way.

use anyhow::{Context as _, Result, ensure};
use rand::prelude::*;

use crate::link::Params;
use crate::runner::{Context, Rng, guard};
use crate::sim::{Clocks, Contents, Model, Port, RESET_CLOCKS, Spec, Top};

/// `rx_reset_req` comes after four failed trainings.
const FAILED_TRAININGS: u64 = 5;
const LONGEST_WAIT: u64 = 200_000;
const LOOPED_CLOCKS: u64 = 3000;
const ANSWER_CLOCKS: u64 = 100;

pub(super) fn check(cx: &Context, spec: &Spec) -> Result<String> {
    let mut rig = Rig::new(cx.model(spec, "a")?, cx.rng("inputs"))?;
    let mut rng = cx.rng("contents");
    let mut random = || Contents::Random(rng.random());

    // The other tops have the same link in them, and take far longer.
    let timeouts = FAILED_TRAININGS * Params::of(&spec.config).training_timeout;
    let wait = match spec.top {
        Some(Top::Link) => timeouts.min(LONGEST_WAIT),
        _ => 0,
    };
    let contents = [Contents::Zeros, Contents::Ones, random(), random()];
    rig.model.set_twins(spec, &contents, u64::MAX)?;
    rig.start_badly(wait)?;

    // What the model has been through is one more kind of contents, which no initial value hides.
    rig.model.set_twins(spec, &[Contents::Zeros], u64::MAX)?;
    let again = rig.start_badly(wait);
    again.context("after a second reset, beside a model that has just powered up")?;
    let starts = contents.len() + 2;
    Ok(format!("{starts} kinds of contents give the same outputs"))
}

/// Any top module, with its lanes dead or looped back, and packets on its streams.
struct Rig {
    model: Model,
    clocks: Clocks,
    /// Each `lane_tx` and `lane_rx`.
    lanes: Vec<[Port; 2]>,
    looped: bool,
    /// The valid, ready, last and data of each stream into the model.
    sources: Vec<[Port; 4]>,
    rng: Rng,
}

impl Rig {
    fn new(mut model: Model, rng: Rng) -> Result<Self> {
        let mut clocks = Clocks::default();
        let (mut lanes, mut sources, mut readies) = (Vec::new(), Vec::new(), Vec::new());
        for name in model.port_names() {
            let port = |stem: &str, end: &str| model.port(&format!("{stem}{end}"));
            if name.ends_with("clk") {
                clocks = clocks | model.clock(name)?;
            } else if let Some(stem) = name.strip_suffix("lane_tx") {
                lanes.push([port(stem, "lane_tx")?, port(stem, "lane_rx")?]);
            } else if let Some(stem) = name.strip_suffix("_tready") {
                let [valid, ready, last, data] =
                    ["_tvalid", "_tready", "_tlast", "_tdata"].map(|end| port(stem, end));
                match name.contains("s_axis") {
                    true => sources.push([valid?, ready?, last?, data?]),
                    false => readies.push(ready?),
                }
            }
        }
        for ready in readies {
            model.set(ready, true);
        }
        Ok(Self {
            model,
            clocks,
            lanes,
            looped: false,
            sources,
            rng,
        })
    }

    fn start_badly(&mut self, wait: u64) -> Result<()> {
        self.looped = false;
        self.model.set_reset(true);
        self.run(RESET_CLOCKS)?;
        self.model.set_reset(false);
        self.read_registers()?;
        self.run(wait).context("with no partner")?;
        self.looped = true;
        self.run(LOOPED_CLOCKS).context("on a loopback plug")?;
        self.read_registers()?;
        // The link goes down, and the state that is left behind is not that of an idle one.
        self.looped = false;
        self.run(wait / 2)
    }

    fn read_registers(&mut self) -> Result<()> {
        if !self.model.has_port("s_axil_araddr") {
            return Ok(());
        }
        let [address, valid, ready, answer, accept] =
            ["araddr", "arvalid", "arready", "rvalid", "rready"]
                .map(|name| self.model.port(&format!("s_axil_{name}")));
        let (address, valid, ready, answer) = (address?, valid?, ready?, answer?);
        self.model.set(accept?, true);
        // The hub's further pages are those of its links.
        for offset in (0..1_u32 << address.width().min(12)).step_by(4) {
            self.model.set(address, offset);
            self.model.set(valid, true);
            let mut clocks = 0;
            while clocks == 0 || !self.model.bit(answer) {
                let is_taken = self.model.bit(ready);
                let reading = || format!("in a read of the register at {offset:#05x}");
                self.run(1).with_context(reading)?;
                if is_taken {
                    self.model.set(valid, false);
                }
                clocks += 1;
                ensure!(clocks < ANSWER_CLOCKS, "no answer {}", reading());
            }
        }
        self.model.set(valid, false);
        Ok(())
    }

    fn run(&mut self, clocks: u64) -> Result<()> {
        guard(|| {
            (0..clocks).for_each(|_| self.step());
            Ok(())
        })
    }

    fn step(&mut self) {
        let Self { model, rng, .. } = self;
        for &[tx, rx] in &self.lanes {
            model.set(rx, if self.looped { model.get(tx) } else { 0 });
        }
        let is_free = |[valid, ready, ..]: &&[Port; 4]| !model.bit(*valid) || model.bit(*ready);
        let free: Vec<_> = self.sources.iter().filter(is_free).collect();
        model.tick(self.clocks);
        for &[valid, _, last, data] in free {
            model.set(valid, rng.random_bool(0.5));
            model.set(last, rng.random_bool(0.2));
            model.set(data, rng.random::<u128>());
        }
    }
}
