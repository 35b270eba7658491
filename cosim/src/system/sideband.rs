//! The registers of all links at once, before and after a workload.

use anyhow::{Result, ensure};

use super::machine::{Hub, Machine};
use super::topology::{End, Topology};

/// Many times what any register access takes.
const PATIENCE_STEPS: u64 = 10_000;

/// Runs the machine for as long as accesses are queued. No driver may be at work meanwhile.
pub(super) struct Sideband<'a> {
    pub topology: &'a Topology,
    pub machine: &'a mut Machine,
    pub memories: &'a mut [Vec<u8>],
}

/// The address in a hub of a register of one link, from its offset in `nvl_axi`.
fn address(link: usize, offset: u32) -> u32 {
    0x1000 * (link as u32 + 1) + offset
}

impl Sideband<'_> {
    /// One register at each end of each cable.
    pub fn read(&mut self, offset: u32) -> Result<Vec<[u32; 2]>> {
        self.finish()?;
        for End { node, link } in self.topology.ends() {
            self.machine.hubs[node]
                .management
                .read(address(link, offset));
        }
        // A hub's links are numbered in the order of the cables, and it answers in order.
        let answers = self.finish()?;
        let cables = self.topology.cables.iter();
        Ok(cables
            .map(|cable| cable.ends.map(|end| answers[end.node][end.link]))
            .collect())
    }

    pub fn write(&mut self, offset: u32, value: u32) -> Result<()> {
        for End { node, link } in self.topology.ends() {
            self.machine.hubs[node]
                .management
                .write(address(link, offset), value);
        }
        self.finish().map(drop)
    }

    /// Returns the answers of each hub.
    fn finish(&mut self) -> Result<Vec<Vec<u32>>> {
        let deadline = self.machine.steps + PATIENCE_STEPS;
        while let Some(node) = self
            .machine
            .hubs
            .iter()
            .position(|hub| !hub.management.is_idle())
        {
            let name = &self.topology.nodes[node];
            ensure!(
                self.machine.steps < deadline,
                "the hub of `{name}` does not answer a register access"
            );
            self.machine.step(self.memories)?;
        }
        let answers =
            |hub: &mut Hub| std::iter::from_fn(|| Some(hub.management.response()?.data)).collect();
        Ok(self.machine.hubs.iter_mut().map(answers).collect())
    }
}
