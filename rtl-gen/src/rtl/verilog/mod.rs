//! Prints a module as a Verilog-2005 file: header, ports and declarations.

mod always;
mod expression;
mod property;
mod statement;
mod text;
mod usage;

use super::arena::{Kind, Net, Node};
use super::module::Body;
use super::{Signal, Width, concat};
use text::Text;
use usage::{Usage, clock_ports_needed};

/// What the user chooses about the text.
pub(crate) struct Style {
    pub prefix: String,
    /// Resets are asynchronous and active low, not synchronous and active high.
    pub async_reset: bool,
    pub timescale: Option<String>,
    /// The first line of every file.
    pub banner: String,
}

impl Style {
    fn macro_name(&self, name: &str) -> String {
        format!("{}_{name}", self.prefix).to_uppercase()
    }

    fn reset_kind(&self) -> &str {
        if self.async_reset {
            "asynchronous, active low"
        } else {
            "synchronous, active high"
        }
    }

    fn reset_port(&self, clock_prefix: &str) -> String {
        format!(
            "{clock_prefix}{}",
            if self.async_reset { "rst_n" } else { "rst" }
        )
    }
}

/// Which way a port's signal goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    /// Into the module.
    Input,
    /// Out of the module.
    Output,
}

/// A port of a generated module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Port {
    /// Its name in the Verilog.
    pub name: String,
    /// Whether it is an input or an output.
    pub direction: Direction,
    /// Its width in bits.
    pub width: u32,
    /// What it means.
    pub doc: Option<String>,
    /// What the bundle that it belongs to is for.
    pub heading: Option<String>,
}

pub(crate) struct Printed {
    /// With the prefix.
    pub name: String,
    pub text: String,
    pub ports: Vec<Port>,
    /// The name of each child's module.
    pub children: Vec<String>,
}

struct Printer<'a> {
    body: &'a Body,
    style: &'a Style,
    usage: Usage,
    out: Text,
}

pub(super) fn print(body: &Body, style: &Style) -> Printed {
    let name = format!("{}_{}", style.prefix, body.name);
    let mut printer = Printer {
        body,
        style,
        usage: Usage::of(body),
        out: Text::default(),
    };
    let clock_ports = clock_ports(body, style);
    let ports: Vec<Port> = clock_ports
        .iter()
        .cloned()
        .chain(data_ports(body))
        .collect();

    printer.header(&clock_ports);
    printer.port_list(&name, &ports);
    printer.declarations();
    printer.statements();
    printer.properties();
    printer.footer();

    let children = body
        .placed_children()
        .map(|child| format!("{}_{}", style.prefix, child.module.body.borrow().name));
    Printed {
        name,
        text: printer.out.finish(),
        ports,
        children: children.collect(),
    }
}

fn clock_ports(body: &Body, style: &Style) -> Vec<Port> {
    let port = |name, doc| Port {
        name,
        direction: Direction::Input,
        width: 1,
        doc: Some(doc),
        heading: None,
    };
    let mut ports = Vec::new();
    for (prefix, (clock, reset)) in body.clocks.iter().zip(clock_ports_needed(body)) {
        let side = match prefix.strip_suffix('_') {
            Some(name) => format!(" on the {name} side"),
            None => String::new(),
        };
        ports.extend(clock.then(|| port(format!("{prefix}clk"), format!("The clock{side}"))));
        let meaning = format!("The reset{side}: {}", style.reset_kind());
        ports.extend(reset.then(|| port(style.reset_port(prefix), meaning)));
    }
    ports
}

fn data_ports(body: &Body) -> impl Iterator<Item = Port> {
    nets(body).filter_map(|(signal, net)| {
        let direction = match net.kind {
            Kind::Input => Direction::Input,
            Kind::Output => Direction::Output,
            _ => return None,
        };
        Some(Port {
            name: net.name,
            direction,
            width: signal.width(),
            doc: net.doc,
            heading: net.heading,
        })
    })
}

fn nets(body: &Body) -> impl Iterator<Item = (Signal, Net)> {
    body.nets
        .iter()
        .filter_map(|&signal| Some((signal, signal.net()?)))
}

fn range(width: Width) -> String {
    format!(
        "{:7}",
        if width == 1 {
            String::new()
        } else {
            format!("[{}:0]", width - 1)
        }
    )
}

impl Printer<'_> {
    fn header(&mut self, clock_ports: &[Port]) {
        let (body, style) = (self.body, self.style);
        let names = |part: &str| {
            let names = clock_ports
                .iter()
                .map(|port| port.name.as_str())
                .filter(|name| name.contains(part));
            names.collect::<Vec<_>>().join(", ")
        };
        let mut header = format!(
            "{}\n\n{}\n\nLatency: {}",
            style.banner,
            body.purpose,
            body.latency.as_deref().unwrap_or("")
        );
        if !clock_ports.is_empty() {
            header += &format!("\nClocks:  {}", names("clk"));
        }
        if !names("rst").is_empty() {
            header += &format!("\nReset:   {} ({})", names("rst"), style.reset_kind());
        }
        for duty in &body.duties {
            header += &format!("\nCaller:  {duty}");
        }
        self.out.comment(0, &header);
        self.out.line(0, "");
        if let Some(timescale) = &style.timescale {
            self.out.line(0, &format!("`timescale {timescale}"));
        }
        self.out.line(0, "`default_nettype none");
        self.out.blank();
    }

    fn port_list(&mut self, name: &str, ports: &[Port]) {
        self.out.line(0, &format!("module {name} ("));
        let column = ports
            .iter()
            .map(|port| port.name.len() + 1)
            .max()
            .unwrap_or(0);
        let mut heading = &None;
        for (index, port) in ports.iter().enumerate() {
            if heading != &port.heading {
                heading = &port.heading;
                self.out.blank();
                heading.iter().for_each(|text| self.out.comment(1, text));
            }
            let direction = match port.direction {
                Direction::Input => "input ",
                Direction::Output => "output",
            };
            let name = format!(
                "{}{}",
                port.name,
                if index + 1 < ports.len() { "," } else { "" }
            );
            let line = format!("{direction} wire {} {name:column$}", range(port.width));
            self.out.documented(1, &line, port.doc.as_deref());
        }
        self.out.line(0, ");");
        self.out.blank();
    }

    fn declarations(&mut self) {
        self.aliases(true);
        for (signal, net) in nets(self.body) {
            let (range, name) = (range(signal.width()), &net.name);
            let line = match net.kind {
                Kind::Input | Kind::Output => continue,
                _ if self.usage.direct.contains_key(&signal.id) => continue,
                Kind::Register => format!("reg  {range} {name};"),
                Kind::Memory { depth } => format!("reg  {range} {name} [0:{}];", depth - 1),
                _ => format!("wire {range} {name};"),
            };
            if !net.attributes.is_empty() {
                self.out
                    .line(1, &format!("(* {} *)", net.attributes.join(", ")));
            }
            let is_port_wire = matches!(net.kind, Kind::ChildInput | Kind::ChildOutput);
            self.out
                .documented(1, &line, net.doc.as_deref().filter(|_| !is_port_wire));
        }
        self.out.blank();
        self.aliases(false);
    }

    /// Declares the named constants, or else the named fields and thresholds.
    fn aliases(&mut self, constants: bool) {
        for signal in self
            .usage
            .aliases
            .iter()
            .filter(|alias| alias.literal().is_some() == constants)
        {
            let Node::Alias(alias) = &*signal.node() else {
                continue;
            };
            let kind = if constants {
                format!("localparam [{}:0]", signal.width() - 1)
            } else {
                format!("wire {}", range(signal.width()))
            };
            self.out.documented(
                1,
                &format!("{kind} {signal} = {};", alias.value),
                alias.doc.as_deref(),
            );
        }
        self.out.blank();
    }

    fn footer(&mut self) {
        let unused = concat(self.usage.unused_bits(self.body));
        if unused.width() > 0 {
            self.out.blank();
            self.out
                .comment(1, "These bits are left unread on purpose.");
            self.out
                .line(1, &format!("wire unused = &{{1'b0, {unused}}};"));
        }
        self.out.blank();
        self.out.line(0, "endmodule");
        self.out.blank();
        self.out.line(0, "`default_nettype wire");
    }
}
