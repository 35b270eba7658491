/* The CPU's own loads and stores in the partner's memory. */

#include "board.h"

#define TIMED_READS 64u
#define MOST_CYCLES_FOR_A_READ 77u
#define MUTUAL_READS 256u
#define SPARE_WINDOW 1u
/* No window has this address of the partner's at first, and no slave has that one. */
#define BEYOND_WINDOWS 0x100000u
#define HOLE 0x50000000u

void bytes_and_words(void)
{
    uint32_t mine = 0x10 * this_board(), theirs = 0x10 * other_board();
    for (uint32_t word = 0; word < 4; word++)
        THERE->scalars.words[word] = 0xA0A1A2A3u + word;
    for (uint32_t lane = 0; lane < 4; lane++)
        THERE->scalars.bytes[5 * lane] = mine + lane;
    THERE->scalars.halves[1] = 0xBEEF;
    THERE->scalars.halves[6] = 0xCAFE;

    /* A read sees the posted writes before it. */
    for (uint32_t lane = 0; lane < 4; lane++)
        CHECK(THERE->scalars.bytes[5 * lane] == mine + lane);
    CHECK(THERE->scalars.halves[1] == 0xBEEF);
    CHECK(THERE->scalars.words[1] == (0xA0A100A4u | (mine + 1) << 8));
    meet();
    CHECK(HERE->scalars.words[0] == (0xBEEFA200u | theirs));
    CHECK(HERE->scalars.words[1] == (0xA0A100A4u | (theirs + 1) << 8));
    CHECK(HERE->scalars.words[2] == (0xA000A2A5u | (theirs + 2) << 16));
    CHECK(HERE->scalars.words[3] == (0x00A1CAFEu | (theirs + 3) << 24));
    say("bytes, halves and words arrive, and leave their neighbours alone");
}

#define FOUR_TIMES(statement) statement statement statement statement

/* The loads stand in a row, so that the time is theirs alone. */
__attribute__((noinline)) static uint32_t cycles_for_reads(void)
{
    uint32_t start = cycles();
    FOUR_TIMES(FOUR_TIMES(FOUR_TIMES((void)THERE->source[0];)))
    return cycles() - start;
}

static void time_own_reads(void)
{
    /* The first run fills the instruction cache. */
    cycles_for_reads();
    uint32_t tenths = cycles_for_reads() * 10 / TIMED_READS;
    say("a remote read takes %u.%u CPU cycles", tenths / 10, tenths % 10);
    CHECK(tenths < 10 * (MOST_CYCLES_FOR_A_READ + 1));
}

void time_reads(void)
{
    in_turn(time_own_reads);
}

void mutual_reads(void)
{
    enum board partner = other_board();
    for (uint32_t word = 0; word < MUTUAL_READS; word++)
        CHECK(THERE->source[word] == pattern(partner, word));
    say("%u reads of the partner, while it reads here", MUTUAL_READS);
}

void refused_accesses(void)
{
    volatile uint32_t *beyond = (volatile uint32_t *)(NVL_REMOTE_BASE + BEYOND_WINDOWS);
    CHECK(bus_errors() == 0);
    (void)*beyond;
    CHECK(bus_errors() == 1);
    *beyond = 1;
    EXPECT(nvl_flush(&link), NVL_ERR_REMOTE);
    MUST(nvl_flush(&link));
    meet();

    struct nvl_window window = {BEYOND_WINDOWS, BEYOND_WINDOWS + 0xFFF, HOLE, NVL_MAY_READ_WRITE};
    MUST(nvl_open_window(&link, SPARE_WINDOW, &window));
    meet();
    (void)*beyond;
    CHECK(bus_errors() == 2);
    EXPECT(nvl_copy(&link, NVL_PULL, HOLE, REMOTE(source), 64), NVL_ERR_LOCAL);
    meet();

    window.local = MAIN_RAM_BASE;
    MUST(nvl_open_window(&link, SPARE_WINDOW, &window));
    meet();
    CHECK(*beyond == pattern(other_board(), 0));
    meet();
    MUST(nvl_close_window(&link, SPARE_WINDOW));
    CHECK(bus_errors() == 2);
    say("closed windows and holes answer with errors, and a window moves");
}
