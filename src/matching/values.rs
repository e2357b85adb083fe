//! The named values of one hit.

use smallvec::SmallVec;

use crate::logs::command::is_name;
use crate::signature::Database;

/// Sorted by name. The first value given for a name stays.
#[derive(Clone, Debug, Default)]
pub(crate) struct Values {
    /// Each name and then its value, end to end, so that a storm's hits need not allocate.
    text: String,
    /// Where each name starts, where its value does, and where that ends.
    places: SmallVec<[[u32; 3]; 6]>,
}

impl PartialEq for Values {
    fn eq(&self, other: &Self) -> bool {
        // Equal values were nearly always added in the same order.
        self.text.len() == other.text.len()
            && ((self.text == other.text && self.places == other.places) || self.iter().eq(other.iter()))
    }
}

impl Values {
    fn part(&self, start: u32, end: u32) -> &str {
        self.text.get(start as usize..end as usize).unwrap_or_default()
    }

    fn name_at(&self, [start, value, _]: [u32; 3]) -> &[u8] {
        self.text.as_bytes().get(start as usize..value as usize).unwrap_or_default()
    }

    /// Inlined, so that a literal name is compared without a call.
    #[inline]
    pub fn get(&self, name: &str) -> Option<&str> {
        let &[_, value, end] = self.places.iter().find(|&&place| self.name_at(place) == name.as_bytes())?;
        Some(self.part(value, end))
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.places.iter().map(|&[start, value, end]| (self.part(start, value), self.part(value, end)))
    }

    /// With each value changed, or left out for `None`.
    pub fn changed<'a, T: AsRef<str>>(&'a self, mut change: impl FnMut(&str, &'a str) -> Option<T>) -> Self {
        let mut changed = Self::default();
        for (name, value) in self.iter().filter_map(|(name, value)| Some((name, change(name, value)?))) {
            changed.insert(changed.places.len(), name, value.as_ref());
        }
        changed
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.places.clear();
    }

    /// Values come from one record, which is far too short to overflow a place.
    fn insert(&mut self, place: usize, name: &str, value: &str) {
        let start = self.text.len();
        self.text.push_str(name);
        self.text.push_str(value);
        self.places.insert(place, [start, start + name.len(), self.text.len()].map(|at| at as u32));
    }

    pub fn add(&mut self, name: &str, value: &str) {
        let value = value.trim();
        let order = |&place: &[u32; 3]| self.name_at(place).iter().cmp(name.as_bytes());
        if let (Err(place), false) = (self.places.binary_search_by(order), value.is_empty()) {
            self.insert(place, name, value);
        }
    }

    pub fn add_some(&mut self, name: &str, value: Option<&str>) {
        self.add(name, value.unwrap_or_default());
    }

    pub fn keep_shared_with(&mut self, other: &Self) {
        if self.iter().any(|(name, value)| other.get(name) != Some(value)) {
            *self = self.changed(|name, value| other.get(name).filter(|theirs| *theirs == value));
        }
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
        if let Some(address) = self.get("address").filter(|address| !address.starts_with('/')).map(str::to_owned) {
            let mut authority = address.as_str();
            if authority.contains('/') {
                let after_scheme = authority.split_once("://").map_or(authority, |(_, rest)| rest);
                authority = after_scheme.split('/').next().unwrap_or_default();
            }
            let split = authority.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
            self.add("host", split.map_or(authority, |(host, _)| host).trim_matches(['[', ']']));
            self.add_some("port", split.map(|(_, port)| port));
        } else if let (Some(host), Some(port)) = (self.get("host"), self.get("port")) {
            self.add("address", &format!("{host}:{port}"));
        }
        let port = self.get("port").and_then(|port| port.parse().ok());
        if let Some(peer) = port.and_then(|port| database.peer_at(port)) {
            self.add("peer", &peer.name);
        }
    }
}
