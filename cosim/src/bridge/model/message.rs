//! Requests and responses as beats, and the packets of the link that carry them.

use std::fmt;

use super::{Field, REQUEST_VC};
use crate::agents::{Bus, Data};
use crate::link::Packet;

/// The most payload that a packet has.
pub(crate) const PACKET_FLITS: usize = 17;

/// A header, and the beats after it. On a narrow link it is a packet, and a beat is a flit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Message {
    pub vc: usize,
    /// The header's bits that the link carries for its user.
    pub user: u128,
    pub beats: Vec<Data>,
}

/// The whole beats of `bus` for which a packet has room.
pub(crate) fn packet_beats(bus: Bus) -> usize {
    PACKET_FLITS / bus.lines()
}

impl Message {
    pub fn new(vc: usize, user: u128, beats: &[Data]) -> Self {
        Self {
            vc,
            user: user & u128::MAX >> Field::USER_SHIFT,
            beats: beats.to_vec(),
        }
    }

    /// What one packet holds. Zeros fill a short last beat.
    pub fn of(packet: &Packet, bus: Bus) -> Self {
        let beat = |flits: &[u128]| {
            let mut beat = Data::ZERO;
            beat.0[..flits.len()].copy_from_slice(flits);
            beat
        };
        Self {
            vc: packet.vc(),
            user: packet.user(),
            beats: packet.payload().chunks(bus.lines()).map(beat).collect(),
        }
    }

    /// As one packet. A beat beyond [`packet_beats`] keeps only the flit for which there is room.
    pub fn packet(&self, bus: Bus) -> Packet {
        assert!(self.beats.len() <= PACKET_FLITS.div_ceil(bus.lines()));
        let flits = self.beats.iter().flat_map(|beat| &beat.0[..bus.lines()]);
        let flits: Vec<_> = flits.copied().take(PACKET_FLITS).collect();
        Packet::new(self.vc, self.user, &flits)
    }
}

/// Field by field and beat by beat.
impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        use Field as F;
        let fields: &[Field] = match self.vc {
            REQUEST_VC => &[
                F::KIND,
                F::AE,
                F::BE,
                F::SIZE,
                F::BURST,
                F::RESULT,
                F::LEN,
                F::TAG,
                F::LAST,
                F::FIRST,
                F::ADDRESS,
            ],
            _ => &[F::KIND, F::TAG, F::STATUS, F::BITS],
        };
        write!(f, "{:#020x}:", self.user)?;
        for field in fields {
            write!(f, " {}={:#x}", field.name, field.of(self))?;
        }
        let mut beats = self.beats.iter();
        beats.try_for_each(|beat| write!(f, "\n      {beat:?}"))
    }
}
