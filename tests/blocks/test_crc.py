"""What stands round the CRC, which itself is checked on every flit of every scenario."""

from block import on_each

CRC = (1 << 25) - 1
# The generator polynomial, from docs/spec/protocol.md.
POLYNOMIAL = 0x2410209
LONGEST_CODEWORD_BITS = 18 * 128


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


def remainder(error):
    while error > CRC:
        error ^= POLYNOMIAL << error.bit_length() - POLYNOMIAL.bit_length()
    return error


@on_each("dl_error_locator")
def test_an_error_anywhere_in_the_longest_packet_is_traced_to_its_lane(block):
    rng = block.rng
    places = [*range(8), *range(LONGEST_CODEWORD_BITS - 8, LONGEST_CODEWORD_BITS)]
    for place in [*places, *rng.sample(range(LONGEST_CODEWORD_BITS), 32)]:
        neighbours = rng.choice([1, 0x101, 0x10001, 0x10101]) if place not in places else 1
        block.clock(accepting=1, next_remainder=remainder(neighbours << place), times=3)
        block.clock(start=1)
        block.set(start=0, next_remainder=block.any("next_remainder"))
        columns = [block.clock().column for _ in range(block.stated(r"up to (\d+) clocks") + 2)]
        assert list(filter(None, columns)) == [1 << place % 8]
