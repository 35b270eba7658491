//! The flits that an end last sent and received, decoded for people.

use std::collections::VecDeque;
use std::fmt;

use crate::link::model::header::Header;

/// Enough to show a whole run of markers, and what led to it.
const REPORTED_FLITS: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Header,
    ResentHeader,
    Payload,
    Slot,
    /// A header that failed its check.
    Rejected,
    /// Anything that arrives while the receiver hunts.
    Ignored,
}

#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub clock: u64,
    pub role: Role,
    pub flit: u128,
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let header = Header::decode(self.flit);
        match self.role {
            Role::Header => write!(f, "{header}"),
            Role::ResentHeader => write!(f, "{header} (resent)"),
            Role::Payload => write!(f, "  payload {:032x}", self.flit),
            Role::Slot => write!(f, "slot"),
            Role::Rejected => write!(f, "rejected: {header}"),
            Role::Ignored => write!(f, "ignored while hunting"),
        }
    }
}

#[derive(Default)]
pub(crate) struct Trace(VecDeque<Entry>);

impl Trace {
    pub(super) fn push(&mut self, clock: u64, role: Role, flit: u128) {
        if self.0.len() == REPORTED_FLITS {
            self.0.pop_front();
        }
        self.0.push_back(Entry { clock, role, flit });
    }

    pub fn last(&self) -> Option<&Entry> {
        self.0.back()
    }
}

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&condense(
            self.0.iter().map(|entry| (entry.clock, entry.to_string())),
        ))
    }
}

/// One line for each run of equal texts, with its first clock.
pub(crate) fn condense(texts: impl Iterator<Item = (u64, String)>) -> String {
    let texts: Vec<_> = texts.collect();
    let line = |run: &[(u64, String)]| match run {
        [(clock, text)] => format!("{clock:>10}  {text}\n"),
        _ => format!("{:>10}  {} (x{})\n", run[0].0, run[0].1, run.len()),
    };
    texts
        .chunk_by(|one, other| one.1 == other.1)
        .map(line)
        .collect()
}
