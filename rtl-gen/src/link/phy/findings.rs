//! The aligner on its clock, and the way from there to the core's.

use super::aligner::{Aligner, aligner};
use super::deskew_crossing::deskew_crossing;
use super::gears::receive_words;
use super::geometry::Geometry;
use crate::Config;
use crate::blocks::crossing::{reset_bridge, synchronised, word_crossing};
use crate::blocks::stream_crossing::{Words, stream_crossing};
use crate::link::format::message;
use crate::rtl::{Bundle, Domain, Module, Signal, lit};

/// Signals on `clk` that say what the aligner found.
#[derive(Clone, Copy)]
pub(super) struct Found {
    /// The domains of the crossings, if the aligner has a clock of its own: the core's, and that one.
    crossing: Option<[Domain; 2]>,
    pub listening: Signal,
    pub accepted: Signal,
    pub message: Signal,
    pub words: Words,
    pub overflow: Signal,
}

/// Places an aligner that reads `lane_rx`, which is on `rx` if there is one, while `listen` is high.
pub(super) fn place_aligner(
    m: &Module,
    config: &Config,
    lane_rx: Signal,
    rx: Option<Domain>,
    listen: Signal,
) -> (Aligner, Found) {
    let geometry = Geometry::of(config);
    let place = |domain: Domain, words: Signal| {
        let aligner = *m.instance_across(
            "aligner",
            aligner(geometry, config.diagnostics()),
            &[domain],
        );
        m.assign(aligner.lane_rx, words);
        aligner
    };
    let deaf = m.delay("deaf", !listen).reset(1);
    let (mut core, mut awake) = (Domain::CORE.reset_by(deaf), listen);
    let rx = rx.map(|rx| {
        let bridge = m.instance_across("rx_reset", reset_bridge(), &[rx]);
        m.assign(bridge.request, deaf);
        awake = listen & !synchronised(m, "rx_in_reset", bridge.in_reset);
        core = Domain::CORE.reset_by(m.delay("crossings_reset", !awake).reset(1));
        rx.reset_by(bridge.reset)
    });
    let listening = m.delay("listening", awake).reset(0);

    if geometry.has_gearbox() {
        let searching = m.forward("searching", 1);
        let (words, overflow) = receive_words(m, geometry, lane_rx, searching, core, rx);
        let aligner = place(core, words.data);
        m.registered(searching, !aligner.alignment.locked.any())
            .reset(0);
        m.join(Some(words.valid), aligner.step);
        let found = on_one_clock(aligner, listening, words.valid);
        return (aligner, Found { overflow, ..found });
    }
    let aligner = place(rx.unwrap_or(core), lane_rx);
    let found = match rx {
        Some(rx) => across_clocks(m, geometry, aligner, listening, [core, rx]),
        None => on_one_clock(aligner, listening, lit(1, 1)),
    };
    (aligner, found)
}

fn on_one_clock(aligner: Aligner, listening: Signal, step: Signal) -> Found {
    Found {
        crossing: None,
        listening,
        accepted: aligner.accept & step,
        message: aligner.message,
        words: Words {
            valid: aligner.valid & step,
            data: aligner.data,
        },
        overflow: lit(1, 0),
    }
}

fn across_clocks(
    m: &Module,
    geometry: Geometry,
    aligner: Aligner,
    listening: Signal,
    domains: [Domain; 2],
) -> Found {
    let messages = m.instance_across("messages", word_crossing(message::BITS), &domains);
    m.assign(messages.load, aligner.accept);
    m.assign(messages.input, aligner.message);
    // Between two slots, a faster sender gains up to a slot's words.
    let depth = if geometry.clocks_per_flit() > 2 {
        32
    } else {
        16
    };
    let words = m.instance_across(
        "words",
        stream_crossing(aligner.data.width(), depth, false, false),
        &domains,
    );
    m.assign(words.input.valid, aligner.valid);
    m.assign(words.input.data, aligner.data);
    let crossed = aligner.skewed.map_or(words.output, |skewed| {
        let lanes = m.instance_across("lanes", deskew_crossing(geometry), &domains);
        m.join(skewed, lanes.skewed);
        m.join(words.output, lanes.addresses);
        lanes.words
    });
    Found {
        crossing: Some(domains),
        listening,
        accepted: messages.loaded,
        message: messages.output,
        words: crossed,
        overflow: words.overflow,
    }
}

impl Found {
    /// Levels from the aligner, on `clk`, or zeros while it is in reset.
    pub fn believed<B: Bundle>(self, m: &Module, name: &str, levels: B) -> B {
        levels.map_named(name, |name, level| {
            let crossed = self
                .crossing
                .map_or(level, |_| synchronised(m, &format!("rx_{name}"), level));
            let believed = m.reg(name, level.width()).reset(0);
            m.update(believed)
                .when(!self.listening, 0)
                .otherwise(crossed);
            believed
        })
    }

    /// The same for numbers, whose bits must cross together. They do at each `load`.
    pub fn believed_whole<B: Bundle>(self, m: &Module, name: &str, numbers: B, load: Signal) -> B {
        let Some(domains) = self.crossing else {
            m.unused(load);
            return self.believed(m, "", numbers);
        };
        let word = numbers.word();
        let crossing = m.instance_across(name, word_crossing(word.width()), &domains);
        m.assign(crossing.load, load);
        m.assign(crossing.input, word);
        m.unused(crossing.loaded);
        numbers.unpack(crossing.output)
    }

    /// Levels for the aligner, on its clock.
    pub fn told<B: Bundle>(self, m: &Module, name: &str, levels: B) -> B {
        levels.map_named(name, |name, level| {
            self.crossing.map_or(level, |[_, rx]| {
                m.within(rx, || synchronised(m, &format!("rx_{name}"), level))
            })
        })
    }
}
