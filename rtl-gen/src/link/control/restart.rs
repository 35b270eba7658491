//! When a session ends.

use crate::blocks::first_cause;
use crate::link::DataPath;
use crate::rtl::{Block, Bundle, Module, bits_for, bundle, concat, ports};

pub(super) const RESTART_CAUSES: [&str; 8] = [
    "NONE",
    "PARTNER",
    "REQUEST",
    "LOOPBACK",
    "BAD_ACK",
    "BAD_MARKER",
    "BAD_CREDIT",
    "NEW_PARTNER",
];

bundle! {
    /// In the order of [`RESTART_CAUSES`].
    struct ProtocolErrors {
        /// An impossible ACK
        bad_ack = 1,
        /// An impossible marker
        bad_marker = 1,
        /// An impossible credit or VC, or a packet without credits
        bad_credit = 1,
    }
}

bundle! {
    /// From the restarter to the supervisor, which keeps the link down for it.
    struct Pause {
        /// Go down, and stay there
        restart_wanted = 1,
        /// A pulse: the restart has happened
        restarted = 1,
        /// The session is with this end itself
        looped = 1,
        /// The link is in DOWN
        <- is_down = 1,
        /// It has been for long enough, and the last data has left
        <- rested = 1,
    }
}

ports! {
    struct Restarter {
        /// A pulse: restart both ends
        input request = 1,
        /// The session should be with this end itself
        input loopback = 1,
        /// A pulse: the partner has lost its session
        input partner_reset = 1,
        /// A pulse: another end has taken the partner's place
        input new_partner = 1,
        /// A pulse, one clock before `restarted`
        output restart = 1,
        /// Why this end last restarted
        output cause = bits_for(RESTART_CAUSES.len() as u32 - 1),
        /// What the partner cannot have sent in this session
        input errors as "": ProtocolErrors = ProtocolErrors::shape(),
        /// To the supervisor
        output pause as "": Pause = Pause::shape(),
    }
}

pub(super) fn restarter(path: DataPath) -> Block<Restarter> {
    let m = Module::new(
        "link_restarter",
        "Ends the session. If the partner was reset, that happens at once. A restart that this end decides on waits in \
         DOWN until the last data has left, and the partner learns of it in the next training.",
    )
    .latency("none from `partner_reset` to `restart`");
    let io = m.ports(Restarter::shape());
    let (partner_reset, restart, pause) = (io.partner_reset, io.restart, io.pause);

    let wanted = m.reg("restart_wanted", 1).reset(0);
    let looped = m
        .capture("looped", restart & pause.is_down, io.loopback)
        .reset(0);
    let mut errors = io.errors.word();
    if path.is_wide() {
        errors = path.sent_afar(&m, "errors", errors.gated(!restart & !pause.restarted));
    }
    let demands = m.wire(
        "demands",
        concat([io.request, io.loopback ^ looped, errors, io.new_partner]),
    );
    m.assign(restart, partner_reset | pause.rested & wanted);
    let restarted = m.registered(pause.restarted, restart).reset(0);
    m.update(wanted)
        .when(restart | restarted, 0)
        .when(demands.any(), 1)
        .into_gates();
    m.assign(pause.restart_wanted, wanted);
    m.assign(pause.looped, looped);

    let is_new = m.wire(
        "new_cause",
        partner_reset | demands.any() & !wanted & !restarted,
    );
    let cause = first_cause(&m, "demand", concat([partner_reset, demands]));
    m.assign(io.cause, m.capture("cause", is_new, cause).reset(0));
    m.with(io)
}
