/* A lock for both CPUs, on compare-and-swap.
 *
 * A remote atomic is not atomic against the CPU beside the memory, so they cannot share one lock
 * word. Each claims a word in the partner's memory, which the partner only reads. The swap keeps
 * out the claimant's other threads, and has landed when it returns. So of two that claim at once at
 * least one sees the other, and the one that held the lock last gives way, as in Dekker's lock. */

#include "board.h"

#define ROUNDS 16u

static uint32_t collisions;

static bool swap_claim(uint32_t from, uint32_t to)
{
    uint32_t old;
    MUST(nvl_compare_swap32(&link, REMOTE(partner_claims), from, to, &old));
    return old == from;
}

static void claim(void)
{
    while (!swap_claim(0, 1)) {
    }
}

static void withdraw(void)
{
    CHECK(swap_claim(1, 0));
}

static void lock(void)
{
    claim();
    collisions += HERE->partner_claims;
    while (HERE->partner_claims) {
        if (HERE->last_holder == this_board()) {
            withdraw();
            while (HERE->last_holder == this_board()) {
            }
            claim();
        }
    }
}

/* The swap comes after the holder's posted writes, so they land before the partner can go on. */
static void unlock(void)
{
    HERE->last_holder = THERE->last_holder = this_board();
    withdraw();
}

void contend_for_lock(void)
{
    HERE->partner_claims = HERE->guarded = 0;
    HERE->wide_sum = UINT32_MAX;
    HERE->last_holder = BOARD_A;
    volatile uint32_t *guarded = this_board() == BOARD_A ? &HERE->guarded : &THERE->guarded;
    meet();
    for (uint32_t round = 0; round < ROUNDS; round++) {
        lock();
        /* Slowly, so that two holders at once would lose a count. */
        uint32_t count = *guarded;
        wait_cycles(1000);
        *guarded = count + 1;
        CHECK(round > 0 || !swap_claim(0, 2));
        unlock();
    }
    MUST(nvl_atomic64(&link, NVL_ATOMIC_ADD, REMOTE(wide_sum), 2, NULL));
    meet();
    say("the lock guarded a count to %u, and was contended in %u of this CPU's %u turns", *guarded,
        collisions, ROUNDS);
    CHECK(*guarded == 2 * ROUNDS && collisions > 0);
    CHECK(HERE->wide_sum == UINT32_MAX + 2ull);
}
