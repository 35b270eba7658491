//! Level signals and doorbells, which travel among the responses.

use super::capabilities;
use super::format::{FLIT_BITS, KIND, NOTICE, header_of, kind};
use crate::AxiConfig;
use crate::link::{DataPath, Flits};
use crate::rtl::{
    Block, Module, Signal, Stream, Width, bundle, concat, lit, mux, pack, ports, zeros,
};

pub(crate) const DOORBELLS: Width = NOTICE.width;

bundle! {
    /// A notice that has arrived, whether or not this end is online.
    struct Notice {
        /// A pulse: it has the partner's signals
        signals = 1,
        /// A pulse: it rings doorbells
        doorbells = 1,
        /// Which
        bits = NOTICE.width,
    }
}

bundle! {
    struct Signals(count: Width) {
        /// Levels for the partner's `signals_out`
        input as "in" = count,
        /// The partner's `signals_in`, or zero while this end is offline
        <- output as "out" = count,
    }
}

bundle! {
    struct Doorbells {
        /// The partner's doorbells to ring. They are taken as they go to the link
        ring: Stream = Stream::words(DOORBELLS),
        /// There is a session, and the partner has doorbells. Otherwise, give a ring up
        <- possible = 1,
        /// A pulse for each doorbell that the partner rings
        <- rung = DOORBELLS,
    }
}

ports! {
    struct Notices(config: &AxiConfig, path: DataPath) {
        /// The partner has sent READY in this session
        input online = 1,
        /// This end has
        input serving = 1,
        /// The capabilities in the partner's READY
        input partner = capabilities::DOORBELLS.end(),
        /// From the partner
        input arrived: Notice = Notice::shape(),
        /// Level signals
        input signals: Option<Signals> = (config.signals() > 0).then(|| Signals::shape(config.signals())),
        /// Doorbells
        input doorbells: Option<Doorbells> = config.doorbells().then(Doorbells::shape),
        /// The target's responses
        input responses: Flits = path.sending(),
        /// The same, and the notices
        output out: Flits = path.sending(),
        /// A notice waits for the end of a packet
        output waiting = 1,
    }
}

pub(super) fn notices(config: &AxiConfig, path: DataPath) -> Block<Notices> {
    let m = Module::new(
        "axi_notices",
        "Sends the level signals whenever they change, and rings of doorbells, each as one flit between the target's \
         responses. It takes the partner's too.",
    )
    .latency("1 clock each way");
    let io = m.ports(Notices::shape(config, path));
    let Notices {
        online, arrived, ..
    } = io;
    m.unused(concat([
        io.partner,
        arrived.signals,
        arrived.doorbells,
        arrived.bits,
    ]));

    m.comment("The first response of a session is its READY, which must go before any notice.");
    let greeted = m.reg("greeted", 1).reset(0);
    m.update(greeted)
        .when(!io.serving, 0)
        .when(io.responses.moves(), 1);
    let full = m.reg("full", 1).reset(0);
    let may_load = m.wire("may_load", greeted & io.serving & online & !full);

    let (mut rings, mut changes, mut bits) = (zeros(1), zeros(1), zeros(NOTICE.width));
    if let Some(doorbells) = io.doorbells {
        m.assign(
            doorbells.possible,
            online & io.partner.field(capabilities::DOORBELLS),
        );
        m.assign(
            doorbells.rung,
            arrived.bits.gated(arrived.doorbells & online),
        );
        rings = m.wire(
            "rings",
            may_load & doorbells.ring.valid & doorbells.possible,
        );
        bits = doorbells.ring.data;
    }
    if let Some(Signals { input, output }) = io.signals {
        m.comment("Both ends begin a session with all signals low.");
        let [told, heard] = ["told", "heard"].map(|name| m.reg(name, input.width()).reset(0));
        let is_news = input.ne(told) & io.partner.field(capabilities::SIGNALS);
        changes = m.wire("changes", may_load & is_news & !rings);
        m.update(told).when(!online, 0).when(changes, input);
        m.update(heard)
            .when(!online, 0)
            .when(arrived.signals, arrived.bits.low(input.width()));
        m.assign(output, heard);
        bits = mux(rings, bits, input.extend(NOTICE.width));
    }
    let is_ring = m.capture("is_ring", !full, rings);
    let fields = [
        KIND.is(mux(
            is_ring,
            lit(KIND.width, kind::DOORBELLS),
            kind::SIGNALS,
        )),
        NOTICE.is(m.capture("bits", !full, bits)),
    ];
    let sent = merge(&m, io, full, pack(FLIT_BITS, fields));
    m.update(full).when(rings | changes, 1).when(sent, 0);
    m.join(
        io.doorbells.map(|_| sent & is_ring & online),
        io.doorbells.map(|it| it.ring.ready),
    );
    m.assign(io.waiting, full);
    m.with(io)
}

/// Returns the pulse with which `notice` goes.
fn merge(m: &Module, io: Notices, is_waiting: Signal, notice: Signal) -> Signal {
    m.comment("A notice goes between packets, and lets one pass before the next.");
    let (source, out) = (io.responses, io.out);
    let in_packet = m
        .capture("in_packet", source.moves(), !source.last)
        .reset(0);
    let yields = m.reg("yields", 1).reset(0);
    let own = m.wire(
        "own_turn",
        is_waiting & !in_packet & !(yields & source.valid),
    );
    let sent = m.wire("sent", own & out.ready);
    m.update(yields)
        .when(sent, 1)
        .when(source.moves() | !source.valid, 0);

    if let Some(header) = source.user {
        m.join(Some(mux(own, header_of(notice), header)), out.user);
        m.join(source.keep.map(|keep| keep.gated(!own)), out.keep);
        m.assign(out.data, source.data);
    } else {
        // The link ignores what is below a header's own bits.
        let header = mux(own, header_of(notice), header_of(source.data));
        let below = source.data.low(FLIT_BITS - header.width());
        m.assign(out.data, concat([below, header]));
    }
    m.assign(out.last, own | source.last);
    m.assign(out.valid, own | source.valid);
    m.assign(source.ready, out.ready & !own);
    sent
}
