use super::{Cluster, Health};
use crate::kubectl::tests::read;
use crate::model::ObjectRef;
use crate::model::object::COMPONENT;

pub(crate) const READY: &str = "status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}";
pub(crate) const UNREADY: &str = "status: {phase: Running, conditions: [{type: Ready, status: 'False'}]}";

/// Each item is `Kind name` and then the rest of the object in YAML's flow style. It may open with `metadata` entries
/// in round brackets. All are in the namespace `shop`, and `command` lists them.
pub(crate) fn listed_by(command: &str, items: &[&str]) -> Cluster {
    let item = |item: &&str| {
        let [kind, name, rest] = item.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{item}") };
        let (metadata, rest) = rest.strip_prefix('(').and_then(|rest| rest.split_once(") ")).unwrap_or(("", rest));
        format!(
            "- {{apiVersion: v1, kind: {kind}, metadata: {{name: {name}, namespace: shop, uid: a, {metadata}}}, {rest}}}\n"
        )
    };
    let out =
        read(&format!("{command}\napiVersion: v1\nitems:\n{}kind: List", items.iter().map(item).collect::<String>()));
    assert!(!out.lines.iter().any(|line| line.starts_with("incomplete")), "{items:?}");
    out.cluster()
}

pub(crate) fn cluster(items: &[&str]) -> Cluster {
    listed_by("$ kubectl -n shop get all -o yaml", items)
}

fn id(text: &str) -> ObjectRef {
    let (kind, name) = text.split_once('/').unwrap();
    ObjectRef::new(kind, Some("shop").filter(|_| kind != COMPONENT), name)
}

fn shop() -> Cluster {
    let owner = |name| format!("ownerReferences: [{{kind: StatefulSet, name: {name}}}]");
    let calls = "containers: [{name: web, env: [{name: DB_HOST, value: store}, {name: MAIL_HOST, value: mail}]}]";
    let claim = "volumes: [{persistentVolumeClaim: {claimName: data}}]";
    cluster(&[
        &format!("Pod web-0 ({}) spec: {{nodeName: n1, {calls}}}, {READY}", owner("web")),
        &format!(
            "Pod db-0 ({}, labels: {{app: db}}) spec: {{nodeName: n2, containers: [], {claim}}}, {UNREADY}",
            owner("db")
        ),
        &format!("Pod db-1 ({}, labels: {{app: db}}) spec: {{nodeName: n3, containers: []}}, {READY}", owner("db")),
        &format!("Pod mail-0 ({}) spec: {{nodeName: n3, containers: []}}, {READY}", owner("mail")),
        &format!("Pod etcd-n1 spec: {{nodeName: n1, containers: []}}, {READY}"),
        "Service store spec: {selector: {app: db}}",
        "Service mail spec: {selector: {app: post}}",
        "Service alias spec: {type: ExternalName, externalName: store.shop.svc.cluster.local}",
        "PersistentVolumeClaim data spec: {volumeName: disk}",
    ])
}

#[test]
fn callers_pods_and_counts_come_from_the_graph() {
    let cluster = shop();
    for called in ["Pod/db-0", "StatefulSet/db", "Service/store"] {
        assert_eq!(cluster.callers_of(&id(called)), [id("StatefulSet/web")]);
    }
    assert_eq!(cluster.pods_on("n3"), [id("Pod/db-1"), id("Pod/mail-0")]);
    assert_eq!(cluster.pods_ready(&id("StatefulSet/db")), Some((1, 2)));
    assert_eq!((cluster.counts()["Pod"], cluster.counts()["Service"]), (5, 3));
    assert_eq!(
        ["Component/etcd", "Component/kubelet"].map(|name| cluster.health(&id(name))),
        [Health::Ready, Health::Unknown]
    );
}

#[test]
fn a_host_name_means_one_service() {
    let cluster = shop();
    let service =
        |host| cluster.service_at(host, Some("shop")).map(|id| format!("{}/{}", id.namespace.unwrap(), id.name));
    for host in ["store", "store.shop", "store.shop.svc.cluster.local.", "db-0.store", "db-0.store.shop.svc"] {
        assert_eq!(service(host).as_deref(), Some("shop/store"), "{host}");
    }
    assert_eq!(service("redis.cache").as_deref(), Some("cache/redis"));
    for host in ["localhost", "10.0.0.4", "::1", "example.com", "store.shop.example.com", ""] {
        assert_eq!(service(host), None, "{host}");
    }
}

#[test]
fn all_in_a_namespace_that_is_not_listed_is_gone() {
    let cluster = cluster(&["Namespace shop status: {phase: Active}"]);
    let health = |namespace| cluster.health(&ObjectRef::new("Service", Some(namespace), "hook"));
    assert_eq!([health("shop"), health("trial")], [Health::Unknown, Health::Gone]);
}

#[test]
fn each_container_has_its_own_health_and_a_pod_the_time_of_its_last_change() {
    let cluster = cluster(&[
        "Pod web spec: {containers: []}, status: {phase: Running, \
         conditions: [{type: Ready, status: 'False', lastTransitionTime: '2026-03-01T10:00:00Z'}], \
         initContainerStatuses: [{name: setup, state: {terminated: {exitCode: 0}}}], \
         containerStatuses: [{name: app, ready: false}, {name: proxy, ready: true}]}",
        "Bucket logs status: {conditions: [{type: Available, status: 'True', lastTransitionTime: '2026-03-01T10:00:09Z'}]}",
    ]);
    let (web, bucket) = (id("Pod/web"), id("Bucket/logs"));
    let health = ["setup", "app", "proxy", "other"].map(|name| cluster.container_health(&web, name));
    assert_eq!(health, [Health::Finished, Health::NotReady, Health::Ready, Health::Unknown]);
    assert_eq!(cluster.ready_since(&bucket).unwrap().seconds - cluster.unhealthy_since(&web).unwrap().seconds, 9);
    assert_eq!((cluster.ready_since(&web), cluster.unhealthy_since(&bucket)), (None, None));
}

#[test]
fn a_failed_run_is_finished_once_a_later_one_succeeds() {
    let job = |name: &str, outcome: &str, hour: u8| {
        format!(
            "Job {name} (creationTimestamp: '2026-03-01T0{hour}:00:00Z') status: {{conditions: [{{type: {outcome}, status: 'True'}}]}}"
        )
    };
    let pod = "Pod try (ownerReferences: [{kind: Job, name: mail-29000060}]) status: {phase: Failed}";
    let runs =
        [job("mail-29000000", "Failed", 1), job("mail-29000060", "Complete", 2), job("mail-29000120", "Failed", 3)];
    let cluster = cluster(&[&runs[0], &runs[1], &runs[2], pod]);
    let health = ["Pod/try", "Job/mail-29000000", "Job/mail-29000120"].map(|name| cluster.health(&id(name)));
    assert_eq!(health, [Health::Finished, Health::Finished, Health::NotReady]);

    let table =
        read("migrate-x2x9k 0/1 Error 0 9m\nmigrate-b7k2p 0/1 Completed 0 8m\nmigrate-q4w5z 0/1 Error 0 7m").cluster();
    assert_eq!(
        ["Pod/migrate-x2x9k", "Pod/migrate-q4w5z"].map(|name| table.health(&id(name))),
        [Health::Finished, Health::NotReady]
    );
}

#[test]
fn a_route_leads_from_its_host_to_its_services_and_their_callers() {
    let cluster = cluster(&[
        "Pod web spec: {containers: [{name: web, env: [{name: API_URL, value: 'https://api.example.com/v1'}]}]}",
        "HTTPRoute api spec: {hostnames: [api.example.com], rules: [{backendRefs: [{name: store}]}]}",
        "Service store spec: {selector: {app: db}}",
        "Pod db (labels: {app: db}) spec: {containers: []}",
        "EndpointSlice store-1 (labels: {kubernetes.io/service-name: store}) endpoints: [{addresses: [10.244.0.9]}]",
    ]);
    assert_eq!(cluster.answering_at("api.example.com", None), ["HTTPRoute/api", "Pod/db", "Service/store"].map(id));
    assert_eq!(cluster.answering_at("10.244.0.9", None), ["Pod/db", "Service/store"].map(id));
    assert_eq!(cluster.callers_of(&id("Pod/db")), [id("Pod/web")]);
}

#[test]
fn a_described_route_keeps_its_own_name_and_each_backend() {
    let cluster = read(
        "Name:         api\nNamespace:    shop\nAPI Version:  gateway.networking.k8s.io/v1\nKind:         HTTPRoute\n\
         Spec:\n  Hostnames:\n    api.example.com\n  Rules:\n    Backend Refs:\n      Group:   \n      Kind:    Service\n      \
         Name:    old\n      Weight:  0\n      Group:   \n      Kind:    Service\n      Name:    new\n    Backend Refs:\n      \
         Name:  search\nStatus:\n  Parents:\n    Parent Ref:\n      Kind:  Gateway\n      Name:  public\nEvents:  <none>",
    )
    .cluster();
    assert_eq!(
        cluster.answering_at("api.example.com", None),
        ["HTTPRoute/api", "Service/new", "Service/search"].map(id)
    );
}
