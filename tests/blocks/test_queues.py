"""FIFOs and arbiters keep to the sizes, orders and latencies in their comments."""

from collections import deque

from block import on_each
from channels import Pace, mask_of, members


def tides(block, level, capacity):
    """Whether to push and to pop. The pointers go twice round when nearly empty, and when full."""
    for push, pop, until in [(0.7, 0.9, None), (1, 0.2, capacity), (0.9, 0.7, None), (0.2, 1, 0)]:
        for _ in range(max(3 * capacity, 200) if until is None else 4 * capacity + 40):
            yield block.chance(push), block.chance(pop)
            if level() == until:
                break
        assert until is None or level() == until
    push, pop = Pace(block.rng), Pace(block.rng)
    for _ in range(300):
        yield push(), pop()


@on_each(r"(block_)?fifo_(open_)?(unchecked_)?\d+x\d+")
def test_a_fifo(block):
    is_open, is_unchecked = "open" in block.name, "unchecked" in block.name
    capacity = block.stated(r"(?:holds|FIFO of) (\d+) words")
    latency = 1 if is_open else block.stated(r"Latency: (\d+)")
    words, has_offered = deque(), is_open
    for push, pop in tides(block, words.__len__, capacity):
        has_room = len(words) < capacity
        push &= has_room or not is_unchecked
        hurries = is_open and push and block.chance(0.7)
        block.set_optional(may_come=push or block.chance(0.5), hurries=hurries)
        now, word = block.now, block.any("in_data")
        out = block.clock(in_data=word, in_valid=push, out_ready=pop)
        assert out.in_ready == (has_room or is_unchecked)
        if push and has_room:
            words.append((word, now if hurries else now + latency))
        assert out.out_valid == bool(words and words[0][1] <= now)
        has_offered |= out.out_valid
        assert has_offered or out.out_data == 0
        if out.out_valid:
            assert out.out_data == (words.popleft() if pop else words[0])[0]


@on_each("hub_siding_.*")
def test_a_siding(block):
    capacity, words = block.stated(r"FIFO of (\d+) words"), deque()
    for push, pop in tides(block, lambda: min(len(words), capacity), capacity):
        now, word = block.now, block.any("in_data")
        out = block.clock(in_data=word, in_valid=push, out_ready=pop)
        assert out.in_ready or len(words) >= capacity
        due = (words[0][0] if words[0][1] <= now else None) if words else (word if push else None)
        assert due == (out.out_data if out.out_valid else None)
        if push and out.in_ready:
            words.append((word, now + 3))
        if due is not None and pop:
            words.popleft()


@on_each(r"fifo_level_\d+")
def test_a_fifos_level(block):
    capacity, margin = block.stated(r"FIFO of (\d+)"), block.stated(r"more than (\d+) places")
    levels, pushes = [0, 0, 0], [False, False]
    for push, pop in tides(block, lambda: levels[-1], capacity):
        push, pop = push and levels[-1] < capacity, pop and levels[-1] > 0
        out = block.clock(push=push, pop=pop)
        assert out.room == (block.now > 1 and capacity - levels[-3] > margin)
        assert out.empty == (levels[-3] == 0 and not any(pushes[-2:]))
        levels.append(levels[-1] + push - pop)
        pushes.append(push)


@on_each(r"arbiter_\d+")
def test_an_arbiter_grants_the_least_recently_served(block):
    count = block.widths["grant"]
    for _ in range(20):
        block.reset()
        line = list(range(count))
        for _ in range(60):
            requests = block.any("requests") & block.rng.choice([-1, block.any("requests")])
            served = block.rng.sample(line, block.chance(0.3))
            out = block.clock(requests=requests, served=mask_of(served))
            assert out.grant == mask_of([it for it in line if it in members(requests)][:1])
            line.sort(key=lambda it, served=served: it in served)


@on_each("hub_atomic_lock")
def test_the_atomic_lock_goes_round(block):
    line = list(range(block.count(r"link\d_grant")))
    holder, asking, eager = None, set(), Pace(block.rng, (0.02, 0.1, 0.5))
    for _ in range(1000):
        done = {holder} if block.chance(0.4) else set()
        asking = (asking | {it for it in line if eager()}) - done
        out = block.clock(**{f"link{it}_request": it in asking for it in line})
        assert {it for it in line if out[f"link{it}_grant"]} == {holder} - {None}
        if holder not in asking:
            holder = next((it for it in line if it in asking), None)
            line.sort(key=lambda it, holder=holder: it == holder)


@on_each(r"(lut|block)_ram_(two_clocks_)?\d+x\d+")
def test_a_ram_keeps_what_is_written(block):
    """No word is read in the clock in which it is written."""
    places, is_clocked = range(1 << block.widths["write_address"]), "read" in block.inputs
    words = [block.any("write_data") for _ in places]
    for place, word in enumerate(words):
        block.clock(write=1, write_address=place, write_data=word)
    shown = None
    for _ in range(200):
        (to, source), word = block.rng.sample(places, 2), block.any("write_data")
        write, read = block.chance(0.5), block.chance(0.7) or not is_clocked
        block.set_optional(read=read)
        block.clock(write=write, write_address=to, write_data=word, read_address=source)
        words[to], shown = word if write else words[to], words[source] if read else shown
        assert shown is None or block.look().read_data == shown
        block.set_optional(read=1)
        block.clock(write=0, read_address=to)
        assert block.look().read_data == (shown := words[to])


@on_each(r"id_pointers_\d+x\d+")
def test_queues_that_share_a_ram_keep_apart(block):
    count, capacity = block.stated(r"among (\d+) queues"), block.stated(r"of (\d+) words")
    queues = [deque() for _ in range(count)]
    for own, queue in enumerate(queues):
        for push, pop in tides(block, queue.__len__, capacity):
            to, source = (own if it else block.rng.randrange(count) for it in (push, pop))
            push, pop = push and len(queue) < capacity, pop and bool(queue)
            out = block.clock(push_id=to, push=push, pop_id=source, pop=pop)
            assert (out.room, out.vacant) == (len(queues[to]) < capacity, not queues[to])
            assert out.stored == bool(queues[source])
            assert not out.stored or out.read_place == queues[source][0]
            if push:
                assert all(out.write_place not in it for it in queues)
                queue.append(out.write_place)
            if pop:
                queue.popleft()
