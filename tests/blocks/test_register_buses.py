"""The AXI4-Lite port and splitters pass every bit of every access, with any timing."""

from collections import deque

from block import on_each
from channels import Pace, Sink, Source, step

DECERR = 3
CLOCKS = 1500
# The numbered ports' regions, from the register maps.
REGIONS = {
    "link_lite_splitter": [range(0x300, 0x400)],
    "axi_lite_splitter": [range(0x400), range(0x800, 0x900)],
    "hub_lite_splitter": [range(it, it + 0x1000) for it in range(0x1000, 0x7000, 0x1000)],
}


class Manager:
    def __init__(self, block):
        self.aw, self.w, self.ar = (Source(block, f"s_axil_{it}") for it in ("aw", "w", "ar"))
        self.b, self.r = (Sink(block, f"s_axil_{it}") for it in "br")
        self.channels = [self.aw, self.w, self.ar, self.b, self.r]
        self.answers = {"b": 0, "r": 0}

    def refill(self):
        for source in (self.aw, self.w, self.ar):
            if not source.queue:
                source.queue.append(source.any())
        self.answers["b"] += self.b.moved is not None
        self.answers["r"] += self.r.moved is not None


@on_each(r"axi_lite_port_\d+")
def test_a_port_makes_one_access_at_a_time(block):
    manager, prompt = Manager(block), Pace(block.rng)
    taken = access = answer = None
    idle_clocks = 0
    for _ in range(CLOCKS):
        manager.refill()
        done = access is not None and prompt()
        refused, data = block.any("refused"), block.any("read_data")
        out = step(block, manager.channels, done=done, refused=refused, read_data=data)
        assert {it.prefix[-1]: it.fresh for it in (manager.b, manager.r) if it.fresh} == (
            answer or {}
        )
        assert out.start == (taken is not None)
        assert not (taken and access)
        access, answer = access or taken, None
        assert all(out[port] == it for port, it in (access or {}).items())
        if done:
            status = {"resp": DECERR * refused}
            answer = {"b": status} if access["writing"] else {"r": status | {"data": data}}
            access = None

        read, write, beat = manager.ar.moved, manager.aw.moved, manager.w.moved
        assert bool(write) == bool(beat) and not (read and write)
        taken = read and {"writing": 0, "word": read["addr"] // 4}
        if write:
            value = {"write_data": beat["data"], "write_strobes": beat["strb"]}
            taken = {"writing": 1, "word": write["addr"] // 4, **value}
        could_read = manager.ar.offer and not out.s_axil_rvalid
        could_write = manager.aw.offer and manager.w.offer and not out.s_axil_bvalid
        is_free = not (taken or access or done)
        idle_clocks = idle_clocks + 1 if is_free and (could_read or could_write) else 0
        assert idle_clocks <= 1
    assert min(manager.answers.values()) > CLOCKS / 30


class Subordinate:
    def __init__(self, block, prefix):
        self.aw, self.w, self.ar = (Sink(block, f"{prefix}_{it}") for it in ("aw", "w", "ar"))
        self.b, self.r = (Source(block, f"{prefix}_{it}") for it in "br")
        self.channels = [self.aw, self.w, self.ar, self.b, self.r]
        self.size = 1 << block.widths[f"{prefix}_awaddr"]
        self.addresses = self.beats = 0

    def answer(self):
        self.addresses += self.aw.moved is not None
        self.beats += self.w.moved is not None
        if self.addresses and self.beats:
            self.addresses, self.beats = self.addresses - 1, self.beats - 1
            self.b.queue.append(self.b.any())
        if self.ar.moved:
            self.r.queue.append(self.r.any())


@on_each(r"\w+_lite_splitter")
def test_a_splitter_routes_by_address(block):
    regions = REGIONS[block.name][: block.count(r"m_axil\d_awaddr")]
    prefixes = [*(f"m_axil{it}" for it in range(len(regions))), "m_axil_rest"]
    manager, ports = Manager(block), [Subordinate(block, it) for it in prefixes]
    channels = [it for side in (manager, *ports) for it in side.channels]
    chosen = {}
    for _ in range(CLOCKS * len(ports) // 2):
        manager.refill()
        for source in (manager.aw, manager.ar):
            if block.chance(0.2):
                source.queue[0]["addr"] = block.rng.choice(block.rng.choice(regions))
        step(block, channels)
        for address, *others in [("aw", "w", "b"), ("ar", "r")]:
            offer = getattr(manager, address).offer or getattr(manager, address).moved
            if offer and address not in chosen:
                inside = (n for n, it in enumerate(regions) if offer["addr"] in it)
                chosen[address] = ports[next(inside, -1)]
            for channel in (address, *others):
                moved = {it: getattr(it, channel).moved for it in ports}
                moved = {port: it for port, it in moved.items() if it}
                own = getattr(manager, channel).moved
                if own and channel == address:
                    own["addr"] %= chosen[address].size
                assert moved == ({chosen.get(address): own} if own else {}), channel
            if getattr(manager, others[-1]).moved:
                del chosen[address]
        for port in ports:
            port.answer()
    assert min(manager.answers.values()) > CLOCKS / 30


def as_it_crosses(payload):
    """Only a word's number crosses, and only whether there is an error."""
    changes = {"addr": lambda it: it & ~3, "prot": lambda _: 0, "resp": lambda it: it // 2 * DECERR}
    return {name: changes.get(name, int)(it) for name, it in payload.items()}


@on_each("link_register_access|link_user_side")
def test_each_access_crosses_to_the_links_clock_once(block):
    manager, far = Manager(block), Subordinate(block, "m_axil")
    # The register file takes a write's address and data together.
    far.w.pace = lambda: block.inputs["m_axil_awready"]
    due = {it: deque() for it in ("aw", "w", "ar", "b", "r")}
    block.set_optional(handover_settled=1, may_resume=1)
    block.clock(times=64)
    for _ in range(3 * CLOCKS):
        manager.refill()
        for source in (manager.aw, manager.ar):
            while source.queue[0]["addr"] in REGIONS["link_lite_splitter"][0]:
                source.queue[0] = source.any()
        # It is ready only for what is on offer.
        out, patient = block.look(), block.chance(0.7)
        far.aw.pace = lambda it=out.m_axil_awvalid and not patient: it
        far.ar.pace = lambda it=out.m_axil_arvalid and not patient: it
        step(block, [*manager.channels, *far.channels])
        far.answer()
        for name, queue in due.items():
            sender, receiver = (far, manager) if name in "br" else (manager, far)
            queue += filter(None, [getattr(sender, name).moved])
            if received := getattr(receiver, name).moved:
                assert received == as_it_crosses(queue.popleft()), name
    assert min(manager.answers.values()) > CLOCKS / 100
