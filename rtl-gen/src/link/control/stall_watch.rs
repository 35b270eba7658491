//! Tells a link that gets nowhere from one that has nothing to do.

use crate::link::bundles::Progress;
use crate::rtl::{Block, Module, bits_for, ports};

/// More than a partner with something to send puts after its markers.
const IDLES_OF_A_QUIET_PARTNER: u32 = 16;

ports! {
    struct StallWatch {
        /// Packets can flow
        input link_up = 1,
        input progress as "": Progress = Progress::shape(),
        /// Something went wrong, and nothing has got through since
        output stalled = 1,
    }
}

pub(in crate::link) fn stall_watch() -> Block<StallWatch> {
    let m = Module::new(
        "link_stall_watch",
        "The link stalls when it is down, when either end hunts, or when its replay timer runs out. The stall ends when \
         an ACK advances, or when nothing awaits one and the partner is heard: a packet commits, or idles show that it \
         has none to send. Training and markers end nothing, since a bad line can pass those for ever.",
    )
    .latency("1 clock");
    let io @ StallWatch { progress, .. } = m.ports(StallWatch::shape());

    m.comment("Until its first hunt has ended, a partner sends idles whatever it holds.");
    let partner_may_send = m.reg("partner_may_send", 1).reset(0);
    m.update(partner_may_send)
        .when(!io.link_up, 0)
        .when(!progress.partner_hunts, 1);
    let idles = m.reg("idles", bits_for(IDLES_OF_A_QUIET_PARTNER)).reset(0);
    let is_quiet = m.wire("partner_is_quiet", idles.reaches(IDLES_OF_A_QUIET_PARTNER));
    m.update(idles)
        .when(progress.hunting | !partner_may_send, 0)
        .when(progress.idle_arrived & !is_quiet, idles + 1);

    let heard = m.wire("heard", progress.committed | is_quiet);
    let troubled = m.wire(
        "troubled",
        progress.hunting | progress.partner_hunts | progress.replay_timed_out,
    );
    let stalled = m.reg("stalled", 1).reset(1);
    m.update(stalled)
        .when(!io.link_up, 1)
        .when(progress.ack_advanced | progress.all_acked & heard, 0)
        .when(troubled, 1);
    m.assign(io.stalled, stalled);
    m.with(io)
}
