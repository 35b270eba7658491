//! A packet as the link's user sees it.

use std::fmt;

use super::header::Header;
use super::{MAX_PAYLOAD_FLITS, MAX_VCS};

/// What crosses the link on one virtual channel: 72 user bits and up to 17 payload flits.
#[derive(Clone, Copy)]
pub struct Packet {
    user: u128,
    payload: [u128; MAX_PAYLOAD_FLITS],
    length: u8,
    vc: u8,
    first: bool,
}

impl Packet {
    /// A packet for virtual channel `vc`. The low 72 bits of `user` travel in its header.
    ///
    /// # Panics
    ///
    /// If `vc` is over 7, or `payload` has more than 17 flits.
    pub fn new(vc: usize, user: u128, payload: &[u128]) -> Self {
        assert!(
            vc < MAX_VCS,
            "a link has at most {MAX_VCS} virtual channels"
        );
        assert!(
            payload.len() <= MAX_PAYLOAD_FLITS,
            "a packet has at most {MAX_PAYLOAD_FLITS} payload flits"
        );
        let mut packet = Self {
            user: user & u128::MAX >> Header::USER_SHIFT,
            payload: [0; MAX_PAYLOAD_FLITS],
            length: payload.len() as u8,
            vc: vc as u8,
            first: false,
        };
        packet.payload[..payload.len()].copy_from_slice(payload);
        packet
    }

    /// The virtual channel.
    pub fn vc(&self) -> usize {
        usize::from(self.vc)
    }

    /// The header's 72 user bits.
    pub fn user(&self) -> u128 {
        self.user
    }

    /// The flits after the header.
    pub fn payload(&self) -> &[u128] {
        &self.payload[..usize::from(self.length)]
    }

    /// Whether it was received as the first on its virtual channel since a reset or restart.
    pub fn is_first(&self) -> bool {
        self.first
    }

    pub(crate) fn set_first(&mut self, first: bool) {
        self.first = first;
    }

    /// The header and the payload.
    pub(crate) fn flits(&self) -> usize {
        1 + usize::from(self.length)
    }

    /// Starts afresh, with no payload.
    pub(crate) fn begin(&mut self, user: u128, first: bool) {
        self.user = user & u128::MAX >> Header::USER_SHIFT;
        self.first = first;
        self.length = 0;
    }

    /// Adds a payload flit. Returns false if there is no room for it.
    pub(crate) fn push(&mut self, flit: u128) -> bool {
        let Some(place) = self.payload.get_mut(usize::from(self.length)) else {
            return false;
        };
        *place = flit;
        self.length += 1;
        true
    }
}

/// Packets are equal if they carry the same on the same channel, whether or not one is a first.
impl PartialEq for Packet {
    fn eq(&self, other: &Self) -> bool {
        (self.vc, self.user, self.payload()) == (other.vc, other.user, other.payload())
    }
}

impl Eq for Packet {}

impl fmt::Debug for Packet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let first = if self.first { " (first)" } else { "" };
        write!(
            f,
            "vc={} user={:#x}{first} payload={:x?}",
            self.vc,
            self.user,
            self.payload()
        )
    }
}
