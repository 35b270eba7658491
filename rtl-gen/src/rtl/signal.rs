//! Signals, literals, and the ways to take them apart.

use super::arena::{self, Kind, Node, fault};
use super::ops::{concat, mux};
use num_bigint::BigUint;

pub(crate) type Width = u32;

/// An unsigned vector: a named net, or an expression over nets.
#[derive(Clone, Copy)]
pub(crate) struct Signal {
    pub(super) id: usize,
    pub(super) width: Width,
}

/// A signal, or an integer that takes the width of the place where it is used.
pub(crate) trait Value: Copy {
    #[track_caller]
    fn sized(self, width: Width) -> Signal;

    fn own_width(self) -> Option<Width> {
        None
    }
}

impl Value for Signal {
    fn sized(self, width: Width) -> Signal {
        if self.width == width {
            return self;
        }
        fault(format!(
            "`{self}` has {} bits where {width} are needed",
            self.width
        ));
        zeros(width)
    }

    fn own_width(self) -> Option<Width> {
        Some(self.width)
    }
}

impl Value for &BigUint {
    fn sized(self, width: Width) -> Signal {
        if self.bits() > u64::from(width) {
            fault(format!("{self} does not fit in {width} bits"));
            return zeros(width);
        }
        arena::add(width, Node::Literal(self.clone()))
    }
}

impl Value for i32 {
    fn sized(self, width: Width) -> Signal {
        if self < 0 {
            fault(format!("{self} does not fit in {width} bits"));
        }
        self.unsigned_abs().sized(width)
    }
}

macro_rules! integers_are_values {
    ($($integer:ty),*) => {$(
        impl Value for $integer {
            fn sized(self, width: Width) -> Signal {
                BigUint::from(self).sized(width)
            }
        }
    )*};
}
integers_are_values!(bool, u8, u32, u64, u128, usize);

/// A number that the Verilog calls by its name, as a `localparam`.
#[derive(Clone, Copy)]
pub(crate) struct Named {
    name: &'static str,
    pub value: u32,
}

pub(crate) const fn named(name: &'static str, value: u32) -> Named {
    Named { name, value }
}

impl Value for Named {
    fn sized(self, width: Width) -> Signal {
        arena::alias(self.name.into(), self.value.sized(width), None)
    }
}

pub(super) fn mask(width: Width) -> BigUint {
    (BigUint::from(1u8) << width) - 1u8
}

/// The width that holds every value from 0 to `max`.
pub(crate) const fn bits_for(max: u32) -> Width {
    if max == 0 { 1 } else { max.ilog2() + 1 }
}

#[track_caller]
pub(crate) fn lit(width: Width, value: impl Value) -> Signal {
    value.sized(width)
}

pub(crate) fn zeros(width: Width) -> Signal {
    arena::add(width, Node::Literal(BigUint::ZERO))
}

pub(crate) fn ones(width: Width) -> Signal {
    lit(width, &mask(width))
}

impl Signal {
    pub(crate) fn width(self) -> Width {
        self.width
    }

    pub(super) fn literal(self) -> Option<BigUint> {
        match &*self.node() {
            Node::Literal(value) => Some(value.clone()),
            Node::Alias(alias) => alias.value.literal(),
            _ => None,
        }
    }

    pub(super) fn is_zeros(self) -> bool {
        self.literal() == Some(BigUint::ZERO)
    }

    pub(super) fn is_ones(self) -> bool {
        self.literal()
            .is_some_and(|value| value == mask(self.width))
    }

    /// This function of one net, under a name made of that net's and `suffix`.
    pub(super) fn called(self, net: Signal, suffix: &str, doc: Option<String>) -> Signal {
        let name = format!("{}_{suffix}", net.to_string().trim_end_matches("_q"));
        let is_plain = matches!(
            *self.node(),
            Node::Net(_) | Node::Alias(_) | Node::Literal(_)
        );
        if is_plain || super::check_identifier(&name).is_err() {
            return self;
        }
        arena::alias(name, self, doc)
    }

    /// Gives a register a reset value. Without one it has no reset.
    #[track_caller]
    pub(crate) fn reset(self, value: impl Value) -> Self {
        let value = value.sized(self.width);
        if self.net().is_some_and(|net| net.kind != Kind::Register) {
            fault(format!("`{self}` is no register, so it cannot be reset"));
        }
        self.edit_net(|net| net.reset = Some(value))
    }

    /// Puts a comment beside the declaration.
    #[track_caller]
    pub(crate) fn doc(self, text: &str) -> Self {
        self.edit_net(|net| net.doc = Some(text.to_owned()))
    }

    /// Adds a synthesis attribute to the declaration.
    #[track_caller]
    pub(crate) fn attribute(self, name: &str, value: &str) -> Self {
        self.edit_net(|net| net.attributes.push(format!("{name} = \"{value}\"")))
    }

    /// `width` bits from bit `low` up. A slice may be empty; [`concat`] drops it.
    #[track_caller]
    pub(crate) fn slice(self, low: Width, width: Width) -> Signal {
        if low + width > self.width {
            fault(format!(
                "`{self}` has {} bits, too few for {width} from bit {low}",
                self.width
            ));
            return zeros(width);
        }
        if width == self.width {
            return self;
        }
        if width == 0 {
            return zeros(0);
        }
        if let Some(value) = self.literal() {
            return lit(width, &((value >> low) & mask(width)));
        }
        // Verilog-2005 slices only nets, so the slice moves down to them.
        match &*self.node() {
            Node::Net(_) | Node::Alias(_) => arena::add(width, Node::Slice { net: self, low }),
            Node::Slice { net, low: base } => net.slice(base + low, width),
            Node::Not(a) => !a.slice(low, width),
            Node::Binary("&", a, b) => a.slice(low, width) & b.slice(low, width),
            Node::Binary("|", a, b) => a.slice(low, width) | b.slice(low, width),
            Node::Binary("^", a, b) => a.slice(low, width) ^ b.slice(low, width),
            Node::Mux(when, a, b) => mux(*when, a.slice(low, width), b.slice(low, width)),
            Node::Repeat(a) if a.width == 1 => a.repeat(width),
            Node::Concat(parts) => {
                let (mut base, mut pieces) = (0, Vec::new());
                for part in parts {
                    let (from, to) = (low.max(base), (low + width).min(base + part.width));
                    if from < to {
                        pieces.push(part.slice(from - base, to - from));
                    }
                    base += part.width;
                }
                concat(pieces)
            }
            _ => {
                fault(format!("name `{self}` with a wire before slicing it"));
                zeros(width)
            }
        }
    }

    #[track_caller]
    pub(crate) fn bit(self, index: Width) -> Signal {
        self.slice(index, 1)
    }

    #[track_caller]
    pub(crate) fn msb(self) -> Signal {
        self.bit(self.width.saturating_sub(1))
    }

    /// The low `width` bits.
    #[track_caller]
    pub(crate) fn low(self, width: Width) -> Signal {
        self.slice(0, width)
    }

    /// All bits from `low` up.
    #[track_caller]
    pub(crate) fn above(self, low: Width) -> Signal {
        self.slice(low, self.width.saturating_sub(low))
    }

    /// Equal pieces, least significant first.
    #[track_caller]
    pub(crate) fn chunks(self, width: Width) -> Vec<Signal> {
        let mut chunks = Vec::new();
        for index in 0..self.width.div_ceil(width) {
            chunks.push(self.slice(index * width, width));
        }
        chunks
    }

    #[track_caller]
    pub(crate) fn bits(self) -> Vec<Signal> {
        self.chunks(1)
    }

    /// `width` bits of a net from a computed position, which the caller keeps in range.
    #[track_caller]
    pub(crate) fn window(self, low: Signal, width: Width) -> Signal {
        let low = low.extend(bits_for(self.width - 1));
        if self.net().is_none() && self.aliased().is_none() {
            fault(format!("name `{self}` with a wire before indexing it"));
        }
        arena::add(width, Node::Window { net: self, low })
    }

    /// Pads with zeros on top.
    #[track_caller]
    pub(crate) fn extend(self, width: Width) -> Signal {
        concat([self, zeros(width.saturating_sub(self.width))]).sized(width)
    }

    pub(crate) fn repeat(self, times: u32) -> Signal {
        match times {
            1 => self,
            _ if times == 0 || self.is_zeros() => zeros(self.width * times),
            _ => arena::add(self.width * times, Node::Repeat(self)),
        }
    }

    /// The word of a memory at `address`.
    #[track_caller]
    pub(crate) fn at(self, address: Signal) -> Signal {
        let Some(Kind::Memory { depth }) = self.net().map(|net| net.kind) else {
            fault(format!("`{self}` is no memory"));
            return self;
        };
        let address = address.sized(bits_for(depth - 1));
        arena::add(
            self.width,
            Node::Read {
                memory: self,
                address,
            },
        )
    }
}
