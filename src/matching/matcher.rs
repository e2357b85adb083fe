//! Judges records, and remembers by their shape what it found.

use std::ops::Range;

use foldhash::HashMap;

use super::Values;
use super::index::{Index, PatternId, Recovers};
use super::prefilter::Prefilter;
use super::reading::{Hit, Reading};
use super::shape::Shape;
use crate::model::{Level, Record, RecordKind};
use crate::signature::Text;

/// About this much memory goes to remembering readings.
const MOST_REMEMBERED_BYTES: usize = 8 << 20;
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

#[derive(Debug)]
struct Remembered<'a> {
    reading: Reading<'a>,
    /// The last text that an uncertain reading was true of.
    confirmed: Option<Shape>,
}

/// One thread's use of an index.
#[derive(Debug)]
pub(crate) struct Matcher<'a> {
    index: &'a Index,
    takes_shortcuts: bool,
    remembered: HashMap<Shape, Box<Remembered<'a>>>,
    remembered_bytes: usize,
    questions: u64,
    prefilter: Prefilter,
    candidates: Vec<PatternId>,
    blocks: Vec<[u8; 32]>,
    folded: Vec<u8>,
}

impl<'a> Matcher<'a> {
    /// Without shortcuts every line is decoded and nothing is remembered, which must give the same result.
    pub fn new(index: &'a Index, takes_shortcuts: bool) -> Self {
        let (remembered, remembered_bytes, questions, candidates, blocks, folded) = Default::default();
        let prefilter = Prefilter::new(index);
        Self { index, takes_shortcuts, remembered, remembered_bytes, questions, prefilter, candidates, blocks, folded }
    }

    pub fn takes_shortcuts(&self) -> bool {
        self.takes_shortcuts
    }

    fn shape(&mut self, text: &str, question: u8) -> Shape {
        self.questions += 1;
        if self.questions == QUESTIONS_BEFORE_SHARING {
            self.index.shapes.start_remembering();
        }
        self.index.shapes.of(text, question, &mut self.blocks)
    }

    pub fn shape_of_raw(&mut self, raw: &str, level: Option<Level>) -> Shape {
        self.shape(raw, question(None, level))
    }

    pub fn prefetch(&self, shapes: impl Iterator<Item = Shape>) {
        shapes.for_each(|shape| self.index.shapes.prefetch(shape));
    }

    /// False only if no pattern can match a log record whose whole raw text this is.
    pub fn may_match(&mut self, raw: &str, level: Option<Level>, shape: Shape) -> bool {
        let index = self.index;
        index.shapes.answer(shape).unwrap_or_else(|| {
            let text = Text::new(raw, &mut self.folded);
            self.prefilter.candidates(&text, RecordKind::Log, level, index, &mut self.candidates);
            let answer = self.candidates.iter().any(|&id| index.pattern(id).has_its_literals(&text));
            index.shapes.remember(shape, answer);
            answer
        })
    }

    /// The patterns that would be run on a log record.
    #[cfg(test)]
    pub fn patterns_tried(&mut self, text: &Text<'_>) -> Vec<PatternId> {
        self.prefilter.candidates(text, RecordKind::Log, None, self.index, &mut self.candidates);
        self.candidates.iter().copied().filter(|&id| self.index.pattern(id).has_its_literals(text)).collect()
    }

    pub fn judge(&mut self, record: &Record, verdict: &mut Verdict) {
        let database = &self.index.database;
        verdict.hit = None;
        verdict.values.clear();
        verdict.recoveries.clear();
        if let Some(reading) = self.read(&record.text, record) {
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
            let Some((hit, places)) = self.read(&text, record).and_then(|reading| reading.hit.as_ref()) else { return };
            places.read_into(&text, database, &mut verdict.values);
            let unprefixed = |span: &Range<usize>| {
                span.start.saturating_sub(FATAL_PREFIX.len())..span.end.saturating_sub(FATAL_PREFIX.len())
            };
            let (span, reason_span) = (unprefixed(&hit.span), hit.reason_span.as_ref().map(unprefixed));
            verdict.hit = Some(Hit { span, reason_span, ..hit.clone() });
        }
    }

    /// `None` if nothing matches.
    fn read(&mut self, exact: &str, record: &Record) -> Option<&Reading<'a>> {
        let (index, shape) = (self.index, self.shape(exact, question(Some(record.kind), record.level)));
        let is_known = match self.remembered.get_mut(&shape) {
            _ if !self.takes_shortcuts => false,
            Some(known) if known.reading.is_certain() => true,
            Some(known) => {
                let text = Some(index.shapes.of_exactly(exact));
                std::mem::replace(&mut known.confirmed, text) == text
                    || known.reading.holds_for(&Text::new(exact, &mut self.folded))
            }
            None if index.shapes.answer(shape) == Some(false) => return None,
            None => false,
        };
        if !is_known {
            let text = Text::new(exact, &mut self.folded);
            self.prefilter.candidates(&text, record.kind, record.level, index, &mut self.candidates);
            let reading = Reading::new(index, &self.candidates, &text);
            if reading.is_empty() && reading.is_certain() {
                index.shapes.remember(shape, false);
                return None;
            }
            self.remembered_bytes += reading.bytes();
            if self.remembered_bytes >= MOST_REMEMBERED_BYTES {
                self.remembered.clear();
                self.remembered_bytes = 0;
            }
            let confirmed = (!reading.is_certain()).then(|| index.shapes.of_exactly(exact));
            self.remembered.insert(shape, Box::new(Remembered { reading, confirmed }));
        }
        self.remembered.get(&shape).map(|known| &known.reading)
    }
}
