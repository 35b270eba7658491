//! Flushes and atomics that are started through registers, and the flush before a doorbell.

use crate::AxiConfig;
use crate::amba::axi4::{
    ADDRESS_BITS, Address, CACHE_MODIFIABLE, INCR, IS_ERROR, LEN_BITS, NON_SECURE_DATA, OKAY,
    RESP_BITS, WriteData, Writes,
};
use crate::bridge::DOORBELLS;
use crate::bridge::format::{RESULT_BITS, USER_OPERATION, UserSignals, operation};
use crate::link::DataPath;
use crate::rtl::{Block, Module, Signal, Stream, bundle, concat, lit, mux, ones, ports, zeros};

bundle! {
    struct Operation {
        /// An atomic's address at the partner
        address = ADDRESS_BITS,
        /// Its operand
        operand = RESULT_BITS,
        /// The value to compare with
        expected = RESULT_BITS,
        /// A pulse: the code of a flush or an atomic to perform
        start = USER_OPERATION.width,
        /// With `start`: it has 64 bits
        wide = 1,
        /// It has not ended
        <- busy = 1,
        /// A pulse: it ends
        <- done = 1,
        /// How it ended
        <- resp = RESP_BITS,
        /// An atomic's old value
        <- result = RESULT_BITS,
    }
}

bundle! {
    struct Rings {
        /// A pulse for each doorbell to ring
        ring = DOORBELLS,
        /// A ring has neither been sent nor failed
        <- busy = 1,
        /// A pulse: one has failed
        <- failed = 1,
        /// Those whose flush has succeeded
        <- flushed: Stream = Stream::words(DOORBELLS),
        /// They can be sent
        possible = 1,
    }
}

ports! {
    struct Operator(config: &AxiConfig, path: DataPath) {
        /// Flushes and atomics
        input operation as "op": Option<Operation> = config.operations().then(Operation::shape),
        /// Doorbells
        input rings: Option<Rings> = config.doorbells().then(Rings::shape),
        /// Its writes, with ID 1 for a doorbell's flush
        output m_axi: Writes = Writes::shape(1, path.bits()),
        /// What they are
        output m_axi_user as "m_axi": UserSignals = UserSignals::shape(),
    }
}

/// What wants a write.
#[derive(Clone, Copy)]
struct Wish {
    waiting: Signal,
    code: Signal,
    wide: Signal,
}

pub(super) fn operator(config: &AxiConfig, path: DataPath) -> Block<Operator> {
    let m = Module::new(
        "axi_operator",
        "Performs flushes and atomics for software, one at a time. A doorbell gets a flush too, and is passed on only if \
         that succeeds.",
    )
    .latency("2 clocks from a start to AW")
    .duty("Hold an operation's address and operands while it is busy.");
    let io = m.ports(Operator::shape(config, path));
    let Writes { aw, w, b } = io.m_axi;
    m.unused(concat([b.id, b.resp, io.m_axi_user.buser]));

    let [open, for_ring, address_due, data_due] =
        ["open", "for_ring", "address_due", "data_due"].map(|name| m.reg(name, 1).reset(0));
    let idle = Wish {
        waiting: zeros(1),
        code: lit(USER_OPERATION.width, operation::FLUSH),
        wide: zeros(1),
    };
    let wish = io
        .operation
        .map_or(idle, |it| follow_operation(&m, io, it, b.valid & !for_ring));
    let may_flush = !open & !wish.waiting;
    let flushes = io.rings.map_or(zeros(1), |it| {
        follow_rings(&m, it, may_flush, b.valid & for_ring, b.resp)
    });

    m.comment("The write");
    let begins = m.wire("begins", !open & wish.waiting | flushes);
    m.update(open).when(begins, 1).when(b.valid, 0);
    m.update(for_ring).when(begins, flushes);
    m.update(address_due).when(begins, 1).when(aw.ready, 0);
    m.update(data_due).when(begins, 1).when(w.ready, 0);

    // Without operations, the shape's zeros stand in for their registers.
    let numbers = io.operation.unwrap_or(Operation::shape());
    let burst = Address {
        id: for_ring,
        addr: numbers.address,
        len: zeros(LEN_BITS),
        size: concat([wish.wide, lit(2, 1)]),
        burst: lit(2, INCR),
        lock: zeros(1),
        cache: lit(4, CACHE_MODIFIABLE),
        prot: lit(3, NON_SECURE_DATA),
        qos: zeros(4),
    };
    let beat = WriteData {
        data: concat([numbers.operand, numbers.expected]).extend(path.bits()),
        strb: ones(path.byte_lanes()),
        last: ones(1),
    };
    m.join(burst, aw.payload);
    m.join(beat, w.payload);
    m.assign(
        io.m_axi_user.awuser,
        concat([mux(for_ring, idle.code, wish.code), ones(1)]),
    );
    m.assign(aw.valid, address_due);
    m.assign(w.valid, data_due);
    m.assign(b.ready, 1);
    m.with(io)
}

fn follow_operation(m: &Module, io: Operator, operation: Operation, answered: Signal) -> Wish {
    m.comment("The operation");
    let busy = m.reg("busy", 1).reset(0);
    let starts = m.wire("starts", !busy & operation.start.any());
    m.update(busy).when(starts, 1).when(answered, 0);
    let resp = m.reg("resp", RESP_BITS).reset(OKAY);
    m.update(resp)
        .when(starts, OKAY)
        .when(answered, io.m_axi.b.resp);
    m.assign(operation.busy, busy);
    m.assign(operation.done, answered);
    m.assign(operation.resp, resp);
    m.assign(
        operation.result,
        m.capture("result", answered, io.m_axi_user.buser).reset(0),
    );
    Wish {
        waiting: busy,
        code: m.capture("code", starts, operation.start).reset(0),
        wide: m.capture("wide", starts, operation.wide).reset(0),
    }
}

/// Returns the pulse with which a flush begins.
fn follow_rings(
    m: &Module,
    rings: Rings,
    may_flush: Signal,
    answered: Signal,
    resp: Signal,
) -> Signal {
    m.comment(
        "A flush covers only the writes before it, so rings that come later wait for the next.",
    );
    let wanted = m.reg("wanted", DOORBELLS).reset(0);
    let [covering, offering] = ["covering", "offering"].map(|name| m.reg(name, 1).reset(0));
    let flushes = m.wire("flushes", may_flush & wanted.any() & !covering);
    m.next(wanted, wanted.gated(!flushes) | rings.ring);

    let is_refused = answered & resp.field(IS_ERROR);
    let fails = m.wire(
        "fails",
        is_refused | offering & !rings.possible & !rings.flushed.ready,
    );
    let ends = m.wire("ring_ends", fails | rings.flushed.moves());
    m.update(covering).when(flushes, 1).when(ends, 0);
    m.update(offering).when(ends, 0).when(answered, 1);
    m.assign(rings.flushed.data, m.capture("covered", flushes, wanted));
    m.assign(rings.flushed.valid, offering);
    m.assign(rings.busy, covering | wanted.any());
    m.assign(rings.failed, fails);
    flushes
}
