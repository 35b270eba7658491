//! A restart as a handshake of four phases: the link asks, the user agrees, and each lets go in turn.

use super::UserSide;
use crate::blocks::crossing::synchronised;
use crate::rtl::{Domain, Module, Signal};

/// What the user's side tells the link's.
#[derive(Clone, Copy)]
struct Answer {
    agrees: Signal,
    wants_restart: Signal,
}

/// Returns, on `clk`, whether `rst` is high or the user has yet to learn that it was. `rst_known` is
/// that on `user_clk`.
pub(super) fn hand_over(
    m: &Module,
    io: UserSide,
    [user, kept]: [Domain; 2],
    [rst_seen, rst_known]: [Signal; 2],
) -> Signal {
    let [agrees, wants_restart] = m.within(user, || {
        ["agrees", "wants_restart"].map(|name| m.reg(name, 1).reset(0))
    });
    let answer = Answer {
        agrees,
        wants_restart,
    };
    let (asks, rst_pending) = m.within(kept, || {
        let (asks, is_over) = ask(m, io, answer);
        m.comment(
            "A reset in mid-handshake begins no other, so it waits until the user has seen it.",
        );
        let is_known = synchronised(m, "rst_known", rst_known);
        let rst_pending = m.reg("rst_pending", 1).reset(0);
        m.update(rst_pending)
            .when(rst_seen, 1)
            .when(is_over & is_known & !io.handover.link_reset, 0);
        (asks, rst_pending)
    });
    m.within(user, || agree(m, io, answer, asks));
    rst_pending
}

/// Returns the request, and whether the user has agreed to the last one.
fn ask(m: &Module, io: UserSide, answer: Answer) -> (Signal, Signal) {
    m.comment("The link's side asks once the sinks can see all that the old session delivered. A further restart finds nothing to discard.");
    let handover = io.handover;
    let agreed = synchronised(m, "agreed", answer.agrees);
    let (state, [settling, asking, leaving, running]) =
        m.states("state", ["SETTLING", "ASKING", "LEAVING", "RUNNING"]);
    m.update(state)
        .in_state(running, handover.restart | handover.link_reset, settling)
        .in_state(settling, handover.settled, asking)
        .in_state(asking, agreed & !handover.link_reset, leaving)
        .in_state(leaving, !agreed, running);
    m.assign(handover.blocked, state.ne(running));
    let wanted = synchronised(m, "wanted", answer.wants_restart);
    m.assign(io.link_restart_req, wanted & !handover.blocked);

    let asks = m.delay("asks", state.eq(asking)).reset(0);
    (asks, state.eq(leaving) | state.eq(running))
}

fn agree(m: &Module, io: UserSide, answer: Answer, asks: Signal) {
    m.comment("The user's side may begin without `clk`. Its pointers stay until the link's side has stopped reading them.");
    let asked = m.wire(
        "is_asked",
        synchronised(m, "asked", asks) & !io.handover.starting,
    );
    let restarting = m.reg("restarting", 1).reset(1);
    let begins = m.wire("begins", !restarting & (asked | io.restart_req));
    m.update(restarting)
        .when(begins, 1)
        .when(answer.agrees & !asked, 0);
    m.registered(io.peer_reset, begins).reset(0);
    m.update(answer.wants_restart)
        .when(asked, 0)
        .when(begins, 1);

    let source = io.handover.source;
    let emptying = m.registered(source.emptying, asked).reset(1);
    let emptied = m.delay("emptied", asked & emptying).reset(0);
    m.update(answer.agrees)
        .when(!asked, 0)
        .when(emptied & io.drain.may_resume, 1);
    m.assign(source.restarting, restarting);
    m.assign(io.drain.restarting, restarting);
}
