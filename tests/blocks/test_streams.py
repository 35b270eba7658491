"""Ordering by ID, in each of the target's slots and on each of the requester's streams."""

from collections import defaultdict, deque
from functools import reduce
from operator import or_

from block import on_each
from channels import Sink, Source, step

STREAMS = 16
OKAY, SLVERR, DECERR = 0, 2, 3
WRITE, POSTED, FLUSH, ATOMIC = 2, 3, 4, 5
DONE, POSTED_FAILED = 10, 11
# The lowest bits of a request's kind, and of a response's tag, status and length.
KIND, TAG, STATUS, LENGTH = 68, 104, 96, 38


def must_follow(request, write):
    """From "Streams" in docs/spec/transactions.md."""
    if not (request["streamed"] and write["posted"] and request["page"] == write["page"]):
        return False
    overlaps = max(request["first"], write["first"]) <= min(request["last"], write["last"])
    if request["is_read"]:
        return overlaps or bool(request["is_device"] or write["is_device"])
    return overlaps and request["stream"] != write["stream"]


class Writer:
    def __init__(self, block):
        self.block, self.gate = block, Source(block, "write_")
        self.addresses, self.answers = Sink(block, "aw_"), Source(block, "b_")
        self.replies = Sink(block, "reply_")
        self.channels = [self.gate, self.addresses, self.answers, self.replies]
        self.open, self.stamps = [], deque()
        block.set(serving=1)

    def finish(self, channel):
        for _ in range(400):
            step(self.block, self.channels)
            if channel.moved:
                return channel.moved
        raise AssertionError(f"nothing moves on {channel.prefix}")

    def start(self, streamed):
        block, rng = self.block, self.block.rng
        first = block.any("write_first")
        last = min(first + rng.randrange(16), 255)
        posted = block.chance(0.85)
        write = self.gate.any(first=first, last=last, posted=posted, streamed=streamed, flush=0)
        write |= {"performed": 1, "is_read": 0, "stream": write["stream"] * streamed}
        write |= {"atomic": 0, "wants_result": 0} if posted else {}
        block.set(writes_next_stamp=(stamp := block.any("writes_next_stamp")))
        self.gate.queue.append(write)
        same = ("len", "size", "burst", "prot", "qos")
        burst = {"id": write["stream"], "addr": write["address"], "cache": write["cache"] & ~1}
        assert self.finish(self.addresses) == {it: write[it] for it in same} | burst | {"lock": 0}
        self.open.append(write)
        self.stamps += [] if streamed else [stamp]

    def end(self, stream):
        write = next(it for it in self.open if it["stream"] == stream)
        self.open.remove(write)
        status = self.block.rng.choice([OKAY, 1, SLVERR, DECERR])
        self.answers.queue.append({"id": stream, "resp": status})
        status = status if status >= SLVERR else OKAY
        if not write["posted"]:
            has_result = write["wants_result"] and status == OKAY
            reply = {"kind": DONE, "tag": write["tag"], "status": status, "has_result": has_result}
            assert self.finish(self.replies) == reply
        elif status:
            reply = {"kind": POSTED_FAILED, "tag": 0, "status": status, "has_result": 0}
            assert self.finish(self.replies) == reply
        else:
            self.finish(self.answers)
        self.block.clock(b_valid=0, times=4)
        if not write["streamed"]:
            self.stamps.popleft()
        out = self.block.look()
        assert (out.idle, out.reply_valid) == (not self.open, 0)
        assert out.writes_pending == out.writes_oldest_known == bool(self.stamps)
        assert not self.stamps or out.writes_oldest_stamp == self.stamps[0]

    def probe(self, write):
        """Requests that just touch `write`, and that just do not."""
        block, first, last = self.block, write["first"], write["last"]
        plain = {"is_read": 0, "stream": write["stream"] ^ 1 << block.rng.randrange(4)}
        spans = [(first, first), (last, last), (0, first - 1), (last + 1, 255), (0, 255)]
        changes = [plain | {"first": a, "last": b} for a, b in spans if 0 <= a <= b <= 255]
        changes += [it | {"is_read": 1, "is_device": n % 2} for n, it in enumerate(changes * 2)]
        changes += [plain | {"page": write["page"] ^ 1 << it} for it in range(16)]
        changes += [plain | {"stream": write["stream"] ^ 1 << it} for it in range(4)]
        changes += [{"is_read": 0}, {"is_read": 1}, plain | {"streamed": 0}]
        requests = [write | {"streamed": 1} | it for it in changes]
        for earlier, request in zip([None, *requests], [*requests, write], strict=True):
            out = block.clock(**{f"write_{name}": it for name, it in request.items()})
            assert not earlier or out.touches == any(must_follow(earlier, it) for it in self.open)


@on_each("axi_stream_writer")
def test_each_slot_holds_up_just_what_touches_its_write(block):
    writer, slots = Writer(block), block.stated(r"one of (\d+) slots")
    for streamed_share in [*[1] * 12, 0.8, 0.4]:
        while len(writer.open) < slots:
            writer.start(streamed=block.chance(streamed_share))
        assert not block.look(write_performed=1).write_ready
        for write in writer.open:
            writer.probe(write)
        ended = list(writer.open)
        while writer.open:
            writer.end(block.rng.choice(writer.open)["stream"])
        for write in ended:
            block.clock(**{f"write_{name}": it for name, it in (write | {"is_read": 1}).items()})
            assert not block.look().touches


@on_each("axi_stream_writer")
def test_any_slot_is_used_again_however_many_are_busy(block):
    writer, slots = Writer(block), block.stated(r"one of (\d+) slots")
    for channel in writer.channels:
        channel.pace = lambda: True
    for busy in range(1, slots + 1):
        writer.start(streamed=True)
        for _ in range(busy):
            writer.end(writer.open[0]["stream"])
            writer.start(streamed=True)
    while writer.open:
        writer.end(writer.open[0]["stream"])


class Tracker:
    """Each stream has its requests that await a DONE, and its bursts that await their B."""

    def __init__(self, block):
        self.block, self.responses = block, Sink(block, "b_")
        self.unanswered, self.bursts = defaultdict(deque), defaultdict(deque)
        self.done = 0

    def step(self, **inputs):
        quiet = {"sent": 0, "response_done": 0, "response_payload": 0}
        out = step(self.block, [self.responses], **quiet | inputs)
        assert not out.malformed
        if response := self.responses.moved:
            number, requests = self.bursts[response["id"] % STREAMS].popleft()
            status = reduce(or_, (it["status"] for it in requests))
            assert response == {"id": number, "resp": status, "user": requests[-1]["result"]}
            self.done += 1
        return out

    def send_burst(self, stream):
        block, rng = self.block, self.block.rng
        kind = rng.choice([WRITE, WRITE, WRITE, POSTED, ATOMIC])
        number = block.any("sent_id") // STREAMS * STREAMS + stream
        requests = []
        for left in reversed(range(1 if kind == ATOMIC else rng.randint(1, 3))):
            if not self.step(streams_next=stream).room:
                self.answer_all()
            status = OKAY if kind == POSTED else rng.choice([OKAY, OKAY, SLVERR, DECERR])
            has_result = kind == ATOMIC and status == OKAY
            requests.append({"status": status, "result": block.any("b_user") * has_result})
            self.unanswered[stream] += [] if kind == POSTED else requests[-1:]
            self.bursts[stream] += [] if left else [(number, requests)]
            header = kind << KIND | rng.getrandbits(KIND)
            self.step(sent=1, sent_header=header, sent_id=number, sent_ends_burst=not left)

    def answer_all(self):
        while waiting := [it for it, requests in self.unanswered.items() if requests]:
            stream = self.block.rng.choice(waiting)
            request = self.unanswered[stream].popleft()
            flit = stream << TAG | request["status"] << STATUS | bool(request["result"]) << LENGTH
            self.step(response_done=1, response_flit=flit)
            if request["result"]:
                self.step(response_payload=1, response_flit=request["result"])
        for _ in range(4000):
            if not any(self.bursts.values()):
                return
            self.step()
        raise AssertionError("a burst gets no B")


@on_each("axi_write_tracker_id12")
def test_a_burst_gets_the_worst_status_of_its_packets_on_each_stream(block):
    tracker = Tracker(block)
    block.clock(online=1, may_resume=1, streams_offered=1, times=8)
    for count in (20, 200, 60, 200):
        for _ in range(count):
            tracker.send_burst(block.rng.randrange(STREAMS))
        tracker.answer_all()
    assert tracker.done == 480
