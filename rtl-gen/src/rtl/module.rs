//! A module under construction: its nets, and what drives them.

use super::arena::{self, Guard, Kind, Net, Node, Origin, fault, fault_at};
use super::clocking::Domain;
use super::instance::Child;
use super::property::Claim;
use super::{Signal, Value, Width, bits_for, check_identifier, concat, lit};
use std::{cell::RefCell, collections::HashSet, panic::Location};

pub(crate) struct Module {
    pub(super) body: RefCell<Body>,
}

pub(super) struct Body {
    pub id: usize,
    pub name: String,
    pub origin: Origin,
    pub purpose: String,
    pub latency: Option<String>,
    pub duties: Vec<String>,
    pub crossing: bool,
    /// The prefix of each clock port and its reset.
    pub clocks: Vec<String>,
    pub nets: Vec<Signal>,
    pub statements: Vec<(Guard, Statement)>,
    pub children: Vec<Child>,
    pub may_be_unused: Vec<Signal>,
    pub domain: Domain,
    pub guard: Guard,
    names: HashSet<String>,
}

pub(super) enum Statement {
    Comment(String),
    Assign(Signal, Signal),
    AssignIfDefined {
        target: Signal,
        define: &'static str,
        then: Signal,
        otherwise: Signal,
    },
    /// The first case whose condition holds gives the value; with none, the target holds.
    Update {
        target: Signal,
        domain: Domain,
        cases: Vec<(Signal, Signal)>,
    },
    Child(usize),
    Property {
        claim: Claim,
        name: String,
        holds: Signal,
        domain: Domain,
    },
}

impl Module {
    /// `name` is without the prefix. Modules that differ need different names.
    #[track_caller]
    pub(crate) fn new(name: impl Into<String>, purpose: impl Into<String>) -> Self {
        let body = Body {
            id: arena::new_module_id(),
            name: name.into(),
            origin: Location::caller(),
            purpose: purpose.into(),
            latency: None,
            duties: Vec::new(),
            crossing: false,
            clocks: vec![String::new()],
            nets: Vec::new(),
            statements: Vec::new(),
            children: Vec::new(),
            may_be_unused: Vec::new(),
            domain: Domain::CORE,
            guard: Guard::Always,
            names: ["clk", "rst", "rst_n", "unused"].map(String::from).into(),
        };
        Self {
            body: RefCell::new(body),
        }
    }

    /// For the header comment, which must state it.
    pub(crate) fn latency(mut self, latency: impl Into<String>) -> Self {
        self.body.get_mut().latency = Some(latency.into());
        self
    }

    /// Something that the caller must do, for the header comment.
    pub(crate) fn duty(mut self, duty: impl Into<String>) -> Self {
        self.body.get_mut().duties.push(duty.into());
        self
    }

    /// Starts a paragraph of the Verilog.
    pub(crate) fn comment(&self, text: &str) {
        self.push(Statement::Comment(text.to_owned()));
    }

    #[track_caller]
    pub(crate) fn input(&self, name: &str, width: Width) -> Signal {
        self.declare(name, width, Kind::Input)
    }

    #[track_caller]
    pub(crate) fn output(&self, name: &str, value: Signal) -> Signal {
        let port = self.output_port(name, value.width);
        self.assign(port, value);
        port
    }

    /// An output that is assigned later.
    #[track_caller]
    pub(crate) fn output_port(&self, name: &str, width: Width) -> Signal {
        self.declare(name, width, Kind::Output)
    }

    /// Names a value. A literal stays a literal, so that it goes on folding.
    #[track_caller]
    pub(crate) fn wire(&self, name: &str, value: Signal) -> Signal {
        if value.literal().is_some() {
            return value;
        }
        let wire = self.forward(name, value.width);
        self.assign(wire, value);
        wire
    }

    /// A wire that is assigned later.
    #[track_caller]
    pub(crate) fn forward(&self, name: &str, width: Width) -> Signal {
        self.declare(name, width, Kind::Wire)
    }

    /// A register, named `name_q`.
    #[track_caller]
    pub(crate) fn reg(&self, name: &str, width: Width) -> Signal {
        self.declare(&format!("{name}_q"), width, Kind::Register)
    }

    /// A register that holds `value` from the clock before.
    #[track_caller]
    pub(crate) fn delay(&self, name: &str, value: Signal) -> Signal {
        let register = self.reg(name, value.width);
        self.next(register, value);
        register
    }

    /// `value` from `clocks` clocks before, or zero if that was before the reset.
    #[track_caller]
    pub(crate) fn delay_line(&self, name: &str, value: Signal, clocks: u32) -> Signal {
        if value.literal() == Some(0) {
            return value;
        }
        let line = self.reg(name, clocks * value.width).reset(0);
        self.next(line, concat([value, line.low(line.width - value.width)]));
        line.above(line.width - value.width)
    }

    /// A register that takes `value` when `enable` is high.
    #[track_caller]
    pub(crate) fn capture(&self, name: &str, enable: Signal, value: Signal) -> Signal {
        let register = self.reg(name, value.width);
        self.update(register).when(enable, value);
        register
    }

    /// An array of words: read with [`Signal::at`], written with [`Module::write`].
    #[track_caller]
    pub(crate) fn memory(&self, name: &str, width: Width, depth: u32) -> Signal {
        self.declare(name, width, Kind::Memory { depth })
    }

    /// A `localparam`.
    #[track_caller]
    pub(crate) fn constant(&self, name: &str, width: Width, value: impl Value) -> Signal {
        let value = value.sized(width).literal().unwrap_or_else(|| {
            fault(format!("`{name}` needs a literal value"));
            0
        });
        self.declare(name, width, Kind::Constant(value))
    }

    /// A state register, which resets to the first state, and a constant for each state.
    #[track_caller]
    pub(crate) fn states<const N: usize>(
        &self,
        name: &str,
        states: [&str; N],
    ) -> (Signal, [Signal; N]) {
        let width = bits_for(N as u32 - 1);
        let codes: [Signal; N] =
            std::array::from_fn(|code| self.constant(states[code], width, code));
        (self.reg(name, width).reset(codes[0]), codes)
    }

    /// Drives a wire, an output or a child's input.
    #[track_caller]
    pub(crate) fn assign(&self, target: Signal, value: impl Value) {
        let value = value.sized(target.width);
        self.claim_driver(target, &[Kind::Wire, Kind::Output, Kind::ChildInput]);
        self.check_reads(target, value);
        self.push_for(target, Statement::Assign(target, value));
    }

    /// Gives a register its value after every clock.
    #[track_caller]
    pub(crate) fn next(&self, register: Signal, value: impl Value) {
        self.update(register).otherwise(value);
    }

    /// Starts a register's `if`/`else` chain. It holds its value when no case applies.
    #[track_caller]
    pub(crate) fn update(&self, register: Signal) -> Update<'_> {
        self.claim_driver(register, &[Kind::Register]);
        self.start_update(register, register)
    }

    #[track_caller]
    pub(crate) fn write(&self, memory: Signal, enable: Signal, address: Signal, data: Signal) {
        self.check_reads(memory, address);
        self.start_update(memory.edit_net(|net| net.driven = true), memory.at(address))
            .when(enable, data);
    }

    #[track_caller]
    fn start_update(&self, net: Signal, target: Signal) -> Update<'_> {
        let domain = self.domain();
        if net.net().is_some_and(|net| net.clock != Some(domain.clock)) {
            fault(format!(
                "`{net}` is declared in one clock domain and updated in another"
            ));
        }
        self.push_for(
            net,
            Statement::Update {
                target,
                domain,
                cases: Vec::new(),
            },
        );
        Update {
            module: self,
            net,
            statement: self.body.borrow().statements.len() - 1,
        }
    }

    /// States that bits of `signal` go unread on purpose. The Verilog lists those that really do.
    pub(crate) fn unused(&self, signal: Signal) {
        self.body.borrow_mut().may_be_unused.push(signal);
    }

    #[track_caller]
    pub(super) fn declare(&self, name: &str, width: Width, kind: Kind) -> Signal {
        self.reserve_name(name);
        if width == 0 {
            fault(format!("`{name}` has no bits"));
        }
        let mut body = self.body.borrow_mut();
        let net = Net {
            name: name.to_owned(),
            kind,
            module: body.id,
            clock: Some(body.domain.clock),
            guard: body.guard,
            origin: Location::caller(),
            driven: matches!(
                kind,
                Kind::Input | Kind::ChildOutput | Kind::Constant(_) | Kind::Free
            ),
            reset: None,
            attributes: Vec::new(),
            doc: None,
        };
        let signal = arena::add(width, Node::Net(RefCell::new(net)));
        body.nets.push(signal);
        signal
    }

    #[track_caller]
    pub(super) fn reserve_name(&self, name: &str) {
        if let Err(rule) = check_identifier(name) {
            fault(format!("the name `{name}` {rule}"));
        }
        if !self.body.borrow_mut().names.insert(name.to_owned()) {
            fault(format!("the name `{name}` is taken"));
        }
    }

    pub(super) fn push(&self, statement: Statement) {
        let mut body = self.body.borrow_mut();
        let guard = body.guard;
        body.statements.push((guard, statement));
    }

    fn push_for(&self, target: Signal, statement: Statement) {
        let guard = target.net().map_or(Guard::Always, |net| net.guard);
        self.body.borrow_mut().statements.push((guard, statement));
    }

    #[track_caller]
    pub(super) fn claim_driver(&self, target: Signal, kinds: &[Kind]) {
        match target.net() {
            Some(net) if net.module == self.body.borrow().id && kinds.contains(&net.kind) => {
                if net.driven {
                    fault(format!("`{target}` is driven twice"));
                }
                target.edit_net(|net| net.driven = true);
            }
            _ => fault(format!("`{target}` cannot be driven in this way")),
        }
    }

    #[track_caller]
    fn check_reads(&self, target: Signal, value: Signal) {
        let (origin, body) = (Location::caller(), self.body.borrow());
        let Some(target) = target.net() else { return };
        let may_cross = body.crossing || target.clock.is_none() || target.guard == Guard::Formal;
        value.visit_reads(&mut |read, _| {
            let Some(read) = read.net() else { return };
            let problem = if read.module != body.id {
                "belongs to another module"
            } else if read.guard != Guard::Always && read.guard != target.guard {
                "is not always compiled"
            } else if read.clock != target.clock
                && !may_cross
                && !matches!(read.kind, Kind::Constant(_))
            {
                "is in another clock domain; use a crossing primitive"
            } else {
                return;
            };
            fault_at(
                origin,
                format!("`{}` reads `{}`, which {problem}", target.name, read.name),
            );
        });
    }

    pub(super) fn check_complete(&self) {
        let body = self.body.borrow();
        if body.latency.is_none() {
            fault_at(
                body.origin,
                format!("module `{}` does not state its latency", body.name),
            );
        }
        for net in body
            .nets
            .iter()
            .filter_map(|net| net.net())
            .filter(|net| !net.driven)
        {
            fault_at(net.origin, format!("`{}` is never driven", net.name));
        }
    }
}

/// The cases of one register, highest priority first.
pub(crate) struct Update<'m> {
    module: &'m Module,
    net: Signal,
    statement: usize,
}

impl Update<'_> {
    #[track_caller]
    pub(crate) fn when(self, condition: Signal, value: impl Value) -> Self {
        let (condition, value) = (condition.sized(1), value.sized(self.net.width));
        self.module.check_reads(self.net, condition);
        self.module.check_reads(self.net, value);
        if let (_, Statement::Update { cases, .. }) =
            &mut self.module.body.borrow_mut().statements[self.statement]
        {
            let closed = cases
                .last()
                .is_some_and(|(last, _)| last.literal().is_some());
            if !closed && condition.literal() != Some(0) {
                cases.push((condition, value));
            }
        }
        self
    }

    #[track_caller]
    pub(crate) fn otherwise(self, value: impl Value) {
        self.when(lit(1, 1), value);
    }
}
