//! Puts requests on VC 0, flit by flit.

use super::Request;
use crate::amba::axi4::ensure_handshake;
use crate::bridge::Flits;
use crate::bridge::format::{FLIT_BITS, HAS_ENABLES, HAS_EXTENSION, KIND, Kind, LEN, flit_of};
use crate::rtl::{Module, OldStream, Width, concat, mux};

pub(super) fn request_sender(id_width: Width) -> Module {
    let m = Module::new(
        format!("axi_request_sender_id{id_width}"),
        "Sends reads and writes in turn, with no gap: header, AE, BE, data. It discards those of a group that is failing.",
    )
    .latency("1 clock");
    let reads_failing = m.old_input("reads_failing", 1);
    let writes_failing = m.old_input("writes_failing", 1);
    let read: Request = m.old_inputs("read", Request::of(id_width));
    let write: Request = m.old_inputs("write", Request::of(id_width));
    let enables: OldStream = m.old_inputs("enables", OldStream::of(FLIT_BITS));
    let data: OldStream = m.old_inputs("data", OldStream::of(FLIT_BITS));
    let out: Flits = m.old_outputs("out", Flits::SHAPE);
    m.unused(concat([
        read.id,
        read.ends_burst,
        write.id,
        write.ends_burst,
    ]));

    m.comment("Which flit is next. At most one of these is set; with none, it is a header.");
    let [at_read_extension, at_write_extension, at_enables, at_data] = [
        "at_read_extension",
        "at_write_extension",
        "at_enables",
        "at_data",
    ]
    .map(|name| m.reg(name, 1).reset(0));
    let at_header = m.reg("at_header", 1).reset(1);
    let writes_turn = m.reg("writes_turn", 1).reset(0);
    let reads_turn = m.wire("reads_turn", read.valid & !(write.valid & writes_turn));
    let pick_read = m.wire("pick_read", at_header & reads_turn);
    let pick_write = m.wire("pick_write", at_header & write.valid & !reads_turn);

    let (read_header, write_header) = (flit_of(read.header), flit_of(write.header));
    let (read_extends, write_extends) = (
        read_header.field(HAS_EXTENSION),
        write_header.field(HAS_EXTENSION),
    );
    let has_enables = write_header.field(HAS_ENABLES);
    let flush = m.wire(
        "flush",
        write_header.field(KIND).eq(Kind::Flush.declare(&m)),
    );
    let later = m.reg("later", LEN.width).doc("data flits after the next");
    let last_data = m.reg("last_data", 1);

    let valid = m.reg("valid", 1).reset(0);
    let advance = m.wire("advance", !valid | out.tready);
    let sends_enables = m.wire("sends_enables", at_enables & enables.valid);
    let sends_data = m.wire("sends_data", at_data & data.valid);
    let sends = m.wire(
        "sends",
        pick_read
            | pick_write
            | at_read_extension
            | at_write_extension
            | sends_enables
            | sends_data,
    );
    let read_ends = m.wire("read_ends", (pick_read & !read_extends) | at_read_extension);
    let write_leaves = m.wire(
        "write_leaves",
        (pick_write & !write_extends) | at_write_extension,
    );
    let ends = m.wire(
        "ends",
        read_ends | (pick_write & flush) | (sends_data & last_data),
    );
    m.assign(read.ready, advance & read_ends);
    m.assign(write.ready, advance & write_leaves);
    m.assign(enables.ready, advance & at_enables);
    m.assign(data.ready, advance & at_data);

    m.update(at_header).when(advance & sends, ends);
    m.update(at_read_extension)
        .when(advance, pick_read & read_extends);
    m.update(at_write_extension)
        .when(advance, pick_write & write_extends);
    m.update(at_enables).when(
        advance,
        (write_leaves & has_enables) | (at_enables & !enables.valid),
    );
    let data_begins = m.wire(
        "data_begins",
        (write_leaves & !has_enables & !flush) | sends_enables,
    );
    m.update(at_data)
        .when(advance, data_begins | (at_data & !(data.valid & last_data)));
    m.update(writes_turn)
        .when(advance & (pick_read | pick_write), pick_read);
    let len = write_header.field(LEN);
    m.update(later)
        .when(at_header, len)
        .when(advance & sends_data, later - 1);
    m.update(last_data)
        .when(at_header, len.eq(0))
        .when(advance & sends_data, later.eq(1));

    let discarding = m.reg("discarding", 1);
    let discard = m.wire(
        "discard",
        mux(
            at_header,
            mux(reads_turn, reads_failing, writes_failing),
            discarding,
        ),
    );
    m.next(discarding, discard);
    m.update(valid).when(advance, sends & !discard);
    let header = mux(reads_turn, read_header, write_header);
    let extension = mux(at_read_extension, read.extension, write.extension).extend(FLIT_BITS);
    let payload = mux(at_enables, enables.data, data.data);
    let flit = mux(
        at_enables | at_data,
        payload,
        mux(at_header, header, extension),
    );
    m.assign(out.tdata, m.capture("flit", advance, flit));
    m.assign(out.tlast, m.capture("last", advance, ends));
    m.assign(out.tvalid, valid);
    ensure_handshake(&m, "out", out);
    m
}
