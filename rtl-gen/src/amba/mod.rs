//! AXI4 and AXI4-Lite: their signals, and the parts that know nothing of the link.

pub(crate) mod axi4;
pub(crate) mod beat_counter;
pub(crate) mod channel;
pub(crate) mod guard;
pub(crate) mod lanes;
pub(crate) mod lite;
pub(crate) mod lite_port;
pub(crate) mod lite_splitter;
pub(crate) mod mux;
pub(crate) mod resize;
