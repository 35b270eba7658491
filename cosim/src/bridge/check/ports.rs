//! Brings what the AXI4 ports did to a checker, which knows only the bridge's beats.

use anyhow::{Context, Result};
use rtl_gen::Config;

use super::Checker;
use crate::agents::{Bus, Cycle, Manager, Subordinate};
use crate::bench::Chip;
use crate::bridge::model::{Buses, ManagerPort, SubordinatePort};

pub(crate) struct Ports {
    /// None if the ports are as wide as the bridge.
    converters: Option<(SubordinatePort, Vec<ManagerPort>)>,
    /// What each link's `m_axi` shows the checker within its clock.
    m_axi: Vec<Cycle>,
}

impl Ports {
    pub fn new(config: &Config, links: usize) -> Self {
        let (port, bridge) = (Bus::of(config), Bus::of_bridge(config));
        let buses = Buses { port, bridge };
        let m_axi = (0..links).map(|_| ManagerPort::new(buses));
        Self {
            converters: (port != bridge).then(|| (SubordinatePort::new(buses), m_axi.collect())),
            m_axi: vec![Cycle::default(); links],
        }
    }

    /// Checks a clock outside the reset.
    pub fn clock(
        &mut self,
        check: &mut impl Checker,
        chip: &Chip,
        s_axi: &Manager,
        m_axi: &[Subordinate],
    ) -> Result<()> {
        let Some((inward, outward)) = &mut self.converters else {
            for (shown, port) in self.m_axi.iter_mut().zip(m_axi) {
                *shown = port.cycle;
            }
            return check.clock(chip, &s_axi.cycle, &self.m_axi);
        };
        for (link, (converter, port)) in outward.iter_mut().zip(m_axi).enumerate() {
            let transfers = converter.clock(&port.cycle, |seen| check.due_burst(link, seen));
            transfers
                .and_then(|all| all.iter().try_for_each(|it| check.follow_m_axi(link, it)))
                .with_context(|| format!("on link {link}"))?;
        }
        check.clock(chip, &Cycle::default(), &self.m_axi)?;
        inward.clock(&s_axi.cycle, check)
    }
}
