// A design for tests/test_mutation.py. Each `tap` is a wire that a test can put a fault on.

module t_tap (input wire a, output wire y);
  assign y = a;
endmodule

module t_block_ram (input wire clk, write, input wire [5:0] to, from, input wire [1:0] d, output reg [1:0] q);
  reg [1:0] words [0:63];

  always @(posedge clk) begin
    if (write) words[to] <= d;
    q <= words[from];
  end
endmodule

module t_digit (input wire clk, rst, input wire [1:0] limit, output wire is_high);
  reg [1:0] count;

  always @(posedge clk) count <= rst || count == limit ? 2'd0 : count + 2'd1;
  t_tap above_limit (.a(count[1]), .y(is_high));
endmodule

// Only one of its two instances never counts to 2.
module t_twin (input wire clk, rst, input wire [1:0] limit, output wire is_high);
  reg [1:0] count;

  always @(posedge clk) count <= rst || count == limit ? 2'd0 : count + 2'd1;
  t_tap above_one_limit (.a(count[1]), .y(is_high));
endmodule

module t_top (
  input  wire        clk, other_clk, rst, go, x,
  input  wire [5:0]  to, from,
  output wire [14:0] out,
  output wire [2:0]  m_axis_tdata,
  output wire        m_axis_tvalid
);
  reg [3:0]  decade;
  reg [19:0] age;
  always @(posedge clk) decade <= rst || decade == 4'd9 ? 4'd0 : decade + {3'd0, go};
  always @(posedge clk) age <= rst ? 20'd0 : age + 20'd1;
  t_tap count_of_twelve (.a(decade == 4'd12), .y(out[0]));
  t_tap count_of_nine (.a(decade == 4'd9), .y(out[1]));
  t_tap count_of_a_million (.a(&age), .y(out[2]));

  // To invert bit 8 at each of 16 counts in a row changes the counts, but not when the last comes.
  reg  [11:0] turns, skips;
  wire        swaps, jumps;
  t_tap count_in_another_order (.a(1'b0), .y(swaps));
  t_tap count_that_skips (.a(1'b0), .y(jumps));
  always @(posedge clk) turns <= rst ? 12'd0 : turns + {11'd0, !turns[11]} ^ {swaps && turns[5:4] == 2'd1, 8'd0};
  always @(posedge clk) skips <= rst ? 12'd0 : skips + {11'd0, !skips[11]} ^ {jumps && skips == 12'd1536, 8'd0};
  assign out[14:13] = {turns[11], skips[11]};

  t_digit digit (.clk(clk), .rst(rst), .limit(2'd1), .is_high(out[3]));
  t_twin low_twin (.clk(clk), .rst(rst), .limit(2'd1), .is_high(out[4]));
  t_twin high_twin (.clk(clk), .rst(rst), .limit(2'd2), .is_high(out[5]));

  reg [1:0] valid, data;
  wire      idle_level;
  t_tap data_without_valid (.a(1'b0), .y(idle_level));
  always @(posedge clk) {valid, data} <= {valid[0], go && !rst, data[0], go ? x : idle_level};
  assign out[6] = valid[1] && data[1];

  wire [2:0] filler;
  t_tap payload_without_valid (.a(1'b0), .y(filler[0]));
  t_tap payload_with_valid (.a(1'b0), .y(filler[1]));
  t_tap payload_on_a_plain_port (.a(1'b0), .y(filler[2]));
  assign m_axis_tvalid = go;
  assign m_axis_tdata = go ? {x, filler[1], x} : {filler[2], x, filler[0]};
  assign out[12] = m_axis_tdata[2];

  // Zero is where each of these would stay, so a proof must not take it for their start.
  reg  unreset, cleared;
  wire clear;
  always @(posedge clk) {unreset, cleared} <= {unreset && go, cleared && !clear};
  t_tap contents_at_power_up (.a(unreset), .y(out[7]));
  t_tap lost_reset (.a(rst), .y(clear));
  assign out[8] = cleared;

  reg  near, far, sampled;
  wire sample_clk;
  always @(posedge clk) near <= x && !rst;
  always @(posedge other_clk) far <= x && !rst;
  always @(posedge sample_clk) sampled <= x;
  t_tap clocks_apart (.a(near != far), .y(out[9]));
  t_tap other_edge (.a(clk), .y(sample_clk));
  assign out[10] = sampled;

  wire [1:0] stored, word;
  wire       write, to_0, from_0;
  t_tap ram_bit_that_is_read (.a(x), .y(stored[0]));
  t_tap ram_bit_that_is_unread (.a(x), .y(stored[1]));
  t_tap ram_write (.a(go), .y(write));
  t_tap ram_write_address (.a(to[0]), .y(to_0));
  t_tap ram_read_address (.a(from[0]), .y(from_0));
  t_block_ram ram (.clk(clk), .write(write), .to({to[5:1], to_0}), .from({from[5:1], from_0}), .d(stored), .q(word));
  assign out[11] = word[0];
endmodule
