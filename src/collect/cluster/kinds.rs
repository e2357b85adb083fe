//! The kinds that are always listed. Secrets and ConfigMaps must never be here.

/// How a list is narrowed by `-l` or `KIND/NAME`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// A pod, or what owns pods.
    Workload,
    /// Belongs to some workload.
    Related,
    /// Bears on every workload, so it is never narrowed.
    Shared,
}

/// What it means when the user may not list a kind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    /// A gap.
    Essential,
    /// The `view` role cannot list it. It explains why a namespace's pods fail, so it is a gap only if some do.
    ForFailingPods,
    /// The report names it as not checked, and can still be an all-clear.
    Optional,
}

use Need::{Essential, ForFailingPods, Optional};
use Role::{Related, Shared, Workload};

/// Each comes after whatever can bring it into a focus.
pub(super) const NAMESPACED: [(&str, Role, Need); 19] = [
    ("pods", Workload, Essential),
    ("replicasets.apps", Workload, Essential),
    ("jobs.batch", Workload, Essential),
    ("cronjobs.batch", Workload, Essential),
    ("deployments.apps", Workload, Essential),
    ("statefulsets.apps", Workload, Essential),
    ("daemonsets.apps", Workload, Essential),
    ("controllerrevisions.apps", Related, Optional),
    ("horizontalpodautoscalers.autoscaling", Related, Essential),
    ("poddisruptionbudgets.policy", Related, Optional),
    ("services", Related, Essential),
    ("endpoints", Related, Essential),
    ("endpointslices.discovery.k8s.io", Related, Optional),
    ("ingresses.networking.k8s.io", Related, Optional),
    ("persistentvolumeclaims", Related, Essential),
    ("events", Related, Essential),
    // The policy that blocks a call may select the callee.
    ("networkpolicies.networking.k8s.io", Shared, Optional),
    ("resourcequotas", Shared, Essential),
    ("serviceaccounts", Shared, Essential),
];

pub(super) const CLUSTER_SCOPED: [(&str, Need); 7] = [
    ("nodes", ForFailingPods),
    ("persistentvolumes", ForFailingPods),
    ("storageclasses.storage.k8s.io", ForFailingPods),
    ("apiservices.apiregistration.k8s.io", ForFailingPods),
    ("ingressclasses.networking.k8s.io", Optional),
    ("mutatingwebhookconfigurations.admissionregistration.k8s.io", Optional),
    ("validatingwebhookconfigurations.admissionregistration.k8s.io", Optional),
];

/// `deployments` of `deployments.apps`.
pub(super) fn plural(resource: &str) -> &str {
    resource.split('.').next().unwrap_or(resource)
}

/// Whether one of Kubernetes' own kinds has this name.
pub(super) fn is_built_in(name: &str) -> bool {
    let listed = NAMESPACED.iter().map(|kind| kind.0).chain(CLUSTER_SCOPED.iter().map(|kind| kind.0));
    listed.chain(["namespaces", "secrets", "configmaps"]).any(|resource| plural(resource) == name)
}
