"""What is on its way to the lanes stands still in a pause."""

from block import on_each


@on_each("phy_transmit_gears")
def test_starved_lanes_keep_their_last_word(block):
    for _ in range(12):
        words = {block.clock(word=block.any("word")).lane_tx for _ in range(80)}
        assert len(words) > 20
        block.clock("tx_clk", times=40)
        assert len({block.clock("tx_clk").lane_tx for _ in range(4)}) == 1
        assert any(block.clock().tx_starved for _ in range(6))


@on_each("dl_row_packer")
def test_rows_do_not_depend_on_the_pauses_between_them(block):
    rng, flits = block.rng, block.widths["row"] // 128
    rows = []
    for _ in range(150):
        length = rng.choice([0, 1, 2, 3, rng.randrange(18)])
        for beat in range(max(-(-length // flits), 1)):
            row = {"is_header": beat == 0, "header": block.any("header") * (beat == 0)}
            rows.append((row | {"payload": block.any("payload")}, length))

    def packed(most_pause):
        block.reset()
        clocks = [it for row in rows for it in [row, *[None] * rng.randint(0, most_pause)]]
        outs = []
        for now, then in zip([None, *clocks, None, None], [*clocks, None, None, None], strict=True):
            block.set(**(now[0] if now else {it: block.any(it) for it in rows[0][0]}))
            block.set(next_is_header=then[0]["is_header"] if then else rng.getrandbits(1))
            block.set(next_length=then[1] if then else block.any("next_length"))
            outs.append(block.clock(valid=bool(now), next_valid=bool(then)))
        starts = [number for number, it in enumerate(clocks) if it]
        ends = [*starts[1:], len(clocks)]
        spans = (outs[start + 3 : end + 3] for start, end in zip(starts, ends, strict=True))
        return [{it.row for it in span} for span in list(spans)[2:]]

    assert packed(most_pause=3) == packed(most_pause=0)
