/* Windows, operations, doorbells, copies and events. SPDX-License-Identifier: Apache-2.0 */

#include "nvl_axi.h"

#define PAGE_BYTES 4096u
#define WINDOW_STRIDE 0x20u
/* From a window's FIRST_LO to its LOCAL_LO, which window 0 may lack. */
#define WINDOW_LOCAL 0x14u

/* Each _HI register follows its _LO. */
static void write_pair(const struct nvl *nvl, uint32_t low, uint64_t value)
{
    nvl_write(nvl, low, (uint32_t)value);
    nvl_write(nvl, low + 4, (uint32_t)(value >> 32));
}

bool nvl_is_online(const struct nvl *nvl)
{
    uint32_t status = nvl_read(nvl, NVL_AXI_STATUS);
    uint32_t state = status & (NVL_AXI_STATUS_ONLINE_MASK | NVL_AXI_STATUS_TIMED_OUT_MASK);
    /* A session outlasts a pulled cable, so ONLINE alone does not say that the link is up. */
    return state == NVL_AXI_STATUS_ONLINE_MASK && nvl_link_is_up(nvl);
}

enum nvl_result nvl_wait_until_online(const struct nvl *nvl)
{
    return nvl_wait_until(nvl, nvl_is_online);
}

/* Windows */

enum window_kind { ABSENT, KEEPS_ADDRESSES, TRANSLATES };

static const unsigned char window_kinds[8] = {
#if defined NVL_AXI_WINDOW0_LOCAL_LO
    TRANSLATES,
#elif defined NVL_AXI_WINDOW0_ACCESS
    KEEPS_ADDRESSES,
#endif
#if defined NVL_AXI_WINDOW1_LOCAL_LO
    TRANSLATES,
#elif defined NVL_AXI_WINDOW1_ACCESS
    KEEPS_ADDRESSES,
#endif
#if defined NVL_AXI_WINDOW2_LOCAL_LO
    TRANSLATES,
#elif defined NVL_AXI_WINDOW2_ACCESS
    KEEPS_ADDRESSES,
#endif
#if defined NVL_AXI_WINDOW3_LOCAL_LO
    TRANSLATES,
#elif defined NVL_AXI_WINDOW3_ACCESS
    KEEPS_ADDRESSES,
#endif
#if defined NVL_AXI_WINDOW4_LOCAL_LO
    TRANSLATES,
#elif defined NVL_AXI_WINDOW4_ACCESS
    KEEPS_ADDRESSES,
#endif
#if defined NVL_AXI_WINDOW5_LOCAL_LO
    TRANSLATES,
#elif defined NVL_AXI_WINDOW5_ACCESS
    KEEPS_ADDRESSES,
#endif
#if defined NVL_AXI_WINDOW6_LOCAL_LO
    TRANSLATES,
#elif defined NVL_AXI_WINDOW6_ACCESS
    KEEPS_ADDRESSES,
#endif
#if defined NVL_AXI_WINDOW7_LOCAL_LO
    TRANSLATES,
#elif defined NVL_AXI_WINDOW7_ACCESS
    KEEPS_ADDRESSES,
#endif
};

static enum window_kind kind_of(unsigned index)
{
    return index < sizeof window_kinds ? (enum window_kind)window_kinds[index] : ABSENT;
}

static bool has_drained(const struct nvl *nvl)
{
    return !(nvl_read(nvl, NVL_AXI_TARGET_STATUS) & NVL_AXI_TARGET_STATUS_DRAINING_MASK);
}

enum nvl_result nvl_close_window(const struct nvl *nvl, unsigned index)
{
    if (kind_of(index) == ABSENT)
        return NVL_ERR_ARGUMENT;
    nvl_write(nvl, NVL_AXI_WINDOW0_ACCESS + index * WINDOW_STRIDE, 0);
    return nvl_wait_until(nvl, has_drained);
}

static bool is_whole_pages(const struct nvl_window *window)
{
    return (window->first | (window->last + 1) | window->local) % PAGE_BYTES == 0
        && window->first < window->last
        && window->last - window->first <= UINT64_MAX - window->local;
}

enum nvl_result nvl_open_window(const struct nvl *nvl, unsigned index,
                                const struct nvl_window *window)
{
    bool translates = kind_of(index) == TRANSLATES;
    if (!is_whole_pages(window) || (window->local != window->first && !translates)
        || window->access < NVL_MAY_READ || window->access > NVL_MAY_READ_WRITE)
        return NVL_ERR_ARGUMENT;
    enum nvl_result closed = nvl_close_window(nvl, index);
    if (closed != NVL_OK)
        return closed;

    uint32_t place = index * WINDOW_STRIDE;
    write_pair(nvl, place + NVL_AXI_WINDOW0_FIRST_LO, window->first);
    write_pair(nvl, place + NVL_AXI_WINDOW0_LAST_LO, window->last);
    if (translates)
        write_pair(nvl, place + NVL_AXI_WINDOW0_FIRST_LO + WINDOW_LOCAL, window->local);
    nvl_write(nvl, place + NVL_AXI_WINDOW0_ACCESS,
              (window->access & NVL_MAY_READ ? NVL_AXI_WINDOW0_ACCESS_READ_MASK : 0)
                  | (window->access & NVL_MAY_WRITE ? NVL_AXI_WINDOW0_ACCESS_WRITE_MASK : 0));
    return NVL_OK;
}

/* Flushes and atomics */

#ifdef NVL_AXI_OP_START
enum { FLUSH = 1, COMPARE_SWAP = 7 };
enum { OKAY = 0, DECERR = 3 };

static bool operation_has_ended(const struct nvl *nvl)
{
    return !(nvl_read(nvl, NVL_AXI_OP_STATUS) & NVL_AXI_OP_STATUS_BUSY_MASK);
}

static enum nvl_result perform(const struct nvl *nvl, uint32_t code, bool wide)
{
    uint32_t size = wide ? NVL_AXI_OP_START_WIDE_MASK : 0;
    nvl_write(nvl, NVL_AXI_OP_START, code << NVL_AXI_OP_START_OPERATION_SHIFT | size);
    if (nvl_wait_until(nvl, operation_has_ended) != NVL_OK)
        return NVL_ERR_WAITING;
    uint32_t response = NVL_FIELD(nvl_read(nvl, NVL_AXI_OP_STATUS), NVL_AXI_OP_STATUS_RESP);
    return response == OKAY ? NVL_OK : response == DECERR ? NVL_ERR_REFUSED : NVL_ERR_REMOTE;
}

enum nvl_result nvl_flush(const struct nvl *nvl)
{
    return operation_has_ended(nvl) ? perform(nvl, FLUSH, false) : NVL_ERR_BUSY;
}

struct atomic {
    uint32_t code;
    uint64_t remote, operand, expected;
};

static enum nvl_result perform_atomic(const struct nvl *nvl, const struct atomic *atomic, bool wide)
{
    if (atomic->remote & (wide ? 7u : 3u))
        return NVL_ERR_ARGUMENT;
    if (!operation_has_ended(nvl))
        return NVL_ERR_BUSY;
    write_pair(nvl, NVL_AXI_OP_ADDRESS_LO, atomic->remote);
    write_pair(nvl, NVL_AXI_OP_OPERAND_LO, atomic->operand);
    if (atomic->code == COMPARE_SWAP)
        write_pair(nvl, NVL_AXI_OP_EXPECTED_LO, atomic->expected);
    return perform(nvl, atomic->code, wide);
}

static enum nvl_result perform32(const struct nvl *nvl, const struct atomic *atomic, uint32_t *old)
{
    enum nvl_result result = perform_atomic(nvl, atomic, false);
    if (result == NVL_OK && old)
        *old = nvl_read(nvl, NVL_AXI_OP_RESULT_LO);
    return result;
}

static enum nvl_result perform64(const struct nvl *nvl, const struct atomic *atomic, uint64_t *old)
{
    enum nvl_result result = perform_atomic(nvl, atomic, true);
    if (result == NVL_OK && old) {
        uint64_t high = nvl_read(nvl, NVL_AXI_OP_RESULT_HI);
        *old = high << 32 | nvl_read(nvl, NVL_AXI_OP_RESULT_LO);
    }
    return result;
}

static bool is_atomic(uint32_t code)
{
    return code >= NVL_ATOMIC_ADD && code <= NVL_ATOMIC_UNSIGNED_MAX && code != COMPARE_SWAP;
}

enum nvl_result nvl_atomic32(const struct nvl *nvl, enum nvl_atomic atomic, uint64_t remote,
                             uint32_t operand, uint32_t *old)
{
    struct atomic request = {atomic, remote, operand, 0};
    return is_atomic(atomic) ? perform32(nvl, &request, old) : NVL_ERR_ARGUMENT;
}

enum nvl_result nvl_atomic64(const struct nvl *nvl, enum nvl_atomic atomic, uint64_t remote,
                             uint64_t operand, uint64_t *old)
{
    struct atomic request = {atomic, remote, operand, 0};
    return is_atomic(atomic) ? perform64(nvl, &request, old) : NVL_ERR_ARGUMENT;
}

enum nvl_result nvl_compare_swap32(const struct nvl *nvl, uint64_t remote, uint32_t expected,
                                   uint32_t desired, uint32_t *old)
{
    struct atomic request = {COMPARE_SWAP, remote, desired, expected};
    return perform32(nvl, &request, old);
}

enum nvl_result nvl_compare_swap64(const struct nvl *nvl, uint64_t remote, uint64_t expected,
                                   uint64_t desired, uint64_t *old)
{
    struct atomic request = {COMPARE_SWAP, remote, desired, expected};
    return perform64(nvl, &request, old);
}
#endif

/* Events and doorbells */

/* Clears only the bits that it returns, so one that rises meanwhile is not lost. */
static uint32_t take(const struct nvl *nvl, uint32_t status, uint32_t wanted)
{
    uint32_t taken = wanted ? nvl_read(nvl, status) & wanted : 0;
    if (taken)
        nvl_write(nvl, status, taken);
    return taken;
}

enum nvl_result nvl_enable_events(const struct nvl *nvl, const struct nvl_events *events)
{
#ifdef NVL_CLOCK_EVENTS
    nvl_write(nvl, NVL_CLOCK_IRQ_ENABLE, events->clock);
#endif
    nvl_write(nvl, NVL_AXI_IRQ_ENABLE, events->bridge);
#ifdef NVL_AXI_CPU_IRQ_STATUS
    nvl_write(nvl, NVL_AXI_CPU_IRQ_ENABLE, events->cpu);
#endif
#ifdef NVL_AXI_DOORBELLS
    nvl_write(nvl, NVL_AXI_DOORBELL_IRQ_ENABLE, events->doorbells);
#endif
    if (!nvl_link_is_reachable(nvl))
        return NVL_ERR_NO_CLOCK;
    nvl_write(nvl, NVL_IRQ_ENABLE, events->link);
    return NVL_OK;
}

struct nvl_events nvl_take_events(const struct nvl *nvl)
{
    struct nvl_events events = {0, 0, 0, 0, 0};
    if (nvl_link_is_reachable(nvl))
        events.link = take(nvl, NVL_IRQ_STATUS, nvl_read(nvl, NVL_IRQ_ENABLE));
#ifdef NVL_CLOCK_EVENTS
    events.clock = take(nvl, NVL_CLOCK_EVENTS, nvl_read(nvl, NVL_CLOCK_IRQ_ENABLE));
#endif
    events.bridge = take(nvl, NVL_AXI_IRQ_STATUS, nvl_read(nvl, NVL_AXI_IRQ_ENABLE));
#ifdef NVL_AXI_CPU_IRQ_STATUS
    events.cpu = take(nvl, NVL_AXI_CPU_IRQ_STATUS, nvl_read(nvl, NVL_AXI_CPU_IRQ_ENABLE));
#endif
#ifdef NVL_AXI_DOORBELLS
    events.doorbells = take(nvl, NVL_AXI_DOORBELLS, nvl_read(nvl, NVL_AXI_DOORBELL_IRQ_ENABLE));
#endif
    return events;
}

#ifdef NVL_AXI_DOORBELL_RING
void nvl_ring(const struct nvl *nvl, uint32_t doorbells)
{
    nvl_write(nvl, NVL_AXI_DOORBELL_RING, doorbells);
}

static bool rings_have_ended(const struct nvl *nvl)
{
    return !(nvl_read(nvl, NVL_AXI_DOORBELL_STATUS) & NVL_AXI_DOORBELL_STATUS_BUSY_MASK);
}

enum nvl_result nvl_wait_for_rings(const struct nvl *nvl)
{
    if (nvl_wait_until(nvl, rings_have_ended) != NVL_OK)
        return NVL_ERR_WAITING;
    bool failed = take(nvl, NVL_AXI_CPU_IRQ_STATUS, NVL_AXI_CPU_IRQ_STATUS_RING_FAILED_MASK);
    return failed ? NVL_ERR_REMOTE : NVL_OK;
}

uint32_t nvl_take_doorbells(const struct nvl *nvl, uint32_t doorbells)
{
    return take(nvl, NVL_AXI_DOORBELLS, doorbells);
}
#endif

/* Copies */

#ifdef NVL_AXI_COPY_START
static bool copy_has_ended(const struct nvl *nvl)
{
    return !(nvl_read(nvl, NVL_AXI_COPY_STATUS) & NVL_AXI_COPY_STATUS_BUSY_MASK);
}

enum nvl_result nvl_start_copy(const struct nvl *nvl, enum nvl_direction direction, uint64_t local,
                               uint64_t remote, uint32_t bytes)
{
    if (!copy_has_ended(nvl))
        return NVL_ERR_BUSY;
    write_pair(nvl, NVL_AXI_COPY_LOCAL_LO, local);
    write_pair(nvl, NVL_AXI_COPY_REMOTE_LO, remote);
    nvl_write(nvl, NVL_AXI_COPY_LENGTH, bytes);
    nvl_write(nvl, NVL_AXI_COPY_START,
              direction == NVL_PUSH ? NVL_AXI_COPY_START_PUSH_MASK : NVL_AXI_COPY_START_PULL_MASK);
    return NVL_OK;
}

enum nvl_result nvl_wait_for_copy(const struct nvl *nvl)
{
    if (nvl_wait_until(nvl, copy_has_ended) != NVL_OK)
        return NVL_ERR_WAITING;
    uint32_t status = nvl_read(nvl, NVL_AXI_COPY_STATUS);
    if (status & NVL_AXI_COPY_STATUS_UNMAPPED_MASK)
        return NVL_ERR_UNMAPPED;
    if (status & NVL_AXI_COPY_STATUS_LOCAL_ERROR_MASK)
        return NVL_ERR_LOCAL;
    return status & NVL_AXI_COPY_STATUS_FAILED_LINKS_MASK ? NVL_ERR_REMOTE : NVL_OK;
}

enum nvl_result nvl_copy(const struct nvl *nvl, enum nvl_direction direction, uint64_t local,
                         uint64_t remote, uint32_t bytes)
{
    enum nvl_result started = nvl_start_copy(nvl, direction, local, remote, bytes);
    return started == NVL_OK ? nvl_wait_for_copy(nvl) : started;
}
#endif

void nvl_read_bridge_counters(const struct nvl *nvl, struct nvl_bridge_counters *counters,
                              bool clear)
{
    counters->posted_failed_remote = nvl_read_counter(nvl, NVL_AXI_POSTED_FAILED_REMOTE, clear);
    counters->posted_failed_local = nvl_read_counter(nvl, NVL_AXI_POSTED_FAILED_LOCAL, clear);
    counters->refused = nvl_read_counter(nvl, NVL_AXI_REFUSED, clear);
    counters->malformed = nvl_read_counter(nvl, NVL_AXI_MALFORMED, clear);
    counters->sessions_lost = nvl_read_counter(nvl, NVL_AXI_SESSIONS_LOST, clear);
    counters->aborted = nvl_read_counter(nvl, NVL_AXI_ABORTED, clear);
#ifdef NVL_AXI_SUBORDINATE_TIMEOUTS
    counters->subordinate_timeouts = nvl_read_counter(nvl, NVL_AXI_SUBORDINATE_TIMEOUTS, clear);
#else
    counters->subordinate_timeouts = 0;
#endif
}
