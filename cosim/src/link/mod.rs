//! Two `nvl_link`s under lockstep with the reference models, for your own tests.
//!
//! ```
//! use cosim::Config;
//! use cosim::link::{Packet, Side, Testbench};
//!
//! let mut bench = Testbench::new(&Config::default(), 1)?;
//! bench.set_ber(1e-5);
//! let packet = Packet::new(0, 0xCAFE, &[1, 2, 3]);
//! bench.send(Side::A, packet)?;
//! bench.drain()?;
//! assert_eq!(bench.receive(Side::B), Some(packet));
//! # anyhow::Ok(())
//! ```

mod check;
mod diagnosis;
pub(crate) mod fallback;
mod model;
mod packet_streams;
mod partner;
mod scenarios;
mod send;
mod testbench;
pub(crate) mod user_clock;

pub(crate) use self::check::{Event, WireChecker, trace::Transcript};
pub(crate) use self::diagnosis::why_down;
pub(crate) use self::model::COMPACT_BEAT_CLOCKS;
pub use self::model::packet::Packet;
pub(crate) use self::model::params::Params;
pub(crate) use self::partner::{Manners, Partner};
pub(crate) use self::scenarios::{
    as_own_partner, benches, outlasts_round_trip, scenarios, unhindered,
};
pub(crate) use self::send::{SendArgs, send};
pub(crate) use self::testbench::QUIET_CLOCKS;
pub use self::testbench::{Side, Testbench};
pub use crate::bench::{Cable, LaneFault, Outage};
