//! A data bus of any width, and where a 16-byte line lies on it.

use rtl_gen::Config;

use super::burst::BUS_BYTES;

/// Up to 512 bits, the lowest 128 first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Data(pub [u128; 4]);

/// A transfer on a port's W.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct PortWrite {
    pub data: Data,
    pub strobes: u64,
    pub last: bool,
}

/// A transfer on a port's R.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct PortRead {
    pub id: u16,
    pub data: Data,
    pub status: u8,
    pub last: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Bus {
    /// The AxSIZE of a full beat.
    pub size: u8,
}

impl Bus {
    pub const BRIDGE: Self = Self {
        size: BUS_BYTES.ilog2() as u8,
    };

    pub fn of_bits(bits: u32) -> Option<Self> {
        (bits.is_power_of_two() && (32..=512).contains(&bits)).then(|| Self {
            size: (bits / 8).ilog2() as u8,
        })
    }

    pub fn of(config: &Config) -> Self {
        Self {
            size: (config.axi().data_width() / 8).ilog2() as u8,
        }
    }

    pub fn bytes(self) -> u64 {
        1 << self.size
    }

    /// The lanes of the line around `address` that are on the bus together with that address.
    pub fn slice(self, address: u64) -> u16 {
        let (bytes, lowest) = self.place_in_line(address);
        u16::MAX >> (BUS_BYTES - bytes) << lowest
    }

    /// How many lanes [`Self::slice`] has, and the lowest.
    fn place_in_line(self, address: u64) -> (u64, u64) {
        let bytes = self.bytes().min(BUS_BYTES);
        (bytes, (address % BUS_BYTES) & !(bytes - 1))
    }

    /// Which 128 bits of the bus hold `address`.
    pub fn word(self, address: u64) -> usize {
        (address % self.bytes() / BUS_BYTES) as usize
    }

    /// The line around `address`. A narrow bus is repeated to fill it.
    pub fn line(self, data: &Data, address: u64) -> u128 {
        repeated(data.0[self.word(address)], self.bytes())
    }

    pub fn set_line(self, data: &mut Data, address: u64, line: u128) {
        let (bytes, lowest) = self.place_in_line(address);
        data.0[self.word(address)] = line >> (8 * lowest) & low_bytes(bytes);
    }

    /// The strobes of the line around `address`, from those of the bus.
    pub fn line_strobes(self, strobes: u64, address: u64) -> u16 {
        let (_, lowest) = self.place_in_line(address);
        ((strobes >> (BUS_BYTES as usize * self.word(address))) as u16) << lowest
    }

    /// The other way round.
    pub fn strobes(self, line_strobes: u16, address: u64) -> u64 {
        let (_, lowest) = self.place_in_line(address);
        let on_bus = (line_strobes & self.slice(address)) >> lowest;
        u64::from(on_bus) << (BUS_BYTES as usize * self.word(address))
    }
}

fn low_bytes(count: u64) -> u128 {
    u128::MAX >> (8 * BUS_BYTES.saturating_sub(count))
}

/// A line that is full of copies of the lowest `bytes` of `value`.
pub(crate) fn repeated(value: u128, bytes: u64) -> u128 {
    let places = (0..BUS_BYTES).step_by(bytes as usize);
    places
        .map(|it| (value & low_bytes(bytes)) << (8 * it))
        .sum()
}
