// The yardstick for the speed of lockstep: two built-in models, and nothing round them but what they need to be busy.
#pragma once
#include <cstdint>
#include <memory>

namespace nvl {

class PlainLoop {
public:
    virtual ~PlainLoop() = default;

    // Sends 16-flit payloads both ways on VC 0. Returns the beats that the two sinks have taken meanwhile.
    virtual uint64_t run(uint64_t clocks) = 0;
};

// Two links on one clock, just out of reset.
std::unique_ptr<PlainLoop> new_plain_loop();

}  // namespace nvl
