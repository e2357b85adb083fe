//! What a table row or a description prints about one object.

use serde_json::Value;

use super::container::Container;
use super::{Labels, outline};
use crate::model::ObjectRef;

/// The cells of a row by their titles, or the lines of a description by the keys that they stand under.
#[derive(Clone, Debug, Default)]
pub(crate) struct Printed {
    entries: Vec<(String, String)>,
    /// Of a described pod or template.
    pub containers: Vec<Container>,
    /// The lines from `Pod Template:` to its end, with their indentation.
    pub template: Vec<(usize, String)>,
    /// The lines after `API Version`, which only a kind with no describer of its own has, with their indentation.
    pub outline: Vec<(usize, String)>,
}

impl Printed {
    pub fn push(&mut self, key: &str, value: &str) {
        self.entries.push((key.to_owned(), value.to_owned()));
    }

    /// The object that the outline shows.
    pub fn document(&self) -> Value {
        outline::parse(&self.outline)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries.iter().map(|(key, value)| (&**key, &**value))
    }

    /// The first value under a key, if the key is printed.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.iter().find(|(known, _)| *known == key).map(|(_, value)| value)
    }

    /// The same, unless it is `<none>` or the like.
    pub fn text(&self, key: &str) -> Option<String> {
        self.get(key).and_then(owned)
    }

    pub fn number(&self, key: &str) -> Option<u64> {
        self.get(key)?.parse().ok()
    }

    /// Every value under a key that is not `<none>` or the like.
    pub fn lines<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.iter().filter(move |(known, _)| *known == key).filter_map(|(_, value)| given(value))
    }

    /// The `name: value` lines under a key.
    pub fn pairs<'a>(&'a self, key: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.lines(key).filter_map(|line| line.split_once(':')).map(|(name, value)| (name, value.trim()))
    }

    pub fn labels(&self, key: &str) -> Option<Labels> {
        self.get(key).map(|_| self.lines(key).filter_map(labels).flatten().collect())
    }
}

/// `None` for kubectl's ways to say that there is no value.
pub(crate) fn given(value: &str) -> Option<&str> {
    (!matches!(value, "" | "<none>" | "<unset>" | "<unknown>" | "<nil>" | "None")).then_some(value)
}

pub(crate) fn owned(value: &str) -> Option<String> {
    given(value).map(str::to_owned)
}

/// `a=b,c=d`. Anything else in the list, such as `tier in (a)`, makes the whole unknown.
pub(crate) fn labels(text: &str) -> Option<Labels> {
    let pairs = given(text).into_iter().flat_map(|text| text.split(','));
    pairs.map(|pair| pair.trim().split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned()))).collect()
}

/// `2/3`.
pub(crate) fn fraction(text: &str) -> Option<(u64, u64)> {
    let (part, whole) = text.split_once('/')?;
    Some((part.parse().ok()?, whole.parse().ok()?))
}

/// `shop/web`.
pub(crate) fn reference(kind: &str, text: &str) -> Option<ObjectRef> {
    text.split_once('/').map(|(namespace, name)| ObjectRef::new(kind, Some(namespace), name))
}
