"""What an engine reports of a copy, and how a mover cuts it into pieces and bursts."""

from block import on_each
from channels import Pace, Sink, Source, step
from pages import ADDRESSES, PAGE, any_address, member_for, page_ends


@on_each("hub_copy_engine")
def test_an_engine_reports_its_own_movers(block):
    news = [it for it in block.inputs if it.startswith(("push_", "pull_"))]
    status = dict.fromkeys(["unmapped", "local_error", "failed_links"], 0)

    def clock(busy, waiting=False, done=False, **inputs):
        """Other engines' movers end all the time, and a busy engine is started again."""
        noise = {it: block.any(it) & block.any(it) for it in news}
        noise |= {it: busy and block.chance(0.2) for it in ("start_push", "start_pull")}
        noise |= {"taken": 0, "taken_by": block.any("taken_by"), "refused": block.any("refused")}
        out = block.clock(**noise | inputs)
        assert (out.status_busy, out.waiting, out.done) == (busy, waiting, done)
        assert {it: out[f"status_{it}"] for it in status} == status
        return out

    for _ in range(120):
        clock(busy=False)
        push, pull = block.rng.choice([(1, 0), (1, 0), (0, 1), (1, 1)])
        clock(busy=False, start_push=push, start_pull=pull)
        status = dict.fromkeys(status, 0)
        assert clock(busy=True, waiting=True).pull == pull
        moving = block.any("taken_by") & block.any("taken_by")
        refused = not moving and block.chance(0.5)
        clock(busy=True, waiting=True, taken=1, taken_by=moving, refused=refused)
        status["unmapped"], way = refused, "pull" if pull else "push"
        while moving:
            clock(busy=True)
            ending = moving & block.inputs[f"{way}_done"]
            status["local_error"] |= bool(ending & block.inputs[f"{way}_local_error"])
            status["failed_links"] |= ending & block.inputs[f"{way}_remote_error"]
            moving ^= ending
        clock(busy=True, done=True)


def spans(address, length, size):
    """The parts between multiples of `size`."""
    end = address + length
    while address < end:
        part = min(end, address - address % size + size) - address
        yield address, part
        address += part


@on_each("hub_copy_walker")
def test_a_walker_offers_its_links_pages(block):
    rng, pieces, links = block.rng, Sink(block, "piece_"), block.widths["own_link"]
    for far in [*page_ends(), *(any_address(block) for _ in range(200))]:
        own = rng.randrange(links)
        others = block.any("job_gang") & block.any("job_gang")
        gang = 1 << own | (0 if far in page_ends() else others)
        local = any_address(block)
        to_page_end = PAGE - far % PAGE
        length = rng.choice([rng.randint(1, 4 * PAGE), max(to_page_end + rng.randint(0, 1), 2)])
        length = rng.choice([length, length, length + (1 << rng.randrange(15, 32))])
        length = min(length, ADDRESSES - far)
        # A long copy is stopped after the pages that a short one has.
        walked = list(spans(far, min(length, 5 * PAGE - far % PAGE), PAGE))
        job = {"job_local": local, "job_far": far, "job_bytes": length, "job_gang": gang}
        assert step(block, [pieces], start=1, stop=0, own_link=1 << own, **job).idle
        block.set(start=0, **{it: block.any(it) for it in job})
        for address, count in walked:
            for _ in range(2):
                assert not step(block, [pieces]).idle and not pieces.fresh
            step(block, [pieces])
            piece = {"local": (local + address - far) % ADDRESSES, "far": address, "bytes": count}
            is_own = member_for(address // PAGE, gang) == own
            assert pieces.fresh == (piece if is_own else None)
            while pieces.offer:
                step(block, [pieces])
        if sum(count for _, count in walked) < length:
            assert not block.clock(stop=1, times=2).idle


@on_each("hub_copy_cutter")
def test_a_cutter_covers_a_span_with_bursts(block):
    source, bursts, allows = Source(block, "span_"), Sink(block, "burst_"), Pace(block.rng)
    beat, due = 16, []
    source.queue += [{"address": it, "bytes": 2} for it in page_ends()]
    for _ in range(3000):
        if not source.queue:
            length = block.rng.choice([1, PAGE, *(block.rng.randint(1, it) for it in (600, PAGE))])
            source.queue.append({"address": any_address(block), "bytes": length})
        allow = allows()
        out = step(block, [source, bursts], allow=allow)
        assert out.span_ready == (not due)
        assert not bursts.fresh or allow
        assert out.burst_valid or not (due and allow)
        if bursts.moved:
            assert bursts.moved == due.pop(0) | {"last": not due}
        if span := source.moved:
            for address, count in spans(span["address"], span["bytes"], 16 * beat):
                beats = (address + count - 1) // beat - address // beat
                due.append({"address": address // beat * beat % ADDRESSES, "len": beats})


@on_each("hub_copy_pu(sh|ll)")
def test_a_mover_reads_ahead_until_its_buffer_is_claimed(block):
    buffer, burst = block.stated(r"fifo_unchecked_(\d+)x\d+ u_buffer"), 16
    for _ in range(32):
        block.reset()
        job = {"job_local": any_address(block) // 2, "job_far": any_address(block) // 2}
        block.clock(start=1, own_link=1, job_gang=1, job_bytes=8 * PAGE, m_axi_arready=1, **job)
        outs = [block.clock(start=0) for _ in range(100)]
        beats = sum(it.m_axi_arlen + 1 for it in outs if it.m_axi_arvalid)
        assert buffer - 2 * burst < beats <= buffer
