//! A test of your own against the link's RTL: `cargo run -p cosim --example own_test`.
//!
//! The same body works in a `#[test]` of any crate that depends on `cosim`.

use anyhow::Result;
use cosim::link::{Cable, Outage, Packet, Side, Testbench};
use cosim::{Config, regs};

fn main() -> Result<()> {
    let mut bench = Testbench::new(&Config::default(), 1)?;
    bench.set_ber(1e-5);
    bench.bring_up()?;

    let packets: Vec<_> = (0..500).map(|n| Packet::new(2, n, &[n; 16])).collect();
    for &packet in &packets {
        bench.send(Side::A, packet)?;
    }

    // Pull the cable in mid-stream, and plug it back in upside down.
    bench.run(2000)?;
    bench.pull(Side::A, Outage::Noise);
    bench.run(5000)?;
    assert!(!bench.is_up(Side::B));
    bench.plug(
        Side::A,
        Cable {
            reversed: true,
            inverted: 0xFF,
            ..Cable::default()
        },
    );
    bench.drain()?;

    let received: Vec<_> = std::iter::from_fn(|| bench.receive(Side::B)).collect();
    assert_eq!(received, packets);
    let replays = bench.read(Side::A, regs::NVL_REPLAYS)?;
    println!(
        "{} packets arrived, after {replays} replays",
        received.len()
    );
    Ok(())
}
