//! Modules inside modules.

use super::arena::{Kind, Origin, fault, fault_at};
use super::module::Statement;
use super::{Domain, Module, Signal, Value, Width, zeros};
use std::panic::Location;

pub(super) struct Child {
    pub name: String,
    pub module: Module,
    /// The parent's domain for each of the child's clocks.
    pub domains: Vec<Domain>,
    /// Each port's name, and the parent's wire to it.
    pub ports: Vec<(String, Signal)>,
}

/// A child module, seen from its parent.
#[derive(Clone, Copy)]
pub(crate) struct Instance<'m> {
    parent: &'m Module,
    index: usize,
}

impl Module {
    /// Places `child` as `u_{name}`, on the current clock. Its port `p` is the wire `{name}_{p}`.
    #[track_caller]
    pub(crate) fn instance(&self, name: &str, child: Module) -> Instance<'_> {
        self.instance_across(name, child, &[self.domain()])
    }

    fn width_at(&self, path: &str) -> Option<Width> {
        let body = self.body.borrow();
        match path.split_once('.') {
            Some((name, rest)) => body
                .children
                .iter()
                .find(|child| child.name == name)?
                .module
                .width_at(rest),
            None => body
                .nets
                .iter()
                .find(|net| net.to_string() == path)
                .map(|net| net.width()),
        }
    }

    /// Places a child that has several clocks: `domains` go to its `clk`, then to each further clock.
    #[track_caller]
    pub(crate) fn instance_across(
        &self,
        name: &str,
        child: Module,
        domains: &[Domain],
    ) -> Instance<'_> {
        self.reserve_name(&format!("u_{name}"));
        let mut domains = domains.to_vec();
        let clocks = child.body.borrow().clocks.len();
        if domains.len() != clocks {
            fault(format!(
                "`{name}` has {clocks} clocks, not {}",
                domains.len()
            ));
            domains.resize(clocks, Domain::CORE);
        }
        let mut ports = Vec::new();
        for &signal in &child.body.borrow().nets {
            let Some(port) = signal.net() else { continue };
            let kind = match port.kind {
                Kind::Input => Kind::ChildInput,
                Kind::Output => Kind::ChildOutput,
                _ => continue,
            };
            let wire = self
                .declare(&format!("{name}_{}", port.name), signal.width, kind)
                .edit_net(|wire| {
                    wire.clock = port.clock.map(|clock| domains[clock].clock);
                    wire.doc = port.doc;
                    if port.guard != super::arena::Guard::Always {
                        wire.guard = port.guard;
                    }
                });
            ports.push((port.name, wire));
        }
        let index = self.body.borrow().children.len();
        self.body.borrow_mut().children.push(Child {
            name: format!("u_{name}"),
            module: child,
            domains,
            ports,
        });
        self.push(Statement::Child(index));
        Instance {
            parent: self,
            index,
        }
    }
}

impl Instance<'_> {
    /// The wire to a port: read an output, or assign an input.
    #[track_caller]
    pub(crate) fn port(&self, name: &str) -> Signal {
        self.port_from(Location::caller(), name)
    }

    pub(super) fn port_from(&self, origin: Origin, name: &str) -> Signal {
        let child = &self.parent.body.borrow().children[self.index];
        match child.ports.iter().find(|(port, _)| port == name) {
            Some(&(_, wire)) => wire,
            None => {
                fault_at(origin, format!("`{}` has no port `{name}`", child.name));
                zeros(1)
            }
        }
    }

    #[track_caller]
    pub(crate) fn drive(self, name: &str, value: impl Value) -> Self {
        self.parent.assign(self.port(name), value);
        self
    }

    /// A net inside the child, for a proof: `peek("u_ram.read_data_q")`. Yosys joins it up as it flattens.
    #[track_caller]
    pub(crate) fn peek(&self, path: &str) -> Signal {
        let (name, width) = {
            let child = &self.parent.body.borrow().children[self.index];
            (
                format!("\\{}.{path} ", child.name),
                child.module.width_at(path),
            )
        };
        if let Some(&known) = self
            .parent
            .body
            .borrow()
            .nets
            .iter()
            .find(|net| net.to_string() == name)
        {
            return known;
        }
        let Some(width) = width else {
            fault(format!("there is no net `{name}`"));
            return zeros(1);
        };
        let placeholder = name[1..name.len() - 1].replace('.', "_");
        let net = self.parent.declare(&placeholder, width, Kind::Free);
        net.attribute("hierconn", "1")
            .edit_net(|net| net.name = name)
    }

    /// Drives each of these inputs from the output of the same name on `source`.
    #[track_caller]
    pub(crate) fn drive_from(self, source: Instance, names: &[&str]) -> Self {
        for name in names {
            self.drive(name, source.port(name));
        }
        self
    }

    /// Makes the child's ports of these names ports of the parent. `"s_axil_*"` stands for all that start so.
    #[track_caller]
    pub(crate) fn export(self, names: &[&str]) -> Self {
        for name in names {
            self.export_as(name, name);
        }
        self
    }

    /// Like [`Instance::export`], under another name: `export_as("lane_*", "link0_lane_*")`.
    #[track_caller]
    pub(crate) fn export_as(self, pattern: &str, outer: &str) -> Self {
        let Some(start) = pattern.strip_suffix('*') else {
            self.export_port(self.port(pattern), outer);
            return self;
        };
        let mut ports = self.parent.body.borrow().children[self.index].ports.clone();
        ports.retain(|(name, _)| name.starts_with(start));
        if ports.is_empty() {
            fault(format!("no port matches `{pattern}`"));
        }
        for (name, wire) in ports {
            self.export_port(wire, &outer.replace('*', &name[start.len()..]));
        }
        self
    }

    #[track_caller]
    fn export_port(&self, wire: Signal, name: &str) {
        let Some(inner) = wire.net() else { return };
        let inward = inner.kind == Kind::ChildInput;
        let kind = if inward { Kind::Input } else { Kind::Output };
        let port = self
            .parent
            .declare(name, wire.width, kind)
            .edit_net(|port| {
                (port.clock, port.guard, port.doc) = (inner.clock, inner.guard, inner.doc);
            });
        if inward {
            self.parent.assign(wire, port)
        } else {
            self.parent.assign(port, wire)
        }
    }
}
