//! What goes on the lanes: training frames, or scrambled flits between slots.

use super::{geometry::Geometry, key_stream::key_stream, striping::stripe};
use crate::link::FLIT_LEAD;
use crate::link::format::{FLIT_BITS, frame, message};
use crate::rtl::{Module, Signal, concat, lit, mux, select, zeros};

pub(super) fn transmitter(geometry: Geometry) -> Module {
    let m = Module::new("phy_transmitter", "Sends training frames or data, and sets the pace of the layers above with `tick`.")
        .latency("1 clock from `flit` to `lane_tx`")
        .duty(format!("Present each flit {FLIT_LEAD} clocks after its `tick`, for a flit time, and zero if it was not `live`."));
    let message = m
        .old_input("message", message::BITS)
        .doc("With zero for the lane number");
    let send_data = m.old_input("send_data", 1);
    let send_prbs = m.old_input("send_prbs", 1);
    let flit = m.old_input("flit", FLIT_BITS);

    m.comment("Plan each word ahead by the length of the transmit pipeline.");
    let (mode, [frames, closing, data, prbs]) =
        m.states("mode", ["FRAMES", "CLOSING", "DATA", "PRBS"]);
    let word = m.reg("word", frame::WORDS.ilog2()).reset(frame::WORDS - 1);
    let frames_sent = m
        .reg("frames_sent", geometry.period_bits() - word.width())
        .doc("Since the last slot");
    let frame_ends = m.delay("frame_ends", word.eq(frame::WORDS - 2)).reset(1);
    let in_data = m.wire("in_data", mode.eq(data));
    m.next(word, word + 1);
    m.update(frames_sent)
        .when(!in_data, 0)
        .when(frame_ends, frames_sent + 1);
    let next_mode = mux(
        mode.eq(closing),
        data,
        mux(
            send_data,
            mux(in_data, data, closing),
            mux(send_prbs, prbs, frames),
        ),
    );
    m.update(mode).when(frame_ends, next_mode);
    let part = word.low(geometry.clocks_per_flit().ilog2());
    let in_slot = m.wire(
        "in_slot",
        in_data & !concat([word.above(part.width()), frames_sent]).any(),
    );
    m.old_output("tick", m.delay("tick", !part.any() & !in_slot).reset(0))
        .doc("Asks for a flit");
    m.old_output("live", m.delay("live", in_data).reset(0))
        .doc("With `tick`: the flit will be sent");

    let said = m.capture("said", frame_ends, message);
    let symbols = m.wire("symbols", concat([zeros(1), said]));
    let numbers_lane =
        (0..geometry.lanes.ilog2()).map(|bit| !in_data & word.eq(1 + message::LANE.low + bit));
    let lane_number = m.delay_line("lane_number", concat(numbers_lane), FLIT_LEAD);
    let symbol = m.delay_line("symbol", !in_data & symbols.window(word, 1), FLIT_LEAD);
    let is_mark = m.delay_line("is_mark", word.eq(0), FLIT_LEAD);
    let inverted = m.delay_line("inverted", mode.ne(frames), FLIT_LEAD);
    let keyed = m.delay_line("keyed", in_data | mode.eq(prbs), FLIT_LEAD + 1);
    let is_scrambled = m.delay_line(
        "is_scrambled",
        in_data & !in_slot | mode.eq(prbs),
        FLIT_LEAD + 1,
    );
    let part = m.delay_line("part", part, FLIT_LEAD + 1);

    m.comment("The words that are not scrambled");
    let symbol_0 = m.constant("SYMBOL_0", frame::MARK_BITS, frame::SYMBOL_0);
    let mark = m.constant("MARK", frame::MARK_BITS, frame::MARK);
    let patterns = (0..geometry.lanes).map(|lane| {
        let symbol = symbol | (lane_number & lit(lane_number.width(), lane)).any();
        let symbol = m.wire(
            &format!("lane{lane}_symbol"),
            mux(symbol, !symbol_0, symbol_0),
        );
        let low = mux(is_mark, mux(inverted, !mark, mark), symbol);
        m.delay(
            &format!("lane{lane}_pattern"),
            concat([
                low,
                symbol.repeat(geometry.lane_width / frame::MARK_BITS - 1),
            ]),
        )
    });
    let patterns = concat(patterns.collect::<Vec<_>>());

    m.comment("Scrambling and striping");
    let key = m
        .instance("key", key_stream(geometry.bits()))
        .drive("rewind", !keyed)
        .drive("advance", is_scrambled);
    let parts: Vec<Signal> = flit.chunks(geometry.bits()).into_iter().rev().collect();
    let scrambled = m.wire("scrambled", select(part, &parts) ^ key.port("key"));
    let striped = m
        .instance("stripe", stripe(geometry))
        .drive("in", scrambled)
        .port("out");
    m.old_output(
        "lane_tx",
        m.delay("lane_tx", mux(is_scrambled, striped, patterns))
            .reset(0),
    );
    m.old_output("closed", m.delay("closed", keyed).reset(0))
        .doc("The lanes carry data or PRBS");
    m.old_output("busy", m.delay("busy", mode.ne(frames) | keyed).reset(0))
        .doc("More than frames are yet to be sent");
    m
}
