//! Decides whether an access may reach `m_axi`.

use super::atomic_unit::AtomicSteps;
use super::command::{Burst, Command, Handling};
use super::request_parser::Access;
use crate::amba::axi4::{
    ADDRESS_BITS, DECERR, FIXED, INCR, IS_ERROR, OKAY, PAGE_BITS, PAGE_NUMBER_BITS, RESP_BITS,
    SLVERR, WRAP,
};
use crate::amba::lanes::{size_at_most, within};
use crate::blocks::priority_grant;
use crate::bridge::capabilities::Capabilities;
use crate::bridge::format::{
    ADDRESS, BURST, CACHE, KIND, LEN, OPERATION, PROT, QOS, SIZE, STREAMED, TAG, UPPER_ADDRESS,
    WANTS_RESULT, flit_of, kind, operation, recode_write_burst,
};
use crate::link::DataPath;
use crate::rtl::{
    Block, Bundle, Module, Signal, Width, any, bundle, concat, lit, mux, named, one_hot_mux, ports,
    zeros,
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
    let of_write = mux(atomic, INCR, recode_write_burst(header.field(BURST)));
    let check = Check {
        m: &m,
        start: m.wire("start", access.valid | steps.loads | steps.stores),
        header,
        address: m.wire("address", address),
        burst: m.wire("burst", mux(read, header.field(BURST), of_write)),
        read,
        atomic,
        stores: io.atomic.map(|steps| steps.stores),
    };
    let burst = check.kept_burst(access.extension);
    let (allowed, address) =
        check.place_in_a_window(&io.windows, burst.address, config.address_width());
    let illegal = check.is_illegal(path.byte_lane_bits(), atomics, own.wide);
    let streamed = |_| check.keep("streamed", header.field(STREAMED) & !atomic & !flush);
    m.join(io.streamed.map(streamed), io.streamed);

    m.comment("The command. An atomic's write inherits the status of its read.");
    let pulse = |name: &str, value| m.delay(name, value).reset(0);
    let inherited = match io.atomic {
        Some(steps) => check.keep("load_status", steps.load_status.gated(steps.stores)),
        None => zeros(RESP_BITS),
    };
    let own_refusal = mux(illegal, SLVERR, mux(allowed, lit(RESP_BITS, OKAY), DECERR));
    let was_flush = check.keep("flush", flush);
    let command = Command {
        burst: Burst { address, ..burst },
        handling: Handling {
            tag: check.keep("tag", header.field(TAG)),
            refusal: m.wire("own_refusal", own_refusal) | inherited,
            performed: allowed & !illegal & !was_flush & !inherited.field(IS_ERROR),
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
    m.assign(io.malformed, pulse("malformed", counted & illegal));
    m.assign(io.refused, pulse("refused", counted & !illegal & !allowed));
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

    /// Returns whether a window allows the access, and its local address of `bits` bits. `kept` is the partner's.
    fn place_in_a_window(&self, windows: &[Window], kept: Signal, bits: u32) -> (Signal, Signal) {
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
            let mut holds = keep("permits", permits)
                & keep("not_below", page.ge(window.first))
                & keep("not_above", page.le(window.last));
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

    fn is_illegal(&self, lane_bits: Width, atomics: bool, takes_wide_beats: bool) -> Signal {
        let Self {
            m,
            header,
            address,
            burst,
            ..
        } = *self;
        m.comment("What AXI forbids. Only a burst that starts in the last 16 beats of a page can leave it.");
        let (mut size, len) = (header.field(SIZE), header.field(LEN));
        if takes_wide_beats {
            let is_wide_beat = burst.eq(INCR) & size.le(named("WIDEST_SIZE", 6));
            size = m.wire(
                "flit_size",
                mux(is_wide_beat, size_at_most(size, lane_bits), size),
            );
        }
        let span = LEN.width + lane_bits;
        let end = m.wire(
            "last_beat",
            address.low(span).extend(span + 1) + (len.extend(span + 1) << size),
        );
        m.unused(end);
        let near_page_end = m.wire("near_page_end", address.slice(span, PAGE_BITS - span).all());
        let crosses = self.keep("crosses", burst.eq(INCR) & near_page_end & end.msb());

        let too_wide = m.wire(
            "too_wide",
            any((lane_bits + 1..8).map(|wide| size.eq(wide))),
        );
        let aligned = m.wire(
            "aligned",
            (address.low(lane_bits) & within(size, lane_bits)).eq(0),
        );
        let wraps_well = aligned & any([2, 4, 8, 16].map(|beats| len.eq(beats - 1)));
        let wraps_well = m.wire("wraps_well", wraps_well);
        let legal_burst = burst.eq(INCR) | burst.eq(FIXED) | (burst.eq(WRAP) & wraps_well);
        let legal_burst = m.wire("legal_burst", legal_burst);
        let known = any(operation::ATOMICS.map(|known| header.field(OPERATION).eq(known)));
        let whole_word = size.eq(named("SIZE_32_BITS", 2)) | size.eq(named("SIZE_64_BITS", 3));
        let legal_atomic = m.wire(
            "legal_atomic",
            known & aligned & len.eq(0) & whole_word & atomics,
        );
        let misshapen = self.keep(
            "misshapen",
            too_wide | !legal_burst | (self.atomic & !legal_atomic),
        );
        m.wire("illegal", crosses | misshapen)
    }
}
