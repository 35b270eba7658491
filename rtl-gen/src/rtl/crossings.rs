//! Lists the paths from one clock to another, register to register, for the timing constraints.

use super::arena::{Kind, Net, Node};
use super::clocking::Reset;
use super::instance::Child;
use super::module::{Body, Statement};
use super::{Purpose, Signal, Width};
use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

/// A register that takes something from another clock. Paths are instance names, each followed by `/`.
pub(crate) struct Crossing {
    pub from: BTreeSet<Source>,
    /// The register's path and name.
    pub to: String,
    pub kind: CrossingKind,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Source {
    /// Its path and name. The words of a block RAM count as one.
    Register(String),
    /// The path of the module that holds it. Tools give its cells names of their own.
    Ram(String),
    /// An input of the outermost module.
    Outside,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CrossingKind {
    /// One bit into a synchroniser, or an asynchronous reset.
    Bit,
    /// Several bits into a synchroniser. They may be a Gray code, so they must arrive close together.
    Bus,
    /// A word that stands still until a synchronised signal says to take it.
    Word,
    /// A block RAM's read register. Where that becomes part of the RAM, no path is left to limit.
    Ram,
}

/// All crossings in `body` and its children.
pub(super) fn list(body: &Body) -> Vec<Crossing> {
    let mut crossings = Vec::new();
    let outermost = Scope {
        body,
        path: String::new(),
        clocks: (0..body.clocks.len()).collect(),
        parent: None,
    };
    outermost.list_into(&mut crossings);
    crossings
}

/// One instance of a module.
struct Scope<'a> {
    body: &'a Body,
    path: String,
    /// The outermost module's clock for each of its own.
    clocks: Vec<usize>,
    parent: Option<(&'a Scope<'a>, &'a Child)>,
}

/// A walk back from one register through logic.
struct Search {
    clock: usize,
    foreign: BTreeSet<Source>,
    reads_block_ram: bool,
    visited: HashSet<(usize, Range<Width>)>,
}

impl Scope<'_> {
    fn enter(&self, child: &Child, visit: impl FnOnce(&Scope)) {
        let clocks = child.domains.iter().map(|domain| self.clocks[domain.clock]);
        visit(&Scope {
            body: &child.module.body.borrow(),
            path: format!("{}{}/", self.path, child.name),
            clocks: clocks.collect(),
            parent: Some((self, child)),
        });
    }

    fn list_into(&self, crossings: &mut Vec<Crossing>) {
        if self.body.crossing {
            let statements = self.body.statements.iter();
            crossings.extend(statements.filter_map(|statement| self.crossing(statement)));
        }
        for child in self.body.placed_children() {
            self.enter(child, |inner| inner.list_into(crossings));
        }
    }

    fn crossing(&self, statement: &Statement) -> Option<Crossing> {
        let Statement::Update {
            target,
            domain,
            cases,
        } = statement
        else {
            return None;
        };
        let register = target.net()?;
        let mut search = Search {
            clock: self.clocks[domain.clock],
            foreign: BTreeSet::new(),
            reads_block_ram: false,
            visited: HashSet::new(),
        };
        let set_by = match domain.reset {
            Reset::Asynchronous(request) => Some(request),
            _ => None,
        };
        let inputs = cases.iter().flat_map(|case| [case.when, case.value]);
        for input in inputs.chain(set_by) {
            self.trace(input, 0..input.width(), &mut search);
        }
        let kind = match (set_by, register.purpose, target.width()) {
            (Some(_), ..) | (_, Some(Purpose::Synchroniser), 1) => CrossingKind::Bit,
            (_, Some(Purpose::Synchroniser), _) => CrossingKind::Bus,
            _ if search.reads_block_ram => CrossingKind::Ram,
            _ => CrossingKind::Word,
        };
        (!search.foreign.is_empty()).then(|| Crossing {
            from: search.foreign,
            to: format!("{}{}", self.path, register.name),
            kind,
        })
    }

    /// Follows these bits of `value` back to where they are stored.
    fn trace(&self, value: Signal, bits: Range<Width>, search: &mut Search) {
        if bits.is_empty() || !search.visited.insert((value.id, bits.clone())) {
            return;
        }
        match &*value.node() {
            Node::Net(net) => self.trace_net(value, &net.borrow(), bits, search),
            Node::Alias(alias) => self.trace(alias.value, bits, search),
            Node::Slice { net, low } => self.trace(*net, low + bits.start..low + bits.end, search),
            Node::Concat(parts) => {
                let mut low = 0;
                for &part in parts {
                    let within = |bit: Width| bit.saturating_sub(low).min(part.width());
                    self.trace(part, within(bits.start)..within(bits.end), search);
                    low += part.width();
                }
            }
            _ => value.visit_reads(&mut |read, bits| self.trace(read, bits, search)),
        }
    }

    fn trace_net(&self, signal: Signal, net: &Net, bits: Range<Width>, search: &mut Search) {
        let is_block_ram = net.purpose == Some(Purpose::BlockRam);
        let source = match (net.kind, self.parent) {
            (Kind::Memory { .. }, _) if !is_block_ram => Source::Ram(self.path.clone()),
            (Kind::Register | Kind::Memory { .. }, _) => {
                Source::Register(format!("{}{}", self.path, net.name))
            }
            (Kind::Input, None) => Source::Outside,
            _ => return self.trace_driver(signal, bits, search),
        };
        if net.clock.map(|clock| self.clocks[clock]) != Some(search.clock) {
            search.foreign.insert(source);
            search.reads_block_ram |= is_block_ram;
        }
    }

    /// A wire is driven by an assignment, by the parent or by a child.
    fn trace_driver(&self, wire: Signal, bits: Range<Width>, search: &mut Search) {
        for statement in &self.body.statements {
            if let Statement::Assign(target, value) | Statement::Modelled { target, value, .. } =
                statement
                && target.id == wire.id
            {
                return self.trace(*value, bits, search);
            }
        }
        if let Some((parent, own)) = self.parent
            && let Some(port) = own.ports.iter().find(|port| port.inner.id == wire.id)
        {
            return parent.trace(port.wire, bits, search);
        }
        for child in self.body.placed_children() {
            if let Some(port) = child.ports.iter().find(|port| port.wire.id == wire.id) {
                return self.enter(child, |inner| inner.trace(port.inner, bits, search));
            }
        }
    }
}
