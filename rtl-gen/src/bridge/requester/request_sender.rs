//! Puts requests on VC 0, flit by flit.

use super::Request;
use crate::bridge::beats::send_beside;
use crate::bridge::format::{
    self, HAS_EXTENSION, KIND, LEN, flit_of, follows_enables, has_enables_flit, kind, of_header,
};
use crate::bridge::pace::Pace;
use crate::link::{DataPath, Flits};
use crate::rtl::{Block, Bundle, Module, Signal, Stream, Width, bundle, concat, mux, ports, zeros};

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
    struct Payload(path: DataPath) {
        /// BE flits, and the flits of ENABLES packets
        enables: Stream = Stream::words(path.bits()),
        /// Data flits
        data: Stream = Stream::words(path.bits()),
    }
}

ports! {
    struct RequestSender(id_width: Width, path: DataPath, pushes: bool) {
        /// Reads
        input read: Group = Group::shape(id_width),
        /// Writes, flushes and atomics
        input write: Group = Group::shape(id_width),
        /// What follows their headers
        input payload as "": Payload = Payload::shape(path),
        /// `out_ready` will be high two clocks later
        input roomy: Option<Signal> = pushes.then(|| zeros(1)),
        /// Requests for the link
        output out: Flits = path.sending(),
    }
}

/// Which flit is next. One of these is set, but for `picking`.
///
/// On a wide link a header is no beat. It is picked a step ahead of the beat that it goes beside, if possible in the
/// last step of the request before.
#[derive(Clone, Copy)]
struct Position {
    header: Signal,
    /// On a wide link: the empty beat of a request without payload.
    bare: Signal,
    /// A header may be picked.
    picking: Signal,
    read_extension: Signal,
    write_extension: Signal,
    enables: Signal,
    data: Signal,
}

/// What goes to the output register.
#[derive(Clone, Copy)]
struct Step {
    /// That can take it.
    advance: Signal,
    /// There is a flit, or on a wide link a beat.
    sends: Signal,
    /// It ends its packet.
    ends: Signal,
}

/// The ENABLES packet of the staged write.
#[derive(Clone, Copy)]
struct Announcement {
    /// It needs one, and that has not begun.
    due: Signal,
    /// Its header is next.
    starts: Signal,
    /// From the clock after that until the write's header goes.
    made: Signal,
    /// The flit at `Position::enables` is its second.
    ends: Signal,
}

pub(super) fn request_sender(
    id_width: Width,
    path: DataPath,
    pushes: bool,
) -> Block<RequestSender> {
    let m = Module::new(
        format!("axi_request_sender_id{id_width}"),
        "Sends reads and writes in turn, with no gap: header, AE, BE, data. It discards those of a group that is failing. \
         A write of over 8 beats with holes has its ENABLES packet right before it.",
    )
    .latency(if path.is_wide() { "2 clocks" } else { "1 clock" });
    let io = m.ports(RequestSender::shape(id_width, path, pushes));
    let (read, write) = (io.read.request, io.write.request);
    m.unused(concat([read.owner.word(), write.owner.word()]));

    m.comment("Which flit is next, one-hot, and whose turn it is at a header");
    let position = |name: &str| m.reg(&format!("at_{name}"), 1).reset(name == "header");
    let header = position("header");
    let at = Position {
        header,
        bare: if path.is_wide() {
            position("bare")
        } else {
            zeros(1)
        },
        picking: if path.is_wide() {
            m.forward("picking", 1)
        } else {
            header
        },
        read_extension: position("read_extension"),
        write_extension: position("write_extension"),
        enables: position("enables"),
        data: position("data"),
    };
    let pace = Pace::new(&m, io.out, io.roomy);
    let advance = pace.advance;
    let writes_turn = m.reg("writes_turn", 1).reset(0);
    let reads_turn = m.wire("reads_turn", read.valid & !(write.valid & writes_turn));
    let pick_read = m.wire("pick_read", at.picking & reads_turn);
    let serves_write = m.wire("serves_write", at.picking & write.valid & !reads_turn);
    let announcement = announce(&m, io, at, advance, serves_write);
    let pick_write = m.wire("pick_write", serves_write & !announcement.due);
    m.update(writes_turn)
        .when(advance & (pick_read | serves_write), !pick_write);
    let step = walk(&m, io, at, advance, [pick_read, pick_write], announcement);

    m.comment("The output register. A request's fate is settled at its header.");
    let failing = mux(reads_turn, io.read.failing, io.write.failing);
    let of_enables = format::header([KIND.is(kind::ENABLES)]);
    let of_write = mux(announcement.due, of_enables, write.header);
    let header = mux(reads_turn, read.header, of_write);
    match path.is_wide() {
        true => send_header_beside(&m, io, at, step, header, failing),
        false => send_header_first(&m, io, at, (pace, step), header, failing),
    }
    m.with(io)
}

/// The two kinds of flit that follow a header: an extension, and what comes from `payload`.
fn following_flits(io: RequestSender, at: Position) -> [Signal; 2] {
    let Payload { enables, data } = io.payload;
    let extension = mux(
        at.read_extension,
        io.read.request.extension,
        io.write.request.extension,
    );
    [extension, mux(at.enables, enables.data, data.data)]
}

fn send_header_first(
    m: &Module,
    io: RequestSender,
    at: Position,
    (pace, step): (Pace, Step),
    header: Signal,
    failing: Signal,
) {
    let discarding = m.reg("discarding", 1);
    let discard = m.wire("discard", mux(at.header, failing, discarding));
    m.next(discarding, discard);
    let [extension, payload] = following_flits(io, at);
    let flit = mux(
        at.enables | at.data,
        payload,
        mux(
            at.header,
            flit_of(header),
            extension.extend(payload.width()),
        ),
    );
    let keep = |name: &str, value| m.capture(name, pace.loads(), value);
    m.assign(io.out.data, keep("flit", flit));
    m.assign(io.out.last, keep("last", step.ends));
    m.assign(io.out.valid, pace.valid(m, step.sends & !discard));
}

fn send_header_beside(
    m: &Module,
    io: RequestSender,
    at: Position,
    step: Step,
    header: Signal,
    failing: Signal,
) {
    let picks = m.wire("picks", step.advance & at.picking);
    let discarding = m.capture("discarding", picks, failing);
    let picked = m.capture("picked_header", picks, header);
    let [extension, payload] = following_flits(io, at);
    let extension = extension.gated(at.read_extension | at.write_extension);
    let beat = mux(
        at.enables | at.data,
        payload,
        extension.extend(payload.width()),
    );
    let keep = |name: &str, value| m.capture(name, step.advance, value);
    m.assign(io.out.data, keep("beat", beat));
    send_beside(
        m,
        io.out,
        keep("header", picked),
        keep("has_payload", !at.bare),
    );
    m.assign(io.out.last, keep("last", step.ends));
    m.assign(
        io.out.valid,
        keep("valid", step.sends & !discarding).reset(0),
    );
}

fn announce(
    m: &Module,
    io: RequestSender,
    at: Position,
    advance: Signal,
    serves_write: Signal,
) -> Announcement {
    let made = m.reg("announced", 1).reset(0);
    let needed = follows_enables(flit_of(io.write.request.header));
    let due = m.wire("announcement_due", needed & !made);
    m.update(made).when(advance & serves_write, due);
    let ends = m.reg("at_second_enables", 1);
    m.update(ends)
        .when(at.picking, 0)
        .when(io.payload.enables.moves(), made);
    Announcement {
        due,
        starts: m.wire("pick_announcement", serves_write & due),
        made,
        ends,
    }
}

/// Takes each flit from its input and moves `at` on.
fn walk(
    m: &Module,
    io: RequestSender,
    at: Position,
    advance: Signal,
    [pick_read, pick_write]: [Signal; 2],
    announcement: Announcement,
) -> Step {
    m.comment("From one flit to the next");
    let (read, write, Payload { enables, data }) = (io.read.request, io.write.request, io.payload);
    let read_extends = of_header(read.header, HAS_EXTENSION);
    let [write_extends, len] = [HAS_EXTENSION, LEN].map(|field| of_header(write.header, field));
    let has_enables = m.wire("has_enables", has_enables_flit(flit_of(write.header)));
    let flush = m.wire("flush", of_header(write.header, KIND).eq(kind::FLUSH));
    let sends_enables = m.wire("sends_enables", at.enables & enables.valid);
    let sends_data = m.wire("sends_data", at.data & data.valid);

    let later = m.reg("later", LEN.width).doc("Data flits after the next");
    let last_data = m.reg("last_data", 1);
    let is_wide = io.out.user.is_some();
    let counts_anew = at.picking & (advance | !is_wide);
    m.update(later)
        .when(counts_anew, len)
        .when(advance & sends_data, later - 1);
    m.update(last_data)
        .when(counts_anew, len.eq(0))
        .when(advance & sends_data, later.eq(1));

    let picks = pick_read | pick_write | announcement.starts;
    let sends = if is_wide { at.bare } else { picks } | at.read_extension | at.write_extension;
    let sends = m.wire("sends", sends | sends_enables | sends_data);
    let read_ends = m.wire("read_ends", (pick_read & !read_extends) | at.read_extension);
    let write_leaves = m.wire(
        "write_leaves",
        (pick_write & !write_extends) | at.write_extension,
    );
    let data_begins = m.wire(
        "data_begins",
        (write_leaves & !has_enables & !flush) | (sends_enables & !announcement.made),
    );
    let ends_without_data = match is_wide {
        true => at.bare | at.read_extension,
        false => read_ends | (pick_write & flush),
    };
    let ends = m.wire(
        "ends",
        ends_without_data | (sends_enables & announcement.ends) | (sends_data & last_data),
    );
    m.assign(read.ready, advance & read_ends);
    m.assign(write.ready, advance & write_leaves);
    m.assign(enables.ready, advance & at.enables);
    m.assign(data.ready, advance & at.data);

    let enables_end = enables.valid & (!announcement.made | announcement.ends);
    if is_wide {
        m.assign(at.picking, at.header | at.bare | (sends_data & last_data));
        m.update(at.header)
            .when(advance, (at.header | ends) & !picks);
        m.update(at.bare)
            .when(advance, (pick_read & !read_extends) | (pick_write & flush));
    } else {
        m.update(at.header).when(advance & sends, ends);
    }
    for (position, next) in [
        (at.read_extension, pick_read & read_extends),
        (at.write_extension, pick_write & write_extends),
        (
            at.enables,
            (write_leaves & has_enables) | announcement.starts | (at.enables & !enables_end),
        ),
        (at.data, data_begins | (at.data & !(data.valid & last_data))),
    ] {
        m.update(position).when(advance, next);
    }
    Step {
        advance,
        sends,
        ends,
    }
}
