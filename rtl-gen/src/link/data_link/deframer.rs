//! Tells headers from payload, and checks them.

use super::Sizes;
use super::row_crc::row_checker;
use super::row_framer::row_framer;
use crate::link::bundles::{Incoming, Payload};
use crate::link::format::{FLIT_BITS, header, kind};
use crate::link::{DataPath, rows};
use crate::rtl::{Block, Module, Signal, all, bundle, concat, mux, pack, ports};

bundle! {
    /// What a row has that a flit has not.
    struct Row(path: DataPath) {
        /// Take rows in
        <- accepting = 1,
        /// Its header has no payload
        bare = 1,
        /// A beat starts in it
        has_beat = 1,
        /// That beat
        payload: Payload = Payload::shape(path),
    }
}

bundle! {
    /// The place of a narrow link's flit, as it arrives.
    struct Arrival {
        /// It is in a header's place
        header = 1,
        /// It is the last of its packet
        last = 1,
    }
}

ports! {
    struct Deframer(sizes: Sizes) {
        /// Take every flit for a header
        input resync = 1,
        /// The flit is in a header's place
        output header = 1,
        /// It is payload
        output payload = 1,
        /// It is the last of its packet
        output last = 1,
        /// It is a header that verifies, with the payload before it
        output good = 1,
        /// It would verify alone, whatever its place
        output good_alone = 1,
        /// It is a marker that verifies alone
        output marker = 1,
        /// The flit as a sink would see it, if it is a header
        output beat = FLIT_BITS,
        /// The flit that the other outputs will be about in the next clock
        output next_flit = FLIT_BITS,
        /// What the CRC leaves of it
        output next_remainder = header::CRC.width,
        /// On a wide link, the outputs are about a row, and the header in it
        output row: Option<Row> = sizes.path.is_wide().then(|| Row::shape(sizes.path)),
        /// About `rx_flit`
        output arrival: Option<Arrival> = (!sizes.path.is_wide()).then(Arrival::shape),
        /// From the PHY
        input rx as "": Incoming = Incoming::shape(sizes.path),
    }
}

impl Deframer {
    /// With `header`: its packet has no payload.
    pub fn is_bare(self) -> Signal {
        self.row.map_or(self.last, |row| row.bare)
    }

    /// There is a beat, and not its packet's first.
    pub fn later_beat(self) -> Signal {
        self.row
            .map_or(self.payload, |row| self.payload & row.has_beat)
    }
}

/// A flit or a row, after the framing.
struct Framed {
    valid: Signal,
    is_header: Signal,
    flit: Signal,
    last: Signal,
    /// All its flits have a marker's `kind` and `length`.
    like_markers: Signal,
    verdicts: Verdicts,
}

/// What the CRC says. On a wide link that comes a clock later.
struct Verdicts {
    good: Signal,
    first_good_alone: Signal,
    all_good_alone: Signal,
    remainder: Signal,
}

pub(super) fn deframer(sizes: Sizes) -> Block<Deframer> {
    let m = Module::new(
        "dl_deframer",
        "Tells headers from payload, and judges each header. It follows a length before the verdict on it is known, which does no \
         harm: after a bad header only `marker` counts, and that does not depend on framing.",
    )
    .latency("2 clocks, or 3 on a wide link")
    .duty("After a bad header, raise `resync` until a few flits before the end of the markers.");
    let io = m.ports(Deframer::shape(sizes));

    m.comment("Clock 1: framing");
    let framed = match io.row {
        Some(row) => frame_rows(&m, sizes.path, io, row),
        None => frame_flits(&m, sizes, io),
    };
    let (valid1, header1, flit1) = (framed.valid, framed.is_header, framed.flit);
    let crc = framed.verdicts;

    m.comment("The CRC's loop, which on a wide link takes a clock of its own");
    let in_loop = |name: &str, value: Signal| match io.row {
        Some(_) => m.delay(name, value),
        None => m.wire(name, value),
    };
    let flag = |name: &str, value: Signal| match io.row {
        Some(_) => in_loop(name, value).reset(0),
        None => in_loop(name, value),
    };
    let length = flit1.field(header::LENGTH);
    let flit2 = in_loop("flit2", flit1);
    let header2 = flag("header2", valid1 & header1);
    let payload2 = flag("payload2", valid1 & !header1);
    let last2 = in_loop("last2", framed.last);
    let sane2 = flag(
        "sane2",
        valid1 & header1 & !length.reaches(sizes.max_packet_flits),
    );
    let marker2 = flag("marker2", valid1 & framed.like_markers);
    m.assign(io.next_flit, flit2);
    m.assign(io.next_remainder, crc.remainder);

    m.comment("The last clock: the verdicts");
    m.registered(io.good, sane2 & crc.good).reset(0);
    m.registered(io.header, header2).reset(0);
    m.registered(io.payload, payload2).reset(0);
    m.registered(io.marker, marker2 & crc.all_good_alone)
        .reset(0);
    m.registered(io.good_alone, (header2 | payload2) & crc.first_good_alone)
        .reset(0);
    m.registered(io.last, last2);
    let status = m.delay("status", only_length(flit2));
    m.assign(
        io.beat,
        concat([status, m.delay("user", flit2.field(header::USER))]),
    );
    m.with(io)
}

/// The link's bits of a header, as its sink sees them.
pub(super) fn only_length(flit: Signal) -> Signal {
    let length = header::LENGTH.is(flit.field(header::LENGTH));
    pack(header::LINK.width, [length])
}

fn is_like_a_marker(flit: Signal) -> Signal {
    flit.field(header::KIND).eq(kind::MARKER) & flit.field(header::LENGTH).eq(0)
}

fn frame_flits(m: &Module, sizes: Sizes, io: Deframer) -> Framed {
    let at_header = follow_lengths(m, io);
    let valid = m.delay("valid1", io.rx.valid).reset(0);
    let (flit, is_header) = (m.delay("flit1", io.rx.flit), m.delay("header1", at_header));
    let crc = m.instance("crc", (sizes.crc_checker)());
    m.assign(crc.valid, io.rx.valid);
    m.assign(crc.flit, io.rx.flit);
    m.assign(crc.is_header, is_header);
    Framed {
        valid,
        is_header,
        flit,
        last: at_header,
        like_markers: is_like_a_marker(flit),
        verdicts: Verdicts {
            good: crc.good,
            first_good_alone: crc.good_alone,
            all_good_alone: crc.good_alone,
            remainder: crc.remainder,
        },
    }
}

/// Also drives `row`, in step with the verdicts.
fn frame_rows(m: &Module, path: DataPath, io: Deframer, row: Row) -> Framed {
    let framer = m.instance("framer", row_framer(path));
    m.assign(framer.accepting, row.accepting);
    m.assign(framer.resync, io.resync);
    m.assign(framer.valid, io.rx.valid);
    m.assign(framer.row, io.rx.flit);
    let crc = m.instance("crc", row_checker(path));
    m.assign(crc.valid, io.rx.valid);
    m.assign(crc.row, io.rx.flit);
    m.assign(crc.framed, framer.framed);
    m.assign(crc.is_header, framer.is_header);
    m.join(framer.roles, crc.roles);

    let kept = m.delay("kept2", framer.kept);
    let payload = rows::masked(m, "payload3_", kept, framer.late_beat);
    m.assign(row.payload.data, payload);
    m.registered(row.payload.kept, kept);
    m.registered(row.bare, !kept.bit(0));
    m.registered(row.has_beat, m.delay("has_beat2", framer.has_beat));
    m.unused(framer.earlier_row);
    let flits = framer.earlier_row.chunks(FLIT_BITS);
    Framed {
        valid: framer.framed,
        is_header: framer.is_header,
        flit: framer.header,
        last: framer.last,
        like_markers: all(flits.into_iter().map(is_like_a_marker)),
        verdicts: Verdicts {
            good: crc.good,
            first_good_alone: crc.first_good_alone,
            all_good_alone: crc.all_good_alone,
            remainder: crc.remainder,
        },
    }
}

/// Whether the arriving flit is in a header's place.
fn follow_lengths(m: &Module, io: Deframer) -> Signal {
    let Deframer { rx, resync, .. } = io;
    let at_header = m.reg("at_header", 1).reset(1);
    let remaining = m.reg("remaining", header::LENGTH.width).reset(0);
    let length = rx.flit.field(header::LENGTH);
    m.update(remaining)
        .when(rx.valid, mux(at_header, length, remaining - 1));
    let last = m.wire("ends_packet", mux(at_header, length.eq(0), remaining.eq(1)));
    m.update(at_header)
        .when(resync, 1)
        .when(rx.valid, last)
        .into_gates();
    let header = at_header;
    m.join(Some(Arrival { header, last }), io.arrival);
    at_header
}
