//! Prints a module as a Verilog-2005 file: header, ports and declarations.

mod expression;
mod statement;
mod text;
mod usage;

use super::arena::{Guard, Kind, Net};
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
    /// What it means, or nothing if the name says it.
    pub doc: Option<String>,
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
    out: Text<'a>,
}

pub(super) fn print(body: &Body, style: &Style) -> Printed {
    let name = format!("{}_{}", style.prefix, body.name);
    let mut printer = Printer {
        body,
        style,
        usage: Usage::of(body),
        out: Text::new(style),
    };
    let clock_ports = clock_ports(body, style);
    let ports: Vec<Port> = clock_ports
        .iter()
        .cloned()
        .chain(data_ports(body, Guard::Always))
        .collect();

    printer.header(&clock_ports);
    printer.port_list(&name, &ports);
    printer.declarations();
    printer.statements();
    printer.footer();

    let children = body
        .children
        .iter()
        .map(|child| format!("{}_{}", style.prefix, child.module.body.borrow().name));
    Printed {
        name,
        text: printer.out.finish(),
        ports,
        children: children.collect(),
    }
}

fn clock_ports(body: &Body, style: &Style) -> Vec<Port> {
    let port = |name| Port {
        name,
        direction: Direction::Input,
        width: 1,
        doc: None,
    };
    let clocks = body.clocks.iter().zip(clock_ports_needed(body));
    clocks
        .flat_map(|(prefix, (clock, reset))| {
            [
                clock.then(|| format!("{prefix}clk")),
                reset.then(|| style.reset_port(prefix)),
            ]
        })
        .flatten()
        .map(port)
        .collect()
}

fn data_ports(body: &Body, guard: Guard) -> impl Iterator<Item = Port> {
    nets(body)
        .filter(move |(_, net)| net.guard == guard)
        .filter_map(|(signal, net)| {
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
            let how = if style.async_reset {
                "asynchronous, active low"
            } else {
                "synchronous, active high"
            };
            header += &format!("\nReset:   {} ({how})", names("rst"));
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
        // Ports for proofs come first, so that the last port never has a comma.
        let for_proofs: Vec<Port> = data_ports(self.body, Guard::Formal).collect();
        for (index, port) in for_proofs.iter().chain(ports).enumerate() {
            self.out.guard(if index < for_proofs.len() {
                Guard::Formal
            } else {
                Guard::Always
            });
            let direction = if port.direction == Direction::Input {
                "input "
            } else {
                "output"
            };
            let comma = if index + 1 < for_proofs.len() + ports.len() {
                ","
            } else {
                ""
            };
            let line = format!(
                "{direction} wire {} {}{comma}",
                range(port.width),
                port.name
            );
            self.out.documented(1, &line, port.doc.as_deref());
        }
        self.out.guard(Guard::Always);
        self.out.line(0, ");");
        self.out.blank();
    }

    fn declarations(&mut self) {
        let mut nets: Vec<_> = nets(self.body).collect();
        nets.retain(|(signal, net)| match net.kind {
            Kind::Input | Kind::Output => false,
            Kind::Constant(_) => self.usage.is_read(*signal),
            _ => !self.usage.direct.contains_key(&signal.id),
        });
        for (signal, net) in &mut nets {
            if matches!(net.kind, Kind::Constant(_)) && !self.usage.is_read_outside_proofs(*signal)
            {
                net.guard = Guard::Formal;
            }
        }
        nets.sort_by_key(|(_, net)| {
            (
                net.guard != Guard::Always,
                !matches!(net.kind, Kind::Constant(_)),
            )
        });
        for (signal, net) in nets {
            let (range, name) = (range(signal.width()), &net.name);
            let line = match net.kind {
                Kind::Constant(value) => {
                    let value = expression::literal(signal.width(), value);
                    format!("localparam [{}:0] {name} = {value};", signal.width() - 1)
                }
                Kind::Register => format!("reg  {range} {name};"),
                Kind::Memory { depth } => format!("reg  {range} {name} [0:{}];", depth - 1),
                _ => format!("wire {range} {name};"),
            };
            self.out.guard(net.guard);
            if !net.attributes.is_empty() {
                self.out
                    .line(1, &format!("(* {} *)", net.attributes.join(", ")));
            }
            let is_port_wire = matches!(net.kind, Kind::ChildInput | Kind::ChildOutput);
            self.out
                .documented(1, &line, net.doc.as_deref().filter(|_| !is_port_wire));
        }
        self.out.guard(Guard::Always);
        self.out.blank();
    }

    fn footer(&mut self) {
        self.out.guard(Guard::Always);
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
