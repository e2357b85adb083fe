//! A label selector with expressions, as policies and budgets have.

use std::fmt;

use serde_json::Value;

use super::Labels;
use super::pod_spec::{Requirement, requirements};

/// An empty one selects everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Selector(pub Vec<Requirement>);

impl Selector {
    pub fn from_document(selector: &Value) -> Option<Self> {
        selector.is_object().then(|| Self(requirements(selector)))
    }

    /// `app=cart,tier in (a,b),!canary`, or `<none>` for the empty one.
    pub fn parse(text: &str) -> Option<Self> {
        if text.starts_with("<none>") {
            return Some(Self::default());
        }
        let mut is_in_set = false;
        let terms = text.split(|c| {
            is_in_set = c == '(' || (is_in_set && c != ')');
            c == ',' && !is_in_set
        });
        terms.map(|term| requirement(term.trim())).collect::<Option<_>>().map(Self)
    }

    pub fn selects(&self, labels: &Labels) -> bool {
        self.0.iter().all(|requirement| requirement.accepts(labels.get(&requirement.key)))
    }
}

fn requirement(term: &str) -> Option<Requirement> {
    const OPERATORS: [(&str, &str); 4] = [(" notin (", "NotIn"), (" in (", "In"), ("!=", "NotIn"), ("=", "In")];
    let compared = OPERATORS.iter().find_map(|(sign, operator)| Some((term.split_once(sign)?, *operator)));
    let (key, operator, values) = match (compared, term.strip_prefix('!')) {
        (Some(((key, values), operator)), _) => {
            (key, operator, values.trim_end_matches(')').split(',').map(str::to_owned).collect())
        }
        (None, Some(key)) => (key, "DoesNotExist", Vec::new()),
        (None, None) => (term, "Exists", Vec::new()),
    };
    let is_key = key.starts_with(|c: char| c.is_ascii_alphanumeric()) && !key.contains(' ');
    is_key.then(|| Requirement { key: key.to_owned(), operator: operator.to_owned(), values })
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let terms: Vec<_> = self.0.iter().map(Requirement::to_string).collect();
        f.write_str(&if terms.is_empty() { "{}".to_owned() } else { terms.join(",") })
    }
}
