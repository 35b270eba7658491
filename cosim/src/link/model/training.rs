//! The message that training frames carry.

use super::width::all_lanes;

pub(crate) const FRAME_WORDS: usize = 32;
pub(crate) const VERSION: u8 = 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Session {
    #[default]
    New,
    Joined,
    Established,
    Unused,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Message {
    pub version: u8,
    pub lane: u8,
    pub lanes_log2: u8,
    pub vcs_less_1: u8,
    pub usable: u8,
    pub session: Session,
    pub attempt: u8,
    pub echo: u8,
    pub heard: bool,
    pub agreed: bool,
    pub asleep: bool,
    pub falls_back: bool,
    pub halvings: u8,
}

impl Message {
    /// The bits that change during training. The others follow from the configuration.
    pub const CHANGING_BITS: u32 = 0x1FF << 19;
    /// `usable` and `halvings`, which change too if the sender can fall back.
    pub const SURVEY_BITS: u32 = 0x3 << 29 | 0xFF << 11;
    pub const FALLS_BACK_BIT: u32 = 1 << 28;

    /// The message of an end that was just reset, and cannot fall back.
    pub fn new(lanes: usize, vcs: usize) -> Self {
        Self {
            version: VERSION,
            lanes_log2: lanes.ilog2() as u8,
            vcs_less_1: vcs as u8 - 1,
            usable: all_lanes(lanes),
            ..Self::default()
        }
    }

    pub fn decode(bits: u32) -> Self {
        use Session::{Established, Joined, New, Unused};
        let field = |shift: u32, width: u32| (bits >> shift & ((1 << width) - 1)) as u8;
        Self {
            version: field(0, 3),
            lane: field(3, 3),
            lanes_log2: field(6, 2),
            vcs_less_1: field(8, 3),
            usable: field(11, 8),
            session: [New, Joined, Established, Unused][usize::from(field(19, 2))],
            attempt: field(21, 2),
            echo: field(23, 2),
            heard: field(25, 1) == 1,
            agreed: field(26, 1) == 1,
            asleep: field(27, 1) == 1,
            falls_back: field(28, 1) == 1,
            halvings: field(29, 2),
        }
    }

    /// The bits for lane 0, whatever `lane` holds.
    pub fn encode(&self) -> u32 {
        u32::from(self.version)
            | u32::from(self.lanes_log2) << 6
            | u32::from(self.vcs_less_1) << 8
            | u32::from(self.usable) << 11
            | (self.session as u32) << 19
            | u32::from(self.attempt) << 21
            | u32::from(self.echo) << 23
            | u32::from(self.heard) << 25
            | u32::from(self.agreed) << 26
            | u32::from(self.asleep) << 27
            | u32::from(self.falls_back) << 28
            | u32::from(self.halvings) << 29
    }

    pub fn matches(&self, other: &Self) -> bool {
        (self.version, self.lanes_log2, self.vcs_less_1)
            == (other.version, other.lanes_log2, other.vcs_less_1)
    }
}
