//! The private folder that is collected into, with its list of what is missing.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::input::{GAPS_FILE, Input};
use crate::model::report::Skipped;

pub(super) struct Bundle {
    folder: TempDir,
    /// A set, so that the order in which requests end changes nothing.
    skipped: Mutex<BTreeSet<Skipped>>,
}

impl Bundle {
    pub fn new() -> Result<Self> {
        let folder = crate::os::private_folder().context("cannot make a temporary folder")?;
        Ok(Self { folder, skipped: Mutex::default() })
    }

    pub fn write<T>(&self, name: &str, content: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> Result<T> {
        let path = self.folder.path().join(name);
        let write = || {
            path.parent().map(fs::create_dir_all).transpose()?;
            let mut file = BufWriter::new(File::create(&path)?);
            let outcome = content(&mut file)?;
            file.flush().map(|()| outcome)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn append(&self, name: &str, content: &[u8]) -> Result<()> {
        append(&self.folder.path().join(name), content)
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        Ok(fs::remove_file(self.folder.path().join(name))?)
    }

    /// Records something missing that may hide an incident, so the report is no all-clear.
    pub fn gap(&self, source: &str, reason: impl Display) {
        self.skip(source, reason, true);
    }

    /// Records something missing that leaves the report complete.
    pub fn note(&self, source: &str, reason: impl Display) {
        self.skip(source, reason, false);
    }

    fn skip(&self, source: &str, reason: impl Display, incomplete: bool) {
        let skipped = Skipped { source: source.to_owned(), reason: reason.to_string(), incomplete };
        self.skipped.lock().unwrap_or_else(PoisonError::into_inner).insert(skipped);
    }

    pub fn finish(mut self) -> Result<Collected> {
        let skipped = std::mem::take(self.skipped.get_mut().unwrap_or_else(PoisonError::into_inner));
        if !skipped.is_empty() {
            self.write(GAPS_FILE, |out| {
                skipped.iter().try_for_each(|gap| writeln!(out, "{}", serde_json::to_string(gap)?))
            })?;
        }
        Ok(Collected(self.folder))
    }
}

fn append(path: &Path, mut content: impl io::Read) -> Result<()> {
    let mut append = || {
        path.parent().map(fs::create_dir_all).transpose()?;
        io::copy(&mut content, &mut File::options().create(true).append(true).open(path)?)
    };
    append().map(drop).with_context(|| format!("cannot write {}", path.display()))
}

/// What was collected. Its files are removed when it is dropped.
#[derive(Debug)]
pub struct Collected(TempDir);

impl Collected {
    /// What to pass to [`scan`](crate::scan()).
    pub fn input(&self) -> Input {
        Input::Folder(self.folder().to_owned())
    }

    /// Takes in what was collected elsewhere. Files of the same name, such as the lists of gaps, are joined.
    pub fn add(&mut self, other: Self) -> Result<()> {
        for entry in walkdir::WalkDir::new(other.folder()) {
            let entry = entry?;
            if entry.file_type().is_file() {
                append(&self.folder().join(entry.path().strip_prefix(other.folder())?), File::open(entry.path())?)?;
            }
        }
        Ok(())
    }

    pub(super) fn folder(&self) -> &Path {
        self.0.path()
    }
}
