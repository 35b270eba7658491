//! Prints a module's assignments, registers, children and properties.

use super::{Printer, usage::clock_ports_needed};
use crate::rtl::arena::Guard;
use crate::rtl::clocking::Reset;
use crate::rtl::instance::Child;
use crate::rtl::module::Statement;
use crate::rtl::property::Claim;
use crate::rtl::{Domain, Signal};

impl Printer<'_> {
    pub(super) fn statements(&mut self) {
        let mut statements: Vec<_> = self.body.statements.iter().collect();
        statements.retain(|(_, statement)| !matches!(statement, Statement::Assign(target, _) if self.usage.absorbed.contains(&target.id)));
        statements.sort_by_key(|(guard, _)| *guard == Guard::Formal);

        // Neighbouring registers with the same sensitivity share one `always` block, unless their reset is
        // asynchronous: synthesis wants that as the block's one outermost `if`.
        let key = |(guard, statement): &(Guard, Statement)| (*guard, self.sensitivity(statement));
        let shareable = |statement| {
            key(statement)
                .1
                .is_none_or(|events| !events.contains(" or "))
        };
        let groups: Vec<_> = statements
            .chunk_by(|a, b| key(a) == key(b) && shareable(*a))
            .map(|group| (key(group[0]), group))
            .collect();
        for ((guard, sensitivity), group) in groups {
            self.out.guard(guard);
            if let Some(events) = &sensitivity {
                self.out.blank();
                self.out.line(1, &format!("always @({events}) begin"));
            }
            for (_, statement) in group {
                self.statement(statement);
            }
            if sensitivity.is_some() {
                self.out.line(1, "end");
                self.out.blank();
            }
        }
        self.properties();
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Comment(text) => {
                self.out.blank();
                self.out.comment(1, text);
            }
            Statement::Assign(target, value) => {
                self.out.line(1, &format!("assign {target} = {value};"))
            }
            Statement::AssignIfDefined {
                target,
                define,
                then,
                otherwise,
            } => {
                self.out.guard(Guard::Defined(define));
                self.out.line(1, &format!("assign {target} = {then};"));
                self.out.line(0, "`else");
                self.out.line(1, &format!("assign {target} = {otherwise};"));
                self.out.guard(Guard::Always);
            }
            Statement::Update {
                target,
                domain,
                cases,
            } => self.update(*target, domain, cases),
            Statement::Child(index) => self.child(&self.body.children[*index]),
            Statement::Property { .. } => {}
        }
    }

    fn clock(&self, domain: &Domain) -> String {
        format!("{}clk", self.body.clocks[domain.clock])
    }

    /// The reset's name, and whether it is active low.
    fn reset(&self, domain: &Domain) -> (String, bool) {
        match domain.reset {
            Reset::Port => (
                self.style.reset_port(&self.body.clocks[domain.clock]),
                self.style.async_reset,
            ),
            Reset::Register(signal) | Reset::Asynchronous(signal) => (signal.to_string(), false),
        }
    }

    /// The reset as a condition that is `level` while it is active.
    fn reset_at(&self, domain: &Domain, level: bool) -> String {
        let (name, active_low) = self.reset(domain);
        if active_low == level {
            format!("!{name}")
        } else {
            name
        }
    }

    fn sensitivity(&self, statement: &Statement) -> Option<String> {
        let Statement::Update { target, domain, .. } = statement else {
            return None;
        };
        let clock = format!("posedge {}", self.clock(domain));
        let asynchronous = self.style.async_reset || matches!(domain.reset, Reset::Asynchronous(_));
        if !asynchronous || target.net().is_none_or(|net| net.reset.is_none()) {
            return Some(clock);
        }
        let (reset, active_low) = self.reset(domain);
        Some(format!(
            "{clock} or {} {reset}",
            if active_low { "negedge" } else { "posedge" }
        ))
    }

    fn update(&mut self, target: Signal, domain: &Domain, cases: &[(Signal, Signal)]) {
        let reset = target
            .net()
            .and_then(|net| net.reset)
            .map(|value| (Some(self.reset_at(domain, true)), value));
        let cases = cases
            .iter()
            .map(|&(when, value)| (when.literal().is_none().then(|| when.to_string()), value));
        for (index, (when, value)) in reset.into_iter().chain(cases).enumerate() {
            let lead = if index == 0 { "" } else { "else " };
            let when = when.map(|when| format!("if ({when}) ")).unwrap_or_default();
            self.out
                .line(2, &format!("{lead}{when}{target} <= {value};"));
        }
    }

    fn child(&mut self, child: &Child) {
        let inner = child.module.body.borrow();
        let mut connections = Vec::new();
        for ((prefix, domain), (clock, reset)) in inner
            .clocks
            .iter()
            .zip(&child.domains)
            .zip(clock_ports_needed(&inner))
        {
            if clock {
                connections.push((false, format!("{prefix}clk"), self.clock(domain)));
            }
            if reset {
                connections.push((
                    false,
                    self.style.reset_port(prefix),
                    self.reset_at(domain, !self.style.async_reset),
                ));
            }
        }
        let for_proofs: Vec<String> = super::data_ports(&inner, Guard::Formal)
            .map(|port| port.name)
            .collect();
        for (port, wire) in &child.ports {
            let to = self.usage.direct.get(&wire.id).unwrap_or(wire);
            connections.push((for_proofs.contains(port), port.clone(), to.to_string()));
        }
        connections.sort_by_key(|(for_proofs, ..)| !for_proofs);

        self.out.blank();
        self.out.line(
            1,
            &format!("{}_{} {} (", self.style.prefix, inner.name, child.name),
        );
        let column = connections
            .iter()
            .map(|(_, port, _)| port.len())
            .max()
            .unwrap_or(0);
        for (index, (_, port, to)) in connections.iter().enumerate() {
            if index == 0 && !for_proofs.is_empty() {
                self.out.line(0, "`ifdef FORMAL");
            }
            let comma = if index + 1 < connections.len() {
                ","
            } else {
                ""
            };
            self.out.line(2, &format!(".{port:column$} ({to}){comma}"));
            if index + 1 == for_proofs.len() {
                self.out.line(0, "`endif");
            }
        }
        self.out.line(1, ");");
        self.out.blank();
    }

    /// Defining `<MODULE>_ALONE` makes a module the subject of a proof: it starts in reset, and its
    /// requirements are assumed.
    fn properties(&mut self) {
        let ports = clock_ports_needed(self.body);
        let (mut promises, mut assumed, mut checked) = (Vec::new(), Vec::new(), Vec::new());
        for (_, statement) in &self.body.statements {
            let Statement::Property {
                claim,
                name,
                holds,
                domain,
            } = statement
            else {
                continue;
            };
            let (has_clock, has_reset) = ports[domain.clock];
            let event = if has_clock {
                format!("(posedge {})", self.clock(domain))
            } else {
                "*".into()
            };
            let has_reset = has_reset || !matches!(domain.reset, Reset::Port);
            let when = if has_reset {
                format!("if ({}) ", self.reset_at(domain, false))
            } else {
                String::new()
            };
            let line = |verb: &str| format!("always @{event} {when}{name}: {verb} ({holds});");
            match claim {
                Claim::Ensure => promises.push(line("assert")),
                Claim::Cover => assumed.push(line("cover")),
                Claim::Require => {
                    assumed.push(line("assume"));
                    checked.push(line("assert"));
                }
            }
        }
        if promises.is_empty() && assumed.is_empty() {
            return;
        }
        for (clock, _) in ports.iter().enumerate().filter(|(_, (_, reset))| *reset) {
            let reset = self.reset_at(
                &Domain {
                    clock,
                    reset: Reset::Port,
                },
                true,
            );
            assumed.insert(0, format!("always @* if ($initstate) assume ({reset});"));
        }
        self.out.guard(Guard::Formal);
        promises.iter().for_each(|line| self.out.line(1, line));
        if !assumed.is_empty() {
            self.out.line(
                0,
                &format!(
                    "`ifdef {}",
                    self.style.macro_name(&format!("{}_ALONE", self.body.name))
                ),
            );
            assumed.iter().for_each(|line| self.out.line(1, line));
            if !checked.is_empty() {
                self.out.line(0, "`else");
                checked.iter().for_each(|line| self.out.line(1, line));
            }
            self.out.line(0, "`endif");
        }
    }
}
