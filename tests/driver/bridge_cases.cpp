// What the driver does over a link that is up.

#include <set>

#include "cases.h"

// Windows

constexpr uint64_t FAR = 0xABCD'0000'0000'0000, HIGH = 0x12'3456'7000;

CASE(a_window_opens_translates_and_closes) {
    bring_up(rig);
    uint32_t old = 0;
    RESULT(nvl_atomic32(a, NVL_ATOMIC_ADD, FAR, 1, &old), NVL_ERR_REFUSED);
    nvl_window window = {FAR, FAR + 0x1FFF, HIGH, NVL_MAY_READ_WRITE};
    MUST(nvl_open_window(b, 1, &window));
    MUST(nvl_atomic32(a, NVL_ATOMIC_SWAP, FAR + 0x1FFC, 0x600D, nullptr));
    CHECK(b.memory.get(HIGH + 0x1FFC, 4) == 0x600D);
    RESULT(nvl_atomic32(a, NVL_ATOMIC_ADD, FAR + 0x2000, 1, &old), NVL_ERR_REFUSED);

    for (nvl_access access : {NVL_MAY_READ, NVL_MAY_WRITE}) {
        window.access = access;
        MUST(nvl_open_window(b, 1, &window));
        CHECK((nvl_copy(a, NVL_PULL, 0, FAR, 8) == NVL_OK) == (access == NVL_MAY_READ));
        CHECK((nvl_copy(a, NVL_PUSH, 0, FAR, 8) == NVL_OK) == (access == NVL_MAY_WRITE));
    }
    MUST(nvl_close_window(b, 1));
    RESULT(nvl_copy(a, NVL_PUSH, 0, FAR, 8), NVL_ERR_REMOTE);

    window = {HIGH, HIGH + 0xFFF, HIGH, NVL_MAY_READ_WRITE};
    MUST(nvl_open_window(b, 0, &window));
    MUST(nvl_atomic32(a, NVL_ATOMIC_SWAP, HIGH, 5, nullptr));
    CHECK(b.memory.get(HIGH, 4) == 5);
}

CASE(closing_waits_for_an_admitted_write) {
    bring_up(rig);
    b.memory.is_stalled = true;
    a.post(0x100, 1);
    rig.run(200);
    b.driver.patience = 100;
    RESULT(nvl_close_window(b, 0), NVL_ERR_WAITING);
    nvl_window window = {0, 0xFFF, 0, NVL_MAY_READ};
    RESULT(nvl_open_window(b, 0, &window), NVL_ERR_WAITING);
    CHECK(nvl_read(b, NVL_AXI_WINDOW0_ACCESS) == 0);
    b.memory.is_stalled = false;
    MUST(nvl_close_window(b, 0));
}

CASE(bad_windows_change_nothing) {
    const std::pair<unsigned, nvl_window> bad[] = {
        {2, {0, 0xFFF, 0, NVL_MAY_READ}},       {8, {0, 0xFFF, 0, NVL_MAY_READ}},
        {0, {0, 0xFFF, 0x1000, NVL_MAY_READ}},  {1, {0x800, 0xFFF, 0, NVL_MAY_READ}},
        {1, {0, 0x1000, 0, NVL_MAY_READ}},      {1, {0, 0xFFF, 0x10, NVL_MAY_READ}},
        {1, {0x1000, 0xFFF, 0, NVL_MAY_READ}},  {1, {0, UINT64_MAX, 0x1000, NVL_MAY_READ}},
        {0, {0, 0xFFF, 0, nvl_access(0)}},
    };
    for (const auto &[index, window] : bad) RESULT(nvl_open_window(a, index, &window), NVL_ERR_ARGUMENT);
    RESULT(nvl_close_window(a, 2), NVL_ERR_ARGUMENT);
    CHECK(nvl_read(a, NVL_AXI_WINDOW0_ACCESS) == 3 && nvl_read(a, NVL_AXI_WINDOW1_ACCESS) == 0);
}

// Flushes and atomics

template <class Word, class Atomic, class CompareSwap> void try_atomics(Rig &rig, Atomic atomic, CompareSwap compare_swap) {
    using Signed = std::make_signed_t<Word>;
    constexpr int size = sizeof(Word);
    const Word one = Word(0x8765'4321'F0F0'9999), other = Word(0x1234'5678'7F00'CCCC);
    Memory &memory = rig.b.memory;
    uint64_t address = 0x200;
    // The word under test lies between two others, which must stay.
    auto prepare = [&](Word value) {
        address += size;
        for (int word : {-1, 0, 1}) memory.put(address + word * size, size, word ? 0x55 : value);
    };
    auto holds = [&](Word value) {
        return memory.get(address, size) == value && memory.get(address - size, size) == 0x55 &&
               memory.get(address + size, size) == 0x55;
    };
    for (auto [before, operand] : {std::pair{one, other}, {other, one}}) {
        const std::pair<nvl_atomic, Word> outcomes[] = {
            {NVL_ATOMIC_ADD, before + operand},
            {NVL_ATOMIC_AND, before & operand},
            {NVL_ATOMIC_OR, before | operand},
            {NVL_ATOMIC_XOR, before ^ operand},
            {NVL_ATOMIC_SWAP, operand},
            {NVL_ATOMIC_SIGNED_MIN, std::min(Signed(before), Signed(operand))},
            {NVL_ATOMIC_SIGNED_MAX, std::max(Signed(before), Signed(operand))},
            {NVL_ATOMIC_UNSIGNED_MIN, std::min(before, operand)},
            {NVL_ATOMIC_UNSIGNED_MAX, std::max(before, operand)},
        };
        Word old;
        for (auto [operation, after] : outcomes) {
            prepare(before);
            MUST(atomic(rig.a, operation, address, operand, &old));
            check(old == before && holds(after), __LINE__, "operation " + std::to_string(operation));
        }
        for (Word expected : {before, Word(before ^ Word(1) << (8 * size - 1))}) {
            prepare(before);
            MUST(compare_swap(rig.a, address, expected, operand, &old));
            CHECK(old == before && holds(expected == before ? operand : before));
        }
    }
    Word untouched = 7;
    RESULT(atomic(rig.a, NVL_ATOMIC_ADD, address + size / 2, 1, &untouched), NVL_ERR_ARGUMENT);
    RESULT(atomic(rig.a, nvl_atomic(1), address, 1, &untouched), NVL_ERR_ARGUMENT);
    RESULT(atomic(rig.a, NVL_ATOMIC_ADD, Memory::BAD_PAGE, 1, &untouched), NVL_ERR_REMOTE);
    CHECK(untouched == 7);
}

CASE(every_atomic_in_both_sizes) {
    bring_up(rig);
    try_atomics<uint32_t>(rig, nvl_atomic32, nvl_compare_swap32);
    try_atomics<uint64_t>(rig, nvl_atomic64, nvl_compare_swap64);
}

CASE(a_flush_waits_and_reports_once) {
    bring_up(rig);
    a.post(0x300, 42);
    MUST(nvl_flush(a));
    CHECK(b.memory.get(0x300, 8) == 42);
    a.post(Memory::BAD_PAGE, 1);
    RESULT(nvl_flush(a), NVL_ERR_REMOTE);
    MUST(nvl_flush(a));

    b.memory.is_stalled = true;
    a.post(0x300, 43);
    a.driver.patience = 100;
    RESULT(nvl_flush(a), NVL_ERR_WAITING);
    RESULT(nvl_flush(a), NVL_ERR_BUSY);
    RESULT(nvl_atomic32(a, NVL_ATOMIC_ADD, 0, 1, nullptr), NVL_ERR_BUSY);
    b.memory.is_stalled = false;
    rig.run(200);
    MUST(nvl_flush(a));
}

// Doorbells and events

CASE(a_doorbell_follows_the_writes_before_it) {
    bring_up(rig);
    b.memory.is_stalled = true;
    a.post(0x400, 1);
    nvl_ring(a, 0x8000'0005);
    a.driver.patience = 100;
    RESULT(nvl_wait_for_rings(a), NVL_ERR_WAITING);
    CHECK(nvl_take_doorbells(b, UINT32_MAX) == 0);
    b.memory.is_stalled = false;
    MUST(nvl_wait_for_rings(a));
    rig.run(200);
    CHECK(nvl_take_doorbells(b, 3) == 1);
    CHECK(nvl_take_doorbells(b, UINT32_MAX) == 0x8000'0004);
    CHECK(nvl_take_doorbells(b, UINT32_MAX) == 0);
}

CASE(a_ring_after_a_failed_write_fails) {
    bring_up(rig);
    a.post(Memory::BAD_PAGE, 1);
    nvl_ring(a, 1);
    RESULT(nvl_wait_for_rings(a), NVL_ERR_REMOTE);
    RESULT(nvl_flush(a), NVL_ERR_REMOTE);
    nvl_ring(a, 2);
    MUST(nvl_wait_for_rings(a));
    rig.run(200);
    CHECK(nvl_take_doorbells(b, UINT32_MAX) == 2);
}

CASE(only_enabled_events_interrupt_and_are_taken) {
    const nvl_events enabled = {NVL_IRQ_STATUS_LINK_UP_MASK, 0, NVL_AXI_IRQ_STATUS_REFUSED_MASK,
                                NVL_AXI_CPU_IRQ_STATUS_COPY_DONE_MASK, 2};
    MUST(nvl_enable_events(a, &enabled));
    CHECK(!a.rtl.irq);
    bring_up(rig);
    MUST(nvl_flush(a));
    MUST(nvl_copy(a, NVL_PUSH, 0, 0, 1));
    RESULT(nvl_atomic32(b, NVL_ATOMIC_ADD, FAR, 1, nullptr), NVL_ERR_REFUSED);
    nvl_ring(b, 3);
    rig.run(400);
    CHECK(a.rtl.irq);
    nvl_events taken = nvl_take_events(a);
    CHECK(std::memcmp(&taken, &enabled, sizeof taken) == 0);
    rig.run(10);
    CHECK(!a.rtl.irq && nvl_take_doorbells(a, UINT32_MAX) == 1);
}

// Copies and counters

CASE(copies_move_exactly_their_bytes) {
    bring_up(rig);
    constexpr uint32_t BYTES = 1001, REMOTE = 0xF03;
    for (uint32_t byte = 0; byte < BYTES; byte++) a.memory.put(HIGH + 1 + byte, 1, byte % 251 + 1);
    MUST(nvl_start_copy(a, NVL_PUSH, HIGH + 1, REMOTE, BYTES));
    RESULT(nvl_start_copy(a, NVL_PULL, 0, 0, 1), NVL_ERR_BUSY);
    MUST(nvl_wait_for_copy(a));
    MUST(nvl_copy(a, NVL_PULL, 0x5006, REMOTE, BYTES));
    for (int64_t byte = -16; byte < BYTES + 16; byte++) {
        uint64_t wanted = byte >= 0 && byte < BYTES ? byte % 251 + 1 : 0;
        CHECK(b.memory.get(REMOTE + byte, 1) == wanted && a.memory.get(0x5006 + byte, 1) == wanted);
    }
}

CASE(copies_say_why_they_failed) {
    bring_up(rig);
    RESULT(nvl_copy(a, NVL_PUSH, (1ull << 40) - 8, 0, 9), NVL_ERR_UNMAPPED);
    RESULT(nvl_copy(a, NVL_PUSH, Memory::BAD_PAGE, 0, 9), NVL_ERR_LOCAL);
    RESULT(nvl_copy(a, NVL_PULL, 0, Memory::BAD_PAGE, 9), NVL_ERR_REMOTE);
    b.memory.is_stalled = true;
    a.driver.patience = 100;
    RESULT(nvl_copy(a, NVL_PULL, 0, 0, 9), NVL_ERR_WAITING);
    b.memory.is_stalled = false;
    MUST(nvl_wait_for_copy(a));
}

CASE(link_counters_count_and_clear) {
    bring_up(rig);
    nvl_link_counters here, there;
    MUST(nvl_read_link_counters(a, &here, true));
    MUST(nvl_read_link_counters(b, &there, true));
    nvl_write(a, NVL_COMMAND, NVL_COMMAND_INJECT_ERROR_MASK);
    MUST(nvl_copy(a, NVL_PUSH, 0, 0, 256));
    rig.run(1500);
    MUST(nvl_read_link_counters(a, &here, false));
    MUST(nvl_read_link_counters(b, &there, true));
    CHECK(here.tx_flits >= 16 + here.tx_packets && here.tx_packets >= 2 && here.rx_packets >= 1);
    CHECK(there.rx_flits == here.tx_flits && there.rx_packets == here.tx_packets);
    CHECK(there.crc_errors == 1 && here.replays >= 1 && here.crc_errors == 0);
    CHECK(here.retrains + here.restarts + here.oversize + here.lane_errors[7] + here.credit_stalls[7] == 0);

    b.faults.dead_bits = 0xFFFF0000;
    rig.run(8000);
    MUST(nvl_read_link_counters(b, &there, false));
    CHECK(there.rx_packets == 0 && there.retrains == 1 && there.lane_errors[1] > there.lane_errors[0]);
}

CASE(bridge_counters_count_and_clear) {
    bring_up(rig);
    for (uint64_t address : {HIGH, HIGH, Memory::BAD_PAGE}) a.post(address, 1);
    RESULT(nvl_flush(a), NVL_ERR_REMOTE);
    b.memory.is_stalled = true;
    RESULT(nvl_atomic32(a, NVL_ATOMIC_ADD, 0, 1, nullptr), NVL_ERR_REMOTE);
    nvl_bridge_counters here, there;
    nvl_read_bridge_counters(a, &here, false);
    nvl_read_bridge_counters(b, &there, true);
    CHECK(here.posted_failed_remote == 3 && here.posted_failed_local == 0);
    CHECK(there.posted_failed_local == 3 && there.refused == 2 && there.subordinate_timeouts == 1);
    nvl_read_bridge_counters(b, &there, false);
    CHECK(there.posted_failed_local + there.refused + there.subordinate_timeouts + there.malformed == 0);

    nvl_write(a, NVL_AXI_TIMEOUT, 1000);
    a.faults.rx_clock_stopped = true;
    RESULT(nvl_flush(a), NVL_ERR_REMOTE);
    nvl_read_bridge_counters(a, &here, false);
    CHECK(here.aborted == 1 && here.sessions_lost == 1);
}

CASE(each_result_has_its_own_words) {
    std::set<std::string> texts;
    for (int result = NVL_OK; result <= NVL_ERR_UNMAPPED; result++) texts.insert(nvl_result_text(nvl_result(result)));
    CHECK(texts.size() == NVL_ERR_UNMAPPED + 1 && !texts.count("not a result"));
}
