use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::cluster::{Cluster, Health, Inventory};
use crate::model::{Age, Level, ObjectRef, Record, RecordKind};

/// Everything that a reader gave, as one line each.
#[derive(Default)]
pub(crate) struct Transcript {
    pub lines: Vec<String>,
    records: Vec<Record>,
    inventory: Inventory,
}

impl Transcript {
    pub fn cluster(&self) -> Cluster {
        Cluster::new(&self.inventory)
    }
}

impl Sink for Transcript {
    fn record(&mut self, record: &Record) {
        let about = record
            .object
            .as_ref()
            .map_or(String::new(), |id| format!("{} {}/{}", id.kind, id.namespace.as_deref().unwrap_or("?"), id.name));
        let container = record.origin.container.as_ref().map_or(String::new(), |name| format!(":{name}"));
        self.lines.push(format!("[{about}{container}] {}", record.text));
        self.records.push(record.clone());
    }

    fn inventory(&mut self) -> &mut Inventory {
        &mut self.inventory
    }

    fn incomplete(&mut self, reason: &str) {
        self.lines.push(format!("incomplete: {reason}"));
    }
}

impl Output for Transcript {
    fn plain(&mut self, line: TextLine<'_>) {
        if !line.text.trim().is_empty() {
            self.lines.push(format!("plain: {}", line.text));
        }
    }
}

fn read_source(source: u32, text: &str) -> Transcript {
    let (mut reader, mut out, mut command) = (KubectlReader::default(), Transcript::default(), None);
    for (line, text) in (1..).zip(text.lines()) {
        match Command::parse(text).filter(|_| !text.starts_with(' ')) {
            Some(next) => {
                reader.finish(&mut out);
                command = Some(next);
            }
            None => {
                reader.offer(TextLine { text, at: Location { source, line }, time: None }, command.as_ref(), &mut out);
            }
        }
    }
    reader.finish(&mut out);
    out
}

pub(crate) fn read(text: &str) -> Transcript {
    read_source(0, text)
}

fn pod(name: &str) -> ObjectRef {
    ObjectRef::new("Pod", Some("shop"), name)
}

const DESCRIPTION: &str = "\
Name:             web-6d4cf56db6-x2x9k
Namespace:        shop
Node:             n1/10.0.0.4
Labels:           app=web
                  tier=front
Status:           Running
Controlled By:    ReplicaSet/web-6d4cf56db6
Containers:
  proxy:
    Image:          proxy:2
    State:          Running
    Ready:          True
  app:
    Image:  web:1.4
    Command:
      sh
      -c
      echo Error: connection refused

      exec web
    State:          Waiting
      Reason:       CrashLoopBackOff
    Last State:     Terminated
      Reason:       OOMKilled
      Exit Code:    137
      Finished:     Sat, 01 Mar 2025 11:00:00 +0100
    Ready:          False
    Limits:
      memory:  128Mi
    Environment:
      PASSWORD:  hunter2
Conditions:
  Type              Status
  Ready             False
  PodScheduled      True
Events:
  Type     Reason   Age                From     Message
  ----     ------   ----               ----     -------
  Warning  BackOff  9s (x41 over 10m)  kubelet  Back-off restarting failed container
error: the next command failed
";

const LIST: &str = "\
apiVersion: v1
items:
- metadata:
    annotations:
      note: |
        status: broken
    name: web-1
    namespace: shop
    uid: a
  spec:
    containers:
    - args:
      - |
        echo connection refused
      name: app
  status:
    conditions:
    - message: '0/3 nodes are available: 3 Insufficient
        cpu.'
      reason: Unschedulable
      status: \"False\"
      type: PodScheduled
    phase: Pending
kind: PodList
";

const JSON: &str = r#"{
  "kind": "EventList",
  "apiVersion": "v1",
  "items": [
    {
      "metadata": {"name": "a", "managedFields": [{"x": "]}\""}]},
      "involvedObject": {"kind": "Pod", "namespace": "shop", "name": "web-1", "fieldPath": "spec.containers{app}"},
      "type": "Warning", "reason": "Failed", "count": 3,
      "message": "no such \"image\""
    },
    {
      "involvedObject": {"kind": "Node", "name": "n1"},
      "type": "Normal", "reason": "NodeReady",
      "message": "ready"
    }
  ]
}"#;

#[test]
fn a_description_reads_the_same_without_its_indentation() {
    let flat: Vec<String> =
        DESCRIPTION.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for text in [DESCRIPTION, &flat.join("\n")] {
        let out = read(text);
        assert_eq!(
            out.lines,
            [
                "[Pod shop/web-6d4cf56db6-x2x9k] pod status: CrashLoopBackOff",
                "[Pod shop/web-6d4cf56db6-x2x9k:app] container waiting: CrashLoopBackOff",
                "[Pod shop/web-6d4cf56db6-x2x9k:app] container last terminated: OOMKilled\texitCode=137",
                "[Pod shop/web-6d4cf56db6-x2x9k] condition Pod Ready=False",
                "[Pod shop/web-6d4cf56db6-x2x9k] BackOff: Back-off restarting failed container",
                "plain: error: the next command failed",
            ]
        );
        let last = &out.records[2];
        assert_eq!((last.kind, last.time.map(|time| time.seconds)), (RecordKind::LastState, Some(1_740_823_200)));
        assert_eq!((out.records[4].age, out.records[4].repeats), (Some(Age { first: 600, last: 9 }), 41));
        let id = pod("web-6d4cf56db6-x2x9k");
        let details = out.cluster().pod_details(&id, None);
        assert_eq!([details.container, details.memory_limit, details.node].map(Option::unwrap), ["app", "128Mi", "n1"]);
        assert_eq!(out.cluster().workload_of(&id), ObjectRef::new("Deployment", Some("shop"), "web"));
        assert!(!format!("{:?}", out.inventory).contains("hunter2"));
    }
}

#[test]
fn events_are_read_in_every_layout() {
    for row in [
        "shop  5m  Warning  Failed  pod/web-1  no such image",
        "shop 5m Warning Failed Pod/web-1 no such image",
        "shop\t5m (x3 over 9m)\tWarning\tFailed\tPod/web-1\tno such image",
        "shop  5m  Warning  Failed  pod/web-1    kubelet, n1  no such image  9m  3  web-1.17a2b3c4d5e6f708",
        "shop  5m  9m  3  web-1.17a2b3c4d5e6f708  Pod  Warning  Failed  kubelet, n1  no such image",
        "$ kubectl -n shop describe po web-1\n  9m  5m  3  {kubelet n1}  Warning  Failed  no such image",
        "$ kubectl -n shop describe po/web-1\nWarning Failed 5m kubelet no such image",
        "NAMESPACE  POD    REASON  MESSAGE\nshop       web-1  Failed  no such image",
    ] {
        assert_eq!(read(row).lines, ["[Pod shop/web-1] Failed: no such image"], "{row}");
    }
}

#[test]
fn an_event_takes_its_continuation_but_not_the_prose_after_it() {
    let out = read(
        "  Warning  FailedMount  9s  kubelet  mount failed: exit status 32\nMounting command: mount\nOutput: access denied\n  \
         Normal  Scheduled  1m  default-scheduler  Successfully assigned shop/web-1 to n1\nWhat does this mean?",
    );
    assert_eq!(
        out.lines,
        [
            "[Pod shop/web-1] FailedMount: mount failed: exit status 32\nMounting command: mount\nOutput: access denied",
            "[Pod shop/web-1] Scheduled: Successfully assigned shop/web-1 to n1",
            "plain: What does this mean?",
        ]
    );
    assert_eq!((out.records[0].origin.node.as_deref(), out.records[1].level), (Some("n1"), Some(Level::Info)));
}

#[test]
fn tables_give_only_bad_states() {
    let out = read(
        "web-1 0/1 Running 0 5m\nweb-2 1/1 Running 2 (3m ago) 5m\nn1 NotReady <none> 4d v1.31.2\n\
         $ flux get helmreleases -n shop\nNAME\tREADY\tMESSAGE\ndb\tFalse\tinstall retries exhausted\nweb\tTrue\tinstalled\n\
         $ helm history db\nREVISION\tUPDATED\tSTATUS\tCHART\tAPP VERSION\tDESCRIPTION\n\
         1\tSat Mar  1 10:00:00 2025\tfailed\tdb-1\t\tInstall failed\n2\tSat Mar  1 10:05:00 2025\tpending-upgrade\tdb-2\t\tPreparing upgrade",
    );
    assert_eq!(
        out.lines,
        [
            "[Pod ?/web-1] pod status: NotReady",
            "[Node ?/n1] condition Node Ready=False",
            "[HelmRelease shop/db] condition HelmRelease Ready=False: install retries exhausted",
            "[] helm release: pending-upgrade: Preparing upgrade\trevision=2",
        ]
    );
    assert_eq!(out.cluster().pod_details(&pod("web-2"), None).restarted_ago, Some(180));
}

#[test]
fn a_custom_resource_gives_its_status_and_not_its_spec() {
    let out = read(
        "Name:  db\nKind:  HelmRelease\nSpec:\n  Script:  a\nError: in a script\n  Type:  x\nStatus:\n  Conditions:\n    \
         Message:  install failed:\n\nno chart\n    Reason:  InstallFailed\n    Status:  False\n    Type:  Ready\nEvents:  <none>",
    );
    assert_eq!(
        out.lines,
        ["[HelmRelease ?/db] condition HelmRelease Ready=False: InstallFailed: install failed:\nno chart"]
    );
}

#[test]
fn lists_are_read_item_by_item() {
    let scheduling = "[Pod shop/web-1] condition Pod PodScheduled=False: Unschedulable: 0/3 nodes are available: 3 Insufficient cpu.";
    assert_eq!(read(LIST).lines, ["[Pod shop/web-1] pod status: Pending", scheduling]);
    let events = ["[Pod shop/web-1:app] Failed: no such \"image\"", "[Node ?/n1] NodeReady: ready"];
    assert_eq!(read(JSON).lines, events);
    assert_eq!(read(&JSON.replace('\n', "")).lines, events);
    assert_eq!(read(JSON).records[1].at.line, 11);
}

#[test]
fn a_cut_document_gives_what_it_holds() {
    let (cut, _) = JSON.split_once("ready\"").unwrap();
    assert_eq!(
        read(cut).lines[1..],
        ["[Node ?/n1] NodeReady", "incomplete: the list that starts at line 1 is cut short"]
    );
    let (cut, _) = LIST.split_once("        cpu.").unwrap();
    assert_eq!(read(cut).cluster().health(&pod("web-2")), Health::Unknown);
    assert_eq!(read(cut).lines, ["[Pod shop/web-1] status Pod: 0/3 nodes are available: 3 Insufficient"]);
}

#[test]
fn only_a_whole_list_shows_that_a_pod_is_gone() {
    let table =
        "NAME  READY  STATUS   RESTARTS  AGE\na-0   1/1    Running  0         5m\nb-0   1/1    Running  0         5m";
    let health = |text: &str| read(text).cluster().health(&pod("web-2"));
    assert_eq!(health(LIST), Health::Gone);
    assert_eq!(health(&LIST.replace("PodList", "List")), Health::Unknown);
    assert_eq!(health(&format!("$ kubectl -n shop get pods\n{table}")), Health::Gone);
    for command in [
        "$ kubectl -n shop get pods -l app=a\n",
        "$ kubectl -n shop get pods | head\n",
        "$ kubectl -n ops get pods\n",
        "",
    ] {
        assert_eq!(health(&format!("{command}{table}")), Health::Unknown, "{command}");
    }
    assert_eq!(health(&format!("$ kubectl -n shop get pods\n{table}\n...")), Health::Unknown);
}

#[test]
fn an_old_dump_has_go_names_and_its_kind_only_in_a_link() {
    let list = |items: &str| format!("{{\n\"selfLink\": \"/api/v1/namespaces/shop/pods\",\n\"Items\": [{items}]\n}}");
    let item = r#"{"name":"web-1","namespace":"shop","uid":"a","Spec":{"NodeName":"n1"},"Status":{"Phase":"Pending"}}"#;
    let out = read(&list(item));
    assert_eq!(out.lines, ["[Pod shop/web-1] pod status: Pending"]);
    assert_eq!(out.cluster().pods_on("n1"), [pod("web-1")]);
    let empty = read(&list("")).cluster();
    assert_eq!(empty.health(&pod("web-1")), Health::Gone);
    assert!(empty.is_snapshot(Some("shop")) && empty.is_snapshot(None) && !empty.is_snapshot(Some("ops")));
}

#[test]
fn a_debug_container_that_has_ended_is_no_trouble() {
    let text = "Name: web-1\nNamespace: shop\nStatus: Running\nContainers:\n  app:\n    State: Running\n    Ready: True\n\
        Ephemeral Containers:\n  debugger:\n    State: Terminated\n      Exit Code: 130\n    Ready: False";
    assert_eq!((read(text).lines.len(), read(text).cluster().health(&pod("web-1"))), (0, Health::Ready));
    assert_eq!(read(&text.replace("Ephemeral", "Init")).cluster().health(&pod("web-1")), Health::NotReady);
}

#[test]
fn the_runtimes_table_shows_which_pods_are_up() {
    let cluster = read(
        "CONTAINER       IMAGE           CREATED              STATE     NAME    ATTEMPT   POD ID          POD\n\
         1f0c9a7be2d41   77aa01c3d9e5f   5 seconds ago        Running   app     7         90be1d2c3a4f5   flaky\n\
         2e1d8b6cf3c52   77aa01c3d9e5f   About a minute ago   Exited    app     6         81cf2e3d4b5a6   down\n\
         3d2e7c5da4b63   77aa01c3d9e5f   8 minutes ago        Running   app     1         72da3f4e5c6b7   up\n\
         4c3f6d4eb5a74   77aa01c3d9e5f   9 minutes ago        Exited    app     0         72da3f4e5c6b7   up\n\
         5b4a5e3fc6985   77aa01c3d9e5f   9 minutes ago        Exited    setup   0         72da3f4e5c6b7   up",
    )
    .cluster();
    assert_eq!(
        ["flaky", "down", "up"].map(|name| cluster.health(&pod(name))),
        [Health::Unknown, Health::NotReady, Health::Ready]
    );
}

#[test]
fn an_event_counts_its_repeats_in_either_api() {
    for (counts, repeats) in [
        (r#""count":4"#, 4),
        (r#""deprecatedCount":5"#, 5),
        (r#""count":1,"series":{"count":6}"#, 6),
        (r#""count":null"#, 1),
    ] {
        let event = format!(
            r#"{{"apiVersion":"v1","metadata":{{}},"regarding":{{"kind":"Pod","name":"a"}},"reason":"Failed",{counts}}}"#
        );
        assert_eq!(read(&event).records[0].repeats, repeats, "{counts}");
    }
}

#[test]
fn a_failed_custom_resource_gives_its_phase_and_condition() {
    let out = read(
        "apiVersion: operators.coreos.com/v1alpha1\nkind: InstallPlan\nmetadata:\n  name: a\nstatus:\n  conditions:\n  \
         - {type: Installed, status: 'False', reason: InstallComponentFailed}\n  message: no such role\n  phase: Failed",
    );
    let texts: Vec<_> = out.records.iter().map(|record| &record.text).collect();
    assert_eq!(
        texts,
        ["status InstallPlan: Failed: no such role", "condition InstallPlan Installed=False: InstallComponentFailed"]
    );
}

#[test]
fn secrets_and_manifests_are_swallowed() {
    for text in [
        "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\nstringData:\n  password: connection refused",
        "apiVersion: v1\nkind: Config\nusers:\n- name: a\n  user:\n    token: abc\ncontexts: []",
        "groups:\n- name: a\n  rules:\n  - alert: OOMKilled\n    expr: up == 0",
        "apiVersion: apps/v1\nkind: Deployment\nspec:\n  {{- if .Values.oomKilled }}\n  replicas: [",
        "{\n\"apiVersion\": \"v1\",\n\"kind\": \"ConfigMap\",\n\"data\": {\n\"a\": \"panic: x\"\n}\n}",
        "Name:         a\nNamespace:    shop\n\nData\n====\na:\n----\npanic: x\n\nName: b\nerror: y\n\nEvents:  <none>",
    ] {
        assert_eq!(read(text).lines, [""; 0], "{text}");
    }
}

#[test]
fn other_text_goes_back_in_order() {
    for text in [
        "{\n  \"error\": {\n    \"message\": \"denied\"\n  }\n}\nafter",
        "{\n\"kind\": \"Status\",\n\"apiVersion\": \"v1\",\n\"message\": \"forbidden\"\n}",
        r#"{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"a","metadata":{}}"#,
        "status:\n  error: disk full\npanic: x",
        "Name: web\ncannot open the database",
        "Warning Failed to connect\nWarning: ignoring it\nstep 1/3 Failed with an error",
        "NAME SHORTNAMES KIND\npods po Pod",
    ] {
        let expected: Vec<String> = text.lines().map(|line| format!("plain: {line}")).collect();
        assert_eq!(read(text).lines, expected, "{text}");
    }
}

#[test]
fn limits_are_reported() {
    let list = |item: &str| format!("apiVersion: v1\nitems:\n- {item}\nkind: List");
    let large = "x".repeat(17 << 20);
    let aliases = format!("a: &a [x]\n  b: [{}]", "*a,".repeat(500));
    for (text, cause) in [
        (list(&format!("a: {large}")), "larger than 16 MiB"),
        (format!("{{\"apiVersion\":\"v1\",\"metadata\":\"{large}\"}}"), "larger than 16 MiB"),
        (format!("Name: web\nNamespace: shop\nLabels: a={large}"), "larger than 16 MiB"),
        (list(&aliases), "limits on depth, aliases"),
        (format!("{{\"apiVersion\":\"v1\",\"metadata\":{}", "[".repeat(500)), "nested more than"),
    ] {
        assert!(read(&text).lines.iter().any(|line| line.starts_with("incomplete") && line.contains(cause)), "{cause}");
    }
}

#[test]
fn an_application_that_manages_thousands_of_objects_is_read() {
    let managed = r#"{"kind":"Service","name":"web","health":{"status":"Healthy"}},"#.repeat(9000);
    let condition = r#""conditions":[{"type":"SyncError","message":"no route"}]"#;
    let json = format!(
        r#"{{"apiVersion":"v1","kind":"Application","metadata":{{"name":"all"}},"status":{{"resources":[{managed}{{}}],{condition}}}}}"#
    );
    let yaml = format!(
        "apiVersion: v1\nkind: Application\nmetadata:\n  name: all\nstatus:\n  resources:\n{}  conditions:\n  - type: SyncError\n    message: no route",
        "  - health:\n      status: Healthy\n    name: web\n".repeat(9000)
    );
    for text in [json, yaml] {
        let lines = read(&text).lines;
        assert!(
            matches!(&lines[..], [only] if only.starts_with("[Application ?/all]") && only.contains("no route")),
            "{lines:?}"
        );
    }
}

#[test]
fn sources_that_disagree_give_the_same_cluster_in_any_order() {
    let texts = [DESCRIPTION, "web-6d4cf56db6-x2x9k 2/2 Running 9 5m 10.1.0.4 n2"];
    let merged = |order: [usize; 2]| {
        let mut facts = Inventory::default();
        (0..).zip(order).for_each(|(source, index)| facts.merge(read_source(source, texts[index]).inventory));
        let facts = Cluster::new(&facts);
        let id = pod("web-6d4cf56db6-x2x9k");
        (facts.health(&id), facts.pod_details(&id, None), facts.answering_at("10.1.0.4", None))
    };
    assert_eq!(merged([0, 1]), merged([1, 0]));
    assert_eq!((merged([0, 1]).0, &*merged([0, 1]).2[0].name), (Health::NotReady, "web"));
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// Lines of every format are cut, shifted and mixed. The reader must survive, and let go of the input afterwards.
    #[test]
    fn mangled_output_does_not_hide_the_next_command(picks in prop::collection::vec((0..200_usize, 0..90_usize, 0..9_usize), 1..40)) {
        let tables = "NAME  READY  STATUS  MESSAGE  AGE\né  True  a  é b  5m\nREVISION STATUS CHART\n1 failed é";
        let pool: Vec<&str> = [DESCRIPTION, LIST, JSON, tables].iter().flat_map(|text| text.lines()).collect();
        let mangle = |&(pick, keep, skip): &(usize, usize, usize)| {
            let kept: String = pool[pick % pool.len()].chars().skip(skip.saturating_sub(5)).take(keep + 8).collect();
            if skip == 0 { kept.replacen(' ', "é", 1) } else { kept }
        };
        let text = picks.iter().map(mangle).collect::<Vec<_>>().join("\n");
        let out = read(&format!("{text}\n$ kubectl logs web-1\npanic: last"));
        crate::checks::run(&out.cluster(), &[]);
        prop_assert_eq!(out.lines.last().map(String::as_str), Some("plain: panic: last"));
    }
}
