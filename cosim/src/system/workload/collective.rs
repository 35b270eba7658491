//! Ring collectives, in place, on wrapping 32-bit sums.
//!
//! The buffer is cut into one block for each GPU, and every block into one chunk for each ring
//! and direction. Sizes and bandwidths mean what they do in nccl-tests.

use std::rc::Rc;

use rand::prelude::*;

use super::{Figures, Rating, WORD_BYTES, bytes_of, duration_ns, gbs, random_bytes, words};
use crate::system::plan::{Buffer, Plan, StepId};
use crate::system::rings::{self, Ring};
use crate::system::topology::Topology;

/// About what a link carries in the time that it takes to start and finish one copy.
const COPY_OVERHEAD_BYTES: usize = 4096;

pub(super) fn all_reduce(
    plan: &mut Plan,
    topology: &Topology,
    size: usize,
    rng: &mut StdRng,
) -> Rating {
    let (collective, inputs) = Collective::new(plan, topology, size, rng);
    for (ring, owner) in collective.chunks() {
        let summed = collective.reduce(plan, ring, owner);
        collective.spread(plan, ring, owner, &summed, |buffer| {
            collective.chunk(buffer, ring, owner)
        });
    }
    collective.expect_everywhere(plan, plain_sum(&inputs));
    collective.rating(topology, 2.0 * collective.foreign_share())
}

pub(super) fn reduce_scatter(
    plan: &mut Plan,
    topology: &Topology,
    size: usize,
    rng: &mut StdRng,
) -> Rating {
    let (collective, inputs) = Collective::new(plan, topology, size, rng);
    for (ring, owner) in collective.chunks() {
        collective.reduce(plan, ring, owner);
    }
    let sum = plain_sum(&inputs);
    for (gpu, &buffer) in collective.buffers.iter().enumerate() {
        plan.expect(
            collective.block(buffer, gpu),
            &sum[collective.block_range(gpu)],
        );
    }
    collective.rating(topology, collective.foreign_share())
}

pub(super) fn all_gather(
    plan: &mut Plan,
    topology: &Topology,
    size: usize,
    rng: &mut StdRng,
) -> Rating {
    let (collective, inputs) = Collective::new(plan, topology, size, rng);
    for (ring, owner) in collective.chunks() {
        collective.spread(plan, ring, owner, &[], |buffer| {
            collective.chunk(buffer, ring, owner)
        });
    }
    let blocks = inputs
        .iter()
        .enumerate()
        .flat_map(|(gpu, input)| &input[collective.block_range(gpu)]);
    collective.expect_everywhere(plan, blocks.copied().collect());
    collective.rating(topology, collective.foreign_share())
}

pub(super) fn broadcast(
    plan: &mut Plan,
    topology: &Topology,
    size: usize,
    rng: &mut StdRng,
) -> Rating {
    let (collective, inputs) = Collective::new(plan, topology, size, rng);
    let directions = collective.directions.len();
    // More slices fill the ring sooner, and each costs a copy's overhead: this balances the two.
    let slices = ((topology.gpus - 2) * size / directions / COPY_OVERHEAD_BYTES)
        .isqrt()
        .max(1);
    for slice in 0..slices {
        for ring in 0..directions {
            let part = |buffer: Buffer| {
                buffer.part(ring * slices + slice, directions * slices, WORD_BYTES)
            };
            collective.spread(plan, ring, 0, &[], part);
        }
    }
    collective.expect_everywhere(plan, inputs[0].clone());
    collective.rating(topology, 1.0)
}

fn plain_sum(inputs: &[Rc<[u8]>]) -> Rc<[u8]> {
    let inputs: Vec<_> = inputs.iter().map(|input| words(input)).collect();
    let sum_at = |index| {
        inputs
            .iter()
            .fold(0u32, |sum, input: &Vec<u32>| sum.wrapping_add(input[index]))
    };
    bytes_of((0..inputs[0].len()).map(sum_at)).into()
}

struct Collective {
    /// Every ring forwards, each followed by itself backwards.
    directions: Vec<Ring>,
    buffers: Vec<Buffer>,
    /// Where a GPU receives partial sums, at the same offsets as in its buffer.
    inboxes: Vec<Buffer>,
}

impl Collective {
    fn new(
        plan: &mut Plan,
        topology: &Topology,
        size: usize,
        rng: &mut StdRng,
    ) -> (Self, Vec<Rc<[u8]>>) {
        let gpus = 0..topology.gpus;
        let inputs: Vec<Rc<[u8]>> = gpus
            .clone()
            .map(|_| random_bytes(size, rng).into())
            .collect();
        let both_ways = |ring: Ring| [ring.clone(), ring.into_iter().rev().collect()];
        let collective = Self {
            directions: rings::find(topology)
                .into_iter()
                .flat_map(both_ways)
                .collect(),
            buffers: gpus
                .clone()
                .map(|gpu| plan.input(gpu, inputs[gpu].clone()))
                .collect(),
            inboxes: gpus.map(|gpu| plan.allocate(gpu, size)).collect(),
        };
        (collective, inputs)
    }

    /// Every ring direction with every block's owner.
    fn chunks(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.directions.len())
            .flat_map(|ring| (0..self.buffers.len()).map(move |owner| (ring, owner)))
    }

    fn block(&self, buffer: Buffer, owner: usize) -> Buffer {
        buffer.part(owner, self.buffers.len(), WORD_BYTES)
    }

    fn block_range(&self, owner: usize) -> std::ops::Range<usize> {
        self.block(
            Buffer {
                address: 0,
                ..self.buffers[0]
            },
            owner,
        )
        .range()
    }

    fn chunk(&self, buffer: Buffer, ring: usize, owner: usize) -> Buffer {
        self.block(buffer, owner)
            .part(ring, self.directions.len(), WORD_BYTES)
    }

    /// The hops of one lap of a ring that starts and ends at `start`.
    fn lap(&self, ring: usize, start: usize) -> impl Iterator<Item = (usize, usize)> {
        let order = self.directions[ring]
            .iter()
            .copied()
            .cycle()
            .skip_while(move |&gpu| gpu != start);
        order.clone().zip(order.skip(1)).take(self.buffers.len())
    }

    /// Sums a chunk on its way round the ring to its owner. Returns the step that ends this.
    fn reduce(&self, plan: &mut Plan, ring: usize, owner: usize) -> Vec<StepId> {
        let mut after = Vec::new();
        for (from, to) in self.lap(ring, owner).skip(1) {
            let [partial, inbox, own] = [self.buffers[from], self.inboxes[to], self.buffers[to]]
                .map(|buffer| self.chunk(buffer, ring, owner));
            let received = plan.transfer(partial, inbox, &after);
            after = vec![plan.compute(to, &[received], move |memory| {
                let terms = words(&memory[own.range()])
                    .into_iter()
                    .zip(words(&memory[inbox.range()]));
                memory[own.range()]
                    .copy_from_slice(&bytes_of(terms.map(|(a, b)| a.wrapping_add(b))));
            })];
        }
        after
    }

    /// Passes `part` of the buffer from `owner` round the ring to every other GPU.
    fn spread(
        &self,
        plan: &mut Plan,
        ring: usize,
        owner: usize,
        after: &[StepId],
        part: impl Fn(Buffer) -> Buffer,
    ) {
        let mut after = after.to_vec();
        for (from, to) in self.lap(ring, owner).filter(|&(_, to)| to != owner) {
            after = vec![plan.transfer(part(self.buffers[from]), part(self.buffers[to]), &after)];
        }
    }

    fn expect_everywhere(&self, plan: &mut Plan, result: Rc<[u8]>) {
        self.buffers
            .iter()
            .for_each(|&buffer| plan.expect(buffer, result.clone()));
    }

    /// The share of the buffer that other GPUs own.
    fn foreign_share(&self) -> f64 {
        1.0 - 1.0 / self.buffers.len() as f64
    }

    fn rating(&self, topology: &Topology, bus_factor: f64) -> Rating {
        let names = |ring: &Ring| {
            ring.iter()
                .map(|&gpu| topology.nodes[gpu].clone())
                .collect()
        };
        let rings: Vec<Vec<String>> = self.directions.iter().step_by(2).map(names).collect();
        let size = self.buffers[0].bytes;
        Box::new(move |timeline| {
            let algbw_gbs = gbs(size, duration_ns(timeline));
            Figures::Collective {
                rings: rings.clone(),
                algbw_gbs,
                busbw_gbs: algbw_gbs * bus_factor,
            }
        })
    }
}
