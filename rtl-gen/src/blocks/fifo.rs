//! FIFOs with the streams `in` and `out`, at one word a clock. `depth` is a power of two, from 2.
//! `out_data` is never X after a reset.

use super::{BlockRam, RamWrite, block_ram, lut_ram};
use crate::rtl::{Block, Module, Signal, Stream, Width, bits_for, concat, named, ports};

ports! {
    struct Fifo(width: Width) {
        /// Words to store. `in_ready` is low only while the RAM is full, and does not depend on `out_ready`
        input input as "in": Stream = Stream::words(width),
        /// The oldest word, from registers
        output output as "out": Stream = Stream::words(width),
    }
}

fn purpose(ram: &str, capacity: u32) -> String {
    format!(
        "A FIFO in {ram}, with an output register. It holds {capacity} words, and moves one in and one out at \
         each clock. A reset empties it, and `out_data` is then zero until the first word."
    )
}

/// In LUT RAM, for depths up to about 32. It holds `depth + 1` words.
pub(crate) fn fifo(width: Width, depth: u32) -> Block<Fifo> {
    let m = Module::new(
        format!("fifo_{depth}x{width}"),
        purpose("LUT RAM", depth + 1),
    )
    .latency("2 clocks");
    let io @ Fifo { input, output } = m.ports(Fifo::shape(width));
    let ram = m.instance("ram", lut_ram(width, depth));
    let (read_pointer, stored) = write_side(&m, ram.write, input, depth);

    let valid = m.reg("valid", 1).reset(0);
    let room = m.wire("room", !valid | output.ready);
    m.update(valid).when(room, stored);
    m.update(read_pointer).when(room & stored, read_pointer + 1);
    m.assign(ram.read_address, read_pointer.low(depth.ilog2()));
    m.assign(
        output.data,
        m.capture("data", room & stored, ram.read_data).reset(0),
    );
    m.assign(output.valid, valid);

    keeps_data_and_order(&m, input, output, depth + 1);
    m.with(io)
}

/// In block RAM. It holds `depth + 2` words.
pub(crate) fn block_fifo(width: Width, depth: u32) -> Block<Fifo> {
    let m = Module::new(
        format!("block_fifo_{depth}x{width}"),
        purpose("block RAM", depth + 2),
    )
    .latency("3 clocks");
    let io @ Fifo { input, output } = m.ports(Fifo::shape(width));
    let ram = m.instance("ram", block_ram(width, depth));
    let (read_pointer, stored) = write_side(&m, ram.write, input, depth);
    read_out(&m, *ram, read_pointer, stored, output);

    keeps_data_and_order(&m, input, output, depth + 2);
    m.with(io)
}

/// Returns the read pointer, for the caller to move, and whether the RAM holds anything.
fn write_side(m: &Module, ram: RamWrite, input: Stream, depth: u32) -> (Signal, Signal) {
    let bits = depth.ilog2();
    let write_pointer = m
        .reg("write_pointer", bits + 1)
        .reset(0)
        .doc("The top bit tells full from empty");
    let read_pointer = m.reg("read_pointer", bits + 1).reset(0);
    m.assign(
        input.ready,
        (write_pointer ^ read_pointer).ne(named("FULL_APART", depth)),
    );
    m.update(write_pointer)
        .when(input.moves(), write_pointer + 1);
    m.join(
        RamWrite {
            enable: input.moves(),
            address: write_pointer.low(bits),
            data: input.data,
        },
        ram,
    );
    (
        read_pointer,
        m.wire("stored", write_pointer.ne(read_pointer)),
    )
}

/// Streams a block RAM out while `stored` says that `pointer` is at a word. The RAM's own register and
/// one more form a pipeline that stalls by clock enables, so the data path has no logic.
pub(crate) fn read_out(m: &Module, ram: BlockRam, pointer: Signal, stored: Signal, output: Stream) {
    let own = Stages::follow(m, stored, output.ready);
    m.update(pointer).when(own.fetch & stored, pointer + 1);
    let held =
        |name: &str, room: Signal, bits: Signal| m.capture(name, room & own.fetched, bits).reset(0);
    let width = output.data.width();
    let (at_ram, data) = if width > NEARBY_BITS {
        m.comment("A word this wide is spread over the chip, so its enables come from copies of the state.");
        let parts = (0..width.div_ceil(RAM_BITS)).map(|part| {
            let valid = m.reg(&format!("data{part}_valid"), 1).reset(0);
            let room = m.wire(&format!("data{part}_room"), !valid | output.ready);
            m.next(valid, own.fetched | !room);
            m.ensure(&format!("data{part}_copy_agrees"), valid.eq(own.valid));
            let low = part * RAM_BITS;
            held(
                &format!("data{part}"),
                room,
                ram.read_data.slice(low, RAM_BITS.min(width - low)),
            )
        });
        let at_ram = Stages::copy(m, "ram_", stored, output.ready);
        m.ensure(
            "ram_copy_agrees",
            at_ram.fetched.eq(own.fetched) & at_ram.valid.eq(own.valid),
        );
        (at_ram, concat(parts))
    } else {
        (own, held("data", own.room, ram.read_data))
    };
    m.assign(output.data, data);
    m.assign(output.valid, own.valid);
    m.assign(ram.read, at_ram.fetch);
    m.assign(ram.read_address, pointer.low(ram.read_address.width()));
}

/// The registers of one block RAM lie beside it, and any two RAMs may be far apart.
const RAM_BITS: u32 = 36;
/// Up to this width, one enable reaches all the RAMs in time.
const NEARBY_BITS: u32 = 8 * RAM_BITS;

/// Which of the two registers of [`read_out`] hold a word, and which can take one.
#[derive(Clone, Copy)]
struct Stages {
    fetched: Signal,
    valid: Signal,
    fetch: Signal,
    room: Signal,
}

impl Stages {
    fn follow(m: &Module, stored: Signal, ready: Signal) -> Self {
        let stages = Self::all_but_valid(m, "", stored, ready);
        m.update(stages.valid).when(stages.room, stages.fetched);
        stages
    }

    /// Here `room` enables no register, so it needs no LUT, and each enable is one LUT from the state.
    fn copy(m: &Module, prefix: &str, stored: Signal, ready: Signal) -> Self {
        let stages = Self::all_but_valid(m, prefix, stored, ready);
        m.next(stages.valid, stages.fetched | !stages.room);
        stages
    }

    fn all_but_valid(m: &Module, prefix: &str, stored: Signal, ready: Signal) -> Self {
        let name = |name: &str| format!("{prefix}{name}");
        let fetched = m
            .reg(&name("fetched"), 1)
            .reset(0)
            .doc("The RAM's register holds a word");
        let valid = m.reg(&name("valid"), 1).reset(0);
        let room = m.wire(&name("room"), !valid | ready);
        let fetch = m.wire(&name("fetch"), !fetched | room);
        m.update(fetched).when(fetch, stored);
        Self {
            fetched,
            valid,
            fetch,
            room,
        }
    }
}

/// Follows one word, chosen by the solver, from `input` to `output`.
fn keeps_data_and_order(m: &Module, input: Stream, output: Stream, capacity: u32) {
    m.in_proofs(|| {
        let held = m.reg("held", bits_for(capacity + 1)).reset(0);
        m.next(held, held.plus(input.moves()).minus(output.moves()));
        let following = m.reg("following", 1).reset(0);
        let choose = m.wire(
            "choose",
            m.any_value("pick", 1) & input.moves() & !following,
        );
        let word = m.capture("followed", choose, input.data);
        let ahead = m.reg("ahead", held.width());
        let leaves = m.wire("leaves", following & ahead.eq(0) & output.moves());
        m.update(ahead)
            .when(choose, held.minus(output.moves()))
            .when(output.moves(), ahead - 1);
        m.update(following).when(choose, 1).when(leaves, 0);

        m.ensure("keeps_data_and_order", leaves.implies(output.data.eq(word)));
        m.ensure("invents_nothing", output.valid.implies(held.ne(0)));
        m.ensure("stays_within_capacity", held.le(capacity));
        m.cover("fills_up", held.eq(capacity));
        m.cover("delivers_while_full", leaves & !input.ready);
    });
    m.ensure(
        "output_stands",
        m.offer_stands("out", output.valid, output.ready, output.data),
    );
}
