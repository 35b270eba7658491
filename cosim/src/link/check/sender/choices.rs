//! Checks what a sender chooses between replays: an idle, a credit packet, or a VC's packet.

use anyhow::{Context, Result, bail, ensure};

use super::{IDLES_AFTER_REPLAY, SenderCheck, Surroundings};
use crate::link::model::header::{Header, Kind};
use crate::link::model::packet::Packet;
use crate::link::model::{MAX_PAYLOAD_FLITS, REPLAY_RESERVE_BEATS};

impl SenderCheck {
    pub(super) fn check_idle(&mut self, end: &Surroundings) -> Result<()> {
        if self.idles_allowed > 0 {
            self.idles_allowed -= 1;
        } else if end.settled {
            ensure!(
                self.position == self.next_new,
                "data link: an idle is sent in mid-replay"
            );
            self.maybe_hidden = 0;
            if self.surely_may_start(end) {
                let ready = self.surely_ready(end);
                ensure!(
                    ready == 0,
                    "VC: an idle is sent although VC {} is ready",
                    ready.ilog2()
                );
                self.payments.check_none_is_due(end.now)?;
            }
        }
        Ok(())
    }

    fn surely_may_start(&self, end: &Surroundings) -> bool {
        let outstanding = self.next_new.since(*self.acks.certain());
        !end.controls.sleep && outstanding + REPLAY_RESERVE_BEATS < end.params.replay_beats()
    }

    /// A mask of the VCs that the RTL must know to be ready.
    fn surely_ready(&self, end: &Surroundings) -> u8 {
        let granted = &end.reception.usable.certain().credits;
        let sources = end
            .streams
            .iter()
            .flat_map(|streams| streams.sources.iter().enumerate());
        sources
            .filter(|&(vc, source)| {
                granted[vc] >= self.spent[vc] + self.packing.credits_to_start()
                    && end.is_calm
                    && source.is_surely_waiting(end.round)
            })
            .fold(0, |mask, (vc, _)| mask | 1 << vc)
    }

    pub(super) fn new_header(&mut self, actual: &Header, end: &mut Surroundings) -> Result<Header> {
        let timely = end.settled && self.maybe_hidden == 0;
        self.idles_allowed = if self.maybe_hidden > 0 {
            IDLES_AFTER_REPLAY
        } else {
            0
        };
        ensure!(
            !(timely && end.controls.sleep),
            "data link: a packet starts on the way to sleep"
        );
        ensure!(
            self.outstanding() + self.packing.beats(actual.length.into())
                <= end.params.replay_beats(),
            "data link: a packet starts with {} beats outstanding",
            self.outstanding()
        );
        ensure!(
            usize::from(actual.length) <= MAX_PAYLOAD_FLITS,
            "data link: a header has the length {}",
            actual.length
        );
        let mut header = Header {
            kind: actual.kind,
            ..Header::default()
        };
        if actual.credits > 0 {
            let vc = usize::from(actual.credit_vc);
            ensure!(
                vc < end.params.vcs,
                "VC: credits are returned for VC {vc}, which does not exist"
            );
            let freed = match &end.streams {
                Some(streams) => streams.sinks[vc].freed_at_most(),
                None => {
                    end.params.rx_buffer_beats() as i64
                        + end.reception.usable.newest().beats[vc] as i64
                }
            };
            self.payments.pay(end.now, actual, freed, timely)?;
            (header.credit_vc, header.credits) = (actual.credit_vc, actual.credits);
        } else if actual.kind == Kind::Credit {
            bail!("VC: a credit packet returns nothing");
        } else if timely {
            self.payments.check_none_is_due(end.now)?;
        }
        let ready = if timely { self.surely_ready(end) } else { 0 };
        if actual.kind == Kind::Packet {
            header.length = self.new_packet(actual, ready, end)?;
            (header.vc, header.user) = (actual.vc, self.newest_packet.user());
        } else {
            ensure!(
                ready == 0,
                "VC: a credit packet is sent although VC {} is ready",
                ready.ilog2()
            );
        }
        (self.newest_number, self.newest_flits) = (self.position, header.flits());
        self.unsent_flits = header.flits();
        Ok(header)
    }

    /// Checks that the packet may start, and returns its length.
    fn new_packet(&mut self, actual: &Header, ready: u8, end: &mut Surroundings) -> Result<u8> {
        let vc = usize::from(actual.vc);
        ensure!(
            vc < end.params.vcs,
            "VC: a packet is sent on VC {vc}, which does not exist"
        );
        self.arbiter.check(end.params.policy, vc, ready)?;
        let flits = match &mut end.streams {
            Some(streams) => {
                self.newest_packet = streams.sources[vc]
                    .pop()
                    .with_context(|| format!("VC: a packet is sent on VC {vc}, which has none"))?;
                self.newest_packet.flits()
            }
            None => {
                self.newest_packet = Packet::new(vc, actual.user, &[]);
                actual.flits()
            }
        };
        let credits = end.reception.usable.newest().credits[vc] - self.spent[vc];
        let beats = self.packing.beats(flits - 1) as u64;
        ensure!(
            beats <= credits,
            "VC: a packet of {flits} flits starts on VC {vc}, which has {credits} credits"
        );
        self.spent[vc] += beats;
        self.arbiter
            .packet_sent(end.params, vc, beats, end.controls.weights[vc]);
        end.tally.counts.tx_packets += 1;
        end.tally.counts.tx_flits += flits as u64;
        Ok(flits as u8 - 1)
    }
}
