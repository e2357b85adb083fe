//! A settings file: a team's signatures, what fails a run, what to ignore, and its log stores.
//! `docs/settings.md` describes it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::value::{Date, Datetime};
use toml::{Spanned, Value};

use crate::model::ignore::Ignore;
use crate::model::object::known_kind;
use crate::model::report::Severity;
use crate::model::store::Fields;
use crate::signature::load::{Problem, did_you_mean, read_text};

/// What one settings file says, or several together.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    pub signatures: Vec<PathBuf>,
    pub fail_on: Option<FailOn>,
    pub ignores: Vec<Ignore>,
    /// By `loki`, `opensearch`, `elasticsearch` or `clickhouse`.
    pub stores: BTreeMap<&'static str, StoreSettings>,
}

/// Where a log store is, and how it is laid out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoreSettings {
    /// With the file that gives it, which decides whether it may have credentials.
    pub url: Option<(String, PathBuf)>,
    pub index: Option<String>,
    pub fields: Fields,
}

/// The lowest severity that fails a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FailOn {
    #[default]
    Warning,
    Error,
    Critical,
    Never,
}

impl FailOn {
    pub fn is_reached_by(self, severity: Severity) -> bool {
        match self {
            Self::Warning => true,
            Self::Error => severity >= Severity::Error,
            Self::Critical => severity >= Severity::Critical,
            Self::Never => false,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    signatures: Vec<Spanned<PathBuf>>,
    fail_on: Option<FailOn>,
    #[serde(default)]
    ignore: Vec<Spanned<IgnoreTable>>,
    #[serde(default)]
    stores: StoreTables,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoreTables {
    loki: Option<StoreTable>,
    opensearch: Option<StoreTable>,
    elasticsearch: Option<StoreTable>,
    clickhouse: Option<StoreTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as [stores.loki]")]
struct StoreTable {
    url: Option<String>,
    #[serde(alias = "table")]
    index: Option<String>,
    #[serde(default)]
    fields: Fields,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an [[ignore]] table")]
struct IgnoreTable {
    id: Spanned<String>,
    namespace: Option<Spanned<String>>,
    workload: Option<Spanned<String>>,
    reason: Spanned<String>,
    until: Option<Spanned<Value>>,
}

impl Settings {
    /// Reads a file, or says where its first mistake is.
    pub fn read(path: &Path) -> Result<Self, Problem> {
        let text = read_text(path).map_err(|error| Problem {
            file: path.display().to_string(),
            line: 0,
            message: error.to_string(),
            hint: String::new(),
        })?;
        Source { path, text: &text }.settings()
    }

    /// `fail_on` and each value of a store come from `self` if it has them. Signatures and ignores add up.
    #[must_use]
    pub fn over(self, base: Self) -> Self {
        let mut stores = base.stores;
        for (name, StoreSettings { url, index, fields }) in self.stores {
            let base = stores.remove(name).unwrap_or_default();
            let (url, index, fields) = (url.or(base.url), index.or(base.index), fields.over(base.fields));
            stores.insert(name, StoreSettings { url, index, fields });
        }
        Self {
            stores,
            signatures: [base.signatures, self.signatures].concat(),
            fail_on: self.fail_on.or(base.fail_on),
            ignores: [self.ignores, base.ignores].concat(),
        }
    }
}

struct Source<'a> {
    path: &'a Path,
    text: &'a str,
}

impl Source<'_> {
    fn settings(&self) -> Result<Settings, Problem> {
        let file: File = toml::from_str(self.text).map_err(|error| self.parse_problem(&error))?;
        Ok(Settings {
            signatures: file.signatures.iter().map(|path| self.signatures(path)).collect::<Result<_, _>>()?,
            fail_on: file.fail_on,
            stores: self.stores(file.stores),
            ignores: file.ignore.iter().map(|table| self.ignore(table)).collect::<Result<_, _>>()?,
        })
    }

    fn stores(&self, tables: StoreTables) -> BTreeMap<&'static str, StoreSettings> {
        let StoreTables { loki, opensearch, elasticsearch, clickhouse } = tables;
        let all =
            [("loki", loki), ("opensearch", opensearch), ("elasticsearch", elasticsearch), ("clickhouse", clickhouse)];
        let settings = |StoreTable { url, index, fields }| StoreSettings {
            url: url.map(|url| (url, self.path.to_owned())),
            index,
            fields,
        };
        all.into_iter().filter_map(|(name, table)| Some((name, settings(table?)))).collect()
    }

    fn signatures(&self, path: &Spanned<PathBuf>) -> Result<PathBuf, Problem> {
        let found = self.path.with_file_name("").join(path.get_ref());
        if path.get_ref().as_os_str().is_empty() || !found.exists() {
            let message = format!("no such file or folder: {:?}", path.get_ref());
            return Err(self.problem(path.span().start, &message, "the path is relative to this file"));
        }
        Ok(found)
    }

    fn ignore(&self, table: &Spanned<IgnoreTable>) -> Result<Ignore, Problem> {
        let IgnoreTable { id, namespace, workload, reason, until } = table.get_ref();
        let words: Vec<_> = reason.get_ref().split_whitespace().collect();
        if words.is_empty() {
            return Err(self.problem(reason.span().start, "the reason is empty", "say why this may be ignored"));
        }
        Ok(Ignore {
            id: self.name(id, id.get_ref().trim())?,
            namespace: namespace.as_ref().map(|name| self.name(name, name.get_ref().trim())).transpose()?,
            workload: workload.as_ref().map(|workload| self.workload(workload)).transpose()?,
            reason: words.join(" "),
            until: until.as_ref().map(|until| self.date(until)).transpose()?,
            file: self.path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            line: self.line_at(table.span().start),
        })
    }

    /// `name` is all of `value`, or its last part.
    fn name(&self, value: &Spanned<String>, name: &str) -> Result<String, Problem> {
        if name.is_empty() || !name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.' | b'_')) {
            let hint = "give one exact name in lower case; for several, repeat the [[ignore]] table";
            return Err(self.problem(value.span().start, &format!("{:?} is not a name", value.get_ref()), hint));
        }
        Ok(name.to_owned())
    }

    fn workload(&self, value: &Spanned<String>) -> Result<String, Problem> {
        let workload = value.get_ref().trim();
        match workload.split_once('/') {
            None => self.name(value, workload),
            Some((kind, name)) if known_kind(kind).is_some() => Ok(format!("{kind}/{}", self.name(value, name)?)),
            Some((kind, _)) => {
                let hint = "write `web` or `deployment/web`; a namespace has its own key";
                Err(self.problem(value.span().start, &format!("{kind:?} is not a kind of workload"), hint))
            }
        }
    }

    fn date(&self, until: &Spanned<Value>) -> Result<String, Problem> {
        let parsed = match until.get_ref() {
            Value::Datetime(time) => Some(*time),
            Value::String(text) => text.trim().parse().ok(),
            _ => None,
        };
        let day = parsed.filter(|it: &Datetime| it.time.is_none()).and_then(|it| it.date);
        day.as_ref()
            .map(Date::to_string)
            .ok_or_else(|| self.problem(until.span().start, "`until` is not a date", "write it as 2027-03-01"))
    }

    fn parse_problem(&self, error: &toml::de::Error) -> Problem {
        let (at, message) = (error.span().map_or(0, |span| span.start), error.message());
        // serde words it: unknown field `a`, expected one of `b`, `c`.
        if let Some((what, expected)) = message.split_once(", expected ").filter(|_| message.starts_with("unknown ")) {
            let word = what.split('`').nth(1).unwrap_or_default();
            let hint = match did_you_mean(&word.to_lowercase(), expected.split('`').skip(1).step_by(2)) {
                _ if expected.contains("`reason`") && matches!(word, "signatures" | "fail_on") => {
                    "move it above the first [[ignore]]".to_owned()
                }
                close if close.is_empty() => format!("use {expected}"),
                close => close,
            };
            return self.problem(at, &what.replace("field", "key").replace("variant", "value"), &hint);
        }
        let line = self.text.lines().nth(self.line_at(at) - 1).unwrap_or_default().trim_start();
        let hint = match line.split([' ', '\t', '=']).next() {
            Some("[ignore]" | "ignore") => "start each ignore with [[ignore]]",
            Some("signatures") => "write a list, as in signatures = [\"ops/signatures\"]",
            Some("until") => "write it as 2027-03-01",
            _ if line.contains(['“', '”', '‘', '’']) => "use straight quotes",
            _ if line.contains('\u{a0}') => "the line has a no-break space; type a plain one",
            _ if line.starts_with("```") => "remove the Markdown fences",
            _ => "",
        };
        self.problem(at, &message.replace("missing field", "missing key"), hint)
    }

    fn line_at(&self, offset: usize) -> usize {
        1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
    }

    fn problem(&self, offset: usize, message: &str, hint: &str) -> Problem {
        let file = self.path.display().to_string();
        Problem { file, line: self.line_at(offset), message: message.to_owned(), hint: hint.to_owned() }
    }
}
