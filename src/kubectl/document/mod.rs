//! Objects, lists and fragments of them in JSON and YAML.

mod json;
mod object;
mod pod;
mod regular_yaml;
mod value;
mod yaml;

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub(super) use json::JsonReader;
use serde_json::Value;
use value::Fields;
pub(super) use yaml::YamlReader;

use super::Output;
use super::context::{Context, note_listing};
use crate::cluster::Scope;
use crate::model::Location;
use crate::model::object::LONGEST_NAME;

/// The most of one object that is kept, once the parts of no interest are left out.
const LARGEST_ITEM: usize = 2 * 1024 * 1024;
/// What its parsed tree may take, which is far more than its text: each map a whole node, and each value a few words.
const LARGEST_TREE: usize = 8 << 20;
const MAP_WEIGHT: usize = 640;
const VALUE_WEIGHT: usize = 96;

/// Threads take turns to hold a large tree, until the guard is dropped.
fn turn_for(tree_weight: usize) -> Option<MutexGuard<'static, ()>> {
    static TURN: Mutex<()> = Mutex::new(());
    (tree_weight > LARGEST_TREE / 8).then(|| TURN.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Keys whose values are large, secret or both, and are never parsed.
fn is_skipped(key: &str) -> bool {
    matches!(
        key,
        "managedFields"
            | "annotations"
            | "data"
            | "stringData"
            | "binaryData"
            | "versions"
            | "validation"
            | "images"
            | "volumeMounts"
            | "securityContext"
            | "projected"
            | "valueFrom"
            | "nodeInfo"
            | "groups"
            | "rules"
            | "history"
            | "users"
            | "clusters"
            | "relatedObjects"
            | "lifecycle"
    )
}

/// Keys within an object's `status` under which a GitOps tool lists all that it manages. They are skipped too.
fn is_inventory(key: &str) -> bool {
    matches!(key, "resources" | "inventory")
}

/// Reads the objects of one document, and notes what a list of them is a full list of.
#[derive(Clone, Debug, Default)]
struct Items {
    context: Context,
    /// The kinds and namespaces of the items.
    seen: BTreeSet<(String, Option<String>)>,
    has_items: bool,
    /// Some item could not be read.
    partial: bool,
}

impl Items {
    fn new(context: Context) -> Self {
        Self { context, ..Self::default() }
    }

    /// Returns whether it is an object or a recognisable part of one.
    fn read(&mut self, item: &Value, list_kind: Option<&str>, at: Location, out: &mut dyn Output) -> bool {
        const MOST_SEEN: usize = 10_000;
        let kind = list_kind.and_then(|kind| kind.strip_suffix("List")).filter(|kind| !kind.is_empty());
        let Some(found) = object::read(item, kind, &self.context, at, out) else { return false };
        let is_real = |name: &String| name.len() <= LONGEST_NAME;
        if self.seen.len() < MOST_SEEN && found.kind.iter().chain(&found.namespace).all(is_real) {
            self.seen.extend(found.kind.map(|kind| (kind, found.namespace)));
        }
        true
    }

    /// Reads a whole document, less the items that were read one by one.
    fn read_root(&mut self, root: &Value, complete: bool, at: Location, out: &mut dyn Output) -> bool {
        let kind = root.text("kind");
        let is_list = (kind.ends_with("List") || self.has_items) && root.get("items").is_some();
        if !is_list {
            // A watch event wraps its object.
            let wrapped = root.get("object").filter(|_| matches!(root.text("type"), "ADDED" | "MODIFIED"));
            return self.read(wrapped.unwrap_or(root), None, at, out);
        }
        // `logtriage cluster` dates its lists, which gives the age of objects that nothing has touched since.
        out.inventory().add_time(root.at("metadata").time("collectedAt"));
        for item in root.list("items") {
            self.read(item, Some(kind), at, out);
        }
        // A list says what it is after its items in YAML, so one that does not may have been cut.
        if complete
            && !self.partial
            && (!kind.is_empty() || root.has("metadata"))
            && root.at("metadata").text("continue").is_empty()
        {
            self.note_listings(kind, at, out);
        }
        true
    }

    fn note_listings(&self, list_kind: &str, at: Location, out: &mut dyn Output) {
        let declared = list_kind.strip_suffix("List").filter(|kind| !kind.is_empty()).or(self.context.kind.as_deref());
        if let Some(scope) = &self.context.scope {
            for kind in self.seen.iter().map(|(kind, _)| &**kind).chain(declared) {
                note_listing(kind, scope.clone(), false, at, out);
            }
        } else if !self.context.has_command {
            for (kind, namespace) in &self.seen {
                note_listing(kind, namespace.clone().map_or(Scope::Unnamed, Scope::Namespace), false, at, out);
            }
        }
    }

    fn note_too_large(&mut self, at: Location, out: &mut dyn Output) {
        self.partial = true;
        out.incomplete(&format!(
            "the object at line {} is larger than {} MiB, or has too many values, and was not read",
            at.line,
            LARGEST_ITEM >> 20
        ));
    }
}
