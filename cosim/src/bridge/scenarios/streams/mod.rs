//! `axi.ordering = "by-id"`.

pub(super) mod ordering;
pub(super) mod partner;
