//! Keeps each slice on disk as it comes, and then deals the lines out to one file for each container.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};

use anyhow::{Context, Result};
use tempfile::{NamedTempFile, TempPath};

use super::{Line, NANOSECONDS, Writer};
use crate::collect::bundle::Bundle;
use crate::input::UNNAMED;
use crate::logs::line::{Decoded, guess_level, level_in_field};
use crate::model::{Level, Timestamp};

const MOST_BUFFERED: usize = 8 << 20;

/// Each line of it is a path, a tab, and a line for that file as `kubectl logs --timestamps` prints it.
pub(super) struct Spool {
    file: BufWriter<NamedTempFile>,
    paths: foldhash::HashMap<Writer, String>,
    /// The latest second, in RFC 3339 without its zone.
    second: (i64, String),
}

impl Spool {
    pub fn new() -> Result<Self> {
        let file = NamedTempFile::with_prefix("logtriage-").context("cannot make a temporary file")?;
        Ok(Self { file: BufWriter::new(file), paths: Default::default(), second: (i64::MIN, String::new()) })
    }

    pub fn add(&mut self, line: &Line<'_>) -> io::Result<()> {
        if !self.paths.contains_key(line.writer) {
            self.paths.insert(line.writer.clone(), path_of(line.writer));
        }
        let (second, fraction) = (line.time.div_euclid(NANOSECONDS), line.time.rem_euclid(NANOSECONDS));
        if second != self.second.0 {
            self.second = (second, Timestamp(second).format("%Y-%m-%dT%H:%M:%S"));
        }
        let mut rows = line.text.lines();
        let first = rows.next().unwrap_or_default();
        let levelled = with_level(first, line.level);
        let (path, second) = (&self.paths[line.writer], &self.second.1);
        let mut rows = [levelled.as_deref().unwrap_or(first)].into_iter().chain(rows);
        rows.try_for_each(|row| writeln!(self.file, "{path}\t{second}.{fraction:09}Z {row}"))
    }

    pub fn close(self) -> Result<TempPath> {
        let file = self.file.into_inner().map_err(io::IntoInnerError::into_error);
        Ok(file.context("cannot write a temporary file")?.into_temp_path())
    }
}

/// OpenTelemetry's SDKs keep the level out of the text, so such a line goes into a shipper's envelope.
fn with_level(text: &str, level: &str) -> Option<String> {
    level_in_field(level).filter(|level| *level > Level::Info)?;
    let decoded = Decoded::of(text);
    let has_none = decoded.level.is_none() && guess_level(&decoded.text).0.is_none();
    has_none.then(|| serde_json::json!({ "line": text, "severity": level }).to_string())
}

/// Whatever a store calls a writer, its path stays inside the bundle.
pub(super) fn path_of(writer: &Writer) -> String {
    const LONGEST_NAME: usize = 250;
    let part = |name: &str| {
        let plain = |c: char| if c.is_ascii_alphanumeric() || c == '.' { c.to_ascii_lowercase() } else { '-' };
        let name: String = name.chars().take(LONGEST_NAME).map(plain).collect();
        if name.contains(|c: char| c.is_ascii_alphanumeric()) { name } else { UNNAMED.to_owned() }
    };
    format!("logs/{}/{}/{}.log", part(&writer.namespace), part(&writer.pod), part(&writer.container))
}

/// The spools are in order of time. Each is removed once it has been read.
pub(super) fn distribute(spools: Vec<TempPath>, bundle: &Bundle) -> Result<()> {
    let (mut logs, mut buffered) = (HashMap::<String, String>::new(), 0);
    let flush = |logs: &mut HashMap<String, String>| {
        logs.drain().try_for_each(|(path, lines)| bundle.append(&path, lines.as_bytes()))
    };
    for spool in spools {
        for line in BufReader::new(File::open(&spool)?).lines() {
            let line = line?;
            let Some((path, line)) = line.split_once('\t') else { continue };
            logs.entry(path.to_owned()).or_default().extend([line, "\n"]);
            buffered += line.len();
            if buffered > MOST_BUFFERED {
                flush(&mut logs)?;
                buffered = 0;
            }
        }
    }
    flush(&mut logs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_from_the_store_cannot_leave_the_bundle() {
        let writer = Writer { namespace: "..".into(), pod: "../Web\t1".into(), container: String::new() };
        assert_eq!(path_of(&writer), "logs/_/..-web-1/_.log");
    }
}
