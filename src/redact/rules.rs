//! The rules in `rules.toml`, and the pattern rules' matching.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

use super::fields::Fields;

pub(super) static RULES: LazyLock<Rules> =
    LazyLock::new(|| toml::from_str(include_str!("rules.toml")).expect("the tests load the embedded rules"));

#[derive(Deserialize)]
pub(super) struct Rules {
    pub fields: Fields,
    #[serde(rename = "rule")]
    pub patterns: Vec<Rule>,
    /// Every rule's needs, and whose each is.
    #[serde(skip)]
    needs: OnceLock<(AhoCorasick, Vec<usize>)>,
    #[cfg(test)]
    pub keeps: Vec<String>,
}

#[derive(Deserialize)]
pub(super) struct Rule {
    needs: Vec<String>,
    pattern: String,
    #[serde(skip)]
    regex: OnceLock<Regex>,
    #[cfg(test)]
    pub name: String,
    #[cfg(test)]
    pub masks: Vec<String>,
}

impl Rules {
    /// The rules with one of their needs in `text`, in order.
    pub fn called_for(&self, text: &str) -> impl Iterator<Item = &Rule> {
        let (needs, owners) = self.needs.get_or_init(|| {
            let rules = self.patterns.iter().enumerate();
            let (needs, owners): (Vec<_>, _) =
                rules.flat_map(|(place, rule)| rule.needs.iter().map(move |need| (need, place))).unzip();
            let searcher = AhoCorasick::builder().ascii_case_insensitive(true).build(needs);
            (searcher.expect("the tests search for the embedded needs"), owners)
        });
        let places: BTreeSet<_> = needs.find_overlapping_iter(text).map(|hit| owners[hit.pattern()]).collect();
        places.into_iter().map(|place| &self.patterns[place])
    }
}

impl Rule {
    /// Where the secrets are.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let regex = self.regex.get_or_init(|| {
            RegexBuilder::new(&self.pattern).unicode(false).build().expect("the tests compile every embedded rule")
        });
        regex
            .captures_iter(text.as_bytes())
            .filter_map(|captures| captures.iter().skip(1).flatten().next().map(|secret| secret.range()))
            .collect()
    }
}
