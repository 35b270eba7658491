//! What goes on the lanes: training frames, or scrambled flits between slots.

use super::{geometry::Geometry, key_stream::key, striping::stripe};
use crate::link::bundles::FLIT_LEAD;
use crate::link::format::{frame, message};
use crate::rtl::{Block, Module, Signal, bundle, concat, lit, mux, named, ports, select, zeros};

bundle! {
    struct Sending {
        /// Send the closing frame, and then data
        send_data = 1,
        /// Send PRBS31. With neither, the lanes carry training frames
        send_prbs = 1,
        /// The lanes carry data or PRBS
        <- closed = 1,
        /// More than frames are yet to be sent
        <- busy = 1,
    }
}

ports! {
    struct Transmitter(geometry: Geometry) {
        /// The training message, with zero for the lane number
        input message = message::BITS,
        input sending as "": Sending = Sending::shape(),
        /// Asks for a flit
        output tick = 1,
        /// With `tick`: the flit will be sent
        output live = 1,
        /// The flit that was asked for
        input flit = geometry.path.bits(),
        /// Raw words for the transceivers, lane 0 lowest
        output lane_tx = geometry.bits(),
    }
}

/// The word that the lanes will carry once the transmit pipeline has passed.
#[derive(Clone, Copy)]
struct Plan {
    /// Its place in its frame.
    word: Signal,
    /// Its place in its flit.
    part: Signal,
    frame_ends: Signal,
    in_frames: Signal,
    in_data: Signal,
    in_prbs: Signal,
    in_slot: Signal,
}

pub(super) fn transmitter(geometry: Geometry) -> Block<Transmitter> {
    let m = Module::new(
        "phy_transmitter",
        "Sends training frames or data, and sets the pace of the layers above with `tick`. It changes from one to the \
         other only at the end of a frame.",
    )
    .latency("1 clock from `flit` to `lane_tx`")
    .duty(format!("Present each flit {FLIT_LEAD} clocks after its `tick`, for a flit time, and zero if it was not `live`."));
    let io = m.ports(Transmitter::shape(geometry));

    let plan = plan(&m, geometry, io.sending);
    m.registered(io.tick, !plan.part.any() & !plan.in_slot)
        .reset(0);
    m.registered(io.live, plan.in_data).reset(0);
    let patterns = patterns(&m, geometry, plan, io.message);
    scramble(&m, geometry, io, plan, patterns);
    m.with(io)
}

fn plan(m: &Module, geometry: Geometry, sending: Sending) -> Plan {
    m.comment("Plan each word ahead by the length of the transmit pipeline.");
    let send_data = sending.send_data;
    let word = m
        .reg("word", frame::WORDS.ilog2())
        .reset(named("LAST_WORD", frame::WORDS - 1));
    let frame_ends = m
        .delay(
            "frame_ends",
            word.eq(named("LAST_WORD_BUT_ONE", frame::WORDS - 2)),
        )
        .reset(1);
    m.next(word, word + 1);

    let (mode, [frames, closing, data, prbs]) =
        m.states("mode", ["FRAMES", "CLOSING", "DATA", "PRBS"]);
    // Left to itself, synthesis recodes it as one-hot, which is larger here.
    mode.attribute("fsm_encoding", "none");
    let without_data = mux(sending.send_prbs, prbs, frames);
    m.update(mode)
        .in_state(frames, frame_ends, mux(send_data, closing, without_data))
        .in_state(closing, frame_ends, data)
        .in_state(data, frame_ends & !send_data, without_data)
        .in_state(prbs, frame_ends, mux(send_data, closing, without_data));
    let [in_frames, in_data, in_prbs] =
        [("in_frames", frames), ("in_data", data), ("in_prbs", prbs)]
            .map(|(name, code)| m.wire(name, mode.eq(code)));

    let frames_sent = m
        .reg("frames_sent", geometry.period_bits() - word.width())
        .doc("Since the last slot");
    m.update(frames_sent)
        .when(!in_data, 0)
        .when(frame_ends, frames_sent + 1);
    let part = word.low(geometry.clocks_per_flit().ilog2());
    let in_slot = m.wire(
        "in_slot",
        in_data & !concat([word.above(part.width()), frames_sent]).any(),
    );
    Plan {
        word,
        part,
        frame_ends,
        in_frames,
        in_data,
        in_prbs,
        in_slot,
    }
}

/// What the lanes carry in frames and slots.
fn patterns(m: &Module, geometry: Geometry, plan: Plan, message: Signal) -> Signal {
    m.comment("The words that are not scrambled");
    let Plan { word, in_data, .. } = plan;
    let symbols = m.wire(
        "symbols",
        concat([zeros(1), m.capture("said", plan.frame_ends, message)]),
    );
    let numbers_lane = (0..geometry.lanes.ilog2()).map(|bit| {
        let place = m.constant(
            &format!("LANE_BIT{bit}_WORD"),
            word.width(),
            1 + message::LANE.low + bit,
        );
        !in_data & word.eq(place)
    });
    let lane_number = m.delay_line("lane_number", concat(numbers_lane), FLIT_LEAD);
    let symbol = m.delay_line("symbol", !in_data & symbols.window(word, 1), FLIT_LEAD);
    let is_mark = m.delay_line("is_mark", word.eq(0), FLIT_LEAD);
    let inverted = m.delay_line("inverted", !plan.in_frames, FLIT_LEAD);

    let symbol_0 = m.constant("SYMBOL_0", frame::MARK_BITS, frame::SYMBOL_0);
    let mark = m.constant("MARK", frame::MARK_BITS, frame::MARK);
    concat((0..geometry.lanes).map(|lane| {
        let symbol = symbol | (lane_number & lit(lane_number.width(), lane)).any();
        let symbol = m.wire(
            &format!("lane{lane}_symbol"),
            mux(symbol, !symbol_0, symbol_0),
        );
        let low = mux(is_mark, mux(inverted, !mark, mark), symbol);
        let rest = symbol.repeat(geometry.lane_width / frame::MARK_BITS - 1);
        m.delay(&format!("lane{lane}_pattern"), concat([low, rest]))
    }))
}

fn scramble(m: &Module, geometry: Geometry, io: Transmitter, plan: Plan, patterns: Signal) {
    m.comment("Scrambling and striping");
    let keyed = m.delay_line("keyed", plan.in_data | plan.in_prbs, FLIT_LEAD + 1);
    let is_scrambled = m.delay_line(
        "is_scrambled",
        plan.in_data & !plan.in_slot | plan.in_prbs,
        FLIT_LEAD + 1,
    );
    let part = m.delay_line("part", plan.part, FLIT_LEAD + 1);
    let parts: Vec<Signal> = io.flit.chunks(geometry.bits()).into_iter().rev().collect();
    let scrambled = m.wire(
        "scrambled",
        select(part, &parts) ^ key(m, geometry.bits(), !keyed, is_scrambled),
    );
    m.registered(
        io.lane_tx,
        mux(is_scrambled, stripe(m, geometry, scrambled), patterns),
    )
    .reset(0);
    m.registered(io.sending.closed, keyed).reset(0);
    m.registered(io.sending.busy, !plan.in_frames | keyed)
        .reset(0);
}
