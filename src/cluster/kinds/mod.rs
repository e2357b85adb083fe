//! What is particular to each kind of object.
//!
//! To add a kind, write its file with a struct that implements [`Typed`], and name it in `kinds!` below.
//! In every struct, `None` means that the input does not show the field.

pub(crate) mod api_service;
pub(crate) mod autoscaler;
pub(crate) mod budget;
pub(crate) mod claim;
pub(crate) mod endpoint_slice;
pub(crate) mod endpoints;
pub(crate) mod network_policy;
pub(crate) mod node;
pub(crate) mod pod;
pub(crate) mod quota;
pub(crate) mod revision;
pub(crate) mod route;
pub(crate) mod service;
pub(crate) mod storage_class;
pub(crate) mod volume;
pub(crate) mod webhooks;
pub(crate) mod workload;

use std::sync::LazyLock;

use serde_json::Value;

use super::graph::Edge;
use super::printed::Printed;
use super::{Cluster, Known, Object};

/// One object as kubectl prints it.
#[derive(Clone, Copy)]
pub(crate) enum Format<'a> {
    Document(&'a Value),
    Description(&'a Printed),
    Row(&'a Printed),
}

/// Which of two sightings is in the format that shows more.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fuller {
    Earlier,
    Later,
}

impl Fuller {
    /// For a field that a table shows only in part, such as a Service's ports.
    pub fn pick<T>(self, earlier: Option<T>, later: Option<T>) -> Option<T> {
        if self == Self::Earlier { earlier.or(later) } else { later.or(earlier) }
    }
}

trait Typed: Sized {
    /// The Kubernetes kinds that it stands for.
    const KINDS: &[&str];

    fn read(format: Format<'_>) -> Self;

    /// Puts two sightings together. What changes over time comes from the later one.
    fn merge(self, later: Self, fuller: Fuller) -> Self;

    /// The edges that start at `own`.
    fn edges(&self, _own: &Known, _cluster: &Cluster) -> Vec<Edge> {
        Vec::new()
    }
}

macro_rules! kinds {
    ($($module:ident::$name:ident,)*) => {
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) enum Kind {
            /// Known only by its metadata, phase and conditions.
            #[default]
            Other,
            $($name($module::$name),)*
        }

        impl Kind {
            pub fn read(kind: &str, format: Format<'_>) -> Self {
                $(if $module::$name::KINDS.contains(&kind) {
                    return Self::$name($module::$name::read(format));
                })*
                Self::Other
            }

            pub(super) fn merge(self, later: Self, fuller: Fuller) -> Self {
                match (self, later) {
                    $((Self::$name(earlier), Self::$name(later)) => Self::$name(earlier.merge(later, fuller)),)*
                    (kind, Self::Other) | (_, kind) => kind,
                }
            }

            pub(super) fn edges(&self, own: &Known, cluster: &Cluster) -> Vec<Edge> {
                match self {
                    $(Self::$name(kind) => kind.edges(own, cluster),)*
                    Self::Other => Vec::new(),
                }
            }
        }

        /// `object.service()` and so on. Of an object of another kind, no field is shown.
        #[allow(dead_code, reason = "some kinds are only read for their edges")]
        impl Object {
            $(pub fn $module(&self) -> &$module::$name {
                static BLANK: LazyLock<$module::$name> = LazyLock::new(Default::default);
                if let Kind::$name(kind) = &self.kind { kind } else { &BLANK }
            })*
        }
    };
}

kinds! {
    api_service::ApiService,
    autoscaler::Autoscaler,
    budget::Budget,
    claim::Claim,
    endpoint_slice::EndpointSlice,
    endpoints::Endpoints,
    network_policy::NetworkPolicy,
    node::Node,
    pod::Pod,
    quota::Quota,
    revision::Revision,
    route::Route,
    service::Service,
    storage_class::StorageClass,
    volume::Volume,
    webhooks::Webhooks,
    workload::Workload,
}
