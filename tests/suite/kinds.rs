//! Routes, policies, budgets, autoscalers, webhooks and custom resources: what is raised, and what is left alone.

use logtriage::Status;

use crate::support::*;

/// Each item is `Kind name`, perhaps `metadata` entries in round brackets, and the rest in YAML's flow style. They are
/// all of the namespace `shop` at 12:00, and were made at 09:00.
fn listed(items: &[&str]) -> String {
    let item = |item: &&str| {
        let [kind, name, rest] = item.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{item}") };
        let (metadata, rest) = rest.strip_prefix('(').and_then(|rest| rest.split_once(") ")).unwrap_or(("", rest));
        let metadata = format!("name: {name}, namespace: shop, creationTimestamp: '2026-03-01T09:00:00Z', {metadata}");
        format!("- {{apiVersion: v1, kind: {kind}, metadata: {{{metadata}}}, {rest}}}\n")
    };
    let items: String = items.iter().map(item).collect();
    format!(
        "$ kubectl get all -A -o yaml\napiVersion: v1\nitems:\n{items}kind: List\nmetadata:\n  collectedAt: '2026-03-01T12:00:00Z'\n"
    )
}

/// The open incidents, each with what is folded under it after a `>`.
fn open(text: &str) -> String {
    let report = scan(text);
    let open = report.incidents.iter().filter(|incident| incident.status != Status::Recovered);
    let chains =
        open.map(|it| it.symptoms.iter().fold(it.id.clone(), |chain, symptom| format!("{chain}>{}", symptom.id)));
    chains.collect::<Vec<_>>().join(" ")
}

/// Asserts what `text` gives, and what it gives after each edit: old text, new text, incidents.
#[track_caller]
fn assert_open(text: &str, expected: &str, edits: &[(&str, &str, &str)]) {
    let mut found = vec![(String::new(), open(text), expected)];
    for (old, new, expected) in edits {
        assert!(text.contains(old), "{old}");
        found.push((format!("{old} -> {new}"), open(&text.replace(old, new)), expected));
    }
    found.retain(|(_, found, expected)| found != expected);
    assert!(found.is_empty(), "edit, found, expected: {found:#?}");
}

fn log_of_web(error: &str) -> String {
    let lines = (0..6).map(|at| format!("2026-03-01T11:5{}:{}0Z ERROR {error}\n", 8 + at / 3, at % 3 * 2));
    format!("$ kubectl -n shop logs web-0\n{}", lines.collect::<String>())
}

const WEB: &str = "Pod web-0 (labels: {app: web}) spec: {nodeName: n2, containers: [{name: web}]}, \
    status: {phase: Running, podIP: 10.244.1.5, conditions: [{type: Ready, status: 'True'}]}";
const CART: &str = "Pod cart-0 (labels: {app: cart}) spec: {nodeName: n1, containers: [{name: cart, ports: [{name: api, containerPort: 7070}]}]}, \
    status: {phase: Running, podIP: 10.244.2.6, conditions: [{type: Ready, status: 'True'}]}";
const SERVICE: &str = "Service cart spec: {clusterIP: 10.96.0.7, selector: {app: cart}, ports: [{name: http, port: 80, targetPort: 7070}]}";
const INGRESS: &str = "Ingress store spec: {rules: [{host: store.example.com, http: {paths: [{backend: {service: {name: cart, port: {number: 80}}}}]}}]}";

#[test]
fn a_route_must_lead_to_a_port_of_a_service() {
    assert_open(
        &listed(&[CART, SERVICE, INGRESS]),
        "",
        &[
            ("{name: cart, port", "{name: basket, port", "route-service-missing"),
            ("number: 80", "number: 81", "route-port-missing"),
            ("number: 80", "name: web", "route-port-missing"),
            ("number: 80", "name: http", ""),
            ("number: 80", "number: 7070", ""),
            ("cart, port: {number: 80}", "redirect, port: {name: use-annotation}", ""),
        ],
    );
    let route = "HTTPRoute store spec: {parentRefs: [{name: public}], rules: [{backendRefs: [{name: basket, port: 80}]}]}, \
        status: {parents: [{conditions: [{type: ResolvedRefs, status: 'False', reason: BackendNotFound}]}]}";
    assert_open(&listed(&[SERVICE, route]), "route-service-missing>gateway-route-not-accepted", &[]);
    assert_open(
        &listed(&[SERVICE, "Gateway public spec: {}", &route.replace("'False'", "'True'")]),
        "route-service-missing",
        &[
            ("basket, port", "basket, weight: 0, port", ""),
            ("basket, port", "basket, kind: Bucket, port", ""),
            (
                "public}], rules: [{backendRefs: [{name: basket",
                "gone}], rules: [{backendRefs: [{name: cart",
                "route-gateway-missing",
            ),
        ],
    );
}

#[test]
fn a_call_to_the_host_of_an_ingress_leads_to_its_workload() {
    let idle = "Deployment cart spec: {replicas: 0, template: {metadata: {labels: {app: cart}}}}, status: {observedGeneration: 2}";
    let objects = listed(&[WEB, idle, SERVICE, INGRESS]);
    assert_eq!(open(&objects), "");
    assert_open(
        &(objects + &log_of_web("GET https://store.example.com/cart: 503 Service Unavailable")),
        "workload-scaled-to-zero>dependency-server-error",
        &[
            ("host: store.example.com", "host: '*.example.com'", "workload-scaled-to-zero>dependency-server-error"),
            ("//store.", "//other.", "dependency-server-error"),
        ],
    );
}

const BLOCKED: &str = "network-policy-blocks-call>dependency-unreachable";
const UNEXPLAINED: &str = "dependency-unreachable";

#[test]
fn a_policy_is_blamed_only_if_none_admits_the_call_into_its_callee() {
    let policy =
        "NetworkPolicy closed spec: {podSelector: {matchLabels: {app: cart}}, policyTypes: [Ingress], ingress: []}";
    let other = "NetworkPolicy other spec: {podSelector: {}, policyTypes: [Egress], egress: [{}]}";
    let objects = listed(&[WEB, CART, SERVICE, policy, other]);
    assert_eq!(open(&objects), "");
    let none = "ingress: []";
    assert_open(
        &(objects + &log_of_web("dial tcp 10.96.0.7:80: i/o timeout")),
        BLOCKED,
        &[
            ("10.96.0.7:80", "10.244.2.6:7070", BLOCKED),
            ("i/o timeout", "connect: connection refused", UNEXPLAINED),
            ("matchLabels: {app: cart}", "matchLabels: {app: mail}", UNEXPLAINED),
            ("[Egress], egress", "[Ingress], ingress", UNEXPLAINED),
            (none, "ingress: [{from: [{podSelector: {matchLabels: {app: web}}}]}]", UNEXPLAINED),
            (none, "ingress: [{from: [{podSelector: {matchLabels: {app: mail}}}]}]", BLOCKED),
            (
                none,
                "ingress: [{from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ops}}}]}]",
                BLOCKED,
            ),
            (none, "ingress: [{from: [{namespaceSelector: {matchLabels: {not-shown: x}}}]}]", UNEXPLAINED),
            (none, "ingress: [{from: [{ipBlock: {cidr: 10.244.0.0/16}}]}]", UNEXPLAINED),
            (none, "ingress: [{from: [{ipBlock: {cidr: 0.0.0.0/0, except: [10.244.1.0/24]}}]}]", BLOCKED),
            (none, "ingress: [{ports: [{port: 80}]}]", BLOCKED),
            (none, "ingress: [{ports: [{port: 7070, protocol: UDP}]}]", BLOCKED),
            (none, "ingress: [{ports: [{port: api}]}]", UNEXPLAINED),
            (none, "ingress: [{ports: [{port: 7000, endPort: 7100}]}]", UNEXPLAINED),
        ],
    );
}

#[test]
fn an_egress_policy_blocks_calls_and_lookups() {
    let policy =
        "NetworkPolicy inside spec: {podSelector: {}, policyTypes: [Egress], egress: [{to: [{podSelector: {}}]}]}";
    let objects = listed(&[WEB, CART, SERVICE, policy]);
    assert_open(
        &(objects.clone() + &log_of_web("dial tcp 203.0.113.9:443: i/o timeout")),
        BLOCKED,
        &[
            ("203.0.113.9:443", "10.96.0.7:80", UNEXPLAINED),
            ("to: [{podSelector: {}}]", "ports: [{port: 443}]", UNEXPLAINED),
            ("nodeName: n2", "hostNetwork: true", UNEXPLAINED),
        ],
    );
    let lookups = objects
        + &log_of_web("dial tcp: lookup cart on 10.96.0.10:53: read udp 10.244.1.5:4031->10.96.0.10:53: i/o timeout");
    let is_blamed =
        |rule| open(&lookups.replace("to: [{podSelector: {}}]", rule)).starts_with("network-policy-blocks-dns>");
    assert!(is_blamed("to: [{podSelector: {}}]") && is_blamed("ports: [{port: 53, protocol: TCP}]"));
    assert!(!is_blamed("ports: [{port: 53, protocol: UDP}]") && !is_blamed("to: [{namespaceSelector: {}}]"));
}

#[test]
fn a_budget_is_a_fault_only_while_it_holds_up_a_drain() {
    let budget = "PodDisruptionBudget cart spec: {selector: {matchLabels: {app: cart}}}, \
        status: {disruptionsAllowed: 0, desiredHealthy: 1, expectedPods: 1}";
    let objects = listed(&[WEB, CART, budget, "Node n1 spec: {unschedulable: true}"]);
    assert_open(
        &objects,
        "pdb-allows-no-disruption",
        &[
            ("unschedulable: true", "unschedulable: false", ""),
            ("nodeName: n2", "nodeName: n1", ""),
            ("expectedPods: 1", "expectedPods: 2", ""),
            ("disruptionsAllowed: 0", "disruptionsAllowed: 1", ""),
        ],
    );
    let refusal = "error when evicting pods/\"cart-0\" -n \"shop\" (will retry after 5s): \
        Cannot evict pod as it would violate the pod's disruption budget.\n";
    let drain = format!("{}$ kubectl drain n1\n{}", listed(&[CART, budget]), refusal.repeat(15));
    assert_eq!(open(&drain), "pdb-allows-no-disruption>pdb-blocks-eviction");
}

#[test]
fn a_load_balancer_is_late_only_where_one_is_expected() {
    let pending = "Service front (finalizers: [service.kubernetes.io/load-balancer-cleanup]) spec: {type: LoadBalancer}, status: {loadBalancer: {}}";
    assert_open(
        &listed(&[WEB, pending]),
        "load-balancer-without-address",
        &[
            ("T12:00", "T09:02", ""),
            ("loadBalancer: {}", "loadBalancer: {ingress: [{ip: 203.0.113.9}]}", ""),
            ("service.kubernetes.io/load-balancer-cleanup", "", ""),
        ],
    );
    let refusal = "Event e type: Warning, reason: SyncLoadBalancerFailed, count: 40, lastTimestamp: '2026-03-01T11:59:30Z', \
        firstTimestamp: '2026-03-01T09:00:00Z', involvedObject: {kind: Service, namespace: shop, name: front}, \
        message: 'Error syncing load balancer: failed to ensure load balancer: no free address'";
    assert_eq!(open(&listed(&[WEB, pending, refusal])), "load-balancer-sync-failed>load-balancer-without-address");
}

#[test]
fn an_autoscaler_is_stuck_only_under_lasting_load() {
    let autoscaler = "HorizontalPodAutoscaler web spec: {minReplicas: 2, maxReplicas: 4, scaleTargetRef: {kind: StatefulSet, name: web}, \
        metrics: [{resource: {name: cpu, target: {averageUtilization: 70}}}]}, status: {currentReplicas: 4, \
        currentMetrics: [{resource: {name: cpu, current: {averageUtilization: 190}}}], \
        conditions: [{type: ScalingLimited, status: 'True', reason: TooManyReplicas, lastTransitionTime: '2026-03-01T11:00:00Z'}]}";
    assert_open(
        &listed(&[WEB, autoscaler]),
        "autoscaler-at-maximum",
        &[
            ("minReplicas: 2", "minReplicas: 4", ""),
            ("T11:00", "T11:58", ""),
            ("190", "80", ""),
            ("name: cpu", "name: memory", ""),
            ("TooManyReplicas", "TooFewReplicas", ""),
        ],
    );
}

#[test]
fn a_webhook_that_fails_closed_needs_a_backend() {
    let webhook = "MutatingWebhookConfiguration hook webhooks: [{name: a.example.com, failurePolicy: Fail, \
        clientConfig: {service: {namespace: shop, name: cart}}, rules: [{apiGroups: [''], resources: [pods]}]}]";
    let slice =
        "EndpointSlice cart-1 (labels: {kubernetes.io/service-name: cart}) endpoints: [{conditions: {ready: true}}]";
    assert_open(
        &listed(&[SERVICE, slice, webhook]),
        "",
        &[("ready: true", "ready: false", "webhook-without-backend"), ("{ready: true}", "{}", "")],
    );
    assert_open(
        &listed(&[SERVICE, &webhook.replace("name: cart", "name: gone")]),
        "webhook-without-backend",
        &[("Fail", "Ignore", ""), ("['']", "[widgets.example.com]", "")],
    );
}

#[test]
fn a_custom_resource_may_be_suspended_or_on_its_way() {
    let bucket = "Bucket logs spec: {suspend: false}, \
        status: {conditions: [{type: Ready, status: 'False', reason: Creating, lastTransitionTime: '2026-03-01T10:00:00Z'}]}";
    assert_open(
        &listed(&[WEB, bucket]),
        "object-unhealthy",
        &[
            ("suspend: false", "suspend: true", ""),
            ("T10:00", "T11:55", ""),
            (
                "Creating, lastTransitionTime: '2026-03-01T10:00",
                "Refused, lastTransitionTime: '2026-03-01T11:55",
                "object-unhealthy",
            ),
        ],
    );
    let rollout =
        "Rollout web status: {phase: Paused, conditions: [{type: Healthy, status: 'False', reason: RolloutHealthy}]}";
    assert_open(&listed(&[rollout]), "", &[("Paused", "Degraded", "object-unhealthy")]);
}

#[test]
fn a_degraded_application_follows_from_its_workload() {
    let workload = "StatefulSet cart (labels: {app.kubernetes.io/instance: store}) spec: {replicas: 2}, status: {readyReplicas: 1}";
    let objects = listed(&[workload, "Application store status: {health: {status: Degraded}}"]);
    assert_open(
        &objects,
        "workload-lacks-replicas>argocd-application-degraded",
        &[("Degraded", "Progressing", "workload-lacks-replicas")],
    );
    let described = "Name:         store\nNamespace:    argocd\nAPI Version:  argoproj.io/v1alpha1\nKind:         Application\n\
        Status:\n  Health:\n    Status:  Degraded\n  Sync:\n    Status:  Synced\nEvents:  <none>\n";
    assert_open(described, "argocd-application-degraded", &[("Degraded", "Healthy", "")]);
}

#[test]
fn a_deleted_claim_is_terminating_whatever_its_phase() {
    let claim = "PersistentVolumeClaim data (deletionTimestamp: '2026-03-01T10:00:00Z') status: {phase: Bound}";
    assert_open(&listed(&[WEB, claim]), "claim-terminating", &[("deletionTimestamp", "ignored", "")]);
}

#[test]
fn a_quota_comes_before_the_claim_that_it_refuses() {
    let pod = "Pod db-0 spec: {containers: [{name: db}], volumes: [{persistentVolumeClaim: {claimName: data}}]}, status: {phase: Pending, \
        conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, \
        message: '0/3 nodes are available: persistentvolumeclaim \"data\" not found.'}]}";
    let quota =
        |resource: &str| format!("ResourceQuota team status: {{hard: {{{resource}: '2'}}, used: {{{resource}: '2'}}}}");
    let refused = "$ kubectl -n shop apply -f claim.yaml\nError from server (Forbidden): error when creating \"claim.yaml\": \
        persistentvolumeclaims \"data\" is forbidden: exceeded quota: team, requested: requests.storage=20Gi, \
        used: requests.storage=90Gi, limited: requests.storage=100Gi\n";
    for (text, root) in [
        (listed(&[pod, &quota("persistentvolumeclaims")]), "quota-exhausted>"),
        (listed(&[pod]) + refused, "resource-quota-exceeded>"),
        (listed(&[pod, &quota("services")]), "pod-claim-missing>"),
    ] {
        let found = open(&text);
        assert!(found.starts_with(root) && !found.contains(' '), "{found}");
    }
}
