//! Finds out when a gang's posted Device write has landed.

use super::flush::{TAG_BITS, barrier_tag, is_barrier};
use super::host::count_bits;
use crate::amba::axi4::{Address, Writes};
use crate::blocks::up_down;
use crate::bridge::format::{USER_BITS, operation};
use crate::link::DataPath;
use crate::rtl::{Block, Module, Signal, mux, ports, zeros};

ports! {
    struct Barrier(path: DataPath) {
        /// Writes, with their tags as IDs
        input near: Writes = Writes::shape(TAG_BITS, path.bits()),
        /// With AW: makes it a flush or an atomic
        input near_user = USER_BITS,
        /// With AW: a flush is to follow
        input wanted = 1,
        /// The same writes and those flushes, for the link
        output link: Writes = Writes::shape(TAG_BITS, path.bits()),
        /// With AW: makes it a flush or an atomic
        output link_user = USER_BITS,
        /// Such a write has all its data, and its flush has not returned
        output unsettled = 1,
    }
}

pub(super) fn barrier(path: DataPath) -> Block<Barrier> {
    let m = Module::new(
        "hub_barrier",
        "Follows a write with a flush of its own, if asked, and swallows the response to that.",
    )
    .latency("none; a flush takes the link for 2 clocks")
    .duty(match path.is_wide() {
        true => "Let the link take at most two bursts at a time, each address before its data.",
        false => "Let the link take one burst at a time, and its address before its data.",
    });
    let io = m.ports(Barrier::shape(path));
    let (near, link) = (io.near, io.link);

    let (state, [passing, writing, address, beat]) =
        m.states("state", ["PASSING", "WRITING", "ADDRESS", "BEAT"]);
    let ends = m.wire("ends", link.w.moves() & link.w.last);
    m.update(state)
        .in_state(passing, link.aw.moves() & io.wanted, writing)
        .in_state(writing, ends, address)
        .in_state(address, link.aw.ready, beat)
        .in_state(beat, ends, passing);

    m.comment("A flush ignores its address and its data.");
    let [is_passing, is_address, is_beat] = [
        ("passes", passing),
        ("offers_address", address),
        ("offers_beat", beat),
    ]
    .map(|(name, code)| m.wire(name, state.eq(code)));
    let burst = Address {
        id: mux(is_address, barrier_tag(), near.aw.id),
        len: near.aw.len.gated(!is_address),
        ..near.aw.payload
    };
    m.join(burst, link.aw.payload);
    m.assign(
        io.link_user,
        mux(is_address, operation::FLUSH, io.near_user),
    );
    let may_pass = is_passing & !(io.wanted & data_is_owed(&m, path, link, ends));
    m.assign(link.aw.valid, near.aw.valid & may_pass | is_address);
    m.assign(near.aw.ready, link.aw.ready & may_pass);
    let mut data = near.w.payload;
    data.last = data.last | is_beat;
    m.join(data, link.w.payload);
    m.assign(link.w.valid, near.w.valid & !is_address | is_beat);
    m.assign(near.w.ready, link.w.ready & !is_address & !is_beat);

    m.comment("The responses");
    let own = m.wire("own_response", is_barrier(link.b.id));
    m.join(link.b.payload, near.b.payload);
    m.assign(near.b.valid, link.b.valid & !own);
    m.assign(link.b.ready, near.b.ready | own);
    let asks = ends & state.eq(writing);
    let open = up_down(&m, "open", count_bits(path), asks, link.b.valid & own);
    m.registered(io.unsettled, open.any()).reset(0);
    m.with(io)
}

/// A wide link takes an address while the burst before still `ends`, and that end must not start a flush.
fn data_is_owed(m: &Module, path: DataPath, link: Writes, ends: Signal) -> Signal {
    if !path.is_wide() {
        return zeros(1);
    }
    let owed = m.reg("bursts_owed", 2).reset(0);
    m.next(owed, owed.plus(link.aw.moves()).minus(ends));
    owed.any()
}
