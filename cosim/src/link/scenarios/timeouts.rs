//! The timeouts and limits of a link that is up. None comes early, and each comes.

use anyhow::{Result, ensure};
use rand::prelude::*;

use super::steps::with_patient_partner;
use super::{needs, on_link};
use crate::bench::{Rig, Words};
use crate::link::model::patterns::Pattern;
use crate::link::model::training::FRAME_WORDS;
use crate::link::model::{
    BAD_SLOTS_FOR_DOWN, GARBLED_FLITS_FOR_DOWN, MARKERS_SENT, REACTION_CLOCKS, REMINDER_FLITS,
    REMINDERS, REPLAY_RESERVE_BEATS, SILENT_CLOCKS_FOR_DOWN, SLOT_PERIOD, TIMEOUTS_FOR_DOWN,
};
use crate::link::partner::Mischief;
use crate::link::testbench::flow::Load;
use crate::link::{Outage, Side, Testbench};
use crate::regs::*;
use crate::runner::{Context, Scenario};
use crate::sim::{Spec, Top};

/// The most by which the protocol lets a receiver's clock be slower than the sender's.
const MAX_PPM: u32 = 976;
const SHORT_TIMEOUT: u32 = 100;

pub(super) fn scenarios() -> Vec<Scenario> {
    vec![
        on_link(
            "link_deaf_partner",
            "Exactly 32 timeouts without progress bring the link down, whatever it waits for",
            deaf_partner,
        )
        .smoke(Top::Link),
        on_link(
            "link_replay_timer",
            "A replay comes at the timeout, from its least value to its greatest",
            replay_timer,
        ),
        on_link(
            "link_reminders",
            "With fast retry, a hunt that drags on gives 8 replays, 128 flits apart, before the first timeout",
            reminders,
        ),
        on_link(
            "link_line_limits",
            "Three bad slots on any lane, or 3072 garbled flits, bring the link down, and no fewer",
            line_limits,
        ),
        on_link(
            "link_clock_limits",
            "976 ppm do no harm; a full crossing, or 64 clocks without rx_clk, bring the link down",
            clock_limits,
        ),
        on_link(
            "link_clock_stutters",
            "rx_clk stops twice around a closing frame or a slot, whose words do not end a silence",
            clock_stutters,
        ),
        on_link(
            "link_sleep_waits",
            "A packet that starts at any clock around the command to sleep is waited for",
            sleep_waits,
        ),
    ]
}

fn is_down(bench: &mut Testbench) -> bool {
    !bench.is_up(Side::A)
}

fn deaf_partner(cx: &Context, spec: &Spec) -> Result<String> {
    let mut bench = with_patient_partner(cx, spec)?;
    bench.write(Side::A, NVL_TIMEOUT, SHORT_TIMEOUT)?;
    bench.case("a partner that acknowledges nothing", |bench| {
        bench.send_in_vain(1)?;
        gives_up(bench)
    })?;
    bench.case("a partner that never sends markers", |bench| {
        // A reminder would pass for a timeout.
        bench.set_control(Side::A, NVL_CONTROL_FAST_RETRY_MASK, false)?;
        bench.partner().manners.replays = false;
        bench.partner().misbehave(Mischief::Garble(1));
        gives_up(bench)?;
        bench.set_control(
            Side::A,
            NVL_CONTROL_FAST_RETRY_MASK,
            spec.config.fast_retry(),
        )
    })?;
    bench.case("a partner that acknowledges once, just in time", |bench| {
        bench.send_in_vain(1)?;
        (1..TIMEOUTS_FOR_DOWN).try_for_each(|_| bench.run_until_replay().map(drop))?;
        bench.acknowledge_all_but_one()?;
        gives_up(bench)
    })?;
    bench.case("a partner that keeps this end from sleep", |bench| {
        bench.send_in_vain(1)?;
        bench.set_control(Side::A, NVL_CONTROL_SLEEP_MASK, true)?;
        time_out_until_down(bench)?;
        bench.set_control(Side::A, NVL_CONTROL_SLEEP_MASK, false)?;
        bench.recover_from(NVL_CAUSE_RETRAIN_REPLAYS_FAILED)
    })?;
    cx.cover("timeout/replays_failed", 1);
    bench.conclude(cx)
}

fn gives_up(bench: &mut Testbench) -> Result<()> {
    time_out_until_down(bench)?;
    bench.recover_from(NVL_CAUSE_RETRAIN_REPLAYS_FAILED)
}

fn time_out_until_down(bench: &mut Testbench) -> Result<()> {
    let timeout = u64::from(SHORT_TIMEOUT);
    let latest = bench.clocks_of(timeout + u64::from(MARKERS_SENT) + 2) + REACTION_CLOCKS;
    for count in 1..TIMEOUTS_FOR_DOWN {
        bench.case(format!("timeout {count}"), |bench| {
            bench.expect_replay(0..=latest)
        })?;
    }
    let event = format!("the fall of link_up at timeout {TIMEOUTS_FOR_DOWN}");
    bench.expect_after(bench.clocks_of(timeout)..=latest, &event, is_down)?;
    Ok(())
}

fn reminders(cx: &Context, spec: &Spec) -> Result<String> {
    const TIMEOUT: u32 = 1500;
    let mut bench = with_patient_partner(cx, spec)?;
    bench.write(Side::A, NVL_TIMEOUT, TIMEOUT)?;
    for fast_retry in [true, false] {
        bench.case(format!("FAST_RETRY = {}", u8::from(fast_retry)), |bench| {
            bench.set_control(Side::A, NVL_CONTROL_FAST_RETRY_MASK, fast_retry)?;
            bench.partner().manners.replays = false;
            bench.partner().misbehave(Mischief::Garble(1));
            bench.run_until("a hunt", |it| it.rtl(Side::A).checker.is_hunting())?;
            let [period, slot] = [REMINDER_FLITS.into(), 1].map(|flits| bench.clocks_of(flits));
            let mut latest = period + bench.round_trip_clocks();
            for count in 1..=REMINDERS * u32::from(fast_retry) {
                bench.case(format!("reminder {count}"), |bench| {
                    bench.expect_replay(period - 2 * slot..=latest)
                })?;
                latest = period + 3 * slot;
            }
            bench.expect_timeout(TIMEOUT.into())?;
            bench.partner().manners.replays = true;
            bench.drain()
        })?;
    }
    bench.conclude(cx)
}

pub(super) fn replay_timer(cx: &Context, spec: &Spec) -> Result<String> {
    let mut bench = with_patient_partner(cx, spec)?;
    // The first replay shows what the pipeline adds. The others must follow the register flit for flit.
    let mut delays = 0..=REACTION_CLOCKS + bench.clocks_of(2);
    for timeout in [64, 0xAB, 0x154, 0x700, NVL_TIMEOUT_MASK] {
        bench.case(format!("TIMEOUT = {timeout}"), |bench| {
            bench.write(Side::A, NVL_TIMEOUT, timeout)?;
            bench.send_in_vain(1)?;
            let (flits, slack) = (u64::from(timeout), bench.clocks_of(1));
            let due = bench.clocks_of(flits + flits / (SLOT_PERIOD - 1) - 1);
            let waited = bench.expect_replay(due + delays.start()..=due + delays.end())?;
            if timeout == 64 {
                delays = (waited - due).saturating_sub(slack)..=waited - due + slack;
            }
            bench.partner().manners.acknowledges = true;
            bench.drain()
        })?;
    }
    // In each of these, only one bit tells that flits are outstanding, and then that the ACK has advanced.
    let most = bench.params.replay_beats() - REPLAY_RESERVE_BEATS - 1;
    for beats in (0..=most.ilog2()).map(|bit| 1 << bit) {
        bench.case(format!("{beats} beats outstanding"), |bench| {
            let timeout = beats as u64 + 400;
            bench.write(Side::A, NVL_TIMEOUT, timeout as u32)?;
            bench.send_in_vain(beats)?;
            bench.run_until_replay()?;
            bench.run_flits(timeout - 100)?;
            bench.acknowledge_all_but_one()?;
            bench.expect_timeout(timeout)?;
            bench.partner().manners.acknowledges = true;
            bench.drain()
        })?;
    }
    cx.cover("timeout/longest_replay", 1);
    bench.conclude(cx)
}

/// An error in one of the bits by which a lane's mark is known.
pub(super) fn mark_error(bench: &mut Testbench, lane: usize) -> Words {
    let bits = Pattern::Mark
        .telling_bits(&bench.params.geometry)
        .count_ones() as usize;
    Words::on_lane(lane, 1 << bench.rng.random_range(0..bits))
}

/// The same on each of `lanes`.
pub(super) fn mark_errors(bench: &mut Testbench, lanes: impl Iterator<Item = usize>) -> Words {
    lanes.fold(Words::ZERO, |errors, lane| errors | mark_error(bench, lane))
}

/// `error` in each mark for which `misses` has a 1.
pub(super) fn in_marks(misses: &[u8], error: Words) -> impl Iterator<Item = Words> {
    misses
        .iter()
        .map(move |&miss| if miss == 1 { error } else { Words::ZERO })
}

fn line_limits(cx: &Context, spec: &Spec) -> Result<String> {
    let mut bench = with_patient_partner(cx, spec)?;
    let (lanes, period) = (bench.params.geometry.lanes, bench.clocks_of(SLOT_PERIOD));
    let stays_up = |bench: &mut Testbench, clocks| {
        bench.expect_throughout(clocks, "the link should stay up", |bench| !is_down(bench))
    };
    bench.case("bad slots, but never three in a row on a lane", |bench| {
        let [even, odd] = [0, 1].map(|first| mark_errors(bench, (first..lanes).step_by(2)));
        let errors = [even, even | odd, odd, even, even | odd, odd, Words::ZERO];
        bench.partner().spoil_marks(errors);
        stays_up(bench, errors.len() as u64 * period)
    })?;
    let slots = u64::from(BAD_SLOTS_FOR_DOWN);
    for lane in 0..lanes {
        bench.case(format!("{slots} bad slots on lane {lane}"), |bench| {
            let errors: Vec<_> = (0..slots).map(|_| mark_error(bench, lane)).collect();
            bench.partner().spoil_marks(errors);
            let clocks = (slots - 1) * period..=slots * period + REACTION_CLOCKS;
            bench.expect_after(clocks, "the fall of link_up", is_down)?;
            bench.recover_from(NVL_CAUSE_RETRAIN_LANE_LOST)
        })?;
    }
    // The flit that starts the hunt is not among those that are counted.
    let garble = |flits: u32| Mischief::Garble(flits + 1);
    let limit = GARBLED_FLITS_FOR_DOWN;
    let garbled_clocks = bench.clocks_of(limit.into());
    let latest = garbled_clocks + bench.round_trip_clocks();
    bench.case(format!("{} garbled flits", limit - 1), |bench| {
        bench.partner().misbehave(garble(limit - 1));
        stays_up(bench, latest)?;
        bench.drain()
    })?;
    bench.case(format!("{limit} garbled flits"), |bench| {
        bench.partner().misbehave(garble(limit));
        bench.expect_after(garbled_clocks..=latest, "the fall of link_up", is_down)?;
        bench.recover_from(NVL_CAUSE_RETRAIN_GARBLED)
    })?;
    cx.cover("timeout/bad_line", 1);
    bench.conclude(cx)
}

fn clock_limits(cx: &Context, spec: &Spec) -> Result<String> {
    let mut bench = with_patient_partner(cx, spec)?;
    needs(bench.rtl(Side::A).has_rx_clk(), "asynchronous clocking")?;
    let period = bench.clocks_of(SLOT_PERIOD);
    for slower in Side::BOTH {
        bench.case(format!("end {slower:?} is {MAX_PPM} ppm slower"), |bench| {
            bench.slow_down(slower, MAX_PPM);
            bench.set_load(Load::MIXED);
            bench.expect_throughout(16 * period, "the link should stay up", |it| !is_down(it))?;
            bench.drain()
        })?;
    }
    // The crossing stays at each level for a while, and lockstep sees any word that it loses.
    bench.case("a crossing that fills slowly", |bench| {
        if !bench.rtl(Side::A).can_overflow() {
            return Ok(());
        }
        // Each place of the crossing holds a transceiver's word, if that is wider.
        let latest = 32 * period * bench.params.burst;
        bench.slow_down(Side::A, 3 * MAX_PPM);
        bench.set_load(Load::MIXED);
        bench.expect_after(0..=latest, "the fall of link_up", is_down)?;
        bench.slow_down(Side::A, 0);
        bench.recover_from(NVL_CAUSE_RETRAIN_OVERFLOW)
    })?;
    cx.cover("full/crossing", 1);
    bench.case("rx_clk stops", |bench| {
        bench.pull(Side::B, Outage::ClockStopped);
        // A slot just before is silence too.
        let earliest = SILENT_CLOCKS_FOR_DOWN - bench.clocks_of(1);
        let clocks = earliest..=SILENT_CLOCKS_FOR_DOWN + REACTION_CLOCKS;
        bench.expect_after(clocks, "the fall of link_up", is_down)?;
        bench.channel(Side::B).reconnect();
        bench.recover_from(NVL_CAUSE_RETRAIN_RX_STOPPED)
    })?;
    cx.cover("timeout/silence", 1);
    bench.conclude(cx)
}

/// Each stop alone is too short to matter. They add up if the word between them is not a flit's.
fn clock_stutters(cx: &Context, spec: &Spec) -> Result<String> {
    const STOP_CLOCKS: u64 = SILENT_CLOCKS_FOR_DOWN * 3 / 4;
    needs(
        !spec.config.user_clock(),
        "link_up on clk, to see each fall as it happens",
    )?;
    let mut bench = with_patient_partner(cx, spec)?;
    needs(bench.rtl(Side::A).has_rx_clk(), "asynchronous clocking")?;
    needs(
        bench.params.burst == 1,
        "transceiver words no wider than lane_width, so that one word alone can end a silence",
    )?;
    let words = FRAME_WORDS as u64 + bench.clocks_of(1) + 16;
    let slot = bench.clocks_of(SLOT_PERIOD);
    let mut falls = 0;
    for word in (0..words).chain(slot + FRAME_WORDS as u64 - 8..slot + words) {
        bench.case(format!("{word} words after the closing mark"), |bench| {
            let takes_data = |bench: &mut Testbench| bench.rtl(Side::A).checker.takes_data();
            bench.retrain(Side::A)?;
            bench.partner().go_down();
            bench.run_until("the link to fall", |bench| !takes_data(bench))?;
            bench.run_until("the closing frame", takes_data)?;
            let before = bench.counts(Side::A).retrains;
            for clocks_between in [word, 1] {
                bench.run(clocks_between)?;
                bench.pull(Side::B, Outage::ClockStopped);
                bench.run(STOP_CLOCKS)?;
                bench.channel(Side::B).reconnect();
            }
            if bench.counts(Side::A).retrains > before {
                falls += 1;
                return bench.recover_from(NVL_CAUSE_RETRAIN_RX_STOPPED);
            }
            bench.retrain(Side::A)?;
            bench.partner().go_down();
            bench.drain()
        })?;
    }
    let most = FRAME_WORDS as u64 + 2 * bench.clocks_of(1);
    ensure!(
        (1..=most).contains(&falls),
        "the link should fall at 1 to {most} of the words, which are no flit's, but does at {falls}"
    );
    bench.finish(cx)?;
    Ok(format!("the link falls at {falls} words"))
}

fn sleep_waits(cx: &Context, spec: &Spec) -> Result<String> {
    const LEADS: u64 = 24;
    needs(
        !spec.config.user_clock(),
        "registers on clk, so that a command can overtake a packet",
    )?;
    let mut bench = with_patient_partner(cx, spec)?;
    // The command can overtake a packet while that enters, which takes 9 clocks.
    let beats = bench
        .most_beats()
        .min(if bench.params.is_compact { 2 } else { 9 });
    let mut started = 0;
    for lead in 0..LEADS {
        let name = format!("a packet that is offered {lead} clocks before the command");
        bench.case(name, |bench| {
            bench.partner().manners.acknowledges = false;
            bench.send_packet_of(Side::A, 0, beats)?;
            bench.run(lead)?;
            bench.write(Side::A, NVL_CONTROL, NVL_CONTROL_SLEEP_MASK)?;
            bench.run_round_trip()?;
            let flits = bench.outstanding();
            ensure!(
                is_down(bench) == (flits == 0),
                "with {flits} flits outstanding, link_up should be {}",
                u8::from(flits > 0)
            );
            started += u64::from(flits > 0);
            bench.partner().manners.acknowledges = true;
            let clocks = 0..=REACTION_CLOCKS + bench.clocks_of(3);
            bench.expect_after(clocks, "sleep, once all is acknowledged,", is_down)?;
            bench.write(Side::A, NVL_CONTROL, 0)?;
            bench.recover_from(NVL_CAUSE_RETRAIN_SLEEP)
        })?;
    }
    ensure!(
        (1..LEADS).contains(&started),
        "some of {LEADS} packets should start before the command takes effect, but {started} do"
    );
    cx.cover("timeout/sleep", 1);
    bench.finish(cx)?;
    Ok(format!("{started} of {LEADS} packets start in time"))
}
