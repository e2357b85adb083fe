use crate::cluster::Cluster;
use crate::cluster::tests::{READY, UNREADY, cluster, listed_by};
use crate::kubectl::tests::read;

/// The names of the facts found, with `?` after a suspicion.
fn facts(cluster: &Cluster) -> String {
    let name = |record: &crate::model::Record| {
        assert!(record.shown.as_ref().is_some_and(|shown| shown.contains(": ") && !shown.contains("fact")));
        let name = record.text["fact ".len()..].split('\t').next().unwrap();
        format!("{name}{}", if record.text.contains("\tunconfirmed=") { "?" } else { "" })
    };
    super::run(cluster, &[]).iter().map(name).collect::<Vec<_>>().join(" ")
}

/// Asserts what `items` give, and what they give after each edit: old text, new text, facts.
#[track_caller]
fn assert_facts(items: &[&str], expected: &str, edits: &[(&str, &str, &str)]) {
    assert_eq!(facts(&cluster(items)), expected);
    for (old, new, expected) in edits {
        let edited: Vec<_> = items.iter().map(|item| item.replace(old, new)).collect();
        assert_ne!(edited, items, "{old}");
        assert_eq!(
            facts(&cluster(&edited.iter().map(String::as_str).collect::<Vec<_>>())),
            *expected,
            "{old} -> {new}"
        );
    }
}

fn event(reason: &str, count: u32, message: &str) -> String {
    format!(
        "Event e involvedObject: {{kind: Pod, namespace: shop, name: web}}, reason: {reason}, count: {count}, message: '{message}'"
    )
}

fn cart() -> String {
    let container = "{name: app, ports: [{containerPort: 7070}], livenessProbe: {tcpSocket: {port: 7070}}}";
    format!("Pod cart-0 (labels: {{app: basket}}) spec: {{containers: [{container}]}}, {READY}")
}

const CART: &str =
    "Service cart spec: {clusterIP: 10.96.0.7, selector: {app: basket}, ports: [{port: 80, targetPort: 7070}]}";
const CALLER: &str = "Pod web spec: {containers: [{name: web, env: [{name: CART_ADDR, value: 'cart:80'}]}]}";
const NODE: &str = "Node n1 (labels: {cores: '8'}) spec: {taints: []}, status: {allocatable: {cpu: '4'}}";
const PENDING: &str = "Pod web spec: {containers: [{name: web}]}, status: {phase: Pending, conditions: [{type: PodScheduled, status: 'False'}]}";
const SHORT: &str = "Deployment web spec: {replicas: 2, template: {spec: {containers: [{name: web}]}}}, \
    status: {conditions: [{type: ReplicaFailure, status: 'True', reason: FailedCreate}]}";

#[test]
fn a_selector_that_matches_nothing() {
    let service = CART.replace("app: basket", "app: bakset");
    assert_facts(
        &[&cart(), &service],
        "service-selects-nothing",
        &[("bakset", "basket", ""), ("clusterIP: 10.96.0.7", "type: ExternalName, externalName: a.example.com", "")],
    );
    let shown = super::run(&cluster(&[&cart(), &service]), &[]).remove(0).shown.unwrap();
    assert_eq!(shown, "service cart: spec.selector: app=bakset; pod cart-0: metadata.labels: app=basket");
    // The pods that it selects may have been filtered out.
    assert_eq!(
        facts(&listed_by("", &[&cart(), &CART.replace("app: basket", "app: next")])),
        "service-selects-nothing?"
    );
    let namesake =
        "Deployment cart spec: {template: {metadata: {labels: {app: basket}}, spec: {containers: [{name: app}]}}}";
    let service = CART.replace("app: basket", "app: next");
    assert_eq!(facts(&listed_by("", &[&cart(), namesake, &service])), "service-selects-nothing");
}

#[test]
fn an_undeclared_target_port_is_a_suspicion_until_something_bears_it_out() {
    let service = CART.replace("7070", "9100");
    assert_facts(
        &[&cart(), &service],
        "service-wrong-target-port?",
        &[
            ("port: 80,", "port: 7070,", "service-wrong-target-port"),
            ("9100", "metrics", "service-wrong-target-port"),
            ("10.96.0.7", "None", ""),
            ("name: app,", "name: app, args: ['--metrics=:9100'],", ""),
            (
                "{containers:",
                "{initContainers: [{restartPolicy: Always, ports: [{containerPort: 9100}]}], containers:",
                "",
            ),
        ],
    );
    assert_facts(
        &[&cart(), &service, CALLER],
        "service-wrong-target-port",
        &[("9100", "7070", ""), ("livenessProbe", "other", "service-wrong-target-port?")],
    );
}

#[test]
fn a_service_with_another_protocol() {
    let service = CART.replace("port: 80,", "port: 80, protocol: UDP,");
    assert_facts(&[&cart(), &service], "service-wrong-protocol", &[("UDP", "TCP", ""), ("10.96.0.7", "None", "")]);
}

#[test]
fn a_service_with_no_pods() {
    let idle = "Deployment cart spec: {replicas: 0}, status: {observedGeneration: 1}";
    assert_facts(
        &[idle, CART, CALLER],
        "workload-scaled-to-zero",
        &[
            ("CART_ADDR", "NOTE", "workload-scaled-to-zero?"),
            ("{app: basket}", "{}", ""),
            ("clusterIP: 10.96.0.7", "type: ExternalName", ""),
        ],
    );
    assert_facts(
        &[CART, CALLER, "Endpoints cart subsets: []"],
        "service-without-pods",
        &[("subsets: []", "subsets: [{addresses: [a]}]", "")],
    );
}

#[test]
fn addresses_in_variables() {
    assert_facts(
        &[&cart(), CART, CALLER],
        "",
        &[
            ("cart:80", "cart:81", "address-wrong-port"),
            ("cart:80", "trolley:80", "address-wrong-host"),
            ("cart:80", "localhost:80", "address-bypasses-service?"),
            ("cart:80", "cart.example.com:80", "address-misdirected?"),
            ("Service cart", "Service other", "service-missing"),
        ],
    );
    let calling = |address| CALLER.replace("cart:80", address);
    assert_facts(&[&cart(), CART, &calling("cart:81")], "address-wrong-port", &[("10.96.0.7", "None", "")]);
    assert_facts(
        &[&cart(), CART, &calling("trolley:81")],
        "address-wrong-host",
        &[
            ("web spec: {", "web spec: {hostAliases: [{hostnames: [trolley]}], ", ""),
            ("web spec: {", "web spec: {dnsConfig: {searches: [corp.example.com]}, ", ""),
            ("CART_ADDR", "TRACE_ADDR", ""),
        ],
    );
    assert_facts(
        &[&cart(), CART, &calling("localhost:80")],
        "address-bypasses-service?",
        &[("web spec: {", "web spec: {initContainers: [{name: proxy, restartPolicy: Always}], ", "")],
    );
    assert_eq!(facts(&listed_by("", &[&cart(), CART, &calling("trolley:80")])), "address-wrong-host?");
}

#[test]
fn a_readiness_probe_that_keeps_failing() {
    let pod = format!(
        "Pod web spec: {{containers: [{{name: web, ports: [{{containerPort: 80}}], readinessProbe: {{httpGet: {{port: 81}}}}}}]}}, {UNREADY}"
    );
    let refused = event("Unhealthy", 30, "Readiness probe failed: dial tcp 10.1.0.4:81: connection refused");
    assert_facts(
        &[&pod, &refused],
        "probe-wrong-port",
        &[
            ("count: 30", "count: 1", ""),
            ("containerPort: 80", "containerPort: 81", ""),
            ("connection refused", "statuscode: 503", ""),
            ("connection refused", "HTTP request to an HTTPS server", "probe-wrong-protocol"),
        ],
    );
}

#[test]
fn a_liveness_probe_that_does_not_wait() {
    let pod = "Pod web spec: {containers: [{name: web, livenessProbe: {tcpSocket: {port: 80}, periodSeconds: 5}}]}, \
        status: {phase: Running, containerStatuses: [{name: web, ready: false, restartCount: 5, lastState: {terminated: {exitCode: 137}}}]}";
    let refused = event("Unhealthy", 15, "Liveness probe failed: dial tcp 10.1.0.4:80: connection refused");
    assert_facts(
        &[pod, &refused],
        "probe-too-early",
        &[("periodSeconds: 5", "periodSeconds: 50", ""), ("137", "1", "")],
    );
}

#[test]
fn what_a_pending_pod_asks_for() {
    let affinity = |term: &str| {
        format!(
            "affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{term}]}}}}}}"
        )
    };
    let cores = |bound| affinity(&format!("{{matchExpressions: [{{key: cores, operator: Gt, values: ['{bound}']}}]}}"));
    let pinned = |node| affinity(&format!("{{matchFields: [{{key: metadata.name, operator: In, values: [{node}]}}]}}"));
    let init = |policy| format!("initContainers: [{{restartPolicy: {policy}, resources: {{requests: {{cpu: '3'}}}}}}]");
    let pod = PENDING.replace("name: web}", "name: web, resources: {requests: {cpu: '2'}}}");
    for (spec, expected) in [
        ("nodeSelector: {cores: '9'}", "pod-selector-unmatched"),
        ("nodeSelector: {cores: '8'}", ""),
        (&cores(8), "pod-affinity-unmatched"),
        (&cores(7), ""),
        (&pinned("n2"), "pod-affinity-unmatched"),
        (&pinned("n1"), ""),
        (&init("Always"), "pod-larger-than-nodes"),
        (&init("Never"), ""),
        ("overhead: {cpu: 2500m}", "pod-larger-than-nodes"),
        ("schedulingGates: [{name: queue}], nodeSelector: {cores: '9'}", "pod-scheduling-gated"),
    ] {
        assert_eq!(facts(&cluster(&[NODE, &pod.replace("spec: {", &format!("spec: {{{spec}, "))])), expected, "{spec}");
    }
    assert_facts(&[NODE, PENDING], "", &[("type: PodScheduled", "type: Other", "pod-ignored-by-scheduler")]);
}

#[test]
fn a_taint_is_not_a_cordon_and_a_control_plane_is_never_to_be_uncordoned() {
    let control_plane = "Node cp (labels: {node-role.kubernetes.io/control-plane: ''}) spec: {unschedulable: true}";
    let tainted = NODE.replace("taints: []", "taints: [{key: team, effect: NoSchedule}]");
    assert_facts(
        &[control_plane, &tainted, PENDING],
        "pod-taint-untolerated",
        &[
            ("{taints:", "{unschedulable: true, taints:", "pod-taint-untolerated"),
            ("taints: [{key: team, effect: NoSchedule}]", "unschedulable: true", "pod-nodes-cordoned"),
            ("NoSchedule", "PreferNoSchedule", ""),
            ("{containers:", "{tolerations: [{key: team, operator: Exists}], containers:", ""),
        ],
    );
    assert_facts(&[control_plane, PENDING], "", &[("control-plane", "worker", "pod-nodes-cordoned")]);
}

#[test]
fn anti_affinity_to_a_pod_on_every_node() {
    let rule = "{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}";
    let pod = PENDING.replace(
        "spec: {",
        &format!(
            "spec: {{affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{rule}]}}}}, "
        ),
    );
    let other = "Pod old (labels: {app: web}) spec: {nodeName: n1}, status: {phase: Running}";
    assert_facts(
        &[NODE, &pod, other],
        "pod-anti-affinity",
        &[("Running", "Succeeded", ""), ("{topologyKey", "{namespaces: [ops], topologyKey", "")],
    );
}

#[test]
fn a_quota_counts_only_the_pods_in_its_scope() {
    let quota = "ResourceQuota team spec: {scopes: []}, status: {hard: {pods: '1'}, used: {pods: '1'}}";
    let class = |operator| {
        format!(
            "scopeSelector: {{matchExpressions: [{{scopeName: PriorityClass, operator: {operator}, values: [high]}}]}}"
        )
    };
    assert_facts(
        &[SHORT, quota],
        "quota-exhausted",
        &[
            ("hard: {pods: '1'}", "hard: {pods: '2'}", ""),
            ("scopes: []", "scopes: [BestEffort, NotTerminating]", "quota-exhausted"),
            ("scopes: []", "scopes: [NotBestEffort]", ""),
            ("scopes: []", "scopes: [Terminating]", ""),
            ("scopes: []", &class("In"), ""),
            ("scopes: []", &class("NotIn"), "quota-exhausted"),
        ],
    );
}

#[test]
fn a_missing_service_account() {
    let workload = SHORT.replace("{containers:", "{serviceAccountName: shopper, containers:");
    assert_facts(
        &[&workload, "ServiceAccount default secrets: []"],
        "service-account-missing",
        &[("shopper", "default", "")],
    );
}

#[test]
fn a_missing_pull_secret_explains_only_a_refused_pull() {
    let pod = "Pod web spec: {containers: [], imagePullSecrets: [{name: login}]}, \
        status: {containerStatuses: [{name: web, state: {waiting: {reason: ImagePullBackOff}}}]}";
    let refused = event("Failed", 3, "Failed to pull image: 401 Unauthorized");
    assert_facts(
        &[pod, &refused, "Secret other type: Opaque"],
        "pull-secret-missing",
        &[("401 Unauthorized", "not found", ""), ("other", "login", "")],
    );
}

#[test]
fn a_volume_that_misses_a_claim_in_one_way() {
    let claim = "PersistentVolumeClaim data spec: {storageClassName: local, accessModes: [ReadWriteOnce], \
        resources: {requests: {storage: 1Gi}}}, status: {phase: Pending}";
    let volume = "PersistentVolume disk spec: {capacity: {storage: 5Gi}, accessModes: [ReadWriteOnce, ReadOnlyMany], storageClassName: local}";
    let class = "StorageClass local provisioner: kubernetes.io/no-provisioner, volumeBindingMode: Immediate";
    assert_facts(
        &[claim, volume, class],
        "",
        &[
            ("1Gi", "9Gi", "claim-too-large"),
            ("[ReadWriteOnce]", "[ReadWriteMany]", "claim-access-mode"),
            ("resources:", "selector: {matchLabels: {tier: ssd}}, resources:", "claim-selector"),
            ("capacity:", "claimRef: {name: logs}, capacity:", "claim-volume-taken"),
            ("local}", "slow}", "claim-class-differs"),
        ],
    );
    assert_facts(
        &[&claim.replace("1Gi", "9Gi"), volume, class],
        "claim-too-large",
        &[("Immediate", "WaitForFirstConsumer", "")],
    );
    assert_facts(&[claim, class], "", &[("Name: local", "Name: fast", "claim-class-missing")]);
    let tables = "$ kubectl get pv\nNAME   CAPACITY   RECLAIM POLICY   STATUS      CLAIM   STORAGECLASS   AGE\n\
        disk   5Gi        Retain           Available                          9d\n\
        $ kubectl get pvc\nNAME   STATUS    VOLUME   CAPACITY   STORAGECLASS   AGE\ndata   Pending                                      9m";
    assert_eq!([tables, &tables.replace("9m", "2s")].map(|text| facts(&read(text).cluster())), ["claim-unmatched", ""]);
}

#[test]
fn system_pods_and_lost_nodes() {
    let of = |text: &str| facts(&read(text).cluster());
    assert_eq!(
        [of("kube-proxy-x2x9k 0/1 Error 3 9d"), of("kube-proxy-x2x9k 1/1 Running 3 9d")],
        ["system-pod-down?", ""]
    );
    let down = "kube-scheduler-a 0/1 Error 3 9d";
    assert_eq!([of(down), of(&format!("{down}\nkube-scheduler-b 1/1 Running 0 9d"))], ["system-pod-down?", ""]);
    let lost = "n1 NotReady <none> 9d v1.31.2\ndb-0 1/1 Running 0 9d 10.1.0.4 n1\n$ kubectl get sts\nNAME   READY   AGE\ndb     0/1     9d";
    assert_eq!([of(lost), of(&lost.replace("NotReady", "Ready"))], ["pod-on-lost-node", ""]);
}
