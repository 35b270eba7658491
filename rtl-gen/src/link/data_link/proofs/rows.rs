//! What is laid into a wide link's rows comes out of them again.

use crate::link::DataPath;
use crate::link::data_link::{row_framer::row_framer, row_packer::row_packer};
use crate::link::format::{FLIT_BITS, MAX_PACKET_FLITS, header::LENGTH};
use crate::rtl::{Bundle, Module, Signal, bundle, concat, lit, mux, pack};

/// Enough to count from a header's row to the next header.
const PLACE_BITS: u32 = LENGTH.width + 1;
/// The idles that flush the packer's registers, which have no reset.
const IDLES_FIRST: u32 = 2;

bundle! {
    /// What a row is meant to carry.
    struct Meant(path: DataPath) {
        /// It has a header
        is_header = 1,
        /// That header's `length`
        length = LENGTH.width,
        /// A beat starts in it
        has_beat = 1,
        /// The beat's flits that are payload
        kept = path.flits,
        /// It is its packet's last
        last = 1,
        /// One bit of each of its flits, and then one of the header
        bits = path.flits + 1,
    }
}

pub(super) fn bench(path: DataPath) -> Module {
    let purpose =
        "The packer and the framer, with any packets and markers, and any gaps between rows.";
    let m = Module::new("rows_proof", purpose).latency("none");
    let tick = m.input("tick", 1, "A row is due");
    let idles = m.reg("idles", IDLES_FIRST).reset(0);
    m.update(idles)
        .when(tick, concat([lit(1, 1), idles.low(IDLES_FIRST - 1)]));
    let (next, is_marker, offset) = any_row(&m, path, tick, idles.msb());

    let packer = m.instance("packer", row_packer(path));
    m.assign(packer.next.valid, tick);
    m.assign(packer.next.is_header, next.is_header);
    m.assign(packer.next.is_marker, is_marker);
    m.assign(packer.next.length, next.length);
    let given = next.unpack(m.delay("given", next.word()));
    let header = pack(FLIT_BITS, [LENGTH.is(given.length)]);
    let top_bit = given.bits.msb().repeat(FLIT_BITS) & lit(FLIT_BITS, 1u128 << (FLIT_BITS - 1));
    let flits = given.bits.bits().into_iter().zip(given.kept.bits());
    m.assign(packer.valid, m.delay("valid", tick).reset(0));
    m.assign(packer.is_header, given.is_header);
    m.assign(packer.is_spill, !given.has_beat);
    m.assign(packer.header, (header | top_bit).gated(given.is_header));
    m.assign(
        packer.payload,
        concat(flits.map(|(bit, kept)| (bit & kept).repeat(FLIT_BITS))),
    );
    m.assign(packer.blank, 0);
    m.assign(packer.spoil, 0);

    let framer = m.instance("framer", row_framer(path));
    let arrives = m.delay_line("arrives", tick & idles.msb(), 3);
    m.assign(framer.accepting, 1);
    m.assign(framer.resync, 0);
    m.assign(framer.valid, arrives);
    m.assign(framer.row, packer.row);

    let meant = m.capture(
        "meant",
        arrives,
        m.delay_line("on_the_wire", given.word(), 2),
    );
    let meant = next.unpack(meant);
    let has_beat = framer.framed & meant.has_beat;
    m.ensure(
        "finds_each_header_and_beat",
        framer
            .framed
            .implies(framer.is_header.eq(meant.is_header) & framer.has_beat.eq(meant.has_beat)),
    );
    m.ensure(
        "keeps_each_header",
        (framer.framed & meant.is_header).implies(
            framer.header.field(LENGTH).eq(meant.length) & framer.header.msb().eq(meant.bits.msb()),
        ),
    );
    m.ensure(
        "ends_each_packet",
        has_beat.implies(framer.kept.eq(meant.kept) & framer.last.eq(meant.last)),
    );
    let shown = concat(
        framer
            .late_beat
            .chunks(FLIT_BITS)
            .into_iter()
            .map(Signal::msb),
    );
    let compared = m.delay("compared", meant.kept.gated(has_beat)).reset(0);
    let expected = m.delay("expected", meant.bits.low(path.flits));
    m.ensure("keeps_the_payload", !((shown ^ expected) & compared).any());
    m.cover("spills", framer.framed & !meant.has_beat);
    m.cover("marks_at_the_last_offset", tick & is_marker & offset.all());
    m
}

/// The protocol's rule for where headers lie, in plain arithmetic. Returns the next row, whether it has a marker, and
/// the offset of the next header.
fn any_row(m: &Module, path: DataPath, tick: Signal, is_live: Signal) -> (Meant, Signal, Signal) {
    let asked = m.input(
        "length",
        LENGTH.width,
        "The payload flits of a packet that starts",
    );
    m.require("length_is_legal", asked.lt(MAX_PACKET_FLITS));
    let marks = m.input("marks", 1, "Send a marker instead");
    let length = m.wire("sent_length", asked.gated(is_live & !marks));
    let place = m
        .reg("place", PLACE_BITS)
        .reset(0)
        .doc("Flits from this row's first to the next header");
    let unsent = m.reg("unsent", LENGTH.width).reset(0);
    let row = lit(PLACE_BITS, path.flits);

    let is_header = m.wire("is_header", place.lt(path.flits));
    let left = m.wire("left", mux(is_header, length, unsent));
    let last = m.wire("last", left.le(path.flits));
    m.update(unsent)
        .when(tick, (left - path.flits).gated(!last));
    let after_payload = m.wire("after_payload", place.plus(length) + 1);
    let rounded_up = m.wire("rounded_up", length.extend(PLACE_BITS) + (path.flits - 1));
    let after_beats = m.wire(
        "after_beats",
        mux(length.any(), rounded_up & !(row - 1), row),
    );
    let following = mux(after_payload.ge(after_beats), after_payload, after_beats);
    m.update(place)
        .when(tick, mux(is_header, following, place) - row);

    let next = Meant {
        is_header,
        length,
        has_beat: is_header | unsent.any(),
        kept: concat((1..=path.flits).map(|flits| left.ge(flits))),
        last,
        bits: m.input("bits", path.flits + 1, "Any data").gated(is_live),
    };
    (
        next,
        is_header & marks & is_live,
        place.low(path.offset_bits()),
    )
}
