//! Each rule of lock and of the handshake, against a partner that says only what it is told to.

use anyhow::{Result, ensure};

use super::on_link;
use super::stalls::{Stall, state};
use super::timeouts::{in_marks, mark_error, mark_errors};
use crate::bench::Rig;
use crate::bench::Words;
use crate::link::model::training::Session::{Established, Joined, New};
use crate::link::model::training::{FRAME_WORDS, Message};
use crate::link::partner::{Manners, Script};
use crate::link::{Side, Testbench};
use crate::regs::*;
use crate::runner::{Context, Scenario};
use crate::sim::Spec;

pub(super) const FRAME_CLOCKS: u64 = FRAME_WORDS as u64;
/// From a change of script: a frame ends, three carry it, the end lags by two, and its answer takes two.
pub(super) const ANSWER_CLOCKS: u64 = 8 * FRAME_CLOCKS;

pub(super) fn scenarios() -> Vec<Scenario> {
    vec![
        on_link(
            "link_handshake",
            "Every pair of sessions, every attempt and echo, and each way into and out of CLOSE",
            handshake,
        ),
        on_link(
            "link_lock",
            "Two marks in a row give no lock, and a lane loses it at the third miss",
            lock,
        ),
    ]
}

fn said(bench: &mut Testbench) -> Message {
    bench.rtl(Side::A).checker.last_message()
}

/// Runs until end A has had time to answer `message`, and returns what it says then.
fn say(bench: &mut Testbench, message: Message) -> Result<Message> {
    bench.partner().recite(Script::Say(message));
    bench.run(ANSWER_CLOCKS)?;
    bench.run_until("`heard`", |bench| said(bench).heard)?;
    bench.run(2 * FRAME_CLOCKS)?;
    Ok(said(bench))
}

/// Resets end A, and leaves it new and aligned to the partner.
fn start_afresh(bench: &mut Testbench) -> Result<()> {
    let old_session = Stall::KeepsAnOldSession.message(bench);
    bench.reset(Side::A);
    say(bench, old_session).map(drop)
}

pub(super) fn go_as_far_as(bench: &mut Testbench, stall: Stall) -> Result<()> {
    start_afresh(bench)?;
    for stall in [Stall::StaysNew, stall] {
        let message = stall.message(bench);
        say(bench, message)?;
    }
    Ok(())
}

fn handshake(cx: &Context, spec: &Spec) -> Result<String> {
    let mut bench = Testbench::of_partner(cx, spec, cx.config(), Manners::PROMPT)?;
    sessions(&mut bench)?;
    attempts(&mut bench)?;
    closing(&mut bench)?;
    cx.cover("wrap/attempts", 1);
    bench.reset(Side::B);
    bench.reset(Side::A);
    bench.conclude(cx)
}

fn sessions(bench: &mut Testbench) -> Result<()> {
    // A message stands, so the end takes every step that it allows.
    for (partners, expected, restarts) in [
        (&[Established][..], New, 0),
        (&[Joined], Established, 0),
        (&[New], Joined, 0),
        (&[New, Joined], Established, 0),
        (&[New, Established], Established, 0),
        (&[New, Established, Joined], Established, 0),
        (&[Joined, New], Joined, 1),
    ] {
        bench.case(format!("a partner whose session is {partners:?}"), |bench| {
            start_afresh(bench)?;
            for &session in partners {
                let message = Stall::NeverHears.message(bench);
                say(bench, Message { session, ..message })?;
            }
            let actual = (said(bench).session, bench.counts(Side::A).restarts);
            ensure!(
                actual == (expected, restarts),
                "the session should be {expected:?} after {restarts} restarts, but is {:?} after {}",
                actual.0,
                actual.1
            );
            Ok(())
        })?;
    }
    Ok(())
}

/// Goes once round the attempt numbers, and past their wrap.
fn attempts(bench: &mut Testbench) -> Result<()> {
    go_as_far_as(bench, Stall::NeverHears)?;
    for _ in 0..5 {
        let own = said(bench).attempt;
        for echo in (1..=4).map(|ahead| (own + ahead) % 4) {
            bench.case(format!("the echo {echo} in attempt {own}"), |bench| {
                let attempt = 3 - echo;
                let message = Message {
                    attempt,
                    echo,
                    ..Stall::NeverAgrees.message(bench)
                };
                let answer = say(bench, message)?;
                let expected = (own, attempt, echo == own);
                ensure!(
                    (answer.attempt, answer.echo, answer.agreed) == expected,
                    "`attempt`, `echo` and `agreed` should be {expected:?} in {answer:?}"
                );
                Ok(())
            })?;
        }
        bench.retrain(Side::A)?;
        let event = format!("the attempt after {own}");
        bench.expect_after(0..=4 * FRAME_CLOCKS, &event, |bench| {
            said(bench).attempt == (own + 1) % 4
        })?;
    }
    Ok(())
}

/// From the script to close until `link_up`. An end that requires an ID also waits for the slot and the markers.
pub(super) fn closing_clocks(bench: &Testbench) -> u64 {
    let requires_id = bench.params.controls.required_id != 0;
    ANSWER_CLOCKS + u64::from(requires_id) * bench.clocks_of(40)
}

fn closing(bench: &mut Testbench) -> Result<()> {
    let starts_over = |bench: &mut Testbench, script| {
        let attempt = said(bench).attempt;
        bench.partner().recite(script);
        bench.expect_after(0..=ANSWER_CLOCKS, "a new attempt", |bench| {
            said(bench).attempt != attempt
        })
    };
    bench.case("a partner that closes before this end agrees", |bench| {
        go_as_far_as(bench, Stall::NeverHears)?;
        starts_over(bench, Script::Close)
    })?;
    for stall in [Stall::NeverHears, Stall::EchoesAnOldAttempt] {
        bench.case(
            format!("a partner that agrees, but then {stall:?}"),
            |bench| {
                go_as_far_as(bench, Stall::NeverCloses)?;
                let state = state(bench)?;
                ensure!(
                    state == NVL_STATUS_STATE_CLOSE,
                    "STATUS.STATE should be CLOSE, but is {state}"
                );
                let message = stall.message(bench);
                starts_over(bench, Script::Say(message))
            },
        )?;
    }
    bench.case("a partner that closes without saying `agreed`", |bench| {
        go_as_far_as(bench, Stall::NeverAgrees)?;
        bench.partner().recite(Script::Close);
        let clocks = closing_clocks(bench);
        bench.expect_after(0..=clocks, "link_up", |bench| bench.is_up(Side::A))
    })?;
    Ok(())
}

/// The lanes that STATUS shows as locked all the time, and at any time.
fn watch_locks(bench: &mut Testbench, clocks: u64) -> Result<(u32, u32)> {
    let (end, mut always, mut ever) = (bench.now() + clocks, u32::MAX, 0);
    while bench.now() < end {
        let status = bench.read(Side::A, NVL_STATUS)?;
        let locked = (status & NVL_STATUS_LOCKED_MASK) >> NVL_STATUS_LOCKED_SHIFT;
        (always, ever) = (always & locked, ever | locked);
    }
    Ok((always, ever))
}

fn lock(cx: &Context, spec: &Spec) -> Result<String> {
    let mut bench = Testbench::of_partner(cx, spec, cx.config(), Manners::PROMPT)?;
    let lanes = bench.params.geometry.lanes;
    let all_lanes = (1 << lanes) - 1;
    for lane in 0..lanes {
        for (misses, lost) in [(&[1, 1, 0, 1, 1][..], 0), (&[1, 1, 1], 1 << lane)] {
            bench.case(format!("the misses {misses:?} on lane {lane}"), |bench| {
                start_afresh(bench)?;
                let error = mark_error(bench, lane);
                bench.partner().spoil_marks(in_marks(misses, error));
                let (kept, expected) = (watch_locks(bench, ANSWER_CLOCKS)?.0, all_lanes ^ lost);
                ensure!(
                    kept == expected,
                    "STATUS.LOCKED should keep the lanes {expected:#04x}, but keeps {kept:#04x}"
                );
                Ok(())
            })?;
        }
    }
    bench.case("every third mark is bad", |bench| {
        let errors = mark_errors(bench, 0..lanes);
        // Time for many searches through all the bit offsets.
        let frames = 12 * bench.params.geometry.width;
        let marks = [errors, Words::ZERO, Words::ZERO]
            .into_iter()
            .cycle()
            .take(frames + 6);
        bench.partner().spoil_marks(marks);
        bench.reset(Side::A);
        bench.run(FRAME_CLOCKS)?;
        let (_, locked) = watch_locks(bench, frames as u64 * FRAME_CLOCKS)?;
        ensure!(
            locked == 0,
            "STATUS.LOCKED should be 0, but shows {locked:#04x}"
        );
        Ok(())
    })?;
    bench.reset(Side::B);
    bench.conclude(cx)
}
