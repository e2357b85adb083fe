//! Objects, lists and fragments of them in JSON and YAML.

mod containers;
mod json;
mod json_value;
mod object;
mod regular_yaml;
mod yaml;

use std::collections::BTreeSet;

pub(super) use json::JsonReader;
use serde_json::Value;
pub(super) use yaml::YamlReader;

use super::context::{Context, kind_named};
use super::{LARGEST_OBJECT, Output};
use crate::cluster::fields::Fields;
use crate::cluster::kinds::revision::ANNOTATIONS;
use crate::cluster::{Form, Listing, Scope};
use crate::logs::clock;
use crate::model::{Location, Stamp};

fn time(value: &Value, key: &str) -> Option<Stamp> {
    clock::iso(value.text(key)).map(|(time, _)| time)
}

/// The kind of a list's items and its scope, if the list says so itself.
///
/// kubectl's own lists are all just a `List`. A `PodList`, or one with a link, comes from a collector.
fn declared_by(list: &Value) -> Option<(String, Option<Scope>)> {
    let link = list.get("selfLink").unwrap_or(list.at("metadata").at("selfLink")).as_str().unwrap_or_default();
    let (resource, scope) = match link.rsplit('/').collect::<Vec<_>>()[..] {
        [resource, namespace, "namespaces", ..] => (resource, Some(Scope::Namespace(namespace.to_owned()))),
        [resource, _, ..] => (resource, Some(Scope::Everywhere)),
        _ => ("", None),
    };
    let kind = list.text("kind").strip_suffix("List").filter(|kind| !kind.is_empty());
    Some((kind.map(str::to_owned).or_else(|| kind_named(resource))?, scope))
}

/// Keys whose values are large, secret or both, and are not parsed outside a pod template.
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
            | "history"
            | "users"
            | "clusters"
            | "relatedObjects"
            | "lifecycle"
    )
}

/// Of the keys directly under a skipped one, those that are read after all.
fn exceptions_under(key: &str) -> Option<&'static [&'static str]> {
    match key {
        "annotations" => Some(&ANNOTATIONS),
        // A ControllerRevision's template.
        "data" => Some(&["spec"]),
        _ => None,
    }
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

    /// Returns whether it is an object or a recognisable part of one. `kind` is that of its list's items.
    fn read(&mut self, item: &Value, kind: Option<&str>, at: Location, out: &mut dyn Output) -> bool {
        let Some(found) = object::read(item, kind, &self.context, at, out) else { return false };
        self.seen.extend(found.kind.map(|kind| (kind, found.namespace)));
        true
    }

    /// Reads a whole document, less the items that were read one by one.
    fn read_root(&mut self, root: &Value, complete: bool, at: Location, out: &mut dyn Output) -> bool {
        let (kind, declared) = (root.text("kind"), declared_by(root));
        let is_list = (kind.ends_with("List") || declared.is_some() || self.has_items) && root.get("items").is_some();
        if !is_list {
            // A watch event wraps its object.
            let wrapped = root.get("object").filter(|_| matches!(root.text("type"), "ADDED" | "MODIFIED"));
            return self.read(wrapped.unwrap_or(root), None, at, out);
        }
        // `logtriage cluster` dates its lists, which gives the age of objects that nothing has touched since.
        out.inventory().add_time(time(root.at("metadata"), "collectedAt"));
        for item in root.list("items") {
            self.read(item, declared.as_ref().map(|(kind, _)| &**kind), at, out);
        }
        // A list says what it is after its items in YAML, so one that does not may have been cut.
        let is_whole = complete && !self.partial && (!kind.is_empty() || declared.is_some() || root.has("metadata"));
        if is_whole && root.at("metadata").text("continue").is_empty() && root.text("continue").is_empty() {
            self.note_listings(declared, at, out);
        }
        true
    }

    fn note_listings(&self, declared: Option<(String, Option<Scope>)>, at: Location, out: &mut dyn Output) {
        let mut note =
            |kind: &str, scope, form| out.inventory().add_listing(Listing::new(kind, scope, form, at.source));
        if let Some(scope) = &self.context.scope {
            let named = declared.as_ref().map(|(kind, _)| kind).or(self.context.kind.as_ref());
            for kind in self.seen.iter().map(|(kind, _)| kind).chain(named) {
                note(kind, Some(scope.clone()), Form::Complete);
            }
        } else if !self.context.has_command {
            let form = if declared.is_some() { Form::Complete } else { Form::Document };
            for (kind, namespace) in &self.seen {
                note(kind, Some(namespace.clone().map_or(Scope::Unnamed, Scope::Namespace)), form);
            }
            // Items of another shape than their list's kind were not read as that kind.
            if let Some((kind, scope)) = declared.filter(|(kind, scope)| {
                self.seen.iter().all(|(seen, _)| seen == kind) && (scope.is_some() || !self.has_items)
            }) {
                note(&kind, scope, form);
            }
        }
    }

    fn note_too_large(&mut self, at: Location, out: &mut dyn Output) {
        self.partial = true;
        out.incomplete(&format!(
            "the object at line {} is larger than {} MiB, and was not read",
            at.line,
            LARGEST_OBJECT >> 20
        ));
    }
}
