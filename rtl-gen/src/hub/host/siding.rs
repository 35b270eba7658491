//! Where a link's answers wait for their turn on `s_axi`.

use crate::blocks::{block_fifo, queue::buffered, up_down};
use crate::rtl::{Block, Bundle, Module, Stream, Width, bits_for, mux, ports};

ports! {
    struct Siding(width: Width) {
        /// Words from the link, which never wait while there is room
        input input as "in": Stream = Stream::words(width),
        /// The same words. An offer that is not taken may be withdrawn for a while
        output output as "out": Stream = Stream::words(width),
    }
}

/// Takes what `link` offers whether or not it is wanted yet, so that a copy's answers can pass it.
pub(super) fn set_aside<P: Bundle + Copy>(
    m: &Module,
    name: &str,
    depth: u32,
    link: Stream<P>,
) -> Stream<P> {
    let word = link.payload.word();
    let siding = m.instance(name, siding(word.width(), depth));
    m.assign(siding.input.data, word);
    m.assign(siding.input.valid, link.valid);
    m.assign(link.ready, siding.input.ready);
    siding
        .output
        .carrying(link.payload.unpack(siding.output.data))
}

fn siding(width: Width, depth: u32) -> Block<Siding> {
    let m = Module::new(
        format!("hub_siding_{depth}x{width}"),
        format!("A FIFO of {depth} words. While it is empty, a word that can be taken at once goes past it."),
    )
    .latency("none past the FIFO, and 3 clocks through it");
    let io @ Siding { input, output } = m.ports(Siding::shape(width));

    let stored = m.forward("words_held", bits_for(2 * depth - 1));
    let empty = m.wire("empty", stored.eq(0));
    let entering = Stream {
        valid: m.wire("diverted", input.valid & !(empty & output.ready)),
        ..input
    };
    let leaving = buffered(&m, "queue", block_fifo, depth, entering);
    let count = up_down(
        &m,
        "stored",
        stored.width(),
        entering.moves(),
        leaving.moves(),
    );
    m.assign(stored, count);
    m.assign(leaving.ready, output.ready);
    m.assign(output.data, mux(empty, input.data, leaving.data));
    m.assign(output.valid, mux(empty, input.valid, leaving.valid));
    m.with(io)
}
