//! Where each log store puts the entries in its reply, and how a reply says that it is not the whole answer.

use serde_json::Value;

use crate::input::gaps::shortened;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::input) enum Store {
    /// A bare array of entries, such as `gcloud logging read --format=json` prints.
    Unknown,
    CloudWatch,
    Insights,
    /// And OpenSearch.
    Elasticsearch,
    Loki,
    GoogleCloud,
    ClickHouse,
    Otlp,
}

/// What a value in a reply is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Entry,
    /// Shared by the entries that follow: labels, or the names of columns.
    Context,
    /// Has entries further in.
    Container,
    Other,
}

impl Store {
    /// The store whose replies alone have a value at this path.
    pub(super) fn known_by(path: &str) -> Option<Self> {
        Some(match inside_search(path) {
            "/hits/hits" | "/is_running" => Self::Elasticsearch,
            "/data/resultType" | "/data/result/*/stream" | "/streams/*/stream" => Self::Loki,
            "/results/*/*/field" => Self::Insights,
            "/meta/*/type" => Self::ClickHouse,
            "/resourceLogs" => Self::Otlp,
            _ => return None,
        })
    }

    pub(super) fn part_at(self, path: &str) -> Part {
        let (entries, context): (&[&str], &[&str]) = match self {
            Self::Unknown => (&["/*"], &[]),
            Self::CloudWatch => (&["/events/*"], &[]),
            Self::Insights => (&["/results/*"], &[]),
            Self::Elasticsearch => (&["/hits/hits/*", "/response/hits/hits/*", "/responses/*/hits/hits/*"], &[]),
            Self::Loki => {
                (&["/data/result/*/values/*", "/streams/*/values/*"], &["/data/result/*/stream", "/streams/*/stream"])
            }
            Self::GoogleCloud => (&["/entries/*"], &[]),
            Self::ClickHouse => (&["/data/*"], &["/meta"]),
            Self::Otlp => (&["/resourceLogs/*/scopeLogs/*/logRecords/*"], &["/resourceLogs/*/resource"]),
        };
        let leads_to = |entry: &&str| entry.strip_prefix(path).is_some_and(|rest| rest.starts_with('/'));
        match () {
            () if entries.contains(&path) => Part::Entry,
            () if context.contains(&path) => Part::Context,
            () if entries.iter().any(leads_to) => Part::Container,
            () => Part::Other,
        }
    }

    fn reply(self) -> &'static str {
        match self {
            Self::Unknown => "the export",
            Self::CloudWatch => "CloudWatch's reply",
            Self::Insights => "the CloudWatch Insights result",
            Self::Elasticsearch => "the Elasticsearch or OpenSearch reply",
            Self::Loki => "Loki's reply",
            Self::GoogleCloud => "Cloud Logging's reply",
            Self::ClickHouse => "ClickHouse's reply",
            Self::Otlp => "the OTLP export",
        }
    }
}

/// Elasticsearch wraps the reply of an asynchronous search, and those of a multi-search.
fn inside_search(path: &str) -> &str {
    path.strip_prefix("/responses/*").or(path.strip_prefix("/response")).unwrap_or(path)
}

/// Judges the replies in one file, which may be the pages of one answer.
#[derive(Default)]
pub(super) struct Completeness {
    store: Option<Store>,
    pub entries: u64,
    entries_of_page: u64,
    /// The most entries that any page says matched.
    matched: u64,
    /// The last page says that more follow.
    has_next_page: bool,
    /// The first reason to doubt the answer, which no later page takes back.
    flaw: Option<String>,
}

impl Completeness {
    pub fn start_page(&mut self, store: Store) {
        (self.store, self.entries_of_page, self.has_next_page) = (Some(store), 0, false);
    }

    pub fn count_entry(&mut self) {
        self.entries += 1;
        self.entries_of_page += 1;
    }

    /// Takes in a value that is neither an entry nor around one.
    pub fn note(&mut self, path: &str, value: &Value) {
        let count = |value: &Value| value.as_f64().map_or(0, |count| count as u64);
        match inside_search(path) {
            "/timed_out" if value == true => self.note_flaw("is partial: the search timed out"),
            "/terminated_early" if value == true => self.note_flaw("is partial: the search was ended early"),
            "/is_running" if value == true => self.note_flaw("is partial: the search is still running"),
            "/_shards" if count(&value["failed"]) > 0 => self.note_flaw("is partial: some shards failed"),
            "/_clusters" if ["skipped", "partial", "failed"].iter().any(|key| count(&value[key]) > 0) => {
                self.note_flaw("is partial: some clusters did not answer");
            }
            "/status" if self.store == Some(Store::Insights) && value != "Complete" => {
                self.note_flaw(&format!("is partial: the query's status is {}", message(value)));
            }
            "/warnings" if !value[0].is_null() => self.note_flaw(&format!("warns: {}", message(&value[0]))),
            "/error" | "/exception" if !value.is_null() => self.note_flaw(&format!("is an error: {}", message(value))),
            "/nextToken" | "/NextToken" | "/nextPageToken" => {
                self.has_next_page |= value.as_str().is_some_and(|token| !token.is_empty());
            }
            "/hits/total" => {
                self.matched = self.matched.max(count(value.get("value").unwrap_or(value)));
                // Counting stops at 10,000, so only an empty page shows the end.
                self.has_next_page |= value["relation"] == "gte";
            }
            "/statistics" => self.matched = self.matched.max(count(&value["recordsMatched"])),
            "/rows_before_limit_at_least" => self.matched = self.matched.max(count(value)),
            _ => {}
        }
    }

    pub fn note_flaw(&mut self, flaw: &str) {
        let reply = self.store.map_or("the reply", Store::reply);
        self.flaw.get_or_insert_with(|| format!("{reply} {flaw}"));
    }

    /// Why the answer is not whole, if it is not.
    pub fn gap(&mut self, needs_entries: bool) -> Option<String> {
        let Self { store, entries, entries_of_page, matched, .. } = *self;
        let is_last_page = store == Some(Store::Elasticsearch) && entries_of_page == 0;
        if matched > entries {
            self.note_flaw(&format!(
                "holds only {entries} of {matched} matching lines; raise the limit or fetch every page"
            ));
        } else if self.has_next_page && !is_last_page {
            self.note_flaw("is one page of more; fetch every page");
        } else if store == Some(Store::Loki) && looks_like_limit(entries_of_page) {
            self.note_flaw(&format!(
                "holds exactly {entries_of_page} lines, so its limit probably cut it; use logcli --limit=0"
            ));
        } else if entries == 0 && needs_entries {
            self.note_flaw("holds no log lines; check the query and its time range");
        }
        self.flaw.take()
    }
}

/// Loki does not say when it stops at its limit: 100 by default, and at most 5,000 on most servers.
fn looks_like_limit(count: u64) -> bool {
    count >= 100 && count.is_multiple_of(10_u64.pow(count.ilog10()))
}

fn message(error: &Value) -> String {
    let text = [error, &error["reason"], &error["message"]].into_iter().find_map(Value::as_str);
    shortened(&text.map_or_else(|| error.to_string(), str::to_owned))
}
