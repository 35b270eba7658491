//! Timing constraints for the clock crossings. They match the names that the crossing primitives give
//! their registers, so they hold wherever the core is placed, and for any number of cores.

use crate::blocks::crossing::{CAPTURE_REGISTER, RESET_REGISTER};
use crate::output::BANNER;

fn preamble() -> String {
    format!(
        "# {BANNER}
#
# Read this after the clocks are defined. Do not also put clk and rx_clk into asynchronous clock groups:
# that would override the limits below, which keep a Gray-coded pointer and its data within one clock.
"
    )
}

/// For Vivado.
pub(super) fn xdc(prefix: &str) -> String {
    format!(
        "{}
# Each register that samples the other clock domain.
set {prefix}_captures [get_pins -quiet -hierarchical -filter {{NAME =~ *{CAPTURE_REGISTER}_q_reg*/D}}]
set {prefix}_clocks [get_clocks -quiet -of_objects [get_cells -quiet -of_objects ${prefix}_captures]]
set {prefix}_crossing_ns [get_property -quiet -min PERIOD ${prefix}_clocks]
set_max_delay -quiet -datapath_only ${prefix}_crossing_ns \\
    -from [all_fanin -quiet -flat -startpoints_only ${prefix}_captures] -to ${prefix}_captures

# The receiver's reset is set without a clock, and released by its own.
set_false_path -quiet -to [get_pins -quiet -hierarchical -filter {{NAME =~ *{RESET_REGISTER}_*_reg*/PRE}}]
",
        preamble()
    )
}

/// For Quartus and other tools with `get_registers`.
pub(super) fn sdc(prefix: &str) -> String {
    format!(
        "{}
# Set these first if your clocks have other names. Each may be a list.
if {{![info exists {prefix}_clk]}} {{set {prefix}_clk clk}}
if {{![info exists {prefix}_rx_clk]}} {{set {prefix}_rx_clk *rx_clk}}
# At most the period of clk, in ns.
if {{![info exists {prefix}_crossing_ns]}} {{set {prefix}_crossing_ns 4.0}}

# Each register that samples the other clock domain. Only the length of the path matters, not the clocks' phase.
set {prefix}_captures [get_registers -nowarn {{*{CAPTURE_REGISTER}_q*}}]
foreach {{from to}} [list ${prefix}_clk ${prefix}_rx_clk ${prefix}_rx_clk ${prefix}_clk] {{
    set_max_delay -from [get_clocks $from] -to [get_clocks $to] 100
    set_min_delay -from [get_clocks $from] -to [get_clocks $to] -100
}}
set_net_delay -max ${prefix}_crossing_ns -from [get_fanins ${prefix}_captures -synch] -to ${prefix}_captures

# The receiver's reset is set without a clock, and released by its own.
set_false_path -to [get_pins -nowarn -compatibility_mode {{*{RESET_REGISTER}_*|clrn}}]
",
        preamble()
    )
}
