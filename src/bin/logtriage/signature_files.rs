//! Finds and loads the user's own signature files.

use std::path::PathBuf;

use anyhow::Result;
use logtriage::Signatures;

use crate::args::Common;
use crate::output;

/// The config folder's signatures, if it has any, then those on the command line.
pub fn paths(common: &Common) -> Vec<PathBuf> {
    let folder = |variable: &str| std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
    let config =
        folder("XDG_CONFIG_HOME").or_else(|| folder("APPDATA")).or_else(|| Some(folder("HOME")?.join(".config")));
    let own = config.map(|config| config.join("logtriage").join("signatures")).filter(|own| own.is_dir());
    own.into_iter().chain(common.signatures.iter().cloned()).collect()
}

/// Leaving them out lets a working copy of the built-ins be tried without a rebuild.
pub fn uses_built_ins() -> bool {
    std::env::var_os("LOGTRIAGE_NO_BUILTINS").is_none()
}

pub fn load(common: &Common) -> Result<Signatures> {
    let load = if uses_built_ins() { Signatures::load } else { Signatures::load_alone };
    Ok(load(&paths(common))?)
}

/// Up to three ids that `wanted` may have meant.
pub fn suggestion(signatures: &Signatures, wanted: &str) -> String {
    let likeness = |id: &str| strsim::jaro_winkler(wanted, id) + f64::from(u8::from(id.contains(wanted)));
    let mut ids: Vec<_> = signatures
        .list()
        .into_iter()
        .map(|info| (likeness(&info.id), info.id))
        .filter(|(likeness, _)| *likeness > 0.85)
        .collect();
    ids.sort_by(|a, b| b.0.total_cmp(&a.0));
    match ids.iter().take(3).map(|(_, id)| id.as_str()).collect::<Vec<_>>().join(", ").as_str() {
        "" => "`logtriage signatures list` shows them all".to_owned(),
        close => format!("did you mean {close}?"),
    }
}

/// A typo in `--ignore` would otherwise go unnoticed.
pub fn warn_of_unknown(signatures: &Signatures, ids: &[String]) {
    for id in ids.iter().filter(|id| signatures.explain(id, 0).is_none()) {
        output::complain(&format!("--ignore {id}: no signature has that id; {}", suggestion(signatures, id)));
    }
}
