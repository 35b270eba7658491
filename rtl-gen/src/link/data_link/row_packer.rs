//! Lays a wide link's packets into its rows.

use super::row_crc::beat_crc;
use crate::link::format::{FLIT_BITS, header, kind};
use crate::link::{DataPath, rows};
use crate::rtl::{Block, Module, Signal, concat, lit, mux, ports, select};

ports! {
    struct RowPacker(path: DataPath) {
        /// A row is due
        input valid = 1,
        /// It has a header
        input is_header = 1,
        /// It has only what spills over from the last beat
        input is_spill = 1,
        /// The header, with its CRC field zero
        input header = FLIT_BITS,
        /// The packet's next beat, with zeros after its end
        input payload = path.bits(),
        /// Put out zeros
        input blank = 1,
        /// With a header: invert bit 0 of its CRC
        input spoil = 1,
        /// The row, offset 0 lowest
        output row = path.bits(),
    }
}

/// What a row is made of.
struct Layout {
    /// For each offset, the column of the beats from which its payload comes.
    columns: Vec<Signal>,
    /// The offsets that have the header.
    headers: Signal,
    /// The tail of the packet before.
    earlier_tail: Signal,
}

pub(super) fn row_packer(path: DataPath) -> Block<RowPacker> {
    let m = Module::new(
        "dl_row_packer",
        "Puts each header right behind the payload before it, and its own payload behind that. So a beat's first flits go \
         in its own row, and its last ones in the next. With a header at offset 1 of 4, a row has flits 2 and 3 of one beat \
         and then flits 0 and 1 of the next.",
    )
    .latency("2 clocks; `row` then holds until the next")
    .duty("After a packet that spills, give a row with `is_spill`.");
    let io = m.ports(RowPacker::shape(path));

    m.comment("Clock 1: the layout");
    let layout = lay_out(&m, path, io);
    let beat = m.capture("beat", io.valid, io.payload);
    let earlier_beat = m.capture("earlier_beat", io.valid, beat);
    let header = m.capture("header", io.valid, io.header ^ io.spoil.extend(FLIT_BITS));
    let blank = m.delay("blank", io.blank).reset(1);
    let crc = m.instance("crc", beat_crc(path));
    m.assign(crc.valid, io.valid & !io.is_spill);
    m.assign(crc.is_header, io.is_header);
    m.assign(crc.header, io.header);
    m.assign(crc.payload, io.payload);
    m.assign(crc.earlier_tail, layout.earlier_tail);

    m.comment("Clock 2: the row");
    let sealed = m.delay("sealed", layout.headers.gated(!blank));
    let flits = (0..).zip(layout.columns).map(|(offset, column)| {
        let split = offset * FLIT_BITS;
        let sources = concat([beat.low(split), earlier_beat.above(split)]);
        let payload = select(column, &sources.chunks(FLIT_BITS));
        let flit = m.reg(&format!("flit{offset}"), FLIT_BITS);
        m.update(flit)
            .when(blank, 0)
            .otherwise(mux(layout.headers.bit(offset), header, payload));
        let crc = flit.field(header::CRC) ^ crc.crc.gated(sealed.bit(offset));
        flit.with(header::CRC, crc)
    });
    m.assign(io.row, concat(flits));
    m.with(io)
}

fn lay_out(m: &Module, path: DataPath, io: RowPacker) -> Layout {
    let starts = m.wire("starts", io.valid & io.is_header);
    let length = io.header.field(header::LENGTH);
    let tail = m.capture("tail", starts, path.tail_of(length)).reset(0);
    let offset = m
        .reg("offset", path.offset_bits())
        .reset(0)
        .doc("Of the last header");
    let overhang = rows::overhang(m, tail, offset);
    let next_offset = m.wire("next_offset", rows::count(overhang));
    m.update(offset).when(starts, next_offset);

    let until_header = m.wire("until_header", rows::up_to(next_offset));
    let is_marker = m.wire("is_marker", io.header.field(header::KIND).eq(kind::MARKER));
    let has_header = |place: u32| next_offset.eq(place) | is_marker & !until_header.bit(place);
    let headers = concat((0..path.flits).map(has_header)).gated(io.is_header);
    let column = |place: u32| {
        let owner = mux(io.is_header & !until_header.bit(place), next_offset, offset);
        let column = lit(offset.width(), place) + !owner;
        m.capture(&format!("column{place}"), io.valid, column)
    };
    Layout {
        columns: (0..path.flits).map(column).collect(),
        headers: m.capture("headers", io.valid, headers),
        earlier_tail: m.capture("earlier_tail", starts, tail),
    }
}
