//! From READ requests to AR, and from R to the beats of responses.

use super::command::{Burst, Command, Handling};
use super::write_completer::{EarlierWrites, STAMP_BITS};
use crate::amba::axi4::{Address, IS_ERROR, RESP_BITS, ReadData, Reads, without_exokay};
use crate::amba::beat_counter::count_beats;
use crate::amba::channel::ensure_handshake;
use crate::blocks::queue::{Queue, queue};
use crate::bridge::format::{LEN, TAG, TAGS};
use crate::rtl::{Block, Bundle, Module, Signal, Stream, Width, bundle, concat, mux, ports};

bundle! {
    struct ReadBeat(data_bits: Width) {
        /// A beat of the answer to a read
        data = data_bits,
        /// OKAY, SLVERR or DECERR
        status = RESP_BITS,
        /// The read's tag
        tag = TAG.width,
        /// The read is an atomic's
        atomic = 1,
        /// The beat is the read's last
        last = 1,
    }
}

ports! {
    struct ReadIssuer(id_width: Width, data_bits: Width) {
        /// Checked requests
        input command: Command = Command::shape(),
        /// More reads may come
        output room = 1,
        /// The writes that reads must wait for
        input writes: EarlierWrites = EarlierWrites::shape(),
        /// Local memory
        output m_axi: Reads = Reads::shape(id_width, data_bits),
        /// The answers
        output beat: Stream<ReadBeat> = Stream::of(ReadBeat::shape(data_bits)),
        /// No read is waiting or under way
        output idle = 1,
    }
}

bundle! {
    /// What labels a read's beats.
    struct Origin {
        /// The request's tag
        tag = TAG.width,
        /// Its status, if it is refused
        refusal = RESP_BITS,
        /// It is an atomic's
        atomic = 1,
    }
}

impl Origin {
    pub(super) fn of(handling: Handling) -> Self {
        Self {
            tag: handling.tag,
            refusal: handling.refusal,
            atomic: handling.atomic,
        }
    }
}

bundle! {
    struct Waiting {
        /// What AR needs
        burst as "": Burst = Burst::shape(),
        /// What its beats need
        origin as "": Origin = Origin::shape(),
    }
}

bundle! {
    struct Started {
        /// The read's beats, less one
        len = LEN.width,
        /// What they need
        origin as "": Origin = Origin::shape(),
    }
}

pub(super) fn read_issuer(id_width: Width, data_bits: Width) -> Block<ReadIssuer> {
    let m = Module::new(
        format!("axi_read_issuer_id{id_width}"),
        "Queues every read that the partner may have outstanding, starts each once the writes before it are \
         complete, and labels the beats that return. A refused read gets its beats without reaching AR.",
    )
    .latency("4 clocks to AR, which takes a burst every other clock; none from R");
    let io = m.ports(ReadIssuer::shape(id_width, data_bits));
    let (
        Command {
            burst, handling, ..
        },
        Reads { ar, r },
    ) = (io.command, io.m_axi);
    m.unused(concat([io.command.word(), r.id, r.last]));

    let origin = Origin::of(handling);
    let waiting = queue(
        &m,
        "waiting",
        2 * TAGS,
        io.command.read,
        Waiting { burst, origin },
    );
    m.assign(io.room, waiting.room);
    let blocked = is_behind_a_write(&m, io.writes, io.command.read, waiting.head.ready);
    let started = issue(&m, waiting.head, blocked, ar);
    let beat_is_due = label_beats(&m, started.head, r, io.beat);
    m.assign(io.idle, waiting.empty & started.empty & !beat_is_due);
    ensure_handshake(&m, "ar", ar);
    m.with(io)
}

pub(super) fn is_behind_a_write(
    m: &Module,
    writes: EarlierWrites,
    arrives: Signal,
    passes: Signal,
) -> Signal {
    m.comment("A write's stamp is the number of reads that came before it. Reads stop there until it is complete.");
    let [arrived, passed] =
        ["reads_arrived", "reads_passed"].map(|name| m.reg(name, STAMP_BITS).reset(0));
    m.update(arrived).when(arrives, arrived + 1);
    m.update(passed).when(passes, passed + 1);
    m.assign(writes.next_stamp, arrived);
    let reached = !writes.oldest_known | writes.oldest_stamp.eq(passed);
    m.wire("blocked", writes.pending & reached)
}

fn issue(
    m: &Module,
    read: Stream<Waiting>,
    blocked: Signal,
    ar: Stream<Address>,
) -> Queue<Started> {
    m.comment("Offer the oldest read on AR, unless it is refused, and note it for its beats.");
    let [offering, began] = ["offering", "began"].map(|name| m.reg(name, 1).reset(0));
    let note = Started {
        len: read.burst.len,
        origin: read.origin,
    };
    let started = queue(m, "started", TAGS, began, note);
    let begins = m.wire("begins", read.valid & !offering & !blocked & started.room);
    let refused = read.origin.refusal.field(IS_ERROR);
    m.next(began, begins);
    m.update(offering)
        .when(!offering, begins)
        .when(ar.ready | refused, 0);
    m.join(read.burst.on_axi(ar.id.width()), ar.payload);
    m.assign(ar.valid, offering & !refused);
    m.assign(read.ready, offering & (ar.ready | refused));
    m.ensure("offers_a_queued_read", offering.implies(read.valid));
    started
}

/// Returns whether a beat is due.
fn label_beats(
    m: &Module,
    read: Stream<Started>,
    r: Stream<ReadData>,
    beat: Stream<ReadBeat>,
) -> Signal {
    m.comment("Label the beats of R, and make up those of a refused read.");
    let due = count_beats(m, read.carrying(read.origin), read.len, beat.moves());
    let made_up = due.read.refusal.field(IS_ERROR);
    m.assign(r.ready, due.valid & !made_up & beat.ready);
    m.assign(beat.valid, due.valid & (made_up | r.valid));
    m.assign(beat.data, r.data);
    m.assign(
        beat.status,
        mux(made_up, due.read.refusal, without_exokay(r.resp)),
    );
    m.assign(beat.tag, due.read.tag);
    m.assign(beat.atomic, due.read.atomic);
    m.assign(beat.last, due.last);
    due.valid
}
