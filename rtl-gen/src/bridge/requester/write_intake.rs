//! Joins AW and W, and gives each beat its address.

use crate::amba::axi4::{Address, INCR, PAGE_BITS, WRAP, WriteData};
use crate::amba::channel::decouple;
use crate::amba::lanes::{enabled_bytes, within};
use crate::bridge::format::{LEN, USER_BITS, USER_OPERATION, operation};
use crate::link::DataPath;
use crate::rtl::{Block, Bundle, Module, Signal, Stream, Width, bundle, mux, ones, ports};

bundle! {
    /// One beat of a write, without its data.
    struct Beat(path: DataPath) {
        /// The beat's address within its page
        offset = PAGE_BITS,
        /// The address bits that select a byte within it
        within_beat = path.byte_lane_bits(),
        /// Its WSTRB
        strobes = path.byte_lanes(),
        /// It is a flush's or an atomic's, so its strobes mean nothing
        special = 1,
        /// Its burst must arrive as one
        whole = 1,
        /// The next beat belongs to another run
        ends_run = 1,
        /// It is its burst's last
        ends_burst = 1,
        /// There is a beat
        valid = 1,
    }
}

bundle! {
    /// All that comes with AW.
    struct Start(id_width: Width) {
        /// AW itself
        aw as "": Address = Address::shape(id_width),
        /// AWUSER
        user = USER_BITS,
        /// If it is a plain write, it must arrive as one burst
        whole = 1,
    }
}

ports! {
    struct WriteIntake(id_width: Width, path: DataPath) {
        /// A burst may start
        input accepting = 1,
        /// A beat may be taken
        input room = 1,
        /// Write bursts
        input aw: Stream<Address> = Stream::of(Address::shape(id_width)),
        /// With AW: makes it a flush or an atomic
        input aw_user = USER_BITS,
        /// With AW: if it is a plain write, it must arrive as one burst
        input aw_whole = 1,
        /// Their beats
        input w: Stream<WriteData> = Stream::of(WriteData::shape(path.bits())),
        /// Where each beat goes
        output beat: Beat = Beat::shape(path),
        /// The beat's data, with zeros where it has no strobes
        output data = path.bits(),
        /// There is a beat, and it is not a flush's
        output data_valid = 1,
    }
}

pub(super) fn write_intake(id_width: Width, path: DataPath) -> Block<WriteIntake> {
    let burst_clocks = if path.is_wide() { "n" } else { "n + 1" };
    let m = Module::new(
        format!("axi_write_intake_id{id_width}"),
        "Takes one write burst at a time, its address before its data, and works out where each beat goes. WLAST \
         ends the burst, whatever AWLEN says.",
    )
    .latency(format!("1 clock to `data`, and on a wide link to `beat`; a burst of n beats takes {burst_clocks}"));
    let io = m.ports(WriteIntake::shape(id_width, path));
    let w = io.w;

    let busy = m.reg("busy", 1).reset(0);
    m.assign(w.ready, busy & io.room);
    let taken = m.wire("taken", w.moves());
    let next = next_burst(&m, io, path, !busy, taken & w.last);
    let (aw, load) = (next.aw, next.ready);
    m.unused(aw.word());
    m.update(busy)
        .when(load, next.valid)
        .when(taken & w.last & !path.is_wide(), 0);
    let within_beat = m.capture("within_beat", load, within(aw.size, path.byte_lane_bits()));
    let user = keep_user(&m, next.user, load);
    let special = m.reg("special", 1).doc("A flush or an atomic");
    m.update(special)
        .when(load & is_marked(next.user), 1)
        .when(load, 0);
    let (offset, wraps) = follow_address(&m, aw, within_beat, load, taken);

    m.comment("The beat");
    let whole = m.wire(
        "whole",
        m.capture("kept_whole", load, next.whole) & !special,
    );
    let beat = Beat {
        offset,
        within_beat,
        strobes: w.strb,
        special,
        whole,
        ends_run: w.last | (wraps & !whole),
        ends_burst: w.last,
        valid: taken,
    };
    if path.is_wide() {
        let beat = beat.map_named("beat", |name, field| m.delay(name, field));
        beat.valid.reset(0);
        m.join(beat, io.beat);
    } else {
        m.join(beat, io.beat);
    }
    let enabled = m.wire("enabled", mux(special, ones(path.byte_lanes()), w.strb));
    m.unused(user);
    let has_data = m.wire("has_data", user.field(USER_OPERATION).ne(operation::FLUSH));
    m.assign(
        io.data,
        m.capture("data", busy, enabled_bytes(w.data, enabled)),
    );
    m.registered(io.data_valid, taken & has_data).reset(0);
    m.with(io)
}

/// The burst that is loaded with `ready`: while the intake is `idle`, and on a wide link also as the one before `ends`.
fn next_burst(
    m: &Module,
    io: WriteIntake,
    path: DataPath,
    idle: Signal,
    ends: Signal,
) -> Stream<Start> {
    let mut offered = Stream {
        payload: Start {
            aw: io.aw.payload,
            user: io.aw_user,
            whole: io.aw_whole,
        },
        valid: io.aw.valid & io.accepting,
        ready: idle,
    };
    let mut next = offered;
    if path.is_wide() {
        m.comment("The next burst waits here, since AXI allows no path from WLAST to AWREADY.");
        offered.ready = m.forward("has_place", 1);
        next = m.forwards("next", offered);
        decouple(m, "aw", offered, next);
        m.assign(next.ready, idle | ends);
    }
    m.assign(io.aw.ready, offered.ready & io.accepting);
    next
}

fn is_marked(aw_user: Signal) -> Signal {
    aw_user.field(USER_OPERATION).ne(operation::WRITE)
}

/// Returns the burst's AWUSER, which is zero for a plain write.
pub(super) fn keep_user(m: &Module, aw_user: Signal, load: Signal) -> Signal {
    m.comment("An `aw_user` that is left open takes the last branch, so it acts in simulation as if tied low.");
    let user = m.reg("user", USER_BITS);
    m.update(user)
        .when(load & is_marked(aw_user), aw_user)
        .when(load, 0);
    user
}

/// Returns the current beat's address within its page, and whether the next one is not above it.
fn follow_address(
    m: &Module,
    aw: Address,
    within_beat: Signal,
    load: Signal,
    step: Signal,
) -> (Signal, Signal) {
    m.comment(
        "The burst types differ only in which address bits count: all, those of the wrap, or none.",
    );
    let increments = m.capture("increments", load, aw.burst.eq(INCR));
    // A WRAP burst has at most 16 beats.
    let widest_wrap = LEN.width + within_beat.width();
    let wrap_bits = (aw.len.low(LEN.width).extend(widest_wrap) << aw.size).gated(aw.burst.eq(WRAP));
    let wrapping = m.capture("wrapping", load, wrap_bits);
    let counting = m.wire(
        "counting",
        mux(increments, ones(PAGE_BITS), wrapping.extend(PAGE_BITS)),
    );
    let offset = m.reg("offset", PAGE_BITS);
    let following = m.wire("following", (offset | within_beat.extend(PAGE_BITS)) + 1);
    m.update(offset)
        .when(load, aw.addr.low(PAGE_BITS))
        .when(step, (following & counting) | (offset & !counting));
    let wraps = !increments & (offset.low(widest_wrap) | !wrapping).all();
    (offset, m.wire("wraps", wraps))
}
