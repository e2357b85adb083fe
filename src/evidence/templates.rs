//! Lines that no signature explains, counted by template, log and time in bounded memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::masking::{MASK, server_in};
use super::{Sample, Series};
use crate::model::{Location, Origin, Record};

const MOST_TEMPLATES: usize = 10_000;
/// For one template. More are replicas, which say nothing new.
const MOST_LOGS: usize = 100;

#[derive(Clone, Debug)]
pub(crate) struct Template {
    pub count: u64,
    pub example: Sample,
    /// By the start of the section and the writer.
    pub by_log: BTreeMap<(Location, Arc<Origin>), Occurrences>,
}

/// The lines of one template in one log.
#[derive(Clone, Debug)]
pub(crate) struct Occurrences {
    pub count: u64,
    pub times: Series<u64>,
    pub first: Sample,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Templates {
    by_text: HashMap<String, Template>,
    /// Records whose templates were dropped to make room.
    pub dropped: u64,
}

impl Template {
    fn merge(&mut self, later: Self) {
        self.count += later.count;
        if later.example.at < self.example.at {
            self.example = later.example;
        }
        for (log, more) in later.by_log {
            if let Some(known) = self.by_log.get_mut(&log) {
                known.count += more.count;
                known.times.merge(&more.times);
            } else if self.by_log.len() < MOST_LOGS {
                self.by_log.insert(log, more);
            }
        }
    }
}

impl Templates {
    pub(super) fn samples(&self) -> impl Iterator<Item = &Sample> {
        self.by_text.values().flat_map(|it| it.by_log.values().map(|in_log| &in_log.first).chain([&it.example]))
    }

    /// `section` is `None` for a record that is not a line of a log.
    pub(super) fn add(&mut self, text: &str, record: &Record, section: Option<Location>, sample: impl Fn() -> Sample) {
        if !self.by_text.contains_key(text) {
            self.make_room();
            self.by_text.insert(text.to_owned(), Template { count: 0, example: sample(), by_log: BTreeMap::new() });
        }
        let Some(template) = self.by_text.get_mut(text) else { return };
        template.count += 1;
        if let Some(section) = section {
            let new = || Occurrences { count: 0, times: Series::default(), first: sample() };
            let occurrences = template.by_log.entry((section, record.origin.clone())).or_insert_with(new);
            occurrences.count += 1;
            record.time.into_iter().for_each(|time| occurrences.times.add(time, 1));
        }
    }

    pub(super) fn merge(&mut self, later: Self) {
        self.dropped += later.dropped;
        for (text, later) in later.by_text {
            let empty = || Template { count: 0, example: later.example.clone(), by_log: BTreeMap::new() };
            let template = self.by_text.entry(text).or_insert_with(empty);
            template.merge(later);
            template.example.shorten();
            template.by_log.values_mut().for_each(|occurrences| occurrences.first.shorten());
        }
        self.make_room();
    }

    /// Past the limit, keeps the most frequent quarter and the newest quarter.
    fn make_room(&mut self) {
        if self.by_text.len() <= MOST_TEMPLATES {
            return;
        }
        let of_each = MOST_TEMPLATES / 4;
        let mut all: Vec<_> = self.by_text.drain().collect();
        all.sort_unstable_by_key(|(_, template)| std::cmp::Reverse((template.count, template.example.at)));
        let mut rest = all.split_off(of_each);
        rest.sort_unstable_by_key(|(_, template)| std::cmp::Reverse(template.example.at));
        self.dropped += rest.split_off(of_each).iter().map(|(_, template)| template.count).sum::<u64>();
        self.by_text.extend(all.into_iter().chain(rest));
    }

    /// Most frequent first, with templates that differ in a word or so (a name, usually) joined.
    pub fn clustered(&self) -> Vec<(String, Template)> {
        let mut all: Vec<_> =
            self.by_text.iter().map(|(text, template)| (text.split(' ').collect::<Vec<_>>(), template)).collect();
        all.sort_unstable_by(|a, b| (a.0.len(), &a.0).cmp(&(b.0.len(), &b.0)));
        let mut clusters: Vec<(Vec<&str>, Template)> = Vec::new();
        for (words, template) in all {
            let alike = clusters.iter_mut().rev().take(32).find(|(known, _)| are_alike(known, &words));
            let Some((known, total)) = alike else {
                clusters.push((words, template.clone()));
                continue;
            };
            known.iter_mut().zip(&words).filter(|(a, b)| a != b).for_each(|(word, _)| *word = MASK);
            total.merge(template.clone());
        }
        clusters.sort_by_key(|(_, template)| (std::cmp::Reverse(template.count), template.example.at));
        clusters.into_iter().map(|(words, template)| (words.join(" "), template)).collect()
    }

    /// Whether two templates describe the same messages.
    pub fn are_same(a: &str, b: &str) -> bool {
        let (a, b): (Vec<_>, Vec<_>) = (a.split(' ').collect(), b.split(' ').collect());
        a.len() == b.len() && a.iter().zip(&b).all(|(a, b)| a == b || *a == MASK || *b == MASK)
    }
}

fn are_alike(known: &[&str], words: &[&str]) -> bool {
    let mut differing = known.iter().zip(words).filter(|(a, b)| a != b);
    known.len() == words.len()
        && known.first() == words.first()
        && differing.clone().count() <= (words.len() + 3) / 7
        && differing.all(|(a, b)| server_in(a).or(server_in(b)).is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_that_differ_in_names_and_numbers_share_a_template() {
        let (mut templates, mut text) = (Templates::default(), String::new());
        for message in
            ["sync failed for alpha after 3s\tid=1", "sync failed for beta after \"a long time\"", "disk is odd"]
        {
            crate::evidence::masking::mask(message, &mut text);
            templates.add(&text, &Record::default(), None, Sample::default);
        }
        let clusters: Vec<_> =
            templates.clustered().into_iter().map(|(text, template)| (text, template.count)).collect();
        assert_eq!(clusters, [("sync failed for <*> after <*>".to_owned(), 2), ("disk is odd".to_owned(), 1)]);
    }
}
