use anyhow::Result;
use rtl_gen::Config;

use super::{Bench, Domain, Link, Period};
use crate::agents::Pace;
use crate::link::{Cable, Packet};
use crate::regs::{NVL_COMMAND, NVL_COMMAND_RESTART_MASK, NVL_ID, NVL_RESTARTS};
use crate::sim::{Spec, Top};

/// Nothing in it has nvl's own names. It has a second clock, and a bug that `glitch` turns on.
const DESIGN: &str = "
module card (
  input sys_clk, slow_clock, aresetn, glitch,
  input east_rx_clk, input [127:0] east_lane_rx, output [127:0] east_lane_tx, output east_up,
  input [127:0] tx_tdata, input tx_tlast, tx_tvalid, output tx_tready,
  output [127:0] rx_tdata, output rx_tlast, rx_tvalid, input rx_tready,
  input [15:0] cfg_awaddr, cfg_araddr, input [31:0] cfg_wdata, output [31:0] cfg_rdata,
  input cfg_awvalid, cfg_wvalid, cfg_bready, cfg_arvalid, cfg_rready,
  output cfg_awready, cfg_wready, cfg_bvalid, cfg_arready, cfg_rvalid, output [1:0] cfg_bresp, cfg_rresp,
  input [31:0] in_tdata, input [3:0] in_tkeep, input in_tlast, in_tvalid, output in_tready,
  output [31:0] out_tdata, output [3:0] out_tkeep, output out_tlast, out_tvalid, input out_tready,
  input [1023:0] wide_tdata, input wide_tlast, wide_tvalid, output wide_tready,
  output reg [31:0] slow_edges
);
  wire [127:0] lanes;
  assign east_lane_tx = lanes ^ glitch;
  assign {out_tdata, out_tkeep, out_tlast, out_tvalid, in_tready} = {~in_tdata, in_tkeep, in_tlast, in_tvalid, out_tready};
  always @(posedge slow_clock) slow_edges <= aresetn ? slow_edges + 1 : 0;
  nvl_link u_link (
    .clk(sys_clk), .rst(!aresetn), .phy_down(1'b0),
    .rx_clk(east_rx_clk), .lane_rx(east_lane_rx), .lane_tx(lanes), .link_up(east_up),
    .s_axis_vc0_tdata(tx_tdata), .s_axis_vc0_tlast(tx_tlast), .s_axis_vc0_tvalid(tx_tvalid), .s_axis_vc0_tready(tx_tready),
    .m_axis_vc0_tdata(rx_tdata), .m_axis_vc0_tlast(rx_tlast), .m_axis_vc0_tvalid(rx_tvalid), .m_axis_vc0_tready(rx_tready),
    .s_axil_awaddr(cfg_awaddr), .s_axil_awvalid(cfg_awvalid), .s_axil_awready(cfg_awready),
    .s_axil_wdata(cfg_wdata), .s_axil_wstrb(4'hF), .s_axil_wvalid(cfg_wvalid), .s_axil_wready(cfg_wready),
    .s_axil_bresp(cfg_bresp), .s_axil_bvalid(cfg_bvalid), .s_axil_bready(cfg_bready),
    .s_axil_araddr(cfg_araddr), .s_axil_arvalid(cfg_arvalid), .s_axil_arready(cfg_arready),
    .s_axil_rdata(cfg_rdata), .s_axil_rresp(cfg_rresp), .s_axil_rvalid(cfg_rvalid), .s_axil_rready(cfg_rready)
  );
endmodule";

/// Where the card's bus has the link's registers.
const BASE: u32 = 0x4000;

fn card(bench: &mut Bench, name: &str, mhz: f64) -> Result<(Domain, Link)> {
    let spec = Spec::of_text("card", DESIGN, &Config::from_toml("vcs = 1")?);
    let card = bench.board(name, &spec, "sys_clk", Period::of_mhz(mhz)?)?;
    bench.reset_input(card, "aresetn", false)?;
    Ok((card, bench.link(card, "east_")?))
}

fn error_of<T>(result: Result<T>) -> String {
    result.map_or_else(|error| format!("{error:#}"), |_| "no error".into())
}

#[test]
fn packets_cross_two_designs_through_errors_a_restart_and_a_reset() -> Result<()> {
    let mut bench = Bench::new(1);
    let ((a, near), (b, far)) = (
        card(&mut bench, "A", 156.25)?,
        card(&mut bench, "B", 156.2)?,
    );
    bench.connect([near, far], Cable::default())?;
    bench.set_ber(2e-5)?;
    let (source, sink) = (bench.source(a, "tx")?, bench.sink(b, "rx_")?);
    let port = bench.management(a, "cfg", &[(near, BASE)])?;
    (bench[source].pace, bench[sink].pace) = (Pace::Random, Pace::OneIn(2));
    for round in 0..3 {
        bench.bring_up()?;
        let packets: Vec<_> = (0..50).map(|n| Packet::new(0, n, &[round; 9])).collect();
        packets.iter().for_each(|it| bench[source].send_packet(it));
        bench.run_until("the packets", |it| it[sink].frames() == packets.len())?;
        for packet in packets {
            assert_eq!(bench[sink].receive_packet(0)?, Some(packet));
        }
        assert_eq!(u128::from(bench.read(port, BASE + NVL_RESTARTS)?), round);
        match round {
            0 => bench.write(port, BASE + NVL_COMMAND, NVL_COMMAND_RESTART_MASK)?,
            _ => bench.reset(b),
        }
        bench.run_until("the link to go down", |it| {
            !it.is_up(near) && !it.is_up(far)
        })?;
    }
    Ok(())
}

#[test]
fn a_second_clock_runs_at_its_own_rate_with_its_own_agents() -> Result<()> {
    let mut bench = Bench::new(1);
    let (card, _) = card(&mut bench, "A", 200.0)?;
    let slow = bench.clock(card, "slow_clock", Period::of_mhz(12.5)?)?;
    let (source, sink) = (bench.source(slow, "in")?, bench.sink(slow, "out")?);
    bench.run_until("the reset to end", |_| true)?;
    assert_eq!(bench.get(card, "slow_edges")?, 0);
    bench[source].send(&[0x0F; 39])?;
    let clocks = bench.run_until("the frame", |it| it[sink].frames() == 1)?;
    assert_eq!(bench[sink].receive(), Some(vec![0xF0; 39]));
    assert_eq!(
        (clocks.div_ceil(16), bench.get(card, "slow_edges")?),
        (10, 10)
    );
    Ok(())
}

#[test]
fn lockstep_catches_a_design_that_spoils_its_lanes() -> Result<()> {
    let mut bench = Bench::new(1);
    let (card, link) = card(&mut bench, "A", 200.0)?;
    bench.connect([link; 2], Cable::default())?;
    bench.bring_up()?;
    bench.run(100)?;
    bench.set(card, "glitch", true)?;
    let error = error_of(bench.run(4));
    assert!(error.contains("A east: mismatch at clock"), "{error}");
    assert!(error.contains("a header has a wrong CRC"), "{error}");
    Ok(())
}

#[test]
fn mistakes_in_attaching_are_named() -> Result<()> {
    let mut bench = Bench::new(1);
    let (card, link) = card(&mut bench, "A", 200.0)?;
    let source = bench.source(card, "tx")?;
    let port = bench.management(card, "cfg", &[(link, BASE)])?;
    bench.set_patience(3000);
    let errors = [
        (
            error_of(bench.source(card, "txx")),
            "card has no port txx_tvalid",
        ),
        (error_of(bench.source(card, "rx")), "rx_tvalid is an output"),
        (
            error_of(bench.source(card, "tx")),
            "tx_tvalid is driven already",
        ),
        (
            error_of(bench.source(card, "wide")),
            "wide_tdata has 1024 bits",
        ),
        (
            error_of(bench.manager(card, "cfg")),
            "has no port cfg_awlen",
        ),
        (error_of(bench.link(card, "west_")), "no port west_lane_rx"),
        (error_of(bench.get(card, "wide_tdata")), "has 1024 bits"),
        (
            error_of(bench.set(card, "glitch", 2_u8)),
            "the value needs 2",
        ),
        (
            error_of(bench[source].send(&[0; 3])),
            "the port has no tkeep",
        ),
        (error_of(bench.plug(link, Cable::default())), "has no cable"),
        (error_of(bench.set_ber(2.0)), "from 0 to 1"),
        (
            error_of(bench.read(port, 0x1_0000)),
            "beyond the 0x10000 bytes",
        ),
        (
            error_of(bench.read(port, BASE + 0x3FC)),
            "gives the error response",
        ),
        (
            error_of(bench.run_until("it", |it| it.is_up(link))),
            "the receive clock does not run",
        ),
    ];
    for (error, expected) in errors {
        assert!(error.contains(expected), "{error}");
    }
    assert_eq!(
        bench.read(port, BASE + NVL_ID)?,
        u32::from_be_bytes(*b"NVL\x01")
    );
    Ok(())
}

#[test]
fn a_link_with_a_user_clock_needs_it_named_and_then_runs() -> Result<()> {
    let config = Config::from_toml("user_clock = true\nclock_timeout = 256")?;
    let mut bench = Bench::new(1);
    let on = bench.board(
        "A",
        &Spec::new(Top::Link, &config),
        "clk",
        Period::of_mhz(156.25)?,
    )?;
    let refusal = bench.link(on, "").expect_err("user_clk has no clock");
    assert!(
        refusal.to_string().contains("give user_clk a clock"),
        "{refusal}"
    );

    let user = bench.clock(on, "user_clk", Period::of_mhz(50.0)?)?;
    let link = bench.link(on, "")?;
    bench.connect([link; 2], Cable::default())?;
    let (source, sink) = (
        bench.source(user, "s_axis_vc0")?,
        bench.sink(user, "m_axis_vc0")?,
    );
    let registers = bench.management(user, "s_axil", &[(link, 0)])?;
    for number in 0..2 {
        let packet = Packet::new(0, number, &[1, 2, 3]);
        bench[source].send_packet(&packet);
        bench.run_until("the packet", |bench| bench[sink].frames() == 1)?;
        assert_eq!(bench[sink].receive_packet(0)?, Some(packet));
        assert_eq!(bench.read(registers, crate::regs::NVL_RX_PACKETS)?, 1);
        bench.reset(on);
        bench.run(100)?;
    }
    Ok(())
}

#[test]
fn a_link_with_a_transmit_clock_meets_one_with_narrow_transceivers() -> Result<()> {
    let spec = |keys: &str| {
        let config = Config::from_toml(&format!("lanes = 2\nvcs = 1\n{keys}"))?;
        anyhow::Ok(Spec::new(Top::Link, &config))
    };
    let wide = spec("transceiver_width = 20\ntx_clock = true")?;
    let narrow = spec("transceiver_width = 4")?;
    let mut bench = Bench::new(1);
    // Both send 1 Gb/s on a lane.
    let a = bench.board("A", &wide, "clk", Period::of_mhz(77.0)?)?;
    let b = bench.board("B", &narrow, "clk", Period::of_mhz(250.02)?)?;
    let refusal = format!("{:#}", bench.link(a, "").unwrap_err());
    assert!(refusal.contains("first give tx_clk a clock"), "{refusal}");
    bench.clock(a, "tx_clk", Period::of_mhz(50.0)?)?;
    let links = [bench.link(a, "")?, bench.link(b, "")?];
    bench.connect(links, Cable::default())?;
    for (from, to) in [(a, b), (b, a)] {
        let source = bench.source(from, "s_axis_vc0")?;
        let sink = bench.sink(to, "m_axis_vc0")?;
        let packet = Packet::new(0, 0xCAFE, &[1, 2, 3]);
        bench[source].send_packet(&packet);
        bench.run_until("the packet", |bench| bench[sink].frames() == 1)?;
        assert_eq!(bench[sink].receive_packet(0)?, Some(packet));
    }
    Ok(())
}
