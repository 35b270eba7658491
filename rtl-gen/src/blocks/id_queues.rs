//! A queue for each ID, and other state that is kept for each. An ID of no bits means that there is only one.

use super::queue::buffered;
use super::{RamWrite, fifo, lut_ram};
use crate::rtl::{Block, Bundle, Module, Signal, Stream, Width, concat, ports, select, zeros};

ports! {
    struct IdPointers(id_bits: Width, depth: u32) {
        /// The queue to write
        input push_id = id_bits,
        /// A word enters it
        input push = 1,
        /// Where that word goes
        output write_place = id_bits + depth.ilog2(),
        /// That queue can take it
        output room = 1,
        /// That queue is empty
        output vacant = 1,
        /// The queue to read
        input pop_id = id_bits,
        /// Its oldest word leaves
        input pop = 1,
        /// Where that word is
        output read_place = id_bits + depth.ilog2(),
        /// There is such a word
        output stored = 1,
    }
}

/// `depth` is a power of two.
pub(crate) fn id_pointers(id_bits: Width, depth: u32) -> Block<IdPointers> {
    let m = Module::new(
        format!("id_pointers_{}x{depth}", 1 << id_bits),
        format!("Shares one RAM among {} queues of {depth} words. One can be written and one read in each clock.", 1 << id_bits),
    )
    .latency("none from an ID to its outputs; a push or a pop shows after its clock")
    .duty("Push only with `room`, and pop only with `stored`.");
    let io = m.ports(IdPointers::shape(id_bits, depth));
    let bits = depth.ilog2();
    let pointers = |name: &str, id: Signal, steps: Signal| {
        let each = Vec::from_iter(
            (0..1u32 << id_bits).map(|n| m.reg(&format!("{name}{n}"), bits + 1).reset(0)),
        );
        let own = m.wire(name, select(id, &each));
        let next = m.wire(&format!("next_{name}"), own + 1);
        for (n, &pointer) in each.iter().enumerate() {
            m.update(pointer).when(steps & id.eq(n), next);
        }
        (each, own)
    };
    let (tails, tail) = pointers("tail", io.push_id, io.push);
    let (heads, head) = pointers("head", io.pop_id, io.pop);

    let apart = m.wire("apart", tail ^ select(io.push_id, &heads));
    m.assign(io.room, apart.ne(depth));
    m.assign(io.vacant, apart.eq(0));
    m.assign(io.stored, head.ne(select(io.pop_id, &tails)));
    m.assign(io.write_place, concat([tail.low(bits), io.push_id]));
    m.assign(io.read_place, concat([head.low(bits), io.pop_id]));
    m.with(io)
}

/// A record for the queue of `id`.
pub(crate) struct Push<R> {
    pub id: Signal,
    pub valid: Signal,
    pub record: R,
}

pub(crate) struct IdQueues<R> {
    /// The queue that is pushed to can take a record.
    pub room: Signal,
    /// It is empty. Only for an ID with bits.
    pub vacant: Signal,
    /// The oldest record in the queue of `pop_id`, or zero. The caller drives its `ready`.
    pub head: Stream<R>,
}

/// In LUT RAM, with `depth` records for each ID.
pub(crate) fn id_queues<R: Bundle + Copy>(
    m: &Module,
    name: &str,
    depth: u32,
    push: Push<R>,
    pop_id: Signal,
) -> IdQueues<R> {
    if pop_id.width() == 0 {
        let input = Stream {
            payload: push.record,
            valid: push.valid,
            ready: m.forward(&format!("{name}_room"), 1),
        };
        return IdQueues {
            room: input.ready,
            vacant: zeros(1),
            head: buffered(m, name, fifo, depth, input),
        };
    }
    let pointers = m.instance(
        &format!("{name}_queues"),
        id_pointers(pop_id.width(), depth),
    );
    let data = push.record.word();
    let ram = m.instance(
        &format!("{name}_ram"),
        lut_ram(data.width(), depth << pop_id.width()),
    );
    let write = RamWrite {
        enable: push.valid,
        address: pointers.write_place,
        data,
    };
    m.join(write, ram.write);
    m.assign(ram.read_address, pointers.read_place);
    let word = m.wire(
        &format!("{name}_head"),
        ram.read_data.gated(pointers.stored),
    );
    let head = Stream {
        payload: push
            .record
            .unpack(word)
            .map_named(name, |name, field| m.wire(name, field)),
        valid: pointers.stored,
        ready: m.forward(&format!("{name}_ready"), 1),
    };
    m.assign(pointers.push_id, push.id);
    m.assign(pointers.push, push.valid);
    m.assign(pointers.pop_id, pop_id);
    m.assign(pointers.pop, head.moves());
    m.unused(pointers.vacant);
    IdQueues {
        room: pointers.room,
        vacant: pointers.vacant,
        head,
    }
}

/// What was last stored for `id`. It has no reset.
pub(crate) fn kept_by_id(
    m: &Module,
    name: &str,
    id: Signal,
    store: Signal,
    value: Signal,
) -> Signal {
    if id.width() == 0 {
        return m.capture(name, store, value);
    }
    let ram = m.instance(name, lut_ram(value.width(), 1 << id.width()));
    let write = RamWrite {
        enable: store,
        address: id,
        data: value,
    };
    m.join(write, ram.write);
    m.assign(ram.read_address, id);
    ram.read_data
}

/// The same in registers, which are zero after a reset.
pub(crate) fn flags_by_id(
    m: &Module,
    name: &str,
    id: Signal,
    store: Signal,
    value: Signal,
) -> Signal {
    if id.width() == 0 {
        return m.capture(name, store, value).reset(0);
    }
    let of_id = |n: u32| {
        m.capture(&format!("{name}{n}"), store & id.eq(n), value)
            .reset(0)
    };
    m.wire(
        name,
        select(id, &Vec::from_iter((0..1 << id.width()).map(of_id))),
    )
}

/// The XOR of the `bits`-bit digits of `value`, in no more bits than that has.
pub(crate) fn folded(value: Signal, bits: Width) -> Signal {
    let bits = bits.min(value.width());
    if bits == 0 {
        return zeros(0);
    }
    let digits = value
        .extend(value.width().next_multiple_of(bits))
        .chunks(bits);
    digits
        .into_iter()
        .fold(zeros(bits), |sum, digit| sum ^ digit)
}
