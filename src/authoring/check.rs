//! Checks signature files, running their examples through the real pipeline.

use std::collections::BTreeSet;
use std::io::Cursor;
use std::path::PathBuf;

use crate::evidence::Scanned;
use crate::evidence::{Scope, Topic};
use crate::input::Input;
use crate::matching::Signatures;
use crate::scan::{Pass, ScanOptions};
use crate::signature::lint::{Rigour, lint};
use crate::signature::load::{self, Problem, Source};
use crate::signature::schema::{File, Kind, Signature};
use crate::signature::{Database, SignatureId, template};

/// The outcome of checking signature files.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Check {
    /// How many signatures were checked.
    pub signatures: usize,
    pub problems: Vec<Problem>,
    /// For each example that works, its signature's id and the summary that it gives.
    pub summaries: Vec<(String, String)>,
}

/// Checks files and folders together with the built-ins that they extend. With no paths, checks the built-ins.
pub fn check_signatures(paths: &[PathBuf]) -> Check {
    if !paths.is_empty() {
        return check_over(load::built_in(), paths);
    }
    let mut check = Check::default();
    let parse = |(name, text): &(&str, &str)| Source::parse(name, text, &mut check.problems);
    let sources: Vec<_> = load::BUILT_IN_SOURCES.iter().map(parse).collect();
    check.run(Vec::new(), &sources);
    check
}

/// Checks files and folders without the built-ins, such as a working copy of them.
pub fn check_signatures_alone(paths: &[PathBuf]) -> Check {
    check_over(Vec::new(), paths)
}

fn check_over(base: Vec<File>, paths: &[PathBuf]) -> Check {
    let mut check = Check::default();
    let sources = load::read_paths(paths, &mut check.problems);
    check.run(base, &sources);
    check
}

impl Check {
    pub(super) fn run(&mut self, base: Vec<File>, sources: &[Source]) {
        let signatures =
            Signatures::of(Database::new(base.into_iter().chain(sources.iter().map(|source| source.file.clone()))));
        lint(sources, &signatures.index.database, Rigour::Checking, &mut self.problems);
        let options = ScanOptions { threads: 1, ..ScanOptions::default() };
        for source in sources {
            for signature in &source.file.signature {
                self.signatures += 1;
                self.try_examples(Pass { index: &signatures.index, options: &options }, source, signature);
            }
        }
        self.problems.sort();
        self.problems.dedup();
    }

    fn try_examples(&mut self, pass: Pass<'_>, source: &Source, signature: &Signature) {
        let database = &pass.index.database;
        let mut problem = |needle: &str, message: &str, hint: &str| {
            self.problems.push(source.problem(&signature.id, needle.trim(), message, hint))
        };
        let wins = |scanned: &Scanned| {
            let is_missing_data = signature.kind == Kind::MissingData && !scanned.tally.gaps.is_empty();
            // Rates are measured only when the report is made.
            let is_measured = || pass.report(scanned).incidents.iter().any(|incident| incident.id == signature.id);
            is_missing_data
                || winners(scanned).iter().any(|&id| database.signatures[id].id == signature.id)
                || is_measured()
        };
        for near_miss in signature.near_misses.iter().filter(|near_miss| wins(&scan(pass, near_miss))) {
            problem(near_miss, "a near miss matches", "tighten the pattern, or add an `unless`");
        }
        for example in &signature.examples {
            let scanned = scan(pass, example);
            if !wins(&scanned) {
                match winners(&scanned)
                    .iter()
                    .map(|&id| database.signatures[id].id.as_str())
                    .collect::<Vec<_>>()
                    .join(", ")
                    .as_str()
                {
                    "" => problem(
                        example,
                        "an example does not match",
                        "patterns see the decoded record, without its header; check `only` and `level` too",
                    ),
                    others => problem(
                        example,
                        &format!("an example is won by {others}"),
                        "make the pattern more specific, or list the other in `supersedes`",
                    ),
                }
                continue;
            }
            let report = pass.report(&scanned);
            let summaries =
                report.incidents.iter().chain(&report.notes).map(|incident| (&incident.id, &incident.summary));
            let mut summaries =
                summaries.chain(report.harmless.iter().map(|harmless| (&harmless.id, &harmless.summary)));
            let Some((_, summary)) = summaries.find(|(id, _)| **id == signature.id) else { continue };
            let templates = [&signature.summary].into_iter().chain(signature.because.iter().map(|own| &own.says));
            for (slot, _) in templates
                .flat_map(|text| template::slots(text))
                .filter(|(slot, _)| summary.contains(&format!("<{}>", slot.name)))
            {
                let name = slot.name;
                problem(
                    example,
                    &format!("an example's summary lacks `{name}`"),
                    &format!("guard it: [[ ... {{{{{name}}}}}]] or {{{{{name}|default}}}}"),
                );
            }
            self.summaries.push((signature.id.clone(), summary.clone()));
        }
    }
}

fn scan(pass: Pass<'_>, text: &str) -> Scanned {
    let input = Input::Reader { name: "example".to_owned(), reader: Box::new(Cursor::new(text.to_owned())) };
    // Without a thread to read it, the example shows as not matching.
    pass.run(vec![input], &Scope::default(), &mut ()).unwrap_or_default()
}

fn winners(scanned: &Scanned) -> BTreeSet<SignatureId> {
    let faults = scanned.tally.hit_groups.sorted().into_iter().filter_map(|hits| match hits.topic {
        Topic::Fault(id, _) => Some(id),
        Topic::Recovery(_) => None,
    });
    faults.chain(scanned.tally.harmless.keys().copied()).collect()
}
