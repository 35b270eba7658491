//! Fallback: how wide a link is, and which lanes carry it. Masks have a bit for each lane.

use super::geometry::Geometry;
use super::training::Message;
use crate::bench::Words;

/// `WIDTH_CONTROL`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct WidthControl {
    pub limit: usize,
    /// By the receiver's own numbers.
    pub avoid: u8,
    pub quiet: bool,
}

impl WidthControl {
    /// As it is after a reset.
    pub fn new(lanes: usize) -> Self {
        Self {
            limit: lanes,
            avoid: 0,
            quiet: false,
        }
    }

    /// The least `halvings` that the limit and the `usable` lanes allow. With none it is the most.
    pub fn halvings(&self, lanes: usize, usable: u8) -> u8 {
        let most = lanes.ilog2() as u8;
        let fits = |halvings: &u8| {
            let width = lanes >> halvings;
            width <= self.limit && (0..width).all(|j| carrier(usable, width, j).is_some())
        };
        (0..most).find(fits).unwrap_or(most)
    }
}

pub(crate) fn all_lanes(lanes: usize) -> u8 {
    u8::MAX >> (8 - lanes)
}

/// The lanes in a mask, from the lowest.
pub(crate) fn lanes_in(mask: u8) -> impl Iterator<Item = usize> + Clone {
    (0..8).filter(move |lane| mask >> lane & 1 == 1)
}

pub(crate) fn mask_of(lanes: impl Iterator<Item = usize>) -> u8 {
    lanes.fold(0, |mask, lane| mask | 1 << lane)
}

/// The same lanes by the numbers that they have at the other end of the cable.
pub(crate) fn renumbered(mask: u8, lanes: usize, reversed: bool) -> u8 {
    match reversed {
        true => mask.reverse_bits() >> (8 - lanes),
        false => mask,
    }
}

/// The lane from which a receiver takes lane `j` of a link with `width` lanes.
fn carrier(usable: u8, width: usize, j: usize) -> Option<usize> {
    lanes_in(usable).find(|lane| lane % width == j)
}

/// One direction of a link that has trained. Lanes have the sender's numbers.
#[derive(Clone, Copy)]
pub(crate) struct Width {
    /// That of the data.
    pub geometry: Geometry,
    /// The lanes that the receiver found sound.
    pub usable: u8,
}

impl Width {
    pub fn full(geometry: Geometry) -> Self {
        let usable = all_lanes(geometry.lanes);
        Self { geometry, usable }
    }

    /// What the two ends of a cable of `geometry` settle on with these messages.
    pub fn agreed(geometry: Geometry, sender: &Message, receiver: &Message) -> Self {
        if !(sender.falls_back && receiver.falls_back) {
            return Self::full(geometry);
        }
        let lanes = geometry.lanes >> sender.halvings.max(receiver.halvings);
        Self {
            geometry: geometry.narrowed(lanes.max(1)),
            usable: receiver.usable & all_lanes(geometry.lanes),
        }
    }

    /// The lane from which the receiver takes lane `j` of the data.
    pub fn carrier(&self, j: usize) -> usize {
        carrier(self.usable, self.geometry.lanes, j).unwrap_or(j)
    }

    pub fn used(&self) -> u8 {
        mask_of((0..self.geometry.lanes).map(|j| self.carrier(j)))
    }

    /// The bus of a cable of `all` lanes that carries a bus of the data.
    pub fn spread(&self, all: &Geometry, bus: Words, quiet: bool) -> Words {
        let narrow = &self.geometry;
        if narrow.lanes == all.lanes {
            return bus;
        }
        let driven = if quiet { self.used() } else { u8::MAX };
        all.bus(|lane| bus[lane % narrow.lanes] * u64::from(driven >> lane & 1))
    }

    /// The bus of the data that a bus of all lanes carries.
    pub fn pick(&self, all: &Geometry, bus: Words) -> Words {
        if self.geometry.lanes == all.lanes {
            return bus;
        }
        self.geometry.bus(|j| bus[self.carrier(j)])
    }
}

#[test]
fn the_width_follows_the_manual_s_table() {
    let control = WidthControl::new(8);
    for bad in 0..u8::MAX {
        let expected = match bad {
            0 => 8,
            _ if bad & bad >> 4 == 0 => 4,
            _ if bad & 0x55 != 0x55 && bad & 0xAA != 0xAA => 2,
            _ => 1,
        };
        assert_eq!(8 >> control.halvings(8, !bad), expected, "{bad:#010b}");
    }
    let limited = |limit| 8 >> WidthControl { limit, ..control }.halvings(8, u8::MAX);
    assert_eq!([0, 1, 2, 3, 7, 8, 15].map(limited), [1, 1, 2, 2, 4, 8, 8]);
}
