//! Switches for AXI channels, and the rule that each channel obeys.

use crate::rtl::{Bundle, Module, Signal, Stream, any, mux, one_hot_mux};

/// Connects whichever source is selected to `sink`. The payload is zero while it is not valid, so no X
/// gets through.
pub(crate) fn gather<P: Bundle + Copy>(
    m: &Module,
    sources: impl IntoIterator<Item = (Signal, Stream<P>)>,
    sink: Stream<P>,
) {
    let mut offers = Vec::new();
    for (selected, source) in sources {
        m.assign(source.ready, selected & sink.ready);
        offers.push((selected & source.valid, source.payload.signals()));
    }
    m.assign(sink.valid, any(offers.iter().map(|(offers, _)| *offers)));
    for (index, (_, field)) in sink.payload.signals().into_iter().enumerate() {
        let cases = offers
            .iter()
            .map(|(offers, fields)| (*offers, fields[index].1));
        m.assign(field, one_hot_mux(cases));
    }
}

/// Offers `payload` to whichever sink is selected, and returns whether that one is ready.
pub(crate) fn scatter<P: Bundle + Copy>(
    m: &Module,
    payload: P,
    valid: Signal,
    sinks: impl IntoIterator<Item = (Signal, Stream<P>)>,
) -> Signal {
    any(sinks.into_iter().map(|(selected, sink)| {
        m.join(payload, sink.payload);
        m.assign(sink.valid, valid & selected);
        selected & sink.ready
    }))
}

/// Connects `source` to `sink` so that its `ready` comes straight from a register. A word that the sink
/// does not take at once waits in between.
pub(crate) fn decouple<P: Bundle + Copy>(
    m: &Module,
    name: &str,
    source: Stream<P>,
    sink: Stream<P>,
) {
    let full = m.reg(&format!("{name}_waits"), 1).reset(0);
    m.next(full, sink.valid & !sink.ready);
    let offered = source
        .payload
        .map_named(&format!("{name}_waiting"), |name, field| {
            mux(full, m.capture(name, !full, field), field)
        });
    m.join(offered, sink.payload);
    m.assign(sink.valid, full | source.valid);
    m.assign(source.ready, !full);
}

/// The valid/ready rule, for `require` or `ensure`.
pub(crate) fn handshake_holds<P: Bundle + Copy>(
    m: &Module,
    name: &str,
    channel: Stream<P>,
) -> Signal {
    m.offer_stands(name, channel.valid, channel.ready, channel.payload.word())
}

/// Promises that the output `channel` obeys the valid/ready rule, and shows that it can be put to the test.
pub(crate) fn ensure_handshake<P: Bundle + Copy>(m: &Module, name: &str, channel: Stream<P>) {
    m.ensure(
        &format!("{name}_offer_stands"),
        handshake_holds(m, name, channel),
    );
    m.cover(&format!("{name}_waits"), channel.valid & !channel.ready);
}
