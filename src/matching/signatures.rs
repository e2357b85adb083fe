//! A set of signatures, loaded and ready to match.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::Index;
use crate::model::severity::Severity;
use crate::signature::lint::{Rigour, lint};
use crate::signature::load::{self, Problem};
use crate::signature::schema::File;
use crate::signature::{Database, explain};

/// A loaded set of signatures. Cloning it is cheap.
#[derive(Clone, Debug)]
pub struct Signatures {
    pub(crate) index: Arc<Index>,
}

/// What is wrong with the signature files that could not be loaded.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LoadError {
    pub problems: Vec<Problem>,
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.problems.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for LoadError {}

/// One line of the list of signatures.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct SignatureInfo {
    pub id: String,
    /// `cause`, `operation`, `symptom`, `fallback`, `harmless` or `missing-data`.
    pub kind: &'static str,
    /// `None` for what is not a fault.
    pub severity: Option<Severity>,
    pub title: String,
}

impl Signatures {
    /// The signatures that ship with logtriage.
    pub fn built_in() -> Self {
        Self::of(Database::new(load::built_in()))
    }

    /// The built-ins, and those in the given files and folders. One with a built-in's id replaces it.
    pub fn load(paths: &[PathBuf]) -> Result<Self, LoadError> {
        Self::load_over(load::built_in(), paths)
    }

    /// Only those in the given files and folders, so that a working copy of the built-ins can be tried without a rebuild.
    pub fn load_alone(paths: &[PathBuf]) -> Result<Self, LoadError> {
        Self::load_over(Vec::new(), paths)
    }

    fn load_over(base: Vec<File>, paths: &[PathBuf]) -> Result<Self, LoadError> {
        let mut problems = Vec::new();
        let sources = load::read_paths(paths, &mut problems);
        let database = Database::new(base.into_iter().chain(sources.iter().map(|source| source.file.clone())));
        lint(&sources, &database, Rigour::Loading, &mut problems);
        problems.sort();
        if problems.is_empty() { Ok(Self::of(database)) } else { Err(LoadError { problems }) }
    }

    pub(crate) fn of(database: Database) -> Self {
        Self { index: Arc::new(Index::new(database)) }
    }

    /// Every signature, sorted by id.
    pub fn list(&self) -> Vec<SignatureInfo> {
        let signatures = self.index.database.signatures.iter().map(|signature| SignatureInfo {
            id: signature.id.clone(),
            kind: signature.kind.name(),
            severity: signature.kind.is_fault().then_some(signature.severity),
            title: signature.title.clone(),
        });
        let mut list: Vec<_> = signatures.collect();
        list.sort_by(|a, b| a.id.cmp(&b.id));
        list
    }

    /// What an incident means, how it is recognised and how to fix it, as text wrapped to `width`.
    pub fn explain(&self, id: &str, width: usize) -> Option<String> {
        let database = &self.index.database;
        Some(explain(database, database.find(id)?, width))
    }
}
