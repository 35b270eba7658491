//! The harness can fail: faults planted in the RTL are caught, and blamed on the right layer.

use anyhow::Result;

use super::configurations::variant;
use super::traffic::exercise;
use super::{buffers, hostile, stalls, statistics, timeouts, wraps};
use crate::link::Testbench;
use crate::runner::planted::{Planted, catch_all};
use crate::runner::{Context, Scenario};
use crate::sim::{Spec, Top};

/// Without lockstep several of these would pass: a replay hides the rare wrong CRC, any order of
/// VCs delivers every packet, and two ends agree on the wrong scrambler. The last five show only at a
/// boundary, which random traffic does not reach.
const FAULTS: [Planted; 11] = [
    Planted {
        name: "crc_sent",
        module: "crc_inserter",
        context: "has_crc_q ? ",
        good: "remainder",
        bad: "remainder ^ {&remainder[7:0], 24'd0}",
        caught_by: traffic,
        complaint: &["data link: a header has a wrong CRC"],
    },
    Planted {
        name: "crc_checked",
        module: "crc_checker",
        context: "assign good = ",
        good: "remainder == 25'd0",
        bad: "remainder[0] == 1'b0",
        caught_by: hostile::framing,
        complaint: &[
            "CrcBit(1)",
            "data link: hunting is 0, but the bits that arrived leave the receiver hunting",
        ],
    },
    Planted {
        name: "sequence",
        module: "dl_receiver",
        context: "assign feedback_expected = ",
        good: "expected_q",
        bad: "{1'b0, expected_q[10:0]}",
        caught_by: traffic,
        complaint: &["data link: ack is"],
    },
    Planted {
        name: "credit",
        module: "credit_payer",
        context: "assign offer_vc = ",
        good: "{1'b0, vc_q}",
        bad: "{2'b0, vc_q[0]}",
        caught_by: traffic,
        complaint: &["credits are returned for VC"],
    },
    Planted {
        name: "arbiter",
        module: "scheduler",
        context: ".served   (",
        good: "granted",
        bad: "granted & 4'b1110",
        caught_by: traffic,
        complaint: &["the arbiter chose VC 0"],
    },
    Planted {
        name: "scrambler",
        module: "key_stream",
        context: "state_q <= ",
        good: "SEED",
        bad: "SEED ^ 128'd1",
        caught_by: traffic,
        complaint: &["scrambled wrongly"],
    },
    Planted {
        name: "last_place",
        module: "rx_queue",
        context: "assign has_place = ",
        good: "!(was_full_q || (one_was_left_q && took_q))",
        bad: "!(was_full_q || one_was_left_q)",
        caught_by: buffers::receive_buffers,
        complaint: &["flit by flit", "PHY: link_up falls for no reason"],
    },
    Planted {
        name: "window",
        module: "dl_receiver",
        context: "far_behind_q <= ",
        good: "duplicates_left_exceeds_2048",
        bad: "duplicates_left_q[11]",
        caught_by: wraps::windows,
        complaint: &["a replay of 2048 beats", "PHY: link_up falls for no reason"],
    },
    Planted {
        name: "replay_timer",
        module: "replay_timer",
        context: "!restart && (",
        good: "timer_q == timeout",
        bad: "timer_q[11:0] == timeout[11:0]",
        caught_by: timeouts::replay_timer,
        complaint: &["TIMEOUT = 65535", "a replay starts for no reason"],
    },
    Planted {
        name: "training_timer",
        module: "link_supervisor",
        context: "assign timed_out = ",
        good: "in_training",
        bad: "in_training && !agreed",
        caught_by: stalls::training_stalls,
        complaint: &["NeverAgrees", "should time out after 16384 clocks"],
    },
    Planted {
        name: "carry",
        module: "link_counters",
        context: "sum_q <= ",
        good: "{1'b0, old_q} + {27'd0, gain_q}",
        bad: "{1'b0, old_q[31:16], old_q[15:0] + {10'd0, gain_q}}",
        caught_by: statistics::counter_limits,
        complaint: &["TX_FLITS reads", "under load, but should be from 6"],
    },
];

pub(super) fn scenarios() -> Vec<Scenario> {
    let about =
        "Faults planted in each layer, and at its boundaries, are caught and rightly blamed";
    vec![Scenario::new("link_planted_faults", about, planted_faults)]
}

fn traffic(cx: &Context, spec: &Spec) -> Result<String> {
    let mut bench = Testbench::of_rtl(cx, [spec; 2], "")?;
    exercise(&mut bench, 2e-5, 40)?;
    bench.conclude(cx)
}

fn planted_faults(cx: &Context) -> Result<String> {
    catch_all(
        cx,
        Spec::new(Top::Link, &variant(cx, "")?),
        traffic,
        &FAULTS,
    )
}
