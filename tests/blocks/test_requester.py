"""The requester's blocks carry every bit, also those that a narrow address leaves zero."""

from collections import deque

from block import is_narrow, on_each
from channels import Pace, Sink, Source, members, step

READ, WRITE, POSTED, FLUSH, ATOMIC, ENABLES = range(1, 7)
READY, READ_DATA, DONE, POSTED_FAILED, SIGNALS, DOORBELLS = range(8, 14)
# In the 72 bits that a header has for its user, from docs/spec/transactions.md.
KIND, HAS_EXTENSION, HAS_ENABLES, STREAMED, LEN, TAG = 68, 67, 66, 60, 56, 48
USER, LENGTH = 56, 38
OP_FLUSH = 1


def with_field(header, place, width, value):
    return header & ~((1 << width) - 1 << place) | value << place


@on_each(r"axi_request_stage_id\d+")
def test_a_staged_request_gets_its_tag_and_only_a_new_extension(block):
    rng, source, sink = block.rng, Source(block, "untagged_"), Sink(block, "tagged_")
    source.pace = sink.pace = Pace(rng, (0.5, 1))
    extension, known, tag = 0, None, 0
    block.set(room=1)
    for kind in [READ, *rng.choices([READ, WRITE, POSTED, FLUSH, ATOMIC], k=600)]:
        stream, has_stream = (
            rng.randrange(16),
            "stream_in_use" in block.inputs and block.chance(0.3),
        )
        block.set_optional(stream_in_use=has_stream, stream_number=stream)
        extension ^= rng.choice([0, 1 << rng.randrange(35), 1 << rng.randrange(35)])
        header = with_field(block.any("untagged_header"), KIND, 4, kind)
        source.queue.append(request := source.any(header=header, extension=extension))
        for _ in range(100):
            step(block, [source, sink])
            if sink.moved:
                break
        header = with_field(header, HAS_EXTENSION, 1, kind != FLUSH and extension != known)
        header = with_field(header, TAG, 8, stream if has_stream else tag * (kind != POSTED))
        header |= (has_stream and kind not in (FLUSH, ATOMIC)) << STREAMED
        known, tag = known if kind == FLUSH else extension, (tag + (kind != POSTED)) % 256
        assert sink.moved == request | {"header": header, "extension": known}
        assert block.look().next_tag == tag
    block.clock(failing=1)
    assert block.look().next_tag == 0


@on_each(r"axi_write_intake_id\d+")
def test_each_beat_but_a_flushs_is_passed_on_with_zeros_for_its_holes(block):
    bursts, beats, due = Source(block, "aw_"), Source(block, "w_"), deque()
    for user in [*range(32), *[0] * 32, 16] * 3:
        count, operation = block.rng.randint(1, 3), user % 16
        bursts.queue.append(bursts.any(user=user))
        for number in range(1, count + 1):
            beats.queue.append(beat := beats.any(last=number == count))
            mask = sum(0xFF << 8 * it for it in members(beat["strb"]))
            due += [beat["data"] & (-1 if operation else mask)] * (operation != OP_FLUSH)
    while due:
        out = step(block, [bursts, beats], accepting=block.chance(0.8), room=block.chance(0.8))
        assert not out.data_valid or out.data == due.popleft()
        assert block.now < 10_000, "it hangs"


class Sender:
    """`due` has each group's packets, as a header and the beats after it."""

    def __init__(self, block):
        self.block, self.out, self.packet = block, Sink(block, "out_"), []
        self.sources = {it: Source(block, f"{it}_") for it in ("read", "write", "enables", "data")}
        self.sources["read"].fields.remove("failing")
        self.sources["write"].fields.remove("failing")
        self.due = {"read": deque(), "write": deque()}

    def beats(self, name, count):
        source = self.sources[name]
        source.queue += (beats := [source.any() for _ in range(count)])
        return [it["data"] for it in beats]

    def issue(self, kind):
        group = "read" if kind == READ else "write"
        header = with_field(self.block.any(f"{group}_header"), KIND, 4, kind)
        header = with_field(header, HAS_ENABLES, 2, 0) if kind == FLUSH else header
        self.sources[group].queue.append(request := self.sources[group].any(header=header))
        beats = [request["extension"]] * (header >> HAS_EXTENSION & 1)
        if kind not in (READ, FLUSH):
            count, has_enables = (header >> LEN & 15) + 1, header >> HAS_ENABLES & 1
            if has_enables and count > 8:
                self.due[group].append([ENABLES << KIND, *self.beats("enables", 2)])
            beats += self.beats("enables", has_enables and count <= 8) + self.beats("data", count)
        self.due[group].append([header, *beats])

    def step(self):
        step(self.block, [*self.sources.values(), self.out])
        if not (beat := self.out.moved):
            return
        if not self.packet:
            header, rest = divmod(beat["data"], 1 << USER)
            assert "user" in beat or rest == 0
            self.packet = [beat.get("user", header)]
            self.packet += [beat["data"]] * bool(beat.get("keep"))
        else:
            self.packet.append(beat["data"])
        if beat["last"]:
            group = "read" if self.packet[0] >> KIND == READ else "write"
            assert self.packet == self.due[group].popleft()
            self.packet = []


@on_each(r"axi_request_sender_id\d+")
def test_requests_leave_whole(block):
    sender = Sender(block)
    if "roomy" in block.inputs:
        block.set(roomy=1)
        sender.out.pace = lambda: True
    for _ in range(100):
        sender.issue(block.rng.choice([READ, READ, WRITE, POSTED, FLUSH, ATOMIC]))
    while any(sender.due.values()):
        sender.step()
        assert block.now < 10_000, "it hangs"


@on_each("axi_response_parser")
def test_responses_are_sorted_by_kind(block):
    rng, has_notices = block.rng, "notice_bits" in block.outputs
    flits = block.widths["link_data"] // 128
    for _ in range(400):
        kind, online = rng.choice([rng.randrange(16), rng.randint(8, 13)]), block.chance(0.8)
        count = rng.choice([0, 0, 1, rng.randint(1, 16 // flits)])
        user = with_field(rng.getrandbits(72), KIND, 4, kind)
        beats = [block.any("link_data") for _ in range(count)]
        if is_narrow(block.rtl):
            beats.insert(0, with_field(user << USER | rng.getrandbits(USER), LENGTH, 5, count))
        block.set_optional(link_user=user | max(count * flits - rng.randrange(flits), 0) << 72)
        outs = []
        for number, beat in enumerate(beats or [0], 1):
            block.clock(link_valid=1, link_data=beat, link_last=number >= len(beats), online=online)
            outs.append(block.look(link_valid=0, link_data=block.any("link_data")))
            assert outs[-1].response_last == (number >= len(beats))
            assert outs[-1]["response_flit" if flits == 1 else "response_beat"] == beat
            if block.chance(0.2):
                block.clock()
                assert not block.look().response_payload
        assert [it.response_payload for it in outs] == [0] * (len(outs) - count) + [1] * count
        first, bare = outs[0], None if count else kind
        assert (first.response_flit >> USER, first.response_len) == (user, (count - 1) % 32)
        pulses = {
            "response_read_data": online and kind == READ_DATA,
            "response_done": online and kind == DONE,
            "ready_received": bare == READY,
            "posted_failed": online and bare == POSTED_FAILED,
        }
        if has_notices:
            pulses |= {"notice_signals": bare == SIGNALS, "notice_doorbells": bare == DOORBELLS}
            assert first.notice_bits == user % (1 << 32)
        assert {it: [out[it] for out in outs] for it in pulses} == {
            it: [level] + [0] * (len(outs) - 1) for it, level in pulses.items()
        }
