//! One receive lane: word alignment, lock, and its share of the deskew.

use super::message_reader::Symbols;
use crate::blocks::{RamWrite, lut_ram};
use crate::link::format::frame;
use crate::link::phy::Geometry;
use crate::rtl::{Block, Module, Named, Signal, bundle, concat, lit, mux, named, ports, zeros};

/// A mark is written to this address of the deskew RAM, in the clock in which `phase` has this value.
pub(super) const MARK_PHASE: u32 = frame::WORDS - 1;
/// The phase in which the comparison with the mark is known.
const VERDICT_PHASE: u32 = (MARK_PHASE + 2) % frame::WORDS;
/// The phase in which `recent` rises.
pub(super) const RECENT_PHASE: Named = named("AFTER_VERDICT", VERDICT_PHASE + 1);
const DESKEW_WORDS: u32 = 16;
/// Steps from two to this power up come before the shifter's register.
const COARSE_STEP: u32 = 2;

bundle! {
    /// What all lanes are told alike.
    struct Pace(geometry: Geometry) {
        /// Try the next bit offset, if still searching
        slip = 1,
        /// The last `slip` has reached the comparison
        settled = 1,
        /// A pulse: the last mark was that of the closing frame
        closing = 1,
        /// The closing frame has passed
        in_data = 1,
        /// The next mark's place holds a slot
        slot_due = 1,
        /// The word of the frame that `deskewed` is to show
        read_address: Option<Signal> = (geometry.skew_words > 0).then(|| zeros(DESKEW_WORDS.ilog2())),
    }
}

ports! {
    struct Lane(geometry: Geometry) {
        /// A word arrives. In other clocks nothing changes
        input step: Option<Signal> = geometry.receive_step(),
        /// The transceiver's word
        input raw = geometry.lane_width,
        /// Lock only with the polarity below
        input force_polarity = 1,
        /// That polarity is the inverted one
        input forced_inverted = 1,
        /// `raw`, a clock later
        output sampled = geometry.lane_width,
        /// The lane's words, in step with those of the others
        output deskewed = geometry.deskewed_bits(),
        /// The same in full, before they are delayed, for the address `phase`
        output skewed: Option<Signal> = geometry.deskews_across_clocks.then(|| zeros(geometry.lane_width)),
        /// The marks come where they should
        output locked = 1,
        /// The lane is inverted. Its words are corrected for that only if there is `skewed`
        output inverted = 1,
        /// The bits by which the lane is delayed, to put its words on their boundary
        output offset = geometry.lane_width.ilog2(),
        /// The lane's place in its frame
        output phase = frame::WORDS.ilog2(),
        /// Its mark came no longer ago than the greatest skew
        output recent = 1,
        /// That mark was inverted
        output saw_inverse = 1,
        /// A pulse: a slot was wrong
        output bad_slot = 1,
        /// A pulse: a word of the last frame was wrong, while the lane was locked
        output damaged: Option<Signal> = geometry.falls_back.then(|| zeros(1)),
        /// From the aligner
        input pace as "": Pace = Pace::shape(geometry),
        /// The frames that the lane carries
        output symbols as "": Symbols = Symbols::shape(),
    }
}

pub(super) fn lane(geometry: Geometry) -> Block<Lane> {
    let m = Module::new(
        "phy_lane",
        "Finds the word boundary and polarity of one lane, keeps watch on them, and delays its words. It tries one bit \
         offset after another until it sees the mark, upright or inverted.",
    )
    .latency("3 clocks, and the delay that `read_address` implies");
    let io = m.ports(Lane::shape(geometry));
    m.enable_by(io.step);
    // The shifter's LUTs have an input to spare, and those behind the crossing have none.
    let flip = geometry.deskews_across_clocks.then_some(io.inverted);
    let aligned = shift(&m, sample(&m, io), io.offset, flip);

    m.comment("Look for the mark.");
    let mark = geometry.mark(&m);
    let word = m.delay("word", aligned.low(mark.width()));
    let upright = m.delay("upright", word.eq(mark)).reset(0);
    let upside_down = m.delay("upside_down", word.eq(!mark)).reset(0);
    let searching = m.forward("searching", 1);
    let found = m.wire(
        "found",
        searching & io.pace.settled & (upright | upside_down),
    );
    let seems_inverted = flip.map_or(upside_down, |flip| upside_down ^ flip);
    let polarity = mux(io.force_polarity, io.forced_inverted, seems_inverted);
    let inverted = m.capture("inverted", found, polarity).reset(0);
    let [offset, phase] = [("offset", io.offset), ("phase", io.phase)].map(|(name, port)| {
        let register = m.reg(name, port.width()).reset(0);
        m.assign(port, register);
        register
    });
    m.update(offset)
        .when(searching & io.pace.slip & !found, offset + 1);
    m.update(phase)
        .when(found, RECENT_PHASE)
        .otherwise(phase + 1);
    m.assign(io.inverted, inverted);

    let before_verdict = named("BEFORE_VERDICT", VERDICT_PHASE - 1);
    let at_mark = m
        .registered(io.symbols.at_mark, phase.eq(before_verdict) & !found)
        .reset(0);
    let (is_mark, is_inverse, symbol) = match flip {
        Some(_) => (upright, upside_down, symbol(geometry, word)),
        None => (
            mux(inverted, upside_down, upright),
            mux(inverted, upright, upside_down),
            symbol(geometry, word) ^ inverted,
        ),
    };
    let is_inverse = m.wire("is_inverse", is_inverse);
    m.assign(io.symbols.is_mark, is_mark);
    m.registered(io.symbols.symbol, symbol);
    m.assign(
        io.saw_inverse,
        m.capture("saw_inverse", at_mark, is_inverse).reset(0),
    );

    keep_lock(&m, io, searching, found, is_inverse);
    deskew(&m, geometry, io, aligned.low(geometry.deskewed_bits()));
    if let Some(skewed) = io.skewed {
        m.assign(skewed, aligned);
    }
    if let Some(damaged) = io.damaged {
        let fits = match geometry.path.is_wide() {
            true => fits_frame_with_filler(&m, io, word, geometry.symbol_0(&m)),
            false => fits_frame(&m, io, word, aligned),
        };
        let wrong = m.wire("wrong_word", io.locked & !fits);
        let spoilt = m.reg("frame_spoilt", 1).reset(0);
        m.update(spoilt).when(at_mark, wrong).when(wrong, 1);
        m.registered(damaged, at_mark & spoilt).reset(0);
    }
    m.with(io)
}

/// A link that falls back trains through lanes so noisy that one bit could be wrong in three frames in a row.
fn symbol(geometry: Geometry, word: Signal) -> Signal {
    match geometry.falls_back {
        true => mux(word.bit(0).eq(word.bit(2)), word.bit(0), !word.bit(1)),
        false => word.bit(0),
    }
}

fn sample(m: &Module, Lane { raw, sampled, .. }: Lane) -> Signal {
    m.comment("Only a word with X or Z in it differs from itself. A four-state simulator takes that for silence, and so recovers.");
    let newer = m.reg("newer", raw.width());
    m.update(newer).when(raw.eq(raw), raw).otherwise(0);
    m.assign(sampled, newer);
    newer
}

/// Each step keeps the bits that it pushes out for its next word, and so needs no more muxes than a word has bits.
fn shift(m: &Module, newer: Signal, offset: Signal, flip: Option<Signal>) -> Signal {
    m.comment("Delay the lane by `offset` bits: coarsely, then finely.");
    let hold = |word: Signal| {
        let word = flip.map_or(word, |flip| word ^ flip.repeat(word.width()));
        m.delay("coarse", word)
    };
    let step = |word: Signal, power: u32| {
        let bits = 1 << power;
        let staying = word.width() - bits;
        let pushed_out = m.delay(&format!("last_{bits}_bits"), word.above(staying));
        let later = concat([pushed_out, word.low(staying)]);
        m.wire(
            &format!("after_step_of_{bits}"),
            mux(offset.bit(power), later, word),
        )
    };
    let coarse = (COARSE_STEP..offset.width()).rev().fold(newer, step);
    (0..COARSE_STEP).rev().fold(hold(coarse), step)
}

/// Assigns `searching`.
fn keep_lock(m: &Module, io: Lane, searching: Signal, found: Signal, is_inverse: Signal) {
    m.comment("Three good marks in a row give lock, and three bad marks or slots take it away.");
    let in_data = io.pace.in_data;
    let locked = m.reg("locked", 1).reset(0);
    let streak = m
        .reg("streak", 2)
        .reset(0)
        .doc("Marks in a row that speak against `locked_q`");
    m.assign(searching, !locked & streak.eq(0));
    let good = m.wire("good", mux(in_data, is_inverse, io.symbols.is_mark));
    let judged = m
        .delay(
            "judged",
            io.symbols.at_mark & !searching & (!in_data | io.pace.slot_due),
        )
        .reset(0);
    let contrary = m.delay("contrary", good ^ locked);
    m.update(streak)
        .when(found, 1)
        .when(
            io.pace.closing | judged & (!contrary | streak.reaches(2)),
            0,
        )
        .when(judged, streak + 1);
    m.update(locked)
        .when(judged & contrary & streak.reaches(2), !locked);
    m.assign(io.locked, locked);
    m.assign(io.bad_slot, judged & in_data & locked & contrary);
}

/// Whether a word is what a frame has in its place. `low` is the low end of `aligned`, a clock later.
fn fits_frame(m: &Module, io: Lane, low: Signal, aligned: Signal) -> Signal {
    m.comment("The bits of a symbol alternate, and so do those after a mark.");
    let alternates = |bits: Signal| (bits.above(1) ^ bits.low(bits.width() - 1)).all();
    let is_symbol = m.delay("is_symbol", alternates(low));
    let mut fits = mux(io.symbols.at_mark, io.symbols.is_mark, is_symbol);
    if aligned.width() > low.width() {
        let rest = m.delay("rest", aligned.above(low.width()));
        let (rest_fits, joins) = (
            m.delay("rest_alternates", alternates(rest)),
            m.delay("joins", rest.bit(0) ^ low.msb()),
        );
        fits = fits & rest_fits & (joins | io.symbols.at_mark);
    }
    fits
}

fn fits_frame_with_filler(m: &Module, io: Lane, low: Signal, symbol_0: Signal) -> Signal {
    let low = low.low(symbol_0.width());
    let is_symbol = m.delay("is_symbol", low.eq(symbol_0) | low.eq(!symbol_0));
    mux(io.symbols.at_mark, io.symbols.is_mark, is_symbol)
}

fn deskew(m: &Module, geometry: Geometry, io: Lane, aligned: Signal) {
    m.comment("The lanes are in range of each other if there is a clock in which all have seen their marks recently.");
    let recent = m.reg("recent", 1).reset(0);
    let too_late = named("LAST_RECENT", RECENT_PHASE.value + geometry.skew_words);
    m.update(recent)
        .when(io.symbols.at_mark, 1)
        .when(io.phase.eq(too_late), 0);
    m.assign(io.recent, recent);

    let Some(read_address) = io.pace.read_address else {
        m.registered(io.deskewed, aligned);
        return;
    };
    let ram = m.instance("deskew", lut_ram(aligned.width(), DESKEW_WORDS));
    let address = io.phase.low(read_address.width());
    m.join(
        RamWrite {
            enable: io.step.unwrap_or(lit(1, 1)),
            address,
            data: aligned,
        },
        ram.write,
    );
    m.assign(ram.read_address, read_address);
    m.assign(io.deskewed, ram.read_data);
}
