//! Hands each piece of a copy to the three parts of a mover that need it.

use super::aligner::Placing;
use super::cutter::Span;
use super::walker::Piece;
use super::{BURST_BITS, Way};
use crate::amba::lanes::LANE_BITS;
use crate::blocks::{fifo, queue::buffered};
use crate::rtl::{Module, Signal, Stream};

/// With the FIFO's output register and the cutter behind it, four pieces can be under way.
const QUEUED_PIECES: u32 = 2;
pub(super) const MAX_PIECES: u32 = QUEUED_PIECES + 2;

/// Returns the pulse of a piece that begins.
pub(super) fn share_pieces(
    m: &Module,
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
        source: source.low(LANE_BITS),
        target: target.low(LANE_BITS + BURST_BITS),
        bytes,
    });
    let spans = room("spans_room").carrying(Span {
        address: target,
        bytes,
    });
    m.join(
        buffered(m, "placings", fifo, QUEUED_PIECES, placings),
        aligner,
    );
    m.join(buffered(m, "spans", fifo, QUEUED_PIECES, spans), writer);
    m.assign(piece.ready, reader.ready & placings.ready & spans.ready);
    begun
}
