//! The pins of one valid/ready channel, which all of AXI's buses are made of.

use anyhow::{Result, ensure};
use rand::prelude::*;

use super::payload::Payload;
use crate::runner::Rng;
use crate::sim::{Model, Port};

/// What one channel did in one clock.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Handshake<T> {
    pub offered: Option<T>,
    pub ready: bool,
    /// It was on offer in the clock before, too.
    pub has_waited: bool,
}

impl<T: Copy> Handshake<T> {
    pub fn first_offer(&self) -> Option<T> {
        self.offered.filter(|_| !self.has_waited)
    }

    pub fn taken(&self) -> Option<T> {
        self.offered.filter(|_| self.ready)
    }

    /// [`Self::taken`], without a copy.
    pub fn moved(&self) -> Option<&T> {
        self.offered.as_ref().filter(|_| self.ready)
    }

    /// A transfer that is taken as it is first offered.
    pub fn of(payload: T) -> Self {
        Self {
            offered: Some(payload),
            ready: true,
            has_waited: false,
        }
    }
}

pub(crate) struct Channel<T, const N: usize> {
    name: String,
    valid: Port,
    ready: Port,
    payload: [Option<Port>; N],
    /// What was offered in the last clock and not taken.
    waiting: Option<T>,
}

impl<T: Payload<N>, const N: usize> Channel<T, N> {
    /// `name` is what the names of its ports start with, such as `s_axi_aw`.
    pub fn new(model: &Model, name: String) -> Result<Self> {
        let port = |signal: &str| model.port(&format!("{name}{signal}"));
        let (valid, ready) = (port("valid")?, port("ready")?);
        let words = |signals: &[&str], signal| signals.iter().filter(|&&it| it == signal).count();
        for signal in T::SIGNALS {
            let most = u128::BITS * words(&T::SIGNALS, signal) as u32;
            match port(signal).map(Port::width) {
                Ok(width) => ensure!(
                    width <= most,
                    "{name}{signal} has {width} bits, but an agent takes at most {most}"
                ),
                Err(_) if T::OPTIONAL.contains(&signal) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Self {
            valid,
            ready,
            payload: std::array::from_fn(|index| {
                let signal = T::SIGNALS[index];
                let word = words(&T::SIGNALS[..index], signal);
                port(signal).ok()?.word(word as u32)
            }),
            waiting: None,
            name,
        })
    }

    pub fn is_waiting(&self) -> bool {
        self.waiting.is_some()
    }

    /// The bits of the payload's signal number `index`, or none if the module lacks it.
    pub fn width(&self, index: usize) -> u32 {
        self.payload[index].map_or(0, Port::width)
    }

    /// Offers `next()` unless an offer stands. An idle channel carries junk, which must not matter.
    #[inline]
    pub fn offer(
        &self,
        model: &mut Model,
        rng: &mut Rng,
        next: impl FnOnce(&mut Rng) -> Option<T>,
    ) {
        if self.is_waiting() {
            return;
        }
        match next(rng) {
            Some(next) => {
                self.show(model, next.pack());
                model.set_bit(self.valid, true);
            }
            None if model.bit(self.valid) => {
                self.show_junk(model, rng);
                model.set_bit(self.valid, false);
            }
            None => {}
        }
    }

    #[inline(never)]
    pub fn show_junk(&self, model: &mut Model, rng: &mut Rng) {
        for &port in self.payload.iter().flatten() {
            model.set(port, rng.random::<u128>());
        }
    }

    #[inline]
    fn show(&self, model: &mut Model, values: [u128; N]) {
        for (port, value) in self.payload.iter().zip(&values) {
            if let Some(port) = *port {
                model.set(port, *value);
            }
        }
    }

    /// Takes back an offer, as only a reset allows.
    pub fn withdraw(&mut self, model: &mut Model) {
        model.set_bit(self.valid, false);
        self.forget();
    }

    #[inline]
    pub fn set_ready(&self, model: &mut Model, ready: bool) {
        model.set_bit(self.ready, ready);
    }

    /// What the pins offer now.
    #[inline]
    pub fn peek(&self, model: &Model) -> Option<T> {
        model.bit(self.valid).then(|| {
            let mut values = [0; N];
            for (value, port) in values.iter_mut().zip(&self.payload) {
                *value = port.map_or(0, |port| model.get(port));
            }
            T::unpack(values)
        })
    }

    /// Whether nothing is on offer, and nothing must be.
    #[inline]
    pub fn is_quiet(&self, model: &Model) -> bool {
        !model.bit(self.valid) && !self.is_waiting()
    }

    /// Whether it is ready, with nothing on offer.
    #[inline]
    pub fn rests(&self, model: &Model) -> bool {
        model.bit(self.ready) && !model.bit(self.valid)
    }

    /// Samples the pins, and checks that an offer stands unchanged until it is taken.
    #[inline]
    pub fn watch(&mut self, model: &Model) -> Result<Handshake<T>> {
        let mut handshake = Handshake {
            offered: None,
            ready: false,
            has_waited: false,
        };
        self.watch_again(model, &mut handshake)?;
        Ok(handshake)
    }

    /// [`Self::watch`], into the `last` clock's result. Most channels stay idle, and their payloads are too large to copy for nothing.
    #[inline]
    pub fn watch_again(&mut self, model: &Model, last: &mut Handshake<T>) -> Result<()> {
        (last.ready, last.has_waited) = (model.bit(self.ready), self.is_waiting());
        if self.is_quiet(model) {
            last.offered = None;
            return Ok(());
        }
        self.watch_offer(model, last)
    }

    fn watch_offer(&mut self, model: &Model, now: &mut Handshake<T>) -> Result<()> {
        now.offered = self.peek(model);
        ensure!(
            !now.has_waited || self.waiting == now.offered,
            "{} changed before it was taken\n  from {:x?}\n  to   {:x?}",
            self.name,
            self.waiting,
            now.offered
        );
        if now.ready {
            self.waiting = None;
        } else if !now.has_waited {
            self.waiting = now.offered;
        }
        Ok(())
    }

    pub fn forget(&mut self) {
        self.waiting = None;
    }
}
