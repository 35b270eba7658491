"""The CRC itself is checked on every flit of every scenario. This checks the flit round it."""

from block import on_each

CRC = (1 << 25) - 1


@on_each("crc_inserter")
def test_a_flit_stands_until_the_next(block):
    block.clock(blank=1)
    shown = 0
    for _ in range(400):
        valid, is_header, blank = block.chance(0.5), block.chance(0.5), block.chance(0.1)
        flit = block.any("flit") & ~(CRC * is_header)
        assert (
            block.clock(valid=valid, flit=flit, is_header=is_header, blank=blank).out_flit == shown
        )
        if blank:
            shown = 0
        elif valid:
            shown = flit | block.look().out_flit & CRC * is_header
