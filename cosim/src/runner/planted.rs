//! Faults planted in the Verilog, to show that the scenarios catch them and blame the right thing.

use anyhow::{Result, bail, ensure};

use super::Context;
use crate::sim::Spec;

/// A scenario's body, on the Verilog that it is given.
pub(crate) type Check = fn(&Context, &Spec) -> Result<String>;

pub(crate) struct Planted {
    pub name: &'static str,
    pub module: &'static str,
    /// An expression in the module, with any text before it that makes it unique.
    pub context: &'static str,
    pub good: &'static str,
    pub bad: &'static str,
    pub caught_by: Check,
    /// Parts of the report that it must cause: the case to blame, and what is wrong.
    pub complaint: &'static [&'static str],
}

/// One build of `sound` holds all the faults, and a plusarg turns one on. `control` must pass with
/// none on, or a complaint would prove nothing.
pub(crate) fn catch_all(
    cx: &Context,
    sound: Spec,
    control: Check,
    faults: &[Planted],
) -> Result<String> {
    let dormant = faults.iter().fold(sound, |spec, fault| {
        let Planted {
            name,
            context,
            good,
            bad,
            ..
        } = fault;
        let switched = format!("{context}($test$plusargs(\"{name}\") ? ({bad}) : ({good}))");
        spec.edit(fault.module, &format!("{context}{good}"), &switched)
    });
    control(cx, &dormant)?;
    for Planted {
        name,
        caught_by,
        complaint,
        ..
    } in faults
    {
        let Err(error) = caught_by(cx, &dormant.clone().plusarg(name)) else {
            bail!("the {name} fault goes unseen")
        };
        let report = format!("{error:#}");
        ensure!(
            complaint.iter().all(|part| report.contains(part)),
            "the report of the {name} fault should have {complaint:?}, but is: {report}"
        );
    }
    Ok(format!("all {} caught", faults.len()))
}
