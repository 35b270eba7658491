//! A model on the bench: its clocks, its reset and the pins of its links.

use anyhow::{Context, Result, ensure};
use rtl_gen::{Clocking, Config};

use super::gears::Gears;
use super::reset::Reset;
use super::{Arrival, Clock, Device, LaneClocks, Lanes, Timeline, Words, hub_page};
use crate::sim::{Clocks, Model, Port, RESET_PINS, Top, USER_RESET_PINS};

const USER_CLOCK: &str = "user_clk";
/// With `tx_clock`, the edges of `clk` in so many word times: about the fewest that the manual allows,
/// and a period of whole femtoseconds.
const SLOWEST_CORE: [u32; 2] = [1000, 999];

/// A link's pins before an edge of its clock, and what has reached it since the edge before. A pin
/// that the design does not bring out is low.
#[derive(Clone, Copy)]
pub(crate) struct LinkPins<'a> {
    /// With a user clock, this is `user_rst`.
    pub rst: bool,
    /// The reset that is on `clk`.
    pub link_rst: bool,
    pub link_up: bool,
    pub peer_reset: bool,
    pub phy_down: bool,
    pub rx_reset_req: bool,
    /// What [`Self::sent`] gives, as a port holds it.
    lane_tx: &'a [u128],
    /// The words that it has sampled.
    pub lane_rx: &'a [Words],
    /// The offset and value of each write to its registers that has been started.
    pub writes: &'a [(u32, u32)],
    pub config: &'a Config,
}

impl LinkPins<'_> {
    /// The word on `lane_tx`. With gears, the words that have left since the edge before.
    #[inline]
    pub fn sent(&self) -> impl DoubleEndedIterator<Item = Words> + ExactSizeIterator {
        let lanes = Lanes::of(self.config);
        let buses = self.lane_tx.chunks_exact(lanes.pieces());
        buses.map(move |bus| lanes.unpack(bus))
    }

    /// The last of [`Self::sent`].
    #[inline]
    pub fn last_sent(&self) -> Option<Words> {
        let lanes = Lanes::of(self.config);
        let start = self.lane_tx.len().checked_sub(lanes.pieces())?;
        Some(lanes.unpack(&self.lane_tx[start..]))
    }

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
    /// Its `clk` and its `user_clk`, which may be one.
    clocks: [Clock; 2],
    gears: Option<Box<Gears>>,
    sampled: Vec<Words>,
    writes: Vec<(u32, u32)>,
}

/// At each instant: if [`Self::begin_clock`], drive the inputs, settle and observe. Then [`Self::tick`].
///
/// A generated top's `user_clk` is tied to its `clk`, until the bench gives it a clock of its own.
pub(crate) struct Chip {
    /// For messages, such as `end A`.
    pub name: String,
    pub model: Model,
    /// The clock that sets its pace. In a generated top it has an edge for each word on the lanes.
    pub clock: Clock,
    /// The first clock input, which times the reset. Without gears it is the same.
    pub core_clock: Clock,
    clock_pins: Vec<(Clock, Clocks)>,
    /// The receive clocks that have an edge at this instant.
    arriving: Clocks,
    reset: Reset,
    /// A generated top's `user_clk` and `user_rst`.
    user: Option<(Clock, Reset)>,
    links: Vec<LinkPort>,
}

impl Chip {
    /// A chip that is about to be reset, with `clock` on the input `pin`.
    pub fn new(name: &str, model: Model, pin: &str, clock: Clock) -> Result<Self> {
        Ok(Self {
            name: name.into(),
            clock,
            core_clock: clock,
            clock_pins: vec![(clock, model.clock(pin)?)],
            arriving: Clocks::default(),
            reset: Reset::new(&model, &[RESET_PINS, USER_RESET_PINS].concat()),
            user: None,
            links: Vec::new(),
            model,
        })
    }

    /// One of the generated tops, with all its links. They send a word at each edge of `words`, and its
    /// clock inputs follow that.
    pub fn of_top(name: &str, model: Model, words: Clock, timeline: &mut Timeline) -> Result<Self> {
        let config = &model.spec.config;
        let prefixes = match model.spec.top {
            Some(Top::Link | Top::Axi) => vec![String::new()],
            Some(Top::Hub) => {
                Vec::from_iter((0..config.hub().links()).map(|it| format!("link{it}_")))
            }
            Some(Top::Frames) | None => Vec::new(),
        };
        let lanes = (config.has_gears() && !prefixes.is_empty())
            .then(|| LaneClocks::from_words(words, config, timeline));
        let clock = match lanes {
            Some(_) if config.tx_clock() => {
                timeline.follow(words, SLOWEST_CORE[0], SLOWEST_CORE[1])
            }
            Some(lanes) => lanes.transmit,
            None => words,
        };
        let mut chip = Self::new(name, model, "clk", clock)?;
        chip.clock = words;
        if chip.config().user_clock() {
            chip.add_clock(USER_CLOCK, clock)?;
            let [mut reset, mut user_reset] =
                [RESET_PINS, USER_RESET_PINS].map(|pins| Reset::new(&chip.model, &pins));
            // Whichever clock comes first, both are asserted at power-up.
            reset.drive(&mut chip.model, true);
            user_reset.drive(&mut chip.model, true);
            (chip.reset, chip.user) = (reset, Some((clock, user_reset)));
        }
        for prefix in prefixes {
            if let Some(lanes) = lanes.filter(|_| chip.config().tx_clock()) {
                chip.add_clock(&format!("{prefix}tx_clk"), lanes.transmit)?;
            }
            chip.add_link(&prefix, [clock; 2], lanes, timeline)?;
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

    /// The clock on an input, if it has been given one.
    pub fn clock_on(&self, pin: &str) -> Option<Clock> {
        let pin = self.model.clock(pin).ok()?;
        self.clock_pins.iter().find(|it| it.1 == pin).map(|it| it.0)
    }

    /// The clock of the streams and buses.
    pub fn user_clock(&self) -> Clock {
        self.user.as_ref().map_or(self.core_clock, |user| user.0)
    }

    /// Unties `user_clk` from `clk`.
    pub(super) fn part_user_clock(&mut self, clock: Clock) -> Result<()> {
        let pin = self.model.clock(USER_CLOCK)?;
        self.clock_pins.retain(|it| it.1 != pin);
        self.clock_pins.push((clock, pin));
        self.user.iter_mut().for_each(|user| user.0 = clock);
        self.links
            .iter_mut()
            .for_each(|link| link.clocks[1] = clock);
        Ok(())
    }

    pub fn add_reset(&mut self, pin: &str, active: bool) -> Result<()> {
        self.reset.pins.push((self.model.port(pin)?, active));
        Ok(())
    }

    pub fn has_reset(&self) -> bool {
        !self.reset.pins.is_empty()
    }

    /// Finds the link whose ports start with `prefix`, and returns its number. One with gears needs `lane_clocks`.
    pub fn add_link(
        &mut self,
        prefix: &str,
        clocks: [Clock; 2],
        lane_clocks: Option<LaneClocks>,
        timeline: &mut Timeline,
    ) -> Result<usize> {
        let config = self.config();
        let port = |name: &str| self.model.port(&format!("{prefix}{name}"));
        let bits = config.lanes() * config.transceiver_width();
        let lanes = |name: &str| {
            let (port, width) = port(name).map(|port| (port, port.width()))?;
            ensure!(
                width == bits,
                "{prefix}{name} has {width} bits, but the configuration's lanes have {bits}"
            );
            Ok(port)
        };
        let is_async = config.clocking() == Clocking::Async;
        let mut link = LinkPort {
            lane_tx: lanes("lane_tx")?,
            lane_rx: lanes("lane_rx")?,
            // A hub's is `link0_up`.
            link_up: port("up")
                .or_else(|_| port("link_up"))
                .context("lockstep needs to see when the link is up")?,
            peer_reset: match config.user_clock() {
                true => Some(
                    port("peer_reset")
                        .context("with `user_clock`, lockstep needs to see restarts")?,
                ),
                false => port("peer_reset").ok(),
            },
            phy_down: port("phy_down").ok(),
            rx_reset_req: port("rx_reset_req").ok(),
            rx_clk: is_async
                .then(|| self.model.clock(&format!("{prefix}rx_clk")))
                .transpose()?,
            clocks,
            gears: None,
            sampled: Vec::new(),
            writes: Vec::new(),
        };
        link.gears = lane_clocks.map(|clocks| {
            let ports = [link.lane_tx, link.lane_rx];
            Box::new(Gears::new(config, ports, link.rx_clk, clocks, timeline))
        });
        self.links.push(link);
        Ok(self.links.len() - 1)
    }

    /// Whether its links have receive clocks, so that a partner may be on another clock.
    pub fn has_rx_clk(&self) -> bool {
        self.links.iter().all(|link| link.rx_clk.is_some())
    }

    /// The clock at whose edges a link's cable takes a word.
    pub fn word_clock(&self, link: usize) -> Clock {
        let link = &self.links[link];
        link.gears
            .as_ref()
            .map_or(link.clocks[0], |it| it.clocks.word)
    }

    pub fn set_phy_down(&mut self, link: usize, down: bool) {
        if let Some(port) = self.links[link].phy_down {
            self.model.set(port, down);
        }
    }

    pub fn note_write(&mut self, link: usize, offset: u32, value: u32) {
        self.links[link].writes.push((offset, value));
    }

    /// Holds each reset from the next edge of its clock on.
    pub fn hold_reset(&mut self, clocks: u64) {
        self.hold_link_reset(clocks);
        self.hold_user_reset(clocks);
    }

    /// The same for `rst` alone.
    pub fn hold_link_reset(&mut self, clocks: u64) {
        self.reset.clocks_left = clocks;
    }

    /// The same for `user_rst` alone.
    pub fn hold_user_reset(&mut self, clocks: u64) {
        self.user
            .iter_mut()
            .for_each(|user| user.1.clocks_left = clocks);
    }

    #[inline]
    fn user_reset(&self) -> &Reset {
        self.user.as_ref().map_or(&self.reset, |user| &user.1)
    }

    /// Whether the streams and buses are.
    pub fn is_in_reset(&self) -> bool {
        self.user_reset().is_active
    }

    pub fn is_up(&self, link: usize) -> bool {
        let is_running = self.reset.clocks_left == 0 && self.user_reset().clocks_left == 0;
        is_running && self.model.bit(self.links[link].link_up)
    }

    #[inline]
    pub fn peer_resets(&self, link: usize) -> bool {
        self.links[link]
            .peer_reset
            .is_some_and(|port| self.model.bit(port))
    }

    /// Whether the link has a user clock, and its `clk` rises at this instant.
    #[inline]
    pub fn link_clock_rises(&self, link: usize, timeline: &Timeline) -> bool {
        self.config().user_clock() && timeline.rises(self.links[link].clocks[0])
    }

    #[inline]
    pub fn pins(&self, link: usize) -> LinkPins<'_> {
        let ports = &self.links[link];
        let bit = |port: Option<Port>| port.is_some_and(|port| self.model.bit(port));
        LinkPins {
            rst: self.is_in_reset(),
            link_rst: self.reset.is_active,
            link_up: self.model.bit(ports.link_up),
            peer_reset: self.peer_resets(link),
            phy_down: bit(ports.phy_down),
            rx_reset_req: bit(ports.rx_reset_req),
            lane_tx: match &ports.gears {
                Some(gears) => &gears.sent,
                None => self.model.words(ports.lane_tx),
            },
            lane_rx: &ports.sampled,
            writes: &ports.writes,
            config: self.config(),
        }
    }

    /// Drives each reset whose clock rises at this instant. Returns whether the clock of the streams
    /// and buses does.
    #[inline]
    pub fn begin_clock(&mut self, timeline: &Timeline) -> bool {
        if timeline.rises(self.core_clock) {
            self.reset.clock(&mut self.model);
        }
        if let Some((clock, reset)) = &mut self.user
            && timeline.rises(*clock)
        {
            reset.clock(&mut self.model);
        }
        timeline.rises(self.user_clock())
    }

    /// Gives the model all the edges of this instant.
    #[inline]
    pub fn tick(&mut self, timeline: &Timeline) {
        for link in &mut self.links {
            if timeline.rises(link.clocks[0]) {
                link.sampled.clear();
            }
            if timeline.rises(link.clocks[1]) {
                link.writes.clear();
            }
            if let Some(gears) = &mut link.gears {
                if timeline.rises(link.clocks[0]) {
                    gears.sent.clear();
                }
                self.arriving = self.arriving | gears.shift(&mut self.model, timeline);
            }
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
    fn lane_tx(&self, link: usize) -> Words {
        match &self.links[link].gears {
            Some(gears) => gears.next_word(),
            None => Lanes::of(self.config()).unpack(self.model.words(self.links[link].lane_tx)),
        }
    }

    fn arrive(&mut self, link: usize, Arrival { word, edges }: Arrival) {
        let port = &mut self.links[link];
        if let Some(gears) = &mut port.gears {
            for _ in 0..port.rx_clk.map_or(1, |_| edges) {
                gears.arrive(&mut self.model, word);
                port.sampled.push(word);
            }
            return;
        }
        Lanes::of(&self.model.spec.config).pack(&word, self.model.words_mut(port.lane_rx));
        let Some(rx_clk) = port.rx_clk else {
            return port.sampled.push(word);
        };
        // The extra edges of a glitch come just before this instant.
        for _ in 1..edges {
            self.model.tick(rx_clk);
            port.sampled.push(word);
        }
        if edges > 0 {
            port.sampled.push(word);
            self.arriving = self.arriving | rx_clk;
        }
    }
}
