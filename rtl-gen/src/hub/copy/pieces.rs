//! Hands each piece of a copy to the three parts of a mover that need it.

use super::aligner::Placing;
use super::cutter::Span;
use super::walker::Piece;
use super::{BURST_BITS, Way};
use crate::blocks::{fifo, queue::buffered};
use crate::link::DataPath;
use crate::rtl::{Module, Signal, Stream};

/// A wider path gets through a page sooner, so it needs more of them to cover a round trip.
fn queued_pieces(path: DataPath) -> u32 {
    2 * path.flits
}

/// The pieces that can be under way, with the FIFO's output register and the cutter behind it.
pub(super) fn max_pieces(path: DataPath) -> u32 {
    queued_pieces(path) + 2
}

/// Returns the pulse of a piece that begins.
pub(super) fn share_pieces(
    m: &Module,
    path: DataPath,
    way: Way,
    piece: Stream<Piece>,
    reader: Stream<Span>,
    aligner: Stream<Placing>,
    writer: Stream<Span>,
) -> Signal {
    m.comment("Reads run ahead; the aligner and the writer get each piece through a queue.");
    let ([source, target], bytes) = (way.orient([piece.local, piece.far]), piece.bytes);
    let begun = m.wire("begun", piece.moves());
    m.join(
        Span {
            address: source,
            bytes,
        },
        reader.payload,
    );
    m.assign(reader.valid, begun);

    let room = |name: &str| Stream {
        payload: (),
        valid: begun,
        ready: m.forward(name, 1),
    };
    let placings = room("placings_room").carrying(Placing {
        source: source.low(path.byte_lane_bits()),
        target: target.low(path.byte_lane_bits() + BURST_BITS),
        bytes,
    });
    let spans = room("spans_room").carrying(Span {
        address: target,
        bytes,
    });
    m.join(
        buffered(m, "placings", fifo, queued_pieces(path), placings),
        aligner,
    );
    m.join(
        buffered(m, "spans", fifo, queued_pieces(path), spans),
        writer,
    );
    m.assign(piece.ready, reader.ready & placings.ready & spans.ready);
    begun
}
