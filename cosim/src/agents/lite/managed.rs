//! The registers of a rig's devices, through their AXI4-Lite managers.

use anyhow::{Context, Result, ensure};

use super::AxiLite;
use crate::bench::{Chip, RegisterMap, Registers, Response, Rig};
use crate::sim::Top;

/// A rig with management ports, numbered from 0.
pub(crate) trait Managed: Rig {
    /// A port's manager, and its chip.
    fn managed(&mut self, port: usize) -> Option<(&mut AxiLite, &mut Chip)>;

    fn at(&mut self, port: usize) -> At<'_, Self> {
        At { rig: self, port }
    }
}

/// The registers behind one port.
pub(crate) struct At<'a, R> {
    rig: &'a mut R,
    port: usize,
}

impl<R: Managed> At<'_, R> {
    pub fn parts(&mut self) -> (&mut AxiLite, &mut Chip) {
        self.rig.managed(self.port).expect("only RTL has registers")
    }
}

impl<R: Managed> Registers for At<'_, R> {
    fn access(&mut self, offset: u32, value: Option<u32>) -> Result<Response> {
        let (manager, chip) = self.parts();
        let space = manager.address_space();
        ensure!(
            u64::from(offset) < space,
            "the offset {offset:#x} is beyond the {space:#x} bytes that the port can address"
        );
        if let Some(value) = value {
            manager.write(offset, value);
            for &(link, base) in manager.links.iter().filter(|it| it.1 <= offset) {
                chip.note_write(link, offset - base, value);
            }
        } else {
            manager.read(offset);
        }
        // Not `run_until`: its report of a hang would read registers.
        self.rig.wait(|rig| rig.at(self.port).parts().0.is_idle())?;
        self.parts().0.response().with_context(|| {
            let name = self.map().name(offset);
            format!("{}: an access to {name} gets no answer", self.whereabouts())
        })
    }

    fn map(&mut self) -> RegisterMap {
        let (manager, chip) = self.parts();
        let bases = manager.links.iter().map(|it| it.1);
        match chip.model.spec.top {
            Some(top) => RegisterMap::of(top, chip.config()),
            None => RegisterMap::of(Top::Axi, chip.config()).at_each(bases),
        }
    }

    fn whereabouts(&mut self) -> String {
        let now = self.rig.now();
        format!("{}, clock {now}", self.parts().1.name)
    }
}
