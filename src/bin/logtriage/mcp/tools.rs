//! The tools `triage`, `show` and `explain`.

use std::io::Cursor;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail, ensure};
use logtriage::{ExcerptOptions, Input, Observer, ScanOptions, Signatures, TimeBound};
use serde::Deserialize;
use serde_json::{Value, json};

use super::pages::{page, shortened};
use super::{Roots, wording};
use crate::args::Common;
use crate::triage::scan_options;
use crate::{settings, signature_files};

const DEFAULT_CONTEXT: usize = 2;
const MOST_CONTEXT: usize = 50;
const EXPLAIN_WIDTH: usize = 200;

pub struct Tools<'a> {
    pub common: &'a Common,
    pub roots: Roots,
}

/// Of all tools. Their schemas say which of these each takes.
#[derive(Deserialize)]
struct Arguments {
    paths: Option<Vec<PathBuf>>,
    text: Option<String>,
    namespace: Option<String>,
    since: Option<String>,
    until: Option<String>,
    page: Option<usize>,
    /// Assistants pass a number as often as a string.
    incident: Option<Value>,
    context: Option<usize>,
    symptoms: Option<bool>,
    id: Option<String>,
}

impl Tools<'_> {
    pub fn list(&self) -> Vec<Value> {
        let text = |description: &str| json!({ "type": "string", "description": description });
        let paths = format!("Files, folders or archives under: {}. Give this or `text`.", self.roots.names());
        let of_triage = json!({
            "paths": { "type": "array", "items": { "type": "string" }, "description": paths },
            "text": text("Log lines or kubectl output, as pasted."),
            "namespace": text("Leave out records that name another namespace."),
            "since": text("A time (10:02, 2026-03-01T10:00:00Z), or a duration (15m) back from the newest record."),
            "until": text("Like `since`. The result is then about that time, not about the end of the input."),
            "page": { "type": "integer", "minimum": 1, "default": 1 },
        });
        let mut of_show = of_triage.clone();
        of_show["incident"] = text("The `incident` that triage gave (1, n1, u1), or the id of an incident or symptom.");
        of_show["context"] = json!({
            "type": "integer", "minimum": 0, "maximum": MOST_CONTEXT, "default": DEFAULT_CONTEXT,
            "description": "Lines before and after each.",
        });
        of_show["symptoms"] =
            json!({ "type": "boolean", "default": true, "description": "Include its symptoms' lines." });
        let tool = |name: &str, title: &str, description: &str, properties: Value, required: &[&str]| {
            json!({
                "name": name,
                "title": title,
                "description": description,
                "inputSchema": { "type": "object", "properties": properties, "required": required, "additionalProperties": false },
                "annotations": { "readOnlyHint": true, "destructiveHint": false, "idempotentHint": true, "openWorldHint": false },
            })
        };
        let triage = "Diagnose Kubernetes logs, kubectl output or a support bundle of any size. Returns incidents, root \
            cause first, with evidence and the commands that fix them; then what recovered, notes and unexplained errors.";
        let show =
            "The log lines of one incident, with context, merged by time. Pass the same input and scope as to triage.";
        let explain = "What an incident's id means, how it is recognised and how to fix it.";
        vec![
            tool("triage", "Triage logs", triage, of_triage, &[]),
            tool("show", "Show an incident's lines", show, of_show, &["incident"]),
            tool("explain", "Explain an incident", explain, json!({ "id": text("An id from triage.") }), &["id"]),
        ]
    }

    /// The text of the result or of the failure. `None` if there is no such tool.
    pub fn call(&self, name: &str, arguments: Value, observer: &mut dyn Observer) -> Option<Result<String, String>> {
        let tool = self.list().into_iter().find(|tool| tool["name"] == name)?;
        let outcome = parse(arguments, &tool["inputSchema"]).and_then(|arguments| match name {
            "triage" => self.triage(&arguments, observer),
            "show" => self.show(&arguments, observer),
            _ => self.explain(&arguments),
        });
        let masked = |error: anyhow::Error| scan_options(self.common).mask(&format!("{error:#}"));
        Some(outcome.map_err(|error| shortened(&logtriage::inert_text(&masked(error)))))
    }

    fn triage(&self, arguments: &Arguments, observer: &mut dyn Observer) -> Result<String> {
        let (signatures, inputs, options) = self.prepare(arguments)?;
        let report = logtriage::scan(&signatures, inputs, &options, observer)?;
        page(wording::heading(&report), "findings", wording::findings(&report).map(Ok), arguments.page.unwrap_or(1))
    }

    fn show(&self, arguments: &Arguments, observer: &mut dyn Observer) -> Result<String> {
        let mut wanted = match &arguments.incident {
            Some(Value::String(incident)) => ExcerptOptions::new(incident),
            Some(Value::Number(number)) => ExcerptOptions::new(&number.to_string()),
            _ => bail!("`incident` is needed: a number or an id from triage"),
        };
        wanted.context = arguments.context.unwrap_or(DEFAULT_CONTEXT);
        wanted.symptoms = arguments.symptoms.unwrap_or(true);
        ensure!(wanted.context <= MOST_CONTEXT, "`context` is at most {MOST_CONTEXT}");
        let (signatures, inputs, options) = self.prepare(arguments)?;
        let excerpt = logtriage::excerpt(&signatures, inputs, &options, &wanted, observer)?;
        let about = &excerpt.heading;
        let heading = json!({
            "id": about.id,
            if about.id.is_some() { "title" } else { "quoted_template" }: about.title,
            "hits": about.records,
            "symptom_hits": about.symptom_records,
            "quoted_gaps": about.gaps.iter().take(3).collect::<Vec<_>>(),
        });
        page(heading, "lines", excerpt.lines.map(|line| Ok(wording::line(&line?))), arguments.page.unwrap_or(1))
    }

    fn explain(&self, arguments: &Arguments) -> Result<String> {
        let id = arguments.id.as_deref().ok_or_else(|| anyhow!("`id` is needed"))?;
        let signatures = signature_files::load(self.common, &settings::load(self.common, &[])?)?;
        let text = signatures.explain(id, EXPLAIN_WIDTH);
        text.map(|text| logtriage::inert_text(&text))
            .ok_or_else(|| anyhow!("no signature has the id {id:?}; {}", signature_files::suggestion(&signatures, id)))
    }

    /// The settings are read for each call, since which of them apply depends on the input.
    fn prepare(&self, arguments: &Arguments) -> Result<(Signatures, Vec<Input>, ScanOptions)> {
        let paths: Vec<_> =
            arguments.paths.iter().flatten().map(|path| self.roots.find(path)).collect::<Result<_>>()?;
        let mut inputs: Vec<_> = paths.iter().map(|path| self.roots.input(path)).collect();
        if let Some(text) = arguments.text.clone().filter(|text| !text.is_empty()) {
            inputs.push(Input::Reader { name: "text".to_owned(), reader: Box::new(Cursor::new(text)) });
        }
        ensure!(!inputs.is_empty(), "nothing to read: give `paths` or `text`");

        let given = |value: &Option<String>| value.clone().filter(|value| !value.is_empty());
        let bound = |name: &str, value: &Option<String>| {
            given(value).map(|text| text.parse::<TimeBound>().map_err(|why| anyhow!("`{name}`: {why}"))).transpose()
        };
        let mut options = scan_options(self.common);
        options.namespace = given(&arguments.namespace).or(options.namespace);
        options.since = bound("since", &arguments.since)?.or(options.since);
        options.until = bound("until", &arguments.until)?.or(options.until);
        ensure!(!options.has_empty_time_range(), "`since` is later than `until`");
        let settings = settings::load(self.common, &paths)?;
        let signatures = signature_files::load(self.common, &settings)?;
        options.ignores = settings.ignores;
        Ok((signatures, inputs, options))
    }
}

fn parse(arguments: Value, schema: &Value) -> Result<Arguments> {
    let keys = |object: &Value| object.as_object().into_iter().flat_map(|it| it.keys().cloned()).collect::<Vec<_>>();
    let known = keys(&schema["properties"]);
    for key in keys(&arguments) {
        ensure!(known.contains(&key), "unknown argument {key:?}; there are {}", known.join(", "));
        // One at a time, since serde does not say which field is wrong.
        Arguments::deserialize(json!({ &key: arguments[&key] })).map_err(|error| anyhow!("`{key}`: {error}"))?;
    }
    Ok(Arguments::deserialize(arguments)?)
}
