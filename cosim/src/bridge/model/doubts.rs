//! Whose posted write a failed flush is about, where `s_axi` and a push mover share a link.

use super::Kind;
use crate::agents::{OKAY, SLVERR};

#[derive(Clone, Copy)]
pub(crate) enum Poster {
    Mover,
    Manager,
}

/// The posters whose writes a flush covers.
#[derive(Clone, Copy)]
pub(crate) struct Covered([bool; 2]);

#[derive(Default)]
pub(crate) struct Doubts {
    unflushed: [bool; 2],
    in_doubt: [bool; 2],
}

impl Doubts {
    /// Takes note of a request on the wire. Returns what it covers, if it is a flush.
    pub fn see_request(&mut self, kind: Kind, poster: Option<Poster>) -> Option<Covered> {
        if let Some(poster) = poster {
            self.unflushed[poster as usize] |= kind == Kind::Posted;
        }
        (kind == Kind::Flush).then(|| Covered(std::mem::take(&mut self.unflushed)))
    }

    /// The status that a flush gives the poster for whom it reports, if the link's was `status`.
    pub fn report(&mut self, Covered(covered): Covered, to: Option<Poster>, status: u8) -> u8 {
        for (in_doubt, is_covered) in self.in_doubt.iter_mut().zip(covered) {
            *in_doubt |= is_covered && status != OKAY;
        }
        let was_in_doubt = to.is_some_and(|to| std::mem::take(&mut self.in_doubt[to as usize]));
        status | (SLVERR * u8::from(was_in_doubt))
    }

    pub fn is_in_doubt(&self, poster: Poster) -> bool {
        self.in_doubt[poster as usize]
    }

    /// From here on the ports do not show which flush gets a report.
    pub fn end_session(&mut self) {
        self.in_doubt = [false; 2];
    }
}
