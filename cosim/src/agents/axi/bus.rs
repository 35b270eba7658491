//! A data bus of any width, and where a line or a beat of another bus lies on it.

use rtl_gen::Config;

use super::burst::LINE_BYTES;
use super::data::Data;

/// A transfer on W.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct WriteBeat {
    pub data: Data,
    pub strobes: u64,
    pub last: bool,
}

impl WriteBeat {
    /// With zeros in the lanes that have no strobe.
    pub fn enabled(self) -> Self {
        Self {
            data: self.data.only(self.strobes),
            ..self
        }
    }
}

/// A transfer on R.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ReadBeat {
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

impl Default for Bus {
    fn default() -> Self {
        Self::LINE
    }
}

impl Bus {
    /// That of 128 bits.
    pub const LINE: Self = Self {
        size: LINE_BYTES.ilog2() as u8,
    };

    pub fn of_bits(bits: u32) -> Option<Self> {
        (bits.is_power_of_two() && (32..=512).contains(&bits)).then(|| Self {
            size: (bits / 8).ilog2() as u8,
        })
    }

    /// That of the AXI4 ports and the frame streams.
    pub fn of(config: &Config) -> Self {
        Self {
            size: (config.axi().data_width() / 8).ilog2() as u8,
        }
    }

    /// That of the bridge itself, whose beat is a row of the link.
    pub fn of_bridge(config: &Config) -> Self {
        Self {
            size: Self::LINE.size + config.row_flits().ilog2() as u8,
        }
    }

    pub fn bytes(self) -> u64 {
        1 << self.size
    }

    pub fn bits(self) -> u32 {
        8 << self.size
    }

    /// The lines, or flits, that a beat takes.
    pub fn lines(self) -> usize {
        self.bytes().div_ceil(LINE_BYTES) as usize
    }

    pub fn all_lanes(self) -> u64 {
        u64::MAX >> (u64::from(u64::BITS) - self.bytes())
    }

    /// Its lowest lane that is on the `other` bus together with `address`.
    fn lowest_shared(self, other: Self, address: u64) -> u64 {
        (address % self.bytes()) & !(self.min(other).bytes() - 1)
    }

    /// All such lanes.
    pub fn shared(self, other: Self, address: u64) -> u64 {
        self.min(other).all_lanes() << self.lowest_shared(other, address)
    }

    /// Its `data` around `address`, on the bus `to`. A narrower bus is repeated to fill that.
    pub fn data_on(self, to: Self, data: Data, address: u64) -> Data {
        let count = self.min(to).bytes();
        data.repeated(self.lowest_shared(to, address), count, to.bytes())
    }

    /// The same for strobes, which are not repeated.
    pub fn strobes_on(self, to: Self, strobes: u64, address: u64) -> u64 {
        let shared = (strobes & self.shared(to, address)) >> self.lowest_shared(to, address);
        shared << to.lowest_shared(self, address)
    }

    /// The line around `address`.
    pub fn line(self, data: Data, address: u64) -> u128 {
        self.data_on(Self::LINE, data, address).low()
    }

    pub fn set_line(self, data: &mut Data, address: u64, line: u128) {
        let count = self.min(Self::LINE).bytes();
        let part = Data::from(line).part(Self::LINE.lowest_shared(self, address), count);
        data.0[(address % self.bytes() / LINE_BYTES) as usize] = part;
    }

    /// The strobes of the line around `address`, from those of the bus.
    pub fn line_strobes(self, strobes: u64, address: u64) -> u16 {
        self.strobes_on(Self::LINE, strobes, address) as u16
    }

    /// The other way round.
    pub fn strobes(self, line_strobes: u16, address: u64) -> u64 {
        Self::LINE.strobes_on(self, line_strobes.into(), address)
    }
}
