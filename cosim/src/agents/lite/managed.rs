//! The registers of a rig's devices, through their AXI4-Lite managers.

use anyhow::{Context, Result, ensure};

use super::AxiLite;
use crate::bench::{RegisterMap, Registers, Response, Rig};

/// A rig with numbered management ports. Unless it says otherwise, each device has one.
pub(crate) trait Managed: Rig {
    fn management(&mut self, port: usize) -> &mut AxiLite;

    /// Whose it is, such as `end A`.
    fn owner(&self, port: usize) -> String;

    fn register_map(&mut self, port: usize) -> RegisterMap;

    /// Tells the models what a write is about to change.
    fn announce(&mut self, _port: usize, _offset: u32, _value: u32) {}

    fn at(&mut self, port: usize) -> At<'_, Self> {
        At { rig: self, port }
    }
}

/// The registers behind one port.
pub(crate) struct At<'a, R> {
    rig: &'a mut R,
    port: usize,
}

impl<R: Managed> Registers for At<'_, R> {
    fn access(&mut self, offset: u32, value: Option<u32>) -> Result<Response> {
        let (port, space) = (self.port, self.rig.management(self.port).address_space());
        ensure!(
            u64::from(offset) < space,
            "the offset {offset:#x} is beyond the {space:#x} bytes that the port can address"
        );
        match value {
            Some(value) => {
                self.rig.announce(port, offset, value);
                self.rig.management(port).write(offset, value);
            }
            None => self.rig.management(port).read(offset),
        }
        // Not `run_until`: its report of a hang would read registers.
        self.rig.wait(|rig| rig.management(port).is_idle())?;
        self.rig.management(port).response().with_context(|| {
            let name = self.map().name(offset);
            format!("{}: an access to {name} gets no answer", self.whereabouts())
        })
    }

    fn map(&mut self) -> RegisterMap {
        self.rig.register_map(self.port)
    }

    fn whereabouts(&self) -> String {
        format!("{}, clock {}", self.rig.owner(self.port), self.rig.now())
    }
}
