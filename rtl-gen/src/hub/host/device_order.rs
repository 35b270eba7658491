//! Keeps Device accesses in order across the members of a gang.

use super::count_bits;
use super::router::Ticket;
use crate::blocks::up_down;
use crate::link::DataPath;
use crate::rtl::{Module, Signal, Stream, Width, concat, lit};

/// IDs that agree in this many low bits count as one.
const ID_BITS: Width = 4;

/// Whether the burst in the router is a Device access, and another member of its gang may still owe the answer to one
/// with its ID. `answered` has a pulse for each burst that a link has finished.
pub(super) fn would_overtake(
    m: &Module,
    path: DataPath,
    routed: Stream<Ticket>,
    answered: &[Signal],
) -> Signal {
    m.comment(
        "Each link notes the IDs of its Device accesses, until it has answered all that it has.",
    );
    let id = routed.burst.id;
    let id = id.low(id.width().min(ID_BITS));
    let id = m.wire("id_bit", lit(1 << id.width(), 1) << id);
    let has_id = |(n, &answered): (u32, &Signal)| {
        let sent = m.wire(&format!("link{n}_sent"), routed.valid & routed.link.bit(n));
        let open = up_down(
            m,
            &format!("link{n}_open"),
            count_bits(path),
            sent,
            answered,
        );
        let ids = m.reg(&format!("link{n}_ids"), id.width()).reset(0);
        m.next(
            ids,
            ids.gated(open.any()) | id.gated(sent & routed.rivals.any()),
        );
        (ids & id).any()
    };
    let holders = concat((0..).zip(answered).map(has_id));
    m.wire("would_overtake", (holders & routed.rivals).any())
}
