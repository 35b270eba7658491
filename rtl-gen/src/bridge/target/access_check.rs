//! Decides whether an access may reach `m_axi`.

use super::{Access, Command};
use crate::amba::axi4::{ADDRESS_BITS, DECERR, FIXED, INCR, OKAY, PAGE_BITS, SLVERR, WRAP};
use crate::amba::lanes::{LANE_BITS, within_beat};
use crate::bridge::format::{
    ADDRESS, BURST, CACHE, KIND, Kind, LEN, OPERATION, Operation, PROT, QOS, SIZE, TAG,
    UPPER_ADDRESS, WANTS_RESULT, flit_of, is_error,
};
use crate::rtl::{Module, Signal, Width, any, concat, lit, mux, old_bundle, zeros};

old_bundle! {
    /// The pages from `first` to `last` that the partner may touch.
    struct Window { first: Forward, last: Forward, readable: Forward, writable: Forward }
}

impl Window {
    const PAGE: Width = ADDRESS_BITS - PAGE_BITS;
    pub(crate) const SHAPE: Window<Width> = Window {
        first: Self::PAGE,
        last: Self::PAGE,
        readable: 1,
        writable: 1,
    };
}

pub(super) fn access_check(windows: usize, atomics: bool) -> Module {
    let m = Module::new(
        "axi_access_check",
        "Refuses accesses that AXI does not allow with SLVERR, and those outside the windows with DECERR.",
    )
    .latency("1 clock; the command holds until the next access");
    let access: Access = m.old_inputs("access", Access::SHAPE);
    let command: Command = m.old_outputs("command", Command::SHAPE);
    m.unused(access.header);

    let header = flit_of(access.header);
    let [read, posted, flush, atomic] = [
        ("read", Kind::Read),
        ("posted", Kind::Posted),
        ("flush", Kind::Flush),
        ("atomic", Kind::Atomic),
    ]
    .map(|(name, kind)| m.wire(name, header.field(KIND).eq(kind.declare(&m))));
    let [loads, stores, load_status] = [
        ("atomic_loads", 1),
        ("atomic_stores", 1),
        ("atomic_status", 2),
    ]
    .map(|(name, width)| {
        if atomics {
            m.old_input(name, width)
        } else {
            zeros(width)
        }
    });
    let start = m.wire("start", access.valid | loads | stores);
    let keep = |name: &str, value: Signal| m.capture(name, start, value);

    let address = m.wire(
        "address",
        concat([header.field(ADDRESS), access.extension.field(UPPER_ADDRESS)]),
    );
    let burst = m.wire("burst", mux(read, header.field(BURST), INCR));
    m.assign(command.address, keep("address", address));
    m.assign(command.len, keep("len", header.field(LEN).gated(!atomic)));
    m.assign(command.size, keep("size", header.field(SIZE)));
    m.assign(command.burst, keep("burst", burst));
    m.assign(command.cache, keep("cache", access.extension.field(CACHE)));
    m.assign(command.prot, keep("prot", access.extension.field(PROT)));
    m.assign(command.qos, keep("qos", access.extension.field(QOS)));
    m.assign(command.tag, keep("tag", header.field(TAG)));
    m.assign(command.posted, keep("posted", posted));
    m.assign(command.atomic, keep("atomic", atomic & atomics));
    m.assign(
        command.wants_result,
        keep("wants_result", atomic & header.field(WANTS_RESULT)),
    );
    let was_flush = keep("flush", flush);
    m.assign(command.flush, was_flush);
    m.assign(
        command.read,
        m.delay("read", (access.valid & read) | loads).reset(0),
    );
    m.assign(
        command.write,
        m.delay("write", (access.valid & !read) | stores).reset(0),
    );

    m.comment("No access leaves its page, so the windows need only that.");
    let page = address.above(PAGE_BITS);
    let mut inside = Vec::new();
    for index in 0..windows {
        let window: Window = m.old_inputs(&format!("window{index}"), Window::SHAPE);
        let permits = (window.readable | !(read | atomic)) & (window.writable | read);
        inside.push(
            keep(&format!("permits{index}"), permits)
                & keep(&format!("not_below{index}"), page.ge(window.first))
                & keep(&format!("not_above{index}"), page.le(window.last)),
        );
    }
    let allowed = m.wire("allowed", any(inside));

    m.comment("What AXI forbids.");
    let (size, len) = (header.field(SIZE), header.field(LEN));
    let span = LEN.width + LANE_BITS;
    let end = m.wire(
        "last_beat",
        address.low(span).extend(span + 1) + (len.extend(span + 1) << size),
    );
    m.unused(end);
    let near_page_end = address.slice(span, PAGE_BITS - span).all();
    let crosses = keep("crosses", burst.eq(INCR) & near_page_end & end.msb());
    let aligned = m.wire(
        "aligned",
        (address.low(LANE_BITS) & within_beat(size)).eq(0),
    );
    let wraps_well = m.wire(
        "wraps_well",
        aligned & any([1, 3, 7, 15].map(|beats| len.eq(beats))),
    );
    let legal_burst = burst.eq(INCR) | burst.eq(FIXED) | (burst.eq(WRAP) & wraps_well);
    let legal_atomic = if atomics {
        let operation = header.field(OPERATION);
        let known = any(Operation::ATOMICS.map(|known| operation.eq(known.declare(&m))));
        m.wire(
            "legal_atomic",
            known & aligned & len.eq(0) & (size.eq(2) | size.eq(3)),
        )
    } else {
        zeros(1)
    };
    let misshapen = keep(
        "misshapen",
        any((LANE_BITS + 1..8).map(|wide| size.eq(wide))) | !legal_burst | (atomic & !legal_atomic),
    );
    let illegal = m.wire("illegal", crosses | misshapen);

    let inherited = if atomics {
        keep("load_status", load_status.gated(stores))
    } else {
        load_status
    };
    let own = m.wire(
        "own_refusal",
        mux(illegal, lit(2, SLVERR), mux(allowed, lit(2, OKAY), DECERR)),
    );
    m.assign(command.refusal, own | inherited);
    m.assign(
        command.performed,
        allowed & !illegal & !was_flush & !is_error(inherited),
    );

    let counted = m.delay("counted", (access.valid & !flush) | loads).reset(0);
    m.old_output(
        "malformed",
        m.delay("malformed", counted & illegal).reset(0),
    );
    m.old_output(
        "refused",
        m.delay("refused", counted & !illegal & !allowed).reset(0),
    );
    m
}
