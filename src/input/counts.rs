//! Lines that a log store counted and found quiet, and whose text was not fetched.

use std::io::{self, BufRead, BufReader, Read};

use serde::{Deserialize, Serialize};

use super::layout::{self, Neighbours};
use super::{SourceInfo, Visitor};

/// A file of this name in a folder or archive is not scanned: each line is a [`CountedLog`] in JSON.
pub(crate) const COUNTS_FILE: &str = "logtriage-counts.jsonl";
const LARGEST: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
pub(crate) struct CountedLog {
    /// The file, from the same folder, that has the fetched lines. It does not exist if there are none.
    pub log: String,
    pub minutes: Vec<CountedMinute>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct CountedMinute {
    /// In seconds since 1970.
    pub start: i64,
    pub lines: u64,
    /// Bit N is set if some of the lines were written in second N.
    pub seconds: u64,
    /// The same for the lines that were fetched.
    pub fetched_seconds: u64,
}

/// What comes before the file's own name, if it is such a list.
pub(super) fn folder_of(name: &str) -> Option<&str> {
    name.strip_suffix(COUNTS_FILE).filter(|folder| folder.is_empty() || folder.ends_with(['/', '\\']))
}

pub(super) fn read(folder: &str, text: &mut dyn Read, visitor: &mut dyn Visitor) -> io::Result<()> {
    // The last line of a longer file is cut, and so is damaged.
    for line in BufReader::new(text.take(LARGEST)).lines() {
        let CountedLog { log, minutes } =
            serde_json::from_str(&line?).map_err(|_| io::Error::other("a damaged list of counts"))?;
        let origin = layout::origin(&log, b"", &Neighbours::default());
        let info = SourceInfo { name: format!("{folder}{log}"), origin, in_snapshot: true, ..SourceInfo::default() };
        visitor.counted(info, minutes);
    }
    Ok(())
}
