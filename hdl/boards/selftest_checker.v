// Checks one VC against selftest_pattern, and stalls it for 32 clocks in every 256.
//
// It passes after 16 right packets. A wrong beat, or 32,768 clocks without a packet, fails it until
// the next reset.

`timescale 1ns/1ps
`default_nettype none

module selftest_checker #(
    parameter [31:0] SEED = 1
) (
    input  wire         clk,
    input  wire         rst,
    input  wire [127:0] data,
    input  wire         last,
    input  wire         valid,
    output reg          ready,
    output wire         passing,
    output reg          failed
);

    reg [127:0] data_q;
    reg         last_q, taken_q, first_q;
    reg [2:0]   wrong_q;
    reg [4:0]   packets_q;
    reg [7:0]   clocks_q;
    reg [15:0]  waited_q;

    wire [127:0] expected;
    wire         expected_last;

    selftest_pattern #(.SEED(SEED)) pattern (
        .clk(clk), .rst(rst), .advance(taken_q), .data(expected), .last(expected_last)
    );

    wire packet_ends = taken_q && last_q;

    always @(posedge clk) begin
        data_q   <= data;
        last_q   <= last;
        taken_q  <= valid && ready;
        clocks_q <= clocks_q + 8'd1;
        ready    <= clocks_q[7:5] != 3'd0;
        waited_q <= packet_ends ? 16'd0 : waited_q + 16'd1;
        if (taken_q) first_q <= last_q;
        if (packet_ends && !packets_q[4]) packets_q <= packets_q + 5'd1;

        // The low 56 bits of a first beat belong to the link.
        wrong_q <= {3{taken_q}} & {
            data_q[127:56] != expected[127:56],
            data_q[55:0] != expected[55:0] && !first_q,
            last_q != expected_last
        };
        failed <= failed || wrong_q != 3'd0 || waited_q[15];

        if (rst) begin
            {ready, failed, taken_q, wrong_q, packets_q, clocks_q, waited_q} <= 35'd0;
            first_q <= 1'b1;
        end
    end

    assign passing = packets_q[4] && !failed;

endmodule

`default_nettype wire
