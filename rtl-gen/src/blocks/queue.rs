//! FIFOs of records, whose fields come out as named wires.

use super::{Fifo, block_fifo, fifo};
use crate::rtl::{Block, Bundle, Module, Signal, Stream, Width, bits_for, concat, lit, ports};

/// The depth of one LUT RAM. Deeper queues go into block RAM.
pub(crate) const SHALLOW: u32 = 16;
/// How many more words fit once `room` is due to fall.
const SPARE: u32 = 8;

/// [`fifo`] or [`block_fifo`].
type Storage = fn(Width, u32) -> Block<Fifo>;

/// Passes `input` through a FIFO, and drives its `ready`.
pub(crate) fn buffered<R: Bundle + Copy>(
    m: &Module,
    name: &str,
    storage: Storage,
    depth: u32,
    input: Stream<R>,
) -> Stream<R> {
    let (ready, output) = store(m, name, storage, depth, input.valid, input.payload);
    m.assign(input.ready, ready);
    output
}

/// A FIFO that is filled without a handshake. The writer watches `room`, which falls early enough for a
/// pipeline of registers in between.
#[derive(Clone, Copy)]
pub(crate) struct Queue<R> {
    pub head: Stream<R>,
    pub room: Signal,
    /// Low from the clock after a push until a few after the last pop.
    pub empty: Signal,
}

pub(crate) fn queue<R: Bundle + Copy>(
    m: &Module,
    name: &str,
    depth: u32,
    push: Signal,
    record: R,
) -> Queue<R> {
    let head = unmetered_queue(m, name, depth, push, record);
    let level = m.instance(&format!("{name}_level"), fifo_level(depth));
    m.assign(level.push, push);
    m.assign(level.pop, head.moves());
    let (room, empty) = (level.room, level.empty);
    m.unused(concat([room, empty]));
    Queue { head, room, empty }
}

/// For a writer that knows by other means that there is room.
pub(crate) fn unmetered_queue<R: Bundle + Copy>(
    m: &Module,
    name: &str,
    depth: u32,
    push: Signal,
    record: R,
) -> Stream<R> {
    let storage = if depth > SHALLOW { block_fifo } else { fifo };
    let (ready, head) = store(m, name, storage, depth, push, record);
    m.unused(ready);
    head
}

/// Returns whether the FIFO can take a record, and its output.
fn store<R: Bundle + Copy>(
    m: &Module,
    name: &str,
    storage: Storage,
    depth: u32,
    push: Signal,
    record: R,
) -> (Signal, Stream<R>) {
    let word = record.word();
    let fifo = m.instance(name, storage(word.width(), depth));
    m.assign(fifo.input.data, word);
    m.assign(fifo.input.valid, push);
    let head = record
        .unpack(fifo.output.data)
        .map_named(name, |name, field| m.wire(name, field));
    (fifo.input.ready, fifo.output.carrying(head))
}

ports! {
    struct FifoLevel {
        /// A word enters the FIFO
        input push = 1,
        /// A word leaves it
        input pop = 1,
        /// The writer may go on
        output room = 1,
        /// No word is in the FIFO
        output empty = 1,
    }
}

fn fifo_level(depth: u32) -> Block<FifoLevel> {
    let m = Module::new(
        format!("fifo_level_{depth}"),
        format!("Counts the words in a FIFO of {depth}. `room` is high while more than {SPARE} places are free."),
    )
    .latency("3 clocks, but `empty` falls 1 clock after a push");
    let io = m.ports(FifoLevel::shape());
    let pushed = m.delay("pushed", io.push).reset(0);
    let popped = m.delay("popped", io.pop).reset(0);
    let level = m.reg("level", bits_for(depth)).reset(0);
    let step = m
        .wire(
            "step",
            concat([lit(1, 1), popped.repeat(level.width() - 1)]),
        )
        .doc("+1 or -1, for one adder");
    m.update(level).when(pushed ^ popped, level + step);
    m.registered(io.room, !level.reaches(depth - SPARE))
        .reset(0);
    m.registered(io.empty, !io.push & !pushed & level.eq(0))
        .reset(1);
    m.with(io)
}
