//! How a scenario steers the partner into a corner.

use super::{Mischief, Partner, Script, State};
use crate::bench::Words;
use crate::link::model::header::Seq;

impl Partner {
    pub fn misbehave(&mut self, mischief: Mischief) {
        self.link.mischief = Some(mischief);
    }

    /// Stops listening, and sends what `script` says until the next script or a reset.
    pub fn recite(&mut self, script: Script) {
        (self.state, self.script) = (State::Down, Some(script));
    }

    /// Inverts these bits of the bus in the next marks, whether they start frames or slots.
    pub fn spoil_marks(&mut self, errors: impl IntoIterator<Item = Words>) {
        self.transmitter.mark_errors = errors.into_iter().collect();
    }

    /// Pays no more than `credits` for `vc`, until the next ration or a restart.
    pub fn ration(&mut self, vc: usize, credits: u64) {
        self.link.rations[vc] = credits;
    }

    /// From its next markers on, it is another end that has come just as far.
    pub fn change_nonce(&mut self, change: impl FnOnce(u32) -> u32) {
        self.link.identity.nonce = change(self.link.identity.nonce);
    }

    pub fn replay(&mut self) {
        self.link.wants_replay = true;
    }

    /// Starts to hunt and says so in markers, which obliges the other end to replay.
    pub fn ask_for_replay(&mut self) {
        self.link.receiver.retrain();
        self.replay();
    }

    /// Beats that it has sent, and holds to be unacknowledged.
    pub fn outstanding(&self) -> usize {
        self.link.outstanding()
    }

    pub fn next_sequence(&self) -> Seq {
        self.link.next_new
    }
}
