// nvl_pins, with a link and its packets, or else with a source of training frames, which is faster to simulate.
// pins.vh and link.vh are the instances.

`timescale 1ps/1ps

module pin_board #(parameter NUMBER = 0) (
  input  wire              half_rate, quarter, rst, request, claims_up, sends_noise,
  input  wire [31:0]       packets,
  output wire [`LANES:0]   sent,
  input  wire [`LANES:0]   received,
  output wire              phy_down, link_up, has_all
);
  wire [`LANES*`BITS-1:0] lane_tx;
  wire                    clk, tx_clk, rx_reset_req;
  reg                     reset = 1'b1;

  always @(posedge clk) reset <= rst;

  `include "pins.vh"
  assign sent = {u_pins_tx_clock_pin, u_pins_tx_pins}, phy_down = u_pins_phy_down;

`ifdef GEARED
  reg free_clk = 1'b0;
  always #(3 * `BIT_PS + 101) free_clk = !free_clk;
  assign clk = free_clk, tx_clk = u_pins_tx_clk;
`else
  assign clk = half_rate, tx_clk = half_rate;
`endif

`ifdef NEGATIVE_OUTPUTS
  always @(sent) #1 if (!reset && ^sent !== 1'bx && {u_pins_tx_clock_pin_n, u_pins_tx_pins_n} !== ~sent)
    $display("fault: a pair's pins are not opposite");
`endif

`ifdef SEARCHES
  always @(pins_bench.report) $display("findings %h %h %h", u_pins_rx_delay, u_pins_rx_eye_start, u_pins_rx_eye_width);
`endif

`ifdef LINK
  // Packets of one flit, each with its number.
  integer     wanted = 0, offered = 0, arrived = 0;
  wire        offers = offered < wanted;
  wire [71:0] user_bits = {3{offered[23:0]}};

  `include "link.vh"
  assign lane_tx = u_link_lane_tx, link_up = u_link_link_up, rx_reset_req = u_link_rx_reset_req | request;
  assign has_all = arrived == packets;

  always @(posedge clk) if (!reset) begin
    // The steps may change `packets` at an edge of the clock, where it would race through the link's logic.
    wanted <= packets;
    if (offers && u_link_s_axis_vc0_tready) offered <= offered + 1;
    if (u_link_m_axis_vc0_tvalid) begin
      if (u_link_m_axis_vc0_tdata[127:56] !== {3{arrived[23:0]}}) $display("fault: packet %0d is wrong", arrived);
      arrived <= arrived + 1;
    end
  end
`else
  // A mark and 31 random symbols, or noise.
  localparam FRAME_BITS = 32 * `LANE_WIDTH;
  reg [`LANE_WIDTH-1:0] word;
  integer               bits_sent = 0, seed = NUMBER;

  always @(posedge tx_clk) begin
    if (bits_sent % `LANE_WIDTH != 0) word <= word >> `BITS;
    else if (sends_noise) word <= {$random(seed), $random(seed)};
    else if (bits_sent % FRAME_BITS == 0) word <= 64'hAAAA_AAAA_AAAA_60DE;
    else word <= $random(seed) < 0 ? {32{2'b10}} : {32{2'b01}};
    bits_sent <= bits_sent + `BITS;
  end
  assign lane_tx = {`LANES{word[`BITS-1:0]}}, link_up = claims_up, rx_reset_req = request, has_all = 1'b0;
`endif
endmodule
