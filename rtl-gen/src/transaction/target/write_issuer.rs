//! From write requests to AW and W.

use super::strobe_decoder::WriteBeat;
use super::{Command, drive_address};
use crate::rtl::{Module, Width, bundle};
use crate::transaction::axi4::{Address, WriteData, ensure_handshake};
use crate::transaction::queue::{Record, SHALLOW, queue};

bundle! {
    struct Queued { data: Forward, strobes: Forward, last: Forward }
}

pub(super) fn write_issuer(id_width: Width) -> Module {
    let m = Module::new(
        format!("axi_write_issuer_id{id_width}"),
        "Queues the addresses and beats of the writes that are allowed, so that AW and W move independently.",
    )
    .latency("2 clocks")
    .duty("Hold each command from its first beat to its last.");
    let command: Command = m.inputs("command", Command::SHAPE);
    let beat: WriteBeat = m.inputs("beat", WriteBeat::SHAPE);
    let aw: Address = m.outputs("aw", Address::of(id_width));
    let w: WriteData = m.outputs("w", WriteData::SHAPE);
    m.unused(command.word());

    let bursts = queue(
        &m,
        "bursts",
        SHALLOW,
        command.write & command.performed,
        command.burst_word(),
    );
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
    let beats = queue(
        &m,
        "beats",
        SHALLOW,
        valid & command.performed,
        Queued {
            data,
            strobes,
            last,
        },
    );
    m.assign(w.data, beats.head.data);
    m.assign(w.strb, beats.head.strobes);
    m.assign(w.last, beats.head.last);
    m.assign(w.valid, beats.valid);
    m.assign(beats.pop, w.ready);
    ensure_handshake(&m, "w", w);

    m.output("room", bursts.room & beats.room);
    m
}
