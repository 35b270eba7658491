//! Reading, writing and checking the registers of one device, while time passes.

use anyhow::{Result, ensure};

use super::RegisterMap;

/// The answer to one access. A write's `data` is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Response {
    pub data: u32,
    pub resp: u8,
}

impl Response {
    pub fn is_okay(self) -> bool {
        self.resp == 0
    }

    /// SLVERR or DECERR, but not EXOKAY.
    fn is_error(self) -> bool {
        self.resp >= 2
    }
}

pub(crate) trait Registers {
    /// A write if there is a `value`, or else a read.
    fn access(&mut self, offset: u32, value: Option<u32>) -> Result<Response>;

    /// Writes ones to the bytes in `strobes`. Lockstep is not told of it.
    fn write_ones(&mut self, offset: u32, strobes: u8) -> Result<()>;

    fn map(&mut self) -> RegisterMap;

    /// Which device it is, and when, to begin a message with.
    fn whereabouts(&mut self) -> String;

    fn read(&mut self, offset: u32) -> Result<u32> {
        accepted(self, offset, None)
    }

    fn write(&mut self, offset: u32, value: u32) -> Result<()> {
        accepted(self, offset, Some(value)).map(drop)
    }

    /// Writes a `_LO` register and the `_HI` after it.
    fn write_pair(&mut self, offset: u32, value: u64) -> Result<()> {
        self.write(offset, value as u32)?;
        self.write(offset + 4, (value >> u32::BITS) as u32)
    }

    fn expect(&mut self, offset: u32, expected: u32) -> Result<()> {
        self.expect_bits(offset, u32::MAX, expected)
    }

    /// Checks the bits of a register that are in `mask`.
    fn expect_bits(&mut self, offset: u32, mask: u32, expected: u32) -> Result<()> {
        let actual = self.read(offset)?;
        ensure!(
            actual & mask == expected,
            "{}: {}",
            self.whereabouts(),
            self.map()
                .mismatch(offset, actual, actual & !mask | expected)
        );
        Ok(())
    }

    /// Checks that a register has its reset value and just the bits in `mask`, each under its own
    /// strobe, and restores it.
    fn expect_writable(&mut self, offset: u32, reset: u32, mask: u32) -> Result<()> {
        let after =
            |event: String| move |error: anyhow::Error| error.context(format!("after {event}"));
        self.expect(offset, reset)
            .map_err(after("a reset".into()))?;
        for byte in 0..4 {
            self.write(offset, 0)?;
            self.write_ones(offset, 1 << byte)?;
            self.expect(offset, 0xFF << (8 * byte) & mask)
                .map_err(after(format!("a write of ones to byte {byte}")))?;
        }
        for value in [u32::MAX, 0xAAAA_AAAA, 0xC6C6_39C6, reset] {
            self.write(offset, value)?;
            self.expect(offset, value & mask)
                .map_err(after(format!("a write of {value:#x}")))?;
        }
        Ok(())
    }

    fn expect_unmapped(&mut self, offset: u32) -> Result<()> {
        for value in [None, Some(u32::MAX)] {
            ensure!(
                self.access(offset, value)?.is_error(),
                "{}: {} the offset {offset:#05x} gives no error, but it should be unmapped",
                self.whereabouts(),
                verb(value)
            );
        }
        Ok(())
    }
}

fn verb(value: Option<u32>) -> &'static str {
    value.map_or("reading", |_| "writing")
}

fn accepted<R: Registers + ?Sized>(port: &mut R, offset: u32, value: Option<u32>) -> Result<u32> {
    let response = port.access(offset, value)?;
    ensure!(
        response.is_okay(),
        "{}: {} {} gives the error response {}",
        port.whereabouts(),
        verb(value),
        port.map().name(offset),
        response.resp
    );
    Ok(response.data)
}
