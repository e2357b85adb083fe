//! A collector's own list of what it could not get, which belongs in the coverage of any scan of its bundle.

use std::io::{self, BufRead, BufReader, Read};

use super::Visitor;
use crate::model::report::Skipped;

/// A file of this name in a folder or archive is not scanned: each line is a [`Skipped`] in JSON, for the coverage.
pub(crate) const GAPS_FILE: &str = "logtriage-gaps.jsonl";
const LARGEST: u64 = 16 << 20;
const LONGEST_FIELD: usize = 4 << 10;

/// What comes before the file's own name, if it is such a list.
pub(super) fn folder_of(name: &str) -> Option<&str> {
    name.strip_suffix(GAPS_FILE).filter(|folder| folder.is_empty() || folder.ends_with(['/', '\\']))
}

pub(super) fn read(folder: &str, text: &mut dyn Read, visitor: &mut dyn Visitor) -> io::Result<()> {
    let mut text = BufReader::new(text.take(LARGEST));
    for line in text.by_ref().lines() {
        let gap: Skipped = serde_json::from_str(&line?).map_err(|_| io::Error::other("a damaged list of gaps"))?;
        visitor.skipped(Skipped {
            source: shortened(&format!("{folder}{}", gap.source)),
            reason: shortened(&gap.reason),
            ..gap
        });
    }
    match text.get_ref().limit() {
        0 => Err(io::Error::other("too long a list of gaps; read in part")),
        _ => Ok(()),
    }
}

/// Cut between words, since part of a secret may no longer look like one.
pub(super) fn shortened(text: &str) -> String {
    if text.len() <= LONGEST_FIELD {
        return text.to_owned();
    }
    let end = text.bytes().take(LONGEST_FIELD).rposition(|byte| byte.is_ascii_whitespace());
    format!("{}…", &text[..end.unwrap_or(0)])
}
