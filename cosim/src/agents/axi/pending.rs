//! The bursts that a subordinate has yet to answer, and which goes next.

use std::collections::VecDeque;

use rand::prelude::*;

use super::{Behaviour, Burst};
use crate::runner::Rng;

pub(super) struct Pending<T> {
    pub burst: Burst,
    pub beats: T,
    pub has_begun: bool,
    due: u64,
    /// No older burst has its ID.
    is_first: bool,
}

pub(super) fn push<T>(bursts: &mut VecDeque<Pending<T>>, burst: Burst, due: u64, beats: T) {
    bursts.push_back(Pending {
        is_first: bursts.iter().all(|older| older.burst.id != burst.id),
        burst,
        beats,
        has_begun: false,
        due,
    });
}

pub(super) fn remove<T>(bursts: &mut VecDeque<Pending<T>>, place: usize) -> Option<Pending<T>> {
    let removed = bursts.remove(place)?;
    if let Some(next) = bursts.iter_mut().find(|it| it.burst.id == removed.burst.id) {
        next.is_first = true;
    }
    Some(removed)
}

#[derive(Clone, Copy)]
pub(super) enum Order {
    OfArrival,
    OldestDue,
    Random,
}

impl Order {
    pub fn of(behaviour: &Behaviour) -> Self {
        match (behaviour.reorders, behaviour.interleaves) {
            (false, _) => Self::OfArrival,
            (true, false) => Self::OldestDue,
            (true, true) => Self::Random,
        }
    }

    /// A burst that is due, and is the oldest of its ID.
    pub fn choose<T>(
        self,
        bursts: &VecDeque<Pending<T>>,
        now: u64,
        rng: &mut Rng,
    ) -> Option<usize> {
        let may_go = |&place: &usize| bursts[place].is_first && bursts[place].due <= now;
        let mut places = 0..bursts.len();
        match self {
            Self::OfArrival => places.next().filter(may_go),
            Self::OldestDue => places
                .filter(may_go)
                .min_by_key(|&it| !bursts[it].has_begun),
            Self::Random => places.filter(may_go).choose(rng),
        }
    }
}
