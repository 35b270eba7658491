//! From write requests to AW and W.

use super::strobe_decoder::WriteBeat;
use super::{Command, drive_address};
use crate::amba::axi4::{Address, WriteData, ensure_handshake};
use crate::blocks::queue::{Record, SHALLOW, queue};
use crate::rtl::{Module, Width, old_bundle};

old_bundle! {
    struct Queued { data: Forward, strobes: Forward, last: Forward }
}

pub(super) fn write_issuer(id_width: Width) -> Module {
    let m = Module::new(
        format!("axi_write_issuer_id{id_width}"),
        "Queues the addresses and beats of the writes that are allowed, so that AW and W move independently.",
    )
    .latency("3 clocks")
    .duty("Hold the command of each write that has beats for two clocks, and until its last beat.");
    let command: Command = m.old_inputs("command", Command::SHAPE);
    let beat: WriteBeat = m.old_inputs("beat", WriteBeat::SHAPE);
    let aw: Address = m.old_outputs("aw", Address::of(id_width));
    let w: WriteData = m.old_outputs("w", WriteData::SHAPE);
    m.unused(command.word());

    m.comment("The verdict comes late in its clock, so both queues are written in the next. The command lasts that long.");
    let burst_allowed = m
        .delay("burst_allowed", command.write & command.performed)
        .reset(0);
    let bursts = queue(&m, "bursts", SHALLOW, burst_allowed, command.burst_word());
    drive_address(&m, aw, bursts.head);
    m.assign(aw.valid, bursts.valid);
    m.assign(bursts.pop, aw.ready);
    ensure_handshake(&m, "aw", aw);

    let WriteBeat {
        data,
        strobes,
        last,
        valid,
    } = beat;
    let beat_allowed = m.delay("beat_allowed", valid & command.performed).reset(0);
    let queued = Queued {
        data,
        strobes,
        last,
    }
    .map(|field, value| m.capture(field, valid, value));
    let beats = queue(&m, "beats", SHALLOW, beat_allowed, queued);
    m.assign(w.data, beats.head.data);
    m.assign(w.strb, beats.head.strobes);
    m.assign(w.last, beats.head.last);
    m.assign(w.valid, beats.valid);
    m.assign(beats.pop, w.ready);
    ensure_handshake(&m, "w", w);

    m.old_output("room", bursts.room & beats.room);
    m
}
