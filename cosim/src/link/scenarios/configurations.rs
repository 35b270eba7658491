//! Other configurations than the user's: every geometry, the extreme sizes, and each option.

use anyhow::{Result, ensure};
use rtl_gen::{Arbitration, Config};

use super::rates::{deliveries, ensure_full_rate, ensure_shares, has_full_rate};
use super::recovery::{Length, soak};
use super::statistics::counter_limits;
use super::traffic::exercise;
use super::{link, needs, wide};
use crate::link::Testbench;
use crate::link::model::geometry::Geometry;
use crate::link::testbench::flow::Load;
use crate::runner::{Context, Scenario};
use crate::sim::{Spec, Top};

const SMALLEST: &str = "lanes = 1\nvcs = 1\nreplay_flits = 64\nrx_buffer_flits = 32\n\
                        clocking = 'sync'\ndiagnostics = false\nmax_skew_bits = 0";
const SMALL_BUFFERS: &str = "replay_flits = 64\nrx_buffer_flits = 32\nreplay_timeout = 300";

/// Each model takes long to build, so each geometry also tries some options. Every geometry has the
/// other clocking in a long scenario.
fn options_of(geometry: &Geometry) -> (&'static str, &'static str) {
    match (geometry.lanes, geometry.width) {
        (1, 16) => ("async", "vcs = 1"),
        (1, 32) => ("sync", "vcs = 2\nfast_retry = false"),
        (1, _) => ("async", "vcs = 2\ncounter_bits = 8\nprefix = 'other'"),
        (2, 16) => ("sync", "vcs = 3\nweights = [5, 1, 2]"),
        (2, 32) => ("async", "vcs = 2\nreset_style = 'async-low'"),
        (2, _) => ("sync", "vcs = 3\narbitration = 'priority'"),
        (4, 16) => (
            "async",
            "vcs = 5\narbitration = 'round-robin'\nmax_skew_bits = 208",
        ),
        (4 | 8, 64) => ("async", wide::OPTIONS),
        (8, 32) => ("async", "vcs = 3\nreset_style = 'async-low'"),
        (4, _) => (
            "async",
            "vcs = 8\nreplay_flits = 2048\nrx_buffer_flits = 2048",
        ),
        _ => (
            "sync",
            "vcs = 1\ndiagnostics = false\nreset_style = 'async-low'",
        ),
    }
}

pub(super) fn scenarios() -> Vec<Scenario> {
    let geometries = Geometry::all().flat_map(|geometry| {
        let (usual_clocking, options) = options_of(&geometry);
        ["async", "sync"].map(|clocking| {
            let (lanes, width) = (geometry.lanes, geometry.width);
            let text = format!(
                "lanes = {lanes}\nlane_width = {width}\nclocking = '{clocking}'\n{options}"
            );
            let about = format!(
                "Full rate and recovery with {}",
                options.replace('\n', ", ")
            );
            let scenario = Scenario::new(
                format!("link_{lanes}x{width}_{clocking}"),
                about,
                move |cx| configuration(cx, &variant(cx, &text)?),
            );
            // The short scenarios have models of only two wide links.
            if clocking == usual_clocking && (lanes, width) != (8, 32) {
                scenario
            } else {
                scenario.long()
            }
        })
    });
    let others = [
        Scenario::new(
            "link_smallest",
            "One lane, one VC, the least buffers, no diagnostics",
            |cx| configuration(cx, &variant(cx, SMALLEST)?),
        ),
        Scenario::new(
            "link_mixed_buffers",
            "The least buffers at one end only",
            |cx| {
                let small = Spec::new(Top::Link, &variant(cx, SMALL_BUFFERS)?);
                soak(
                    cx,
                    Testbench::of_rtl(cx, [&link(cx), &small], "")?,
                    Length::Bouts(15),
                )
            },
        ),
        Scenario::new(
            "link_late_crossings",
            "Synchronisers resolve a clock late at random",
            late_crossings,
        ),
    ];
    geometries.chain(others).collect()
}

/// The default configuration with `changes`. It has no bearing on a user's own configuration.
pub(super) fn variant(cx: &Context, changes: &str) -> Result<Config> {
    needs(
        *cx.config() == Config::default(),
        "the default configuration",
    )?;
    Config::from_toml(changes)
}

fn configuration(cx: &Context, config: &Config) -> Result<String> {
    let spec = Spec::new(Top::Link, config);
    let mut bench = Testbench::of_rtl(cx, [&spec; 2], "")?;
    let mut result = String::new();
    if has_full_rate(config) {
        let share = ensure_full_rate(&mut bench, Load::saturating(u8::MAX, 16))?;
        result = format!("a share of {share:.4}; ");
        if config.arbitration() == Arbitration::Priority {
            let [delivered, _] = deliveries(&mut bench, Load::saturating(u8::MAX, 3), 2000)?;
            let packets = delivered.packets;
            ensure!(
                packets[0] > 0 && packets[1..] == [0; 7],
                "priority gives {packets:?} packets"
            );
        } else if config.vcs() > 1 {
            ensure_shares(&mut bench, &config.weights())?;
        }
    }
    if config.counter_bits() < Config::default().counter_bits() {
        counter_limits(cx, &spec)?;
    }
    exercise(&mut bench, 2e-5, 10)?;
    soak(cx, bench, Length::Bouts(5))?;
    Ok(result + "recovers from faults")
}

fn late_crossings(cx: &Context) -> Result<String> {
    let spec = link(cx).define(&format!(
        "{}_LATE_CROSSINGS",
        cx.config().prefix().to_uppercase()
    ));
    let mut bench = Testbench::of_rtl(cx, [&spec; 2], "")?;
    exercise(&mut bench, 1e-5, 20)?;
    soak(cx, bench, Length::Bouts(25))
}
