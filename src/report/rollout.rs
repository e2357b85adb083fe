//! Words a rollout, with its secrets masked, and the steps that undo it.

use super::Builder;
use super::remediation::Advisor;
use crate::cluster::rollout::{Content, Difference, ReleaseRevision, Setting, Upgrade};
use crate::diagnose::{Change, Tie};
use crate::matching::Values;
use crate::model::report::{FieldChange, Rollout, RolloutKind, Step, Subject};
use crate::redact::settings;

const MOST_ROLLOUTS: usize = 100;
const MOST_UNDONE: usize = 5;
const MOST_CHANGES: usize = 30;
/// In characters.
const LONGEST_VALUE: usize = 200;
const RELEASE_LOSS: &str = "objects and settings that later revisions added, volume claims included";

impl Builder<'_> {
    pub(super) fn recent_rollouts(&self) -> Vec<Rollout> {
        let recent = self.changes.recent();
        recent[recent.len().saturating_sub(MOST_ROLLOUTS)..].iter().map(|&change| self.rollout(change, None)).collect()
    }

    pub(super) fn rollout(&self, change: Change<'_>, tie: Option<Tie>) -> Rollout {
        let mut worded = change.upgrade.map(|upgrade| self.upgrade(upgrade)).unwrap_or_default();
        if let Some(rollout) = change.rollout {
            let (workload, differences) = (&rollout.workload, rollout.differences());
            let changes = differences.iter().take(MOST_CHANGES).map(|difference| self.field_change(difference));
            worded = Rollout {
                workload: self.subject_named(&workload.kind, workload.namespace.as_deref(), &workload.name),
                kind: match rollout.is_rollback {
                    true => RolloutKind::Rollback,
                    false if rollout.is_restart() => RolloutKind::Restart,
                    false => RolloutKind::Update,
                },
                revision: rollout.number(),
                previous_revision: rollout.previous().and_then(|previous| previous.revision.number),
                change_count: differences.len() as u64 + worded.change_count,
                changes: changes.chain(worded.changes).collect(),
                cause: rollout.cause().map(|cause| shortened(&self.words([cause]).concat(), 0)),
                managed_by: rollout
                    .git_ops()
                    .or(rollout.release().map(|_| "Helm"))
                    .map(str::to_owned)
                    .or(worded.managed_by),
                old_pods_ready: rollout.old_pods_ready(),
                ..Rollout::default()
            };
        }
        Rollout { time: change.began().time, age_seconds: change.began().age, because: tie.map(because), ..worded }
    }

    fn upgrade(&self, Upgrade { namespace, name, current, previous }: Upgrade<'_>) -> Rollout {
        let versions = |it: &ReleaseRevision| [it.chart.clone(), it.app_version.clone()];
        let pairs = previous.into_iter().flat_map(|previous| versions(previous).into_iter().zip(versions(current)));
        let changes: Vec<_> = (["chart", "app version"].into_iter().zip(pairs))
            .filter(|(_, (old, new))| old.is_some() && new.is_some() && old != new)
            .map(|(field, (old, new))| {
                let [old, new] = [old, new].map(|version| version.map(|version| self.redact(&version)));
                FieldChange { container: None, field: field.to_owned(), old, new }
            })
            .collect();
        Rollout {
            workload: self.subject_named("Release", namespace, name.unwrap_or("(unnamed)")),
            kind: if current.description.starts_with("Rollback") { RolloutKind::Rollback } else { RolloutKind::Update },
            revision: Some(current.number),
            previous_revision: previous.map(|previous| previous.number),
            change_count: changes.len() as u64,
            changes,
            cause: Some(shortened(&self.redact(&current.description), 0)).filter(|cause| !cause.is_empty()),
            managed_by: Some("Helm".to_owned()),
            ..Rollout::default()
        }
    }

    fn subject_named(&self, kind: &str, namespace: Option<&str>, name: &str) -> Subject {
        Subject {
            kind: kind.to_owned(),
            namespace: namespace.map(|namespace| self.redact(namespace)),
            name: self.presentation.redactor.value(&kind.to_lowercase(), name).into_owned(),
        }
    }

    /// Values are compared as they are and masked afterwards, so a changed secret shows as changed.
    fn field_change(&self, difference: &Difference<'_>) -> FieldChange {
        let &Difference { container, field, old, new } = difference;
        let is_same_but_for_order = old.zip(new).is_some_and(|(old, new)| {
            old.words().all(|word| new.words().any(|it| it == word))
                && new.words().all(|word| old.words().any(|it| it == word))
        });
        let shown = |own: Option<Setting<'_>>, other: Option<Setting<'_>>| {
            self.differing(field, own?, other.filter(|_| !is_same_but_for_order))
        };
        let (old, new) = (shown(old, new), shown(new, old));
        let shared = old.as_ref().zip(new.as_ref()).filter(|(old, new)| old != new);
        let shared = shared.map_or(0, |(old, new)| old.chars().zip(new.chars()).take_while(|(a, b)| a == b).count());
        FieldChange {
            container: (!container.is_empty()).then(|| self.redact(container)),
            field: self.redact(field),
            old: old.map(|text| shortened(&text, shared)),
            new: new.map(|text| shortened(&text, shared)),
        }
    }

    /// The masked words of `own` that `other` lacks, each after the flag that it is the value of.
    fn differing(&self, field: &str, own: Setting<'_>, other: Option<Setting<'_>>) -> Option<String> {
        let redactor = self.presentation.redactor;
        let words: Vec<_> = own.words().collect();
        match own.content {
            Content::Name => Some(redactor.value("image", &words.join(" ")).into_owned()),
            Content::Setting => {
                let (name, value) =
                    (field.split_once(' ').map_or(field, |(_, name)| name), self.redact(&words.concat()));
                Some(if redactor.mask_secrets { settings::mask(name, &value) } else { value })
            }
            Content::Words => {
                let is_shared = |word: &str| other.is_some_and(|other| other.words().any(|it| it == word));
                let is_value = |at: usize| words.get(at).is_some_and(|word| !word.starts_with('-') && !is_shared(word));
                let is_flag = |word: &str| word.starts_with('-') && !word.contains('=');
                let masked = self.words(words.iter().copied()).into_iter().enumerate();
                let kept = masked.filter(|&(at, _)| !is_shared(words[at]) || (is_flag(words[at]) && is_value(at + 1)));
                kept.map(|(_, word)| word).reduce(|text, word| text + " " + &word)
            }
        }
    }

    fn words<'w>(&self, words: impl IntoIterator<Item = &'w str>) -> Vec<String> {
        let (redactor, words) = (self.presentation.redactor, words.into_iter());
        match redactor.mask_secrets {
            true => settings::mask_arguments(redactor, &words.map(str::to_owned).collect::<Vec<_>>()),
            false => words.map(|word| self.redact(word)).collect(),
        }
    }

    /// Puts the way back first among an incident's steps.
    pub(super) fn add_undo(&self, ties: &[(Change<'_>, Tie)], advisor: &Advisor<'_>, steps: &mut Vec<Step>) {
        let mut undo = Vec::new();
        for step in ties.iter().take(MOST_UNDONE).flat_map(|&(change, _)| self.undo_steps(change, advisor)) {
            undo.extend((!undo.contains(&step)).then_some(step));
        }
        // The first step for a database may be to back it up.
        let holds_data = ties.iter().filter_map(|(change, _)| change.rollout).any(|it| it.workload.is("StatefulSet"));
        let place = usize::from(holds_data).min(steps.len());
        steps.splice(place..place, undo);
    }

    /// The way back, by whatever deployed it.
    fn undo_steps(&self, change: Change<'_>, advisor: &Advisor<'_>) -> Vec<Step> {
        let (rollout, worded) = (change.rollout, self.rollout(change, None));
        let workload = &worded.workload;
        let marked = rollout.and_then(|rollout| rollout.release());
        let release = marked.map(|(name, _)| &**name).or(change.upgrade.and_then(|upgrade| upgrade.name));
        let home =
            marked.and_then(|(_, namespace)| namespace.as_deref()).or(change.upgrade.and_then(|it| it.namespace));
        let step = |text: String, command: &str, revision: Option<u64>| {
            let mut row = Values::default();
            row.add_some(
                "namespace",
                home.filter(|_| command.starts_with("helm")).map(|it| self.redact(it)).as_deref(),
            );
            row.add_some("namespace", workload.namespace.as_deref());
            row.add_some("namespace", advisor.rows.first().and_then(|row| row.get("namespace")));
            row.add("owner", &format!("{}/{}", workload.kind.to_lowercase(), workload.name));
            row.add_some("release", release.map(|name| self.redact(name)).as_deref());
            row.add_some("revision", revision.map(|number| number.to_string()).as_deref());
            let pod = advisor.rows.iter().find_map(|row| row.get("pod").filter(|pod| pod.starts_with(&workload.name)));
            row.add_some("pod", pod);
            let command = (!command.is_empty()).then(|| advisor.command(command, &row));
            Step { text, command, ..Step::default() }
        };
        let destructive = |step: Step, loss: &str| Step { destructive: true, destroys: Some(loss.to_owned()), ..step };
        let history = |text: &str| step(text.to_owned(), "helm -n {{namespace}} history {{release}}", None);
        let roll_back = |text: String, revision| {
            destructive(step(text, "helm -n {{namespace}} rollback {{release}} {{revision}}", revision), RELEASE_LOSS)
        };

        if worded.kind == RolloutKind::Restart {
            let text = "A restart leaves nothing to undo. Look for what changed since the old pods started: a ConfigMap, a \
                        Secret, the image behind the tag, or a dependency. Do not delete old pods that still serve.";
            return vec![step(text.to_owned(), "", None)];
        }
        let number = worded.previous_revision;
        let previous = number.map_or("the revision before".to_owned(), |number| format!("revision {number}"));
        let git_ops = rollout.and_then(|rollout| rollout.git_ops());
        let helm_number = change.upgrade.and_then(|upgrade| upgrade.previous).map(|previous| previous.number);
        let mut steps = Vec::new();
        match (git_ops, rollout, helm_number) {
            (None, _, Some(number)) => {
                steps.push(roll_back(format!("Go back to revision {number} of the Helm release."), helm_number))
            }
            (_, None, _) => {
                steps.push(history("Find the last revision of the Helm release that worked."));
                steps.push(roll_back("Go back to it.".to_owned(), None));
            }
            (Some(tool), ..) => {
                let text = format!(
                    "Revert the change in Git, back to {previous}. {tool} manages this workload, and would overwrite a rollback made in the cluster."
                );
                steps.push(step(text, "", None));
            }
            (None, Some(rollout), None) => {
                let is_implied = number.is_none() && rollout.previous_is_last();
                let mut text = format!("Go back to {previous}.");
                if number.is_none() && !is_implied {
                    let find = "Find the last revision that worked.".to_owned();
                    steps.push(step(find, "kubectl -n {{namespace}} rollout history {{owner}}", None));
                    text = "Go back to it.".to_owned();
                }
                if rollout.is_rollback && worded.old_pods_ready <= Some(0) {
                    text += " It was left for an older template, so find out why first.";
                }
                let flag = if is_implied { "" } else { " --to-revision={{revision}}" };
                text += " A changed ConfigMap, Secret or database schema is not undone.";
                steps.push(step(text, &("kubectl -n {{namespace}} rollout undo {{owner}}".to_owned() + flag), number));
                if release.is_some() {
                    steps.push(history(
                        "If a Helm upgrade made the change, Helm still has it. Find the release's last good revision.",
                    ));
                    steps.push(roll_back("Roll the release back to it.".to_owned(), None));
                }
            }
        }
        if workload.kind == "StatefulSet"
            && rollout.is_some_and(|it| it.current.ready() < Some(it.current.pods.len() as u64))
        {
            let text = "A StatefulSet does not replace a pod that never became Ready, so then delete that pod. Its claims stay.";
            let delete = step(text.to_owned(), "kubectl -n {{namespace}} delete pod {{pod}}", None);
            steps.push(destructive(delete, "the broken pod, its logs and its emptyDir data"));
        }
        steps
    }
}

fn because(tie: Tie) -> String {
    match tie {
        Tie::OnlyNewPods => "only the new pods are affected".to_owned(),
        Tie::Follows(..60) => "the trouble shows within a minute of it".to_owned(),
        Tie::Follows(seconds) => format!("the trouble shows within {} minutes of it", seconds / 60 + 1),
        Tie::SetValue => "it set the value that the incident is about".to_owned(),
        Tie::NewPods => "the failing pods came with it".to_owned(),
        Tie::Unfinished => "it did not finish".to_owned(),
    }
}

/// On one line, and starting shortly before the character at `from` if it is too long to give whole.
fn shortened(text: &str, from: usize) -> String {
    const LEAD_IN: usize = 20;
    let length = text.chars().count();
    let start = if length > LONGEST_VALUE { from.saturating_sub(LEAD_IN) } else { 0 };
    let part: String = text.chars().skip(start).take(LONGEST_VALUE).collect();
    let ellipsis = |is_cut| if is_cut { "…" } else { "" };
    [ellipsis(start > 0), &part.replace(['\n', '\t'], " "), ellipsis(start + LONGEST_VALUE < length)].concat()
}
