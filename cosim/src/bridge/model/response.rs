//! Responses, and their form on the wire.

use super::{Field, Message, RESPONSE_VC};
use crate::agents::Data;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Response {
    Ready = 8,
    ReadData,
    Done,
    PostedFailed,
    Signals,
    Doorbells,
}

impl Response {
    pub fn of(message: &Message) -> Option<Self> {
        let all = [
            Self::Ready,
            Self::ReadData,
            Self::Done,
            Self::PostedFailed,
            Self::Signals,
            Self::Doorbells,
        ];
        all.into_iter()
            .find(|&kind| kind as u64 == Field::KIND.of(message))
    }

    /// SIGNALS or DOORBELLS.
    pub fn notice(self, bits: u32) -> Message {
        let user = Field::KIND.with(self as u8) | Field::BITS.with(bits);
        Message::new(RESPONSE_VC, user, &[])
    }

    pub fn is_notice(self) -> bool {
        matches!(self, Self::Signals | Self::Doorbells)
    }

    pub fn encode(self, tag: u8, status: u8, data: &[Data]) -> Message {
        let user = Field::KIND.with(self as u8) | Field::TAG.with(tag) | Field::STATUS.with(status);
        Message::new(RESPONSE_VC, user, data)
    }
}
