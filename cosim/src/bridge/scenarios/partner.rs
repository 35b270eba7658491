//! The RTL against a partner in Rust, which need not keep to the protocol.

use anyhow::{Result, ensure};
use rand::prelude::*;

use super::{any_beats, as_configured, playground};
use crate::agents::{
    Access, Behaviour, Bus, Data, Memory, Mix, OKAY, Operation, PAGE_BYTES, Pace, Paces, SLVERR,
};
use crate::bench::{Registers, Rig};
use crate::bridge::model::{
    ENABLES, Extensions, Field, Kind, MOST_BEATS, Message, PACKET_FLITS, REQUEST_VC, RESPONSE_VC,
    Request, Response, packet_beats,
};
use crate::bridge::testbench::registers::{ONLINE, STATUS, TIMED_OUT};
use crate::bridge::testbench::{Far, Puppet, Testbench};
use crate::runner::{Context, Rng};
use crate::sim::{RESET_CLOCKS, Spec};

pub(super) fn requests(cx: &Context, spec: &Spec) -> Result<String> {
    let (memory, mix) = playground(cx, cx.config());
    let mut bench = Testbench::greeted(cx, spec, &memory)?;
    // A partner that leaves out its first extensions must not get what the RTL powered up with.
    for kind in [Kind::Read, Kind::Posted] {
        let (header, data) = (Field::KIND.with(kind as u8), &[Data::ZERO][..kind.group()]);
        bench.far.send(Message::new(REQUEST_VC, header, data));
    }
    let (bus, mut tags) = (bench.bridge(), [1, 0]);
    for round in 0..6 {
        bench.near.m_axi[0].behaviour = if round % 2 == 0 {
            Behaviour::default()
        } else {
            Behaviour::hostile()
        };
        for _ in 0..200 {
            let page = mix.pages[bench.rng.random_range(0..mix.pages.len())];
            let mut sticky = Extensions::new(bus);
            for _ in 0..bench.rng.random_range(0..6u8).saturating_sub(2) {
                let enables = any_enables(bus, &mut bench.rng);
                if !sticky.take_enables(&enables) {
                    sticky.enables = None;
                }
                bench.far.send(enables);
            }
            bench
                .far
                .send(any_request(page, sticky, &mut tags, &mut bench.rng));
        }
        // In the last rounds, responses back up into the target.
        bench.far.listens[RESPONSE_VC] = round < 4;
        bench.run(if round < 4 { 0 } else { 1500 })?;
        bench.far.listens[RESPONSE_VC] = true;
        bench.rest()?;
    }
    let (malformed, answers) = (
        bench.near.check.link.target.malformed,
        bench.far.received[RESPONSE_VC].len(),
    );
    ensure!(
        malformed > 200 && answers > 200,
        "{malformed} were malformed and {answers} answered"
    );
    bench.check_counters()?;
    Ok(format!(
        "{malformed} malformed among 1200 requests and their ENABLES"
    ))
}

/// Mostly well framed, with junk in its unused fields.
fn any_enables(bus: Bus, rng: &mut Rng) -> Message {
    let framing = Field::KIND.with(u8::MAX) | Field::AE.with(true) | Field::BE.with(true);
    let junk = rng.random::<u128>() >> 56 & !framing;
    let (flags, length) = match rng.random_range(0..16) {
        0 => (Field::AE.with(true), rng.random_range(2..=3)),
        1 => (Field::BE.with(true), rng.random_range(2..=3)),
        2 => (0, rng.random_range(0..=PACKET_FLITS)),
        _ => (0, 2),
    };
    let header = Field::KIND.with(ENABLES) | flags | junk;
    Message::new(REQUEST_VC, header, &any_beats(length, bus, rng))
}

/// A request with random bits in every field, unused ones too. Each rule is kept most of the time,
/// so that many packets break exactly one.
fn any_request(page: u64, mut sticky: Extensions, tags: &mut [u8; 2], rng: &mut Rng) -> Message {
    let bus = sticky.bus;
    let sizes: Vec<_> = (0..=bus.size).collect();
    let mut field = |legal: &[u8], limit: u8| match rng.random_ratio(1, 12) {
        true => rng.random_range(0..limit),
        false => legal[rng.random_range(0..legal.len())],
    };
    let kind = field(&[1, 1, 1, 2, 2, 3, 4, 5, 5], 16);
    let (is_write, is_atomic) = (matches!(kind, 2 | 3), kind == Kind::Atomic as u8);
    let ae = field(
        if kind == Kind::Flush as u8 {
            &[0]
        } else {
            &[0, 1]
        },
        2,
    );
    let be = field(if is_write { &[0, 1] } else { &[0] }, 2);
    let size = field(if is_atomic { &[2, 3] } else { &sizes }, 8);
    let len = field(
        if is_atomic {
            &[0]
        } else {
            &[0, 1, 1, 2, 3, 3, 7, 8, 15]
        },
        MOST_BEATS as u8,
    );
    let (burst, is_aligned) = (field(&[0, 1, 1, 2], 4), field(&[1, u8::from(is_atomic)], 2));
    let first = field(&Operation::ATOMICS.map(|operation| operation as u8), 16);
    let first = if is_atomic {
        first
    } else {
        rng.random_range(0..16)
    };

    let to_end = (u64::from(len) + rng.random_range(0..3)) << size;
    let offset = if rng.random_ratio(1, 4) {
        PAGE_BYTES - to_end.max(1)
    } else {
        rng.random_range(0..PAGE_BYTES)
    };
    let offset =
        (offset >> size << size) + rng.random_range(0..1 << size) * u64::from(1 - is_aligned);
    let chosen = [
        (Field::KIND, kind),
        (Field::AE, ae),
        (Field::BE, be),
        (Field::SIZE, size),
        (Field::BURST, burst),
        (Field::LEN, len),
        (Field::FIRST, first),
    ];
    let header = chosen
        .iter()
        .map(|(field, value)| field.with(*value))
        .sum::<u128>()
        | Field::ADDRESS.with(page + offset)
        | Field::LAST.with(rng.random::<u8>())
        | Field::RESULT.with(rng.random::<bool>());

    let be_beats = be * u8::from(len < 8);
    let length = usize::from(ae + be_beats + if is_write || is_atomic { len + 1 } else { 0 });
    let length = match rng.random_range(0..30) {
        0 => length + 1,
        1 => length.saturating_sub(1),
        2 => length ^ 1 << rng.random_range(0..5),
        _ => length,
    };
    let mut payload = any_beats(length.min(PACKET_FLITS), bus, rng);
    if let Some(extension) = payload.first_mut().filter(|_| ae == 1) {
        extension.0[0] = extension.low() >> 24 << 24 | u128::from(page >> 40);
    }
    let untagged = Message::new(REQUEST_VC, header, &payload);
    let tag = match Request::decode(&untagged, &mut sticky).map(|request| request.kind) {
        None | Some(Kind::Posted) => rng.random(),
        Some(kind) => {
            let next = tags[kind.group()].wrapping_add(1);
            std::mem::replace(&mut tags[kind.group()], next)
        }
    };
    Message::new(REQUEST_VC, header | Field::TAG.with(tag), &payload)
}

pub(super) fn responses(cx: &Context) -> Result<String> {
    let (memory, mix) = playground(cx, cx.config());
    let mut bench = Testbench::with_puppet(cx, &as_configured(cx), &memory)?;
    bench.near.driver.reference = None;
    bench.near.driver.mix = Some(Mix {
        most_beats: 20,
        ..mix
    });
    bench.near.driver.manager.paces = Paces::RANDOM;

    // Until READY, nothing counts.
    for kind in [0u8, 1, 9, 10, 11, 12] {
        bench
            .far
            .send(Message::new(RESPONSE_VC, Field::KIND.with(kind), &[]));
    }
    bench
        .far
        .send(Response::Ready.encode(0, OKAY, &[Data::ZERO]));
    bench.run_until("the link", |bench| bench.near.check.link.target.is_open())?;
    bench.run(200)?;
    bench.expect(STATUS, 0)?;
    bench.far.send(Response::Ready.encode(0, OKAY, &[]));

    bench.run_until("accesses to be answered", |bench| {
        if bench.near.driver.finished() >= 500 {
            bench.near.driver.mix = None;
        }
        if let Some(request) = bench.far.received[REQUEST_VC].pop_front() {
            answer(&request, &mut bench.far, &mut bench.rng);
        }
        bench.near.driver.mix.is_none() && bench.near.driver.manager.is_idle()
    })?;
    bench.rest()?;
    // With nothing unanswered, no tag is right.
    for tag in 0..=u8::MAX {
        bench.far.send(Response::Done.encode(tag, OKAY, &[]));
        bench
            .far
            .send(Response::ReadData.encode(tag, OKAY, &[Data::ZERO]));
    }
    bench.rest()?;
    let malformed = bench.near.check.link.session.malformed;
    bench.check_counters()?;
    Ok(format!(
        "{malformed} malformed among the answers to {} accesses",
        bench.near.driver.finished()
    ))
}

/// Answers with any status, cut anywhere, with junk in unused bits and broken packets in between.
fn answer(request: &Message, partner: &mut Puppet, rng: &mut Rng) {
    let tag = Field::TAG.of(request) as u8;
    let bus = partner.bus;
    let longest = PACKET_FLITS.div_ceil(bus.lines());
    let mut left = Field::LEN.of(request) as usize + 1;
    while left > 0 {
        let status = rng.random_range(0..6u8).saturating_sub(2);
        let has_result = Field::RESULT.of(request) == 1 && status < SLVERR;
        let (kind, length, too_long) = match Kind::of(request) {
            Some(Kind::Read) => (
                Response::ReadData,
                rng.random_range(1..=2 * left)
                    .min(left)
                    .min(packet_beats(bus)),
                left + 1,
            ),
            Some(Kind::Posted) if status < SLVERR => return,
            Some(Kind::Posted) => (Response::PostedFailed, 0, 1),
            _ => (Response::Done, usize::from(has_result), 2),
        };
        left = if kind == Response::ReadData {
            left - length
        } else {
            0
        };
        let (any_length, other_tag) = (
            rng.random_range(too_long.min(longest)..=longest),
            tag ^ 1 << rng.random_range(0..8),
        );
        let broken = match rng.random_range(0..16) {
            // No packet of a wide link is too long for a read that lacks many beats.
            0 | 1 if too_long > longest => None,
            0 => Some(kind.encode(tag, OKAY, &any_beats(too_long, bus, rng))),
            1 => Some(kind.encode(tag, OKAY, &any_beats(any_length, bus, rng))),
            2 | 3 => Some(kind.encode(other_tag, OKAY, &any_beats(length, bus, rng))),
            4 => Some(Response::ReadData.encode(tag, OKAY, &[])),
            5 => Some(Response::Ready.encode(
                tag,
                OKAY,
                &any_beats(rng.random_range(0..2), bus, rng),
            )),
            6 => {
                let unknown = kind as u8 ^ [4, 8, 12][rng.random_range(0..3)];
                Some(Message::new(
                    RESPONSE_VC,
                    Field::KIND.with(unknown) | Field::TAG.with(tag),
                    &any_beats(length, bus, rng),
                ))
            }
            _ => None,
        };
        broken.into_iter().for_each(|it| partner.send(it));
        let used_lanes = match kind {
            _ if status >= SLVERR => 0,
            Response::Done => 0xFF,
            _ => u64::MAX,
        };
        let data: Vec<_> = any_beats(length, bus, rng)
            .iter()
            .map(|beat| beat.only(used_lanes))
            .collect();
        let used_fields =
            Field::KIND.with(u8::MAX) | Field::TAG.with(u8::MAX) | Field::STATUS.with(u8::MAX);
        let header = kind.encode(tag, status, &[]).user | rng.random::<u128>() & !used_fields;
        partner.send(Message::new(RESPONSE_VC, header, &data));
    }
}

/// The link is up, and the partner never says READY. Then it does, and is reset in mid-answer.
pub(super) fn silent_partner(cx: &Context) -> Result<String> {
    let mut bench = Testbench::with_puppet(cx, &as_configured(cx), &Memory::new(0))?;
    bench.near.driver.reference = None;
    bench.run(RESET_CLOCKS)?;
    bench.set_timeout(0)?;
    bench.run_until("the link", |bench| bench.near.check.link.is_up)?;
    let start = match cx.config().axi().startup_timeout() {
        0 => RESET_CLOCKS,
        _ => bench.now(),
    };
    bench.run_until("READY", |bench| bench.near.check.link.target.is_open())?;
    let timeout = bench.now() - start + 500;
    bench.set_timeout(timeout as u32)?;

    bench.expect_status(Access::read(0, 40), SLVERR)?;
    let waited = bench.now() - start;
    ensure!(
        (timeout..timeout + 29 + bench.clocks_on_r(3)).contains(&waited),
        "TIMEOUT is {timeout}, but a read fails after {waited} clocks offline"
    );
    bench.expect(STATUS, TIMED_OUT)?;
    ensure!(
        bench.near.check.link.is_up && bench.near.check.link.restarts == 0,
        "a link that is up was restarted"
    );

    bench.set_timeout(0)?;
    for _ in 0..2 {
        bench.far.send(Response::Ready.encode(0, OKAY, &[]));
        bench.rest()?;
        bench.expect(STATUS, ONLINE)?;
        bench.near.driver.manager.paces.r = Pace::Stopped;
        let bus = bench.bridge();
        bench.near.issue(Access::read_on(bus, 0, 5 << bus.size));
        bench.run_until("the request", |bench| {
            bench.far.received[REQUEST_VC].pop_front().is_some()
        })?;
        bench
            .far
            .send(Response::ReadData.encode(0, OKAY, &[7, 8].map(Data::from)));
        bench.run_while_busy(|bench| bench.far.is_at_rest())?;
        bench.far.link.reset();
        bench.run_until("peer_reset", |bench| {
            !bench.near.check.link.session.is_online()
        })?;
        bench.run(100)?;
        bench.near.driver.manager.paces.r = Pace::Full;
        bench.run_until("the link", |bench| {
            bench.near.check.link.is_up && bench.near.driver.manager.is_idle()
        })?;
        let read = bench
            .near
            .driver
            .completions
            .back()
            .into_iter()
            .flat_map(|done| &done.read);
        let beats: Vec<_> = read
            .step_by(bus.lines())
            .map(|line| (line.data, line.status))
            .collect();
        ensure!(
            beats == [(7, OKAY), (8, OKAY), (0, SLVERR), (0, SLVERR), (0, SLVERR)],
            "a read that is cut off gives {beats:?}"
        );
    }
    Ok(format!("timed out after {waited} clocks"))
}
