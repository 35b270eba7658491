//! A bench round your own design: Verilog that contains nvl, with cables, agents and lockstep.
//!
//! A *board* is one instance of a top module, yours ([`Spec::of_design`]) or a generated one.
//! Everything is attached by the prefix of its ports' names, and is known by a handle afterwards.
//!
//! ```
//! use cosim::design::{Bench, Period};
//! use cosim::link::{Cable, Packet};
//! use cosim::{Config, Spec, Top, regs};
//!
//! // For your own: Spec::of_design("my_top", ["rtl/my_top.v"], &config)?.wave("my_top.fst")
//! let spec = Spec::new(Top::Link, &Config::default());
//! let mut bench = Bench::new(1);
//! let a = bench.board("A", &spec, "clk", Period::of_mhz(200.0)?)?;
//! let b = bench.board("B", &spec, "clk", Period::of_mhz(200.04)?)?;
//! let links = [bench.link(a, "")?, bench.link(b, "")?];
//! bench.connect(links, Cable::default())?;
//! let source = bench.source(a, "s_axis_vc0")?;
//! let sink = bench.sink(b, "m_axis_vc0")?;
//! let registers = bench.management(b, "s_axil", &[(links[1], 0)])?;
//!
//! let packet = Packet::new(0, 0xCAFE, &[1, 2, 3]);
//! bench[source].send_packet(&packet);
//! bench.run_until("the packet", |bench| bench[sink].frames() == 1)?;
//! assert_eq!(bench[sink].receive_packet(0)?, Some(packet));
//! assert_eq!(bench.read(registers, regs::NVL_RX_PACKETS)?, 1);
//! # anyhow::Ok(())
//! ```

mod attaching;
mod board;
mod links;
mod rig;
#[cfg(test)]
mod tests;

use std::marker::PhantomData;

use anyhow::{Result, ensure};
use rand::prelude::*;

use self::board::Board;
use crate::agents::AxiLite;
pub use crate::bench::Period;
use crate::bench::{self, Chip, Clock, Rig};
use crate::link::Transcript;
use crate::runner::Rng;
use crate::sim::{Model, Spec};

/// Many trainings, and many timeouts of the default configuration.
const PATIENCE_CLOCKS: u64 = 200_000;

/// A board, and one of its clocks. What is attached to a domain acts at the edges of that clock.
#[derive(Clone, Copy, Debug)]
pub struct Domain {
    board: usize,
    clock: Clock,
}

/// One of a board's links, under lockstep.
#[derive(Clone, Copy, Debug)]
pub struct Link(bench::Socket);

/// An attached agent of the type `A`. Index its bench with it.
pub struct Handle<A> {
    board: usize,
    index: usize,
    agent: PhantomData<A>,
}

impl<A> Clone for Handle<A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A> Copy for Handle<A> {}

/// A board's AXI4-Lite port.
#[derive(Clone, Copy, Debug)]
pub struct RegisterPort(usize);

/// Boards on any number of clocks, the cables between them, and the agents on their ports.
///
/// Time counts in periods of the fastest clock. Every method that advances it returns an error at
/// the first broken rule, or if it waits in vain. A handle serves only the bench that gave it.
pub struct Bench {
    bench: bench::Bench,
    boards: Vec<Board>,
    ports: Vec<Handle<AxiLite>>,
    transcript: Option<Transcript>,
    patience: u64,
    rng: Rng,
}

impl Bench {
    /// `seed` decides the registers' first contents, the agents' stalls and the cables' errors.
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::seed_from_u64(seed);
        Self {
            bench: bench::Bench::new(rng.random()),
            boards: Vec::new(),
            ports: Vec::new(),
            transcript: None,
            patience: PATIENCE_CLOCKS,
            rng,
        }
    }

    /// Builds `spec`, unless it is cached, and adds it with a clock on the input `clock`. It starts
    /// with a reset on `rst` or `rst_n`, and on `user_rst` or `user_rst_n`, and with all other inputs at zero.
    pub fn board(
        &mut self,
        name: &str,
        spec: &Spec,
        clock: &str,
        period: Period,
    ) -> Result<Domain> {
        let model = Model::new(spec, self.rng.random())?;
        model.clock(clock)?;
        let chip = Chip::new(
            &format!("board {name}"),
            model,
            clock,
            self.bench.timeline.add(period),
        )?;
        let (board, clock) = (self.boards.len(), chip.clock);
        self.boards.push(Board::new(name, chip));
        Ok(Domain { board, clock })
    }

    /// Gives the board a further clock, on the input `clock`.
    pub fn clock(&mut self, on: Domain, clock: &str, period: Period) -> Result<Domain> {
        self.model(on).clock(clock)?;
        let running = self.bench.timeline.add(period);
        self.boards[on.board].add_clock(clock, running)?;
        Ok(Domain {
            clock: running,
            ..on
        })
    }

    /// Names a reset input other than `rst` and `rst_n`, and the level at which it is active.
    pub fn reset_input(&mut self, on: Domain, name: &str, active: bool) -> Result<()> {
        self.boards[on.board].chip.add_reset(name, active)
    }

    /// Holds the board in reset for the next 16 periods of its slowest clock. Its agents abandon
    /// what they were doing.
    pub fn reset(&mut self, on: Domain) {
        self.boards[on.board].reset();
    }

    /// The board's model, for ports of any width.
    pub fn model(&mut self, on: Domain) -> &mut Model {
        &mut self.boards[on.board].chip.model
    }

    /// The value of a port of up to 128 bits.
    pub fn get(&self, on: Domain, port: &str) -> Result<u128> {
        let model = &self.boards[on.board].chip.model;
        let (name, port) = (port, model.port(port)?);
        ensure!(
            port.width() <= u128::BITS,
            "{name} has {} bits: read it with Model::bytes",
            port.width()
        );
        Ok(model.get(port))
    }

    /// Drives an input until further notice. Outputs that follow it without a clock do so at once.
    pub fn set(&mut self, on: Domain, port: &str, value: impl Into<u128>) -> Result<()> {
        let model = self.model(on);
        model.set_bytes(model.port(port)?, &value.into().to_le_bytes())?;
        model.settle();
        Ok(())
    }

    /// The clocks simulated so far.
    pub fn now(&self) -> u64 {
        Rig::now(self)
    }

    /// Sets the clocks after which a wait counts as a hang. It starts as 200,000.
    pub fn set_patience(&mut self, clocks: u64) {
        self.patience = clocks;
    }

    /// Simulates `clocks` clocks.
    pub fn run(&mut self, clocks: u64) -> Result<()> {
        Rig::run(self, clocks)
    }

    /// Runs until `happened`, and returns the clocks that this took. `what` names it in an error.
    ///
    /// Outputs mean nothing before a board's reset, so it is first asked once all are out of theirs.
    pub fn run_until(
        &mut self,
        what: &str,
        mut happened: impl FnMut(&mut Self) -> bool,
    ) -> Result<u64> {
        Rig::run_until(self, what, |bench| {
            bench.boards.iter().all(Board::has_started) && happened(bench)
        })
    }

    /// From now on, records every flit that a link sends, and every header that it rejects.
    pub fn start_trace(&mut self) {
        self.transcript.get_or_insert_default();
    }

    /// Takes what has been recorded: a line for each flit or run of equal ones, decoded, with the
    /// clock of its link.
    pub fn take_trace(&mut self) -> String {
        let lines = self.transcript.iter_mut().flat_map(|it| it.lines.drain(..));
        lines.map(|line| format!("{line}\n")).collect()
    }
}
