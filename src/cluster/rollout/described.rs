//! The template that `kubectl describe` prints under `Pod Template:`.

use super::template::{ARGUMENTS, Content, IMAGE, Template};
use crate::cluster::Detail;
use crate::cluster::printed::{Printed, given};

type Line = (usize, String);

/// A line, and those that are indented under it.
#[derive(Clone, Copy)]
struct Entry<'a> {
    text: &'a str,
    under: &'a [Line],
}

fn entries(mut lines: &[Line]) -> impl Iterator<Item = Entry<'_>> {
    std::iter::from_fn(move || {
        let ((indent, text), rest) = lines.split_first()?;
        let (under, next) = rest.split_at(rest.iter().take_while(|(deeper, _)| deeper > indent).count());
        lines = next;
        Some(Entry { text, under })
    })
}

fn pair(text: &str) -> (&str, &str) {
    text.split_once(": ").map_or((text.trim_end_matches(':'), ""), |(key, value)| (key, value.trim()))
}

impl<'a> Entry<'a> {
    fn key(self) -> &'a str {
        pair(self.text).0
    }

    /// The value beside the key, and the lines under it.
    fn lines(self) -> impl Iterator<Item = &'a str> {
        given(pair(self.text).1).into_iter().chain(self.under.iter().map(|(_, text)| &**text))
    }

    fn words(self) -> Vec<&'a str> {
        self.lines().flat_map(str::split_ascii_whitespace).collect()
    }
}

impl Template {
    pub fn from_description(lines: &Printed) -> Option<Self> {
        let mut template = Self::new(Detail::Description);
        for entry in entries(lines.template.get(1..).unwrap_or_default()) {
            match entry.key() {
                "Containers" | "Init Containers" => entries(entry.under).for_each(|it| template.add_described(it)),
                "Labels" => {
                    let labels = entry.lines().filter_map(|line| line.split_once('='));
                    labels.for_each(|(key, value)| template.add_label(key, value));
                }
                "Annotations" => {
                    // The other lines are those of long values.
                    for (key, value) in
                        entry.lines().map(pair).filter(|(key, _)| key.contains('/') && !key.contains(' '))
                    {
                        template.add("", &format!("annotation {key}"), Content::Setting, &[value]);
                    }
                }
                "Volumes" => {
                    for volume in entries(entry.under) {
                        let word =
                            |(key, value): (&str, &str)| format!("{key}={}", value.split(" (").next().unwrap_or(value));
                        let words: Vec<_> = volume.lines().map(pair).map(word).collect();
                        template.add("", &format!("volume {}", volume.key()), Content::Words, &words);
                    }
                }
                key => template.add("", &key.to_lowercase(), Content::Words, &entry.words()),
            }
        }
        // A paste that has lost its indentation still shows the images.
        let images = lines.containers.iter().filter_map(|it| Some((&*it.name, it.image.as_deref()?)));
        template.finish().or_else(|| Self::of_images(images))
    }

    fn add_described(&mut self, container: Entry<'_>) {
        let name = container.key();
        let command_line = entries(container.under).filter(|entry| matches!(entry.key(), "Command" | "Args"));
        self.add(name, ARGUMENTS, Content::Words, &command_line.flat_map(Entry::lines).collect::<Vec<_>>());
        for entry in entries(container.under) {
            let field = entry.key().to_lowercase();
            match entry.key() {
                "Command" | "Args" | "Host Port" | "Host Ports" => {}
                "Image" => self.add(name, IMAGE, Content::Name, &entry.words()),
                "Limits" | "Requests" => {
                    for (resource, amount) in entry.lines().map(pair) {
                        self.add(
                            name,
                            &format!("{resource} {}", field.trim_end_matches('s')),
                            Content::Name,
                            &[amount],
                        );
                    }
                }
                "Environment" => {
                    for variable in entries(entry.under) {
                        let value = variable.lines().collect::<Vec<_>>().join("\n");
                        // `<set to the key 'url' in secret 'db'>  Optional: false`
                        let (content, value) = match value.split('\'').collect::<Vec<_>>()[..] {
                            ["<set to the key ", key, kind, object, _] => {
                                let kind = if kind.contains("secret") { "Secret" } else { "ConfigMap" };
                                (Content::Name, format!("from {kind} {object} ({key})"))
                            }
                            _ => (Content::Setting, value),
                        };
                        self.add(name, &format!("variable {}", variable.key()), content, &[value]);
                    }
                }
                "Mounts" => {
                    for (path, volume) in entry.lines().filter_map(|line| line.split_once(" from ")) {
                        self.add(name, &format!("mount {path}"), Content::Name, &[volume]);
                    }
                }
                "Environment Variables from" => self.add(name, "variables from", Content::Words, &entry.words()),
                "Port" | "Ports" => self.add(name, "ports", Content::Words, &entry.words()),
                "Liveness" | "Readiness" | "Startup" => {
                    self.add(name, &format!("{field} probe"), Content::Words, &entry.words());
                }
                _ => self.add(name, &field, Content::Words, &entry.words()),
            }
        }
    }
}
