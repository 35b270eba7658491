//! Properties, and the logic that exists only to state them. All of it is printed only in the files for
//! proofs, and is checked at each clock out of reset.

use super::arena::Kind;
use super::module::Statement;
use super::{Module, Signal, Value, Width};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Claim {
    Require,
    Ensure,
    Cover,
}

impl Signal {
    pub(super) fn only_in_proofs(self) -> bool {
        self.net().is_some_and(|net| net.only_in_proofs)
    }
}

impl Module {
    /// A duty of the caller: assumed when this module is proved alone, and asserted inside a parent.
    #[track_caller]
    pub(crate) fn require(&self, name: &str, holds: Signal) {
        self.property(Claim::Require, name, holds);
    }

    /// A promise of this module.
    #[track_caller]
    pub(crate) fn ensure(&self, name: &str, holds: Signal) {
        self.property(Claim::Ensure, name, holds);
    }

    /// Something that must be able to happen when this module is proved alone, so that the proof is not vacuous.
    #[track_caller]
    pub(crate) fn cover(&self, name: &str, happens: Signal) {
        self.property(Claim::Cover, name, happens);
    }

    /// Whatever `build` declares, ports and children too, exists only in proofs.
    pub(crate) fn in_proofs<T>(&self, build: impl FnOnce() -> T) -> T {
        let outer = std::mem::replace(&mut self.body.borrow_mut().in_proofs, true);
        let built = build();
        self.body.borrow_mut().in_proofs = outer;
        built
    }

    /// Makes what exists only in proofs part of the module, or else removes it.
    pub(super) fn settle(&self, for_proof: bool) {
        let body = &mut *self.body.borrow_mut();
        if for_proof {
            body.statements.append(&mut body.proof_statements);
            return;
        }
        body.nets.retain(|net| !net.only_in_proofs());
        for child in &mut body.children {
            child.ports.retain(|port| !port.wire.only_in_proofs());
        }
    }

    /// A constant for which a proof must hold whatever its value.
    #[track_caller]
    pub(crate) fn any_constant(&self, name: &str, width: Width) -> Signal {
        self.in_proofs(|| self.declare(name, width, Kind::Free))
            .attribute("anyconst", "1")
    }

    /// A value that the solver picks anew at each clock.
    #[track_caller]
    pub(crate) fn any_value(&self, name: &str, width: Width) -> Signal {
        self.in_proofs(|| self.declare(name, width, Kind::Free))
            .attribute("anyseq", "1")
    }

    /// The valid/ready rule, for [`Module::require`] or [`Module::ensure`]: what was offered and not taken
    /// is still offered, unchanged.
    #[track_caller]
    pub(crate) fn offer_stands(
        &self,
        name: &str,
        valid: Signal,
        ready: Signal,
        payload: Signal,
    ) -> Signal {
        self.in_proofs(|| {
            let waiting = self
                .delay(&format!("{name}_was_waiting"), valid & !ready)
                .reset(0);
            let offered = self.delay(&format!("{name}_was_offered"), payload);
            waiting.implies(valid & payload.eq(offered))
        })
    }

    #[track_caller]
    fn property(&self, claim: Claim, name: &str, holds: Signal) {
        self.reserve_name(name);
        let property = Statement::Property {
            claim,
            name: name.to_owned(),
            holds: holds.sized(1),
            domain: self.domain(),
        };
        self.in_proofs(|| self.push(property));
    }
}
