"""Which requests reach `m_axi`, from "What a target does" in docs/spec/transactions.md."""

from dataclasses import dataclass, replace
from itertools import product

from block import on_each
from pages import PAGE, PAGE_NUMBER_BITS

READ, WRITE, POSTED, ATOMIC = 1, 2, 3, 5
FIXED, INCR, WRAP = range(3)
SLVERR, DECERR = 2, 3
PAGES = 1 << PAGE_NUMBER_BITS


@dataclass(frozen=True)
class Request:
    kind: int
    address: int
    size: int = 2
    burst: int = INCR
    length: int = 0
    operation: int = 2

    def header(self):
        """Its bits from 56 up."""
        swaps = self.kind not in (READ, ATOMIC) and self.burst < WRAP
        fields = {0: self.address % (1 << 40), 40: self.operation, 56: self.length}
        fields |= {61: self.burst ^ swaps, 63: self.size, 68: self.kind}
        return sum(it << place for place, it in fields.items())

    def is_legal(self, widest):
        beat = 1 << self.size
        is_aligned = self.address % beat == 0
        if self.kind == ATOMIC:
            is_known = 2 <= self.operation <= 11 and self.size in (2, 3)
            return is_known and is_aligned and self.length == 0
        stays_in_page = self.address % PAGE + self.length * beat < PAGE
        by_burst = [True, stays_in_page, is_aligned and self.length in (1, 3, 7, 15), False]
        return self.size <= widest and by_burst[self.burst]


@dataclass(frozen=True)
class Window:
    first: int = 0
    last: int = PAGES - 1
    readable: int = 1
    writable: int = 1
    shift: int = 0

    def allows(self, kind, page):
        rights = {READ: self.readable, ATOMIC: self.readable and self.writable}
        return rights.get(kind, self.writable) and self.first <= page <= self.last


CLOSED = Window(readable=0, writable=0)


class Rig:
    def __init__(self, block):
        self.block, self.numbers = block, range(block.count(r"window\d_first"))
        self.page_bits = block.stated(r"page\[51:(\d+)\]", otherwise=PAGE_NUMBER_BITS)
        self.kinds = [READ, WRITE, POSTED, *[ATOMIC] * ("atomic_loads" in block.inputs)]
        self.open([Window() for _ in self.numbers])

    def open(self, windows):
        self.windows = []
        for number, window in enumerate(windows):
            moves = f"window{number}_shift" in self.block.inputs
            self.windows.append(window := window if moves else replace(window, shift=0))
            self.block.set_optional(**{f"window{number}_{k}": v for k, v in vars(window).items()})

    def local_address(self, request):
        page, offset = divmod(request.address, PAGE)
        allowing = (it for it in self.windows if it.allows(request.kind, page))
        pages = ((page + it.shift) % (2 * PAGES) for it in allowing)
        return next((it * PAGE + offset for it in pages if it >> self.page_bits == 0), None)

    def check(self, request, is_legal=True):
        block, attributes = self.block, self.block.rng.getrandbits(11)
        block.clock(access_next_header=request.header(), access_header_comes=1)
        block.set(access_header=request.header(), access_header_comes=0)
        block.set(access_extension=attributes << 24 | request.address >> 40)
        local = self.local_address(request) if is_legal else None
        out = self.pulse("atomic_loads" if request.kind == ATOMIC else "access_valid")
        assert out.command_performed == (local is not None), (request, self.windows)
        if local is None:
            assert out.command_refusal == (DECERR if is_legal else SLVERR), request
        else:
            assert out.command_address == local and out.command_refusal < SLVERR
            assert attributes == out.command_cache | out.command_prot << 4 | out.command_qos << 7
        out = block.look()
        assert (out.malformed, out.refused) == (not is_legal, is_legal and local is None)

    def pulse(self, port):
        self.block.clock(**{port: 1})
        return self.block.clock(**{port: 0})

    def any_request(self, page):
        return Request(self.block.rng.choice(self.kinds), page * PAGE)


@on_each("axi_access_check")
def test_each_bit_of_a_windows_bounds_counts(block):
    rig, rng = Rig(block), block.rng
    for number, bound, bit in product(rig.numbers, ["first", "last"], range(PAGE_NUMBER_BITS)):
        for own, other in product(range(2), repeat=2):
            # The bits below would decide either way.
            for below in (0, (1 << bit) - 1):
                page = rng.getrandbits(rig.page_bits) & ~(1 << bit) | own << bit
                limit = (page >> bit & ~1 | other) << bit | below
                windows = [CLOSED for _ in rig.numbers]
                windows[number] = Window(**{bound: limit})
                rig.open(windows)
                rig.check(rig.any_request(page))


@on_each("axi_access_check")
def test_the_first_window_that_allows_an_access_decides(block):
    rig, rng = Rig(block), block.rng

    def window_near(page):
        first, last = ((page + rng.choice([-it, it, 0, it, it])) % PAGES for it in (-1, 1))
        local = rng.choice([rng.randrange(PAGES), rng.randrange(2 * PAGES)])
        rights = (block.chance(0.8) for _ in range(2))
        return Window(first, last, *rights, shift=(local - page) % (2 * PAGES))

    for _ in range(400):
        page = rng.getrandbits(rig.page_bits)
        rig.open([window_near(page) for _ in rig.numbers])
        rig.check(rig.any_request(page))


@on_each("axi_access_check")
def test_what_axi_forbids_is_malformed(block):
    rig, rng = Rig(block), block.rng
    widest = block.stated(r"too_wide = \(\w+ == 3'd(\d)") - 1
    takes_wide_beats = "flit_size" in block.text
    for _ in range(1500):
        size, length = rng.randrange(8), rng.choice([0, rng.randrange(16)])
        offset = PAGE - (length + rng.randrange(2) << size) + rng.choice([0, 0, -1])
        offset ^= rng.choice([0, 0, 1 << rng.randrange(12)])
        burst, kind = rng.choice([FIXED, INCR, INCR, WRAP, WRAP, 3]), rng.choice(rig.kinds)
        request = Request(kind, offset % PAGE, size, burst, length, rng.randrange(16))
        is_wide = takes_wide_beats and size in (5, 6) and burst == INCR and kind != ATOMIC
        rig.check(request, (replace(request, size=4) if is_wide else request).is_legal(widest))


@on_each("axi_access_check")
def test_a_command_holds_until_the_next_access(block):
    rig = Rig(block)
    pulses = [it for it in ("access_valid", "atomic_loads", "atomic_stores") if it in block.inputs]
    requests = [
        it for it in block.inputs if it.startswith(("access", "atomic")) and it not in pulses
    ]
    held = [it for it in block.outputs if it.startswith("command_")]
    held = [it for it in held if it not in ("command_read", "command_write")]
    for _ in range(100):
        block.clock(**{it: block.any(it) for it in requests} | {"access_header_comes": 1})
        command = rig.pulse(block.rng.choice(pulses))
        for _ in range(3):
            block.clock(**{it: block.any(it) for it in requests})
            out = block.look()
            assert [out[it] for it in held] == [command[it] for it in held]
            assert not (out.command_read or out.command_write)
