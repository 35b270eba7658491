"""What the target's blocks promise beyond the order and the contents of its answers."""

from block import is_narrow, on_each

READ_DATA, DONE = 9, 10
KIND = 124
# From docs/spec/transactions.md.
QUIET_CLOCKS, PAUSE_CLOCKS = 16, 32


@on_each("axi_access_check")
def test_a_command_holds_until_the_next_access(block):
    pulses = [it for it in ("access_valid", "atomic_loads", "atomic_stores") if it in block.inputs]
    requests = [
        it for it in block.inputs if it.startswith(("access", "atomic")) and it not in pulses
    ]
    held = [it for it in block.outputs if it.startswith("command_")]
    held = [it for it in held if it not in ("command_read", "command_write")]
    for port in filter(lambda it: it.startswith("window"), block.inputs):
        is_open = port.endswith(("last", "able"))
        block.set(**{port: (1 << block.widths[port]) - 1 if is_open else 0})
    for _ in range(100):
        block.clock(**{it: block.any(it) for it in requests} | {"access_header_comes": 1})
        block.clock(**{block.rng.choice(pulses): 1})
        command = block.look(**dict.fromkeys(pulses, 0))
        for _ in range(3):
            block.clock(**{it: block.any(it) for it in requests})
            out = block.look()
            assert [out[it] for it in held] == [command[it] for it in held]
            assert not (out.command_read or out.command_write)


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
