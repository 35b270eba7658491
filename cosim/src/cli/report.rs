//! Outcomes as text for the terminal.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use super::options::Options;
use crate::runner::output::say;
use crate::runner::{Outcome, Scenario, Verdict};

pub(super) fn name_width(scenarios: &[Scenario]) -> usize {
    scenarios
        .iter()
        .map(|scenario| scenario.name.len())
        .max()
        .unwrap_or(0)
}

pub(super) fn row(outcome: &Outcome, width: usize) {
    let Outcome {
        scenario,
        seconds,
        message,
        ..
    } = outcome;
    let verdict = match outcome.verdict {
        Verdict::Passed => "ok",
        Verdict::Skipped => "skip",
        Verdict::Failed => "FAIL",
    };
    let summary = message.lines().next().unwrap_or_default();
    say(format!(
        "{scenario:width$}  {verdict:4} {seconds:5.1} s  {summary}"
    ));
}

pub(super) fn failure(outcome: &Outcome, subcommand: &str, options: &Options) -> String {
    let Outcome {
        scenario,
        seed,
        message,
        ..
    } = outcome;
    let repeat = options.repeat(subcommand, scenario, *seed);
    format!(
        "{scenario} failed with seed {seed}:\n{message}\nRepeat it with a waveform:\n  {repeat}"
    )
}

/// Prints each distinct failure and the totals. Fails if any run did, or if none checked anything.
pub(super) fn conclude(outcomes: &[Outcome], subcommand: &str, options: &Options) -> Result<()> {
    let with = |verdict| {
        outcomes
            .iter()
            .filter(move |outcome| outcome.verdict == verdict)
    };
    // Verilog that does not build fails every scenario with one long message.
    let mut shown = HashSet::new();
    for outcome in with(Verdict::Failed).filter(|outcome| shown.insert(&outcome.message)) {
        say(format!("\n{}", failure(outcome, subcommand, options)));
    }
    let [passed, skipped, failed] =
        [Verdict::Passed, Verdict::Skipped, Verdict::Failed].map(|verdict| with(verdict).count());
    say(format!(
        "\n{passed} passed, {skipped} skipped, {failed} failed"
    ));
    ensure!(failed == 0, "{failed} of {} runs failed", outcomes.len());
    ensure!(passed > 0, "nothing was checked: no scenario applies");
    Ok(())
}
