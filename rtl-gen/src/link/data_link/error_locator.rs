//! Finds the lane of an error from the CRC's remainder.

use crate::link::DataPath;
use crate::link::format::{FLIT_BITS, MAX_LANES, MAX_PACKET_FLITS, crc, header::CRC};
use crate::rtl::{Block, Module, Signal, any, bits_for, named, ports};

ports! {
    struct ErrorLocator {
        /// The receiver takes flits in. While it is low, nothing is found
        input accepting = 1,
        /// The remainder that the next clock's `start` is about
        input next_remainder = CRC.width,
        /// A pulse: a header did not verify
        input start = 1,
        /// A pulse on bit j: the wrong bits of the flit were among j, j + 8, j + 16 and so on
        output column = MAX_LANES,
    }
}

pub(super) fn error_locator(path: DataPath) -> Block<ErrorLocator> {
    // A row's remainder is weighed with the flits after the header.
    let most_steps = (MAX_PACKET_FLITS + path.flits - 1) * FLIT_BITS / MAX_LANES;
    let m = Module::new(
        "dl_error_locator",
        "An error n bits from the end of a codeword leaves the remainder x^n mod g. Dividing that by x^8, once a clock, \
         brings it down to the one bit n mod 8, which striping has made the lane. Up to three neighbours on a lane are \
         found the same way. Unlike a comparison of idles, this works at full load.",
    )
    .latency(format!("up to {} clocks, in which `start` is ignored", most_steps + 2));
    let io = m.ports(ErrorLocator::shape());

    let searching = m.reg("searching", 1).reset(0);
    m.comment("In the clock after a search, `remainder_q` is still that search's.");
    let begins = m.wire(
        "begins",
        io.start & !m.delay("searched", searching).reset(1),
    );
    let remainder = m.reg("remainder", CRC.width);
    m.update(remainder)
        .when(searching | begins, divided(&m, remainder))
        .otherwise(io.next_remainder);
    let steps = m.reg("steps", bits_for(most_steps - 1));
    m.update(steps).when(searching, steps + 1).otherwise(0);

    m.comment("It is found when all that is left lies in one column of the low three bytes.");
    let (bytes, rest) = (remainder.low(3 * MAX_LANES), remainder.above(3 * MAX_LANES));
    let columns = m.delay("columns", any(bytes.chunks(MAX_LANES)).gated(!rest.any()));
    let is_alone = |column: u32| columns.eq(1u32 << column);
    let found = m.wire("found", searching & any((0..MAX_LANES).map(is_alone)));
    let is_last = steps.eq(named("LAST_STEP", most_steps - 1));
    m.update(searching)
        .when(!io.accepting | found | searching & is_last, 0)
        .when(begins, 1)
        .into_gates();
    m.registered(io.column, columns.gated(found)).reset(0);
    m.in_proofs(|| searches_each_error_once(&m, io, searching, remainder));
    m.with(io)
}

fn searches_each_error_once(m: &Module, io: ErrorLocator, searching: Signal, remainder: Signal) {
    let is_first_step = searching & !m.delay("was_searching", searching).reset(0);
    let started = m.delay("started", io.start).reset(0);
    m.require("starts_are_apart", !(io.start & started));
    let given = m.delay_line("given", io.next_remainder, 2);
    let before = m.delay("remainder_before", remainder);
    m.ensure(
        "starts_from_its_own_remainder",
        is_first_step.implies(before.eq(given)),
    );
    m.cover("finds_a_column", io.column.any());
}

/// `value` / x^8 mod g.
fn divided(m: &Module, value: Signal) -> Signal {
    let inverse = m.constant("INVERSE_OF_X", CRC.width, crc::POLYNOMIAL >> 1);
    (1..=MAX_LANES).fold(value, |value, step| {
        let halved = value.above(1).extend(CRC.width) ^ inverse.gated(value.bit(0));
        m.wire(&format!("over_x{step}"), halved)
    })
}
