//! Beats into one stream of `nvl_frames`, and out of another.

use anyhow::{Result, ensure};
use rtl_gen::Config;

use crate::agents::{Channel, Pace, StreamBeat};
use crate::link::Params;
use crate::runner::Context;
use crate::sim::{Clocks, Model, RESET_CLOCKS, RESET_PINS, Spec, Top};

pub(super) const SENDER: [&str; 2] = ["s_axis", "m_axis_link"];
pub(super) const RECEIVER: [&str; 2] = ["s_axis_link", "m_axis"];

/// An adapter after its reset, and its clock. Under `user_clock`, `clk` stands still and `rst` is held.
fn adapter(cx: &Context, config: &Config) -> Result<(Model, Clocks)> {
    let mut model = cx.model(&Spec::new(Top::Frames, config), "frames")?;
    let clock = model.clock(if config.user_clock() {
        "user_clk"
    } else {
        "clk"
    })?;
    model.set_reset(true);
    (0..RESET_CLOCKS).for_each(|_| model.tick(clock));
    model.set_reset(false);
    for (name, level) in RESET_PINS.into_iter().filter(|_| config.user_clock()) {
        if let Ok(port) = model.port(name) {
            model.set(port, level);
        }
    }
    Ok((model, clock))
}

/// Feeds `input` to one port, expects `output` on another, and returns the clocks that it took.
pub(super) fn pass(
    cx: &Context,
    config: &Config,
    [from, to]: [&str; 2],
    [mut offers, mut takes]: [Pace; 2],
    input: &[StreamBeat],
    output: &[StreamBeat],
) -> Result<usize> {
    const TRAILING_CLOCKS: usize = 50;
    let (mut model, clock) = adapter(cx, config)?;
    let mut source = Channel::new(&model, format!("{from}_t"))?;
    let mut sink = Channel::<StreamBeat, _>::new(&model, format!("{to}_t"))?;
    let mut rng = cx.rng("paces");
    let (packing, mut starts_packet) = (Params::of(config).packing, true);
    let (mut sent, mut received, mut held_back) = (0, 0, 0);
    let (mut now, mut last_arrival, mut last_transfer) = (0, 0, 0);
    while sent < input.len() || received < output.len() || now < last_transfer + TRAILING_CLOCKS {
        source.offer(&mut model, &mut rng, |rng| {
            input.get(sent).copied().filter(|_| offers.goes(rng))
        });
        sink.set_ready(&mut model, takes.goes(&mut rng));
        model.settle();
        now += 1;
        if source.watch(&model)?.taken().is_some() {
            (sent, last_transfer) = (sent + 1, now);
        }
        held_back += u64::from(source.is_waiting());
        if let Some(actual) = sink.watch(&model)?.taken() {
            let expected = output.get(received);
            let actual = match [from, to] {
                SENDER => packing.meaning(&actual, starts_packet),
                _ => actual,
            };
            starts_packet = actual.last;
            ensure!(
                expected == Some(&actual),
                "beat {received} on {to} is wrong\n  expected {expected:x?}\n  actual   {actual:x?}"
            );
            (received, last_arrival, last_transfer) = (received + 1, now, now);
        }
        ensure!(
            now < 40 * (input.len() + output.len()) + 100 * TRAILING_CLOCKS,
            "hang: {from} takes {sent} beats of {}, and {to} gives {received} of {}",
            input.len(),
            output.len()
        );
        model.tick(clock);
    }
    cx.cover(format!("frames/full/{from}"), held_back);
    Ok(last_arrival)
}
