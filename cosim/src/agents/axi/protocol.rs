//! AXI4's rules between the channels of one port.

use std::collections::VecDeque;

use anyhow::{Context, Result, bail, ensure};

use super::burst::Burst;
use super::bus::{Bus, WriteBeat};
use super::port::Cycle;

#[derive(Default)]
pub(super) struct Protocol {
    /// Write bursts that lack beats, and how many the oldest has had.
    filling: VecDeque<Burst>,
    filled: usize,
    /// Beats that came before their address.
    early: VecDeque<WriteBeat>,
    /// The IDs of whole write bursts that have had no response.
    written: VecDeque<u16>,
    /// The ID of each read burst, and the beats that it still lacks.
    reading: VecDeque<(u16, usize)>,
}

impl Protocol {
    pub fn check(&mut self, bus: Bus, cycle: &Cycle) -> Result<()> {
        // Responses come first: none may be offered in the clock of what it answers.
        self.check_responses(cycle)?;
        for burst in [cycle.aw.offered, cycle.ar.offered].iter().flatten() {
            if let Some(fault) = burst.fault_on(bus) {
                bail!("{burst:x?} {fault}");
            }
        }
        self.reading
            .extend(cycle.ar.taken().map(|burst| (burst.id, burst.beats)));
        self.filling.extend(cycle.aw.taken());
        self.early.extend(cycle.w.taken());
        self.match_beats_with_bursts(bus)
    }

    fn check_responses(&mut self, cycle: &Cycle) -> Result<()> {
        if let Some(response) = cycle.b.offered {
            let place = self.written.iter().position(|&id| id == response.id);
            let place = place.with_context(|| format!("{response:x?} answers no whole write"))?;
            if cycle.b.ready {
                self.written.remove(place);
            }
        }
        if let Some(beat) = cycle.r.offered {
            let place = self.reading.iter().position(|&(id, _)| id == beat.id);
            let place = place.with_context(|| format!("{beat:x?} answers no read"))?;
            let lacking = &mut self.reading[place].1;
            ensure!(
                beat.last == (*lacking == 1),
                "{beat:x?} has a wrong RLAST: {lacking} were due"
            );
            *lacking -= usize::from(cycle.r.ready);
            if *lacking == 0 {
                self.reading.remove(place);
            }
        }
        Ok(())
    }

    fn match_beats_with_bursts(&mut self, bus: Bus) -> Result<()> {
        while let Some(&burst) = self.filling.front()
            && let Some(beat) = self.early.pop_front()
        {
            let index = self.filled;
            let stray = beat.strobes & !burst.lanes_on(bus, index);
            ensure!(
                stray == 0,
                "beat {index} of {burst:x?} has strobes {stray:#x} off its lanes"
            );
            ensure!(
                beat.last == (index + 1 == burst.beats),
                "beat {index} of {burst:x?} has a wrong WLAST"
            );
            self.filled += 1;
            if beat.last {
                self.filled = 0;
                self.filling.pop_front();
                self.written.push_back(burst.id);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::burst::WriteResponse;
    use super::super::bus::ReadBeat;
    use super::super::data::Data;
    use super::*;
    use crate::agents::channel::Handshake;

    #[test]
    fn broken_rules_of_axi_are_noticed() {
        let idle = Cycle::default();
        let aw = Cycle {
            aw: Handshake::of(Burst::covering(4, 12)),
            ..idle
        };
        let ar = Cycle {
            ar: Handshake::of(Burst::covering(0, 32)),
            ..idle
        };
        let w = |strobes, last| Cycle {
            w: Handshake::of(WriteBeat {
                data: Data::default(),
                strobes,
                last,
            }),
            ..idle
        };
        let b = Cycle {
            b: Handshake::of(WriteResponse::default()),
            ..idle
        };
        let r = |id, last| Cycle {
            r: Handshake::of(ReadBeat {
                id,
                last,
                ..ReadBeat::default()
            }),
            ..idle
        };
        let verdict = |cycles: &[Cycle]| {
            let mut protocol = Protocol::default();
            let checked = cycles
                .iter()
                .try_for_each(|cycle| protocol.check(Bus::LINE, cycle));
            checked.map_or_else(|error| error.to_string(), |()| "legal".into())
        };
        assert_eq!(
            verdict(&[w(0xFFF0, true), aw, b, ar, r(0, false), r(0, true)]),
            "legal"
        );
        assert!(verdict(&[aw, b]).contains("no whole write"));
        assert!(verdict(&[aw, w(0xFFF8, true)]).contains("off its lanes"));
        assert!(verdict(&[w(0, false), aw]).contains("WLAST"));
        assert!(verdict(&[ar, r(0, true)]).contains("RLAST"));
        assert!(verdict(&[ar, r(1, false)]).contains("no read"));
    }
}
