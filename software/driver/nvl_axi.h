/* The driver of nvl_axi's bridge. A function exists only if the configuration has its feature.
 * A remote address is the partner's, as its windows see it. SPDX-License-Identifier: Apache-2.0 */

#ifndef NVL_BRIDGE_DRIVER_H
#define NVL_BRIDGE_DRIVER_H

#include "nvl.h"
#include "nvl_axi_regs.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The link is up, and the partner takes accesses. */
bool nvl_is_online(const struct nvl *nvl);
enum nvl_result nvl_wait_until_online(const struct nvl *nvl);

enum nvl_access { NVL_MAY_READ = 1, NVL_MAY_WRITE = 2, NVL_MAY_READ_WRITE = 3 };

/* Whole pages of 4 KiB that the partner may touch. */
struct nvl_window {
    uint64_t first, last; /* The partner's addresses of the first and the last byte */
    uint64_t local;       /* Where `first` is here. Only a window that translates lets it differ. */
    enum nvl_access access;
};

/* Closes window `index` as below, and then opens it in its new place. */
enum nvl_result nvl_open_window(const struct nvl *nvl, unsigned index,
                                const struct nvl_window *window);

/* After NVL_OK, every access that it had admitted has ended, so its memory is free to reuse. */
enum nvl_result nvl_close_window(const struct nvl *nvl, unsigned index);

#ifdef NVL_AXI_OP_START
/* NVL_OK if every earlier write has landed, and no posted one failed since the last flush. */
enum nvl_result nvl_flush(const struct nvl *nvl);

/* The values are the operations' codes. */
enum nvl_atomic {
    NVL_ATOMIC_ADD = 2,
    NVL_ATOMIC_AND = 3,
    NVL_ATOMIC_OR = 4,
    NVL_ATOMIC_XOR = 5,
    NVL_ATOMIC_SWAP = 6,
    NVL_ATOMIC_SIGNED_MIN = 8,
    NVL_ATOMIC_SIGNED_MAX = 9,
    NVL_ATOMIC_UNSIGNED_MIN = 10,
    NVL_ATOMIC_UNSIGNED_MAX = 11
};

/* These are atomic against all that comes over this link, but not against the partner's own CPU.
 * `old` may be NULL, and is written only with NVL_OK. */
enum nvl_result nvl_atomic32(const struct nvl *nvl, enum nvl_atomic atomic, uint64_t remote,
                             uint32_t operand, uint32_t *old);
enum nvl_result nvl_atomic64(const struct nvl *nvl, enum nvl_atomic atomic, uint64_t remote,
                             uint64_t operand, uint64_t *old);

/* `desired` was stored if `*old` equals `expected`. */
enum nvl_result nvl_compare_swap32(const struct nvl *nvl, uint64_t remote, uint32_t expected,
                                   uint32_t desired, uint32_t *old);
enum nvl_result nvl_compare_swap64(const struct nvl *nvl, uint64_t remote, uint64_t expected,
                                   uint64_t desired, uint64_t *old);
#endif

#ifdef NVL_AXI_DOORBELL_RING
/* Returns at once. The partner's doorbells ring when all earlier writes have landed. */
void nvl_ring(const struct nvl *nvl, uint32_t doorbells);

/* Waits until all rings are sent, and reports once if any has failed. While RING_FAILED is
 * enabled as an event, nvl_take_events may take that report first. */
enum nvl_result nvl_wait_for_rings(const struct nvl *nvl);

/* Returns those of `doorbells` that the partner has rung, and clears them. */
uint32_t nvl_take_doorbells(const struct nvl *nvl, uint32_t doorbells);
#endif

#ifdef NVL_AXI_COPY_START
enum nvl_direction { NVL_PUSH, NVL_PULL };

/* A push writes remote memory, and a pull reads it. `local` is an address on m_axi. */
enum nvl_result nvl_start_copy(const struct nvl *nvl, enum nvl_direction direction, uint64_t local,
                               uint64_t remote, uint32_t bytes);

/* After NVL_OK, every byte of the last copy is in the destination. */
enum nvl_result nvl_wait_for_copy(const struct nvl *nvl);

/* Both of the above. */
enum nvl_result nvl_copy(const struct nvl *nvl, enum nvl_direction direction, uint64_t local,
                         uint64_t remote, uint32_t bytes);
#endif

/* All that can raise `irq`, as the bits of these registers. One that is absent counts as zero. */
struct nvl_events {
    uint32_t link;      /* IRQ_STATUS */
    uint32_t clock;     /* CLOCK_EVENTS */
    uint32_t bridge;    /* AXI_IRQ_STATUS */
    uint32_t cpu;       /* AXI_CPU_IRQ_STATUS */
    uint32_t doorbells; /* AXI_DOORBELLS */
};

/* Lets exactly these raise `irq`. With NVL_ERR_NO_CLOCK, all but `link` have been set. */
enum nvl_result nvl_enable_events(const struct nvl *nvl, const struct nvl_events *events);

/* For the interrupt handler: returns the enabled events that have happened, and clears them. */
struct nvl_events nvl_take_events(const struct nvl *nvl);

/* They saturate. One that the configuration lacks counts zero. */
struct nvl_bridge_counters {
    uint32_t posted_failed_remote, posted_failed_local;
    uint32_t refused, malformed, sessions_lost, aborted, subordinate_timeouts;
};

/* With `clear`, each starts again from zero just after it is read. */
void nvl_read_bridge_counters(const struct nvl *nvl, struct nvl_bridge_counters *counters,
                              bool clear);

#ifdef __cplusplus
}
#endif

#endif
