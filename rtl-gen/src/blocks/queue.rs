//! FIFOs of records that are filled without a handshake. The writer watches `room`, which falls early
//! enough for a pipeline of registers in between.

use crate::blocks::{block_fifo, fifo};
use crate::rtl::{Module, OldBundle, OldStream, Signal, bits_for, concat, lit};

/// The depth of one LUT RAM. Deeper queues go into block RAM.
pub(crate) const SHALLOW: u32 = 16;
/// How many more words fit once `room` is due to fall.
const SPARE: u32 = 8;

/// A signal or a bundle, as the word of a FIFO.
pub(crate) trait Record: Copy {
    /// The same shape, with each field replaced, from the least significant up.
    fn map(self, replace: impl FnMut(&str, Signal) -> Signal) -> Self;

    fn word(self) -> Signal {
        let mut fields = Vec::new();
        self.map(|_, field| {
            fields.push(field);
            field
        });
        concat(fields)
    }
}

impl Record for Signal {
    fn map(self, mut replace: impl FnMut(&str, Signal) -> Signal) -> Self {
        replace("word", self)
    }
}

impl<B: OldBundle> Record for B {
    fn map(self, mut replace: impl FnMut(&str, Signal) -> Signal) -> Self {
        let (fields, mut index) = (self.signals(), 0);
        B::build(|name, _| {
            index += 1;
            replace(name, fields[index - 1].1)
        })
    }
}

/// The reading side of a FIFO.
#[derive(Clone, Copy)]
pub(crate) struct Head<R> {
    pub head: R,
    pub valid: Signal,
    /// For the caller to assign. It does nothing while `valid` is low.
    pub pop: Signal,
}

pub(crate) struct Queue<R> {
    out: Head<R>,
    pub room: Signal,
    /// Low from the clock after a push until a few after the last pop.
    pub empty: Signal,
}

impl<R> std::ops::Deref for Queue<R> {
    type Target = Head<R>;

    fn deref(&self) -> &Head<R> {
        &self.out
    }
}

impl Head<Signal> {
    pub(crate) fn feed(&self, m: &Module, sink: OldStream) {
        m.join(
            OldStream {
                data: self.head,
                valid: self.valid,
                ready: self.pop,
            },
            sink,
        );
    }
}

pub(crate) fn queue<R: Record>(
    m: &Module,
    name: &str,
    depth: u32,
    push: Signal,
    record: R,
) -> Queue<R> {
    let out = unmetered_queue(m, name, depth, push, record);
    let level = m.instance(&format!("{name}_level"), fifo_level(depth));
    level.drive("push", push).drive("pop", out.valid & out.pop);
    let (room, empty) = (level.port("room"), level.port("empty"));
    m.unused(concat([room, empty]));
    Queue { out, room, empty }
}

/// For a writer that knows by other means that there is room.
pub(crate) fn unmetered_queue<R: Record>(
    m: &Module,
    name: &str,
    depth: u32,
    push: Signal,
    record: R,
) -> Head<R> {
    let word = record.word();
    let kind = if depth > SHALLOW { block_fifo } else { fifo };
    let store = m
        .instance(name, kind(word.width(), depth))
        .drive("in_valid", push)
        .drive("in_data", word);
    m.unused(store.port("in_ready"));
    let mut rest = store.port("out_data");
    let head = record.map(|field, written| {
        let read = rest.low(written.width());
        rest = rest.above(written.width());
        m.wire(&format!("{name}_{field}"), read)
    });
    Head {
        head,
        valid: store.port("out_valid"),
        pop: store.port("out_ready"),
    }
}

fn fifo_level(depth: u32) -> Module {
    let m = Module::new(
        format!("fifo_level_{depth}"),
        format!("Counts the words in a FIFO of {depth}. `room` is high while more than {SPARE} places are free."),
    )
    .latency("3 clocks, but `empty` falls 1 clock after a push");
    let push = m.old_input("push", 1);
    let pushed = m.delay("pushed", push).reset(0);
    let popped = m.delay("popped", m.old_input("pop", 1)).reset(0);
    let level = m.reg("level", bits_for(depth)).reset(0);
    m.update(level).when(
        pushed ^ popped,
        level + concat([lit(1, 1), popped.repeat(level.width() - 1)]),
    );
    m.old_output(
        "room",
        m.delay("room", !level.reaches(depth - SPARE)).reset(0),
    );
    m.old_output(
        "empty",
        m.delay("empty", !push & !pushed & level.eq(0)).reset(1),
    );
    m
}
