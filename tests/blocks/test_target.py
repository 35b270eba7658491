"""What the target's blocks promise beyond the order and the contents of its answers."""

from collections import deque

from block import is_narrow, on_each
from channels import Pace, Sink, Source, step

READ_DATA, DONE = 9, 10
KIND = 124
# From docs/spec/transactions.md.
QUIET_CLOCKS, PAUSE_CLOCKS = 16, 32


def packets_of_a_read(block, beats, pause=0):
    """The kind and the beats of each. A DONE comes while the read pauses after its second beat."""
    packets, is_header, sent, paused, reply_waits = [], True, 0, 0, False
    for _ in range(2 * beats + pause + 8):
        pauses = sent == 2 and paused < pause
        reply_waits |= pauses and paused == 0
        offers = sent < beats and not pauses
        block.set(beat_valid=offers, beat_last=sent == beats - 1, beat_data=block.any("beat_data"))
        out = block.clock(reply_valid=reply_waits, reply_kind=DONE)
        sent, paused = sent + (offers and out.beat_ready), paused + pauses
        reply_waits &= not out.reply_ready
        if out.out_valid and is_header:
            packets.append([out.out_data >> KIND, 0])
        elif out.out_valid:
            packets[-1][1] += 1
        is_header = out.out_last if out.out_valid else is_header
    return packets


@on_each("axi_response_sender", where=is_narrow)
def test_read_data_is_cut_after_a_quiet_time_and_in_a_long_pause(block):
    block.set(out_ready=1, beat_has_data=1)
    block.set_optional(roomy=1)
    # The header leaves a clock after the first beat has come.
    for quiet in [0, QUIET_CLOCKS - 2, QUIET_CLOCKS - 1, 2 * QUIET_CLOCKS, 3 * QUIET_CLOCKS]:
        block.clock(request_leaves=1)
        block.clock(request_leaves=0, times=quiet)
        lengths = [8, 8] if quiet + 1 >= QUIET_CLOCKS else [16]
        assert packets_of_a_read(block, 16) == [[READ_DATA, it] for it in lengths]
    whole, cut = [[READ_DATA, 4], [DONE, 0]], [[READ_DATA, 2], [DONE, 0], [READ_DATA, 2]]
    assert packets_of_a_read(block, 4, pause=PAUSE_CLOCKS + 1) == whole
    assert packets_of_a_read(block, 4, pause=PAUSE_CLOCKS + 2) == cut


@on_each(r"axi_read_issuer_id\d+")
def test_a_read_waits_for_the_writes_before_it_and_for_no_others(block):
    """The oldest write's stamp is rubbish until it is known, which takes a while."""
    rng, stamps = block.rng, 1 << block.widths["writes_next_stamp"]
    addresses, data, beats = Sink(block, "m_axi_ar"), Source(block, "m_axi_r"), Sink(block, "beat_")
    beats.fields.remove("has_data")
    beats.pace = data.pace = Pace(rng, (0.3, 1, 1))
    arrives, learns, ends = (Pace(rng, (0.1, 0.3, 0.6)) for _ in range(3))
    writes, reads, arrived, is_known = deque(), deque(), 0, False
    was_free, idle_clocks, answered = True, 0, 0
    for _ in range(6000):
        kind = rng.choice(["read", "read", "write"]) if arrives() and len(reads) < 20 else None
        stamp = writes[0] % stamps if is_known else block.any("writes_oldest_stamp")
        block.set(writes_pending=bool(writes), writes_oldest_known=is_known)
        block.set(writes_oldest_stamp=stamp, command_read=kind == "read")
        block.set(command_address=(address := block.any("command_address")))
        out = step(block, [addresses, data, beats])
        assert out.writes_next_stamp == arrived % stamps
        assert not (out.idle and arrived > answered)
        answered += bool(beats.moved)
        if burst := addresses.fresh:
            assert was_free and burst["addr"] == reads.popleft()
        if addresses.moved:
            data.queue.append(data.any(last=1))
        was_free = not writes or is_known and writes[0] > arrived - len(reads)
        idle_clocks = idle_clocks + 1 if was_free and reads and not out.m_axi_arvalid else 0
        assert idle_clocks <= 4
        if is_known and ends():
            writes.popleft()
            is_known = False
        is_known |= bool(writes) and learns()
        writes += [arrived] * (kind == "write")
        reads += [address] * (kind == "read")
        arrived += kind == "read"
    assert arrived > stamps / 2


@on_each("axi_segment_joiner")
def test_the_joiner_fills_its_ram_before_it_holds_the_link_up(block):
    segments, beats = Source(block, "segments_"), Sink(block, "request_beat_")
    block.set(request_ready=1)
    for length in (16, 15, 13, 11, 9, 7):
        count = 80 // length * length
        keep = (1 << block.widths["segments_keep"]) - 1
        sent = [
            segments.any(keep=keep, user=0, last=it % length == length - 1) for it in range(count)
        ]
        segments.queue += sent
        segments.pace, beats.pace, received = lambda: True, lambda: False, []
        for _ in range(count):
            step(block, [segments, beats])
        # Two beats have left the RAM for its registers, and one comes too late to be stopped.
        assert count - len(segments.queue) - 1 == block.stated(r"held >= (\d+)") + 3
        beats.pace = lambda: True
        for _ in range(2 * count):
            step(block, [segments, beats])
            received += filter(None, [beats.moved])
        assert received == [{"data": it["data"]} for it in sent]
