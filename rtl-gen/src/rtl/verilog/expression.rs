//! Expressions as Verilog text.

use crate::rtl::arena::Node;
use crate::rtl::{Signal, Width};
use num_bigint::BigUint;
use std::fmt::{self, Display, Formatter};

fn literal(width: Width, value: &BigUint) -> String {
    let digits = width.div_ceil(4) as usize;
    match (width, value.bits()) {
        (1, _) => format!("1'b{value}"),
        (_, 0..=7) => format!("{width}'d{value}"),
        (33.., _) if value.count_ones() == u64::from(width) => format!("{{{width}{{1'b1}}}}"),
        _ => format!("{width}'h{value:0digits$x}"),
    }
}

/// An expression inside another, in brackets unless the reading is obvious.
struct Operand(Signal, &'static str);

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Operand(signal, outer) = *self;
        let bare = match *signal.node() {
            Node::Binary(op, ..) => op == outer && matches!(op, "&" | "|" | "^" | "+"),
            Node::Mux(..) => outer == ":",
            Node::Reduce(..) => false,
            Node::Not(_) => outer != "unary",
            _ => true,
        };
        if bare {
            write!(f, "{signal}")
        } else {
            write!(f, "({signal})")
        }
    }
}

impl Display for Signal {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let width = self.width();
        match &*self.node() {
            Node::Literal(value) => f.write_str(&literal(width, value)),
            Node::Net(net) => f.write_str(&net.borrow().name),
            Node::Alias(alias) => f.write_str(&alias.printed.borrow()),
            Node::Slice { net, low } if width == 1 => write!(f, "{net}[{low}]"),
            Node::Slice { net, low } => write!(f, "{net}[{}:{low}]", low + width - 1),
            Node::Window { net, low } if width == 1 => write!(f, "{net}[{low}]"),
            Node::Window { net, low } => write!(f, "{net}[{low} +: {width}]"),
            Node::Concat(parts) => {
                let parts: Vec<String> = parts.iter().rev().map(Signal::to_string).collect();
                write!(f, "{{{}}}", parts.join(", "))
            }
            Node::Repeat(part) => write!(f, "{{{}{{{part}}}}}", width / part.width()),
            Node::Not(a) => write!(
                f,
                "{}{}",
                if width == 1 { "!" } else { "~" },
                Operand(*a, "unary")
            ),
            Node::Reduce(op, a) => write!(f, "{op}{}", Operand(*a, "unary")),
            Node::Binary(op, a, b) => {
                let doubled = if width == 1 && matches!(*op, "&" | "|") {
                    op
                } else {
                    ""
                };
                write!(f, "{} {op}{doubled} {}", Operand(*a, op), Operand(*b, op))
            }
            Node::Mux(when, a, b) => {
                write!(
                    f,
                    "{} ? {} : {}",
                    Operand(*when, "?"),
                    Operand(*a, "?"),
                    Operand(*b, ":")
                )
            }
            Node::Read { memory, address } => write!(f, "{memory}[{address}]"),
        }
    }
}
