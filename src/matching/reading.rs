//! What the patterns found in a text, kept as places in it so that it serves for other texts of the same shape.

use std::cmp::Reverse;
use std::hash::{Hash, Hasher};
use std::ops::Range;

use smallvec::SmallVec;

use super::Values;
use super::index::{Index, Owner, PatternId, Recovers};
use crate::signature::pattern::Pattern;
use crate::signature::schema::Signature;
use crate::signature::{Capture, Database, ReasonId, SignatureId, Text};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Hit {
    pub signature: SignatureId,
    pub reason: Option<ReasonId>,
    /// What the signature's pattern matched, and what its reason's did.
    pub span: Range<usize>,
    pub reason_span: Option<Range<usize>>,
    /// The other signatures that matched, which are vaguer views of the same failure.
    pub superseded: SmallVec<[SignatureId; 2]>,
}

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Reading<'a> {
    pub hit: Option<(Hit, Places<'a>)>,
    pub recoveries: Vec<(Recovers, Places<'a>)>,
    /// The outcomes that other digits could change.
    doubts: Vec<Doubt<'a>>,
}

#[derive(Debug)]
struct Doubt<'a>(&'a Pattern, Outcome<'a>);

impl PartialEq for Doubt<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0) && self.1 == other.1
    }
}

impl Eq for Doubt<'_> {}

impl Hash for Doubt<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (std::ptr::from_ref(self.0), &self.1).hash(state);
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
enum Outcome<'a> {
    Matches(bool),
    Captures(Option<Range<usize>>, Vec<Capture<'a>>),
}

/// Where the values of one match stand.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Places<'a> {
    own: Vec<Capture<'a>>,
    /// The signature, if it sets values too.
    setter: Option<SignatureId>,
    /// `None` if the common values were not looked for.
    common: Option<Vec<Capture<'a>>>,
}

impl Places<'_> {
    pub fn read_into(&self, text: &str, database: &Database, values: &mut Values) {
        let value = |place: &Range<usize>| match text.get(place.clone()) {
            Some(value) => value.into(),
            None => String::from_utf8_lossy(text.as_bytes().get(place.clone()).unwrap_or_default()),
        };
        self.own.iter().for_each(|(name, place)| values.capture(name, &value(place)));
        let set = self.setter.iter().flat_map(|&id| &database.signatures[id].set);
        set.for_each(|(name, value)| values.add(name, value));
        let Some(common) = &self.common else { return };
        // The signature knows best which of the addresses in a message is the peer's.
        let has_peer = values.get("address").is_some();
        values.describe_peer(database);
        let described = values.len();
        for (name, place) in common.iter().filter(|(name, _)| !(has_peer && matches!(*name, "host" | "port"))) {
            values.capture(name, &value(place));
        }
        if values.len() > described {
            values.describe_peer(database);
        }
    }
}

impl<'a> Reading<'a> {
    /// Chooses the one signature that wins, with its reason and values.
    pub fn new(index: &'a Index, candidates: &[PatternId], text: &Text<'_>) -> Self {
        let mut trial = Trial { database: &index.database, text, doubts: Vec::new() };
        let (mut matched, mut recoveries) = (Vec::<(&Signature, SignatureId, &Pattern)>::new(), Vec::new());
        for &id in candidates {
            let pattern = index.pattern(id);
            match id.0 {
                Owner::Match(id) => {
                    let signature = &index.database.signatures[id];
                    if trial.is_match(pattern) && !signature.unless.iter().any(|veto| trial.is_match(veto)) {
                        matched.push((signature, id, pattern));
                    }
                }
                Owner::Recovery(recovers) => {
                    let mut own = Vec::new();
                    if trial.capture(pattern, &mut own).is_some() {
                        recoveries.push((recovers, Places { own, setter: None, common: Some(trial.common_values()) }));
                    }
                }
            }
        }
        let is_superseded = |id: &String| matched.iter().any(|(other, ..)| other.supersedes.contains(id));
        let winner = matched.iter().min_by_key(|(signature, _, pattern)| {
            (
                is_superseded(&signature.id),
                Reverse(signature.kind.specificity()),
                Reverse(pattern.weight()),
                &signature.id,
            )
        });
        let hit = winner.and_then(|&(signature, id, _)| {
            // Harmless lines come by the thousand, and most are only counted.
            if !signature.kind.is_fault() && !signature.summary.contains("{{") {
                let hit =
                    Hit { signature: id, reason: None, span: 0..0, reason_span: None, superseded: SmallVec::new() };
                return Some((hit, Places::default()));
            }
            let patterns = matched.iter().filter(|(_, other, _)| *other == id).map(|(.., pattern)| *pattern);
            let superseded = matched.iter().map(|(_, other, _)| *other).filter(|other| *other != id).collect();
            let (hit, places) = trial.describe(id, patterns)?;
            Some((Hit { superseded, ..hit }, places))
        });
        Self { hit, recoveries, doubts: trial.doubts }
    }

    /// Whether it is true of every text of its shape.
    pub fn is_certain(&self) -> bool {
        self.doubts.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.hit.is_none() && self.recoveries.is_empty()
    }

    /// Whether it is true of this text, which must have the same shape.
    pub fn holds_for(&self, text: &Text<'_>) -> bool {
        self.doubts.iter().all(|Doubt(pattern, outcome)| match outcome {
            Outcome::Matches(matches) => pattern.is_match(text) == *matches,
            Outcome::Captures(span, captures) => {
                let mut now = Vec::new();
                pattern.capture(text, &mut now) == *span && now == *captures
            }
        })
    }

    /// Roughly.
    pub fn bytes(&self) -> usize {
        let places = self.hit.iter().map(|(_, places)| places).chain(self.recoveries.iter().map(|(_, places)| places));
        let lists = places.flat_map(|places| places.common.iter().chain([&places.own]));
        size_of::<Self>()
            + self.recoveries.capacity() * size_of::<(Recovers, Places<'_>)>()
            + self.doubts.capacity() * size_of::<Doubt<'_>>()
            + lists.map(Vec::capacity).sum::<usize>() * size_of::<Capture<'_>>()
    }
}

/// Runs patterns on one text, and notes those that tell one digit from another.
struct Trial<'a, 't> {
    database: &'a Database,
    text: &'t Text<'t>,
    doubts: Vec<Doubt<'a>>,
}

impl<'a> Trial<'a, '_> {
    fn is_match(&mut self, pattern: &'a Pattern) -> bool {
        if !pattern.has_its_literals(self.text) {
            return false;
        }
        let matches = pattern.is_match(self.text);
        self.doubts.extend(pattern.tells_digits_apart.then_some(Doubt(pattern, Outcome::Matches(matches))));
        matches
    }

    fn capture(&mut self, pattern: &'a Pattern, out: &mut Vec<Capture<'a>>) -> Option<Range<usize>> {
        if !pattern.has_its_literals(self.text) {
            return None;
        }
        let earlier = out.len();
        let span = pattern.capture(self.text, out);
        if pattern.tells_digits_apart {
            // Where it matches says whether it does.
            self.doubts.retain(|Doubt(doubted, _)| !std::ptr::eq(*doubted, pattern));
            self.doubts.push(Doubt(pattern, Outcome::Captures(span.clone(), out[earlier..].to_vec())));
        }
        span
    }

    fn describe(&mut self, id: SignatureId, patterns: impl Iterator<Item = &'a Pattern>) -> Option<(Hit, Places<'a>)> {
        let (database, mut own) = (self.database, Vec::new());
        let signature = &database.signatures[id];
        let mut capture = |pattern: &'a Pattern| self.capture(pattern, &mut own);
        let span = patterns.map(&mut capture).reduce(Option::or)??;
        let reasons = signature.because.iter().enumerate().map(|(place, own)| (ReasonId::Own(place), &own.patterns));
        let common = database.common_reasons(id).map(|(place, common)| (ReasonId::Common(place), &common.patterns));
        let (reason, reason_span) = reasons
            .chain(common)
            .find_map(|(reason, patterns)| Some((reason, patterns.iter().find_map(&mut capture)?)))
            .unzip();
        for pattern in &signature.extract {
            capture(pattern);
        }
        let common = signature.kind.is_fault().then(|| self.common_values());
        let hit = Hit { signature: id, reason, span, reason_span, superseded: SmallVec::new() };
        Some((hit, Places { own, setter: Some(id), common }))
    }

    fn common_values(&mut self) -> Vec<Capture<'a>> {
        let mut captures = Vec::new();
        for rule in &self.database.values {
            rule.patterns.iter().find_map(|pattern| self.capture(pattern, &mut captures));
        }
        captures
    }
}
