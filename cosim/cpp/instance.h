// What Rust sees of a Verilated model, whether it is linked in or loaded at run time.
#pragma once
#include <cstdint>
#include <string>

namespace nvl {

class Instance {
public:
    virtual ~Instance() = default;

    // Passes "+argument" to the model's $test$plusargs. Call it before start().
    virtual void add_plusarg(const std::string& argument) = 0;

    // Creates the model. Its registers and RAMs hold zeros if `contents` is 0, ones if it is -1, and
    // otherwise what that seed gives. `seed` is for $urandom. An empty path means no such file.
    virtual void start(int32_t contents, int32_t seed, const std::string& wave, const std::string& coverage) = 0;

    // Applies the inputs in a `struct nvl_ports`, settles the model and fills in the outputs.
    virtual void eval(uint8_t* ports, uint64_t picoseconds) = 0;
};

}  // namespace nvl
