//! The test bench: clocks, cables and waiting.

mod cable;

pub(crate) use cable::{Arrival, Channel, Oscillator};
pub use cable::{Cable, Outage};
