//! What relates to the pods that `-l` or `deploy/NAME` chose.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::Value;

use super::json::{list, text};
use super::options::Workload;

/// Namespace, kind and name.
type Id<'a> = [&'a str; 3];

/// Grows as objects are offered, so pods come before their owners, and events last.
pub(super) struct Focus {
    pub selector: String,
    workload: Option<Workload>,
    objects: BTreeSet<[String; 3]>,
    /// The namespaces and labels of pods and pod templates.
    labels: BTreeSet<(String, BTreeSet<(String, String)>)>,
}

fn pairs(map: &Value) -> BTreeSet<(String, String)> {
    map.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), text(value).to_owned())).collect()
}

fn id(object: &Value) -> Id<'_> {
    [text(&object["metadata"]["namespace"]), text(&object["kind"]), text(&object["metadata"]["name"])]
}

/// A workload's `spec.selector`, as `--selector` takes it.
pub(super) fn selector_text(selector: &Value) -> Option<String> {
    let labels = pairs(&selector["matchLabels"]).into_iter().map(|(key, value)| format!("{key}={value}"));
    let expressions = list(&selector["matchExpressions"]).iter().map(|expression| {
        let values: Vec<_> = list(&expression["values"]).iter().map(text).collect();
        match (text(&expression["key"]), text(&expression["operator"])) {
            (key, "Exists") => key.to_owned(),
            (key, "DoesNotExist") => format!("!{key}"),
            (key, operator) => format!("{key} {} ({})", operator.to_ascii_lowercase(), values.join(",")),
        }
    });
    Some(labels.chain(expressions).collect::<Vec<_>>().join(",")).filter(|text| !text.is_empty())
}

impl Focus {
    pub fn new(selector: String, workload: Option<Workload>) -> Self {
        Self { selector, workload, objects: BTreeSet::new(), labels: BTreeSet::new() }
    }

    fn has(&self, id: Id<'_>) -> bool {
        self.objects.contains(&id.map(str::to_owned))
    }

    /// Adds an object, its owners and its claims.
    pub fn add(&mut self, object: &Value) {
        let own @ [namespace, kind, _] = id(object);
        let pod = if kind == "Pod" { object } else { &object["spec"]["template"] };
        let owners = list(&object["metadata"]["ownerReferences"]).iter();
        let owners = owners.map(|owner| [namespace, text(&owner["kind"]), text(&owner["name"])]);
        let claims = list(&pod["spec"]["volumes"]).iter().map(|volume| &volume["persistentVolumeClaim"]["claimName"]);
        let claims = claims.filter_map(|name| Some([namespace, "PersistentVolumeClaim", name.as_str()?]));
        self.objects.extend(owners.chain(claims).chain([own]).map(|id| id.map(str::to_owned)));
        self.labels.insert((namespace.to_owned(), pairs(&pod["metadata"]["labels"])));
    }

    /// Whether an object relates, in which case it is added.
    pub fn takes(&mut self, object: &Value) -> bool {
        let own @ [namespace, kind, name] = id(object);
        let refers_to = |target: &Value| self.has([namespace, text(&target["kind"]), text(&target["name"])]);
        let (spec, has_service) = (&object["spec"], |name: &Value| self.has([namespace, "Service", text(name)]));
        let relates = match kind {
            "Event" => return self.is_about(&object["involvedObject"]),
            // The API server chose them.
            "Pod" => true,
            "Endpoints" => self.has([namespace, "Service", name]),
            "EndpointSlice" => has_service(&object["metadata"]["labels"]["kubernetes.io/service-name"]),
            "Ingress" => {
                let paths = list(&spec["rules"]).iter().flat_map(|rule| list(&rule["http"]["paths"]));
                let mut backends = paths.map(|path| &path["backend"]).chain([&spec["defaultBackend"]]);
                backends.any(|backend| has_service(&backend["service"]["name"]))
            }
            "HTTPRoute" | "GRPCRoute" | "TLSRoute" | "TCPRoute" | "UDPRoute" => {
                let mut backends = list(&spec["rules"]).iter().flat_map(|rule| list(&rule["backendRefs"]));
                backends.any(|backend| has_service(&backend["name"]))
            }
            // With no `matchLabels` it may select any pod.
            "PodDisruptionBudget" => {
                let labels = &spec["selector"]["matchLabels"];
                labels.is_null() || self.selects(namespace, labels)
            }
            "HorizontalPodAutoscaler" => refers_to(&spec["scaleTargetRef"]),
            // By name too, because a selector that is wrong may be the fault.
            "Service" => {
                self.has(own)
                    || self.selects(namespace, &spec["selector"])
                    || ["Deployment", "StatefulSet", "DaemonSet"].iter().any(|kind| self.has([namespace, kind, name]))
            }
            _ => {
                self.has(own)
                    || self.is_named(kind, name)
                    || list(&object["metadata"]["ownerReferences"]).iter().any(refers_to)
            }
        };
        if relates {
            self.add(object);
        }
        relates
    }

    fn is_named(&self, kind: &str, name: &str) -> bool {
        let is_kind = |resource: &str| resource.strip_suffix('s').is_some_and(|one| one.eq_ignore_ascii_case(kind));
        self.workload.as_ref().is_some_and(|workload| workload.name == name && is_kind(workload.resource))
    }

    fn selects(&self, namespace: &str, selector: &Value) -> bool {
        let wanted = pairs(selector);
        !wanted.is_empty() && self.labels.iter().any(|(place, labels)| place == namespace && wanted.is_subset(labels))
    }

    fn is_about(&self, subject: &Value) -> bool {
        let about @ [namespace, kind, name] = ["namespace", "kind", "name"].map(|key| text(&subject[key]));
        // A pod that is gone is known only by its name, which is its owner's and one more part.
        let was_owned = name.rsplit_once('-').is_some_and(|(owner, _)| {
            ["ReplicaSet", "StatefulSet", "DaemonSet", "Job"].iter().any(|kind| self.has([namespace, kind, owner]))
        });
        namespace.is_empty() || self.has(about) || (kind == "Pod" && was_owned)
    }
}

impl fmt::Display for Focus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.workload {
            Some(workload) => workload.fmt(f),
            None => self.selector.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_selector_keeps_its_expressions() {
        let selector = json!({"matchLabels": {"app": "web"}, "matchExpressions": [
            {"key": "tier", "operator": "NotIn", "values": ["canary", "test"]},
            {"key": "retired", "operator": "DoesNotExist"},
        ]});
        assert_eq!(selector_text(&selector).unwrap(), "app=web,tier notin (canary,test),!retired");
        assert_eq!(selector_text(&json!({})), None);
    }
}
