//! Finds the literals that a regex cannot match without. The build script reads this file too.

use regex_syntax::hir::{Class, Hir, HirKind};

/// Literals in lower case, at least one of which must be present.
pub(crate) type Clause = Vec<String>;

const MOST_SPELLINGS: usize = 16;
const SHORTEST_LITERAL: usize = 3;
/// From this length on, a longer literal is hardly rarer.
const LONG_ENOUGH: usize = 28;

/// Which bytes a literal may hold. Any other ends it.
type Alphabet = fn(u8) -> bool;

/// The clauses that all hold for any match, the most telling first.
pub(crate) fn required_literals(regex: &Hir) -> Vec<Clause> {
    // A quote in a pattern stands for any quote or none, which would multiply the spellings.
    clauses(regex, |byte| byte.is_ascii() && byte != b'"')
}

/// The length of the words that any match holds. A change here can change which signature wins a record.
pub(crate) fn weight(regex: &Hir) -> usize {
    let words = clauses(regex, |byte| (byte.is_ascii_graphic() || byte == b' ') && !b"\"'`\\/<>&#:=".contains(&byte));
    words.iter().map(|clause| clause.iter().map(|literal| literal.trim_end().len()).min().unwrap_or(0)).sum()
}

fn clauses(regex: &Hir, alphabet: Alphabet) -> Vec<Clause> {
    let mut walk = Walk { alphabet, run: vec![String::new()], clauses: Vec::new() };
    walk.visit(regex);
    walk.finish()
}

/// Every text that `regex` matches, if they are few and each can be a literal.
fn spellings(regex: &Hir, alphabet: Alphabet) -> Option<Vec<String>> {
    let spellings = |part: &Hir| spellings(part, alphabet);
    let text = |bytes: &[u8]| {
        bytes.iter().all(|&byte| alphabet(byte)).then(|| String::from_utf8_lossy(bytes).to_ascii_lowercase())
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
    alphabet: Alphabet,
    run: Vec<String>,
    clauses: Vec<Clause>,
}

impl Walk {
    fn visit(&mut self, regex: &Hir) {
        match regex.kind() {
            HirKind::Concat(parts) => return parts.iter().for_each(|part| self.visit(part)),
            HirKind::Capture(capture) => return self.visit(&capture.sub),
            HirKind::Literal(literal) => return literal.0.iter().for_each(|&byte| self.push(byte)),
            _ => {}
        }
        if let Some(tails) = spellings(regex, self.alphabet) {
            self.run = joined(&self.run, &tails).unwrap_or_else(|| {
                self.end_run();
                tails
            });
            return;
        }
        let heads = self.run.clone();
        self.end_run();
        match regex.kind() {
            HirKind::Repetition(repeat) if repeat.min > 0 => self.clauses.extend(clauses(&repeat.sub, self.alphabet)),
            // The parser factors out a common prefix, so each choice carries on from the run before it.
            HirKind::Alternation(choices) => {
                let best = |choice: &Hir| {
                    let mut walk = Self { alphabet: self.alphabet, run: heads.clone(), clauses: Vec::new() };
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
        if (self.alphabet)(byte) {
            self.run.iter_mut().for_each(|text| text.push(char::from(byte.to_ascii_lowercase())));
        } else {
            self.end_run();
        }
    }

    fn end_run(&mut self) {
        let run = std::mem::replace(&mut self.run, vec![String::new()]);
        let clause: Clause = run.iter().map(|text| text.trim_start_matches(' ').to_owned()).collect();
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
    fn runs_end_at_quotes_and_only_words_have_weight() {
        let source = r#"Failed to pull image "{image}": not found"#;
        assert_eq!(needs(source), [["failed to pull image "], [": not found"]]);
        assert_eq!(Pattern::new(source).weight, "failed to pull image".len() + "not found".len());
    }

    #[test]
    fn choices_are_spelled_out() {
        assert_eq!(needs("unauthori[sz]ed user"), [["unauthorised user", "unauthorized user"]]);
        assert_eq!(needs("lost (quorum.*now|the leader: x)")[0], ["lost quorum", "lost the leader: x"]);
    }

    #[test]
    fn optional_text_is_not_required() {
        assert!(needs(r"(something long)?\d+").is_empty());
        assert!(needs(r"something long|\d+").is_empty());
    }
}
