//! The tables of `kubectl get`, `helm list` and `helm history`.

mod bare;
pub(super) mod header;
mod row;

use header::Header;

use super::context::Context;
use super::event::Event;
use super::helm::{Release, status_named};
use super::state::State;
use super::text::{labels, word};
use super::{Block, Output, Step, TextLine};
use crate::cluster::{Form, Listing, Scope};
use crate::logs::clock;
use crate::logs::command::is_name;
use crate::model::Location;
use crate::model::object::known_kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Layout {
    /// One row without a header.
    Bare,
    Objects,
    Events,
    Releases,
    History,
}

#[derive(Clone, Debug)]
pub(super) struct Table {
    context: Context,
    layout: Layout,
    header: Header,
    at: Location,
    past_header: bool,
    kind: Option<String>,
    rows: usize,
    /// A blank line came after the rows.
    ended: bool,
    latest: Option<Release>,
}

impl Table {
    pub fn starts(text: &str) -> bool {
        Header::is_header(text) || bare::parse(text).is_some()
    }

    pub fn start(line: TextLine<'_>, context: impl FnOnce() -> Context) -> Option<Self> {
        let text = line.text.trim();
        if !Self::starts(text) {
            return None;
        }
        let context = context();
        let header = if Header::is_header(text) { Header::new(line.text) } else { Header::default() };
        let is_asked_for = |kind: &str| context.kind.as_deref() == Some(kind);
        let kind = match row::kind_of(&header) {
            // Other kinds share some of these columns, and the command knows better.
            Some(kind) if kind == "Pod" || context.kind.is_none() => Some(kind.to_owned()),
            _ => context.kind.clone(),
        };
        let layout = if !Header::is_header(text) {
            Layout::Bare
        } else if header.has_all(&["REVISION", "STATUS", "CHART"]) {
            if header.has("NAME") { Layout::Releases } else { Layout::History }
        } else if header.has_all(&["REASON", "MESSAGE"]) && (is_asked_for("Event") || !row::has_state(&header)) {
            Layout::Events
        } else if (header.has("NAME") || header.has("POD")) && (kind.is_some() || row::has_state(&header)) {
            Layout::Objects
        } else {
            return None;
        };
        let past_header = layout == Layout::Bare;
        Some(Self { context, layout, header, at: line.at, past_header, kind, rows: 0, ended: false, latest: None })
    }

    fn object(&self, line: &str) -> Option<State> {
        if matches!(self.kind.as_deref(), Some("Pod" | "APIService"))
            && let Some(mut state) = bare::parse(line)
        {
            if self.header.has("LABELS") {
                state.object.labels = line.split_ascii_whitespace().next_back().and_then(labels);
            }
            return Some(state);
        }
        let row = self.header.row(line)?;
        // Only a StatefulSet has nothing but a count of ready replicas.
        let counts_replicas = row.cell("READY").is_some_and(|ready| ready.contains('/')) && !self.header.has("STATUS");
        row::state(&row, self.kind.as_deref().or(counts_replicas.then_some("StatefulSet")))
    }

    fn emit(&mut self, mut state: State, line: TextLine<'_>, out: &mut dyn Output) {
        let at = line.at;
        let is_understood = !state.conditions.is_empty() || state.kind.as_deref().and_then(known_kind).is_some();
        state.object.at = at;
        state.conditions.iter_mut().for_each(|condition| condition.at = at);
        state.namespace = state.namespace.or(self.context.namespace.clone());
        if self.rows == 0 {
            self.kind.clone_from(&state.kind);
        }
        // The table may be another tool's, with an error in a column of its own.
        if !state.emit(out) && !is_understood {
            out.plain(line);
        }
    }

    /// Dates have spaces in them, so the status is found by its spelling.
    fn release(&self, line: TextLine<'_>) -> Option<Release> {
        let words: Vec<&str> = line.text.split_ascii_whitespace().collect();
        let revision_at = words.iter().take(3).position(|word| word.parse::<u64>().is_ok())?;
        let (status_at, status) = (words.iter().enumerate().skip(revision_at))
            .find_map(|(index, word)| Some((index, status_named(word)?)))?;
        let mut release = Release {
            status: status.to_owned(),
            revision: words.get(revision_at)?.parse().ok(),
            updated: clock::dated(&words.get(revision_at + 1..status_at)?.join(" ")).map(|(time, _)| time),
            chart: words.get(status_at + 1).map(|chart| (*chart).to_owned()),
            // The column may be blank.
            app_version: words
                .get(status_at + 2)
                .filter(|word| !word.starts_with(char::is_uppercase))
                .map(|it| (*it).to_owned()),
            at: line.at,
            ..Release::default()
        };
        if self.layout == Layout::Releases {
            let name = |index: usize| words.get(index).filter(|name| index < revision_at && is_name(name));
            release.name = Some((*name(0)?).to_owned());
            release.namespace = name(1).map(|namespace| (*namespace).to_owned());
        } else {
            // Helm's descriptions start with a capital, which charts and versions do not.
            let after_chart = words.iter().skip(status_at + 2);
            let description = after_chart.skip_while(|word| !word.starts_with(|c: char| c.is_ascii_uppercase()));
            release.description = description.copied().collect::<Vec<_>>().join(" ");
        }
        Some(release)
    }

    fn read_row(&mut self, line: TextLine<'_>, out: &mut dyn Output) -> Option<()> {
        match self.layout {
            Layout::Bare => self.emit(bare::parse(line.text)?, line, out),
            Layout::Objects => self.emit(self.object(line.text)?, line, out),
            Layout::Events => {
                let event = row::event(&self.header.row(line.text)?)?;
                let namespace = event.namespace.clone().or(self.context.namespace.clone());
                Event { namespace, at: line.at, ..event }.emit(out);
            }
            Layout::Releases => self.release(line)?.emit(&self.context, out),
            Layout::History => {
                let release = self.release(line)?;
                release.keep(&self.context, out);
                if self.latest.as_ref().is_none_or(|latest| latest.revision <= release.revision) {
                    self.latest = Some(release);
                }
            }
        }
        Some(())
    }

    /// What the table lists, unless it is known to list only a part.
    fn scope(&self, at_end: bool) -> Option<(Scope, Form)> {
        if self.layout != Layout::Objects || self.rows == 0 || !(at_end || self.ended) {
            return None;
        }
        if self.context.has_command {
            return self.context.scope.clone().map(|scope| (scope, Form::Complete));
        }
        let scope = if self.header.has("NAMESPACE") { Scope::Everywhere } else { Scope::Unnamed };
        Some((scope, if self.at.line <= 1 { Form::File } else { Form::Pasted }))
    }
}

impl Block for Table {
    fn read(&mut self, line: TextLine<'_>, out: &mut dyn Output) -> Step {
        if !std::mem::replace(&mut self.past_header, true) {
            return Step::Taken;
        }
        if word(line.text).0.is_empty() {
            self.ended = true;
            return Step::Taken;
        }
        // Some pastes have a blank line after every row, but prose after a blank line is not a row.
        let resumes =
            !self.ended || self.rows == 0 || bare::parse(line.text).is_some_and(|state| state.kind == self.kind);
        if !resumes || Header::is_header(line.text.trim()) || self.read_row(line, out).is_none() {
            self.ended |= Header::is_header(line.text.trim()) || line.text.starts_with("```");
            return Step::Refused;
        }
        self.ended = false;
        self.rows += 1;
        if self.layout == Layout::Bare { Step::Done } else { Step::Taken }
    }

    fn close(mut self: Box<Self>, at_end: bool, out: &mut dyn Output) {
        if let Some(release) = self.latest.take() {
            release.emit(&self.context, out);
        }
        if let (Some(kind), Some((scope, form))) = (&self.kind, self.scope(at_end)) {
            out.inventory().add_listing(Listing::new(kind, Some(scope), form, self.at.source));
        }
    }
}
