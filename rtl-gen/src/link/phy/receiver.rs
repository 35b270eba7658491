//! The receive side of the PHY: the aligner, the way from its clock to the core's, and the descrambler.

use super::{aligner::aligner, geometry::Geometry, key_stream::key_stream};
use crate::blocks::crossing::{reset_bridge, stream_crossing, synchronised, word_crossing};
use crate::link::format::{FLIT_BITS, message};
use crate::rtl::{Domain, Instance, Module, Signal, concat, lit, mux};
use crate::{Clocking, Config};

/// Signals on `clk` that say what the aligner found.
struct Found {
    listening: Signal,
    accepted: Signal,
    message: Signal,
    valid: Signal,
    data: Signal,
    overflow: Signal,
}

pub(super) fn receiver(config: &Config) -> Module {
    let (geometry, crosses) = (Geometry::of(config), config.clocking() == Clocking::Async);
    let m = Module::new("phy_receiver", "Turns raw lanes into descrambled flits on `clk`, and reports what training has found.")
        .latency(if crosses { "9 clocks" } else { "5 clocks" })
        .duty("Keep `listen` low for at least 16 clocks. That makes the receiver learn everything afresh.");
    let listen = m.old_input("listen", 1);
    let deaf = m.delay("deaf", !listen).reset(1);

    let rx = if crosses {
        m.clock_input("rx")
    } else {
        Domain::CORE
    };
    let bridge = crosses.then(|| {
        m.instance_across("rx_reset", reset_bridge(), &[rx])
            .drive("request", deaf)
    });
    let rx = rx.reset_by(bridge.map_or(deaf, |bridge| bridge.port("reset")));
    let cross = |name: &str, signal: Signal| {
        if crosses {
            synchronised(&m, name, signal)
        } else {
            signal
        }
    };
    let aligner = m
        .instance_across("aligner", aligner(geometry, config.diagnostics()), &[rx])
        .export(&["lane_rx"]);
    let found = match bridge {
        Some(bridge) => across_clocks(
            &m,
            geometry,
            aligner,
            rx,
            listen & !cross("rx_in_reset", bridge.port("in_reset")),
        ),
        None => on_one_clock(&m, aligner, listen),
    };

    m.comment("Status. Until the aligner is out of reset, which takes its clock, it is not to be believed.");
    let status = |name: &str| {
        let (crossed, believed) = (
            cross(&format!("rx_{name}"), aligner.port(name)),
            m.reg(name, aligner.port(name).width()).reset(0),
        );
        m.update(believed)
            .when(!found.listening, 0)
            .otherwise(crossed);
        believed
    };
    let [locked, ..] =
        ["locked", "aligned", "partner_closed"].map(|name| m.old_output(name, status(name)));
    let informed = m.reg("informed", 1).reset(0);
    m.update(informed)
        .when(!found.listening | !locked.bit(0), 0)
        .when(found.accepted, 1);
    m.old_output(
        "partner",
        m.capture("partner", found.accepted, found.message).reset(0),
    )
    .doc("The last accepted message");
    m.old_output(
        "partner_spoke",
        m.delay("partner_spoke", found.accepted).reset(0),
    )
    .doc("A pulse: `partner` is new");
    m.old_output("informed", informed)
        .doc("`partner` still stands");
    m.old_output("rx_clock", found.listening)
        .doc("The aligner has had a clock since `listen` rose");
    m.old_output("word_arrived", found.valid);
    m.old_output("overflow", found.overflow);

    for name in ["force_polarity", "forced_inverted"]
        .into_iter()
        .chain(config.diagnostics().then_some("prbs_test"))
    {
        if config.diagnostics() {
            let control = m.old_input(name, aligner.port(name).width());
            m.within(rx, || {
                aligner.drive(name, cross(&format!("rx_{name}"), control))
            });
        } else {
            aligner.drive(name, 0);
        }
    }
    if config.diagnostics() {
        for name in ["inverted", "reversed", "delays"] {
            m.old_output(name, status(name));
        }
        let toggles = status("error_toggles");
        let errors = (toggles ^ m.delay("earlier_toggles", toggles)).gated(found.listening);
        m.old_output("lane_errors", m.delay("lane_errors", errors).reset(0))
            .doc("A pulse for each bad slot or PRBS error");
    }

    descramble(&m, geometry, &found, config.diagnostics());
    m
}

fn on_one_clock(m: &Module, aligner: Instance, listen: Signal) -> Found {
    Found {
        listening: m.delay("listening", listen).reset(0),
        accepted: aligner.port("accept"),
        message: aligner.port("message"),
        valid: aligner.port("valid"),
        data: aligner.port("data"),
        overflow: lit(1, 0),
    }
}

fn across_clocks(
    m: &Module,
    geometry: Geometry,
    aligner: Instance,
    rx: Domain,
    awake: Signal,
) -> Found {
    let domains = [
        Domain::CORE.reset_by(m.delay("crossings_reset", !awake).reset(1)),
        rx,
    ];
    let messages = m.instance_across("messages", word_crossing(message::BITS), &domains);
    messages
        .drive("load", aligner.port("accept"))
        .drive("in", aligner.port("message"));
    // Between two slots, a faster sender gains up to a slot's words.
    let depth = if geometry.clocks_per_flit() > 2 {
        32
    } else {
        16
    };
    let words = m.instance_across("words", stream_crossing(geometry.bits(), depth), &domains);
    words
        .drive("in_valid", aligner.port("valid"))
        .drive("in_data", aligner.port("data"));
    Found {
        listening: m.delay("listening", awake).reset(0),
        accepted: messages.port("loaded"),
        message: messages.port("out"),
        valid: words.port("out_valid"),
        data: words.port("out_data"),
        overflow: words.port("overflow"),
    }
}

fn descramble(m: &Module, geometry: Geometry, found: &Found, diagnostics: bool) {
    m.comment(
        "Descrambling comes after the clock crossing, so that a word lost there cannot go unseen.",
    );
    let key = m
        .instance("key", key_stream(geometry.bits()))
        .drive("rewind", !found.listening)
        .drive("advance", found.valid);
    let flit = m.reg("flit", FLIT_BITS);
    let mut next = concat([
        found.data ^ key.port("key"),
        flit.low(FLIT_BITS - geometry.bits()),
    ]);
    let (mut load, mut complete) = (lit(1, 1), found.valid);
    if geometry.clocks_per_flit() > 1 {
        let part = m.reg("part", geometry.clocks_per_flit().ilog2());
        m.update(part)
            .when(!found.listening, 0)
            .when(found.valid, part + 1);
        (load, complete) = (found.valid, found.valid & part.all());
    }
    if diagnostics {
        let loopback = m.old_input("loopback", 1);
        next = mux(loopback, m.old_input("looped_flit", FLIT_BITS), next);
        (load, complete) = (
            load | loopback,
            mux(loopback, m.old_input("looped_valid", 1), complete),
        );
    }
    m.update(flit).when(load, next);
    m.old_output("flit", flit);
    m.old_output("flit_valid", m.delay("flit_valid", complete).reset(0));
}
