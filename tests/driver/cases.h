// How a case is written. Each gets a fresh rig, just out of its reset.

#pragma once

#include <cstring>
#include <string>

#include "rig.h"

inline std::map<std::string, void (*)(Rig &, End &, End &)> cases;

#define CASE(name)                                              \
    void name(Rig &, End &, End &);                             \
    const bool name##_is_listed = (cases[#name] = name, true);  \
    void name([[maybe_unused]] Rig &rig, [[maybe_unused]] End &a, [[maybe_unused]] End &b)

inline void check(bool holds, int line, const std::string &what) {
    if (!holds) throw std::runtime_error("line " + std::to_string(line) + ": " + what);
}

#define CHECK(condition) check(condition, __LINE__, #condition)
#define RESULT(call, wanted)                                                             \
    do {                                                                                 \
        nvl_result result = call;                                                        \
        check(result == wanted, __LINE__, std::string(#call ": ") + nvl_result_text(result)); \
    } while (0)
#define MUST(call) RESULT(call, NVL_OK)

inline void bring_up(Rig &rig) {
    MUST(nvl_wait_until_online(rig.a));
    MUST(nvl_wait_until_online(rig.b));
}
