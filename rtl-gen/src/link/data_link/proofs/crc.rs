//! The pipelined CRC equals its bit-serial definition.
//!
//! Solvers cannot compare two long XORs that are grouped differently, so this takes two steps: the
//! networks against the definition, one bit at a time, and the pipelines against the networks.

use crate::link::DataPath;
use crate::link::data_link::crc::{
    CrcInserter, added_up, crc_checker, crc_inserter, flit_part, start_shifted, state_part, weighed,
};
use crate::link::format::{FLIT_BITS, crc, header::CRC};
use crate::rtl::{Instance, Module, Signal, Width, concat, lit, mux, zeros};

const TAPS: u32 = crc::POLYNOMIAL ^ 1 << CRC.width;

pub(super) fn against_definition() -> Module {
    let m = definition_proof();
    let one = m.constant("ONE", CRC.width, 1);
    let past_a_flit = adds_powers(&m, "flit", FLIT_BITS, one, &flit_part);
    adds_powers(&m, "state", CRC.width, past_a_flit, &state_part);
    m
}

/// The networks of both wide links that weigh a state, or a flit, by so many `flits` behind it.
pub(super) fn weight_against_definition(flits: i32) -> Module {
    let m = definition_proof();
    let one = m.constant("ONE", CRC.width, 1);
    let power = (0..flits.unsigned_abs() * FLIT_BITS).fold(one, |power, step| match flits {
        0.. => times_x(&m, &format!("gap{step}"), power),
        _ => over_x(&m, &format!("gap{step}"), power),
    });
    let network = move |m: &Module, name: &str, value| {
        added_up(m.wire(&format!("{name}_pieces"), weighed(m, name, value, flits)))
    };
    adds_powers(&m, "state", CRC.width, power, &network);
    if (0..DataPath::WIDE[1].flits as i32).contains(&flits) {
        adds_powers(&m, "flit", FLIT_BITS, power, &network);
    }
    m
}

fn over_x(m: &Module, name: &str, power: Signal) -> Signal {
    let multiple = power ^ lit(CRC.width, TAPS).gated(power.bit(0));
    let halved = concat([multiple.above(1), power.bit(0)]);
    let before = m.wire(&format!("power_before_{name}"), halved);
    m.ensure(
        &format!("{name}_is_undone_by_x"),
        times_x(m, name, before).eq(power),
    );
    before
}

fn definition_proof() -> Module {
    let purpose = "Takes in any state and flit one bit at a time, while a bit-serial LFSR steps through x^n mod g. Each bit must \
                   add its power to what the networks give, starting from zero.";
    Module::new("crc_definition_proof", purpose).latency("none")
}

fn times_x(m: &Module, name: &str, power: Signal) -> Signal {
    let doubled = concat([zeros(1), power.low(CRC.width - 1)]);
    m.wire(
        &format!("power_after_{name}"),
        doubled ^ lit(CRC.width, TAPS).gated(power.msb()),
    )
}

/// The lowest of any value's bits has the weight `power`. Returns the power after that of its highest.
fn adds_powers(
    m: &Module,
    name: &str,
    width: Width,
    mut power: Signal,
    network: &dyn Fn(&Module, &str, Signal) -> Signal,
) -> Signal {
    let value = m.input(name.trim_end_matches('_'), width, "Any value");
    let mut so_far = zeros(CRC.width);
    for bit in 0..width {
        let name = format!("{name}{bit}");
        let with_bit = network(m, &name, value.low(bit + 1).extend(width));
        m.ensure(
            &format!("{name}_adds_its_power"),
            with_bit.eq(so_far ^ power.gated(value.bit(bit))),
        );
        so_far = with_bit;
        power = times_x(m, &name, power);
    }
    m.cover(&format!("{name}_leaves_a_remainder"), so_far.any());
    power
}

pub(super) fn pipelines() -> Module {
    let m = Module::new(
        "crc_pipeline_proof",
        "The inserter and the checker, against the recurrence without a pipeline.",
    )
    .latency("none");
    let inserter = m.instance("inserter", crc_inserter());
    let valid = m.export("valid", inserter.valid);
    let flit = m.export("flit", inserter.flit);
    let is_header = m.export("is_header", inserter.is_header);
    m.assign(inserter.blank, 0);
    m.assign(inserter.spoil, 0);

    m.comment("The state is taken through its network as soon as it is known.");
    let start = state_part(&m, "of_start", lit(CRC.width, crc::START));
    let constant = start_shifted(&m, 1);
    let shifted = m.reg("shifted", CRC.width).reset(constant);
    let of_flit = flit_part(&m, "of_flit", flit);
    let (next, alone) = (m.wire("remainder", of_flit ^ shifted), of_flit ^ start);
    m.update(shifted)
        .when(valid & is_header, start)
        .when(valid, state_part(&m, "of_remainder", next));
    m.ensure("starts_alike", start.eq(constant));

    inserts_the_crc(&m, &inserter, [valid, flit, is_header], of_flit);

    let checker = m.instance("checker", crc_checker());
    m.assign(checker.valid, valid);
    m.assign(checker.flit, flit);
    m.assign(checker.is_header, m.delay("was_header", is_header));
    let checked = m.delay_line("checked", valid, 1);
    let verdicts = m.delay_line("verdicts", concat([next.eq(0), alone.eq(0)]), 1);
    m.ensure(
        "checks_the_crc",
        checked.implies(concat([checker.good, checker.good_alone]).eq(verdicts)),
    );
    let earlier = m.delay("earlier_state", shifted).reset(constant);
    m.ensure("checker_is_in_step", checker.peek("state_q").eq(earlier));
    m.cover("good_after_payload", checked & verdicts.eq(1));
    m.cover("bad", checked & verdicts.eq(0));
    m
}

/// The inserter's two registers add up to the last remainder. Taking that from them spares the solver a comparison of two networks.
fn inserts_the_crc(
    m: &Module,
    inserter: &Instance<CrcInserter>,
    [valid, flit, is_header]: [Signal; 3],
    of_flit: Signal,
) {
    let [last_of_flit, last_of_state, ended] =
        ["flit_part_q", "state_q", "ended_q"].map(|name| inserter.peek(name));
    let was_header = m.capture("ended", valid, is_header).reset(1);
    let of_state = state_part(m, "of_last", last_of_flit ^ last_of_state);
    let next = m.wire("next", of_flit ^ mux(ended, start_shifted(m, 1), of_state));
    let last = m.capture("last", valid, next);
    m.ensure(
        "inserter_is_in_step",
        ended.eq(was_header) & (ended | last.eq(last_of_flit ^ last_of_state)),
    );
    let expected = m.delay("expected", flit ^ mux(is_header, next, 0).extend(FLIT_BITS));
    m.ensure(
        "inserts_the_crc",
        m.delay_line("inserted", valid, 1)
            .implies(inserter.out_flit.eq(expected)),
    );
}
