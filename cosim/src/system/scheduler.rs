//! Takes the steps of a plan as they become ready, and routes each transfer hop by hop.
//!
//! A hub does not forward, so data for a node that is no neighbour is copied into the memory of
//! one that is nearer, and on from there. Routes are chosen late, to go round failed links.

use std::ops::Range;

use super::plan::{Action, Buffer, Plan, StepId};
use super::topology::Topology;

/// A relayed transfer is cut into parcels of at most this, so that its hops overlap in time.
const PARCEL_BYTES: usize = 64 << 10;

/// One copy between neighbours: work for a copy engine of `from.node`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Hop {
    pub from: Buffer,
    pub to: Buffer,
    parcel: Parcel,
}

/// A part of a transfer on its way.
#[derive(Clone, Copy, Debug)]
struct Parcel {
    step: StepId,
    at: Buffer,
    goal: Buffer,
    /// Whether `at` is a relay buffer, to be freed once the parcel has moved on.
    relayed: bool,
}

pub(super) struct Scheduler<'a> {
    topology: &'a Topology,
    plan: &'a Plan,
    pub memories: Vec<Vec<u8>>,
    /// For each step, when it became ready and when it finished, in nanoseconds.
    pub timeline: Vec<Range<f64>>,
    /// The time in nanoseconds, which the caller keeps up to date.
    pub now: f64,
    successors: Vec<Vec<StepId>>,
    /// For each step, its unfinished predecessors; once it has begun, its travelling parcels.
    awaited: Vec<usize>,
    ready: Vec<StepId>,
    unfinished: usize,
    /// By node and peer, the working links.
    links: Vec<Vec<usize>>,
    /// By node, peer and goal, the bytes that have been sent that way.
    routed: Vec<Vec<Vec<usize>>>,
    /// By node: the hops that wait for an engine, and the addresses of idle relay buffers.
    queues: Vec<Vec<Hop>>,
    idle_relays: Vec<Vec<usize>>,
    /// Parcels with no route, until a link returns.
    stranded: Vec<Parcel>,
}

impl<'a> Scheduler<'a> {
    pub fn new(topology: &'a Topology, plan: &'a Plan, memories: Vec<Vec<u8>>) -> Self {
        let (nodes, steps) = (topology.nodes.len(), plan.steps.len());
        let mut successors = vec![Vec::new(); steps];
        for (id, step) in plan.steps.iter().enumerate() {
            step.after
                .iter()
                .for_each(|&earlier| successors[earlier].push(id));
        }
        let links_of = |a| (0..nodes).map(|b| topology.links_between(a, b)).collect();
        let mut scheduler = Self {
            topology,
            plan,
            memories,
            timeline: vec![0.0..0.0; steps],
            now: 0.0,
            successors,
            awaited: plan.steps.iter().map(|step| step.after.len()).collect(),
            ready: (0..steps)
                .rev()
                .filter(|&id| plan.steps[id].after.is_empty())
                .collect(),
            unfinished: steps,
            links: (0..nodes).map(links_of).collect(),
            routed: vec![vec![vec![0; nodes]; nodes]; nodes],
            queues: vec![Vec::new(); nodes],
            idle_relays: vec![Vec::new(); nodes],
            stranded: Vec::new(),
        };
        scheduler.begin_ready_steps();
        scheduler
    }

    pub fn finished(&self) -> bool {
        self.unfinished == 0
    }

    /// Two nodes between which data waits because no working links join them.
    pub fn cut_off(&self) -> Option<[usize; 2]> {
        self.stranded
            .first()
            .map(|parcel| [parcel.at.node, parcel.goal.node])
    }

    /// The most urgent hop from `node` to a peer that `wanted` accepts. Data that must be relayed
    /// goes first, since it has further to go.
    pub fn take_hop(&mut self, node: usize, wanted: impl Fn(usize) -> bool) -> Option<Hop> {
        let candidates = self.queues[node]
            .iter()
            .enumerate()
            .filter(|(_, hop)| wanted(hop.to.node));
        let (index, _) = candidates.min_by_key(|(_, hop)| !hop.is_relay())?;
        Some(self.queues[node].remove(index))
    }

    pub fn hop_done(&mut self, hop: Hop) {
        self.arrive(hop);
        self.begin_ready_steps();
    }

    /// Routes the hop's data afresh from where it was.
    pub fn hop_failed(&mut self, hop: Hop) {
        self.routed[hop.from.node][hop.to.node][hop.parcel.goal.node] -= hop.from.bytes;
        if hop.is_relay() {
            self.idle_relays[hop.to.node].push(hop.to.address);
        }
        self.route(hop.parcel);
        self.begin_ready_steps();
    }

    /// Notes how many links from `node` to `peer` work, and routes afresh whatever waits.
    pub fn set_links(&mut self, node: usize, peer: usize, links: usize) {
        self.links[node][peer] = links;
        for hop in std::mem::take(&mut self.queues[node]) {
            self.hop_failed(hop);
        }
        for parcel in std::mem::take(&mut self.stranded) {
            self.route(parcel);
        }
        self.begin_ready_steps();
    }

    fn begin_ready_steps(&mut self) {
        while let Some(step) = self.ready.pop() {
            self.timeline[step].start = self.now;
            self.awaited[step] = 1;
            match &self.plan.steps[step].action {
                Action::Compute { node, work } => {
                    work(&mut self.memories[*node]);
                    self.finish_part(step);
                }
                &Action::Transfer { from, to } => {
                    self.route(Parcel {
                        step,
                        at: from,
                        goal: to,
                        relayed: false,
                    });
                }
            }
        }
    }

    fn finish_part(&mut self, step: StepId) {
        self.awaited[step] -= 1;
        if self.awaited[step] > 0 {
            return;
        }
        self.timeline[step].end = self.now;
        self.unfinished -= 1;
        for &next in self.successors[step].iter().rev() {
            self.awaited[next] -= 1;
            if self.awaited[next] == 0 {
                self.ready.push(next);
            }
        }
    }

    fn route(&mut self, parcel: Parcel) {
        let Parcel { at, goal, .. } = parcel;
        if at.bytes == 0 {
            return self.finish_part(parcel.step);
        }
        if at.node == goal.node {
            self.memories[at.node].copy_within(at.range(), goal.address);
            return self.finish_part(parcel.step);
        }
        let ways = self.nearer_neighbours(at.node, goal.node);
        let Some(&next) = ways
            .iter()
            .min_by_key(|&&peer| self.burden(at.node, peer, goal.node))
        else {
            return self.stranded.push(parcel);
        };
        if next != goal.node && at.bytes > PARCEL_BYTES {
            let parts = at.bytes.div_ceil(PARCEL_BYTES).next_multiple_of(ways.len());
            self.awaited[parcel.step] += parts - 1;
            for index in 0..parts {
                let (at, goal) = (at.part(index, parts, 1), goal.part(index, parts, 1));
                self.route(Parcel { at, goal, ..parcel });
            }
            return;
        }
        let to = if next == goal.node {
            goal
        } else {
            self.relay_buffer(next, at.bytes)
        };
        let hop = Hop {
            from: at,
            to,
            parcel,
        };
        if self.topology.share_bus(at.node, next) {
            let bytes = self.memories[at.node][at.range()].to_vec();
            self.memories[next][to.range()].copy_from_slice(&bytes);
            self.arrive(hop);
        } else {
            self.routed[at.node][next][goal.node] += at.bytes;
            self.queues[at.node].push(hop);
        }
    }

    /// The neighbours on the shortest working ways to `goal`.
    fn nearer_neighbours(&self, node: usize, goal: usize) -> Vec<usize> {
        let hops = self
            .topology
            .hops_to(goal, |from, to| self.links[from][to] > 0);
        let reachable =
            |peer: usize| self.links[node][peer] > 0 || self.topology.share_bus(node, peer);
        let nearer = |peer: usize| hops[peer].is_some_and(|left| Some(left + 1) == hops[node]);
        (0..hops.len())
            .filter(|&peer| nearer(peer) && reachable(peer))
            .collect()
    }

    /// The bytes on each link to `peer`: those for `goal`, then all. Sharing out each goal's data
    /// evenly balances the later hops too, whose load a node cannot see.
    fn burden(&self, node: usize, peer: usize, goal: usize) -> [usize; 2] {
        let routed = &self.routed[node][peer];
        [routed[goal], routed.iter().sum()].map(|bytes| bytes / self.links[node][peer].max(1))
    }

    fn relay_buffer(&mut self, node: usize, bytes: usize) -> Buffer {
        let address = self.idle_relays[node].pop().unwrap_or_else(|| {
            let end = self.memories[node].len();
            self.memories[node].resize(end + PARCEL_BYTES, 0);
            end
        });
        Buffer {
            node,
            address,
            bytes,
        }
    }

    fn arrive(&mut self, hop: Hop) {
        if hop.parcel.relayed {
            self.idle_relays[hop.from.node].push(hop.from.address);
        }
        if hop.is_relay() {
            self.route(Parcel {
                at: hop.to,
                relayed: true,
                ..hop.parcel
            });
        } else {
            self.finish_part(hop.parcel.step);
        }
    }
}

impl Hop {
    fn is_relay(&self) -> bool {
        self.to.node != self.parcel.goal.node
    }
}
