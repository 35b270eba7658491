//! Describes a checker's state, for mismatch and hang reports.

use std::fmt;

use anyhow::{Error, anyhow};

use super::WireChecker;

impl WireChecker {
    pub(super) fn report(&self, violation: &Error) -> Error {
        anyhow!(
            "mismatch at clock {}, {violation}\n{self}\n  flits sent before it:\n{}  flits received:\n{}",
            self.now,
            self.sent,
            self.received.to_string().trim_end()
        )
    }
}

impl fmt::Display for WireChecker {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let link = if self.link.up { "up" } else { "down" };
        writeln!(f, "  link:     {link} since clock {}", self.link.since)?;
        if !self.link.up {
            writeln!(f, "  sends:    {:?}", self.handshake.sent)?;
            // The model deskews any cable, so only the RTL can say whether it hears this.
            writeln!(f, "  is sent:  {:?}", self.phy.message())?;
        }
        let framing = if self.is_hunting() {
            "hunting"
        } else {
            "in frame"
        };
        let credits: Vec<_> = (0..self.params.vcs).map(|vc| self.credits(vc)).collect();
        writeln!(f, "  sender:   {}, credits {credits:?}", self.sender)?;
        write!(
            f,
            "  receiver: {framing}, expects {}",
            self.reception.receiver.expected()
        )?;
        if let Some(streams) = &self.streams {
            let to_send: Vec<_> = streams
                .sources
                .iter()
                .map(|source| source.packets())
                .collect();
            let to_deliver: Vec<_> = streams.sinks.iter().map(|sink| sink.packets()).collect();
            write!(
                f,
                "\n  packets:  {to_send:?} to send, {to_deliver:?} to deliver"
            )?;
        }
        Ok(())
    }
}
