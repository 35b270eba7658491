//! A request on its way through `m_axi`, and what it must wait for.

use super::answers::Order;
use crate::agents::{Burst, Bus, Data, INCR, Operation, PAGE_BYTES, ReadBeat};
use crate::bridge::model::{Kind, Request};

/// An atomic is both among the reads and among the writes.
#[derive(Clone)]
pub(super) struct Job {
    /// With the address and the ID that it has on `m_axi`.
    pub request: Request,
    pub tag: u8,
    pub is_streamed: bool,
    /// In the order of arrival.
    pub number: u64,
    pub arrived_at: u64,
    pub is_doubtful: bool,
    /// The status of one that does not reach `m_axi`.
    pub verdict: Option<u8>,
    pub has_address: bool,
    pub beats_moved: usize,
    /// The beats of a read that may not be answered yet.
    pub read: Vec<ReadBeat>,
    /// What an atomic has read.
    pub old: Option<u64>,
    /// The low 128 bits of an atomic's data.
    pub operands: u128,
}

impl Job {
    pub fn order(&self) -> Order {
        match self.request.kind.may_be_streamed() {
            true => Order::Id(self.request.burst.id),
            false => Order::All,
        }
    }

    /// Whether it must stay off `m_axi` until `earlier` has ended, in a target with or without `by_id`.
    pub fn waits_for(&self, earlier: &Self, by_id: bool, bus: Bus) -> bool {
        let (own, other) = (&self.request.burst, &earlier.request.burst);
        let is_performed = earlier.verdict.is_none();
        match (self.request.kind, earlier.request.kind) {
            (Kind::Atomic, Kind::Read) => by_id && is_performed,
            (_, Kind::Read) => false,
            (Kind::Atomic, _) => true,
            (_, Kind::Atomic) if is_performed => true,
            (_, Kind::Flush) if by_id => true,
            (Kind::Read, _) if !self.is_streamed => !earlier.is_streamed,
            (kind, Kind::Posted) if self.is_streamed && is_performed => {
                (kind == Kind::Read || own.id != other.id)
                    && touch(own, other, kind == Kind::Read, bus)
            }
            _ => false,
        }
    }

    pub fn describe_atomic(&self, old: u64) -> String {
        let Burst {
            address,
            size,
            user,
            ..
        } = self.request.burst;
        let operation = Operation::decode(user).unwrap_or(Operation::Write);
        let bits = 8 << size;
        let [operand, compare] = [self.operands, self.operands >> u64::BITS]
            .map(|value| value as u64 & u64::MAX >> (u64::BITS - bits));
        let compare = match operation {
            Operation::CompareAndSwap => format!(", and compares with {compare:#x}"),
            _ => String::new(),
        };
        format!(
            "the atomic {operation:?} of {bits} bits at {address:#x}, \
             which finds {old:#x} and has the operand {operand:#x}{compare}"
        )
    }

    /// Turns an atomic's operands into the beat that it writes.
    pub fn modify(&mut self, read: Data, bus: Bus) {
        let Request { burst, beats, .. } = &mut self.request;
        let (bytes, lanes) = (burst.beat_bytes(), burst.lanes_on(bus, 0));
        let old = read.part(lanes.trailing_zeros().into(), bytes) as u64;
        let new =
            Operation::decode(burst.user).and_then(|op| op.apply(burst.size, old, self.operands));
        let value = new.map_or(self.operands, u128::from);
        beats[0].data = Data::from(value).repeated(0, bytes, bus.bytes());
        beats[0].strobes = new.map_or(0, |_| lanes);
        self.old = Some(old);
    }
}

fn touch(one: &Burst, other: &Burst, is_read: bool, bus: Bus) -> bool {
    let is_plain = |burst: &Burst| burst.kind == INCR && (burst.is_modifiable() || !is_read);
    let beats =
        |burst: &Burst| [*burst.span().start(), *burst.span().end()].map(|it| it / bus.bytes());
    let ([a, b], [c, d]) = (beats(one), beats(other));
    one.address / PAGE_BYTES == other.address / PAGE_BYTES
        && (!is_plain(one) || !is_plain(other) || a <= d && c <= b)
}
