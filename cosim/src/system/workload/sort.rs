//! A sort across GPUs: each sorts its keys, sends every other GPU the keys of that one's range,
//! and sorts what it has received.

use rand::prelude::*;

use super::{Rating, WORD_BYTES, bytes_of, random_bytes, rate_exchange, words};
use crate::system::plan::{Buffer, Plan, StepId};
use crate::system::topology::Topology;

pub(super) fn plan(plan: &mut Plan, topology: &Topology, size: usize, rng: &mut StdRng) -> Rating {
    let gpus = topology.gpus;
    let inputs: Vec<_> = (0..gpus).map(|_| random_bytes(size, rng)).collect();
    // The keys are uniform, so equal ranges balance the load.
    let owner = |key: u32| ((u64::from(key) * gpus as u64) >> u32::BITS) as usize;
    let mut bucket_bytes = vec![vec![0; gpus]; gpus];
    for (input, buckets) in inputs.iter().zip(&mut bucket_bytes) {
        words(input)
            .into_iter()
            .for_each(|key| buckets[owner(key)] += WORD_BYTES);
    }

    let mut unsent: Vec<_> = (0..gpus)
        .map(|gpu| plan.input(gpu, &inputs[gpu][..]))
        .collect();
    let presorted: Vec<_> = unsent.iter().map(|&keys| sort(plan, keys, &[])).collect();
    let mut all_keys = words(&inputs.concat());
    all_keys.sort_unstable();
    let mut expected = &bytes_of(all_keys)[..];
    for to in 0..gpus {
        let output = plan.allocate(to, bucket_bytes.iter().map(|buckets| buckets[to]).sum());
        let mut unfilled = output;
        let mut receive = |from: usize| {
            let [source, target] =
                [&mut unsent[from], &mut unfilled].map(|rest| take(rest, bucket_bytes[from][to]));
            plan.transfer(source, target, &[presorted[from]])
        };
        let received: Vec<_> = (0..gpus).map(&mut receive).collect();
        sort(plan, output, &received);
        let (own, later) = expected.split_at(output.bytes);
        plan.expect(output, own);
        expected = later;
    }
    rate_exchange(
        plan,
        topology,
        format!("{} keys of 32 bits", gpus * size / WORD_BYTES),
    )
}

/// Cuts `bytes` off the front of `rest`.
fn take(rest: &mut Buffer, bytes: usize) -> Buffer {
    let front = rest.slice(0..bytes);
    *rest = rest.slice(bytes..rest.bytes);
    front
}

fn sort(plan: &mut Plan, keys: Buffer, after: &[StepId]) -> StepId {
    plan.compute(keys.node, after, move |memory| {
        let mut sorted = words(&memory[keys.range()]);
        sorted.sort_unstable();
        memory[keys.range()].copy_from_slice(&bytes_of(sorted));
    })
}
