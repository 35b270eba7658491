//! The numbers that shape the data link layer. A proof builds the same logic with smaller ones.

use super::crc::{self, CrcChecker, CrcInserter};
use crate::Config;
use crate::link::bundles::DataPath;
use crate::link::format::{MARKERS_NEEDED, MARKERS_SENT, MAX_PACKET_FLITS, SEQUENCE_BITS};
use crate::rtl::{Block, Width};

#[derive(Clone, Copy)]
pub(crate) struct Sizes {
    pub path: DataPath,
    pub vcs: u32,
    pub diagnostics: bool,
    pub ids: bool,
    pub replay_beats: u32,
    /// Room for the longest packet, and for the beats that start before a full window can stop them.
    pub window_margin: u32,
    pub max_packet_flits: u32,
    pub sequence_bits: Width,
    pub markers_sent: u32,
    pub markers_needed: u32,
    pub crc_inserter: fn() -> Block<CrcInserter>,
    pub crc_checker: fn() -> Block<CrcChecker>,
}

impl Sizes {
    pub fn of(config: &Config) -> Self {
        Self {
            path: DataPath::of(config),
            vcs: config.vcs(),
            diagnostics: config.diagnostics(),
            ids: config.has_ids(),
            replay_beats: config.replay_flits() / config.row_flits(),
            window_margin: 32,
            max_packet_flits: MAX_PACKET_FLITS,
            sequence_bits: SEQUENCE_BITS,
            markers_sent: MARKERS_SENT,
            markers_needed: MARKERS_NEEDED,
            crc_inserter: crc::crc_inserter,
            crc_checker: crc::crc_checker,
        }
    }
}
