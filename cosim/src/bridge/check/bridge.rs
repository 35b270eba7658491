//! Lockstep for a whole `nvl_axi`: its link, and what `s_axi` may answer.

use anyhow::{Result, bail, ensure};
use rtl_gen::Config;

use super::senders::{Owner, Senders};
use super::{Attachment, Checker, News};
use crate::agents::{Burst, Bus, Cycle, Data, OKAY, WriteBeat, WriteResponse};
use crate::bench::{Chip, LinkPins};
use crate::bridge::model::{Expected, Fate, Requester, Sighting};
use crate::sim::Port;

/// Accesses this near to `peer_reset` may fall on either side of it.
const BOUNDARY_CLOCKS: u64 = 4;

pub(crate) struct BridgeChecker {
    pub link: Attachment<Owner>,
    pub senders: Senders,
    /// `signals_in` and `signals_out`, once they have been looked up.
    signal_pins: Option<[Port; 2]>,
    /// An access can wait in the width conversion, or for its turn with the bridge's own, while a
    /// session ends or before one begins.
    has_queue: bool,
    /// A beat that was taken before its address, which only the latter allows.
    early_beat: Option<WriteBeat>,
    takes_turns: bool,
    now: u64,
    session_ended_at: u64,
}

impl Checker for BridgeChecker {
    type Owner = Owner;

    fn new(config: &Config) -> Self {
        let axi = config.axi();
        let takes_turns = axi.operations() || axi.doorbells() || axi.copy_engine();
        Self {
            link: Attachment::new(config),
            senders: Senders::new(config),
            signal_pins: None,
            has_queue: takes_turns || Bus::of(config) != Bus::of_bridge(config),
            early_beat: None,
            takes_turns,
            now: BOUNDARY_CLOCKS,
            session_ended_at: 0,
        }
    }

    fn links(&self) -> impl Iterator<Item = &Attachment<Owner>> {
        [&self.link].into_iter()
    }

    fn links_mut(&mut self) -> impl Iterator<Item = &mut Attachment<Owner>> {
        [&mut self.link].into_iter()
    }

    fn is_at_rest(&self) -> bool {
        let Senders {
            client, signals, ..
        } = &self.senders;
        client.is_idle()
            && signals.is_idle(self.link.session.agreed().signals)
            && self.link.is_at_rest()
    }

    fn clock(&mut self, chip: &Chip, s_axi: &Cycle, m_axi: &[Cycle]) -> Result<()> {
        self.now += 1;
        self.check_link(chip.pins(0), &m_axi[0])?;
        self.check_signals(chip)?;
        self.check_s_axi(s_axi)
    }

    fn follow_m_axi(&mut self, _: usize, transfers: &Cycle) -> Result<()> {
        let partners = self.senders.partners_part(transfers, self.link.edition)?;
        self.link.target.follow_converted(&partners)
    }

    fn due_burst(&self, _: usize, seen: Sighting) -> Option<Burst> {
        let partners = self.link.target.due_burst(seen);
        partners.or_else(|| self.senders.copies.movers.due_burst(seen))
    }
}

impl Requester for BridgeChecker {
    fn follow_s_axi(&mut self, transfers: &Cycle) -> Result<()> {
        self.check_s_axi(transfers)
    }

    fn due_read(&self, id: u16) -> Option<(Data, u8)> {
        self.senders.client.due_read(id)
    }

    fn due_write(&self, id: u16) -> Result<Expected<WriteResponse>> {
        self.senders.client.expected_write(id)
    }
}

impl BridgeChecker {
    /// Drops the accesses that a reset is about to abandon.
    pub fn forget_accesses(&mut self) {
        self.senders.reset();
        self.early_beat = None;
    }

    /// The least and the most accesses that the end has aborted since the last call.
    pub fn take_aborted(&mut self) -> [u32; 2] {
        let [least, most] = std::mem::take(&mut self.senders.client.aborted);
        let is_open = std::mem::take(&mut self.senders.may_have_aborted);
        [least, if is_open { u32::MAX } else { most }]
    }

    fn check_link(&mut self, pins: LinkPins, m_axi: &Cycle) -> Result<()> {
        let Self { link, senders, .. } = self;
        let partners = senders.partners_part(m_axi, link.edition)?;
        for &(offset, value) in pins.writes {
            senders.write(offset, value, &link.session);
        }
        if link.clock(pins, &partners)? {
            self.session_ended_at = self.now;
            senders.end_session(if self.has_queue {
                0
            } else {
                self.now - BOUNDARY_CLOCKS
            });
        }
        if link.session.may_restart_now() || self.has_queue && link.session.may_have_timed_out() {
            senders.client.endanger();
        }
        if link.session.may_have_timed_out() || self.now <= self.session_ended_at + BOUNDARY_CLOCKS
        {
            senders.endanger_own();
        }
        if link.target.is_suspended() {
            senders.copies.endanger_locally();
        }
        while let Some(news) = link.next_news()? {
            match news {
                News::Request(message) => senders.send(&message, &mut link.session)?,
                News::Response(message) => senders.receive(&message, &mut link.session),
                News::Notice(message) => {
                    senders.notify(&message, &link.session, link.target.is_open())?
                }
            }
        }
        Ok(())
    }

    fn check_signals(&mut self, chip: &Chip) -> Result<()> {
        if !self.link.target.capabilities.signals {
            return Ok(());
        }
        let model = &chip.model;
        let pins = match self.signal_pins {
            Some(pins) => pins,
            None => *self
                .signal_pins
                .insert([model.port("signals_in")?, model.port("signals_out")?]),
        };
        let [input, output] = pins.map(|pin| model.get(pin) as u32);
        self.senders
            .signals
            .clock(input, output, self.link.session.is_online())
    }

    fn check_s_axi(&mut self, Cycle { aw, w, b, ar, r }: &Cycle) -> Result<()> {
        for (burst, is_read) in [(ar.taken(), true), (aw.taken(), false)] {
            if let Some(burst) = burst {
                let fate = self.fate_of_new_access()?;
                self.senders.client.accept(burst, is_read, fate, self.now);
            }
        }
        for beat in self.early_beat.take().into_iter().chain(w.taken()) {
            if self.takes_turns && self.early_beat.is_none() && !self.senders.client.lacks_beats() {
                self.early_beat = Some(beat);
            } else {
                self.senders.client.accept_beat(beat)?;
            }
        }
        if let Some(beat) = r.taken() {
            self.senders.client.answer_read(beat)?;
        }
        if let Some(response) = b.first_offer() {
            let must_fail = self.senders.client.is_next_write_lost(response.id)
                && self.now > self.session_ended_at + BOUNDARY_CLOCKS;
            ensure!(
                !must_fail || response.status != OKAY,
                "transaction layer: a write of an old session gets OKAY"
            );
        }

        if let Some(response) = b.taken() {
            self.senders
                .client
                .expected_write(response.id)?
                .check_write(&response)?;
            self.senders.client.answer_write(response)?;
        }
        Ok(())
    }

    fn fate_of_new_access(&self) -> Result<Fate> {
        let session = &self.link.session;
        if session.may_have_timed_out() || self.now <= self.session_ended_at + BOUNDARY_CLOCKS {
            Ok(Fate::AtRisk)
        } else if session.is_online() || self.has_queue {
            Ok(Fate::Live)
        } else {
            bail!("transaction layer: an access is accepted while the requester is offline")
        }
    }
}
