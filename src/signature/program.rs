//! A regex as a few coarse steps: whole words and runs, where an automaton has a state for each byte.

use std::ops::Range;

use regex_automata::util::look::Look;
use regex_syntax::hir::{self, Class, Hir, HirKind, Repetition};

/// Counted repetitions of groups are written out, up to this many steps in all.
const MOST_STEPS: usize = 2_000;
const CASE_BIT: u8 = 0x20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct ByteSet([u64; 4]);

impl ByteSet {
    const ALL: Self = Self([u64::MAX; 4]);

    fn of(bytes: impl IntoIterator<Item = u8>) -> Self {
        let mut set = Self::default();
        bytes.into_iter().for_each(|byte| set.0[usize::from(byte >> 6)] |= 1 << (byte & 63));
        set
    }

    #[inline]
    pub fn has(&self, byte: u8) -> bool {
        self.0[usize::from(byte >> 6)] >> (byte & 63) & 1 == 1
    }

    /// Whether a step that starts with these bytes can match at `at`. Only one that takes them all can at the end.
    #[inline]
    pub fn admits(&self, text: &[u8], at: usize) -> bool {
        text.get(at).map_or_else(|| self.is_all(), |&byte| self.has(byte))
    }

    pub fn is_all(&self) -> bool {
        *self == Self::ALL
    }

    fn or(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    fn overlaps(self, other: Self) -> bool {
        self.0.iter().zip(other.0).any(|(ours, theirs)| ours & theirs != 0)
    }
}

/// One byte of fixed text, perhaps in either case.
#[derive(Clone, Copy, Debug)]
pub(super) struct Letter {
    lower: u8,
    case_bit: u8,
}

impl Letter {
    fn of(class: &Class) -> Option<Self> {
        let Class::Bytes(class) = class else { return None };
        let [upper, lower] = class.ranges() else { return None };
        let is_pair = upper.len() == 1 && lower.len() == 1 && upper.start() | CASE_BIT == lower.start();
        is_pair.then_some(Self { lower: lower.start(), case_bit: CASE_BIT })
    }

    #[inline]
    pub fn is(self, byte: u8) -> bool {
        byte | self.case_bit == self.lower
    }
}

/// Which lengths a run tries, and in what order.
#[derive(Clone, Copy, Debug)]
pub(super) enum Order {
    /// No other can be followed by what comes next.
    OnlyLongest,
    LongestFirst,
    ShortestFirst,
}

#[derive(Debug)]
pub(super) enum Action {
    /// A range of [`Program::letters`].
    Text(Range<usize>),
    Run {
        of: ByteSet,
        least: usize,
        most: usize,
        order: Order,
    },
    /// Tries this step, and the next only if that leads to no match.
    Prefer(usize),
    /// Notes the place in this slot.
    Mark(usize),
    Look(Look),
    Done,
}

#[derive(Debug)]
pub(super) struct Step {
    pub action: Action,
    pub next: usize,
    /// The bytes that the rest of a match can start with from here.
    pub first: ByteSet,
}

#[derive(Debug)]
pub(super) struct Program {
    pub steps: Vec<Step>,
    pub letters: Vec<Letter>,
    pub start: usize,
}

impl Program {
    /// `None` for the rare regex that is too large, matches Unicode classes, or loops on nothing.
    pub fn new(regex: &Hir) -> Option<Self> {
        let done = Step { action: Action::Done, next: 0, first: ByteSet::ALL };
        let mut program = Self { steps: vec![done], letters: Vec::new(), start: 0 };
        program.start = program.add(regex, 0)?;
        Some(program)
    }

    fn push(&mut self, action: Action, next: usize, first: ByteSet) -> Option<usize> {
        self.steps.push(Step { action, next, first });
        Some(self.steps.len() - 1).filter(|&step| step < MOST_STEPS)
    }

    /// Steps are added last to first, so that each knows what can follow it. Returns the first.
    fn add(&mut self, regex: &Hir, next: usize) -> Option<usize> {
        match regex.kind() {
            HirKind::Empty => Some(next),
            HirKind::Literal(_) => self.add_text(std::slice::from_ref(regex), next),
            HirKind::Class(_) => self.add_run(single_byte(regex)?, 1, 1, true, next),
            HirKind::Look(look) if hir::LookSet::singleton(*look).contains_word_unicode() => None,
            HirKind::Look(look) => {
                self.push(Action::Look(Look::from_repr(look.as_repr())?), next, self.steps[next].first)
            }
            HirKind::Capture(group) if group.name.is_none() => self.add(&group.sub, next),
            HirKind::Capture(group) => {
                let slot = 2 * group.index as usize;
                let end = self.push(Action::Mark(slot + 1), next, self.steps[next].first)?;
                let inside = self.add(&group.sub, end)?;
                self.push(Action::Mark(slot), inside, self.steps[inside].first)
            }
            HirKind::Concat(parts) => {
                let mut pieces = parts.chunk_by(|a, b| is_text(a) && is_text(b));
                pieces.try_rfold(next, |next, piece| match piece {
                    [part] if !is_text(part) => self.add(part, next),
                    text => self.add_text(text, next),
                })
            }
            HirKind::Alternation(choices) => {
                let (last, earlier) = choices.split_last()?;
                earlier.iter().try_rfold(self.add(last, next)?, |otherwise, choice| {
                    let preferred = self.add(choice, next)?;
                    self.add_fork(preferred, otherwise)
                })
            }
            HirKind::Repetition(repeat) => self.add_repetition(repeat, next),
        }
    }

    fn add_text(&mut self, parts: &[Hir], next: usize) -> Option<usize> {
        let start = self.letters.len();
        for part in parts {
            match part.kind() {
                HirKind::Literal(text) => {
                    self.letters.extend(text.0.iter().map(|&lower| Letter { lower, case_bit: 0 }))
                }
                HirKind::Class(class) => self.letters.push(Letter::of(class)?),
                _ => return None,
            }
        }
        let &Letter { lower, case_bit } = self.letters.get(start)?;
        self.push(Action::Text(start..self.letters.len()), next, ByteSet::of([lower, lower & !case_bit]))
    }

    fn add_run(&mut self, of: ByteSet, least: usize, most: usize, is_greedy: bool, next: usize) -> Option<usize> {
        let after = self.steps[next].first;
        let order = match is_greedy {
            _ if least == most || !of.overlaps(after) => Order::OnlyLongest,
            true => Order::LongestFirst,
            false => Order::ShortestFirst,
        };
        self.push(Action::Run { of, least, most, order }, next, if least == 0 { of.or(after) } else { of })
    }

    fn add_fork(&mut self, preferred: usize, otherwise: usize) -> Option<usize> {
        self.push(Action::Prefer(preferred), otherwise, self.steps[preferred].first.or(self.steps[otherwise].first))
    }

    fn add_repetition(&mut self, repeat: &Repetition, next: usize) -> Option<usize> {
        let (least, most) = (repeat.min as usize, repeat.max.map(|most| most as usize));
        if let Some(of) = single_byte(&repeat.sub) {
            return self.add_run(of, least, most.unwrap_or(usize::MAX), repeat.greedy, next);
        }
        // Copies of an empty group add no step, and so would not meet the limit.
        if most.unwrap_or(least) > MOST_STEPS {
            return None;
        }
        let fork = |program: &mut Self, again| match repeat.greedy {
            true => program.add_fork(again, next),
            false => program.add_fork(next, again),
        };
        let optional = match most {
            Some(most) => (least..most).try_fold(next, |rest, _| {
                let again = self.add(&repeat.sub, rest)?;
                fork(self, again)
            })?,
            None => {
                repeat.sub.properties().minimum_len().filter(|&length| length > 0)?;
                // Stands for the fork that the group leads back to, which can only be made after it.
                let head = self.push(Action::Done, next, ByteSet::ALL)?;
                let again = self.add(&repeat.sub, head)?;
                fork(self, again)?;
                self.steps.swap_remove(head);
                head
            }
        };
        (0..least).try_fold(optional, |rest, _| self.add(&repeat.sub, rest))
    }
}

fn is_text(regex: &Hir) -> bool {
    match regex.kind() {
        HirKind::Class(class) => Letter::of(class).is_some(),
        other => matches!(other, HirKind::Literal(_)),
    }
}

/// The bytes that `regex` matches, if it always matches exactly one.
fn single_byte(regex: &Hir) -> Option<ByteSet> {
    let of_class = |class: &hir::ClassBytes| ByteSet::of(class.iter().flat_map(|range| range.start()..=range.end()));
    match regex.kind() {
        HirKind::Literal(text) if text.0.len() == 1 => Some(ByteSet::of(text.0.iter().copied())),
        HirKind::Class(Class::Bytes(class)) => Some(of_class(class)),
        HirKind::Class(Class::Unicode(class)) => class.to_byte_class().as_ref().map(of_class),
        _ => None,
    }
}
