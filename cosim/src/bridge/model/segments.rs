//! How a wide link's requests are cut into packets, and joined again.

use anyhow::{Result, ensure};

use super::{Field, Message, REQUEST_VC, packet_beats};
use crate::agents::Bus;
use crate::link::Packet;

/// The `kind` of every segment but the first.
pub(crate) const MORE: u8 = 7;
/// A request that outgrows this is dropped.
pub(crate) const MOST_JOINED_BEATS: usize = 18;

/// Whether another segment follows. On a narrow link that bit is part of `kind`.
fn is_continued(segment: &Message, bus: Bus) -> bool {
    bus > Bus::LINE && Field::CONTINUED.of(segment) == 1
}

impl Message {
    /// The packets in which nvl sends it.
    pub fn packets(&self, bus: Bus) -> Vec<Packet> {
        match self.vc {
            REQUEST_VC => self.segments(bus, || packet_beats(bus)),
            _ => vec![self.packet(bus)],
        }
    }

    /// A request's segments, each with up to `length()` beats.
    pub fn segments(&self, bus: Bus, mut length: impl FnMut() -> usize) -> Vec<Packet> {
        let (mut segments, mut user, mut left) = (Vec::new(), self.user, &self.beats[..]);
        loop {
            let (beats, rest) = left.split_at(length().min(left.len()));
            let header = user | Field::CONTINUED.with(!rest.is_empty());
            segments.push(Self::new(REQUEST_VC, header, beats).packet(bus));
            if rest.is_empty() {
                return segments;
            }
            (user, left) = (Field::KIND.with(MORE), rest);
        }
    }
}

/// What a target makes of one packet.
#[derive(Default)]
pub(crate) struct Joined {
    /// It drops a request as malformed. That is never later than `whole`.
    pub is_broken: bool,
    pub whole: Option<Message>,
}

/// A target's view of the packets on VC 0.
#[derive(Default)]
pub(crate) struct Joiner {
    /// The request that lacks segments. One that is too long has been dropped already.
    open: Option<Message>,
}

impl Joiner {
    pub fn receive(&mut self, packet: &Packet, bus: Bus) -> Joined {
        let fits = |request: &Message| request.beats.len() <= MOST_JOINED_BEATS;
        let mut segment = Message::of(packet, bus);
        let is_continued = is_continued(&segment, bus);
        segment.user &= !Field::CONTINUED.with(is_continued);
        let (request, is_broken) = match self.open.take().filter(|_| !packet.is_first()) {
            Some(mut open) if Field::KIND.of(&segment) == u64::from(MORE) => {
                let did_fit = fits(&open);
                open.beats.append(&mut segment.beats);
                let outgrows = did_fit && !fits(&open);
                (open, outgrows)
            }
            open => (segment, open.as_ref().is_some_and(fits)),
        };
        let mut whole = Some(request);
        self.open = whole.take_if(|_| is_continued);
        Joined {
            is_broken,
            whole: whole.filter(fits),
        }
    }
}

/// Joins what the RTL sends, which must be cut just as the protocol says.
#[derive(Default)]
pub(crate) struct SentSegments {
    joiner: Joiner,
    packets: Vec<Packet>,
}

impl SentSegments {
    /// Returns the request that `packet` completes.
    pub fn add(&mut self, packet: Packet, bus: Bus) -> Result<Option<Message>> {
        let Joined { is_broken, whole } = self.joiner.receive(&packet, bus);
        self.packets.push(packet);
        ensure!(
            !is_broken
                && whole
                    .as_ref()
                    .is_none_or(|it| it.packets(bus) == self.packets),
            "transaction layer: a request is sent in wrong segments: {:#?}",
            self.packets
        );
        if whole.is_some() {
            self.packets.clear();
        }
        Ok(whole)
    }
}

#[test]
fn segments_have_the_documented_bits_and_join_again() {
    let bus = Bus { size: 6 };
    let beats: Vec<_> = (0..9).map(crate::agents::Data::from).collect();
    let request = Message::new(REQUEST_VC, 0x32 << 64, &beats);
    let packets = request.packets(bus);
    let shapes = packets
        .iter()
        .map(|it| (it.user() >> 64, it.payload().len()));
    assert!(shapes.eq([(0xB2, 16), (0xF0, 16), (0x70, 4)]));

    let mut joiner = Joiner::default();
    let mut outcome = |index: usize| {
        let joined = joiner.receive(&packets[index], bus);
        (joined.is_broken, joined.whole == Some(request.clone()))
    };
    let outcomes = [0, 0, 1, 2].map(&mut outcome);
    assert_eq!(
        outcomes,
        [(false, false), (true, false), (false, false), (false, true)]
    );
    // The fifth takes it to 20 beats, and is the only one to count.
    let breaks = [0, 1, 1, 1, 1, 1, 0].map(|index| outcome(index).0);
    assert_eq!(breaks, [false, false, false, false, true, false, false]);
}
