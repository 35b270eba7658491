// An example of a design around nvl_axi. Put one on each of two boards, and each can post messages of
// 64 bytes into the other's memory, with no processor and no register set-up.
//
// The last eight messages stay readable: message n is at words 4 * (n mod 8) and up.

`timescale 1ns/1ps
`default_nettype none

module mailbox (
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
  output wire [127:0] read_data
);

  mailbox_core u_core (
    .clk(clk), .rst(rst),
    .rx_clk(rx_clk), .lane_rx(lane_rx), .lane_tx(lane_tx), .link_up(link_up),
    .message(message), .message_valid(message_valid), .message_ready(message_ready), .failed(failed),
    .received(received), .read_word(read_word), .read_data(read_data),

    // The side channel and the management port are not needed here.
    .side_in_tdata(128'd0), .side_in_tlast(1'b0), .side_in_tvalid(1'b0), .side_in_tready(),
    .side_out_tdata(), .side_out_tlast(), .side_out_tvalid(), .side_out_tready(1'b0),
    .regs_awaddr(12'd0), .regs_awvalid(1'b0), .regs_awready(),
    .regs_wdata(32'd0), .regs_wstrb(4'd0), .regs_wvalid(1'b0), .regs_wready(),
    .regs_bresp(), .regs_bvalid(), .regs_bready(1'b0),
    .regs_araddr(12'd0), .regs_arvalid(1'b0), .regs_arready(),
    .regs_rdata(), .regs_rresp(), .regs_rvalid(), .regs_rready(1'b0)
  );

endmodule

`default_nettype wire
