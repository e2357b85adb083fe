//! What the files in `samples/` give.

use logtriage::{Input, Report, Status};

use crate::support::*;

const LEADING_INCIDENTS: &[(&str, &str)] = &[
    ("kube-apiserver.log", "apiservice-unavailable"),
    ("etcd-outage-recovered.log", "etcd-unreachable"),
    ("go-panic.log", "go-panic"),
    ("helm-node-port.txt", "service-nodeport-on-clusterip"),
    ("helm-resource-version.txt", "manifest-pins-resource-version"),
    ("image-pull.txt", "image-pull-failed"),
    ("ingress-errors.log", "upstream-requests-failing"),
    ("job-immutable.txt", "job-template-immutable"),
    ("lab-claim-too-large", "claim-larger-than-volume"),
    ("lab-controller-rbac", "rbac-workload-controller-forbidden"),
    ("lab-etcd-quota", "etcd-database-full"),
    ("lab-limit-range", "limit-range-violated"),
    ("lab-node-lost", "node-stopped-reporting"),
    ("lab-pod-security", "pod-security-rejected"),
    ("lab-scheduler-stopped", "pod-ignored-by-scheduler"),
    ("lab-service-account-missing", "pod-service-account-missing"),
    ("lab-webhook-down", "webhook-call-failed"),
    ("oom-kill.txt", "container-oom-killed"),
    ("python-traceback.log", "code-module-missing"),
    ("service-wrong-port", "service-target-port-mismatch"),
    ("unknown-flag.txt", "unknown-flag"),
    ("watch-goaway.txt", "aggregated-watch-cut"),
];

fn report(name: &str) -> Report {
    scan_with(&BUILT_IN, vec![Input::Path(sample_path(name))])
}

#[test]
fn each_sample_leads_with_its_cause() {
    for (name, id) in LEADING_INCIDENTS {
        assert_eq!(ids(&report(name)).first(), Some(id), "{name}");
    }
}

#[test]
fn every_sample_is_read_whole_and_only_healthy_ones_are_quiet() {
    for name in sample_names() {
        let report = report(&name);
        assert!(report.coverage.is_complete(), "{name}");
        assert_eq!(report.incidents.is_empty(), name.contains("healthy"), "{name}");
    }
}

#[test]
fn known_noise_is_harmless_rather_than_unexplained() {
    let report = report("healthy.log");
    assert_eq!((report.harmless.len(), report.unexplained.len()), (2, 0));
}

#[test]
fn an_outage_that_passed_is_recovered_with_its_duration() {
    let incidents = report("etcd-outage-recovered.log").incidents;
    let outcomes: Vec<_> = incidents.iter().map(|incident| (incident.status, incident.duration_seconds)).collect();
    assert_eq!(outcomes, [(Status::Recovered, Some(41))]);
}

#[test]
fn text_reports_match_their_snapshots() {
    let sandbox = Sandbox::new();
    for name in [
        "watch-goaway.txt",
        "unknown-flag.txt",
        "kube-apiserver.log",
        "job-immutable.txt",
        "helm-node-port.txt",
        "helm-resource-version.txt",
    ] {
        sandbox.write(name, sample(name));
        let run = sandbox.run(&[name], "");
        assert_eq!((run.code, run.stderr.as_str()), (1, ""), "{name}");
        insta::assert_snapshot!(name.split('.').next().unwrap(), run.stdout);
    }
}
