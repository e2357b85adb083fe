//! The text of `logtriage explain`.

use super::schema::{Signature, Step};
use super::{Database, ReasonId, SignatureId, template};

struct Page<'a> {
    database: &'a Database,
    text: String,
    width: usize,
}

pub(crate) fn explain(database: &Database, id: SignatureId, width: usize) -> String {
    let signature = &database.signatures[id];
    let mut page = Page { database, text: String::new(), width: width.max(40) };
    page.paragraph(0, &signature.title);
    let severity = if signature.kind.is_fault() { format!(", {}", signature.severity) } else { String::new() };
    page.paragraph(0, &format!("{} ({}{severity})", signature.id, signature.kind.name()));
    page.heading("What it means");
    page.paragraph(2, &(blank(&signature.summary) + "."));
    page.paragraph(2, &signature.detail);
    page.recognition(signature);
    page.links(id);
    if signature.steps.iter().any(|step| step.include.as_deref() != Some("reason")) {
        page.heading("What to do");
        page.steps(2, &signature.steps, 0);
    }
    page.reasons(signature);
    page.list("References", signature.references.iter());
    page.text
}

/// A template with no values to fill it.
fn blank(text: &str) -> String {
    template::prose(text, |_| &[])
}

impl Page<'_> {
    fn heading(&mut self, title: &str) {
        self.text.extend(["\n", title, "\n"]);
    }

    fn paragraph(&mut self, indent: usize, text: &str) {
        let first = " ".repeat(indent);
        let later = " ".repeat(indent + if text.starts_with("- ") { 2 } else { 0 });
        let options =
            textwrap::Options::new(self.width).initial_indent(&first).subsequent_indent(&later).break_words(false);
        if !text.is_empty() {
            self.text.extend([&textwrap::fill(text.trim(), options), "\n"]);
        }
    }

    /// Lines that are not wrapped, so that they can be copied.
    fn list<'s>(&mut self, title: &str, items: impl Iterator<Item = &'s String>) {
        for (place, item) in items.enumerate() {
            if place == 0 {
                self.heading(title);
            }
            self.text.extend(item.trim().lines().flat_map(|line| ["  ", line, "\n"]));
        }
    }

    fn recognition(&mut self, signature: &Signature) {
        self.list("Recognised by", signature.patterns.iter().map(|pattern| &pattern.source));
        if let Some(least) = signature.threshold {
            self.paragraph(
                2,
                &format!(
                    "Fewer than {} hits, or a run under {} s, is noise once it has passed.",
                    least.count.max(1),
                    least.seconds
                ),
            );
        }
        self.list("Unless", signature.unless.iter().map(|pattern| &pattern.source));
        self.list("Over after", signature.recovery.iter().map(|pattern| &pattern.source));
        self.list("Example", signature.examples.iter().take(1));
    }

    fn links(&mut self, id: SignatureId) {
        let database = self.database;
        let direct = database.consequences(id).links.iter().filter(|link| link.distance == 0);
        let meaning = |target: &str| {
            database
                .effect(target)
                .map(|(_, effect)| &effect.means)
                .or(database.find(target).map(|id| &database.signatures[id].title))
        };
        self.list("Can lead to", direct.filter_map(|link| meaning(&link.target)));
    }

    fn steps(&mut self, indent: usize, steps: &[Step], depth: usize) {
        for step in steps.iter().filter(|_| depth < 4) {
            if let Some(id) = &step.include {
                self.steps(indent, self.database.advice(id).map_or(&[], |advice| &advice.steps), depth + 1);
                continue;
            }
            let condition: String =
                step.when.iter().map(|(name, pattern)| format!("(When {name} matches {}) ", pattern.source)).collect();
            let warning = step.destroys.as_ref().map(|lost| format!(" DESTROYS: {}.", blank(lost))).unwrap_or_default();
            self.paragraph(indent, &format!("- {condition}{}{warning}", blank(&step.text)));
            if let Some(command) = &step.command {
                self.text.extend([&" ".repeat(indent + 4), &template::command(command, |_| None), "\n"]);
            }
        }
    }

    fn reasons(&mut self, signature: &Signature) {
        for place in 0..signature.because.len() {
            let wording = self.database.wording(signature, ReasonId::Own(place));
            self.heading(&format!("When the reason is {}", wording.reason));
            self.paragraph(2, &format!("That is: {}.", blank(&wording.says)));
            self.steps(2, &wording.steps, 0);
        }
        let common = self.database.find(&signature.id).into_iter().flat_map(|id| self.database.common_reasons(id));
        let common = common.map(|(_, reason)| reason.id.as_str());
        let others: Vec<_> = common.filter(|id| signature.because.iter().all(|own| own.reason != *id)).collect();
        if !others.is_empty() {
            self.heading("Also tells apart these common reasons");
            self.paragraph(2, &others.join(", "));
        }
    }
}
