//! Reads the partner's training message from one lane.

use crate::link::format::frame;
use crate::rtl::{Module, concat};

pub(super) fn message_reader() -> Module {
    let m = Module::new(
        "phy_message_reader",
        "Accepts a training message once three frames in a row have carried it.",
    )
    .latency("1 clock after the third frame's last symbol");
    let enable = m.old_input("enable", 1);
    let at_mark = m.old_input("at_mark", 1);
    let is_mark = m.old_input("is_mark", 1);
    let symbol = m.old_input("symbol", 1);

    let history = m.reg("history", frame::WORDS).reset(0);
    let differs = m
        .reg("differs", 1)
        .reset(1)
        .doc("This frame, so far, from the one before");
    let marked = m.capture("marked", at_mark, is_mark & enable).reset(0);
    let copies = m
        .reg("copies", 2)
        .reset(0)
        .doc("Of the last message, in a row, as a thermometer code");
    m.next(history, concat([history.above(1), symbol]));
    m.update(differs)
        .when(at_mark, 0)
        .when(symbol ^ history.bit(0), 1);
    m.update(copies)
        .when(at_mark, concat([marked, marked & !differs & copies.bit(0)]));

    m.old_output(
        "accept",
        at_mark & enable & marked & !differs & copies.msb(),
    );
    m.old_output("message", history.above(1))
        .doc("With `accept`");
    m
}
