//! Which lists are complete. Only from those does it follow that an object is gone.

use std::collections::{BTreeMap, BTreeSet};

use super::sightings::Namespaces;
use super::{Basis, Inventory};
use crate::model::ObjectRef;
use crate::model::object::known_kind;

/// A list of one kind that was read to its end.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Listing {
    pub kind: String,
    /// `None` for an empty list, whose namespace only its path can give.
    pub scope: Option<Scope>,
    pub form: Form,
    pub source: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    Everywhere,
    Namespace(String),
    /// One namespace, which the output does not name.
    Unnamed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Form {
    /// Under a command with no filter, or in a form that only collectors write, such as a `PodList`.
    Complete,
    /// kubectl's `List`, which looks the same with a selector as without.
    Document,
    /// A table that starts on the first line of its file.
    File,
    /// A table among other text.
    Pasted,
}

/// By kind and scope: `Stated` if the list is known to be complete, and `Guessed` if it only looks so.
pub(super) type Lists = BTreeMap<String, BTreeMap<Scope, Basis>>;

pub(super) fn judge(inventory: &Inventory, inferred: &Namespaces, namespaces: &BTreeSet<String>) -> Lists {
    /// Nobody pastes excerpts of this many kinds.
    const KINDS_IN_A_SNAPSHOT: usize = 6;
    let listings = || inventory.listings.iter();
    let path = |listing: &Listing| inventory.paths.get(&listing.source).map_or("", String::as_str);
    let is_named = |listing: &&Listing| names_whole_list(path(listing), &listing.kind, namespaces);
    // One `pods.txt` may hold anything. A folder with a file for each kind is a dump.
    let named: Vec<_> = listings().filter(is_named).collect();
    let is_dump = named.iter().any(|other| other.kind != named[0].kind && other.source != named[0].source);
    let mut sources = inventory.sightings.keys().map(|(source, _)| source);
    let has_several_files = sources.next().zip(sources.next_back()).is_some_and(|(first, last)| first != last);
    let has_many_kinds = listings().map(|listing| &listing.kind).collect::<BTreeSet<_>>().len() >= KINDS_IN_A_SNAPSHOT;

    let mut lists = Lists::new();
    for listing in listings() {
        let basis = match listing.form {
            Form::Complete => Basis::Stated,
            _ if is_dump && is_named(&listing) => Basis::Stated,
            Form::Document => Basis::Guessed,
            Form::File if has_several_files => Basis::Guessed,
            Form::File | Form::Pasted if has_many_kinds => Basis::Guessed,
            Form::File | Form::Pasted => continue,
        };
        let namespace = |name: &str| Scope::Namespace(name.to_owned());
        let scope = match &listing.scope {
            Some(Scope::Unnamed) => Some(inferred.of_source(listing.source).map_or(Scope::Unnamed, namespace)),
            Some(scope) => Some(scope.clone()),
            None => namespace_in(path(listing), &listing.kind).map(namespace),
        };
        if let Some(scope) = scope {
            let known = lists.entry(listing.kind.clone()).or_default().entry(scope).or_insert(basis);
            *known = basis.max(*known);
        }
    }
    lists
}

impl Listing {
    pub fn new(kind: &str, scope: Option<Scope>, form: Form, source: u32) -> Self {
        let is_namespaced = ObjectRef::new(kind, Some("any"), "").namespace.is_some();
        Self { kind: kind.to_owned(), scope: if is_namespaced { scope } else { Some(Scope::Everywhere) }, form, source }
    }
}

/// The folders of a path from the innermost outwards, and the file's name without its extension.
fn split(path: &str) -> (impl Iterator<Item = &str>, &str) {
    let mut parts = path.rsplit(['/', '\\']);
    let file = parts.next().unwrap_or_default();
    (parts, file.rsplit_once('.').map_or(file, |(stem, _)| stem))
}

/// `pods.txt`, `shop-pods.json` or `kubectl_get_pods_-n_shop`, but not `web-pods.json`.
fn names_whole_list(path: &str, kind: &str, namespaces: &BTreeSet<String>) -> bool {
    const FILLERS: &str =
        "kubectl oc k8s get describe list all a namespaces o output wide json yaml txt show labels core v1";
    let stem = split(path).1.to_ascii_lowercase();
    let (mut words, mut is_namespace) = (Vec::new(), false);
    for part in stem.split(['_', ' ', '.', ',']) {
        if !std::mem::replace(&mut is_namespace, matches!(part, "-n" | "n" | "--namespace")) && !is_namespace {
            words.extend(part.split('-').filter(|word| !word.is_empty()));
        }
    }
    let is_filler = |word: &str| FILLERS.split(' ').any(|filler| filler == word) || word.parse::<u64>().is_ok();
    let rest: Vec<_> = words.iter().copied().filter(|word| known_kind(word).is_none() && !is_filler(word)).collect();
    words.iter().any(|word| *word == "all" || known_kind(word) == Some(kind))
        && (rest.is_empty() || namespaces.contains(&rest.join("-")))
}

/// `namespaces/shop/core/pods.yaml`, `pods/shop.json` or `shop/pods.json`.
fn namespace_in<'a>(path: &'a str, kind: &str) -> Option<&'a str> {
    let (folders, stem) = split(path);
    match folders.take(3).collect::<Vec<_>>()[..] {
        [_, namespace, "namespaces"] | [namespace, "ns" | "namespaces", ..] => Some(namespace),
        [folder, ..] if known_kind(folder) == Some(kind) => Some(stem),
        [namespace, ..] if known_kind(stem) == Some(kind) => Some(namespace),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_name_with_any_other_word_may_be_of_a_filtered_list() {
        let is_whole = |path| names_whole_list(path, "Pod", &["my-shop".to_owned()].into());
        for path in ["a/pods.txt", "get-po.txt", "my-shop-pods.json", "kubectl_get_pods_-n_ops_-o_wide.txt", "all.yaml"]
        {
            assert!(is_whole(path), "{path}");
        }
        for path in ["web-pods.json", "failing_pods.txt", "kubectl_get_pods_-l_app", "nodes.txt", "-"] {
            assert!(!is_whole(path), "{path}");
        }
    }

    #[test]
    fn each_collector_has_the_namespace_in_the_path() {
        for path in
            ["x/namespaces/shop/core/pods.yaml", "x/pods/shop.json", "shop/pods.json", "ns/shop/core_v1_pods.json"]
        {
            assert_eq!(namespace_in(path, "Pod"), Some("shop"), "{path}");
        }
        assert_eq!(namespace_in("x/dump.txt", "Pod"), None);
    }
}
