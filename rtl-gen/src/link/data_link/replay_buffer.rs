//! Keeps sequenced flits until they are acknowledged, and reads them again.

use super::Sizes;
use crate::blocks::block_ram;
use crate::link::format::FLIT_BITS;
use crate::rtl::{Module, concat};

pub(super) fn replay_buffer(sizes: Sizes) -> Module {
    let Sizes {
        replay_flits: depth,
        sequence_bits,
        window_margin,
        ..
    } = sizes;
    let m = Module::new("replay_buffer", "Numbers and keeps every sequenced flit, and resends from the last ACK on demand.")
        .latency("2 clocks from `tick` to `resent_flit`")
        .duty("Start packets only while `room` is high and `resending` is low, and finish them before `rewind` falls.");
    let write = m.old_input("write", 1);
    let flit = m.old_input("flit", FLIT_BITS);
    let continues = m.old_input("continues", 1).doc("Payload follows this flit");
    let acked = m.old_input("acked", sequence_bits);
    let rewind = m
        .old_input("rewind", 1)
        .doc("Resend from `base` once this falls");
    let base = m.old_input("base", sequence_bits);
    let tick = m.old_input("tick", 1);
    m.unused(base);

    m.comment("Fewer than 2048 flits are ever outstanding, so a top bit in either difference means an impossible ACK.");
    let next = m.reg("next_sequence", sequence_bits).reset(0);
    m.update(next).when(write, next + 1);
    let outstanding = m.delay("outstanding", next - acked).reset(0);
    let step = m
        .delay("ack_step", acked - m.delay("acked_before", acked).reset(0))
        .reset(0);

    m.comment("Nothing is written during a resend, so an ACK that overtakes it frees no entry that it has yet to read.");
    let bits = depth.ilog2();
    let pointer = m.reg("pointer", bits).reset(0);
    let resending = m.reg("resending", 1).reset(1);
    let caught_up = m.wire("caught_up", pointer.eq(next.low(bits)));
    let read = m.wire("read", tick & resending & !rewind & !caught_up);
    m.update(pointer)
        .when(rewind, base.low(bits))
        .when(read, pointer + 1);
    m.update(resending).when(rewind, 1).when(caught_up, 0);

    let ram = m.instance("ram", block_ram(FLIT_BITS + 1, depth));
    ram.drive("write", write)
        .drive("write_address", next.low(bits))
        .drive("write_data", concat([flit, continues]));
    ram.drive("read", resending).drive("read_address", pointer);
    let resent = m.reg("resent", FLIT_BITS + 1);
    m.update(resent)
        .when(!m.delay("fetched", read).reset(0), 0)
        .otherwise(ram.port("read_data"));

    m.old_output("resent_flit", resent.low(FLIT_BITS))
        .doc("Zero if there is none");
    m.old_output("resent_continues", resent.msb());
    m.old_output("resending", resending);
    m.old_output("room", !outstanding.reaches(depth - window_margin));
    m.old_output(
        "all_acked",
        m.delay("all_acked", !outstanding.any()).reset(1),
    );
    m.old_output("ack_advanced", m.delay("ack_advanced", step.any()).reset(0));
    m.old_output(
        "bad_ack",
        m.delay("bad_ack", outstanding.msb() | step.msb()).reset(0),
    );
    m
}
