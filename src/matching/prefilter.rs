//! Picks the few patterns worth trying on a text, by one search for the rarest literals of all of them.

use foldhash::HashMap;

use super::index::PatternId;
use super::literal_set::{Frequencies, LiteralSet};
use crate::signature::pattern::Pattern;

#[derive(Debug)]
pub(super) struct Prefilter {
    literals: LiteralSet,
    /// The patterns that each literal calls for, by its number.
    by_literal: Vec<Vec<PatternId>>,
    /// Patterns with no literal, which every record must be tried against.
    always: Vec<PatternId>,
}

impl Prefilter {
    pub fn new<'a>(patterns: impl Iterator<Item = (PatternId, &'a Pattern)>, frequencies: &Frequencies) -> Self {
        let (mut by_literal, mut always) = (HashMap::<&str, Vec<_>>::default(), Vec::new());
        for (id, pattern) in patterns {
            let commonest = |clause: &&Vec<String>| clause.iter().map(|literal| frequencies.of_literal(literal)).max();
            match pattern.needs.iter().min_by_key(commonest) {
                Some(clause) => clause.iter().for_each(|literal| by_literal.entry(literal).or_default().push(id)),
                None => always.push(id),
            }
        }
        let (literals, by_literal): (Vec<_>, _) = by_literal.into_iter().unzip();
        Self { literals: LiteralSet::new(&literals, frequencies), by_literal, always }
    }

    /// Fills `out` with the patterns called for, sorted and each once.
    pub fn search(&self, lower: &str, out: &mut Vec<PatternId>) {
        out.clone_from(&self.always);
        self.literals.search(lower.as_bytes(), &mut |literal| out.extend(&self.by_literal[literal]));
        out.sort_unstable();
        out.dedup();
    }
}
