//! Level signals: which SIGNALS may be sent, and what `signals_out` may show.

use std::collections::VecDeque;

use anyhow::{Context, Result, ensure};

/// For a value to pass the registers between a pin and a packet, or for a restart to reach the pins.
const SETTLING_CLOCKS: usize = 8;

#[derive(Default)]
pub(crate) struct Signals {
    mask: u32,
    /// The values that `signals_in` has had since the one that was last sent.
    inputs: VecDeque<u32>,
    last_sent: u32,
    output: u32,
    /// Those that have arrived after `output`.
    arrived: VecDeque<u32>,
    offline_for: usize,
}

impl Signals {
    pub fn new(count: u32) -> Self {
        Self {
            mask: ((1u64 << count) - 1) as u32,
            ..Self::default()
        }
    }

    /// Whether the newest value has been sent, if the partner `takes` any, and the newest received is shown.
    pub fn is_idle(&self, takes: bool) -> bool {
        let is_newest = |values: &VecDeque<u32>, value| values.back().is_none_or(|&it| it == value);
        is_newest(&self.arrived, self.output) && (!takes || is_newest(&self.inputs, self.last_sent))
    }

    /// Checks the pins in one clock.
    pub fn clock(&mut self, input: u32, output: u32, is_online: bool) -> Result<()> {
        if self.inputs.back() != Some(&input) || !is_online {
            self.inputs.push_back(input);
        }
        self.offline_for = if is_online { 0 } else { self.offline_for + 1 };
        if !is_online {
            self.inputs
                .drain(..self.inputs.len().saturating_sub(SETTLING_CLOCKS));
            self.last_sent = 0;
        }
        if self.offline_for == 1 {
            self.arrived.push_back(0);
        }
        if output != self.output {
            let place = self.arrived.iter().position(|&it| it == output);
            let place = place
                .with_context(|| format!("signals_out is {output:#x}, which has not arrived"))?;
            self.arrived.drain(..=place);
            self.output = output;
        }
        if self.offline_for > SETTLING_CLOCKS {
            ensure!(output == 0, "signals_out is {output:#x} while offline");
            self.arrived.clear();
        }
        Ok(())
    }

    /// Checks a SIGNALS on the wire.
    pub fn send(&mut self, bits: u32) -> Result<()> {
        let place = self.inputs.iter().position(|&it| it == bits);
        let place = place.filter(|_| bits != self.last_sent).with_context(|| {
            format!(
                "SIGNALS {bits:#x} follows {:#x}, and signals_in has been {:x?}",
                self.last_sent, self.inputs
            )
        })?;
        self.inputs.drain(..place);
        self.last_sent = bits;
        Ok(())
    }

    pub fn receive(&mut self, bits: u32) {
        self.arrived.push_back(bits & self.mask);
    }
}
