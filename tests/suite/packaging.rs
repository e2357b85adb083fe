//! Envelopes, encodings and archives change no diagnosis.

use std::io::{Read, Write};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use crate::support::*;

/// The pod of `unknown-flag.txt`, whose log would rightly not explain that pod's crashes if it came from another.
const POD: &str = "checkout-7c9d8b6f54-x2k4p";

/// A line of a sample, with the last time of day that a log line gave, so that an envelope keeps the sample's pace.
struct Line<'a> {
    text: &'a str,
    clock: &'a str,
}

impl Line<'_> {
    fn time(&self) -> String {
        format!("2026-03-01T{}.123456789Z", self.clock)
    }

    fn millis(&self) -> u64 {
        let seconds = self.clock.split(':').fold(0, |sum, part| sum * 60 + part.parse::<u64>().unwrap());
        (1_772_323_200 + seconds) * 1000
    }

    fn pieces(&self) -> (&str, &str) {
        let cuts: Vec<_> = self.text.char_indices().map(|(at, _)| at).chain([self.text.len()]).collect();
        self.text.split_at(cuts[pick(1, self.text.len(), cuts.len())])
    }

    fn docker(&self, text: &str) -> String {
        format!(r#"{{"log":{},"stream":"stderr","time":"{}"}}"#, json!(text), self.time())
    }

    fn kubernetes(&self) -> Value {
        json!({"namespace_name": "shop", "pod_name": POD, "container_name": "app"})
    }

    fn gcp(&self) -> Value {
        let resource = json!({"type": "k8s_container", "labels": self.kubernetes()});
        json!({"insertId": "a1", "resource": resource, "textPayload": self.text, "timestamp": self.time()})
    }
}

fn lines(text: &str) -> Vec<Line<'_>> {
    static CLOCK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^\S[^(]{4,40}?(\d\d:\d\d:\d\d)(?:[^:]|$)").unwrap());
    let clock_of = |line| Some(CLOCK.captures(line)?.get(1)?.as_str());
    let mut clock = text.lines().find_map(clock_of).unwrap_or("10:04:00");
    let stamp = |text| {
        clock = clock_of(text).unwrap_or(clock);
        Line { text, clock }
    };
    text.lines().map(stamp).collect()
}

type Envelope = fn(&Line<'_>) -> String;

const ENVELOPES: &[(&str, Envelope)] = &[
    ("CRI", |line| format!("{} stderr F {}", line.time(), line.text)),
    ("CRI in pieces", |line| {
        format!("{0} stderr P {1}\n{0} stderr F {2}", line.time(), line.pieces().0, line.pieces().1)
    }),
    ("docker", |line| line.docker(&format!("{}\n", line.text))),
    ("docker in pieces", |line| line.docker(line.pieces().0) + "\n" + &line.docker(&format!("{}\n", line.pieces().1))),
    ("--timestamps", |line| format!("{} {}", line.time(), line.text)),
    ("--prefix", |line| format!("[pod/{POD}/app] {}", line.text)),
    ("--prefix --timestamps", |line| format!("[pod/{POD}/app] {} {}", line.time(), line.text)),
    ("stern", |line| format!("{POD} app {}", line.text)),
    ("stern -A in colour", |line| format!("\x1b[32mshop\x1b[0m \x1b[32m{POD}\x1b[0m \x1b[36mapp\x1b[0m {}", line.text)),
    ("stern -o json", |line| {
        json!({"message": line.text, "namespace": "shop", "podName": POD, "containerName": "app"}).to_string()
    }),
    ("kubetail", |line| format!("[{POD} app] {}", line.text)),
    ("compose", |line| format!("web-1  | {}", line.text)),
    ("journalctl", |line| format!("Mar 01 {} worker-1 agent[812]: {}", line.clock, line.text)),
    ("journalctl in French", |line| format!("mars 01 {} worker-1 agent[812]: {}", line.clock, line.text)),
    ("journalctl in Chinese", |line| format!("3月 01 {} worker-1 agent[812]: {}", line.clock, line.text)),
    ("journalctl -o short-iso", |line| format!("2026-03-01T{}+0000 worker-1 agent[812]: {}", line.clock, line.text)),
    ("journalctl -o json", |line| {
        let time = (line.millis() * 1000).to_string();
        json!({"MESSAGE": line.text, "__REALTIME_TIMESTAMP": time, "_HOSTNAME": "worker-1", "SYSLOG_IDENTIFIER": "agent"})
            .to_string()
    }),
    ("syslog", |line| format!("<30>Mar  1 {} worker-1 agent: {}", line.clock, line.text)),
    ("RFC 5424", |line| format!("<30>1 {} worker-1 agent 812 - - {}", line.time(), line.text)),
    ("dmesg", |line| format!("[ 8123.456789] {}", line.text)),
    ("dmesg -T", |line| format!("[Sun Mar  1 {} 2026] {}", line.clock, line.text)),
    ("GitHub Actions", |line| format!("deploy\tRoll out\t{} {}", line.time(), line.text)),
    ("GitLab", |line| format!("{} 01O {}", line.time(), line.text)),
    ("logcli", |line| format!("{} {{namespace=\"shop\", pod=\"{POD}\"}} {}", line.time(), line.text)),
    ("logcli -o jsonl", |line| {
        json!({"labels": {"pod": POD}, "line": line.text, "timestamp": line.time()}).to_string()
    }),
    ("aws logs tail", |line| format!("{} agent-{} {}", line.time(), "0f".repeat(16), line.text)),
    ("GCP", |line| line.gcp().to_string()),
    ("Fluent Bit", |line| json!({"time": line.time(), "log": line.text, "kubernetes": line.kubernetes()}).to_string()),
    ("CRI in Fluent Bit", |line| {
        json!({"log": format!("{} stdout F {}", line.time(), line.text), "kubernetes": line.kubernetes()}).to_string()
    }),
    ("Grafana", |line| format!("{}\t{}\t{}", line.millis(), line.time(), line.text)),
    ("k9s", |line| format!("│ {:120} │", line.text)),
    ("Markdown quote", |line| format!("> {}", line.text)),
    ("quoted CI log of stern", |line| format!("> {} {POD} app {}", line.time(), line.text)),
    ("colour", |line| format!("\x1b[1;31m{}\x1b[0m", line.text)),
    ("indented", |line| format!("    {}", line.text)),
    ("lost indentation", |line| line.text.trim_start().to_owned()),
    ("non-breaking spaces", |line| line.text.replace(' ', "\u{a0}")),
    ("curly quotes", |line| line.text.replace(" \"", " “").replace("\" ", "” ").replace('\'', "’")),
];

type Export = fn(&[Line<'_>]) -> String;

fn each(lines: &[Line<'_>], entry: fn(&Line<'_>) -> Value) -> Vec<Value> {
    lines.iter().map(entry).collect()
}

const EXPORTS: &[(&str, Export)] = &[
    ("CloudWatch JSON", |lines| {
        let event =
            |line: &Line<'_>| json!({"timestamp": line.millis(), "message": line.text, "ingestionTime": line.millis()});
        format!("{:#}", json!({"events": each(lines, event)}))
    }),
    ("CloudWatch CSV", |lines| {
        let rows = lines.iter().map(|line| format!("{},\"{}\"\n", line.millis(), line.text.replace('"', "\"\"")));
        "timestamp,message\n".to_owned() + &rows.collect::<String>()
    }),
    ("gcloud", |lines| format!("{:#}", json!(each(lines, |line| line.gcp())))),
    ("Elasticsearch", |lines| {
        let hit = |line: &Line<'_>| json!({"_index": "logs", "_source": {"@timestamp": line.time(), "message": line.text, "kubernetes": line.kubernetes()}});
        json!({"took": 3, "hits": {"hits": each(lines, hit)}}).to_string()
    }),
    ("Loki", |lines| {
        let values = each(lines, |line| json!([(line.millis() * 1_000_000).to_string(), line.text]));
        json!({"status": "success", "data": {"result": [{"stream": {"pod": POD}, "values": values}]}}).to_string()
    }),
    ("a bug report", |lines| {
        let text: String = lines.iter().map(|line| format!("{}\n", line.text)).collect();
        format!("升级之后一直这样，请帮忙看看：\n\n```console\n{text}```\n\nHas anyone seen this?\n")
    }),
];

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    read_all(flate2::read::GzEncoder::new(bytes, flate2::Compression::fast()))
}

fn read_all(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

fn tar(bytes: &[u8]) -> Vec<u8> {
    let (mut archive, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
    header.set_size(bytes.len() as u64);
    archive.append_data(&mut header, "bundle/output.log", bytes).unwrap();
    archive.into_inner().unwrap()
}

fn zip(bytes: &[u8]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new_stream(Vec::new());
    archive.start_file("output.log", zip::write::SimpleFileOptions::default()).unwrap();
    archive.write_all(bytes).unwrap();
    archive.finish().unwrap().into_inner()
}

fn utf16(bytes: &[u8], mark: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    (mark.to_owned() + &String::from_utf8_lossy(bytes).replace('\n', "\r\n")).encode_utf16().flat_map(order).collect()
}

type Packing = fn(&[u8]) -> Vec<u8>;

const ENCODINGS: &[(&str, Packing)] = &[
    ("UTF-8 with a BOM", |bytes| [b"\xef\xbb\xbf", bytes].concat()),
    ("CRLF", |bytes| String::from_utf8_lossy(bytes).replace('\n', "\r\n").into()),
    ("no last newline", |bytes| bytes.trim_ascii_end().to_vec()),
    ("UTF-16LE", |bytes| utf16(bytes, "\u{feff}", u16::to_le_bytes)),
    ("UTF-16BE", |bytes| utf16(bytes, "\u{feff}", u16::to_be_bytes)),
    ("UTF-16LE without a BOM", |bytes| utf16(bytes, "", u16::to_le_bytes)),
];

const ARCHIVES: &[(&str, Packing)] = &[
    ("gzip", gzip),
    ("gzip in two members", |bytes| [gzip(&bytes[..bytes.len() / 2]), gzip(&bytes[bytes.len() / 2..])].concat()),
    ("zstd", |bytes| zstd::encode_all(bytes, 1).unwrap()),
    ("bzip2", |bytes| read_all(bzip2::read::BzEncoder::new(bytes, bzip2::Compression::fast()))),
    ("xz", |bytes| liblzma::encode_all(bytes, 0).unwrap()),
    ("tar", tar),
    ("zip", zip),
    ("a zip in a tar.gz", |bytes| gzip(&tar(&zip(bytes)))),
];

fn wrapped(text: &str) -> Vec<(String, Vec<u8>)> {
    let lines = lines(text);
    let by_line = ENVELOPES.iter().map(|(name, wrap)| (name, lines.iter().map(|line| wrap(line) + "\n").collect()));
    let whole = EXPORTS.iter().map(|(name, export)| (name, export(&lines)));
    by_line.chain(whole).map(|(name, text): (_, String)| (name.to_string(), text.into_bytes())).collect()
}

/// Reports every form of every sample that is read differently, not just the first.
fn assert_all_agree(forms: impl Fn(&str) -> Vec<(String, Vec<u8>)>) {
    let mut misread = Vec::new();
    for (sample, text) in single_file_samples() {
        let expected = diagnosis(&scan(&*text));
        for (form, bytes) in forms(&text) {
            let report = scan(bytes);
            if diagnosis(&report) != expected || !report.coverage.is_complete() {
                misread.push(format!("{sample} as {form}: {:?}, not {expected:?}", diagnosis(&report)));
            }
        }
    }
    assert!(misread.is_empty(), "{}", misread.join("\n"));
}

#[test]
fn every_envelope_gives_the_same_incidents() {
    assert_all_agree(wrapped);
}

#[test]
fn every_encoding_and_archive_gives_the_same_incidents() {
    let packings = || ENCODINGS.iter().chain(ARCHIVES);
    assert_all_agree(|text| packings().map(|(name, pack)| (name.to_string(), pack(text.as_bytes()))).collect());
}

#[test]
fn so_do_envelopes_encodings_and_archives_together() {
    assert_all_agree(|text| {
        let (seed, envelopes) = (text.len() as u64, wrapped(text));
        let combine = |case: usize| {
            let (envelope, bytes) = &envelopes[pick(seed, 3 * case, envelopes.len())];
            let (encoding, encode) = ENCODINGS[pick(seed, 3 * case + 1, ENCODINGS.len())];
            let (archive, pack) = ARCHIVES[pick(seed, 3 * case + 2, ARCHIVES.len())];
            (format!("{envelope}, {encoding}, {archive}"), pack(&encode(bytes)))
        };
        (0..12).map(combine).collect()
    });
}

#[test]
fn what_spans_lines_and_commands_survives_every_envelope() {
    let transcript = "\
$ kubectl get resourcequotas
NAME   AGE   REQUEST     LIMIT
team   9d    pods: 8/8
$ kubectl describe deployment cart
Name: cart
Replicas: 1 desired | 0 updated | 0 total | 0 available | 1 unavailable
Pod Template:
  Service Account: cart
Conditions:
  ReplicaFailure  True  FailedCreate
";
    let continued = error_at(0, "the call failed") + "  dial tcp 10.0.4.2:7000: connect: connection refused\n";
    for text in [transcript, &continued] {
        let outcome = |report: logtriage::Report| (diagnosis(&report), report.unexplained.len());
        let expected = outcome(scan(text));
        assert_eq!((expected.0.len(), expected.1), (1, 0), "{text}");
        // logcli pads its labels with spaces, which cannot be told from a line's own.
        let keeps_indentation = |(form, _): &(String, _)| form != "lost indentation" && form != "logcli";
        for (form, bytes) in wrapped(text).into_iter().filter(keeps_indentation) {
            assert_eq!(outcome(scan(bytes)), expected, "{form}: {text}");
        }
    }
}
