//! The reading side of a narrow link's receive buffer.

use super::intake::Early;
use crate::blocks::BlockRam;
use crate::rtl::{Module, Signal, Stream, concat, mux, ones};

/// Streams out what has committed, through the RAM's register and one more, with no logic in the data path.
///
/// An empty queue is always reading its next place. So a header that is stored there is in the RAM's register when its
/// verdict comes, and goes on to the output at once. Only `valid` waits for the commit. Returns whether it does, which
/// means that `read` is one past `committed`.
pub(super) fn read_ahead(
    m: &Module,
    ram: BlockRam,
    [read, committed]: [Signal; 2],
    early: Early,
    output: Stream,
) -> Signal {
    m.comment("A header that finds the queue empty is fetched before its verdict, and is shown as it commits.");
    let [fetched, valid, peeked, holding] =
        ["fetched", "valid", "peeked", "holding"].map(|name| m.reg(name, 1).reset(0));
    fetched.doc("The RAM's register holds a word that has committed");
    peeked.doc("It holds the header that is being judged");
    holding.doc("The output holds a header that has not committed");
    let is_empty = m.wire("is_empty", !fetched & !valid & !holding & !peeked);
    m.next(
        peeked,
        is_empty & early.took & early.taken_at.eq(read) & !early.forget,
    );
    let shows = m.wire(
        "shows",
        peeked & early.commits_this | holding & early.commits_earlier,
    );
    m.next(holding, (peeked | holding) & !shows & !early.forget);

    let stored = mux(holding, early.commits_earlier, committed.ne(read));
    let stored = m.wire("stored", stored);
    let room = m.wire("room", !valid | output.ready);
    let fetch = m.wire("fetch", !fetched | room);
    m.update(fetched).when(fetch, stored);
    m.update(valid).when(room, fetched | shows);
    let backs_up = m.wire("backs_up", holding & early.forget);
    let step = concat([ones(1), backs_up.repeat(read.width() - 1)]);
    let step = m.wire("step", step).doc("+1 or -1, for one adder");
    m.update(read).when(
        fetch & stored | peeked & !early.forget | backs_up,
        read + step,
    );

    m.assign(ram.read, fetch);
    m.assign(ram.read_address, read.low(ram.read_address.width()));
    let data = m.capture("data", room & fetched | peeked, ram.read_data);
    m.assign(output.data, data.reset(0));
    m.assign(output.valid, valid);
    holding
}
