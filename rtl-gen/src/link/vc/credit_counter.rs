//! The credits that one VC holds.

use crate::link::DataPath;
use crate::link::format::{MAX_BUFFER_FLITS, header};
use crate::rtl::{Block, Module, Signal, Width, bits_for, concat, mux, ones, ports};

const CREDIT_BITS: Width = bits_for(MAX_BUFFER_FLITS);
/// Beats that may have started and do not yet show in `room`.
const LAG: u32 = 2;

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
    .latency("2 clocks from `spend` to `room`, and 3 from `receive`, or 4 on a wide link");
    let io = m.ports(CreditCounter::shape());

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
        concat([ones(1), credits]) + concat([!io.spend, change, sign]),
    );
    m.next(credits, sum.above(1));
    m.unused(sum);

    m.assign(io.credits, credits);
    let enough = path.max_beats() + LAG;
    let has_room = match path.is_wide() {
        true => had_room(&m, credits, io.spend, enough),
        false => credits.reaches(enough),
    };
    m.registered(io.room, has_room).reset(0);
    m.registered(io.too_many, credits.exceeds_half()).reset(0);
    m.with(io)
}

/// Whether there are `enough` credits without the newest, from registers alone.
fn had_room(m: &Module, credits: Signal, spend: Signal, enough: u32) -> Signal {
    m.comment("A wide link is spread over the chip, so the answer gets a clock of its own to reach the scheduler.");
    let had = |name: &str, count: u32| m.delay(name, credits.reaches(count)).reset(0);
    let spent = m.delay("spent", spend).reset(0);
    mux(
        spent,
        had("had_more", enough + 1),
        had("had_enough", enough),
    )
}
