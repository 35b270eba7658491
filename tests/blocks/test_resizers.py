"""Bursts change their width as "What arrives" in docs/spec/bus-widths.md says."""

from collections import deque
from functools import reduce
from operator import or_

from block import on_each
from channels import Pace, Sink, Source, mask_of, step
from pages import PAGE

FIXED, INCR, WRAP = range(3)
MODIFIABLE, MOST_BEATS, BRIDGE_SIZE = 2, 256, 4
RESIZERS = r"axi_(front|back)_resizer_id8_order0"


def beats_of(burst):
    """The addresses of each beat's bytes."""
    size, count, address = 1 << burst["size"], burst["len"] + 1, burst["addr"]
    span = {FIXED: 0, INCR: PAGE, WRAP: size * count}[burst["burst"]]
    beats = []
    for _ in range(count):
        beats.append(range(address, (address | size - 1) + 1))
        address = address - address % span + beats[-1].stop % span if span else address
    return beats


def pieces_of(burst, size):
    """Each with its old beats. A beat maps its bytes' addresses to the new beats that hold them."""
    if size == burst["size"]:
        return [(burst, [dict.fromkeys(it, n) for n, it in enumerate(beats_of(burst))])]
    runs, pieces = [], []
    for beat in beats_of(burst):
        continues = runs and burst["burst"] != FIXED and runs[-1][-1].stop == beat.start
        runs.append([*runs.pop(), beat] if continues else [beat])
    for run in runs:
        beats = [{it: (it >> size) - (run[0][0] >> size) for it in beat} for beat in run]
        shape = {"addr": run[0][0], "len": max(beats[-1].values()), "size": size, "burst": INCR}
        pieces.append((burst | shape, beats))
    return pieces


def byte(word, lane):
    return word >> 8 * lane & 0xFF


class Rig:
    """One direction. `due` has what each sink is to get, with a mask for the data that counts."""

    def __init__(self, block, address, answer):
        self.block, self.rng = block, block.rng
        self.near, self.far = (block.widths[f"{it}_axi_wstrb"] for it in "sm")
        self.bursts = Source(block, f"s_axi_{address}")
        self.pieces = Sink(block, f"m_axi_{address}")
        self.answers, self.given = Source(block, f"m_axi_{answer}"), Sink(block, f"s_axi_{answer}")
        self.sources, self.held = [self.bursts, self.answers], deque()
        self.due = {self.pieces: deque(), self.given: deque()}

    def any_burst(self, longest):
        rng, widest = self.rng, self.near.bit_length() - 1
        size, kind = rng.choice([widest, rng.randint(0, widest)]), rng.choice([FIXED, INCR, WRAP])
        most = min(longest, MOST_BEATS * self.far >> size, PAGE >> size)
        count = rng.choice([2, 4, 8, 16]) if kind == WRAP else rng.randint(1, most)
        count = min(count, 16) if kind == FIXED else count
        offset = rng.randint(0, (PAGE >> size) - count) << size
        offset += 0 if kind == WRAP else rng.randrange(1 << size)
        page = min(self.block.any(f"{it}_axi_araddr") for it in "sm") // PAGE
        burst = self.bursts.any(addr=page * PAGE + offset, len=count - 1, size=size, burst=kind)
        # Wide beats that remember their size, and atomics, are left to the scenarios.
        burst["cache"] |= MODIFIABLE * (size > BRIDGE_SIZE)
        return burst | ({"user": 0} if "user" in burst else {})

    def issue(self, longest):
        burst, widest = self.any_burst(longest), self.far.bit_length() - 1
        is_packed = burst["cache"] & MODIFIABLE and burst["len"] and burst["burst"] != FIXED
        size = widest if is_packed and self.far > self.near else min(burst["size"], widest)
        pieces = pieces_of(burst, size)
        self.bursts.queue.append(burst)
        self.due[self.pieces] += ((piece, None) for piece, _ in pieces)
        self.plan(burst, pieces)

    def run(self):
        for _ in range(20_000):
            step(self.block, [*self.sources, *self.due])
            for sink, due in self.due.items():
                if sink.moved:
                    expected, mask = due.popleft()
                    data = {} if mask is None else {"data": sink.moved["data"] & mask}
                    assert sink.moved | data == expected, sink.prefix
            self.release()
            if not any(self.due.values()):
                return
        raise AssertionError("it hangs")


class Reads(Rig):
    def __init__(self, block):
        super().__init__(block, "ar", "r")

    def plan(self, burst, pieces):
        for piece, beats in pieces:
            answers = [
                self.answers.any(id=burst["id"], resp=self.rng.choice([0, 0, 0, 1, 2]), last=0)
                for _ in range(piece["len"] + 1)
            ]
            answers[-1]["last"] = 1
            self.held.append(answers)
            for beat in beats:
                lanes = {
                    it % self.near: byte(answers[n]["data"], it % self.far)
                    for it, n in beat.items()
                }
                expected = {
                    "id": burst["id"],
                    "data": sum(it << 8 * lane for lane, it in lanes.items()),
                    "resp": reduce(or_, (answers[n]["resp"] for n in beat.values())),
                    "last": beat is pieces[-1][1][-1],
                }
                self.due[self.given].append((expected, sum(0xFF << 8 * it for it in lanes)))

    def release(self):
        self.answers.queue += self.held.popleft() if self.pieces.moved else []


class Writes(Rig):
    def __init__(self, block):
        super().__init__(block, "aw", "b")
        self.beats, self.new_beats = Source(block, "s_axi_w"), Sink(block, "m_axi_w")
        self.sources.append(self.beats)
        self.due[self.new_beats] = deque()
        self.addresses = self.whole_pieces = 0

    def plan(self, burst, pieces):
        worst = 0
        for piece, beats in pieces:
            new_beats = [{} for _ in range(piece["len"] + 1)]
            for beat in beats:
                written = [it for it in beat if self.block.chance(0.8)]
                strobes = mask_of(it % self.near for it in written)
                sent = self.beats.any(strb=strobes, last=beat is pieces[-1][1][-1])
                self.beats.queue.append(sent)
                for it in written:
                    new_beats[beat[it]][it % self.far] = byte(sent["data"], it % self.near)
            for lanes in new_beats:
                data = sum(it << 8 * lane for lane, it in lanes.items())
                expected = {"data": data, "strb": mask_of(lanes), "last": lanes is new_beats[-1]}
                self.due[self.new_beats].append((expected, sum(0xFF << 8 * it for it in lanes)))
            self.held.append({"id": burst["id"], "resp": self.rng.choice([0, 0, 0, 1, 2])})
            worst |= self.held[-1]["resp"]
        self.due[self.given].append(({"id": burst["id"], "resp": worst}, None))

    def release(self):
        self.addresses += bool(self.pieces.moved)
        self.whole_pieces += bool(self.new_beats.moved and self.new_beats.moved["last"])
        if self.addresses and self.whole_pieces:
            self.addresses, self.whole_pieces = self.addresses - 1, self.whole_pieces - 1
            self.answers.queue.append(self.held.popleft())


def check_bursts(rig):
    for channel in [*rig.sources, *rig.due]:
        channel.pace = Pace(rig.rng, (0.5, 1, 1))
    for count, longest in [(120, 6), (24, MOST_BEATS)]:
        for _ in range(count):
            rig.issue(longest)
        rig.run()


@on_each(RESIZERS)
def test_reads_are_resized(block):
    check_bursts(Reads(block))


@on_each(RESIZERS)
def test_writes_are_resized(block):
    check_bursts(Writes(block))
