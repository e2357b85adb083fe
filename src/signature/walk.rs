//! Runs a program by backtracking, and gives up before that could take more than linear time.

use regex_automata::util::look::{Look, LookMatcher};
use regex_automata::util::primitives::NonMaxUsize;

use super::program::{Action, ByteSet, Order, Program};

/// Effort is counted in bytes looked at. A search may spend this much for each byte of its text, and a little more.
const EFFORT_PER_BYTE: usize = 12;
const LEAST_EFFORT: usize = 2_000;
const EFFORT_OF_A_STEP: usize = 3;
/// Each open choice takes a frame of the stack.
const MOST_OPEN_CHOICES: usize = 200;
const BLOCK: usize = u64::BITS as usize;

/// The start and end of the match, and then of each group. Those left out are not noted.
pub(super) type Slots = [Option<NonMaxUsize>];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct GaveUp;

/// Where the match ends, if there is one.
type Outcome = Result<Option<usize>, GaveUp>;

pub(super) struct Walk<'a> {
    program: &'a Program,
    text: &'a [u8],
    slots: &'a mut Slots,
    effort_left: usize,
}

impl<'a> Walk<'a> {
    pub fn new(program: &'a Program, text: &'a [u8], slots: &'a mut Slots) -> Self {
        Self { program, text, slots, effort_left: text.len().saturating_mul(EFFORT_PER_BYTE) + LEAST_EFFORT }
    }

    /// Whether a match starts exactly here.
    pub fn matches_at(&mut self, start: usize) -> Result<bool, GaveUp> {
        let end = self.follow(self.program.start, start, 0)?;
        if let (Some(end), [first, second, ..]) = (end, &mut *self.slots) {
            (*first, *second) = (NonMaxUsize::new(start), NonMaxUsize::new(end));
        }
        Ok(end.is_some())
    }

    pub fn matches_anywhere(&mut self) -> Result<bool, GaveUp> {
        let (opening, text) = (&self.program.steps[self.program.start], self.text);
        if let Action::Look(Look::StartLF) = opening.action {
            return self.matches_at_any([0].into_iter().chain(memchr::memchr_iter(b'\n', text).map(|at| at + 1)));
        }
        let look = if let Action::Look(look) = opening.action { Some(look) } else { None };
        for (start, block) in (0..).step_by(BLOCK).zip(text.chunks(BLOCK)) {
            // Which bytes can start a match cannot be predicted, so they are noted without a branch.
            let mut marks = block.iter().rfold(0, |marks, &byte| marks << 1 | u64::from(opening.first.has(byte)));
            let places = std::iter::from_fn(|| {
                let place = start + marks.trailing_zeros() as usize;
                marks &= marks.checked_sub(1)?;
                Some(place)
            });
            if self.matches_at_any(places.filter(|&at| look.is_none_or(|look| holds(look, text, at))))? {
                return Ok(true);
            }
        }
        self.matches_at(text.len())
    }

    fn matches_at_any(&mut self, mut places: impl Iterator<Item = usize>) -> Result<bool, GaveUp> {
        places.find_map(|at| Some(self.matches_at(at)).filter(|found| *found != Ok(false))).unwrap_or(Ok(false))
    }

    fn spend(&mut self, effort: usize) -> Result<(), GaveUp> {
        self.effort_left = self.effort_left.checked_sub(effort).ok_or(GaveUp)?;
        Ok(())
    }

    /// Tries the rest of the program from each of `places` in turn.
    fn first_of(&mut self, places: impl Iterator<Item = usize>, step: usize, depth: usize) -> Outcome {
        let (first, text) = (&self.program.steps[step].first, self.text);
        for at in places.filter(|&at| first.admits(text, at)) {
            if let Some(end) = self.follow(step, at, depth + 1)? {
                return Ok(Some(end));
            }
        }
        Ok(None)
    }

    fn follow(&mut self, mut step: usize, mut at: usize, depth: usize) -> Outcome {
        if depth > MOST_OPEN_CHOICES {
            return Err(GaveUp);
        }
        let (program, text) = (self.program, self.text);
        loop {
            self.spend(EFFORT_OF_A_STEP)?;
            let (action, next, rest) = (&program.steps[step].action, program.steps[step].next, &text[at..]);
            match *action {
                Action::Done => return Ok(Some(at)),
                Action::Text(ref letters) => {
                    let letters = &program.letters[letters.clone()];
                    let alike = letters.iter().zip(rest).take_while(|(letter, byte)| letter.is(**byte)).count();
                    self.spend(alike)?;
                    if alike < letters.len() {
                        return Ok(None);
                    }
                    at += alike;
                }
                Action::Run { ref of, least, most, order } => {
                    let longest = length_of_run(of, &rest[..rest.len().min(most)]);
                    self.spend(longest)?;
                    if longest < least {
                        return Ok(None);
                    }
                    let ends = at + least..at + longest + 1;
                    match order {
                        Order::OnlyLongest => at += longest,
                        Order::LongestFirst => return self.first_of(ends.rev(), next, depth),
                        Order::ShortestFirst => return self.first_of(ends, next, depth),
                    }
                }
                Action::Prefer(preferred) => {
                    if let Some(end) = self.first_of(at..at + 1, preferred, depth)? {
                        return Ok(Some(end));
                    }
                }
                Action::Mark(slot) if slot < self.slots.len() => {
                    let earlier = std::mem::replace(&mut self.slots[slot], NonMaxUsize::new(at));
                    let end = self.follow(next, at, depth + 1)?;
                    if end.is_none() {
                        self.slots[slot] = earlier;
                    }
                    return Ok(end);
                }
                Action::Look(look) if !holds(look, text, at) => return Ok(None),
                Action::Mark(_) | Action::Look(_) => {}
            }
            step = next;
        }
    }
}

fn length_of_run(of: &ByteSet, text: &[u8]) -> usize {
    if of.is_all() { text.len() } else { text.iter().position(|&byte| !of.has(byte)).unwrap_or(text.len()) }
}

#[inline]
fn holds(look: Look, text: &[u8], at: usize) -> bool {
    let matcher = LookMatcher::new();
    match look {
        Look::WordAscii => matcher.is_word_ascii(text, at),
        _ => matcher.matches(look, text, at),
    }
}
