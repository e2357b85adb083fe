//! Finds the files under the paths that the user named, each once and in a fixed order.

use std::collections::{HashSet, VecDeque};
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::cause;
use crate::model::Timestamp;
use crate::model::report::Skipped;

const OUTSIDE: &str = "a link that does not lead to anything under the roots";

/// Tells files apart whatever their names. The birth time tells a reused inode from its last owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct FileId(u64);

impl FileId {
    pub fn of(path: &Path, metadata: &Metadata) -> Self {
        let [device, inode] = crate::os::file_place(path, metadata);
        let age = metadata.created().ok().and_then(|born| born.duration_since(std::time::UNIX_EPOCH).ok());
        let parts = [device, inode, age.map_or(0, |age| age.as_nanos() as u64)];
        Self(xxh3_64(parts.map(u64::to_le_bytes).as_flattened()))
    }
}

#[derive(Clone)]
pub(super) struct Listed {
    pub path: PathBuf,
    pub id: FileId,
    pub size: u64,
    pub modified: Option<Timestamp>,
    /// Given as an argument, not found in a folder.
    pub named: bool,
    /// How many parts at the end of the path lie below the argument that led to it.
    pub depth: usize,
    /// Not a pipe or device.
    pub regular: bool,
    link: bool,
}

#[derive(Default)]
pub(super) struct Listing {
    pub files: Vec<Listed>,
    pub skipped: Vec<Skipped>,
}

#[derive(Default)]
struct Lister {
    listing: Listing,
    /// Folders that are yet to be listed, each with its depth below its argument.
    queue: VecDeque<(PathBuf, usize)>,
    /// Files and folders.
    seen: HashSet<FileId>,
    /// How many more files and folders may be found in folders.
    room: usize,
    /// The only folders that may be read from, if there is such a limit.
    roots: Option<Vec<PathBuf>>,
}

impl Listing {
    pub fn of(paths: &[PathBuf], most_files: usize) -> Self {
        Self::within(None, paths, most_files)
    }

    pub fn within(roots: Option<Vec<PathBuf>>, paths: &[PathBuf], most_files: usize) -> Self {
        let mut lister = Lister { room: most_files, roots, ..Lister::default() };
        let mut paths: Vec<_> = paths.iter().collect();
        paths.sort_by_key(|path| (path.is_symlink(), path.as_os_str()));
        paths.dedup_by_key(|path| path.as_os_str());
        for path in paths {
            match fs::metadata(path) {
                _ if lister.is_outside(path) => lister.skip(path, OUTSIDE, true),
                Ok(metadata) if metadata.is_dir() => lister.queue.push_back((path.clone(), 0)),
                Ok(metadata) => lister.add(path, &metadata, 0, path.is_symlink()),
                Err(error) => lister.skip(path, &cause(&error), true),
            }
        }
        while let Some((folder, depth)) = lister.queue.pop_front() {
            match lister.list(&folder, depth) {
                Ok(true) => {}
                Ok(false) => {
                    let reason = format!("the folders hold over {most_files} files; the rest were not read");
                    lister.skip(&folder, &reason, true);
                    break;
                }
                Err(error) => lister.skip(&folder, &cause(&error), true),
            }
        }
        lister.finish()
    }
}

impl Lister {
    /// A link to nothing counts too, so that the answer does not tell which files exist outside.
    fn is_outside(&self, path: &Path) -> bool {
        let is_inside =
            |roots: &[PathBuf]| path.canonicalize().is_ok_and(|it| roots.iter().any(|root| it.starts_with(root)));
        self.roots.as_deref().is_some_and(|roots| !is_inside(roots))
    }

    /// Returns false, having listed nothing, if the folder would pass the limit.
    fn list(&mut self, folder: &Path, depth: usize) -> io::Result<bool> {
        if !self.seen.insert(FileId::of(folder, &fs::metadata(folder)?)) {
            if folder.is_symlink() {
                self.skip(folder, "a link to a folder that is already read", false);
            }
            return Ok(true);
        }
        let entries = fs::read_dir(folder)?.take(self.room.saturating_add(1));
        let mut names = entries.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
        let Some(room) = self.room.checked_sub(names.len()) else { return Ok(false) };
        self.room = room;
        names.sort();
        names.into_iter().for_each(|name| self.visit(folder, folder.join(name), depth + 1));
        Ok(true)
    }

    /// Real folders go to the front of the queue and links to the back, so a folder is read under its real name.
    fn visit(&mut self, folder: &Path, path: PathBuf, depth: usize) {
        let own = fs::symlink_metadata(&path);
        let link = own.as_ref().is_ok_and(Metadata::is_symlink);
        match if link { fs::metadata(&path) } else { own } {
            _ if link && self.is_outside(&path) => self.skip(&path, OUTSIDE, true),
            Ok(metadata) if metadata.is_file() => self.add(&path, &metadata, depth, link),
            Ok(metadata) if !metadata.is_dir() => self.skip(&path, "a pipe, socket or device", false),
            Ok(_) if path.ends_with(".git") => self.skip(&path, "not logs: a Git repository", false),
            Ok(_) if link && leads_up(&path, folder) => self.skip(&path, "a link that loops", false),
            Ok(_) if link => self.queue.push_back((path, depth)),
            Ok(_) => self.queue.push_front((path, depth)),
            Err(error) if link && error.kind() == io::ErrorKind::NotFound => {
                self.skip(&path, "a link to a missing file", path.extension().is_some_and(|end| end == "log"));
            }
            Err(error) if link && error.kind() != io::ErrorKind::PermissionDenied => {
                self.skip(&path, "a link that loops", false);
            }
            Err(error) => self.skip(&path, &cause(&error), true),
        }
    }

    fn add(&mut self, path: &Path, metadata: &Metadata, depth: usize, link: bool) {
        let (id, modified) = (FileId::of(path, metadata), metadata.modified().ok().map(Timestamp::from));
        let (size, regular) = (metadata.len(), metadata.is_file());
        self.listing.files.push(Listed {
            path: path.into(),
            id,
            size,
            modified,
            named: depth == 0,
            depth,
            regular,
            link,
        });
    }

    fn skip(&mut self, path: &Path, reason: &str, incomplete: bool) {
        self.listing.skipped.push(Skipped { source: path.display().to_string(), reason: reason.into(), incomplete });
    }

    /// Sorts the files and keeps one name for each: its real one rather than a link.
    fn finish(mut self) -> Listing {
        let mut files = std::mem::take(&mut self.listing.files);
        let named: HashSet<_> = files.iter().filter(|file| file.named).map(|file| file.id).collect();
        files.sort_by(|a, b| (a.link, &a.path).cmp(&(b.link, &b.path)));
        files.dedup_by(|a, b| a.path == b.path);
        files.retain_mut(|file| {
            file.named = named.contains(&file.id);
            let is_new = self.seen.insert(file.id);
            if !is_new {
                self.skip(&file.path, "another name for a file that is already read", false);
            }
            is_new
        });
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Listing { files, skipped: self.listing.skipped }
    }
}

/// Whether a link points at the folder that holds it, or above.
fn leads_up(link: &Path, folder: &Path) -> bool {
    matches!((link.canonicalize(), folder.canonicalize()), (Ok(target), Ok(folder)) if folder.starts_with(&target))
}
