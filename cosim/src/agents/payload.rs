//! What a channel carries, and how its fields lie on the pins.

use std::fmt::Debug;

/// What a channel carries, on `N` ports.
pub(crate) trait Payload<const N: usize>: Copy + PartialEq + Debug {
    /// A signal of over 128 bits stands here once for each 128, the lowest first.
    const SIGNALS: [&'static str; N];
    /// Those that a module may lack. They then read as zero.
    const OPTIONAL: &[&str];
    fn pack(&self) -> [u128; N];
    fn unpack(values: [u128; N]) -> Self;
}

/// A payload's field, as the value of a port.
pub(super) trait Field {
    fn to_port(self) -> u128;
    fn from_port(value: u128) -> Self;
}

macro_rules! field {
    ($($type:ty),*: |$own:ident| $to_port:expr, |$value:ident| $from_port:expr) => {$(
        impl Field for $type {
            fn to_port(self) -> u128 {
                let $own = self;
                $to_port
            }

            fn from_port($value: u128) -> Self {
                $from_port
            }
        }
    )*};
}

field!(u8, u16, u32, u64, u128: |number| number as u128, |value| value as Self);
field!(bool: |flag| flag.into(), |value| value != 0);
// AXI's only count is a burst's beats, and its port has one less.
field!(usize: |beats| beats as u128 - 1, |len| len as Self + 1);

/// Makes a struct a [`Payload`], given the signal of each field, the values of fields that have
/// none, and the signals that are optional.
macro_rules! payload {
    ($type:ty, $count:literal { $($field:tt: $signal:ident),* } $(off_pins { $($constant:ident: $value:expr),* })? $(optional $($optional:ident)*)?) => {
        impl $crate::agents::payload::Payload<$count> for $type {
            const SIGNALS: [&'static str; $count] = [$(stringify!($signal)),*];
            const OPTIONAL: &[&str] = &[$($(stringify!($optional)),*)?];

            fn pack(&self) -> [u128; $count] {
                [$($crate::agents::payload::Field::to_port(self.$field)),*]
            }

            fn unpack([$($signal),*]: [u128; $count]) -> Self {
                Self {
                    $($field: $crate::agents::payload::Field::from_port($signal),)*
                    $($($constant: $value,)*)?
                }
            }
        }
    };
}
pub(super) use payload;
