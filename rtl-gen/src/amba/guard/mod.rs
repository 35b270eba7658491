//! Shields a manager from a subordinate that stops answering.
//!
//! Reads and writes each have a register stage, a watchdog, and a way to make up answers. What has entered the
//! stage is *committed*: it stays on offer, and the subordinate's answer to it is awaited, however long that takes.

mod reads;
mod watchdog;
mod writes;

use super::axi4::Axi4;
use super::channel::ensure_handshake;
use crate::rtl::{Block, Bundle, Module, Signal, Stream, Width, bundle, ports};

/// The bursts that a manager with several IDs may have open on each, in each direction.
pub(crate) const OPEN_PER_ID: u32 = 32;

const HOW_IT_WORKS: &str = "\
Stands between a manager and a subordinate, and gives up on the reads, or on the writes, when the oldest has made no \
progress for too long. It then answers all that the manager has open in that direction, and all that follows, with \
SLVERR. Towards the subordinate every offer stands, a write that has begun is finished with beats that have no \
strobes, and late answers are dropped. Once the last has come, accesses pass again.";

bundle! {
    /// How a guard's subordinate fares.
    struct Lapse {
        /// A pulse: the guard gives up on reads or on writes
        expired = 1,
        /// The subordinate has not finished the accesses that were given up
        stalled = 1,
    }
}

impl Lapse {
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            expired: self.expired | other.expired,
            stalled: self.stalled | other.stalled,
        }
    }
}

ports! {
    struct Guard(id_width: Width, data_bits: Width) {
        /// The manager
        input manager as "s_axi": Axi4 = Axi4::shape(id_width, data_bits),
        /// The subordinate
        output subordinate as "m_axi": Axi4 = Axi4::shape(id_width, data_bits),
        /// Another manager holds the subordinate up, so this clock does not count
        input excused = 1,
        /// What software should know
        output lapse as "": Lapse = Lapse::shape(),
    }
}

/// What a guard stands in.
#[derive(Clone, Copy)]
pub(crate) struct GuardedBus {
    pub data_bits: Width,
    /// A write's address takes no clock of its own.
    pub gapless: bool,
}

/// The subordinate may leave `clocks` idle, which is at least 1.
pub(crate) fn guard(id_width: Width, bus: GuardedBus, clocks: u32) -> Block<Guard> {
    guard_by_id(id_width, 0, bus, clocks)
}

/// The same for a manager whose IDs differ in their low `id_bits`.
pub(crate) fn guard_by_id(
    id_width: Width,
    id_bits: Width,
    bus: GuardedBus,
    clocks: u32,
) -> Block<Guard> {
    let GuardedBus { data_bits, gapless } = bus;
    let write_clocks = if gapless { "n" } else { "n + 1" };
    let (name, ids) = match id_bits {
        0 => ("axi_guard", "one ID".to_owned()),
        _ => (
            "axi_guard_by_id",
            format!(
                "IDs below {}, each with at most {OPEN_PER_ID} bursts of up to 16 beats open",
                1 << id_bits
            ),
        ),
    };
    let m = Module::new(format!("{name}_id{id_width}"), HOW_IT_WORKS)
        .latency(format!(
            "1 clock on AR, AW and W, and none on R and B; a write of n beats takes {write_clocks}"
        ))
        .duty(format!(
            "Use {ids}, and offer AW without waiting for WREADY."
        ));
    let io = m.ports(Guard::shape(id_width, data_bits));
    let (manager, subordinate) = (io.manager, io.subordinate);
    let [read_watchdog, write_watchdog] = ["read_watchdog", "write_watchdog"]
        .map(|name| *m.instance(name, watchdog::watchdog(clocks, id_bits)));
    reads::guard_reads(&m, manager.reads, subordinate.reads, read_watchdog);
    let starved = writes::guard_writes(
        &m,
        manager.writes,
        subordinate.writes,
        write_watchdog,
        gapless,
    );

    m.comment("A subordinate may serve one burst at a time, so whatever holds it up excuses both directions.");
    let excused = io.excused | starved | refuses_an_answer(subordinate);
    let excused = m.delay("excused", excused).reset(0);
    m.assign(read_watchdog.excused, excused);
    m.assign(write_watchdog.excused, excused);
    let expires = read_watchdog.expires | write_watchdog.expires;
    m.registered(io.lapse.expired, expires).reset(0);
    m.assign(io.lapse.stalled, read_watchdog.cut | write_watchdog.cut);

    ensure_handshake(&m, "ar", subordinate.reads.ar);
    ensure_handshake(&m, "aw", subordinate.writes.aw);
    ensure_handshake(&m, "w", subordinate.writes.w);
    m.cover("gives_up", io.lapse.expired);
    m.with(io)
}

/// Whether the manager of `port` leaves R or B waiting.
pub(crate) fn refuses_an_answer(port: Axi4) -> Signal {
    let (r, b) = (port.reads.r, port.writes.b);
    (r.valid & !r.ready) | (b.valid & !b.ready)
}

/// Whether [`commit`] may load the register that drives `sink`.
fn is_free<P: Bundle>(sink: Stream<P>) -> Signal {
    !sink.valid | sink.ready
}

/// Drives `sink` from a register, which takes `payload` at `load`.
fn commit<P: Bundle + Copy>(m: &Module, name: &str, load: Signal, payload: P, sink: Stream<P>) {
    let load = m.wire(&format!("{name}_commits"), load);
    let valid = m.reg(&format!("{name}_valid"), 1).reset(0);
    m.update(valid).when(load, 1).when(sink.ready, 0);
    m.assign(sink.valid, valid);
    let free = m.wire(&format!("{name}_loads"), is_free(sink));
    m.join(
        payload.map_named(name, |name, field| m.capture(name, free, field)),
        sink.payload,
    );
}
