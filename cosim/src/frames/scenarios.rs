//! The frame adapter, each half against its model.

use anyhow::{Context as _, Result, ensure};
use rand::prelude::*;

use super::model::{Unpacker, pack};
use crate::agents::{Beat, Pace, Sink, Solo, Source};
use crate::bench::Rig;
use crate::link::Packet;
use crate::runner::{Context, Rng, Scenario};
use crate::sim::{Spec, Top};

const USER_SHIFT: u32 = 56;
const LENGTH_SHIFT: u32 = 38;

#[rustfmt::skip]
pub(crate) fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("frames_packing", "Frames of any length and TKEEP become packets", packing),
        Scenario::new("frames_full_queues", "A slow link keeps the sender's queues full", full_queues),
        Scenario::new("frames_unpacking", "Packets become frames, and a lost one ends its frame", unpacking),
    ]
}

/// One frame of every length from 1 to 600 bytes, and then frames with any TKEEP on any beat.
fn frames(rng: &mut Rng) -> Vec<Beat> {
    let mut beats = Vec::new();
    for bytes in 1..=600 {
        for left in (1..=bytes).rev().step_by(16) {
            let keep = u16::MAX >> (16 - left.min(16));
            beats.push(Beat {
                data: rng.random(),
                keep,
                last: left <= 16,
                user: false,
            });
        }
    }
    for left in (0..3000).rev() {
        let odd = [0, rng.random(), !(1 << rng.random_range(0..16))];
        let keep = *odd.get(rng.random_range(0..24)).unwrap_or(&u16::MAX);
        beats.push(Beat {
            data: rng.random(),
            keep,
            last: left == 0 || rng.random_ratio(1, 20),
            user: false,
        });
    }
    beats
}

/// A packet on a stream of the link. `status` is the low bits of its first beat.
fn on_stream(packet: &Packet, status: u128) -> impl Iterator<Item = Beat> {
    let flits = [packet.user() << USER_SHIFT | status]
        .into_iter()
        .chain(packet.payload().to_vec());
    let length = packet.payload().len();
    flits.enumerate().map(move |(index, data)| Beat {
        data,
        last: index == length,
        ..Beat::default()
    })
}

/// Feeds `input` to one port, expects `output` on another, and returns the clocks that it took.
fn pass(
    cx: &Context,
    [from, to]: [&str; 2],
    paces: [Pace; 2],
    input: &[Beat],
    output: &[Beat],
) -> Result<usize> {
    const TRAILING_CLOCKS: u64 = 50;
    let model = cx.model(&Spec::new(Top::Frames, cx.config()), "frames")?;
    let mut source = Source::new(&model, from, cx.rng("source"))?;
    let mut sink = Sink::new(&model, to, cx.rng("sink"))?;
    [source.pace, sink.pace] = paces;
    source.beats.extend(input);
    let mut solo = Solo::new(model, (source, sink))?;
    solo.patience = 40 * input.len() as u64;
    let start = solo.now();
    let mut held_back = 0;
    solo.wait(|solo| {
        let (source, sink) = &solo.agents;
        held_back += u64::from(source.handshake.offered.is_some() && !source.handshake.ready);
        sink.beats.len() >= output.len()
    })?;
    cx.cover(format!("frames/full/{from}"), held_back);
    let clocks = (solo.now() - start) as usize;
    solo.run(TRAILING_CLOCKS)?;
    let (_, sink) = &solo.agents;
    for (index, (actual, expected)) in sink.beats.iter().zip(output).enumerate() {
        ensure!(
            actual == expected,
            "beat {index} on {to} is wrong\n  expected {expected:x?}\n  actual   {actual:x?}"
        );
    }
    ensure!(
        sink.beats.len() == output.len(),
        "{to} gives {} beats, not {}",
        sink.beats.len(),
        output.len()
    );
    Ok(clocks)
}

fn packed(beats: &[Beat]) -> Vec<Beat> {
    let packets = pack(0, beats);
    packets
        .iter()
        .flat_map(|packet| on_stream(packet, 0))
        .collect()
}

/// A slow sink keeps the queue of headers full with short packets, and that of beats with long ones.
fn full_queues(cx: &Context) -> Result<String> {
    /// Several times what the queues hold.
    const BEATS: usize = 400;
    const LENGTHS: [usize; 12] = [1, 2, 3, 4, 5, 7, 8, 16, 17, 18, 34, 35];
    let mut rng = cx.rng("frames");
    for length in LENGTHS {
        // The last beats lack each byte in turn, and then none.
        let beat = |index: usize| {
            let last = (index + 1).is_multiple_of(length);
            let hole = (1u32 << (index / length % 17)) as u16;
            Beat {
                data: rng.random(),
                keep: if last { !hole } else { u16::MAX },
                last,
                user: false,
            }
        };
        let beats: Vec<_> = (0..BEATS.next_multiple_of(length)).map(beat).collect();
        for clocks in [2, 12] {
            let paces = [Pace::Full, Pace::OneIn(clocks)];
            pass(
                cx,
                ["s_axis", "m_axis_link"],
                paces,
                &beats,
                &packed(&beats),
            )
            .with_context(|| {
                format!(
                    "with frames of {length} beats, and a link that takes a flit in {clocks} clocks"
                )
            })?;
        }
    }
    Ok(format!("frames of {} lengths", LENGTHS.len()))
}

fn packing(cx: &Context) -> Result<String> {
    let ports = ["s_axis", "m_axis_link"];
    let beats = frames(&mut cx.rng("frames"));
    pass(cx, ports, [Pace::Random; 2], &beats, &packed(&beats))?;

    let mut long = vec![
        Beat {
            keep: u16::MAX,
            last: false,
            ..beats[0]
        };
        17 * 200
    ];
    long[17 * 200 - 1].last = true;
    let share = long.len() as f64 / pass(cx, ports, [Pace::Full; 2], &long, &packed(&long))? as f64;
    ensure!(
        share > 0.935,
        "a long frame uses {share:.3} of the clocks, not 17 in 18"
    );
    Ok(format!(
        "{} beats; a long frame uses {share:.3} of the clocks",
        beats.len()
    ))
}

fn unpacking(cx: &Context) -> Result<String> {
    let mut rng = cx.rng("frames");
    let (mut input, mut model) = (Vec::new(), Unpacker::default());
    for packet in pack(0, &frames(&mut rng)) {
        let packet = match rng.random_range(0..40) {
            0 => continue,
            1 => Packet::new(0, packet.user(), &[]),
            _ => packet,
        };
        let is_first = rng.random_ratio(1, 30);
        model.receive(&packet, is_first);
        input.extend(on_stream(
            &packet,
            (packet.payload().len() as u128) << LENGTH_SHIFT | u128::from(is_first),
        ));
    }
    let ports = ["s_axis_link", "m_axis"];
    pass(cx, ports, [Pace::Random; 2], &input, &model.beats)?;
    let broken = model.beats.iter().filter(|beat| beat.user).count();
    let clocks = pass(cx, ports, [Pace::Full; 2], &input, &model.beats)?;
    ensure!(
        clocks <= input.len() + 2 * broken + 8,
        "{} flits take {clocks} clocks",
        input.len()
    );
    cx.cover("frames/broken", broken as u64);
    Ok(format!(
        "{} beats, {broken} broken frames",
        model.beats.len()
    ))
}
