//! The named values of one hit.

use std::cmp::Ordering;

use crate::parse::command::is_name;
use crate::signature::Database;

/// Sorted by name. The first value given for a name stays.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Values {
    /// Each name and then its value, end to end, so that a storm's hits need not allocate.
    text: String,
    lengths: Vec<(usize, usize)>,
}

impl Values {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.lengths.iter().scan(self.text.as_str(), |rest, &(name, value)| {
            let (name, after) = rest.split_at_checked(name)?;
            let (value, after) = after.split_at_checked(value)?;
            *rest = after;
            Some((name, value))
        })
    }

    /// With each value changed, or left out for `None`.
    pub fn changed<'a, T: AsRef<str>>(&'a self, mut change: impl FnMut(&str, &'a str) -> Option<T>) -> Self {
        let mut changed = Self::default();
        for (name, value) in self.iter().filter_map(|(name, value)| Some((name, change(name, value)?))) {
            changed.text.extend([name, value.as_ref()]);
            changed.lengths.push((name.len(), value.as_ref().len()));
        }
        changed
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.lengths.clear();
    }

    pub fn add(&mut self, name: &str, value: &str) {
        let value = value.trim();
        if value.is_empty() {
            return;
        }
        let (mut place, mut at) = (0, 0);
        for (known, value) in self.iter() {
            match known.bytes().cmp(name.bytes()) {
                Ordering::Less => (place, at) = (place + 1, at + known.len() + value.len()),
                Ordering::Equal => return,
                Ordering::Greater => break,
            }
        }
        self.lengths.insert(place, (name.len(), value.len()));
        self.text.insert_str(at, name);
        self.text.insert_str(at + name.len(), value);
    }

    pub fn add_some(&mut self, name: &str, value: Option<&str>) {
        self.add(name, value.unwrap_or_default());
    }

    pub fn keep_shared_with(&mut self, other: &Self) {
        *self = self.changed(|name, value| other.get(name).filter(|theirs| *theirs == value));
    }

    /// Adds a capture. A pod may be written `namespace/name` or `name_namespace`.
    pub(super) fn capture(&mut self, name: &str, value: &str) {
        let qualified =
            || value.split_once('/').or_else(|| value.split_once('_').map(|(pod, namespace)| (namespace, pod)));
        match (name == "pod").then(qualified).flatten() {
            Some((namespace, pod)) if self.get("pod").is_none_or(|known| known == pod) => {
                self.add("pod", pod);
                self.add_some(
                    "namespace",
                    Some(namespace).filter(|namespace| is_name(namespace) && *namespace != "pod"),
                );
            }
            Some(_) => {}
            None => self.add(name, value),
        }
    }

    /// Completes `address`, `host`, `port` and `peer` from each other.
    pub(super) fn describe_peer(&mut self, database: &Database) {
        if let Some(address) = self.get("address").map(str::to_owned).filter(|address| !address.starts_with('/')) {
            let authority = address.split_once("://").map_or(address.as_str(), |(_, rest)| rest);
            let authority = authority.split('/').next().unwrap_or_default();
            let split = authority.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
            self.add("host", split.map_or(authority, |(host, _)| host).trim_matches(['[', ']']));
            self.add_some("port", split.map(|(_, port)| port));
        } else if let (Some(host), Some(port)) = (self.get("host"), self.get("port")) {
            self.add("address", &format!("{host}:{port}"));
        }
        let port = self.get("port").and_then(|port| port.parse().ok());
        if let Some(peer) = database.peers.iter().find(|peer| port.is_some_and(|port| peer.ports.contains(&port))) {
            self.add("peer", &peer.name);
        }
    }
}
