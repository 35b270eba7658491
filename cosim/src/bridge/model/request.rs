//! Requests, and their form on the wire.

use super::{Field, MOST_BEATS_WITH_HOLES, REQUEST_VC};
use crate::agents::{BUS_BYTES, Burst, Bus, FIXED, INCR, Operation, WRAP, WriteBeat, byte_mask};
use crate::link::Packet;

/// Address bits from this one up travel in the extension.
const EXTENSION_SHIFT: u32 = 40;
/// The `kind` of the packet that has the strobes of the write after it.
pub(crate) const ENABLES: u8 = 6;
/// The values of `size` that stand for wide beats.
const WIDE_SIZES: [u8; 2] = [5, 6];
/// AWBURST, for each value of a write's `burst`.
const WRITE_BURSTS: [u8; 4] = [INCR, FIXED, WRAP, 3];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Read = 1,
    Write,
    Posted,
    Flush,
    Atomic,
}

impl Kind {
    pub const ALL: [Self; 5] = [
        Self::Read,
        Self::Write,
        Self::Posted,
        Self::Flush,
        Self::Atomic,
    ];

    pub fn of(packet: &Packet) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|&kind| kind as u64 == Field::KIND.of(packet))
    }

    /// Reads have tags and an extension of their own, and all other kinds share a second set.
    pub fn group(self) -> usize {
        usize::from(self != Self::Read)
    }

    pub fn has_strobes(self) -> bool {
        matches!(self, Self::Write | Self::Posted)
    }

    pub fn may_be_streamed(self) -> bool {
        self.has_strobes() || self == Self::Read
    }

    fn has_data(self) -> bool {
        self.has_strobes() || self == Self::Atomic
    }
}

/// What a request's `tag` holds.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Tag {
    Count(u8),
    Stream(u8),
}

impl Tag {
    pub fn value(self) -> u8 {
        let (Self::Count(value) | Self::Stream(value)) = self;
        value
    }
}

/// What earlier packets say about the next request.
#[derive(Clone, Copy, Default)]
pub(crate) struct Extensions {
    /// The last AE flit of each group in this session.
    flits: [Option<u128>; 2],
    /// The flits of the last packet, if that was ENABLES.
    pub enables: Option<[u128; 2]>,
}

impl Extensions {
    /// Takes in `packet` and returns true, if it is a well-framed ENABLES.
    pub fn take_enables(&mut self, packet: &Packet) -> bool {
        let is_enables = Field::KIND.of(packet) == u64::from(ENABLES)
            && Field::AE.of(packet) + Field::BE.of(packet) == 0;
        let flits = packet.payload().try_into().ok().filter(|_| is_enables);
        self.enables = flits.or(self.enables);
        flits.is_some()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub kind: Kind,
    pub burst: Burst,
    pub beats: Vec<WriteBeat>,
}

impl Request {
    fn extension(&self) -> u128 {
        let Burst {
            address,
            cache,
            prot,
            qos,
            ..
        } = self.burst;
        let [cache, prot, qos] = [cache, prot, qos].map(u128::from);
        u128::from(address >> EXTENSION_SHIFT) | cache << 24 | prot << 28 | qos << 31
    }

    fn has_holes(&self) -> bool {
        self.kind.has_strobes() && solid_ends(&self.burst, &self.beats).is_none()
    }

    fn enable_flits(&self) -> Vec<u128> {
        let add = |flit, beat: &WriteBeat| flit << 16 | u128::from(beat.strobes);
        let eights = self.beats.chunks(MOST_BEATS_WITH_HOLES);
        eights.map(|beats| beats.iter().rfold(0, add)).collect()
    }

    /// The ENABLES packet that must come right before it.
    pub fn announcement(&self) -> Option<Packet> {
        (self.has_holes() && self.beats.len() > MOST_BEATS_WITH_HOLES)
            .then(|| Packet::new(REQUEST_VC, Field::KIND.with(ENABLES), &self.enable_flits()))
    }

    pub fn encode(&self, tag: Tag, sticky: &mut Extensions) -> Packet {
        let Self { kind, burst, beats } = self;
        let mut user = Field::KIND.with(*kind as u8);
        let mut payload = Vec::new();
        let is_stream = matches!(tag, Tag::Stream(_));
        if is_stream || *kind != Kind::Posted {
            user |= Field::TAG.with(tag.value());
        }
        user |= Field::STREAMED.with(is_stream && kind.may_be_streamed());
        if *kind == Kind::Flush {
            return Packet::new(REQUEST_VC, user, &[]);
        }
        user |= Field::SIZE.with(burst.wide_size.unwrap_or(burst.size));
        user |= Field::ADDRESS.with(burst.address);
        user |= Field::LEN.with(burst.beats as u64 - 1);
        if sticky.flits[kind.group()].replace(self.extension()) != Some(self.extension()) {
            user |= Field::AE.with(true);
            payload.push(self.extension());
        }
        if kind.has_strobes() {
            let code = (0u8..).zip(WRITE_BURSTS).find(|it| it.1 == burst.kind);
            user |= Field::BURST.with(code.map_or(0, |it| it.0));
        }
        if *kind == Kind::Read {
            user |= Field::BURST.with(burst.kind);
        } else if *kind == Kind::Atomic {
            user |= Field::FIRST.with(burst.user);
            user |= Field::RESULT.with(burst.user & Operation::WITH_RESULT != 0);
        } else if let Some([first, last]) = solid_ends(burst, beats) {
            user |= Field::FIRST.with(first) | Field::LAST.with(last);
        } else {
            user |= Field::BE.with(true);
            if beats.len() <= MOST_BEATS_WITH_HOLES {
                payload.extend(self.enable_flits());
            }
        }
        let enabled = |beat: &WriteBeat| {
            if kind.has_strobes() {
                beat.strobes
            } else {
                u16::MAX
            }
        };
        payload.extend(
            beats
                .iter()
                .map(|beat| beat.data & byte_mask(enabled(beat))),
        );
        Packet::new(REQUEST_VC, user, &payload)
    }

    /// Returns `None`, and changes no extension, if the framing is broken.
    pub fn decode(packet: &Packet, sticky: &mut Extensions) -> Option<Self> {
        let announced = sticky.enables.take();
        let kind = Kind::of(packet)?;
        let [ae, be, len] =
            [Field::AE, Field::BE, Field::LEN].map(|field| field.of(packet) as usize);
        let data_flits = if kind.has_data() { len + 1 } else { 0 };
        let be_flits = be * usize::from(len < MOST_BEATS_WITH_HOLES);
        let is_broken = be == 1 && !kind.has_strobes()
            || be > be_flits && announced.is_none()
            || ae == 1 && kind == Kind::Flush
            || packet.payload().len() != ae + be_flits + data_flits;
        if is_broken {
            return None;
        }
        let payload = packet.payload();
        if ae == 1 {
            sticky.flits[kind.group()] = Some(payload[0]);
        }
        let extension = sticky.flits[kind.group()].unwrap_or(0);
        let [first, last] = [Field::FIRST, Field::LAST].map(|field| field.of(packet) as u8);
        let atomic_user = first | (Field::RESULT.of(packet) as u8 * Operation::WITH_RESULT);
        let mut burst = Burst {
            address: (extension as u64) << EXTENSION_SHIFT | Field::ADDRESS.of(packet),
            beats: len + 1,
            size: Field::SIZE.of(packet) as u8,
            kind: match kind {
                Kind::Read => Field::BURST.of(packet) as u8,
                Kind::Write | Kind::Posted => WRITE_BURSTS[Field::BURST.of(packet) as usize],
                Kind::Flush | Kind::Atomic => INCR,
            },
            cache: (extension >> 24 & 0xF) as u8,
            prot: (extension >> 28 & 0x7) as u8,
            qos: (extension >> 31 & 0xF) as u8,
            user: if kind == Kind::Atomic { atomic_user } else { 0 },
            ..Burst::default()
        };
        if kind.may_be_streamed() && burst.kind == INCR && WIDE_SIZES.contains(&burst.size) {
            (burst.wide_size, burst.size) = (Some(burst.size), Bus::BRIDGE.size);
        }
        let enables = |index: usize| {
            let flit = match announced {
                Some(flits) if be_flits == 0 => flits[index / MOST_BEATS_WITH_HOLES],
                _ => payload[ae],
            };
            (flit >> (16 * (index % MOST_BEATS_WITH_HOLES))) as u16
        };
        let strobes = |index: usize| match be {
            _ if burst.beat_bytes() > BUS_BYTES => 0,
            1 => enables(index) & burst.lanes(index),
            _ => between(&burst, index, [first, last]),
        };
        let beat = |(index, &data)| WriteBeat {
            data,
            strobes: strobes(index),
            last: index == len,
        };
        let beats = payload[ae + be_flits..]
            .iter()
            .enumerate()
            .map(beat)
            .collect();
        Some(Self { kind, burst, beats })
    }
}

/// The strobes of one beat of a write without BE.
fn between(burst: &Burst, index: usize, [first, last]: [u8; 2]) -> u16 {
    let from_first = if index == 0 {
        u16::MAX << first
    } else {
        u16::MAX
    };
    let up_to_last = if index + 1 == burst.beats {
        u16::MAX >> (15 - last)
    } else {
        u16::MAX
    };
    burst.lanes(index) & from_first & up_to_last
}

/// `first` and `last`, if they describe these beats.
pub(super) fn solid_ends(burst: &Burst, beats: &[WriteBeat]) -> Option<[u8; 2]> {
    // Each later beat of such a burst lacks the lanes below the address.
    if burst.kind == FIXED && beats.len() > 1 && !burst.is_aligned() {
        return None;
    }
    let first = beats.first()?.strobes.trailing_zeros();
    let last = beats
        .last()?
        .strobes
        .checked_ilog2()
        .filter(|_| first < u16::BITS)?;
    let ends = [first as u8, last as u8];
    let mut beats = beats.iter().enumerate();
    beats
        .all(|(index, beat)| beat.strobes == between(burst, index, ends))
        .then_some(ends)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::Access;

    #[test]
    fn requests_have_the_documented_bits() {
        let mut sticky = Extensions::default();
        let Access { burst, beats } = Access::write(0xAB12_3456_789E, &[1, 2, 3]).posted();
        let mut write = Request {
            kind: Kind::Posted,
            burst,
            beats,
        };
        let first = write.encode(Tag::Count(0), &mut sticky);
        assert_eq!(
            first,
            Packet::new(0, 0x3A_0100_0E12_3456_789E, &[0x100_00AB, 0x0201 << 112, 3])
        );

        write.beats[0].strobes = 0x4000;
        let holed = write.encode(Tag::Count(0), &mut sticky);
        assert_eq!(
            holed,
            Packet::new(0, 0x36_0100_0012_3456_789E, &[0x0001_4000, 1 << 112, 3])
        );

        let read = Request {
            kind: Kind::Read,
            burst: Burst::covering(0x40, 64),
            beats: Vec::new(),
        };
        assert_eq!(read.encode(Tag::Count(0), &mut sticky).payload(), [0]);
        assert_eq!(
            read.encode(Tag::Count(7), &mut sticky),
            Packet::new(0, 0x12_2307_0000_0000_0040, &[])
        );
        assert_eq!(
            read.encode(Tag::Stream(7), &mut sticky),
            Packet::new(0, 0x12_3307_0000_0000_0040, &[])
        );
    }
}
