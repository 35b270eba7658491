//! The operation registers: one flush or atomic at a time.

use anyhow::{Context, Result};

use crate::agents::{Access, Burst, Bus, Operation, SLVERR};
use crate::bridge::model::{Expected, Fate, Kind, Request};

/// What the registers hold at a start.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct OperationOrder {
    pub code: u8,
    pub is_wide: bool,
    pub address: u64,
    pub operand: u64,
    pub expected: u64,
}

impl OperationOrder {
    fn request(self) -> Request {
        let size = 2 + u8::from(self.is_wide);
        let access = Access::atomic(
            Operation::Add,
            self.address,
            size,
            self.operand,
            self.expected,
        );
        let kind = match Operation::decode(self.code) {
            Some(Operation::Flush) => Kind::Flush,
            _ => Kind::Atomic,
        };
        let burst = Burst {
            user: self.code | Operation::WITH_RESULT,
            cache: 2,
            prot: 2,
            ..access.burst
        };
        let beats = access.beats_on(Bus::LINE);
        Request { kind, burst, beats }
    }
}

struct Running {
    unsent: Option<Request>,
    /// The writes on `s_axi` before this one had been answered at the start.
    after_write: u64,
    /// `RESP` and `OP_RESULT`.
    outcome: Expected<(u8, u64)>,
    must_fail: bool,
}

#[derive(Default)]
pub(crate) struct Operations(Option<Running>);

impl Operations {
    pub fn is_busy(&self) -> bool {
        self.0.is_some()
    }

    pub fn start(&mut self, order: OperationOrder, after_write: u64) {
        if order.code != 0 && !self.is_busy() {
            self.0 = Some(Running {
                unsent: Some(order.request()),
                after_write,
                outcome: Expected {
                    answer: None,
                    may_fail: false,
                },
                must_fail: false,
            });
        }
    }

    /// Takes its request, if that is due and `is_on_wire`, with the writes that it must follow.
    pub fn claim(&mut self, is_on_wire: impl Fn(&Request) -> bool) -> Option<(Request, u64)> {
        let running = self.0.as_mut()?;
        Some((
            running.unsent.take_if(|it| is_on_wire(it))?,
            running.after_write,
        ))
    }

    /// Lets it fail, or has it fail, whatever the partner answers.
    pub fn condemn(&mut self, fate: Fate) {
        if let Some(running) = &mut self.0 {
            running.outcome.may_fail |= fate != Fate::Live;
            running.must_fail |= fate == Fate::Lost;
        }
    }

    pub fn receive(&mut self, status: u8, result: u64) {
        if let Some(running) = &mut self.0 {
            let status = status | (SLVERR * u8::from(running.must_fail));
            running.outcome.answer = Some((status, result));
        }
    }

    /// Checks `RESP` and `OP_RESULT`, once `BUSY` has fallen.
    pub fn finish(&mut self, status: u8, result: u64) -> Result<()> {
        let running = self.0.take().context("no operation has been started")?;
        let checked = running
            .outcome
            .check(&(status, result), status >= SLVERR && result == 0);
        checked.context("in OP_STATUS and OP_RESULT")
    }
}
