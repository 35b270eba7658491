//! Functional coverage of the transaction layer, from the packets that the RTL sends.
//!
//! Each width has points of its own. On a wide link, `flits` counts the header and the beats.

use super::Attachment;
use crate::bridge::model::{Field, Kind, Message, Response};

impl<T: Copy> Attachment<T> {
    fn hit(&mut self, subject: &str, aspect: &str, value: u64) {
        let top = match self.bus.bits() {
            256 => "wide256_axi",
            512 => "wide512_axi",
            _ => "axi",
        };
        let point = format_args!("{top}/{subject}/{aspect}/{value}");
        self.wire.tally.coverage.hit(point);
    }

    pub(super) fn note_request(&mut self, message: &Message) {
        let (subject, fields): (_, &[Field]) = match Kind::of(message) {
            Some(Kind::Read) => ("read", &[Field::AE, Field::LEN, Field::SIZE, Field::BURST]),
            Some(Kind::Write) => (
                "write",
                &[
                    Field::AE,
                    Field::BE,
                    Field::LEN,
                    Field::SIZE,
                    Field::BURST,
                    Field::FIRST,
                    Field::LAST,
                ],
            ),
            Some(Kind::Posted) => (
                "posted",
                &[Field::AE, Field::BE, Field::LEN, Field::SIZE, Field::BURST],
            ),
            Some(Kind::Atomic) if Field::SIZE.of(message) == 2 => {
                ("atomic32", &[Field::FIRST, Field::RESULT])
            }
            Some(Kind::Atomic) => ("atomic64", &[Field::AE, Field::FIRST, Field::RESULT]),
            Some(Kind::Flush) => ("flush", &[]),
            None => ("enables", &[]),
        };
        self.hit(subject, "flits", 1 + message.beats.len() as u64);
        fields
            .iter()
            .for_each(|field| self.hit(subject, field.name, field.of(message)));
        if Field::TAG.of(message) == 255 {
            self.hit(subject, "tag", 255);
        }
    }

    pub(super) fn note_response(&mut self, message: &Message) {
        let subject = match Response::of(message) {
            Some(Response::ReadData) => "read_data",
            Some(Response::Done) => "done",
            Some(Response::PostedFailed) => "posted_failed",
            Some(Response::Signals) => "signals",
            Some(Response::Doorbells) => "doorbells",
            Some(Response::Ready) | None => "ready",
        };
        self.hit(subject, "flits", 1 + message.beats.len() as u64);
        self.hit(subject, "status", Field::STATUS.of(message));
    }

    pub(super) fn note_restart(&mut self, unanswered: [usize; 2], held: [usize; 2]) {
        let aspects = [
            "reads_unanswered",
            "writes_unanswered",
            "reads_held",
            "writes_held",
        ];
        for (aspect, count) in aspects.into_iter().zip(unanswered.into_iter().chain(held)) {
            self.hit("restart", aspect, u64::from(count > 0));
        }
    }
}
