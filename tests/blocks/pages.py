"""The hub's pages: which member of a gang carries each, and addresses that are worth trying."""

from functools import reduce
from operator import xor

from channels import members

PAGE_BITS = 12
PAGE_NUMBER_BITS = 64 - PAGE_BITS
PAGE, ADDRESSES = 1 << PAGE_BITS, 1 << 64


def member_for(page, gang):
    links = sorted(members(gang))
    match len(links):
        case 2:
            return links[page.bit_count() % 2]
        case 4:
            return links[reduce(xor, (page >> it & 3 for it in range(0, PAGE_NUMBER_BITS, 2)))]
        case 6:
            return links[page % 3 + 3 * ((page // 3).bit_count() % 2)]
        case count:
            return links[page % count]


def any_address(block):
    """Often one that carries into a high bit soon."""
    rng = block.rng
    boundary = rng.getrandbits(64) << rng.randrange(12, 64)
    return rng.choice([rng.getrandbits(64), boundary - rng.randrange(1, 2 * PAGE)]) % ADDRESSES


def page_ends():
    """The last bytes of pages whose numbers have all bits set, but for one."""
    return [ADDRESSES - 1 ^ 1 << bit for bit in range(12, 64)]
