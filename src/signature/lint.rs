//! What can be found wrong with signatures without running them.

use foldhash::{HashMap, HashMapExt};

use super::database::Database;
use super::load::{Problem, Source, did_you_mean};
use super::pattern::Pattern;
use super::schema::{Signature, Step};
use super::template;

/// Values that the input may give without a capture.
const GIVEN_VALUES: &[&str] = &[
    "namespace",
    "pod",
    "container",
    "node",
    "workload",
    "owner",
    "object",
    "kind",
    "image",
    "memory_limit",
    "cpu_limit",
    "from_pod",
    "from_namespace",
    "release",
    "good_revision",
    "rollout",
    "host",
    "port",
    "peer",
    "last_error",
    "subject_count",
];
const LONGEST_TITLE: usize = 80;
/// A shorter literal needs a slower search of every line.
pub(crate) const SHORTEST_FAST_LITERAL: usize = 7;

/// How much to ask of a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rigour {
    /// Only what would make it misbehave. Files that met this once must go on meeting it.
    Loading,
    Checking,
}

pub(crate) fn lint(sources: &[Source], database: &Database, rigour: Rigour, problems: &mut Vec<Problem>) {
    let mut defined_in = HashMap::new();
    for source in sources {
        let file = &source.file;
        let ids = file.signature.iter().map(|signature| ("signature", &signature.id));
        for (table, id) in ids.chain(file.advice.iter().map(|advice| ("advice", &advice.id))) {
            // When loading, a later file may replace an earlier one's signature, as it may a built-in.
            let first = defined_in.insert((table, id), &source.name);
            if let Some(first) = first.filter(|first| rigour == Rigour::Checking || **first == source.name) {
                problems.push(source.problem(
                    id,
                    "",
                    &format!("the id is already used in {first}"),
                    "give one of them another id",
                ));
            }
        }
        let mut lint = Lint { source, database, rigour, id: "", problems };
        for signature in &file.signature {
            lint.signature(signature);
        }
        for advice in &file.advice {
            lint.id = &advice.id;
            lint.steps(advice.steps.iter());
        }
        for reason in &file.reason {
            lint.id = &reason.id;
            lint.patterns(reason.patterns.iter());
            lint.steps(reason.steps.iter());
        }
        for effect in &file.effect {
            lint.id = &effect.id;
            lint.patterns(effect.recovery.iter());
            lint.names("effect", effect.then.iter().map(String::as_str), &lint.effect_ids());
        }
        lint.id = "[[value]]";
        lint.patterns(file.value.iter().flat_map(|rule| &rule.patterns));
    }
}

struct Lint<'a> {
    source: &'a Source,
    database: &'a Database,
    rigour: Rigour,
    id: &'a str,
    problems: &'a mut Vec<Problem>,
}

impl<'a> Lint<'a> {
    fn report(&mut self, needle: &str, message: &str, hint: &str) {
        self.problems.push(self.source.problem(self.id, needle, message, hint));
    }

    fn effect_ids(&self) -> Vec<&'a str> {
        self.database.effects.iter().map(|effect| effect.id.as_str()).collect()
    }

    fn signature(&mut self, signature: &'a Signature) {
        self.id = &signature.id;
        let is_id =
            |id: &str| !id.is_empty() && id.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        if !is_id(&signature.id) {
            self.report("", "not a valid id", "use lower-case words joined by `-`");
        }
        let required = [
            ("title", signature.title.is_empty()),
            ("summary", signature.summary.is_empty()),
            ("match", signature.patterns.is_empty()),
        ];
        for (field, _) in required.iter().filter(|(_, missing)| *missing) {
            self.report("", &format!("`{field}` is missing"), "every signature needs id, title, summary and match");
        }
        self.patterns(signature.all_patterns());
        self.steps(signature.all_steps());
        self.references(signature);
        self.values(signature);
        if self.rigour == Rigour::Checking {
            self.quality(signature);
        }
    }

    fn patterns<'p>(&mut self, patterns: impl Iterator<Item = &'p Pattern>) {
        for (pattern, problem) in patterns.filter_map(|pattern| Some((pattern, pattern.fault()?))) {
            self.report(
                &pattern.source,
                &format!("bad regex: {problem}"),
                "escape ( ) [ ] { } with \\; there is no look-around, and a name is captured once",
            );
        }
    }

    fn steps<'s>(&mut self, steps: impl Iterator<Item = &'s Step>) {
        let advice: Vec<_> = self.database.advice.iter().map(|advice| advice.id.as_str()).chain(["reason"]).collect();
        for step in steps {
            self.patterns(step.when.values().chain(step.unless.values()));
            self.names("advice", step.include.as_deref().into_iter(), &advice);
            if step.include.is_none() && step.text.is_empty() {
                self.report(
                    step.command.as_deref().unwrap_or("steps"),
                    "a step has no text",
                    "say what the step is for",
                );
            }
        }
    }

    fn names<'n>(&mut self, what: &str, names: impl Iterator<Item = &'n str>, known: &[&str]) {
        for name in names.filter(|name| !known.contains(name)) {
            let hint = did_you_mean(name, known.iter().copied());
            self.report(
                name,
                &format!("unknown {what} `{name}`"),
                if hint.is_empty() { "define it, or remove the reference" } else { &hint },
            );
        }
    }

    fn references(&mut self, signature: &Signature) {
        let (database, effects) = (self.database, self.effect_ids());
        let ids: Vec<_> = database.signatures.iter().map(|signature| signature.id.as_str()).collect();
        let reasons: Vec<_> = database.reasons.iter().map(|reason| reason.id.as_str()).collect();
        let families = database.reasons.iter().map(|reason| reason.family.as_str());
        let targets = signature.causes.iter().filter_map(|link| link.split('@').next());
        let common = signature.because.iter().filter(|own| own.patterns.is_empty() || own.says.is_empty());
        let is = signature.is.iter().chain(signature.because.iter().flat_map(|own| &own.is));
        self.names("effect", is.map(String::as_str), &effects);
        self.names("effect or id", targets, &[&effects[..], &ids].concat());
        self.names("id", signature.supersedes.iter().map(String::as_str), &ids);
        self.names("common reason", common.map(|own| own.reason.as_str()), &reasons);
        self.names(
            "reason or family",
            signature.reasons.iter().map(String::as_str),
            &families.chain(reasons).collect::<Vec<_>>(),
        );
    }

    fn values(&mut self, signature: &Signature) {
        let common = self.database.values.iter().flat_map(|rule| &rule.patterns);
        let mut known: Vec<&str> = signature.all_patterns().chain(common).flat_map(Pattern::capture_names).collect();
        known.extend(GIVEN_VALUES.iter().chain(&["reason"]));
        known.extend(signature.set.keys().chain(&signature.borrow).map(String::as_str));
        let subject = signature.subject.iter().flat_map(|subject| [&subject.kind, &subject.name]);
        let prose = signature
            .all_steps()
            .flat_map(|step| [Some(&step.text), step.destroys.as_ref(), step.command.as_ref()])
            .flatten();
        let templates = [&signature.summary]
            .into_iter()
            .chain(signature.because.iter().map(|own| &own.says))
            .chain(subject)
            .chain(prose);
        let used = templates.flat_map(|text| template::slots(text)).map(|(slot, _)| slot.name);
        let tested = signature.all_steps().flat_map(|step| step.when.keys().chain(step.unless.keys()));
        let mut unknown: Vec<_> = used
            .chain(tested.chain(&signature.group_by).map(String::as_str))
            .filter(|name| !known.contains(name))
            .collect();
        unknown.sort_unstable();
        unknown.dedup();
        for name in unknown {
            let hint = did_you_mean(name, known.iter().copied());
            let hint = if hint.is_empty() {
                format!("capture it with {{{name}}}, or write <{name}> for the reader to fill in")
            } else {
                hint
            };
            self.report(&format!("{{{{{name}"), &format!("nothing captures the value `{name}`"), &hint);
        }
    }

    fn quality(&mut self, signature: &Signature) {
        for pattern in signature.patterns.iter().chain(&signature.recovery).filter(|pattern| pattern.problem.is_none())
        {
            let shortest = pattern.needs.first().and_then(|clause| clause.iter().map(String::len).min());
            if shortest.unwrap_or(0) < SHORTEST_FAST_LITERAL {
                let hint =
                    format!("give each alternative a run of {SHORTEST_FAST_LITERAL} fixed characters, without quotes");
                self.report(&pattern.source, "the pattern has no usable literal, so it slows every scan", &hint);
            }
        }
        if signature.title.chars().count() > LONGEST_TITLE {
            self.report(
                &signature.title,
                "the title is too long",
                &format!("keep it within {LONGEST_TITLE} characters"),
            );
        }
        let lacks_steps =
            signature.kind.is_fault() && signature.all_steps().next().is_none() && signature.reasons.is_empty();
        let wanted = [
            ("examples", signature.examples.is_empty()),
            ("near_misses", signature.near_misses.is_empty()),
            ("steps", lacks_steps),
        ];
        for (field, _) in wanted.iter().filter(|(_, missing)| *missing) {
            self.report("", &format!("it has no `{field}`"), "add at least one");
        }
    }
}
