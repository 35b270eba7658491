//! Chooses what each flit time carries.

use crate::blocks::{arbiter, encode, priority_grant};
use crate::config::MAX_WEIGHT;
use crate::link::bundles::Credits;
use crate::link::format::header::{CREDIT_VC, CREDITS, KIND, LENGTH, LINK, VC};
use crate::link::format::kind;
use crate::link::{DataPath, rows};
use crate::rtl::{
    Block, Module, Signal, Width, bits_for, bundle, concat, lit, mux, one_hot_mux, ones, pack,
    ports, zeros,
};
use crate::{Arbitration, Config};

pub(crate) const WEIGHT_BITS: Width = bits_for(MAX_WEIGHT);

/// The shape of the weights, if the arbitration has any.
pub(super) fn weights(config: &Config) -> Option<Signal> {
    (config.arbitration() == Arbitration::Weighted).then(|| zeros(config.vcs() * WEIGHT_BITS))
}

/// A narrow link counts the flits that it sends one by one, and a wide one by the packet.
pub(crate) fn flit_count_bits(path: DataPath) -> Width {
    if path.is_wide() { LENGTH.width } else { 1 }
}

bundle! {
    /// What only a wide link needs.
    struct Rows(config: &Config) {
        /// The flits in the last beat of each ready packet, VC 0 lowest
        tails = config.vcs() * config.row_flits(),
        /// With `read`: the beat's flits that are payload
        <- read_flits = config.row_flits(),
        /// The flits of a packet that has started, or zero
        <- flits as "flits_started" = LENGTH.width,
        /// The fresh beat is its packet's last, and full
        <- fills as "fresh_fills" = 1,
        /// Its end takes the whole of the next row
        <- spills as "fresh_spills" = 1,
    }
}

ports! {
    struct Scheduler(config: &Config) {
        /// Asks for a flit
        input tick = 1,
        /// With `tick`: a packet may start
        input may_start = 1,
        /// The packets in each VC's turn, VC 0 lowest
        input weights: Option<Signal> = weights(config),
        /// The VCs on which a whole packet waits, and has credits
        input ready = config.vcs(),
        /// Those packets' beats after the first, VC 0 lowest
        input lengths = config.vcs() * LENGTH.width,
        /// Those of them that have any
        input is_long = config.vcs(),
        /// The VC whose packet is taken
        output start = config.vcs(),
        /// The VC whose next flit is fetched
        output read = config.vcs(),
        /// `read`, a clock early
        output will_read: Option<Signal> = (config.row_flits() == 1).then(|| zeros(config.vcs())),
        /// The VC whose packet has started, and has more to be read
        output in_progress: Option<Signal> = (config.row_flits() == 1 && config.user_clock()).then(|| zeros(config.vcs())),
        /// A header is built. It takes the offer of credits
        output read_header = 1,
        /// That header starts a VC's packet
        output packet_started = 1,
        /// A header's bits from `length` to `vc`, or zero
        output fresh_fields = LINK.width - LENGTH.low,
        /// There is a flit
        output fresh_valid = 1,
        /// Payload follows it
        output fresh_continues = 1,
        input rows as "": Option<Rows> = (config.row_flits() > 1).then(|| Rows::shape(config)),
        /// Credits that wait for a header
        input offer: Credits = Credits::shape(),
    }
}

/// The packet that is being read.
#[derive(Clone, Copy)]
struct Turn {
    open: Signal,
    busy: Signal,
    remaining: Signal,
    current: Signal,
    plan: Option<Plan>,
}

/// Where it lies in a wide link's rows.
#[derive(Clone, Copy)]
struct Plan {
    tail: Signal,
    spills: Signal,
    /// The next tick belongs to a spill, if not to a beat.
    will_spill: Signal,
}

pub(super) fn scheduler(config: &Config) -> Block<Scheduler> {
    let lead = DataPath::of(config).fresh_lead();
    let m = Module::new(
        "scheduler",
        "Starts a packet on a ready VC, or else a credit packet, and builds the link's part of its header. A packet that \
         has started gets every tick until it ends.",
    )
    .latency(format!("from `tick`: 1 clock to `start`, 2 to `read` and {lead} to `fresh_*`"));
    let io = m.ports(Scheduler::shape(config));
    let turn = arbitrate(&m, config, io);
    build_header(&m, io, turn, lead);
    sends_one_at_a_time(&m, io, turn);
    m.with(io)
}

fn arbitrate(m: &Module, config: &Config, io: Scheduler) -> Turn {
    m.comment("Clock 1: arbitration");
    let open = m
        .reg("open", 1)
        .reset(0)
        .doc("A packet may start in this clock");
    let start = m.forward("granted", config.vcs());
    m.assign(start, grant(m, config, io, open, start).gated(open));
    m.assign(io.start, start);

    let busy = m.reg("busy", 1).reset(0).doc("Payload is still to be read");
    let remaining = m.reg("remaining", LENGTH.width).reset(0);
    let tick = m.delay("tick", io.tick).reset(0);
    let continues = m.wire("continues", busy & tick);
    let stays_busy = m.wire(
        "stays_busy",
        (start & io.is_long).any() | busy & !(continues & remaining.eq(1)),
    );
    let length = one_hot_mux(
        start
            .bits()
            .into_iter()
            .zip(io.lengths.chunks(LENGTH.width)),
    );
    m.next(busy, stays_busy);
    let plan = io
        .rows
        .map(|rows| plan_rows(m, rows.tails, start, tick & !busy));
    let will_spill = plan.map_or(zeros(1), |plan| plan.will_spill);
    m.next(open, io.tick & io.may_start & !stays_busy & !will_spill);
    m.next(
        remaining,
        mux(
            busy,
            remaining.minus(continues),
            m.wire("granted_length", length),
        ),
    );
    let current = m.capture("current", !busy, start);
    m.join(io.in_progress.map(|_| current.gated(busy)), io.in_progress);
    let will_read = start | current.gated(continues);
    m.join(io.will_read.map(|_| will_read), io.will_read);
    m.registered(io.read, io.will_read.unwrap_or(will_read))
        .reset(0);
    Turn {
        open,
        busy,
        remaining,
        current,
        plan,
    }
}

/// `between_packets` is a tick that no beat of an earlier packet needs.
fn plan_rows(m: &Module, tails: Signal, start: Signal, between_packets: Signal) -> Plan {
    m.comment("The pipeline cannot stall, so follow the headers' offsets here, and leave a tick free for each spill.");
    let between_packets = m.wire("between_packets", between_packets);
    let flits = tails.width() / start.width();
    let granted = one_hot_mux(start.bits().into_iter().zip(tails.chunks(flits)));
    let granted = m.wire("granted_tail", granted);
    let tail = m.capture("tail", between_packets, granted).reset(0);
    let offset = m.reg("offset", flits.ilog2()).reset(0);
    let overhang = rows::overhang(m, tail, offset);
    let next_offset = m.wire("next_offset", rows::count(overhang));
    m.update(offset).when(between_packets, next_offset);
    let spills = overhang.msb();
    let will_spill = mux(between_packets, granted.msb() & next_offset.all(), spills);
    Plan {
        tail,
        spills,
        will_spill: m.wire("will_spill", will_spill),
    }
}

fn describe_rows(m: &Module, io: Scheduler, turn: Turn, length: Signal, lead: u32) {
    let Some((to, Plan { tail, spills, .. })) = io.rows.zip(turn.plan) else {
        return;
    };
    m.assign(to.read_flits, mux(turn.busy, ones(tail.width()), tail));
    let has_started = m.delay("has_started", io.packet_started).reset(0);
    m.assign(to.flits, m.delay("flits", length + 1).gated(has_started));
    let ends = m.wire("reads_last_beat", io.read.any() & !turn.busy);
    let late = |name: &str, value: Signal| m.delay_line(name, ends & value, lead - 2);
    m.assign(to.fills, late("fills", tail.msb()));
    m.assign(to.spills, late("spills", spills));
}

/// The payload flits of the packet whose header is built.
fn payload_flits(m: &Module, turn: Turn) -> Signal {
    turn.plan.map_or(turn.remaining, |Plan { tail, .. }| {
        let whole_beats = m.wire("whole_beats", turn.remaining.plus(tail.msb()));
        m.unused(whole_beats);
        let flits = concat([rows::count(tail), whole_beats]);
        m.wire("length", flits.low(LENGTH.width))
    })
}

fn grant(m: &Module, config: &Config, io: Scheduler, open: Signal, start: Signal) -> Signal {
    if config.arbitration() == Arbitration::Priority {
        return priority_grant(io.ready);
    }
    // Of two VCs, only serving the first changes the line, and that one wins if it asks. So the line need not wait for the grant.
    let may_win = match config.vcs() {
        2 => io.ready.gated(open),
        _ => start,
    };
    let served = io.weights.map_or(may_win, |weights| {
        let counts = counts_in_turn(m, config, io, start);
        may_win & counts & ends_turn(m, config, weights, start & counts)
    });
    let turns = m.instance("turns", arbiter(config.vcs()));
    m.assign(turns.requests, io.ready);
    m.assign(turns.served, served);
    turns.grant
}

/// The VCs whose next packet counts towards their turn. On a wide link, one of one beat after a longer one does not.
/// Two VCs that each alternate the two kinds would otherwise send two long ones and then two short ones, in a row each.
/// This way every short one follows a long one, and fills the rest of its row.
fn counts_in_turn(m: &Module, config: &Config, io: Scheduler, start: Signal) -> Signal {
    if io.rows.is_none() {
        return ones(config.vcs());
    }
    let was_long = m.reg("was_long", config.vcs()).reset(0);
    m.next(was_long, start & io.is_long | !start & was_long);
    io.is_long | !was_long
}

/// The VCs whose next packet is the last of their turn.
fn ends_turn(m: &Module, config: &Config, weights: Signal, counted: Signal) -> Signal {
    m.comment("The counters lie by the weights, across the chip, so they count a clock late.");
    let weights = m.delay("late_weights", weights);
    let counted = m.delay("counted", counted).reset(0);
    let weights = weights
        .chunks(WEIGHT_BITS)
        .into_iter()
        .zip(config.weights());
    concat(weights.zip(0..).map(|((weight, first_weight), vc)| {
        let left = m
            .reg(&format!("vc{vc}_left_in_turn"), WEIGHT_BITS)
            .reset(first_weight);
        let last = !left.reaches(2);
        m.update(left)
            .when(counted.bit(vc), mux(last, weight, left - 1));
        mux(
            counted.bit(vc),
            mux(last, !weight.reaches(2), left.eq(2)),
            last,
        )
    }))
}

fn build_header(m: &Module, io: Scheduler, turn: Turn, lead: u32) {
    m.comment("Clock 2: the header");
    let (reading, offer) = (m.wire("reading", io.read.any()), io.offer);
    let opened = m.delay("opened", turn.open).reset(0);
    let is_credit = m.wire("is_credit", opened & !reading & offer.valid);
    let length = payload_flits(m, turn);
    describe_rows(m, io, turn, length, lead);
    let fields = [
        VC.is(encode(io.read).extend(VC.width)),
        CREDIT_VC.is(offer.vc.gated(offer.valid)),
        CREDITS.is(offer.count.gated(offer.valid)),
        KIND.is(mux(
            reading,
            kind::PACKET,
            lit(KIND.width, kind::CREDIT).gated(offer.valid),
        )),
        LENGTH.is(length),
    ];
    let fields = pack(LINK.width, fields).above(LENGTH.low);
    let fields = match io.rows {
        Some(_) => m.delay("early_fields", fields.gated(opened)),
        None => fields.gated(opened),
    };
    m.registered(io.fresh_fields, fields);
    m.assign(io.read_header, opened);
    m.assign(io.packet_started, opened & reading);
    m.assign(
        io.fresh_valid,
        m.delay_line("valid", reading | is_credit, lead - 2),
    );
    m.assign(
        io.fresh_continues,
        m.delay_line("payload_follows", turn.busy & reading, lead - 2),
    );
}

fn sends_one_at_a_time(m: &Module, Scheduler { start, ready, .. }: Scheduler, turn: Turn) {
    let current = turn.current;
    m.ensure(
        "starts_one_ready_vc",
        (start & (start - 1)).eq(0) & (start & !ready).eq(0),
    );
    m.ensure(
        "finishes_each_packet_first",
        turn.busy.implies(
            !turn.open & turn.remaining.any() & current.any() & (current & (current - 1)).eq(0),
        ),
    );
}
