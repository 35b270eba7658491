//! Verifies a design of your own round the link: `cargo run --release -p cosim --example mailbox`.
//!
//! The design is the mailbox in `hdl/examples`. Its partner is a plain `nvl_axi`, whose agents play a
//! host. The same body works in a `#[test]` of any crate that depends on `cosim`.

use std::fs;
use std::path::Path;

use anyhow::Result;
use cosim::agents::{Access, Behaviour, OKAY, Operation};
use cosim::design::{Bench, Domain, Period};
use cosim::link::{Cable, Outage, Packet};
use cosim::{Config, Spec, Top, regs};

/// Where a mailbox counts the messages in its partner's memory.
const COUNT: u64 = 0x200;

fn main() -> Result<()> {
    let folder = Path::new("target/mailbox");
    verify(folder)?;
    println!(
        "The mailbox works. Its waveform and its flits are in {}.",
        folder.display()
    );
    Ok(())
}

fn verify(folder: &Path) -> Result<()> {
    let config = Config::default();
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../hdl/examples");
    let files = ["core", "sender", "memory"].map(|part| examples.join(format!("mailbox_{part}.v")));
    let design = Spec::of_design("mailbox_core", files, &config)?.wave(folder.join("mailbox.fst"));

    // Two boards whose crystals differ by 200 ppm, and a cable with bit errors.
    let mut bench = Bench::new(1);
    let mailbox = bench.board("mailbox", &design, "clk", Period::of_mhz(200.0)?)?;
    let host = bench.board(
        "host",
        &Spec::new(Top::Axi, &config),
        "clk",
        Period::of_mhz(200.04)?,
    )?;
    let links = [bench.link(mailbox, "")?, bench.link(host, "")?];
    bench.connect(
        links,
        Cable {
            delay: 10,
            ..Cable::default()
        },
    )?;
    bench.set_ber(1e-5)?;

    let registers = bench.management(mailbox, "regs", &[(links[0], 0)])?;
    let side_in = bench.source(mailbox, "side_in")?;
    let side_out = bench.sink(host, "m_axis_vc2")?;
    let cpu = bench.manager(host, "s_axi")?;
    let ram = bench.memory(host, "m_axi")?;
    bench[ram].set_behaviour(Behaviour::hostile())?;
    bench[ram].memory.write(COUNT, &[0; 4]);
    bench.start_trace();
    bench.bring_up()?;

    // Messages reach the host's memory, through a retraining and a pulled cable.
    let messages = [[0xA1; 64], [0xB2; 64], [0xC3; 64]];
    post(&mut bench, mailbox, &messages[0])?;
    bench.write(registers, regs::NVL_COMMAND, regs::NVL_COMMAND_RETRAIN_MASK)?;
    post(&mut bench, mailbox, &messages[1])?;
    bench.pull(links[1], Outage::ClockStopped)?;
    bench.run_until("the link to go down", |bench| !bench.is_up(links[0]))?;
    bench.plug(
        links[1],
        Cable {
            reversed: true,
            ..Cable::default()
        },
    )?;
    post(&mut bench, mailbox, &messages[2])?;
    assert_eq!(bench[ram].memory.bytes(0, 3 * 64), messages.concat());
    assert_eq!(bench[ram].memory.bytes(COUNT, 4), 3_u32.to_le_bytes());
    assert_eq!(bench.read(registers, regs::NVL_RETRAINS)?, 2);
    assert_eq!(bench.get(mailbox, "failed")?, 0);

    // The host answers as another mailbox would.
    let answer: Vec<u8> = (0..64).collect();
    for access in [
        Access::write(0, &answer),
        Access::atomic(Operation::Add, COUNT, 2, 1, 0),
    ] {
        assert_eq!(bench.perform(cpu, access)?.status, OKAY);
    }
    assert_eq!(bench.get(mailbox, "received")?, 1);
    bench.set(mailbox, "read_word", 1_u8)?;
    assert_eq!(
        bench.get(mailbox, "read_data")?.to_le_bytes(),
        answer[16..32]
    );

    let packet = Packet::new(2, 0xCAFE, &[1, 2, 3]);
    bench[side_in].send_packet(&packet);
    bench.run_until("the packet", |bench| bench[side_out].frames() == 1)?;
    assert_eq!(bench[side_out].receive_packet(2)?, Some(packet));

    Ok(fs::write(folder.join("flits.txt"), bench.take_trace())?)
}

/// Drives the mailbox's own ports, one of which has 512 bits.
fn post(bench: &mut Bench, mailbox: Domain, message: &[u8]) -> Result<()> {
    let model = bench.model(mailbox);
    let ready = model.port("message_ready")?;
    model.set_bytes(model.port("message")?, message)?;
    bench.set(mailbox, "message_valid", true)?;
    bench.run_until("the message to be delivered", |bench| {
        bench.model(mailbox).bit(ready)
    })?;
    bench.set(mailbox, "message_valid", false)?;
    bench.run(2)
}

#[test]
fn the_mailbox_works_and_leaves_a_waveform_and_a_trace() -> Result<()> {
    let folder = tempfile::tempdir()?;
    verify(folder.path())?;
    assert!(fs::metadata(folder.path().join("mailbox.fst"))?.len() > 10_000);
    let flits = fs::read_to_string(folder.path().join("flits.txt"))?;
    assert!(flits.contains("mailbox: packet vc=2 length=3 user=0xcafe"));
    assert!(flits.contains(&format!("mailbox:   payload {}", "b2".repeat(16))));
    Ok(())
}
