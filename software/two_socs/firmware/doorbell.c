/* A message in posted writes, announced by an interrupt. */

#include "board.h"

#define MACHINE_EXTERNAL_INTERRUPT 0x8000000Bu
#define MIE_EXTERNAL 0x800u
#define MSTATUS_INTERRUPTS 0x8u

static volatile uint32_t interrupts;

__attribute__((interrupt("machine"), aligned(4))) void on_trap(void)
{
    uint32_t cause;
    __asm__ volatile("csrr %0, mcause" : "=r"(cause));
    CHECK(cause == MACHINE_EXTERNAL_INTERRUPT);
    /* The last word first, which would be the last to land. */
    for (uint32_t word = MESSAGE_WORDS; word-- > 0;)
        CHECK(HERE->message[word] == pattern(other_board(), word));
    CHECK(nvl_take_events(&link).doorbells == DOORBELL_MESSAGE);
    interrupts++;
}

static void enable_interrupt(void)
{
    /* 0xBC0 is VexRiscv's mask of interrupts. */
    __asm__ volatile("csrw 0xBC0, %0" : : "r"(1u << NVL_INTERRUPT));
    __asm__ volatile("csrs mie, %0" : : "r"(MIE_EXTERNAL));
    __asm__ volatile("csrs mstatus, %0" : : "r"(MSTATUS_INTERRUPTS));
}

void doorbell(void)
{
    static const struct nvl_events events = {.doorbells = DOORBELL_MESSAGE};
    MUST(nvl_enable_events(&link, &events));
    enable_interrupt();
    meet();
    for (uint32_t word = 0; word < MESSAGE_WORDS; word++)
        THERE->message[word] = pattern(this_board(), word);
    nvl_ring(&link, DOORBELL_MESSAGE);
    MUST(nvl_wait_for_rings(&link));
    while (interrupts == 0) {
    }
    meet();
    CHECK(interrupts == 1);
    say("a doorbell interrupted, and its message was there");
}
