//! A 3D FFT of a cube that is cut into slabs, one for each GPU.
//!
//! A GPU transforms its slab along x and y. A transpose swaps y with z, so that it can transform
//! along z; a second one puts the result back. Every line goes through the same operations as in
//! the transform of the whole cube, so the two agree bit for bit.

use std::f64::consts::TAU;

use rand::prelude::*;

use super::{Rating, bytes_of, rate_exchange, words};
use crate::system::plan::{Buffer, Plan, StepId, share};
use crate::system::topology::Topology;

/// Real and imaginary part.
type Point = [f32; 2];
const POINT_BYTES: usize = size_of::<Point>();

pub(super) fn plan(plan: &mut Plan, topology: &Topology, size: usize, rng: &mut StdRng) -> Rating {
    let gpus = topology.gpus;
    // The largest cube with a power of two as its side that fits.
    let side = 1 << ((gpus * size / POINT_BYTES).ilog2() / 3).max(1);
    let cube = Cube { side, gpus };
    let parts = (0..2 * side.pow(3)).map(|_| rng.random_range(-1.0f32..1.0).to_bits());
    let mut whole = bytes_of(parts);

    let slabs: Vec<_> = (0..gpus)
        .map(|gpu| plan.input(gpu, &whole[cube.slab_bytes(gpu)]))
        .collect();
    let along = |plan: &mut Plan, slab: Buffer, strides: Vec<usize>, after: &[StepId]| {
        plan.compute(slab.node, after, move |memory| {
            transform(&mut memory[slab.range()], side, &strides)
        })
    };
    let xy: Vec<_> = slabs
        .iter()
        .map(|&slab| along(plan, slab, vec![1, side], &[]))
        .collect();
    let swapped = cube.transpose(plan, &slabs, &xy);
    let z: Vec<_> = slabs
        .iter()
        .zip(swapped)
        .map(|(&slab, step)| along(plan, slab, vec![side], &[step]))
        .collect();
    cube.transpose(plan, &slabs, &z);

    transform(&mut whole, side, &[1, side, side * side]);
    for (gpu, &slab) in slabs.iter().enumerate() {
        plan.expect(slab, &whole[cube.slab_bytes(gpu)]);
    }
    rate_exchange(
        plan,
        topology,
        format!("{side} x {side} x {side} complex points of 64 bits"),
    )
}

#[derive(Clone, Copy)]
struct Cube {
    side: usize,
    gpus: usize,
}

impl Cube {
    fn planes(self, gpu: usize) -> std::ops::Range<usize> {
        share(self.side, gpu, self.gpus)
    }

    fn row_bytes(self) -> usize {
        self.side * POINT_BYTES
    }

    fn slab_bytes(self, gpu: usize) -> std::ops::Range<usize> {
        let (planes, plane_bytes) = (self.planes(gpu), self.side * self.row_bytes());
        planes.start * plane_bytes..planes.end * plane_bytes
    }

    /// Swaps the two outer axes in place. Returns the last step of each GPU.
    fn transpose(self, plan: &mut Plan, slabs: &[Buffer], after: &[StepId]) -> Vec<StepId> {
        let row_bytes = self.row_bytes();
        let row_at =
            move |slab: Buffer, plane, row| slab.address + (plane * self.side + row) * row_bytes;
        let mut arrivals = vec![Vec::new(); self.gpus];
        let mut packings = vec![Vec::new(); self.gpus];
        for (from, to) in (0..self.gpus).flat_map(|from| (0..self.gpus).map(move |to| (from, to))) {
            // What `from` holds of the rows that become the planes of `to`, packed together.
            let (planes, rows) = (self.planes(from), self.planes(to));
            let bytes = planes.len() * rows.len() * row_bytes;
            let (outbox, inbox) = (plan.allocate(from, bytes), plan.allocate(to, bytes));
            let tile = planes.flat_map(move |plane| rows.clone().map(move |row| (plane, row)));
            let (first_plane, first_row) = (self.planes(from).start, self.planes(to).start);
            let sources = tile
                .clone()
                .map(|(plane, row)| row_at(slabs[from], plane - first_plane, row));
            let targets = tile.map(|(plane, row)| row_at(slabs[to], row - first_row, plane));
            let packed = self.move_rows(
                plan,
                from,
                sources.zip(outbox.range().step_by(row_bytes)).collect(),
                &[after[from]],
            );
            packings[from].push(packed);
            let sent = plan.transfer(outbox, inbox, &[packed]);
            arrivals[to].push((
                sent,
                inbox
                    .range()
                    .step_by(row_bytes)
                    .zip(targets)
                    .collect::<Vec<_>>(),
            ));
        }
        let unpack = |(gpu, arrivals): (usize, Vec<_>)| {
            let (received, moves): (Vec<_>, Vec<Vec<_>>) = arrivals.into_iter().unzip();
            self.move_rows(
                plan,
                gpu,
                moves.concat(),
                &[&received[..], &packings[gpu]].concat(),
            )
        };
        arrivals.into_iter().enumerate().map(unpack).collect()
    }

    /// Copies rows within one memory; each move is a source and a target address.
    fn move_rows(
        self,
        plan: &mut Plan,
        gpu: usize,
        moves: Vec<(usize, usize)>,
        after: &[StepId],
    ) -> StepId {
        plan.compute(gpu, after, move |memory| {
            moves
                .iter()
                .for_each(|&(from, to)| memory.copy_within(from..from + self.row_bytes(), to));
        })
    }
}

/// Transforms every line of `side` points along each axis in turn, given as its stride in points.
fn transform(bytes: &mut [u8], side: usize, strides: &[usize]) {
    let mut points: Vec<Point> = words(bytes)
        .as_chunks()
        .0
        .iter()
        .map(|point| point.map(f32::from_bits))
        .collect();
    let twiddles: Vec<Point> = (0..side / 2).map(|k| root_of_unity(k, side)).collect();
    for &stride in strides {
        for start in (0..points.len()).filter(|index| (index / stride).is_multiple_of(side)) {
            let mut line: Vec<Point> = (0..side).map(|k| points[start + k * stride]).collect();
            fft(&mut line, &twiddles);
            line.into_iter()
                .enumerate()
                .for_each(|(k, point)| points[start + k * stride] = point);
        }
    }
    bytes.copy_from_slice(&bytes_of(points.into_iter().flatten().map(f32::to_bits)));
}

fn root_of_unity(k: usize, n: usize) -> Point {
    let angle = -TAU * k as f64 / n as f64;
    [angle.cos() as f32, angle.sin() as f32]
}

fn multiply([a, b]: Point, [c, d]: Point) -> Point {
    [a * c - b * d, a * d + b * c]
}

/// Radix 2, decimation in time.
fn fft(line: &mut [Point], twiddles: &[Point]) {
    let levels = line.len().ilog2();
    for index in 0..line.len() {
        line.swap(
            index,
            index.max(index.reverse_bits() >> (usize::BITS - levels)),
        );
    }
    for half in (0..levels).map(|level| 1 << level) {
        for (evens, odds) in line
            .chunks_mut(2 * half)
            .map(|group| group.split_at_mut(half))
        {
            for (k, (even, odd)) in evens.iter_mut().zip(odds).enumerate() {
                let [re, im] = multiply(*odd, twiddles[k * twiddles.len() / half]);
                (*even, *odd) = ([even[0] + re, even[1] + im], [even[0] - re, even[1] - im]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_transform_agrees_with_the_definition() {
        const SIDE: usize = 8;
        let mut rng = StdRng::seed_from_u64(1);
        let input: Vec<Point> = (0..SIDE.pow(3)).map(|_| rng.random()).collect();
        let mut output = bytes_of(input.iter().flatten().map(|part| part.to_bits()));
        transform(&mut output, SIDE, &[1, SIDE, SIDE * SIDE]);

        let coordinates = |index: usize| [index % SIDE, index / SIDE % SIDE, index / SIDE / SIDE];
        for (index, actual) in words(&output).into_iter().map(f32::from_bits).enumerate() {
            let term = |(position, &point): (usize, &Point)| {
                let phase = coordinates(position)
                    .into_iter()
                    .zip(coordinates(index / 2))
                    .map(|(x, k)| x * k);
                multiply(point, root_of_unity(phase.sum(), SIDE))[index % 2]
            };
            let expected: f32 = input.iter().enumerate().map(term).sum();
            assert!(
                (actual - expected).abs() < 1e-3,
                "part {index}: {actual}, not {expected}"
            );
        }
    }
}
