// The driver against the RTL. It runs every case, or the one that the argument names.

#include <cstdio>

#include "cases.h"

int main(int argc, char **argv) {
    int failures = 0;
    for (const auto &[name, run] : cases) {
        if (argc > 1 && name != argv[1]) continue;
        try {
            Rig rig;
            run(rig, rig.a, rig.b);
            check(rig.a.register_errors + rig.b.register_errors == 0, 0, "a register access failed");
            std::printf("passed %s\n", name.c_str());
        } catch (const std::exception &error) {
            std::printf("FAILED %s: %s\n", name.c_str(), error.what());
            failures++;
        }
    }
    return failures != 0;
}
