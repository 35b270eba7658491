//! The flits that an end last sent and received, decoded for people. Padding is left out.

use std::collections::VecDeque;
use std::fmt;

use super::WireChecker;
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
    pub offset: usize,
    pub flit: u128,
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let header = Header::decode(self.flit);
        if self.offset > 0 && self.role != Role::Payload {
            write!(f, "at offset {}: ", self.offset)?;
        }
        match self.role {
            Role::Header => write!(f, "{header}"),
            Role::ResentHeader => write!(f, "{header} (resent)"),
            Role::Payload => write!(f, "  payload {:032x}", self.flit),
            Role::Slot => write!(f, "slot"),
            Role::Rejected => write!(f, "REJECTS a header that reads: {header}"),
            Role::Ignored => write!(f, "ignored while hunting"),
        }
    }
}

#[derive(Default)]
pub(crate) struct Trace(VecDeque<Entry>);

impl Trace {
    pub(super) fn push(&mut self, clock: u64, role: Role, offset: usize, flit: u128) {
        if self.0.len() == REPORTED_FLITS {
            self.0.pop_front();
        }
        self.0.push_back(Entry {
            clock,
            role,
            offset,
            flit,
        });
    }

    /// The last flits, as far as they came in `clock`.
    pub fn at(&self, clock: u64) -> impl DoubleEndedIterator<Item = &Entry> {
        let recent = self.0.iter().rev().take_while(|entry| entry.clock == clock);
        self.0.range(self.0.len() - recent.count()..)
    }
}

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut transcript = Transcript::default();
        self.0.iter().for_each(|entry| transcript.push("", entry));
        transcript
            .lines
            .iter()
            .try_for_each(|line| writeln!(f, "{line}"))
    }
}

/// A flit, and how many equal ones followed it directly.
pub(crate) struct Line {
    pub clock: u64,
    pub source: String,
    pub text: String,
    pub flits: u64,
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:>10}  {}{}", self.clock, self.source, self.text)?;
        if self.flits > 1 {
            write!(f, " (x{})", self.flits)
        } else {
            Ok(())
        }
    }
}

/// Flits from several sources in order of time, with one line for each run of equal ones.
#[derive(Default)]
pub(crate) struct Transcript {
    pub lines: VecDeque<Line>,
}

impl Transcript {
    /// Adds what an end sent in the clock that was last checked, and any header that it rejected.
    pub fn record(&mut self, source: &str, checker: &WireChecker) {
        let clock = checker.now() - 1;
        let received = checker.received.at(clock);
        let rejected = received.filter(|entry| entry.role == Role::Rejected);
        for entry in rejected.chain(checker.sent.at(clock)) {
            self.push(source, entry);
        }
    }

    pub fn push(&mut self, source: &str, entry: &Entry) {
        let text = entry.to_string();
        match self.lines.iter_mut().rfind(|line| line.source == source) {
            Some(line) if line.text == text => line.flits += 1,
            _ => self.lines.push_back(Line {
                clock: entry.clock,
                source: source.into(),
                text,
                flits: 1,
            }),
        }
    }
}
