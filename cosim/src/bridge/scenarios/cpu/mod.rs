//! The scenarios of `docs/cpu.md`.

pub(super) mod registers;
