//! Finds the cluster's custom resources through API discovery, and lists them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::Value;

use super::json::{list, text};
use super::kinds::{self, Need, Role};
use super::kubectl::Call;
use super::lists::{Lists, Request};
use super::options::is_name;
use super::session::Session;

/// Its objects are saved whole, since their specs say where traffic goes.
const GATEWAY_API: &str = "gateway.networking.k8s.io";
const MOST_GROUPS: usize = 200;

pub(super) fn collect(session: &Session<'_>, lists: &mut Lists<'_>) -> Result<()> {
    let mut requests = Vec::new();
    for (group, plurals) in discover(session, lists) {
        let resources = plurals.iter().map(|plural| format!("{plural}.{group}"));
        if group == GATEWAY_API {
            requests.extend(resources.map(|resource| {
                let role = if kinds::plural(&resource).ends_with("routes") { Role::Related } else { Role::Shared };
                Request::new(kinds::plural(&resource), session.in_scope(Call::get(&resource)), role, Need::Optional)
            }));
        } else {
            let call = session.in_scope(Call::get(resources.collect::<Vec<_>>().join(",")));
            let request = Request::new(&format!("custom/{group}"), call, Role::Related, Need::Optional);
            requests.push(Request { is_status_only: true, ..request });
        }
    }
    if session.observer.should_stop() { Ok(()) } else { lists.collect("Listing custom resources", &requests) }
}

/// The plural names of the resources to list, by API group.
fn discover(session: &Session<'_>, lists: &mut Lists<'_>) -> BTreeMap<String, BTreeSet<String>> {
    let get = |path: &str| {
        let reply = session.kubectl.run(&Call::raw(path));
        serde_json::from_reader::<_, Value>(reply.output().ok().filter(|_| reply.failure.is_none())?).ok()
    };
    let mut unlisted = BTreeSet::new();
    let apis = get("/apis").unwrap_or_else(|| {
        unlisted.insert("custom resources".to_owned());
        Value::Null
    });
    // An aggregated API computes its answers, as for metrics, and may be slow or down.
    let is_wanted = |group: &str| is_custom(group) && !lists.aggregated_groups.contains(group);
    let mut groups: Vec<_> = list(&apis["groups"]).iter().filter(|group| is_wanted(text(&group["name"]))).collect();
    if groups.len() > MOST_GROUPS {
        // A Crossplane provider brings hundreds of groups, all with long names such as ec2.aws.upbound.io.
        groups.sort_by_key(|group| (group["name"] != GATEWAY_API, text(&group["name"]).matches('.').count()));
        let reason = format!("only {MOST_GROUPS} of {} API groups were listed", groups.len());
        session.bundle.gap("objects/custom", reason);
        groups.truncate(MOST_GROUPS);
    }
    // A kind may be served in only one of its group's versions, as TCPRoute is.
    let versions = groups.iter().flat_map(|group| {
        list(&group["versions"]).iter().map(|version| (text(&group["name"]), text(&version["version"])))
    });
    let versions: Vec<_> = versions.filter(|(_, version)| is_name(version)).collect();
    let replies = session
        .each("Finding custom resources", &versions, |(group, version)| get(&format!("/apis/{group}/{version}")));
    let mut found: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for ((group, _), reply) in versions.iter().zip(replies) {
        let Some(reply) = reply else {
            unlisted.insert(format!("custom/{group}"));
            continue;
        };
        for resource in list(&reply["resources"]).iter().filter(|it| is_listed(it, session.options.all_namespaces)) {
            found.entry((*group).to_owned()).or_default().insert(text(&resource["name"]).to_owned());
        }
    }
    if !session.observer.should_stop() {
        lists.unlisted.extend(unlisted);
    }
    found
}

/// Kubernetes' own groups have no dot or end in `.k8s.io`, as do a few add-ons.
fn is_custom(group: &str) -> bool {
    let is_own = !group.contains('.') || group.ends_with(".k8s.io");
    is_name(group) && (!is_own || [GATEWAY_API, "snapshot.storage.k8s.io", "autoscaling.k8s.io"].contains(&group))
}

fn is_listed(resource: &Value, all_namespaces: bool) -> bool {
    let plural = text(&resource["name"]);
    // A subresource such as `certificates/status` is no name.
    is_name(plural)
        && list(&resource["verbs"]).iter().any(|verb| verb == "list")
        && (all_namespaces || resource["namespaced"] == true)
        // Knative's Services and Longhorn's Nodes would be taken for the built-in objects of the same name.
        && !kinds::is_built_in(plural)
        // Trivy and Kyverno keep hundreds of megabytes in reports, which have no status.
        && !plural.ends_with("reports")
}
