//! Properties of links: what must, and must not, change a diagnosis.

use std::fs;

use logtriage::{Input, Report, Signatures};

use crate::support::*;

fn load(toml: &str) -> Signatures {
    let sandbox = Sandbox::new();
    sandbox.write("own.toml", toml);
    Signatures::load(&[sandbox.path("own.toml")]).unwrap()
}

fn all_ids(report: &Report) -> Vec<&str> {
    let symptoms = report.incidents.iter().flat_map(|incident| &incident.symptoms);
    ids(report).into_iter().chain(symptoms.map(|symptom| symptom.id.as_str())).collect()
}

#[test]
fn the_order_of_files_changes_nothing() {
    for name in sample_names().into_iter().filter(|name| sample_path(name).is_dir()) {
        let files = walkdir::WalkDir::new(sample_path(&name)).sort_by_file_name().into_iter().map(Result::unwrap);
        let mut files: Vec<_> = files.filter(|file| file.path().is_file()).map(|file| file.into_path()).collect();
        // Paths are sorted before they are read; readers are not.
        let scan_in_order = |files: &[std::path::PathBuf]| {
            let inputs = files.iter().map(|file| input(file.to_str().unwrap(), fs::read(file).unwrap()));
            let report = scan_with(&BUILT_IN, inputs.collect());
            (ids(&report).join(" "), diagnosis(&report))
        };
        let expected = scan_in_order(&files);
        files.reverse();
        for seed in 0..3 {
            assert_eq!(scan_in_order(&files), expected, "{files:?}");
            (1..files.len()).for_each(|at| files.swap(at, pick(seed, at, at + 1)));
        }
    }
}

#[test]
fn healthy_lines_change_no_diagnosis() {
    let healthy = sample("healthy.log");
    let noise: Vec<_> = healthy.lines().collect();
    for (name, text) in single_file_samples().filter(|(name, _)| name != "healthy.log") {
        let expected = diagnosis(&scan(&*text));
        let beside = scan_with(&BUILT_IN, vec![input("a.log", &*text), input("b.log", &*healthy)]);
        assert_eq!(diagnosis(&beside), expected, "{name} beside a healthy log");
        for seed in 0..4 {
            let mut mixed = String::new();
            for (at, line) in text.lines().enumerate() {
                // Only between records: a line in the middle of a table or a trace would end it.
                let starts_record = at == 0 || ["$ ", "E0", "W0", "I0", "2026"].iter().any(|it| line.starts_with(it));
                for draw in 0..pick(seed, at, 4) * usize::from(starts_record) {
                    mixed.extend([noise[pick(seed, 1000 * at + draw, noise.len())], "\n"]);
                }
                mixed.extend([line, "\n"]);
            }
            assert_eq!(diagnosis(&scan(&*mixed)), expected, "{mixed}");
        }
    }
}

#[test]
fn without_its_lines_a_cause_is_gone_and_its_symptoms_stand_alone() {
    for (name, words, symptom) in [
        ("unknown-flag.txt", "flag provided", Some("container-crash-loop")),
        ("oom-kill.txt", "OOMKilled", Some("container-crash-loop")),
        ("image-pull.txt", "Failed to pull", Some("image-pull-back-off")),
        ("kube-apiserver.log", "i/o timeout", None),
        ("watch-goaway.txt", "GOAWAY", None),
        ("etcd-outage-recovered.log", ":2379", None),
        ("job-immutable.txt", "immutable", None),
        ("python-traceback.log", "No module", None),
    ] {
        let text = sample(name);
        let cause = scan(&*text).incidents.remove(0).id;
        let report = scan(text.split_inclusive('\n').filter(|line| !line.contains(words)).collect::<String>());
        let left = all_ids(&report);
        assert!(!left.contains(&cause.as_str()) && symptom.is_none_or(|id| left.contains(&id)), "{name}: {left:?}");
    }
}

#[test]
fn two_unrelated_samples_give_both_incidents() {
    let samples: Vec<_> = single_file_samples().map(|(name, _)| name).collect();
    let scan_files = |names: &[&String]| {
        let report = scan_with(&BUILT_IN, names.iter().map(|name| Input::Path(sample_path(name))).collect());
        report.incidents.into_iter().map(|incident| (incident.id, incident.count)).collect::<Vec<_>>()
    };
    let alone: Vec<_> = samples.iter().map(|name| scan_files(&[name])).collect();
    for (second, first) in (0..samples.len()).flat_map(|second| (0..second).map(move |first| (second, first))) {
        let (mut together, mut expected) =
            (scan_files(&[&samples[first], &samples[second]]), [&alone[first][..], &alone[second]].concat());
        together.sort();
        expected.sort();
        assert_eq!(together, expected, "{} and {}", samples[first], samples[second]);
    }
}

#[test]
fn cycles_in_declared_links_lose_no_incident() {
    const GEARS: usize = 4;
    for seed in 0..12 {
        // Every gear causes another, or itself, so there is always a cycle.
        let gear = |at: usize| {
            let causes = [pick(seed, at, GEARS), pick(seed, GEARS + at, GEARS)].map(|other| format!("gear-{other}"));
            format!(
                "[[signature]]\nid = 'gear-{at}'\ntitle = 'A gear is stuck'\nsummary = 'It is stuck'\n\
                 match = ['gear number {at} has seized up']\ncauses = {causes:?}\n"
            )
        };
        let signatures = load(&format!("format = 1\n{}", (0..GEARS).map(gear).collect::<String>()));
        let hit = |at: usize| error_at((at as u32) * (seed as u32 % 2), &format!("gear number {at} has seized up"));
        let report = scan_with(&signatures, vec![input("-", (0..GEARS).map(hit).collect::<String>())]);
        let mut found = all_ids(&report);
        found.sort_unstable();
        assert_eq!(found, ["gear-0", "gear-1", "gear-2", "gear-3"], "seed {seed}");
    }
}

#[test]
fn a_link_needs_a_declaration_and_something_shared_not_just_the_same_second() {
    let signatures = load(LEDGER);
    let outcome = |pod: &str, message: &str| {
        let log = from_pod("ledger-7d4b9c8f6-x2k4p", &error_at(0, LOCKED)) + &from_pod(pod, &error_at(0, message));
        diagnosis(&scan_with(&signatures, vec![input("-", log)]))
    };
    assert_eq!(outcome("ledger-7d4b9c8f6-q7tzn", REJECTED), ["ledger-locked/- x1 > ledger-payment-rejected x1"]);
    assert_eq!(outcome("search-5c6f8d7b9-q7tzn", REJECTED), ["ledger-locked/- x1", "ledger-payment-rejected/- x1"]);
    assert_eq!(outcome("ledger-7d4b9c8f6-x2k4p", LAGGING), ["ledger-lagging/- x1", "ledger-locked/- x1"]);
}

#[test]
fn two_hundred_pods_are_one_incident() {
    let letters: Vec<_> = "bcdfghjklmnpqrstvwxz".chars().collect();
    let pod = |at: usize| format!("checkout-7c9d8b6f54-x2k{}{}", letters[at / 20], letters[at % 20]);
    let log: String = (0..200).map(|at| from_pod(&pod(at), "flag provided but not defined: -metrics-path")).collect();
    let report = scan(log);
    assert_eq!(diagnosis(&report), ["unknown-flag/- x200"]);
    let incident = &report.incidents[0];
    assert_eq!((incident.pod_count, incident.subject_count, incident.subjects[0].name.as_str()), (200, 1, "checkout"));
}
