//! Tells the session's partner from any other end.

use super::Sizes;
use crate::link::format::FLIT_BITS;
use crate::link::format::header::{ID, NONCE};
use crate::rtl::{Block, Module, bundle, concat, ports};

bundle! {
    /// The IDs that the user has given.
    struct PartnerId {
        /// The ID that the partner must have; 0 for any
        required as "required_id" = ID.width,
        /// The ID in the last marker that was accepted or refused
        <- seen as "seen_id" = ID.width,
        /// It was not the required one
        <- wrong as "wrong_id" = 1,
    }
}

ports! {
    struct IdentityCheck(sizes: Sizes) {
        /// The receiver takes flits in
        input accepting = 1,
        /// The flit that will be judged in the next clock
        input next_flit = FLIT_BITS,
        /// The flit that is judged
        input flit = FLIT_BITS,
        /// It is a marker, and is accepted unless it is foreign
        input offered = 1,
        /// As a marker, it is not the partner's
        output foreign = 1,
        /// A marker was refused, so take in no more until the next training
        output refused = 1,
        /// A pulse: the session had another partner, so restart
        output new_partner = 1,
        input ids as "": Option<PartnerId> = sizes.ids.then(PartnerId::shape),
    }
}

pub(super) fn identity_check(sizes: Sizes) -> Block<IdentityCheck> {
    let m = Module::new(
        "dl_identity_check",
        "Keeps the nonce of the first marker that is accepted in a session, and refuses every marker with another.",
    )
    .latency("1 clock from `next_flit` to `foreign`");
    let io = m.ports(IdentityCheck::shape(sizes));
    m.unused(concat([io.next_flit, io.flit]));

    let known = m.reg("known", 1).reset(0);
    m.update(known).when(io.offered & !io.foreign, 1);
    let nonce = m.capture("nonce", !known, io.flit.field(NONCE));
    let mut foreign = m.delay("other_nonce", known & io.next_flit.field(NONCE).ne(nonce));
    if let Some(ids) = io.ids {
        let is_wrong = ids.required.any() & io.next_flit.field(ID).ne(ids.required);
        let other_id = m.delay("other_id", is_wrong);
        m.assign(
            ids.seen,
            m.capture("seen_id", io.offered, io.flit.field(ID)).reset(0),
        );
        m.assign(
            ids.wrong,
            m.capture("wrong_id", io.offered, other_id).reset(0),
        );
        foreign = foreign | other_id;
    }
    m.assign(io.foreign, foreign);

    let refuses = m.wire("refuses", io.offered & io.foreign);
    let refused = m.reg("refused", 1).reset(0);
    m.update(refused).when(!io.accepting, 0).when(refuses, 1);
    m.assign(io.refused, refused);
    m.registered(io.new_partner, refuses & known).reset(0);
    m.with(io)
}
