//! The management port as a bus: its map, its reset values, and its handshakes.

use anyhow::{Result, ensure};
use rand::prelude::*;
use rtl_gen::{Arbitration, Clocking, Config};

use super::link;
use crate::link::testbench::registers::nth;
use crate::regs::*;
use crate::scenario::{Context, Rng, Scenario};
use crate::sim::{Clocks, Model, Top};

/// Clocks within which the port must answer. Clearing the counters after a reset takes longest.
const ANSWER_CLOCKS: u32 = 300;
const OKAY: u8 = 0;

pub(super) fn scenarios() -> Vec<Scenario> {
    let about =
        "Every address answers, with any handshake timing and strobes; unmapped ones with an error";
    vec![Scenario::new("link_register_port", about, register_port).smoke(Top::Link)]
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

/// A manager that starts each channel, and takes each response, after a random delay.
struct Manager {
    model: Model,
    clk: Clocks,
    rng: Rng,
}

impl Manager {
    fn set(&mut self, signal: &str, value: u32) -> Result<()> {
        let port = self.model.port(&format!("s_axil_{signal}"))?;
        self.model.set(port, value);
        Ok(())
    }

    fn get(&self, signal: &str) -> Result<u32> {
        Ok(self
            .model
            .get(self.model.port(&format!("s_axil_{signal}"))?) as u32)
    }

    /// Makes a read and a write at once. Returns `rdata`, `rresp` and `bresp`.
    fn access(&mut self, read: u32, write: u32, data: u32, strobes: u32) -> Result<(u32, u8, u8)> {
        let mut requests = [
            ("ar", "addr", read),
            ("aw", "addr", write),
            ("w", "data", data),
        ]
        .map(|request| Some((request, self.rng.random_range(0..6))));
        let mut responses = [("r", None, false), ("b", None, false)];
        for clock in 0..ANSWER_CLOCKS {
            for (index, name) in ["ar", "aw", "w"].into_iter().enumerate() {
                let offered = requests[index].filter(|&(_, start)| clock >= start);
                let (noise, payload) =
                    (self.rng.random(), if index == 2 { "data" } else { "addr" });
                self.set(&format!("{name}valid"), offered.is_some().into())?;
                self.set(
                    &format!("{name}{payload}"),
                    offered.map_or(noise, |((_, _, value), _)| value),
                )?;
                self.set("wstrb", if offered.is_some() { strobes } else { noise })?;
            }
            for ready in ["rready", "bready"] {
                let is_ready = self.rng.random_bool(0.4);
                self.set(ready, is_ready.into())?;
            }
            self.model.settle();
            let asked = [
                requests[0].is_none(),
                requests[1].is_none() && requests[2].is_none(),
            ];
            for ((name, seen, taken), asked) in responses.iter_mut().zip(asked) {
                let data = if *name == "r" { self.get("rdata")? } else { 0 };
                let shown = (self.get(&format!("{name}valid"))? == 1)
                    .then_some((data, self.get(&format!("{name}resp"))? as u8));
                ensure!(
                    shown.is_none() || asked && !*taken,
                    "{name}valid is high without a request"
                );
                ensure!(
                    *taken || seen.is_none() || shown == *seen,
                    "the {name} response changes before it is taken"
                );
                *seen = seen.or(shown);
                *taken |= shown.is_some() && self.get(&format!("{name}ready"))? == 1;
            }
            for request in &mut requests {
                if let Some(((name, ..), start)) = *request
                    && clock >= start
                    && self.get(&format!("{name}ready"))? == 1
                {
                    *request = None;
                }
            }
            self.model.tick(self.clk);
            if let [(_, Some((data, rresp)), true), (_, Some((_, bresp)), true)] = responses {
                return Ok((data, rresp, bresp));
            }
        }
        anyhow::bail!("a read of {read:#x} or a write of {write:#x} gets no answer")
    }
}

fn register_port(cx: &Context) -> Result<String> {
    let mut model = cx.model(&link(cx), "a")?;
    let (clk, words) = (
        model.clock("clk")?,
        1 << (model.port("s_axil_araddr")?.width() - 2),
    );
    model.set(model.port("phy_down")?, true);
    model.set_reset(true);
    (0..16).for_each(|_| model.tick(clk));
    model.set_reset(false);
    (0..16).for_each(|_| model.tick(clk));
    let mut manager = Manager {
        model,
        clk,
        rng: cx.rng("manager"),
    };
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
