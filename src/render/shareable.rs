//! Takes the paths of the user's own machine out of a report that other people will read.

use crate::model::report::{Evidence, Incident, Report};

/// The flag that every suggested call of kubectl or Helm carries if the user chose a kubeconfig.
const KUBECONFIG_FLAG: &str = " --kubeconfig=";

pub(super) fn report(mut report: Report) -> Report {
    report.incidents.iter_mut().chain(&mut report.notes).chain(report.gone.iter_mut().flatten()).for_each(incident);
    report.unexplained.iter_mut().for_each(|unexplained| evidence(&mut unexplained.example));
    for skipped in &mut report.coverage.skipped {
        skipped.source = source(&skipped.source, None).to_owned();
        skipped.reason = skipped.reason.split_inclusive(' ').map(|word| source(word, None)).collect();
    }
    report
}

fn incident(incident: &mut Incident) {
    let of_symptoms = incident.symptoms.iter_mut().filter_map(|symptom| symptom.evidence.as_mut());
    incident.evidence.iter_mut().chain(of_symptoms).for_each(evidence);
    for command in incident.remediation.iter_mut().filter_map(|step| step.command.as_mut()) {
        *command = without_kubeconfig(command);
    }
}

fn evidence(evidence: &mut Evidence) {
    evidence.source = source(&evidence.source, evidence.pod.as_deref()).to_owned();
}

/// A path outside the working directory is cut to the file's name, or to the folder of the pod whose log it is.
fn source<'a>(name: &'a str, pod: Option<&str>) -> &'a str {
    let is_outside = name.starts_with(['/', '\\']) || name.starts_with("..") || name.get(1..3) == Some(":\\");
    // Every machine has the same `/var/log`, and a path in it says whose log it is.
    if !is_outside || name.starts_with("/var/log/") {
        return name;
    }
    // What follows a `!` is a member of an archive.
    let file = name.split('!').next().unwrap_or(name).trim_end_matches(['/', '\\']);
    let is_pods = |folder: &str| pod.is_some_and(|pod| folder.split('_').any(|part| part == pod));
    let mut start = 0;
    for folder in file.split_inclusive(['/', '\\']) {
        match folder.strip_suffix(['/', '\\']) {
            Some(name) if !is_pods(name) => start += folder.len(),
            _ => break,
        }
    }
    &name[start..]
}

/// The flag stays, as a placeholder: without it, a context called `default` could name another of the reader's clusters.
fn without_kubeconfig(command: &str) -> String {
    let mut parts = command.split(KUBECONFIG_FLAG);
    let mut shared = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        shared.extend([KUBECONFIG_FLAG, "<kubeconfig>", after_shell_word(part)]);
    }
    shared
}

fn after_shell_word(text: &str) -> &str {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let end = text.find(|c: char| {
        is_quoted ^= c == '\'' && !is_escaped;
        is_escaped = c == '\\' && !is_quoted;
        c.is_whitespace() && !is_quoted
    });
    &text[end.unwrap_or(text.len())..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_keeps_only_what_means_something_on_another_machine() {
        for (name, shared) in [
            ("/home/ana/Downloads/app.log", "app.log"),
            ("../../ana/app.log", "app.log"),
            (r"C:\Users\ana\app.log", "app.log"),
            ("/tmp/x1/prod.tar.gz!nodes/a/kubelet.log", "prod.tar.gz!nodes/a/kubelet.log"),
            ("/home/ana/prod/pods/web-0/app/current.log", "web-0/app/current.log"),
            ("/home/ana/prod/", "prod/"),
            ("/var/log/syslog", "/var/log/syslog"),
            ("prod/nodes/a.log", "prod/nodes/a.log"),
        ] {
            assert_eq!(source(name, Some("web-0")), shared);
        }
    }

    #[test]
    fn each_kubeconfig_becomes_a_placeholder_however_it_is_quoted() {
        assert_eq!(
            without_kubeconfig(r"kubectl --kubeconfig=/a/b get po | helm --kubeconfig='/ana'\''s files/b' list"),
            "kubectl --kubeconfig=<kubeconfig> get po | helm --kubeconfig=<kubeconfig> list"
        );
    }
}
