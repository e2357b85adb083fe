//! Conditions, and which of them are bad news.

use crate::model::{Location, Stamp};

/// Endings of the types that are bad when true.
const TROUBLES: &[&str] = &[
    "Pressure",
    "Unavailable",
    "Failure",
    "Failed",
    "Failing",
    "FailureTarget",
    "Degraded",
    "Error",
    "Errors",
    "Stalled",
    "Remaining",
    "Problem",
    "Deadlock",
    "ReadonlyFilesystem",
    "Restart",
    "DisruptionTarget",
    "Denied",
    "InvalidRequest",
    "Unhealthy",
    "OutOfDisk",
    "Conflicted",
    "NotReady",
    "Invalid",
];

/// Endings of the types that are bad when false.
const VIRTUES: &[&str] = &[
    "Ready",
    "Available",
    "Healthy",
    "Synced",
    "PodScheduled",
    "Established",
    "Accepted",
    "Programmed",
    "ResolvedRefs",
    "AbleToScale",
    "ScalingActive",
    "Released",
    "Succeeded",
    "Reconciled",
    "Admitted",
    "Installed",
    "Launched",
    "Registered",
    "Valid",
];

#[derive(Clone, Debug, Default)]
pub(super) struct Condition {
    pub name: String,
    pub status: String,
    pub reason: String,
    pub message: String,
    pub since: Option<Stamp>,
    pub at: Location,
}

pub(super) fn is_status(word: &str) -> bool {
    matches!(word, "True" | "False" | "Unknown")
}

impl Condition {
    pub fn is(&self, name: &str, status: &str) -> bool {
        self.name == name && self.status == status
    }

    pub fn is_bad(&self) -> bool {
        let ends_with = |endings: &[&str]| endings.iter().any(|ending| self.name.ends_with(ending));
        // The first three only restate a pod's Ready condition.
        if matches!(&*self.name, "ContainersReady" | "Initialized" | "PodReadyToStartContainers")
            || matches!(&*self.reason, "PodCompleted" | "ScalingDisabled" | "AsExpected")
        {
            return false;
        }
        if ends_with(TROUBLES) || self.reason == "TooManyReplicas" {
            return self.status == "True";
        }
        let reason_is_failure = ["Fail", "Error", "DeadlineExceeded"].iter().any(|word| self.reason.contains(word))
            && !self.reason.starts_with("No");
        match &*self.status {
            "False" => ends_with(VIRTUES) || reason_is_failure,
            "Unknown" => matches!(&*self.name, "Ready" | "Available") || reason_is_failure,
            _ => false,
        }
    }

    /// The kind of object that has such a condition, for a fragment that does not say.
    pub fn kind(&self) -> Option<&'static str> {
        Some(match (&*self.name, &*self.reason) {
            ("MemoryPressure" | "DiskPressure" | "PIDPressure" | "NetworkUnavailable" | "OutOfDisk", _)
            | (_, "KubeletReady" | "KubeletNotReady" | "NodeStatusUnknown" | "NodeStatusNeverUpdated") => "Node",
            ("PodScheduled" | "ContainersReady" | "PodReadyToStartContainers" | "DisruptionTarget", _)
            | (_, "ContainersNotReady" | "ContainersNotInitialized") => "Pod",
            (_, "MinimumReplicasAvailable" | "MinimumReplicasUnavailable" | "ProgressDeadlineExceeded")
            | (_, "NewReplicaSetAvailable" | "NewReplicaSetCreated" | "ReplicaSetUpdated") => "Deployment",
            ("Failed" | "FailureTarget", "BackoffLimitExceeded" | "DeadlineExceeded" | "PodFailurePolicy") => "Job",
            ("AbleToScale" | "ScalingActive" | "ScalingLimited", _) => "HorizontalPodAutoscaler",
            ("Available", "FailedDiscoveryCheck" | "MissingEndpoints" | "ServiceNotFound" | "EndpointsNotFound") => {
                "APIService"
            }
            ("DisruptionAllowed", _) => "PodDisruptionBudget",
            ("Issuing", _) => "Certificate",
            (name, _) if name.starts_with("Namespace") => "Namespace",
            _ => return None,
        })
    }
}
