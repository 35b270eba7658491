//! How the beats of a frame change between streams of two widths, from `docs/bus-widths.md`.

use crate::agents::{BUS_BYTES, Beat, Bus, Data, Payload, byte_mask};

/// A beat of a stream of any width.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct PortBeat {
    pub data: Data,
    pub keep: u64,
    pub last: bool,
    pub user: bool,
}

impl Payload<7> for PortBeat {
    const SIGNALS: [&'static str; 7] = ["data", "data", "data", "data", "keep", "last", "user"];
    const OPTIONAL: &[&str] = &["keep", "user"];

    fn pack(&self) -> [u128; 7] {
        let Data([a, b, c, d]) = self.data;
        [
            a,
            b,
            c,
            d,
            self.keep.into(),
            self.last.into(),
            self.user.into(),
        ]
    }

    fn unpack([data @ .., keep, last, user]: [u128; 7]) -> Self {
        Self {
            data: Data(data),
            keep: keep as u64,
            last: last != 0,
            user: user != 0,
        }
    }
}

impl From<Beat> for PortBeat {
    fn from(
        Beat {
            data,
            keep,
            last,
            user,
        }: Beat,
    ) -> Self {
        Self {
            data: Data([data, 0, 0, 0]),
            keep: keep.into(),
            last,
            user,
        }
    }
}

/// TKEEP of a full beat.
pub(super) fn all_lanes(bus: Bus) -> u64 {
    u64::MAX >> (u64::from(u64::BITS) - bus.bytes())
}

impl PortBeat {
    /// Takes the bytes of the `narrow` bus's width at `from` in `source`, and keeps them at `to`.
    fn put(&mut self, to: u64, source: &Self, from: u64, narrow: Bus) {
        let keep = source.keep >> from & all_lanes(narrow);
        let bytes = source.data.0[(from / BUS_BYTES) as usize] >> (8 * (from % BUS_BYTES));
        self.data.0[(to / BUS_BYTES) as usize] |=
            (bytes & byte_mask(keep as u16)) << (8 * (to % BUS_BYTES));
        self.keep |= keep << to;
    }
}

/// The 16-byte beats that the beats on `bus` become.
pub(super) fn to_flits(beats: &[PortBeat], bus: Bus) -> Vec<Beat> {
    let flit = |PortBeat {
                    data,
                    keep,
                    last,
                    user,
                }| Beat {
        data: data.0[0],
        keep: keep as u16,
        last,
        user,
    };
    convert(beats, bus, Bus::BRIDGE)
        .into_iter()
        .map(flit)
        .collect()
}

/// The other way round.
pub(super) fn from_flits(flits: &[Beat], bus: Bus) -> Vec<PortBeat> {
    let beats: Vec<_> = flits.iter().copied().map(PortBeat::from).collect();
    convert(&beats, Bus::BRIDGE, bus)
}

fn convert(beats: &[PortBeat], from: Bus, to: Bus) -> Vec<PortBeat> {
    match from < to {
        true => widen(beats, from, to),
        false => beats.iter().flat_map(|beat| slices(beat, to)).collect(),
    }
}

fn slices(beat: &PortBeat, narrow: Bus) -> impl Iterator<Item = PortBeat> {
    let highest = u64::from(beat.keep.checked_ilog2().unwrap_or(0));
    (0..=highest)
        .step_by(narrow.bytes() as usize)
        .map(move |lowest| {
            let mut slice = PortBeat {
                last: beat.last && lowest + narrow.bytes() > highest,
                user: beat.user,
                ..PortBeat::default()
            };
            slice.put(0, beat, lowest, narrow);
            slice
        })
}

/// A beat that is neither full nor ended is left out.
fn widen(beats: &[PortBeat], narrow: Bus, wide: Bus) -> Vec<PortBeat> {
    let (mut whole, mut open, mut filled) = (Vec::new(), PortBeat::default(), 0);
    for beat in beats {
        if beat.user && filled > 0 {
            whole.push(std::mem::take(&mut open));
            filled = 0;
        }
        open.put(filled, beat, 0, narrow);
        (open.last, open.user) = (beat.last, beat.user);
        filled += narrow.bytes();
        if filled == wide.bytes() || beat.last || beat.keep != all_lanes(narrow) {
            whole.push(std::mem::take(&mut open));
            filled = 0;
        }
    }
    whole
}
