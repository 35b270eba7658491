//! Reads a text file however an editor saved it.

use anyhow::{Context, Result, bail};
use std::{fs::File, io::Read, path::Path};

const MAX_BYTES: u64 = 1 << 20;

/// Reads a settings file of up to 1 MiB: UTF-8 with or without a byte order mark, or UTF-16 with one.
pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    if bytes.len() as u64 > MAX_BYTES {
        bail!(
            "{} is larger than 1 MiB, so it is no settings file",
            path.display()
        );
    }
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = rest.as_chunks();
        String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>())
            .ok()
            .filter(|_| odd.is_empty())
    };
    let text = match &bytes[..] {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => String::from_utf8(rest.to_vec()).ok(),
    };
    text.with_context(|| format!("{} is not UTF-8 text; save it as UTF-8", path.display()))
}
