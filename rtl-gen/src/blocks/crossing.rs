//! The only modules that read one clock's signals with another.

use super::lut_ram;
use crate::rtl::{Domain, Module, Signal, Width, concat, mux, ones, zeros};

/// Names every register that samples another clock domain. The constraints find them by it.
pub(crate) const CAPTURE_REGISTER: &str = "cdc_capture";
/// Names the registers that are set from another clock domain.
pub(crate) const RESET_REGISTER: &str = "cdc_reset";

/// `signal`, which may be on any clock, brought onto the current one.
#[track_caller]
pub(crate) fn synchronised(m: &Module, name: &str, signal: Signal) -> Signal {
    m.instance(name, synchroniser(signal.width()))
        .drive("in", signal)
        .port("out")
}

fn synchroniser(width: Width) -> Module {
    let m = Module::new(
        format!("synchroniser_{width}"),
        "Two flip-flops against metastability. With the macro below defined, a simulation resolves them a clock late at random.",
    )
    .latency("2 or 3 clocks")
    .duty("Drive `in` from registers. Its bits must be independent, or change one at a time.")
    .crossing();
    let input = m.async_input("in", width);
    let resolved = m.wire_with_model("resolved", input, "LATE_CROSSINGS", |late| {
        mux(late, m.delay("earlier", input), input)
    });
    let first = m
        .delay(CAPTURE_REGISTER, resolved)
        .attribute("ASYNC_REG", "TRUE");
    m.output(
        "out",
        m.delay("settled", first).attribute("ASYNC_REG", "TRUE"),
    );
    m
}

pub(crate) fn reset_bridge() -> Module {
    let m = Module::new(
        "reset_bridge",
        "Resets a clock domain whether or not its clock runs, and releases it on that clock.",
    )
    .latency("none to set; 3 clocks to release")
    .duty("Drive `request` from a register that does nothing else.")
    .crossing();
    let request = m.async_input("request", 1);
    m.within(Domain::CORE.cleared_by(request), || {
        let chain = m
            .reg(&format!("{RESET_REGISTER}_chain"), 2)
            .reset(ones(2))
            .attribute("ASYNC_REG", "TRUE");
        m.next(chain, concat([zeros(1), chain.bit(0)]));
        for (name, doc) in [
            ("reset", "To reset the domain's registers"),
            ("in_reset", "The same, to be read as data"),
        ] {
            m.output(
                name,
                m.delay(&format!("{RESET_REGISTER}_{name}"), chain.msb())
                    .reset(1),
            )
            .doc(doc);
        }
    });
    m
}

pub(crate) fn word_crossing(width: Width) -> Module {
    let m = Module::new(
        format!("word_crossing_{width}"),
        "Carries a word that seldom changes from `source_clk` to `clk`.",
    )
    .latency("up to 5 clocks")
    .duty("Leave at least 8 clocks between pulses of `load`, and release the source's reset first.")
    .crossing();
    let source = m.clock_input("source");
    let (held, toggle) = m.within(source, || {
        let (load, data) = (m.input("load", 1), m.input("in", width));
        let toggle = m.reg("toggle", 1).reset(0);
        m.update(toggle).when(load, !toggle);
        (m.capture("held", load, data), toggle)
    });
    let seen = synchronised(&m, "toggle", toggle);
    let arrives = m.wire("arrives", seen ^ m.delay("seen_before", seen).reset(0));
    m.output("out", m.capture(CAPTURE_REGISTER, arrives, held).reset(0));
    m.output("loaded", m.delay("loaded", arrives).reset(0))
        .doc("A pulse: `out` is new");
    m
}

pub(crate) fn stream_crossing(width: Width, depth: u32) -> Module {
    let m = Module::new(
        format!("stream_crossing_{depth}x{width}"),
        "Carries a stream without backpressure from `source_clk` to `clk`, as a FIFO that is read as soon as it holds a word.",
    )
    .latency("4 or 5 clocks")
    .duty("Write no faster than `clk` on average, and release the source's reset first.")
    .crossing();
    let bits = depth.ilog2();
    let gray = |binary: Signal| binary ^ binary.above(1).extend(bits);
    // A Gray code, and the binary count one ahead of it, so that the next code needs no adder.
    let pointer = |name: &str, step: Signal| {
        let ahead = m.reg(&format!("{name}_ahead"), bits).reset(1);
        m.update(ahead).when(step, ahead + 1);
        m.capture(name, step, gray(ahead)).reset(0)
    };

    let source = m.clock_input("source");
    let (ram, write_pointer) = m.within(source, || {
        let (valid, data) = (m.input("in_valid", 1), m.input("in_data", width));
        let write_pointer = pointer("write_pointer", valid);
        let ram = m.instance("ram", lut_ram(width, depth));
        (
            ram.drive("write", valid)
                .drive("write_address", write_pointer)
                .drive("write_data", data),
            write_pointer,
        )
    });

    let written = synchronised(&m, "write_pointer", write_pointer);
    let stored = m.forward("stored", 1);
    let read_pointer = pointer("read_pointer", stored);
    m.assign(stored, written.ne(read_pointer));
    ram.drive("read_address", read_pointer);
    m.output("out_valid", m.delay("valid", stored).reset(0));
    m.output("out_data", m.delay(CAPTURE_REGISTER, ram.port("read_data")));

    m.comment("The writer is a few words further than it seems from here, so warn well before it laps the reader.");
    let binary = |gray: Signal| concat((0..bits).map(|bit| gray.above(bit).parity()));
    let level = m
        .delay("level", binary(written) - binary(read_pointer))
        .reset(0);
    m.output(
        "overflow",
        m.delay("overflow", level.ge(depth.saturating_sub(6)))
            .reset(0),
    );
    m
}
