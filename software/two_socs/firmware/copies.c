/* The copy engine, on a good cable and on a bad one. */

#include "board.h"

#define SLOWER_KHZ 50000u
/* A burst moves a word in each clock. Without bursts, LiteX's RAM takes two. */
#define BUS_MB_PER_S (SLOWER_KHZ / 1000 * CONFIG_BUS_DATA_WIDTH / (CONFIG_BUS_BURSTING ? 8 : 16))
#define LEAST_PERCENT 80u
#define LONG_TIMEOUT 250000u
#define SHORT_TIMEOUT 2000u

void fill_source(void)
{
    enum board board = this_board();
    for (uint32_t word = 0; word < COPY_WORDS; word++)
        HERE->source[word] = pattern(board, word);
}

static void check_copy(volatile const uint32_t *copy, enum board from, uint32_t first_word)
{
    for (uint32_t word = first_word; word < COPY_WORDS; word++)
        CHECK(*copy++ == pattern(from, word));
}

static void time_copy(const char *name, enum nvl_direction direction, uint32_t local, uint32_t remote)
{
    uint32_t start = cycles();
    MUST(nvl_copy(&link, direction, local, remote, COPY_BYTES));
    uint32_t tenths = COPY_BYTES * (clock_khz() / 100) / (cycles() - start);
    uint32_t percent = tenths * 10 / BUS_MB_PER_S;
    say("a %s of %u bytes runs at %u.%u MB/s: %u% of the slower bus's %u MB/s", name, COPY_BYTES,
        tenths / 10, tenths % 10, percent, BUS_MB_PER_S);
    CHECK(percent >= LEAST_PERCENT);
}

static void time_copies(void)
{
    /* A copy of nothing fills the instruction cache. */
    MUST(nvl_copy(&link, NVL_PUSH, 0, 0, 0));
    time_copy("push", NVL_PUSH, LOCAL(source), REMOTE(pushed));
    time_copy("pull", NVL_PULL, LOCAL(pulled), REMOTE(source));
}

void copies(void)
{
    in_turn(time_copies);
    check_copy(HERE->pushed, other_board(), 0);
    check_copy(HERE->pulled, other_board(), 0);

    /* Both at once, at odd addresses. */
    volatile const uint8_t *source = (volatile const uint8_t *)HERE->source;
    for (uint32_t word = 0; word < 4; word++)
        THERE->scalars.words[word] = 0;
    MUST(nvl_copy(&link, NVL_PUSH, LOCAL(source) + 1, REMOTE(scalars) + 3, 11));
    for (uint32_t byte = 0; byte < 16; byte++)
        CHECK(THERE->scalars.bytes[byte] == (byte >= 3 && byte < 14 ? source[byte - 2] : 0));
    say("the copies are right, also at odd addresses");
}

/* Both push at once. The copy is shifted by a word, so that no word is right beforehand. */
void pull_cable_in_mid_copy(void)
{
    struct nvl_link_counters counters;
    MUST(nvl_read_link_counters(&link, &counters, true));
    /* The diagnosis keeps the cable out for about as long as the default allows. */
    nvl_write(&link, NVL_AXI_TIMEOUT, LONG_TIMEOUT);
    meet();
    if (this_board() == BOARD_A)
        set_cable(CABLE_NOISY);
    MUST(nvl_start_copy(&link, NVL_PUSH, LOCAL(source) + 4, REMOTE(pushed), COPY_BYTES - 4));
    if (this_board() == BOARD_A) {
        while (HERE->pushed[COPY_WORDS / 4] != pattern(BOARD_B, COPY_WORDS / 4 + 1)) {
        }
        set_cable(CABLE_OUT);
        wait_cycles(200);
        struct nvl_diagnosis diagnosis = nvl_diagnose(&link);
        say("the cable is pulled in mid-copy, and the driver says: %s", diagnosis.text);
        CHECK(diagnosis.finding == NVL_DOWN_NO_RX_CLOCK);
        EXPECT(nvl_start_copy(&link, NVL_PUSH, 0, 0, 0), NVL_ERR_BUSY);
        set_cable(CABLE_NOISY);
    }
    MUST(nvl_wait_for_copy(&link));
    meet();
    set_cable(CABLE_CLEAN);
    check_copy(HERE->pushed, other_board(), 1);
    MUST(nvl_read_link_counters(&link, &counters, false));
    say("the copy is right, after CRC errors: %u, replays: %u, retrainings: %u",
        counters.crc_errors, counters.replays, counters.retrains);
    CHECK(counters.crc_errors > 0 && counters.retrains > 0 && counters.restarts == 0);
}

/* A load and a copy fail at the link's timeout, and work again when the cable is back. */
void leave_cable_out(void)
{
    /* No posted write is then in doubt when the session ends. */
    MUST(nvl_flush(&link));
    if (this_board() == BOARD_B) {
        while (!nvl_take_doorbells(&link, DOORBELL_CABLE_IS_BACK)) {
        }
        return;
    }
    uint32_t errors = bus_errors();
    nvl_write(&link, NVL_AXI_TIMEOUT, SHORT_TIMEOUT);
    /* Time for B's flush. */
    wait_cycles(2000);
    MUST(nvl_start_copy(&link, NVL_PULL, LOCAL(pulled), REMOTE(source), COPY_BYTES));
    set_cable(CABLE_OUT);
    (void)THERE->source[0];
    CHECK(bus_errors() == errors + 1);
    EXPECT(nvl_wait_for_copy(&link), NVL_ERR_REMOTE);

    set_cable(CABLE_CLEAN);
    MUST(nvl_wait_until_online(&link));
    CHECK(THERE->source[1] == pattern(BOARD_B, 1));
    nvl_ring(&link, DOORBELL_CABLE_IS_BACK);
    MUST(nvl_wait_for_rings(&link));
    say("with the cable left out, a load and a copy fail in time, and the link comes back");
}
