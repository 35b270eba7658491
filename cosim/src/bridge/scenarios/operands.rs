//! Atomics on the operands at which an adder or a comparator goes wrong.

use anyhow::Result;
use rand::prelude::*;

use crate::agents::{Access, Bus, Memory, Operation};
use crate::bridge::testbench::Testbench;
use crate::runner::{Context, Rng, needs};
use crate::sim::Spec;

/// 0, 1, -1 and the signed extremes, and for 64 bits the values around the middle of the word.
fn extremes(bits: u32) -> Vec<u64> {
    let ones = u64::MAX >> (u64::BITS - bits);
    let middle = [1 << 31, u32::MAX.into(), 1 << 32];
    let middle = middle.into_iter().filter(|_| bits == u64::BITS);
    let ends = [0, 1, ones, ones >> 1, ones ^ ones >> 1];
    ends.into_iter().chain(middle).collect()
}

/// Pairs of an old value and an operand, for which `bit` decides the outcome.
fn decided_by(bit: u32, operation: Operation, any: u64) -> Vec<[u64; 2]> {
    let (one, below) = (1 << bit, (1 << bit) - 1);
    let above = any & !(one | below);
    let differing = [[any, any ^ one], [any ^ one, any]];
    match operation {
        // A carry that ends at the bit, one that starts there and leaves the word, and one that just passes.
        Operation::Add => vec![
            [above | below, 1],
            [one, !below],
            [one | one >> 1, one >> 1],
        ],
        Operation::CompareAndSwap => differing.into(),
        Operation::And | Operation::Or | Operation::Xor | Operation::Swap => differing[..1].into(),
        // Every lower bit says the opposite.
        _ => [
            differing,
            [[above | one, above | below], [above | below, above | one]],
        ]
        .concat(),
    }
}

/// An operation's cases at one size, each with its place in a beat of `bus`.
fn cases(operation: Operation, size: u8, bus: Bus, rng: &mut Rng) -> Vec<(u64, [u64; 2])> {
    let bits = 8 << size;
    let lanes = (0..bus.bytes()).step_by(1 << size);
    let mut cases = Vec::new();
    for old in extremes(bits) {
        for operand in extremes(bits) {
            cases.extend(lanes.clone().map(|lane| (lane, [old, operand])));
        }
    }
    let any = rng.random();
    let by_bit = (0..bits).flat_map(|bit| decided_by(bit, operation, rng.random()));
    cases.extend(lanes.cycle().zip(by_bit.chain([[any, any]])));
    cases
}

pub(super) fn edges(cx: &Context, spec: &Spec) -> Result<String> {
    needs(spec.config.axi().atomics(), "atomics")?;
    let mut bench = Testbench::greeted(cx, spec, &Memory::new(cx.seed()))?;
    let (bus, mut count) = (bench.bridge(), 0);
    for operation in Operation::ATOMICS {
        for size in [2, 3] {
            let cases = cases(operation, size, bus, &mut bench.rng);
            for (beat, &(lane, [old, value])) in (0..).zip(&cases) {
                let address = beat * bus.bytes() + lane;
                let old = &old.to_le_bytes()[..1 << size];
                bench.near.memory.write(address, old);
                // What an operation should ignore is random.
                let [junk, other] = [(); 2].map(|()| bench.rng.random::<u64>());
                let spare_half = u64::MAX.checked_shl(8 << size).unwrap_or(0);
                let value = value & !spare_half | junk & spare_half;
                let [operand, compare] = match operation {
                    Operation::CompareAndSwap => [other, value],
                    _ => [value, other],
                };
                bench.request(Access::atomic(operation, address, size, operand, compare))?;
                cx.cover(format!("axi/operands/{}/lane/{lane}", 8 << size), 1);
            }
            bench.rest()?;
            count += cases.len();
        }
    }
    bench.check_counters()?;
    Ok(format!("{count} atomics"))
}
