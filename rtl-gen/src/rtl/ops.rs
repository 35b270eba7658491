//! Operators. Both sides of each have the same width, and a sum wraps at that width.
//!
//! Constants fold, so that a part which the configuration switches off leaves no trace.

use super::arena::{self, Node, fault};
use super::signal::{Signal, Value, Width, lit, mask, zeros};
use num_bigint::BigUint;
use std::ops;

#[track_caller]
fn binary(op: &'static str, a: Signal, b: impl Value) -> Signal {
    let b = b.sized(a.width);
    match op {
        "&" if a.is_zeros() || b.is_ones() => a,
        "&" if b.is_zeros() || a.is_ones() => b,
        "|" if a.is_ones() => a,
        "|" if b.is_ones() => b,
        "|" | "^" | "+" | "-" if b.is_zeros() => a,
        "|" | "^" | "+" if a.is_zeros() => b,
        _ => arena::add(a.width, Node::Binary(op, a, b)),
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:literal),*) => {$(
        impl<V: Value> ops::$name<V> for Signal {
            type Output = Signal;
            #[track_caller]
            fn $method(self, other: V) -> Signal {
                binary($op, self, other)
            }
        }
    )*};
}
operators!(BitAnd bitand "&", BitOr bitor "|", BitXor bitxor "^", Add add "+", Sub sub "-");

impl ops::Not for Signal {
    type Output = Signal;
    fn not(self) -> Signal {
        match &*self.node() {
            Node::Not(inner) => *inner,
            Node::Literal(value) => lit(self.width, &(value ^ mask(self.width))),
            _ => arena::add(self.width, Node::Not(self)),
        }
    }
}

impl ops::Shl<Signal> for Signal {
    type Output = Signal;
    fn shl(self, amount: Signal) -> Signal {
        arena::add(self.width, Node::Binary("<<", self, amount))
    }
}

impl ops::Shr<Signal> for Signal {
    type Output = Signal;
    fn shr(self, amount: Signal) -> Signal {
        arena::add(self.width, Node::Binary(">>", self, amount))
    }
}

macro_rules! comparisons {
    ($($method:ident $op:tt),*) => {$(
        #[track_caller]
        pub(crate) fn $method(self, other: impl Value) -> Signal {
            let other = other.sized(self.width);
            let ordered = !matches!(stringify!($op), "==" | "!=");
            let max = mask(self.width);
            match (self.literal(), other.literal()) {
                (Some(a), Some(b)) => lit(1, a $op b),
                (_, Some(b)) if ordered && (BigUint::ZERO $op b) == (max $op b) => lit(1, max $op b),
                _ => arena::add(1, Node::Binary(stringify!($op), self, other)),
            }
        }
    )*};
}

impl Signal {
    comparisons!(eq ==, ne !=, lt <, le <=, gt >, ge >=);

    fn reduce(self, op: &'static str) -> Signal {
        match self.width {
            0 => lit(1, op == "&"),
            1 => self,
            _ if self.is_zeros() => zeros(1),
            _ => arena::add(1, Node::Reduce(op, self)),
        }
    }

    pub(crate) fn any(self) -> Signal {
        self.reduce("|")
    }

    pub(crate) fn all(self) -> Signal {
        self.reduce("&")
    }

    pub(crate) fn parity(self) -> Signal {
        self.reduce("^")
    }

    /// This value while `enable` is high, and zero otherwise.
    #[track_caller]
    pub(crate) fn gated(self, enable: Signal) -> Signal {
        if self.width == 1 {
            enable & self
        } else {
            mux(enable, self, 0)
        }
    }

    /// `self >= threshold` in a form that takes a LUT or two, where a comparison takes a carry chain.
    #[track_caller]
    pub(crate) fn reaches(self, threshold: u32) -> Signal {
        let (low, high) = (threshold.trailing_zeros(), threshold.ilog2() + 1);
        let middle = self.slice(low, high - low);
        let all_ones = (threshold >> low) + 1 == 1 << (high - low);
        let near = if all_ones {
            middle.all()
        } else {
            middle.ge(threshold >> low)
        };
        let meaning = format!("{self} >= {threshold}");
        (self.above(high).any() | near).called(self, &format!("reaches_{threshold}"), Some(meaning))
    }

    /// Whether this is more than its top bit alone, in a form without a carry chain.
    pub(crate) fn exceeds_half(self) -> Signal {
        let half = BigUint::from(1u8) << (self.width - 1);
        let meaning = format!("{self} > {half}");
        (self.msb() & self.low(self.width - 1).any()).called(
            self,
            &format!("exceeds_{half}"),
            Some(meaning),
        )
    }

    /// This value plus a narrower one.
    #[track_caller]
    pub(crate) fn plus(self, narrower: Signal) -> Signal {
        self + narrower.extend(self.width)
    }

    /// This value minus a narrower one.
    #[track_caller]
    pub(crate) fn minus(self, narrower: Signal) -> Signal {
        self - narrower.extend(self.width)
    }

    #[track_caller]
    pub(crate) fn implies(self, consequence: Signal) -> Signal {
        !self.sized(1) | consequence
    }
}

/// Joins parts, **least significant first**.
pub(crate) fn concat(parts: impl IntoIterator<Item = Signal>) -> Signal {
    let mut joined: Vec<Signal> = Vec::new();
    for part in parts.into_iter().filter(|part| part.width > 0) {
        let pieces = match &*part.node() {
            Node::Concat(pieces) => pieces.clone(),
            _ => vec![part],
        };
        for piece in pieces {
            match joined.last().and_then(|&below| merge(below, piece)) {
                Some(merged) => drop(joined.splice(joined.len() - 1.., [merged])),
                None => joined.push(piece),
            }
        }
    }
    match joined[..] {
        [] => zeros(0),
        [only] => only,
        _ => arena::add(
            joined.iter().map(|part| part.width).sum(),
            Node::Concat(joined),
        ),
    }
}

/// Two neighbours in a concatenation as one, if they are literals or adjacent slices.
fn merge(below: Signal, above: Signal) -> Option<Signal> {
    let width = below.width + above.width;
    match (&*below.node(), &*above.node()) {
        (Node::Literal(a), Node::Literal(b)) => Some(lit(width, &(a | (b << below.width)))),
        (
            Node::Slice { net, low },
            Node::Slice {
                net: other,
                low: next,
            },
        ) if net.id == other.id && low + below.width == *next => Some(net.slice(*low, width)),
        _ => None,
    }
}

#[track_caller]
pub(crate) fn mux(when: Signal, then: impl Value, otherwise: impl Value) -> Signal {
    let Some(width) = then.own_width().or(otherwise.own_width()) else {
        fault("give one side of this mux a width, with `lit`".into());
        return zeros(1);
    };
    let (when, then, otherwise) = (when.sized(1), then.sized(width), otherwise.sized(width));
    match when.literal() {
        Some(_) if when.is_zeros() => otherwise,
        Some(_) => then,
        None if width == 0 || then.id == otherwise.id => then,
        None if then.literal().is_some() && then.literal() == otherwise.literal() => then,
        None => arena::add(width, Node::Mux(when, then, otherwise)),
    }
}

/// The option at a binary `index`, as a balanced tree. An index past the end gives one of the options.
#[track_caller]
pub(crate) fn select(index: Signal, options: &[Signal]) -> Signal {
    if options.len() == 1 {
        return options[0];
    }
    let top: Width = (options.len() - 1).ilog2();
    let (lower, upper) = options.split_at(1 << top);
    mux(index.bit(top), select(index, upper), select(index, lower))
}

/// The OR of the values whose conditions hold.
#[track_caller]
pub(crate) fn one_hot_mux(cases: impl IntoIterator<Item = (Signal, Signal)>) -> Signal {
    let mut gated = Vec::new();
    for (when, value) in cases {
        gated.push(value.gated(when));
    }
    any(gated)
}

/// The bitwise OR of all signals; a low bit if there are none.
#[track_caller]
pub(crate) fn any(signals: impl IntoIterator<Item = Signal>) -> Signal {
    fold("|", signals)
}

/// The bitwise AND of all signals; a high bit if there are none.
#[track_caller]
pub(crate) fn all(signals: impl IntoIterator<Item = Signal>) -> Signal {
    fold("&", signals)
}

#[track_caller]
fn fold(op: &'static str, signals: impl IntoIterator<Item = Signal>) -> Signal {
    let mut signals = signals.into_iter();
    let mut result = signals.next().unwrap_or(lit(1, op == "&"));
    for signal in signals {
        result = binary(op, result, signal);
    }
    result
}
