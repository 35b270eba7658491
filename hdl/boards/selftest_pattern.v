// An endless series of pseudo-random packets of 1 to 18 beats. Two with one SEED give the same.

`timescale 1ns/1ps
`default_nettype none

module selftest_pattern #(
    parameter [31:0] SEED = 1  // Not 0
) (
    input  wire         clk,
    input  wire         rst,
    input  wire         advance,
    output wire [127:0] data,
    output reg          last
);

    reg [31:0] random_q;
    reg [4:0]  beat_q;

    // Marsaglia's xorshift32.
    wire [31:0] once  = random_q ^ random_q << 13;
    wire [31:0] twice = once ^ once >> 17;

    always @(posedge clk)
        if (rst) begin
            random_q <= SEED;
            beat_q   <= 5'd0;
            last     <= 1'b0;
        end else if (advance) begin
            random_q <= twice ^ twice << 5;
            beat_q   <= last ? 5'd0 : beat_q + 5'd1;
            last     <= random_q[3:0] == 4'd0 || !last && beat_q == 5'd16;
        end

    assign data = {random_q, random_q[6:0], random_q[31:7], ~random_q, random_q[18:0], random_q[31:19]};

endmodule

`default_nettype wire
