use super::*;

fn style(async_reset: bool) -> Style {
    Style {
        prefix: "t".into(),
        async_reset,
        timescale: None,
        banner: "Banner".into(),
    }
}

fn build(async_reset: bool, body: impl FnOnce(&Module)) -> Result<String> {
    let printed = elaborate(&style(async_reset), || {
        let m = Module::new("top", "Purpose.").latency("1 clock");
        body(&m);
        vec![m]
    })?;
    Ok(printed.into_iter().map(|module| module.text).collect())
}

/// The mistake is refused with `message`, at the line from which this was called.
#[track_caller]
fn assert_refused(message: &str, mistake: impl FnOnce(&Module)) {
    let caller = std::panic::Location::caller();
    let error = build(false, mistake)
        .expect_err("the mistake was accepted")
        .to_string();
    let named = (caller.line()..caller.line() + 8)
        .any(|line| error.contains(&format!("{}:{line}: {message}", caller.file())));
    assert!(named, "{error}");
}

fn counter(m: &Module) {
    let count = m.reg("count", 4).reset(0).doc("So far");
    m.comment("Counting");
    m.update(count)
        .when(m.input("clear", 1), 0)
        .otherwise(count + 1);
    m.output("nearly_full", count.reaches(12));
    m.unused(m.input("spare", 2));
}

#[test]
fn prints_a_module_as_if_by_hand() {
    let expected = "\
// Banner
//
// Purpose.
//
// Latency: 1 clock
// Clocks:  clk
// Reset:   rst (synchronous, active high)

`default_nettype none

module t_top (
  input  wire         clk,
  input  wire         rst,
  input  wire         clear,
  output wire         nearly_full,
  input  wire [1:0]   spare
);

  reg  [3:0]   count_q;  // So far

  // Counting
  always @(posedge clk) begin
    if (rst) count_q <= 4'd0;
    else if (clear) count_q <= 4'd0;
    else count_q <= count_q + 4'd1;
  end

  assign nearly_full = &count_q[3:2];

  // These bits are left unread on purpose.
  wire unused = &{1'b0, spare};

endmodule

`default_nettype wire
";
    assert_eq!(build(false, counter).unwrap(), expected);
}

#[test]
fn an_asynchronous_reset_gets_a_block_for_each_register() {
    let text = build(true, |m| {
        let first = m.delay("first", m.input("d", 1)).reset(0);
        m.output("q", m.delay("third", m.delay("second", first).reset(1)));
    })
    .unwrap();
    assert_eq!(
        text.matches("always @(posedge clk or negedge rst_n) begin\n    if (!rst_n)")
            .count(),
        2
    );
    assert!(text.contains("always @(posedge clk) begin\n    third_q <= second_q;"));
}

#[test]
fn brackets_keep_the_meaning() {
    build(false, |m| {
        let [a, b, c] = ["a", "b", "c"].map(|name| m.input(name, 4));
        assert_eq!((a - (b - c)).to_string(), "a - (b - c)");
        assert_eq!((a & (b | c)).to_string(), "a & (b | c)");
        assert_eq!((!a).any().to_string(), "|(~a)");
        assert_eq!((a.any() & !b.all()).to_string(), "(|a) && !(&b)");
        assert_eq!(
            concat([a, b ^ c]).slice(2, 4).to_string(),
            "{b[1:0] ^ c[1:0], a[3:2]}"
        );
        assert_eq!(mux(lit(1, 0), a, b & 15).to_string(), "b");
    })
    .unwrap();
}

#[test]
fn refuses_a_width_mismatch() {
    assert_refused("`b` has 3 bits where 4 are needed", |m| {
        m.output("sum", m.input("a", 4) + m.input("b", 3));
    });
    assert_refused("16 does not fit in 4 bits", |m| {
        m.output("sum", m.input("a", 4) + 16);
    });
    assert_refused("`a` has 4 bits, too few for 2 from bit 3", |m| {
        m.output("top", m.input("a", 4).slice(3, 2));
    });
}

#[test]
fn refuses_a_net_with_no_driver_or_two() {
    assert_refused("`lost_q` is never driven", |m| {
        m.output("out", m.reg("lost", 1));
    });
    assert_refused("`out` is driven twice", |m| {
        m.assign(m.output("out", lit(1, 0)), 1);
    });
    assert_refused("`child_d` is never driven", |m| {
        let child = Module::new("child", "").latency("none");
        child.input("d", 1);
        m.instance("child", child);
    });
}

#[test]
fn refuses_a_bad_name() {
    assert_refused("the name `logic` must not be a Verilog keyword", |m| {
        m.input("logic", 1);
    });
    assert_refused("the name `a` is taken", |m| {
        m.output("a", m.input("a", 1));
    });
}

#[test]
fn refuses_a_crossing_outside_a_primitive() {
    assert_refused(
        "`taken_q` reads `far`, which is in another clock domain",
        |m| {
            let far = m.within(m.clock_input("rx"), || m.input("far", 1));
            m.output("out", m.delay("taken", far));
        },
    );
    let through_a_synchroniser = build(false, |m| {
        let far = m.within(m.clock_input("rx"), || m.input("far", 1));
        m.output("out", crate::blocks::crossing::synchronised(m, "near", far));
    });
    assert!(through_a_synchroniser.is_ok());
}

#[test]
fn refuses_two_modules_of_one_name() {
    assert_refused("two different modules are named `twin`", |m| {
        for (name, width) in [("narrow", 1), ("wide", 2)] {
            let twin = Module::new("twin", "").latency("none");
            twin.output("zero", zeros(width));
            m.instance(name, twin);
        }
    });
}
