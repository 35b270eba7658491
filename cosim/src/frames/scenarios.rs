//! The frame adapter, each half against its model.

use anyhow::{Context as _, Result, ensure};
use rand::prelude::*;
use rtl_gen::Config;

use super::model::{Unpacker, pack};
use super::passage::{RECEIVER, SENDER, pass};
use super::widths::{PortBeat, all_lanes, from_flits, to_flits};
use crate::agents::{Beat, Bus, Data, Pace};
use crate::link::Packet;
use crate::runner::{Context, Rng, Scenario};

const USER_SHIFT: u32 = 56;
const LENGTH_SHIFT: u32 = 38;

const EXTREMES: [&str; 2] = [
    "axi.data_width = 32",
    "user_clock = true\naxi.data_width = 512",
];
const BETWEEN: [&str; 2] = [
    "user_clock = true\naxi.data_width = 64",
    "axi.data_width = 256",
];

#[rustfmt::skip]
pub(crate) fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("frames_packing", "Frames of any length and TKEEP become packets", |cx| packing(cx, cx.config())),
        Scenario::new("frames_full_queues", "A slow link keeps the sender's queues full", full_queues),
        Scenario::new("frames_unpacking", "Packets become frames, and a lost one ends its frame", |cx| unpacking(cx, cx.config())),
        Scenario::new("frames_32_512", "Both halves at 32 bits, and at 512 on a user clock, and frames between the two", |cx| unlike_ends(cx, EXTREMES)),
        Scenario::new("frames_64_256", "The same at 64 and 256 bits", |cx| unlike_ends(cx, BETWEEN)).long(),
    ]
}

fn any_beat(bus: Bus, keep: u64, last: bool, rng: &mut Rng) -> PortBeat {
    let mut data = Data::default();
    for address in [0, 16, 32, 48] {
        bus.set_line(&mut data, address, rng.random());
    }
    PortBeat {
        data,
        keep: keep & all_lanes(bus),
        last,
        user: false,
    }
}

/// One frame of every length from 1 to 600 bytes, and then frames with any TKEEP on any beat.
fn frames(bus: Bus, rng: &mut Rng) -> Vec<PortBeat> {
    let (mut beats, width) = (Vec::new(), bus.bytes());
    for bytes in 1..=600 {
        for left in (1..=bytes).rev().step_by(width as usize) {
            let keep = all_lanes(bus) >> (width - left.min(width));
            beats.push(any_beat(bus, keep, left <= width, rng));
        }
    }
    for left in (0..3000).rev() {
        let lane = 1 << rng.random_range(0..width);
        let odd = [0, rng.random(), !lane, lane];
        let keep = *odd.get(rng.random_range(0..32)).unwrap_or(&u64::MAX);
        let last = left == 0 || rng.random_ratio(1, 20);
        beats.push(any_beat(bus, keep, last, rng));
    }
    beats
}

/// A packet on a stream of the link. `status` is the low bits of its first beat.
fn on_stream(packet: &Packet, status: u128) -> impl Iterator<Item = PortBeat> + use<> {
    let flits = [packet.user() << USER_SHIFT | status]
        .into_iter()
        .chain(packet.payload().to_vec());
    let length = packet.payload().len();
    flits.enumerate().map(move |(index, data)| {
        PortBeat::from(Beat {
            data,
            last: index == length,
            ..Beat::default()
        })
    })
}

/// Checks that an adapter sends `beats` as the model does. Returns the packets, and the clocks.
fn send(
    cx: &Context,
    config: &Config,
    paces: [Pace; 2],
    beats: &[PortBeat],
) -> Result<(Vec<Packet>, usize)> {
    let packets = pack(0, &to_flits(beats, Bus::of(config)));
    let flits: Vec<_> = packets.iter().flat_map(|it| on_stream(it, 0)).collect();
    let clocks = pass(cx, config, SENDER, paces, beats, &flits)?;
    Ok((packets, clocks))
}

/// The same for packets that arrive, each perhaps the first since a restart. Returns the beats.
fn receive(cx: &Context, config: &Config, packets: &[(Packet, bool)]) -> Result<Vec<PortBeat>> {
    let (mut input, mut model) = (Vec::new(), Unpacker::default());
    for (packet, is_first) in packets {
        model.receive(packet, *is_first);
        let length = (packet.payload().len() as u128) << LENGTH_SHIFT;
        input.extend(on_stream(packet, length | u128::from(*is_first)));
    }
    let output = from_flits(&model.beats, Bus::of(config));
    pass(cx, config, RECEIVER, [Pace::Random; 2], &input, &output)?;
    let clocks = pass(cx, config, RECEIVER, [Pace::Full; 2], &input, &output)?;
    // Each flit takes a clock, and so does each further slice of it.
    let slices = output.len().saturating_sub(model.beats.len());
    let broken = output.iter().filter(|beat| beat.user).count();
    ensure!(
        clocks <= input.len() + slices + 2 * broken + 8,
        "{} flits take {clocks} clocks",
        input.len()
    );
    cx.cover("frames/broken", broken as u64);
    Ok(output)
}

/// A slow sink keeps the queue of headers full with short packets, and that of beats with long ones.
fn full_queues(cx: &Context) -> Result<String> {
    /// Several times what the queues hold.
    const FLITS: usize = 400;
    const LENGTHS: [usize; 12] = [1, 2, 3, 4, 5, 7, 8, 16, 17, 18, 34, 35];
    let mut rng = cx.rng("frames");
    for length in LENGTHS {
        // The last flits lack each byte in turn, and then none.
        let flit = |index: usize| {
            let last = (index + 1).is_multiple_of(length);
            let hole = (1u32 << (index / length % 17)) as u16;
            Beat {
                data: rng.random(),
                keep: if last { !hole } else { u16::MAX },
                last,
                user: false,
            }
        };
        let flits: Vec<_> = (0..FLITS.next_multiple_of(length)).map(flit).collect();
        let beats = from_flits(&flits, Bus::of(cx.config()));
        for clocks in [2, 12] {
            send(cx, cx.config(), [Pace::Full, Pace::OneIn(clocks)], &beats).with_context(|| {
                format!("with frames of {length} flits, and a link that takes one in {clocks} clocks")
            })?;
        }
    }
    Ok(format!("frames of {} lengths", LENGTHS.len()))
}

fn packing(cx: &Context, config: &Config) -> Result<String> {
    const LONG_BYTES: u64 = 16 * 17 * 200;
    let (bus, mut rng) = (Bus::of(config), cx.rng("frames"));
    let beats = frames(bus, &mut rng);
    send(cx, config, [Pace::Random; 2], &beats)?;

    let long = (0..LONG_BYTES / bus.bytes()).rev();
    let long: Vec<_> = long
        .map(|left| any_beat(bus, u64::MAX, left == 0, &mut rng))
        .collect();
    let (_, clocks) = send(cx, config, [Pace::Full; 2], &long)?;
    // A narrow stream leaves time for the headers. Otherwise they take one flit in 18.
    let least = if bus < Bus::BRIDGE { 0.99 } else { 0.935 };
    let share = (LONG_BYTES / bus.min(Bus::BRIDGE).bytes()) as f64 / clocks as f64;
    ensure!(
        share > least,
        "a long frame uses {share:.3} of the clocks, not {least}"
    );
    Ok(format!(
        "{} beats; a long frame uses {share:.3} of the clocks",
        beats.len()
    ))
}

fn unpacking(cx: &Context, config: &Config) -> Result<String> {
    let mut rng = cx.rng("frames");
    let mut packets = Vec::new();
    for packet in pack(0, &to_flits(&frames(Bus::BRIDGE, &mut rng), Bus::BRIDGE)) {
        let packet = match rng.random_range(0..40) {
            0 => continue,
            1 => Packet::new(0, packet.user(), &[]),
            _ => packet,
        };
        packets.push((packet, rng.random_ratio(1, 30)));
    }
    let beats = receive(cx, config, &packets)?;
    let broken = beats.iter().filter(|beat| beat.user).count();
    Ok(format!("{} beats, {broken} broken frames", beats.len()))
}

/// The kept bytes of each frame.
fn contents(beats: &[PortBeat]) -> Vec<Vec<u8>> {
    let kept = |&PortBeat { data, keep, .. }| {
        let bytes = data.0.into_iter().flat_map(u128::to_le_bytes).enumerate();
        bytes.filter_map(move |(lane, byte)| (keep >> lane & 1 == 1).then_some(byte))
    };
    let frames = beats.split_inclusive(|beat| beat.last);
    frames
        .map(|frame| frame.iter().flat_map(kept).collect())
        .collect()
}

fn unlike_ends(cx: &Context, changes: [&str; 2]) -> Result<String> {
    let [one, other] = [cx.config_with(changes[0])?, cx.config_with(changes[1])?];
    let mut count = 0;
    for (from, to) in [(&one, &other), (&other, &one)] {
        let bits = from.axi().data_width();
        let halves = packing(cx, from).and_then(|_| unpacking(cx, from));
        halves.with_context(|| format!("at {bits} bits"))?;
        let beats = frames(Bus::of(from), &mut cx.rng("crossing"));
        let (packets, _) = send(cx, from, [Pace::Full; 2], &beats)?;
        let packets: Vec<_> = packets.into_iter().map(|it| (it, false)).collect();
        let (sent, arrived) = (contents(&beats), contents(&receive(cx, to, &packets)?));
        ensure!(
            sent == arrived,
            "frames from {bits} bits arrive with other bytes"
        );
        cx.cover(format!("frames/width/{bits}"), 1);
        count += sent.len();
    }
    Ok(format!("{count} frames between the two"))
}
