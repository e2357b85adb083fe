//! The shortcuts that make a scan fast must never change its report.

use std::io::{Cursor, Read};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::json;

use super::{Observer, ScanOptions, scan};
use crate::{Input, Report, Signatures, Timestamp};

const TIME: &str = "2026-03-01T10:00:00.000000001Z";
const QUIET: &str = "I0301 10:00:00.000001 1 sync.go:10] all is well\n";

fn options(threads: usize, chunk_size: usize, takes_shortcuts: bool) -> ScanOptions {
    ScanOptions { threads, chunk_size, takes_shortcuts, now: Timestamp(1_772_400_000), ..ScanOptions::default() }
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

/// Ways to write a message that hide its words from a search of the raw line. Errors are never stepped over, so
/// these are all below that level.
const DISGUISES: &[fn(&str) -> String] = &[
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

/// An example between quiet lines, with its klog headers traded for a disguise.
fn disguised(example: &str, disguise: usize, envelope: usize) -> String {
    let message = |line: &'_ str| -> String {
        line.split_once("] ").filter(|(header, _)| header.contains(".go:")).map_or(line, |(_, rest)| rest).into()
    };
    let lines: String =
        example.lines().map(|line| DISGUISES[disguise % DISGUISES.len()](&message(line)) + "\n").collect();
    format!("{QUIET}{QUIET}{lines}{QUIET}").lines().map(ENVELOPES[envelope % ENVELOPES.len()]).collect()
}

#[test]
fn stepping_over_quiet_lines_changes_nothing() {
    let signatures = Signatures::built_in();
    let examples = examples(&signatures);
    // The numbers of disguises and envelopes share no factor, so every pairing comes up.
    let texts: Vec<_> = examples.iter().enumerate().map(|(at, example)| disguised(example, at, at)).collect();
    let mut incidents = 0;
    let mut differs = |text: &str| {
        let [fast, slow] = [true, false].map(|shortcuts| report(&signatures, text, &options(1, 1 << 19, shortcuts)));
        incidents += slow.incidents.len();
        difference(&fast, &slow)
    };
    for batch in texts.chunks(20) {
        if let Some(difference) = differs(&batch.concat()) {
            panic!("{difference} in {:?}", batch.iter().find(|text| differs(text).is_some()));
        }
    }
    assert!(incidents > examples.len() / 5, "the disguises left only {incidents} incidents to compare");
}

#[test]
fn what_is_remembered_of_a_line_is_not_taken_for_one_with_other_digits() {
    let signatures = Signatures::built_in();
    let examples: Vec<_> = examples(&signatures).into_iter().filter(|text| text.contains(char::is_numeric)).collect();
    assert!(examples.len() > 500);
    let shifted = |text: &str, nth: usize| {
        altered(text, nth, |c| c.is_ascii_digit(), |c| ((c.to_digit(10).unwrap() + 1) % 10).to_string())
    };
    for batch in examples.chunks(100) {
        let variants = batch.iter().flat_map(|text| [shifted(text, 1), text.clone(), shifted(text, 3), text.clone()]);
        let text: String = variants.map(|text| disguised(&text, 0, 0)).collect();
        let [fast, slow] = [true, false].map(|shortcuts| report(&signatures, &text, &options(1, 1 << 19, shortcuts)));
        assert!(!slow.incidents.is_empty());
        assert_eq!(difference(&fast, &slow), None);
    }
}

#[test]
fn a_line_that_has_come_before_means_what_it_did_the_first_time() {
    let signatures = Signatures::built_in();
    let examples: Vec<_> = examples(&signatures).into_iter().filter(|text| text.lines().count() == 1).collect();
    for (batch, examples) in examples.chunks(150).enumerate() {
        // Plain and with quoted fields, bare and in envelopes.
        let repeated = |(at, example): (usize, &String)| disguised(example, [0, 7][at % 2], at + batch).repeat(3);
        let text: String = examples.iter().enumerate().map(repeated).collect();
        let [fast, slow] = [true, false].map(|shortcuts| report(&signatures, &text, &options(1, 1 << 19, shortcuts)));
        assert!(!slow.incidents.is_empty() || !slow.harmless.is_empty());
        assert_eq!(difference(&fast, &slow), None);
    }
}

#[test]
fn a_line_that_was_mere_text_in_one_place_still_means_all_it_can_in_another() {
    let signatures = Signatures::built_in();
    let settings = [
        "==== START logs for container app of pod shop/web-0 ====\n",
        "==> app <==\nW0301 10:00:00.1 1 a.go:1] \"Retrying\" err=<\n",
        "==> app <==\n",
        "$ kubectl get all -n shop\n",
        "==> app <==\n",
    ];
    for batch in samples().chunks(8) {
        let bare = batch.concat();
        let timed: String = bare.lines().map(|line| format!("{TIME} {line}\n")).collect();
        // Nothing is remembered of short input.
        let text = QUIET.repeat(600)
            + &settings.map(|setting| format!("{setting}{timed}{QUIET}{setting}{bare}{QUIET}")).concat();
        let [fast, slow] = [true, false].map(|shortcuts| report(&signatures, &text, &options(1, 1 << 19, shortcuts)));
        assert_eq!(difference(&fast, &slow), None);
    }
}

#[test]
fn threads_and_chunk_size_change_nothing() {
    let signatures = Signatures::built_in();
    let (samples, examples) = (samples(), examples(&signatures));
    let example = (any::<prop::sample::Index>(), 0..DISGUISES.len(), 0..ENVELOPES.len());
    let sample = (any::<prop::sample::Index>(), 0..ENVELOPES.len());
    let piece = prop_oneof![
        example.prop_map(move |(at, disguise, envelope)| disguised(
            &examples[at.index(examples.len())],
            disguise,
            envelope
        )),
        sample.prop_map(move |(at, envelope)| at.get(&samples).lines().map(ENVELOPES[envelope]).collect()),
    ];
    let cases = (prop::collection::vec(piece, 1..8), 1..5_usize, prop_oneof![1..100_usize, 100..4000_usize]);
    let outcome = runner(60).run(&cases, |(pieces, threads, chunk_size)| {
        let text = pieces.concat();
        let whole = report(&signatures, &text, &options(1, 1 << 19, true));
        prop_assert_eq!(difference(&whole, &report(&signatures, &text, &options(threads, chunk_size, true))), None);
        Ok(())
    });
    outcome.unwrap();
}

/// Large enough for the workers to read it themselves, with a stretch that only the collector can scan.
fn large_file() -> tempfile::NamedTempFile {
    let (samples, long) = (samples().concat(), "x".repeat(3 << 19));
    let text = ["\u{feff}", &QUIET.repeat(9000), &samples, &"no header\n".repeat(9000), &long, "\n", &samples, "cut"];
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text.concat()).unwrap();
    assert!(file.as_file().metadata().unwrap().len() > 2 << 20);
    file
}

#[test]
fn workers_that_read_a_file_themselves_find_what_one_reader_does() {
    let (signatures, file) = (Signatures::built_in(), large_file());
    let [alone, two, many] = [1, 2, 7].map(|threads| {
        scan(&signatures, vec![Input::Path(file.path().into())], &options(threads, 1 << 12, true), &mut ()).unwrap()
    });
    assert!(!alone.incidents.is_empty());
    assert_eq!(alone.coverage.bytes + (1 << 19) + 3, file.as_file().metadata().unwrap().len());
    assert_eq!((difference(&alone, &two), difference(&alone, &many)), (None, None));
}

#[test]
fn a_stop_ends_workers_that_wait_to_queue_what_they_have_read() {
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
    let report = scan(&Signatures::built_in(), inputs, &options(3, 64, true), &mut SlowThenStop).unwrap();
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
        scan(&signatures, vec![input], &options(threads, 1 << 14, true), &mut ()).unwrap()
    });
    assert!(alone.coverage.unexplained_more > 0);
    assert_eq!(difference(&alone, &together), None);
}

#[test]
fn harmless_lines_count_the_same_whether_or_not_they_are_decoded() {
    let signatures = Signatures::built_in();
    let harmless =
        "I0301 10:00:00.1 1 a.go:1] Waited for 1.1s due to client-side throttling, not priority and fairness\n";
    let continued = format!("{harmless}\twrite /data/x: no space left on device\n");
    let text: String = (1..80).map(|run| format!("{}{QUIET}{continued}", harmless.repeat(run))).collect();
    let [fast, slow] = [true, false].map(|shortcuts| report(&signatures, &text, &options(1, 1 << 19, shortcuts)));
    assert!(fast.harmless[0].count >= (1..80).sum());
    assert_eq!(difference(&fast, &slow), None);
}

#[test]
fn a_line_that_is_not_decoded_still_shows_that_its_pod_is_alive() {
    let signatures = Signatures::built_in();
    let harmless = "W0301 11:00:00.1 1 a.go:1] the object has been modified; please apply your changes\n";
    let crash = "F0301 09:00:00.1 1 a.go:1] dial tcp 10.0.0.1:5432: connect: connection refused\n";
    let start = format!("[pod/b-0/c] {harmless}[pod/a-0/c] {crash}") + &format!("[pod/b-0/c] {QUIET}").repeat(300);
    let unrecorded = [r#""""#, r#""FLAG: --v=2""#, "FLAG: --v=2"].map(|text| QUIET.replace("all is well", text));
    let messages = [[QUIET, harmless, harmless].map(str::to_owned), unrecorded].concat();
    let line = (prop::sample::select(vec!["[pod/a-0/c] ", "[pod/b-0/c] ", ""]), prop::sample::select(messages));
    let outcomes = std::cell::RefCell::new(std::collections::BTreeSet::new());
    let outcome = runner(150).run(&prop::collection::vec(line, 1..6), |ending| {
        let text = ending.iter().fold(start.clone(), |text, (prefix, line)| text + prefix + line);
        let [fast, slow] = [true, false].map(|shortcuts| report(&signatures, &text, &options(1, 1 << 19, shortcuts)));
        outcomes.borrow_mut().insert(slow.incidents.iter().any(|incident| incident.is_open()));
        prop_assert_eq!(difference(&fast, &slow), None);
        Ok(())
    });
    outcome.unwrap();
    assert_eq!(outcomes.borrow().len(), 2, "the last writer never decided whether the crash is over");
}
