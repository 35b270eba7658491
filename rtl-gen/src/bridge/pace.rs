//! How a sender's output register keeps pace with the link.

use crate::amba::channel::ensure_handshake;
use crate::link::Flits;
use crate::rtl::{Module, Signal};

#[derive(Clone, Copy)]
pub(super) struct Pace {
    /// The register can take the next flit.
    pub advance: Signal,
    /// The link has promised to take that, so the register never waits.
    pushes: bool,
}

impl Pace {
    /// With `roomy`, which foretells `out.ready`, `advance` is a register of the sender's own. The link lies far
    /// off, and its `ready` has no time to reach all that a sender moves.
    pub(super) fn new(m: &Module, out: Flits, roomy: Option<Signal>) -> Self {
        let advance = match roomy {
            Some(roomy) => {
                m.unused(out.ready);
                m.delay("advance", roomy).reset(0)
            }
            None => {
                ensure_handshake(m, "out", out);
                m.wire("advance", !out.valid | out.ready)
            }
        };
        let pushes = roomy.is_some();
        Self { advance, pushes }
    }

    /// The output register's enable.
    pub(super) fn loads(self) -> Signal {
        self.advance | self.pushes
    }

    /// Its flag, for a flit that `sends`.
    pub(super) fn valid(self, m: &Module, sends: Signal) -> Signal {
        let goes = sends & (self.advance | !self.pushes);
        m.capture("valid", self.loads(), goes).reset(0)
    }
}
