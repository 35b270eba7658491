//! `cosim send`, as a user runs it.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use rand::prelude::*;

fn send(folder: &Path, arguments: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cosim"));
    command
        .current_dir(folder)
        .arg("send")
        .args(arguments.split(' '))
        .output()
        .unwrap()
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

#[test]
fn a_file_of_any_size_crosses_a_noisy_link_unchanged() {
    let folder = tempfile::tempdir().unwrap();
    for size in [0, 1, 16, 255, 256, 257, 200_001] {
        let bytes: Vec<u8> = SmallRng::seed_from_u64(1)
            .random_iter()
            .take(size)
            .collect();
        fs::write(folder.path().join("in"), &bytes).unwrap();
        let output = send(folder.path(), "in --out copy --ber 1e-5");
        assert!(output.status.success(), "{}", text(&output.stderr));
        assert_eq!(fs::read(folder.path().join("copy")).unwrap(), bytes);
        let report = text(&output.stdout);
        assert!(
            report.starts_with(&format!("{size} bytes arrived")),
            "{report}"
        );
        assert!(
            size < 100_000 || !report.contains("CRC errors  0"),
            "{report}"
        );
    }
}

#[test]
fn the_trace_shows_the_file_flit_by_flit() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in"), b"hello").unwrap();
    let trace = text(&send(folder.path(), "in --out in --trace").stdout);
    assert!(
        trace.contains("A: packet vc=0 length=1 user=0x5 "),
        "{trace}"
    );
    assert!(
        trace.contains("A:   payload 00000000000000000000006f6c6c6568"),
        "{trace}"
    );
    assert_eq!(fs::read(folder.path().join("in")).unwrap(), b"hello");
}

#[test]
fn a_failure_names_its_cause_and_leaves_the_old_copy() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in"), b"new").unwrap();
    fs::write(folder.path().join("copy"), b"old").unwrap();
    for (arguments, cause) in [
        ("missing --out copy", "cannot read missing"),
        (". --out copy", "cannot read ."),
        ("in --out no/folder", "cannot write no/folder"),
        ("in --out .", "cannot write ."),
        ("in --out copy --ber -1", "a number from 0 to 1"),
        ("in --out copy --ber nan", "a number from 0 to 1"),
        ("in --out copy --ber 0.5", "a BER of up to 1e-4"),
    ] {
        let output = send(folder.path(), arguments);
        assert!(!output.status.success(), "{arguments}");
        assert!(
            text(&output.stderr).contains(cause),
            "{arguments}: {}",
            text(&output.stderr)
        );
        assert_eq!(fs::read(folder.path().join("copy")).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}

#[test]
fn a_wide_link_carries_a_file_in_as_many_times_fewer_clocks() {
    let folder = tempfile::tempdir().unwrap();
    let bytes = Vec::from_iter(SmallRng::seed_from_u64(1).random_iter::<u8>().take(200_001));
    fs::write(folder.path().join("in"), &bytes).unwrap();
    for lanes in [4, 8] {
        let keys = format!("lanes = {lanes}\nlane_width = 64\nvcs = 2\ntops = ['link']");
        fs::write(folder.path().join("wide.toml"), keys).unwrap();
        let output = send(folder.path(), "in --out copy --config wide.toml");
        assert!(output.status.success(), "{}", text(&output.stderr));
        assert_eq!(fs::read(folder.path().join("copy")).unwrap(), bytes);
        let report = text(&output.stdout);
        let mut numbers = report.split(' ').filter_map(|it| it.parse::<usize>().ok());
        let (clocks, least) = (numbers.nth(1).unwrap(), bytes.len() / (8 * lanes));
        assert!((least..least * 11 / 10).contains(&clocks), "{report}");
    }
}
