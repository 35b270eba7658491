//! A training that fails in the very clocks in which it ends. The end may come up for a moment, or not.

use anyhow::{Result, ensure};

use super::handshake::{FRAME_CLOCKS, closing_clocks, go_as_far_as};
use super::on_link;
use super::stalls::{Stall, needs_a_short_training_timeout};
use super::timeouts::{in_marks, mark_error};
use crate::link::model::REACTION_CLOCKS;
use crate::link::partner::{Manners, Script};
use crate::link::{Cable, Side, Testbench};
use crate::runner::{Context, Scenario};
use crate::sim::{RESET_CLOCKS, Spec};

const DOWN_CLOCKS: u64 = 64;

pub(super) fn scenarios() -> Vec<Scenario> {
    vec![
        on_link(
            "link_race_timeout",
            "The partner closes in the last clock of the training timeout, and in the next. An end that closes stays up",
            timeout,
        ),
        on_link(
            "link_race_lock",
            "A lane loses lock at the closing mark, ahead of the other lanes or behind them",
            lock,
        ),
    ]
}

/// Has the partner close. Returns the clocks for which end A is up soon after, and whether it closes too.
fn close(bench: &mut Testbench) -> Result<(u64, bool)> {
    bench.partner().recite(Script::Close);
    (0..closing_clocks(bench)).try_fold((0, false), |(up, has_closed), _| {
        bench.run(1)?;
        let closes = !bench.rtl(Side::A).checker.is_training();
        Ok((up + u64::from(bench.is_up(Side::A)), has_closed || closes))
    })
}

fn timeout(cx: &Context, spec: &Spec) -> Result<String> {
    let timeout = needs_a_short_training_timeout(cx)?;
    let mut bench = Testbench::of_partner(cx, spec, cx.config(), Manners::PROMPT)?;
    let due = RESET_CLOCKS + DOWN_CLOCKS + timeout;
    let margin = FRAME_CLOCKS + REACTION_CLOCKS;
    let bounds = (due - margin, due + margin);
    // Halving the interval must end with the two clocks on either side of the timeout.
    let (mut in_time, mut too_late) = bounds;
    while too_late - in_time > 1 {
        let clocks = in_time.midpoint(too_late);
        let up = bench.case(format!("closing {clocks} clocks after a reset"), |bench| {
            // The partner closes only between frames.
            bench.run((bench.now() + clocks).wrapping_neg() % FRAME_CLOCKS)?;
            let closes_at = bench.now() + clocks;
            go_as_far_as(bench, Stall::NeverAgrees)?;
            bench.run(closes_at.saturating_sub(bench.now()))?;
            let (up, has_closed) = close(bench)?;
            // Its partner would stay up for three slots, and might then meet the next timeout.
            ensure!(
                bench.is_up(Side::A) == has_closed,
                "the end gives up just after closing"
            );
            Ok(up)
        })?;
        *(if up > 0 { &mut in_time } else { &mut too_late }) = clocks;
    }
    ensure!(
        bounds.0 < in_time && too_late < bounds.1,
        "the last clock in which to close should be within {margin} of {due}, but is {in_time}"
    );
    Ok(format!("in time until clock {in_time}"))
}

fn lock(cx: &Context, spec: &Spec) -> Result<String> {
    /// Which of a lane's last marks are damaged. The closing mark is a miss even if it is not.
    const DAMAGE: [&[u8]; 4] = [&[1, 0], &[1, 1, 0], &[1, 1, 1], &[1, 1, 1, 0]];
    let config = cx.config();
    let mut bench = Testbench::of_partner(cx, spec, config, Manners::PROMPT)?;
    let skews = (0..=config.max_skew_bits()).step_by(config.lane_width() as usize);
    let lanes = [0, bench.params.geometry.lanes - 1];
    let mut moments = 0;
    for (bits, late) in skews.flat_map(|bits| lanes.map(|late| (bits, late))) {
        for (marks, lane) in DAMAGE.iter().flat_map(|it| lanes.map(|lane| (it, lane))) {
            let name = format!("the damage {marks:?} on lane {lane}, lane {late} {bits} bits late");
            bench.case(name, |bench| {
                let mut cable = Cable::default();
                cable.skew[late] = bits;
                bench.plug(Side::B, cable);
                go_as_far_as(bench, Stall::NeverCloses)?;
                let (error, misses) = (mark_error(bench, lane), marks.len() as u64);
                bench.partner().spoil_marks(in_marks(marks, error));
                bench.run((misses - 1) * FRAME_CLOCKS)?;
                let (up, _) = close(bench)?;
                moments += u64::from(misses == 3 && up > 0);
                ensure!(
                    bench.is_up(Side::A) == (misses < 3) && (misses < 4 || up == 0),
                    "the third miss loses the lane, but the link is up for {up} clocks"
                );
                Ok(())
            })?;
        }
    }
    Ok(format!("up for a moment {moments} times"))
}
