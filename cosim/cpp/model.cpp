// Implements nvl::Instance for the model `Vtop`, whose ports are listed in the generated ports.h.
#include <cstring>
#include <memory>
#include <stdexcept>
#include <type_traits>

#include "Vtop.h"
#include "Vtop___024root.h"
#include "instance.h"
#include "ports.h"
#include "verilated.h"
#if VM_TRACE
#include "verilated_fst_c.h"
#endif
#if VM_COVERAGE
#include "verilated_cov.h"
#endif

// Verilator would end the process, and every other scenario with it.
void vl_fatal(const char* file, int line, const char*, const char* message) {
    const std::string place = file && *file ? std::string(file) + ":" + std::to_string(line) + ": " : "";
    throw std::runtime_error(place + message);
}

void vl_finish(const char* file, int line, const char* scope) { vl_fatal(file, line, scope, "$finish"); }

namespace {

// A port is written in one store, as a load that is wider than the store before it stalls the processor.
template <typename Value>
void sample(void* port, const Value& value) {
    if constexpr (std::is_integral_v<Value>) {
        const uint64_t __attribute__((vector_size(16))) word = {value, 0};
        std::memcpy(port, &word, sizeof word);
    } else {
        std::memcpy(port, &value, sizeof value);
    }
}

class Simulation final : public nvl::Instance {
public:
    ~Simulation() override {
        Verilated::threadContextp(&context);
#if VM_TRACE
        wave.close();
#endif
#if VM_COVERAGE
        if (top && !coverage_path.empty()) context.coveragep()->write(coverage_path.c_str());
#endif
    }

    void add_plusarg(const std::string& argument) override {
        const char* arguments[] = {argument.c_str()};
        context.commandArgsAdd(1, arguments);
    }

    void start(int32_t contents, int32_t seed, const std::string& wave_path, const std::string& coverage) override {
        Verilated::threadContextp(&context);
        context.threads(1);
        context.randReset(contents > 0 ? 2 : -contents);
        context.randSeed(contents > 0 ? contents : seed);
        context.traceEverOn(VM_TRACE);
        context.commandArgsAdd(0, nullptr);  // Without any call, $test$plusargs is an error.
        top = std::make_unique<Vtop>(&context, "top");
        context.randSeed(seed);
        coverage_path = coverage;
        if (wave_path.empty()) return;
#if VM_TRACE
        top->trace(&wave, 99);
        wave.open(wave_path.c_str());
#endif
    }

    void eval(uint8_t* bytes, uint64_t picoseconds) override {
        nvl_ports& ports = *reinterpret_cast<nvl_ports*>(bytes);
        // The ports of `top` are references to these.
        auto& model = *top->rootp;
        Verilated::threadContextp(&context);
        context.time(picoseconds);
#define APPLY(port) std::memcpy(&model.port, &ports.port, sizeof model.port);
        NVL_INPUTS(APPLY)
        top->eval();
#define SAMPLE(port) sample(&ports.port, model.port);
        NVL_OUTPUTS(SAMPLE)
#if VM_TRACE
        if (wave.isOpen()) wave.dump(picoseconds);
#endif
    }

private:
    VerilatedContext context;
    std::unique_ptr<Vtop> top;
    std::string coverage_path;
#if VM_TRACE
    VerilatedFstC wave;
#endif
};

}  // namespace

extern "C" __attribute__((visibility("default"))) nvl::Instance* nvl_new_instance() { return new Simulation; }
