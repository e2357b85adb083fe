//! Runs patterns. Each is compiled when a record first holds its literals.
//!
//! Most patterns meet few records, and building automata for them would cost more than all their searches. So a
//! backtracker tries the few places where a match could start, and only a busy pattern gets automata.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use memchr::memmem::Finder;
use regex_automata::nfa::thompson::backtrack::{BoundedBacktracker, Cache};
use regex_automata::nfa::thompson::{self, NFA};
use regex_automata::util::primitives::NonMaxUsize;
use regex_automata::util::syntax;
use regex_automata::{Anchored, Input, PatternID, meta};
use smallvec::{SmallVec, smallvec};

use super::Text;
use super::automata::Automata;
use super::pattern::Pattern;

/// A compiled regex may take this much memory.
const LARGEST_REGEX: usize = 2 << 20;
const LARGEST_CACHE: usize = 256 << 10;
/// Trying each of many openings in turn could take quadratic time.
const MOST_OPENINGS_TRIED: usize = 8;
/// Building the automata costs about as much, for each state of the regex, as backtracking from this many bytes.
const EFFORT_PER_STATE: usize = 24;
/// Backtracking from one place is about this much quicker.
const ANCHORED_SAVING: usize = 6;

/// A name, and where its value stands.
pub(crate) type Capture<'a> = (&'a str, Range<usize>);
/// The start and end of the match, and then of each group.
type Slots = [Option<NonMaxUsize>];

#[derive(Debug)]
pub(crate) struct Regex {
    openings: Vec<Finder<'static>>,
    backtracker: BoundedBacktracker,
    /// Spent on backtracking since automata were last built.
    effort: AtomicUsize,
    automata: Automata,
}

fn syntax() -> syntax::Config {
    syntax::Config::new().unicode(false).utf8(false).case_insensitive(true).dot_matches_new_line(true).multi_line(true)
}

impl Regex {
    /// `None` if the text is too long to backtrack in.
    fn backtrack(&self, input: &Input<'_>, slots: &mut Slots) -> Option<bool> {
        thread_local!(static CACHE: RefCell<Option<Cache>> = const { RefCell::new(None) });
        CACHE.with_borrow_mut(|cache| {
            let cache = cache.get_or_insert_with(|| self.backtracker.create_cache());
            cache.reset(&self.backtracker);
            Some(self.backtracker.try_search_slots(cache, input, slots).ok()?.is_some())
        })
    }

    fn build_automata(&self, pattern: &Pattern) -> Option<meta::Regex> {
        self.effort.store(0, Ordering::Relaxed);
        let config = meta::Config::new().utf8_empty(false).auto_prefilter(false).nfa_size_limit(None);
        let config = config.hybrid_cache_capacity(LARGEST_CACHE);
        meta::Builder::new().syntax(syntax()).configure(config).build(&pattern.expanded()).ok()
    }

    fn run(&self, pattern: &Pattern, input: &Input<'_>, slots: &mut Slots) -> bool {
        let is_busy = || {
            let effort = input.get_span().len() / if input.get_anchored().is_anchored() { ANCHORED_SAVING } else { 1 };
            let spent = self.effort.fetch_add(effort, Ordering::Relaxed).saturating_add(effort);
            spent >= EFFORT_PER_STATE * self.backtracker.get_nfa().states().len()
        };
        let with_automata = |is_worth_building: &dyn Fn() -> bool, slots: &mut Slots| {
            let search = |automata: &meta::Regex, cache: &mut meta::Cache| match slots {
                [] => automata.search_half_with(cache, &input.clone().earliest(true)).is_some(),
                _ => automata.search_slots_with(cache, input, slots).is_some(),
            };
            self.automata.run(|| is_worth_building().then(|| self.build_automata(pattern))?, search)
        };
        with_automata(&is_busy, slots)
            .or_else(|| self.backtrack(input, slots))
            .or_else(|| with_automata(&|| true, slots))
            .unwrap_or(false)
    }

    fn search(&self, pattern: &Pattern, text: &Text<'_>, slots: &mut Slots) -> bool {
        let from = |start: usize| Input::new(text.exact).range(start..);
        let mut start = 0;
        for _ in (0..MOST_OPENINGS_TRIED).filter(|_| !self.openings.is_empty()) {
            let rest = &text.folded.as_bytes()[start..];
            let Some(ahead) = self.openings.iter().filter_map(|opening| opening.find(rest)).min() else { return false };
            if self.run(pattern, &from(start + ahead).anchored(Anchored::Yes), slots) {
                return true;
            }
            start += ahead + 1;
        }
        self.run(pattern, &from(start), slots)
    }
}

impl Pattern {
    pub fn compile(&self) -> Result<Regex, String> {
        if let Some(problem) = &self.problem {
            return Err(problem.clone());
        }
        let config = thompson::Config::new().utf8(false).nfa_size_limit(Some(LARGEST_REGEX));
        let nfa = NFA::compiler().syntax(syntax()).configure(config).build(&self.expanded());
        let backtracker = nfa.and_then(BoundedBacktracker::new_from_nfa).map_err(|error| match error.size_limit() {
            Some(limit) => format!("compiled, it exceeds the size limit of {} MiB", limit >> 20),
            None => error.to_string(),
        })?;
        let openings = self.openings.iter().map(|opening| Finder::new(opening).into_owned()).collect();
        Ok(Regex { openings, backtracker, effort: AtomicUsize::new(0), automata: Automata::new() })
    }

    /// Loading has refused any pattern that does not compile.
    pub(super) fn regex(&self) -> Option<&Regex> {
        self.compiled.get_or_init(|| self.compile().ok().map(Into::into)).as_deref()
    }

    pub fn has_its_literals(&self, text: &Text<'_>) -> bool {
        self.needs.iter().all(|clause| clause.iter().any(|literal| text.holds(literal)))
    }

    pub fn is_match(&self, text: &Text<'_>) -> bool {
        self.regex().is_some_and(|regex| regex.search(self, text, &mut []))
    }

    /// Where it matches. Its captures are added to `out`.
    pub fn capture<'a>(&'a self, text: &Text<'_>, out: &mut Vec<Capture<'a>>) -> Option<Range<usize>> {
        let regex = self.regex()?;
        let groups = regex.backtracker.get_nfa().group_info();
        let mut slots: SmallVec<[_; 16]> = smallvec![None; if self.has_captures { groups.slot_len() } else { 2 }];
        regex.search(self, text, &mut slots).then_some(())?;
        let spans = slots.as_chunks().0.iter().map(|&[start, end]| Some(start?.get()..end?.get()));
        let named = groups.pattern_names(PatternID::ZERO).zip(spans.clone());
        out.extend(named.filter_map(|(name, span)| Some((name?, span?))));
        spans.take(1).next()?
    }

    /// The same pattern with no shortcuts, for tests to compare with.
    #[cfg(test)]
    pub fn plain_regex(&self) -> regex::bytes::Regex {
        let mut builder = regex::bytes::RegexBuilder::new(&self.expanded());
        builder.unicode(false).case_insensitive(true).dot_matches_new_line(true).multi_line(true).build().unwrap()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_match_is_found_past_many_false_openings_and_in_text_too_long_to_backtrack_in() {
        let pattern = Pattern::new(r"\bdial (?P<port>\d+)");
        for (before, after) in [(0, 0), (3, 0), (3 * MOST_OPENINGS_TRIED, 0), (1, 1 << 20), (100_000, 1)] {
            let text = format!("{}Dial 443{}", "redial 1 dial x ".repeat(before), " ".repeat(after));
            let (at, mut captures) = (16 * before, Vec::new());
            assert_eq!(pattern.capture(&Text::new(&text, &mut Vec::new()), &mut captures), Some(at..at + 8));
            assert_eq!(captures, [("port", at + 5..at + 8)]);
            assert!(!pattern.is_match(&Text::new(&text.replace("443", "x"), &mut Vec::new())));
        }
    }
}
