//! Simulates the Verilog that `rtl-gen` writes, and checks it against reference models.
//!
//! For your own Rust tests, [`link`] has a bench of two links under lockstep, and [`design`] one
//! for your own Verilog that contains nvl, with [`agents`] on its ports. Beneath them,
//! [`Model`] gives any generated module, in any configuration, pin by pin:
//!
//! ```
//! use cosim::{Config, Model, Spec, Top};
//!
//! let mut link = Model::new(&Spec::new(Top::Link, &Config::default()), 1)?;
//! let clocks = link.clock("clk")? | link.clock("rx_clk")?;
//! let (tx, rx, up) = (link.port("lane_tx")?, link.port("lane_rx")?, link.port("link_up")?);
//! link.set_reset(true);
//! (0..16).for_each(|_| link.tick(clocks));
//! link.set_reset(false);
//! for _ in 0..20_000 {
//!     link.set(rx, link.get(tx)); // A loopback plug.
//!     link.tick(clocks);
//! }
//! assert!(link.bit(up));
//! # anyhow::Ok(())
//! ```
#![warn(missing_docs)]

pub mod agents;
mod bench;
mod bridge;
mod cli;
pub mod design;
mod frames;
mod hazards;
mod hub;
pub mod link;
mod runner;
mod sim;
mod system;

#[doc(hidden)]
pub use cli::main;
pub use rtl_gen::Config;
pub use sim::{Clocks, LinkPorts, Model, Port, Spec, Top};

/// Register offsets and fields of the default configuration, from its generated C headers.
#[expect(
    missing_docs,
    reason = "bindgen does not carry the comments of macros over"
)]
pub mod regs {
    include!(concat!(env!("OUT_DIR"), "/regs.rs"));
}
