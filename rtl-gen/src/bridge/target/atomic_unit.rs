//! Read, modify, write.

use crate::amba::axi4::RESP_BITS;
use crate::bridge::format::{
    ADDRESS, FLIT_BITS, HEADER_BITS, OPERATION, RESULT_BITS, SIZE, of_header, operation,
};
use crate::link::DataPath;
use crate::rtl::{Block, Module, Named, Signal, Width, bundle, concat, fields, mux, ports, select};

const HALF: Width = RESULT_BITS / 2;

// An atomic's data flit.
fields! {
    OPERAND = 63:0,
    EXPECTED = 127:64,
}

bundle! {
    struct AtomicLock {
        /// High from before an atomic's read until its write is complete
        request = 1,
        /// No other link's atomic is under way, so the read may start
        <- grant = 1,
    }
}

bundle! {
    /// The request, which waits in the parser.
    struct HeldAtomic {
        /// A pulse: an atomic has arrived whole
        arrived = 1,
        /// Its header
        header = HEADER_BITS,
        /// Its data flit
        operands = FLIT_BITS,
        /// A pulse: it has been answered, so the next request may come
        <- over = 1,
    }
}

bundle! {
    struct AtomicSteps {
        /// A pulse: read the old value
        loads = 1,
        /// A pulse: write the new one
        stores = 1,
        /// With `stores`: how the read ended
        load_status = RESP_BITS,
    }
}

bundle! {
    struct AtomicLoad(path: DataPath) {
        /// The response sender holds a beat, of whichever read
        holds_beat = 1,
        /// A pulse: the beat is the atomic's
        valid = 1,
        /// The beat
        data = path.bits(),
        /// Its status
        status = RESP_BITS,
        /// The old value in it, for the response
        <- result = RESULT_BITS,
    }
}

bundle! {
    struct AtomicStore {
        /// A pulse: the atomic's beat goes to W
        valid = 1,
        /// The new value. One of 32 bits fills both halves
        value = RESULT_BITS,
        /// Write it; otherwise the beat has no strobes
        changes = 1,
    }
}

bundle! {
    struct AtomicProgress {
        /// A pulse: the atomic's write is complete
        written = 1,
        /// A pulse: its response has gone
        answered = 1,
    }
}

ports! {
    struct AtomicUnit(path: DataPath) {
        /// The atomic
        input held: HeldAtomic = HeldAtomic::shape(),
        /// No earlier request waits for memory or for the link
        input drained = 1,
        /// The lock between links
        output lock: AtomicLock = AtomicLock::shape(),
        /// To the access check
        output steps as "": AtomicSteps = AtomicSteps::shape(),
        /// From memory
        input load as "loaded": AtomicLoad = AtomicLoad::shape(path),
        /// To memory
        output store: AtomicStore = AtomicStore::shape(),
        /// The end
        input progress as "": AtomicProgress = AtomicProgress::shape(),
        /// An atomic has arrived, and is not answered
        output busy = 1,
    }
}

pub(super) fn atomic_unit(path: DataPath) -> Block<AtomicUnit> {
    let m = Module::new(
        "axi_atomic_unit",
        "Performs one atomic at a time, as a read and a write that take the same paths as any other. It waits for \
         all earlier requests, and then for the lock.",
    )
    .latency("4 clocks from the old value to the write")
    .duty("Hold the header and the operands from `held_arrived` until `held_over`.");
    let io = m.ports(AtomicUnit::shape(path));
    let (held, load) = (io.held, io.load);
    m.unused(concat([held.header, load.holds_beat]));
    let [comparing, choosing] = sequence(&m, io);

    m.comment("The old value");
    let wide = m
        .wire("wide", of_header(held.header, SIZE).bit(0))
        .doc("64 bits, not 32");
    let word = m
        .wire(
            "word",
            of_header(held.header, ADDRESS).slice(2, path.byte_lane_bits() - 2),
        )
        .doc("Of 32 bits, in the beat");
    let words = load.data.chunks(HALF);
    let upper_words = Vec::from_iter(words.iter().copied().skip(1).step_by(2));
    let upper = select(word.above(1), &upper_words).gated(wide);
    let old = m.capture("old", load.valid, concat([select(word, &words), upper]));
    m.assign(load.result, old);

    let operands = Operands {
        code: of_header(held.header, OPERATION),
        wide,
        old,
        operand: held.operands.field(OPERAND),
        expected: held.operands.field(EXPECTED),
    };
    let new = operands.new_value(&m, comparing);
    let value = concat([new.low(HALF), mux(wide, new.above(HALF), new.low(HALF))]);
    m.assign(io.store.value, m.capture("value", choosing, value));
    let stays = operands.old_value_stays(&m, comparing);
    m.assign(io.store.changes, m.capture("changes", choosing, !stays));
    m.with(io)
}

/// Returns the pulses of the two clocks in which the new value is worked out.
fn sequence(m: &Module, io: AtomicUnit) -> [Signal; 2] {
    m.comment("Each step starts the next.");
    let pulse = |name: &str, value| m.delay(name, value).reset(0);
    let [busy, asking, request] = ["busy", "asking", "request"].map(|name| m.reg(name, 1).reset(0));
    request.doc("Never high while waiting for the link, whose cable may be out");
    m.update(busy)
        .when(io.held.arrived, 1)
        .when(io.progress.answered, 0);
    m.update(asking)
        .when(io.held.arrived, 1)
        .when(request & io.lock.grant, 0);
    m.update(request)
        .when(io.progress.written, 0)
        .when(asking & io.drained, 1);
    m.assign(io.busy, busy);
    m.assign(io.lock.request, request);
    m.assign(
        io.steps.loads,
        pulse("loads", asking & request & io.lock.grant),
    );
    let comparing = pulse("comparing", io.load.valid);
    let choosing = pulse("choosing", comparing);
    let stores = pulse("stores", choosing);
    m.assign(io.steps.stores, stores);
    m.assign(
        io.steps.load_status,
        m.capture("status", io.load.valid, io.load.status),
    );
    m.assign(io.store.valid, stores);
    m.assign(io.held.over, io.progress.answered);
    [comparing, choosing]
}

#[derive(Clone, Copy)]
struct Operands {
    code: Signal,
    wide: Signal,
    old: Signal,
    operand: Signal,
    expected: Signal,
}

impl Operands {
    fn is(self, operation: Named) -> Signal {
        self.code.eq(operation)
    }

    /// Good from the clock after `comparing`.
    fn new_value(self, m: &Module, comparing: Signal) -> Signal {
        m.comment("Two bits choose among and, or, xor and the operand, so that each bit's function is one LUT.");
        let Self { old, operand, .. } = self;
        let [and, or, xor] =
            [operation::AND, operation::OR, operation::XOR].map(|code| self.is(code));
        let function = m.delay("function", concat([and | xor, or | xor]));
        let bitwise = select(
            function,
            &[operand, old & operand, old | operand, old ^ operand],
        );
        let adds = m.delay("adds", self.is(operation::ADD));
        m.capture("new_value", comparing, mux(adds, old + operand, bitwise))
    }

    /// Good from the clock after `comparing`.
    fn old_value_stays(self, m: &Module, comparing: Signal) -> Signal {
        m.comment("Comparisons are made by halves. A signed one is the unsigned one, reversed if the signs differ.");
        let Self {
            wide,
            old,
            operand,
            expected,
            ..
        } = self;
        let by_halves = |name: &str, value: Signal, compare: fn(Signal, Signal) -> Signal| {
            [("low", 0), ("high", HALF)].map(|(half, from)| {
                let holds = compare(value.slice(from, HALF), old.slice(from, HALF));
                m.capture(&format!("{half}_{name}"), comparing, holds)
            })
        };
        let [low_below, high_below] = by_halves("below", operand, Signal::lt);
        let [low_same, high_same] = by_halves("same", operand, Signal::eq);
        let [low_matches, high_matches] = by_halves("matches", expected, Signal::eq);
        let below = m.wire("below", mux(wide & !high_same, high_below, low_below));
        let same = m.wire("same", low_same & (high_same | !wide));
        let matches = m.wire("as_expected", low_matches & (high_matches | !wide));

        let (signed_min, signed_max) = (
            self.is(operation::SIGNED_MIN),
            self.is(operation::SIGNED_MAX),
        );
        let differ = old ^ operand;
        let signs_differ = m.wire(
            "signs_differ",
            mux(wide, differ.msb(), differ.bit(HALF - 1)),
        );
        let reversed = m.delay("reversed", (signed_min | signed_max) & signs_differ);
        let smaller = m.wire("smaller", below ^ reversed);
        let minimum = m.delay("minimum", signed_min | self.is(operation::UNSIGNED_MIN));
        let maximum = m.delay("maximum", signed_max | self.is(operation::UNSIGNED_MAX));
        let compares = m.delay("compares", self.is(operation::COMPARE_AND_SWAP));
        (minimum & !smaller) | (maximum & (smaller | same)) | (compares & !matches)
    }
}
