//! The `cosim` command as a user meets it: mistakes, help, and edited Verilog.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

/// The exit code, and all that was printed.
fn cosim(dir: &Path, arguments: &str) -> (Option<i32>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cosim"));
    let output = command
        .args(arguments.split(' '))
        .current_dir(dir)
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    (output.status.code(), text)
}

#[test]
fn mistakes_are_named() -> Result<()> {
    let dir = tempfile::tempdir()?;
    fs::write(dir.path().join("bad.toml"), "lanes = 3")?;
    for (arguments, cause) in [
        ("run lnik", "no name starts with `lnik`"),
        ("run --config bad.toml", "`lanes = 3`"),
        ("run --config absent.toml", "absent.toml"),
        ("run --rtl nowhere", "nowhere/nvl.f"),
        ("run --far-rtl nowhere", "--far-rtl needs the file list"),
        ("run --jobs 0", "--jobs"),
        ("regress --shard 0/4", "I must be from 1 to N"),
        ("regress --shard 4", "expected I/N"),
        (
            "regress --out bad.toml/results",
            "cannot write bad.toml/results",
        ),
    ] {
        let (code, text) = cosim(dir.path(), arguments);
        assert!(
            matches!(code, Some(1 | 2)) && text.contains(cause),
            "{arguments}: {text}"
        );
    }
    Ok(())
}

#[test]
fn help_has_examples() {
    for command in ["", " run", " regress", " bench", " send", " system"] {
        let (code, text) = cosim(Path::new("."), &format!("help{command}"));
        assert!(code == Some(0) && text.contains("Examples:"), "{text}");
    }
}

#[test]
fn edited_verilog_is_what_runs() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let top = dir.path().join("rtl/nvl_link.v");
    rtl_gen::generate(&cosim::Config::default())?.write(dir.path().join("rtl"))?;
    let run = || {
        cosim(
            dir.path(),
            "run --smoke link --rtl rtl --fail-fast --jobs 1 --seed 5",
        )
    };
    let original = fs::read_to_string(&top)?;
    assert_eq!(run().0, Some(0));

    fs::write(&top, original.replace("endmodule", ""))?;
    let (code, text) = run();
    assert!(
        code == Some(1) && text.contains("Verilator cannot build nvl_link"),
        "{text}"
    );

    fs::write(
        &top,
        original.replace("(s_axis_vc0_tdata)", "(~s_axis_vc0_tdata)"),
    )?;
    let (code, text) = run();
    assert!(
        code == Some(1) && text.contains("--seed 5 --rtl rtl --wave waves"),
        "{text}"
    );
    Ok(())
}

#[test]
fn a_system_from_a_file_repeats_exactly() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let (_, topology) = cosim(dir.path(), "system pair --print-topology");
    fs::write(dir.path().join("my.toml"), topology)?;
    let [first, second] = [1, 2].map(|run| {
        let (code, text) = cosim(
            dir.path(),
            &format!("system my.toml --size 4KiB --json {run}.json --svg {run}.svg"),
        );
        assert_eq!(code, Some(0), "{text}");
        ["json", "svg"]
            .map(|kind| fs::read_to_string(dir.path().join(format!("{run}.{kind}"))).unwrap())
    });
    assert!(first[0].contains("busbw_gbs") && first[1].contains("gpu1"));
    assert_eq!(first, second);
    Ok(())
}

#[test]
fn a_regression_does_not_resume_on_other_verilog() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let top = dir.path().join("rtl/nvl_link.v");
    rtl_gen::generate(&cosim::Config::default())?.write(dir.path().join("rtl"))?;
    let regress = || {
        cosim(
            dir.path(),
            "regress link_latency --seeds 1 --rtl rtl --resume",
        )
    };
    assert_eq!(regress().0, Some(0));
    fs::write(&top, fs::read_to_string(&top)? + "// edited\n")?;
    let (code, text) = regress();
    assert!(code == Some(1) && text.contains("cannot resume"), "{text}");
    Ok(())
}

#[test]
fn the_file_list_of_one_top_is_enough() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let rtl = dir.path().join("rtl");
    rtl_gen::generate(&cosim::Config::default())?.write(&rtl)?;
    fs::rename(rtl.join("nvl.f"), rtl.join("nvl_link.f"))?;
    let (code, text) = cosim(dir.path(), "run link_latency --rtl rtl");
    assert!(code == Some(0) && text.contains("1 passed"), "{text}");
    Ok(())
}
