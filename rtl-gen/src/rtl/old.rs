//! Groups of ports that belong together.
//!
//! A bundle is a struct that is generic over what it holds: `OldStream<Width>` is a shape, and `OldStream` (of
//! signals) is the ports or wires of that shape.

use super::{Flow, Instance, Module, Signal, Width};

/// A struct of signals, declared with [`old_bundle!`].
pub(crate) trait OldBundle: Copy + super::Bundle {
    type Shape: Copy;
    fn build(make: impl FnMut(&'static str, Flow) -> Signal) -> Self;
    fn signals(self) -> Vec<(Flow, Signal)>;
    fn widths(shape: Self::Shape) -> Vec<Width>;
}

/// Declares a bundle: `old_bundle! { struct Bus { address: Forward, done: Backward } }`.
macro_rules! old_bundle {
    ($(#[$doc:meta])* struct $name:ident { $($(#[$field_doc:meta])* $field:ident: $flow:ident),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub(crate) struct $name<T = $crate::rtl::Signal> {
            $($(#[$field_doc])* pub $field: T,)*
        }

        impl $crate::rtl::Bundle for $name {
            fn map(&self, at: &$crate::rtl::Place, replace: &mut $crate::rtl::Replace) -> Self {
                Self { $($field: replace(&at.member(stringify!($field), "", $crate::rtl::Flow::$flow), self.$field),)* }
            }
        }

        impl $crate::rtl::OldBundle for $name {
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
pub(crate) use old_bundle;

old_bundle! {
    /// `data` moves in each clock in which `valid` and `ready` are both high.
    struct OldStream { data: Forward, valid: Forward, ready: Backward }
}

impl OldStream {
    pub(crate) fn of(data: Width) -> OldStream<Width> {
        OldStream {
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
    pub(crate) fn old_inputs<B: OldBundle>(&self, name: &str, shape: B::Shape) -> B {
        self.old_ports(name, shape, Flow::Forward)
    }

    /// Ports whose forward signals go out. The caller assigns those.
    #[track_caller]
    pub(crate) fn old_outputs<B: OldBundle>(&self, name: &str, shape: B::Shape) -> B {
        self.old_ports(name, shape, Flow::Backward)
    }

    #[track_caller]
    fn old_ports<B: OldBundle>(&self, name: &str, shape: B::Shape, inward: Flow) -> B {
        let origin = std::panic::Location::caller();
        let mut widths = B::widths(shape).into_iter();
        B::build(|field, flow| {
            let (name, width) = (port_name(name, field), widths.next().unwrap_or(0));
            let port = if flow == inward {
                self.old_input(&name, width)
            } else {
                self.old_output_port(&name, width)
            };
            port.edit_net(|net| net.origin = origin)
        })
    }

    #[track_caller]
    pub(crate) fn old_input(&self, name: &str, width: Width) -> Signal {
        self.input(name, width, "TODO")
    }
    #[track_caller]
    pub(crate) fn old_output(&self, name: &str, value: Signal) -> Signal {
        self.output(name, value, "TODO")
    }
    #[track_caller]
    pub(crate) fn old_output_port(&self, name: &str, width: Width) -> Signal {
        self.output_port(name, width, "TODO")
    }
}

impl<P> Instance<'_, P> {
    #[track_caller]
    pub(crate) fn drive_from<Q>(self, source: Instance<Q>, names: &[&str]) -> Self {
        for name in names {
            self.parent.assign(self.port(name), source.port(name));
        }
        self
    }

    /// The child's ports of one bundle. The caller assigns those that are inputs.
    #[track_caller]
    pub(crate) fn old_bundle<B: OldBundle>(&self, name: &str) -> B {
        let origin = std::panic::Location::caller();
        B::build(|field, _| self.port_from(origin, &port_name(name, field)))
    }
}
