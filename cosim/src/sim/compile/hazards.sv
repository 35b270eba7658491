// The bodies of the wrappers that hazards.rs puts round synchronisers, reset bridges and block RAMs.
// verilator coverage_off
`timescale 1ns/1ps

// Random bits that the seed decides. Those of $urandom would depend on other threads too.
`define COSIM_NOISE(wanted) \
  reg [63:0] noise; \
  initial noise = {$urandom, $urandom} | 64'd1; \
  always @(posedge clk) if (wanted) noise <= (noise ^ noise << 7) ^ (noise ^ noise << 7) >> 9;

`define COSIM_NOISE_FOR(signal) $bits(signal)'({($bits(signal) + 63) / 64{noise}})

// Verilog that makes itself late needs no help.
`ifdef PREFIX_LATE_CROSSINGS
`define COSIM_LATE 1'b0
`else
`define COSIM_LATE $test$plusargs("PLUSARG")
`endif

// Each of the `recent` bits that has changed since the last clock may miss this one.
`define COSIM_LATE_BITS(bare, recent) \
  reg late; \
  initial late = `COSIM_LATE; \
  `COSIM_NOISE(late) \
  reg [$bits(in)-1:0] earlier; \
  always @(posedge clk) earlier <= in; \
  bare u_bare (.in(late ? in ^ (in ^ earlier) & recent & `COSIM_NOISE_FOR(in) : in), .*);

`define COSIM_SYNCHRONISER(bare) `COSIM_LATE_BITS(bare, '1)

// A pointer may take two steps in one period of `clk`, and only the second can be late.
`define COSIM_POINTER(bare) \
  reg [$bits(in)-1:0] step_before; \
  reg was_reset = 0, running = 0; \
  string complaint; \
  always @(posedge source_clk) begin \
    step_before <= in; \
    was_reset <= was_reset || source_rst; \
    running <= was_reset && !source_rst; \
    if (running && !source_rst && !$onehot0(in ^ step_before)) begin \
      $sformat(complaint, "the pointer into %m went from %b to %b, but only one bit may change at a time", step_before, in); \
      $c("vl_fatal(nullptr, 0, nullptr, ", complaint, ".c_str());"); \
    end \
  end \
  `COSIM_LATE_BITS(bare, (in ^ step_before))

// A count is reset outside its crossing, so it may jump, but only to zero.
`define COSIM_COUNT(bare) \
  wire source_rst = in == 0; \
  `COSIM_POINTER(bare)

// A request that is high from power-up sets real flip-flops, but has no edge to wake simulated ones.
`define COSIM_RESET_BRIDGE(bare) \
  reg risen = 0; \
  always @* risen = request; \
  bare u_bare (.request(risen), .*);

// A read of the word that is being written gives neither the old value nor the new.
`define COSIM_BLOCK_RAM(bare) \
  wire collides = read && write && read_address == write_address; \
  `COSIM_NOISE(collides) \
  reg collided = 0; \
  always @(posedge clk) if (read) collided <= collides; \
  wire [$bits(read_data)-1:0] stored; \
  bare u_bare (.read_data(stored), .*); \
  assign read_data = collided ? `COSIM_NOISE_FOR(read_data) : stored;

