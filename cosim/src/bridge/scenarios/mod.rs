//! The named scenarios of `nvl_axi`.

mod compact;
mod comparisons;
pub(super) mod cpu;
pub(crate) mod dead_subordinate;
mod draining;
mod endurance;
mod errors;
mod fallback;
mod fitted;
mod groups;
mod operands;
mod ordering;
mod partner;
mod planted;
mod queues;
mod recovery;
mod segments;
mod stalls;
mod streams;
mod timeouts;
mod traffic;
mod translation;
mod user_clock;
mod whole_bursts;
pub(crate) mod wide;
mod widths;
mod wraps;

use anyhow::Result;
use rand::prelude::*;
use rtl_gen::Config;

pub(super) use self::fitted::by_id;
use crate::agents::{
    Access, Burst, DECERR, EXOKAY, Line, Memory, Mix, PAGE_BYTES, SLVERR, WriteLine,
};
use crate::agents::{Bus, Data, lite_port};
use crate::bridge::model::highest_address;
use crate::runner::again::{self, Again, ShortAt};
use crate::runner::{Context, Entry, Rng, Scenario};
use crate::sim::{Spec, Top};

/// The smallest buffers, the other choice of every option, and windows that only together allow all.
const SMALLEST: &str = r#"
prefix = "tiny"
vcs = 2
weights = []
replay_flits = 64
rx_buffer_flits = 32
clocking = "sync"
counter_bits = 8
reset_style = "async-low"
[axi]
id_width = 1
read_buffer_flits = 64
timeout = 0
atomics = false
subordinate_timeout = 2000
windows = [
    { first = "0x9876_5432_1000_0000", last = "0xFFFF_FFFF_FFFF_FFFF", access = "read-write" },
    { first = 0, last = "0x9876_5432_1ABC_DFFF", access = "read" },
    { first = 0, last = "0xA000_0000_0000_0FFF", access = "write" },
]
"#;

/// That on few lanes, unless the user's link is wide.
fn smallest(cx: &Context) -> Result<Config> {
    match cx.config().row_flits() {
        1 => cx.config_with(&format!(
            "lanes = 2\nlane_width = 32\ncompact = false{SMALLEST}"
        )),
        _ => cx.config_with(SMALLEST),
    }
}

const LARGEST: &str = "
vcs = 8
replay_flits = 2048
rx_buffer_flits = 2048
[axi]
id_width = 16
read_buffer_flits = 4096
";

#[rustfmt::skip]
const SMOKE: &[Entry] = &[
    ("axi_random", "All legal traffic both ways, with far errors and stalls", |cx| traffic::random(cx, cx.config(), 12_000)),
    ("axi_errors", "Far errors, failed posted writes and illegal atomics", errors::far_errors),
    ("axi_malformed_requests", "A Rust partner sends illegal and broken requests", |cx| partner::requests(cx, &as_configured(cx))),
    ("axi_malformed_responses", "A Rust partner mixes broken responses with true ones", partner::responses),
    ("axi_atomics", "Every operation, and many additions that sum exactly", ordering::atomics),
    ("axi_paused_read", "A read that pauses does not hold up write responses", ordering::paused_read),
    ("axi_quiet_read", "After a quiet time, a read's data comes in two halves", ordering::quiet_read),
    ("axi_lost_posted_write", "A flush reports what a restart may have lost", recovery::lost_posted_write),
    ("axi_silent_partner", "A partner that never answers, or stops in mid-answer", partner::silent_partner),
    ("axi_windows", "Only what a window allows reaches m_axi", errors::windows),
    ("axi_window_drain", "DRAINING falls just when all that a closed window admitted has ended", draining::window),
    ("axi_timeout", "Accesses fail after the timeout, and not before", recovery::timeout),
    ("axi_deaf_partner", "A partner that is heard, and acknowledges nothing, times out", stalls::deaf_partner),
    ("axi_startup", "A write outlasts a slow start, fails when the allowance ends, and is counted", stalls::startup),
    ("axi_flapping_link", "A link that fails each time it has come up times out", stalls::flapping_link),
    ("axi_spare_vcs", "Streams on the other VCs run beside memory traffic", traffic::spare_vcs),
    ("axi_full_queues", "Each channel stands still until every queue is full, and keeps them so", |cx| queues::full(cx, &as_configured(cx))),
    ("axi_most_unanswered", "A target holds all the requests that the protocol allows", |cx| queues::most_unanswered(cx, &as_configured(cx))),
    ("axi_window_edges", "Each window's first and last byte, and each bit of its bounds", |cx| comparisons::windows(cx, &as_configured(cx))),
    ("axi_legality_edges", "Requests that are just legal, and that just are not", |cx| comparisons::legality(cx, &as_configured(cx))),
    ("axi_answer_edges", "Answers whose tag is one bit off, or that are too long", |cx| comparisons::answers(cx, &as_configured(cx))),
    ("axi_burst_edges", "The longest bursts, every wrap, and each bit of the extension", wraps::bursts),
    ("axi_whole_bursts", "Non-modifiable bursts arrive as they were sent, but are cut for a partner that cannot take them", whole_bursts::intact),
    ("axi_full_rate", "Saturated traffic keeps the link full", super::benchmarks::full_rate),
    ("axi_partner_reset", "Resets under traffic: no answer is late or missing", recovery::partner_reset),
];

#[rustfmt::skip]
const SHORT: &[Entry] = &[
    ("axi_segments", "A Rust partner cuts a wide link's requests anywhere, breaks them off, and restarts within them", segments::all),
    ("axi_groups", "On a wide link, writes that begin and end with each group of lanes, or one lane off", groups::ends),
    ("axi_atomic_edges", "Every atomic on extreme operands in each lane, and with each bit deciding", |cx| operands::edges(cx, &as_configured(cx))),
    ("axi_order_wraps", "Reads wait for writes while tags and counts wrap", |cx| wraps::read_after_write(cx, &as_configured(cx))),
    ("axi_counters", "Counters at their highest rates, and across 16 bits or to their limit", |cx| wraps::counters(cx, &as_configured(cx))),
    ("axi_timeout_states", "The timeout in every state, neither early nor late", |cx| timeouts::states(cx, &as_configured(cx))),
    ("axi_bad_line", "A line that trains but carries nothing times out, in either direction", stalls::bad_line),
    ("axi_patience", "Neither an idle link nor a slow subordinate times out", stalls::patience),
    ("axi_moved_cable", "A write fails if the cable is moved to its own end", stalls::moved_cable),
    ("axi_planted_faults", "Faults at the bridge's boundaries are caught and rightly blamed", planted::faults),
    ("axi_flush", "A consumer sees all that was posted before a flush", ordering::producer_and_consumer),
    ("axi_bad_cable", "Nothing is lost to bit errors and cable pulls", recovery::bad_cable),
    ("axi_cable_faults", "Nothing is lost to any kind of fault in the cable, between drifting clocks", recovery::cable_faults),
    ("axi_dma_loop", "Remote reads feed remote writes through one beat of buffer", |cx| ordering::dma_loop(cx, cx.config())),
    ("axi_smallest_dma_loop", "The same in the smallest configuration", |cx| ordering::dma_loop(cx, &smallest(cx)?)),
    ("axi_smallest_random", "All legal traffic in the smallest configuration", |cx| traffic::random(cx, &smallest(cx)?, 16_000)),
    ("axi_subordinate_timeout", "A subordinate dies on each channel, and revives: accesses fail in time, and m_axi stays legal", |cx| dead_subordinate::pair(cx, &smallest(cx)?)),
    ("axi_smallest_registers", "The configuration sets the reset values", |cx| errors::registers(cx, &smallest(cx)?)),
    ("axi_smallest_counter", "A counter stops at its largest value", |cx| wraps::counters(cx, &Spec::new(Top::Axi, &smallest(cx)?))),
];

#[rustfmt::skip]
const LONG: &[Entry] = &[
    ("axi_largest_random", "All legal traffic in the largest configuration", |cx| traffic::random(cx, &cx.config_with(LARGEST)?, 100_000)),
    ("axi_soak", "Long traffic with errors, pulls, timeouts and resets", recovery::soak),
];

/// What the default configuration runs again on wide links.
const AGAIN_WIDE: &[Again] = &[
    ("axi_random", wide::PLAIN, ShortAt::Both),
    ("axi_segments", wide::PLAIN, ShortAt::Both),
    ("axi_groups", wide::PLAIN, ShortAt::Both),
    ("axi_malformed_requests", wide::PLAIN, ShortAt::Both),
    ("axi_malformed_responses", wide::PLAIN, ShortAt::Both),
    ("axi_full_rate", wide::PLAIN, ShortAt::Both),
    ("axi_partner_reset", wide::PLAIN, ShortAt::Neither),
    ("axi_whole_bursts", wide::PLAIN, ShortAt::Neither),
    ("axi_paused_read", wide::PLAIN, ShortAt::Neither),
    ("axi_full_queues", wide::PLAIN, ShortAt::Neither),
    ("axi_legality_edges", wide::PLAIN, ShortAt::Neither),
    ("axi_burst_edges", wide::PLAIN, ShortAt::Neither),
    ("axi_atomic_edges", wide::PLAIN, ShortAt::Neither),
    ("axi_bad_cable", wide::PLAIN, ShortAt::Neither),
    ("axi_fallback", wide::FALLBACK, ShortAt::Neither),
    ("axi_soak", wide::PLAIN, ShortAt::Neither),
    ("axi_width_32_512", wide::PLAIN, ShortAt::Neither),
    ("axi_by_id_random", wide::BY_ID, ShortAt::Neither),
    ("axi_by_id_copies", wide::BY_ID, ShortAt::Neither),
    ("axi_by_id_cpu_together", wide::BY_ID, ShortAt::Neither),
    ("axi_user_clock_faults", wide::USER_CLOCK, ShortAt::Neither),
];

pub(crate) fn scenario(&(name, about, body): &Entry) -> Scenario {
    Scenario::new(name, about, body).reconfigured(super::buses::changes_for(name))
}

pub(crate) fn all() -> impl Iterator<Item = Scenario> {
    of_any_width()
        .chain(again::on_wide_links(of_any_width, AGAIN_WIDE))
        .chain(compact::again(of_any_width()))
        .chain(endurance::scenarios())
}

fn of_any_width() -> impl Iterator<Item = Scenario> {
    let about = "Reset values, writable bits and unmapped offsets";
    let registers = Scenario::new("axi_registers", about, |cx| {
        errors::registers(cx, cx.config())
    })
    .reconfigured(crate::link::as_own_partner);
    SMOKE
        .iter()
        .map(scenario)
        .chain([
            registers,
            lite_port::pipelined("axi_register_queue", Top::Axi),
        ])
        .map(|it| it.smoke(Top::Axi))
        .chain(SHORT.iter().map(scenario))
        .chain(fitted::all())
        .chain(widths::SHORT.iter().map(scenario))
        .chain(widths::LONG.iter().map(|entry| scenario(entry).long()))
        .chain(user_clock::all())
        .chain([fallback::scenario(), super::benchmarks::idle_latency()])
        .chain(LONG.iter().map(|entry| scenario(entry).long()))
}

fn as_configured(cx: &Context) -> Spec {
    Spec::new(Top::Axi, cx.config())
}

/// A write of random data to all lanes of a burst.
pub(crate) fn write_of(burst: Burst, rng: &mut Rng) -> Access {
    let line = |line: Line| WriteLine {
        data: rng.random(),
        strobes: line.lanes,
    };
    let lines = burst.lines().map(line).collect();
    Access { burst, lines }
}

/// Beats of random data.
fn any_beats(count: usize, bus: Bus, rng: &mut Rng) -> Vec<Data> {
    let beat = |_| {
        Data(std::array::from_fn(|line| {
            if line < bus.lines() { rng.random() } else { 0 }
        }))
    };
    (0..count).map(beat).collect()
}

/// A memory with faulty spots, and traffic to it whose pages differ in high and low address bits.
fn playground(cx: &Context, config: &Config) -> (Memory, Mix) {
    let mut rng = cx.rng("playground");
    let base = any_page(&mut rng);
    let mut pages = vec![
        base,
        !base & !(PAGE_BYTES - 1),
        0,
        u64::MAX - (PAGE_BYTES - 1),
    ];
    pages.extend((0..12).map(|_| base ^ 1 << rng.random_range(12..40)));
    pages.extend((0..3).map(|_| base ^ 1 << rng.random_range(40..64)));
    let highest = highest_address(config);
    pages.iter_mut().for_each(|page| *page &= highest);
    (
        spotted_memory(&pages[4..10], &mut rng),
        Mix::everything(pages, config),
    )
}

/// A memory in which parts of these pages answer with other than OKAY.
pub(crate) fn spotted_memory(pages: &[u64], rng: &mut Rng) -> Memory {
    let mut memory = Memory::new(rng.random());
    for (page, status) in pages
        .iter()
        .zip([SLVERR, DECERR, EXOKAY].into_iter().cycle())
    {
        let first = page + 16 * rng.random_range(0..200);
        memory.set_fault(first..=first + 0x17F, status);
        memory.set_fault(first + 0x200..=first + 0x21F, DECERR);
    }
    memory
}

/// The bits that an ID on `s_axi` has.
pub(crate) fn id_mask(config: &Config) -> u16 {
    u16::MAX >> (u16::BITS - config.axi().id_width())
}

pub(crate) fn any_page(rng: &mut Rng) -> u64 {
    rng.random::<u64>() & !(PAGE_BYTES - 1)
}

pub(crate) fn any_bytes(count: usize, rng: &mut Rng) -> Vec<u8> {
    rng.random_iter().take(count).collect()
}
