//! Forgiving access to parsed JSON and YAML: whatever is missing or of another type is empty.

use serde_json::Value;

use super::Labels;
use crate::model::ObjectRef;

pub(crate) trait Fields {
    fn at(&self, key: &str) -> &Value;

    fn text(&self, key: &str) -> &str {
        self.at(key).as_str().unwrap_or_default()
    }

    /// A string, number or boolean, as text.
    fn scalar(&self, key: &str) -> Option<String> {
        scalar(self.at(key))
    }

    /// The first of the keys that has any text.
    fn first_text(&self, keys: &[&str]) -> &str {
        keys.iter().map(|key| self.text(key)).find(|text| !text.is_empty()).unwrap_or_default()
    }

    fn list(&self, key: &str) -> &[Value] {
        self.at(key).as_array().map_or(&[], Vec::as_slice)
    }

    /// The same for a list of objects, where a description prints one item as it prints an object.
    fn items(&self, key: &str) -> &[Value] {
        let is_lone_item = self.at(key).as_object().is_some_and(|fields| !fields.is_empty());
        if is_lone_item { std::slice::from_ref(self.at(key)) } else { self.list(key) }
    }

    fn strings(&self, key: &str) -> Vec<String> {
        self.list(key).iter().filter_map(scalar).collect()
    }

    fn number(&self, key: &str) -> Option<u64> {
        self.at(key).as_u64()
    }

    /// The object whose `namespace` and `name` are under `key`.
    fn reference(&self, key: &str, kind: &str) -> Option<ObjectRef> {
        Some(ObjectRef::new(kind, Some(self.at(key).text("namespace")), &self.at(key).scalar("name")?))
    }

    fn has(&self, key: &str) -> bool {
        !self.at(key).is_null()
    }

    fn map(&self, key: &str) -> Labels {
        let entries = self.at(key).as_object().into_iter().flatten();
        entries
            .filter_map(|(key, value)| Some((key.clone(), scalar(value).or(value.as_str().map(str::to_owned))?)))
            .collect()
    }
}

impl Fields for Value {
    fn at(&self, key: &str) -> &Value {
        self.get(key).unwrap_or(&Value::Null)
    }
}

pub(crate) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}
