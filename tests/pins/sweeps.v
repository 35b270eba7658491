// Two pins of an ECP5 without any timing. What a pin receives depends only on the step that its delay is at.
// sweeps.py writes frames.hex, which has a frame for each search, pin and step.

module sweeps_bench #(parameter SEARCHES = 1, PATIENCE = 1);
  localparam STEPS = 32, TAPS_PER_STEP = 4;

  reg  [511:0] frames [0:SEARCHES*2*STEPS-1];
  reg          clk = 1'b0, rst = 1'b1, request = 1'b0, is_plugged = 1'b1, link_up = 1'b0;
  reg  [3:0]   lane_tx = 4'd0;
  reg  [1:0]   rx_pins;
  wire [3:0]   lane_rx;
  wire [1:0]   tx_pins;
  wire [15:0]  delay, eye_start, eye_width;
  wire         tx_clock_pin, phy_down;

  nvl_pins u_pins (
    .clk(clk), .rst(rst), .rx_clk(), .lane_tx(lane_tx), .lane_rx(lane_rx), .phy_down(phy_down),
    .rx_reset_req(request), .link_up(link_up), .tx_pins(tx_pins), .tx_clock_pin(tx_clock_pin),
    .rx_pins(rx_pins), .rx_clock_pin(clk && is_plugged),
    .rx_delay(delay), .rx_eye_start(eye_start), .rx_eye_width(eye_width)
  );
  wire [7:0] tap0 = u_pins.u_rx0.u_delay.tap, tap1 = u_pins.u_rx1.u_delay.tap;

  // The words of the last three clocks, the newest lowest.
  reg [11:0] sent, received;
  reg [8:0]  place = 9'd0;
  integer    search = 0, seed = 1;

  task expect_upright(input [2:0] pins);
    if (!phy_down && is_plugged && {tx_clock_pin, tx_pins, lane_rx} !== {pins, received[11:8]})
      $display("fault: a word changes between the pins and the link");
  endtask

  task clock;
    begin
      lane_tx = $random(seed);
      sent = {sent[7:0], lane_tx};
      received = {received[7:0], frames[(2 * search + 1) * STEPS + tap1 / TAPS_PER_STEP][place +: 2],
          frames[2 * search * STEPS + tap0 / TAPS_PER_STEP][place +: 2]};
      place = place + 9'd2;
      rx_pins = {received[2], received[0]};
      #1 clk = 1'b1;
      #1 rx_pins = {received[3], received[1]};
      expect_upright({1'b1, sent[6], sent[4]});
      #1 clk = 1'b0;
      #1 expect_upright({1'b0, sent[7], sent[5]});
    end
  endtask

  task await_down(input level, output integer clocks);
    for (clocks = 0; phy_down !== level && clocks < PATIENCE; clocks = clocks + 1) clock;
  endtask

  integer     to_rise = 0, to_fall, rested;
  reg  [47:0] findings;
  wire        lacks_eye = eye_width[15:8] == 8'd0 || eye_width[7:0] == 8'd0;

  // The first search follows the reset. Then requests and stops of the clock take turns. While a pin
  // has no eye, the link's going down takes the place of a request. Otherwise that must start no search.
  initial begin
    $readmemh("frames.hex", frames);
    repeat (16) clock;
    rst = 1'b0;
    for (search = 0; search < SEARCHES; search = search + 1) begin
      if (search > 0) begin
        {request, is_plugged} = {search[0] && !link_up, search[0]};
        link_up = 1'b0;
        await_down(1'b1, to_rise);
        {request, is_plugged} = 2'b01;
      end
      await_down(1'b0, to_fall);
      findings = {delay, eye_start, eye_width};
      for (rested = 0; rested < 64; rested = rested + 1) begin
        link_up = lacks_eye ? !search[0] : rested < 32;
        clock;
        if (phy_down || findings !== {delay, eye_start, eye_width}) $display("fault: the result does not stand");
        if (u_pins.u_rx0.u_delay.MOVE || u_pins.u_rx1.u_delay.MOVE) $display("fault: a delay is not at rest");
      end
      $display("%0d %0d %0d %0d %0d", to_rise, to_fall, delay, eye_start, eye_width, " %0d", {tap1, tap0});
    end
    $finish;
  end
endmodule
