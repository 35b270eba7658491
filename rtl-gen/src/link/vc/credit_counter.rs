//! The credits that one VC holds.

use crate::link::format::{MAX_BUFFER_FLITS, MAX_PACKET_FLITS, header};
use crate::rtl::{Module, Width, bits_for, concat, ones};

pub(crate) const CREDIT_BITS: Width = bits_for(MAX_BUFFER_FLITS);
/// Flits that may have started and do not yet show in `room`.
const LAG: u32 = 2;

pub(super) fn credit_counter() -> Module {
    let m = Module::new(
        "credit_counter",
        "Tracks how many flits the partner can still take on one VC.",
    )
    .latency("2 clocks from `spend` to `room`, and 3 from `receive`");
    let receive = m.old_input("receive", 1);
    let received = m.old_input("received", header::CREDITS.width);
    let spend = m.old_input("spend", 1);

    m.comment("One adder does both: it adds one less than was received, and a carry unless a credit is spent.");
    let change = m
        .reg("change", received.width() + 1)
        .reset(ones(received.width() + 1));
    m.update(change)
        .when(!receive, ones(change.width()))
        .otherwise(received.extend(change.width()) - 1);
    let credits = m.reg("credits", CREDIT_BITS).reset(0);
    let sum = m.wire(
        "sum",
        concat([ones(1), credits])
            + concat([
                !spend,
                change,
                change.msb().repeat(CREDIT_BITS - change.width()),
            ]),
    );
    m.next(credits, sum.above(1));
    m.unused(sum);

    m.old_output("credits", credits);
    m.old_output(
        "room",
        m.delay("room", credits.reaches(MAX_PACKET_FLITS + LAG))
            .reset(0),
    )
    .doc("For the longest packet");
    m.old_output(
        "too_many",
        m.delay(
            "too_many",
            credits.msb() & credits.low(CREDIT_BITS - 1).any(),
        )
        .reset(0),
    );
    m
}
