//! One Verilated `nvl_link`, with its stream drivers and its checker.

use anyhow::Result;
use rtl_gen::Config;

use super::flow::Flow;
use super::streams::StreamDriver;
use crate::agents::AxiLite;
use crate::bench::Arrival;
use crate::link::check::{Pins, StreamPins, WireChecker};
use crate::link::model::MAX_VCS;
use crate::sim::{Clocks, Model, Port};

struct Ports {
    lane_tx: Port,
    lane_rx: Port,
    link_up: Port,
    peer_reset: Port,
    phy_down: Port,
    rx_reset_req: Port,
}

pub(crate) struct RtlEnd {
    pub config: Config,
    pub model: Model,
    pub checker: WireChecker,
    /// Whether the checker follows the ports.
    pub in_lockstep: bool,
    pub(super) management: AxiLite,
    ports: Ports,
    clk: Clocks,
    /// Absent with synchronous clocking.
    rx_clk: Option<Clocks>,
    drivers: Vec<StreamDriver>,
    pins: [StreamPins; MAX_VCS],
    reset_clocks_left: u64,
    in_reset: bool,
}

impl RtlEnd {
    pub fn new(model: Model, config: &Config) -> Result<Self> {
        Ok(Self {
            config: config.clone(),
            checker: WireChecker::with_streams(config),
            in_lockstep: true,
            management: AxiLite::new(&model, "s_axil")?,
            ports: Ports {
                lane_tx: model.port("lane_tx")?,
                lane_rx: model.port("lane_rx")?,
                link_up: model.port("link_up")?,
                peer_reset: model.port("peer_reset")?,
                phy_down: model.port("phy_down")?,
                rx_reset_req: model.port("rx_reset_req")?,
            },
            clk: model.clock("clk")?,
            rx_clk: model
                .has_port("rx_clk")
                .then(|| model.clock("rx_clk"))
                .transpose()?,
            drivers: (0..config.vcs() as usize)
                .map(|vc| StreamDriver::new(&model, vc))
                .collect::<Result<_>>()?,
            pins: Default::default(),
            reset_clocks_left: 0,
            in_reset: false,
            model,
        })
    }

    pub fn set_phy_down(&mut self, down: bool) {
        self.model.set(self.ports.phy_down, down);
    }

    pub fn has_rx_clk(&self) -> bool {
        self.rx_clk.is_some()
    }

    pub(super) fn reset(&mut self, clocks: u64) {
        self.reset_clocks_left = clocks;
    }

    pub(super) fn lane_tx(&self) -> u128 {
        self.model.get(self.ports.lane_tx)
    }

    pub(super) fn is_up(&self) -> bool {
        self.reset_clocks_left == 0 && self.model.bit(self.ports.link_up)
    }

    pub fn streams_are_idle(&self) -> bool {
        self.drivers.iter().all(StreamDriver::is_idle)
    }

    /// One step: the edges of `rx_clk` that `arrival` brings, and one of `clk` if it `ticks`.
    pub(super) fn step(
        &mut self,
        ticks: bool,
        arrival: Arrival,
        flows: &mut [Flow; 2],
        [outgoing, incoming]: [usize; 2],
    ) -> Result<()> {
        let edges = if self.has_rx_clk() {
            arrival.edges
        } else {
            u8::from(ticks)
        };
        let rx_clk = self.rx_clk.filter(|_| edges > 0).unwrap_or_default();
        self.model.set(self.ports.lane_rx, arrival.word);
        for edge in 1..=edges {
            if self.in_lockstep {
                self.checker.receive(arrival.word);
            }
            if edge < edges || !ticks {
                self.model.tick(rx_clk);
            }
        }
        if !ticks {
            return Ok(());
        }
        self.drive(flows, [outgoing, incoming]);
        self.model.settle();
        let checked = self.sample(flows, [outgoing, incoming]);
        self.model.tick(self.clk | rx_clk);
        checked
    }

    fn drive(&mut self, flows: &mut [Flow; 2], [outgoing, incoming]: [usize; 2]) {
        let resets = self.reset_clocks_left > 0;
        self.reset_clocks_left -= u64::from(resets);
        if std::mem::replace(&mut self.in_reset, resets) != resets {
            self.model.set_reset(resets);
            self.drivers
                .iter_mut()
                .for_each(|driver| driver.reset(&mut self.model));
            flows[outgoing].sender_restarted();
        }
        if !resets {
            for driver in &mut self.drivers {
                driver.drive_input(&mut self.model, &mut flows[outgoing]);
                driver.drive_output(&mut self.model, &mut flows[incoming]);
            }
            self.management.drive(&mut self.model);
        }
    }

    fn sample(&mut self, flows: &mut [Flow; 2], [outgoing, incoming]: [usize; 2]) -> Result<()> {
        let Self {
            model,
            ports,
            drivers,
            ..
        } = self;
        let streams = &mut self.pins[..drivers.len()];
        streams
            .iter_mut()
            .zip(&*drivers)
            .for_each(|(pins, driver)| *pins = driver.sample(model));
        let peer_reset = model.bit(ports.peer_reset);
        if self.in_lockstep {
            if model.bit(ports.rx_reset_req) && !self.in_reset {
                self.checker.check_reset_request()?;
            }
            if model.bit(ports.phy_down) {
                self.checker.link_must_fall("phy_down is high");
            }
            let (link_up, lane_tx) = (model.bit(ports.link_up), model.get(ports.lane_tx));
            let pins = Pins {
                rst: self.in_reset,
                link_up,
                lane_tx,
            };
            self.checker.clock_with_streams(pins, peer_reset, streams)?;
        }
        if !self.in_reset {
            for (driver, pins) in drivers.iter_mut().zip(&*streams) {
                driver.complete_input(pins, &mut flows[outgoing]);
                driver.complete_output(pins, &mut flows[incoming])?;
            }
            if peer_reset {
                flows[outgoing].sender_restarted();
            }
        }
        Ok(())
    }
}
