//! From READ requests to AR, and from R to the beats of responses.

use super::{Command, STAMP_BITS, drive_address};
use crate::amba::axi4::{Address, DATA_BITS, ReadData, ensure_handshake};
use crate::amba::beat_counter::count_beats;
use crate::blocks::queue::{Record, queue};
use crate::bridge::format::{TAG, TAGS, is_error, without_exokay};
use crate::rtl::{Module, Width, concat, mux, old_bundle};

old_bundle! {
    /// One beat of the answer to a read.
    struct ReadBeat {
        data: Forward, status: Forward, tag: Forward, atomic: Forward, last: Forward, valid: Forward, ready: Backward,
    }
}

impl ReadBeat {
    pub(super) const SHAPE: ReadBeat<Width> = ReadBeat {
        data: DATA_BITS,
        status: 2,
        tag: TAG.width,
        atomic: 1,
        last: 1,
        valid: 1,
        ready: 1,
    };
}

old_bundle! {
    struct Waiting { burst: Forward, tag: Forward, refusal: Forward, atomic: Forward }
}

old_bundle! {
    struct Started { len: Forward, tag: Forward, refusal: Forward, atomic: Forward }
}

old_bundle! {
    struct Origin { tag: Forward, refusal: Forward, atomic: Forward }
}

pub(super) fn read_issuer(id_width: Width) -> Module {
    let m = Module::new(
        format!("axi_read_issuer_id{id_width}"),
        "Queues every read that the partner may have outstanding, starts each once the writes before it are \
         complete, and labels the beats that return. A refused read gets its beats without reaching AR.",
    )
    .latency("4 clocks to AR, which takes a burst every other clock; none from R");
    let command: Command = m.old_inputs("command", Command::SHAPE);
    let writes_pending = m.old_input("writes_pending", 1);
    let oldest_write_known = m.old_input("oldest_write_known", 1);
    let oldest_write_stamp = m.old_input("oldest_write_stamp", STAMP_BITS);
    let ar: Address = m.old_outputs("ar", Address::of(id_width));
    let r: ReadData = m.old_inputs("r", ReadData::of(id_width));
    let beat: ReadBeat = m.old_outputs("beat", ReadBeat::SHAPE);
    m.unused(concat([command.word(), r.id, r.last]));

    let Command {
        tag,
        refusal,
        atomic,
        ..
    } = command;
    let waiting = queue(
        &m,
        "waiting",
        2 * TAGS,
        command.read,
        Waiting {
            burst: command.burst_word(),
            tag,
            refusal,
            atomic,
        },
    );
    let read = waiting.head;
    drive_address(&m, ar, read.burst);
    m.old_output("room", waiting.room);

    m.comment("A write's stamp is the number of reads that came before it. Reads stop there until it is complete.");
    let arrived = m.reg("reads_arrived", STAMP_BITS).reset(0);
    m.update(arrived).when(command.read, arrived + 1);
    m.old_output("stamp", arrived);
    let passed = m.reg("reads_passed", STAMP_BITS).reset(0);
    m.update(passed).when(waiting.pop, passed + 1);
    let blocked = m.wire(
        "blocked",
        writes_pending & (!oldest_write_known | oldest_write_stamp.eq(passed)),
    );

    let offering = m.reg("offering", 1).reset(0);
    let began = m.reg("began", 1).reset(0);
    let started = Started {
        len: ar.len.low(command.len.width()),
        tag: read.tag,
        refusal: read.refusal,
        atomic: read.atomic,
    };
    let started = queue(&m, "started", TAGS, began, started);
    let begins = m.wire(
        "begins",
        waiting.valid & !offering & !blocked & started.room,
    );
    let refused = is_error(read.refusal);
    m.next(began, begins);
    m.update(offering)
        .when(!offering, begins)
        .when(ar.ready | refused, 0);
    m.assign(ar.valid, offering & !refused);
    m.assign(waiting.pop, offering & (ar.ready | refused));
    m.ensure("offers_a_queued_read", offering.implies(waiting.valid));
    ensure_handshake(&m, "ar", ar);

    let Started {
        len,
        tag,
        refusal,
        atomic,
    } = started.head;
    let (due, origin) = count_beats(
        &m,
        &started,
        len,
        Origin {
            tag,
            refusal,
            atomic,
        },
        beat.valid & beat.ready,
    );
    let made_up = is_error(origin.refusal);
    m.assign(r.ready, due.valid & !made_up & beat.ready);
    m.assign(beat.valid, due.valid & (made_up | r.valid));
    m.assign(beat.data, r.data);
    m.assign(
        beat.status,
        mux(made_up, origin.refusal, without_exokay(r.resp)),
    );
    m.assign(beat.tag, origin.tag);
    m.assign(beat.atomic, origin.atomic);
    m.assign(beat.last, due.last);
    m.old_output("idle", waiting.empty & started.empty & !due.valid);
    m
}
