//! The one kind of stream: a payload under a valid/ready handshake.

use super::{Bundle, Flow, Place, Replace, Signal, Width, bundle, zeros};

/// `payload` moves in each clock in which `valid` and `ready` are both high. Its fields are the stream's
/// own, in Rust and in the ports' names: under the name `s_axis_t*`, `data` is the port `s_axis_tdata`.
#[derive(Clone, Copy)]
pub(crate) struct Stream<P = Word> {
    pub payload: P,
    pub valid: Signal,
    pub ready: Signal,
}

bundle! {
    /// A payload without fields.
    struct Word(width: Width) {
        /// The word
        data = width,
    }
}

impl Stream {
    pub(crate) fn words(width: Width) -> Self {
        Self::of(Word::shape(width))
    }
}

impl<P: Bundle> Stream<P> {
    /// The shape of a stream.
    pub(crate) fn of(payload: P) -> Self {
        Self {
            payload,
            valid: zeros(1),
            ready: zeros(1),
        }
    }

    pub(crate) fn moves(&self) -> Signal {
        self.valid & self.ready
    }

    /// Another payload under the same handshake.
    pub(crate) fn carrying<Q>(&self, payload: Q) -> Stream<Q> {
        Stream {
            payload,
            valid: self.valid,
            ready: self.ready,
        }
    }
}

impl<P> std::ops::Deref for Stream<P> {
    type Target = P;

    fn deref(&self) -> &P {
        &self.payload
    }
}

impl<P: Bundle> Bundle for Stream<P> {
    fn map(&self, at: &Place, replace: &mut Replace) -> Self {
        let valid = at.member("valid", "The source offers this", Flow::Forward);
        let ready = at.member("ready", "The sink takes what is offered", Flow::Backward);
        Self {
            payload: self.payload.map(at, replace),
            valid: replace(&valid, self.valid),
            ready: replace(&ready, self.ready),
        }
    }
}
