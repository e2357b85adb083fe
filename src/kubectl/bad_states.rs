//! Applies `signatures/bad-states.toml`, which explains each list.

use std::sync::LazyLock;

use serde::Deserialize;

use super::condition::Condition;

pub(super) static STATES: LazyLock<BadStates> = LazyLock::new(|| {
    toml::from_str(include_str!("../../signatures/bad-states.toml")).expect("the tests parse this built-in file")
});

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BadStates {
    bad_when_true: Vec<String>,
    bad_when_false: Vec<String>,
    pub readiness: Vec<String>,
    ignored_types: Vec<String>,
    harmless_reasons: Vec<String>,
    bad_reasons_when_true: Vec<String>,
    failure_words: Vec<String>,
    bad_phases: Vec<String>,
    ready_phases: Vec<String>,
    complaints: Vec<String>,
    good_phases: Vec<String>,
    pauses: Vec<String>,
    progress: Vec<String>,
}

fn lists(phases: &[String], phase: &str) -> bool {
    phases.iter().any(|known| known.eq_ignore_ascii_case(phase))
}

impl BadStates {
    pub fn is_bad(&self, Condition { name, status, reason, .. }: &Condition) -> bool {
        let ends_with = |endings: &[String]| endings.iter().any(|ending| name.ends_with(ending));
        if self.ignored_types.contains(name) || self.harmless_reasons.contains(reason) {
            return false;
        }
        // `NotReady` is bad when True, and `NoErrors` when False.
        let mut negations = ["Not", "No"].into_iter().filter_map(|negation| name.strip_prefix(negation));
        if negations.any(|rest| rest.starts_with(char::is_uppercase)) {
            let negates_good = ends_with(&self.bad_when_false);
            return if negates_good { status == "True" } else { ends_with(&self.bad_when_true) && status == "False" };
        }
        if ends_with(&self.bad_when_true) || self.bad_reasons_when_true.contains(reason) {
            return status == "True";
        }
        let has_failed = || self.failure_words.iter().any(|word| reason.contains(word)) && !reason.starts_with("No");
        match &**status {
            "False" => ends_with(&self.bad_when_false) || has_failed(),
            "Unknown" => self.readiness.contains(name) || has_failed(),
            _ => false,
        }
    }

    pub fn is_bad_phase(&self, kind: &str, phase: &str) -> bool {
        self.bad_phases.iter().any(|bad| {
            let (only, bad) = bad.split_once('/').unwrap_or((kind, bad));
            only == kind && bad.eq_ignore_ascii_case(phase)
        })
    }

    pub fn is_ready_phase(&self, phase: &str) -> bool {
        lists(&self.ready_phases, phase)
    }

    pub fn is_good_phase(&self, phase: &str) -> bool {
        lists(&self.good_phases, phase)
    }

    pub fn is_pause(&self, word: &str) -> bool {
        lists(&self.pauses, word)
    }

    pub fn is_progress(&self, word: &str) -> bool {
        lists(&self.progress, word)
    }

    pub fn is_complaint(&self, message: &str) -> bool {
        let message = message.to_ascii_lowercase();
        self.complaints.iter().any(|word| message.contains(word))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_condition_is_judged_by_its_type_and_reason() {
        let is_bad = |name: &str, status: &str, reason: &str| {
            Condition { name: name.into(), status: status.into(), reason: reason.into(), ..Condition::default() }
                .is_bad()
        };
        assert!(
            is_bad("Installed", "False", "") && is_bad("DiskPressure", "True", "") && is_bad("Ready", "Unknown", "")
        );
        assert!(
            is_bad("Progressing", "False", "ProgressDeadlineExceeded") && !is_bad("Progressing", "False", "NoErrors")
        );
        assert!(!is_bad("NotReady", "False", "") && !is_bad("Ready", "False", "PodCompleted"));
        assert!(is_bad("NotReady", "True", "") && is_bad("NoErrors", "False", "") && !is_bad("NoErrors", "True", ""));
        assert!(is_bad("NodeDegraded", "True", "") && !is_bad("NotAvailable", "False", ""));
    }

    #[test]
    fn a_phase_may_be_bad_for_one_kind_only() {
        assert!(
            STATES.is_bad_phase("InstallPlan", "failed") && STATES.is_bad_phase("PersistentVolumeClaim", "Pending")
        );
        assert!(!STATES.is_bad_phase("InstallPlan", "Pending"));
    }
}
