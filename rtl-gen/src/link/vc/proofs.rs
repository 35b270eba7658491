//! Proofs about the virtual channels.

use super::{
    credit_counter::credit_counter, credit_payer::credit_payer, rx_queue::rx_queue,
    scheduler::scheduler,
};
use crate::Config;
use crate::link::format::{MAX_PACKET_FLITS, header};
use crate::proof::{Method, Proof};
use crate::rtl::{Instance, Module, Signal, all, concat};

const BUFFER_FLITS: u32 = 32;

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

    let lengths = m.old_input("lengths", config.vcs() * header::LENGTH.width);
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
    scheduler.drive("ready", m.old_input("waiting", config.vcs()) & concat(room));
    payer.drive("owed", concat(owed));
    m
}

/// Returns whether the VC has room, and what it is owed.
fn one_channel(m: &Module, vc: u32, scheduler: Instance, payer: Instance) -> (Signal, Signal) {
    let name = |what: &str| format!("vc{vc}_{what}");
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
    let total = |what: &str, step: Signal| {
        let total = m.reg(&name(what), paid.width()).reset(0);
        m.next(total, total.plus(step));
        total
    };

    // The link: flits that were sent arrive at any time, and so do credits.
    let sent = total("flits_sent", spend);
    let forget = m.old_input(&name("forget"), 1);
    let write = m.old_input(&name("arrives"), 1)
        & written.ne(sent)
        & !forget
        & !m.delay(&name("forgot"), forget);
    queue
        .drive("forget", forget)
        .drive("write", write)
        .drive("commit_this", write & m.old_input(&name("commit_this"), 1));
    queue.drive(
        "commit_earlier",
        !forget & m.old_input(&name("commit_earlier"), 1),
    );
    let offer = payer
        .port("payment")
        .gated(payer.port("offered") & payer.port("vc").eq(vc));
    let returned = total("credits_sent", offer.gated(scheduler.port("read_header")));
    let arriving = m.old_input(&name("credits_arriving"), header::CREDITS.width);
    let received = total("credits_received", arriving);
    m.require(
        &name("receives_what_was_sent"),
        arriving.extend(paid.width()).le(returned - received),
    );
    counter
        .drive("receive", arriving.any())
        .drive("received", arriving);

    // Around the buffer from its oldest word, each credit is in exactly one place.
    let promised = paid.plus(payer.port("payment").gated(pay));
    let cuts = [
        committed, written, sent, received, returned, promised, limit,
    ]
    .map(|pointer| pointer - read);
    let credits = counter.port("credits");
    let held = credits.low(paid.width());
    m.ensure(
        &name("promises_only_free_space"),
        all(cuts.windows(2).map(|pair| pair[0].le(pair[1]))),
    );
    m.ensure(
        &name("payer_conserves_credits"),
        returned.plus(offer).eq(promised),
    );
    m.ensure(
        &name("counter_conserves_credits"),
        credits.le(BUFFER_FLITS) & (held + counter.peek("change_q") + 1).eq(received - sent),
    );
    m.ensure(&name("counter_is_sound"), held.le(received - sent));
    m.ensure(
        &name("never_overflows"),
        !queue.port("overrun") & !counter.port("too_many"),
    );
    let in_packet = scheduler.peek("busy_q") & scheduler.peek("current_q").bit(vc);
    let needed = scheduler
        .peek("remaining_q")
        .gated(in_packet)
        .extend(held.width())
        .plus(spend);
    m.ensure(&name("never_overdrawn"), held.ge(needed));
    m.cover(
        &name("loses_flits_and_pays"),
        forget & written.ne(committed) & read.any() & pay,
    );
    (counter.port("room"), queue.port("owed"))
}
