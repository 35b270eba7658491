//! A folder of build products, named by their inputs and shared safely between processes.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};

/// Written last, so that an interrupted build is never taken for a finished one.
const FINISHED: &str = "finished";

pub(crate) struct Cache {
    root: PathBuf,
}

impl Cache {
    pub fn new(root: PathBuf) -> Self {
        Self {
            root: path::absolute(&root).unwrap_or(root),
        }
    }

    /// The folder that `NVL_CACHE` names.
    pub fn from_env() -> Option<Self> {
        let root = std::env::var_os("NVL_CACHE").filter(|root| !root.is_empty())?;
        Some(Self::new(root.into()))
    }

    pub fn find(&self, name: &str) -> Option<PathBuf> {
        Some(self.root.join(name)).filter(|dir| dir.join(FINISHED).exists())
    }

    /// The folder `name`, which `fill` makes if nobody has. Others who want it wait meanwhile.
    pub fn entry(&self, name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        if let Some(dir) = self.find(name) {
            return Ok(dir);
        }
        let _lock = self.lock(name).with_context(|| {
            format!(
                "cannot write to the model cache {} (NVL_CACHE moves it)",
                self.root.display()
            )
        })?;
        let dir = self.root.join(name);
        if self.find(name).is_none() {
            if dir.exists() {
                fs::remove_dir_all(&dir)?;
            }
            fs::create_dir(&dir)?;
            fill(&dir)?;
            File::create(dir.join(FINISHED))?;
        }
        Ok(dir)
    }

    fn lock(&self, name: &str) -> Result<File> {
        fs::create_dir_all(&self.root)?;
        let file = File::create(self.root.join(format!("{name}.lock")))?;
        file.lock()?;
        Ok(file)
    }
}

/// A name for `value` that is the same in every run.
pub(crate) fn digest(value: &impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
