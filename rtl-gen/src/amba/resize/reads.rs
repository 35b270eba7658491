//! AR and R from one width to another.

use super::walk::{Plan, Step, walk};
use super::{Conversion, pieces};
use crate::amba::axi4::{ReadData, Reads};
use crate::blocks::id_queues::{Push, id_queues, kept_by_id};
use crate::rtl::{Module, Signal, Width, bundle, concat, mux, select};

bundle! {
    struct Awaited(wide: Width) {
        /// How the piece's data is walked
        plan as "": Plan = Plan::shape(wide),
        /// It is its burst's last
        ends_burst = 1,
    }
}

pub(super) fn resize_reads(m: &Module, conversion: Conversion, near: Reads, far: Reads) {
    m.comment("Reads");
    let piece = pieces::cut(m, "ar", conversion, [near.ar, far.ar], None);
    let order = conversion.order;
    let push = Push {
        id: order.queue_of(piece.id),
        valid: piece.begins,
        record: Awaited {
            plan: piece.plan,
            ends_burst: piece.ends_burst,
        },
    };
    let (near, far) = (near.r, far.r);
    let queue = order.queue_of(far.id);
    let awaited = id_queues(m, "awaited", conversion.depth, push, queue);
    m.assign(piece.room, awaited.room);
    m.unused(far.last);

    m.comment("Read data");
    let head = awaited.head;
    let steps = m.wire(
        "r_steps",
        if conversion.widens() {
            near.moves()
        } else {
            far.moves()
        },
    );
    let step = walk(m, "r", conversion, head.carrying(head.plan), queue, steps);
    let (data, resp) = if conversion.widens() {
        m.assign(near.valid, head.valid & far.valid);
        m.assign(far.ready, head.valid & near.ready & step.ends_group);
        (
            select(step.slice, &far.data.chunks(near.data.width())),
            far.resp,
        )
    } else {
        m.assign(near.valid, head.valid & far.valid & step.ends_group);
        m.assign(far.ready, head.valid & (near.ready | !step.ends_group));
        gather(m, far.payload, step, queue, steps)
    };
    let beat = ReadData {
        id: far.id,
        data,
        resp,
        last: step.ends_piece & head.ends_burst,
    };
    m.join(beat, near.payload);
}

/// The data and the response of the group so far, with `beat`. The first fills every slice, so that none is unknown.
fn gather(
    m: &Module,
    beat: ReadData,
    step: Step,
    queue: Signal,
    steps: Signal,
) -> (Signal, Signal) {
    let slice = |n: u32| {
        let is_new = m.wire(
            &format!("slice{n}_is_new"),
            step.starts_group | step.slice.eq(n),
        );
        let kept = kept_by_id(m, &format!("slice{n}"), queue, steps & is_new, beat.data);
        mux(is_new, beat.data, kept)
    };
    let resp = m.forward("group_resp", beat.resp.width());
    let earlier = kept_by_id(m, "earlier_resp", queue, steps, resp);
    m.assign(resp, beat.resp | earlier.gated(!step.starts_group));
    (concat((0..1 << step.slice.width()).map(slice)), resp)
}
