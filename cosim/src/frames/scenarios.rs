//! The frame adapter, each half against its model.

use anyhow::{Context as _, Result, ensure};
use rand::prelude::*;
use rtl_gen::Config;

use super::model::{Unpacker, pack};
use super::passage::{RECEIVER, SENDER, pass};
use super::widths::{Beat, convert};
use crate::agents::{Bus, Data, Pace, StreamBeat};
use crate::bridge::model::Message;
use crate::bridge::scenarios::wide;
use crate::link::{Packet, Params};
use crate::runner::again::{self, Again, ShortAt};
use crate::runner::{Context, Rng, Scenario};

const USER_BITS: u32 = 72;

const EXTREMES: [&str; 2] = [
    "axi.data_width = 32",
    "user_clock = true\naxi.data_width = 512",
];
const BETWEEN: [&str; 2] = [
    "user_clock = true\naxi.data_width = 64",
    "axi.data_width = 256",
];

/// What the default configuration runs again on wide links.
const AGAIN_WIDE: &[Again] = &[
    ("frames_packing", wide::PLAIN, ShortAt::Only(512)),
    ("frames_unpacking", wide::PLAIN, ShortAt::Only(512)),
    ("frames_full_queues", wide::PLAIN, ShortAt::Neither),
    ("frames_32_512", wide::PLAIN, ShortAt::Neither),
    ("frames_64_256", wide::PLAIN, ShortAt::Neither),
];

pub(crate) fn scenarios() -> Vec<Scenario> {
    let again = again::on_wide_links(of_any_width, AGAIN_WIDE);
    of_any_width().into_iter().chain(again).collect()
}

#[rustfmt::skip]
fn of_any_width() -> Vec<Scenario> {
    vec![
        Scenario::new("frames_packing", "Frames of any length and TKEEP become packets", |cx| packing(cx, cx.config())),
        Scenario::new("frames_full_queues", "A slow link keeps the sender's queues full", full_queues),
        Scenario::new("frames_unpacking", "Packets become frames, and a lost one ends its frame", |cx| unpacking(cx, cx.config())),
        Scenario::new("frames_32_512", "Both halves at 32 bits, and at 512 on a user clock, and frames between the two", |cx| unlike_ends(cx, EXTREMES)),
        Scenario::new("frames_64_256", "The same at 64 and 256 bits", |cx| unlike_ends(cx, BETWEEN)).long(),
    ]
}

fn any_beat(bus: Bus, keep: u64, last: bool, rng: &mut Rng) -> Beat {
    let mut data = Data::default();
    for address in [0, 16, 32, 48] {
        bus.set_line(&mut data, address, rng.random());
    }
    Beat {
        data,
        keep: keep & bus.all_lanes(),
        last,
        user: false,
    }
}

/// One frame of every length from 1 to 600 bytes, and then frames with any TKEEP on any beat.
fn frames(bus: Bus, rng: &mut Rng) -> Vec<Beat> {
    let (mut beats, width) = (Vec::new(), bus.bytes());
    for bytes in 1..=600 {
        for left in (1..=bytes).rev().step_by(width as usize) {
            let keep = bus.all_lanes() >> (width - left.min(width));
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

/// A packet as the link gives it.
fn from_link(packet: &Packet, config: &Config) -> Vec<StreamBeat> {
    let packing = Params::of(config).packing;
    let beats = 0..packing.beats_of(packet);
    beats.map(|index| packing.beat(packet, index)).collect()
}

/// The same as the link takes it, without its length.
fn to_link(packet: &Packet, config: &Config) -> Vec<StreamBeat> {
    let mut beats = from_link(packet, config);
    match config.row_flits() {
        1 => beats[0].data[0] = packet.user() << (u128::BITS - USER_BITS),
        _ => beats[0].user = packet.user(),
    }
    beats
}

fn on_pins(beats: &[Beat]) -> Vec<StreamBeat> {
    beats.iter().copied().map(StreamBeat::from).collect()
}

/// Checks that an adapter sends `beats` as the model does. Returns the packets, and the clocks.
fn send(
    cx: &Context,
    config: &Config,
    paces: [Pace; 2],
    beats: &[Beat],
) -> Result<(Vec<Packet>, usize)> {
    let bus = Bus::of_bridge(config);
    let packets = pack(&convert(beats, Bus::of(config), bus), bus);
    let packets: Vec<_> = packets.iter().map(|it| it.packet(bus)).collect();
    let output: Vec<_> = packets.iter().flat_map(|it| to_link(it, config)).collect();
    let clocks = pass(cx, config, SENDER, paces, &on_pins(beats), &output)?;
    Ok((packets, clocks))
}

/// The same for packets that arrive. Returns the beats.
fn receive(cx: &Context, config: &Config, packets: &[Packet]) -> Result<Vec<Beat>> {
    let (bus, mut input, mut model) = (Bus::of_bridge(config), Vec::new(), Unpacker::default());
    for packet in packets {
        model.receive(&Message::of(packet, bus), packet.is_first(), bus);
        input.extend(from_link(packet, config));
    }
    let output = convert(&model.beats, bus, Bus::of(config));
    let expected = on_pins(&output);
    pass(cx, config, RECEIVER, [Pace::Random; 2], &input, &expected)?;
    let clocks = pass(cx, config, RECEIVER, [Pace::Full; 2], &input, &expected)?;
    // Each of the link's beats takes a clock, and so does each further slice of it.
    let slices = output.len().saturating_sub(model.beats.len());
    let broken = output.iter().filter(|beat| beat.user).count();
    ensure!(
        clocks <= input.len() + slices + 2 * broken + 8,
        "{} beats of the link take {clocks} clocks",
        input.len()
    );
    cx.cover("frames/broken", broken as u64);
    Ok(output)
}

/// A slow sink keeps the queue of headers full with short packets, and that of beats with long ones.
fn full_queues(cx: &Context) -> Result<String> {
    /// Several times what the queues hold.
    const BEATS: usize = 400;
    const LENGTHS: [usize; 12] = [1, 2, 3, 4, 5, 7, 8, 16, 17, 18, 34, 35];
    let (bus, mut rng) = (Bus::of_bridge(cx.config()), cx.rng("frames"));
    for length in LENGTHS {
        // The last beats lack each byte in turn, and then none.
        let beat = |index: usize| {
            let last = (index + 1).is_multiple_of(length);
            let hole = 1u64.unbounded_shl((index / length) as u32 % (bus.bytes() as u32 + 1));
            any_beat(bus, if last { !hole } else { u64::MAX }, last, &mut rng)
        };
        let beats: Vec<_> = (0..BEATS.next_multiple_of(length)).map(beat).collect();
        let beats = convert(&beats, bus, Bus::of(cx.config()));
        for clocks in [2, 12] {
            send(cx, cx.config(), [Pace::Full, Pace::OneIn(clocks)], &beats).with_context(|| {
                format!("with frames of {length} beats, and a link that takes one in {clocks} clocks")
            })?;
        }
    }
    Ok(format!("frames of {} lengths", LENGTHS.len()))
}

fn packing(cx: &Context, config: &Config) -> Result<String> {
    let bridge = Bus::of_bridge(config);
    let long_bytes = 17 * 200 * bridge.bytes();
    let (bus, mut rng) = (Bus::of(config), cx.rng("frames"));
    let beats = frames(bus, &mut rng);
    send(cx, config, [Pace::Random; 2], &beats)?;

    let long = (0..long_bytes / bus.bytes()).rev();
    let long: Vec<_> = long
        .map(|left| any_beat(bus, u64::MAX, left == 0, &mut rng))
        .collect();
    let (_, clocks) = send(cx, config, [Pace::Full; 2], &long)?;
    // A narrower stream leaves time for the headers, and a wide link's take none. Otherwise they take one flit in 18.
    let least = if bus < bridge || bridge > Bus::LINE {
        0.99
    } else {
        0.935
    };
    let share = (long_bytes / bus.min(bridge).bytes()) as f64 / clocks as f64;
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
    let (bus, mut packets) = (Bus::of_bridge(config), Vec::new());
    for packet in pack(&frames(bus, &mut rng), bus) {
        let whole = packet.packet(bus);
        let flits = match rng.random_range(0..40) {
            0 => continue,
            1 => 0,
            // On a wide link, zeros must fill a last beat that is short.
            2 => whole.payload().len() + 1 - rng.random_range(1..=bus.lines()),
            _ => whole.payload().len(),
        };
        let mut packet = Packet::new(0, whole.user(), &whole.payload()[..flits]);
        packet.set_first(rng.random_ratio(1, 30));
        packets.push(packet);
    }
    let beats = receive(cx, config, &packets)?;
    let broken = beats.iter().filter(|beat| beat.user).count();
    Ok(format!("{} beats, {broken} broken frames", beats.len()))
}

/// The kept bytes of each frame.
fn contents(beats: &[Beat]) -> Vec<Vec<u8>> {
    let kept = |&Beat { data, keep, .. }| {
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
