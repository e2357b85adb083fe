//! Open pipes, `--follow` and signals. Each step waits for the event that the one before must bring.
#![cfg(unix)]

use std::fs::{self, OpenOptions};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use logtriage::{Report, Status};
use serde_json::Value;

use crate::support::*;

/// Only so that a failure does not hang.
const GIVE_UP_AFTER: Duration = Duration::from_secs(120);

struct Live {
    child: Child,
    lines: Receiver<String>,
}

impl Live {
    fn start(sandbox: &Sandbox, args: &[&str]) -> Self {
        let mut command = sandbox.command(&[args, &["-o", "jsonl"]].concat());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), channel());
        std::thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { child, lines }
    }

    fn write(&mut self, text: &str) {
        self.child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    }

    fn next(&self) -> Value {
        serde_json::from_str(&self.lines.recv_timeout(GIVE_UP_AFTER).expect("no event came")).unwrap()
    }

    #[track_caller]
    fn expect(&self, event: &str, id: &str) {
        let next = self.next();
        assert_eq!((next["event"].as_str(), next["incident"]["id"].as_str()), (Some(event), Some(id)));
    }

    fn signal(&self, name: &str) {
        let arguments = ["-c", "kill \"$@\"", "sh", name, &self.child.id().to_string()];
        assert!(Command::new("sh").args(arguments).status().unwrap().success());
    }

    /// The exit code and the report, which must be the next event and the last.
    fn end(mut self) -> (Option<i32>, Report) {
        let mut last = self.next();
        assert_eq!(last["event"], "report");
        assert!(self.lines.recv_timeout(GIVE_UP_AFTER).is_err());
        (self.child.wait().unwrap().code(), serde_json::from_value(last["report"].take()).unwrap())
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
fn an_incident_is_announced_once_while_the_pipe_is_open_and_again_when_it_recovers() {
    let sandbox = Sandbox::with_ledger();
    let mut live = Live::start(&sandbox, &[]);
    live.write(&error_at(0, LOCKED));
    live.expect("opened", "ledger-locked");
    // A repeat would come before the announcement of the later fault.
    live.write(&(1..50).map(|second| error_at(second, LOCKED)).collect::<String>());
    live.write(&error_at(50, LAGGING));
    live.expect("opened", "ledger-lagging");
    live.write(&error_at(51, UNLOCKED).replacen('E', "I", 1));
    live.expect("recovered", "ledger-locked");
    drop(live.child.stdin.take());
    let (code, report) = live.end();
    let outcomes: Vec<_> = report.incidents.iter().map(|it| (it.count, it.status == Status::Recovered)).collect();
    assert_eq!((code, outcomes), (Some(1), vec![(1, false), (50, true)]));
}

#[test]
fn a_cause_that_turns_up_later_is_announced_and_takes_over_its_symptom() {
    let sandbox = Sandbox::with_ledger();
    let mut live = Live::start(&sandbox, &[]);
    live.write(&error_at(1, REJECTED));
    live.expect("opened", "ledger-payment-rejected");
    live.write(&error_at(1, LOCKED));
    live.expect("opened", "ledger-locked");
    drop(live.child.stdin.take());
    assert_eq!(diagnosis(&live.end().1), ["ledger-locked/- x1 > ledger-payment-rejected x1"]);
}

#[test]
fn a_signal_gives_the_report_of_what_was_read() {
    let sandbox = Sandbox::with_ledger();
    for (signal, code, args) in [("-INT", 130, &[][..]), ("-TERM", 143, &["-j", "1"])] {
        let mut live = Live::start(&sandbox, args);
        live.write(&error_at(0, LOCKED));
        live.expect("opened", "ledger-locked");
        live.signal(signal);
        let (exit, report) = live.end();
        assert_eq!((exit, ids(&report)), (Some(code), vec!["ledger-locked"]));
    }
}

#[test]
fn what_has_come_of_a_tar_is_scanned_while_its_pipe_stalls() {
    let sandbox = Sandbox::with_ledger();
    let mut header = tar::Header::new_gnu();
    header.set_path("app.log").unwrap();
    header.set_size(1 << 20);
    header.set_cksum();
    let mut live = Live::start(&sandbox, &[]);
    live.child.stdin.as_mut().unwrap().write_all(header.as_bytes()).unwrap();
    live.write(&(info_at(0).repeat(2000) + &error_at(1, LOCKED)));
    live.expect("opened", "ledger-locked");
    live.signal("-INT");
    assert_eq!(live.end().1.coverage.lines, 2001);
}

#[test]
fn follow_reads_through_rotation_and_truncation_and_finds_new_files() {
    let sandbox = Sandbox::with_ledger();
    let locked = |second, ledger| error_at(second, &LOCKED.replace(" eu ", &format!(" {ledger} ")));
    let append = |name: &str, text: String| {
        OpenOptions::new().append(true).open(sandbox.path(name)).unwrap().write_all(text.as_bytes()).unwrap();
    };
    sandbox.write("logs/app.log", locked(0, "first"));
    let live = Live::start(&sandbox, &["--follow", "logs"]);
    live.expect("opened", "ledger-locked");
    append("logs/app.log", locked(1, "appended"));
    live.expect("opened", "ledger-locked");
    fs::rename(sandbox.path("logs/app.log"), sandbox.path("logs/app.log.1")).unwrap();
    sandbox.write("logs/app.log", info_at(2) + &locked(2, "rotated"));
    live.expect("opened", "ledger-locked");
    sandbox.write("logs/app.log", locked(3, "truncated"));
    live.expect("opened", "ledger-locked");
    sandbox.write("logs/other.log", locked(4, "new"));
    live.expect("opened", "ledger-locked");
    live.signal("-INT");
    let (code, report) = live.end();
    let mut counts: Vec<_> = report.incidents.iter().map(|it| (it.values["ledger"][0].as_str(), it.count)).collect();
    counts.sort_unstable();
    assert_eq!(
        (code, counts),
        (Some(130), ["appended", "first", "new", "rotated", "truncated"].map(|it| (it, 1)).into())
    );
}

#[test]
fn failing_requests_are_announced_and_so_is_their_recovery() {
    let requests = |seconds: std::ops::Range<u32>, status: u16| -> String {
        let line = |second| format!("ts=2026-03-01T10:00:{second:02}Z method=GET path=/tides status={status}\n");
        seconds.map(line).collect()
    };
    let sandbox = Sandbox::new();
    let mut live = Live::start(&sandbox, &[]);
    live.write(&(requests(0..15, 200) + &requests(15..30, 502)));
    live.expect("opened", "server-requests-failing");
    live.write(&requests(30..60, 200));
    live.expect("recovered", "server-requests-failing");
}
