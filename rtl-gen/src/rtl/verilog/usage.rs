//! Who reads what in a module. This decides which wires need no declaration, and which bits go unused.

use crate::rtl::arena::{Guard, Kind};
use crate::rtl::clocking::Reset;
use crate::rtl::module::{Body, Statement};
use crate::rtl::{Domain, Signal};
use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub(super) struct Usage {
    reads: HashMap<usize, usize>,
    /// Net and bit, for reads that are always compiled.
    bits_read: HashSet<(usize, u32)>,
    /// For a wire to a child's port that is not declared, what the port connects to in its place.
    pub direct: HashMap<usize, Signal>,
    /// Targets of the assignments that those connections replace.
    pub absorbed: HashSet<usize>,
}

impl Usage {
    pub fn of(body: &Body) -> Self {
        let mut usage = Self::default();
        for (guard, statement) in &body.statements {
            for value in values_read(body, statement) {
                usage.note(value, *guard);
            }
        }
        for &value in &body.may_be_unused {
            usage.note(value, Guard::Formal);
        }
        let kind = |signal: Signal| signal.net().map(|net| net.kind);
        for (guard, statement) in &body.statements {
            let &Statement::Assign(target, value) = statement else {
                continue;
            };
            if kind(target) == Some(Kind::ChildInput) && !usage.is_read(target) {
                usage.direct.insert(target.id, value);
            } else if value
                .net()
                .is_some_and(|net| net.kind == Kind::ChildOutput && net.guard == *guard)
                && usage.reads[&value.id] == 1
            {
                usage.direct.insert(value.id, target);
            } else {
                continue;
            }
            usage.absorbed.insert(target.id);
        }
        usage
    }

    fn note(&mut self, value: Signal, guard: Guard) {
        value.visit_reads(&mut |net, bits| {
            *self.reads.entry(net.id).or_default() += 1;
            if guard == Guard::Always {
                self.bits_read.extend(bits.map(|bit| (net.id, bit)));
            }
        });
    }

    pub fn is_read(&self, net: Signal) -> bool {
        self.reads.contains_key(&net.id)
    }

    pub fn is_read_outside_proofs(&self, net: Signal) -> bool {
        (0..net.width()).any(|bit| self.bits_read.contains(&(net.id, bit)))
    }

    /// The bits that the design declared unused, and that nothing reads.
    pub fn unused_bits(&self, body: &Body) -> Vec<Signal> {
        let (mut seen, mut unused) = (HashSet::new(), Vec::new());
        for value in &body.may_be_unused {
            value.visit_reads(&mut |net, bits| {
                let unread = bits.filter(|&bit| {
                    !self.bits_read.contains(&(net.id, bit)) && seen.insert((net.id, bit))
                });
                unused.extend(unread.map(|bit| net.bit(bit)));
            });
        }
        unused
    }
}

fn values_read(body: &Body, statement: &Statement) -> Vec<Signal> {
    let reset = |domain: &Domain| match domain.reset {
        Reset::Port => None,
        Reset::Register(signal) | Reset::Asynchronous(signal) => Some(signal),
    };
    match statement {
        Statement::Comment(_) => vec![],
        Statement::Assign(_, value) | Statement::Property { holds: value, .. } => vec![*value],
        Statement::AssignIfDefined {
            then, otherwise, ..
        } => vec![*then, *otherwise],
        Statement::Child(index) => body.children[*index]
            .domains
            .iter()
            .filter_map(reset)
            .collect(),
        Statement::Update {
            target,
            domain,
            cases,
        } => {
            let implicit = target.net().map_or(Some(*target), |net| net.reset);
            cases
                .iter()
                .flat_map(|&(when, value)| [when, value])
                .chain(implicit)
                .chain(reset(domain))
                .collect()
        }
    }
}

/// For each clock of a module, whether its clock port and its reset port are needed.
pub(super) fn clock_ports_needed(body: &Body) -> Vec<(bool, bool)> {
    let mut needed = vec![(false, false); body.clocks.len()];
    let mut need = |domain: &Domain, clock: bool, reset: bool| {
        needed[domain.clock].0 |= clock;
        needed[domain.clock].1 |= reset && matches!(domain.reset, Reset::Port);
    };
    for (_, statement) in body
        .statements
        .iter()
        .filter(|(guard, _)| *guard == Guard::Always)
    {
        match statement {
            Statement::Update { target, domain, .. } => {
                need(
                    domain,
                    true,
                    target.net().is_some_and(|net| net.reset.is_some()),
                );
            }
            Statement::Child(index) => {
                let child = &body.children[*index];
                for (domain, (clock, reset)) in child
                    .domains
                    .iter()
                    .zip(clock_ports_needed(&child.module.body.borrow()))
                {
                    need(domain, clock, reset);
                }
            }
            _ => {}
        }
    }
    needed
}
