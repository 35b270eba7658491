//! Structs of signals that belong together.
//!
//! A *shape* is a bundle whose signals are there only for their widths. Ports and wires are made from one.

use super::arena::{Kind, fault};
use super::{Module, Signal, concat};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Flow {
    /// From the source or manager. For a module's own record of ports, into the module.
    Forward,
    Backward,
}

/// Where a signal stands in a bundle.
#[derive(Clone)]
pub(crate) struct Place {
    path: String,
    pub(super) flow: Flow,
    pub(super) meaning: String,
    /// The meaning of the bundle around it.
    pub(super) heading: String,
}

impl Place {
    pub(super) fn root(name: &str) -> Self {
        Self {
            path: name.to_owned(),
            flow: Flow::Forward,
            meaning: String::new(),
            heading: String::new(),
        }
    }

    /// Names join with `_`, or with nothing after a `*`. A member without a name stands in this very place.
    pub(crate) fn member(&self, name: &str, meaning: &str, flow: Flow) -> Self {
        let path = match self.path.strip_suffix('*') {
            _ if name.is_empty() || self.path.is_empty() => format!("{}{name}", self.path),
            Some(stem) => format!("{stem}{name}"),
            None => format!("{}_{name}", self.path),
        };
        let (heading, meaning) = match meaning.trim() {
            "" => (self.heading.clone(), self.meaning.clone()),
            own if self.heading.is_empty() => (self.meaning.clone(), own.to_owned()),
            own => (
                format!("{}: {}", self.heading, self.meaning),
                own.to_owned(),
            ),
        };
        let flow = if flow == self.flow {
            Flow::Forward
        } else {
            Flow::Backward
        };
        Self {
            path,
            flow,
            meaning,
            heading,
        }
    }

    /// The index takes the place of a `#` in the name and the meaning, or else follows the name.
    fn element(&self, index: usize) -> Self {
        let mut place = self.clone();
        if !place.path.contains('#') {
            place.path.push('#');
        }
        for text in [&mut place.path, &mut place.meaning] {
            *text = text.replace('#', &index.to_string());
        }
        place
    }

    pub(super) fn name(&self) -> String {
        self.path.trim_end_matches('*').to_owned()
    }
}

pub(crate) type Replace<'a> = dyn FnMut(&Place, Signal) -> Signal + 'a;

/// A signal, or a struct of bundles as [`bundle!`] and [`ports!`] declare it.
pub(crate) trait Bundle: Sized {
    /// The same bundle with each signal replaced, in the order of declaration.
    fn map(&self, at: &Place, replace: &mut Replace) -> Self;

    /// Like [`Bundle::map`], given each signal's name under `name`.
    fn map_named(&self, name: &str, mut replace: impl FnMut(&str, Signal) -> Signal) -> Self {
        self.map(&Place::root(name), &mut |place, signal| {
            replace(&place.name(), signal)
        })
    }

    fn signals(&self) -> Vec<(Flow, Signal)> {
        let mut signals = Vec::new();
        self.map(&Place::root(""), &mut |place, signal| {
            signals.push((place.flow, signal));
            signal
        });
        signals
    }

    /// All signals side by side, the first lowest.
    fn word(&self) -> Signal {
        concat(self.signals().into_iter().map(|(_, signal)| signal))
    }

    /// Takes a [`Bundle::word`] of this shape apart.
    fn unpack(&self, word: Signal) -> Self {
        let mut low = 0;
        self.map(&Place::root(""), &mut |place, field| {
            let bits = word.slice(low, field.width());
            low += field.width();
            bits.called(word, &place.name(), None)
        })
    }
}

impl Bundle for () {
    fn map(&self, _: &Place, _: &mut Replace) {}
}

impl Bundle for Signal {
    fn map(&self, at: &Place, replace: &mut Replace) -> Self {
        replace(at, *self)
    }
}

impl<B: Bundle> Bundle for Option<B> {
    fn map(&self, at: &Place, replace: &mut Replace) -> Self {
        Some(self.as_ref()?.map(at, replace))
    }
}

impl<B: Bundle> Bundle for Vec<B> {
    fn map(&self, at: &Place, replace: &mut Replace) -> Self {
        let element = |(index, bundle): (usize, &B)| bundle.map(&at.element(index), replace);
        self.iter().enumerate().map(element).collect()
    }
}

/// Declares a bundle, and its function `shape`, which takes the parameters. A field's doc comment is its
/// port's meaning.
///
/// ```text
/// bundle! {
///     struct Lookup(width: Width) {
///         /// A signal has a width.
///         page = width,
///         /// This one flows backward.
///         <- found = 1,
///         /// A bundle inside has a type and a shape. Any field may have another name in the Verilog.
///         misses as "miss": Stream = Stream::words(width),
///     }
/// }
/// ```
macro_rules! bundle {
    ($(#[$doc:meta])* struct $name:ident $(($($parameters:tt)*))? {
        $($(#[doc = $meaning:literal])* $(<- $(@$back:tt)?)? $field:ident $(as $port:literal)? $(: $type:ty)? = $shape:expr),* $(,)?
    }) => {
        $crate::rtl::record! {
            $(#[$doc])* $name ($($($parameters)*)?)
            $([$($meaning)*] [$($($back)? output)?] $field [$($port)?] [$($type)?] $shape;)*
        }
    };
}
pub(crate) use bundle;

/// Declares the record of a module's ports: a [`bundle!`] with `input` or `output` before each field.
macro_rules! ports {
    ($(#[$doc:meta])* struct $name:ident $(($($parameters:tt)*))? {
        $($(#[doc = $meaning:literal])* $direction:ident $field:ident $(as $port:literal)? $(: $type:ty)? = $shape:expr),* $(,)?
    }) => {
        $crate::rtl::record! {
            $(#[$doc])* $name ($($($parameters)*)?)
            $([$($meaning)*] [$direction] $field [$($port)?] [$($type)?] $shape;)*
        }
    };
}
pub(crate) use ports;

/// What [`bundle!`] and [`ports!`] both expand to.
macro_rules! record {
    (@type) => { $crate::rtl::Signal };
    (@type $type:ty) => { $type };
    (@shape [] $width:expr) => { $crate::rtl::zeros($width) };
    (@shape [$type:ty] $shape:expr) => { $shape };
    (@name $field:ident) => { stringify!($field) };
    (@name $field:ident $port:literal) => { $port };
    (@flow $(input)?) => { $crate::rtl::Flow::Forward };
    (@flow output) => { $crate::rtl::Flow::Backward };
    ($(#[$doc:meta])* $name:ident ($($parameters:tt)*)
     $([$($meaning:literal)*] [$($direction:ident)?] $field:ident [$($port:literal)?] [$($type:ty)?] $shape:expr;)*) => {
        $(#[$doc])*
        #[derive(Clone)]
        pub(crate) struct $name {
            $($(#[doc = $meaning])* pub $field: $crate::rtl::record!(@type $($type)?),)*
        }

        // With `for`, the compiler takes a bound that fails as "not `Copy`", and not as an error.
        impl Copy for $name where $(for<'a> $crate::rtl::record!(@type $($type)?): Copy,)* {}

        impl $name {
            #[allow(dead_code, reason = "a record that only joins signals needs no shape")]
            pub(crate) fn shape($($parameters)*) -> Self {
                Self { $($field: $crate::rtl::record!(@shape [$($type)?] $shape),)* }
            }
        }

        impl $crate::rtl::Bundle for $name {
            fn map(&self, at: &$crate::rtl::Place, replace: &mut $crate::rtl::Replace) -> Self {
                Self {$(
                    $field: $crate::rtl::Bundle::map(
                        &self.$field,
                        &at.member(
                            $crate::rtl::record!(@name $field $($port)?),
                            concat!($($meaning),*),
                            $crate::rtl::record!(@flow $($direction)?),
                        ),
                        replace,
                    ),
                )*}
            }
        }
    };
}
pub(crate) use record;

impl Module {
    /// Wires two bundles together: forward signals go from `source` to `sink`, and the others back.
    #[track_caller]
    pub(crate) fn join<B: Bundle>(&self, source: B, sink: B) {
        let (source, sink) = (source.signals(), sink.signals());
        if source.len() != sink.len() {
            fault(format!(
                "{} signals cannot be joined to {}",
                source.len(),
                sink.len()
            ));
        }
        for ((flow, near), (_, far)) in source.into_iter().zip(sink) {
            match flow {
                Flow::Forward => self.assign(far, near),
                Flow::Backward => self.assign(near, far),
            }
        }
    }

    /// Wires that are assigned later.
    #[track_caller]
    pub(crate) fn forwards<B: Bundle>(&self, name: &str, shape: B) -> B {
        let origin = std::panic::Location::caller();
        shape.map_named(name, |name, field| {
            self.declare_at(origin, name, field.width(), Kind::Wire)
        })
    }
}
