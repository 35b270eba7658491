//! Turns raw lanes into aligned words, without the slots. It is on the receive clock, unless a gearbox comes first.

mod data;
mod fallback;
mod lane;
mod message_reader;
mod prbs_checker;
mod survey;

pub(crate) use prbs_checker::ERROR_SPACING;

use super::geometry::Geometry;
use super::narrowing::{Offer, Wishes, renumbered};
use super::striping::{in_order, straighten};
use crate::link::format::{frame, message};
use crate::rtl::{Block, Bundle, Module, Signal, any, bits_for, bundle, concat, lit, named, ports};
use fallback::Choice;
use lane::{Lane, MARK_PHASE, Pace, RECENT_PHASE, lane};
use message_reader::{MessageReader, message_reader};
use prbs_checker::prbs_checker;

/// Long enough for the lanes' pipelines to settle, and then for a whole frame.
const CLOCKS_PER_OFFSET: u32 = 40;
const SETTLING_CLOCKS: u32 = 4;

bundle! {
    struct Alignment(geometry: Geometry) {
        /// The lanes that are locked
        locked = geometry.lanes,
        /// All lanes are locked, deskewed and in order
        aligned = 1,
        /// The partner's closing frame has arrived
        partner_closed = 1,
    }
}

bundle! {
    struct Polarity(geometry: Geometry) {
        /// The lanes that lock only with the polarity below
        force_polarity = geometry.lanes,
        /// Those of them that are inverted
        forced_inverted = geometry.lanes,
    }
}

bundle! {
    /// What training has found out about the cable.
    struct Wiring(geometry: Geometry) {
        /// The lanes that are inverted
        inverted = geometry.lanes,
        /// The order of the lanes is reversed
        reversed = 1,
        /// The bits of delay added to each lane, lane 0 lowest
        delays = geometry.lanes * geometry.delay_bits(),
    }
}

bundle! {
    /// The lanes as they arrive, each upright and on its word boundary.
    struct Skewed(geometry: Geometry) {
        /// Their words, lane 0 lowest
        words = geometry.bits(),
        /// An address for each. Words that were sent together have the same
        addresses = geometry.lanes * frame::WORDS.ilog2(),
        /// Their order is reversed
        reversed = 1,
    }
}

bundle! {
    struct Diagnostics(geometry: Geometry) {
        /// Check the lanes against PRBS31
        prbs_test = 1,
        /// A lane's bit changes at each bad slot or PRBS error
        <- error_toggles = geometry.lanes,
        /// A pulse in each frame
        <- frame_ends = 1,
        <- wiring as "": Wiring = Wiring::shape(geometry),
    }
}

bundle! {
    /// What the survey has found.
    struct Verdict(geometry: Geometry) {
        /// The rest has stood still for some clocks, and the partner can fall back
        surveyed = 1,
        offer: Offer = Offer::shape(geometry),
        /// The order of the lanes is reversed
        reversed as "order_reversed" = 1,
        /// The message has been read from one lane for some clocks
        steady = 1,
    }
}

bundle! {
    struct Surveying(geometry: Geometry) {
        wishes as "": Wishes = Wishes::shape(geometry),
        <- verdict as "": Verdict = Verdict::shape(geometry),
    }
}

ports! {
    struct Aligner(geometry: Geometry, diagnostics: bool) {
        /// A word arrives. In other clocks nothing changes, so a pulse lasts until the next
        input step: Option<Signal> = geometry.receive_step(),
        /// Raw words from the transceivers, lane 0 lowest
        input lane_rx = geometry.bits(),
        input polarity as "": Polarity = Polarity::shape(geometry),
        /// A pulse: three frames in a row have carried one message
        output accept = 1,
        /// That message, with `accept`
        output message = message::BITS,
        /// A word of data arrives
        output valid = 1,
        /// The word, still scrambled. With `skewed`, its address in the lanes' RAMs
        output data = if geometry.deskews_across_clocks { frame::WORDS.ilog2() } else { geometry.bits() },
        /// For RAMs that are read on another clock
        output skewed: Option<Skewed> = geometry.deskews_across_clocks.then(|| Skewed::shape(geometry)),
        output alignment as "": Alignment = Alignment::shape(geometry),
        /// Fallback
        input surveying as "": Option<Surveying> = geometry.falls_back.then(|| Surveying::shape(geometry)),
        /// Diagnostics
        input diagnostics as "": Option<Diagnostics> = diagnostics.then(|| Diagnostics::shape(geometry)),
    }
}

/// The frame that the deskewed lanes share.
#[derive(Clone, Copy)]
struct Frame {
    /// The place in it.
    word: Signal,
    ends: Signal,
    /// The lane that lags most has just seen its mark.
    last_mark: Signal,
    deskewed: Signal,
}

/// What the partner's message has told.
#[derive(Clone, Copy)]
struct Heard {
    /// A message stands.
    informed: Signal,
    reversed: Signal,
}

pub(super) fn aligner(geometry: Geometry, diagnostics: bool) -> Block<Aligner> {
    let m = Module::new(
        "phy_aligner",
        "Learns each lane's word boundary, polarity and skew, and the order of the lanes, from training frames. After the \
         closing frame it checks and drops the slots, and passes on the rest. Only a reset takes it back to training.",
    )
    .latency("3 clocks on the lane that lags most, or 5 with fallback");
    let io = m.ports(Aligner::shape(geometry, diagnostics));

    m.enable_by(io.step);

    let pace = m.forwards("", Pace::shape(geometry));
    let lanes = search(&m, geometry, io, pace);
    let (heard, choice) = match io.surveying {
        Some(surveying) => {
            fallback::choose_lanes(&m, geometry, io, surveying, &lanes, pace.in_data)
        }
        None => (
            read_lane_0(&m, geometry, io, lanes[0], pace.in_data),
            Choice::all_lanes(geometry),
        ),
    };
    let frame = deskew(&m, io, &lanes, pace, choice);
    let deskewed = each(&lanes, |lane| lane.deskewed);
    let straight = match io.skewed {
        None => straighten(&m, deskewed, each(&lanes, |it| it.inverted), heard.reversed),
        Some(_) => in_order(deskewed, geometry.lanes, heard.reversed),
    };
    let lowest_bits = |words: Signal| {
        let lanes = words.chunks(geometry.deskewed_bits());
        concat(lanes.into_iter().map(|lane| lane.bit(0)))
    };
    // Gathering narrowed words takes a clock of its own. Otherwise only the lanes' numbers need the register.
    let words = match choice.narrowed {
        Some(_) => m.delay("lanes", straight),
        None => m.delay("lanes", lowest_bits(straight)),
    };
    let symbols = choice.narrowed.map_or(words, |_| lowest_bits(words));
    let needed = choice.narrowed.map_or(choice.needed, |_| {
        m.delay("needed_in_order", renumbered(choice.needed, heard.reversed))
    });
    let aligned = numbered_in_order(
        &m,
        geometry,
        symbols,
        needed,
        frame.word,
        frame.deskewed & heard.informed,
    );
    m.assign(io.alignment.aligned, aligned);
    let closes = (each(&lanes, |lane| lane.saw_inverse) & choice.needed).any();
    let narrowed = choice.narrowed;
    let slots = data::follow_slots(&m, geometry, io.alignment, closes, frame, pace, narrowed);
    match (io.skewed, narrowed) {
        (Some(port), _) => {
            let skewed = Skewed {
                words: concat(lanes.iter().filter_map(|lane| lane.skewed)),
                addresses: each(&lanes, |lane| lane.phase),
                reversed: heard.reversed,
            };
            m.join(skewed, port);
            data::list_addresses(&m, geometry, io, frame.word, pace);
        }
        (None, Some(narrowed)) => {
            let valid = data::between_slots(&m, geometry, aligned, slots, frame, narrowed);
            data::gather(&m, geometry, io, (valid, words), frame.word, narrowed);
        }
        (None, None) => data::pass_on(&m, geometry, io, straight, frame.word, pace),
    }
    if let Some(diagnostics) = io.diagnostics {
        diagnose(
            &m,
            geometry,
            diagnostics,
            &lanes,
            frame,
            choice.needed,
            io.step,
        );
        m.assign(diagnostics.wiring.reversed, heard.reversed);
    }
    m.with(io)
}

fn each(lanes: &[Lane], port: impl Fn(&Lane) -> Signal) -> Signal {
    concat(lanes.iter().map(port))
}

fn search(m: &Module, geometry: Geometry, io: Aligner, pace: Pace) -> Vec<Lane> {
    m.comment("The lanes search at one pace.");
    let search = m.reg("search", bits_for(CLOCKS_PER_OFFSET - 1)).reset(0);
    let slip = m
        .registered(
            pace.slip,
            search.eq(named("BEFORE_SLIP", CLOCKS_PER_OFFSET - 2)),
        )
        .reset(0);
    m.registered(pace.settled, !slip & search.reaches(SETTLING_CLOCKS))
        .reset(0);
    m.update(search).when(slip, 0).otherwise(search + 1);

    let place = |(index, raw): (u32, Signal)| {
        let lane = *m.instance(&format!("lane{index}"), lane(geometry));
        m.join(io.step, lane.step);
        m.assign(lane.raw, raw);
        m.assign(lane.force_polarity, io.polarity.force_polarity.bit(index));
        m.assign(lane.forced_inverted, io.polarity.forced_inverted.bit(index));
        m.join(pace, lane.pace);
        m.unused(concat([
            lane.symbols.word(),
            lane.sampled,
            lane.offset,
            lane.phase,
            lane.bad_slot,
        ]));
        lane
    };
    (0..)
        .zip(io.lane_rx.chunks(geometry.lane_width))
        .map(place)
        .collect()
}

fn read_lane_0(m: &Module, geometry: Geometry, io: Aligner, lane: Lane, in_data: Signal) -> Heard {
    m.comment(
        "Lane 0 gives the message. If that bears another lane's number, the order is reversed.",
    );
    let reader = *m.instance("reader", message_reader(geometry));
    m.join(lane.symbols, reader.symbols);
    m.assign(reader.enable, lane.locked & !in_data);
    let renumbered = reader.message.field(message::LANE).any();
    take_messages(m, io, reader, !lane.locked, renumbered)
}

/// `renumbered` says that the reader's message bears another number than its lane.
fn take_messages(
    m: &Module,
    io: Aligner,
    reader: MessageReader,
    forget: Signal,
    renumbered: Signal,
) -> Heard {
    m.join(io.step, reader.step);
    m.assign(io.accept, reader.accept);
    m.assign(io.message, reader.message);
    let informed = m.reg("informed", 1).reset(0).doc("A message stands");
    m.update(informed).when(forget, 0).when(reader.accept, 1);
    let reversed = m.capture("reversed", reader.accept, renumbered).reset(0);
    m.unused(reversed);
    Heard { informed, reversed }
}

fn deskew(m: &Module, io: Aligner, lanes: &[Lane], pace: Pace, choice: Choice) -> Frame {
    m.comment("Deskew: read every lane one clock behind the writes of the lane that lags most.");
    m.assign(io.alignment.locked, each(lanes, |lane| lane.locked));
    let all_needed = |lanes: Signal| (lanes | !choice.needed).all();
    let all_locked = m
        .delay("all_locked", choice.made & all_needed(io.alignment.locked))
        .reset(0);
    let all_recent = m
        .delay("all_recent", all_needed(each(lanes, |lane| lane.recent)))
        .reset(0);
    // In data, the lane that lags most may no longer be needed.
    let follows = choice.narrowed.map_or(lit(1, 1), |_| !pace.in_data);
    let last_mark = m.wire(
        "last_mark",
        follows & all_recent & !m.delay("all_were_recent", all_recent).reset(0),
    );
    let deskewed = m.reg("deskewed", 1).reset(0);
    m.update(deskewed).when(!all_locked, 0).when(last_mark, 1);

    let word = m
        .reg("word", frame::WORDS.ilog2())
        .reset(0)
        .doc("The place of `lanes_q` in its frame");
    m.update(word)
        .when(last_mark, named("AFTER_LAST_MARK", RECENT_PHASE.value + 1))
        .otherwise(word + 1);
    if let Some(address) = pace.read_address {
        m.assign(address, word.low(address.width()));
    }
    let ends = m
        .delay(
            "frame_ends",
            word.eq(named("LAST_WORD_BUT_ONE", MARK_PHASE - 1)),
        )
        .reset(0);
    Frame {
        word,
        ends,
        last_mark,
        deskewed,
    }
}

/// Rises once a frame has shown every `needed` lane carrying its own number, and stays high while `enable` does.
fn numbered_in_order(
    m: &Module,
    geometry: Geometry,
    symbols: Signal,
    needed: Signal,
    word: Signal,
    enable: Signal,
) -> Signal {
    m.comment("Every lane must carry its own number.");
    let symbols = m.delay("symbols", symbols);
    let at_number = m
        .reg("at_number", message::LANE.width + 1)
        .reset(0)
        .doc("One-hot: `symbols_q` is this bit of the number");
    let number_starts = word.eq(named("LANE_BIT0_WORD", 1 + message::LANE.low));
    m.next(
        at_number,
        concat([number_starts, at_number.low(message::LANE.width)]),
    );
    let is_wrong = |bit: u32| {
        let expected = concat((0..geometry.lanes).map(|lane| lit(1, lane >> bit & 1)));
        let expected = m.constant(&format!("LANES_WITH_BIT{bit}"), geometry.lanes, expected);
        at_number.bit(bit) & (symbols & needed).ne(expected & needed)
    };
    let wrong = m.wire("misnumbered", any((0..message::LANE.width).map(is_wrong)));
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

fn diagnose(
    m: &Module,
    geometry: Geometry,
    to: Diagnostics,
    lanes: &[Lane],
    frame: Frame,
    needed: Signal,
    step: Option<Signal>,
) {
    m.comment("Diagnostics");
    let (mut errors, mut delays) = (Vec::new(), Vec::new());
    for (index, lane) in (0..).zip(lanes) {
        let prbs = m.instance(&format!("prbs{index}"), prbs_checker(geometry));
        m.join(step, prbs.step);
        m.assign(prbs.enable, to.prbs_test);
        m.assign(prbs.word, lane.sampled);
        errors.push(prbs.error | lane.bad_slot & needed.bit(index));
        let lead = lane.phase.low(bits_for(geometry.skew_words));
        delays.extend([
            lane.offset,
            m.capture(
                &format!("lane{index}_lead"),
                frame.ends & frame.deskewed,
                lead,
            )
            .reset(0),
        ]);
    }
    m.registered(to.error_toggles, to.error_toggles ^ concat(errors))
        .reset(0);
    m.assign(to.wiring.inverted, each(lanes, |lane| lane.inverted));
    m.assign(to.wiring.delays, concat(delays));
    m.assign(to.frame_ends, frame.ends);
}
