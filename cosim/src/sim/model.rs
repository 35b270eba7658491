//! One running instance of a design.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::ops::{BitOr, Range};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};

use super::compile::Layout;
use super::design::{Design, Pin, Probes};
use super::instance::{Contents, Running};
use super::spec::Spec;
use super::twins::{Phase, Twins, Unclocked};
use super::{RESET_PINS, USER_RESET_PINS};

mod bindings {
    include!(concat!(env!("OUT_DIR"), "/ports.rs"));
}

/// The ports of the default `nvl_link` by name, from its generated C header.
pub use bindings::nvl_ports as LinkPorts;

/// A port, found once with [`Model::port`]. It serves every model of the same [`Spec`].
#[derive(Clone, Copy, Debug)]
pub struct Port {
    word: u32,
    width: u32,
}

impl Port {
    /// The number of bits.
    pub fn width(self) -> u32 {
        self.width
    }

    /// Its bits from 128 × `index` on, at most 128 of them, as a port of their own.
    pub(crate) fn word(self, index: u32) -> Option<Self> {
        let width = self.width.saturating_sub(index * u128::BITS);
        (width > 0).then(|| Self {
            word: self.word + index,
            width: width.min(u128::BITS),
        })
    }

    fn words(self) -> Range<usize> {
        self.word as usize..(self.word + self.width.div_ceil(u128::BITS)) as usize
    }

    #[inline]
    fn mask(self) -> u128 {
        u128::MAX >> u128::BITS.saturating_sub(self.width)
    }
}

/// A set of clocks, found with [`Model::clock`] and joined with `|`. The default is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clocks(u64);

impl BitOr for Clocks {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// How an instance begins, and where it leaves its records.
#[derive(Default)]
pub(crate) struct Start {
    pub seed: u64,
    pub wave: Option<PathBuf>,
    pub coverage: Option<PathBuf>,
}

/// A Verilated module that the caller clocks. Inputs start at zero, out of reset, and hold.
pub struct Model {
    instance: Running,
    design: Arc<Design>,
    pub(crate) spec: Spec,
    /// The design's `struct nvl_ports`.
    words: Box<[u128]>,
    high: Clocks,
    seed: u64,
    twins: Option<Twins>,
    /// In picoseconds.
    now: u64,
    last_edge: u64,
    next_edge: u64,
}

impl Model {
    /// Builds `spec`, unless it is cached, and fills its registers and RAMs at random from `seed`.
    pub fn new(spec: &Spec, seed: u64) -> Result<Self> {
        let probes = Probes {
            trace: spec.wave.is_some(),
            coverage: false,
        };
        let start = Start {
            seed,
            wave: spec.wave.clone(),
            ..Start::default()
        };
        Self::start(Design::get(spec, None, probes)?, spec, &start)
    }

    /// Whether `text` occurs in its Verilog.
    pub(crate) fn mentions(&self, text: &str) -> bool {
        let mut files = self.design.sources.files.iter();
        files.any(|(_, verilog)| verilog.contains(text))
    }

    pub(crate) fn start(design: Arc<Design>, spec: &Spec, start: &Start) -> Result<Self> {
        for path in start.wave.iter().chain(&start.coverage) {
            // Verilator would give no usable error.
            fs::create_dir_all(path.parent().unwrap_or(Path::new("")))
                .and_then(|()| File::create(path))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        let size = design.layout.ports.iter().map(|port| port.words()).sum();
        let mut words: Box<[u128]> = vec![0; size].into();
        for (port, active) in resets(&design.layout) {
            words[port.word as usize] = u128::from(!active);
        }
        let contents = Contents::Random(start.seed);
        let model = Self {
            instance: Running::start(&design, &spec.plusargs, start, contents, &mut words)?,
            design,
            spec: spec.clone(),
            words,
            high: Clocks::default(),
            seed: start.seed,
            twins: None,
            now: 0,
            last_edge: 0,
            next_edge: 0,
        };
        // So that these have the same numbers in every build, whichever is asked for first.
        for name in model.port_names().filter(|name| name.ends_with("clk")) {
            for bit in 0..model.port(name)?.width {
                model.clock(&format!("{name}[{bit}]")).ok();
            }
        }
        Ok(model)
    }

    /// Powers up a twin with each of `contents`. From the end of the next reset, for `lifetime`
    /// clocks, any output in which one differs stops the simulation.
    pub(crate) fn set_twins(&mut self, contents: &[Contents], lifetime: u64) -> Result<()> {
        let start = Start {
            seed: self.seed,
            ..Start::default()
        };
        let mut ports = self.words.clone();
        let power_up = |&it| {
            Ok((
                it,
                Running::start(&self.design, &self.spec.plusargs, &start, it, &mut ports)?,
            ))
        };
        let copies = contents.iter().map(power_up).collect::<Result<_>>()?;
        let resets = resets(&self.design.layout);
        let unclocked = self.port_names().filter_map(|name| {
            let lanes = format!("{}lane_tx", name.strip_suffix("tx_clk")?);
            Some(Unclocked {
                clock: self.port(name).ok()?.word as usize,
                output: self.port(&lanes).ok()?.words(),
                clock_was: 0,
            })
        });
        self.twins = Some(Twins {
            unclocked: unclocked.collect(),
            copies,
            lifetime,
            clock: self.port("clk")?.word as usize,
            resets: resets
                .map(|(port, active)| (port.word as usize, active.into()))
                .collect(),
            phase: Phase::PoweredUp,
            ports,
        });
        Ok(())
    }

    pub(crate) fn module(&self) -> &str {
        &self.design.module
    }

    pub(crate) fn port_names(&self) -> impl Iterator<Item = &str> {
        self.design.layout.ports.iter().map(|it| it.name.as_str())
    }

    /// Finds a port by its name in the Verilog.
    pub fn port(&self, name: &str) -> Result<Port> {
        let module = &self.design.module;
        locate(&self.design.layout, name).with_context(|| format!("{module} has no port {name}"))
    }

    /// Whether the module has this port.
    pub fn has_port(&self, name: &str) -> bool {
        locate(&self.design.layout, name).is_some()
    }

    pub(crate) fn is_input(&self, name: &str) -> bool {
        let mut ports = self.design.layout.ports.iter();
        ports.any(|port| port.name == name && port.is_input)
    }

    /// Finds a clock: any input of one bit, or one bit of a wider input, such as `rx_clk[2]`.
    pub fn clock(&self, name: &str) -> Result<Clocks> {
        let indexed = name.strip_suffix(']').and_then(|name| name.split_once('['));
        let (input, bit) = indexed.unwrap_or((name, "0"));
        let (port, bit) = (self.port(input)?, bit.parse().unwrap_or(u32::MAX));
        let is_one_bit = port.width == 1 || indexed.is_some() || name.ends_with("clk");
        let module = self.module();
        ensure!(
            self.is_input(input) && is_one_bit && bit < port.width,
            "{module} has no clock {name}"
        );
        let pin = Pin {
            word: port.word + bit / u128::BITS,
            mask: 1 << (bit % u128::BITS),
        };
        let mut slots = self.design.clocks.iter();
        let index = slots.position(|slot| *slot.get_or_init(|| pin) == pin);
        let index = index.with_context(|| format!("{module} has too many clocks"))?;
        Ok(Clocks(1 << index))
    }

    /// The value of a port. Of one wider than 128 bits it gives the low 128, with a warning: use
    /// [`Self::bytes`] for those.
    #[inline]
    pub fn get(&self, port: Port) -> u128 {
        if port.width > u128::BITS {
            self.warn_of_cut(port, "get", "bytes");
        }
        self.words[port.word as usize]
    }

    /// Bit 0 of a port.
    #[inline]
    pub fn bit(&self, port: Port) -> bool {
        self.words[port.word as usize] & 1 != 0
    }

    /// Drives an input. Bits beyond its width are dropped. Of one wider than 128 bits it drives the
    /// low 128, with a warning: use [`Self::set_bytes`] for those.
    #[inline]
    pub fn set(&mut self, port: Port, value: impl Into<u128>) {
        if port.width > u128::BITS {
            self.warn_of_cut(port, "set", "set_bytes");
        }
        self.words[port.word as usize] = value.into() & port.mask();
    }

    /// Drives an input to 0 or 1.
    #[inline]
    pub(crate) fn set_bit(&mut self, port: Port, value: bool) {
        self.words[port.word as usize] = value.into();
    }

    /// Warns once for each port, however many models have it.
    #[cold]
    fn warn_of_cut(&self, port: Port, used: &str, better: &str) {
        static WARNED: Mutex<BTreeSet<(String, u32)>> = Mutex::new(BTreeSet::new());
        let mut warned = WARNED.lock().unwrap_or_else(PoisonError::into_inner);
        if warned.insert((self.module().into(), port.word)) {
            rtl_gen::program::console::warn(format!(
                "{} has {} bits, and Model::{used} reaches only the low 128: use Model::{better}",
                self.describe(port),
                port.width
            ));
        }
    }

    fn describe(&self, port: Port) -> String {
        let is_it = |name: &&str| self.port(name).is_ok_and(|it| it.word == port.word);
        let name = self.port_names().find(is_it).unwrap_or("?");
        format!("{}'s port {name}", self.module())
    }

    /// A port of any width, least significant byte first.
    pub fn bytes(&self, port: Port) -> Vec<u8> {
        let bytes = self.words(port).iter().flat_map(|word| word.to_le_bytes());
        bytes.take(port.width.div_ceil(8) as usize).collect()
    }

    /// Drives an input of any width, least significant byte first. Missing bytes are zero. A value
    /// that does not fit is refused, and changes nothing.
    pub fn set_bytes(&mut self, port: Port, value: &[u8]) -> Result<()> {
        let top = value.iter().rposition(|&byte| byte != 0);
        let bits = top.map_or(0, |top| 8 * top + value[top].ilog2() as usize + 1);
        ensure!(
            bits <= port.width as usize,
            "{} has {} bits, and the value needs {bits}",
            self.describe(port),
            port.width
        );
        let mut chunks = value.chunks(size_of::<u128>());
        for word in self.words_mut(port) {
            let bytes = chunks.next().unwrap_or_default().iter().rev();
            *word = bytes.fold(0, |word, &byte| word << 8 | u128::from(byte));
        }
        Ok(())
    }

    /// A port of any width, least significant word first.
    #[inline]
    pub fn words(&self, port: Port) -> &[u128] {
        &self.words[port.words()]
    }

    /// Drives an input of any width. Bits beyond its width must stay zero.
    #[inline]
    pub fn words_mut(&mut self, port: Port) -> &mut [u128] {
        &mut self.words[port.words()]
    }

    /// All ports as named fields, if they are those of the default `nvl_link`. Bits beyond a
    /// port's width must stay zero.
    pub fn link_ports(&mut self) -> Result<&mut LinkPorts> {
        ensure!(
            self.design.has_link_ports,
            "{} does not have the ports of the default link",
            self.design.module
        );
        // SAFETY: `words` has the layout of this very struct, whose fields are all `u128`.
        Ok(unsafe { &mut *self.words.as_mut_ptr().cast() })
    }

    /// Drives `rst`, or `rst_n` where the reset is active low, and `user_rst` or `user_rst_n` with it.
    pub fn set_reset(&mut self, active: bool) {
        for (port, level) in resets(&self.design.layout) {
            self.words[port.word as usize] = u128::from(active == level);
        }
    }

    /// Sets the time of the next edge, for the waveform. Without it, each step takes a picosecond.
    #[inline]
    pub(crate) fn set_time(&mut self, picoseconds: u64) {
        self.next_edge = picoseconds;
    }

    /// Lowers all clocks, and updates the outputs that follow inputs without a clock.
    #[inline]
    pub fn settle(&mut self) {
        self.eval(Clocks::default(), self.last_edge.midpoint(self.next_edge));
    }

    /// Gives `clocks` one rising edge. The outputs are then those after the edge.
    ///
    /// Other clocks fall at the same moment, so ticking two in turn wastes no evaluation.
    ///
    /// # Panics
    /// If the Verilog stops the simulation, or has a loop that does not settle.
    #[inline]
    pub fn tick(&mut self, clocks: Clocks) {
        if self.high.0 & clocks.0 != 0 {
            self.settle();
        }
        self.eval(clocks, self.next_edge);
        self.last_edge = self.now;
    }

    fn eval(&mut self, high: Clocks, time: u64) {
        let mut changes = self.high.0 ^ high.0;
        self.high = high;
        while changes != 0 {
            let index = changes.trailing_zeros();
            changes &= changes - 1;
            if let Some(&Pin { word, mask }) = self.design.clocks[index as usize].get() {
                let word = &mut self.words[word as usize];
                *word = if high.0 >> index & 1 == 1 {
                    *word | mask
                } else {
                    *word & !mask
                };
            }
        }
        self.now = time.max(self.now + 1);
        if let Err(error) = self.eval_with_twins() {
            // Not `panic!`: the fault is the Verilog's, and the runner reports it as a failure.
            let message = format!("{} stopped the simulation: {error}", self.design.module);
            std::panic::resume_unwind(Box::new(message));
        }
    }

    #[inline]
    fn eval_with_twins(&mut self) -> Result<()> {
        self.instance.eval(&mut self.words, self.now)?;
        if let Some(twins) = &mut self.twins
            && !twins.follow(&self.words, &self.design.layout, self.now)?
        {
            self.twins = None;
        }
        Ok(())
    }
}

/// Each reset input, and the level at which it is active.
fn resets(layout: &Layout) -> impl Iterator<Item = (Port, bool)> {
    let pins = RESET_PINS.into_iter().chain(USER_RESET_PINS);
    pins.filter_map(|(name, active)| Some((locate(layout, name)?, active)))
}

fn locate(layout: &Layout, name: &str) -> Option<Port> {
    let index = layout.ports.iter().position(|port| port.name == name)?;
    let word = layout.ports[..index]
        .iter()
        .map(|port| port.words() as u32)
        .sum();
    Some(Port {
        word,
        width: layout.ports[index].width,
    })
}
