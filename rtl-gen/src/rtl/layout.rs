//! Named bit fields.

use super::arena::{Node, fault};
use super::{Signal, Value, Width, concat, zeros};

#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub low: Width,
    pub width: Width,
    name: Option<&'static str>,
}

/// Declares constant fields that know their names: `fields! { KIND = 44:43, HUNTING = 37:37 }`.
macro_rules! fields {
    ($($(#[$doc:meta])* $name:ident = $high:tt : $low:tt),* $(,)?) => {$(
        $(#[$doc])*
        pub(crate) const $name: $crate::rtl::Field = $crate::rtl::Field::new($high, $low).named(stringify!($name));
    )*};
}
pub(crate) use fields;

impl Field {
    /// Bits `high` down to `low`, as a datasheet writes them.
    pub(crate) const fn new(high: Width, low: Width) -> Self {
        Self {
            low,
            width: high - low + 1,
            name: None,
        }
    }

    /// The Verilog then reads this field of `flit` through a wire, `flit_{name}`.
    pub(crate) const fn named(self, name: &'static str) -> Self {
        Self {
            name: Some(name),
            ..self
        }
    }

    /// One past the top bit.
    pub(crate) const fn end(self) -> Width {
        self.low + self.width
    }

    /// This field with a value, for [`pack`].
    #[track_caller]
    pub(crate) fn is(self, value: impl Value) -> (Field, Signal) {
        (self, value.sized(self.width))
    }
}

impl Signal {
    #[track_caller]
    pub(crate) fn field(self, field: Field) -> Signal {
        let bits = self.slice(field.low, field.width);
        match (&*bits.node(), field.name) {
            (Node::Slice { net, .. }, Some(name)) => bits.called(*net, &name.to_lowercase(), None),
            _ => bits,
        }
    }

    /// This value with one field replaced.
    #[track_caller]
    pub(crate) fn with(self, field: Field, value: impl Value) -> Signal {
        concat([
            self.low(field.low),
            value.sized(field.width),
            self.above(field.end()),
        ])
    }
}

/// A word of `width` bits with the given fields, and zeros between them.
#[track_caller]
pub(crate) fn pack(width: Width, fields: impl IntoIterator<Item = (Field, Signal)>) -> Signal {
    let mut fields: Vec<_> = fields.into_iter().collect();
    fields.sort_by_key(|(field, _)| field.low);
    let (mut end, mut parts) = (0, Vec::new());
    for (field, value) in fields {
        if field.low < end {
            fault(format!("two fields overlap at bit {}", field.low));
        }
        parts.extend([
            zeros(field.low.saturating_sub(end)),
            value.sized(field.width),
        ]);
        end = field.end();
    }
    concat(parts).extend(width)
}
