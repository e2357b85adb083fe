//! Ansible's task results, which hold a command's whole output in a JSON string.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::{NumberedLine, SignatureOf};
use crate::logs::LONGEST_RECORD;

/// In the order in which they are read. Ansible repeats the first two as `stdout_lines` and `stderr_lines`.
const OUTPUTS: [&str; 5] = ["stdout", "stderr", "module_stdout", "module_stderr", "msg"];

/// Holds a result that spans several lines, as with `-v` or the `debug` module.
#[derive(Clone, Debug, Default)]
pub(crate) struct AnsibleReader {
    held: Vec<NumberedLine>,
    bytes: usize,
}

pub(crate) enum AnsibleStep {
    /// The line is no part of a result.
    Refused,
    Held,
    /// Texts to be read in its place, each apart from the others.
    Unpacked(Vec<Vec<NumberedLine>>),
}

impl AnsibleReader {
    pub fn is_idle(&self) -> bool {
        self.held.is_empty()
    }

    /// `text` is a line without its envelope.
    pub fn offer(&mut self, text: &str, number: u64, signature_of: SignatureOf<'_>) -> AnsibleStep {
        let line = || NumberedLine { text: text.to_owned(), number };
        let Some(first) = self.held.first() else {
            return match split_result(text) {
                Some((_, "{")) => {
                    (self.held, self.bytes) = (vec![line()], 0);
                    AnsibleStep::Held
                }
                Some(_) => unpack(&[line()], signature_of).map_or(AnsibleStep::Refused, AnsibleStep::Unpacked),
                None => AnsibleStep::Refused,
            };
        };
        let indent = |text: &str| text.len() - text.trim_start().len();
        let is_inside = indent(text) > indent(&first.text) + 1 && self.bytes < LONGEST_RECORD;
        self.held.push(line());
        self.bytes += text.len();
        if is_inside {
            return AnsibleStep::Held;
        }
        let lines = self.take_unfinished();
        AnsibleStep::Unpacked(unpack(&lines, signature_of).unwrap_or_else(|| vec![lines]))
    }

    /// The lines of a result whose end never came.
    pub fn take_unfinished(&mut self) -> Vec<NumberedLine> {
        std::mem::take(&mut self.held)
    }
}

/// `fatal: [node-1]: FAILED!` and the JSON after its arrow.
fn split_result(text: &str) -> Option<(&str, &str)> {
    const STATUSES: [&str; 7] =
        ["fatal: [", "failed: [", "ok: [", "changed: [", " | FAILED!", " | SUCCESS", " | CHANGED"];
    let text = Some(text.trim_end()).filter(|text| text.ends_with(['{', '}']) && !text.starts_with('{'))?;
    let (status, json) = text.split_at_checked(text.find(" => {")?)?;
    let is_result = STATUSES.iter().any(|known| status.contains(known)) && !status.contains("UNREACHABLE!");
    is_result.then_some((status, json.get(" => ".len()..)?))
}

/// The status line with the rest of the result, and then each output. `None` if there is no output.
fn unpack(lines: &[NumberedLine], signature_of: SignatureOf<'_>) -> Option<Vec<Vec<NumberedLine>>> {
    let (first, others) = lines.split_first()?;
    let (status, json) = split_result(&first.text)?;
    let json = others.iter().fold(json.to_owned(), |json, line| json + &line.text);
    let (mut result, mut outputs) = (serde_json::from_str(&json).ok()?, Vec::new());
    take_outputs(&mut result, &mut outputs, signature_of);
    let mut texts =
        vec![vec![NumberedLine { text: format!("{status} => {}", Value::Object(result)), number: first.number }]];
    let mut read = BTreeSet::new();
    for (key, text) in outputs {
        // A module's `msg` often quotes its stdout and stderr once more.
        let is_repeat = |line: &str| {
            key == "msg" && read.contains(line.trim_start_matches("stdout: ").trim_start_matches("stderr: "))
        };
        let start = others.iter().position(|line| line.text.trim_start().starts_with(&format!("\"{key}\":")));
        // Each item of a list has a line of its own.
        let is_list = start.is_some_and(|start| others[start].text.trim_end().ends_with('['));
        let number = |index: usize| {
            let line = start.and_then(|start| others.get(if is_list { start + 1 + index } else { start }));
            line.unwrap_or(first).number
        };
        let new = text.lines().enumerate().filter(|(_, line)| !is_repeat(line));
        texts.push(new.map(|(index, line)| NumberedLine { text: line.to_owned(), number: number(index) }).collect());
        read.extend(text.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned));
    }
    texts.sort_by_key(|lines: &Vec<_>| lines.first().map(|line| line.number));
    (texts.len() > 1).then_some(texts)
}

/// Moves each output out of `result`, with its key. `debug: var=out` nests a result, and `var=out.stdout` prefixes its key.
fn take_outputs(result: &mut Map<String, Value>, outputs: &mut Vec<(String, String)>, signature_of: SignatureOf<'_>) {
    for name in OUTPUTS {
        let is_output = |key: &&String| key.trim_end_matches("_lines").rsplit('.').next() == Some(name);
        let keys: Vec<_> = result.keys().filter(is_output).cloned().collect();
        let Some((key, text)) = keys.iter().find_map(|key| Some((key.clone(), text_of(&result[key])?))) else {
            continue;
        };
        // A single line that means nothing by itself is best shown beside the task that failed.
        let stays = name != "stdout" && text.trim_end().lines().count() == 1 && signature_of(&text).is_none();
        result.retain(|other, _| !keys.contains(other) || (stays && *other == key));
        outputs.extend((!stays).then_some((key, text)));
    }
    let children = result.values_mut().flat_map(|value| match value {
        Value::Array(items) => items.iter_mut(),
        other => std::slice::from_mut(other).iter_mut(),
    });
    children.filter_map(Value::as_object_mut).for_each(|child| take_outputs(child, outputs, signature_of));
}

fn text_of(value: &Value) -> Option<String> {
    let text = match value {
        Value::Array(lines) => lines.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?.join("\n"),
        other => other.as_str()?.to_owned(),
    };
    (!text.trim().is_empty()).then_some(text)
}
