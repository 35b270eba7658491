//! The bridge, on a module small enough to predict by hand.

use anyhow::Result;
use rtl_gen::Config;

use super::{Model, Spec, Top};
use crate::runner::{Context, Scenario, Setup, Verdict};

const COUNTERS: &str = r#"
module nvl_counters (
    input wire clk, input wire [1:0] rx_clk, input wire rst_n, input wire stop,
    input wire [4:0] step, input wire [299:0] wide, output wire [299:0] inverse,
    output reg [127:0] sum, output reg [63:0] edges
);
    assign inverse = ~wide;
    always @(posedge rx_clk[1]) edges <= edges + 1;
    always @(posedge clk) if (stop) $finish;
    always @(posedge clk or negedge rst_n)
        sum <= !rst_n ? 0 : $test$plusargs("stuck") ? sum : sum + (128'(step) << 100);
endmodule
"#;

fn counters() -> Spec {
    Spec::new(Top::Other("counters"), &Config::default()).file("counters.v", COUNTERS)
}

#[test]
fn clocks_tick_alone_or_together() -> Result<()> {
    let mut model = Model::new(&counters(), 1)?;
    let (clk, rx) = (model.clock("clk")?, model.clock("rx_clk[1]")?);
    let (sum, edges) = (model.port("sum")?, model.port("edges")?);
    let first_edges = model.get(edges);
    model.set_reset(true);
    model.settle();
    model.set_reset(false);
    model.set(model.port("step")?, 0xE3_u8);
    for clocks in [clk, clk, rx, clk | rx, clk | rx, model.clock("rx_clk[0]")?] {
        model.tick(clocks);
    }
    assert_eq!(model.get(sum), (4 * 3) << 100);
    assert_eq!(model.get(edges) - first_edges, 3);
    assert!(model.clock("step").is_err() && model.clock("rx_clk[2]").is_err());
    Ok(())
}

#[test]
fn wide_ports_are_whole_words() -> Result<()> {
    let mut model = Model::new(&counters(), 1)?;
    model
        .words_mut(model.port("wide")?)
        .copy_from_slice(&[1, 2, 4]);
    model.settle();
    assert_eq!(model.words(model.port("inverse")?), [!1, !2, (1 << 44) - 5]);
    assert!(model.link_ports().is_err());
    Ok(())
}

#[test]
fn the_seed_decides_the_initial_contents() -> Result<()> {
    let initial = |seed| Model::new(&counters(), seed).and_then(|it| Ok(it.get(it.port("edges")?)));
    assert_eq!(initial(0)?, initial(0)?);
    assert_ne!(initial(0)?, initial(1)?);
    Ok(())
}

#[test]
fn plusargs_reach_one_instance_only() -> Result<()> {
    let cx = Context::new(Config::default(), 1);
    let specs = [(counters().plusarg("stuck"), false), (counters(), true)];
    let models = specs.map(|(spec, counts)| (cx.model(&spec, "a"), counts));
    for (model, counts) in models {
        let mut model = model?;
        let sum = model.port("sum")?;
        let before = model.get(sum);
        model.set(model.port("step")?, 1_u8);
        model.tick(model.clock("clk")?);
        assert_eq!(model.get(sum) != before, counts);
    }
    Ok(())
}

#[test]
fn an_edit_that_changes_nothing_is_refused() {
    let spec = Spec::new(Top::Link, &Config::default()).edit("link", "no such text", "");
    let error = Model::new(&spec, 1)
        .err()
        .expect("a fault that was not planted");
    assert_eq!(
        error.to_string(),
        "nvl_link.v does not contain `no such text`"
    );
}

#[test]
fn a_stopped_simulation_fails_its_scenario_and_leaves_a_waveform() -> Result<()> {
    let scenario = Scenario::new("stop", "", |cx| {
        let mut model = cx.model(&counters(), "a")?;
        model.set(model.port("stop")?, true);
        model.tick(model.clock("clk")?);
        Ok(String::new())
    });
    let waves = tempfile::tempdir()?;
    let outcome = scenario.run(
        &Setup {
            waves: Some(waves.path().into()),
            ..Setup::default()
        },
        1,
    );
    assert_eq!(outcome.verdict, Verdict::Failed);
    assert_eq!(
        outcome.message,
        "nvl_counters stopped the simulation: counters.v:9: $finish"
    );
    assert!(waves.path().join("stop-1-a.fst").metadata()?.len() > 0);
    Ok(())
}

#[test]
fn the_default_link_trains_through_its_named_ports() -> Result<()> {
    let mut link = Model::new(&Spec::new(Top::Link, &Config::default()), 1)?;
    let clocks = link.clock("clk")? | link.clock("rx_clk")?;
    for clock in 0..3000 {
        let ports = link.link_ports()?;
        ports.rst = (clock < 16).into();
        ports.lane_rx = ports.lane_tx;
        link.tick(clocks);
    }
    assert_eq!(link.link_ports()?.link_up, 1);
    Ok(())
}
