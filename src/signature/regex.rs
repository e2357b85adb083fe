//! Compiles a pattern for `regex-automata`.
//!
//! Patterns ignore case, which makes a regex slow to build and keeps it from searching for plain strings. So where it
//! gives the same matches, a pattern is put in lower case and run on the text in lower case.

use std::ops::Range;

use regex_automata::{Input, PatternID, meta};
use regex_syntax::hir::{self, Class, ClassBytes, ClassBytesRange, Hir, HirKind};
use smallvec::{SmallVec, smallvec};

use super::{Capture, Text};

/// Bounds the states that a regex keeps in each thread. Most need a few KiB. With a quarter of this, the largest fell back on
/// the slowest engine.
const DFA_CACHE_SIZE: usize = 1 << 20;

#[derive(Clone, Debug)]
pub(crate) struct Regex {
    engine: meta::Regex,
    is_lower_case: bool,
}

impl Regex {
    /// The error is for the pattern's author.
    pub fn new(source: &str) -> Result<Self, String> {
        let mut parser = regex_syntax::ParserBuilder::new();
        parser.unicode(false).utf8(false).case_insensitive(true).dot_matches_new_line(true).multi_line(true);
        let parsed = parser.build().parse(source).map_err(|error| error.to_string())?;
        let lower = in_lower_case(&parsed);
        let config = meta::Config::new().utf8_empty(false).hybrid_cache_capacity(DFA_CACHE_SIZE);
        match meta::Builder::new().configure(config).build_from_hir(lower.as_ref().unwrap_or(&parsed)) {
            Ok(engine) => Ok(Self { engine, is_lower_case: lower.is_some() }),
            Err(error) => Err(match error.size_limit() {
                Some(limit) => format!("compiled, it exceeds the size limit of {} MiB", limit >> 20),
                None => error.to_string(),
            }),
        }
    }

    fn input<'a>(&self, text: &Text<'a>) -> Input<'a> {
        Input::new(if self.is_lower_case { text.lower } else { text.exact })
    }

    pub fn is_match(&self, text: &Text<'_>) -> bool {
        self.engine.is_match(self.input(text))
    }

    /// Where it matches. Its named captures are added to `out`.
    pub fn capture<'a>(&'a self, text: &Text<'_>, out: &mut Vec<Capture<'a>>) -> Option<Range<usize>> {
        let groups = self.engine.group_info();
        let mut slots: SmallVec<[_; 16]> = smallvec![None; groups.slot_len()];
        self.engine.search_slots(&self.input(text), &mut slots)?;
        let span = |group: usize| Some(slots[2 * group]?.get()..slots[2 * group + 1]?.get());
        let names = groups.pattern_names(PatternID::ZERO).enumerate();
        out.extend(names.filter_map(|(group, name)| Some((name?, span(group)?))));
        span(0)
    }
}

/// `None` if case matters to some part of it, as in `(?-i:Error)`.
fn in_lower_case(regex: &Hir) -> Option<Hir> {
    let each = |parts: &[Hir]| parts.iter().map(in_lower_case).collect::<Option<Vec<_>>>();
    Some(match regex.kind() {
        // The parser makes a class of each letter whose case is ignored.
        HirKind::Literal(literal) if literal.0.iter().any(u8::is_ascii_alphabetic) => return None,
        HirKind::Empty | HirKind::Look(_) | HirKind::Literal(_) => regex.clone(),
        HirKind::Class(Class::Bytes(class)) => without_capitals(class)?,
        HirKind::Class(Class::Unicode(class)) => without_capitals(&class.to_byte_class()?)?,
        HirKind::Repetition(repeat) => Hir::repetition(repeat.with(in_lower_case(&repeat.sub)?)),
        // Nothing reads a group without a name, and a regex with no groups never needs a slower engine.
        HirKind::Capture(group) if group.name.is_none() => in_lower_case(&group.sub)?,
        HirKind::Capture(hir::Capture { index, name, sub }) => {
            Hir::capture(hir::Capture { index: *index, name: name.clone(), sub: Box::new(in_lower_case(sub)?) })
        }
        HirKind::Concat(parts) => Hir::concat(each(parts)?),
        HirKind::Alternation(choices) => Hir::alternation(each(choices)?),
    })
}

/// `None` if the class has a letter in only one case.
fn without_capitals(class: &ClassBytes) -> Option<Hir> {
    // A new class, since a clone would remember that it had been folded.
    let mut folded = ClassBytes::new(class.iter().copied());
    folded.case_fold_simple();
    (folded == *class).then(|| {
        folded.difference(&ClassBytes::new([ClassBytesRange::new(b'A', b'Z')]));
        Hir::class(Class::Bytes(folded))
    })
}
