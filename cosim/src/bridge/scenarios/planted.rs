//! The scenarios can fail: faults that show only at a boundary or after power-up are caught, and blamed on the right case.

use anyhow::Result;
use rtl_gen::Config;

use super::{operands, partner, queues, timeouts};
use crate::runner::planted::{Planted, catch_all};
use crate::runner::{Context, needs};
use crate::sim::{Spec, Top};

const FAULTS: [Planted; 4] = [
    Planted {
        name: "carry",
        module: "axi_atomic_unit",
        context: "carry_q <= ",
        good: "sum[33]",
        // The upper half's carry is looked for in just the 24 bits below it.
        bad: "addend_q[31:8] > ~bitwise_q[31:8]",
        caught_by: operands::edges,
        complaint: &[
            "the atomic Add of 64 bits",
            "finds 0x1 and has the operand 0xffffffffffffffff",
            "a wrong transfer on m_axi",
        ],
    },
    Planted {
        name: "read_buffer",
        module: "axi_read_tracker_id8",
        context: "",
        good: "&reserved_q[9:5]",
        bad: "reserved_q[9:0] > 10'd995",
        caught_by: queues::full,
        complaint: &["Reads(16) piled up behind a stall of NearR", "s_axi"],
    },
    Planted {
        name: "timer",
        module: "axi_timeout",
        context: "",
        good: "waited_q >= timeout",
        bad: "waited_q[23:0] >= timeout[23:0]",
        caught_by: timeouts::states,
        complaint: &["before_ready", "TIMEOUT is 0x1000001", "STATUS"],
    },
    Planted {
        name: "extension",
        module: "axi_request_parser",
        context: "other_extension_q <= ",
        good: "35'd0",
        bad: "other_extension_q",
        caught_by: partner::requests,
        complaint: &["at the near end", "a wrong transfer on m_axi"],
    },
];

pub(super) fn faults(cx: &Context) -> Result<String> {
    needs(
        *cx.config() == Config::default(),
        "the default configuration",
    )?;
    let sound = Spec::new(Top::Axi, cx.config());
    catch_all(cx, sound, queues::most_unanswered, &FAULTS)
}
