"""A barrier passes writes on, and is unsettled while one of its own flushes is open."""

from block import on_each
from channels import Sink, Source, step

FLUSH_ID, OP_FLUSH, MOST_OPEN = 6, 1, 64


@on_each("hub_barrier")
def test_each_open_flush_is_counted(block):
    near = [Source(block, f"near_{it}") for it in ("aw", "w")]
    link = [Sink(block, f"link_{it}") for it in ("aw", "w")]
    link[0].fields, link[1].fields = ["id", "len"], ["last"]
    for channel in (*near, *link):
        channel.pace = lambda: True

    def write():
        near[0].queue.append(near[0].any(id=2, len=0))
        near[1].queue.append(near[1].any(last=1))
        flushes = []
        for _ in range(4):
            # A link takes the address before the data.
            link[1].pace = lambda: near[0].offer is None and not link[1].moved
            out = step(block, [*near, *link], wanted=1)
            flushes += [(link[0].moved, out.link_user)] if out.link_user else []
        assert flushes == [({"id": FLUSH_ID, "len": 0}, OP_FLUSH)]

    for most in (1, 2, 9, 18, 27, 44, MOST_OPEN):
        for _ in range(most):
            write()
        for left in reversed(range(most)):
            out = block.clock(link_bvalid=1, link_bid=FLUSH_ID)
            assert out.link_bready and not out.near_bvalid
            block.clock(link_bvalid=0, times=block.rng.randint(1, 2))
            assert block.look().unsettled == (left > 0)


@on_each("hub_barrier")
def test_other_writes_pass_as_they_are(block):
    pairs = [(Source(block, f"near_{it}"), Sink(block, f"link_{it}")) for it in ("aw", "w")]
    pairs.append((Source(block, "link_b"), Sink(block, "near_b")))
    for _ in range(300):
        for source, _ in pairs:
            payload = source.any()
            if not source.queue and payload.get("id", 0) < FLUSH_ID:
                source.queue.append(payload)
        user = block.any("near_user")
        out = step(block, [it for pair in pairs for it in pair], near_user=user)
        assert all(source.moved == sink.moved for source, sink in pairs)
        assert (out.link_user, out.unsettled) == (user, 0)
