//! From READ requests to AR, and from R to the beats of responses.

use super::command::{Burst, Command, Handling};
use super::write_completer::{EarlierWrites, STAMP_BITS};
use crate::amba::axi4::{Address, IS_ERROR, RESP_BITS, ReadData, Reads, without_exokay};
use crate::amba::beat_counter::count_beats;
use crate::amba::channel::ensure_handshake;
use crate::blocks::queue::bypassed_queue;
use crate::bridge::format::{LEN, TAG, TAGS};
use crate::link::DataPath;
use crate::rtl::{Block, Bundle, Module, Signal, Stream, Width, bundle, concat, mux, ports};

bundle! {
    struct ReadBeat(data_bits: Width) {
        /// A beat of the answer to a read
        data = data_bits,
        /// Memory offers that data. It is known earlier than `valid`, and a refused read has none
        has_data = 1,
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

pub(super) fn read_issuer(id_width: Width, path: DataPath) -> Block<ReadIssuer> {
    let m = Module::new(
        format!("axi_read_issuer_id{id_width}"),
        "Queues every read that the partner may have outstanding, starts each once the writes before it are \
         complete, and labels the beats that return. A refused read gets its beats without reaching AR.",
    )
    .latency("1 clock to AR, or 4 behind others; it takes a burst every other clock; none from R");
    let io = m.ports(ReadIssuer::shape(id_width, path.bits()));
    let (
        Command {
            burst, handling, ..
        },
        Reads { ar, r },
    ) = (io.command, io.m_axi);
    m.unused(concat([io.command.word(), r.id, r.last]));

    let origin = Origin::of(handling);
    let [is_free, beat_is_due] = ["ar_is_free", "beat_is_due"].map(|name| m.forward(name, 1));
    let waiting = bypassed_queue(
        &m,
        "waiting",
        2 * TAGS,
        [io.command.read, is_free & !io.writes.pending],
        Waiting { burst, origin },
    );
    m.assign(io.room, waiting.room);
    let began = m.reg("began", 1).reset(0);
    let blocked = is_behind_a_write(&m, io.writes, io.command.read, began);
    m.assign(waiting.head.ready, is_free & !blocked);
    m.next(began, waiting.head.moves());

    let note = issue(&m, waiting.head, ar);
    let started = bypassed_queue(
        &m,
        "started",
        path.requests_tracked(),
        [began, !beat_is_due],
        note,
    );
    m.assign(is_free, !ar.valid & !began & started.room);
    m.assign(beat_is_due, label_beats(&m, started.head, r, io.beat));
    m.assign(
        io.idle,
        waiting.empty & !began & started.empty & !beat_is_due,
    );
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

/// Returns what the beats of a read need, in the clock after it is taken.
fn issue(m: &Module, read: Stream<Waiting>, ar: Stream<Address>) -> Started {
    m.comment("Offer each read on AR, unless it is refused.");
    let offering = m.reg("offering", 1).reset(0);
    let is_allowed = !read.origin.refusal.field(IS_ERROR);
    m.next(
        offering,
        mux(offering, !ar.ready, read.moves() & is_allowed),
    );
    let keep = |name: &str, field| m.capture(name, !offering & read.valid, field).reset(0);
    let Waiting { burst, origin } = read.payload.map_named("offered", keep);
    m.join(burst.on_axi(ar.id.width()), ar.payload);
    m.assign(ar.valid, offering);
    Started {
        len: burst.len,
        origin,
    }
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
    m.assign(beat.has_data, r.valid);
    m.assign(
        beat.status,
        mux(made_up, due.read.refusal, without_exokay(r.resp)),
    );
    m.assign(beat.tag, due.read.tag);
    m.assign(beat.atomic, due.read.atomic);
    m.assign(beat.last, due.last);
    due.valid
}
