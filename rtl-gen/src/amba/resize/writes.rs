//! AW, W and B from one width to another.

use super::Conversion;
use super::pieces::{self, Piece};
use super::walk::{Plan, Step, walk};
use crate::amba::axi4::{WriteData, WriteResponse, Writes};
use crate::blocks::id_queues::{Push, flags_by_id, id_queues};
use crate::rtl::{Module, Signal, Stream, Width, Word, bundle, concat, mux, ones, select, zeros};

/// The pieces whose address can be ahead of their data.
const PLANS: u32 = 4;

/// AWUSER on both sides.
#[derive(Clone, Copy)]
pub(super) struct Marks {
    pub near: Signal,
    pub far: Signal,
    /// The near burst's beats are operands.
    pub is_marked: Signal,
}

bundle! {
    struct Unwritten(wide: Width) {
        /// How the piece's data is walked
        plan as "": Plan = Plan::shape(wide),
        /// Its beats are operands, whose strobes mean nothing
        marked = 1,
    }
}

pub(super) fn resize_writes(
    m: &Module,
    conversion: Conversion,
    near: Writes,
    far: Writes,
    marks: Option<Marks>,
) {
    m.comment("Writes");
    let marked = marks.map(|marks| marks.is_marked);
    let piece = pieces::cut(m, "aw", conversion, [near.aw, far.aw], marked);
    if let Some(marks) = marks {
        m.assign(
            marks.far,
            m.capture("aw_user", piece.loads, marks.near).reset(0),
        );
    }
    let push = Push {
        id: zeros(0),
        valid: piece.begins,
        record: Unwritten {
            plan: piece.plan,
            marked: piece.marked,
        },
    };
    let unwritten = id_queues(m, "unwritten", PLANS, push, zeros(0));
    let answer_room = merge_responses(m, conversion, &piece, near.b, far.b);
    m.assign(piece.room, unwritten.room & answer_room);

    m.comment("Write data. The plan says where a piece ends, so WLAST is not needed.");
    let (near, far, head) = (near.w, far.w, unwritten.head);
    m.unused(concat([near.last, head.marked]));
    let steps = m.wire(
        "w_steps",
        if conversion.widens() {
            near.moves()
        } else {
            far.moves()
        },
    );
    let step = walk(
        m,
        "w",
        conversion,
        head.carrying(head.plan),
        zeros(0),
        steps,
    );
    if conversion.widens() {
        let strb = m.wire(
            "strobes",
            mux(head.marked, ones(near.strb.width()), near.strb),
        );
        m.assign(near.ready, head.valid & (!far.valid | far.ready));
        gather(
            m,
            WriteData {
                strb,
                ..near.payload
            },
            far,
            step,
            steps,
        );
    } else {
        let slice = |wide: Signal, narrow: Signal| select(step.slice, &wide.chunks(narrow.width()));
        m.assign(far.data, slice(near.data, far.data));
        m.assign(far.strb, slice(near.strb, far.strb));
        m.assign(far.last, step.ends_piece);
        m.assign(far.valid, head.valid & near.valid);
        m.assign(near.ready, head.valid & far.ready & step.ends_group);
    }
}

/// A group's first beat fills every slice, so that none is unknown.
fn gather(m: &Module, beat: WriteData, far: Stream<WriteData>, step: Step, steps: Signal) {
    let slices = 0..1u32 << step.slice.width();
    let arriving = concat(slices.map(|n| beat.strb.gated(step.slice.eq(n))));
    let arriving = m.wire("arriving_strobes", arriving);
    let starts = m.wire("group_starts", steps & step.starts_group);
    let bytes = beat.data.chunks(8).into_iter().cycle();
    let byte = |(lane, byte): (u32, Signal)| {
        m.capture(
            &format!("byte{lane}"),
            starts | steps & arriving.bit(lane),
            byte,
        )
        .reset(0)
    };
    m.assign(far.data, concat((0..arriving.width()).zip(bytes).map(byte)));

    let strobes = m.reg("strobes", arriving.width()).reset(0);
    m.update(strobes)
        .when(starts, arriving)
        .when(steps, strobes | arriving);
    let valid = m.reg("w_valid", 1).reset(0);
    m.update(valid)
        .when(steps, step.ends_group)
        .when(far.ready, 0);
    m.assign(far.strb, strobes);
    m.assign(
        far.last,
        m.capture("w_last", steps, step.ends_piece).reset(0),
    );
    m.assign(far.valid, valid);
}

/// Returns whether another piece may begin.
fn merge_responses(
    m: &Module,
    conversion: Conversion,
    piece: &Piece,
    near: Stream<WriteResponse>,
    far: Stream<WriteResponse>,
) -> Signal {
    m.comment("A burst is answered with its last piece, and gets the worst response of all.");
    let order = conversion.order;
    let push = Push {
        id: order.queue_of(piece.id),
        valid: piece.begins,
        record: Word {
            data: piece.ends_burst,
        },
    };
    let queue = order.queue_of(far.id);
    let unanswered = id_queues(m, "unanswered", conversion.depth, push, queue);
    let (head, ends_burst) = (unanswered.head, unanswered.head.data);
    let earlier = flags_by_id(
        m,
        "earlier_bresp",
        queue,
        far.moves(),
        near.resp.gated(!ends_burst),
    );
    m.assign(near.id, far.id);
    m.assign(near.resp, far.resp | earlier);
    m.assign(near.valid, far.valid & head.valid & ends_burst);
    m.assign(far.ready, head.valid & (near.ready | !ends_burst));
    m.assign(head.ready, far.moves());
    unanswered.room
}
