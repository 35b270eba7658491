//! A packet's beats on `s_axis` and `m_axis`.

use super::header::Header;
use super::packet::Packet;
use super::row::Packing;
use crate::agents::StreamBeat;

pub(crate) const FLIT_BYTES: usize = 16;
/// Where a wide link's `tuser` has the payload's flits, and the flag of a first packet.
const LENGTH_SHIFT: u32 = 72;
const FIRST_SHIFT: u32 = 77;

/// `tkeep` for so many flits.
pub(crate) fn keeping(flits: usize) -> u64 {
    ((1_u128 << (FLIT_BYTES * flits)) - 1) as u64
}

impl Packing {
    /// A beat as `m_axis` shows it, which suits `s_axis` too.
    #[inline]
    pub fn beat(self, packet: &Packet, index: usize) -> StreamBeat {
        if self.is_wide() {
            return self.wide_beat(packet, index);
        }
        let flit = match index.checked_sub(1) {
            Some(index) => packet.payload()[index],
            None => {
                let length = packet.payload().len() as u128;
                packet.user() << Header::USER_SHIFT
                    | length << Header::LENGTH_SHIFT
                    | u128::from(packet.is_first())
            }
        };
        StreamBeat {
            data: [flit, 0, 0, 0],
            keep: keeping(1),
            last: index + 1 == self.beats_of(packet),
            user: 0,
        }
    }

    fn wide_beat(self, packet: &Packet, index: usize) -> StreamBeat {
        let payload = packet.payload();
        let flits = payload
            .chunks(self.row_flits)
            .nth(index)
            .unwrap_or_default();
        let mut beat = StreamBeat {
            keep: keeping(flits.len()),
            last: index + 1 == self.beats_of(packet),
            ..StreamBeat::default()
        };
        beat.data[..flits.len()].copy_from_slice(flits);
        if index == 0 {
            let (length, is_first) = (payload.len() as u128, u128::from(packet.is_first()));
            beat.user = packet.user() | length << LENGTH_SHIFT | is_first << FIRST_SHIFT;
        }
        beat
    }

    /// What `m_axis` offers, with the signals that it lacks, or that mean nothing, as in [`Self::beat`].
    pub fn meaning(self, beat: &StreamBeat, is_first: bool) -> StreamBeat {
        StreamBeat {
            keep: if self.is_wide() {
                beat.keep
            } else {
                keeping(1)
            },
            user: if is_first { beat.user } else { 0 },
            ..*beat
        }
    }

    /// Adds a beat to `packet`, which a first one starts afresh. Returns false if it makes it too long.
    #[inline]
    pub fn add_beat(self, packet: &mut Packet, beat: &StreamBeat, is_first: bool) -> bool {
        if self.is_wide() {
            self.add_wide_beat(packet, beat, is_first)
        } else if is_first {
            packet.begin(beat.data[0] >> Header::USER_SHIFT, beat.data[0] & 1 == 1);
            true
        } else {
            packet.push(beat.data[0])
        }
    }

    fn add_wide_beat(self, packet: &mut Packet, beat: &StreamBeat, is_first: bool) -> bool {
        if is_first {
            packet.begin(beat.user, beat.user >> FIRST_SHIFT & 1 == 1);
        }
        let is_kept = |&flit: &usize| !beat.last || beat.keep >> (FLIT_BYTES * flit) & 1 == 1;
        let flits = (0..self.row_flits)
            .rfind(is_kept)
            .map_or(0, |highest| highest + 1);
        beat.data[..flits].iter().all(|&flit| packet.push(flit))
    }
}
