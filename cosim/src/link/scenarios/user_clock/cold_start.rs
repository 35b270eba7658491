//! Power-up with a transceiver that gives no clock yet.

use anyhow::{Result, ensure};

use super::link;
use crate::link::user_clock::{SETTLING_CLOCKS, needs_user_clock};
use crate::runner::Context;
use crate::sim::{Clocks, Model, RESET_CLOCKS, USER_RESET_PINS};

/// One in four has the reset on `clk` high from the start, and so never sees it rise.
const POWER_UPS: usize = 32;

pub(super) fn check(cx: &Context) -> Result<String> {
    needs_user_clock(cx)?;
    for power_up in 0..POWER_UPS {
        let mut model = cx.model(&link(cx).late_crossings(), &format!("cold{power_up}"))?;
        let (user, clk) = (model.clock("user_clk")?, model.clock("clk")?);
        model.set_reset(true);
        (0..RESET_CLOCKS).for_each(|_| model.tick(user));
        for (name, active) in USER_RESET_PINS {
            if let Ok(port) = model.port(name) {
                model.set(port, !active);
            }
        }
        stays_quiet(cx, &mut model, user, "without clk")?;
        stays_quiet(cx, &mut model, user | clk, "in rst")?;
        ensure!(
            !is_high(&model, "s_axis_vc0_tready")?,
            "a packet is taken in rst"
        );
        model.set_reset(false);
        stays_quiet(cx, &mut model, user | clk, "without a partner")?;
        ensure!(
            is_high(&model, "s_axis_vc0_tready")?,
            "the first handshake does not end"
        );
    }
    Ok(format!("{POWER_UPS} random contents show nothing"))
}

fn is_high(model: &Model, name: &str) -> Result<bool> {
    Ok(model.bit(model.port(name)?))
}

fn stays_quiet(cx: &Context, model: &mut Model, clocks: Clocks, when: &str) -> Result<()> {
    let sinks = (0..cx.config().vcs()).map(|vc| format!("m_axis_vc{vc}_tvalid"));
    let outputs = Vec::from_iter(sinks.chain(["link_up", "peer_reset", "irq"].map(String::from)));
    for _ in 0..SETTLING_CLOCKS {
        model.tick(clocks);
        for name in &outputs {
            ensure!(!is_high(model, name)?, "{name} is high {when}");
        }
    }
    Ok(())
}
