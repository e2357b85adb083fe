//! Inputs just past each limit: the report says so, counts stay exact, and a fault that comes later is still found.

use std::io::Write;

use logtriage::Report;

use crate::support::{BUILT_IN, CORRUPT, LAGGING, Sandbox, error_at, gaps, ids, input, pick, scan, scan_with, word};

const LATER_FAULT: &str = "\nflag provided but not defined: -later\n";

fn each(count: usize, text: impl Fn(String) -> String) -> String {
    (0..count).map(word).map(text).collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
fn assert_later_fault_is_whole(report: &Report) {
    let later = report.incidents.iter().find(|incident| incident.summary.contains("-later")).expect("the later fault");
    assert_eq!((later.count, later.evidence.len(), later.subjects_at_least), (1, 1, false));
}

#[track_caller]
fn scan_before_a_fault(text: impl Into<Vec<u8>>) -> Report {
    let report = scan([text.into(), LATER_FAULT.into()].concat());
    assert_later_fault_is_whole(&report);
    report
}

#[test]
fn a_huge_line_is_cut() {
    let report = scan_before_a_fault("x".repeat(20 << 20));
    assert!(gaps(&report).contains("only the first 1 MiB of 1 long line"));
    assert_eq!(report.coverage.lines, 2);
}

#[test]
fn distinct_errors_are_all_counted() {
    let report = scan_before_a_fault(each(12_000, |word| format!("ERROR {word} {word} {word} is odd\n")));
    let listed: u64 = report.unexplained.iter().map(|unexplained| unexplained.count).sum();
    assert!(report.coverage.unexplained_more > 0);
    assert_eq!(listed + report.coverage.unexplained_more, 12_000);
}

#[test]
fn a_flood_of_incidents_hides_neither_its_newest_nor_a_milder_fault() {
    let flood = each(600, |word| format!("ledger {word} is locked by another writer\n"));
    let (_, report) = Sandbox::with_ledger().report(&[], format!("{LAGGING}\n{flood}"));
    assert_eq!((report.incidents.len(), report.hidden), (500, 0));
    assert!(ids(&report).contains(&"ledger-lagging"));
    assert!(report.incidents.iter().any(|incident| incident.summary.contains(&word(599))));

    let listed: u64 = report.incidents.iter().map(|incident| incident.count).sum();
    assert!(gaps(&report).contains(&format!("more with {} hits", 601 - listed)), "{}", gaps(&report));
}

fn refused(number: u32) -> String {
    format!("dial tcp 10.0.{}.{}:5432: connect: connection refused", number >> 8, number & 255)
}

#[test]
fn a_storm_about_thousands_of_hosts_is_one_incident() {
    let report = scan((0..9000).map(|number| error_at(number / 30, &refused(number))).collect::<String>());
    let [storm] = &report.incidents[..] else { panic!("{:?}", ids(&report)) };
    assert_eq!((storm.count, storm.subjects_at_least, storm.is_open()), (9000, false, true));
}

#[test]
fn deep_json_is_refused() {
    scan_before_a_fault(format!("{}1{}", "{\"a\":".repeat(100_000), "}".repeat(100_000)));
    let report = scan_before_a_fault(format!("{{\"apiVersion\":\"v1\",\"metadata\":{}", "[".repeat(1_000_000)));
    assert!(gaps(&report).contains("nested more than 100 deep"));
}

#[test]
fn yaml_aliases_expand_only_a_little() {
    let pod = |levels: usize| {
        let level = |n: usize| format!("  a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(", "));
        let spec: String = (1..=levels).map(level).collect();
        format!("items:\n- apiVersion: v1\n  kind: Pod\n  metadata:\n    name: web\n  a0: &a0 x\n{spec}kind: List")
    };
    assert_eq!(gaps(&scan_before_a_fault(pod(2))), "");
    for levels in [5, 11] {
        assert!(gaps(&scan_before_a_fault(pod(levels))).contains("limits on depth, aliases"));
    }
}

#[test]
fn many_layers_of_gzip_leave_other_inputs_alone() {
    let layers = (0..40).fold(b"text\n".to_vec(), |bytes, _| gzip(&bytes));
    let report = scan_with(&BUILT_IN, vec![input("a.gz", layers), input("b.log", LATER_FAULT)]);
    assert!(gaps(&report).contains("nested over 12"));
    assert_later_fault_is_whole(&report);
}

#[test]
fn a_cut_archive_of_tiny_files_is_read_up_to_the_cut() {
    let mut archive = tar::Builder::new(Vec::new());
    let logs = (0..2000).map(|number| format!("line {number}\n")).chain([LATER_FAULT.into(), "cut\n".repeat(1000)]);
    for (number, log) in logs.enumerate() {
        let mut header = tar::Header::new_gnu();
        header.set_size(log.len() as u64);
        archive.append_data(&mut header, format!("{number}.log"), log.as_bytes()).unwrap();
    }
    let bytes = archive.into_inner().unwrap();
    let report = scan(&bytes[..bytes.len() - 3000]);
    assert!(gaps(&report).contains("cut short"));
    assert_eq!(report.coverage.files, 2002);
    assert_later_fault_is_whole(&report);
}

#[test]
fn random_bytes_are_binary_alone_and_harmless_within_a_log() {
    let noise: Vec<u8> = (0..200_000).map(|draw| pick(1, draw, 256) as u8).collect();
    assert!(gaps(&scan(noise.clone())).contains("binary"));
    assert_eq!(scan_before_a_fault(["started\n".repeat(10_000).into_bytes(), noise].concat()).incidents.len(), 1);
}

#[test]
fn thousands_of_commands_give_one_report_at_any_thread_count() {
    let transcript = each(3000, |word| format!("$ kubectl logs {word}\nERROR this is odd\n")) + LATER_FAULT;
    let [alone, together] = ["1", "4"].map(|threads| Sandbox::new().report(&["-j", threads], &*transcript).1);
    assert_later_fault_is_whole(&together);
    assert_eq!(together.unexplained[0].count, 3000);
    assert_eq!(serde_json::to_value(alone).unwrap(), serde_json::to_value(together).unwrap());
}

#[test]
fn a_huge_regex_is_refused_by_name() {
    for (pattern, cause) in [
        ("a".repeat(5000), "longer than 4096"),
        ("huge ((a{99}){99}){99}".into(), "size limit"),
        ("huge ((a{ 99}){ 99}){ 99}".into(), "size limit"),
        (format!("huge (?iu:{})", r"\w".repeat(1000)), "size limit"),
    ] {
        let sandbox = Sandbox::new();
        let fields = "id = 'huge'\ntitle = 'Huge'\nsummary = 'Huge'\nsteps = [{ text = 'Look.' }]";
        sandbox.write("huge.toml", format!("format = 1\n[[signature]]\n{fields}\nmatch = ['{pattern}']\n"));
        let run = sandbox.run(&["--signatures", "huge.toml"], "text\n");
        assert!(run.code == 2 && run.stderr.contains("huge.toml") && run.stderr.contains(cause), "{run:?}");
    }
}

#[test]
fn a_name_too_long_to_be_real_keeps_its_ends_in_evidence() {
    for (length, kept) in [(1024, 1024), (1025, 1025), (40_000, 1025)] {
        let name = format!("a{}z", "é".repeat(length - 2));
        let report = scan_with(&BUILT_IN, vec![input(&name, LATER_FAULT)]);
        let source = &report.incidents[0].evidence[0].source;
        assert_eq!((source.chars().count(), source.contains('…')), (kept, length > 1024));
        assert!(source.starts_with('a') && source.ends_with('z'));
    }
}

#[test]
fn pod_names_too_long_to_be_real_are_shortened_and_stay_apart() {
    let log = |end: &str| {
        format!("==== START logs for container app of pod shop/{}{end} ====\n{CORRUPT}\n", "x".repeat(10_000))
    };
    let (_, report) = Sandbox::with_ledger().report(&[], log("a") + &log("b"));
    assert_eq!(ids(&report), ["ledger-corrupt"]);
    assert_eq!(report.incidents[0].subject_count, 2);
    assert!(report.incidents[0].subjects.iter().all(|subject| subject.name.len() < 64));
}
