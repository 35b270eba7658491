//! CRC-25 on a wide link. Each flit's remainder is taken alone, and weighed as if its row were all payload. The
//! division is linear, so a row's part is then a plain sum, and one small matrix makes up for flits that were missing.

use super::crc::{added_up, start_shifted, sum, weighed};
use crate::link::format::{FLIT_BITS, header::CRC};
use crate::link::{DataPath, rows};
use crate::rtl::{Block, Module, Signal, all, bundle, concat, mux, one_hot_mux, ports};

/// From registers: the remainder of `flit`, times x^128 for every flit `after` it.
fn part_of(m: &Module, name: &str, load: Signal, flit: Signal, after: i32) -> Signal {
    let pieces = weighed(m, &format!("of_{name}"), flit, after);
    let pieces = m.capture(&format!("{name}_pieces"), load, pieces);
    m.wire(&format!("{name}_part"), added_up(pieces))
}

/// That for each flit of `row`.
fn parts_of(m: &Module, load: Signal, row: Signal) -> Vec<Signal> {
    let flits = row.chunks(FLIT_BITS);
    let after = (0..flits.len() as i32).rev();
    let part = |(offset, (flit, after))| part_of(m, &format!("flit{offset}"), load, flit, after);
    flits.into_iter().zip(after).enumerate().map(part).collect()
}

/// The sum of the `parts` that are in `mask`.
fn sum_of(parts: &[Signal], mask: Signal) -> Signal {
    sum(parts.iter().zip(mask.bits()).map(|(it, on)| it.gated(on)))
}

ports! {
    struct BeatCrc(path: DataPath) {
        /// There is a beat
        input valid = 1,
        /// It is its packet's first
        input is_header = 1,
        /// That packet's header
        input header = FLIT_BITS,
        /// The beat, with zeros after the packet's end
        input payload = path.bits(),
        /// With a header: the flits in the last beat before it
        input earlier_tail = path.flits,
        /// The header's CRC
        output crc = CRC.width,
    }
}

pub(super) fn beat_crc(path: DataPath) -> Block<BeatCrc> {
    let m = Module::new(
        "crc_of_beats",
        "Works out each header's CRC from the beats before it, as they are before they are laid into rows.",
    )
    .latency("2 clocks; `crc` then holds until the next beat's");
    let io = m.ports(BeatCrc::shape(path));
    let flits = path.flits as i32;
    let parts = parts_of(&m, io.valid, io.payload);
    let of_header = part_of(&m, "header", io.valid, io.header, 0);
    let is_header = m.capture("is_header", io.valid, io.is_header);
    let valid = m.delay("valid", io.valid).reset(0);

    let state = m.reg("state", CRC.width);
    let carried = mux(
        is_header,
        start_shifted(&m, flits),
        weighed(&m, "carried", state, flits),
    );
    m.update(state).when(valid, carried ^ sum(parts));

    m.comment("The state has counted the zeros after the tail, and the header stands in the place of the first.");
    let tail = m.capture("tail", io.valid, rows::one_hot(io.earlier_tail));
    let after = |tail: i32| match tail {
        0 => start_shifted(&m, 1),
        _ => weighed(&m, &format!("after_{tail}_flits"), state, tail + 1 - flits),
    };
    let mut short_tails = Vec::from_iter(tail.bits().into_iter().zip((0..=flits).map(after)));
    let long_tails = short_tails.split_off(path.flits as usize - 1);
    m.comment("The LUTs that put the CRC into the row have an input to spare, so the last sum is left to them.");
    let of_short = m.capture("of_short_tail", valid, one_hot_mux(short_tails));
    let rest = m.capture("rest", valid, one_hot_mux(long_tails) ^ of_header);
    m.assign(io.crc, of_short ^ rest);
    m.with(io)
}

bundle! {
    /// A bit for each offset of a row. A flit with neither role is padding.
    struct Roles(path: DataPath) {
        /// With a header: it, and the payload before it
        closing = path.flits,
        /// Payload that the next header vouches for
        payload = path.flits,
    }
}

ports! {
    struct RowChecker(path: DataPath) {
        /// A row arrives
        input valid = 1,
        /// That row, offset 0 lowest
        input row = path.bits(),
        /// With `valid`: judge the row before
        input framed = 1,
        /// That one has a header
        input is_header = 1,
        /// What its flits are
        input roles as "": Roles = Roles::shape(path),
        /// The header verifies, with the payload before it
        output good = 1,
        /// The flit at offset 0 verifies alone
        output first_good_alone = 1,
        /// Every flit does
        output all_good_alone = 1,
        /// What the division leaves, times x^128 for each flit after the header
        output remainder = CRC.width,
    }
}

pub(super) fn row_checker(path: DataPath) -> Block<RowChecker> {
    let m = Module::new(
        "crc_row_checker",
        "Judges the header in a row, and each flit alone. A remainder stays zero, or other than zero, when it is multiplied \
         by x, so the flits after a header need not be taken out of its weight.",
    )
    .latency("1 clock from `framed`");
    let io = m.ports(RowChecker::shape(path));
    let flits = path.flits as i32;
    let parts = parts_of(&m, io.valid, io.row);

    let state = m.reg("state", CRC.width);
    let carried = Vec::from_iter(
        (0..flits).map(|padding| weighed(&m, &format!("past_{padding}"), state, flits - padding)),
    );
    let started = (1..path.flits).fold(start_shifted(&m, flits - 1), |earlier, offset| {
        let shifted = start_shifted(&m, flits - 1 - offset as i32);
        mux(io.roles.closing.bit(offset), shifted, earlier)
    });
    m.update(state).when(
        io.framed,
        mux(io.is_header, started, carried[0]) ^ sum_of(&parts, io.roles.payload),
    );

    m.comment("The state has counted the padding, which is outside the CRC.");
    let is_padding = (!(io.roles.closing | io.roles.payload)).above(1);
    let from_end = concat(is_padding.bits().into_iter().rev());
    let padding = m.capture("padding", io.framed, rows::one_hot(from_end));
    let earlier = m.delay(
        "of_earlier_rows",
        one_hot_mux(padding.bits().into_iter().zip(carried)),
    );
    let closing = m.delay("of_this_row", sum_of(&parts, io.roles.closing));
    m.assign(io.remainder, earlier ^ closing);
    m.assign(io.good, earlier.eq(closing));
    let alone = (0..).zip(&parts);
    let alone = alone.map(|(offset, part)| part.eq(start_shifted(&m, flits - offset)));
    let alone = m.delay("good_alone", concat(alone));
    m.assign(io.first_good_alone, alone.bit(0));
    m.assign(io.all_good_alone, all(alone.bits()));
    m.with(io)
}
