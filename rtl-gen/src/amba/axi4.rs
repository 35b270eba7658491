//! The five channels of AXI4, as bundles and as ports under their standard names.

use crate::rtl::{Flow, Instance, Module, OldBundle, Signal, Width, concat, old_bundle};

pub(crate) const ADDRESS_BITS: Width = 64;
pub(crate) const DATA_BITS: Width = 128;
pub(crate) const LANES: Width = DATA_BITS / 8;
/// No burst crosses a page of 4 KiB.
pub(crate) const PAGE_BITS: Width = 12;

pub(crate) const FIXED: u8 = 0;
pub(crate) const INCR: u8 = 1;
pub(crate) const WRAP: u8 = 2;

pub(crate) const OKAY: u8 = 0;
pub(crate) const SLVERR: u8 = 2;
pub(crate) const DECERR: u8 = 3;

old_bundle! {
    /// AW or AR.
    struct Address {
        id: Forward, addr: Forward, len: Forward, size: Forward, burst: Forward, lock: Forward,
        cache: Forward, prot: Forward, qos: Forward, valid: Forward, ready: Backward,
    }
}

old_bundle! {
    struct WriteData { data: Forward, strb: Forward, last: Forward, valid: Forward, ready: Backward }
}

old_bundle! {
    /// B. As for every channel, forward is the way that its payload goes.
    struct WriteResponse { id: Forward, resp: Forward, valid: Forward, ready: Backward }
}

old_bundle! {
    struct ReadData { id: Forward, data: Forward, resp: Forward, last: Forward, valid: Forward, ready: Backward }
}

impl Address {
    pub(crate) fn of(id: Width) -> Address<Width> {
        let addr = ADDRESS_BITS;
        Address {
            id,
            addr,
            len: 8,
            size: 3,
            burst: 2,
            lock: 1,
            cache: 4,
            prot: 3,
            qos: 4,
            valid: 1,
            ready: 1,
        }
    }
}

impl WriteData {
    pub(crate) const SHAPE: WriteData<Width> = WriteData {
        data: DATA_BITS,
        strb: LANES,
        last: 1,
        valid: 1,
        ready: 1,
    };
}

impl WriteResponse {
    pub(crate) fn of(id: Width) -> WriteResponse<Width> {
        WriteResponse {
            id,
            resp: 2,
            valid: 1,
            ready: 1,
        }
    }
}

impl ReadData {
    pub(crate) fn of(id: Width) -> ReadData<Width> {
        ReadData {
            id,
            data: DATA_BITS,
            resp: 2,
            last: 1,
            valid: 1,
            ready: 1,
        }
    }
}

/// A whole interface, whose ports are named like `{name}_awaddr`.
#[derive(Clone, Copy)]
pub(crate) struct Axi4 {
    pub aw: Address,
    pub w: WriteData,
    pub b: WriteResponse,
    pub ar: Address,
    pub r: ReadData,
}

impl Axi4 {
    /// Ports on which `m` takes accesses.
    pub(crate) fn subordinate(m: &Module, name: &str, id_width: Width) -> Self {
        Self::ports(m, name, id_width, [Flow::Forward, Flow::Backward])
    }

    /// Ports on which `m` makes accesses.
    pub(crate) fn manager(m: &Module, name: &str, id_width: Width) -> Self {
        Self::ports(m, name, id_width, [Flow::Backward, Flow::Forward])
    }

    /// A child's interface of either kind.
    pub(crate) fn of(child: Instance, name: &str) -> Self {
        fn channel<B: OldBundle>(child: Instance, prefix: String) -> B {
            B::build(|field, _| child.port(&format!("{prefix}{field}")))
        }
        Self {
            aw: channel(child, format!("{name}_aw")),
            w: channel(child, format!("{name}_w")),
            b: channel(child, format!("{name}_b")),
            ar: channel(child, format!("{name}_ar")),
            r: channel(child, format!("{name}_r")),
        }
    }

    /// `requests` and `responses` say which flow of those channels comes in.
    fn ports(m: &Module, name: &str, id_width: Width, [requests, responses]: [Flow; 2]) -> Self {
        fn channel<B: OldBundle>(m: &Module, prefix: String, shape: B::Shape, inward: Flow) -> B {
            let mut widths = B::widths(shape).into_iter();
            B::build(|field, flow| {
                let (name, width) = (format!("{prefix}{field}"), widths.next().unwrap_or(0));
                if flow == inward {
                    m.old_input(&name, width)
                } else {
                    m.old_output_port(&name, width)
                }
            })
        }
        Self {
            aw: channel(m, format!("{name}_aw"), Address::of(id_width), requests),
            w: channel(m, format!("{name}_w"), WriteData::SHAPE, requests),
            b: channel(
                m,
                format!("{name}_b"),
                WriteResponse::of(id_width),
                responses,
            ),
            ar: channel(m, format!("{name}_ar"), Address::of(id_width), requests),
            r: channel(m, format!("{name}_r"), ReadData::of(id_width), responses),
        }
    }
}

/// The valid/ready rule for a bundle whose last two signals are those, for `require` or `ensure`.
pub(crate) fn handshake_holds(m: &Module, name: &str, channel: impl OldBundle) -> Signal {
    let signals: Vec<Signal> = channel
        .signals()
        .into_iter()
        .map(|(_, signal)| signal)
        .collect();
    let (payload, handshake) = signals.split_at(signals.len() - 2);
    m.offer_stands(
        name,
        handshake[0],
        handshake[1],
        concat(payload.iter().copied()),
    )
}

/// Promises that the output `channel` obeys the valid/ready rule, and shows that it can be put to the test.
pub(crate) fn ensure_handshake(m: &Module, name: &str, channel: impl OldBundle) {
    m.ensure(
        &format!("{name}_offer_stands"),
        handshake_holds(m, name, channel),
    );
    if let [.., (_, valid), (_, ready)] = channel.signals()[..] {
        m.cover(&format!("{name}_waits"), valid & !ready);
    }
}
