//! Finds the files under the paths that the user named, each once and in a fixed order.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::cause;
use super::limits::Limits;
use crate::memory::{Shelf, Weigh, allocation};
use crate::model::Timestamp;
use crate::model::report::Skipped;

/// Files are sorted within runs that take this much memory: some 30,000 files of a bundle.
const RUN: usize = 8 << 20;
/// How many folders are allowed for each file that is.
const FOLDERS_PER_FILE: usize = 2;

/// Tells files apart whatever their names. The birth time tells a reused inode from its last owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct FileId(u64);

impl FileId {
    #[cfg(unix)]
    fn place(_path: &Path, metadata: &Metadata) -> [u64; 2] {
        use std::os::unix::fs::MetadataExt;
        [metadata.dev(), metadata.ino()]
    }

    #[cfg(not(unix))]
    fn place(path: &Path, _metadata: &Metadata) -> [u64; 2] {
        let real = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        [0, xxh3_64(real.as_os_str().as_encoded_bytes())]
    }

    fn of(path: &Path, metadata: &Metadata) -> Self {
        let [device, inode] = Self::place(path, metadata);
        let age = metadata.created().ok().and_then(|born| born.duration_since(std::time::UNIX_EPOCH).ok());
        let parts = [device, inode, age.map_or(0, |age| age.as_nanos() as u64)];
        Self(xxh3_64(parts.map(u64::to_le_bytes).as_flattened()))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Listed {
    /// Serde refuses a `PathBuf` that is not UTF-8.
    path: OsString,
    pub id: FileId,
    pub size: u64,
    pub modified: Option<Timestamp>,
    /// Given as an argument, not found in a folder.
    pub named: bool,
    /// Not a pipe or device.
    pub regular: bool,
    link: bool,
}

impl Listed {
    pub fn path(&self) -> &Path {
        Path::new(&self.path)
    }
}

#[derive(Default)]
pub(super) struct Listing {
    pub files: Shelf<Listed>,
    pub skipped: Shelf<Skipped>,
    /// A limit left files out.
    pub is_cut: bool,
}

/// A folder that is yet to be listed. Those in one parent share its path.
struct Queued {
    parent: Rc<Path>,
    name: OsString,
}

#[derive(Default)]
struct Lister {
    listing: Listing,
    queue: VecDeque<Queued>,
    /// Found, and not yet sorted.
    run: Vec<Listed>,
    run_weight: usize,
    named: HashSet<FileId>,
    /// Files and folders.
    seen: HashSet<FileId>,
    /// How many more may be found in folders. Whatever is skipped counts as a file.
    files_left: usize,
    folders_left: usize,
    /// For the names in the queue and in the folder being listed.
    memory_for_names: usize,
    queue_weight: usize,
    path_bytes_left: usize,
}

impl Listing {
    pub fn of(paths: &[PathBuf], limits: &Limits) -> Self {
        let folders_left = limits.files.saturating_mul(FOLDERS_PER_FILE);
        let mut lister = Lister {
            files_left: limits.files,
            folders_left,
            memory_for_names: limits.names,
            path_bytes_left: limits.paths,
            ..Lister::default()
        };
        let mut paths: Vec<_> = paths.iter().collect();
        paths.sort_by_key(|path| (path.is_symlink(), path.as_os_str()));
        paths.dedup_by_key(|path| path.as_os_str());
        for path in paths {
            match fs::metadata(path) {
                Ok(metadata) if metadata.is_dir() => lister.enqueue(Path::new("").into(), path.into(), true),
                Ok(metadata) => lister.add(path, &metadata, true, path.is_symlink()),
                Err(error) => lister.skip(path, &cause(&error), true),
            }
        }
        while let Some(Queued { parent, name }) = lister.queue.pop_front() {
            lister.queue_weight -= weight(&name);
            let folder = parent.join(name);
            match lister.list(&folder) {
                Ok(true) => {}
                Ok(false) => {
                    let excess = if lister.is_full() {
                        "too many long names".into()
                    } else {
                        format!("over {} files", limits.files)
                    };
                    lister.skip(&folder, &format!("the folders hold {excess}; the rest were not read"), true);
                    lister.listing.is_cut = true;
                    break;
                }
                Err(error) => lister.skip(&folder, &cause(&error), true),
            }
        }
        lister.finish_run();
        lister.listing
    }
}

impl Lister {
    /// Returns false if the limit was reached.
    fn list(&mut self, folder: &Path) -> io::Result<bool> {
        if !self.seen.insert(FileId::of(folder, &fs::metadata(folder)?)) {
            if folder.is_symlink() {
                self.skip(folder, "a link to a folder that is already read", false);
            }
            return Ok(true);
        }
        // One more than can be taken shows that there are too many.
        let most = self.files_left.max(self.folders_left).saturating_add(1);
        let room = self.memory_for_names.saturating_sub(self.queue_weight);
        let (names, is_all) = first_names(folder, most, room)?;
        if !is_all {
            self.skip(folder, "holds too many names to list; the last were not read", true);
            self.listing.is_cut = true;
        }
        let folder = Rc::from(folder);
        Ok(names.into_iter().all(|name| !self.is_full() && self.visit(&folder, name)))
    }

    fn is_full(&self) -> bool {
        self.path_bytes_left == 0
            || self.listing.files.weight() + self.listing.skipped.weight() > self.memory_for_names / 3
    }

    fn enqueue(&mut self, parent: Rc<Path>, name: OsString, at_back: bool) {
        self.queue_weight += weight(&name);
        let folder = Queued { parent, name };
        if at_back { self.queue.push_back(folder) } else { self.queue.push_front(folder) }
    }

    /// Real folders go to the front of the queue and links to the back, so a folder is read under its real name.
    fn visit(&mut self, folder: &Rc<Path>, name: OsString) -> bool {
        let path = folder.join(&name);
        let (link, metadata) = (path.is_symlink(), fs::metadata(&path));
        let is_folder = metadata.as_ref().is_ok_and(Metadata::is_dir);
        let left = if is_folder { &mut self.folders_left } else { &mut self.files_left };
        let Some(fewer) = left.checked_sub(1) else { return false };
        *left = fewer;
        if !is_folder {
            self.path_bytes_left = self.path_bytes_left.saturating_sub(path.as_os_str().len());
        }
        match metadata {
            Ok(metadata) if metadata.is_file() => self.add(&path, &metadata, false, link),
            Ok(_) if !is_folder => self.skip(&path, "a pipe, socket or device", false),
            Ok(_) if name == ".git" => self.skip(&path, "not logs: a Git repository", false),
            Ok(_) if link && leads_up(&path, folder) => self.skip(&path, "a link that loops", false),
            Ok(_) => self.enqueue(folder.clone(), name, link),
            Err(error) if link && error.kind() == io::ErrorKind::NotFound => {
                self.skip(&path, "a link to a missing file", path.extension().is_some_and(|end| end == "log"));
            }
            Err(error) if link && error.kind() != io::ErrorKind::PermissionDenied => {
                self.skip(&path, "a link that loops", false);
            }
            Err(error) => self.skip(&path, &cause(&error), true),
        }
        true
    }

    fn add(&mut self, path: &Path, metadata: &Metadata, named: bool, link: bool) {
        let (id, modified) = (FileId::of(path, metadata), metadata.modified().ok().map(Timestamp::from));
        let (size, regular) = (metadata.len(), metadata.is_file());
        self.named.extend(named.then_some(id));
        self.run.push(Listed { path: path.into(), id, size, modified, named, regular, link });
        self.run_weight += size_of::<Listed>() + path.as_os_str().len();
        if self.run_weight >= RUN {
            self.finish_run();
        }
    }

    fn skip(&mut self, path: &Path, reason: &str, incomplete: bool) {
        self.listing.skipped.push(Skipped { source: path.display().to_string(), reason: reason.into(), incomplete });
    }

    /// Keeps one name for each file, its real one if that is in this run.
    fn finish_run(&mut self) {
        let mut files = std::mem::take(&mut self.run);
        self.run_weight = 0;
        files.sort_by(|a, b| (a.link, a.path()).cmp(&(b.link, b.path())));
        files.dedup_by(|a, b| a.path() == b.path());
        files.retain(|file| {
            let is_new = self.seen.insert(file.id);
            if !is_new {
                self.skip(file.path(), "another name for a file that is already read", false);
            }
            is_new
        });
        files.sort_by(|a, b| a.path().cmp(b.path()));
        for file in files {
            self.listing.files.push(Listed { named: self.named.contains(&file.id), ..file });
        }
    }
}

fn weight(name: &OsStr) -> usize {
    size_of::<Queued>() + allocation(name.len())
}

/// The first names in sorted order, however the system orders them, and whether there was room for all of the `most`.
fn first_names(folder: &Path, most: usize, room: usize) -> io::Result<(BTreeSet<OsString>, bool)> {
    let (mut names, mut held, mut first_left_out) = (BTreeSet::new(), 0, None);
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        if first_left_out.as_ref().is_none_or(|left_out| name < *left_out) {
            held += weight(&name);
            names.insert(name);
        }
        while held > room || names.len() > most {
            first_left_out = names.pop_last();
            held = first_left_out.as_deref().map_or(0, |name| held - weight(name));
        }
    }
    let had_room = first_left_out.is_none() || names.len() == most;
    Ok((names, had_room))
}

/// Whether a link points at the folder that holds it, or above.
fn leads_up(link: &Path, folder: &Path) -> bool {
    matches!((link.canonicalize(), folder.canonicalize()), (Ok(target), Ok(folder)) if folder.starts_with(&target))
}
