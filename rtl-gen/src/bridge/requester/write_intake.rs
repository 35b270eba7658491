//! Joins AW and W, and gives each beat its address.

use crate::amba::axi4::{Address, DATA_BITS, INCR, LANES, PAGE_BITS, WRAP, WriteData};
use crate::amba::lanes::{LANE_BITS, enabled_bytes, within_beat};
use crate::bridge::format::{LEN, Operation, USER_BITS, USER_OPERATION};
use crate::rtl::{Module, Width, concat, mux, old_bundle, ones};

/// A WRAP burst has at most 16 beats of 16 bytes.
const WRAP_BITS: Width = LEN.width + LANE_BITS;

old_bundle! {
    /// One beat of a write, without its data.
    struct Beat {
        offset: Forward,
        within_beat: Forward,
        strobes: Forward,
        user: Forward,
        /// The next beat is not at the next address.
        ends_run: Forward,
        ends_burst: Forward,
        valid: Forward,
    }
}

impl Beat {
    pub(super) const SHAPE: Beat<Width> = Beat {
        offset: PAGE_BITS,
        within_beat: LANE_BITS,
        strobes: LANES,
        user: USER_BITS,
        ends_run: 1,
        ends_burst: 1,
        valid: 1,
    };
}

pub(super) fn write_intake(id_width: Width) -> Module {
    let m = Module::new(
        format!("axi_write_intake_id{id_width}"),
        "Takes one write burst at a time, and works out where each beat goes.",
    )
    .latency("1 clock; a burst of n beats takes n + 1");
    let accepting = m.old_input("accepting", 1).doc("a burst may start");
    let room = m.old_input("room", 1).doc("a beat may be taken");
    let aw: Address = m.old_inputs("aw", Address::of(id_width));
    let aw_user = m.old_input("aw_user", USER_BITS);
    let w: WriteData = m.old_inputs("w", WriteData::SHAPE);
    let beat: Beat = m.old_outputs("beat", Beat::SHAPE);
    m.unused(concat([
        aw.id, aw.addr, aw.len, aw.lock, aw.cache, aw.prot, aw.qos,
    ]));

    let busy = m.reg("busy", 1).reset(0);
    m.assign(aw.ready, !busy & accepting);
    m.assign(w.ready, busy & room);
    let taken = m.wire("taken", w.valid & w.ready);
    m.update(busy)
        .when(!busy, aw.valid & accepting)
        .when(taken & w.last, 0);

    m.comment("An `aw_user` that is left open takes the last branch, so it acts in simulation as if tied low.");
    let marked = m.wire(
        "marked",
        aw_user
            .field(USER_OPERATION)
            .ne(Operation::Write.declare(&m)),
    );
    let (user, special) = (
        m.reg("user", USER_BITS),
        m.reg("special", 1).doc("A flush or an atomic"),
    );
    m.update(user).when(!busy & marked, aw_user).when(!busy, 0);
    m.update(special).when(!busy & marked, 1).when(!busy, 0);
    let has_data = m.wire(
        "has_data",
        user.field(USER_OPERATION).ne(Operation::Flush.declare(&m)),
    );
    let within = m.capture("within_beat", !busy, within_beat(aw.size));

    m.comment(
        "The burst types differ only in which address bits count: all, those of the wrap, or none.",
    );
    let increments = m.capture("increments", !busy, aw.burst.eq(INCR));
    let wrap_bits = (aw.len.low(LEN.width).extend(WRAP_BITS) << aw.size).gated(aw.burst.eq(WRAP));
    let wrapping = m.capture("wrapping", !busy, wrap_bits);
    let counting = m.wire(
        "counting",
        mux(increments, ones(PAGE_BITS), wrapping.extend(PAGE_BITS)),
    );
    let offset = m.reg("offset", PAGE_BITS);
    let following = m.wire("following", (offset | within.extend(PAGE_BITS)) + 1);
    m.update(offset)
        .when(!busy, aw.addr.low(PAGE_BITS))
        .when(taken, (following & counting) | (offset & !counting));
    let wraps = m.wire(
        "wraps",
        !increments & (offset.low(WRAP_BITS) | !wrapping).all(),
    );

    m.assign(beat.valid, m.delay("beat_valid", taken).reset(0));
    m.assign(beat.offset, m.delay("beat_offset", offset));
    m.assign(beat.within_beat, m.delay("beat_within_beat", within));
    m.assign(beat.strobes, m.delay("beat_strobes", w.strb));
    m.assign(beat.user, m.delay("beat_user", user));
    m.assign(beat.ends_run, m.delay("beat_ends_run", w.last | wraps));
    m.assign(beat.ends_burst, m.delay("beat_ends_burst", w.last));

    let enabled = m.wire("enabled", mux(special, ones(LANES), w.strb));
    let data = m.reg("data", DATA_BITS);
    m.update(data).when(busy, enabled_bytes(w.data, enabled));
    m.old_output("data", data);
    m.old_output(
        "data_valid",
        m.delay("data_valid", taken & has_data).reset(0),
    );
    m
}
