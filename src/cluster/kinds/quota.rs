//! A ResourceQuota.

use serde_json::Value;

use super::{Format, Fuller, Typed};
use crate::cluster::fields::Fields;
use crate::cluster::pod_spec::Requirement;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Quota {
    pub usage: Option<Vec<Usage>>,
    /// What an object must meet to count, each with a scope's name as its key. Tables do not show them.
    pub scopes: Option<Vec<Requirement>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Usage {
    pub resource: String,
    pub used: String,
    pub hard: String,
}

impl Usage {
    /// `pods  2  2` in a description, or `pods: 2/2` in a table.
    pub fn parse(text: &str) -> Option<Self> {
        let (resource, amounts) = text.trim().split_once([' ', '\t'])?;
        let amounts: Vec<_> = amounts.split([' ', '\t', '/']).filter(|amount| !amount.is_empty()).collect();
        let [used, hard] = amounts[..] else { return None };
        let are_amounts = amounts.iter().all(|amount| amount.starts_with(|c: char| c.is_ascii_digit()));
        are_amounts.then(|| Self {
            resource: resource.trim_end_matches(':').into(),
            used: used.into(),
            hard: hard.into(),
        })
    }
}

fn scope(name: &str) -> Requirement {
    Requirement { key: name.trim().to_owned(), operator: "Exists".to_owned(), values: Vec::new() }
}

impl Typed for Quota {
    const KINDS: &[&str] = &["ResourceQuota"];

    fn read(format: Format<'_>) -> Self {
        let (usage, scopes): (Vec<_>, _) = match format {
            Format::Document(item) => {
                let (spec, status) = (item.at("spec"), item.at("status"));
                let usage = |(resource, hard): (String, String)| {
                    Some(Usage { used: status.at("used").scalar(&resource)?, resource, hard })
                };
                let named = spec.list("scopes").iter().filter_map(Value::as_str).map(scope);
                let selected = spec.at("scopeSelector").list("matchExpressions").iter();
                let scopes =
                    named.chain(selected.map(|expression| Requirement::from_document(expression, "scopeName")));
                (status.map("hard").into_iter().filter_map(usage).collect(), Some(scopes.collect()))
            }
            // `describe` prints `scopes` but not `scopeSelector`, so having no `Scopes:` shows nothing.
            Format::Description(lines) => (
                lines.lines("Resource").filter_map(Usage::parse).collect(),
                lines.get("Scopes").map(|names| names.split(',').map(scope).collect()),
            ),
            Format::Row(row) => {
                let cells = row.lines("REQUEST").chain(row.lines("LIMIT"));
                (cells.flat_map(|cell| cell.split(',')).filter_map(Usage::parse).collect(), None)
            }
        };
        Self { usage: Some(usage).filter(|usage| !usage.is_empty()), scopes }
    }

    fn merge(self, later: Self, fuller: Fuller) -> Self {
        Self { usage: later.usage.or(self.usage), scopes: fuller.pick(self.scopes, later.scopes) }
    }
}
