//! Takes out of an object what is not needed or may be secret, before it is written anywhere by name.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::json::text;
use crate::redact::{MASK, Redactor, settings};

/// The starts of the annotations that are kept. The rest go: kubectl's last-applied one repeats the environment, and so
/// do those of other deploy tools. Flux marks its objects with labels.
const KEPT_ANNOTATIONS: [&str; 10] = [
    "deployment.kubernetes.io/",
    "deprecated.daemonset.template.generation",
    "kubernetes.io/change-cause",
    "kubectl.kubernetes.io/restartedAt",
    "meta.helm.sh/",
    "argocd.argoproj.io/tracking-id",
    "kubernetes.io/ingress.class",
    "ingressclass.kubernetes.io/is-default-class",
    "storageclass.kubernetes.io/is-default-class",
    CHECKSUM,
];
/// Helm charts hash a ConfigMap or Secret into such an annotation, so that a change to it starts a rollout.
const CHECKSUM: &str = "checksum/";
/// Fields that objects are joined by. Some look random, and none is a secret.
const IDENTIFIERS: [&str; 11] = [
    "name",
    "namespace",
    "uid",
    "labels",
    "selector",
    "matchLabels",
    "image",
    "imageID",
    "containerID",
    "volumeName",
    "claimName",
];
/// Maps from a setting's name to its value: of a CSI volume, a StorageClass and a FlexVolume.
const SETTINGS: [&str; 3] = ["volumeAttributes", "parameters", "options"];

pub(super) struct Masker {
    redactor: Option<Redactor>,
    /// For a setting's name and masked value, the number of each different value behind it.
    numbers: HashMap<(String, String), HashMap<String, usize>>,
    /// Replicas and revisions repeat the same arguments.
    arguments: HashMap<Vec<String>, Vec<String>>,
}

impl Masker {
    pub fn new(redact: bool) -> Self {
        let redactor = redact.then_some(Redactor { mask_secrets: true, anonymize: false });
        Self { redactor, numbers: HashMap::new(), arguments: HashMap::new() }
    }

    pub fn mask(&mut self, object: &mut Value, is_status_only: bool) {
        // Other controllers keep anything in a revision: KubeVirt, a machine with its cloud-init script.
        let has_foreign_data = object.pointer("/data/spec/template/spec/containers").is_none();
        if let Some(fields) = object.as_object_mut() {
            fields.retain(|key, _| match key.as_str() {
                "apiVersion" | "kind" | "metadata" | "status" => true,
                "data" if has_foreign_data => false,
                _ => !is_status_only,
            });
        }
        prune(object);
        if let Some(redactor) = self.redactor {
            self.field(redactor, "", object);
        }
    }

    fn field(&mut self, redactor: Redactor, key: &str, value: &mut Value) {
        match value {
            _ if IDENTIFIERS.contains(&key) => {}
            Value::Object(fields) => self.fields(redactor, key, fields),
            Value::Array(items) => items.iter_mut().for_each(|item| self.field(redactor, key, item)),
            Value::String(text) if matches!(key, "mountOptions" | "kubernetes.io/change-cause") => {
                *text = settings::mask_assignments(&redactor.text(text));
            }
            Value::String(text) if key.starts_with(CHECKSUM) => *text = self.numbered(key, text, MASK.to_owned()),
            Value::String(text) => *text = redactor.value(key, text).into_owned(),
            _ => {}
        }
    }

    fn fields(&mut self, redactor: Redactor, parent: &str, fields: &mut Map<String, Value>) {
        self.command_line(redactor, fields);
        // An environment variable, or an HTTP header.
        let name = fields.get("name").map(|name| text(name).to_owned());
        for (key, value) in fields {
            let setting = if SETTINGS.contains(&parent) { Some(key) } else { name.as_ref().filter(|_| key == "value") };
            match (setting, &mut *value) {
                (Some(name), Value::String(text)) => {
                    *text = self.numbered(name, text, settings::mask(name, &redactor.text(text)));
                }
                (_, Value::Array(_)) if key == "command" || key == "args" => {}
                _ => self.field(redactor, key, value),
            }
        }
    }

    /// A setting's second secret value becomes `[REDACTED-2]`, so that two revisions still show that it changed.
    fn numbered(&mut self, name: &str, value: &str, masked: String) -> String {
        if masked == value {
            return masked;
        }
        let numbers = self.numbers.entry((name.to_owned(), masked.clone())).or_default();
        let next = numbers.len() + 1;
        match *numbers.entry(value.to_owned()).or_insert(next) {
            1 => masked,
            number => masked.replacen(MASK, &format!("[REDACTED-{number}]"), 1),
        }
    }

    /// The `command` and `args` of a container, a probe or a hook.
    fn command_line(&mut self, redactor: Redactor, fields: &mut Map<String, Value>) {
        let lists = ["command", "args"].into_iter().filter_map(|key| fields.get(key)?.as_array());
        let words: Vec<_> = lists.flatten().map(|word| text(word).to_owned()).collect();
        let masked = self.arguments.entry(words).or_insert_with_key(|words| settings::mask_arguments(redactor, words));
        let mut masked = masked.iter();
        for key in ["command", "args"] {
            let words = fields.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten();
            words.zip(&mut masked).for_each(|(word, masked)| *word = masked.as_str().into());
        }
    }
}

fn prune(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(prune),
        Value::Object(fields) => fields.retain(|key, field| match (key.as_str(), field) {
            ("annotations", Value::Object(annotations)) => {
                annotations.retain(|name, _| KEPT_ANNOTATIONS.iter().any(|start| name.starts_with(start)));
                !annotations.is_empty()
            }
            // An Argo CD Application repeats its Helm values in its status.
            ("managedFields", Value::Array(_)) | ("helm", Value::Object(_)) | ("caBundle", _) => false,
            (_, field) => {
                prune(field);
                true
            }
        }),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn masked(mut object: Value) -> Value {
        Masker::new(true).mask(&mut object, false);
        object
    }

    #[test]
    fn an_argument_is_masked_by_those_before_it() {
        let line = |command: &[&str], args: &[&str]| json!({"command": command, "args": args});
        assert_eq!(
            masked(line(&["serve", "--password"], &["two words", "--port", "8080", "--salt=fine", "-v"])),
            line(&["serve", "--password"], &[MASK, "--port", "8080", "--salt=[REDACTED]", "-v"])
        );
    }

    #[test]
    fn a_changed_secret_shows_as_changed() {
        let env =
            |values: [&str; 3]| json!({"env": values.map(|value| json!({"name": "DB_PASSWORD", "value": value}))});
        assert_eq!(masked(env(["old", "new", "old"])), env([MASK, "[REDACTED-2]", MASK]));
    }
}
