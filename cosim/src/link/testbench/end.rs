//! Either kind of link end, as the test bench sees it.

use std::fmt;

use anyhow::Result;

use super::flow::Flow;
use super::rtl_end::RtlEnd;
use crate::bench::{Arrival, Device, Timeline, Words};
use crate::link::partner::Partner;

pub(super) enum End {
    Rtl(Box<RtlEnd>),
    Model(Box<Partner>),
}

impl End {
    pub fn is_up(&self) -> bool {
        match self {
            Self::Rtl(end) => end.chip.is_up(0),
            Self::Model(partner) => partner.is_up(),
        }
    }

    pub fn buffer_flits(&self) -> u64 {
        match self {
            Self::Rtl(end) => end.chip.config().rx_buffer_flits().into(),
            Self::Model(partner) => partner.params.rx_buffer_flits as u64,
        }
    }

    /// Whether it has nothing to do, and holds credits for so many `flits` on every VC.
    pub fn is_at_rest(&self, flits: u64) -> bool {
        match self {
            Self::Rtl(end) if !end.checker.in_lockstep => end.streams_are_idle(),
            Self::Rtl(end) => end.streams_are_idle() && end.checker.is_at_rest(flits),
            Self::Model(partner) => {
                let credits = flits / partner.params.packing.row_flits as u64;
                partner.is_at_rest()
                    && (0..partner.params.vcs).all(|vc| partner.credits(vc) == credits)
            }
        }
    }

    /// `rises` says whether its `clk` does. `routes` are the indices of its outgoing and its incoming flow.
    pub fn edge(
        &mut self,
        timeline: &Timeline,
        rises: bool,
        flows: &mut [Flow; 2],
        routes: [usize; 2],
    ) -> Result<()> {
        let partner = match self {
            Self::Rtl(end) => return end.edge(timeline, flows, routes),
            Self::Model(partner) if rises => partner,
            Self::Model(_) => return Ok(()),
        };
        let [outgoing, incoming] = routes;
        if partner.clock() {
            flows[outgoing].sender_restarted();
        }
        for vc in 0..partner.params.vcs {
            if partner.queue(vc).is_none() && !flows[outgoing].source_pauses(vc, false) {
                *partner.queue(vc) = flows[outgoing].next_packet(vc);
                partner
                    .queue(vc)
                    .iter()
                    .for_each(|packet| flows[outgoing].accepted(packet));
            }
            if !flows[incoming].sink_stalls(vc)
                && let Some(packet) = partner.deliver(vc)
            {
                flows[incoming].deliver(&packet)?;
            }
        }
        Ok(())
    }
}

impl Device for Partner {
    fn lane_tx(&self, _: usize) -> Words {
        self.lane_tx()
    }

    fn arrive(&mut self, _: usize, arrival: Arrival) {
        (0..arrival.edges).for_each(|_| self.receive(&arrival.word));
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Rtl(end) => end.checker.fmt(f),
            Self::Model(partner) => partner.fmt(f),
        }
    }
}
