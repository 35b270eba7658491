//! Proofs about the virtual channels.

use super::{
    credit_counter::credit_counter, credit_payer::credit_payer, rx_queue::rx_queue,
    scheduler::scheduler,
};
use crate::Config;
use crate::link::format::{MAX_PACKET_FLITS, header};
use crate::proof::{Method, Proof};
use crate::rtl::{Instance, Module, Signal, all, concat, mux, zeros};

const BUFFER_FLITS: u32 = 32;
/// Wide enough that no sum below wraps.
const SUM_BITS: u32 = 9;

pub(crate) fn proofs() -> Vec<Proof> {
    vec![
        Proof::new("credits", Method::Induction(4), credit_loop)
            .covers_within(48)
            .leaving_out(&["rx_queue"]),
        Proof::new("rx_queue", Method::Reachability, || rx_queue(4)),
    ]
}

fn credit_loop() -> Module {
    let purpose = "A scheduler and its credit counters, and receive buffers with their payer, joined by a link that takes any time \
                   and may deliver flits again until they commit.";
    let m = Module::new("credit_proof", purpose).latency("none");
    let config = Config::default().with_vcs(2);
    let scheduler =
        m.instance("scheduler", scheduler(&config))
            .export(&["tick", "may_start", "weights"]);
    let payer = m.instance(
        "payer",
        credit_payer(config.vcs(), BUFFER_FLITS.ilog2() + 1),
    );
    scheduler
        .drive_from(payer, &["offered"])
        .drive("offer_vc", payer.port("vc"))
        .drive("offer_credits", payer.port("payment"));
    payer.drive("taken", scheduler.port("read_header"));

    let lengths = m.input("lengths", config.vcs() * header::LENGTH.width);
    let each_length = lengths.chunks(header::LENGTH.width);
    m.require(
        "lengths_are_legal",
        concat(each_length.iter().map(|length| length.lt(MAX_PACKET_FLITS))).all(),
    );
    let (room, owed): (Vec<_>, Vec<_>) = (0..config.vcs())
        .map(|vc| one_channel(&m, vc, scheduler, payer))
        .unzip();
    scheduler.drive("lengths", lengths).drive(
        "has_payload",
        concat(each_length.iter().map(|length| length.any())),
    );
    scheduler.drive("ready", m.input("waiting", config.vcs()) & concat(room));
    payer.drive("owed", concat(owed));
    m
}

/// Returns whether the VC has room, and what it is owed.
fn one_channel(m: &Module, vc: u32, scheduler: Instance, payer: Instance) -> (Signal, Signal) {
    let name = |what: &str| format!("vc{vc}_{what}");
    let wide = |value: Signal| value.extend(SUM_BITS);
    let (spend, pay) = (scheduler.port("read").bit(vc), payer.port("pay").bit(vc));
    let counter = m
        .instance(&name("counter"), credit_counter())
        .drive("spend", spend);
    let queue = m
        .instance(&name("queue"), rx_queue(BUFFER_FLITS))
        .drive("pay", pay)
        .drive_from(payer, &["payment"]);
    queue
        .drive("restart", 0)
        .drive("beat", 0)
        .drive("last", 0)
        .drive("is_header", 0)
        .export_as("m_axis_tready", &name("sink_ready"));
    let [written, committed, read, paid, limit] =
        ["written_q", "committed_q", "read_q", "paid_q", "limit"].map(|net| queue.peek(net));
    let uncommitted = wide(written - committed);

    let flits_flying = m
        .reg(&name("flits_flying"), BUFFER_FLITS.ilog2() + 1)
        .reset(0);
    let forget = m.input(&name("forget"), 1);
    let write = m.wire(
        &name("write"),
        m.input(&name("arrives"), 1)
            & flits_flying.any()
            & !forget
            & !m.delay(&name("forgot"), forget),
    );
    queue
        .drive("forget", forget)
        .drive("write", write)
        .drive("commit_this", write & m.input(&name("commit_this"), 1));
    queue.drive(
        "commit_earlier",
        !forget & m.input(&name("commit_earlier"), 1),
    );
    m.next(
        flits_flying,
        flits_flying.plus(spend).minus(write) + (written - committed).gated(forget),
    );

    let credits_flying = m
        .reg(&name("credits_flying"), flits_flying.width())
        .reset(0);
    let returned = m.input(&name("returned"), header::CREDITS.width);
    let offer = m.wire(
        &name("offer"),
        payer
            .port("payment")
            .gated(payer.port("offered") & payer.port("vc").eq(vc)),
    );
    m.require(
        &name("returns_what_was_paid"),
        returned.extend(credits_flying.width()).le(credits_flying),
    );
    m.next(
        credits_flying,
        credits_flying
            .plus(offer.gated(scheduler.port("read_header")))
            .minus(returned),
    );
    counter
        .drive("receive", returned.any())
        .drive("received", returned);

    // The buffer's pointers cut it into what is unread, what the sender was promised, and what it is still owed.
    let promised_end = m.wire(
        &name("promised_end"),
        paid.plus(payer.port("payment").gated(pay)),
    );
    let cuts = [committed, written, promised_end, limit].map(|pointer| pointer - read);
    m.ensure(
        &name("promises_only_free_space"),
        all(cuts.windows(2).map(|pair| pair[0].le(pair[1]))),
    );
    let credits = counter.port("credits");
    let places = [
        credits.low(paid.width()),
        counter.peek("change_q") + 1,
        flits_flying,
        offer,
        credits_flying,
    ];
    let total = places
        .into_iter()
        .fold(zeros(SUM_BITS), |total, place| total + wide(place));
    m.ensure(
        &name("credits_are_conserved"),
        credits.le(BUFFER_FLITS) & total.eq(wide(promised_end - written)),
    );
    m.ensure(
        &name("never_overflows"),
        !queue.port("overrun") & !counter.port("too_many"),
    );
    let in_packet = scheduler.peek("busy_q") & scheduler.peek("current_q").bit(vc);
    let needed = mux(in_packet, wide(scheduler.peek("remaining_q")), 0).plus(spend);
    m.ensure(&name("never_overdrawn"), credits.low(SUM_BITS).ge(needed));
    m.cover(
        &name("loses_flits_and_pays"),
        forget & uncommitted.any() & read.any() & pay,
    );
    (counter.port("room"), queue.port("owed"))
}
