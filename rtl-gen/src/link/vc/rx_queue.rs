//! One VC's receive buffer.

use crate::blocks::pointer_crossing::{crossed_count, latest_crossing};
use crate::blocks::{RamWrite, block_ram, read_out, two_clock_ram};
use crate::link::bundles::{DataPath, Delivery, Flit, Flits};
use crate::link::format::{FLIT_BITS, beside, header};
use crate::rtl::{
    Block, Bundle, Domain, Module, Signal, Word, bits_for, concat, mux, named, ones, pack, ports,
    zeros,
};

ports! {
    struct RxQueue(path: DataPath, depth: u32, user_clock: bool) {
        /// A pulse, under `forget`: owe the free space anew
        input restart = 1,
        /// Credits go to the partner
        input pay = 1,
        /// How many, with `pay`
        input payment = header::CREDITS.width.min(bits_for(depth)),
        /// Free words for which the partner has no credits yet
        output owed = bits_for(depth),
        /// The partner has sent more than there was room for
        output overrun = 1,
        /// The sink's side knows of all that has committed
        output settled: Option<Signal> = user_clock.then(|| zeros(1)),
        /// On `user_clk`: this side's reset may not have acted yet
        input starting: Option<Signal> = user_clock.then(|| zeros(1)),
        /// From the data link layer
        input delivery as "": Delivery = Delivery::shape(path, 1),
        /// Packets that have committed
        output sink as "m_axis_t*": Flits = path.receiving(),
    }
}

/// Places in the RAM, in the order in which a word passes them. Each has a top bit that tells full from empty.
#[derive(Clone, Copy)]
struct Pointers {
    written: Signal,
    committed: Signal,
    read: Signal,
    /// Where the free space ends.
    limit: Signal,
}

pub(super) fn rx_queue(path: DataPath, depth: u32, user_clock: bool) -> Block<RxQueue> {
    let m = Module::new(
        "rx_queue",
        format!(
            "Holds {depth} beats of one VC, shows them to the sink only once they commit, and counts the credits owed for \
             them. What has committed outlasts a restart."
        ),
    )
    .latency(match user_clock {
        true => "2 clocks and then 5 of `user_clk` from a commit to `m_axis_tvalid`; 2 from `pay` to `owed`",
        false => "3 clocks from a commit to `m_axis_tvalid`; 2 from `pay` to `owed`",
    })
    .duty("Do not write in the clock after `forget`.");
    let io = m.ports(RxQueue::shape(path, depth, user_clock));
    let user = user_clock.then(|| m.clock_input("user"));
    let sink_side = user.unwrap_or(Domain::CORE);
    sink_side.claim(&io.sink);
    sink_side.claim(&io.starting);
    let pointer = |name: &str| m.reg(name, bits_for(depth)).reset(0);
    let [written, committed] = ["written", "committed"].map(pointer);
    let read = m.within(sink_side, || pointer("read"));
    let paid = pointer("paid");
    let freed = user.map_or(read, |user| {
        crossed_count(&m, "freed", read, [user, Domain::CORE])
    });
    let limit = m
        .wire("limit", freed ^ named("DEPTH", depth))
        .doc("Where the free space ends");
    let pointers = Pointers {
        written,
        committed,
        read,
        limit,
    };

    let (full, has_place) = admit(&m, io, pointers);
    store(&m, io, pointers, has_place, user);

    m.comment("Credits");
    m.update(paid)
        .when(io.restart, committed)
        .when(io.pay, paid.plus(io.payment));
    m.registered(io.owed, limit - paid).reset(0);

    if !user_clock {
        m.in_proofs(|| shows_what_committed(&m, io, pointers, full));
    }
    m.with(io)
}

/// Moves the pointers of the writing side, and returns whether the RAM is full and, for its write enable, whether it is not.
fn admit(m: &Module, io: RxQueue, pointers: Pointers) -> (Signal, Signal) {
    m.comment("A partner that sends without credits loses its packet, and harms no earlier one.");
    let written = pointers.written;
    let given = io.delivery;
    let overrun = m.reg("overrun", 1).reset(0);
    let after = m.wire("after", written + 1);
    // It may lag behind `read`, since space that was freed a clock ago has not been paid for yet.
    let is_full = written.eq(pointers.limit);
    let one_is_left = match given.payload {
        Some(_) => m.wire("one_is_left", is_one_behind(written, pointers.limit)),
        None => after.eq(pointers.limit),
    };
    let was_full = m.delay("was_full", is_full).reset(0);
    let one_was_left = m.delay("one_was_left", one_is_left).reset(0);
    let full = m.wire(
        "full",
        was_full | one_was_left & m.delay("wrote", given.write).reset(0),
    );
    let commit_now = m.wire("commit_now", given.commit_this & !full);
    let commits = m.wire("commits", (given.commit_earlier | commit_now) & !overrun);
    m.update(overrun)
        .when(io.restart, 0)
        .when(given.write & full, 1);
    m.update(written)
        .when(given.forget, pointers.committed)
        .when(given.write & !full, after);
    m.update(pointers.committed)
        .when(commits, mux(commit_now, after, written));
    m.assign(io.overrun, overrun);
    // The many RAMs of a wide word need the whole clock to hear of it.
    let has_place = given.payload.map_or(!full, |_| {
        let fills = is_full | one_is_left & given.write;
        m.delay("has_place", !fills).reset(1)
    });
    (full, has_place)
}

/// Whether `count + 1 == goal`, with no carry chain to wait for: if so, a carry leaves just the bits that fall.
fn is_one_behind(count: Signal, goal: Signal) -> Signal {
    let falls = (count & !goal).low(count.width() - 1);
    (count ^ goal).eq(concat([ones(1), falls]))
}

fn store(m: &Module, io: RxQueue, pointers: Pointers, has_place: Signal, user: Option<Domain>) {
    m.comment("The next free word is written at every clock; only the pointer decides what stays.");
    let given = io.delivery;
    let first = m
        .reg("first", 1)
        .reset(1)
        .doc("Nothing has committed since the restart");
    m.update(first)
        .when(io.restart, 1)
        .when(given.commit_earlier | given.commit_this, 0);
    let data = to_store(m, given, given.is_header & first & !given.commit_earlier);

    let address = pointers.written.low(pointers.written.width() - 1);
    let (width, depth) = (data.width(), 1 << address.width());
    let ram = match user {
        Some(user) => m.instance_across("ram", two_clock_ram(width, depth), &[user, Domain::CORE]),
        None => m.instance("ram", block_ram(width, depth)),
    };
    m.join(
        RamWrite {
            enable: has_place,
            address,
            data,
        },
        ram.write,
    );
    let shown = match (user, io.settled, io.starting) {
        (Some(user), Some(settled), Some(starting)) => {
            m.comment(
                "The sink learns only of whole packets, so it can finish each even if `clk` stops.",
            );
            let crossing = latest_crossing(pointers.committed.width());
            let shown =
                m.instance_across("shown", crossing, &[user.reset_by(starting), Domain::CORE]);
            m.assign(shown.input, pointers.committed);
            m.assign(settled, shown.settled);
            shown.output
        }
        _ => pointers.committed,
    };
    m.within(user.unwrap_or(Domain::CORE), || {
        let word = m.forward("word", width);
        let stored = m.wire("stored", shown.ne(pointers.read));
        let output = io.sink.carrying(Word { data: word });
        read_out(m, *ram, pointers.read, stored, output);
        m.join(to_show(io.sink.payload, word), io.sink.payload);
    });
}

/// A word of the RAM. `is_first` says that it starts the first packet since a restart.
fn to_store(m: &Module, given: Delivery, is_first: Signal) -> Signal {
    let Some(payload) = given.payload else {
        let flag = header::FIRST_SINCE_RESTART;
        let flit = given.beat.with(flag, given.beat.field(flag) | is_first);
        return concat([flit, given.last]);
    };
    m.unused(given.beat);
    let user = [
        beside::USER.is(given.beat.field(header::USER)),
        beside::LENGTH.is(given.beat.field(header::LENGTH)),
        beside::FIRST_SINCE_RESTART.is(is_first),
    ];
    let user = pack(beside::FIRST_SINCE_RESTART.end(), user);
    concat([payload.data, payload.kept, given.last, user])
}

/// The beat that such a `word` holds. It has one bit of `keep` for each flit.
fn to_show(shape: Flit, word: Signal) -> Flit {
    let flit_bytes = FLIT_BITS / 8;
    let keep = shape.keep.map(|keep| zeros(keep.width() / flit_bytes));
    let stored = Flit { keep, ..shape }.unpack(word);
    let bytes = |kept: Signal| concat(kept.bits().into_iter().map(|it| it.repeat(flit_bytes)));
    let keep = stored.keep.map(bytes);
    Flit { keep, ..stored }
}

/// Follows `last` and one bit of data at any one place in the RAM.
fn shows_what_committed(
    m: &Module,
    io: RxQueue,
    Pointers {
        written, committed, ..
    }: Pointers,
    full: Signal,
) {
    let given = io.delivery;
    m.require(
        "commits_only_what_stays",
        (given.commit_earlier | given.commit_this).implies(!given.forget)
            & given.commit_this.implies(given.write),
    );
    m.require(
        "forgets_through_a_restart",
        io.restart.implies(given.forget),
    );

    let (sink, shown) = (io.sink, concat([io.sink.data.msb(), io.sink.last]));
    let watched = m.any_constant("watched", written.width());
    let stored = m.capture(
        "watched_bits",
        given.write & !full & written.eq(watched),
        concat([
            given.payload.map_or(given.beat, |it| it.data).msb(),
            given.last,
        ]),
    );
    let delivered = m.reg("delivered", written.width()).reset(0);
    m.update(delivered).when(sink.moves(), delivered + 1);
    m.ensure(
        "output_stands",
        m.offer_stands("sink", sink.valid, sink.ready, shown),
    );
    m.ensure(
        "shows_only_what_committed",
        sink.valid.implies(delivered.ne(committed)),
    );
    m.ensure(
        "keeps_data_and_order",
        (sink.valid & delivered.eq(watched)).implies(shown.eq(stored)),
    );
    m.cover("overruns", io.overrun & sink.valid);
}
