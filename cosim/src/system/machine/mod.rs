//! The hardware of a system: one RTL hub for each node, on its own clock, with cables and memory.

mod memory;

use anyhow::Result;
use memory::MemoryPort;
use rand::prelude::*;
use rayon::prelude::*;
use rtl_gen::Config;

use super::fault::Effect;
use super::topology::{End, Topology};
use crate::agents::AxiLite;
use crate::link::{Cable, Channel, Oscillator, Outage};
use crate::runner::Context;
use crate::sim::{Clocks, Model, Port, RESET_CLOCKS, Spec, Top};

/// One period of the nominal 1.25 GHz. Every hub's clock is a little slower.
pub(super) const STEP_NS: f64 = 0.8;
/// Two crystals of 100 ppm can be this far apart.
const CLOCK_SPREAD_PPM: u32 = 200;
/// About half a metre of copper.
const CABLE_CLOCKS: usize = 3;

pub(super) struct Machine {
    pub hubs: Vec<Hub>,
    /// The two directions of cable n are 2n, from its first end, and 2n + 1.
    wires: Vec<Wire>,
    pub steps: u64,
    on_all_cores: bool,
}

pub(super) struct Hub {
    model: Model,
    oscillator: Oscillator,
    clk: Clocks,
    irq: Port,
    /// Whether `clk` has an edge in this step, and the receive clocks that have.
    ticks: bool,
    rx_edges: Clocks,
    /// Those of the links that have a cable, which are the lowest.
    memory_ports: Vec<MemoryPort>,
    pub management: AxiLite,
}

struct Wire {
    from: End,
    to: End,
    channel: Channel,
    pulled: bool,
    lane_tx: Port,
    lane_rx: Port,
    rx_clk: Clocks,
}

impl Hub {
    pub fn irq(&self) -> bool {
        self.model.bit(self.irq)
    }

    fn step(&mut self, memory: &mut [u8]) -> Result<()> {
        let mut edges = std::mem::take(&mut self.rx_edges);
        if self.ticks {
            edges = edges | self.clk;
            self.memory_ports
                .iter()
                .try_for_each(|port| port.drive(&mut self.model, memory))?;
            self.management.drive(&mut self.model);
            self.model.settle();
            self.memory_ports
                .iter_mut()
                .try_for_each(|port| port.sample(&self.model, memory))?;
        }
        self.model.tick(edges);
        Ok(())
    }
}

impl Machine {
    /// Builds and cables the hubs, and resets them.
    pub fn new(
        cx: &Context,
        config: &Config,
        topology: &Topology,
        on_all_cores: bool,
    ) -> Result<Self> {
        let spec = Spec::new(Top::Hub, config);
        let mut rng = cx.rng("machine");
        let mut hubs = Vec::new();
        for (node, name) in topology.nodes.iter().enumerate() {
            let mut model = cx.model(&spec, name)?;
            // Without a receive clock the design is for systems with one clock.
            let spread = if model.has_port("link0_rx_clk") {
                CLOCK_SPREAD_PPM
            } else {
                0
            };
            let cabled = topology.ends().filter(|end| end.node == node).count();
            for link in cabled..topology.hub_links {
                model.set(model.port(&format!("link{link}_phy_down"))?, true);
            }
            hubs.push(Hub {
                oscillator: Oscillator::slow_by(rng.random_range(0..=spread)),
                clk: model.clock("clk")?,
                irq: model.port("irq")?,
                ticks: true,
                rx_edges: Clocks::default(),
                memory_ports: (0..cabled)
                    .map(|link| MemoryPort::new(&mut model, link))
                    .collect::<Result<_>>()?,
                management: AxiLite::new(&model, "s_axil")?,
                model,
            });
        }
        let mut wires = Vec::new();
        for [from, to] in topology
            .cables
            .iter()
            .flat_map(|cable| [cable.ends, [cable.ends[1], cable.ends[0]]])
        {
            let model = &hubs[0].model;
            wires.push(Wire {
                from,
                to,
                channel: Channel::new(
                    config,
                    Cable {
                        delay: CABLE_CLOCKS,
                        ..Cable::default()
                    },
                    rng.random(),
                ),
                pulled: false,
                lane_tx: model.port(&format!("link{}_lane_tx", from.link))?,
                lane_rx: model.port(&format!("link{}_lane_rx", to.link))?,
                rx_clk: model
                    .clock(&format!("link{}_rx_clk", to.link))
                    .unwrap_or_default(),
            });
        }
        for hub in &mut hubs {
            hub.model.set_reset(true);
            (0..RESET_CLOCKS).for_each(|_| hub.model.tick(hub.clk));
            hub.model.set_reset(false);
        }
        Ok(Self {
            hubs,
            wires,
            steps: 0,
            on_all_cores,
        })
    }

    /// Advances by [`STEP_NS`]. A sender's clock is the receive clock at the other end of its cable.
    pub fn step(&mut self, memories: &mut [Vec<u8>]) -> Result<()> {
        self.steps += 1;
        for hub in &mut self.hubs {
            hub.ticks = hub.oscillator.ticks();
        }
        for wire in &mut self.wires {
            let sender = &self.hubs[wire.from.node];
            if sender.ticks {
                let arrival = wire.channel.carry(sender.model.get(wire.lane_tx));
                let receiver = &mut self.hubs[wire.to.node];
                receiver.model.set(wire.lane_rx, arrival.word);
                receiver.rx_edges = receiver.rx_edges | wire.rx_clk;
            }
        }
        if self.on_all_cores {
            self.hubs
                .par_iter_mut()
                .zip(memories)
                .try_for_each(|(hub, memory)| hub.step(memory))
        } else {
            self.hubs
                .iter_mut()
                .zip(memories)
                .try_for_each(|(hub, memory)| hub.step(memory))
        }
    }

    /// Puts both directions of a cable under these effects, and no others.
    pub fn set_effects(&mut self, cable: usize, effects: &[Effect]) {
        let pulled = effects.contains(&Effect::Pull);
        let ber = effects.iter().fold(0.0, |ber, effect| match effect {
            Effect::BitErrors(more) => ber + more,
            Effect::Pull => ber,
        });
        for wire in &mut self.wires[2 * cable..][..2] {
            wire.channel.set_ber(ber);
            match (std::mem::replace(&mut wire.pulled, pulled), pulled) {
                (false, true) => wire.channel.pull(Outage::Noise),
                (true, false) => wire.channel.plug(wire.channel.cable()),
                _ => {}
            }
        }
    }

    /// The bytes that have come out of a link into memory.
    pub fn bytes_received(&self, end: End) -> u64 {
        self.hubs[end.node].memory_ports[end.link].bytes_written
    }
}
