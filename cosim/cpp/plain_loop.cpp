#include "plain_loop.h"

#include "Vtop.h"
#include "verilated.h"

namespace {

constexpr unsigned BEATS_A_PACKET = 17;
constexpr unsigned RESET_CLOCKS = 32;

struct End {
    VerilatedContext context;
    std::unique_ptr<Vtop> link;
    unsigned beat = 0;
    uint64_t noise;

    explicit End(uint64_t seed) : noise(seed) {
        context.threads(1);
        context.commandArgsAdd(0, nullptr);  // Without any call, $test$plusargs is an error.
        link = std::make_unique<Vtop>(&context, "top");
        link->s_axis_vc0_tvalid = link->m_axis_vc0_tready = 1;
    }

    ~End() { Verilated::threadContextp(&context); }

    // Returns whether the sink takes a beat.
    bool clock() {
        link->clk = link->rx_clk = 0;
        link->eval();
        const bool sent = link->s_axis_vc0_tready, received = link->m_axis_vc0_tvalid;
        link->clk = link->rx_clk = 1;
        link->eval();
        if (sent) offer_next_beat();
        return received;
    }

    void offer_next_beat() {
        for (unsigned word = 0; word < 4; word++) {
            noise = noise * 6364136223846793005u + 1;
            link->s_axis_vc0_tdata[word] = noise >> 32;
        }
        beat = (beat + 1) % BEATS_A_PACKET;
        link->s_axis_vc0_tlast = beat == BEATS_A_PACKET - 1;
    }
};

class Pair final : public nvl::PlainLoop {
public:
    Pair() {
        a.link->rst = b.link->rst = 1;
        run(RESET_CLOCKS);
        a.link->rst = b.link->rst = 0;
    }

    uint64_t run(uint64_t clocks) override {
        uint64_t beats = 0;
        while (clocks--) {
            a.link->lane_rx = b.link->lane_tx;
            b.link->lane_rx = a.link->lane_tx;
            beats += a.clock() + b.clock();
        }
        return beats;
    }

private:
    End a{1}, b{2};
};

}  // namespace

std::unique_ptr<nvl::PlainLoop> nvl::new_plain_loop() { return std::make_unique<Pair>(); }
