//! Reads `--baseline`: a saved JSON report, or logs to scan.

use std::fs::{self, File};
use std::io::{BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;
use logtriage::{Input, Report, ScanOptions};

use crate::output;

const HEAD_BYTES: u64 = 256;

pub fn load(
    path: &Path,
    options: &ScanOptions,
    scan: impl FnOnce(Input, ScanOptions) -> Result<Report>,
) -> Result<Report> {
    let mut input = Input::Path(path.to_owned());
    if !fs::metadata(path)?.is_dir() {
        // It may be a pipe, so it is opened once.
        let (mut file, mut head) = (File::open(path)?, Vec::new());
        file.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        if is_report(&head) {
            return parse(Cursor::new(head).chain(file));
        }
        if !path.is_file() {
            input = Input::Reader { name: path.display().to_string(), reader: Box::new(Cursor::new(head).chain(file)) };
        }
    }
    of_logs(input, options, scan)
}

pub fn of_logs(
    input: Input,
    options: &ScanOptions,
    scan: impl FnOnce(Input, ScanOptions) -> Result<Report>,
) -> Result<Report> {
    // The time scope is meant for the present logs, and would leave nothing of older ones.
    let mut options = options.clone();
    (options.since, options.until, options.follow) = (None, None, false);
    let report = scan(input, options)?;
    let mut gaps = report.coverage.skipped.iter().filter(|skipped| skipped.incomplete);
    if report.coverage.lines == 0 {
        bail!("{}", gaps.next().map_or("it holds no logs", |skipped| &skipped.reason));
    }
    gaps.for_each(|skipped| output::complain(&format!("baseline {}: {}", skipped.source, skipped.reason)));
    Ok(report)
}

/// Tools reorder a report's keys, and `-o jsonl` starts with an event. One under a fence or comment must be refused as
/// JSON, since as a log it would make every incident new.
fn is_report(head: &[u8]) -> bool {
    let head = encoding_rs::UTF_8.decode(head).0;
    let lines = head.lines().skip_while(|line| ["```", "//", "#"].iter().any(|mark| line.starts_with(mark)));
    let text: String = lines.flat_map(str::split_whitespace).collect();
    let keys = ["schema", "incidents", "harmless", "unexplained", "coverage", "hidden", "gone"];
    keys.iter().any(|key| text.starts_with(&format!(r#"{{"{key}":"#)))
        || [r#"{"event":"report""#, r#"{"event":"opened""#].iter().any(|opening| text.starts_with(opening))
}

/// Keeps one value at a time, since a long watch leaves many events before its report.
fn parse(stored: impl Read) -> Result<Report> {
    let text = DecodeReaderBytesBuilder::new().encoding(Some(encoding_rs::UTF_8)).bom_override(true).build(stored);
    let last = serde_json::Deserializer::from_reader(BufReader::new(text))
        .into_iter::<serde_json::Value>()
        .try_fold(None, |_, value| value.map(Some));
    let mut value = last.context("not a whole JSON report")?.unwrap_or_default();
    if let Some(report) = value.get_mut("report") {
        value = report.take();
    }
    if let Some(schema) = value.get("schema").and_then(serde_json::Value::as_u64).filter(|&schema| schema > 1) {
        bail!("report schema {schema} is newer than this logtriage reads; upgrade logtriage");
    }
    serde_json::from_value(value).context("not a logtriage report")
}
