//! One direction of a cable, with everything that can go wrong on it.

use rand::prelude::*;
use rtl_gen::Config;

use super::rare_events::RareEvents;
use super::{Lanes, MAX_LANES, Words};

/// The longest burst on one lane that the CRC promises to see.
const BURST_BITS: u32 = 25;

/// How one direction of a cable is wired. The default is ideal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cable {
    /// Clocks of delay on all lanes.
    pub delay: usize,
    /// Further delay of each receiving lane, in bits.
    pub skew: [u32; MAX_LANES],
    /// A mask of the receiving lanes whose polarity is inverted.
    pub inverted: u8,
    /// Whether the lanes arrive in reverse order.
    pub reversed: bool,
}

impl Cable {
    /// A short cable with any alignment, polarity and order.
    fn with_skew_up_to(bits: u32, rng: &mut impl Rng) -> Self {
        let alignment = rng.random_range(0..64);
        // The extremes are what breaks a receiver, so they are drawn often.
        let skew = std::array::from_fn(|_| {
            alignment + [0, bits, rng.random_range(0..=bits)][rng.random_range(0..4).min(2)]
        });
        Self {
            delay: rng.random_range(0..16),
            skew,
            inverted: rng.random(),
            reversed: rng.random(),
        }
    }
}

/// What a receiver gets while its cable is out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outage {
    /// Random bits.
    Noise,
    /// Zeros.
    Silence,
    /// No edge on `rx_clk`.
    ClockStopped,
    /// Random bits, and edges on `rx_clk` that are missing or doubled.
    ClockGlitching,
}

impl Outage {
    pub(crate) const ALL: [Self; 4] = [
        Self::Noise,
        Self::Silence,
        Self::ClockStopped,
        Self::ClockGlitching,
    ];
}

/// What is wrong with one lane, while the others work.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum LaneFault {
    /// It gives zeros.
    StuckLow,
    /// It gives ones.
    StuckHigh,
    /// It gives random bits.
    Noise,
    /// Each bit is inverted with this probability, which all lanes with this fault share.
    Errors(f64),
}

/// What one clock of the sender brings to the receiver.
#[derive(Clone, Copy, Default)]
pub(crate) struct Arrival {
    pub word: Words,
    /// Rising edges of `rx_clk`.
    pub edges: u8,
}

pub(crate) struct Channel {
    geometry: Lanes,
    max_skew_bits: u32,
    rng: SmallRng,
    cable: Cable,
    /// The sending lane that each receiving lane is wired to.
    sources: [usize; MAX_LANES],
    is_straight: bool,
    in_flight: Vec<Words>,
    newest: usize,
    outage: Option<Outage>,
    /// The bits of `lane_rx` that have each [`LaneFault`].
    low_bits: Words,
    high_bits: Words,
    random_bits: Words,
    weak_bits: Words,
    /// Whether any lane has one.
    is_spoilt: bool,
    weak_errors: RareEvents,
    errors: RareEvents,
    /// The bits of `lane_tx` that `errors` can hit.
    noisy_bits: Words,
    bursts: RareEvents,
    burst_lane: usize,
    burst_left: u128,
    bit_errors: u64,
}

impl Channel {
    pub fn new(config: &Config, cable: Cable, seed: u64) -> Self {
        let mut channel = Self {
            geometry: Lanes::of(config),
            max_skew_bits: config.max_skew_bits(),
            rng: SmallRng::seed_from_u64(seed),
            cable,
            sources: [0; MAX_LANES],
            is_straight: false,
            in_flight: Vec::new(),
            newest: 0,
            outage: None,
            low_bits: Words::ZERO,
            high_bits: Words::ZERO,
            random_bits: Words::ZERO,
            weak_bits: Words::ZERO,
            is_spoilt: false,
            weak_errors: RareEvents::NEVER,
            errors: RareEvents::NEVER,
            noisy_bits: !Words::ZERO,
            bursts: RareEvents::NEVER,
            burst_lane: 0,
            burst_left: 0,
            bit_errors: 0,
        };
        channel.plug(cable);
        channel
    }

    /// Puts in an empty cable, which ends any outage.
    pub fn plug(&mut self, cable: Cable) {
        let lanes = self.geometry.lanes;
        let longest_skew = cable.skew.into_iter().max().unwrap_or(0) as usize;
        let words = cable.delay + longest_skew / self.geometry.width + 3;
        self.in_flight = vec![Words::ZERO; words.next_power_of_two()];
        self.newest = 0;
        self.sources = std::array::from_fn(|lane| {
            if cable.reversed {
                lane ^ (lanes - 1)
            } else {
                lane
            }
        });
        self.is_straight = cable
            == Cable {
                delay: cable.delay,
                ..Cable::default()
            };
        self.cable = cable;
        self.outage = None;
    }

    /// Puts in any cable that the link must cope with.
    pub fn plug_at_random(&mut self) {
        let cable = Cable::with_skew_up_to(self.max_skew_bits, &mut self.rng);
        self.plug(cable);
    }

    pub fn pull(&mut self, outage: Outage) {
        self.outage = Some(outage);
    }

    /// Ends an outage, and keeps the cable and what is in it.
    pub fn reconnect(&mut self) {
        self.outage = None;
    }

    pub fn cable(&self) -> Cable {
        self.cable
    }

    /// Sets the probability with which each bit is inverted.
    pub fn set_ber(&mut self, ber: f64) {
        (self.errors, self.noisy_bits) = (RareEvents::new(ber, &mut self.rng), !Words::ZERO);
    }

    /// The same for one sending lane, while the others are clean.
    pub fn set_lane_ber(&mut self, noisy: usize, ber: f64) {
        self.set_ber(ber);
        self.noisy_bits = self.bits_of(1 << noisy);
    }

    /// Sets the probability, in each clock, of a burst of up to 25 bits on one lane.
    pub fn set_burst_rate(&mut self, rate: f64) {
        self.bursts = RareEvents::new(rate, &mut self.rng);
    }

    /// Inverts one bit of the next `lane_tx`.
    pub fn flip_bit(&mut self, bit: usize) {
        self.errors.chances_to_next = bit as u64;
    }

    /// Makes a lane gain or lose one bit, whichever does not widen the skew.
    pub fn slip(&mut self, lane: usize) {
        let skew = &mut self.cable.skew[..self.geometry.lanes];
        let is_earliest = skew.iter().all(|&other| other >= skew[lane]);
        skew[lane] = match skew.len() {
            1 => skew[lane] ^ 1,
            _ if is_earliest => skew[lane] + 1,
            _ => skew[lane] - 1,
        };
        self.is_straight = false;
    }

    /// Slips any lane, or all of them if the link allows no skew.
    pub fn slip_at_random(&mut self) {
        match self.max_skew_bits {
            0 => (0..self.geometry.lanes).for_each(|lane| self.slip(lane)),
            _ => {
                let lane = self.any_lane();
                self.slip(lane);
            }
        }
    }

    pub fn any_lane(&mut self) -> usize {
        self.rng.random_range(0..self.geometry.lanes)
    }

    /// Exchanges two lanes, until the next cable is plugged in.
    pub fn cross(&mut self, one: usize, other: usize) {
        self.sources.swap(one, other);
        self.is_straight = false;
    }

    /// Holds the receiving lanes in `mask` at zero, and mends the others.
    pub fn set_dead_lanes(&mut self, mask: u8) {
        self.mend_lanes(u8::MAX);
        self.spoil_lanes(mask, LaneFault::StuckLow);
    }

    /// Gives the receiving lanes in `mask` a fault, which outlasts a change of cable.
    pub fn spoil_lanes(&mut self, mask: u8, fault: LaneFault) {
        self.mend_lanes(mask);
        let bits = self.bits_of(mask);
        self.is_spoilt |= mask != 0;
        match fault {
            LaneFault::StuckLow => self.low_bits = self.low_bits | bits,
            LaneFault::StuckHigh => self.high_bits = self.high_bits | bits,
            LaneFault::Noise => self.random_bits = self.random_bits | bits,
            LaneFault::Errors(ber) => {
                self.weak_bits = self.weak_bits | bits;
                self.weak_errors = RareEvents::new(ber, &mut self.rng);
            }
        }
    }

    pub fn mend_lanes(&mut self, mask: u8) {
        let others = !self.bits_of(mask);
        self.low_bits = self.low_bits & others;
        self.high_bits = self.high_bits & others;
        self.random_bits = self.random_bits & others;
        self.weak_bits = self.weak_bits & others;
        self.is_spoilt = self.spoilt_lanes() != 0;
    }

    /// A mask of the receiving lanes that have a fault.
    pub fn spoilt_lanes(&self) -> u8 {
        self.lanes_of(self.low_bits | self.high_bits | self.random_bits | self.weak_bits)
    }

    /// Those among them that still carry the signal, with errors.
    pub(crate) fn weak_lanes(&self) -> u8 {
        self.lanes_of(self.weak_bits)
    }

    fn lanes_of(&self, bits: Words) -> u8 {
        (0..self.geometry.lanes)
            .map(|lane| u8::from(bits[lane] != 0) << lane)
            .sum()
    }

    fn bits_of(&self, lanes: u8) -> Words {
        self.geometry
            .bus(|lane| if lanes >> lane & 1 == 1 { u64::MAX } else { 0 })
    }

    /// The bits that random errors and bursts have inverted.
    pub fn bit_errors(&self) -> u64 {
        self.bit_errors
    }

    /// Takes `lane_tx` at one edge of the sender's clock.
    pub fn carry(&mut self, lane_tx: Words) -> Arrival {
        self.newest = (self.newest + 1) & (self.in_flight.len() - 1);
        self.in_flight[self.newest] = lane_tx;
        if let Some(errors) = self.next_errors() {
            self.in_flight[self.newest] = lane_tx ^ errors;
        }
        let (word, edges) = match self.outage {
            None if self.is_spoilt => (self.spoilt(self.at_far_end()), 1),
            None => (self.at_far_end(), 1),
            Some(Outage::Noise) => (self.noise(), 1),
            Some(Outage::Silence) => (Words::ZERO, 1),
            Some(Outage::ClockStopped) => (Words::ZERO, 0),
            Some(Outage::ClockGlitching) => (self.noise(), self.rng.random_range(0..=2)),
        };
        Arrival { word, edges }
    }

    fn noise(&mut self) -> Words {
        self.geometry.noise(&mut self.rng)
    }

    fn spoilt(&mut self, mut bus: Words) -> Words {
        if self.weak_bits != Words::ZERO
            && let Some(errors) = self.weak_errors.in_bus(&self.geometry, &mut self.rng)
        {
            self.bit_errors += (errors & self.weak_bits).count_ones();
            bus = bus ^ errors & self.weak_bits;
        }
        if self.random_bits != Words::ZERO {
            bus = bus ^ self.noise() & self.random_bits;
        }
        bus & !self.low_bits | self.high_bits
    }

    /// The bits of the next bus that are inverted, if any may be.
    fn next_errors(&mut self) -> Option<Words> {
        let Self { geometry, rng, .. } = self;
        let (errors, mut burst_begins) = (self.errors.in_bus(geometry, rng), false);
        self.bursts.within(1, rng, |_| burst_begins = true);
        if burst_begins && self.burst_left == 0 {
            self.burst_lane = rng.random_range(0..geometry.lanes);
            let pattern = rng.random_range(0..1 << BURST_BITS) | 1;
            self.burst_left = pattern << rng.random_range(0..geometry.width);
        }
        if errors.is_none() && self.burst_left == 0 {
            return None;
        }
        let mut errors = errors.unwrap_or_default() & self.noisy_bits;
        errors[self.burst_lane] |= self.burst_left as u64 & geometry.word_mask();
        self.burst_left >>= geometry.width;
        self.bit_errors += errors.count_ones();
        Some(errors)
    }

    fn at_far_end(&self) -> Words {
        let Self {
            geometry,
            cable,
            in_flight,
            ..
        } = self;
        let sent = |clocks_ago: usize| {
            &in_flight[self.newest.wrapping_sub(cable.delay + clocks_ago) & (in_flight.len() - 1)]
        };
        if self.is_straight {
            return *sent(0);
        }
        geometry.bus(|lane| {
            let skew = cable.skew[lane] as usize;
            let (words, bits) = (skew >> geometry.width.ilog2(), skew & (geometry.width - 1));
            let word = |clocks_ago| sent(clocks_ago)[self.sources[lane]];
            let polarity = if cable.inverted >> lane & 1 == 1 {
                u64::MAX
            } else {
                0
            };
            geometry.straddle(word(words + 1), word(words), bits) ^ polarity
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bit_arrives_where_the_wiring_says() {
        let cable = Cable {
            delay: 2,
            skew: [0, 0, 0, 0, 0, 0, 35, 0],
            inverted: 1,
            reversed: true,
        };
        let mut channel = Channel::new(&Config::default(), cable, 0);
        let mut sent = [Words::ZERO; 6];
        sent[0][1] = 1 << 15;
        let arrivals = sent.map(|bus| channel.carry(bus).word ^ Words::on_lane(0, 0xFFFF));
        assert_eq!(arrivals[..5], [Words::ZERO; 5]);
        assert_eq!(arrivals[5], Words::on_lane(6, 1 << 2));
    }

    #[test]
    fn errors_come_at_the_stated_rate() {
        let mut channel = Channel::new(&Config::default(), Cable::default(), 0);
        channel.set_ber(1e-3);
        let seen: u64 = (0..100_000)
            .map(|_| channel.carry(Words::ZERO).word.count_ones())
            .sum();
        assert_eq!(seen, channel.bit_errors());
        assert!(
            (12_400..13_200).contains(&seen),
            "{seen} errors, where 12,800 are expected"
        );
    }
}
