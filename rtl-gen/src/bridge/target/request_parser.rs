//! Takes requests off VC 0.

use super::Access;
use crate::bridge::Flits;
use crate::bridge::format::{
    EXTENSION_BITS, FLIT_BITS, FOLLOWING, HAS_ENABLES, HAS_EXTENSION, KIND, Kind, LEN,
    MAX_BEATS_WITH_ENABLES, header_of,
};
use crate::rtl::{Module, Signal, Width, concat, mux, old_bundle, zeros};

old_bundle! {
    /// A flit of a request, and what it is.
    struct Parsed { flit: Forward, is_header: Forward, is_enables: Forward, is_data: Forward, last: Forward }
}

impl Parsed {
    pub(super) const SHAPE: Parsed<Width> = Parsed {
        flit: FLIT_BITS,
        is_header: 1,
        is_enables: 1,
        is_data: 1,
        last: 1,
    };
}

pub(super) fn request_parser(atomics: bool) -> Module {
    let m = Module::new(
        "axi_request_parser",
        "Checks each request's framing, keeps the address extensions, and hands on accesses and their flits. Nothing \
         after it stalls: it takes a flit only while every queue has room to spare.",
    )
    .latency("1 clock for flits; 2 from the header or AE flit for the access");
    let room = m.old_input("room", 1);
    let link: Flits = m.old_inputs("in", Flits::SHAPE);
    let parsed: Parsed = m.old_outputs("parsed", Parsed::SHAPE);
    let access: Access = m.old_outputs("access", Access::SHAPE);
    let kinds = [
        Kind::Read,
        Kind::Write,
        Kind::Posted,
        Kind::Flush,
        Kind::Atomic,
    ]
    .map(|kind| kind.declare(&m));
    let [read, _, _, _, atomic] = kinds;

    let taken = m.wire("taken", link.moves());
    let in_packet = m.reg("in_packet", 1).reset(0);
    m.update(in_packet).when(taken, !link.tlast);
    let flit = m.capture("flit", taken, link.tdata);
    let last = m.capture("last", taken, link.tlast);
    let is_header = m.delay("is_header", taken & !in_packet).reset(0);
    let is_payload = m.delay("is_payload", taken & in_packet).reset(0);

    let header = m.capture("header", is_header, header_of(flit));
    let broken = m.capture(
        "broken",
        is_header,
        framing_is_broken(&m, link.tdata, flit, kinds),
    );
    m.old_output("malformed", m.delay("judged", is_header).reset(0) & broken);

    let extension_due = m.reg("extension_due", 1);
    let enables_due = m.reg("enables_due", 1);
    m.update(extension_due)
        .when(is_header, flit.field(HAS_EXTENSION))
        .when(is_payload, 0);
    m.update(enables_due)
        .when(is_header, flit.field(HAS_ENABLES))
        .when(is_payload & !extension_due, 0);
    let is_extension = m.wire("is_extension", is_payload & extension_due & !broken);
    let is_data = m.wire(
        "is_data",
        is_payload & !extension_due & !enables_due & !broken,
    );

    m.comment("Reads have one sticky extension, and the other requests another.");
    let is_read = m.capture("is_read", is_header, flit.field(KIND).eq(read));
    let [for_reads, for_writes] =
        [("read", is_read), ("write", !is_read)].map(|(group, chosen)| {
            m.capture(
                &format!("{group}_extension"),
                is_extension & chosen,
                flit.low(EXTENSION_BITS),
            )
            .reset(0)
        });
    let complete = m
        .delay(
            "complete",
            (is_header & !flit.field(HAS_EXTENSION)) | is_extension,
        )
        .reset(0);

    let (held, is_atomic) = if atomics {
        m.comment("After an atomic, nothing is taken until it is over. Its header and operands wait in the registers above.");
        let is_atomic = m.capture("is_atomic", is_header, flit.field(KIND).eq(atomic));
        let in_atomic = m.capture("in_atomic", !in_packet, link.tdata.field(KIND).eq(atomic));
        let arrived = m
            .delay("atomic_arrived", is_data & last & is_atomic)
            .reset(0);
        m.old_output("atomic_arrived", arrived);
        let over = m.old_input("atomic_over", 1) | (is_payload & broken);
        let holding = m.reg("holding", 1).reset(0);
        let held = m.wire(
            "holding_d",
            (taken & link.tlast & in_packet & in_atomic) | (holding & !over),
        );
        m.next(holding, held);
        (held, is_atomic)
    } else {
        (zeros(1), zeros(1))
    };
    m.assign(link.tready, m.delay("ready", room & !held).reset(0));

    m.assign(parsed.flit, flit);
    m.assign(parsed.is_header, is_header);
    m.assign(parsed.is_enables, is_payload & enables_due);
    m.assign(parsed.is_data, is_data & !is_atomic);
    m.assign(parsed.last, last);
    m.assign(access.header, header);
    m.assign(access.extension, mux(is_read, for_reads, for_writes));
    m.assign(access.valid, complete & !broken & !is_atomic);
    m
}

/// Whether the header in `flit`, which was `arriving` a clock ago, contradicts itself or the packet's length.
fn framing_is_broken(m: &Module, arriving: Signal, flit: Signal, kinds: [Signal; 5]) -> Signal {
    let [read, write, posted, flush, atomic] = kinds.map(|kind| arriving.field(KIND).eq(kind));
    let (extension, enables, len) = (
        arriving.field(HAS_EXTENSION),
        arriving.field(HAS_ENABLES),
        arriving.field(LEN),
    );
    let writes = m.wire("writes", write | posted);
    let has_data = m.delay("has_data", writes | atomic);
    let consistent = m.delay(
        "consistent",
        mux(
            enables,
            writes & !len.reaches(MAX_BEATS_WITH_ENABLES),
            writes | read | atomic | (flush & !extension),
        ),
    );
    let others = m
        .wire(
            "others",
            concat([!(extension ^ enables), extension | enables]),
        )
        .doc("1 + ae + be");
    let with_data = m.delay("flits_with_data", len.extend(FOLLOWING.width).plus(others));
    let expected = m.wire(
        "expected",
        mux(
            has_data,
            with_data,
            flit.field(HAS_EXTENSION).extend(FOLLOWING.width),
        ),
    );
    !consistent | flit.field(FOLLOWING).ne(expected)
}
