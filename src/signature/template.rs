//! The `{{value}}` and `[[optional]]` templates of summaries, steps and commands.
//!
//! A general template engine would not know where in a shell command a value stands, which decides its quoting.

use std::cell::RefCell;

use super::pattern::is_value_name;
use crate::english::{self, LIST, VALUE};

/// How a sentence lists several values.
#[derive(Clone, Copy)]
pub(crate) struct Listing {
    /// How many it names. The rest are counted.
    pub most: usize,
    /// Whether there may be more values than were given.
    pub is_partial: bool,
}

impl Default for Listing {
    fn default() -> Self {
        Self { most: 3, is_partial: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Slot<'a> {
    pub name: &'a str,
    pub default: Option<&'a str>,
    /// One value rather than a list.
    pub one: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part<'a> {
    Text(&'a str),
    Slot(Slot<'a>),
    Optional(Vec<Part<'a>>),
}

fn leading_slot(text: &str) -> Option<(Slot<'_>, &str)> {
    let text = text.strip_prefix("{{")?;
    let (name, rest) = text.split_at(text.find(['|', '{', '}'])?);
    let (name, one) = name.strip_suffix(":one").map_or((name, false), |name| (name, true));
    let (default, rest) = match is_value_name(name).then_some(rest)?.strip_prefix('|') {
        Some(rest) => rest.split_once("}}").map(|(default, rest)| (Some(default), rest))?,
        None => (None, rest.strip_prefix("}}")?),
    };
    Some((Slot { name, default, one }, rest))
}

/// In one pass, since going back over brackets that turn out to be text takes minutes for a few hundred of them.
fn parts(template: &str) -> Vec<Part<'_>> {
    const DEEPEST: usize = 3;
    let after_slots = template.rfind("}}").map_or(template.len(), |at| template.len() - at);
    // `open` has the place in `parts` of each `[[`, which is text until it is closed.
    let (mut text, mut parts, mut open) = (template, Vec::new(), Vec::new());
    while let Some(first) = text.chars().next() {
        let (part, rest) = if let Some(rest) = text.strip_prefix("]]")
            && let Some(start) = open.pop()
        {
            (closed(&mut parts, start), rest)
        } else if let Some(rest) = text.strip_prefix("[[").filter(|_| open.len() < DEEPEST) {
            open.push(parts.len());
            (Part::Text("[["), rest)
        } else if let Some((slot, rest)) = (text.len() > after_slots).then(|| leading_slot(text)).flatten() {
            (Part::Slot(slot), rest)
        } else {
            let after_first = first.len_utf8();
            let end = text[after_first..].find(['{', '[', ']']).map_or(text.len(), |at| at + after_first);
            (Part::Text(&text[..end]), &text[end..])
        };
        parts.push(part);
        text = rest;
    }
    parts
}

/// What a `]]` makes of the parts from its `[[` on. Brackets with no value between them are text, such as a shell test.
fn closed<'a>(parts: &mut Vec<Part<'a>>, start: usize) -> Part<'a> {
    if parts[start..].iter().all(|part| matches!(part, Part::Text(_))) {
        return Part::Text("]]");
    }
    Part::Optional(parts.drain(start..).skip(1).collect())
}

/// The slots of a template, each with whether it may be missing without leaving a gap.
pub(crate) fn slots(template: &str) -> Vec<(Slot<'_>, bool)> {
    fn collect<'a>(parts: &[Part<'a>], guarded: bool, out: &mut Vec<(Slot<'a>, bool)>) {
        for part in parts {
            match part {
                Part::Text(_) => {}
                Part::Slot(slot) => out.push((*slot, guarded || slot.default.is_some())),
                Part::Optional(inner) => collect(inner, true, out),
            }
        }
    }
    let mut out = Vec::new();
    collect(&parts(template), false, &mut out);
    out
}

/// Writes one slot's value to the output so far, or says that there is none.
type Fill<'a> = &'a dyn Fn(Slot<'_>, &mut String) -> bool;

/// Returns whether every value was there.
fn write(parts: &[Part<'_>], fill: Fill<'_>, out: &mut String) -> bool {
    let mut is_whole = true;
    for part in parts {
        match part {
            Part::Text(text) => out.push_str(text),
            Part::Slot(slot) if fill(*slot, out) => {}
            Part::Slot(Slot { default: Some(default), .. }) => out.push_str(default),
            Part::Slot(slot) => {
                out.extend(["<", slot.name, ">"]);
                is_whole = false;
            }
            Part::Optional(inner) => {
                let start = out.len();
                if !write(inner, fill, out) {
                    out.truncate(start);
                }
            }
        }
    }
    is_whole
}

fn render(template: &str, fill: Fill<'_>) -> (String, bool) {
    let mut out = String::new();
    let is_whole = write(&parts(template), fill, &mut out);
    (out, is_whole)
}

/// Fills a sentence; several values become a short list, which the words around it agree with.
pub(crate) fn prose<'v>(template: &str, values: impl Fn(&str) -> &'v [String]) -> String {
    Listing::default().prose(template, values)
}

impl Listing {
    pub fn prose<'v>(self, template: &str, values: impl Fn(&str) -> &'v [String]) -> String {
        // Values go in last, so that the grammar never changes one.
        let fillings = RefCell::new(Vec::new());
        let fill = |slot: Slot<'_>, out: &mut String| {
            let all = values(slot.name);
            let all = if slot.one { all.get(..1).unwrap_or_default() } else { all };
            if !all.is_empty() {
                let mut fillings = fillings.borrow_mut();
                // Those of an optional part that was left out.
                fillings.truncate(out.matches([VALUE, LIST]).count());
                fillings.push(self.listed(all));
                out.push(if all.len() > 1 { LIST } else { VALUE });
            }
            !all.is_empty()
        };
        let wording = render(template, &fill).0;
        let wording = if wording.contains(LIST) { english::agree(&wording) } else { wording };
        let fillings = [String::new()].into_iter().chain(fillings.into_inner()).chain(std::iter::repeat(String::new()));
        fillings.zip(wording.split([VALUE, LIST])).map(|(filling, words)| filling + words).collect()
    }

    fn listed(self, values: &[String]) -> String {
        const LONGEST_LIST: usize = 120;
        let fits = |count: &usize| values[..*count].iter().map(String::len).sum::<usize>() <= LONGEST_LIST;
        let shown = (1..=values.len().min(self.most)).rev().find(fits).unwrap_or(values.len().min(1));
        let at_least = if self.is_partial { "at least " } else { "" };
        match values.split_at(shown) {
            ([], _) => String::new(),
            ([only], []) => only.clone(),
            ([first @ .., last], []) => format!("{} and {last}", first.join(", ")),
            (shown, rest) => format!("{} and {at_least}{} more", shown.join(", "), rest.len()),
        }
    }
}

/// Fills a name, or gives nothing if a value is missing.
pub(crate) fn exact<'v>(template: &str, value: impl Fn(&str) -> Option<&'v str>) -> Option<String> {
    let (text, is_whole) = render(template, &|slot, out| value(slot.name).map(|value| out.push_str(value)).is_some());
    (is_whole && !text.is_empty()).then_some(text)
}

/// Fills a shell command so that each value is only ever data.
pub(crate) fn command<'v>(template: &str, value: impl Fn(&str) -> Option<&'v str>) -> String {
    let fill = |slot: Slot<'_>, out: &mut String| {
        let Some(value) = value(slot.name).filter(|value| !value.contains(char::is_control)) else { return false };
        let before = out.trim_end_matches(['\'', '"']);
        let starts_argument = before.ends_with(' ')
            && !before.ends_with(" -e ")
            && !before.ends_with("grep -- ")
            && !before.ends_with("-F -- ");
        // `kubectl delete pod --all` must not come of a pod named `--all`.
        if value.starts_with('-') && starts_argument {
            return false;
        }
        let is_plain = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./:@,+=%".contains(&byte));
        match open_quote(out) {
            _ if is_plain => out.push_str(value),
            // Quoted text may be a script, JSON or a regex, each with escapes of its own.
            Some(_) => return false,
            None => out.extend(["'", &value.replace('\'', r"'\''"), "'"]),
        }
        true
    };
    render(template, &fill).0
}

/// The quote that is still open at the end of a piece of shell.
fn open_quote(shell: &str) -> Option<char> {
    let (mut open, mut chars) = (None, shell.chars());
    while let Some(c) = chars.next() {
        match (open, c) {
            (None | Some('"'), '\\') => drop(chars.next()),
            (None, '\'' | '"') => open = Some(c),
            (Some(quote), _) if quote == c => open = None,
            _ => {}
        }
    }
    open
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn missing_values_are_left_out_defaulted_or_visible() {
        let pods = ["a".to_owned(), "b".to_owned()];
        let values = |name: &str| if name == "pod" { &pods[..] } else { &[] };
        let text = prose("{{pod}}, {{pod:one}}[[ on {{node}}]], {{node|a node}}, {{node}}", values);
        assert_eq!(text, "a and b, a, a node, <node>");
    }

    #[test]
    fn the_words_around_a_list_agree_with_it() {
        let names = ["a", "is", "c", "d", "e"].map(str::to_owned);
        let values =
            |name: &str| &names[..["none", "one", "two", "", "", "five"].iter().position(|it| *it == name).unwrap()];
        for (template, expected) in [
            ("Service {{one}} is down", "Service a is down"),
            ("Service {{two}}[[ in {{one}}]] has no endpoints", "Services a and is in a have no endpoints"),
            ("{{five}} is unschedulable and stays Pending", "a, is, c and 2 more are unschedulable and stay Pending"),
            ("{{two}} loses its lease: etcd is slow", "a and is lose their lease: etcd is slow"),
            ("The kubelet on node {{two}} exits", "The kubelet on nodes a and is exits"),
            ("{{two}} is full, so its kubelet stops", "a and is are full, so their kubelet stops"),
            ("It needs Secret {{two}}, which does not exist", "It needs Secrets a and is, which do not exist"),
            ("etcd rejects {{two}} and stops", "etcd rejects a and is and stops"),
            ("[[{{two}} {{none}}]]{{one}} fails, so {{two}} waits", "a fails, so a and is wait"),
        ] {
            assert_eq!(prose(template, values), expected);
        }
    }

    #[test]
    fn values_in_commands_are_only_data() {
        let fill = |template, value: &'static str| command(template, |_| Some(value));
        assert_eq!(fill("get {{pod}}", "web-1"), "get web-1");
        assert_eq!(fill("get {{pod}}", "a'; rm $(x)"), r"get 'a'\''; rm $(x)'");
        assert_eq!(fill("sh -c 'ls {{path}}'", "/a;reboot"), "sh -c 'ls <path>'");
        assert_eq!(fill("delete pod {{pod}}", "--all"), "delete pod <pod>");
        assert_eq!(fill("grep -e {{flag}}", "--all"), "grep -e --all");
        assert_eq!(fill("get {{pod}}", "a\nb"), "get <pod>");
    }

    #[test]
    fn long_runs_of_brackets_and_braces_are_text() {
        for run in ["[", "[[ ]]", "{", "{{x|"] {
            let text = run.repeat(100_000);
            assert_eq!(command(&format!("{{{{x}}}}{text}"), |_| Some("v")), format!("v{text}"), "{run}");
        }
    }

    #[test]
    fn optional_parts_nest_and_may_hold_a_shell_test() {
        let fill = |template| command(template, |name| (name == "x").then_some("v"));
        assert_eq!(fill("a[[ {{x}}[[ {{y}}]] b]] [[ {{x}}"), "a v b [[ v");
        assert_eq!(fill("a[[ && [[ -f y ]] && {{x}}]]"), "a && [[ -f y ]] && v");
    }

    #[test]
    fn other_braces_and_brackets_are_text() {
        let template = r#"patch -p '{"spec":{"a":"{{x}}"}}' -o go-template='{{.a}}' && [[ -f y ]]"#;
        assert_eq!(command(template, |_| Some("v")), template.replace("{{x}}", "v"));
    }
}
