/* Both boards run this firmware. */

#include "board.h"

struct nvl link;

static void bring_up(void)
{
    HERE->meetings = 0;
    CHECK(!nvl_link_is_up(&link));
    if (this_board() == BOARD_A)
        set_cable(CABLE_CLEAN);
    if (nvl_wait_until_online(&link) != NVL_OK)
        fail(__FILE__, __LINE__, "the link stays down", nvl_diagnose(&link).text);

    /* `meet` works only once both have cleared their counts. */
    nvl_ring(&link, DOORBELL_READY);
    MUST(nvl_wait_for_rings(&link));
    while (!nvl_take_doorbells(&link, DOORBELL_READY)) {
    }
    say("online, with a CPU at %u kHz", clock_khz());
}

int main(void)
{
    static void (*const steps[])(void) = {
        bytes_and_words,  fill_source,      time_reads, mutual_reads,           copies,
        refused_accesses, contend_for_lock, doorbell,   pull_cable_in_mid_copy, leave_cable_out,
    };
    link = nvl_at(NVL_REGISTERS_BASE);
    link.patience = 10000;
    bring_up();
    for (size_t step = 0; step < sizeof steps / sizeof *steps; step++) {
        steps[step]();
        meet();
    }
    MUST(nvl_flush(&link));
    return 0;
}
