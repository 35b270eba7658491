//! Which resets reach each module's registers, and whether they wait for a clock.
//!
//! With asynchronous resets, a module that its parent also resets by a register takes that on a second,
//! synchronous port. Applied without a clock, it would start untimed paths into whatever keeps running.

use super::clocking::Reset;
use super::module::Body;
use super::{Domain, Module, Signal};
use std::collections::HashMap;

/// The reset ports that go with one clock of a module.
#[derive(Clone, Copy, Default)]
pub(super) struct ResetPorts {
    pub asynchronous: bool,
    pub synchronous: bool,
}

/// What resets the registers of a domain.
#[derive(Clone, Copy)]
pub(super) struct Resets {
    pub asynchronous: Option<ResetSource>,
    pub synchronous: Option<ResetSource>,
}

#[derive(Clone, Copy)]
pub(super) enum ResetSource {
    Port,
    /// Active high.
    Register(Signal),
}

impl Domain {
    /// `ports` are those of the domain's clock.
    pub(super) fn resets(&self, ports: ResetPorts) -> Resets {
        let port = |exists: bool| exists.then_some(ResetSource::Port);
        let (asynchronous, synchronous) = match self.reset {
            Reset::Port => (port(ports.asynchronous), port(ports.synchronous)),
            // The tops have a reset port for `clk` alone.
            Reset::Register(register) => (
                port(ports.asynchronous && self.clock == Self::CORE.clock),
                Some(ResetSource::Register(register)),
            ),
            Reset::OnlyRegister(register) => (None, Some(ResetSource::Register(register))),
            Reset::Asynchronous(register) => (Some(ResetSource::Register(register)), None),
        };
        Resets {
            asynchronous,
            synchronous,
        }
    }
}

/// For each module, by name, and each of its clocks: the reset ports that any of its instances is offered.
/// A module has one text, so an instance ties off the port that it has no use for.
#[derive(Default)]
pub(super) struct ResetPlan(HashMap<String, Vec<ResetPorts>>);

impl ResetPlan {
    pub fn of(tops: &[Module], async_reset: bool) -> Self {
        let mut plan = Self::default();
        let port = ResetPorts {
            asynchronous: async_reset,
            synchronous: !async_reset,
        };
        for top in tops {
            let body = top.body.borrow();
            plan.offer(&body, &vec![port; body.clocks.len()]);
        }
        plan
    }

    fn offer(&mut self, body: &Body, offered: &[ResetPorts]) {
        let known = self.0.entry(body.name.clone()).or_default();
        known.resize(known.len().max(offered.len()), ResetPorts::default());
        for (known, offered) in known.iter_mut().zip(offered) {
            known.asynchronous |= offered.asynchronous;
            known.synchronous |= offered.synchronous;
        }
        for child in &body.children {
            let passed_on = |domain: &Domain| {
                let resets = domain.resets(offered[domain.clock]);
                ResetPorts {
                    asynchronous: resets.asynchronous.is_some(),
                    synchronous: resets.synchronous.is_some(),
                }
            };
            let inner: Vec<_> = child.domains.iter().map(passed_on).collect();
            self.offer(&child.module.body.borrow(), &inner);
        }
    }

    pub fn resets(&self, body: &Body, domain: &Domain) -> Resets {
        domain.resets(self.0[&body.name][domain.clock])
    }
}
