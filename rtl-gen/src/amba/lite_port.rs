//! Turns AXI4-Lite into one register access at a time.

use super::lite::{AxiLite, axi_lite_shape};
use crate::rtl::{Module, Width, concat, mux};

pub(crate) fn axi_lite_port(address_bits: Width) -> Module {
    let m = Module::new(
        format!("axi_lite_port_{address_bits}"),
        "Turns AXI4-Lite into one register access at a time.",
    )
    .latency("2 clocks from a valid address to `start`, and 1 from `done` to the response")
    .duty("Answer each `start` with one `done`, a clock or more later.");
    let bus: AxiLite = m.old_inputs("s_axil", axi_lite_shape(address_bits));
    let done = m.old_input("done", 1);
    let refused = m.old_input("refused", 1).doc("With `done`: answer DECERR");
    let read_data = m.old_input("read_data", 32).doc("With `done`");
    m.unused(concat([bus.awprot, bus.arprot, bus.awaddr, bus.araddr]));

    m.comment(
        "Neither kind starves: each waits for its own last response, and the other goes meanwhile.",
    );
    let [busy, read_valid, write_valid] =
        ["busy", "read_valid", "write_valid"].map(|name| m.reg(name, 1).reset(0));
    let read_wanted = m.wire("read_wanted", bus.arvalid & !read_valid);
    let write_wanted = m.wire("write_wanted", bus.awvalid & bus.wvalid & !write_valid);
    let take_read = m.delay("take_read", !busy & read_wanted).reset(0);
    let take_write = m
        .delay("take_write", !busy & !read_wanted & write_wanted)
        .reset(0);
    m.update(busy)
        .when(done, 0)
        .when(read_wanted | write_wanted, 1);
    let start = m.delay("start", take_read | take_write).reset(0);
    let writing = m.capture("writing", take_read | take_write, take_write);
    let word = m.capture(
        "word",
        take_read | take_write,
        mux(take_write, bus.awaddr.above(2), bus.araddr.above(2)),
    );
    let data = m.capture("data", take_write, bus.wdata);
    let strobes = m.capture("strobes", take_write, bus.wstrb);

    m.comment("Responses");
    m.update(read_valid)
        .when(done & !writing, 1)
        .when(bus.rready, 0);
    m.update(write_valid)
        .when(done & writing, 1)
        .when(bus.bready, 0);
    let result = m.capture("result", done & !writing, read_data).reset(0);
    let read_refused = m.capture("read_refused", done & !writing, refused).reset(0);
    let write_refused = m.capture("write_refused", done & writing, refused).reset(0);

    m.assign(bus.awready, take_write);
    m.assign(bus.wready, take_write);
    m.assign(bus.bvalid, write_valid);
    m.assign(bus.bresp, write_refused.repeat(2));
    m.assign(bus.arready, take_read);
    m.assign(bus.rvalid, read_valid);
    m.assign(bus.rdata, result);
    m.assign(bus.rresp, read_refused.repeat(2));
    m.old_output("start", start)
        .doc("A pulse. The outputs below then stand until `done`");
    m.old_output("writing", writing);
    m.old_output("word", word).doc("The address, in words");
    m.old_output("write_data", data);
    m.old_output("write_strobes", strobes);

    m.require(
        "done_follows_start",
        done.implies(busy & !take_read & !take_write & !start),
    );
    m.ensure(
        "b_stands",
        m.offer_stands("b", bus.bvalid, bus.bready, bus.bresp),
    );
    m.ensure(
        "r_stands",
        m.offer_stands("r", bus.rvalid, bus.rready, concat([bus.rdata, bus.rresp])),
    );
    m.cover("both_answers_wait", bus.bvalid & bus.rvalid);
    m
}
