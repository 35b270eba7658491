// Runs the board's top module, prints its LEDs, presses the button and prints them again.

`timescale 1ns/1ps

// Stands in for the ECP5's PLL: two clocks of one frequency, out of phase.
module EHXPLLL #(
    parameter CLKI_DIV = 1, CLKFB_DIV = 1, FEEDBK_PATH = "",
    parameter CLKOP_ENABLE = "", CLKOP_DIV = 1, CLKOP_CPHASE = 0,
    parameter CLKOS_ENABLE = "", CLKOS_DIV = 1, CLKOS_CPHASE = 0
) (
    input wire CLKI, CLKFB, RST, STDBY,
    output reg CLKOP, CLKOS, LOCK
);
    initial {CLKOP, CLKOS, LOCK} = 0;
    always #5 CLKOP = !CLKOP;
    always @(CLKOP) CLKOS <= #4 CLKOP;
    initial #52 LOCK = 1;
endmodule

module selftest_bench;
    reg        button_n = 1;
    wire [7:0] led_n;

    ecp5_evn board (.clk_12mhz(1'b0), .reset_n(1'b1), .button_n(button_n), .led_n(led_n));

    task show_after(input integer clocks);
        begin
            repeat (clocks) @(posedge board.clk_a);
            $display("up %b passing %b failed %b", ~led_n[1:0], ~led_n[3:2], ~led_n[5:4]);
        end
    endtask

    initial begin
        show_after(50);
        show_after(3000);
        button_n = 0;
        show_after(600);
        $finish(0);
    end
endmodule
