//! Labels, selectors and quantities by name.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

/// A sorted list, since a tree spends half a kilobyte on its first entry. All the pods of a workload may share one.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Labels(Arc<Vec<(String, String)>>);

impl Labels {
    pub fn get(&self, key: &str) -> Option<&String> {
        let place = self.0.binary_search_by(|(known, _)| known.as_str().cmp(key)).ok()?;
        self.0.get(place).map(|(_, value)| value)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &String)> + Clone {
        self.0.iter().map(|(key, value)| (key, value))
    }

    pub fn insert(&mut self, key: String, value: String) {
        let entries = Arc::make_mut(&mut self.0);
        match entries.binary_search_by(|(known, _)| known.cmp(&key)) {
            Ok(place) => entries[place].1 = value,
            Err(place) => entries.insert(place, (key, value)),
        }
    }

    /// Whether, as a selector, it matches `labels`.
    pub fn selects(&self, labels: &Self) -> bool {
        self.iter().all(|(key, value)| labels.get(key) == Some(value))
    }

    pub fn filtered(&self, keeps: impl Fn(&String, &String) -> bool) -> Self {
        Self(Arc::new(self.0.iter().filter(|(key, value)| keeps(key, value)).cloned().collect()))
    }
}

/// `app=web,tier=front`
impl fmt::Display for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(","))
    }
}

/// The last value given for a key stays.
impl FromIterator<(String, String)> for Labels {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(entries: I) -> Self {
        Self(Arc::new(BTreeMap::from_iter(entries).into_iter().collect()))
    }
}

impl Extend<(String, String)> for Labels {
    fn extend<I: IntoIterator<Item = (String, String)>>(&mut self, entries: I) {
        entries.into_iter().for_each(|(key, value)| self.insert(key, value));
    }
}

impl IntoIterator for Labels {
    type Item = (String, String);
    type IntoIter = std::vec::IntoIter<(String, String)>;

    fn into_iter(self) -> Self::IntoIter {
        Arc::unwrap_or_clone(self.0).into_iter()
    }
}
