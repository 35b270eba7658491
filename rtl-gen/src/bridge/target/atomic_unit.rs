//! Read, modify, write.

use super::atomic_arithmetic;
use crate::amba::axi4::RESP_BITS;
use crate::bridge::format::{FLIT_BITS, HEADER_BITS, RESULT_BITS};
use crate::link::DataPath;
use crate::rtl::{Block, Module, Signal, bundle, concat, ports};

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
    .latency("7 clocks from the old value to the write")
    .duty("Hold the header and the operands from `held_arrived`, and the beat from `loaded_valid`, until `held_over`.");
    let io = m.ports(AtomicUnit::shape(path));
    let (held, load) = (io.held, io.load);
    m.unused(concat([held.header, load.holds_beat]));
    let outcome = atomic_arithmetic::work_out(&m, path, held, load);
    m.assign(load.result, outcome.old);
    m.assign(io.store.value, outcome.new);
    m.assign(io.store.changes, outcome.changes);
    sequence(&m, io, outcome.is_ready);
    m.with(io)
}

fn sequence(m: &Module, io: AtomicUnit, stores: Signal) {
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
        .when(asking & io.drained, 1)
        .into_gates();
    m.assign(io.busy, busy);
    m.assign(io.lock.request, request);
    m.assign(
        io.steps.loads,
        pulse("loads", asking & request & io.lock.grant),
    );
    m.assign(io.steps.stores, stores);
    m.assign(
        io.steps.load_status,
        m.capture("status", io.load.valid, io.load.status),
    );
    m.assign(io.store.valid, stores);
    m.assign(io.held.over, io.progress.answered);
}
