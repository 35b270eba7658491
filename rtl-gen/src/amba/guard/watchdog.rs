//! Decides when a guard gives up on one direction, and when it resumes.

use crate::rtl::{Block, Module, Signal, Width, bits_for, bundle, named, ports, select};

/// A guard has at most 2^8 bursts open in each direction.
pub(super) const OPEN_BITS: Width = 8;

bundle! {
    struct Whose(id_bits: Width) {
        /// With `starts`: the burst's ID
        starting = id_bits,
        /// With `answers`: the answer's ID
        answered = id_bits,
    }
}

ports! {
    struct Watchdog(id_bits: Width) {
        /// For a subordinate that may reorder
        input id: Option<Whose> = (id_bits > 0).then(|| Whose::shape(id_bits)),
        /// A pulse: a burst is committed to the subordinate
        input starts = 1,
        /// A pulse: the subordinate's last answer to the oldest is taken
        input ends = 1,
        /// The subordinate offers an answer
        input answers = 1,
        /// A pulse: it takes the address, or a beat, of the newest burst
        input takes = 1,
        /// This clock does not count
        input excused = 1,
        /// The manager has had all its answers
        input settled = 1,
        /// The manager's next burst may be taken
        output accepting = 1,
        /// A pulse: time is up
        output expires = 1,
        /// The manager is cut off from the subordinate
        output cut = 1,
    }
}

/// With `id_bits`, it watches one ID after another, each until its next answer.
pub(super) fn watchdog(clocks: u32, id_bits: Width) -> Block<Watchdog> {
    let m = Module::new(
        if id_bits == 0 { "axi_watchdog" } else { "axi_watchdog_by_id" },
        format!(
            "Cuts a manager off once the subordinate has left its oldest burst alone for more than {clocks} clocks. \
             Steps of later bursts do not count, or a subordinate that only takes addresses would never be late."
        ),
    )
    .latency("1 clock from `expires` to `cut`");
    let io = m.ports(Watchdog::shape(id_bits));

    m.comment("The bursts that the subordinate has not finished");
    let open = m.reg("open", OPEN_BITS + 1).reset(0);
    m.next(open, open.plus(io.starts).minus(io.ends));
    let owes = m.wire("owes", open.ne(0));

    m.comment("The timer, which is late once it has gone below zero");
    let unanswered = io
        .id
        .map_or(owes & !io.answers, |id| watch_one_id(&m, io, id));
    let waits = m.wire("waits", unanswered & !(io.takes & open.eq(1)));
    let left = m.reg("left", bits_for(clocks) + 1);
    let late = m.wire("late", left.msb());
    m.update(left)
        .when(!waits, named("LAST_CLOCK", clocks - 1))
        .when(
            !io.excused & !late & !(io.answers & io.id.is_some()),
            left - 1,
        );

    m.comment("Once the subordinate has caught up, nothing is taken until the made-up answers have gone. So steady traffic cannot keep it cut off.");
    let cut = m.reg("cut", 1).reset(0);
    m.assign(io.expires, waits & late & !io.excused & !cut);
    m.update(cut)
        .when(io.expires, 1)
        .when(!owes & io.settled, 0);
    m.assign(io.cut, cut);
    m.assign(io.accepting, owes | !cut);
    m.with(io)
}

/// Returns whether the ID that is watched has a burst open, and gets no answer.
fn watch_one_id(m: &Module, io: Watchdog, id: Whose) -> Signal {
    m.comment("Answers to other IDs only pause the timer, so steady traffic cannot hide one that is stuck.");
    let has_open = |n: u32| {
        let open = m
            .reg(&format!("id{n}_open"), bits_for(super::OPEN_PER_ID))
            .reset(0);
        m.next(
            open,
            open.plus(io.starts & id.starting.eq(n))
                .minus(io.ends & id.answered.eq(n)),
        );
        open.any()
    };
    let watched = m.reg("watched", id.starting.width()).reset(0);
    let is_owed = select(
        watched,
        &Vec::from_iter((0..1 << watched.width()).map(has_open)),
    );
    let unanswered = m.wire(
        "unanswered",
        is_owed & !(io.answers & id.answered.eq(watched)),
    );
    m.update(watched).when(!unanswered, watched + 1);
    unanswered
}
