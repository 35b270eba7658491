//! Takes requests off VC 0.

use super::atomic_unit::HeldAtomic;
use super::request_intake::Arriving;
use crate::bridge::format::{
    EXTENSION_BITS, FLIT_BITS, FOLLOWING, HAS_ENABLES, HAS_EXTENSION, HEADER_BITS, KIND, LEN,
    follows_enables, has_enables_flit, header_of, kind,
};
use crate::bridge::segments::WholeRequests;
use crate::link::{DataPath, Flits};
use crate::rtl::{Block, Module, Signal, bundle, concat, mux, ports, zeros};

bundle! {
    struct Parsed(path: DataPath) {
        /// A flit of a request
        flit = FLIT_BITS,
        /// A beat of its payload. The flit is then only for headers, and may be the next request's
        beat: Option<Signal> = path.beat_beside_header(),
        /// It is the header
        is_header = 1,
        /// It may have the strobes of the first eight beats. An AE flit before a BE flit has this too
        is_enables = 1,
        /// It may have those of the other eight. Both flits of an ENABLES packet have this
        is_later_enables = 1,
        /// It is a data flit of a well-framed write
        is_data = 1,
        /// It ends its packet
        last = 1,
    }
}

impl Parsed {
    /// The byte enables or the data.
    pub(super) fn data(self) -> Signal {
        self.beat.unwrap_or(self.flit)
    }
}

bundle! {
    struct Access {
        /// A request's header
        header = HEADER_BITS,
        /// A pulse: `header` changes with this clock
        header_comes = 1,
        /// What it then becomes
        next_header = HEADER_BITS,
        /// The address extension that applies to it
        extension = EXTENSION_BITS,
        /// A pulse: the request is well framed, and neither an atomic nor ENABLES
        valid = 1,
    }
}

ports! {
    struct RequestParser(path: DataPath, atomics: bool) {
        /// Every queue after this has room to spare
        input room = 1,
        /// Requests from the link
        input link: Option<Flits> = (!path.is_wide()).then(|| path.receiving()),
        /// Requests whose segments have been joined
        input whole as "request": Option<WholeRequests> = path.is_wide().then(|| WholeRequests::shape(path)),
        /// Their flits
        output parsed: Parsed = Parsed::shape(path),
        /// What they ask for
        output access: Access = Access::shape(),
        /// An atomic, which waits here until it is over
        output atomic: Option<HeldAtomic> = atomics.then(HeldAtomic::shape),
        /// A pulse: a header contradicts itself or its packet's length
        output malformed = 1,
    }
}

/// The flit that was taken a clock ago.
#[derive(Clone, Copy)]
struct Taken {
    flit: Signal,
    /// On a narrow link, that same flit.
    payload: Signal,
    last: Signal,
    is_header: Signal,
    is_payload: Signal,
    /// From the clock after `is_header`: the header, whether it is an ENABLES packet's, and whether it is badly framed.
    header: Signal,
    announces: Signal,
    broken: Signal,
}

pub(super) fn request_parser(path: DataPath, atomics: bool) -> Block<RequestParser> {
    let m = Module::new(
        "axi_request_parser",
        "Checks each request's framing, keeps the address extensions, and hands on accesses and their flits. Nothing \
         after it stalls: it takes a flit only while every queue has room to spare.",
    )
    .latency("1 clock for flits; 2 from the header or AE flit for the access");
    let io = m.ports(RequestParser::shape(path, atomics));
    let arriving = match (io.link, io.whole) {
        (Some(link), _) => Arriving::in_turn(&m, link),
        (None, whole) => Arriving::overlapping(&m, whole.expect("a wide link has a joiner")),
    };
    let taken = take(&m, arriving, path);
    let Taken {
        flit,
        last,
        is_header,
        is_payload,
        header,
        announces,
        broken,
        ..
    } = taken;
    m.assign(io.malformed, m.delay("judged", is_header).reset(0) & broken);

    m.comment("After the header come the AE flit and the BE flit, if it says so, and then data.");
    let [extension_due, enables_due] = ["extension_due", "enables_due"].map(|name| m.reg(name, 1));
    m.update(extension_due)
        .when(is_header, flit.field(HAS_EXTENSION))
        .when(is_payload, 0);
    let enables_follow = has_enables_flit(flit) | flit.field(KIND).eq(kind::ENABLES);
    m.update(enables_due)
        .when(is_header, enables_follow)
        .when(is_payload & !extension_due, 0);
    let is_extension = m.wire("is_extension", is_payload & extension_due & !broken);
    let is_data = m.wire(
        "is_data",
        is_payload & !extension_due & !enables_due & !announces & !broken,
    );
    let complete = (is_header & !flit.field(HAS_EXTENSION)) | is_extension;
    let complete = m.delay("complete", complete).reset(0);
    let extension = sticky_extension(&m, taken, is_extension);

    let (mut is_atomic, mut holding) = (zeros(1), zeros(1));
    if let Some(atomic) = io.atomic {
        m.comment("After an atomic, nothing is taken until it is over. Its header and operands wait in the registers above.");
        is_atomic = m.capture("is_atomic", is_header, flit.field(KIND).eq(kind::ATOMIC));
        holding = hold_atomic(&m, atomic, arriving, taken, is_data & is_atomic);
    }
    m.assign(
        arriving.ready,
        m.delay("ready", io.room & !holding).reset(0),
    );

    let (is_enables, is_data) = (is_payload & enables_due, is_data & !is_atomic);
    m.join(
        Parsed {
            flit,
            beat: path.is_wide().then_some(taken.payload),
            is_header,
            is_enables,
            is_later_enables: is_payload & announces,
            is_data,
            last,
        },
        io.parsed,
    );
    let valid = complete & !broken & !is_atomic & !announces;
    m.join(
        Access {
            header,
            header_comes: is_header,
            next_header: header_of(flit),
            extension,
            valid,
        },
        io.access,
    );
    m.with(io)
}

fn take(m: &Module, arriving: Arriving, path: DataPath) -> Taken {
    let (flit, payload) = if path.is_wide() {
        let flit = m.capture("flit", arriving.takes_header, arriving.header);
        (flit, m.capture("beat", arriving.moves, arriving.payload))
    } else {
        let flit = m.capture("flit", arriving.moves, arriving.payload);
        (flit, flit)
    };
    let is_header = m.delay("is_header", arriving.takes_header).reset(0);
    let is_enables = flit.field(KIND).eq(kind::ENABLES);
    let announces = m.capture("announces", is_header, is_enables).reset(0);
    let broken = m.reg("broken", 1);
    let announced = m
        .wire("announced", announces & !broken)
        .doc("With `is_header_q`: by the packet before");
    let is_broken =
        framing_is_broken(m, arriving.header, flit) | (follows_enables(flit) & !announced);
    m.update(broken).when(is_header, is_broken);
    Taken {
        flit,
        payload,
        last: m.capture("last", arriving.moves, arriving.last),
        is_header,
        is_payload: m.delay("is_payload", arriving.takes_payload).reset(0),
        header: m.capture("header", is_header, header_of(flit)),
        announces,
        broken,
    }
}

/// Whether the header in `flit`, which was `arriving` a clock ago, contradicts itself or the packet's length.
fn framing_is_broken(m: &Module, arriving: Signal, flit: Signal) -> Signal {
    m.comment("Framing is judged over two clocks: the length that a header implies, and then the one that it has.");
    let [read, write, posted, flush, atomic, announcement] = [
        kind::READ,
        kind::WRITE,
        kind::POSTED,
        kind::FLUSH,
        kind::ATOMIC,
        kind::ENABLES,
    ]
    .map(|kind| arriving.field(KIND).eq(kind));
    let [extension, enables, len] =
        [HAS_EXTENSION, HAS_ENABLES, LEN].map(|field| arriving.field(field));
    let writes = m.wire("writes", write | posted);
    let has_data = m.delay("has_data", writes | atomic);
    let may_lack_enables = writes | read | atomic | ((flush | announcement) & !extension);
    let consistent = m.delay("consistent", mux(enables, writes, may_lack_enables));
    let enables = m.wire("has_enables_flit", has_enables_flit(arriving));
    let others = concat([!(extension ^ enables), extension | enables]);
    let others = m.wire("others", others).doc("1 + ae + be, with no adder");
    let with_data = m.delay("flits_with_data", len.extend(FOLLOWING.width).plus(others));
    let two_flits = m.delay("two_flits", announcement);
    let without_data = concat([flit.field(HAS_EXTENSION), two_flits]).extend(FOLLOWING.width);
    let expected = m.wire("expected", mux(has_data, with_data, without_data));
    !consistent | flit.field(FOLLOWING).ne(expected)
}

fn sticky_extension(m: &Module, taken: Taken, is_extension: Signal) -> Signal {
    m.comment("Reads have one sticky extension, and the other requests another. They swap places, so the check needs no multiplexer.");
    let reads = taken.flit.field(KIND).eq(kind::READ);
    let is_read = m.capture("is_read", taken.is_header, reads).reset(0);
    let swaps = m.wire("swaps", taken.is_header & reads.ne(is_read));
    let extension = m.reg("extension", EXTENSION_BITS).reset(0);
    let other = m.capture("other_extension", swaps, extension).reset(0);
    let next = mux(taken.is_header, other, taken.payload.low(EXTENSION_BITS));
    m.update(extension).when(swaps | is_extension, next);
    extension
}

/// Returns whether the link must wait in the next clock.
fn hold_atomic(
    m: &Module,
    atomic: HeldAtomic,
    arriving: Arriving,
    taken: Taken,
    is_operands: Signal,
) -> Signal {
    m.assign(
        atomic.arrived,
        m.delay("atomic_arrived", is_operands & taken.last).reset(0),
    );
    m.assign(atomic.header, taken.header);
    m.assign(atomic.operands, taken.payload.low(FLIT_BITS));
    let in_atomic = m.capture(
        "in_atomic",
        arriving.expects_header,
        arriving.header.field(KIND).eq(kind::ATOMIC),
    );
    let begins = arriving.takes_last & in_atomic;
    let over = atomic.over | (taken.is_payload & taken.broken);
    let holding = m.reg("holding", 1).reset(0);
    let holding_next = m.wire("holding_d", begins | (holding & !over));
    m.next(holding, holding_next);
    holding_next
}
