// Runs two SoCs and the cable between them, until both firmwares exit. The argument is a seed.

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>

#include "Vsoc.h"
#include "requests.h"

namespace {

using Femtoseconds = uint64_t;

constexpr Femtoseconds RESET_TIME = 500'000'000;
// Several times what the firmware takes.
constexpr Femtoseconds TIME_LIMIT = 40'000'000'000'000;
constexpr double NOISY_BIT_ERROR_RATE = 5e-5;

struct Clock {
    Femtoseconds period, next;

    bool rises_at(Femtoseconds now) {
        if (next != now) return false;
        next += period;
        return true;
    }
};

// Without delay. It comes back from each pull at another word alignment.
class Cable {
public:
    explicit Cable(unsigned seed) : random_(seed) {}

    bool is_out() const { return state_ == CABLE_OUT; }

    void set(cable state) {
        if (is_out()) slip_ = random_() % 16;
        state_ = state;
    }

    // The two lanes' next words, from the board `from`.
    uint32_t carry(int from, uint32_t words) {
        uint32_t received = 0;
        for (int lane = 0; lane < 2; lane++) {
            uint32_t &history = history_[from][lane];
            history = history >> 16 | words >> 16 * lane << 16;
            received |= (history >> (16 - slip_) & 0xFFFF) << 16 * lane;
        }
        if (state_ == CABLE_NOISY && has_error_(random_)) received ^= 1u << random_() % 32;
        return received;
    }

private:
    std::mt19937 random_;
    std::bernoulli_distribution has_error_{32 * NOISY_BIT_ERROR_RATE};
    cable state_ = CABLE_OUT;
    unsigned slip_ = 0;
    uint32_t history_[2][2] = {};
};

struct Board {
    Vsoc soc;
    Clock system, link;
    std::string line;
    int exit_code = -1;

    Board(VerilatedContext &context, int index, uint32_t khz, Clock link_clock)
        : soc(&context, index ? "B" : "A"), system{1'000'000'000'000u / khz, 1'234'567}, link(link_clock) {
        soc.bench_board = index;
        soc.bench_khz = khz;
    }

    // Nothing acts on a falling edge, so each clock falls with the next edge of any other.
    void step(bool system_rises, bool link_rises, bool rx_rises) {
        if (!(system_rises || link_rises || rx_rises)) return;
        if ((system_rises && soc.sys_clk) || (link_rises && soc.phy_tx_clk) || (rx_rises && soc.phy_rx_clk)) {
            soc.sys_clk = soc.phy_tx_clk = soc.phy_rx_clk = 0;
            soc.eval();
        }
        soc.sys_clk = system_rises;
        soc.phy_tx_clk = link_rises;
        soc.phy_rx_clk = rx_rises;
        soc.eval();
    }

    void serve_request(Cable &wire) {
        int argument = soc.bench_request & 0xFF;
        switch (soc.bench_request >> 8) {
        case REQUEST_PRINT:
            line += char(argument);
            if (argument == '\n') {
                std::printf("%s: %s", soc.name(), line.c_str());
                std::fflush(stdout);
                line.clear();
            }
            break;
        case REQUEST_EXIT: exit_code = argument; break;
        case REQUEST_CABLE: wire.set(cable(argument)); break;
        }
    }
};

}  // namespace

int main(int argc, char **argv) {
    VerilatedContext context;
    Cable wire(argc > 1 ? std::strtoul(argv[1], nullptr, 0) : 1);
    // Each board has its own oscillator for the link: 156.25 MHz, and 100 ppm less.
    Board a(context, 0, 50'000, {6'400'000, 100'000}), b(context, 1, 62'500, {6'400'640, 2'900'000});
    const std::array<Board *, 2> boards{&a, &b};

    for (Femtoseconds now = 0; now < TIME_LIMIT;) {
        now = std::min({a.system.next, a.link.next, b.system.next, b.link.next});
        const bool link_rises[] = {a.link.rises_at(now), b.link.rises_at(now)};
        for (int index : {0, 1})
            if (link_rises[index]) boards[!index]->soc.phy_rx = wire.carry(index, boards[index]->soc.phy_tx);
        for (int index : {0, 1}) {
            Board &board = *boards[index];
            bool system_rises = board.system.rises_at(now);
            board.soc.sys_rst = board.soc.phy_rst = board.soc.phy_down = now < RESET_TIME;
            // The receiver recovers its clock from the partner's signal.
            board.step(system_rises, link_rises[index], link_rises[!index] && !wire.is_out());
            if (system_rises && board.soc.bench_strobe) board.serve_request(wire);
            if (board.exit_code > 0) return EXIT_FAILURE;
        }
        if (a.exit_code == 0 && b.exit_code == 0) {
            std::printf("All checks passed, in %.1f ms of simulated time.\n", now * 1e-12);
            return EXIT_SUCCESS;
        }
    }
    std::printf("error: the firmware hangs: it has not ended after %.0f ms\n", TIME_LIMIT * 1e-12);
    return EXIT_FAILURE;
}
