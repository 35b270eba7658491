//! Replays, hunts, duplicates and impossible numbers astride the wrap of the sequence numbers.

use anyhow::{Result, ensure};

use super::on_link;
use super::steps::with_patient_partner;
use crate::bench::Rig;
use crate::link::model::MARKERS_SENT;
use crate::link::model::header::Seq;
use crate::link::partner::Mischief;
use crate::link::testbench::flow::Load;
use crate::link::{Side, Testbench};
use crate::regs::*;
use crate::runner::{Context, Scenario};
use crate::sim::Spec;

/// The most by which a marker may be behind.
const WINDOW: usize = Seq::COUNT / 2;
/// Where the top bit of a sequence number changes. Every buffer's pointers wrap there too.
const WRAPS: [usize; 2] = [WINDOW, Seq::COUNT];
const TIMEOUT: u32 = 300;

pub(super) fn scenarios() -> Vec<Scenario> {
    vec![
        on_link(
            "link_wrap_sender",
            "Replays of every cause astride the wrap of the sequence numbers",
            |cx, spec| astride_each_wrap(cx, spec, Side::A, resend),
        ),
        on_link(
            "link_wrap_ack",
            "An ACK that jumps across the wrap of the sequence numbers starts the timeout afresh",
            |cx, spec| astride_each_wrap(cx, spec, Side::A, acknowledge_late),
        ),
        on_link(
            "link_wrap_receiver",
            "A lost packet, a hunt and duplicates astride the wrap of the sequence numbers",
            |cx, spec| astride_each_wrap(cx, spec, Side::B, receive_again),
        ),
        on_link(
            "link_wrap_windows",
            "Across the wrap, 2048 duplicates are dropped, and a number just outside its window is refused",
            windows,
        ),
    ]
}

/// The beats of a few packets that fit into the smallest buffers.
fn burst(bench: &Testbench) -> [usize; 5] {
    [1, 1, bench.most_beats(), 1, 2]
}

fn burst_beats(bench: &Testbench) -> usize {
    burst(bench).iter().sum()
}

fn next_sequence(bench: &mut Testbench, side: Side) -> Seq {
    match side {
        Side::A => bench.rtl(side).checker.next_sequence(),
        Side::B => bench.partner().next_sequence(),
    }
}

/// Sends until the end's next beat has the number `target`. It receives nothing, so it numbers no credit packets.
fn advance(bench: &mut Testbench, side: Side, target: usize) -> Result<()> {
    loop {
        let beats = Seq::new(target).since(next_sequence(bench, side));
        if beats == 0 {
            return Ok(());
        }
        bench.send_beats(side, 0, beats.min(WINDOW / 2))?;
        bench.drain()?;
    }
}

fn send_burst(bench: &mut Testbench, from: Side) -> Result<()> {
    let vc = bench.params.vcs - 1;
    burst(bench)
        .into_iter()
        .try_for_each(|beats| bench.send_packet_of(from, vc, beats))
}

fn astride_each_wrap(
    cx: &Context,
    spec: &Spec,
    sender: Side,
    body: fn(&mut Testbench) -> Result<()>,
) -> Result<String> {
    let mut bench = with_patient_partner(cx, spec)?;
    bench.write(Side::A, NVL_TIMEOUT, TIMEOUT)?;
    let (most, beats) = (bench.most_beats(), burst_beats(&bench));
    // Beats of the burst that come before the wrap: it falls before, behind and inside each kind of packet.
    let leads = [0, 1, 2, 3, 2 + most / 2, 2 + most, beats];
    for start in leads.into_iter().flat_map(|lead| WRAPS.map(|at| at - lead)) {
        let first = Seq::new(start);
        bench.case(format!("on the way to sequence number {first}"), |bench| {
            advance(bench, sender, start)
        })?;
        let name = format!("{beats} beats from sequence number {first} on");
        bench.case(name, body)?;
    }
    cx.cover(format!("wrap/sent_by/{sender:?}"), 1);
    bench.conclude(cx)
}

fn resend(bench: &mut Testbench) -> Result<()> {
    let replay_rows = u64::from(MARKERS_SENT) + burst_beats(bench) as u64;
    bench.partner().manners.acknowledges = false;
    send_burst(bench, Side::A)?;
    bench.run_until_replay()?;
    bench.run_flits(replay_rows)?;
    bench.partner().ask_for_replay();
    bench.run_until_replay()?;
    bench.run_flits(2 * replay_rows)?;
    bench.retrain(Side::A)?;
    bench.go_down(Side::A)?;
    bench.recover_from(NVL_CAUSE_RETRAIN_REQUEST)
}

fn acknowledge_late(bench: &mut Testbench) -> Result<()> {
    bench.partner().manners.acknowledges = false;
    send_burst(bench, Side::A)?;
    bench.run_flits(u64::from(TIMEOUT) * 2 / 3)?;
    bench.acknowledge_all_but_one()?;
    bench.expect_timeout(TIMEOUT.into())?;
    bench.partner().manners.acknowledges = true;
    bench.drain()
}

fn receive_again(bench: &mut Testbench) -> Result<()> {
    let before = bench.counts(Side::A).crc_errors;
    bench.partner().manners.heeds_acks = false;
    send_burst(bench, Side::B)?;
    bench.run_until("the long packet to start", |bench| {
        bench.partner().outstanding() > bench.most_beats()
    })?;
    bench.partner().misbehave(Mischief::Garble(1));
    bench.run_until_delivered(Side::B)?;
    let errors = bench.counts(Side::A).crc_errors - before;
    ensure!(errors == 1, "one bad header gives {errors} CRC errors");
    bench.partner().replay();
    send_burst(bench, Side::B)?;
    bench.run_until_delivered(Side::B)?;
    bench.partner().manners.heeds_acks = true;
    bench.drain()
}

pub(super) fn windows(cx: &Context, spec: &Spec) -> Result<String> {
    use Mischief::{AckOffBy, MarkerOffBy};
    let mut bench = with_patient_partner(cx, spec)?;
    let (beats, window) = (burst_beats(&bench), bench.partner().params.replay_beats());
    for start in [
        Seq::COUNT - window + 1,
        Seq::COUNT - window,
        WINDOW - window + 1,
    ] {
        let name = format!("a replay of {window} beats from sequence number {start}");
        bench.case(name, |bench| {
            advance(bench, Side::B, start)?;
            replay_whole_window(bench, window)
        })?;
    }
    let one_back = Seq::COUNT - 1;
    for wrap in WRAPS {
        for (side, start, is_outstanding, mischief) in [
            (Side::A, wrap - 1, false, AckOffBy(1)),
            (Side::A, wrap - beats - 1, true, AckOffBy(beats + 1)),
            (Side::A, wrap, true, AckOffBy(one_back)),
            (Side::B, wrap - 1, false, MarkerOffBy(1)),
            (Side::B, wrap, false, MarkerOffBy(one_back - WINDOW)),
        ] {
            let name = format!("{mischief:?} from sequence number {}", Seq::new(start));
            bench.case(name, |bench| {
                advance(bench, side, start)?;
                if is_outstanding {
                    bench.partner().manners.acknowledges = false;
                    send_burst(bench, side)?;
                    bench.run_until_delivered(side)?;
                }
                let cause = match side {
                    Side::A => NVL_CAUSE_RESTART_BAD_ACK,
                    Side::B => NVL_CAUSE_RESTART_BAD_MARKER,
                };
                bench.provoke_restart(mischief, cause)?;
                bench.drain()
            })?;
        }
    }
    cx.cover("wrap/windows", 1);
    bench.conclude(cx)
}

fn replay_whole_window(bench: &mut Testbench, window: usize) -> Result<()> {
    bench.partner().manners.heeds_acks = false;
    bench.flow(Side::B).load = Load::saturating(1, 0);
    bench.run_until("the partner's replay buffer to fill", |bench| {
        bench.partner().outstanding() == window
    })?;
    bench.partner().replay();
    bench.run_flits(window as u64 + 2 * u64::from(MARKERS_SENT))?;
    bench.partner().manners.heeds_acks = true;
    bench.drain()
}
