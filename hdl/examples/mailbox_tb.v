// Two mailboxes on their own clocks post messages to each other, and each checks what it receives.
// From the top of the repository:
//
//   iverilog -g2005 -y hdl/generated -o mailbox.vvp hdl/examples/*.v && vvp mailbox.vvp

`timescale 1ns/1ps
`default_nettype none

module mailbox_tb;

  localparam MESSAGES = 10;

  function [127:0] word_of(input integer board, input integer message, input integer word);
    word_of = {board, message, word, 32'hC0FFEE};
  endfunction

  reg          rst = 1'b1;
  wire [1:0]   clocks, finished;
  wire [255:0] lanes;

  genvar board;
  generate
    for (board = 0; board < 2; board = board + 1) begin : boards
      reg          clk = 1'b0;
      reg  [31:0]  sent = 0, words_checked = 0;
      wire [31:0]  received;
      wire [127:0] read_data;
      wire         message_ready, failed;

      always #(2.5 + 0.001 * board) clk = !clk;
      assign clocks[board]   = clk;
      assign finished[board] = sent == MESSAGES && words_checked == 4 * MESSAGES;

      mailbox u_mailbox (
        .clk(clk), .rst(rst), .link_up(),
        .rx_clk(clocks[1 - board]), .lane_rx(lanes[128 * (1 - board) +: 128]), .lane_tx(lanes[128 * board +: 128]),
        .message({word_of(board, sent, 3), word_of(board, sent, 2), word_of(board, sent, 1), word_of(board, sent, 0)}),
        .message_valid(!rst && sent < MESSAGES), .message_ready(message_ready), .failed(failed),
        .received(received), .read_word(words_checked[4:0]), .read_data(read_data)
      );

      always @(posedge clk) if (!rst) begin
        if (message_ready) sent <= sent + 1;
        if (failed !== 1'b0) begin
          $display("FAIL: an access of board %0d had an error", board);
          $finish;
        end
        if (words_checked < 4 * received) begin
          if (read_data !== word_of(1 - board, words_checked / 4, words_checked % 4)) begin
            $display("FAIL: board %0d has %h in word %0d", board, read_data, words_checked);
            $finish;
          end
          words_checked <= words_checked + 1;
        end
      end
    end
  endgenerate

  initial begin
    #101 rst = 1'b0;
    wait (&finished) $display("PASS: %0d messages each way", MESSAGES);
    $finish;
  end

  initial begin
    #50000 $display("FAIL: not finished after 10000 clocks");
    $finish;
  end

endmodule

`default_nettype wire
