//! Bits, resets, words and streams, from one clock to another.

use super::{RamWrite, lut_ram};
use crate::rtl::{
    Block, Domain, Module, Purpose, Signal, Width, concat, named, ones, ports, zeros,
};

/// Names every register that samples another clock domain.
pub(super) const CAPTURE_REGISTER: &str = "cdc_capture";
/// Names the registers that are set from another clock domain.
const RESET_REGISTER: &str = "cdc_reset";

/// `signal`, which may be on any clock, brought onto the current one.
#[track_caller]
pub(crate) fn synchronised(m: &Module, name: &str, signal: Signal) -> Signal {
    let synchroniser = m.instance(name, synchroniser(signal.width()));
    m.assign(synchroniser.input, signal);
    synchroniser.output
}

ports! {
    struct Synchroniser(width: Width) {
        /// On any clock
        input input as "in" = width,
        /// The same, on `clk`
        output output as "out" = width,
    }
}

fn synchroniser(width: Width) -> Block<Synchroniser> {
    let m = Module::new(
        format!("synchroniser_{width}"),
        "Two flip-flops against metastability. With the macro below defined, a simulation resolves each bit a clock late at random.",
    )
    .latency("2 or 3 clocks")
    .duty("Drive `in` from registers. Its bits must be independent, or change one at a time.")
    .crossing();
    let io = m.ports(Synchroniser::shape(width));
    let resolved = m.wire_with_model(
        "resolved",
        io.input.unclocked(),
        "LATE_CROSSINGS",
        late_model(width),
    );
    let first = m
        .delay(CAPTURE_REGISTER, resolved)
        .serves_as(Purpose::Synchroniser);
    m.assign(
        io.output,
        m.delay("settled", first).serves_as(Purpose::Synchroniser),
    );
    m.with(io)
}

/// Verilog for simulations, in which each bit of `resolved` may keep its old value for a clock.
fn late_model(width: Width) -> String {
    let (top, words) = (width - 1, width.div_ceil(32));
    let lfsr_top = 32 * words - 1;
    format!(
        "\
// An LFSR repeats from run to run where `$random`, which all models share, does not.
// While it is zero or X it takes a seed.
reg  [{lfsr_top}:0]  lfsr_q;
always @(posedge clk) begin
  if (|lfsr_q) lfsr_q <= (lfsr_q << 1) ^ (lfsr_q[{lfsr_top}] ? 'h04c11db7 : 'h0);
  else lfsr_q <= {{{words}{{$random}}}};
end

// `in` may change several times in a clock. Only the last change can be near the next edge.
// Its inverse is watched, or a linter would take `in` for an asynchronous reset.
wire [{top}:0]   watched = ~in;
reg  [{top}:0]   latest_q, previous_q, earlier_q;
always @(watched) {{previous_q, latest_q}} <= {{latest_q, watched}};
always @(posedge clk) earlier_q <= in;
assign resolved = in ^ ((latest_q ^ previous_q) & (in ^ earlier_q) & lfsr_q[{top}:0]);"
    )
}

ports! {
    struct ResetBridge {
        /// On any clock
        input request = 1,
        /// To reset the domain's registers, at its clock
        output reset = 1,
        /// The same, to be read as data
        output in_reset = 1,
    }
}

pub(crate) fn reset_bridge() -> Block<ResetBridge> {
    let m = Module::new(
        "reset_bridge",
        "Resets a clock domain whether or not its clock runs, and releases it on that clock.",
    )
    .latency("none to set; 3 clocks to release")
    .duty("Drive `request` from a register that does nothing else.")
    .crossing();
    let io = m.ports(ResetBridge::shape());
    m.within(Domain::CORE.cleared_by(io.request.unclocked()), || {
        let chain = m
            .reg(&format!("{RESET_REGISTER}_chain"), 2)
            .reset(ones(2))
            .serves_as(Purpose::Synchroniser);
        m.next(chain, concat([zeros(1), chain.bit(0)]));
        // One register for both: synthesis would merge two, and the constraints would miss one.
        let reset = m
            .delay(&format!("{RESET_REGISTER}_reset"), chain.msb())
            .reset(1);
        m.assign(io.reset, reset);
        m.assign(io.in_reset, reset);
    });
    m.with(io)
}

ports! {
    struct WordCrossing(width: Width) {
        /// On `source_clk`, a pulse: send `in`
        input load = 1,
        /// The word, with `load`
        input input as "in" = width,
        /// The last word that arrived, or zero
        output output as "out" = width,
        /// A pulse: `out` is new
        output loaded = 1,
    }
}

pub(crate) fn word_crossing(width: Width) -> Block<WordCrossing> {
    let m = Module::new(
        format!("word_crossing_{width}"),
        "Carries a word that seldom changes from `source_clk` to `clk`. The word stands still in a register \
         while a toggle crosses, and is taken when the toggle arrives.",
    )
    .latency("up to 5 clocks")
    .duty("Leave at least 8 clocks between pulses of `load`, and release the source's reset first.")
    .crossing();
    let io = m.ports(WordCrossing::shape(width));
    let source = m.clock_input("source");
    let (load, word) = (io.load.on_clock(source), io.input.on_clock(source));
    let (held, toggle) = m.within(source, || {
        let toggle = m.reg("toggle", 1).reset(0);
        m.update(toggle).when(load, !toggle);
        (m.capture("held", load, word), toggle)
    });
    let seen = synchronised(&m, "toggle", toggle);
    let arrives = m.wire("arrives", seen ^ m.delay("seen_before", seen).reset(0));
    m.assign(
        io.output,
        m.capture(CAPTURE_REGISTER, arrives, held).reset(0),
    );
    m.assign(io.loaded, m.delay("loaded", arrives).reset(0));
    m.with(io)
}

ports! {
    struct StreamCrossing(width: Width) {
        /// On `source_clk`: send `in_data`
        input in_valid = 1,
        /// The word to send
        input in_data = width,
        /// A word arrives
        output out_valid = 1,
        /// The word, with `out_valid`
        output out_data = width,
        /// The source is too fast, and words will soon be lost
        output overflow = 1,
    }
}

/// The writer is a few words further than it seems to the reader, so `overflow` comes this early.
const OVERFLOW_MARGIN: u32 = 6;

pub(crate) fn stream_crossing(width: Width, depth: u32) -> Block<StreamCrossing> {
    let m = Module::new(
        format!("stream_crossing_{depth}x{width}"),
        "Carries a stream without backpressure from `source_clk` to `clk`, as a FIFO that is read as soon as it holds a word.",
    )
    .latency("4 or 5 clocks")
    .duty("Write no faster than `clk` on average, and release the source's reset first.")
    .crossing();
    let io = m.ports(StreamCrossing::shape(width));
    let bits = depth.ilog2();

    let source = m.clock_input("source");
    let (enable, data) = (io.in_valid.on_clock(source), io.in_data.on_clock(source));
    let (ram, write_pointer) = m.within(source, || {
        let address = gray_counter(&m, "write_pointer", bits, enable);
        let ram = m.instance("ram", lut_ram(width, depth));
        m.join(
            RamWrite {
                enable,
                address,
                data,
            },
            ram.write,
        );
        (ram, address)
    });

    let written = synchronised(&m, "write_pointer", write_pointer);
    let stored = m.forward("stored", 1);
    let read_pointer = gray_counter(&m, "read_pointer", bits, stored);
    m.assign(stored, written.ne(read_pointer));
    m.assign(ram.read_address, read_pointer);
    m.assign(io.out_valid, m.delay("valid", stored).reset(0));
    m.assign(
        io.out_data,
        m.delay(CAPTURE_REGISTER, ram.read_data)
            .serves_as(Purpose::OutsideRam),
    );

    m.comment("The writer is a few words further than it seems from here, so warn well before it laps the reader.");
    let binary = |gray: Signal| concat((0..bits).map(|bit| gray.above(bit).parity()));
    let level = m
        .delay("level", binary(written) - binary(read_pointer))
        .reset(0);
    let too_full = level.ge(named(
        "OVERFLOW_LEVEL",
        depth.saturating_sub(OVERFLOW_MARGIN),
    ));
    m.assign(io.overflow, m.delay("overflow", too_full).reset(0));
    m.with(io)
}

/// A binary count runs one ahead of the Gray code, so that the next code needs no adder.
fn gray_counter(m: &Module, name: &str, bits: Width, step: Signal) -> Signal {
    let ahead = m.reg(&format!("{name}_ahead"), bits).reset(1);
    m.update(ahead).when(step, ahead + 1);
    let upper = ahead.above(1) ^ ahead.above(2).extend(bits - 1);
    let upper = m.capture(name, step, upper).reset(0);
    // The code's bit 0 always equals that count's bit 1. Synthesis would merge a register of its own
    // into that one, and the constraints would miss it.
    m.wire(name, concat([ahead.bit(1), upper]))
}
