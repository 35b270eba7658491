//! Checks the credits that an end returns: never too many, in the right order, and soon enough.

use anyhow::{Result, bail, ensure};

use crate::link::model::header::Header;
use crate::link::model::{MAX_CREDITS_IN_HEADER, MAX_VCS};

/// A debt from which a VC is paid first.
const URGENT_DEBT: i64 = 32;
/// Clocks after a payment by which the next is prepared.
const PREPARE_CLOCKS: u64 = 16;

/// For each VC, the buffer space that has become free since the last restart.
pub(crate) type Freed = [i64; MAX_VCS];

#[derive(Default)]
pub(crate) struct PaymentCheck {
    pub paid: [i64; MAX_VCS],
    paid_at: [u64; MAX_VCS],
    last_payment_at: u64,
    /// Samples of the space that was surely free. The RTL has had time to act on the older.
    older_sample: Freed,
    newer_sample: Freed,
    sampled_at: u64,
    /// What was surely owed before the next payment could be prepared.
    owed_before_preparing: [i64; MAX_VCS],
}

impl PaymentCheck {
    pub fn sample(&mut self, now: u64, reaction: u64, surely_freed: impl FnOnce() -> Freed) {
        if now >= self.sampled_at + reaction {
            self.older_sample = std::mem::replace(&mut self.newer_sample, surely_freed());
            self.sampled_at = now;
        }
    }

    fn surely_owed(&self, vc: usize) -> i64 {
        self.older_sample[vc] - self.paid[vc]
    }

    /// Checks that a new header may go without a payment.
    pub fn check_none_is_due(&self, now: u64) -> Result<()> {
        if now > self.last_payment_at + PREPARE_CLOCKS
            && let Some(vc) = (0..MAX_VCS).find(|&vc| self.surely_owed(vc) > 0)
        {
            bail!(
                "VC: {} credits are owed for VC {vc}, and not paid",
                self.surely_owed(vc)
            );
        }
        Ok(())
    }

    /// Checks the payment in a new header. `timely` is false if the header may have been made
    /// long before it was sent.
    pub fn pay(
        &mut self,
        now: u64,
        header: &Header,
        freed_at_most: i64,
        timely: bool,
    ) -> Result<()> {
        let (vc, credits) = (usize::from(header.credit_vc), i64::from(header.credits));
        let owed_at_most = freed_at_most - self.paid[vc];
        ensure!(
            credits <= owed_at_most,
            "VC: {credits} credits are returned for VC {vc}, but at most {owed_at_most} are owed"
        );
        let owed = self.owed_before_preparing;
        ensure!(
            credits >= owed[vc].min(i64::from(MAX_CREDITS_IN_HEADER)),
            "VC: only {credits} credits are returned for VC {vc}, of {} that are owed",
            owed[vc]
        );
        let rank = |vc: usize, debt: i64| (debt < URGENT_DEBT, self.paid_at[vc]);
        let goes_first = |&other: &usize| {
            other != vc && owed[other] > 0 && rank(other, owed[other]) < rank(vc, owed_at_most)
        };
        if let Some(other) = (0..MAX_VCS).find(goes_first) {
            bail!("VC: credits are returned for VC {vc}, but it is the turn of VC {other}");
        }
        self.paid[vc] += credits;
        (self.paid_at[vc], self.last_payment_at) = (now, now);
        self.owed_before_preparing =
            std::array::from_fn(|vc| if timely { self.surely_owed(vc) } else { 0 });
        Ok(())
    }
}
