//! A model on the bench: its clocks, its reset and the pins of its links.

use anyhow::{Context, Result, ensure};
use rtl_gen::{Clocking, Config};

use super::{Arrival, Clock, Device, Lanes, Timeline, hub_page};
use crate::sim::{Clocks, Model, Port, RESET_CLOCKS, RESET_PINS, Top};

/// A link's pins before an edge of its clock, and what has reached it since the edge before. A pin
/// that the design does not bring out is low.
#[derive(Clone, Copy)]
pub(crate) struct LinkPins<'a> {
    pub rst: bool,
    pub link_up: bool,
    pub peer_reset: bool,
    pub phy_down: bool,
    pub rx_reset_req: bool,
    pub lane_tx: u128,
    /// The words that it has sampled.
    pub lane_rx: &'a [u128],
    /// The offset and value of each write to its registers that has been started.
    pub writes: &'a [(u32, u32)],
    pub config: &'a Config,
}

impl LinkPins<'_> {
    /// The value that is about to be written to the register at `offset`.
    pub fn written(&self, offset: u32) -> Option<u32> {
        let write = self.writes.iter().rfind(|write| write.0 == offset);
        write.map(|write| write.1)
    }
}

struct LinkPort {
    lane_tx: Port,
    lane_rx: Port,
    link_up: Port,
    peer_reset: Option<Port>,
    phy_down: Option<Port>,
    rx_reset_req: Option<Port>,
    /// Absent with synchronous clocking.
    rx_clk: Option<Clocks>,
    clock: Clock,
    sampled: Vec<u128>,
    writes: Vec<(u32, u32)>,
}

/// At each instant: if [`Self::begin_clock`], drive the inputs, settle and observe. Then [`Self::tick`].
pub(crate) struct Chip {
    /// For messages, such as `end A`.
    pub name: String,
    pub model: Model,
    /// The first clock, which times the reset.
    pub clock: Clock,
    clock_pins: Vec<(Clock, Clocks)>,
    /// The receive clocks that have an edge at this instant.
    arriving: Clocks,
    /// Each reset input, and the level at which it is active.
    reset_pins: Vec<(Port, bool)>,
    reset_clocks_left: u64,
    in_reset: bool,
    links: Vec<LinkPort>,
}

impl Chip {
    /// A chip that is about to be reset, with `clock` on the input `pin`.
    pub fn new(name: &str, model: Model, pin: &str, clock: Clock) -> Result<Self> {
        let resets = RESET_PINS.into_iter();
        Ok(Self {
            name: name.into(),
            clock,
            clock_pins: vec![(clock, model.clock(pin)?)],
            arriving: Clocks::default(),
            reset_pins: resets
                .filter_map(|(name, active)| Some((model.port(name).ok()?, active)))
                .collect(),
            reset_clocks_left: RESET_CLOCKS,
            in_reset: false,
            links: Vec::new(),
            model,
        })
    }

    /// One of the generated tops, with all its links.
    pub fn of_top(name: &str, model: Model, clock: Clock) -> Result<Self> {
        let mut chip = Self::new(name, model, "clk", clock)?;
        match chip.model.spec.top {
            Some(Top::Link | Top::Axi) => drop(chip.add_link("", clock)?),
            Some(Top::Hub) => {
                for link in 0..chip.config().hub().links() {
                    chip.add_link(&format!("link{link}_"), clock)?;
                }
            }
            Some(Top::Frames) | None => {}
        }
        Ok(chip)
    }

    pub fn config(&self) -> &Config {
        &self.model.spec.config
    }

    /// Each link of a generated top, and where its registers start.
    pub fn register_bases(&self) -> Vec<(usize, u32)> {
        let is_hub = self.model.spec.top == Some(Top::Hub);
        let base = |link| (link, if is_hub { hub_page(link) } else { 0 });
        (0..self.links.len()).map(base).collect()
    }

    /// What tells each link's ports from the others' in a generated top: a hub's have numbers.
    pub fn link_labels(&self) -> impl Iterator<Item = String> {
        let is_hub = self.model.spec.top == Some(Top::Hub);
        (0..self.links.len()).map(move |link| {
            if is_hub {
                link.to_string()
            } else {
                String::new()
            }
        })
    }

    pub fn add_clock(&mut self, pin: &str, clock: Clock) -> Result<()> {
        self.clock_pins.push((clock, self.model.clock(pin)?));
        Ok(())
    }

    pub fn add_reset(&mut self, pin: &str, active: bool) -> Result<()> {
        self.reset_pins.push((self.model.port(pin)?, active));
        Ok(())
    }

    pub fn has_reset(&self) -> bool {
        !self.reset_pins.is_empty()
    }

    /// Finds the link whose ports start with `prefix`, and returns its number.
    pub fn add_link(&mut self, prefix: &str, clock: Clock) -> Result<usize> {
        let config = self.config();
        let port = |name: &str| self.model.port(&format!("{prefix}{name}"));
        let bits = Lanes::of(config).bus_bits() as u32;
        let lanes = |name: &str| {
            let (port, width) = port(name).map(|port| (port, port.width()))?;
            ensure!(
                width == bits,
                "{prefix}{name} has {width} bits, but the configuration's lanes have {bits}"
            );
            Ok(port)
        };
        let is_async = config.clocking() == Clocking::Async;
        let link = LinkPort {
            lane_tx: lanes("lane_tx")?,
            lane_rx: lanes("lane_rx")?,
            // A hub's is `link0_up`.
            link_up: port("up")
                .or_else(|_| port("link_up"))
                .context("lockstep needs to see when the link is up")?,
            peer_reset: port("peer_reset").ok(),
            phy_down: port("phy_down").ok(),
            rx_reset_req: port("rx_reset_req").ok(),
            rx_clk: is_async
                .then(|| self.model.clock(&format!("{prefix}rx_clk")))
                .transpose()?,
            clock,
            sampled: Vec::new(),
            writes: Vec::new(),
        };
        self.links.push(link);
        Ok(self.links.len() - 1)
    }

    /// Whether its links have receive clocks, so that a partner may be on another clock.
    pub fn has_rx_clk(&self) -> bool {
        self.links.iter().all(|link| link.rx_clk.is_some())
    }

    pub fn set_phy_down(&mut self, link: usize, down: bool) {
        if let Some(port) = self.links[link].phy_down {
            self.model.set(port, down);
        }
    }

    pub fn note_write(&mut self, link: usize, offset: u32, value: u32) {
        self.links[link].writes.push((offset, value));
    }

    /// Holds the reset from the next clock on.
    pub fn hold_reset(&mut self, clocks: u64) {
        self.reset_clocks_left = clocks;
    }

    pub fn is_in_reset(&self) -> bool {
        self.in_reset
    }

    pub fn is_up(&self, link: usize) -> bool {
        self.reset_clocks_left == 0 && self.model.bit(self.links[link].link_up)
    }

    #[inline]
    pub fn pins(&self, link: usize) -> LinkPins<'_> {
        let ports = &self.links[link];
        let bit = |port: Option<Port>| port.is_some_and(|port| self.model.bit(port));
        LinkPins {
            rst: self.in_reset,
            link_up: self.model.bit(ports.link_up),
            peer_reset: bit(ports.peer_reset),
            phy_down: bit(ports.phy_down),
            rx_reset_req: bit(ports.rx_reset_req),
            lane_tx: self.lane_tx(link),
            lane_rx: &ports.sampled,
            writes: &ports.writes,
            config: self.config(),
        }
    }

    /// Whether the first clock rises at this instant. If it does, drives the reset for it.
    #[inline]
    pub fn begin_clock(&mut self, timeline: &Timeline) -> bool {
        if !timeline.rises(self.clock) {
            return false;
        }
        self.in_reset = self.reset_clocks_left > 0;
        self.reset_clocks_left -= u64::from(self.in_reset);
        for &(port, active) in &self.reset_pins {
            self.model.set(port, self.in_reset == active);
        }
        true
    }

    /// Gives the model all the edges of this instant.
    #[inline]
    pub fn tick(&mut self, timeline: &Timeline) {
        for link in self.links.iter_mut().filter(|it| timeline.rises(it.clock)) {
            link.sampled.clear();
            link.writes.clear();
        }
        let rising = self.clock_pins.iter().filter(|it| timeline.rises(it.0));
        let edges = rising.fold(std::mem::take(&mut self.arriving), |all, it| all | it.1);
        if edges != Clocks::default() {
            self.model.set_time(timeline.picoseconds());
            self.model.tick(edges);
        }
    }
}

impl Device for Chip {
    fn lane_tx(&self, link: usize) -> u128 {
        self.model.get(self.links[link].lane_tx)
    }

    fn arrive(&mut self, link: usize, Arrival { word, edges }: Arrival) {
        let port = &mut self.links[link];
        self.model.set(port.lane_rx, word);
        let Some(rx_clk) = port.rx_clk else {
            return port.sampled.push(word);
        };
        // The extra edges of a glitch come just before this instant.
        (1..edges).for_each(|_| self.model.tick(rx_clk));
        port.sampled.extend(std::iter::repeat_n(word, edges.into()));
        if edges > 0 {
            self.arriving = self.arriving | rx_clk;
        }
    }
}
