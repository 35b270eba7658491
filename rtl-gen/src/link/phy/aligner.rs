//! Everything on the receive clock: it turns raw lanes into aligned words, without the slots.

use super::geometry::Geometry;
use super::lane::{DESKEW_WORDS, MARK_PHASE, RECENT_PHASE, lane};
use super::{message_reader::message_reader, prbs_checker::prbs_checker, striping::unstripe};
use crate::link::format::{frame, message};
use crate::rtl::{Instance, Module, Signal, any, bits_for, concat, lit, mux, ones};

/// Long enough for the lanes' pipelines to settle, and then for a whole frame.
const CLOCKS_PER_OFFSET: u32 = 40;
const SETTLING_CLOCKS: u32 = 4;

pub(super) fn aligner(geometry: Geometry, diagnostics: bool) -> Module {
    let m = Module::new(
        "phy_aligner",
        "Learns each lane's word boundary, polarity and skew, and the order of the lanes, from training frames. After the \
         closing frame it checks and drops the slots, and passes on the rest.",
    )
    .latency("4 clocks on the lane that lags most");
    let raw = m
        .old_input("lane_rx", geometry.bits())
        .chunks(geometry.lane_width);
    let [force_polarity, forced_inverted] =
        ["force_polarity", "forced_inverted"].map(|name| m.old_input(name, geometry.lanes));

    m.comment("The pace of the search, for all lanes");
    let search = m.reg("search", bits_for(CLOCKS_PER_OFFSET - 1)).reset(0);
    let slip = m.delay("slip", search.eq(CLOCKS_PER_OFFSET - 2)).reset(0);
    let settled = m
        .delay("settled", !slip & search.reaches(SETTLING_CLOCKS))
        .reset(0);
    m.update(search).when(slip, 0).otherwise(search + 1);

    let word = m
        .reg("word", frame::WORDS.ilog2())
        .reset(0)
        .doc("The place of `lanes_q` in its frame");
    let frames = m
        .reg("frames", geometry.period_bits() - word.width())
        .doc("Since the last slot");
    let [closing, in_data, slot_due] =
        ["closing", "in_data", "slot_due"].map(|name| m.reg(name, 1).reset(0));
    let lanes: Vec<Instance> = (0..geometry.lanes)
        .map(|index| {
            let lane = m.instance(&format!("lane{index}"), lane(geometry));
            lane.drive("raw", raw[index as usize])
                .drive("slip", slip)
                .drive("settled", settled);
            lane.drive("closing", closing)
                .drive("in_data", in_data)
                .drive("slot_due", slot_due);
            lane.drive("force_polarity", force_polarity.bit(index))
                .drive("forced_inverted", forced_inverted.bit(index));
            if geometry.skew_words > 0 {
                lane.drive("read_address", word.low(DESKEW_WORDS.ilog2()));
            }
            m.unused(concat(
                [
                    "at_mark", "is_mark", "symbol", "offset", "phase", "bad_slot",
                ]
                .map(|port| lane.port(port)),
            ));
            lane
        })
        .collect();
    let each = |port: &str| concat(lanes.iter().map(|lane| lane.port(port)));

    let reader = m
        .instance("reader", message_reader())
        .drive_from(lanes[0], &["at_mark", "is_mark", "symbol"]);
    reader
        .drive("enable", lanes[0].port("locked") & !in_data)
        .export(&["accept", "message"]);
    let informed = m.reg("informed", 1).reset(0).doc("A message stands");
    m.update(informed)
        .when(!lanes[0].port("locked"), 0)
        .when(reader.port("accept"), 1);
    let reversed = m
        .capture(
            "reversed",
            reader.port("accept"),
            reader.port("message").field(message::LANE).any(),
        )
        .reset(0);

    m.unused(reversed);

    m.comment("Deskew: read every lane one clock behind the writes of the lane that lags most.");
    let all_locked = m.delay("all_locked", each("locked").all()).reset(0);
    let all_recent = m.delay("all_recent", each("recent").all()).reset(0);
    let last_mark = m.wire(
        "last_mark",
        all_recent & !m.delay("all_were_recent", all_recent).reset(0),
    );
    let deskewed = m.reg("deskewed", 1).reset(0);
    m.update(deskewed).when(!all_locked, 0).when(last_mark, 1);
    m.update(word)
        .when(last_mark, RECENT_PHASE + 1)
        .otherwise(word + 1);

    m.comment("Undo reversal and inversion.");
    let in_order = |port: &str| {
        mux(
            reversed,
            concat(lanes.iter().rev().map(|lane| lane.port(port))),
            each(port),
        )
    };
    let inverted = m.delay("inverted", in_order("inverted"));
    let flips = concat(
        inverted
            .bits()
            .into_iter()
            .map(|flip| flip.repeat(geometry.lane_width)),
    );
    let words = m.delay("lanes", in_order("deskewed") ^ flips);
    let aligned = numbered_in_order(&m, geometry, words, word, deskewed & informed);

    m.comment("Data starts a frame after the inverted mark, with a slot.");
    let frame_ends = m.delay("frame_ends", word.eq(MARK_PHASE - 1)).reset(0);
    let valid = m.reg("valid", 1).reset(0);
    m.next(
        closing,
        last_mark & aligned & !in_data & each("saw_inverse").any(),
    );
    m.update(in_data).when(closing, 1);
    m.update(frames)
        .when(!in_data, ones(frames.width()))
        .when(frame_ends, frames + 1);
    m.next(slot_due, frames.all());
    let slot_ends = frames.eq(0) & word.eq(geometry.clocks_per_flit() - 1);
    m.update(valid)
        .when(!aligned | frame_ends & slot_due, 0)
        .when(slot_ends, 1);

    m.old_output("valid", valid);
    m.old_output(
        "data",
        m.instance("unstripe", unstripe(geometry))
            .drive("in", words)
            .port("out"),
    )
    .doc("Still scrambled");
    m.old_output("aligned", aligned);
    m.old_output("partner_closed", in_data);
    m.old_output("locked", each("locked"));
    if diagnostics {
        m.comment("Diagnostics");
        let prbs_test = m.old_input("prbs_test", 1);
        let errors = lanes
            .iter()
            .zip(raw)
            .enumerate()
            .map(|(index, (lane, raw))| {
                let checker =
                    m.instance(&format!("prbs{index}"), prbs_checker(geometry.lane_width));
                checker
                    .drive("enable", prbs_test)
                    .drive("raw", raw)
                    .port("error")
                    | lane.port("bad_slot")
            });
        let errors = concat(errors.collect::<Vec<_>>());
        let toggles = m.reg("error_toggles", geometry.lanes).reset(0);
        m.next(toggles, toggles ^ errors);
        m.old_output("error_toggles", toggles);
        m.old_output("inverted", each("inverted"));
        m.old_output("reversed", reversed);
        let delays = lanes.iter().enumerate().map(|(index, lane)| {
            let lead = lane.port("phase").low(bits_for(geometry.skew_words));
            let words = m
                .capture(&format!("lane{index}_lead"), frame_ends & deskewed, lead)
                .reset(0);
            concat([lane.port("offset"), words])
        });
        m.old_output("delays", concat(delays.collect::<Vec<_>>()))
            .doc("The bits of delay added to each lane");
    }
    m
}

/// Rises once a frame has shown every lane carrying its own number, and stays high while `enable` does.
fn numbered_in_order(
    m: &Module,
    geometry: Geometry,
    words: Signal,
    word: Signal,
    enable: Signal,
) -> Signal {
    m.comment("Every lane must carry its own number.");
    let symbols = m.delay(
        "symbols",
        concat(
            words
                .chunks(geometry.lane_width)
                .into_iter()
                .map(|lane| lane.bit(0)),
        ),
    );
    let at_number = m
        .reg("at_number", message::LANE.width + 1)
        .reset(0)
        .doc("One-hot: `symbols_q` is this bit of the number");
    m.next(
        at_number,
        concat([
            word.eq(1 + message::LANE.low),
            at_number.low(message::LANE.width),
        ]),
    );
    let expected = |bit: u32| concat((0..geometry.lanes).map(|lane| lit(1, lane >> bit & 1)));
    let wrong =
        any((0..message::LANE.width).map(|bit| at_number.bit(bit) & symbols.ne(expected(bit))));
    let doubted = m.reg("doubted", 1).reset(1);
    m.update(doubted)
        .when(!enable | wrong, 1)
        .when(at_number.msb(), 0);
    let aligned = m.reg("aligned", 1).reset(0);
    m.update(aligned)
        .when(!enable, 0)
        .when(at_number.msb() & !doubted, 1);
    aligned
}
