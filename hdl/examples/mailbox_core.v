// The mailbox (see mailbox.v) with two more ports: a side channel for packets, and the link's registers.

`timescale 1ns/1ps
`default_nettype none

module mailbox_core (
  input  wire         clk,
  input  wire         rst,
  // To the transceivers
  input  wire         rx_clk,
  input  wire [127:0] lane_rx,
  output wire [127:0] lane_tx,
  output wire         link_up,
  // Sending
  input  wire [511:0] message,
  input  wire         message_valid,
  output wire         message_ready,  // high once the message has been delivered, or has failed
  output wire         failed,         // some access has had an error since the reset
  // Receiving
  output wire [31:0]  received,       // messages so far
  input  wire [4:0]   read_word,
  output wire [127:0] read_data,
  // Packets on VC 2, as AXI4-Stream
  input  wire [127:0] side_in_tdata,
  input  wire         side_in_tlast,
  input  wire         side_in_tvalid,
  output wire         side_in_tready,
  output wire [127:0] side_out_tdata,
  output wire         side_out_tlast,
  output wire         side_out_tvalid,
  input  wire         side_out_tready,
  // The registers, as AXI4-Lite
  input  wire [11:0]  regs_awaddr,
  input  wire         regs_awvalid,
  output wire         regs_awready,
  input  wire [31:0]  regs_wdata,
  input  wire [3:0]   regs_wstrb,
  input  wire         regs_wvalid,
  output wire         regs_wready,
  output wire [1:0]   regs_bresp,
  output wire         regs_bvalid,
  input  wire         regs_bready,
  input  wire [11:0]  regs_araddr,
  input  wire         regs_arvalid,
  output wire         regs_arready,
  output wire [31:0]  regs_rdata,
  output wire [1:0]   regs_rresp,
  output wire         regs_rvalid,
  input  wire         regs_rready
);

  wire [63:0]  out_awaddr, out_buser;
  wire [7:0]   out_awlen;
  wire [2:0]   out_awsize;
  wire [4:0]   out_awuser;
  wire [127:0] out_wdata;
  wire [1:0]   out_bresp;
  wire         out_awvalid, out_awready, out_wlast, out_wvalid, out_wready, out_bvalid;

  mailbox_sender u_sender (
    .clk(clk), .rst(rst),
    .message(message), .message_valid(message_valid), .message_ready(message_ready), .failed(failed),
    .awaddr(out_awaddr), .awlen(out_awlen), .awsize(out_awsize), .awuser(out_awuser),
    .awvalid(out_awvalid), .awready(out_awready),
    .wdata(out_wdata), .wlast(out_wlast), .wvalid(out_wvalid), .wready(out_wready),
    .bresp(out_bresp), .buser(out_buser[31:0]), .bvalid(out_bvalid)
  );

  wire [63:0]  in_awaddr, in_araddr;
  wire [7:0]   in_arlen;
  wire [127:0] in_wdata, in_rdata;
  wire [15:0]  in_wstrb;
  wire         in_awvalid, in_awready, in_wlast, in_wvalid, in_wready, in_bvalid, in_bready;
  wire         in_arvalid, in_arready, in_rlast, in_rvalid, in_rready;

  mailbox_memory u_memory (
    .clk(clk), .rst(rst),
    .received(received), .read_word(read_word), .read_data(read_data),
    .awword(in_awaddr[9:4]), .awvalid(in_awvalid), .awready(in_awready),
    .wdata(in_wdata), .wstrb(in_wstrb), .wlast(in_wlast), .wvalid(in_wvalid), .wready(in_wready),
    .bvalid(in_bvalid), .bready(in_bready),
    .arword(in_araddr[9:4]), .arlen(in_arlen), .arvalid(in_arvalid), .arready(in_arready),
    .rdata(in_rdata), .rlast(in_rlast), .rvalid(in_rvalid), .rready(in_rready)
  );

  nvl_axi u_link (
    .clk(clk), .rst(rst),
    .rx_clk(rx_clk), .lane_rx(lane_rx), .lane_tx(lane_tx), .phy_down(1'b0), .rx_reset_req(),
    .link_up(link_up), .peer_reset(), .irq(),

    // This end's accesses to the partner. AWCACHE[0] makes ordinary writes posted. It never reads.
    .s_axi_awid(8'd0), .s_axi_awaddr(out_awaddr), .s_axi_awlen(out_awlen), .s_axi_awsize(out_awsize),
    .s_axi_awburst(2'b01), .s_axi_awlock(1'b0), .s_axi_awcache(4'b0011), .s_axi_awprot(3'd0),
    .s_axi_awqos(4'd0), .s_axi_awuser(out_awuser), .s_axi_awvalid(out_awvalid), .s_axi_awready(out_awready),
    .s_axi_wdata(out_wdata), .s_axi_wstrb(16'hFFFF), .s_axi_wlast(out_wlast),
    .s_axi_wvalid(out_wvalid), .s_axi_wready(out_wready),
    .s_axi_bid(), .s_axi_bresp(out_bresp), .s_axi_buser(out_buser),
    .s_axi_bvalid(out_bvalid), .s_axi_bready(1'b1),
    .s_axi_arid(8'd0), .s_axi_araddr(64'd0), .s_axi_arlen(8'd0), .s_axi_arsize(3'd0), .s_axi_arburst(2'b01),
    .s_axi_arlock(1'b0), .s_axi_arcache(4'd0), .s_axi_arprot(3'd0), .s_axi_arqos(4'd0),
    .s_axi_arvalid(1'b0), .s_axi_arready(),
    .s_axi_rid(), .s_axi_rdata(), .s_axi_rresp(), .s_axi_rlast(), .s_axi_rvalid(), .s_axi_rready(1'b1),

    // The partner's accesses to this end. They all have ID 0.
    .m_axi_awid(), .m_axi_awaddr(in_awaddr), .m_axi_awlen(), .m_axi_awsize(), .m_axi_awburst(),
    .m_axi_awlock(), .m_axi_awcache(), .m_axi_awprot(), .m_axi_awqos(),
    .m_axi_awvalid(in_awvalid), .m_axi_awready(in_awready),
    .m_axi_wdata(in_wdata), .m_axi_wstrb(in_wstrb), .m_axi_wlast(in_wlast),
    .m_axi_wvalid(in_wvalid), .m_axi_wready(in_wready),
    .m_axi_bid(8'd0), .m_axi_bresp(2'b00), .m_axi_bvalid(in_bvalid), .m_axi_bready(in_bready),
    .m_axi_arid(), .m_axi_araddr(in_araddr), .m_axi_arlen(in_arlen), .m_axi_arsize(), .m_axi_arburst(),
    .m_axi_arlock(), .m_axi_arcache(), .m_axi_arprot(), .m_axi_arqos(),
    .m_axi_arvalid(in_arvalid), .m_axi_arready(in_arready),
    .m_axi_rid(8'd0), .m_axi_rdata(in_rdata), .m_axi_rresp(2'b00), .m_axi_rlast(in_rlast),
    .m_axi_rvalid(in_rvalid), .m_axi_rready(in_rready),

    .s_axis_vc2_tdata(side_in_tdata), .s_axis_vc2_tlast(side_in_tlast),
    .s_axis_vc2_tvalid(side_in_tvalid), .s_axis_vc2_tready(side_in_tready),
    .m_axis_vc2_tdata(side_out_tdata), .m_axis_vc2_tlast(side_out_tlast),
    .m_axis_vc2_tvalid(side_out_tvalid), .m_axis_vc2_tready(side_out_tready),
    .s_axis_vc3_tdata(128'd0), .s_axis_vc3_tlast(1'b0), .s_axis_vc3_tvalid(1'b0), .s_axis_vc3_tready(),
    .m_axis_vc3_tdata(), .m_axis_vc3_tlast(), .m_axis_vc3_tvalid(), .m_axis_vc3_tready(1'b0),

    .s_axil_awaddr(regs_awaddr), .s_axil_awprot(3'd0), .s_axil_awvalid(regs_awvalid), .s_axil_awready(regs_awready),
    .s_axil_wdata(regs_wdata), .s_axil_wstrb(regs_wstrb), .s_axil_wvalid(regs_wvalid), .s_axil_wready(regs_wready),
    .s_axil_bresp(regs_bresp), .s_axil_bvalid(regs_bvalid), .s_axil_bready(regs_bready),
    .s_axil_araddr(regs_araddr), .s_axil_arprot(3'd0), .s_axil_arvalid(regs_arvalid), .s_axil_arready(regs_arready),
    .s_axil_rdata(regs_rdata), .s_axil_rresp(regs_rresp), .s_axil_rvalid(regs_rvalid), .s_axil_rready(regs_rready)
  );

endmodule

`default_nettype wire
