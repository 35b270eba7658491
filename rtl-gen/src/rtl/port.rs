//! A module's ports. Each states its meaning, which becomes its comment in the Verilog.

use super::arena::Kind;
use super::{Bundle, Flow, Module, Place, Signal, Width, zeros};

/// A module, and a record of its ports through which a parent reaches them.
pub(crate) struct Block<P> {
    pub module: Module,
    pub(super) ports: P,
}

impl From<Module> for Block<()> {
    fn from(module: Module) -> Self {
        module.with(())
    }
}

impl Module {
    /// Declares the ports of a [`ports!`](super::ports) record. The caller assigns the outputs.
    #[track_caller]
    pub(crate) fn ports<P: Bundle>(&self, shape: P) -> P {
        self.inputs("", shape, "")
    }

    /// The finished module, with its ports.
    pub(crate) fn with<P>(self, ports: P) -> Block<P> {
        Block {
            module: self,
            ports,
        }
    }

    #[track_caller]
    pub(crate) fn input(&self, name: &str, width: Width, meaning: &str) -> Signal {
        self.inputs(name, zeros(width), meaning)
    }

    #[track_caller]
    pub(crate) fn output(&self, name: &str, value: Signal, meaning: &str) -> Signal {
        let port = self.output_port(name, value.width, meaning);
        self.assign(port, value);
        port
    }

    /// An output that is assigned later.
    #[track_caller]
    pub(crate) fn output_port(&self, name: &str, width: Width, meaning: &str) -> Signal {
        self.outputs(name, zeros(width), meaning)
    }

    /// Ports whose forward signals come in. The caller assigns the others.
    #[track_caller]
    pub(crate) fn inputs<B: Bundle>(&self, name: &str, shape: B, meaning: &str) -> B {
        self.declare_ports(&Place::root("").member(name, meaning, Flow::Forward), shape)
    }

    /// Ports whose forward signals go out. The caller assigns those.
    #[track_caller]
    pub(crate) fn outputs<B: Bundle>(&self, name: &str, shape: B, meaning: &str) -> B {
        self.declare_ports(
            &Place::root("").member(name, meaning, Flow::Backward),
            shape,
        )
    }

    #[track_caller]
    fn declare_ports<B: Bundle>(&self, at: &Place, shape: B) -> B {
        let origin = std::panic::Location::caller();
        shape.map(at, &mut |place, field| {
            let kind = match place.flow {
                Flow::Forward => Kind::Input,
                Flow::Backward => Kind::Output,
            };
            self.declare_at(origin, &place.name(), field.width, kind)
                .edit_net(|net| {
                    net.doc = Some(place.meaning.clone());
                    net.heading = Some(place.heading.clone()).filter(|heading| !heading.is_empty());
                })
        })
    }
}
