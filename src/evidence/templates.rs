//! Errors that nothing explains, with their variable parts masked, counted in bounded memory.

use foldhash::HashMap;

use super::Sample;

const MOST_TEMPLATES: usize = 10_000;
const MOST_WORDS: usize = 28;
/// A longer word is data.
const LONGEST_WORD: usize = 40;
const MASK: &str = "<*>";

#[derive(Clone, Debug)]
pub(crate) struct Template {
    pub count: u64,
    pub example: Sample,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Templates {
    by_text: HashMap<String, Template>,
    /// Records whose templates were dropped to make room.
    pub dropped: u64,
}

/// The message's first line without its fields, with numbers, paths and quoted text masked.
pub(super) fn mask(message: &str, out: &mut String) {
    out.clear();
    let first_line = message.split('\n').next().unwrap_or_default();
    let columns =
        first_line.split('\t').take_while(|column| !column.split(' ').next().is_some_and(|word| word.contains('=')));
    let columns = first_line.split('\t').take(columns.count().max(1));
    let mut in_quotes = false;
    let mut words = 0;
    for word in columns.flat_map(str::split_ascii_whitespace) {
        let quotes = word.bytes().filter(|&byte| byte == b'"').count();
        let is_variable = in_quotes
            || quotes > 0
            || word.len() > LONGEST_WORD
            || word.bytes().any(|b| b.is_ascii_digit() || b == b'/');
        in_quotes ^= quotes % 2 == 1;
        if is_variable && out.ends_with(MASK) {
            continue;
        }
        out.extend([if out.is_empty() { "" } else { " " }, if is_variable { MASK } else { word }]);
        words += 1;
        if words == MOST_WORDS {
            break;
        }
    }
}

impl Templates {
    pub(super) fn add(&mut self, text: &str, example: impl FnOnce() -> Sample) {
        match self.by_text.get_mut(text) {
            Some(known) => known.count += 1,
            None => {
                self.by_text.insert(text.to_owned(), Template { count: 1, example: example() });
                self.make_room();
            }
        }
    }

    pub(super) fn merge(&mut self, later: Self) {
        self.dropped += later.dropped;
        for (text, mut template) in later.by_text {
            match self.by_text.get_mut(&text) {
                Some(known) => known.count += template.count,
                None => {
                    template.example.shorten();
                    self.by_text.insert(text, template);
                }
            }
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
            total.count += template.count;
            if template.example.at < total.example.at {
                total.example = template.example.clone();
            }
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
    let differing = known.iter().zip(words).filter(|(a, b)| a != b).count();
    known.len() == words.len() && known.first() == words.first() && differing <= (words.len() + 3) / 7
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
            mask(message, &mut text);
            templates.add(&text, Sample::default);
        }
        let clusters: Vec<_> =
            templates.clustered().into_iter().map(|(text, template)| (text, template.count)).collect();
        assert_eq!(clusters, [("sync failed for <*> after <*>".to_owned(), 2), ("disk is odd".to_owned(), 1)]);
    }
}
