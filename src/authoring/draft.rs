//! Drafts a signature from sample lines.

use super::Check;
use crate::cluster::Inventory;
use crate::logs::{Section, SectionSink, Sink};
use crate::model::{Origin, Record};
use crate::parse::Parser;
use crate::signature::load::{self, Source};
use crate::signature::schema::FORMAT;

const MOST_EXAMPLES: usize = 3;
const MOST_WORDS: usize = 16;

#[derive(Default)]
struct Records(Vec<Record>, Inventory);

impl Sink for Records {
    fn record(&mut self, record: &Record) {
        self.0.push(record.clone());
    }

    fn inventory(&mut self) -> &mut Inventory {
        &mut self.1
    }

    fn incomplete(&mut self, _reason: &str) {}
}

impl SectionSink for Records {
    fn enter(&mut self, _section: &Section) {}
}

/// A signature file that matches the sample lines and passes the checks, or why there can be none.
pub fn draft_signature(samples: &str) -> Result<String, String> {
    let lines: Vec<&str> = samples.lines().collect();
    let (mut parser, mut records) = (Parser::new(Section::of_source(0, Origin::default(), false)), Records::default());
    (0..).zip(&lines).for_each(|(number, line)| parser.feed(line, number, &mut records));
    parser.finish(&mut records);
    let messages: Vec<Vec<&str>> = records.0.iter().map(|record| words(&record.text)).collect();
    let first = messages.first().ok_or("no sample lines; pipe in a few that show the failure")?;

    let is_fixed = |word: &&str| {
        !word.contains(|c: char| c.is_ascii_digit() || "\"/".contains(c))
            && messages.iter().all(|other| other.contains(word))
    };
    let start =
        first.iter().position(is_fixed).ok_or("the samples have no words in common; give lines of one failure only")?;
    let end = first.iter().rposition(is_fixed).unwrap_or(start);
    let (mut pattern, mut summary, mut fixed, mut captures) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for run in first[start..=end].chunk_by(|a, b| is_fixed(a) == is_fixed(b)) {
        if run.iter().all(is_fixed) {
            pattern.push(run.iter().map(|word| escaped(word)).collect::<Vec<_>>().join(" "));
            summary.push(run.join(" "));
            fixed.extend(run.iter().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric())));
        } else {
            captures += 1;
            pattern.push(format!(r#""(?P<value{captures}>[^\n]+?)":?"#));
            summary.push(format!("{{{{value{captures}}}}}"));
        }
    }
    let id_words =
        fixed.iter().filter(|word| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphabetic())).take(4);
    let id = id_words.fold("local".to_owned(), |id, word| format!("{id}-{}", word.to_lowercase()));
    let starts = records.0.iter().map(|record| record.at.line as usize).chain([lines.len()]).collect::<Vec<_>>();
    let examples: Vec<String> = starts
        .windows(2)
        .filter_map(|pair| lines.get(pair[0]..pair[1]))
        .take(MOST_EXAMPLES)
        .map(|lines| lines.join("\n"))
        .collect();

    let quoted = |text: &str| toml::Value::from(text).to_string();
    let draft = format!(
        "format = {FORMAT}\n\n[[signature]]\nid = {id}\nseverity = \"error\"\n# Reword these two: say what is broken, and why.\ntitle = {title}\nsummary = {summary}\nmatch = [{pattern}]\n\
         steps = [\n  {{ text = \"Read what led up to it.\", command = \"kubectl -n {{{{namespace}}}} logs {{{{pod}}}} --tail=100\" }},\n]\n\
         examples = [\n{examples}]\n# Replace this with a healthy line that looks similar.\nnear_misses = [{near_miss}]\n",
        id = quoted(&id),
        title = quoted(&fixed.join(" ").chars().take(80).collect::<String>()),
        summary = quoted(summary.join(" ").trim_end_matches(['.', ':'])),
        pattern = quoted(&pattern.join(r"\s+")),
        examples = examples.iter().map(|example| format!("  {},\n", quoted(example))).collect::<String>(),
        near_miss = quoted("all is well"),
    );
    checked(draft)
}

/// The draft, set to win over any built-in that takes its examples.
fn checked(draft: String) -> Result<String, String> {
    let problems = |text: &str| {
        let mut check = Check::default();
        let source = Source::parse("draft", text, &mut check.problems);
        check.run(load::built_in(), &[source]);
        check.problems
    };
    let mut rivals: Vec<String> = Vec::new();
    loop {
        let supersedes = if rivals.is_empty() { String::new() } else { format!("supersedes = {rivals:?}\n") };
        let text = draft.replacen("steps = [", &format!("{supersedes}steps = ["), 1);
        let Some(problem) = problems(&text).into_iter().next() else { return Ok(text) };
        let winners = problem.message.split_once("is won by ").map(|(_, ids)| ids.split(", ").map(str::to_owned));
        let new: Vec<_> = winners.into_iter().flatten().filter(|id| !rivals.contains(id)).collect();
        if new.is_empty() {
            return Err(format!(
                "cannot draft a signature from these lines ({}); give lines of one failure only",
                problem.message
            ));
        }
        rivals.extend(new);
    }
}

/// The words of the message's first line, without its fields.
fn words(text: &str) -> Vec<&str> {
    let columns = text.lines().next().unwrap_or_default().split('\t').enumerate();
    let message = columns.take_while(|(place, column)| *place == 0 || !column.contains('='));
    message.flat_map(|(_, column)| column.split_ascii_whitespace()).take(MOST_WORDS).collect()
}

fn escaped(word: &str) -> String {
    word.chars().flat_map(|c| r"\.+*?()|[]{}^$".contains(c).then_some('\\').into_iter().chain([c])).collect()
}
