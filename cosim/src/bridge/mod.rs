//! The transaction layer of `nvl_axi`: reference model, lockstep and scenarios.

mod benchmarks;
pub(crate) mod buses;
pub(crate) mod check;
pub(crate) mod model;
pub(crate) mod scenarios;
pub(crate) mod testbench;

use rtl_gen::Config;

pub(crate) use self::benchmarks::takes_turns;

use crate::runner::Scenario;

pub(crate) fn scenarios() -> Vec<Scenario> {
    scenarios::all().collect()
}

pub(crate) fn benches() -> Vec<Scenario> {
    benchmarks::all()
        .into_iter()
        .map(|bench| bench.reconfigured(buses::on_plain_bus))
        .chain(benchmarks::wide::all())
        .collect()
}

/// No scenario stalls a subordinate for so long, unless it is about that timeout.
const PATIENT_CLOCKS: u32 = 1 << 20;

/// The settings with which accesses wait for training, pulled cables and stalled memories.
fn patient(config: &Config) -> String {
    let (axi, default) = (config.axi(), Config::default());
    let mut changes = crate::link::unhindered(config);
    if (1..default.axi().timeout()).contains(&axi.timeout()) {
        changes += &format!("axi.timeout = {}\n", default.axi().timeout());
    }
    if (1..PATIENT_CLOCKS).contains(&axi.subordinate_timeout()) {
        changes += &format!("axi.subordinate_timeout = {PATIENT_CLOCKS}\n");
    }
    changes
}

/// The same, with which traffic may also go anywhere.
pub(crate) fn unhindered(config: &Config) -> String {
    let (windows, mut changes) = (config.axi().windows(), patient(config));
    if windows[0] != Config::default().axi().windows()[0] {
        let open = "{ first = 0, last = '0xFFFF_FFFF_FFFF_FFFF', access = 'read-write' }";
        let closed = windows[1..].iter().map(|window| {
            let local = window.local().map_or("", |_| ", local = 0");
            format!(", {{ first = 0, last = 0xFFF, access = 'none'{local} }}")
        });
        changes += &format!("axi.windows = [{open}{}]\n", closed.collect::<String>());
    }
    changes
}

#[test]
fn narrow_windows_and_a_short_timeout_do_not_hinder_scenarios() -> anyhow::Result<()> {
    let narrow = "{ first = 0, last = 0xFFF, access = 'read' }";
    let config = Config::from_toml(&format!(
        "axi.timeout = 9\naxi.windows = [{narrow}, {narrow}]"
    ))?;
    assert_eq!(Config::from_toml(&unhindered(&config))?, Config::default());
    assert_eq!(unhindered(&Config::default()), "");
    Ok(())
}
