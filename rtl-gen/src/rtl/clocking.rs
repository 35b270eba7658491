//! Clock domains. Every net belongs to one, and only a crossing primitive may read across them.

use super::arena::{self, Guard, Kind, Node};
use super::module::Statement;
use super::{Module, Signal, Value, Width, concat, lit, zeros};

/// A clock port of a module, and a reset for the registers on it.
#[derive(Clone, Copy)]
pub(crate) struct Domain {
    pub(super) clock: usize,
    pub(super) reset: Reset,
}

#[derive(Clone, Copy)]
pub(super) enum Reset {
    /// The reset port that goes with the clock.
    Port,
    /// An active-high register, applied in the configured style.
    Register(Signal),
    /// An active-high register that acts without a clock, in either style.
    Asynchronous(Signal),
}

impl Domain {
    /// `clk` and `rst`, which every module has if it uses them.
    pub(crate) const CORE: Self = Self {
        clock: 0,
        reset: Reset::Port,
    };

    /// The same clock, reset while `register` is high. That must be a register which the module's own
    /// reset sets, and which nothing else reads, since it may be applied asynchronously.
    pub(crate) fn reset_by(self, register: Signal) -> Self {
        Self {
            reset: Reset::Register(register),
            ..self
        }
    }

    /// Like [`Domain::reset_by`], but asynchronous whatever the reset style.
    pub(crate) fn cleared_by(self, register: Signal) -> Self {
        Self {
            reset: Reset::Asynchronous(register),
            ..self
        }
    }
}

impl Module {
    /// Marks a crossing primitive, which may read signals of one clock into another.
    pub(crate) fn crossing(mut self) -> Self {
        self.body.get_mut().crossing = true;
        self
    }

    /// Adds the ports `{name}_clk` and `{name}_rst`, each if it is used.
    #[track_caller]
    pub(crate) fn clock_input(&self, name: &str) -> Domain {
        self.reserve_name(&format!("{name}_clk"));
        let clocks = &mut self.body.borrow_mut().clocks;
        clocks.push(format!("{name}_"));
        Domain {
            clock: clocks.len() - 1,
            reset: Reset::Port,
        }
    }

    /// An input that may change at any time.
    #[track_caller]
    pub(crate) fn async_input(&self, name: &str, width: Width) -> Signal {
        self.input(name, width).edit_net(|net| net.clock = None)
    }

    pub(super) fn domain(&self) -> Domain {
        self.body.borrow().domain
    }

    /// Whatever `build` declares or instantiates belongs to `domain`.
    pub(crate) fn within<T>(&self, domain: Domain, build: impl FnOnce() -> T) -> T {
        let outer = std::mem::replace(&mut self.body.borrow_mut().domain, domain);
        let built = build();
        self.body.borrow_mut().domain = outer;
        built
    }

    pub(super) fn guarded<T>(&self, guard: Guard, build: impl FnOnce() -> T) -> T {
        let outer = std::mem::replace(&mut self.body.borrow_mut().guard, guard);
        let built = build();
        self.body.borrow_mut().guard = outer;
        built
    }

    /// A wire that is `value`, unless the simulation defines the macro `PREFIX_{define}`. Then it is what
    /// `model` builds, given a bit that is random at every clock.
    #[track_caller]
    pub(crate) fn wire_with_model(
        &self,
        name: &str,
        value: Signal,
        define: &'static str,
        model: impl FnOnce(Signal) -> Signal,
    ) -> Signal {
        let then = self.guarded(Guard::Defined(define), || {
            // An LFSR repeats from run to run where `$random`, which all models share, does not.
            // While it is zero or X it takes a seed.
            let lfsr = self.reg("lfsr", 32);
            let stepped = concat([zeros(1), lfsr.low(31)]) ^ lit(32, 0x04C1_1DB7).gated(lfsr.msb());
            self.update(lfsr)
                .when(lfsr.any(), stepped)
                .otherwise(arena::add(32, Node::Random));
            model(lfsr.msb())
        });
        let (target, then) = (self.forward(name, value.width), then.sized(value.width));
        self.claim_driver(target, &[Kind::Wire]);
        self.push(Statement::AssignIfDefined {
            target,
            define,
            then,
            otherwise: value,
        });
        target
    }
}
