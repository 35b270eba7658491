//! One running instance of a design.

use std::ops::{BitOr, Range};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use cxx::{UniquePtr, let_cxx_string};

use super::bridge::Instance;
use super::compile::Layout;
use super::design::{Design, Probes};
use super::spec::Spec;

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
    instance: UniquePtr<Instance>,
    design: Arc<Design>,
    /// The design's `struct nvl_ports`.
    words: Box<[u128]>,
    /// Inputs whose names end in `clk`. Their bits, in order, are those of [`Clocks`].
    clocks: Vec<Port>,
    high: Clocks,
}

impl Model {
    /// Builds `spec`, unless it is cached, and fills its registers and RAMs at random from `seed`.
    pub fn new(spec: &Spec, seed: u64) -> Result<Self> {
        let design = Design::get(spec, None, Probes::default())?;
        Self::start(
            design,
            spec,
            &Start {
                seed,
                ..Start::default()
            },
        )
    }

    pub(crate) fn start(design: Arc<Design>, spec: &Spec, start: &Start) -> Result<Self> {
        // Seeding one Verilator context restarts the random stream of every thread.
        static SEEDING: Mutex<()> = Mutex::new(());

        let is_clock = |name: &str| name.ends_with("clk");
        let inputs = design.layout.ports.iter().filter(|port| port.is_input);
        let clocks = inputs.filter(|port| is_clock(&port.name));
        let clocks: Vec<_> = clocks
            .filter_map(|port| locate(&design.layout, &port.name))
            .collect();
        let clock_bits: u32 = clocks.iter().map(|port| port.width).sum();
        ensure!(
            clock_bits < u64::BITS,
            "{} has too many clocks: {clock_bits}",
            design.module
        );
        let mut model = Self {
            // SAFETY: the function returns a new `nvl::Instance`, which nothing else owns.
            instance: unsafe { UniquePtr::from_raw((design.new_instance)().cast()) },
            words: vec![0; design.layout.ports.iter().map(|port| port.words()).sum()].into(),
            design,
            clocks,
            high: Clocks::default(),
        };
        for argument in &spec.plusargs {
            let_cxx_string!(argument = argument);
            model.instance.pin_mut().add_plusarg(&argument);
        }
        let [wave, coverage] =
            [&start.wave, &start.coverage].map(|path| path.clone().unwrap_or_default());
        let_cxx_string!(wave = wave.as_os_str().as_encoded_bytes());
        let_cxx_string!(coverage = coverage.as_os_str().as_encoded_bytes());
        // Verilator takes a seed of zero to mean one that cannot be repeated.
        let seed = (start.seed % i32::MAX as u64) as i32 + 1;

        let _alone = SEEDING.lock().unwrap_or_else(PoisonError::into_inner);
        model.instance.pin_mut().start(seed, &wave, &coverage)?;
        model.set_reset(false);
        model.settle();
        Ok(model)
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

    /// Finds a clock: an input whose name ends in `clk`, or one bit of it, such as `rx_clk[2]`.
    pub fn clock(&self, name: &str) -> Result<Clocks> {
        let indexed = name.strip_suffix(']').and_then(|name| name.split_once('['));
        let (port, bit) = indexed.unwrap_or((name, "0"));
        let (port, bit) = (self.port(port)?, bit.parse::<u32>()?);
        let is_clock = bit < port.width && self.clocks.iter().any(|clock| clock.word == port.word);
        ensure!(is_clock, "{} has no clock {name}", self.design.module);
        let earlier = self.clocks.iter().filter(|clock| clock.word < port.word);
        Ok(Clocks(
            1 << (earlier.map(|clock| clock.width).sum::<u32>() + bit),
        ))
    }

    /// The value of a port, or its low 128 bits.
    #[inline]
    pub fn get(&self, port: Port) -> u128 {
        self.words[port.word as usize]
    }

    /// Bit 0 of a port.
    #[inline]
    pub fn bit(&self, port: Port) -> bool {
        self.get(port) & 1 != 0
    }

    /// Drives an input, or its low 128 bits. Bits beyond its width are dropped.
    #[inline]
    pub fn set(&mut self, port: Port, value: impl Into<u128>) {
        self.words[port.word as usize] = value.into() & port.mask();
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

    /// Drives `rst`, or `rst_n` where the reset is active low.
    pub fn set_reset(&mut self, active: bool) {
        for (name, level) in [("rst", active), ("rst_n", !active)] {
            if let Some(port) = locate(&self.design.layout, name) {
                self.set(port, level);
            }
        }
    }

    /// Lowers all clocks, and updates the outputs that follow inputs without a clock.
    #[inline]
    pub fn settle(&mut self) {
        self.eval(Clocks::default());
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
        self.eval(clocks);
    }

    fn eval(&mut self, high: Clocks) {
        self.high = high;
        let mut levels = high.0;
        for clock in &self.clocks {
            self.words[clock.word as usize] = (levels & ((1 << clock.width) - 1)).into();
            levels >>= clock.width;
        }
        // SAFETY: the instance has started, and `words` was sized from its own layout.
        if let Err(error) = unsafe { self.instance.pin_mut().eval(self.words.as_mut_ptr().cast()) }
        {
            // Not `panic!`: the fault is the Verilog's, and the runner reports it as a failure.
            let message = format!("{} stopped the simulation: {error}", self.design.module);
            std::panic::resume_unwind(Box::new(message));
        }
    }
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
