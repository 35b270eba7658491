//! Takes responses off VC 1.

use crate::bridge::beats::arriving_header;
use crate::bridge::capabilities::Capabilities;
use crate::bridge::format::{CAPABILITIES, FLIT_BITS, FOLLOWING, KIND, NOTICE, kind};
use crate::bridge::notices::Notice;
use crate::link::{DataPath, Flits};
use crate::rtl::{Block, Module, Signal, bundle, ports, zeros};

bundle! {
    /// At most one of the three strobes is high, but that a wide link's first beat comes with its header.
    struct Response(path: DataPath) {
        /// A flit of a response
        flit = FLIT_BITS,
        /// If that is a header: the beats that follow it, less one
        len = FOLLOWING.width,
        /// A beat of its payload. The flit is then its header, for as long as it lasts
        beat: Option<Signal> = path.beat_beside_header(),
        /// On a narrow link, the flit of the next clock if there is one
        next_flit: Option<Signal> = (!path.is_wide()).then(|| zeros(FLIT_BITS)),
        /// It is the header of a READ_DATA
        read_data = 1,
        /// It is the header of a DONE
        done = 1,
        /// It follows a header, of whatever kind
        payload = 1,
        /// It ends its packet
        last = 1,
    }
}

impl Response {
    /// Whether a header comes beside the first beat of its payload, and not before it.
    pub(super) fn is_beside(self) -> bool {
        self.beat.is_some()
    }

    /// What there is while `payload` is high.
    pub(super) fn data(self) -> Signal {
        self.beat.unwrap_or(self.flit)
    }
}

ports! {
    struct ResponseParser(path: DataPath, own: Capabilities) {
        /// The partner has sent READY in this session
        input online = 1,
        /// Responses from the link
        input link: Flits = path.receiving(),
        /// The same, for the trackers
        output response: Response = Response::shape(path),
        /// A pulse: a READY has arrived
        output ready_received = 1,
        /// While `online`: the capabilities in the READY that began the session
        output partner = own.heeded_bits(),
        /// Signals and doorbells
        output notice: Option<Notice> = own.have_notices().then(Notice::shape),
        /// A pulse: a POSTED_FAILED has arrived
        output posted_failed = 1,
        /// A pulse, in step with the trackers' verdicts: a response is of no known form
        output malformed = 1,
    }
}

pub(super) fn response_parser(path: DataPath, own: Capabilities) -> Block<ResponseParser> {
    let m = Module::new(
        "axi_response_parser",
        "Sorts responses by kind. While `online` is low it heeds only READY. It never stalls the link.",
    )
    .latency("1 clock");
    let io = m.ports(ResponseParser::shape(path, own));
    let (link, response) = (io.link, io.response);
    m.assign(link.ready, 1);

    let in_packet = m.reg("in_packet", 1).reset(0);
    m.update(in_packet).when(link.valid, !link.last);
    let header = m.wire("header", link.valid & !in_packet);
    let flit = arriving_header(&m, link);
    let alone = m.wire("alone", flit.field(FOLLOWING).eq(0));
    let [ready, read_data, done, posted_failed] = [
        kind::READY,
        kind::READ_DATA,
        kind::DONE,
        kind::POSTED_FAILED,
    ]
    .map(|kind| flit.field(KIND).eq(kind));
    let [signals, doorbells] = [
        (own.signals, kind::SIGNALS),
        (own.doorbells, kind::DOORBELLS),
    ]
    .map(|(is_taken, kind)| flit.field(KIND).eq(kind) & is_taken);
    let known = m.wire(
        "known",
        read_data | done | (alone & (ready | posted_failed | signals | doorbells)),
    );
    let heeded = m.wire("heeded", header & io.online);

    let pulse = |name: &str, value| m.delay(name, value).reset(0);
    let has_flit = if path.is_wide() { header } else { link.valid };
    m.assign(response.flit, m.capture("flit", has_flit, flit));
    m.assign(
        response.len,
        m.capture("len", has_flit, flit.field(FOLLOWING) - 1),
    );
    m.join(
        response
            .beat
            .map(|_| m.capture("beat", link.valid, link.data)),
        response.beat,
    );
    m.join(response.next_flit.map(|_| link.data), response.next_flit);
    m.assign(response.last, m.delay("last", link.last));
    let is_payload = in_packet | !alone & path.is_wide();
    m.assign(response.payload, pulse("payload", link.valid & is_payload));
    m.assign(response.read_data, pulse("read_data", heeded & read_data));
    m.assign(response.done, pulse("done", heeded & done));
    m.assign(
        io.ready_received,
        pulse("ready_received", header & ready & alone),
    );
    let greets = m.wire("greets", io.ready_received & !io.online);
    let partner = response.flit.field(CAPABILITIES).low(own.heeded_bits());
    m.assign(io.partner, m.capture("partner", greets, partner).reset(0));
    if let Some(notice) = io.notice {
        // One can follow its READY at once, so whether this end is online is judged a clock later.
        m.assign(notice.signals, pulse("signals", header & alone & signals));
        m.assign(
            notice.doorbells,
            pulse("doorbells", header & alone & doorbells),
        );
        m.assign(notice.bits, response.flit.field(NOTICE));
    }
    m.assign(
        io.posted_failed,
        pulse("posted_failed", heeded & posted_failed & alone),
    );
    m.assign(
        io.malformed,
        pulse("malformed", pulse("unknown", heeded & !known)),
    );
    m.with(io)
}
