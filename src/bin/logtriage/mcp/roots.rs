//! The folders that an assistant may read from.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use logtriage::Input;

/// Canonical paths.
pub struct Roots(Vec<PathBuf>);

impl Roots {
    /// With none named, the working directory.
    pub fn new(named: &[PathBuf]) -> Result<Self> {
        let canonical = |root: &PathBuf| {
            let real = root.canonicalize().with_context(|| format!("--root {}", root.display()))?;
            ensure!(real.is_dir(), "--root {}: not a folder", root.display());
            Ok(real)
        };
        if named.is_empty() {
            let here = canonical(&".".into())?;
            // Desktop assistants often start their servers there.
            ensure!(
                here.parent().is_some(),
                "the working directory is the whole file system; name a folder with --root"
            );
            return Ok(Self(vec![here]));
        }
        Ok(Self(named.iter().map(canonical).collect::<Result<_>>()?))
    }

    pub fn names(&self) -> String {
        self.0.iter().map(|root| root.display().to_string()).collect::<Vec<_>>().join(", ")
    }

    /// A relative path is looked for under each root in turn. The error is the same whether a path is missing or
    /// outside, so that it tells nothing of what is outside.
    pub fn find(&self, path: &Path) -> Result<PathBuf> {
        let mut real = self.0.iter().filter_map(|root| root.join(path).canonicalize().ok());
        // Reading a named pipe or a device might never end.
        let found =
            real.find(|real| self.0.iter().any(|root| real.starts_with(root)) && (real.is_file() || real.is_dir()));
        found.ok_or_else(|| anyhow!("{path:?} is no file or folder under the roots, which are: {}", self.names()))
    }

    /// `path` is one that [`Self::find`] gave.
    pub fn input(&self, path: &Path) -> Input {
        // Every quoted line names its source, so a short name leaves room for more of them.
        let here = env::current_dir().and_then(|here| here.canonicalize()).unwrap_or_default();
        let short = path.strip_prefix(here).map(|rest| if rest.as_os_str().is_empty() { Path::new(".") } else { rest });
        Input::Confined { path: short.unwrap_or(path).to_owned(), roots: self.0.clone() }
    }
}
