//! Every output format, on a fixed report so that no signature's wording matters.

mod hostile;
mod schema;

use logtriage::{Change, Format, Incident, RenderOptions, Report, Skipped, Status, render};
use unicode_width::UnicodeWidthStr;

const FOR_PEOPLE: [Format; 6] =
    [Format::Text, Format::Chat, Format::Markdown, Format::Slack, Format::Html, Format::Junit];

/// Two open incidents, a recovered one and a note.
fn sample() -> Report {
    serde_json::from_str(include_str!("formats/report.json")).unwrap()
}

/// The sample against a baseline, with a damaged input.
fn compared() -> Report {
    let mut report = sample();
    report.gone = report.incidents.pop().map(|gone| vec![gone]);
    report.incidents[0].change = Some(Change::New);
    report.incidents[1].change = Some(Change::Same);
    report.unexplained[0].change = Some(Change::New);
    let mut damaged = Skipped::default();
    (damaged.source, damaged.reason, damaged.incomplete) = ("node.log.gz".into(), "it ends early".into(), true);
    report.coverage.skipped.insert(0, damaged);
    report
}

fn crowded(open: usize, recovered: usize) -> Report {
    let mut report = sample();
    let mut busy = report.incidents[0].clone();
    busy.symptoms = busy.symptoms.iter().cycle().take(12).cloned().collect();
    busy.evidence = vec![busy.evidence[0].clone(); 3];
    let over: Vec<Incident> = vec![report.incidents[2].clone(); recovered];
    report.incidents = [vec![busy; open], over].concat();
    report.unexplained = vec![report.unexplained[0].clone(); 50];
    report
}

fn rendered_with(report: &Report, format: Format, adjust: impl FnOnce(&mut RenderOptions)) -> String {
    let mut options = RenderOptions::default();
    (options.format, options.width) = (format, 80);
    adjust(&mut options);
    let mut out = Vec::new();
    render(report, &options, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

fn rendered(report: &Report, format: Format) -> String {
    rendered_with(report, format, |_| {})
}

/// With its line breaks undone.
fn flowing(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Without the style sheet and script, which the browser test covers.
fn html_body(html: &str) -> &str {
    html.split_once("<body>").unwrap().1.rsplit_once("<script").unwrap().0
}

#[test]
fn every_format_matches_its_snapshot() {
    for format in FOR_PEOPLE.into_iter().chain([Format::Json, Format::Jsonl]) {
        let output = rendered(&sample(), format);
        let output = if format == Format::Html { html_body(&output) } else { &output };
        insta::assert_snapshot!(format!("{format:?}").to_lowercase(), output);
    }
}

#[test]
fn text_matches_its_snapshots() {
    insta::assert_snapshot!("text_narrow", rendered_with(&sample(), Format::Text, |options| options.width = 40));
    insta::assert_snapshot!(
        "text_wide_baseline",
        rendered_with(&compared(), Format::Text, |options| options.width = 160)
    );
    insta::assert_snapshot!("text_verbose", rendered_with(&sample(), Format::Text, |options| options.verbose = true));
}

#[test]
fn text_fits_every_width_and_keeps_commands_whole() {
    let report = compared();
    let steps = report.incidents.iter().flat_map(|incident| &incident.remediation);
    let commands: Vec<&str> = steps.flat_map(|step| &step.command).flat_map(|command| command.lines()).collect();
    for width in 40..=200 {
        let text = rendered_with(&report, Format::Text, |options| options.width = width);
        let (whole, wrapped): (Vec<&str>, Vec<&str>) = text.lines().partition(|line| commands.contains(&line.trim()));
        assert_eq!(whole.len(), commands.len(), "at {width}:\n{text}");
        assert!(wrapped.iter().all(|line| line.width() <= width), "at {width}:\n{text}");
    }
}

#[test]
fn colour_changes_nothing_but_colour() {
    let coloured = rendered_with(&compared(), Format::Text, |options| options.color = true);
    assert!(coloured.contains('\u{1b}'));
    assert_eq!(anstream::adapter::strip_str(&coloured).to_string(), rendered(&compared(), Format::Text));
}

#[test]
fn a_crowded_report_is_folded_unless_verbose() {
    let text = rendered(&crowded(3, 60), Format::Text);
    assert!(text.lines().count() < 100 && text.contains("57 more recovered incidents"), "{text}");
    let text = rendered(&crowded(200, 0), Format::Text);
    assert!(text.lines().count() < 150 && text.contains("188 more open incidents"), "{text}");
    let verbose = rendered_with(&crowded(20, 60), Format::Text, |options| options.verbose = true);
    assert_eq!((verbose.matches("[api-down]").count(), verbose.matches("[store-down]").count()), (20, 60));
}

#[test]
fn no_format_gives_a_false_all_clear() {
    let mut quiet = compared();
    quiet.incidents.clear();
    for format in FOR_PEOPLE {
        assert!(rendered(&Report::default(), format).contains("not an all-clear"), "{format:?}");
        let output = rendered(&quiet, format);
        for expected in ["could not be read in full", "7 unexplained errors", "48,210 lines", "1 incident hidden"] {
            assert!(output.contains(expected), "{format:?} lacks {expected:?}:\n{output}");
        }
    }
}

#[test]
fn every_format_says_since_when_how_sure_and_how_much() {
    let expected = [
        "since ",
        "02:56:07 UTC (115 seconds)",
        "confirmed",
        "0 of 4 pods ready",
        "6,674 of 9,400 requests failed (71%)",
    ];
    for format in FOR_PEOPLE {
        let output = flowing(&rendered_with(&sample(), format, |options| options.max_chars = 4000));
        for expected in expected.into_iter().chain([
            "revision 12 of deployment depot/parcels-api",
            "200Mi",
            "possibly the cause of",
            "1 note",
            "points at port 8383",
        ]) {
            assert!(output.contains(expected), "{format:?} lacks {expected:?}:\n{output}");
        }
    }
}

#[test]
fn what_is_over_is_in_the_past_tense_but_keeps_its_name_for_scripts() {
    for format in [Format::Text, Format::Chat, Format::Markdown, Format::Slack, Format::Html] {
        let output = rendered_with(&sample(), format, |options| options.max_chars = 4000);
        assert!(output.contains("etcd was down") && !output.contains("etcd is down"), "{output}");
    }
    assert!(rendered(&sample(), Format::Junit).contains(r#"name="etcd is down [c07d55e1f890]""#));
    assert!(rendered(&sample(), Format::Json).contains("etcd is down"));
}

#[test]
fn with_nothing_open_a_paste_gets_its_advice_and_a_bundle_only_its_history() {
    let mut report = sample();
    report.incidents.retain(|incident| !incident.is_open());
    for format in [Format::Text, Format::Chat, Format::Markdown, Format::Slack] {
        for is_bundle in [false, true] {
            report.coverage.snapshot = is_bundle;
            let output = flowing(&rendered(&report, format));
            assert_eq!(output.contains("journalctl -u etcd"), !is_bundle, "{output}");
            assert!(output.contains("the state of 31 Pods, 1 Node, 2 Ingresses"), "{output}");
        }
    }
}

#[test]
fn one_incident_gets_no_table_and_passed_blips_share_a_line() {
    let mut report = sample();
    report.notes.splice(0..0, vec![report.incidents[2].clone(); 40]);
    report.incidents.truncate(1);
    let text = rendered(&report, Format::Text);
    assert_eq!(text.matches("An aggregated API").count(), 1, "{text}");
    assert!(flowing(&text).contains("no container declares. - 40 blips passed, last at 02:45:44"), "{text}");
}

#[test]
fn the_chart_marks_a_rollout_just_before_the_incident_that_came_with_it() {
    let html = rendered(&sample(), Format::Html);
    let place = |class: &str| -> f64 {
        let mark = html.split_once(&format!("class=\"moment {class}")).unwrap().1;
        mark.split_once("left:").unwrap().1.split_once('%').unwrap().0.parse().unwrap()
    };
    // 02:55:40 and 02:56:07, in the 18 minutes from 02:40:12.
    assert_eq!((place("rollout"), place("critical")), (85.9, 88.4));
    assert!(html.contains("6,674 failed requests") && html.contains("1,175 errors"), "{html}");
}

#[test]
fn an_assumed_year_or_zone_is_never_shown() {
    let mut report = sample();
    for incident in &mut report.incidents {
        incident.time_assumed = report.coverage.time_assumed.clone();
    }
    for format in FOR_PEOPLE {
        let output = rendered(&report, format);
        assert!(output.contains("02:56:07") && !output.contains("2026") && !output.contains("UTC"), "{output}");
    }
}

#[test]
fn chat_fits_any_limit_and_says_what_it_left_out() {
    let report = crowded(30, 5);
    for limit in (0..3000).step_by(37) {
        let chat = rendered_with(&report, Format::Chat, |options| options.max_chars = limit);
        assert!(chat.chars().count() <= limit, "over {limit}:\n{chat}");
        assert!(limit < 100 || chat.contains("left out"), "{chat}");
        assert!(limit < 900 || chat.contains("\nkubectl -n depot get pods"), "{chat}");
    }
}

#[test]
fn markdown_fits_github() {
    let markdown = rendered_with(&crowded(500, 500), Format::Markdown, |options| options.verbose = true);
    assert!(markdown.len() <= 65_536 && markdown.contains("are left out"), "{} bytes", markdown.len());
}

#[test]
fn junit_fails_on_open_incidents_that_the_baseline_lacks() {
    let counts = |report: &Report| {
        let xml = rendered(report, Format::Junit);
        let document = roxmltree::Document::parse(&xml).unwrap();
        ["failure", "skipped", "error"].map(|tag| document.descendants().filter(|node| node.has_tag_name(tag)).count())
    };
    assert_eq!(counts(&sample()), [2, 0, 0]);
    assert_eq!(counts(&compared()), [1, 1, 1]);
    let mut over = sample();
    over.incidents.iter_mut().for_each(|incident| incident.status = Status::Recovered);
    assert_eq!(counts(&over), [0, 0, 0]);
}
