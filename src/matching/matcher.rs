//! Judges records, and remembers by their shape what it found.

use std::ops::Range;

use super::Values;
use super::index::{PatternId, Recovers};
use super::knowledge::{Knowledge, Readings, Remembered};
use super::prefilter::Prefilter;
use super::reading::{Hit, Reading};
use super::routine::{Known, Routine, Routines};
use super::shape::Shape;
use crate::model::{Level, Record, RecordKind};
use crate::signature::Text;
use crate::signature::schema::Kind;

/// What a fatal record that nothing explains is tried again as.
const FATAL_PREFIX: &str = "fatal exit: ";
/// Answers are shared between threads once one of them has been asked this many questions.
const QUESTIONS_BEFORE_SHARING: u64 = 500;

/// Its buffers are reused from record to record.
#[derive(Debug, Default)]
pub(crate) struct Verdict {
    pub hit: Option<Hit>,
    /// Those of the hit.
    pub values: Values,
    pub recoveries: Vec<(Recovers, Values)>,
}

/// Numbers what is asked about a shape: whether a raw line holds literals, or what matches a record of some kind.
fn question(kind: Option<RecordKind>, level: Option<Level>) -> u8 {
    kind.map_or(0, |kind| kind as u8 + 1) << 4 | level.map_or(0, |level| level as u8 + 1)
}

/// One thread's use of an index.
#[derive(Debug)]
pub(crate) struct Matcher<'a> {
    knowledge: &'a Knowledge<'a>,
    /// Those of the shared readings that this thread has needed, which it finds without a lock.
    readings: Readings<'a>,
    routines: Routines,
    questions: u64,
    prefilter: Prefilter<'a>,
    candidates: Vec<PatternId>,
    blocks: Vec<[u8; 32]>,
    folded: Vec<u8>,
}

impl<'a> Matcher<'a> {
    pub fn new(knowledge: &'a Knowledge<'a>) -> Self {
        let (readings, routines, questions, candidates, blocks, folded) = Default::default();
        let prefilter = Prefilter::new(knowledge.index, &knowledge.tuning);
        Self { knowledge, readings, routines, questions, prefilter, candidates, blocks, folded }
    }

    pub fn takes_shortcuts(&self) -> bool {
        self.knowledge.takes_shortcuts
    }

    fn count_question(&mut self) {
        self.questions += 1;
        if self.questions == QUESTIONS_BEFORE_SHARING {
            self.knowledge.shapes.start_remembering();
        }
    }

    /// Of a raw message whose digits have been made alike. Its answer is fetched meanwhile.
    #[inline]
    pub fn shape_of_raw(&mut self, masked: &[u8], level: Option<Level>) -> Shape {
        self.count_question();
        let shape = self.knowledge.shapes.of_masked(masked, masked.len(), question(None, level));
        self.knowledge.shapes.prefetch(shape);
        shape
    }

    /// Whether any thread has noted this text with this tag. Notes may be forgotten.
    pub fn recalls(&self, text: &str, tag: u8) -> bool {
        let shapes = &self.knowledge.shapes;
        self.takes_shortcuts() && shapes.answer(shapes.of_exactly(text).tagged(tag)).is_some()
    }

    pub fn note(&self, text: &str, tag: u8) {
        self.knowledge.shapes.remember(self.knowledge.shapes.of_exactly(text).tagged(tag), true);
    }

    /// Fetches the notes on a text, ahead of recalling them.
    pub fn prefetch_notes(&self, text: &str) {
        self.knowledge.shapes.prefetch(self.knowledge.shapes.of_exactly(text));
    }

    /// False only if no pattern can match a log record whose whole raw text this is.
    #[inline]
    pub fn may_match(&mut self, raw: &str, level: Option<Level>, shape: Shape) -> bool {
        self.knowledge.shapes.answer(shape).unwrap_or_else(|| self.holds_literals(raw, level, shape))
    }

    #[inline(never)]
    fn holds_literals(&mut self, raw: &str, level: Option<Level>, shape: Shape) -> bool {
        let Knowledge { index, shapes, .. } = self.knowledge;
        let text = Text::new(raw, &mut self.folded);
        self.prefilter.candidates(&text, RecordKind::Log, level, &mut self.candidates);
        let answer = self.candidates.iter().any(|&id| index.pattern(id).has_its_literals(&text));
        shapes.remember(shape, answer);
        answer
    }

    /// The patterns that would be run on a log record.
    #[cfg(test)]
    pub(super) fn patterns_tried(&mut self, text: &Text<'_>) -> Vec<PatternId> {
        self.prefilter.candidates(text, RecordKind::Log, None, &mut self.candidates);
        self.candidates.iter().copied().filter(|&id| self.knowledge.index.pattern(id).has_its_literals(text)).collect()
    }

    /// Of the raw message of a log record below error level. `decode` must do the same to every message of this shape.
    pub fn routine(
        &mut self,
        shape: Shape,
        level: Option<Level>,
        decode: impl FnOnce() -> Option<String>,
    ) -> Option<Routine> {
        if let Known::Settled(routine) = self.routines.meet(shape)? {
            return routine;
        }
        let signatures = &self.knowledge.index.database.signatures;
        let (routine, is_certain) = match self.read(&decode()?, RecordKind::Log, level) {
            None => (Some(Routine::Nothing), true),
            Some(reading) if !reading.recoveries.is_empty() => (None, true),
            Some(reading) => match reading.hit.as_ref().map(|(hit, _)| hit.signature) {
                None => (Some(Routine::Nothing), reading.is_certain()),
                Some(id) if signatures[id].kind == Kind::Harmless => {
                    (Some(Routine::Harmless(id)), reading.is_certain())
                }
                // Making a record is always right.
                Some(_) => (None, true),
            },
        };
        if is_certain {
            self.routines.settle(shape, routine);
        }
        routine
    }

    pub fn judge(&mut self, record: &Record, verdict: &mut Verdict) {
        let database = &self.knowledge.index.database;
        verdict.hit = None;
        verdict.values.clear();
        verdict.recoveries.clear();
        if let Some(reading) = self.read(&record.text, record.kind, record.level) {
            for (recovers, places) in &reading.recoveries {
                let mut values = Values::default();
                places.read_into(&record.text, database, &mut values);
                verdict.recoveries.push((*recovers, values));
            }
            if let Some((hit, places)) = &reading.hit {
                places.read_into(&record.text, database, &mut verdict.values);
                verdict.hit = Some(hit.clone());
            }
        }
        if verdict.hit.is_none() && record.level == Some(Level::Fatal) {
            let text = format!("{FATAL_PREFIX}{}", record.text);
            let Some((hit, places)) =
                self.read(&text, record.kind, record.level).and_then(|reading| reading.hit.as_ref())
            else {
                return;
            };
            places.read_into(&text, database, &mut verdict.values);
            let unprefixed = |span: &Range<usize>| {
                span.start.saturating_sub(FATAL_PREFIX.len())..span.end.saturating_sub(FATAL_PREFIX.len())
            };
            let (span, reason_span) = (unprefixed(&hit.span), hit.reason_span.as_ref().map(unprefixed));
            verdict.hit = Some(Hit { span, reason_span, ..hit.clone() });
        }
    }

    /// `None` if nothing matches.
    fn read(&mut self, exact: &str, kind: RecordKind, level: Option<Level>) -> Option<&Reading<'a>> {
        self.count_question();
        let knowledge = self.knowledge;
        let shape = knowledge.shapes.of(exact, question(Some(kind), level), &mut self.blocks);
        knowledge.shapes.prefetch(shape);
        let mut holds = |(reading, confirmed): &mut Remembered<'a>| {
            let Some(confirmed) = confirmed else { return true };
            let text = knowledge.shapes.of_exactly(exact);
            if !confirmed.contains(&text) && reading.holds_for(&Text::new(exact, &mut self.folded)) {
                confirmed.rotate_right(1);
                confirmed[0] = text;
            }
            confirmed.contains(&text)
        };
        let is_known = match self.readings.by_shape.get_mut(&shape) {
            _ if !knowledge.takes_shortcuts => false,
            Some(ours) => holds(ours),
            None if knowledge.shapes.answer(shape) == Some(false) => return None,
            None => {
                let shared = knowledge.readings();
                let (theirs, era) = (shared.by_shape.get(&shape).cloned(), shared.era);
                drop(shared);
                self.readings.enter(era);
                let theirs = theirs.and_then(|mut theirs| holds(&mut theirs).then_some(theirs));
                theirs.map(|theirs| self.readings.add(shape, theirs)).is_some()
            }
        };
        if !is_known {
            let text = Text::new(exact, &mut self.folded);
            self.prefilter.candidates(&text, kind, level, &mut self.candidates);
            let reading = Reading::new(knowledge.index, &self.candidates, &text);
            if reading.is_empty() && reading.is_certain() {
                knowledge.shapes.remember(shape, false);
                return None;
            }
            let confirmed = (!reading.is_certain()).then(|| knowledge.shapes.of_exactly(exact));
            let remembered = knowledge.readings().share(shape, reading, confirmed);
            self.readings.add(shape, remembered);
        }
        self.readings.by_shape.get(&shape).map(|(reading, _)| &**reading)
    }
}
