//! One VC's receive buffer.

use crate::blocks::{block_ram, read_out};
use crate::link::PacketStream;
use crate::link::format::{FLIT_BITS, header};
use crate::rtl::{Module, Stream, Word, bits_for, concat, mux};

pub(super) fn rx_queue(depth: u32) -> Module {
    let m = Module::new("rx_queue", "Holds one VC's flits, shows them to the sink only once they commit, and counts the credits owed for them.")
        .latency("3 clocks from a commit to `m_axis_tvalid`; 2 from `pay` to `owed`")
.duty("Do not write in the clock after `forget`.");
    let write = m.old_input("write", 1);
    let beat = m.old_input("beat", FLIT_BITS);
    let last = m.old_input("last", 1);
    let is_header = m.old_input("is_header", 1);
    let commit_earlier = m
        .old_input("commit_earlier", 1)
        .doc("All that was written before this clock");
    let commit_this = m
        .old_input("commit_this", 1)
        .doc("The flit of this clock too");
    let forget = m.old_input("forget", 1).doc("All that has not committed");
    let restart = m
        .old_input("restart", 1)
        .doc("A pulse, under `forget`: owe the free space anew");
    let pay = m.old_input("pay", 1);
    let payment = m.old_input("payment", header::CREDITS.width.min(bits_for(depth)));
    let sink: PacketStream = m.old_outputs("m_axis", PacketStream::SHAPE);

    let bits = depth.ilog2();
    let [written, committed, read, paid] =
        ["written", "committed", "read", "paid"].map(|name| m.reg(name, bits + 1).reset(0));
    let limit = m
        .wire("limit", read ^ depth)
        .doc("Where the free space ends");

    m.comment("A partner that sends without credits loses its packet, and harms no earlier one.");
    let overrun = m.reg("overrun", 1).reset(0);
    let after = m.wire("after", written + 1);
    // It may lag behind `read`, since space that was freed a clock ago has not been paid for yet.
    let was_full = m.delay("was_full", written.eq(limit)).reset(0);
    let one_was_left = m.delay("one_was_left", after.eq(limit)).reset(0);
    let full = m.wire(
        "full",
        was_full | one_was_left & m.delay("wrote", write).reset(0),
    );
    let commit_now = m.wire("commit_now", commit_this & !full);
    let commits = m.wire("commits", (commit_earlier | commit_now) & !overrun);
    m.update(overrun).when(restart, 0).when(write & full, 1);
    m.update(written)
        .when(forget, committed)
        .when(write & !full, after);
    m.update(committed)
        .when(commits, mux(commit_now, after, written));

    m.comment("The next free word is written at every clock; only the pointer decides what stays.");
    let first = m
        .reg("first", 1)
        .reset(1)
        .doc("Nothing has committed since the restart");
    m.update(first)
        .when(restart, 1)
        .when(commit_earlier | commit_this, 0);
    let flag = header::FIRST_SINCE_RESTART;
    let flagged = beat.with(flag, beat.field(flag) | is_header & first & !commit_earlier);
    let ram = m.instance("ram", block_ram(FLIT_BITS + 1, depth));
    ram.drive("write", !full)
        .drive("write_address", written.low(bits))
        .drive("write_data", concat([flagged, last]));
    let word = m.forward("word", FLIT_BITS + 1);
    read_out(
        &m,
        *ram,
        read,
        m.wire("stored", committed.ne(read)),
        Stream {
            payload: Word { data: word },
            valid: sink.tvalid,
            ready: sink.tready,
        },
    );
    m.assign(sink.tdata, word.low(FLIT_BITS));
    m.assign(sink.tlast, word.msb());

    m.comment("Credits");
    m.update(paid)
        .when(restart, committed)
        .when(pay, paid.plus(payment));
    m.old_output("owed", m.delay("owed", limit - paid).reset(0));
    m.old_output("overrun", overrun);

    m.require(
        "commits_only_what_stays",
        (commit_earlier | commit_this).implies(!forget) & commit_this.implies(write),
    );
    m.require("forgets_through_a_restart", restart.implies(forget));
    m.ensure(
        "output_stands",
        m.offer_stands("sink", sink.tvalid, sink.tready, word.above(FLIT_BITS - 1)),
    );
    m.in_proofs(|| {
        let watched = m.any_constant("watched", bits + 1);
        let stored = m.capture(
            "watched_bits",
            write & !full & written.eq(watched),
            concat([beat.msb(), last]),
        );
        let delivered = m.reg("delivered", bits + 1).reset(0);
        m.update(delivered).when(sink.moves(), delivered + 1);
        m.ensure(
            "shows_only_what_committed",
            sink.tvalid.implies(delivered.ne(committed)),
        );
        m.ensure(
            "keeps_data_and_order",
            (sink.tvalid & delivered.eq(watched)).implies(word.above(FLIT_BITS - 1).eq(stored)),
        );
    });
    m.cover("overruns", overrun & sink.tvalid);
    m
}
