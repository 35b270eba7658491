//! Decides whether an access may reach `m_axi`.

use super::atomic_unit::AtomicSteps;
use super::command::{Burst, Command, Handling};
use super::legality::{burst_type, is_illegal};
use super::request_parser::Access;
use crate::amba::axi4::{ADDRESS_BITS, DECERR, IS_ERROR, PAGE_BITS, PAGE_NUMBER_BITS};
use crate::blocks::priority_grant;
use crate::bridge::capabilities::Capabilities;
use crate::bridge::format::{
    ADDRESS, CACHE, KIND, LEN, PROT, QOS, SIZE, STREAMED, TAG, UPPER_ADDRESS, WANTS_RESULT,
    flit_of, kind,
};
use crate::link::DataPath;
use crate::rtl::{
    Block, Bundle, Module, Signal, any, bundle, concat, mux, one_hot_mux, ports, zeros,
};
use crate::{AxiConfig, Config};

bundle! {
    /// Pages that the partner may touch.
    struct Window(translates: bool) {
        /// The number of its first page
        first = PAGE_NUMBER_BITS,
        /// The number of its last page
        last = PAGE_NUMBER_BITS,
        /// The partner may read it
        readable = 1,
        /// The partner may write it
        writable = 1,
        /// What is added to the number of a page in it, with a bit for the carry
        shift: Option<Signal> = translates.then(|| zeros(PAGE_NUMBER_BITS + 1)),
    }
}

pub(super) fn window_shapes(config: &AxiConfig) -> Vec<Window> {
    let shape = |window: &crate::Window| Window::shape(window.local().is_some());
    config.windows().iter().map(shape).collect()
}

ports! {
    struct AccessCheck(config: &AxiConfig) {
        /// The request to check
        input access: Access = Access::shape(),
        /// An atomic's read and write, which take its header from `access`
        input atomic: Option<AtomicSteps> = config.atomics().then(AtomicSteps::shape),
        /// Window #
        input windows as "window#": Vec<Window> = window_shapes(config),
        /// The checked request
        output command: Command = Command::shape(),
        /// With the command: its tag names a stream
        output streamed: Option<Signal> = config.orders_by_id().then(|| zeros(1)),
        /// A pulse, a clock after the command: AXI does not allow the access
        output malformed = 1,
        /// A pulse, a clock after the command: it lies outside the windows
        output refused = 1,
    }
}

/// The access that is being checked.
struct Check<'m> {
    m: &'m Module,
    start: Signal,
    header: Signal,
    address: Signal,
    burst: Signal,
    read: Signal,
    atomic: Signal,
    /// It is an atomic's write. Without the atomic unit there is none.
    stores: Option<Signal>,
}

pub(super) fn access_check(config: &Config) -> Block<AccessCheck> {
    let (own, path, config) = (Capabilities::of(config), DataPath::of(config), config.axi());
    let m = Module::new(
        "axi_access_check",
        "Refuses accesses that AXI does not allow with SLVERR, and those outside the windows with DECERR. An atomic \
         needs a window that allows both reading and writing.",
    )
    .latency("1 clock; the command holds until the next access");
    let io = m.ports(AccessCheck::shape(config));
    let atomics = config.atomics();
    // Without the atomic unit, the shape's zeros stand in for it.
    let (access, steps) = (io.access, io.atomic.unwrap_or(AtomicSteps::shape()));
    m.unused(access.header);

    let header = flit_of(access.header);
    let [read, flush, atomic] = [
        ("read", kind::READ),
        ("flush", kind::FLUSH),
        ("atomic", kind::ATOMIC),
    ]
    .map(|(name, kind)| m.wire(name, header.field(KIND).eq(kind)));
    let address = concat([header.field(ADDRESS), access.extension.field(UPPER_ADDRESS)]);
    let check = Check {
        m: &m,
        start: m.wire("start", access.valid | steps.loads | steps.stores),
        header,
        address: m.wire("address", address),
        burst: m.wire("burst", burst_type(header)),
        read,
        atomic,
        stores: io.atomic.map(|steps| steps.stores),
    };
    let burst = check.kept_burst(access.extension);
    let illegal = is_illegal(&m, access, path.byte_lane_bits(), atomics, own.wide);
    m.comment("An atomic's write inherits the failure of its read.");
    let inherits = m.wire("inherits", steps.stores & steps.load_status.field(IS_ERROR));
    let is_sound = m.wire("is_sound", !illegal & !flush & !inherits);
    let (performed, address) =
        check.place_in_a_window(&io.windows, is_sound, burst.address, config.address_width());
    let streamed = |_| check.keep("streamed", header.field(STREAMED) & !atomic & !flush);
    m.join(io.streamed.map(streamed), io.streamed);

    m.comment("The command");
    let pulse = |name: &str, value| m.delay(name, value).reset(0);
    let is_decerr = mux(inherits, steps.load_status.eq(DECERR), !illegal);
    let is_decerr = check
        .keep("is_decerr", is_decerr)
        .doc("If it is not performed");
    let was_flush = check.keep("flush", flush);
    let command = Command {
        burst: Burst { address, ..burst },
        handling: Handling {
            tag: check.keep("tag", header.field(TAG)),
            refusal: concat([is_decerr, !performed]),
            performed,
            posted: check.keep("posted", header.field(KIND).eq(kind::POSTED)),
            flush: was_flush,
            atomic: check.keep("atomic", atomic & atomics),
            wants_result: check.keep("wants_result", atomic & header.field(WANTS_RESULT)),
        },
        read: pulse("read", (access.valid & read) | steps.loads),
        write: pulse("write", (access.valid & !read) | steps.stores),
    };
    m.join(command, io.command);

    let counted = pulse("counted", (access.valid & !flush) | steps.loads);
    m.assign(io.malformed, pulse("malformed", counted & !is_decerr));
    m.assign(
        io.refused,
        pulse("refused", counted & is_decerr & !performed),
    );
    m.with(io)
}

impl Check<'_> {
    fn keep(&self, name: &str, value: Signal) -> Signal {
        self.m.capture(name, self.start, value)
    }

    fn kept_burst(&self, extension: Signal) -> Burst {
        let burst = Burst {
            address: self.address,
            size: self.header.field(SIZE),
            burst: self.burst,
            cache: extension.field(CACHE),
            prot: extension.field(PROT),
            qos: extension.field(QOS),
            len: self.header.field(LEN).gated(!self.atomic),
        };
        burst.map_named("", |name, field| self.keep(name, field))
    }

    /// Returns whether the access `is_sound` and a window allows it, and its local address of `bits` bits. `kept` is
    /// the partner's. The verdict has far to go, so a window leaves only two registers to combine.
    fn place_in_a_window(
        &self,
        windows: &[Window],
        is_sound: Signal,
        kept: Signal,
        bits: u32,
    ) -> (Signal, Signal) {
        let m = self.m;
        m.comment("No access leaves its page, so the windows need only that.");
        let (page, page_bits) = (
            m.wire("page", self.address.above(PAGE_BITS)),
            bits - PAGE_BITS,
        );
        let own_page = kept.slice(PAGE_BITS, page_bits);
        m.unused(kept);
        let translates = windows.iter().any(|window| window.shift.is_some());
        let decided = translates.then(|| m.forward("local_page", page_bits));
        let holds = |(index, window): (usize, &Window)| {
            let keep = |name: &str, value| self.keep(&format!("{name}{index}"), value);
            let local = window
                .shift
                .map(|shift| m.wire(&format!("local_page{index}"), shift.plus(page)));
            let permits =
                (window.readable | !(self.read | self.atomic)) & (window.writable | self.read);
            let mut holds = keep("may_hold", is_sound & permits & page.ge(window.first))
                & keep("not_above", !window.last.lt(page));
            let excess = local.unwrap_or(page).above(page_bits);
            if excess.width() > 0 {
                holds = holds & keep("fits", excess.eq(0));
            }
            if let Some((stores, loaded)) = self.stores.zip(decided) {
                // The windows may have changed since the atomic read, and its write must go nowhere else.
                let is_same = local.unwrap_or(page).low(page_bits).eq(loaded);
                holds = holds & keep("stays", !stores | is_same);
            }
            (
                holds,
                local.map_or(own_page, |local| keep("local_page", local.low(page_bits))),
            )
        };
        let (holders, pages): (Vec<_>, Vec<_>) = windows.iter().enumerate().map(holds).unzip();
        if let Some(decided) = decided {
            let lowest = m.wire("deciding_window", priority_grant(concat(holders.clone())));
            m.assign(decided, one_hot_mux(lowest.bits().into_iter().zip(pages)));
        }
        let address =
            concat([kept.low(PAGE_BITS), decided.unwrap_or(own_page)]).extend(ADDRESS_BITS);
        (m.wire("allowed", any(holders)), address)
    }
}
