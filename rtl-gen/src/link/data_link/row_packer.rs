//! Lays a wide link's packets into its rows.

use super::row_crc::beat_crc;
use crate::link::format::{FLIT_BITS, header};
use crate::link::{DataPath, rows};
use crate::rtl::{Block, Module, Signal, bundle, concat, mux, ports};

bundle! {
    /// What a row will have, a clock before its flits come.
    struct Outline {
        /// A row is due
        valid = 1,
        /// It has a header
        is_header = 1,
        /// That is a marker
        is_marker = 1,
        /// Otherwise its packet's payload flits
        length = header::LENGTH.width,
    }
}

ports! {
    struct RowPacker(path: DataPath) {
        /// A clock before the rest
        input next: Outline = Outline::shape(),
        /// A row is due
        input valid = 1,
        /// It has a header
        input is_header = 1,
        /// It has only what spills over from the last beat
        input is_spill = 1,
        /// The header, with its CRC field zero, or zeros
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

/// Where the flits of this clock go.
#[derive(Clone, Copy)]
struct Layout {
    /// The offset of their packet's header.
    offset: Signal,
    /// The offsets that take the header, or a copy of a marker.
    headers: Signal,
    /// The tail of the packet before.
    earlier_tail: Signal,
}

pub(super) fn row_packer(path: DataPath) -> Block<RowPacker> {
    let m = Module::new(
        "dl_row_packer",
        "Puts each header right behind the payload before it, and its own payload behind that. A header and a beat are \
         shifted up by the header's offset, and what leaves the row goes into the next. All else is zero, so an OR joins the \
         two. With a header at offset 1 of 4, a row has flits 2 and 3 of one beat and then flits 0 and 1 of the next.",
    )
    .latency("2 clocks; `row` then holds until the next")
    .duty("After a packet that spills, give a row with `is_spill`.");
    let io = m.ports(RowPacker::shape(path));
    let layout = lay_out(&m, path, io.next);

    let crc = m.instance("crc", beat_crc(path));
    m.assign(crc.valid, io.valid & !io.is_spill);
    m.assign(crc.is_header, io.is_header);
    m.assign(crc.header, io.header);
    m.assign(crc.payload, io.payload);
    m.assign(crc.earlier_tail, layout.earlier_tail);

    let flits = shift_by_a_flit(&m, io, layout);
    let headers = m.capture("late_headers", io.valid, layout.headers);
    let blank = m.delay("blank", io.blank).reset(1);
    let row = shift_by_half_a_row(&m, io, &flits, layout);
    let sealed = m.delay("sealed", headers.gated(!blank));
    let row = (0..).zip(row).map(|(offset, next)| {
        let flit = m.reg(&format!("flit{offset}"), FLIT_BITS);
        m.update(flit).when(blank, 0).otherwise(next);
        let crc = flit.field(header::CRC) ^ crc.crc.gated(sealed.bit(offset));
        flit.with(header::CRC, crc)
    });
    m.assign(io.row, concat(row));
    m.with(io)
}

fn lay_out(m: &Module, path: DataPath, next: Outline) -> Layout {
    m.comment("The layout");
    let starts = m.wire("starts", next.valid & next.is_header);
    let own_tail = path.tail_of(next.length).gated(!next.is_marker);
    let tail = m.capture("tail", starts, own_tail).reset(0);
    let offset = m.reg("offset", path.offset_bits()).reset(0);
    let next_offset = m.wire("next_offset", rows::count(rows::overhang(m, tail, offset)));
    m.update(offset).when(starts, next_offset);

    let until_header = m.wire("until_header", rows::up_to(next_offset));
    let has_header = |place: u32| next_offset.eq(place) | next.is_marker & !until_header.bit(place);
    let headers = concat((0..path.flits).map(has_header)).gated(next.is_header);
    Layout {
        offset,
        headers: m.capture("headers", next.valid, headers),
        earlier_tail: m.capture("earlier_tail", starts, tail),
    }
}

/// Registers with the header and the beat. In a row of four they are shifted by the offset's low bit.
fn shift_by_a_flit(m: &Module, io: RowPacker, layout: Layout) -> Vec<Signal> {
    m.comment("Clock 1: the header and the beat");
    let header = io.header ^ io.spoil.extend(FLIT_BITS);
    let given = concat([header, io.payload]).chunks(FLIT_BITS);
    let name = |place: usize| format!("shifted{place}");
    if layout.offset.width() == 1 {
        let held = |(place, &flit)| m.capture(&name(place), io.valid, flit);
        return given.iter().enumerate().map(held).collect();
    }
    let is_odd = layout.offset.bit(0);
    let (even_header, odd_header) = (
        layout.headers.bit(0) | layout.headers.bit(2),
        layout.headers.msb(),
    );
    let first = kept_unless(m, &name(0), io.valid, !even_header, header);
    let middle = (1..given.len()).map(|place| {
        let moves = if place == 1 {
            m.wire("takes_header", is_odd | odd_header)
        } else {
            is_odd
        };
        let flit = mux(moves, given[place - 1], given[place]);
        m.capture(&name(place), io.valid, flit)
    });
    let mut flits = Vec::from_iter([first].into_iter().chain(middle));
    let last = given[given.len() - 1];
    flits.push(kept_unless(m, &name(given.len()), io.valid, !is_odd, last));
    flits
}

/// The next row. Each of its bits has four inputs, because the registers for the flits that wait do their own selecting.
fn shift_by_half_a_row(m: &Module, io: RowPacker, flits: &[Signal], layout: Layout) -> Vec<Signal> {
    m.comment("Clock 2: the row");
    let row_flits = layout.headers.width() as usize;
    let (half, valid) = (row_flits / 2, io.valid);
    let moves = m.capture("moves", valid, layout.offset.msb());
    m.comment("These two clear hundreds of registers each, so they are worked out a clock ahead.");
    let will_move = m.wire("will_move", mux(valid, layout.offset.msb(), moves));
    let loads_moving = m.delay("loads_moving", io.next.valid & will_move);
    let loads_staying = m.delay("loads_staying", io.next.valid & !will_move);
    let waiting = |offset: usize, from: usize, dropped: Signal| {
        let name = format!("shifted{from}_for_{offset}");
        kept_unless(m, &name, valid, dropped, flits[from])
    };
    let flit = |offset: usize| {
        let has_header = layout.headers.bit(offset as u32);
        let name = format!("takes_for_{offset}");
        let moved_out = waiting(offset, offset + half, loads_staying);
        if offset < half {
            // The first flit is a header or nothing, and a marker's may be there for a later offset only.
            let takes = match offset {
                0 => m.capture(&name, valid, has_header),
                _ => !moves,
            };
            let left_out = waiting(offset, offset + row_flits, loads_moving);
            flits[offset].gated(takes) | moved_out | left_out
        } else {
            let copies_marker = has_header & layout.headers.bit(offset as u32 - 1);
            let takes_lower = m.capture(&name, valid, layout.offset.msb() | copies_marker);
            mux(takes_lower, flits[offset - half], flits[offset]) | moved_out
        }
    };
    (0..row_flits).map(flit).collect()
}

/// A register that takes `flit` at each `load`, or zeros whenever it is `dropped`.
fn kept_unless(m: &Module, name: &str, load: Signal, dropped: Signal, flit: Signal) -> Signal {
    let register = m.reg(name, FLIT_BITS);
    m.update(register).when(dropped, 0).when(load, flit);
    register
}
