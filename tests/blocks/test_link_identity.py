"""The nonce, and the check of the partner's."""

from block import on_each

# x^32 + x^22 + x^2 + x + 1, which has the longest period that 32 bits allow.
TAPS = (32, 22, 2, 1)
NONCE, ID = slice(68, 100), slice(112, 128)


def bits(flit, field):
    return flit % (1 << field.stop) >> field.start


@on_each("link_nonce")
def test_the_nonce_is_a_seasoned_sequence_of_the_longest_period(block):
    nonce = 1
    for _ in range(400):
        keep, seasoning = block.chance(0.3), block.any("seasoning")
        assert block.clock(keep=keep, seasoning=seasoning).nonce == nonce
        if not keep:
            newest = sum(nonce >> it - 1 for it in TAPS) % 2
            nonce = ((nonce ^ seasoning) * 2 + newest) % (1 << 32)


@on_each("dl_identity_check")
def test_a_marker_that_differs_in_any_bit_is_refused(block):
    has_ids, rng = "required_id" in block.inputs, block.rng

    def judge(marker, is_foreign, was_refused=False):
        """Returns the outputs after it."""
        block.clock(next_flit=marker, flit=block.any("flit"), offered=0, accepting=1)
        out = block.clock(next_flit=block.any("flit"), flit=marker, offered=1)
        assert (out.foreign, out.refused, out.new_partner) == (is_foreign, was_refused, 0)
        out = block.clock(flit=block.any("flit"), offered=0, times=2)
        assert out.refused == (is_foreign or was_refused)
        assert not has_ids or out.seen_id == bits(marker, ID)
        return out

    for bit in range(128):
        block.reset()
        first = block.any("flit") | 1 << rng.randrange(ID.start, ID.stop)
        required = rng.choice([0, *[bits(first, ID)] * 7]) if has_ids else 0
        if has_ids:
            assert (block.look().seen_id, block.look(required_id=required).wrong_id) == (0, 0)
        other = first ^ 1 << bit
        has_wrong_id = required not in (0, bits(other, ID))
        if has_wrong_id:
            assert not judge(other, is_foreign=True).new_partner
            block.clock(accepting=0)
        judge(first, is_foreign=False)
        is_foreign = has_wrong_id or bits(other, NONCE) != bits(first, NONCE)
        out = judge(other, is_foreign)
        assert out.new_partner == is_foreign
        assert not has_ids or out.wrong_id == block.look().wrong_id == has_wrong_id
        judge(first, is_foreign=False, was_refused=is_foreign)
        block.clock(accepting=0)
        assert not block.look().refused
