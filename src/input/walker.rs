//! Peels the layers off one input until text is left, and hands that to the visitor.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::layout::{self, Neighbours};
use super::limits::{Limits, Stored, Usage};
use super::listing::Listed;
use super::peek::Peek;
use super::relevance::{self, PassedOver};
use super::sniff::{self, Content};
use super::{SourceInfo, Visitor, cause, counts, decompress, export, gaps};
use crate::model::Timestamp;
use crate::model::report::Skipped;

const LONGEST_NAME: usize = 4096;
pub(super) const LINK: &str = "a link inside an archive";

/// A stream, before its content is known.
#[derive(Clone)]
pub(super) struct Item {
    pub name: String,
    /// The whole path with `/` between its parts, through any archives. Layouts are read from it.
    pub path: String,
    pub modified: Option<Timestamp>,
    /// Asked for by the user, not found in a folder or archive.
    pub named: bool,
    /// How many parts at the end of the path the user did not give.
    pub found_parts: usize,
    /// More may be slow to come.
    pub live: bool,
    /// Layers of compression and archives around it.
    pub depth: usize,
}

impl Item {
    pub fn of(file: &Listed) -> Self {
        Self {
            name: file.path.display().to_string(),
            path: whole_path(&file.path),
            modified: file.modified.filter(|_| file.regular),
            named: file.named,
            found_parts: file.depth,
            live: !file.regular,
            depth: 0,
        }
    }

    pub fn member(&self, name: &[u8], modified: Option<Timestamp>) -> Self {
        let name = String::from_utf8_lossy(name.get(..LONGEST_NAME).unwrap_or(name));
        let parts: Vec<_> = name.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
        let name = parts.join("/");
        Self {
            name: format!("{}/{name}", self.name),
            path: format!("{}/{name}", self.path),
            modified: modified.or(self.modified),
            named: false,
            found_parts: self.found_parts + parts.len(),
            live: false,
            depth: self.depth + 1,
        }
    }

    /// Why a file in a bundle is not worth opening, if its path alone says so.
    pub fn passed_over(&self, neighbours: &Neighbours) -> Option<PassedOver> {
        if self.named { None } else { relevance::by_path(&self.path, neighbours) }
    }

    pub fn info(&self, head: &[u8], neighbours: &Neighbours) -> SourceInfo {
        let origin = layout::origin(&self.path, head, neighbours);
        // Whoever points at one pod's folder in a bundle has chosen its logs.
        let mut found = self.path.rsplit('/').take(self.found_parts);
        let is_chosen = self.named || origin.pod.as_ref().is_some_and(|pod| !found.any(|part| part.contains(pod)));
        SourceInfo {
            name: self.name.clone(),
            origin,
            modified: self.modified,
            structured: !self.named && relevance::is_structured(&self.path, head),
            in_snapshot: layout::is_whole_node(head)
                || (!is_chosen && layout::is_collected(&self.path, head, neighbours)),
            ..SourceInfo::default()
        }
    }
}

fn whole_path(path: &Path) -> String {
    std::path::absolute(path).as_deref().unwrap_or(path).to_string_lossy().replace('\\', "/")
}

/// The files that have something in them.
pub(super) fn neighbours(files: &[Listed]) -> Neighbours {
    let mut neighbours = Neighbours::default();
    files.iter().filter(|file| file.size > 0).for_each(|file| neighbours.add(&whole_path(&file.path)));
    neighbours
}

pub(super) struct Walker<'a> {
    pub limits: Limits,
    pub visitor: &'a mut dyn Visitor,
    pub neighbours: Neighbours,
    /// Folders that are left out of the names of their files.
    pub roots: Vec<PathBuf>,
    pub has_one_input: bool,
    /// Of the input being read.
    pub usage: Rc<Usage>,
    /// Whether that input is a pipe, which may keep even a file inside its archive waiting.
    is_live: bool,
    done: Arc<AtomicU64>,
    total: Option<u64>,
}

impl<'a> Walker<'a> {
    pub fn new(limits: Limits, visitor: &'a mut dyn Visitor, total: Option<u64>, neighbours: Neighbours) -> Self {
        let done = Arc::new(AtomicU64::new(0));
        visitor.progress_counter(done.clone());
        visitor.progress(0, total);
        let usage = Usage::new(limits, None, done.clone());
        Self {
            limits,
            visitor,
            neighbours,
            roots: Vec::new(),
            has_one_input: false,
            usage,
            is_live: false,
            done,
            total,
        }
    }

    pub fn file(&mut self, file: &Listed) {
        let mut item = Item::of(file);
        if let Some(inside) = self.roots.iter().find_map(|root| file.path.strip_prefix(root).ok()) {
            item.name = inside.display().to_string();
        }
        if self.visitor.cancelled() || (file.size == 0 && !file.named) {
            return;
        }
        self.usage = Usage::new(self.limits, (file.regular && file.size > 0).then_some(file.size), self.done.clone());
        self.is_live = item.live;
        let result = if self.passes_over(&item) { Ok(()) } else { self.open(&item, file) };
        self.usage.finish();
        self.end_item(&item, result);
    }

    fn open(&mut self, item: &Item, file: &Listed) -> io::Result<()> {
        let opened = File::open(&file.path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => io::Error::other("removed during the scan"),
            _ => error,
        })?;
        let mut stored = Stored(opened, self.usage.clone());
        let mut stream = Peek::new(&mut stored);
        // A zip on disk is read in place.
        if file.regular && stream.more() && sniff::content(stream.head()) == Content::Zip {
            return self.zip(item, stored);
        }
        self.stream(item, &mut stream)
    }

    pub fn reader(&mut self, name: String, reader: &mut dyn Read) {
        if self.visitor.cancelled() {
            return;
        }
        self.usage = Usage::new(self.limits, None, self.done.clone());
        let item = Item { path: name.clone(), name, modified: None, named: true, found_parts: 0, live: true, depth: 0 };
        self.is_live = true;
        let result = self.stream(&item, &mut Stored(reader, self.usage.clone()));
        self.end_item(&item, result);
    }

    /// Reads a file of an archive. Its failure is its own: the archive goes on.
    pub fn member(&mut self, item: &Item, content: &mut dyn Read) {
        let result = if self.passes_over(item) { Ok(()) } else { self.stream(item, content) };
        self.end_item(item, result);
    }

    fn passes_over(&mut self, item: &Item) -> bool {
        item.passed_over(&self.neighbours).map(|why| self.skip(item, why.reason, why.incomplete)).is_some()
    }

    pub fn skip(&mut self, item: &Item, reason: &str, incomplete: bool) {
        self.visitor.skipped(Skipped { source: item.name.clone(), reason: reason.into(), incomplete });
    }

    fn end_item(&mut self, item: &Item, result: io::Result<()>) {
        if let Err(error) = result {
            self.skip(item, &cause(&error), true);
        }
        self.visitor.progress(self.done.load(Ordering::Relaxed), self.total);
    }

    fn stream(&mut self, item: &Item, stream: &mut dyn Read) -> io::Result<()> {
        let mut stream = Peek::new(stream);
        let enough = |head: &[u8]| head.len() >= sniff::HEAD || (item.live && sniff::is_plainly_text(head));
        stream.fill_until(|head| head.starts_with(&sniff::HOLE) || enough(head));
        // A log truncated under its writer starts with a hole.
        let has_hole = stream.head().starts_with(&sniff::HOLE);
        while has_hole && stream.head().first() == Some(&0) && !self.visitor.cancelled() {
            stream.consume(stream.head().iter().take_while(|byte| **byte == 0).count());
            stream.fill_until(|head| !head.is_empty());
        }
        stream.fill_until(enough);
        let content =
            if has_hole && stream.head().is_empty() { Content::Binary } else { sniff::content(stream.head()) };
        match content {
            Content::Compressed(_) | Content::Tar | Content::Zip if item.depth >= self.limits.depth => {
                Err(io::Error::other(format!("nested over {} archives deep", self.limits.depth)))
            }
            Content::Compressed(codec) => {
                let mut expanded = decompress::open(codec, stream, self.usage.clone())?;
                self.stream(&Item { depth: item.depth + 1, ..item.clone() }, &mut expanded)
            }
            Content::Tar => self.tar(item, &mut stream),
            Content::Zip => self.spooled_zip(item, &mut stream),
            Content::Unreadable(reason) => Err(io::Error::other(reason)),
            Content::Binary => {
                stream.check()?;
                match relevance::promises_logs(&item.path) {
                    true => self.skip(item, "damaged: the content does not match the name", true),
                    false => self.skip(item, "a binary file", item.named),
                }
                Ok(())
            }
            Content::Utf16(encoding) => {
                let mut builder = DecodeReaderBytesBuilder::new();
                let mut decoded = builder.encoding(Some(encoding)).bom_override(true).strip_bom(true).build(stream);
                let mut text = Peek::new(&mut decoded as &mut dyn Read);
                text.fill_until(enough);
                self.text(item, text)
            }
            Content::Text => self.text(item, stream),
        }
    }

    fn text(&mut self, item: &Item, mut text: Peek<&mut dyn Read>) -> io::Result<()> {
        let start = if text.head().starts_with(sniff::UTF8_BOM) { sniff::UTF8_BOM.len() } else { 0 };
        text.consume(start);
        if text.head().is_empty() {
            text.check()?;
            if !item.named {
                return Ok(());
            }
        }
        if let Some(folder) = gaps::folder_of(&item.name) {
            return gaps::read(folder, &mut text, self.visitor);
        }
        if let Some(folder) = counts::folder_of(&item.name) {
            return counts::read(folder, &mut text, self.visitor);
        }
        let mut info = item.info(text.head(), &self.neighbours);
        if let Some(why) = relevance::by_content(&item.path, text.head(), &info).filter(|_| !item.named) {
            self.skip(item, why.reason, why.incomplete);
            return Ok(());
        }
        (info.is_whole_input, info.is_live) = (self.has_one_input && item.named, self.is_live);
        match export::detect(&mut text, &info) {
            None => self.visitor.read(info, &mut text),
            Some(format) => {
                info.structured &= format.is_kubernetes_list();
                let mut converted = export::convert(format, text, info.is_whole_input);
                self.visitor.read(info, &mut converted)
            }
        }
    }
}
