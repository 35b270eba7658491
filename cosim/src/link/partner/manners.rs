//! How a partner uses the freedom that the protocol gives it, and how it can break the rules.

use rand::prelude::*;

use crate::link::model::training::{Message, VERSION};

/// Timing and choices. Every value of the fields before `version` keeps to the protocol.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Manners {
    /// The chance of sending a packet, or paying credits, at each opportunity.
    pub eagerness: f64,
    /// The chance, at each header, that `ack` and `hunting` are brought up to date.
    pub freshness: f64,
    /// The chance, at each frame, that the message is brought up to date.
    pub responsiveness: f64,
    /// Whether payments are of any amount, instead of the largest.
    pub pays_in_parts: bool,
    /// Whether the fields that a receiver ignores are filled at random.
    pub fills_ignored_fields: bool,
    pub fast_retry: bool,
    /// Without one it is like the first release: it looks at no identity either.
    pub has_identity: bool,
    pub hold_clocks: u64,
    pub version: u8,
    pub acknowledges: bool,
    pub heeds_acks: bool,
    pub replays: bool,
    /// Whether padding that should be zero is random, as errors may leave it.
    pub spoils_padding: bool,
}

impl Manners {
    pub const PROMPT: Self = Self {
        eagerness: 1.0,
        freshness: 1.0,
        responsiveness: 1.0,
        pays_in_parts: false,
        fills_ignored_fields: false,
        fast_retry: true,
        has_identity: true,
        hold_clocks: 64,
        version: VERSION,
        acknowledges: true,
        heeds_acks: true,
        replays: true,
        spoils_padding: false,
    };

    /// A number for a new session.
    pub(super) fn nonce(&self, rng: &mut impl Rng) -> u32 {
        u32::from(self.has_identity) * rng.random_range(1..=u32::MAX)
    }

    pub fn random(rng: &mut impl Rng) -> Self {
        let mut chance = |least: f64| {
            if rng.random() {
                1.0
            } else {
                rng.random_range(least..1.0)
            }
        };
        Self {
            eagerness: chance(0.1),
            freshness: chance(0.05),
            responsiveness: chance(0.2),
            pays_in_parts: rng.random(),
            fills_ignored_fields: rng.random(),
            fast_retry: rng.random(),
            hold_clocks: rng.random_range(64..500),
            has_identity: rng.random(),
            ..Self::PROMPT
        }
    }
}

/// One deliberate breach of the protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mischief {
    /// Until the next restart, an idle's `ack` is this many beats later, modulo 4096, than it should be.
    AckOffBy(usize),
    /// The markers of one replay are this many beats later, modulo 4096, than they should be.
    MarkerOffBy(usize),
    /// It returns credits that it does not owe.
    ExtraCredits { vc: usize, credits: u64 },
    /// Once a packet lacks credits, it spends this many that it does not have.
    Overdraft { vc: usize, credits: u64 },
    /// It sends a packet on this VC.
    PacketOnVc(u8),
    /// It returns a credit for this VC.
    CreditForVc(u8),
    /// One header has this length, and a good CRC.
    Length(u8),
    /// One header has this bit of its CRC inverted.
    CrcBit(u32),
    /// Its next replay has only this many markers.
    FewMarkers(u8),
    /// In its next replay, the copy of each marker at this offset fails the CRC.
    SpoilMarkersAt(usize),
    /// This many rows, from a header on, fail the CRC. A replay follows them.
    Garble(u32),
}

/// What a partner sends in place of following the handshake.
#[derive(Clone, Copy)]
pub(crate) enum Script {
    /// Frames with this message, for ever.
    Say(Message),
    /// The closing frame, and then data.
    Close,
}
