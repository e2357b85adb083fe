//! Inputs just past each limit: the report says so, counts stay exact, and a fault that comes later is still found.

use std::io::Write;

use logtriage::Report;
use serde_json::{Value, json};

use crate::support::{BUILT_IN, CORRUPT, LAGGING, Sandbox, error_at, ids, info_at, input, pick, scan, scan_with};

const LATER_FAULT: &str = "\nflag provided but not defined: -later\n";

/// A distinct word without digits, which templates would mask.
fn word(number: usize) -> String {
    (0..4).map(|place| char::from(b'a' + (number / 26_usize.pow(place) % 26) as u8)).collect()
}

fn each(count: usize, text: impl Fn(String) -> String) -> String {
    (0..count).map(word).map(text).collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn gaps(report: &Report) -> String {
    let incomplete = report.coverage.skipped.iter().filter(|skipped| skipped.incomplete);
    incomplete.map(|skipped| format!("{}\n", skipped.reason)).collect()
}

#[track_caller]
fn assert_later_fault_is_whole(report: &Report) {
    let later = report.incidents.iter().find(|incident| incident.summary.contains("-later")).expect("the later fault");
    assert_eq!((later.count, later.evidence.len(), later.subjects_at_least), (1, 1, false));
}

#[track_caller]
fn scan_before_a_fault(text: impl Into<Vec<u8>>) -> Report {
    let report = scan([text.into(), LATER_FAULT.into()].concat());
    assert_later_fault_is_whole(&report);
    report
}

#[test]
fn a_huge_line_is_cut() {
    let report = scan_before_a_fault("x".repeat(20 << 20));
    assert!(gaps(&report).contains("only the first 1 MiB of 1 long line"));
    assert_eq!(report.coverage.lines, 2);
}

#[test]
fn distinct_errors_are_all_counted() {
    let report = scan_before_a_fault(each(5000, |word| format!("ERROR {word} {word} {word} is odd\n")));
    let listed: u64 = report.unexplained.iter().map(|unexplained| unexplained.count).sum();
    assert!(report.coverage.unexplained_more > 0);
    assert_eq!(listed + report.coverage.unexplained_more, 5000);
}

#[test]
fn subjects_past_the_limit_are_an_at_least() {
    let log = each(8100, |word| format!("[pod/{word}/app] {CORRUPT}\n"));
    let (_, report) = Sandbox::with_ledger().report(&[], log + LATER_FAULT);
    assert_later_fault_is_whole(&report);
    let flood = report.incidents.iter().find(|incident| incident.id == "ledger-corrupt").unwrap();
    assert_eq!((flood.count, flood.subjects.len(), flood.subjects_at_least), (8100, 20, true));
}

#[test]
fn a_flood_of_incidents_hides_neither_its_newest_nor_a_milder_fault() {
    let flood = each(8100, |word| format!("ledger {word} is locked by another writer\n"));
    let (_, report) = Sandbox::with_ledger().report(&[], format!("{LAGGING}\n{flood}"));
    assert_eq!((report.incidents.len(), report.hidden), (500, 0));
    assert!(ids(&report).contains(&"ledger-lagging"));
    assert!(report.incidents.iter().any(|incident| incident.summary.contains(&word(8099))));

    let listed: u64 = report.incidents.iter().map(|incident| incident.count).sum();
    assert!(gaps(&report).contains(&format!("more with {} hits", 8101 - listed)), "{}", gaps(&report));
    let folded = report.incidents.iter().find(|incident| incident.subjects_at_least).unwrap();
    assert!(!folded.values.contains_key("ledger"), "thousands of hits are blamed on one: {}", folded.summary);
}

#[test]
fn folded_pods_are_not_blamed_on_an_unrelated_line() {
    let rows = each(8100, |word| format!("{word}   0/1     CrashLoopBackOff   9          3h\n"));
    let report = scan_before_a_fault(format!("NAME   READY   STATUS             RESTARTS   AGE\n{rows}"));
    assert!(report.incidents.iter().any(|incident| incident.subjects_at_least));
    assert!(report.incidents.iter().all(|incident| incident.symptoms.is_empty()));
}

/// Three hours of a kubelet's log, in which 9,000 pods take turns to crash.
fn crashes_in_turn() -> String {
    let crash = |number: u32| {
        let error = "back-off 5m0s restarting failed container=app";
        let suffix = word(number as usize % 9000);
        let suffix =
            "aeiouy".chars().zip(["2", "4", "5", "6", "7", "8"]).fold(suffix, |s, (from, to)| s.replace(from, to));
        error_at(number, &format!(r#""Error syncing pod, skipping" err="{error}" pod="shop/web-6d5f7c9b8d-x{suffix}""#))
    };
    (0..11_000).map(crash).collect()
}

fn refused(number: u32) -> String {
    format!("dial tcp 10.0.{}.{}:5432: connect: connection refused", number >> 8, number & 255)
}

#[test]
fn a_storm_past_the_limit_is_still_seen_from_its_start() {
    let report = scan((0..27_000).map(|number| error_at(number / 3, &refused(number % 9000))).collect::<String>());
    let [storm] = &report.incidents[..] else { panic!("{:?}", ids(&report)) };
    assert_eq!((storm.count, storm.subjects_at_least, storm.is_open()), (27_000, true, true));
    assert_eq!(storm.first_seen, report.coverage.first_seen);
}

#[test]
fn a_storm_past_the_limit_that_ended_is_not_the_start_of_a_later_fault() {
    let storm = (0..9000).map(|number| error_at(number / 30, &refused(number)));
    let log = storm.chain((300..4000).map(info_at)).chain((4000..4100).map(|second| error_at(second, &refused(9001))));
    let report = scan(log.collect::<String>());
    let open = report.incidents.iter().find(|incident| incident.is_open()).unwrap();
    assert!(open.first_seen.unwrap().to_string().contains("11:06:40"), "{:?}", open.first_seen);
}

#[test]
fn a_storm_past_the_limit_is_not_kept_open_by_a_like_fault_beside_it() {
    let storm = |second: u32| (30 * second..30 * (second + 1)).map(move |number| error_at(second, &refused(number)));
    let cache = |second| error_at(second, "dial tcp 10.9.0.1:6379: connect: connection refused");
    let line = |second: u32| if second.is_multiple_of(20) { cache(second) } else { info_at(second) };
    let log = (0..4000).flat_map(|second| storm(second).filter(move |_| second < 300).chain([line(second)]));
    let report = scan(log.collect::<String>());
    let states: Vec<_> = report.incidents.iter().map(|incident| (incident.count, incident.is_open())).collect();
    assert_eq!(states, [(200, true), (9000, false)]);
}

#[test]
fn folded_pods_are_not_blamed_on_the_trouble_of_whoever_logged_about_them() {
    let full = |second| error_at(second, "write /var/log/audit.log: no space left on device");
    let nameless = error_at(11_000, "back-off 5m0s restarting failed container=app");
    let log = full(0) + &crashes_in_turn() + &nameless + &full(11_000);
    let report = scan_with(&BUILT_IN, vec![input("kubelet.log", log)]);
    let crashes = report.incidents.iter().find(|incident| incident.id == "container-crash-loop").unwrap();
    assert_eq!((crashes.count, crashes.subjects_at_least), (11_000, true));
}

#[test]
fn objects_share_one_budget_across_files() {
    let table = |file: &str| {
        let rows = each(10_000, |word| format!("{file}{word:x<236}   1/1     Running   0          3h\n"));
        input(file, format!("{:240}READY   STATUS    RESTARTS   AGE\n{rows}", "NAME"))
    };
    let failing = "NAME   READY   STATUS             RESTARTS   AGE\nweb    0/1     CrashLoopBackOff   9          3h\n";
    let report = scan_with(&BUILT_IN, vec![table("a"), table("b"), table("c"), input("d", failing)]);
    assert!(gaps(&report).contains("matched, but not compared"));
    assert_eq!(ids(&report), ["container-crash-loop"]);
}

fn object(kind: &str, name: &str, app: &str, spec: Value, status: Value) -> Value {
    let metadata = json!({"name": name, "namespace": "shop", "resourceVersion": "1", "labels": {"app": app}});
    json!({"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec, "status": status})
}

fn ready() -> Value {
    json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]})
}

fn web_pod(name: &str, app: &str) -> Value {
    let container = json!({"name": "web", "ports": [{"containerPort": 80}]});
    object("Pod", name, app, json!({"nodeName": name, "containers": [container]}), ready())
}

fn service(app: &str, target: u16) -> Value {
    object(
        "Service",
        app,
        app,
        json!({"selector": {"app": app}, "ports": [{"port": 80, "targetPort": target}]}),
        json!({}),
    )
}

fn listing(items: impl Iterator<Item = Value>) -> String {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items.collect::<Vec<_>>()});
    format!("$ kubectl get nodes,pods,services -A -o json\n{list:#}")
}

fn scan_list(items: impl Iterator<Item = Value>) -> Report {
    scan(listing(items))
}

#[test]
fn thousands_of_services_are_all_compared_with_their_pods() {
    let apps = (0..3000).map(|number| (word(number), if number % 300 == 0 { 81 } else { 80 }));
    let report = scan_list(apps.flat_map(|(app, target)| [web_pod(&app, &app), service(&app, target)]));
    assert_eq!(gaps(&report), "");
    assert_eq!(ids(&report), ["service-target-port-mismatch"; 10]);
}

#[test]
fn a_service_before_more_workloads_than_are_known_is_not_blamed() {
    for (pods, target, incidents, is_incomplete) in [(32, 81, 1, false), (33, 81, 0, true), (33, 80, 0, false)] {
        let report = scan_list((0..pods).map(|number| web_pod(&word(number), "web")).chain([service("web", target)]));
        assert_eq!(report.incidents.len(), incidents);
        let gap = "Service web may be faulty, but has over 32 workloads to compare with\n";
        assert_eq!(gaps(&report), if is_incomplete { gap } else { "" });
    }
}

#[test]
fn a_crowded_service_leaves_other_namespaces_an_all_clear() {
    let list = listing((0..33).map(|number| web_pod(&word(number), "web")).chain([service("web", 81)]));
    assert_eq!(["shop", "other"].map(|namespace| Sandbox::new().report(&["-n", namespace], list.clone()).0), [3, 0]);
}

#[test]
fn finished_pods_do_not_crowd_out_what_runs_behind_a_service() {
    let finished = |number| {
        let spec = json!({"containers": [{"name": "migrate"}]});
        object("Pod", &word(number), "web", spec, json!({"phase": "Succeeded"}))
    };
    let report = scan_list((0..40).map(finished).chain([web_pod("web", "web"), service("web", 81)]));
    assert_eq!(ids(&report), ["service-target-port-mismatch"]);
}

#[test]
fn thousands_of_namespaces_with_the_same_names_are_an_all_clear() {
    let tenants = (0..3000).flat_map(|number| {
        [web_pod("web", "web"), service("web", 80), service("unused", 80)].map(|mut object| {
            object["metadata"]["namespace"] = word(number).into();
            object
        })
    });
    let report = scan_list(tenants);
    assert_eq!((gaps(&report), ids(&report)), (String::new(), vec![]));
}

#[test]
fn leftover_services_and_unused_addresses_in_a_large_namespace_are_an_all_clear() {
    let unused =
        ["jaeger", "statsd", "otel"].map(|host| json!({"name": "EXPORT_URL", "value": format!("http://{host}:9")}));
    let previews = (1000..3500).flat_map(|number| {
        let app = format!("preview-{number}");
        let mut pod = web_pod(&app, &app);
        pod["spec"]["containers"][0]["env"] = json!(unused);
        (number % 5 > 0).then_some(pod).into_iter().chain([service(&app, 80)])
    });
    let report = scan_list(previews);
    assert_eq!((gaps(&report), ids(&report)), (String::new(), vec![]));
}

#[test]
fn comparing_too_many_objects_stops_with_a_gap_and_hides_no_other_fault() {
    let rule = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}});
    let affinity = json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [rule]}});
    let waiting = json!({"containers": [{"name": "web"}], "affinity": affinity});
    let status = json!({"phase": "Pending", "conditions": [{"type": "PodScheduled", "status": "False"}]});
    let full_nodes = (0..1100).map(word).flat_map(|name| {
        let pending = object("Pod", &format!("next{name}"), "next", waiting.clone(), status.clone());
        [object("Node", &name, "", json!({}), ready()), web_pod(&name, "web"), pending]
    });
    let report = scan_list(full_nodes.chain([web_pod("cart", "cart"), service("cart", 81)]));
    assert!(gaps(&report).contains("too many objects to compare; from Pod next"), "{}", gaps(&report));
    for id in ["pod-anti-affinity-conflict", "service-target-port-mismatch"] {
        assert!(ids(&report).contains(&id), "{id}");
    }
}

#[test]
fn one_comparison_that_is_too_long_is_given_up() {
    let declared: Vec<_> = (0..1000).map(|port| json!({"name": word(port), "containerPort": port + 1})).collect();
    let exposed: Vec<_> = (0..1000).map(|port| json!({"port": port + 1, "targetPort": word(port)})).collect();
    let pod = object("Pod", "web", "web", json!({"containers": [{"name": "web", "ports": declared}]}), ready());
    let service = object("Service", "web", "web", json!({"selector": {"app": "web"}, "ports": exposed}), json!({}));
    let report = scan_list([pod, service].into_iter());
    assert!(gaps(&report).contains("from Service web on"), "{}", gaps(&report));
    assert_eq!(ids(&report), [""; 0]);
}

#[test]
fn deep_json_is_refused() {
    scan_before_a_fault(format!("{}1{}", "{\"a\":".repeat(100_000), "}".repeat(100_000)));
    let report = scan_before_a_fault(format!("{{\"apiVersion\":\"v1\",\"metadata\":{}", "[".repeat(1_000_000)));
    assert!(gaps(&report).contains("nested more than 100 deep"));
}

#[test]
fn yaml_aliases_expand_only_a_little() {
    let pod = |levels: usize| {
        let level = |n: usize| format!("  a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(", "));
        let spec: String = (1..=levels).map(level).collect();
        format!("items:\n- apiVersion: v1\n  kind: Pod\n  metadata:\n    name: web\n  a0: &a0 x\n{spec}kind: List")
    };
    assert_eq!(gaps(&scan(pod(2))), "");
    for levels in [5, 11] {
        assert!(gaps(&scan_before_a_fault(pod(levels))).contains("limits on depth, aliases"));
    }
}

#[test]
fn many_layers_of_gzip_leave_other_inputs_alone() {
    let layers = (0..40).fold(b"text\n".to_vec(), |bytes, _| gzip(&bytes));
    let report = scan_with(&BUILT_IN, vec![input("a.gz", layers), input("b.log", LATER_FAULT)]);
    assert!(gaps(&report).contains("nested over 12"));
    assert_later_fault_is_whole(&report);
}

#[test]
fn a_cut_archive_of_tiny_files_is_read_up_to_the_cut() {
    let mut archive = tar::Builder::new(Vec::new());
    let logs = (0..2000).map(|number| format!("line {number}\n")).chain([LATER_FAULT.into(), "cut\n".repeat(1000)]);
    for (number, log) in logs.enumerate() {
        let mut header = tar::Header::new_gnu();
        header.set_size(log.len() as u64);
        archive.append_data(&mut header, format!("{number}.log"), log.as_bytes()).unwrap();
    }
    let bytes = archive.into_inner().unwrap();
    let report = scan(&bytes[..bytes.len() - 3000]);
    assert!(gaps(&report).contains("cut short"));
    assert_eq!(report.coverage.files, 2002);
    assert_later_fault_is_whole(&report);
}

#[test]
fn random_bytes_are_binary_alone_and_harmless_within_a_log() {
    let noise: Vec<u8> = (0..200_000).map(|draw| pick(1, draw, 256) as u8).collect();
    assert!(gaps(&scan(noise.clone())).contains("binary"));
    assert_eq!(scan_before_a_fault(["started\n".repeat(10_000).into_bytes(), noise].concat()).incidents.len(), 1);
}

#[test]
fn thousands_of_commands_give_one_report_at_any_thread_count() {
    let transcript = each(3000, |word| format!("$ kubectl logs {word}\nERROR this is odd\n")) + LATER_FAULT;
    let [alone, together] = ["1", "4"].map(|threads| Sandbox::new().report(&["-j", threads], &*transcript).1);
    assert_later_fault_is_whole(&together);
    assert_eq!(together.unexplained[0].count, 3000);
    assert_eq!(serde_json::to_value(alone).unwrap(), serde_json::to_value(together).unwrap());
}

#[test]
fn a_huge_regex_is_refused_by_name() {
    for (pattern, cause) in [
        ("a".repeat(5000), "longer than 4096"),
        ("huge ((a{99}){99}){99}".into(), "size limit"),
        ("huge ((a{ 99}){ 99}){ 99}".into(), "size limit"),
        (format!("huge (?iu:{})", r"\w".repeat(1000)), "size limit"),
    ] {
        let sandbox = Sandbox::new();
        let fields = "id = 'huge'\ntitle = 'Huge'\nsummary = 'Huge'\nsteps = [{ text = 'Look.' }]";
        sandbox.write("huge.toml", format!("format = 1\n[[signature]]\n{fields}\nmatch = ['{pattern}']\n"));
        let run = sandbox.run(&["--signatures", "huge.toml"], "text\n");
        assert!(run.code == 2 && run.stderr.contains("huge.toml") && run.stderr.contains(cause), "{run:?}");
    }
}
