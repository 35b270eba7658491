//! Groups of ports that belong together.
//!
//! A bundle is a struct that is generic over what it holds: `Stream<Width>` is a shape, and `Stream` (of
//! signals) is the ports or wires of that shape.

use super::{Instance, Module, Signal, Width};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Flow {
    /// From the source or manager.
    Forward,
    Backward,
}

/// A struct of signals, declared with [`bundle!`].
pub(crate) trait Bundle: Copy {
    type Shape: Copy;
    fn build(make: impl FnMut(&'static str, Flow) -> Signal) -> Self;
    fn signals(self) -> Vec<(Flow, Signal)>;
    fn widths(shape: Self::Shape) -> Vec<Width>;
}

/// Declares a bundle: `bundle! { struct Bus { address: Forward, done: Backward } }`.
macro_rules! bundle {
    ($(#[$doc:meta])* struct $name:ident { $($(#[$field_doc:meta])* $field:ident: $flow:ident),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub(crate) struct $name<T = $crate::rtl::Signal> {
            $($(#[$field_doc])* pub $field: T,)*
        }

        impl $crate::rtl::Bundle for $name {
            type Shape = $name<$crate::rtl::Width>;

            fn build(mut make: impl FnMut(&'static str, $crate::rtl::Flow) -> $crate::rtl::Signal) -> Self {
                Self { $($field: make(stringify!($field), $crate::rtl::Flow::$flow),)* }
            }

            fn signals(self) -> Vec<($crate::rtl::Flow, $crate::rtl::Signal)> {
                vec![$(($crate::rtl::Flow::$flow, self.$field),)*]
            }

            fn widths(shape: Self::Shape) -> Vec<$crate::rtl::Width> {
                vec![$(shape.$field,)*]
            }
        }
    };
}
pub(crate) use bundle;

bundle! {
    /// `data` moves in each clock in which `valid` and `ready` are both high.
    struct Stream { data: Forward, valid: Forward, ready: Backward }
}

impl Stream {
    pub(crate) fn of(data: Width) -> Stream<Width> {
        Stream {
            data,
            valid: 1,
            ready: 1,
        }
    }

    pub(crate) fn moves(self) -> Signal {
        self.valid & self.ready
    }
}

/// Field `data` of the bundle `in` is the port `in_data`. A bundle without a name adds no prefix.
fn port_name(bundle: &str, field: &str) -> String {
    if bundle.is_empty() {
        field.to_owned()
    } else {
        format!("{bundle}_{field}")
    }
}

impl Module {
    /// Ports whose forward signals come in. The caller assigns the others.
    #[track_caller]
    pub(crate) fn inputs<B: Bundle>(&self, name: &str, shape: B::Shape) -> B {
        self.ports(name, shape, Flow::Forward)
    }

    /// Ports whose forward signals go out. The caller assigns those.
    #[track_caller]
    pub(crate) fn outputs<B: Bundle>(&self, name: &str, shape: B::Shape) -> B {
        self.ports(name, shape, Flow::Backward)
    }

    #[track_caller]
    fn ports<B: Bundle>(&self, name: &str, shape: B::Shape, inward: Flow) -> B {
        let origin = std::panic::Location::caller();
        let mut widths = B::widths(shape).into_iter();
        B::build(|field, flow| {
            let (name, width) = (port_name(name, field), widths.next().unwrap_or(0));
            let port = if flow == inward {
                self.input(&name, width)
            } else {
                self.output_port(&name, width)
            };
            port.edit_net(|net| net.origin = origin)
        })
    }

    /// Wires two bundles together: forward signals go from `source` to `sink`, and the others back.
    #[track_caller]
    pub(crate) fn join<B: Bundle>(&self, source: B, sink: B) {
        for ((flow, near), (_, far)) in source.signals().into_iter().zip(sink.signals()) {
            match flow {
                Flow::Forward => self.assign(far, near),
                Flow::Backward => self.assign(near, far),
            }
        }
    }
}

impl Instance<'_> {
    /// The child's ports of one bundle. The caller assigns those that are inputs.
    #[track_caller]
    pub(crate) fn bundle<B: Bundle>(&self, name: &str) -> B {
        let origin = std::panic::Location::caller();
        B::build(|field, _| self.port_from(origin, &port_name(name, field)))
    }
}
