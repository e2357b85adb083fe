//! What the tests of the binary and of the library share.

use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, UNIX_EPOCH};

use logtriage::{Input, Report, ScanOptions, Signatures};
use tempfile::TempDir;

pub static BUILT_IN: LazyLock<Signatures> = LazyLock::new(Signatures::built_in);

/// Signatures for a made-up program, so that tests of the machinery do not depend on the built-in ones.
pub const LEDGER: &str = include_str!("ledger.toml");
pub const LOCKED: &str = "ledger eu is locked by another writer";
pub const UNLOCKED: &str = "ledger eu has been unlocked";
pub const LAGGING: &str = "ledger replica is lagging badly";
pub const CORRUPT: &str = "ledger journal checksum is wrong";
pub const REJECTED: &str = "payment was turned away by the ledger";

/// A klog error on 1 March, `second` seconds after 10:00.
pub fn error_at(second: u32, message: &str) -> String {
    let (hour, minute) = (10 + second / 3600, second / 60 % 60);
    format!("E0301 {hour}:{minute:02}:{:02}.000001 1 ledger.go:7] {message}\n", second % 60)
}

/// `second` seconds after 10:00 on 1 March 2026, in RFC 3339.
pub fn time_at(second: u32) -> String {
    format!("2026-03-01T{}:{:02}:{:02}Z", 10 + second / 3600, second / 60 % 60, second % 60)
}

pub fn info_at(second: u32) -> String {
    error_at(second, "served a request").replacen('E', "I", 1)
}

/// Lines as `kubectl logs --prefix` prints them.
pub fn from_pod(pod: &str, lines: &str) -> String {
    lines.lines().map(|line| format!("[pod/{pod}/app] {line}\n")).collect()
}

pub fn sample_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("samples").join(name)
}

pub fn sample(name: &str) -> String {
    fs::read_to_string(sample_path(name)).unwrap()
}

/// The names of the files and folders in `samples/`.
pub fn sample_names() -> Vec<String> {
    let entries = fs::read_dir(sample_path("")).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> =
        entries.map(|name| name.into_string().unwrap()).filter(|name| name != "README.md").collect();
    names.sort();
    assert!(names.len() >= 12, "samples are missing: {names:?}");
    names
}

pub fn single_file_samples() -> impl Iterator<Item = (String, String)> {
    sample_names().into_iter().filter(|name| sample_path(name).is_file()).map(|name| (name.clone(), sample(&name)))
}

pub fn input(name: &str, bytes: impl Into<Vec<u8>>) -> Input {
    Input::Reader { name: name.to_owned(), reader: Box::new(Cursor::new(bytes.into())) }
}

pub fn scan_with(signatures: &Signatures, inputs: Vec<Input>) -> Report {
    let mut options = ScanOptions::default();
    (options.threads, options.now) = (1, (UNIX_EPOCH + Duration::from_secs(1_772_400_000)).into());
    logtriage::scan(signatures, inputs, &options, &mut ()).unwrap()
}

pub fn scan(bytes: impl Into<Vec<u8>>) -> Report {
    scan_with(&BUILT_IN, vec![input("-", bytes)])
}

/// A distinct word without digits, which templates would mask.
pub fn word(number: usize) -> String {
    (0..4).map(|place| char::from(b'a' + (number / 26_usize.pow(place) % 26) as u8)).collect()
}

pub fn gaps(report: &Report) -> String {
    let incomplete = report.coverage.skipped.iter().filter(|skipped| skipped.incomplete);
    incomplete.map(|skipped| format!("{}\n", skipped.reason)).collect()
}

pub fn ids(report: &Report) -> Vec<&str> {
    report.incidents.iter().map(|incident| incident.id.as_str()).collect()
}

/// Each incident's id, reason and count, with those of its symptoms, in a fixed order.
pub fn diagnosis(report: &Report) -> Vec<String> {
    let describe = |incident: &logtriage::Incident| {
        let mut symptoms: Vec<_> = incident.symptoms.iter().map(|it| format!(" > {} x{}", it.id, it.count)).collect();
        symptoms.sort();
        format!(
            "{}/{} x{}{}",
            incident.id,
            incident.reason.as_deref().unwrap_or("-"),
            incident.count,
            symptoms.concat()
        )
    };
    let mut all: Vec<_> = report.incidents.iter().map(describe).collect();
    all.sort();
    all
}

/// A number below `limit` that is the same on every run.
pub fn pick(seed: u64, draw: usize, limit: usize) -> usize {
    (xxhash_rust::xxh3::xxh3_64_with_seed(&(draw as u64).to_le_bytes(), seed) % limit as u64) as usize
}

/// A working folder and a config folder for the binary, which sees nothing of the user's own.
pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With [`LEDGER`] in the config folder.
    pub fn with_ledger() -> Self {
        let sandbox = Self::new();
        sandbox.write("config/logtriage/signatures/ledger.toml", LEDGER);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_logtriage"));
        command.args(args).current_dir(self.0.path()).env("XDG_CONFIG_HOME", self.path("config"));
        for name in ["NO_COLOR", "COLUMNS", "LOGTRIAGE_NO_BUILTINS"] {
            command.env_remove(name);
        }
        command
    }

    pub fn run(&self, args: &[&str], stdin: impl Into<Vec<u8>>) -> Run {
        Run::of(self.command(args), stdin)
    }

    /// The exit code and the JSON report.
    pub fn report(&self, args: &[&str], stdin: impl Into<Vec<u8>>) -> (i32, Report) {
        let run = self.run(&[args, &["-o", "json"]].concat(), stdin);
        (run.code, serde_json::from_str(&run.stdout).unwrap_or_else(|error| panic!("{error}: {run:?}")))
    }
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: Command, stdin: impl Into<Vec<u8>>) -> Self {
        let output = assert_cmd::Command::from_std(command).write_stdin(stdin).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}
