//! The credits that one VC holds.

use crate::link::DataPath;
use crate::link::format::{MAX_BUFFER_FLITS, header};
use crate::rtl::{Block, Module, Width, bits_for, concat, ones, ports};

const CREDIT_BITS: Width = bits_for(MAX_BUFFER_FLITS);

/// Beats that may have started and do not yet show in the register that follows `room`.
fn lag(path: DataPath) -> u32 {
    if path.is_wide() { 4 } else { 2 }
}

/// The width of the flits for which a VC holds credits.
pub(crate) fn held_flits_bits(path: DataPath) -> Width {
    CREDIT_BITS + path.flits.ilog2()
}

ports! {
    struct CreditCounter {
        /// The partner returns credits
        input receive = 1,
        /// How many, with `receive`
        input received = header::CREDITS.width,
        /// A beat is sent
        input spend = 1,
        /// The credits in hand
        output credits = CREDIT_BITS,
        /// They are enough for the longest packet
        output room = 1,
        /// They are more than any buffer holds
        output too_many = 1,
    }
}

pub(super) fn credit_counter(path: DataPath) -> Block<CreditCounter> {
    let m = Module::new(
        "credit_counter",
        "Tracks how many beats the partner can still take on one VC. A reset leaves it with none.",
    )
    .latency(
        "1 clock from `spend` to `room`, and 2 from `receive`, or 3 from either on a wide link",
    );
    let io = m.ports(CreditCounter::shape());

    let spend = path.sent_afar(&m, "spend", io.spend);
    m.comment("One adder does both: it adds one less than was received, and a carry unless a credit is spent.");
    let minus_one = ones(io.received.width() + 1);
    let change = m.reg("change", minus_one.width()).reset(minus_one);
    m.update(change)
        .when(!io.receive, minus_one)
        .otherwise(io.received.extend(change.width()) - 1);
    let credits = m.reg("credits", CREDIT_BITS).reset(0);
    let sign = change.msb().repeat(CREDIT_BITS - change.width());
    let sum = m.wire(
        "sum",
        concat([ones(1), credits]) + concat([!spend, change, sign]),
    );
    m.next(credits, sum.above(1));
    m.unused(sum);

    m.assign(io.credits, credits);
    let has_room = credits.reaches(path.max_beats() + lag(path));
    m.assign(io.room, path.sent_afar(&m, "room", has_room));
    m.registered(io.too_many, credits.exceeds_half()).reset(0);
    m.with(io)
}
