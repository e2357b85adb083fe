//! A pod template as a flat list of settings, and the difference between two of them.

use std::collections::BTreeMap;

use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::cluster::Detail;
use crate::cluster::fields::{Fields, scalar};

pub(super) const IMAGE: &str = "image";
pub(super) const ARGUMENTS: &str = "arguments";
/// What `kubectl rollout restart` sets.
pub(super) const RESTARTED_AT: &str = "annotation kubectl.kubernetes.io/restartedAt";
/// ASCII's separators, which no setting has a use for.
const BETWEEN_SETTINGS: char = '\x1d';
const BETWEEN_PARTS: char = '\x1e';
const BETWEEN_WORDS: char = '\x1f';

/// One string, since a large cluster has a hundred thousand revisions, and only the recent ones are ever compared.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Template {
    detail: Detail,
    packed: String,
}

/// What a value is, which decides how it is masked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    /// An image, or a reference to an object: never a secret.
    Name,
    /// Of a variable or annotation.
    Setting,
    /// A command line, or `key=value` words.
    Words,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Setting<'a> {
    pub content: Content,
    text: &'a str,
}

impl<'a> Setting<'a> {
    pub fn words(self) -> impl Iterator<Item = &'a str> + Clone {
        self.text.split(BETWEEN_WORDS)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Difference<'a> {
    /// Empty for the whole pod.
    pub container: &'a str,
    pub field: &'a str,
    pub old: Option<Setting<'a>>,
    pub new: Option<Setting<'a>>,
}

impl Template {
    pub(super) fn new(detail: Detail) -> Self {
        Self { detail, packed: String::new() }
    }

    pub(super) fn add<T: AsRef<str>>(&mut self, container: &str, field: &str, content: Content, words: &[T]) {
        const LONGEST_WORD: usize = 4096;
        let clean = |text: &str| match text.len() {
            ..=LONGEST_WORD => text.replace([BETWEEN_SETTINGS, BETWEEN_PARTS, BETWEEN_WORDS], " "),
            // Cutting it could hide what shows that a part is secret.
            length => format!("({length} bytes, no. {:03})", xxh3_64(text.as_bytes()) % 1000),
        };
        let words: Vec<_> = words.iter().map(|word| clean(word.as_ref())).collect();
        if !words.is_empty() {
            let (container, field, text) = (clean(container), clean(field), words.join(&BETWEEN_WORDS.to_string()));
            let tag = content as u8;
            self.packed += &format!("{container}{BETWEEN_PARTS}{field}{BETWEEN_PARTS}{tag}{text}{BETWEEN_SETTINGS}");
        }
    }

    /// `None` if it has no container with an image, and so is no whole template.
    pub(super) fn finish(mut self) -> Option<Self> {
        self.packed.shrink_to_fit();
        let has_image = self.images().next().is_some();
        has_image.then_some(self)
    }

    /// From containers' names and images, which is all that a table shows.
    pub fn of_images<'a>(images: impl Iterator<Item = (&'a str, &'a str)>) -> Option<Self> {
        let mut template = Self::new(Detail::Row);
        images.for_each(|(container, image)| template.add(container, IMAGE, Content::Name, &[image]));
        template.finish()
    }

    pub fn from_document(document: &Value) -> Option<Self> {
        let mut template = Self::new(Detail::Document);
        for (key, value) in document.at("metadata").map("annotations").iter() {
            template.add("", &format!("annotation {key}"), Content::Setting, &[value]);
        }
        for (key, value) in document.at("metadata").map("labels").iter() {
            template.add_label(key, value);
        }
        let spec = document.at("spec");
        for key in spec.as_object()?.keys() {
            match &**key {
                "containers" | "initContainers" => spec.items(key).iter().for_each(|it| template.add_container(it)),
                "volumes" => {
                    for volume in spec.items(key) {
                        let field = format!("volume {}", volume.text("name"));
                        template.add("", &field, Content::Words, &flattened(volume, &["name"]));
                    }
                }
                // The old spelling of `serviceAccountName`.
                "serviceAccount" => {}
                _ => template.add("", key, Content::Words, &flattened(spec.at(key), &[])),
            }
        }
        template.finish()
    }

    pub(super) fn add_label(&mut self, key: &str, value: &str) {
        if key != "pod-template-hash" {
            self.add("", &format!("label {key}"), Content::Name, &[value]);
        }
    }

    fn add_container(&mut self, container: &Value) {
        let name = container.text("name");
        self.add(name, ARGUMENTS, Content::Words, &[container.strings("command"), container.strings("args")].concat());
        for (key, value) in container.as_object().into_iter().flatten() {
            match &**key {
                "name" | "command" | "args" | "terminationMessagePath" | "terminationMessagePolicy" => {}
                "image" => self.add(name, IMAGE, Content::Name, scalar(value).as_slice()),
                "env" => container.items(key).iter().for_each(|variable| self.add_variable(name, variable)),
                "envFrom" => self.add(name, "variables from", Content::Words, &flattened(value, &[])),
                "resources" => {
                    for (key, bound) in [("limits", "limit"), ("requests", "request")] {
                        for (resource, amount) in value.map(key).iter() {
                            self.add(name, &format!("{resource} {bound}"), Content::Name, &[amount]);
                        }
                    }
                }
                "volumeMounts" => {
                    for mount in container.items(key) {
                        let field = format!("mount {}", mount.text("mountPath"));
                        self.add(name, &field, Content::Words, &flattened(mount, &["mountPath"]));
                    }
                }
                _ => match key.strip_suffix("Probe") {
                    Some(role) => self.add(name, &format!("{role} probe"), Content::Words, &flattened(value, &[])),
                    None => self.add(name, key, Content::Words, &flattened(value, &[])),
                },
            }
        }
    }

    fn add_variable(&mut self, container: &str, variable: &Value) {
        let (field, source) = (format!("variable {}", variable.text("name")), variable.at("valueFrom"));
        let entry = |key, kind| {
            source.get(key).map(|entry| format!("from {kind} {} ({})", entry.text("name"), entry.text("key")))
        };
        let other = || source.is_object().then(|| flattened(source, &[]).join(" "));
        match entry("secretKeyRef", "Secret").or_else(|| entry("configMapKeyRef", "ConfigMap")).or_else(other) {
            Some(reference) => self.add(container, &field, Content::Name, &[reference]),
            None => self.add(container, &field, Content::Setting, &[variable.scalar("value").unwrap_or_default()]),
        }
    }

    /// By container and field.
    fn settings(&self) -> impl Iterator<Item = ((&str, &str), Setting<'_>)> {
        self.packed.split(BETWEEN_SETTINGS).filter_map(|setting| {
            let mut parts = setting.split(BETWEEN_PARTS);
            let (key, (tag, text)) = ((parts.next()?, parts.next()?), parts.next()?.split_at_checked(1)?);
            let content = *[Content::Name, Content::Setting, Content::Words].get(tag.parse::<usize>().ok()?)?;
            Some((key, Setting { content, text }))
        })
    }

    pub fn images(&self) -> impl Iterator<Item = &str> {
        self.settings().filter(|((_, field), _)| *field == IMAGE).map(|(_, setting)| setting.text)
    }

    /// The likeliest causes of trouble come first.
    pub(super) fn differences_from<'a>(&'a self, old: &'a Self) -> Vec<Difference<'a>> {
        const LIKELIEST: [&str; 8] =
            [IMAGE, " limit", "variable", ARGUMENTS, " probe", "volume ", "mount ", " request"];
        let mut pairs = BTreeMap::<_, (Option<_>, Option<_>)>::new();
        old.settings().for_each(|(key, setting)| pairs.entry(key).or_default().0 = Some(setting));
        self.settings().for_each(|(key, setting)| pairs.entry(key).or_default().1 = Some(setting));
        let is_in_both = |container| pairs.get(&(container, IMAGE)).is_none_or(|(old, new)| old.and(*new).is_some());
        // Formats spell only images alike, and a table leaves out init containers.
        let is_news = |container, field| match self.detail == old.detail {
            true => field == IMAGE || is_in_both(container),
            false => field == IMAGE && is_in_both(container),
        };
        let changed = pairs.iter().filter(|((container, field), (old, new))| old != new && is_news(*container, *field));
        let mut all: Vec<_> =
            changed.map(|(&(container, field), &(old, new))| Difference { container, field, old, new }).collect();
        let rank = |field: &str| LIKELIEST.iter().position(|it| field == *it || has_part(field, it));
        all.sort_by_key(|difference| rank(difference.field).unwrap_or(LIKELIEST.len()));
        all
    }
}

fn has_part(field: &str, part: &str) -> bool {
    part != IMAGE && (field.starts_with(part) || field.ends_with(part))
}

/// Any value as words: `httpGet.path=/ok`, and the items of a list of text as they are.
fn flattened(value: &Value, left_out: &[&str]) -> Vec<String> {
    fn add(path: &str, value: &Value, left_out: &[&str], words: &mut Vec<String>) {
        match value {
            Value::Object(fields) if !fields.is_empty() => {
                // The value of a probe's header may be a secret that nothing beside it marks as one.
                let is_left_out = |key: &str| left_out.contains(&key) || (key == "value" && path.ends_with("Headers"));
                for (key, field) in fields.iter().filter(|(key, _)| !is_left_out(key)) {
                    add(format!("{path}.{key}").trim_start_matches('.'), field, &[], words);
                }
            }
            Value::Object(_) => words.extend((!path.is_empty()).then(|| path.to_owned())),
            Value::Array(items) if path.ends_with("command") => words.extend(items.iter().filter_map(scalar)),
            Value::Array(items) => items.iter().for_each(|item| add(path, item, &[], words)),
            _ => words.extend(scalar(value).map(|text| if path.is_empty() { text } else { format!("{path}={text}") })),
        }
    }
    let mut words = Vec::new();
    add("", value, left_out, &mut words);
    words
}
