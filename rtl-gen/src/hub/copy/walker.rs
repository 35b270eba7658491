//! Cuts a copy into pieces.

use super::{Job, LENGTH_BITS, PIECE_LENGTH_BITS, job_shape};
use crate::hub::gang::spreader;
use crate::hub::{ADDRESS_BITS, PAGE_BITS};
use crate::rtl::{Module, Width, lit, mux, old_bundle};

old_bundle! {
    /// The part of a copy that lies in one page of far memory.
    struct Piece { local: Forward, far: Forward, bytes: Forward, valid: Forward, ready: Backward }
}

pub(super) fn walker(links: Width) -> Module {
    let m = Module::new(
        "hub_copy_walker",
        "Walks over the far pages of a copy, and offers those that its link carries.",
    )
    .latency("2 clocks a page")
    .duty("Raise `start` only while `idle`, and for a job of at least one byte.");
    let link = m
        .old_input("link", links)
        .doc("The walker's own link, as one bit");
    let start = m.old_input("start", 1);
    let job: Job = m.old_inputs("job", job_shape(links));
    let stop = m.old_input("stop", 1).doc("Skip the remaining pages");
    let shape = Piece {
        local: ADDRESS_BITS,
        far: ADDRESS_BITS,
        bytes: PIECE_LENGTH_BITS,
        valid: 1,
        ready: 1,
    };
    let piece: Piece = m.old_outputs("piece", shape);

    let (state, [idle, measure, offer]) = m.states("state", ["IDLE", "MEASURE", "OFFER"]);
    let (local, far) = (m.reg("local", ADDRESS_BITS), m.reg("far", ADDRESS_BITS));
    let left = m.reg("left", LENGTH_BITS);
    let gang = m.capture("gang", start, job.gang);

    m.comment("The next piece ends with its page, or with the copy.");
    let spreader = m
        .instance("spreader", spreader(links))
        .drive("page", far.above(PAGE_BITS))
        .drive("gang", gang);
    let in_page = m.wire(
        "in_page",
        lit(PIECE_LENGTH_BITS, 1 << PAGE_BITS).minus(far.low(PAGE_BITS)),
    );
    let ends_here = m.wire("ends_here", left.le(in_page.extend(LENGTH_BITS)));
    let measuring = m.wire("measuring", state.eq(measure));
    let bytes = m.capture(
        "bytes",
        measuring,
        mux(ends_here, left.low(PIECE_LENGTH_BITS), in_page),
    );
    let last = m.capture("last", measuring, ends_here);
    let own = m.capture("own", measuring, spreader.port("link").eq(link));

    let advance = m.wire("advance", state.eq(offer) & (!own | piece.ready));
    m.update(local)
        .when(start, job.local)
        .when(advance, local.plus(bytes));
    m.update(far)
        .when(start, job.far)
        .when(advance, far.plus(bytes));
    m.update(left)
        .when(start, job.bytes)
        .when(advance, left.minus(bytes));
    m.update(state)
        .when(start, measure)
        .when(measuring, mux(stop, idle, offer))
        .when(advance, mux(last, idle, measure));

    m.assign(piece.local, local);
    m.assign(piece.far, far);
    m.assign(piece.bytes, bytes);
    m.assign(piece.valid, state.eq(offer) & own);
    m.old_output("idle", state.eq(idle));
    m
}
