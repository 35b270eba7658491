//! Functional coverage of the transaction layer, from the packets that the RTL sends.

use std::collections::BTreeMap;

use crate::bridge::model::{Field, Kind, Response};
use crate::link::Packet;
use crate::runner::Context;

#[derive(Default)]
pub(crate) struct Coverage(BTreeMap<(&'static str, &'static str, u64), u64>);

impl Coverage {
    fn hit(&mut self, subject: &'static str, aspect: &'static str, value: u64) {
        *self.0.entry((subject, aspect, value)).or_default() += 1;
    }

    pub fn note_request(&mut self, packet: &Packet) {
        let (subject, fields): (_, &[Field]) = match Kind::of(packet) {
            Some(Kind::Read) => ("read", &[Field::AE, Field::LEN, Field::SIZE, Field::BURST]),
            Some(Kind::Write) => (
                "write",
                &[
                    Field::AE,
                    Field::BE,
                    Field::LEN,
                    Field::SIZE,
                    Field::FIRST,
                    Field::LAST,
                ],
            ),
            Some(Kind::Posted) => ("posted", &[Field::AE, Field::BE, Field::LEN, Field::SIZE]),
            Some(Kind::Atomic) if Field::SIZE.of(packet) == 2 => {
                ("atomic32", &[Field::FIRST, Field::RESULT])
            }
            Some(Kind::Atomic) => ("atomic64", &[Field::AE, Field::FIRST, Field::RESULT]),
            Some(Kind::Flush) | None => ("flush", &[]),
        };
        self.hit(subject, "flits", 1 + packet.payload().len() as u64);
        fields
            .iter()
            .for_each(|field| self.hit(subject, field.name, field.of(packet)));
        if Field::TAG.of(packet) == 255 {
            self.hit(subject, "tag", 255);
        }
    }

    pub fn note_response(&mut self, packet: &Packet) {
        let subject = match Response::of(packet) {
            Some(Response::ReadData) => "read_data",
            Some(Response::Done) => "done",
            Some(Response::PostedFailed) => "posted_failed",
            Some(Response::Ready) | None => "ready",
        };
        self.hit(subject, "flits", 1 + packet.payload().len() as u64);
        self.hit(subject, "status", Field::STATUS.of(packet));
    }

    pub fn note_restart(&mut self, unanswered: [usize; 2], held: [usize; 2]) {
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

    pub fn report(&mut self, cx: &Context) {
        for ((subject, aspect, value), hits) in std::mem::take(&mut self.0) {
            cx.cover(format!("axi/{subject}/{aspect}/{value}"), hits);
        }
    }
}
