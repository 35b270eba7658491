//! What the two ends tell each other in training, and what follows from it.

use crate::Config;
use crate::link::format::message::{self, *};
use crate::rtl::{Module, concat, lit, pack};

pub(crate) const SESSIONS: [&str; 3] = ["NEW", "JOINED", "ESTABLISHED"];

pub(super) fn handshake(config: &Config) -> Module {
    let m = Module::new(
        "phy_handshake",
        "Derives this end's training message from the partner's, and tells a partner that retrains from one that was reset.",
    )
    .latency("3 clocks from `partner` to `message`");
    let training = m.old_input("training", 1);
    let new_attempt = m.old_input("new_attempt", 1);
    let restart = m.old_input("restart", 1).doc("A pulse: this end restarts");
    let sleep = m.old_input("sleep", 1);
    let aligned = m.old_input("aligned", 1);
    let informed = m.old_input("informed", 1);
    let partner = m.old_input("partner", message::BITS);
    let partner_spoke = m.old_input("partner_spoke", 1);
    m.unused(partner);

    let must_match = [
        VERSION.is(PROTOCOL_VERSION),
        LANES.is(config.lanes().ilog2()),
        VCS.is(config.vcs() - 1),
    ];
    let differences = concat(must_match.map(|(field, ours)| partner.field(field).ne(ours)));
    let mismatch = m.capture("mismatch", partner_spoke, differences).reset(0);
    let checked = m.delay("checked", partner_spoke).reset(0);
    let matching = m.wire(
        "matching",
        m.delay("was_informed", informed).reset(0) & informed & !mismatch.any(),
    );

    m.comment("An end that has sent or received data is established. Only a partner that lost its state can then be new.");
    let (session, [new, joined, established]) = m.states("session", SESSIONS);
    let theirs = m.wire("partner_session", partner.field(SESSION));
    let step = m.wire("step", training & checked & !mismatch.any());
    m.update(session)
        .when(restart, new)
        .when(step & session.eq(new) & theirs.lt(established), joined)
        .when(step & session.eq(joined) & theirs.ne(new), established);
    let partner_reset = m
        .delay(
            "partner_reset",
            step & session.eq(established) & theirs.eq(new),
        )
        .reset(0);

    m.comment(
        "Each end must see its own attempt echoed, so frames from an earlier one do not count.",
    );
    let attempt = m.reg("attempt", ATTEMPT.width).reset(0);
    m.update(attempt).when(new_attempt, attempt + 1);
    let heard = m
        .delay(
            "heard",
            training & aligned & matching & !sleep & !partner.field(ASLEEP),
        )
        .reset(0);
    let echoed = m.wire(
        "echoed",
        partner.field(HEARD) & partner.field(ECHO).eq(attempt) & theirs.ne(new),
    );
    let agreed = m
        .delay(
            "agreed",
            training & heard & echoed & session.eq(established),
        )
        .reset(0);
    let both_agreed = m
        .delay("both_agreed", agreed & echoed & partner.field(AGREED))
        .reset(0);

    let state = [
        USABLE.is(lit(USABLE.width, (1u32 << config.lanes()) - 1)),
        SESSION.is(session),
        ATTEMPT.is(attempt),
        ECHO.is(partner.field(ATTEMPT)),
        HEARD.is(heard),
        AGREED.is(agreed & heard),
        // `heard` falls a clock after `sleep` rises, and no message may have both.
        ASLEEP.is(sleep & !heard),
    ];
    m.old_output(
        "message",
        pack(message::BITS, must_match.into_iter().chain(state)),
    );
    m.old_output("agreed", agreed);
    m.old_output("both_agreed", both_agreed);
    m.old_output("partner_reset", partner_reset)
        .doc("A pulse: this end must restart");
    m.old_output(
        "excused",
        sleep | informed & (mismatch.any() | partner.field(ASLEEP)),
    )
    .doc("Training is not expected to finish");
    m.old_output("session", session);
    m.old_output("mismatch", mismatch)
        .doc("Version, lanes and VCs, from bit 0 up");
    m
}
