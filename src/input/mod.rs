//! Turns files, folders, archives and pipes into named streams of UTF-8 text.

mod bundle;
mod counts;
mod decompress;
mod export;
pub(crate) mod follow;
mod gaps;
mod layout;
mod limits;
mod listing;
mod peek;
mod relevance;
mod sniff;
mod tar;
#[cfg(test)]
mod tests;
mod walker;
mod zip;

use std::fmt;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use crate::model::report::Skipped;
use crate::model::{Origin, Timestamp};
pub(crate) use counts::{COUNTS_FILE, CountedLog, CountedMinute};
pub(crate) use gaps::GAPS_FILE;
pub(crate) use layout::UNNAMED;
use limits::Limits;
use listing::Listing;
use walker::Walker;

/// Something to scan.
#[non_exhaustive]
pub enum Input {
    /// A file, folder, archive or named pipe.
    Path(PathBuf),
    /// A folder whose own path means nothing to the reader: its files are reported by their paths inside it.
    Folder(PathBuf),
    /// A file or folder in which links are followed only if they stay under one of `roots`, which must be canonical.
    Confined { path: PathBuf, roots: Vec<PathBuf> },
    /// Any stream, such as standard input, under the name to report it by.
    Reader { name: String, reader: Box<dyn Read + Send> },
}

/// One stream of text.
#[derive(Clone, Debug, Default)]
pub(crate) struct SourceInfo {
    pub name: String,
    /// What its path says about who wrote it.
    pub origin: Origin,
    /// The file's modification time, which dates lines that have no year.
    pub modified: Option<Timestamp>,
    /// A JSON or YAML file in a bundle: only Kubernetes objects and log lines count in it, never loose text.
    pub structured: bool,
    /// No other stream comes before or after it.
    pub is_whole_input: bool,
    /// More may be slow to come.
    pub is_live: bool,
    /// Its place shows that it is part of what a collector took from a whole cluster or node, not a file that a
    /// person chose.
    pub in_snapshot: bool,
}

/// Receives what [`walk`] finds, in an order that does not depend on the order of the inputs.
pub(crate) trait Visitor {
    /// Reads a stream to its end. On an error, what came before it has been scanned.
    fn read(&mut self, info: SourceInfo, text: &mut dyn Read) -> io::Result<()>;
    fn skipped(&mut self, skipped: Skipped);
    /// More lines of a log, which are known only by their number. Its text may come before or after, or not at all.
    fn counted(&mut self, _info: SourceInfo, _minutes: Vec<CountedMinute>) {}
    /// Bytes of the inputs as stored (so compressed) that have been read, and their total if known.
    fn progress(&mut self, done: u64, total: Option<u64>);
    /// Offered before any read: the `done` of [`Self::progress`], which also moves during a long [`Self::read`].
    fn progress_counter(&mut self, _done: Arc<AtomicU64>) {}
    /// Whether to stop early.
    fn cancelled(&self) -> bool;
}

/// Visits the paths in sorted order, then the readers.
pub(crate) fn walk(inputs: Vec<Input>, visitor: &mut dyn Visitor) {
    walk_within(Limits::default(), inputs, visitor);
}

fn walk_within(limits: Limits, inputs: Vec<Input>, visitor: &mut dyn Visitor) {
    let (mut paths, mut roots, mut readers) = (Vec::new(), Vec::new(), Vec::new());
    let mut confines = None::<Vec<PathBuf>>;
    for input in inputs {
        match input {
            Input::Path(path) => paths.push(path),
            Input::Confined { path, roots } => {
                paths.push(path);
                confines.get_or_insert_default().extend(roots);
            }
            Input::Folder(path) => roots.push(path),
            Input::Reader { name, reader } => readers.push((name, reader)),
        }
    }
    paths.extend(roots.iter().cloned());
    readers.sort_by(|a, b| a.0.cmp(&b.0));
    let Listing { files, skipped, .. } = Listing::within(confines, &paths, limits.files);
    let sized = readers.is_empty() && files.iter().all(|file| file.regular);
    let total = sized.then(|| files.iter().fold(0, |sum: u64, file| sum.saturating_add(file.size)));
    skipped.into_iter().for_each(|skipped| visitor.skipped(skipped));

    let mut walker = Walker::new(limits, visitor, total, walker::neighbours(&files));
    walker.roots = roots;
    walker.has_one_input = files.len() + readers.len() == 1;
    files.iter().for_each(|file| walker.file(file));
    readers.into_iter().for_each(|(name, mut reader)| walker.reader(name, &mut reader));
}

/// A failure that is already in the user's terms, so that the layers above it pass it on unchanged.
#[derive(Debug)]
struct Refusal(String);

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Refusal {}

fn refusal(reason: impl Into<String>) -> io::Error {
    io::Error::other(Refusal(reason.into()))
}

/// A short reason for a failed read, in the user's terms.
fn cause(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "no such file or folder".into(),
        io::ErrorKind::PermissionDenied => "permission denied".into(),
        io::ErrorKind::UnexpectedEof => "cut short; read as far as it goes".into(),
        _ => error.to_string(),
    }
}
