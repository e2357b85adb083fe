//! `logtriage show`, and the command that leads to it from the report.

use logtriage::{ExcerptOptions, Input, Line, Role, ScanOptions};
use serde_json::Value;

use crate::support::*;

fn lines(sandbox: &Sandbox, args: &[&str], stdin: &str) -> Vec<Line> {
    let run = sandbox.run(&[&["show", "-o", "jsonl"], args].concat(), stdin);
    assert_eq!(run.code, 0, "{run:?}");
    run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// `a.log:3>` for a hit, with `+` for a symptom.
fn places(lines: &[Line]) -> String {
    let mark = |role| [(Role::Hit, ">"), (Role::Symptom, "+")].iter().find(|it| it.0 == role).map_or("", |it| it.1);
    lines.iter().map(|line| format!("{}:{}{}", line.label, line.line, mark(line.role))).collect::<Vec<_>>().join(" ")
}

#[test]
fn lines_of_several_sources_are_merged_by_time_with_their_context() {
    let sandbox = Sandbox::with_ledger();
    sandbox.write(
        "a.log",
        [info_at(0), info_at(1), error_at(2, LOCKED), info_at(3), info_at(4), error_at(8, LOCKED)].concat(),
    );
    sandbox.write(
        "b.log.gz",
        crate::packaging::gzip([error_at(5, LOCKED), error_at(6, REJECTED), error_at(7, LAGGING)].concat().as_bytes()),
    );
    let shown = |args: &[&str]| {
        places(&lines(&sandbox, &[args, &["a.log", "b.log.gz"]].concat(), "")).replace(".log", "").replace(".gz", "")
    };
    assert_eq!(shown(&["1", "-C", "0"]), "a:3> b:1> b:2+ a:6>");
    assert_eq!(shown(&["1", "-C", "1", "--no-symptoms"]), "a:2 a:3> a:4 a:5 b:1> b:2 a:6>");
    assert_eq!(shown(&["ledger-payment-rejected", "-C0"]), "b:2>");
    assert_eq!(shown(&["1", "-C0", "--since", "10:00:05", "--no-symptoms"]), "b:1> a:6>");
    let key = sandbox.report(&["a.log", "b.log.gz"], "").1.incidents[1].key.clone();
    for name in ["2", "ledger-lagging", &key] {
        assert_eq!(shown(&[name, "-C0"]), "b:3>");
    }
}

#[test]
fn two_incidents_of_one_signature_keep_their_own_lines() {
    let log = error_at(0, LOCKED) + &error_at(1, &LOCKED.replace("eu", "us")) + &error_at(2, LOCKED);
    let shown = |name| places(&lines(&Sandbox::with_ledger(), &[name, "-C0"], &log)).replace("stdin", "");
    assert_eq!([shown("1"), shown("2"), shown("ledger-locked")], [":1> :3>", ":2>", ":1> :2> :3>"]);
}

#[test]
fn every_incident_and_note_of_every_sample_has_as_many_hits_as_the_report_counts() {
    let mut checked = 0;
    for name in sample_names() {
        let (inputs, options) = (|| vec![Input::Path(sample_path(&name))], ScanOptions::default());
        let report = logtriage::scan(&BUILT_IN, inputs(), &options, &mut ()).unwrap();
        for it in report.incidents.iter().chain(&report.notes) {
            let excerpt =
                logtriage::excerpt(&BUILT_IN, inputs(), &options, &ExcerptOptions::new(&it.key), &mut ()).unwrap();
            let counts = (excerpt.heading.records, excerpt.heading.symptom_records);
            assert_eq!(counts, (it.count, it.symptoms.iter().map(|it| it.count).sum()), "{name}: {}", it.id);
            assert!(excerpt.lines.map(Result::unwrap).any(|line| line.role == Role::Hit));
            checked += 1;
        }
    }
    assert!(checked >= 15);
}

#[test]
fn a_stack_trace_is_shown_whole() {
    let shown = lines(&Sandbox::new(), &["1", "-C0"], &sample("python-traceback.log"));
    assert_eq!(shown.iter().map(|line| line.line).collect::<Vec<_>>(), [3, 4, 5, 6, 7, 8, 9]);
}

#[test]
fn context_is_whole_far_into_a_long_log() {
    let is_hit = |line: u32| [1, 500, 575, 579, 1088, 2999].contains(&line);
    let log: String =
        (1..3000).map(|line| if is_hit(line) { error_at(line, CORRUPT) } else { info_at(line) }).collect();
    let shown = lines(&Sandbox::with_ledger(), &["ledger-corrupt", "-C2"], &log);
    let expected = (1..3000_u32).filter(|line| (line.saturating_sub(2)..=line + 2).any(is_hit));
    assert_eq!(shown.iter().map(|line| line.line as u32).collect::<Vec<_>>(), expected.collect::<Vec<_>>());
    let starts: Vec<_> = shown.iter().filter(|line| line.follows_gap).map(|line| line.line).collect();
    assert_eq!(starts, [1, 498, 573, 1086, 2997]);
}

#[test]
fn an_unexplained_error_and_a_surge_show_the_lines_that_were_counted() {
    let odd = |second| error_at(second, &format!("frobnicator gave up on shard {second}"));
    let line = |second| match second {
        10 => odd(second) + &info_at(second),
        20 => error_at(second, "the moon is in the wrong phase") + &info_at(second),
        600.. => odd(second),
        _ => info_at(second),
    };
    let (sandbox, log) = (Sandbox::new(), (0..700).map(line).collect::<String>());
    let report = sandbox.report(&[], &*log).1;
    let surge = lines(&sandbox, &["1", "-C0"], &log);
    assert_eq!((surge.len() as u64, report.incidents[0].count), (100, 100));
    assert_eq!(lines(&sandbox, &["u1", "-C0"], &log).len(), 101);
    assert_eq!(places(&lines(&sandbox, &["u2", "-C0"], &log)), "stdin:22>");
    assert_eq!(places(&lines(&sandbox, &[&report.unexplained[1].template, "-C0"], &log)), "stdin:22>");
}

#[test]
fn secrets_markup_and_escapes_are_inert_in_every_format() {
    let key = ["-----BEGIN PRIVATE KEY-----"]
        .into_iter()
        .chain(["aaaaaaaasecretkeyaaaaaaa"; 9])
        .chain(["-----END PRIVATE KEY-----"]);
    let mut log: String = key.map(|line| format!("2026-03-01T10:00:00Z stdout F {line}\n")).collect();
    log += &error_at(
        1,
        &format!("{LOCKED} pass\x1b[0mword=hunter2secret <script>x</script> ``` @everyone \u{202e}\u{9b}2J"),
    );
    log += &error_at(2, "\x1b]0;title\x07token: hunter2secret \x08");
    let sandbox = Sandbox::with_ledger();
    sandbox.write("a\x1b[2J.log", &log);
    for command in [&["show", "ledger-locked"][..], &["timeline"]] {
        for format in ["text", "json", "jsonl", "markdown", "chat", "slack", "html"] {
            let out = sandbox.run(&[command, &["a\x1b[2J.log", "-o", format]].concat(), "").stdout;
            assert!(out.contains("locked"), "{format}: {out}");
            let banned = match format {
                "html" | "slack" => "<script>",
                "chat" => "@everyone",
                _ => "\x1b",
            };
            for banned in ["hunter2", "secretkey", "\x1b", "\x08", "\u{202e}", "\u{9b}", banned] {
                assert!(!out.contains(banned), "{banned:?} in {format}: {out}");
            }
            assert!(format != "markdown" || out.lines().all(|line| line.starts_with("    ")));
            assert!(format != "chat" || out.matches("```").count() == 2);
            assert!(format != "json" || serde_json::from_str::<Value>(&out).is_ok());
        }
    }
    assert!(sandbox.run(&["show", "ledger-locked", "--no-redact"], log).stdout.contains("secretkey"));
}

#[test]
fn an_incident_that_is_not_there_says_what_is() {
    let run = Sandbox::with_ledger().run(&["show", "ledger-lockd"], error_at(0, LOCKED));
    assert!(run.code == 2 && run.stderr.contains("incident 1; did you mean `ledger-locked`"), "{run:?}");
    let run = Sandbox::new().run(&["show", "1", "missing.log"], "");
    assert!(run.code == 2 && run.stderr.contains("missing.log: no such file"), "{run:?}");
}

#[cfg(unix)]
#[test]
fn the_command_in_the_report_runs_as_it_stands() {
    let sandbox = Sandbox::with_ledger();
    let (name, log) = ("-it's $(odd).log", error_at(0, CORRUPT) + &error_at(100, LOCKED));
    sandbox.write(name, &log);
    let more = |run: Run| run.stdout.lines().find_map(|line| Some(line.trim().strip_prefix("More")?.trim().to_owned()));
    let command = more(sandbox.run(&["--since", "10:01", "--", name], "")).unwrap();
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &command.replacen("logtriage", "\"$0\"", 1), env!("CARGO_BIN_EXE_logtriage")]);
    shell.current_dir(sandbox.path("")).env("XDG_CONFIG_HOME", sandbox.path("config"));
    let run = Run::of(shell, "");
    assert!(run.stdout.starts_with("The ledger is locked"), "{command}: {run:?}");
    assert_eq!(more(sandbox.run(&["-n", "shop"], log)).unwrap(), "… | logtriage show 1 -n shop");
}
