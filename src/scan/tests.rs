//! Threads, and the sizes of chunks and reads, must never change a report.

use std::io::{Cursor, Read};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::json;

use super::{Observer, ScanOptions, scan};
use crate::{Input, Report, Signatures, Timestamp};

const TIME: &str = "2026-03-01T10:00:00.000000001Z";
const QUIET: &str = "I0301 10:00:00.000001 1 sync.go:10] all is well\n";

fn options(threads: usize, chunk_size: usize) -> ScanOptions {
    ScanOptions { threads, chunk_size, now: Timestamp(1_772_400_000), ..ScanOptions::default() }
}

fn report(signatures: &Signatures, text: &str, options: &ScanOptions) -> Report {
    let input = Input::Reader { name: "-".into(), reader: Box::new(Cursor::new(text.to_owned())) };
    scan(signatures, vec![input], options, &mut ()).unwrap()
}

fn runner(cases: u32) -> TestRunner {
    let config = Config { cases, failure_persistence: None, max_shrink_iters: 200, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
}

fn examples(signatures: &Signatures) -> Vec<String> {
    let all = signatures.index.database.signatures.iter().flat_map(|signature| &signature.examples);
    all.map(|example| format!("{}\n", example.trim_end())).collect()
}

fn samples() -> Vec<String> {
    let files = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/samples")).sort_by_file_name();
    let samples: Vec<_> =
        files.into_iter().filter_map(|file| std::fs::read_to_string(file.ok()?.path()).ok()).collect();
    assert!(!samples.is_empty());
    samples
}

/// The first line on which two reports differ, which is easier to read than the whole of both.
fn difference(left: &Report, right: &Report) -> Option<String> {
    (left != right).then(|| {
        let (left, right) = (format!("{left:#?}"), format!("{right:#?}"));
        format!("{:?}", left.lines().zip(right.lines()).find(|(left, right)| left != right))
    })
}

#[test]
fn the_lines_around_evidence_are_found_across_chunks() {
    let signatures = Signatures::built_in();
    let quiet = |numbers: std::ops::Range<u32>| {
        numbers.map(|n| QUIET.replace("all", &format!("shard {n}"))).collect::<String>()
    };
    let text = quiet(0..3000) + "E0301 10:00:00.000001 1 sync.go:10] the ledger is odd\n" + &quiet(3000..3004);
    for (threads, chunk_size) in [(1, 1), (3, 1), (2, 100), (3, 4096), (1, 1 << 20)] {
        let example = report(&signatures, &text, &options(threads, chunk_size)).unexplained.remove(0).example;
        assert_eq!(example.before, ["shard 2997 is well", "shard 2998 is well", "shard 2999 is well"], "{chunk_size}");
        assert_eq!(example.after, ["shard 3000 is well", "shard 3001 is well", "shard 3002 is well"], "{chunk_size}");
    }
}

/// Applies `change` to every `nth` character that `is_wanted`.
fn altered(text: &str, nth: usize, is_wanted: fn(char) -> bool, change: fn(char) -> String) -> String {
    let pieces = text.chars().enumerate();
    pieces.map(|(at, c)| if at % nth == 0 && is_wanted(c) { change(c) } else { c.to_string() }).collect()
}

fn letter(c: char) -> bool {
    c.is_ascii_alphabetic()
}

fn quoted(text: &str) -> String {
    json!(text).to_string()
}

/// Ways in which programs write a message.
const FORMATS: &[fn(&str) -> String] = &[
    |text| format!("I0301 10:00:00.1 1 a.go:1] {text}"),
    |text| format!("W0301 10:00:00.1 1 a.go:1] {}", text.to_ascii_uppercase()),
    |text| format!("W0301 10:00:00.1 1 a.go:1] {}", altered(text, 3, letter, |c| c.to_ascii_uppercase().into())),
    |text| format!("W0301 10:00:00.1 1 a.go:1] {}", altered(text, 5, letter, |c| format!("\x1b[31m{c}\x1b[0m"))),
    |text| format!("W0301 10:00:00.1 1 a.go:1] {}", text.replace(' ', "\u{a0}")),
    |text| format!("W0301 10:00:00.1 1 a.go:1] {}", altered(text, 4, letter, |c| format!("{c}\u{200b}"))),
    |text| format!("W0301 10:00:00.1 1 a.go:1] {}", text.replace('"', "”").replace('\'', "’")),
    |text| format!("W0301 10:00:00.1 1 a.go:1] \"Retrying\" err={}", quoted(&quoted(text))),
    |text| format!("W0301 10:00:00.1 1 a.go:1] \"Retrying\" err=<\n\t{text}\n > attempt=2"),
    |text| format!("W0301 10:00:00.1 1 a.go:1] Retrying\n\t{text}"),
    |text| format!("time={TIME} level=warning msg={}", quoted(text)),
    |text| format!("{TIME}\twarn\tRetrying\t{}", json!({"cause": text})),
    |text| format!(r#"{{"level":"warn","msg":{}}}"#, quoted(text).replace('/', "\\/").replace('\'', "\\u0027")),
    |text| format!(r#"{{"level":"warn","msg":{}}}"#, quoted(text).replace('<', "\\u003c").replace('>', "\\u003e")),
    |text| format!(r#"{{"level":"warn","msg":{}}}"#, quoted(text).replace('o', "\\u006f")),
    |text| format!("W0301 10:00:00.1 1 a.go:1] {}", text.replace('\'', "\\'")),
    str::to_owned,
];

const ENVELOPES: &[fn(&str) -> String] = &[
    |line| format!("{line}\n"),
    |line| format!("{line}\r\n"),
    |line| format!("{TIME} stderr F {line}\n"),
    |line| {
        let middle = line.char_indices().nth(line.chars().count() * 2 / 3).map_or(0, |(at, _)| at);
        format!("{TIME} stderr P {}\n{TIME} stderr F {}\n", &line[..middle], &line[middle..])
    },
    |line| format!("{{\"log\":{},\"stream\":\"stderr\",\"time\":\"{TIME}\"}}\n", quoted(&format!("{line}\n"))),
    |line| format!("[pod/web-7d4b9c8f6-x2k4p/app] {TIME} {line}\n"),
    |line| format!("Mar 01 10:00:00 worker-1 kubelet[812]: {line}\n"),
];

/// An example between quiet lines, with its klog headers replaced by another format.
fn formatted(example: &str, format: usize, envelope: usize) -> String {
    let message = |line: &'_ str| -> String {
        line.split_once("] ").filter(|(header, _)| header.contains(".go:")).map_or(line, |(_, rest)| rest).into()
    };
    let lines: String = example.lines().map(|line| FORMATS[format % FORMATS.len()](&message(line)) + "\n").collect();
    format!("{QUIET}{QUIET}{lines}{QUIET}").lines().map(ENVELOPES[envelope % ENVELOPES.len()]).collect()
}

#[test]
fn threads_and_chunk_size_change_nothing() {
    let signatures = Signatures::built_in();
    let (samples, examples) = (samples(), examples(&signatures));
    let example = (any::<prop::sample::Index>(), 0..FORMATS.len(), 0..ENVELOPES.len());
    let sample = (any::<prop::sample::Index>(), 0..ENVELOPES.len());
    let piece = prop_oneof![
        example.prop_map(move |(at, format, envelope)| formatted(
            &examples[at.index(examples.len())],
            format,
            envelope
        )),
        sample.prop_map(move |(at, envelope)| at.get(&samples).lines().map(ENVELOPES[envelope]).collect()),
    ];
    let cases = (prop::collection::vec(piece, 1..8), 1..5_usize, prop_oneof![1..100_usize, 100..4000_usize]);
    let outcome = runner(60).run(&cases, |(pieces, threads, chunk_size)| {
        // Otherwise all of it would be held back as a possible paste, and no worker's result used.
        let text = format!("{}\n{QUIET}{}", "x".repeat(64 << 10), pieces.concat());
        let whole = report(&signatures, &text, &options(1, 1 << 19));
        prop_assert_eq!(difference(&whole, &report(&signatures, &text, &options(threads, chunk_size))), None);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_line_that_only_looks_like_the_start_of_a_record_stays_with_its_own() {
    let signatures = Signatures::built_in();
    let plain = "10:00:00.120 INFO  c.e.Cart - the basket was saved for later\n";
    // The second line of each may go to a worker as the first of a chunk.
    let announced =
        "10:00:01.120 ERROR c.e.Cart - the ledger was not saved:\nwrite /data/ledger: no space left on device\n";
    let document =
        "apiVersion: v1\nkind: Pod\nmessage: open /etc/cart/key.pem: permission denied\nmetadata:\n  name: cart\n";
    let text = "x".repeat(64 << 10) + "\n" + &[plain, plain, announced, plain, document].concat().repeat(20);
    let whole = report(&signatures, &text, &options(1, 1 << 19));
    assert!(whole.incidents.iter().any(|incident| incident.count == 20 && incident.evidence[0].line == 4));
    for chunk_size in [1, 70, 200, 1000] {
        assert_eq!(difference(&whole, &report(&signatures, &text, &options(3, chunk_size))), None);
    }
}

#[test]
fn threads_and_chunk_size_change_nothing_in_a_paste() {
    let signatures = Signatures::built_in();
    let error = "E0301 10:00:00.000001 1 sync.go:10] cannot save: write /data/ledger: no space left on device";
    let wrapped = format!("{}\n{}\n{QUIET}", &error[..80], &error[80..]).repeat(900);
    let ansible = format!("fatal: [n1]: FAILED! => {:#}\n{QUIET}", json!({"stdout": "a\nopen /x: permission denied"}))
        .replace("  \"", "    \"");
    let text = wrapped + &"x".repeat(64 << 10) + "\n" + &ansible.repeat(600);
    let whole = report(&signatures, &text, &options(1, 1 << 19));
    assert!(whole.incidents.iter().any(|incident| incident.count == 900 && incident.evidence[0].line == 1));
    for (threads, chunk_size) in [(1, 50), (3, 50), (2, 3000)] {
        assert_eq!(difference(&whole, &report(&signatures, &text, &options(threads, chunk_size))), None);
    }
}

/// Many chunks, with a stretch that only the collector can scan.
fn large_file() -> tempfile::NamedTempFile {
    let (samples, long) = (samples().concat(), "x".repeat(3 << 19));
    let text = ["\u{feff}", &QUIET.repeat(9000), &samples, &"no header\n".repeat(9000), &long, "\n", &samples, "cut"];
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text.concat()).unwrap();
    assert!(file.as_file().metadata().unwrap().len() > 2 << 20);
    file
}

#[test]
fn workers_find_in_a_large_file_what_one_thread_does() {
    let (signatures, file) = (Signatures::built_in(), large_file());
    let [alone, two, many] = [1, 2, 7].map(|threads| {
        scan(&signatures, vec![Input::Path(file.path().into())], &options(threads, 1 << 12), &mut ()).unwrap()
    });
    assert!(!alone.incidents.is_empty());
    assert_eq!(alone.coverage.bytes + (1 << 19) + 3, file.as_file().metadata().unwrap().len());
    assert_eq!((difference(&alone, &two), difference(&alone, &many)), (None, None));
}

#[test]
fn a_stop_ends_a_scan_whose_queues_are_full() {
    struct SlowThenStop;
    impl Observer for SlowThenStop {
        fn should_stop(&self) -> bool {
            // Meanwhile the queue fills.
            std::thread::sleep(std::time::Duration::from_millis(50));
            true
        }
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, QUIET.repeat(1 << 20)).unwrap();
    let inputs = vec![Input::Path(file.path().into())];
    let report = scan(&Signatures::built_in(), inputs, &options(3, 64), &mut SlowThenStop).unwrap();
    assert!((1..1 << 20).contains(&report.coverage.lines));
}

#[test]
fn past_the_limits_threads_and_the_size_of_reads_still_change_nothing() {
    struct Trickle(Cursor<String>, usize);
    impl Read for Trickle {
        fn read(&mut self, out: &mut [u8]) -> std::io::Result<usize> {
            self.0.by_ref().take(self.1 as u64).read(out)
        }
    }
    let signatures = Signatures::built_in();
    let word = |number: u32| altered(&number.to_string(), 1, |_| true, |c| char::from(c as u8 + 49).into());
    let lines = (0..12_000).map(word).map(|word| format!("E0301 10:00:00.1 1 a.go:1] {word} {word} {word} is odd\n"));
    let text: String = lines.collect();
    let [alone, together] = [(1, 1 << 20), (3, 1000)].map(|(threads, most)| {
        let input = Input::Reader { name: "-".into(), reader: Box::new(Trickle(Cursor::new(text.clone()), most)) };
        scan(&signatures, vec![input], &options(threads, 1 << 14), &mut ()).unwrap()
    });
    assert!(alone.coverage.unexplained_more > 0);
    assert_eq!(difference(&alone, &together), None);
}
