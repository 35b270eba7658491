//! The harness can fail: faults planted in the RTL are caught, and blamed on the right layer.

use anyhow::{Result, bail, ensure};

use super::configurations::variant;
use super::traffic::exercise;
use crate::link::Testbench;
use crate::runner::{Context, Scenario};
use crate::sim::{Spec, Top};

struct Planted {
    name: &'static str,
    module: &'static str,
    /// An expression in the module, with the text before it.
    context: &'static str,
    good: &'static str,
    bad: &'static str,
    /// Part of the report that it must cause.
    complaint: &'static str,
}

/// Without lockstep several of these would pass: a replay hides the rare wrong CRC, any order of
/// VCs delivers every packet, and two ends agree on the wrong scrambler.
const FAULTS: [Planted; 6] = [
    Planted {
        name: "crc_sent",
        module: "crc_inserter",
        context: "crc_q <= ",
        good: "next",
        bad: "next ^ {&next[7:0], 24'd0}",
        complaint: "data link: a header has a wrong CRC",
    },
    Planted {
        name: "crc_checked",
        module: "crc_checker",
        context: "assign good = ",
        good: "remainder_q == 25'd0",
        bad: "remainder_q[0] == 1'b0",
        complaint: "mismatch at clock",
    },
    Planted {
        name: "sequence",
        module: "dl_receiver",
        context: "assign expected = ",
        good: "expected_q",
        bad: "{1'b0, expected_q[10:0]}",
        complaint: "data link: ack is",
    },
    Planted {
        name: "credit",
        module: "credit_payer",
        context: "assign vc = ",
        good: "{1'b0, vc_q}",
        bad: "{2'b0, vc_q[0]}",
        complaint: "VC: ",
    },
    Planted {
        name: "arbiter",
        module: "scheduler",
        context: ".served   (",
        good: "granted",
        bad: "granted & 4'b1110",
        complaint: "the arbiter chose VC 0",
    },
    Planted {
        name: "scrambler",
        module: "key_stream",
        context: "state_q <= ",
        good: "SEED",
        bad: "SEED ^ 128'd1",
        complaint: "scrambled wrongly",
    },
];

pub(super) fn scenarios() -> Vec<Scenario> {
    let about = "Faults planted in CRC, sequence, credit, arbiter and scrambler are each caught";
    vec![Scenario::new("link_planted_faults", about, planted_faults)]
}

fn planted_faults(cx: &Context) -> Result<String> {
    // One build holds all the faults, and a plusarg turns one on.
    let dormant = FAULTS
        .iter()
        .fold(Spec::new(Top::Link, &variant(cx, "")?), |spec, fault| {
            let Planted {
                name,
                module,
                context,
                good,
                bad,
                ..
            } = fault;
            let switched = format!("{context}($test$plusargs(\"{name}\") ? {bad} : {good})");
            spec.edit(module, &format!("{context}{good}"), &switched)
        });
    let run = |spec: &Spec| {
        let mut bench = Testbench::of_rtl(cx, [spec; 2], "")?;
        anyhow::Ok(exercise(&mut bench, 2e-5, 40).and_then(|()| bench.drain()))
    };
    run(&dormant)??;
    for Planted {
        name, complaint, ..
    } in FAULTS
    {
        let Err(report) = run(&dormant.clone().plusarg(name))? else {
            bail!("the {name} fault goes unseen")
        };
        ensure!(
            report.to_string().contains(complaint),
            "the {name} fault is misreported: {report}"
        );
    }
    Ok(format!("all {} caught", FAULTS.len()))
}
