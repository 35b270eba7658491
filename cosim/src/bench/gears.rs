//! The lanes of a link with `transceiver_width` or `tx_clock`.
//!
//! Each lane is a stream of bits. The model sends and takes it in transceiver words, and the cable
//! and the checker in words of `lane_width`, at the edges of a *word clock* that no pin has. The
//! bench adds and drops no bit, so any that the model does shows in lockstep.

use std::collections::VecDeque;

use rtl_gen::Config;

use super::lanes::MAX_PIECES;
use super::{Clock, Lanes, Timeline, Words};
use crate::sim::{Clocks, Model, Port};

/// The bits that are on their way. Each entry is one bit time, with lane 0 lowest.
struct Bits {
    lanes: usize,
    times: VecDeque<u8>,
}

impl Bits {
    /// Appends a bus with words of `width` bits.
    fn push(&mut self, bus: &[u128], width: usize) {
        let bit = |place: usize| (bus[place / 128] >> (place % 128)) as u8 & 1;
        let lanes = 0..self.lanes;
        let at = |time| (lanes.clone()).fold(0, |all, lane| all | bit(lane * width + time) << lane);
        self.times.extend((0..width).map(at));
    }

    /// Takes such a bus, if all of it is there.
    fn pop(&mut self, bus: &mut [u128], width: usize) -> bool {
        if self.times.len() < width {
            return false;
        }
        bus.fill(0);
        for (time, bits) in self.times.drain(..width).enumerate() {
            for lane in 0..self.lanes {
                let place = lane * width + time;
                bus[place / 128] |= u128::from(bits >> lane & 1) << (place % 128);
            }
        }
        true
    }
}

/// The clocks of a link's transmitter. Their edges are exactly as many bits apart as their words are wide.
#[derive(Clone, Copy)]
pub(crate) struct LaneClocks {
    /// The clock of `lane_tx`.
    pub transmit: Clock,
    pub word: Clock,
}

impl LaneClocks {
    pub fn from_words(word: Clock, config: &Config, timeline: &mut Timeline) -> Self {
        let transmit = timeline.follow(word, config.lane_width(), config.transceiver_width());
        Self { transmit, word }
    }

    pub fn from_transmit(transmit: Clock, config: &Config, timeline: &mut Timeline) -> Self {
        let word = timeline.follow(transmit, config.transceiver_width(), config.lane_width());
        Self { transmit, word }
    }
}

/// What gives `lane_rx` its edges.
enum Receiver {
    /// With synchronous clocking, the transmit clock does.
    Shared,
    /// `rx_clk` rises if a whole word is there as bits arrive, or at an edge of `between`, which
    /// spreads narrow words over the time until the next arrival.
    Recovered {
        pin: Clocks,
        between: Option<Clock>,
        has_arrival: bool,
    },
}

pub(super) struct Gears {
    pub clocks: LaneClocks,
    lanes: Lanes,
    transceiver_bits: usize,
    lane_tx: Port,
    lane_rx: Port,
    receiver: Receiver,
    outgoing: Bits,
    incoming: Bits,
    /// What the cable takes at the word clock's next edge.
    next_word: Option<Words>,
    /// What it has taken since the last edge of `clk`, as a port holds it.
    pub sent: Vec<u128>,
}

impl Gears {
    pub fn new(
        config: &Config,
        [lane_tx, lane_rx]: [Port; 2],
        rx_clk: Option<Clocks>,
        clocks: LaneClocks,
        timeline: &mut Timeline,
    ) -> Self {
        let Lanes { lanes, width } = Lanes::of(config);
        let transceiver_bits = config.transceiver_width() as usize;
        let zeros = |times| Bits {
            lanes,
            times: vec![0; times].into(),
        };
        let receiver = rx_clk.map_or(Receiver::Shared, |pin| Receiver::Recovered {
            pin,
            between: (transceiver_bits < width).then(|| timeline.copy(clocks.transmit)),
            has_arrival: false,
        });
        Self {
            clocks,
            lanes: Lanes { lanes, width },
            transceiver_bits,
            lane_tx,
            lane_rx,
            receiver,
            outgoing: zeros(0),
            // A shared clock cannot wait for the rest of a word.
            incoming: zeros(rx_clk.map_or(transceiver_bits, |_| 0)),
            next_word: None,
            sent: Vec::new(),
        }
    }

    pub fn next_word(&self) -> Words {
        self.next_word.unwrap_or_default()
    }

    pub fn arrive(&mut self, model: &mut Model, word: Words) {
        if let Receiver::Recovered {
            pin, has_arrival, ..
        } = &mut self.receiver
        {
            *has_arrival = true;
            // A glitch, or a partner's faster clock, leaves words that need edges of their own.
            while (self.incoming).pop(model.words_mut(self.lane_rx), self.transceiver_bits) {
                model.tick(*pin);
            }
        }
        let mut port = [0; MAX_PIECES];
        self.lanes.pack(&word, &mut port);
        self.incoming.push(&port, self.lanes.width);
    }

    /// Moves the bits of this instant, before the model's edges. Returns `rx_clk` if it rises.
    pub fn shift(&mut self, model: &mut Model, timeline: &Timeline) -> Clocks {
        if timeline.rises(self.clocks.word) {
            let (word, start) = (self.next_word.take().unwrap_or_default(), self.sent.len());
            self.sent.resize(start + self.lanes.pieces(), 0);
            self.lanes.pack(&word, &mut self.sent[start..]);
        }
        let transmits = timeline.rises(self.clocks.transmit);
        if transmits {
            (self.outgoing).push(model.words(self.lane_tx), self.transceiver_bits);
        }
        let mut port = [0; MAX_PIECES];
        if self.next_word.is_none() && self.outgoing.pop(&mut port, self.lanes.width) {
            self.next_word = Some(self.lanes.unpack(&port));
        }
        let (is_due, pin) = match &mut self.receiver {
            Receiver::Shared => (transmits, Clocks::default()),
            Receiver::Recovered {
                pin,
                between,
                has_arrival,
            } => {
                let is_between = between.is_some_and(|clock| timeline.rises(clock));
                (std::mem::take(has_arrival) || is_between, *pin)
            }
        };
        match is_due && (self.incoming).pop(model.words_mut(self.lane_rx), self.transceiver_bits) {
            true => pin,
            false => Clocks::default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_lane_keeps_its_bits_in_order_across_the_words_of_a_wide_port() {
        let mut bits = Bits {
            lanes: 2,
            times: VecDeque::new(),
        };
        let [low, high] = [0x1111_2222_3333_4444_5555_u128, 0x6666_7777_8888_9999_AAAA];
        bits.push(&[low | high << 80, high >> 48], 80);
        let mut word = [0];
        let words = std::iter::from_fn(|| bits.pop(&mut word, 32).then_some(word[0]));
        let expected = [0x9999_AAAA_4444_5555, 0x7777_8888_2222_3333];
        assert_eq!(words.collect::<Vec<_>>(), expected);
        assert_eq!(bits.times.len(), 16);
    }
}
