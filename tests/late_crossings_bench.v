// Feeds a synchroniser a Gray count that takes two steps in some clocks, under NVL_LATE_CROSSINGS.
// What comes out may lack the last step, and must never mix two.

`timescale 1ns/1ps

module late_crossings_bench;

  reg        clk = 1'b0;
  reg  [3:0] count = 4'd0, once = 4'd0, twice = 4'd0;
  wire [3:0] out;
  integer    clock, late = 0, wrong = 0;

  function [3:0] gray(input [3:0] binary);
    gray = binary ^ (binary >> 1);
  endfunction

  nvl_synchroniser_4 u_synchroniser (.clk(clk), .in(gray(count)), .out(out));

  initial begin
    for (clock = 0; clock < 1000; clock = clock + 1) begin
      #1 clk = 1'b0;
      #1 count = count + 4'd1;
      #1 if (clock % 3 == 0) count = count + 4'd1;
      #1 {clk, twice, once} = {1'b1, once, count};
      #1 if (clock > 4 && out !== gray(twice)) begin
        if (out === gray(twice - 4'd1)) late = late + 1;
        else wrong = wrong + 1;
      end
    end
    $display("%0d late, %0d wrong", late, wrong);
  end

endmodule
