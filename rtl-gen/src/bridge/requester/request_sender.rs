//! Puts requests on VC 0, flit by flit.

use super::Request;
use crate::amba::channel::ensure_handshake;
use crate::bridge::format::{
    FLIT_BITS, HAS_ENABLES, HAS_EXTENSION, KIND, LEN, flit_of, kind, of_header,
};
use crate::link::{Flit, Flits};
use crate::rtl::{Block, Bundle, Module, Signal, Stream, Width, bundle, concat, mux, ports};

bundle! {
    struct Group(id_width: Width) {
        /// The next request, which is taken with its header or AE flit
        request as "": Stream<Request> = Stream::of(Request::shape(id_width)),
        /// Discard it
        failing = 1,
    }
}

bundle! {
    /// The flits that follow the writes' headers.
    struct Payload {
        /// BE flits
        enables: Stream = Stream::words(FLIT_BITS),
        /// Data flits
        data: Stream = Stream::words(FLIT_BITS),
    }
}

ports! {
    struct RequestSender(id_width: Width) {
        /// Reads
        input read: Group = Group::shape(id_width),
        /// Writes, flushes and atomics
        input write: Group = Group::shape(id_width),
        /// What follows their headers
        input payload as "": Payload = Payload::shape(),
        /// Requests for the link
        output out: Flits = Flit::stream(),
    }
}

/// Which flit is next. One of these is set.
#[derive(Clone, Copy)]
struct Position {
    header: Signal,
    read_extension: Signal,
    write_extension: Signal,
    enables: Signal,
    data: Signal,
}

pub(super) fn request_sender(id_width: Width) -> Block<RequestSender> {
    let m = Module::new(
        format!("axi_request_sender_id{id_width}"),
        "Sends reads and writes in turn, with no gap: header, AE, BE, data. It discards those of a group that is failing.",
    )
    .latency("1 clock");
    let io = m.ports(RequestSender::shape(id_width));
    let (read, write, Payload { enables, data }) = (io.read.request, io.write.request, io.payload);
    m.unused(concat([read.owner.word(), write.owner.word()]));

    m.comment("Which flit is next, one-hot, and whose turn it is at a header");
    let position = |name: &str| m.reg(&format!("at_{name}"), 1).reset(name == "header");
    let at = Position {
        header: position("header"),
        read_extension: position("read_extension"),
        write_extension: position("write_extension"),
        enables: position("enables"),
        data: position("data"),
    };
    let advance = m.wire("advance", !io.out.valid | io.out.ready);
    let writes_turn = m.reg("writes_turn", 1).reset(0);
    let reads_turn = m.wire("reads_turn", read.valid & !(write.valid & writes_turn));
    let pick_read = m.wire("pick_read", at.header & reads_turn);
    let pick_write = m.wire("pick_write", at.header & write.valid & !reads_turn);
    m.update(writes_turn)
        .when(advance & (pick_read | pick_write), pick_read);
    let (sends, ends) = walk(&m, io, at, advance, [pick_read, pick_write]);

    m.comment("The output register. A request's fate is settled at its header.");
    let discarding = m.reg("discarding", 1);
    let failing = mux(reads_turn, io.read.failing, io.write.failing);
    let discard = m.wire("discard", mux(at.header, failing, discarding));
    m.next(discarding, discard);
    let header = flit_of(mux(reads_turn, read.header, write.header));
    let extension = mux(at.read_extension, read.extension, write.extension).extend(FLIT_BITS);
    let payload = mux(at.enables, enables.data, data.data);
    let flit = mux(
        at.enables | at.data,
        payload,
        mux(at.header, header, extension),
    );
    m.assign(io.out.data, m.capture("flit", advance, flit));
    m.assign(io.out.last, m.capture("last", advance, ends));
    m.assign(
        io.out.valid,
        m.capture("valid", advance, sends & !discard).reset(0),
    );

    ensure_handshake(&m, "out", io.out);
    m.with(io)
}

/// Takes each flit from its input and moves `at` on. Returns whether there is a flit, and whether it ends its request.
fn walk(
    m: &Module,
    io: RequestSender,
    at: Position,
    advance: Signal,
    [pick_read, pick_write]: [Signal; 2],
) -> (Signal, Signal) {
    m.comment("From one flit to the next");
    let (read, write, Payload { enables, data }) = (io.read.request, io.write.request, io.payload);
    let read_extends = of_header(read.header, HAS_EXTENSION);
    let [write_extends, has_enables, len] =
        [HAS_EXTENSION, HAS_ENABLES, LEN].map(|field| of_header(write.header, field));
    let flush = m.wire("flush", of_header(write.header, KIND).eq(kind::FLUSH));
    let sends_enables = m.wire("sends_enables", at.enables & enables.valid);
    let sends_data = m.wire("sends_data", at.data & data.valid);

    let later = m.reg("later", LEN.width).doc("Data flits after the next");
    let last_data = m.reg("last_data", 1);
    m.update(later)
        .when(at.header, len)
        .when(advance & sends_data, later - 1);
    m.update(last_data)
        .when(at.header, len.eq(0))
        .when(advance & sends_data, later.eq(1));

    let sends = pick_read | pick_write | at.read_extension | at.write_extension;
    let sends = m.wire("sends", sends | sends_enables | sends_data);
    let read_ends = m.wire("read_ends", (pick_read & !read_extends) | at.read_extension);
    let write_leaves = m.wire(
        "write_leaves",
        (pick_write & !write_extends) | at.write_extension,
    );
    let data_begins = m.wire(
        "data_begins",
        (write_leaves & !has_enables & !flush) | sends_enables,
    );
    let ends = m.wire(
        "ends",
        read_ends | (pick_write & flush) | (sends_data & last_data),
    );
    m.assign(read.ready, advance & read_ends);
    m.assign(write.ready, advance & write_leaves);
    m.assign(enables.ready, advance & at.enables);
    m.assign(data.ready, advance & at.data);

    m.update(at.header).when(advance & sends, ends);
    for (position, next) in [
        (at.read_extension, pick_read & read_extends),
        (at.write_extension, pick_write & write_extends),
        (
            at.enables,
            (write_leaves & has_enables) | (at.enables & !enables.valid),
        ),
        (at.data, data_begins | (at.data & !(data.valid & last_data))),
    ] {
        m.update(position).when(advance, next);
    }
    (sends, ends)
}
