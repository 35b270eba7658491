//! Prints registers, in `always` blocks that have one reset branch each.

use super::Printer;
use crate::rtl::clocking::Reset;
use crate::rtl::module::Statement;
use crate::rtl::register::Case;
use crate::rtl::{Domain, Signal};

/// Registers with the same clock and the same reset, or none.
struct Always<'a> {
    events: String,
    in_reset: Option<String>,
    registers: Vec<Register<'a>>,
}

type Register<'a> = (Signal, &'a [Case]);

/// The condition of a register that has only one.
fn enable(cases: &[Case]) -> Option<String> {
    match cases {
        [only] if only.state.is_none() && !only.when.is_ones() => Some(only.when.to_string()),
        _ => None,
    }
}

fn reset_value(register: Signal) -> Option<Signal> {
    register.net()?.reset
}

impl Printer<'_> {
    pub(super) fn registers(&mut self, paragraph: &[Statement]) {
        let mut blocks: Vec<Always> = Vec::new();
        for statement in paragraph {
            let Statement::Update {
                target,
                domain,
                cases,
            } = statement
            else {
                continue;
            };
            let in_reset = reset_value(*target).map(|_| self.reset_at(domain, true));
            let events = self.events(domain, in_reset.is_some());
            match blocks
                .iter_mut()
                .find(|block| block.events == events && block.in_reset == in_reset)
            {
                Some(block) => block.registers.push((*target, cases)),
                None => blocks.push(Always {
                    events,
                    in_reset,
                    registers: vec![(*target, cases)],
                }),
            }
        }
        blocks.iter().for_each(|block| self.always(block));
    }

    fn events(&self, domain: &Domain, has_reset: bool) -> String {
        let clock = format!("posedge {}", self.clock(domain));
        let asynchronous = self.style.async_reset || matches!(domain.reset, Reset::Asynchronous(_));
        if !(has_reset && asynchronous) {
            return clock;
        }
        let (reset, active_low) = self.reset(domain);
        format!(
            "{clock} or {} {reset}",
            if active_low { "negedge" } else { "posedge" }
        )
    }

    fn always(&mut self, block: &Always) {
        self.out.blank();
        self.out
            .line(1, &format!("always @({}) begin", block.events));
        if let Some(in_reset) = &block.in_reset {
            self.out.line(2, &format!("if ({in_reset}) begin"));
            for &(register, _) in &block.registers {
                if let Some(value) = reset_value(register) {
                    self.out.line(3, &format!("{register} <= {value};"));
                }
            }
            self.out.line(2, "end else begin");
        }
        let depth = 2 + usize::from(block.in_reset.is_some());
        let together =
            |(_, a): &Register, (_, b): &Register| enable(a).is_some() && enable(a) == enable(b);
        for group in block.registers.chunk_by(together) {
            match group {
                [(register, cases)] => self.update(depth, *register, cases),
                _ => self.under_one_enable(depth, group),
            }
        }
        if block.in_reset.is_some() {
            self.out.line(2, "end");
        }
        self.out.line(1, "end");
        self.out.blank();
    }

    fn under_one_enable(&mut self, depth: usize, group: &[Register]) {
        self.out
            .line(depth, &format!("if ({}) begin", group[0].1[0].when));
        for (register, cases) in group {
            self.out
                .line(depth + 1, &format!("{register} <= {};", cases[0].value));
        }
        self.out.line(depth, "end");
    }

    fn update(&mut self, depth: usize, register: Signal, cases: &[Case]) {
        let (first, steps): (Vec<Case>, Vec<Case>) =
            cases.iter().partition(|case| case.state.is_none());
        for line in chain(register, &first) {
            self.out.line(depth, &line);
        }
        if steps.is_empty() {
            return;
        }
        let lead = if first.is_empty() { "" } else { "else " };
        self.out.line(depth, &format!("{lead}case ({register})"));
        let mut states: Vec<Signal> = steps.iter().filter_map(|step| step.state).collect();
        states.sort_by_key(|state| state.literal());
        states.dedup_by_key(|state| state.id);
        for state in states {
            let mut own = steps.clone();
            own.retain(|step| step.state.is_some_and(|from| from.id == state.id));
            match &chain(register, &own)[..] {
                [only] => self.out.line(depth + 1, &format!("{state}: {only}")),
                lines => {
                    self.out.line(depth + 1, &format!("{state}:"));
                    lines.iter().for_each(|line| self.out.line(depth + 2, line));
                }
            }
        }
        self.out.line(depth + 1, "default: ;");
        self.out.line(depth, "endcase");
    }

    pub(super) fn clock(&self, domain: &Domain) -> String {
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
    pub(super) fn reset_at(&self, domain: &Domain, level: bool) -> String {
        let (name, active_low) = self.reset(domain);
        if active_low == level {
            format!("!{name}")
        } else {
            name
        }
    }
}

/// The lines of an `if`/`else` chain.
fn chain(register: Signal, cases: &[Case]) -> Vec<String> {
    let line = |(index, Case { when, value, .. }): (usize, &Case)| {
        let lead = if index == 0 { "" } else { "else " };
        if when.is_ones() {
            format!("{lead}{register} <= {value};")
        } else {
            format!("{lead}if ({when}) {register} <= {value};")
        }
    };
    cases.iter().enumerate().map(line).collect()
}
