//! Memories: a sparse one, parts of which can be faulty, and plain bytes.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use rand::prelude::*;

use super::{DECERR, LINE_BYTES, OKAY, PAGE_BYTES, byte_mask};

const PAGE_LINES: usize = (PAGE_BYTES / LINE_BYTES) as usize;

/// What can stand behind a subordinate. A line is the 16 aligned bytes around an address.
pub(crate) trait Storage {
    /// The response to a beat at `address`.
    fn status(&self, address: u64) -> u8;
    fn line(&self, address: u64) -> u128;
    /// Only for an address whose status is no error.
    fn write_line(&mut self, address: u64, data: u128, strobes: u16);
}

/// A memory of 2^64 bytes. What has not been written is random, but reads the same every time.
#[derive(Clone)]
pub struct Memory {
    seed: u64,
    pages: BTreeMap<u64, Box<[u128; PAGE_LINES]>>,
    faults: Vec<(RangeInclusive<u64>, u8)>,
}

impl Memory {
    pub(crate) fn new(seed: u64) -> Self {
        Self {
            seed,
            pages: BTreeMap::new(),
            faults: Vec::new(),
        }
    }

    /// Makes the beats whose addresses are in `range` end with `status`.
    pub fn set_fault(&mut self, range: RangeInclusive<u64>, status: u8) {
        self.faults.push((range, status));
    }

    fn unwritten(seed: u64, address: u64) -> u128 {
        SmallRng::seed_from_u64(seed.rotate_right(16) ^ (address / LINE_BYTES)).random()
    }

    /// The `count` bytes from `address` on.
    pub fn bytes(&self, address: u64, count: usize) -> Vec<u8> {
        let lines = (address / LINE_BYTES..)
            .flat_map(|line| self.line(line.wrapping_mul(LINE_BYTES)).to_le_bytes());
        lines
            .skip((address % LINE_BYTES) as usize)
            .take(count)
            .collect()
    }

    /// Stores `bytes` from `address` on.
    pub fn write(&mut self, mut address: u64, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let lane = (address % LINE_BYTES) as usize;
            let (now, later) = bytes.split_at(bytes.len().min(LINE_BYTES as usize - lane));
            let mut line = self.line(address).to_le_bytes();
            line[lane..][..now.len()].copy_from_slice(now);
            self.write_line(address, u128::from_le_bytes(line), u16::MAX);
            (address, bytes) = (address.wrapping_add(now.len() as u64), later);
        }
    }

    /// The little-endian number in the 2^`size` bytes at `address`.
    pub(crate) fn number(&self, address: u64, size: u8) -> u64 {
        self.bytes(address, 1 << size)
            .iter()
            .rfold(0, |number, &byte| number << 8 | u64::from(byte))
    }

    /// The address of every line in a page that has been written to.
    pub(crate) fn written_lines(&self) -> impl Iterator<Item = u64> {
        let lines = |page: &u64| {
            (page * PAGE_BYTES..=page * PAGE_BYTES + (PAGE_BYTES - 1)).step_by(LINE_BYTES as usize)
        };
        self.pages.keys().flat_map(lines)
    }
}

impl Storage for Memory {
    fn status(&self, address: u64) -> u8 {
        let fault = self
            .faults
            .iter()
            .find(|(range, _)| range.contains(&address));
        fault.map_or(OKAY, |&(_, status)| status)
    }

    fn line(&self, address: u64) -> u128 {
        match self.pages.get(&(address / PAGE_BYTES)) {
            Some(page) => page[(address % PAGE_BYTES / LINE_BYTES) as usize],
            None => Self::unwritten(self.seed, address),
        }
    }

    fn write_line(&mut self, address: u64, data: u128, strobes: u16) {
        let (seed, base) = (self.seed, address - address % PAGE_BYTES);
        let fresh = |line: usize| Self::unwritten(seed, base + line as u64 * LINE_BYTES);
        let page = self.pages.entry(address / PAGE_BYTES);
        let page = page.or_insert_with(|| Box::new(std::array::from_fn(fresh)));
        let line = &mut page[(address % PAGE_BYTES / LINE_BYTES) as usize];
        *line ^= (*line ^ data) & byte_mask(strobes);
    }
}

/// Bytes from address 0 on. There is no subordinate beyond them.
impl Storage for Vec<u8> {
    fn status(&self, address: u64) -> u8 {
        let is_inside = address / LINE_BYTES < self.len() as u64 / LINE_BYTES;
        if is_inside { OKAY } else { DECERR }
    }

    fn line(&self, address: u64) -> u128 {
        let line = self.as_chunks().0.get((address / LINE_BYTES) as usize);
        line.map_or(0, |&bytes| u128::from_le_bytes(bytes))
    }

    fn write_line(&mut self, address: u64, data: u128, strobes: u16) {
        let old = self.line(address);
        self.as_chunks_mut().0[(address / LINE_BYTES) as usize] =
            (old ^ (old ^ data) & byte_mask(strobes)).to_le_bytes();
    }
}
