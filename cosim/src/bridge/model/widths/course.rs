//! Which bytes of a port's beats are in which of the bridge's.

use std::collections::VecDeque;

use crate::agents::{Burst, Bus, Data};

/// Where a beat of the port and one of the bridge meet. One of the two is just this.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub address: u64,
    /// On the bridge's bus.
    pub lanes: u64,
    pub begins_bridge_beat: bool,
    pub ends_bridge_beat: bool,
    pub ends_bridge_burst: bool,
    pub ends_port_beat: bool,
}

/// What is left of some bursts of the port and those of the bridge over the same addresses.
#[derive(Debug)]
pub(super) struct Course(VecDeque<Step>);

#[derive(Clone, Copy)]
struct Beat {
    first: u64,
    last: u64,
    ends_burst: bool,
}

fn beats(bursts: &[Burst]) -> impl Iterator<Item = Beat> {
    bursts.iter().flat_map(|burst| {
        (0..burst.beats).map(|beat| Beat {
            first: burst.beat_address(beat),
            last: burst.beat_address(beat) | (burst.beat_bytes() - 1),
            ends_burst: beat + 1 == burst.beats,
        })
    })
}

impl Course {
    /// `bus` is the bridge's.
    pub fn new(port: &[Burst], bridge: &[Burst], bus: Bus) -> Self {
        let port_is_finer = port[0].size < bridge[0].size;
        let (fine, coarse) = if port_is_finer {
            (port, bridge)
        } else {
            (bridge, port)
        };
        let (mut fine, mut steps) = (beats(fine).peekable(), VecDeque::new());
        for outer in beats(coarse) {
            let (mut is_first, mut is_last) = (true, false);
            while !is_last && let Some(inner) = fine.next() {
                let follows = |next: &Beat| next.first > inner.last && next.last <= outer.last;
                is_last = !fine.peek().is_some_and(follows);
                let ends_bridge_beat = is_last || !port_is_finer;
                let bridge_beat = if port_is_finer { outer } else { inner };
                let [first, last] = [inner.first, inner.last].map(|it| it % bus.bytes());
                steps.push_back(Step {
                    address: inner.first,
                    lanes: u64::MAX << first & u64::MAX >> (63 - last),
                    begins_bridge_beat: is_first || !port_is_finer,
                    ends_bridge_beat,
                    ends_bridge_burst: ends_bridge_beat && bridge_beat.ends_burst,
                    ends_port_beat: is_last || port_is_finer,
                });
                is_first = false;
            }
        }
        Self(steps)
    }

    /// The steps of the port's next beat.
    pub fn next_beat(&mut self) -> Vec<Step> {
        let count = self.0.iter().position(|step| step.ends_port_beat);
        self.0.drain(..count.map_or(0, |it| it + 1)).collect()
    }

    pub fn is_over(&self) -> bool {
        self.0.is_empty()
    }
}

impl Step {
    /// Puts some `lanes` of `part` into the bridge's beat. The first part fills all of it.
    pub fn gather(&self, beat: &mut Data, part: Data, lanes: u64) {
        *beat = match self.begins_bridge_beat {
            true => part,
            false => beat.merged(part, lanes),
        };
    }
}
