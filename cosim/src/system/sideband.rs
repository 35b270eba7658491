//! The registers of all links at once, before and after a workload. No driver may be at work meanwhile.

use anyhow::Result;

use super::machine::{Hub, Machine};
use super::topology::End;
use crate::bench::{Rig, hub_page};

impl Machine<'_> {
    /// One register at each end of each cable. `offset` is that in `nvl_axi`.
    pub fn read_all(&mut self, offset: u32) -> Result<Vec<[u32; 2]>> {
        self.answers()?;
        for End { node, link } in self.topology.ends() {
            self.hubs[node].management.read(hub_page(link) + offset);
        }
        // A hub's links are numbered in the order of the cables, and it answers in order.
        let answers = self.answers()?;
        let cables = self.topology.cables.iter();
        Ok(cables
            .map(|cable| cable.ends.map(|end| answers[end.node][end.link]))
            .collect())
    }

    pub fn write_all(&mut self, offset: u32, value: u32) -> Result<()> {
        for End { node, link } in self.topology.ends() {
            self.hubs[node]
                .management
                .write(hub_page(link) + offset, value);
        }
        self.answers().map(drop)
    }

    /// Runs for as long as accesses are queued, and returns the answers of each hub.
    fn answers(&mut self) -> Result<Vec<Vec<u32>>> {
        self.run_until("every hub to answer its register accesses", |machine| {
            machine.hubs.iter().all(|hub| hub.management.is_idle())
        })?;
        let answers =
            |hub: &mut Hub| std::iter::from_fn(|| Some(hub.management.response()?.data)).collect();
        Ok(self.hubs.iter_mut().map(answers).collect())
    }
}
