//! Reads kubectl and Helm output into records and objects, and hands back every other line.

mod bad_states;
mod condition;
mod context;
mod describe;
mod document;
mod event;
mod event_block;
mod event_row;
mod helm;
mod runtime;
mod state;
mod table;
#[cfg(test)]
pub(crate) mod tests;
mod text;

use context::Context;
use describe::Description;
use document::{JsonReader, YamlReader};
use event_block::EventBlock;
use helm::HelmStatus;
use runtime::RuntimeTable;
use table::Table;

use crate::logs::Sink;
use crate::logs::command::Command;
use crate::model::{Location, Stamp};

/// The most text that one object may have. The API server stores none over 1.5 MiB.
const LARGEST_OBJECT: usize = 16 << 20;

/// A line without its envelope, but with its indentation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TextLine<'a> {
    pub text: &'a str,
    pub at: Location,
    /// From the envelope.
    pub time: Option<Stamp>,
}

pub(crate) trait Output: Sink {
    /// Takes back, in order, a line that is not kubectl output, to be read as log text.
    fn plain(&mut self, line: TextLine<'_>);
}

/// One piece of output in one format, read a line at a time.
trait Block: CloneBlock + std::fmt::Debug + Send {
    fn read(&mut self, line: TextLine<'_>, out: &mut dyn Output) -> Step;

    /// `at_end` is false if a line that is not part of it came next.
    fn close(self: Box<Self>, at_end: bool, out: &mut dyn Output);
}

trait CloneBlock {
    fn clone_block(&self) -> Box<dyn Block>;
}

impl<T: Block + Clone + 'static> CloneBlock for T {
    fn clone_block(&self) -> Box<dyn Block> {
        Box::new(self.clone())
    }
}

impl Clone for Box<dyn Block> {
    fn clone(&self) -> Self {
        self.clone_block()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    Taken,
    /// The line was its last.
    Done,
    /// It ended before this line.
    Refused,
}

/// Sees every line that is neither a command nor starts with a log header.
#[derive(Clone, Debug, Default)]
pub(crate) struct KubectlReader {
    open: Option<Box<dyn Block>>,
    /// The last line, if it may be the name of a container whose description follows.
    heading: String,
}

impl KubectlReader {
    /// `command` is the last command line above, if any. Returns whether the line looked like kubectl output.
    pub fn offer(&mut self, line: TextLine<'_>, command: Option<&Command>, out: &mut dyn Output) -> bool {
        if let Some(block) = &mut self.open {
            let step = block.read(line, out);
            if self.take_step(step, out) {
                return true;
            }
            self.close(false, out);
        }
        let text = line.text.trim();
        let is_empty_list = text.starts_with("No resources found");
        if is_empty_list {
            Context::new(command).note_empty_list(text, line.at, out);
        } else {
            self.open = self.start(line, command);
        }
        self.heading.clear();
        let step = self.open.as_mut().map(|block| block.read(line, out));
        if !step.is_some_and(|step| self.take_step(step, out)) {
            self.open = None;
            self.pass_over(text);
            out.plain(line);
        }
        is_empty_list || step.is_some()
    }

    /// Returns whether the line was taken.
    fn take_step(&mut self, step: Step, out: &mut dyn Output) -> bool {
        if step == Step::Done {
            self.close(true, out);
        }
        step != Step::Refused
    }

    /// Notes a line that is not kubectl output, while nothing is open.
    pub fn pass_over(&mut self, text: &str) {
        self.heading.clear();
        self.heading.push_str(describe::container_heading(text.trim()).unwrap_or_default());
    }

    /// Runs on every log line that has no header, so it allocates only once a format is recognised.
    fn start(&self, line: TextLine<'_>, command: Option<&Command>) -> Option<Box<dyn Block>> {
        let text = line.text.trim();
        let context = || Context::new(command);
        if text.starts_with(['{', '[', '"']) {
            return JsonReader::starts(text).then(|| Box::new(JsonReader::new(context())) as _);
        }
        if YamlReader::starts(text) {
            return Some(Box::new(YamlReader::new(line, context())));
        }
        if HelmStatus::starts(text) {
            return Some(Box::new(HelmStatus::new(context())));
        }
        if Description::starts(text) {
            return Some(Box::new(Description::new(line, &self.heading, context())));
        }
        if EventBlock::starts(text) {
            return Some(Box::new(EventBlock::new(context())));
        }
        if let Some(table) = RuntimeTable::start(line.text) {
            return Some(Box::new(table));
        }
        Table::start(line, context).map(|table| Box::new(table) as _)
    }

    fn close(&mut self, at_end: bool, out: &mut dyn Output) {
        if let Some(block) = self.open.take() {
            block.close(at_end, out);
        }
    }

    /// Ends whatever is open: a command, a log line with a header, or the end of input came next.
    /// Afterwards the reader is as new.
    pub fn finish(&mut self, out: &mut dyn Output) {
        self.close(true, out);
        self.heading.clear();
    }

    /// Whether nothing is open.
    pub fn is_idle(&self) -> bool {
        self.open.is_none()
    }
}
