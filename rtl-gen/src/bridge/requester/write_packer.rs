//! Decides where the beats of a write are cut into packets.

use super::write_intake::Beat;
use crate::amba::axi4::PAGE_BITS;
use crate::amba::lanes::lane_number;
use crate::bridge::format::{
    FIRST_LANE, LANE_GROUPS, LAST_LANE, LEN, MAX_BEATS, MAX_BEATS_WITH_ENABLES,
};
use crate::link::DataPath;
use crate::rtl::{Block, Module, Signal, all, any, bundle, concat, mux, named, ones, ports, zeros};

bundle! {
    /// What a write's header says about its beats.
    struct Packet {
        /// The first beat's address within its page
        offset = PAGE_BITS,
        /// The packet's beats, less one
        len = LEN.width,
        /// The lowest strobe of the first beat
        first_lane = FIRST_LANE.width,
        /// The highest strobe of the last beat
        last_lane = LAST_LANE.width,
        /// Strobes are missing in between, so it needs byte enables
        has_holes = 1,
        /// It is its burst's last
        ends_burst = 1,
    }
}

ports! {
    struct WritePacker(path: DataPath) {
        /// The beats of the writes
        input beat: Beat = Beat::shape(path),
        /// A packet of them
        output packet: Packet = Packet::shape(),
        /// A pulse: the packet is complete
        output packet_valid = 1,
        /// The same, from a register, unless the next beat has ended it
        output closed = 1,
        /// Its BE flit, or one after the other the two flits of its ENABLES packet
        output enables = path.bits(),
        /// A pulse for each of those
        output enables_valid = 1,
    }
}

/// A beat one clock on, and the shape of its strobes.
#[derive(Clone, Copy)]
struct Inspected {
    valid: Signal,
    strobes: Signal,
    whole: Signal,
    ends_run: Signal,
    one_stretch: Signal,
    from_bottom: Signal,
    to_top: Signal,
    lowest: Signal,
    highest: Signal,
}

/// The packet that is being gathered, and what the inspected beat does to it.
#[derive(Clone, Copy)]
struct Gathering {
    open: Signal,
    len: Signal,
    long: Signal,
    /// It is a burst that must not be cut.
    whole: Signal,
    /// The beat before was its eighth.
    half_full: Signal,
    has_holes: Signal,
    /// The beat cannot join it.
    splits: Signal,
    starts: Signal,
    /// The beat before has completed it.
    closed: Signal,
}

pub(super) fn write_packer(path: DataPath) -> Block<WritePacker> {
    let m = Module::new(
        "axi_write_packer",
        "Groups beats into the longest packets that the format allows: 16 beats without holes, or 8 with byte \
         enables. A burst of 16 whose third beat has no strobes becomes two packets of 8. If that beat is the \
         twelfth, it becomes one of 11 and one of 5. A burst that must stay whole is one packet, whatever its holes.",
    )
    .latency("2 clocks from a packet's last beat, or 1 from the beat that cannot join it");
    let io = m.ports(WritePacker::shape(path));
    let beat = inspect(&m, io.beat);
    let now = gather(&m, beat);

    m.comment("The header's fields");
    let of_first = |name: &str, value| m.capture(name, beat.valid & now.starts, value);
    let of_last = |name: &str, value| m.capture(name, beat.valid, value);
    let packet = Packet {
        offset: of_first("packet_offset", m.delay("offset", io.beat.offset)),
        len: now.len,
        first_lane: of_first("first_lane", beat.lowest),
        last_lane: of_last("last_lane", beat.highest),
        has_holes: now.has_holes,
        ends_burst: of_last(
            "packet_ends_burst",
            m.delay("ends_burst", io.beat.ends_burst),
        ),
    };
    m.join(packet, io.packet);
    m.assign(io.packet_valid, now.closed | (beat.valid & now.splits));
    m.assign(io.closed, now.closed);
    hand_on_enables(&m, io, gather_enables(&m, beat, now), now);
    prove(&m, beat, now, io.packet_valid);
    m.with(io)
}

fn inspect(m: &Module, beat: Beat) -> Inspected {
    m.comment("The shape of each beat's strobes: whether they are one stretch, and whether it reaches the beat's ends.");
    let (strobes, groups_are_whole) = group_strobes(m, beat.strobes);
    let lane = beat.offset.low(beat.within_beat.width());
    let in_group = lane.width() - FIRST_LANE.width;
    let has_strobe = |lane: Signal| strobes.window(lane.above(in_group), 1);
    m.unused(beat.within_beat);
    let rises = m.wire(
        "rises",
        strobes & !concat([zeros(1), strobes.low(LANE_GROUPS - 1)]),
    );
    let falls = m.wire("falls", strobes & !strobes.above(1).extend(LANE_GROUPS));
    let holds = |name: &str, condition: Signal| m.delay(name, beat.special | condition);
    Inspected {
        valid: m.delay("valid", beat.valid).reset(0),
        strobes: m.delay("strobes", beat.strobes),
        whole: m.delay("whole", beat.whole),
        ends_run: m.delay("ends_run", beat.ends_run),
        one_stretch: holds("one_stretch", is_one_hot(m, rises) & groups_are_whole),
        from_bottom: holds("from_bottom", has_strobe(lane & !beat.within_beat)),
        to_top: holds("to_top", has_strobe(lane | beat.within_beat)),
        lowest: m.delay("lowest", lane_number(rises)),
        highest: m.delay("highest", lane_number(falls)),
    }
}

/// By fours, with no carry chain.
fn is_one_hot(m: &Module, bits: Signal) -> Signal {
    let is_one_of_four = |four: Signal| any((0..4).map(|bit| four.eq(1u32 << bit)));
    let fours = bits.chunks(4);
    let in_use = m.wire("fours_in_use", concat(fours.iter().map(|four| four.any())));
    is_one_of_four(in_use) & all(fours.iter().map(|&four| is_one_of_four(four) | !four.any()))
}

/// Returns a strobe for each group of lanes that a header can name, and whether all lanes agree with their group's.
fn group_strobes(m: &Module, strobes: Signal) -> (Signal, Signal) {
    if strobes.width() == LANE_GROUPS {
        return (strobes, ones(1));
    }
    let groups = strobes.chunks(strobes.width() / LANE_GROUPS);
    let whole = all(groups.iter().map(|group| group.all() | !group.any()));
    (
        m.wire(
            "group_strobes",
            concat(groups.iter().map(|group| group.bit(0))),
        ),
        m.wire("groups_are_whole", whole),
    )
}

fn gather(m: &Module, beat: Inspected) -> Gathering {
    m.comment("The packet being gathered. A hole that comes too late for byte enables starts the next one.");
    let open = m.reg("open", 1).reset(0);
    let len = m.reg("len", LEN.width);
    let long = m
        .reg("long", 1)
        .doc("It has 8 beats or more, and may be cut");
    let whole = m.reg("packet_whole", 1);
    let has_holes = m.reg("has_holes", 1);
    let reached_top = m.capture("reached_top", beat.valid, beat.to_top);
    let hole = m.wire("hole", !(reached_top & beat.one_stretch & beat.from_bottom));
    let splits = m.wire("splits", open & long & hole);
    let starts = m.wire("starts", !open | splits);
    let eighth = m.wire(
        "eighth",
        len.eq(named("LEN_BEFORE_EIGHTH", MAX_BEATS_WITH_ENABLES - 2)),
    );
    let sixteenth = len.eq(named("LEN_BEFORE_SIXTEENTH", MAX_BEATS - 2));
    let fills = m.wire("fills", sixteenth | (eighth & !whole & (has_holes | hole)));
    let closes = m.wire("closes", beat.ends_run | (!starts & fills));
    m.update(open).when(beat.valid, !closes);
    m.update(len).when(beat.valid, mux(starts, 0, len + 1));
    m.update(long)
        .when(beat.valid, !starts & (long | (eighth & !whole)));
    m.update(whole).when(beat.valid & starts, beat.whole);
    m.update(has_holes)
        .when(beat.valid, mux(starts, !beat.one_stretch, has_holes | hole));
    let closed = m.delay("closed", beat.valid & closes).reset(0);
    Gathering {
        open,
        len,
        long,
        whole,
        half_full: m.delay("half_full", beat.valid & !starts & eighth),
        has_holes,
        splits,
        starts,
        closed,
    }
}

fn gather_enables(m: &Module, beat: Inspected, now: Gathering) -> Signal {
    m.comment(
        "The strobes of eight beats, gathered in case they are needed. A ninth starts afresh.",
    );
    let place = m.wire("place", now.len.low(LEN.width - 1));
    let first = beat.valid & (now.starts | place.all());
    let mut enables = vec![m.capture("enables0", first, beat.strobes)];
    for index in 1..MAX_BEATS_WITH_ENABLES {
        let of_beat = m.reg(&format!("enables{index}"), beat.strobes.width());
        m.update(of_beat)
            .when(!now.open | now.long | place.all(), 0)
            .when(place.eq(index - 1), beat.strobes);
        enables.push(of_beat);
    }
    concat(enables)
}

fn hand_on_enables(m: &Module, io: WritePacker, gathered: Signal, now: Gathering) {
    m.comment("Only at its end is a packet known to have holes, so a long one's first eight strobes wait here until then.");
    let needed = m.wire("needed", now.closed & now.has_holes);
    let waiting = m.capture("waiting_enables", now.closed | now.half_full, gathered);
    let last_due = m.delay("last_enables_due", needed).reset(0);
    m.assign(io.enables, waiting);
    m.assign(io.enables_valid, (needed & now.len.msb()) | last_due);
}

fn prove(m: &Module, beat: Inspected, now: Gathering, finished: Signal) {
    let Gathering {
        open,
        len,
        long,
        whole,
        has_holes,
        ..
    } = now;
    let fits_enables = len.lt(MAX_BEATS_WITH_ENABLES);
    let has_eight = len.ge(MAX_BEATS_WITH_ENABLES - 1);
    let full = len.eq(MAX_BEATS - 1);
    m.ensure(
        "holes_only_in_short_or_whole_packets",
        (finished & has_holes).implies(fits_enables | whole),
    );
    m.ensure(
        "long_means_eight_beats",
        open.implies(long.eq(has_eight & !whole)),
    );
    m.ensure(
        "open_packets_have_room",
        open.implies(!full & !(long & has_holes)),
    );
    m.cover("late_hole_splits", beat.valid & now.splits);
    m.cover("sixteen_beats", finished & full);
}
