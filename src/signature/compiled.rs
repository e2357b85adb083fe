//! Runs patterns. Each is compiled when a record first holds its literals.
//!
//! A pattern meets few records between which its automata would stay in the processor's cache, and building them costs
//! more than most patterns' searches. So a small program is walked from the places where a match could start, and
//! automata take over only where that gives up.

use std::ops::Range;

use memchr::memmem::Finder;
use regex_automata::nfa::thompson::{self, NFA};
use regex_automata::util::syntax;
use regex_automata::{Input, meta};
use regex_syntax::hir::{Hir, HirKind};
use smallvec::{SmallVec, smallvec};

use super::Text;
use super::automata::Automata;
use super::pattern::Pattern;
use super::program::Program;
use super::walk::{GaveUp, Slots, Walk};

/// A compiled regex may take this much memory.
const LARGEST_REGEX: usize = 2 << 20;
const LARGEST_CACHE: usize = 256 << 10;

/// A name, and where its value stands.
pub(crate) type Capture<'a> = (&'a str, Range<usize>);

#[derive(Debug)]
pub(crate) struct Regex {
    openings: Vec<Finder<'static>>,
    program: Option<Program>,
    /// The named groups and their numbers, in order.
    names: Vec<(Box<str>, usize)>,
    automata: Automata,
}

fn syntax() -> syntax::Config {
    syntax::Config::new().unicode(false).utf8(false).case_insensitive(true).dot_matches_new_line(true).multi_line(true)
}

fn collect_names(regex: &Hir, names: &mut Vec<(Box<str>, usize)>) {
    if let HirKind::Capture(group) = regex.kind() {
        names.extend(group.name.clone().map(|name| (name, group.index as usize)));
    }
    regex.kind().subs().iter().for_each(|part| collect_names(part, names));
}

impl Regex {
    fn new(pattern: &Pattern) -> Option<Self> {
        let (parsed, mut names) = (syntax::parse_with(&pattern.expanded(), &syntax()).ok()?, Vec::new());
        collect_names(&parsed, &mut names);
        let openings = pattern.openings.iter().map(|opening| Finder::new(opening).into_owned()).collect();
        Some(Self { openings, program: Program::new(&parsed), names, automata: Automata::new() })
    }

    fn walk(&self, text: &Text<'_>, slots: &mut Slots) -> Result<bool, GaveUp> {
        let mut walk = Walk::new(self.program.as_ref().ok_or(GaveUp)?, text.exact.as_bytes(), slots);
        if self.openings.is_empty() {
            return walk.matches_anywhere();
        }
        let find = |opening: &Finder<'_>, from: usize| Some(from + opening.find(text.folded.as_bytes().get(from..)?)?);
        let mut places: SmallVec<[_; 8]> = self.openings.iter().map(|opening| find(opening, 0)).collect();
        while let Some(nearest) = places.iter().flatten().copied().min() {
            if walk.matches_at(nearest)? {
                return Ok(true);
            }
            for (place, opening) in places.iter_mut().zip(&self.openings).filter(|(at, _)| **at == Some(nearest)) {
                *place = find(opening, nearest + 1);
            }
        }
        Ok(false)
    }

    fn run_automata(&self, pattern: &Pattern, text: &Text<'_>, slots: &mut Slots) -> bool {
        let build = || {
            let config = meta::Config::new().utf8_empty(false).auto_prefilter(false).nfa_size_limit(None);
            let config = config.hybrid_cache_capacity(LARGEST_CACHE);
            meta::Builder::new().syntax(syntax()).configure(config).build(&pattern.expanded()).ok()
        };
        slots.fill(None);
        let input = Input::new(text.exact);
        let search = |automata: &meta::Regex, cache: &mut meta::Cache| match slots {
            [] => automata.search_half_with(cache, &input.earliest(true)).is_some(),
            _ => automata.search_slots_with(cache, &input, slots).is_some(),
        };
        self.automata.run(build, search).unwrap_or(false)
    }

    fn search(&self, pattern: &Pattern, text: &Text<'_>, slots: &mut Slots) -> bool {
        self.walk(text, slots).unwrap_or_else(|GaveUp| self.run_automata(pattern, text, slots))
    }
}

impl Pattern {
    /// Why it cannot be run, if it cannot.
    pub(super) fn fault(&self) -> Option<String> {
        self.problem.clone().or_else(|| {
            // Compiling is slow.
            self.may_be_huge().then_some(())?;
            let config = thompson::Config::new().utf8(false).nfa_size_limit(Some(LARGEST_REGEX));
            let error = NFA::compiler().syntax(syntax()).configure(config).build(&self.expanded()).err()?;
            let too_large = |limit: usize| format!("compiled, it exceeds the size limit of {} MiB", limit >> 20);
            Some(error.size_limit().map_or_else(|| error.to_string(), too_large))
        })
    }

    /// False only if it has neither a counted repeat nor the flag for Unicode classes, however they are spaced.
    fn may_be_huge(&self) -> bool {
        let after = |mark: char| self.source.split(mark).skip(1);
        after('{').any(|rest| !rest.starts_with(|c: char| c.is_ascii_lowercase()))
            || after('?').any(|rest| rest.chars().take_while(char::is_ascii_alphabetic).any(|flag| flag == 'u'))
    }

    /// Loading has refused any pattern that has a fault.
    fn regex(&self) -> Option<&Regex> {
        self.compiled.get_or_init(|| Regex::new(self).map(Into::into)).as_deref()
    }

    pub fn has_its_literals(&self, text: &Text<'_>) -> bool {
        let holds = |clause: &Vec<String>| clause.iter().any(|literal| text.holds(literal));
        // A lone literal rules a text out with one search.
        let (lone, others) = (self.needs.iter().filter(|c| c.len() == 1), self.needs.iter().filter(|c| c.len() != 1));
        lone.chain(others).all(holds)
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.regex().is_some_and(|regex| regex.search(self, &Text::new(text, &mut Vec::new()), &mut []))
    }

    /// Where it matches. Its captures are added to `out`.
    pub fn capture<'a>(&'a self, text: &Text<'_>, out: &mut Vec<Capture<'a>>) -> Option<Range<usize>> {
        let regex = self.has_its_literals(text).then(|| self.regex())??;
        let last_group = regex.names.last().map_or(0, |(_, group)| *group);
        let mut slots: SmallVec<[_; 16]> = smallvec![None; 2 * (last_group + 1)];
        regex.search(self, text, &mut slots).then_some(())?;
        let span =
            |group: usize| Some(slots.get(2 * group)?.as_ref()?.get()..slots.get(2 * group + 1)?.as_ref()?.get());
        out.extend(regex.names.iter().filter_map(|(name, group)| Some((&**name, span(*group)?))));
        span(0)
    }
}

#[cfg(test)]
mod tests;
