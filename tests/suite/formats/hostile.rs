//! Whatever a log holds stays text, in every field of every format.

use logtriage::{Format, Report};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use super::{FOR_PEOPLE, compared, html_body, rendered, rendered_with, sample};

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\u{1b}[2J", "\u{1b}]0;x\u{7}", "\u{9b}31m", "\r", "\n", "\n\n", "\t", "\0", "\u{7f}", "\u{202e}", "\u{2066}", "\u{2028}",
    "\u{ffff}", "<script>", "</pre>", "</details>", "<img src=x>", "<!--", "]]>", "\" onclick=\"", "&", "&lt;", "`", "``",
    "```", "~~~", "|", "\\", "*", "_", "# ", "- ", "1. ", "> ", "---", "    ", " ", "[x](http://h)", "![x](y)", "@here",
    " @someone", "<!channel>", "<@U1>", "<at user_id=\"all\">", " #26", "javascript:x", "word", "连接被拒绝", "e\u{301}",
];
const NOT_FREE_TEXT: &[&str] = &[
    "severity",
    "status",
    "confidence",
    "change",
    "first_seen",
    "since",
    "last_seen",
    "start",
    "time",
    "time_assumed",
];

/// Puts a string in every free field, and an offset of its own in every highlight.
fn fill(value: &mut Value, strings: &mut dyn Iterator<Item = &String>) {
    match value {
        Value::String(text) => text.clone_from(strings.next().unwrap()),
        Value::Array(items) => items.iter_mut().for_each(|item| fill(item, strings)),
        Value::Object(fields) => {
            let is_rollout = fields.contains_key("revision");
            for (name, field) in fields.iter_mut().filter(|(name, _)| !NOT_FREE_TEXT.contains(&name.as_str())) {
                match name.as_str() {
                    "kind" if is_rollout => {}
                    "highlight" => {
                        *field = json!([strings.next().unwrap().len() % 5, strings.next().unwrap().len() % 40])
                    }
                    _ => fill(field, strings),
                }
            }
        }
        _ => {}
    }
}

fn hostile_report() -> impl Strategy<Value = Report> {
    let pieces = prop::collection::vec(prop::sample::select(PIECES), 0..8).prop_map(|pieces| pieces.concat());
    let string = (pieces, prop_oneof![9 => Just(1), 1 => Just(60)]).prop_map(|(text, times)| text.repeat(times));
    (prop::collection::vec(string, 1..12), any::<bool>()).prop_map(|(strings, with_baseline)| {
        let mut report = serde_json::to_value(if with_baseline { compared() } else { sample() }).unwrap();
        fill(&mut report, &mut strings.iter().cycle());
        serde_json::from_value(report).unwrap()
    })
}

fn strings_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        Value::Object(fields) => fields.values().flat_map(strings_in).collect(),
        _ => Vec::new(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn no_control_character_gets_through(report in hostile_report(), verbose: bool) {
        for format in FOR_PEOPLE.into_iter().chain([Format::Json, Format::Jsonl]) {
            let output = rendered_with(&report, format, |options| options.verbose = verbose);
            let active = |c: &char| (c.is_control() && *c != '\n') || "\u{202e}\u{2066}\u{2028}\u{ffff}".contains(*c);
            prop_assert_eq!(output.chars().find(active), None, "{:?}", format);
        }
    }

    #[test]
    fn json_loses_nothing(report in hostile_report()) {
        prop_assert_eq!(rendered(&report, Format::Jsonl).lines().count(), 1);
        prop_assert_eq!(serde_json::from_str::<Report>(&rendered(&report, Format::Json)).unwrap(), report);
    }

    #[test]
    fn text_fits(mut report in hostile_report(), width in 40..=200usize, verbose: bool) {
        for incident in &mut report.incidents {
            incident.references.clear();
            incident.remediation.iter_mut().for_each(|step| step.command = None);
        }
        let text = rendered_with(&report, Format::Text, |options| (options.width, options.verbose) = (width, verbose));
        prop_assert_eq!(text.lines().find(|line| line.width() > width), None);
    }

    #[test]
    fn chat_pings_nobody_and_closes_its_fences(report in hostile_report(), limit in 200..6000usize) {
        let chat = rendered_with(&report, Format::Chat, |options| options.max_chars = limit);
        prop_assert!(chat.chars().count() <= limit);
        for mention in ["@here", " @someone", "<!channel", "<@", "<at "] {
            prop_assert!(!chat.contains(mention), "{}", chat);
        }
        let fences: Vec<_> = chat.lines().filter(|line| line.contains("```")).collect();
        prop_assert!(fences.len() % 2 == 0 && fences.iter().all(|fence| *fence == "```"), "{}", chat);
        for event in Parser::new(&chat) {
            let is_markup = matches!(event, Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. } | Tag::Image { .. }));
            prop_assert!(!is_markup, "{:?} in {}", event, chat);
        }
    }

    #[test]
    fn slack_is_escaped_and_within_its_limits(report in hostile_report()) {
        let payload: Value = serde_json::from_str(&rendered(&report, Format::Slack)).unwrap();
        prop_assert!(payload["blocks"].as_array().unwrap().len() <= 50);
        for text in strings_in(&payload) {
            prop_assert!((1..=3000).contains(&text.chars().count()), "{}", text);
            prop_assert!(!text.contains(['<', '>']) && text.matches("```").count() % 2 == 0, "{}", text);
        }
    }

    #[test]
    fn markdown_holds_only_its_own_markup(report in hostile_report(), verbose: bool) {
        let markdown = rendered_with(&report, Format::Markdown, |options| options.verbose = verbose);
        prop_assert!(markdown.len() <= 65_536 && markdown.lines().last().unwrap().starts_with("Also: "));
        let (mut in_code, mut last_text) = (false, String::new());
        for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
            let is_own = match &event {
                Event::Html(html) => ["<details><summary>Evidence</summary>", "</details>"].contains(&html.trim()),
                Event::InlineHtml(_) | Event::Rule => false,
                Event::Start(Tag::Link { .. } | Tag::Image { .. } | Tag::Emphasis | Tag::Strikethrough) => false,
                Event::Text(text) => in_code || !(text.contains('@') || text.contains("#26")),
                _ => true,
            };
            prop_assert!(is_own, "{:?} in {}", event, markdown);
            match event {
                Event::Start(Tag::CodeBlock(_)) => in_code = true,
                Event::End(TagEnd::CodeBlock) => in_code = false,
                Event::Text(text) if !in_code => last_text = text.to_string(),
                _ => {}
            }
        }
        prop_assert!(last_text.starts_with("Also: "), "a fence is left open in {}", markdown);
    }

    #[test]
    fn html_and_junit_gain_no_element_or_attribute(report in hostile_report()) {
        let html = rendered(&report, Format::Html);
        prop_assert_eq!(html.matches("<script").count(), 1);
        // The page is well-formed XML but for its empty elements and attributes.
        let main = html_body(&html).split_once("</header>").unwrap().1.replace(" open>", ">");
        for xml in [main, rendered(&report, Format::Junit)] {
            for node in roxmltree::Document::parse(&xml).unwrap().descendants() {
                prop_assert!(!node.is_comment() && !["script", "img"].contains(&node.tag_name().name()));
                prop_assert!(!node.has_attribute("onclick"));
                prop_assert!(node.attribute("href").is_none_or(|target| target.starts_with("#incident-")));
            }
        }
    }
}
