//! Switches for AXI channels: bundles whose last two signals are `valid` and `ready`.

use crate::rtl::{Module, OldBundle, Signal, any, concat, mux, one_hot_mux};

fn split(channel: impl OldBundle) -> (Vec<Signal>, Signal, Signal) {
    let mut payload: Vec<_> = channel
        .signals()
        .into_iter()
        .map(|(_, signal)| signal)
        .collect();
    let handshake = payload.split_off(payload.len() - 2);
    (payload, handshake[0], handshake[1])
}

/// Connects whichever source is selected to `sink`. The payload is zero while it is not valid, so no X
/// gets through.
pub(crate) fn gather<B: OldBundle>(
    m: &Module,
    sources: impl IntoIterator<Item = (Signal, B)>,
    sink: B,
) {
    let (payload, valid, ready) = split(sink);
    let mut offers = Vec::new();
    for (selected, source) in sources {
        let (fields, source_valid, source_ready) = split(source);
        m.assign(source_ready, selected & ready);
        offers.push((selected & source_valid, fields));
    }
    m.assign(valid, any(offers.iter().map(|(offers, _)| *offers)));
    for (index, field) in payload.into_iter().enumerate() {
        m.assign(
            field,
            one_hot_mux(
                offers
                    .iter()
                    .map(|(offers, fields)| (*offers, fields[index])),
            ),
        );
    }
}

/// Connects `source` to whichever sink is selected.
pub(crate) fn scatter<B: OldBundle>(
    m: &Module,
    source: B,
    sinks: impl IntoIterator<Item = (Signal, B)>,
) {
    let (payload, valid, ready) = split(source);
    let mut takers = Vec::new();
    for (selected, sink) in sinks {
        let (fields, sink_valid, sink_ready) = split(sink);
        fields
            .into_iter()
            .zip(&payload)
            .for_each(|(field, &value)| m.assign(field, value));
        m.assign(sink_valid, valid & selected);
        takers.push(selected & sink_ready);
    }
    m.assign(ready, any(takers));
}

/// Connects `source` to `sink` so that its `ready` comes straight from a register. A word that the sink
/// does not take at once waits in between.
pub(crate) fn decouple<B: OldBundle>(m: &Module, name: &str, source: B, sink: B) {
    let ((fields, valid, ready), (sink_fields, sink_valid, sink_ready)) =
        (split(source), split(sink));
    let full = m.reg(&format!("{name}_waits"), 1).reset(0);
    m.next(full, sink_valid & !sink_ready);
    let waiting = m.capture(
        &format!("{name}_waiting"),
        !full,
        concat(fields.iter().copied()),
    );
    let mut low = 0;
    for (field, sink_field) in fields.into_iter().zip(sink_fields) {
        m.assign(
            sink_field,
            mux(full, waiting.slice(low, field.width()), field),
        );
        low += field.width();
    }
    m.assign(sink_valid, full | valid);
    m.assign(ready, !full);
}

/// A channel inside a module, all of whose wires the caller assigns.
pub(crate) fn wires<B: OldBundle>(m: &Module, name: &str, shape: B::Shape) -> B {
    let mut widths = B::widths(shape).into_iter();
    B::build(|field, _| m.forward(&format!("{name}_{field}"), widths.next().unwrap_or(0)))
}
