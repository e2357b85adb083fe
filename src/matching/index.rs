//! The database with every pattern that can start a match numbered.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use super::literal_set::Frequencies;
use super::prefilter::Prefilter;
use crate::model::{Level, RecordKind};
use crate::signature::pattern::Pattern;
use crate::signature::schema::{Kind, LeastLevel, Only, Signature};
use crate::signature::{Database, SignatureId, Text};

/// Whose end a recovery line shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Recovers {
    Signature(SignatureId),
    Effect(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Owner {
    Match(SignatureId),
    Recovery(Recovers),
}

/// A pattern, by its owner and its place in the owner's list.
pub(super) type PatternId = (Owner, usize);

#[derive(Debug)]
pub(crate) struct Index {
    pub database: Database,
    /// Built on first use, since `explain` needs none.
    prefilter: OnceLock<Prefilter>,
}

impl Index {
    pub fn new(database: Database) -> Self {
        Self { database, prefilter: OnceLock::new() }
    }

    pub(super) fn patterns(&self) -> impl Iterator<Item = (PatternId, &Pattern)> {
        let of_signatures = self.database.signatures.iter().enumerate().flat_map(|(id, signature)| {
            [(Owner::Match(id), &signature.patterns), (Owner::Recovery(Recovers::Signature(id)), &signature.recovery)]
        });
        let effects = self.database.effects.iter().enumerate();
        let of_effects = effects.map(|(id, effect)| (Owner::Recovery(Recovers::Effect(id)), &effect.recovery));
        let lists = of_signatures.chain(of_effects);
        lists.flat_map(|(owner, patterns)| {
            patterns.iter().enumerate().map(move |(place, pattern)| ((owner, place), pattern))
        })
    }

    fn new_prefilter(&self) -> Prefilter {
        let examples = self.database.signatures.iter().filter_map(|signature| signature.examples.first());
        let sources = self.patterns().map(|(_, pattern)| &pattern.source);
        Prefilter::new(self.patterns(), &Frequencies::of(examples.chain(sources).map(String::as_str)))
    }

    /// Folded literals, one of which is in every log line that could count for a diagnosis. `None` if a pattern has none.
    pub fn log_literals(&self) -> Option<BTreeSet<&str>> {
        let counts = |&(id, _): &(PatternId, &Pattern)| match id.0 {
            Owner::Match(number) => {
                let signature = &self.database.signatures[number];
                self.applies(id, RecordKind::Log, None)
                    && (signature.kind != Kind::Harmless || !signature.causes.is_empty())
            }
            Owner::Recovery(_) => true,
        };
        let clauses = self.patterns().filter(counts).map(|(_, pattern)| pattern.needs.first());
        Some(clauses.collect::<Option<Vec<_>>>()?.into_iter().flatten().map(String::as_str).collect())
    }

    /// Fills `out` with the patterns that apply to such a record and have all their literals in its text.
    pub(super) fn candidates(&self, text: &Text<'_>, kind: RecordKind, level: Option<Level>, out: &mut Vec<PatternId>) {
        self.prefilter.get_or_init(|| self.new_prefilter()).search(text.lower, out);
        out.retain(|&id| self.applies(id, kind, level) && self.pattern(id).has_its_literals(text));
    }

    pub(super) fn applies(&self, (owner, _): PatternId, kind: RecordKind, level: Option<Level>) -> bool {
        match owner {
            Owner::Match(id) => applies_to(&self.database.signatures[id], kind, level),
            Owner::Recovery(_) => true,
        }
    }

    pub(super) fn pattern(&self, (owner, place): PatternId) -> &Pattern {
        match owner {
            Owner::Match(id) => &self.database.signatures[id].patterns[place],
            Owner::Recovery(Recovers::Signature(id)) => &self.database.signatures[id].recovery[place],
            Owner::Recovery(Recovers::Effect(id)) => &self.database.effects[id].recovery[place],
        }
    }
}

fn applies_to(signature: &Signature, kind: RecordKind, level: Option<Level>) -> bool {
    let kind = match kind {
        RecordKind::Log => Only::Log,
        RecordKind::Command => Only::Command,
        RecordKind::Event => Only::Event,
        RecordKind::State | RecordKind::LastState => Only::State,
    };
    let least = match signature.level {
        None => Level::Info,
        Some(LeastLevel::Error) if matches!(kind, Only::Log | Only::Command) => Level::Error,
        Some(_) => Level::Warning,
    };
    (signature.only.is_empty() || signature.only.contains(&kind)) && level.is_none_or(|level| level >= least)
}
