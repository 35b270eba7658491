//! How a manager puts an access on a port of any width, and takes what it has read from there.

use super::access::{Access, Operation};
use super::burst::{Burst, FIXED, Line, PAGE_BYTES, ReadLine};
use super::bus::{Bus, ReadBeat, WriteBeat};
use super::data::{Data, byte_mask};

/// The longest burst of AXI4.
const MOST_BEATS: u64 = 256;

/// The bursts of an access, and their beats on W. It is one burst, unless its beats are too wide.
pub(super) fn fit(access: &Access, bus: Bus) -> (Vec<Burst>, Vec<WriteBeat>) {
    let burst = access.burst;
    if access.is_operation() {
        return operation(access, bus);
    }
    let bursts = match burst.size > bus.size {
        true => burst.resized(bus.size, PAGE_BYTES.min(MOST_BEATS << bus.size)),
        false => vec![burst],
    };
    let mut beats = Vec::new();
    let mut open = None;
    for part in parts(burst, &bursts).take_while(|_| access.is_write()) {
        let (line, address) = (access.lines[part.index], part.line.address);
        // The other lanes of a wide bus must not matter.
        let beat = open.get_or_insert_with(|| junk(!line.data, bus));
        bus.set_line(&mut beat.data, address, line.data);
        beat.strobes |= bus.strobes(line.strobes, address);
        beat.last = part.ends_burst;
        beats.extend(open.take_if(|_| part.line.ends_beat));
    }
    (bursts, beats)
}

/// The lines of a read `burst`, from the `beats` that answered the `bursts` which it became.
pub(super) fn lines_read(
    burst: Burst,
    bus: Bus,
    bursts: &[Burst],
    beats: &[ReadBeat],
) -> Vec<ReadLine> {
    let mut lines: Vec<ReadLine> = Vec::new();
    let mut beats = beats.iter().peekable();
    for part in parts(burst, bursts) {
        let Some(&beat) = beats.peek() else { break };
        lines.resize_with(part.index + 1, ReadLine::default);
        let (line, address) = (&mut lines[part.index], part.line.address);
        line.data |=
            bus.line(beat.data, address) & byte_mask(Bus::LINE.shared(bus, address) as u16);
        line.status |= beat.status;

        beats.next_if(|_| part.line.ends_beat);
    }

    lines
}

/// A line of a beat on the port.
struct Part {
    line: Line,
    /// Which of the access's lines it is in.
    index: usize,
    ends_burst: bool,
}

fn parts(whole: Burst, bursts: &[Burst]) -> impl Iterator<Item = Part> {
    let beats = bursts
        .iter()
        .flat_map(|&it| (0..it.beats).map(move |beat| (it, beat)));
    let lines = beats.flat_map(|(it, beat)| {
        it.lines_of(beat)
            .map(move |line| (line, beat + 1 == it.beats))
    });
    let mut wholes = whole.lines().enumerate().peekable();
    lines.map_while(move |(line, ends_burst)| {
        let &(index, _) = wholes.peek()?;
        wholes.next_if(|(_, whole)| whole.lanes.ilog2() == line.lanes.ilog2());
        Some(Part {
            line,
            index,
            ends_burst,
        })
    })
}

fn junk(line: u128, bus: Bus) -> WriteBeat {
    WriteBeat {
        data: Data(std::array::from_fn(|word| {
            if word < bus.lines() { line } else { 0 }
        })),
        ..WriteBeat::default()
    }
}

/// Operands are in the low lanes. A narrow port has the value to compare with in a second beat.
fn operation(Access { burst, lines }: &Access, bus: Bus) -> (Vec<Burst>, Vec<WriteBeat>) {
    let beat = |operands: u128, strobes, last| {
        let mut beat = junk(!operands, bus);
        bus.set_line(&mut beat.data, 0, operands);
        WriteBeat {
            strobes,
            last,
            ..beat
        }
    };
    let compares = Operation::decode(burst.user) == Some(Operation::CompareAndSwap);
    if let [only] = lines[..]
        && compares
        && bus < Bus::LINE
    {
        let strobes = bus.strobes(only.strobes, burst.address);
        let halves = [(only.data, false), (only.data >> u64::BITS, true)];
        let burst = Burst {
            beats: 2,
            kind: FIXED,
            ..*burst
        };
        return (
            vec![burst],
            halves.map(|(half, last)| beat(half, strobes, last)).into(),
        );
    }
    let ends = burst.lines().zip(lines).filter(|(line, _)| line.ends_beat);
    let beats = ends.zip(1..).map(|((line, it), count)| {
        beat(
            it.data,
            bus.strobes(it.strobes, line.address),
            count == burst.beats,
        )
    });
    (vec![*burst], beats.collect())
}
