//! Finds the settings files that apply.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use logtriage::Settings;

use crate::args::Common;
use crate::output;

const FILE_NAME: &str = ".logtriage.toml";

/// `logtriage/` in the user's config folder.
pub fn user_folder() -> Option<PathBuf> {
    let folder = |variable: &str| env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
    let config =
        folder("XDG_CONFIG_HOME").or_else(|| folder("APPDATA")).or_else(|| Some(folder("HOME")?.join(".config")));
    Some(config?.join("logtriage"))
}

/// The nearest project file over the user's own. `inputs` are the paths that will be scanned.
pub fn load(common: &Common, inputs: &[PathBuf]) -> Result<Settings> {
    let read = |path: &Path| Settings::read(path).map_err(|problem| anyhow!("{problem}"));
    match &common.config {
        Some(path) => return read(path),
        None if common.no_config => return Ok(Settings::default()),
        None => {}
    }
    let inputs: Vec<_> = inputs.iter().chain(&common.baseline).filter_map(|path| path.canonicalize().ok()).collect();
    let applies = |file: &PathBuf| file.is_file() && !is_part_of(file, &inputs);
    let here = env::current_dir().unwrap_or_default();
    let project = here.ancestors().map(|folder| folder.join(FILE_NAME)).find(applies);
    let user = user_folder().map(|folder| folder.join("config.toml")).filter(applies);
    let mut files = project.iter().chain(&user).map(|file| file.strip_prefix(&here).unwrap_or(file));
    files.try_fold(Settings::default(), |nearer, file| Ok(nearer.over(read(file)?)))
}

/// Whether a file that was read is a project's, which the user neither named nor keeps in their own folder.
pub fn was_found(common: &Common, file: &Path) -> bool {
    common.config.is_none() && file.ends_with(FILE_NAME)
}

/// Whoever made a bundle must not get to choose what its report hides.
fn is_part_of(file: &Path, inputs: &[PathBuf]) -> bool {
    // If it is a link, both where it lies and where it leads count.
    let places = [file.parent().and_then(|folder| folder.canonicalize().ok()), file.canonicalize().ok()];
    let is_inside = places.iter().flatten().any(|place| inputs.iter().any(|input| place.starts_with(input)));
    if is_inside {
        let file = file.display();
        output::complain(&format!("{file} is part of the input, so it is not obeyed; --config names a file to trust"));
    }
    is_inside
}
