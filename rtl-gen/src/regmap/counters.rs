//! Many wide counters that share one adder.

use super::SCAN_CLOCKS;
use crate::blocks::block_ram;
use crate::rtl::{Module, Width, bits_for, concat, lit, one_hot_mux, ones};

pub(super) struct Counter {
    pub port: String,
    pub slot: u32,
    pub step_bits: Width,
    pub max_per_scan: u32,
}

pub(super) fn counter_bank(name: &str, counters: &[Counter], width: Width) -> Module {
    let slot_bits = bits_for(SCAN_CLOCKS - 1);
    let m = Module::new(
        format!("{name}_counters"),
        "Saturating event counters. Each has only a few bits in flip-flops; a scan visits one a clock, and adds \
         those to its total in a RAM.",
    )
    .latency(format!("up to {} clocks from `start` to `done`", SCAN_CLOCKS + 5))
    .duty("Hold `slot` and `clear` from `start` until `done`.");
    let start = m.old_input("start", 1);
    let wanted = m.old_input("slot", slot_bits);
    let clear = m.old_input("clear", 1);

    let scan = m.reg("scan", slot_bits).reset(0);
    let visiting = m
        .reg("visiting", SCAN_CLOCKS)
        .reset(1)
        .doc("`scan_q`, one-hot");
    let ram_is_blank = m
        .reg("ram_is_blank", 1)
        .reset(1)
        .doc("The first scan after a reset reads zeros");
    m.next(scan, scan + 1);
    m.next(
        visiting,
        concat([visiting.msb(), visiting.low(SCAN_CLOCKS - 1)]),
    );
    m.update(ram_is_blank).when(visiting.msb(), 0);

    m.comment("Events since the last visit");
    let gain_bits = counters
        .iter()
        .map(|counter| bits_for(counter.max_per_scan))
        .max()
        .unwrap_or(1);
    let gains: Vec<_> = counters
        .iter()
        .map(|counter| {
            let step = m.old_input(&counter.port, counter.step_bits);
            let recent = m
                .reg(
                    &format!("{}_recent", counter.port),
                    bits_for(counter.max_per_scan),
                )
                .reset(0);
            let visited = visiting.bit(counter.slot);
            m.update(recent)
                .when(visited, step.extend(recent.width()))
                .otherwise(recent.plus(step));
            (visited, recent.extend(gain_bits))
        })
        .collect();

    m.comment("Fetch a total, add its gain, saturate it and store it, a clock for each.");
    let totals = m.instance("totals", block_ram(width, SCAN_CLOCKS));
    let waiting = m.reg("waiting", 1).reset(0);
    let found = m.wire("found", waiting & scan.eq(wanted));
    m.update(waiting).when(start, 1).when(found, 0);
    let answering = m.reg("answering", 4).reset(0);
    m.next(answering, concat([found, answering.low(3)]));
    let fetched_gain = m.delay("fetched_gain", one_hot_mux(gains));
    let forget = m.delay("forget", ram_is_blank);
    let gain = m.delay("gain", fetched_gain);
    let old = m.reg("old", width);
    m.update(old)
        .when(forget, 0)
        .otherwise(totals.port("read_data"));
    let sum = m.delay("sum", old.extend(width + 1).plus(gain));
    let total = m.reg("total", width);
    m.update(total)
        .when(sum.msb(), ones(width))
        .otherwise(sum.low(width));
    let store = m.reg("store", width);
    m.update(store)
        .when(answering.msb() & clear, 0)
        .otherwise(total);
    let settled = m
        .reg("settled", 5)
        .reset(0)
        .doc("The pipeline holds nothing from before the reset");
    m.next(settled, concat([lit(1, 1), settled.low(4)]));
    totals
        .drive("read", 1)
        .drive("read_address", scan)
        .drive("write", settled.msb())
        .drive("write_address", scan - 5)
        .drive("write_data", store);

    m.old_output("done", answering.msb());
    m.old_output("total", total).doc("With `done`");
    m
}
