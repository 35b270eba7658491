//! The trace of a replay in the documentation is what the RTL does.

use anyhow::Result;
use rtl_gen::Config;

use crate::link::check::trace::{Line, Transcript};
use crate::link::testbench::flow::Load;
use crate::link::{Packet, Side, Testbench};

/// Three packets, of which the second loses a bit.
fn trace_of_a_replay() -> Result<Transcript> {
    let mut bench = Testbench::new(&Config::default(), 1)?;
    let mut transcript = Transcript::default();
    bench.drain()?;
    // A stalled sink keeps credit packets out of the picture.
    bench.flow(Side::A).load = Load {
        stalled_vcs: 1,
        ..Load::NONE
    };
    for n in [0xA0, 0xB0, 0xC0] {
        bench.send(Side::A, Packet::new(0, n, &[n + 1, n + 2]))?;
    }
    let mut is_intact = true;
    for _ in 0..250 {
        bench.step()?;
        bench.transcribe(&mut transcript);
        if is_intact
            && transcript
                .lines
                .iter()
                .any(|line| line.text.contains("user=0xb0"))
        {
            bench.channel(Side::A).flip_bit(0);
            is_intact = false;
        }
    }
    bench.drain()?;
    Ok(transcript)
}

#[test]
fn the_documented_replay_is_what_the_rtl_does() -> Result<()> {
    // Clocks and idles are left out, so that the figure outlasts changes to the pipeline.
    let line = |Line {
                    source,
                    text,
                    flits,
                    ..
                }: &Line| match (*source, text.split(' ').next()) {
        ("A: ", Some("idle")) => String::new(),
        (_, Some("marker")) => format!("{source}{text} (x{flits})\n"),
        _ => format!("{source}{text}\n"),
    };
    let figure: String = trace_of_a_replay()?.lines.iter().map(line).collect();
    let page = std::fs::read_to_string(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../docs/link-verification.md"
    ))?;
    assert!(
        page.contains(&format!("```\n{figure}```")),
        "docs/link-verification.md must show:\n{figure}"
    );
    Ok(())
}
