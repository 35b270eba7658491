//! The management port as a bus: its map and its reset values, with any handshake timing.

use anyhow::{Result, ensure};
use rand::prelude::*;
use rtl_gen::{Arbitration, Clocking, Config};

use super::link;
use crate::agents::OKAY;
use crate::agents::lite_port::{self, Manager};
use crate::link::testbench::registers::nth;
use crate::regs::*;
use crate::runner::{Context, Scenario};
use crate::sim::Top;

pub(super) fn scenarios() -> Vec<Scenario> {
    let about =
        "Every address answers, with any handshake timing and strobes; unmapped ones with an error";
    vec![
        Scenario::new("link_register_port", about, register_port).smoke(Top::Link),
        lite_port::pipelined("link_register_queue", Top::Link).smoke(Top::Link),
    ]
}

/// A register of an end that is held down by `phy_down`.
struct Register {
    offset: u32,
    value: u32,
    writable: u32,
    /// Bits that must not be written, because they would change other registers.
    active: u32,
}

fn register_map(config: &Config) -> Vec<Register> {
    let fixed = |offset, value| Register {
        offset,
        value,
        writable: 0,
        active: 0,
    };
    let setting = |offset, value, writable| Register {
        offset,
        value,
        writable,
        active: 0,
    };
    let (lanes, vcs) = (config.lanes(), config.vcs());
    let described = lanes << NVL_CONFIG_LANES_SHIFT
        | vcs << NVL_CONFIG_VCS_SHIFT
        | config.lane_width() << NVL_CONFIG_LANE_WIDTH_SHIFT
        | config.replay_flits().ilog2() << NVL_CONFIG_REPLAY_LOG2_SHIFT
        | config.rx_buffer_flits().ilog2() << NVL_CONFIG_RX_BUFFER_LOG2_SHIFT
        | u32::from(config.clocking() == Clocking::Async) << NVL_CONFIG_ASYNC_SHIFT
        | u32::from(config.diagnostics()) << NVL_CONFIG_DIAGNOSTICS_SHIFT;
    let modes = NVL_CONTROL_SLEEP_MASK | NVL_CONTROL_LOOPBACK_MASK | NVL_CONTROL_PRBS_MASK;
    let mut map = vec![
        fixed(NVL_ID, u32::from_be_bytes(*b"NVL\x01")),
        fixed(NVL_CONFIG, described),
        fixed(
            NVL_STATUS,
            NVL_STATUS_HUNTING_MASK | NVL_STATUS_PHY_DOWN_MASK,
        ),
        fixed(NVL_CAUSE, 0),
        fixed(NVL_PARTNER, 0),
        Register {
            active: modes,
            ..setting(
                NVL_CONTROL,
                config.fast_retry().into(),
                NVL_CONTROL_FAST_RETRY_MASK,
            )
        },
        Register {
            active: NVL_COMMAND_RESTART_MASK,
            ..fixed(NVL_COMMAND, 0)
        },
        setting(NVL_TIMEOUT, config.replay_timeout(), NVL_TIMEOUT_MASK),
        fixed(NVL_IRQ_STATUS, 0),
        setting(NVL_IRQ_ENABLE, 0, 2 * NVL_IRQ_ENABLE_ASLEEP_MASK - 1),
    ];
    if config.arbitration() == Arbitration::Weighted {
        let weights = config
            .weights()
            .iter()
            .rev()
            .fold(0, |all, weight| all << 4 | weight);
        map.push(setting(NVL_WEIGHTS, weights, u32::MAX >> (32 - 4 * vcs)));
    }
    if config.diagnostics() {
        map.push(setting(
            NVL_POLARITY,
            0,
            ((1 << lanes) - 1) * (1 | 1 << NVL_POLARITY_INVERTED_SHIFT),
        ));
        let counters = (NVL_OVERSIZE - NVL_TX_FLITS) / 4 + 1;
        let rows = [
            (NVL_CREDITS0, vcs),
            (NVL_TX_FLITS, counters),
            (NVL_LANE_ERRORS0, lanes),
            (NVL_CREDIT_STALLS0, vcs),
            (NVL_LANE0, lanes),
        ];
        map.extend(
            rows.into_iter().flat_map(|(first, count)| {
                (0..count as usize).map(move |i| fixed(nth(first, i), 0))
            }),
        );
    }
    map
}

fn register_port(cx: &Context) -> Result<String> {
    let mut model = cx.model(&link(cx), "a")?;
    model.set(model.port("phy_down")?, true);
    let mut manager = Manager::new(model, cx.rng("manager"))?;
    let words = manager.address_space()? as usize / 4;
    let (mut map, mut rng) = (register_map(cx.config()), cx.rng("accesses"));

    let mapped: Vec<u32> = map.iter().map(|register| register.offset).collect();
    let every_word = (0..words).map(|word| nth(0, word));
    let reads: Vec<u32> = mapped
        .iter()
        .copied()
        .chain(every_word)
        .chain(mapped.repeat(10))
        .collect();
    for (turn, &read) in reads.iter().enumerate() {
        // The first turns change nothing, so that they see the reset values.
        let strobes = if turn < mapped.len() {
            0
        } else {
            rng.random_range(0..16)
        };
        let candidates = [
            mapped[rng.random_range(0..mapped.len())],
            mapped[rng.random_range(5..12).min(mapped.len() - 1)],
            nth(0, rng.random_range(0..words)),
        ];
        let write = Some(candidates[rng.random_range(0..3)])
            .filter(|&write| write != read)
            .unwrap_or(read ^ 4);
        let target = map.iter_mut().find(|register| register.offset == write);
        let data = rng.random::<u32>() & !target.as_ref().map_or(0, |register| register.active);
        let (rdata, rresp, bresp) = manager.access(read, write, data, strobes)?;
        ensure!(
            (bresp == OKAY) == target.is_some() && bresp != 1,
            "a write of {write:#x} gets response {bresp}"
        );
        if let Some(register) = target {
            let bytes = u32::from_le_bytes(
                [1, 2, 4, 8].map(|strobe| if strobes & strobe == 0 { 0 } else { 0xFF }),
            );
            register.value ^= (register.value ^ data) & register.writable & bytes;
        }
        let expected = map
            .iter()
            .find(|register| register.offset == read)
            .map(|register| register.value);
        ensure!(
            expected == (rresp == OKAY).then_some(rdata) && rresp != 1,
            "a read of {read:#x} gives {rdata:#x} with response {rresp}, but should give {expected:x?}"
        );
    }
    Ok(format!("{} registers among {words} addresses", map.len()))
}
