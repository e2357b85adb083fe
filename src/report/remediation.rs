//! Fills a signature's steps with an incident's values.

use std::collections::BTreeMap;

use super::namespace;
use crate::matching::Values;
use crate::model::report::Step;
use crate::signature::pattern::Pattern;
use crate::signature::schema::{self, Because, Signature};
use crate::signature::{Database, template};

const MOST_COMMANDS: usize = 3;
/// Advice may use advice, but not for ever.
const DEEPEST_ADVICE: usize = 4;
/// Where the reason's steps go.
const REASON_STEPS: &str = "reason";

/// Every value of each name.
pub(crate) type Lists = BTreeMap<String, Vec<String>>;

pub(crate) struct Advisor<'a> {
    pub database: &'a Database,
    /// Sets of values that belong together, so that no command mixes two objects.
    pub rows: &'a [Values],
    pub lists: &'a Lists,
    /// The text of the evidence, which may give a namespace that no value does.
    pub quotes: &'a [&'a str],
    pub context: Option<&'a str>,
    pub kubeconfig: Option<&'a str>,
}

impl Advisor<'_> {
    pub fn steps(&self, signature: &Signature, reason: Option<&Because>) -> Vec<Step> {
        let mut steps = Vec::new();
        let of_reason = reason.map_or(&[][..], |reason| &reason.steps);
        if !signature.steps.iter().any(|step| step.include.as_deref() == Some(REASON_STEPS)) {
            self.add(of_reason, &[], 0, &mut steps);
        }
        self.add(&signature.steps, of_reason, 0, &mut steps);
        steps
    }

    /// The steps of a symptom that end the trouble whatever its cause.
    pub fn ways_out(&self, signature: &Signature) -> Vec<Step> {
        let advice = signature.steps.iter().filter_map(|step| self.database.advice(step.include.as_deref()?));
        let steps = signature.steps.iter().chain(advice.flat_map(|advice| &advice.steps));
        steps.filter(|step| step.way_out && self.applies(step)).map(|step| self.fill(step)).collect()
    }

    /// Fills a command that is not a signature's.
    pub fn command(&self, command: &str, row: &Values) -> String {
        Advisor { lists: &Lists::new(), ..*self }.commands(command, &[row])
    }

    fn add(&self, steps: &[schema::Step], of_reason: &[schema::Step], depth: usize, out: &mut Vec<Step>) {
        for step in steps.iter().filter(|step| depth <= DEEPEST_ADVICE && self.applies(step)) {
            match step.include.as_deref() {
                Some(REASON_STEPS) => self.add(of_reason, &[], depth + 1, out),
                Some(id) => {
                    self.add(self.database.advice(id).map_or(&[], |advice| &advice.steps), of_reason, depth + 1, out)
                }
                None => {
                    let step = self.fill(step);
                    out.extend((!out.contains(&step)).then_some(step));
                }
            }
        }
    }

    fn list(&self, name: &str) -> &[String] {
        self.lists.get(name).map_or(&[], Vec::as_slice)
    }

    fn applies(&self, step: &schema::Step) -> bool {
        let holds = |(name, pattern): (&String, &Pattern)| self.list(name).iter().any(|value| matches(pattern, value));
        step.when.iter().all(holds) && !step.unless.iter().any(holds)
    }

    fn fill(&self, step: &schema::Step) -> Step {
        // A step for some of the objects names only those.
        let fits = |name: &str, value: &str| step.when.get(name).is_none_or(|pattern| matches(pattern, value));
        let narrowed: Lists = step
            .when
            .keys()
            .map(|name| (name.clone(), self.list(name).iter().filter(|value| fits(name, value)).cloned().collect()))
            .collect();
        let listing = super::summary::listing(self.rows);
        let prose =
            |text: &String| listing.prose(text, |name| narrowed.get(name).map_or(self.list(name), Vec::as_slice));
        let rows: Vec<_> = self.rows.iter().filter(|row| row.iter().all(|(name, value)| fits(name, value))).collect();
        Step {
            text: prose(&step.text),
            command: step.command.as_deref().map(|command| self.commands(command, &rows)),
            destructive: step.destroys.is_some(),
            destroys: step.destroys.as_ref().map(prose),
        }
    }

    /// One line for each object, from the rows that leave the fewest placeholders.
    fn commands(&self, command: &str, rows: &[&Values]) -> String {
        let command = self.aimed(command);
        let slots = template::slots(&command);
        let value = |row: Option<&'_ Values>, name: &str| -> Option<String> {
            let agreed = Some(self.list(name))
                .filter(|list| list.len() == 1 && self.list("object").len() <= 1)
                .and_then(<[String]>::first);
            let aim = match name {
                "kube_context" => self.context,
                "kube_config" => self.kubeconfig,
                _ => None,
            };
            aim.or(row.and_then(|row| row.get(name))).or(agreed.map(String::as_str)).map(str::to_owned)
        };
        let filled = |row: Option<&Values>| -> BTreeMap<&str, String> {
            let mut filled: BTreeMap<_, _> =
                slots.iter().filter_map(|(slot, _)| Some((slot.name, value(row, slot.name)?))).collect();
            if !filled.contains_key("namespace") && slots.iter().any(|(slot, _)| slot.name == "namespace") {
                let names = filled.iter().filter(|(name, _)| !["kind", "kube_context", "kube_config"].contains(name));
                // `owner` is "deployment/web".
                let names: Vec<_> = names.filter_map(|(_, value)| value.rsplit('/').next()).collect();
                let namespace = namespace::named_in(self.quotes, &names).map(str::to_owned);
                filled.extend(namespace.map(|namespace| ("namespace", namespace)));
            }
            filled
        };
        let mut choices: Vec<_> = rows.iter().map(|row| filled(Some(row))).collect();
        choices.extend(choices.is_empty().then(|| filled(None)));
        let fullest = choices.iter().map(BTreeMap::len).max().unwrap_or(0);
        choices.retain(|choice| choice.len() == fullest);
        // Pods of one workload are alike, so one of them will do to look at.
        let mut seen = Vec::new();
        let is_one =
            slots.iter().any(|(slot, _)| slot.one) || (self.list("workload").len() == 1 && command.contains("{{pod}}"));
        for choice in choices.iter().take(if is_one { 1 } else { usize::MAX }) {
            let line = template::command(&command, |name| choice.get(name).map(String::as_str));
            seen.extend((seen.len() < MOST_COMMANDS && !seen.contains(&line)).then_some(line));
        }
        seen.join("\n")
    }

    /// Adds the context and kubeconfig to each kubectl or Helm call, so that a pasted fix cannot land on another cluster.
    fn aimed(&self, command: &str) -> String {
        let mut aimed = String::new();
        let mut starts_command = true;
        for word in command.split_inclusive(' ') {
            aimed.push_str(word);
            let program =
                word.trim_end().rsplit('(').next().filter(|program| starts_command || program.len() + 1 < word.len());
            let context_flag = match program {
                Some("kubectl" | "oc" | "flux" | "istioctl" | "cmctl") => Some("--context"),
                Some("helm") => Some("--kube-context"),
                _ => None,
            };
            if let Some(flag) = context_flag {
                aimed.extend(self.kubeconfig.map(|_| "--kubeconfig={{kube_config}} "));
                aimed.extend(self.context.into_iter().flat_map(|_| [flag, "={{kube_context}} "]));
            }
            starts_command =
                word.trim_end().ends_with(['|', '&', ';']) || matches!(word.trim_end(), "xargs" | "do" | "-n1" | "-r");
        }
        aimed
    }
}

fn matches(pattern: &Pattern, value: &str) -> bool {
    pattern.is_match(value)
}
