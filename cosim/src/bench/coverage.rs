//! Functional coverage: how often each point of the test plan was reached.

use std::collections::HashMap;
use std::fmt::{Display, Write};

use crate::runner::Context;

#[derive(Default)]
pub(crate) struct Coverage {
    hits: HashMap<String, u64>,
    /// Kept, so that only a point's first hit allocates.
    name: String,
}

impl Coverage {
    pub fn hit(&mut self, point: impl Display) {
        self.name.clear();
        write!(self.name, "{point}").expect("a string takes any text");
        match self.hits.get_mut(&self.name) {
            Some(hits) => *hits += 1,
            None => drop(self.hits.insert(self.name.clone(), 1)),
        }
    }

    /// Hands the hits so far to the scenario's record.
    pub fn report(&mut self, cx: &Context) {
        for (point, hits) in self.hits.drain() {
            cx.cover(point, hits);
        }
    }
}
