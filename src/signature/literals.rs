//! Finds the literals that a regex cannot match without. The build script reads this file too.

use regex_syntax::hir::{Class, Hir, HirKind};

/// Folded literals, at least one of which must be present.
pub(crate) type Clause = Vec<String>;

const MOST_SPELLINGS: usize = 16;
const SHORTEST_LITERAL: usize = 3;
/// From this length on, a longer literal is hardly rarer.
const LONG_ENOUGH: usize = 28;

/// Quotes and separators end a literal. The literals also give a pattern its weight, so a change here can change which
/// signature wins a record.
fn is_literal_byte(byte: u8) -> bool {
    (byte.is_ascii_graphic() || byte == b' ') && !b"\"'`\\/<>&#:=".contains(&byte)
}

/// The clauses that all hold for any match, the most telling first.
pub(crate) fn required_literals(regex: &Hir) -> Vec<Clause> {
    let folded = |literal: String| literal.bytes().map(fold).map(char::from).collect();
    clauses(regex).into_iter().map(|clause| clause.into_iter().map(folded).collect()).collect()
}

fn clauses(regex: &Hir) -> Vec<Clause> {
    let mut walk = Walk::new();
    walk.visit(regex);
    walk.finish()
}

/// Literals are compared without regard to case, or to which digit is which.
pub(crate) fn fold(byte: u8) -> u8 {
    if byte.is_ascii_digit() { b'0' } else { byte.to_ascii_lowercase() }
}

/// Every text that `regex` matches, if they are few and each can be a literal.
fn spellings(regex: &Hir) -> Option<Vec<String>> {
    let text = |bytes: &[u8]| {
        bytes.iter().all(|&byte| is_literal_byte(byte)).then(|| String::from_utf8_lossy(bytes).to_ascii_lowercase())
    };
    let mut all = match regex.kind() {
        HirKind::Empty | HirKind::Look(_) => vec![String::new()],
        HirKind::Literal(literal) => vec![text(&literal.0)?],
        HirKind::Class(Class::Bytes(class)) => {
            let bytes: Vec<u8> = class.iter().flat_map(|range| range.start()..=range.end()).take(5).collect();
            bytes.iter().filter(|_| bytes.len() < 5).map(|&byte| text(&[byte])).collect::<Option<_>>()?
        }
        HirKind::Class(Class::Unicode(_)) => return None,
        HirKind::Capture(capture) => spellings(&capture.sub)?,
        HirKind::Repetition(repeat) if repeat.min == 0 && repeat.max == Some(1) => {
            [spellings(&repeat.sub)?, vec![String::new()]].concat()
        }
        HirKind::Repetition(_) => return None,
        HirKind::Alternation(choices) => choices.iter().map(spellings).collect::<Option<Vec<_>>>()?.concat(),
        HirKind::Concat(parts) => {
            parts.iter().try_fold(vec![String::new()], |heads, part| joined(&heads, &spellings(part)?))?
        }
    };
    all.sort();
    all.dedup();
    (1..=MOST_SPELLINGS).contains(&all.len()).then_some(all)
}

fn joined(heads: &[String], tails: &[String]) -> Option<Vec<String>> {
    let all = heads.iter().flat_map(|head| tails.iter().map(move |tail| format!("{head}{tail}")));
    (heads.len() * tails.len() <= MOST_SPELLINGS).then(|| all.collect())
}

/// Goes through a sequence, collecting each unbroken run of literal text.
struct Walk {
    run: Vec<String>,
    clauses: Vec<Clause>,
}

impl Walk {
    fn new() -> Self {
        Self { run: vec![String::new()], clauses: Vec::new() }
    }

    fn visit(&mut self, regex: &Hir) {
        match regex.kind() {
            HirKind::Concat(parts) => return parts.iter().for_each(|part| self.visit(part)),
            HirKind::Capture(capture) => return self.visit(&capture.sub),
            HirKind::Literal(literal) => return literal.0.iter().for_each(|&byte| self.push(byte)),
            _ => {}
        }
        if let Some(tails) = spellings(regex) {
            self.run = joined(&self.run, &tails).unwrap_or_else(|| {
                self.end_run();
                tails
            });
            return;
        }
        let heads = self.run.clone();
        self.end_run();
        match regex.kind() {
            HirKind::Repetition(repeat) if repeat.min > 0 => self.clauses.extend(clauses(&repeat.sub)),
            // The parser factors out a common prefix, so each choice carries on from the run before it.
            HirKind::Alternation(choices) => {
                let best = |choice: &Hir| {
                    let mut walk = Self { run: heads.clone(), clauses: Vec::new() };
                    walk.visit(choice);
                    walk.finish().into_iter().next()
                };
                let either = choices.iter().map(best).collect::<Option<Vec<_>>>();
                self.clauses.extend(either.map(|clauses| minimal(clauses.concat())));
            }
            _ => {}
        }
    }

    fn push(&mut self, byte: u8) {
        if is_literal_byte(byte) {
            self.run.iter_mut().for_each(|text| text.push(char::from(byte.to_ascii_lowercase())));
        } else {
            self.end_run();
        }
    }

    fn end_run(&mut self) {
        // Joining an error to its message puts a space before it.
        let run = std::mem::replace(&mut self.run, vec![String::new()]);
        let clause: Clause = run.iter().map(|text| text.trim_start().to_owned()).collect();
        if clause.iter().all(|literal| literal.trim_end().len() >= SHORTEST_LITERAL) {
            self.clauses.push(minimal(clause));
        }
    }

    fn finish(mut self) -> Vec<Clause> {
        self.end_run();
        self.clauses.sort_by_key(|clause| {
            let shortest = clause.iter().map(String::len).min().unwrap_or(0);
            (std::cmp::Reverse(shortest.min(LONG_ENOUGH)), clause.len())
        });
        self.clauses.dedup();
        self.clauses
    }
}

/// Drops each literal that contains another.
fn minimal(mut clause: Clause) -> Clause {
    clause.sort_by(|a, b| a.len().cmp(&b.len()).then(a.cmp(b)));
    let mut kept = Clause::new();
    for literal in clause {
        if !kept.iter().any(|shorter| literal.contains(shorter.as_str())) {
            kept.push(literal);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use crate::signature::pattern::Pattern;

    fn needs(source: &str) -> Vec<Vec<String>> {
        Pattern::new(source).needs
    }

    #[test]
    fn runs_end_at_quotes_and_separators() {
        assert_eq!(needs(r#"Failed to pull image "{image}": not found"#), [["failed to pull image "], ["not found"]]);
    }

    #[test]
    fn choices_are_spelled_out() {
        assert_eq!(needs("unauthori[sz]ed user"), [["unauthorised user", "unauthorized user"]]);
        assert_eq!(needs("lost (quorum.*now|the leader: x)")[0], ["lost quorum", "lost the leader"]);
    }

    #[test]
    fn optional_text_is_not_required() {
        assert!(needs(r"(something long)?\d+").is_empty());
        assert!(needs(r"something long|\d+").is_empty());
    }
}
