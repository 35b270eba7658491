//! The address map and gangs.

use crate::agents::PAGE_BYTES;

const MOST_MEMBERS: usize = 4;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Entry {
    pub base: u64,
    pub far: u64,
    pub size: u32,
    pub links: u32,
}

impl Entry {
    pub fn offset_mask(&self) -> u64 {
        ((1 << self.size) - 1) | (PAGE_BYTES - 1)
    }

    pub fn holds(&self, address: u64) -> bool {
        self.links != 0 && (address ^ self.base) & !self.offset_mask() == 0
    }

    pub fn translate(&self, address: u64) -> u64 {
        self.far & !self.offset_mask() | address & self.offset_mask()
    }

    pub fn members(&self) -> Vec<usize> {
        (0..u32::BITS as usize)
            .filter(|link| self.links >> link & 1 == 1)
            .take(MOST_MEMBERS)
            .collect()
    }

    pub fn link_for(&self, far_address: u64) -> usize {
        let (members, page) = (self.members(), far_address / PAGE_BYTES);
        let member = match members.len() as u64 {
            2 => u64::from(page.count_ones() % 2),
            4 => (0..u64::BITS)
                .step_by(2)
                .fold(0, |sum, place| sum ^ page >> place & 3),
            count => page % count,
        };
        members[member as usize]
    }
}

/// The entry that is used for the bytes from `first` to `last`.
pub(crate) fn find(map: &[Entry], first: u64, last: u64) -> Option<Entry> {
    map.iter()
        .copied()
        .find(|entry| entry.holds(first) && entry.holds(last))
}
