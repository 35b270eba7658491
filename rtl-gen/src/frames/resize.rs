//! Frames from beats of one width to those of another.

use super::FrameBeat;
use crate::rtl::{Block, Bundle, Module, Signal, Stream, Width, concat, ports, select, zeros};

ports! {
    struct FrameResizer(from: Width, to: Width, received: bool) {
        /// Frames to send
        input input as "in": Stream<FrameBeat> = Stream::of(FrameBeat::shape(from)),
        /// With an empty last beat: a restart has cut the frame short
        input input_broken as "in_broken": Option<Signal> = received.then(|| zeros(1)),
        /// Frames that have arrived
        output output as "out": Stream<FrameBeat> = Stream::of(FrameBeat::shape(to)),
        /// With an empty last beat: a restart has cut the frame short
        output output_broken as "out_broken": Option<Signal> = received.then(|| zeros(1)),
    }
}

/// Frames that were `received` come from registers, and may be broken.
pub(super) fn frame_resizer(from: Width, to: Width, received: bool) -> Block<FrameResizer> {
    let purpose = match to > from {
        true => {
            "Fills a wide beat with narrow ones, until it is full, or one of them is not or ends its frame."
        }
        false => "Cuts each beat into narrow ones, and leaves out those above its last byte.",
    };
    let m =
        Module::new(format!("frame_resizer_{from}_to_{to}"), purpose).latency("at most 1 clock");
    let io = m.ports(FrameResizer::shape(from, to, received));
    match to > from {
        true => widen(&m, io),
        false => narrow(&m, io),
    }
    m.with(io)
}

fn widen(m: &Module, io: FrameResizer) {
    let (input, output) = (io.input, io.output);
    let slices = output.data.width() / input.data.width();
    let place = m.reg("place", slices.ilog2()).reset(0);
    let valid = m.reg("valid", 1).reset(0);
    // The beat that ends a broken frame must be empty, so what has been gathered goes first.
    let spills = m.wire(
        "spills",
        io.input_broken
            .map_or(zeros(1), |broken| input.valid & broken & place.ne(0)),
    );
    m.assign(input.ready, (!valid | output.ready) & !spills);
    let takes = m.wire("takes", input.moves());
    let closes = m.wire(
        "closes",
        spills | takes & (input.last | !input.keep.all() | place.all()),
    );
    m.update(place).when(closes, 0).when(takes, place + 1);
    m.update(valid).when(closes, 1).when(output.ready, 0);
    m.assign(output.valid, valid);

    let gathered = |name: &str, value: Signal| {
        concat((0..slices).map(|n| {
            let slice = m.reg(&format!("{name}{n}"), value.width()).reset(0);
            let update = m.update(slice).when(takes & place.eq(n), value);
            if n > 0 {
                update.when(takes & place.eq(0), 0);
            }
            slice
        }))
    };
    m.assign(output.data, gathered("data", input.data));
    m.assign(output.keep, gathered("keep", input.keep));
    m.assign(output.last, m.capture("last", takes, input.last).reset(0));
    let broken = io
        .input_broken
        .map(|broken| m.capture("broken", takes, broken).reset(0));
    m.join(broken, io.output_broken);
}

fn narrow(m: &Module, io: FrameResizer) {
    let (mut input, output) = (io.input, io.output);
    if io.input_broken.is_none() {
        m.comment("The user's beat waits in a register, so that its `tready` does not depend on its `tkeep`.");
        let valid = m.capture("valid", input.ready, input.valid).reset(0);
        let ready = m.forward("beat_ends", 1);
        m.assign(input.ready, !valid | ready);
        let takes = m.wire("takes", input.moves());
        let payload = input
            .payload
            .map_named("", |name, field| m.capture(name, takes, field).reset(0));
        input = Stream {
            payload,
            valid,
            ready,
        };
    }
    let keeps = input.keep.chunks(output.keep.width());
    let place = m.reg("place", (keeps.len() as u32).ilog2()).reset(0);
    let more =
        Vec::from_iter((1..=keeps.len()).map(|next| concat(keeps[next..].iter().copied()).any()));
    let is_last = m.wire("is_last_slice", !select(place, &more));
    m.update(place)
        .when(output.moves() & is_last, 0)
        .when(output.moves(), place + 1);
    m.assign(input.ready, output.ready & is_last);
    m.assign(output.valid, input.valid);
    m.assign(
        output.data,
        select(place, &input.data.chunks(output.data.width())),
    );
    m.assign(output.keep, select(place, &keeps));
    m.assign(output.last, input.last & is_last);
    m.join(io.input_broken, io.output_broken);
}
