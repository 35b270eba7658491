//! Timing constraints for the clock crossings. They match the names that the crossing primitives give
//! their registers, so they hold wherever the core is placed, and for any number of cores.

use crate::blocks::crossing::{CAPTURE_REGISTER, RESET_REGISTER};
use crate::output::BANNER;

fn preamble(prefix: &str) -> String {
    format!(
        "# {BANNER}
#
# Read this after the clocks are defined. Do not also put clk and rx_clk into asynchronous clock groups:
# that would override the limits below, which keep a Gray-coded pointer and its data within one clock.

# At most the period of clk, in ns.
set {prefix}_crossing_ns 4.0
"
    )
}

/// For Vivado.
pub(super) fn xdc(prefix: &str) -> String {
    format!(
        "{}
# Each register that samples the other clock domain.
set {prefix}_captures [get_pins -quiet -hierarchical -filter {{NAME =~ *{CAPTURE_REGISTER}_q_reg*/D}}]
set_max_delay -quiet -datapath_only ${prefix}_crossing_ns \\
    -from [all_fanin -quiet -flat -startpoints_only ${prefix}_captures] -to ${prefix}_captures

# The receiver's reset is set without a clock, and released by its own.
set_false_path -quiet -to [get_pins -quiet -hierarchical -filter {{NAME =~ *{RESET_REGISTER}_*_reg*/PRE}}]
",
        preamble(prefix)
    )
}

/// For Quartus and other tools with `get_registers`.
pub(super) fn sdc(prefix: &str) -> String {
    format!(
        "{}
# Each register that samples the other clock domain. Only the length of the path matters, not the clocks' phase.
set {prefix}_captures [get_registers -nowarn {{*{CAPTURE_REGISTER}_q*}}]
set_max_delay -to ${prefix}_captures 100
set_min_delay -to ${prefix}_captures -100
set_net_delay -max ${prefix}_crossing_ns -from [get_fanins ${prefix}_captures -synch] -to ${prefix}_captures

# The receiver's reset is set without a clock, and released by its own.
set_false_path -to [get_pins -nowarn -compatibility_mode {{*{RESET_REGISTER}_*|clrn}}]
",
        preamble(prefix)
    )
}
