//! Runs one scenario and keeps whatever happens to it.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

use super::{Context, Record, Scenario, Setup, Skip};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verdict {
    Passed,
    Skipped,
    Failed,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub scenario: String,
    pub seed: u64,
    pub verdict: Verdict,
    /// The result, the reason for skipping, or the whole report of a failure.
    pub message: String,
    pub seconds: f64,
    #[serde(flatten)]
    pub record: Record,
}

impl Scenario {
    pub fn run(&self, setup: &Setup, seed: u64) -> Outcome {
        let started = Instant::now();
        let mut setup = setup.clone();
        setup.late_crossings &= !self.is_punctual;
        let changes = (self.changes)(&setup.config);
        let mut context = Context::with_setup(&self.name, setup, seed);
        let result = context
            .reconfigure(&changes)
            .and_then(|()| context.guard(&self.body));
        let record = std::mem::take(&mut *context.record());
        let (verdict, message) = match result {
            Ok(summary) if record.shortfalls.is_empty() => (Verdict::Passed, summary),
            Ok(_) => (Verdict::Failed, record.shortfalls.join("\n")),
            Err(error) => match error.downcast_ref::<Skip>() {
                Some(reason) => (Verdict::Skipped, reason.to_string()),
                None => (Verdict::Failed, format!("{error:#}")),
            },
        };
        let seconds = started.elapsed().as_secs_f64();
        Outcome {
            scenario: self.name.clone(),
            seed,
            verdict,
            message,
            seconds,
            record,
        }
    }
}

impl Context {
    pub fn guard<T>(&self, body: impl FnOnce(&Context) -> Result<T>) -> Result<T> {
        guard(|| body(self))
    }
}

/// Turns a stopped simulation, or a checker that faulty Verilog has upset, into an error.
pub(crate) fn guard<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| Err(describe(&*panic)))
}

fn describe(panic: &(dyn Any + Send)) -> anyhow::Error {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    anyhow!(
        "{}",
        text.or(panic.downcast_ref::<&str>().copied())
            .unwrap_or("a panic")
    )
}

#[test]
fn a_stopped_simulation_fails_its_scenario_and_leaves_a_waveform() -> Result<()> {
    let scenario = Scenario::new("stop", "", |cx| {
        let verilog = "module stops (input clk);\nalways @(posedge clk) $finish;\nendmodule";
        let mut model = cx.model(&crate::Spec::of_text("stops", verilog, cx.config()), "a")?;
        model.tick(model.clock("clk")?);
        Ok(String::new())
    });
    let waves = tempfile::tempdir()?;
    let setup = Setup {
        waves: Some(waves.path().into()),
        ..Setup::default()
    };
    let outcome = scenario.run(&setup, 1);
    assert_eq!(outcome.verdict, Verdict::Failed);
    assert_eq!(
        outcome.message,
        "stops stopped the simulation: design.sv:2: $finish"
    );
    assert!(waves.path().join("stop-1-a.fst").metadata()?.len() > 0);
    Ok(())
}
