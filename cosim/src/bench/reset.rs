//! A chip's reset inputs, held for a number of edges of one clock.

use crate::sim::{Model, Port, RESET_CLOCKS};

pub(super) struct Reset {
    /// Each input, and the level at which it is active.
    pub pins: Vec<(Port, bool)>,
    pub clocks_left: u64,
    pub is_active: bool,
}

impl Reset {
    /// Those of `pins` that the model has. It begins at the first clock.
    pub fn new(model: &Model, pins: &[(&str, bool)]) -> Self {
        let find = |&(name, active)| Some((model.port(name).ok()?, active));
        Self {
            pins: pins.iter().filter_map(find).collect(),
            clocks_left: RESET_CLOCKS,
            is_active: false,
        }
    }

    /// Drives the inputs for an edge of their clock.
    #[inline]
    pub fn clock(&mut self, model: &mut Model) {
        self.drive(model, self.clocks_left > 0);
        self.clocks_left -= u64::from(self.is_active);
    }

    #[inline]
    pub fn drive(&mut self, model: &mut Model, is_active: bool) {
        self.is_active = is_active;
        for &(port, level) in &self.pins {
            model.set_bit(port, is_active == level);
        }
    }
}
