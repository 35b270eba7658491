//! RAMs. Each is a module of its own, for users to replace.

use crate::rtl::{Module, Signal, Width, bits_for};

pub(crate) fn block_ram(width: Width, depth: u32) -> Module {
    let m = Module::new(
        format!("block_ram_{depth}x{width}"),
        "A block RAM with one write port and one read port.",
    )
    .latency("1 clock from `read` to `read_data`, which holds while `read` is low")
    .duty("Ignore what is read from an address in the clock in which it is written.");
    let words = written_memory(&m, width, depth)
        .attribute("ram_style", "block")
        .attribute("no_rw_check", "1");
    let read = m.input("read", 1);
    let address = m.input("read_address", bits_for(depth - 1));
    m.output("read_data", m.capture("read_data", read, words.at(address)));
    m
}

pub(crate) fn lut_ram(width: Width, depth: u32) -> Module {
    let m = Module::new(
        format!("lut_ram_{depth}x{width}"),
        "A small RAM with one write port, which is read without a clock.",
    )
    .latency("none to read; a write shows after its clock");
    let words = written_memory(&m, width, depth).attribute("ram_style", "distributed");
    m.output(
        "read_data",
        words.at(m.input("read_address", bits_for(depth - 1))),
    );
    m
}

fn written_memory(m: &Module, width: Width, depth: u32) -> Signal {
    let words = m.memory("words", width, depth);
    m.write(
        words,
        m.input("write", 1),
        m.input("write_address", bits_for(depth - 1)),
        m.input("write_data", width),
    );
    words
}
