//! Reads signature files, going on after a bad table so that all problems are reported at once.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::schema::{FORMAT, File};

const LARGEST_FILE: u64 = 16 << 20;
const TABLES: [&str; 6] = ["signature", "advice", "reason", "effect", "value", "peer"];

/// The text of the built-in files, for checking them.
pub(crate) const BUILT_IN_SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/signature_sources.rs"));

pub(crate) fn built_in() -> Vec<File> {
    // The build script wrote these bytes from the same types, and a test reads them.
    postcard::from_bytes(include_bytes!(concat!(env!("OUT_DIR"), "/signatures.bin"))).unwrap_or_default()
}

/// Something wrong in a signature file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Problem {
    pub file: String,
    /// 1-based, or 0 for the file as a whole.
    pub line: usize,
    pub message: String,
    /// How to fix it.
    pub hint: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}: {}", self.file, self.message)?,
            line => write!(f, "{}:{line}: {}", self.file, self.message)?,
        }
        if self.hint.is_empty() { Ok(()) } else { write!(f, "\n  hint: {}", self.hint) }
    }
}

/// A signature file, with its text so that problems can be given a line.
#[derive(Debug)]
pub(crate) struct Source {
    pub name: String,
    pub text: String,
    pub file: File,
}

impl Source {
    pub fn parse(name: &str, text: &str, problems: &mut Vec<Problem>) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        let mut source = Self { name: name.to_owned(), text: text.to_owned(), file: File::default() };
        match DeTable::parse(text) {
            Ok(root) => source.read_tables(root.into_inner(), problems),
            Err(error) => problems.push(source.parse_problem(&error, 0..0)),
        }
        source
    }

    fn read_tables(&mut self, root: DeTable<'_>, problems: &mut Vec<Problem>) {
        let format = root.iter().find(|(key, _)| key.get_ref() == "format");
        match format.map(|(_, value)| u32::deserialize(ValueDeserializer::from(value.clone()))) {
            Some(Ok(1..=FORMAT)) => {}
            Some(Ok(newer)) if newer > FORMAT => {
                let message = format!("format {newer} is newer than this logtriage reads ({FORMAT})");
                return problems.push(self.problem_at(0, message, "upgrade logtriage"));
            }
            _ => problems.push(self.problem_at(
                0,
                "no valid format version".into(),
                &format!("start the file with: format = {FORMAT}"),
            )),
        }
        for (key, value) in root.into_iter().filter(|(key, _)| key.get_ref() != "format") {
            let (name, at) = (key.get_ref().as_ref(), key.span().start);
            let DeValue::Array(tables) = value.into_inner() else {
                problems.push(self.problem_at(
                    at,
                    format!("`{name}` is not a list of tables"),
                    "write each as [[signature]]",
                ));
                continue;
            };
            for table in tables {
                let (span, table, file) = (table.span(), ValueDeserializer::from(table), &mut self.file);
                let read = match name {
                    "signature" => Deserialize::deserialize(table).map(|item| file.signature.push(item)),
                    "advice" => Deserialize::deserialize(table).map(|item| file.advice.push(item)),
                    "reason" => Deserialize::deserialize(table).map(|item| file.reason.push(item)),
                    "effect" => Deserialize::deserialize(table).map(|item| file.effect.push(item)),
                    "value" => Deserialize::deserialize(table).map(|item| file.value.push(item)),
                    "peer" => Deserialize::deserialize(table).map(|item| file.peer.push(item)),
                    _ => {
                        problems.push(self.problem_at(
                            at,
                            format!("unknown table `{name}`"),
                            &did_you_mean(name, TABLES),
                        ));
                        break;
                    }
                };
                problems.extend(read.err().map(|error| self.parse_problem(&error, span)));
            }
        }
    }

    fn parse_problem(&self, error: &toml::de::Error, table: Range<usize>) -> Problem {
        let at = error.span().unwrap_or(table).start;
        // serde words it: unknown field `a`, expected one of `b`, `c`.
        match error.message().split_once(", expected ").filter(|(what, _)| what.starts_with("unknown ")) {
            Some((what, expected)) => {
                let word = what.split('`').nth(1).unwrap_or_default();
                let hint = did_you_mean(word, expected.split('`').skip(1).step_by(2));
                self.problem_at(at, what.to_owned(), &if hint.is_empty() { format!("use {expected}") } else { hint })
            }
            None => self.problem_at(
                at,
                error.message().to_owned(),
                "quote patterns as '...', or as '''...''' if they hold a '",
            ),
        }
    }

    fn problem_at(&self, offset: usize, message: String, hint: &str) -> Problem {
        let line = 1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        Problem { file: self.name.clone(), line, message, hint: hint.to_owned() }
    }

    /// A problem in the table with `id`, on the line that holds `needle` if there is one.
    pub fn problem(&self, id: &str, needle: &str, message: &str, hint: &str) -> Problem {
        let is_definition = |&(at, _): &(usize, &str)| {
            let (before, after) = (&self.text[..at], &self.text[at + id.len()..]);
            let key = before.rsplit('\n').next().unwrap_or_default();
            after.starts_with(['"', '\''])
                && key.ends_with(['"', '\''])
                && key.trim_matches([' ', '=', '"', '\'']) == "id"
        };
        let table = self.text.rmatch_indices(id).find(is_definition).map_or(0, |(at, _)| at);
        let needle = needle.lines().next().unwrap_or_default();
        let at = self.text[table..].find(needle).map_or(table, |offset| table + offset);
        self.problem_at(at, format!("{id}: {message}"), hint)
    }
}

/// A hint naming the closest of `known`, or nothing if none is close.
pub(crate) fn did_you_mean<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let scored = known.into_iter().map(|name| (strsim::jaro_winkler(word, name), name));
    let best = scored.filter(|(likeness, _)| *likeness > 0.8).max_by(|a, b| a.0.total_cmp(&b.0));
    best.map(|(_, name)| format!("did you mean `{name}`?")).unwrap_or_default()
}

/// Reads files, and the `.toml` files under folders.
pub(crate) fn read_paths(paths: &[PathBuf], problems: &mut Vec<Problem>) -> Vec<Source> {
    let mut sources = Vec::new();
    for entry in paths.iter().flat_map(|path| walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name()) {
        let (path, text) = match entry {
            Ok(entry) if entry.file_type().is_dir() => continue,
            Ok(entry) if entry.depth() > 0 && entry.path().extension().is_none_or(|end| end != "toml") => continue,
            Ok(entry) if entry.path().ends_with("signatures/bad-states.toml") => continue,
            Ok(entry) => (entry.path().display().to_string(), read_text(entry.path())),
            Err(error) => {
                let path = error.path().unwrap_or(Path::new("")).display().to_string();
                (path, Err(error.into_io_error().unwrap_or_else(|| std::io::Error::other("a symlink loop"))))
            }
        };
        match text {
            Ok(_) if sources.iter().any(|source: &Source| source.name == path) => {}
            Ok(text) => sources.push(Source::parse(&path, &text, problems)),
            Err(error) => {
                problems.push(Problem { file: path, line: 0, message: error.to_string(), hint: String::new() })
            }
        }
    }
    sources
}

/// Windows editors save UTF-16 too.
pub(crate) fn read_text(path: &Path) -> std::io::Result<String> {
    use std::io::Read;
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(std::io::Error::other(format!("larger than {} MiB", LARGEST_FILE >> 20)));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(std::io::Error::other("not UTF-8 text; save it as UTF-8")),
    }
}
