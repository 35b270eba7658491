// One end of the self-test: a default nvl_link, traffic and its checker on each VC, and the cable
// that leaves it.
//
// Clocks: cable_in is on cable_clk, `running` and `corrupt` on none, and the rest on clk.

`timescale 1ns/1ps
`default_nettype none

module selftest_end #(
    parameter [15:0] SEND_SEED   = 1,
    parameter [15:0] EXPECT_SEED = 1,  // The partner's SEND_SEED
    parameter [7:0]  INVERTED    = 0,
    parameter        REVERSED    = 0,
    parameter [9:0]  ERROR_AT    = 0
) (
    input  wire         clk,
    input  wire         running,  // Low resets this end
    input  wire         corrupt,  // Plants a failure in what this end sends
    output wire [127:0] cable_out,
    input  wire         cable_clk,
    input  wire [127:0] cable_in,
    output wire         link_up,
    output reg          passing,
    output reg          failed,
    output wire         blink
);

    localparam VCS = 4;

    // The link needs 16 clocks of reset.
    reg [19:0] running_q;
    reg [1:0]  corrupt_q;
    reg        rst;
    always @(posedge clk or negedge running)
        if (!running) running_q <= 20'd0;
        else running_q <= {running_q[18:0], 1'b1};
    always @(posedge clk) begin
        rst       <= !running_q[19];
        corrupt_q <= {corrupt_q[0], corrupt};
    end

    wire [127:0]   tx_data [0:VCS-1];
    wire [127:0]   rx_data [0:VCS-1];
    wire [VCS-1:0] tx_last, tx_ready, rx_last, rx_valid, rx_ready, vc_passing, vc_failed;

    genvar vc;
    generate
        for (vc = 0; vc < VCS; vc = vc + 1) begin : traffic
            localparam [15:0] VC = vc;
            wire [127:0] data;

            selftest_pattern #(.SEED({SEND_SEED, VC})) source (
                .clk(clk), .rst(rst), .advance(tx_ready[vc]), .data(data), .last(tx_last[vc])
            );
            assign tx_data[vc] = {data[127] ^ corrupt_q[1], data[126:0]};

            selftest_checker #(.SEED({EXPECT_SEED, VC})) sink (
                .clk(clk), .rst(rst),
                .data(rx_data[vc]), .last(rx_last[vc]), .valid(rx_valid[vc]), .ready(rx_ready[vc]),
                .passing(vc_passing[vc]), .failed(vc_failed[vc])
            );
        end
    endgenerate

    always @(posedge clk) begin
        passing <= &vc_passing;
        failed  <= |vc_failed;
    end

    wire [127:0] lane_tx;

    nvl_link link (
        .clk(clk), .rst(rst), .rx_clk(cable_clk), .lane_tx(lane_tx), .lane_rx(cable_in),
        .phy_down(1'b0), .rx_reset_req(), .link_up(link_up), .peer_reset(), .irq(),

        .s_axis_vc0_tdata(tx_data[0]), .s_axis_vc0_tlast(tx_last[0]),
        .s_axis_vc0_tvalid(!rst), .s_axis_vc0_tready(tx_ready[0]),
        .m_axis_vc0_tdata(rx_data[0]), .m_axis_vc0_tlast(rx_last[0]),
        .m_axis_vc0_tvalid(rx_valid[0]), .m_axis_vc0_tready(rx_ready[0]),

        .s_axis_vc1_tdata(tx_data[1]), .s_axis_vc1_tlast(tx_last[1]),
        .s_axis_vc1_tvalid(!rst), .s_axis_vc1_tready(tx_ready[1]),
        .m_axis_vc1_tdata(rx_data[1]), .m_axis_vc1_tlast(rx_last[1]),
        .m_axis_vc1_tvalid(rx_valid[1]), .m_axis_vc1_tready(rx_ready[1]),

        .s_axis_vc2_tdata(tx_data[2]), .s_axis_vc2_tlast(tx_last[2]),
        .s_axis_vc2_tvalid(!rst), .s_axis_vc2_tready(tx_ready[2]),
        .m_axis_vc2_tdata(rx_data[2]), .m_axis_vc2_tlast(rx_last[2]),
        .m_axis_vc2_tvalid(rx_valid[2]), .m_axis_vc2_tready(rx_ready[2]),

        .s_axis_vc3_tdata(tx_data[3]), .s_axis_vc3_tlast(tx_last[3]),
        .s_axis_vc3_tvalid(!rst), .s_axis_vc3_tready(tx_ready[3]),
        .m_axis_vc3_tdata(rx_data[3]), .m_axis_vc3_tlast(rx_last[3]),
        .m_axis_vc3_tvalid(rx_valid[3]), .m_axis_vc3_tready(rx_ready[3]),

        // The link trains and runs without management.
        .s_axil_awaddr(12'd0), .s_axil_awprot(3'd0), .s_axil_awvalid(1'b0), .s_axil_awready(),
        .s_axil_wdata(32'd0), .s_axil_wstrb(4'd0), .s_axil_wvalid(1'b0), .s_axil_wready(),
        .s_axil_bresp(), .s_axil_bvalid(), .s_axil_bready(1'b0),
        .s_axil_araddr(12'd0), .s_axil_arprot(3'd0), .s_axil_arvalid(1'b0), .s_axil_arready(),
        .s_axil_rdata(), .s_axil_rresp(), .s_axil_rvalid(), .s_axil_rready(1'b0)
    );

    selftest_cable #(.INVERTED(INVERTED), .REVERSED(REVERSED), .ERROR_AT(ERROR_AT)) cable (
        .clk(clk), .rst(rst), .near(lane_tx), .far(cable_out), .blink(blink)
    );

endmodule

`default_nettype wire
