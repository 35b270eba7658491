"""How a narrow link's receiver treats flits that it has no reason to believe."""

from block import is_narrow, on_each

USER, LENGTH = 56, 38


@on_each("dl_deframer", where=is_narrow)
def test_the_deframer_follows_lengths_and_shows_every_bit_of_a_header(block):
    """Among them those that a marker leaves zero."""
    flits, left = [block.any("flit") for _ in range(400)], 0
    outs = [block.clock(valid=1, flit=it) for it in flits]
    for flit, early, out in zip(flits, outs[1:], outs[2:], strict=False):
        length = flit >> LENGTH & 31
        assert early.next_flit == flit
        assert out.beat == flit >> USER << USER | length << LENGTH
        assert (out.header, out.payload) == (left == 0, left > 0)
        left = left - 1 if left else length
        assert out.last == (left == 0)


@on_each("dl_receiver", where=is_narrow)
def test_noise_is_never_trusted(block):
    silent = ["trusted", "commit_earlier", "commit_this", "credits_valid", "bad_vc", "bad_marker"]
    block.set(accepting=1)
    for _ in range(300):
        out = block.clock(rx_valid=block.chance(0.8), rx_flit=block.any("rx_flit"))
        assert out.hunting and out.forget and not any(out[it] for it in silent)
