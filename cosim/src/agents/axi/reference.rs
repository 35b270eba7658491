//! A reference memory: what a manager must see of a far memory, whatever lies between them.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::access::{Access, Completion, Operation};
use super::burst::{BUS_BYTES, Burst, EXOKAY, OKAY, SLVERR, byte_mask};
use crate::agents::{Memory, Storage};

pub(crate) struct Reference {
    /// What the far memory should hold. Its faults are all addresses that give errors.
    pub memory: Memory,
    /// Restarts may happen, so any access may fail, and any posted write may be lost.
    pub is_lossy: bool,
    /// A flush covers every earlier write, as it does on one link.
    pub predicts_flushes: bool,
    /// For each line, the bytes that a lost write may or may not have changed.
    unknown: BTreeMap<u64, u16>,
    has_posted_failed: bool,
}

impl Reference {
    pub fn new(memory: Memory) -> Self {
        Self {
            memory,
            is_lossy: false,
            predicts_flushes: true,
            unknown: BTreeMap::new(),
            has_posted_failed: false,
        }
    }

    /// Whether AXI leaves the outcome open if both are under way at once.
    pub fn races(one: &Access, other: &Access) -> bool {
        let (a, b) = (one.burst.span(), other.burst.span());
        let overlap = a.start() <= b.end() && b.start() <= a.end();
        match (one.is_write(), other.is_write()) {
            (false, false) => false,
            (true, true) => overlap && one.burst.id != other.burst.id,
            _ => overlap,
        }
    }

    /// Checks an access that raced with no other, and applies it.
    pub fn check(&mut self, done: &Completion) -> Result<()> {
        let burst = &done.access.burst;
        if !done.access.is_write() {
            return self.check_read(done);
        }
        let expected = match Operation::decode(burst.user) {
            Some(Operation::Write) => (self.write(done), 0),
            Some(Operation::Flush) => (
                SLVERR * u8::from(std::mem::take(&mut self.has_posted_failed)),
                0,
            ),
            Some(operation) => self.atomic(operation, done),
            None => (SLVERR, 0),
        };
        let actual = (done.status, done.result);
        let is_flush = burst.user == Operation::Flush as u8;
        let is_excused = is_flush && !self.predicts_flushes
            || self.is_lossy && (is_flush || done.status >= SLVERR);
        ensure!(
            actual == expected || is_excused,
            "{burst:x?} gave (BRESP, BUSER) = {actual:x?}, and the reference memory {expected:x?}"
        );
        Ok(())
    }

    /// Checks the far memory itself, once all writes have landed.
    pub fn compare(&self, far: &Memory) -> Result<()> {
        for address in self.memory.written_lines().chain(far.written_lines()) {
            let (expected, actual) = (self.memory.line(address), far.line(address));
            ensure!(
                (expected ^ actual) & byte_mask(self.known(address)) == 0,
                "memory at {address:#x} holds {actual:#034x}, and the reference {expected:#034x}"
            );
        }
        Ok(())
    }

    /// Takes note of an access whose manager was reset before it was answered.
    pub fn abandon(&mut self, access: &Access) {
        for (index, beat) in access.beats.iter().enumerate() {
            let strobes = if access.burst.user == 0 {
                beat.strobes
            } else {
                access.burst.lanes(0)
            };
            *self
                .unknown
                .entry(access.burst.beat_address(index) / BUS_BYTES)
                .or_default() |= strobes;
        }
    }

    fn known(&self, address: u64) -> u16 {
        !self.unknown.get(&(address / BUS_BYTES)).unwrap_or(&0)
    }

    fn status(&self, address: u64) -> u8 {
        Some(self.memory.status(address))
            .filter(|&status| status != EXOKAY)
            .unwrap_or(OKAY)
    }

    fn check_read(&self, done: &Completion) -> Result<()> {
        let burst = &done.access.burst;
        for (index, beat) in done.read.iter().enumerate() {
            let address = burst.beat_address(index);
            let is_lost = self.is_lossy && beat.status == SLVERR;
            let status = if is_lost {
                SLVERR
            } else {
                self.status(address)
            };
            let data = if status == OKAY {
                self.memory.line(address)
            } else {
                0
            };
            let lanes = byte_mask(burst.lanes(index) & self.known(address));
            ensure!(
                beat.status == status && (beat.data ^ data) & lanes == 0,
                "beat {index} of {burst:x?} is {beat:x?}; the reference memory gives {data:#x}, status {status}"
            );
        }
        Ok(())
    }

    fn write(&mut self, done: &Completion) -> u8 {
        let burst = &done.access.burst;
        let mut worst = OKAY;
        for (index, beat) in done.access.beats.iter().enumerate() {
            let address = burst.beat_address(index);
            worst |= self.status(address);
            if self.status(address) == OKAY {
                self.memory.write_line(address, beat.data, beat.strobes);
                self.unknown
                    .entry(address / BUS_BYTES)
                    .and_modify(|bytes| *bytes &= !beat.strobes);
            }
        }
        if self.is_lossy && (burst.is_bufferable() || done.status != OKAY) {
            self.abandon(&done.access);
        }
        self.has_posted_failed |= burst.is_bufferable() && worst != OKAY;
        if burst.is_bufferable() { OKAY } else { worst }
    }

    fn atomic(&mut self, operation: Operation, done: &Completion) -> (u8, u64) {
        let burst @ Burst {
            address,
            size,
            user,
            ..
        } = done.access.burst;
        if !(2..=3).contains(&size) || !burst.is_aligned() || burst.beats != 1 {
            return (SLVERR, 0);
        }
        if self.status(address) != OKAY {
            return (self.status(address), 0);
        }
        if done.status != OKAY || burst.lanes(0) & !self.known(address) != 0 {
            self.abandon(&done.access);
            return (OKAY, done.result);
        }
        let old = self.memory.number(address, size);
        if let Some(new) = operation.apply(size, old, done.access.beats[0].data) {
            self.memory.write(address, &new.to_le_bytes()[..1 << size]);
        }
        (
            OKAY,
            if user & Operation::WITH_RESULT == 0 {
                0
            } else {
                old
            },
        )
    }
}
