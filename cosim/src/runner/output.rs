//! Printing, and writing files so that none is ever left half written.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempPath;

/// Prints a line. A reader that has gone, as `head` does, is no reason to fail.
pub(crate) fn say(line: impl Display) {
    writeln!(io::stdout(), "{line}").ok();
}

/// Creates or replaces a file in one step, and its folder if need be.
pub(crate) fn save(path: &Path, contents: &[u8]) -> Result<()> {
    let write = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let mut file = WholeFile::create(path)?;
        file.writer.write_all(contents)?;
        file.finish()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// A file that takes its name only once it is whole.
pub(crate) struct WholeFile {
    pub writer: BufWriter<File>,
    rename: Option<(TempPath, PathBuf)>,
}

impl WholeFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        if path.exists() && !path.is_file() {
            // A device or a pipe must not be replaced.
            let writer = BufWriter::new(File::options().write(true).open(path)?);
            return Ok(Self {
                writer,
                rename: None,
            });
        }
        let (file, partial) = tempfile::Builder::new()
            .permissions(fs::Permissions::from_mode(0o666))
            .tempfile_in(path.parent().unwrap_or(&path))?
            .into_parts();
        Ok(Self {
            writer: BufWriter::new(file),
            rename: Some((partial, path)),
        })
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.writer.flush()?;
        self.rename
            .map_or(Ok(()), |(partial, path)| Ok(partial.persist(path)?))
    }
}

#[test]
fn saving_follows_a_symlink_and_leaves_nothing_after_a_failure() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let [file, link, folder] = ["file", "link", "folder"].map(|name| dir.path().join(name));
    save(&file, b"old")?;
    std::os::unix::fs::symlink(&file, &link)?;
    save(&link, b"new")?;
    assert!(link.is_symlink() && fs::read(&file)? == b"new");
    fs::create_dir(&folder)?;
    assert!(save(&folder, b"").is_err());
    assert_eq!(fs::read_dir(dir.path())?.count(), 3);
    Ok(())
}
