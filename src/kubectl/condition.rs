//! The conditions of an object.

use super::bad_states::STATES;
use crate::model::{Location, Stamp};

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
        STATES.is_bad(self)
    }

    pub fn is_pause(&self) -> bool {
        self.status == "True" && STATES.is_pause(&self.name)
    }

    /// Whether it says that an autoscaler wants more replicas than its maximum.
    pub fn is_capped(&self) -> bool {
        self.is("ScalingLimited", "True") && self.reason == "TooManyReplicas"
    }

    /// Whether it says if the object works.
    pub fn is_readiness(&self) -> bool {
        STATES.readiness.contains(&self.name)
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
