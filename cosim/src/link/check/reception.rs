//! What an end has received: at most, by the model's count, and at least, by the RTL's deadlines.

use anyhow::{Result, ensure};

use super::lagging::Lagging;
use super::receive_clocks;
use crate::link::model::MAX_VCS;
use crate::link::model::header::{Header, Kind, Seq};
use crate::link::model::params::Params;
use crate::link::model::receiver::{Receiver, Verdict, Verified};
use crate::link::model::row::Packing;

/// The sum of all commits since the last restart.
#[derive(Clone, Copy, Default)]
pub(super) struct Ledger {
    pub expected: Seq,
    pub packets: u64,
    pub flits: u64,
    pub beats: [u64; MAX_VCS],
    pub credits: [u64; MAX_VCS],
}

pub(super) struct Reception {
    pub receiver: Receiver,
    /// It has been in frame since the end's closing frame began.
    pub has_framed: bool,
    /// Until this clock, a closing frame of the end may belong to data in which it has been in frame.
    /// Gears may show that frame only after the partner's markers, or even after the link has fallen.
    framed_until: u64,
    lag: u64,
    receive_clocks: u64,
    packing: Packing,
    /// As the ACKs that the end sends show it.
    pub acknowledged: Lagging<Ledger>,
    /// As the end's sender acts on it.
    pub usable: Lagging<Ledger>,
    hunting: Lagging<bool>,
}

impl Reception {
    pub fn new(params: &Params) -> Self {
        let receive_clocks = receive_clocks(params) + params.lag;
        Self {
            receiver: Receiver::new(params.vcs, params.packing),
            has_framed: false,
            framed_until: 0,
            lag: params.lag,
            receive_clocks,
            packing: params.packing,
            acknowledged: Lagging::new(Ledger::default(), receive_clocks),
            usable: Lagging::new(Ledger::default(), params.reaction()),
            hunting: Lagging::new(true, receive_clocks),
        }
    }

    pub fn take(&mut self, row: &[u128], offset: usize, now: u64) -> Verdict {
        let verdict = self.receiver.take(row, offset);
        if self.receiver.is_hunting() != *self.hunting.newest() {
            self.hunting.push(self.receiver.is_hunting(), now);
        }
        if let Verdict::Accepted(accepted) = &verdict {
            (self.has_framed, self.framed_until) = (true, u64::MAX);
            accepted
                .verified
                .iter()
                .flatten()
                .for_each(|packet| self.enter(packet, now));
        }
        verdict
    }

    fn enter(
        &mut self,
        &Verified {
            header,
            end,
            duplicate,
        }: &Verified,
        now: u64,
    ) {
        if duplicate {
            // If the RTL missed this packet as the link went down, it commits it now.
            self.acknowledged
                .confirm(now, |ledger| ledger.expected == end);
            self.usable.confirm(now, |ledger| ledger.expected == end);
            return;
        }
        let mut ledger = Ledger {
            expected: end,
            ..*self.usable.newest()
        };
        ledger.credits[usize::from(header.credit_vc)] += u64::from(header.credits);
        if header.kind == Kind::Packet {
            ledger.packets += 1;
            ledger.flits += header.flits() as u64;
            ledger.beats[usize::from(header.vc)] += self.packing.beats(header.length.into()) as u64;
        }
        self.acknowledged.push(ledger, now);
        self.usable.push(ledger, now);
    }

    pub fn advance(&mut self, now: u64) {
        self.acknowledged.advance(now);
        self.usable.advance(now);
        self.hunting.advance(now);
    }

    pub fn retrain(&mut self, now: u64) {
        self.receiver.retrain();
        self.framed_until = self.framed_until.min(now + self.lag);
        self.hunting.push(true, now);
    }

    /// What arrived last may or may not be taken in.
    pub fn doubt(&mut self) {
        self.acknowledged.doubt();
        self.usable.doubt();
        self.hunting.doubt();
    }

    pub fn data_begins(&mut self, now: u64) {
        self.has_framed = now < self.framed_until;
        self.hunting = Lagging::new(true, self.receive_clocks);
        if self.has_framed {
            self.hunting.push(false, now);
            self.hunting.push(self.receiver.is_hunting(), now);
        }
    }

    /// The commits that the RTL may lack.
    pub fn in_doubt(&self) -> Ledger {
        let (certain, newest) = (self.acknowledged.certain(), self.acknowledged.newest());
        Ledger {
            packets: newest.packets - certain.packets,
            flits: newest.flits - certain.flits,
            beats: std::array::from_fn(|vc| newest.beats[vc] - certain.beats[vc]),
            ..Ledger::default()
        }
    }

    /// Checks that a header tells the truth about the receiver, and is not stale.
    pub fn check_feedback(&mut self, header: &Header, may_be_deaf: bool) -> Result<()> {
        ensure!(
            self.acknowledged
                .observe(|ledger| ledger.expected == header.ack),
            "data link: ack is {}, but must be a packet boundary from {} to {}",
            header.ack,
            self.acknowledged.certain().expected,
            self.acknowledged.newest().expected
        );
        ensure!(
            header.hunting && may_be_deaf
                || self.hunting.observe(|&hunting| hunting == header.hunting),
            "data link: hunting is {}, but the bits that arrived leave the receiver {}",
            u8::from(header.hunting),
            if header.hunting {
                "in frame"
            } else {
                "hunting"
            }
        );
        Ok(())
    }
}
