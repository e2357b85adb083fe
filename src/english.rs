//! Just enough grammar for the sentences that signatures write: the past tense, and agreement with a list.
//!
//! A word that these rules do not know is left as it is.

use std::ops::Range;

/// Stands for one value in the wording given to [`agree`].
pub(crate) const VALUE: char = '\u{e000}';
/// Stands for a list of several.
pub(crate) const LIST: char = '\u{e001}';

/// Singular, plural and past.
#[rustfmt::skip]
const AUXILIARIES: [[&str; 3]; 11] = [
    ["is", "are", "was"], ["are", "are", "were"], ["was", "were", "was"], ["has", "have", "had"], ["have", "have", "had"],
    ["does", "do", "did"], ["do", "do", "did"], ["cannot", "cannot", "could not"], ["can", "can", "could"],
    ["will", "will", "would"], ["must", "must", "had to"],
];
/// Verbs, with their past where adding -ed does not give it.
const VERBS: &str = "abandon abort accept admit:admitted allow announce answer ask assign become:became belong block \
    boot break:broke build:built cancel:cancelled carry catch:caught cause clear close collide come:came conflict \
    contain contend cover crash create cross cut:cut deadlock declare delay delete demand deny depend die differ \
    disable disagree discard drop:dropped encrypt end evict exceed exist exit expect expire expose fail fall:fell fill \
    find:found finish fit:fitted follow forbid:forbade forward generate get:got give:gave go:went grant handle \
    hang:hung hit:hit hold:held ignore include inherit keep:kept kill know:knew lack last launch lead:led leak \
    leave:left let:let listen load look loop lose:lost make:made manage mark match matter mean:meant miss move need \
    offer omit:omitted open outlive overflow overlap:overlapped override:overrode panic:panicked parse pin:pinned point \
    prepare present print put:put reach receive reclaim reconcile reconnect redirect refer:referred refuse reject rely \
    remove render repeat report require restart return run:ran satisfy say:said see:saw select send:sent serve show \
    shut:shut skip:skipped speak:spoke stall stay stop:stopped strip:stripped succeed support take:took throttle \
    throw:threw time tolerate treat try turn use violate wait want work write:wrote";
/// As often nouns, so they count only before an article or a pronoun: "a claim names a class".
const VERBS_OR_NOUNS: &str = "blank call change check claim import limit list log mount name read:read request set:set \
    start update";
const OBJECT_STARTS: &str = "a an the no its their it them another only";
/// What follows these is no clause's verb.
const BEFORE_NOUNS: &str = "a an the no its their any some of for to with by in on at from not many few too own";
const PREPOSITIONS: &str = "of for to with by in on at from as than";
const CONJUNCTIONS: &str = "that which what where when while because so but although if until since";
/// Nouns that label a value: "Service web", "port 80".
const LABELS: &str = "account backend bucket certificate claim class container device disk field file flag gate group host image \
    ingress job key label lease map module namespace node option path plugin pod policy port quota secret service \
    taint template variable volume webhook zone";

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// A word without its punctuation.
struct Word<'a> {
    text: &'a str,
    at: usize,
    starts_clause: bool,
}

impl Word<'_> {
    fn range(&self) -> Range<usize> {
        self.at..self.at + self.text.len()
    }

    fn joins_verbs(&self) -> bool {
        ["and", "or"].contains(&self.text)
    }
}

/// The words outside quotes and brackets.
fn words(sentence: &str) -> Vec<Word<'_>> {
    let (mut words, mut at, mut starts_clause) = (Vec::new(), 0, true);
    let (mut is_quoted, mut brackets) = (false, 0);
    for chunk in sentence.split_inclusive(' ') {
        let text = chunk.trim_end_matches([' ', ',', ':', ';', '.']);
        if !is_quoted && brackets <= 0 && !text.contains(['"', '`', '(']) {
            words.push(Word { text, at, starts_clause });
            starts_clause = is_among(CONJUNCTIONS, text);
        }
        is_quoted ^= chunk.matches(['"', '`']).count() % 2 == 1;
        brackets += chunk.matches('(').count() as isize - chunk.matches(')').count() as isize;
        starts_clause |= !is_quoted && brackets <= 0 && text.len() < chunk.trim_end().len();
        at += chunk.len();
    }
    words
}

/// A verb in the present tense, as its plural and its past.
struct Verb {
    plural: &'static str,
    past: String,
}

fn regular_past(verb: &str) -> String {
    match verb.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o'])) {
        Some(stem) => format!("{stem}ied"),
        None => format!("{}ed", verb.strip_suffix('e').unwrap_or(verb)),
    }
}

/// The plural of a noun, or the singular of a verb.
pub(crate) fn with_s(word: &str) -> String {
    match word.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o'])) {
        Some(stem) => format!("{stem}ies"),
        None if ["s", "sh", "ch", "o"].iter().any(|end| word.ends_with(end)) => format!("{word}es"),
        None => format!("{word}s"),
    }
}

/// The verb at `place`, if the words beside it show that it is one.
fn verb_at(words: &[Word<'_>], place: usize) -> Option<Verb> {
    let (word, before) = (words[place].text, words.get(place.checked_sub(1)?)?);
    let after = words.get(place + 1).filter(|after| !after.starts_clause).map_or("", |after| after.text);
    let auxiliary = |word: &str| AUXILIARIES.iter().find(|[singular, ..]| *singular == word);
    // A clause may end in a preposition: "the database that it asks for does not exist".
    if let Some([_, plural, past]) = auxiliary(word).filter(|_| !is_among("to not a the", before.text)) {
        return Some(Verb { plural, past: (*past).to_owned() });
    }
    if is_among(BEFORE_NOUNS, &before.text.to_lowercase()) || before.text.ends_with("'s") {
        return None;
    }
    if (word, after) == ("may", "not") {
        return Some(Verb { plural: "may", past: "could".to_owned() });
    }
    let is_plural = |word: &Word<'_>| word.text == "they" || (word.text.ends_with('s') && !word.text.ends_with("ss"));
    let earlier = |steps: usize| place.checked_sub(steps).map(|place| &words[place]);
    // "lookups fail", "workers that stop", and "lookups fail or time out"
    let follows_plural = is_plural(before)
        || (is_among("that never", before.text) && earlier(2).is_some_and(is_plural))
        || (before.joins_verbs() && earlier(3).is_some_and(is_plural) && is_among(VERBS, words[place - 2].text));
    let opens_clause = words[place].starts_clause && !is_among(CONJUNCTIONS, before.text);
    let is_subject = auxiliary(after).is_some() || (opens_clause && !is_among(OBJECT_STARTS, after));
    let ambiguous = VERBS_OR_NOUNS.split(' ').filter(|_| is_among(OBJECT_STARTS, after) || before.text == "it");
    VERBS.split(' ').chain(ambiguous).filter(|_| !is_subject).find_map(|entry| {
        let (plural, past) = entry.split_once(':').map_or((entry, None), |(plural, past)| (plural, Some(past)));
        let is_it = word.get(..2) == plural.get(..2) && (word == with_s(plural) || (follows_plural && word == plural));
        is_it.then(|| Verb { plural, past: past.map_or_else(|| regular_past(plural), str::to_owned) })
    })
}

fn replaced(sentence: &str, changes: Vec<(Range<usize>, String)>) -> String {
    let mut sentence = sentence.to_owned();
    changes.into_iter().rev().for_each(|(range, text)| sentence.replace_range(range, &text));
    sentence
}

/// Puts the first verb of each clause in the past. Quotations, brackets and whatever is among `quoted` stay as they are.
pub(crate) fn past(sentence: &str, quoted: &[&str]) -> String {
    let found = quoted.iter().flat_map(|value| sentence.match_indices(value));
    let kept: Vec<_> = found.map(|(at, value)| at..at + value.len()).collect();
    let words = words(sentence);
    let (mut changes, mut has_verb) = (Vec::new(), false);
    for (place, word) in words.iter().enumerate() {
        has_verb &= !word.starts_clause && !word.joins_verbs();
        let is_kept = kept.iter().any(|kept| kept.start <= word.at && word.range().end <= kept.end);
        let verb = verb_at(&words, place).filter(|_| !is_kept);
        let is_auxiliary = AUXILIARIES.iter().any(|[singular, ..]| *singular == word.text);
        if let Some(verb) = verb.filter(|_| !has_verb || is_auxiliary) {
            changes.push((word.range(), verb.past));
            has_verb = true;
        }
        has_verb |= ["could", "did", "were", "had"].contains(&word.text);
    }
    replaced(sentence, changes)
}

/// Makes the label before each [`LIST`] plural, and also the verbs of a clause that has the list as its subject.
pub(crate) fn agree(wording: &str) -> String {
    let words = words(wording);
    let mut changes = Vec::new();
    // Whether the clause could still name its subject, whether that is a list, and whether a verb may come next.
    let (mut is_at_subject, mut is_plural, mut awaits_verb) = (true, false, false);
    for (place, word) in words.iter().enumerate() {
        if word.starts_clause {
            let before = words[..place].last().map_or("", |before| before.text);
            // "a and b, which do not exist", and "a and b are full, so their pods fail"
            let goes_on = (word.text == "which" && before.starts_with(LIST)) || (is_plural && word.text == "so");
            if is_plural && (before, word.text) == ("so", "its") {
                changes.push((word.range(), "their".to_owned()));
            }
            let is_relative = is_plural && before == "which";
            (is_at_subject, is_plural) = (true, goes_on || is_relative);
            awaits_verb = is_plural;
        }
        if word.text.chars().eq([LIST]) {
            changes.extend(label_before(&words, place).map(|label| (label.range(), with_s(label.text))));
            is_plural |= is_at_subject;
            awaits_verb |= is_at_subject;
        } else if let Some(verb) = verb_at(&words, place) {
            // In "fail reads or writes", the last word is no verb.
            let is_last_object = words[place - 1].joins_verbs() && place > 1 && words[place - 2].text.ends_with('s');
            let is_changed = is_plural && awaits_verb && (!is_last_object || verb_at(&words, place - 2).is_some());
            changes.extend(is_changed.then(|| (word.range(), verb.plural.to_owned())));
            (is_at_subject, awaits_verb) = (false, false);
        } else if is_plural && word.text == "its" {
            changes.push((word.range(), "their".to_owned()));
        } else if !is_at_subject {
            // "is unschedulable and stays Pending"
            awaits_verb = word.joins_verbs() || (awaits_verb && !words[place - 1].joins_verbs());
        }
        let is_past = word.text.ends_with("ed");
        awaits_verb &= !is_past;
        is_at_subject &= !is_past && !is_among(PREPOSITIONS, word.text) && !word.text.ends_with("ing");
    }
    replaced(wording, changes)
}

fn label_before<'a>(words: &'a [Word<'a>], list: usize) -> Option<&'a Word<'a>> {
    let label = words.get(list.checked_sub(1)?).filter(|_| !words[list].starts_clause)?;
    let before = list.checked_sub(2).map(|place| words[place].text.to_lowercase()).unwrap_or_default();
    // The last part of "PersistentVolumeClaim".
    let noun = label.text[label.text.rfind(char::is_uppercase).unwrap_or(0)..].to_lowercase();
    (is_among(LABELS, &noun) && !is_among("a an cannot not", &before)).then_some(label)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_clause_goes_into_the_past() {
        for (present, expected) in [
            ("etcd is down", "etcd was down"),
            ("A claim names a class that does not exist", "A claim named a class that did not exist"),
            ("DNS lookups fail or time out", "DNS lookups failed or timed out"),
            ("A hook fails, so the pod cannot start", "A hook failed, so the pod could not start"),
            ("A quota requires requests or limits", "A quota required requests or limits"),
            ("The clocks of etcd members disagree", "The clocks of etcd members disagreed"),
            ("A node rebooted", "A node rebooted"),
            (r#"web exits with "disk is full" (it is)."#, r#"web exited with "disk is full" (it is)."#),
        ] {
            assert_eq!(past(present, &[]), expected);
        }
    }

    #[test]
    fn words_from_the_input_keep_their_tense() {
        assert_eq!(past("web fails: shard is sealed", &["shard is sealed"]), "web failed: shard is sealed");
    }
}
