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

/// Follows `logs` until its last file is read, and then until `second_act` has led to an incident of its own.
fn follow_all(sandbox: &Sandbox, second_act: impl FnOnce()) -> Report {
    sandbox.write("logs/last.log", error_at(0, LAGGING));
    let live = Live::start(sandbox, &["--follow", "logs"]);
    while live.next()["incident"]["id"] != "ledger-lagging" {}
    second_act();
    sandbox.write("logs/later.log", error_at(0, CORRUPT));
    while live.next()["incident"]["id"] != "ledger-corrupt" {}
    live.signal("-INT");
    let mut last = std::iter::repeat_with(|| live.next()).find(|event| event["event"] == "report").unwrap();
    let mut report: Report = serde_json::from_value(last["report"].take()).unwrap();
    assert!(report.coverage.skipped.remove(0).reason.starts_with("stopped after"));
    report
}

#[test]
fn followed_files_that_hold_too_much_unfinished_text_are_read_in_parts() {
    let filler = "x".repeat(900_000);
    let unfinished_line = format!("{filler} {LOCKED}");
    let unfinished_pieces = format!("2025-03-01T10:00:00.000000001Z stdout P {filler} {LOCKED}\n");
    let long_command = format!("$ run {filler}\n{LOCKED}\n");
    for text in [unfinished_line, unfinished_pieces, long_command] {
        let sandbox = Sandbox::with_ledger();
        (0..15).for_each(|number| sandbox.write(&format!("logs/{number:02}.log"), &text));
        let report = follow_all(&sandbox, || ());
        assert!(gaps(&report).contains("was read in parts"), "{}", gaps(&report));
        assert!(ids(&report).contains(&"ledger-locked"));
    }
}

#[test]
fn a_long_record_of_a_quiet_file_is_a_gap_only_if_more_of_it_comes() {
    let frame = format!("\tat a.{}(C.java:1)\n", "b".repeat(1000));
    let trace = info_at(0) + &frame.repeat(100);
    for (more, is_cut) in [(info_at(1), false), (frame, true)] {
        let sandbox = Sandbox::with_ledger();
        (0..130).for_each(|number| sandbox.write(&format!("logs/{number:03}.log"), trace.repeat(2)));
        let report = follow_all(&sandbox, || {
            let mut first = OpenOptions::new().append(true).open(sandbox.path("logs/000.log")).unwrap();
            first.write_all(more.as_bytes()).unwrap();
        });
        assert_eq!(gaps(&report).contains("was read in parts"), is_cut, "{}", gaps(&report));
    }
}

#[test]
fn events_go_on_after_a_rotated_log_with_a_wide_window() {
    let sandbox = Sandbox::with_ledger();
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(26).unwrap();
    encoder.write_all((info_at(0).repeat(200_000) + &error_at(1, LOCKED)).as_bytes()).unwrap();
    sandbox.write("logs/app.log.2.zst", encoder.finish().unwrap());
    Live::start(&sandbox, &["--follow", "logs"]).expect("opened", "ledger-locked");
}

#[test]
fn long_lists_of_objects_are_followed_whole() {
    let sandbox = Sandbox::with_ledger();
    let name = |number| word(number).repeat(40);
    let yaml = |number| format!("- kind: Pod\n  metadata:\n    name: {}\n    uid: {}\n", name(number), "u".repeat(900));
    let json =
        |number| format!("{{\"kind\": \"Pod\",\n\"metadata\": {{\"name\": \"{}\"}}}},{:900}\n", name(number), "");
    let yaml = format!("apiVersion: v1\nitems:\n{}kind: List\n", (0..1200).map(yaml).collect::<String>());
    let json = format!("{{\"apiVersion\": \"v1\",\n\"items\": [\n{}{{}}]}}\n", (0..1200).map(json).collect::<String>());
    for number in 0..8 {
        sandbox.write(&format!("logs/{number}-yaml.txt"), &yaml);
        sandbox.write(&format!("logs/{number}-json.txt"), &json);
    }
    assert_eq!(gaps(&follow_all(&sandbox, || ())), "");
}
