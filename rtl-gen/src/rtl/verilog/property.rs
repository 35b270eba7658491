//! Prints a module's properties.

use super::{Printer, usage::clock_ports_needed};
use crate::rtl::Domain;
use crate::rtl::clocking::Reset;
use crate::rtl::module::Statement;
use crate::rtl::property::Claim;

impl Printer<'_> {
    /// Defining `<MODULE>_ALONE` makes a module the subject of a proof: it starts in reset, and its
    /// requirements are assumed.
    pub(super) fn properties(&mut self) {
        let ports = clock_ports_needed(self.body);
        let (mut promises, mut assumed, mut checked) = (Vec::new(), Vec::new(), Vec::new());
        for statement in &self.body.statements {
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
        self.out.blank();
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
