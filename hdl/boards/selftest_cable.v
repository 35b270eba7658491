// A bad cable of eight 16-bit lanes: 112 bits of skew, swapped pairs, lanes in reverse order, and
// a bit error every 1,024 clocks, on each lane in turn.
//
// Latency: 1 clock, and the lane's skew.

`timescale 1ns/1ps
`default_nettype none

module selftest_cable #(
    parameter [7:0] INVERTED = 0,
    parameter       REVERSED = 0,
    parameter [9:0] ERROR_AT = 0  // Which of the 1,024 clocks
) (
    input  wire         clk,
    input  wire         rst,
    input  wire [127:0] near,
    output wire [127:0] far,
    output wire         blink  // Changes once in 32,768 errors
);

    localparam [63:0] SKEW_BITS = {8'd71, 8'd5, 8'd112, 8'd38, 8'd93, 8'd0, 8'd19, 8'd60};

    reg [25:0] clocks_q;
    always @(posedge clk) clocks_q <= rst ? 26'd0 : clocks_q + 26'd1;
    assign blink = clocks_q[25];

    genvar lane;
    generate
        for (lane = 0; lane < 8; lane = lane + 1) begin : lanes
            localparam       SKEW     = SKEW_BITS[8*lane +: 8];
            localparam       FAR_LANE = REVERSED ? 7 - lane : lane;
            localparam [2:0] TURN     = lane;

            // Bit 0 is first on the wire, so new words enter at the top.
            reg  [127:0] line_q;
            wire         error = clocks_q[12:0] == {TURN, ERROR_AT};
            wire [15:0]  word  = near[16*lane +: 16] ^ {16{INVERTED[lane]}} ^ {15'd0, error} << lane;
            always @(posedge clk) line_q <= {word, line_q[127:16]};

            assign far[16*FAR_LANE +: 16] = line_q[112 - SKEW +: 16];
        end
    endgenerate

endmodule

`default_nettype wire
