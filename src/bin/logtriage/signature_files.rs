//! Finds and loads the user's own signature files.

use std::path::PathBuf;

use anyhow::Result;
use logtriage::{Settings, Signatures};

use crate::args::Common;
use crate::{output, settings};

/// The config folder's signatures, if it has any, then those of the settings, then those on the command line.
pub fn paths(common: &Common, settings: &Settings) -> Vec<PathBuf> {
    let own = settings::user_folder().map(|folder| folder.join("signatures")).filter(|own| own.is_dir());
    own.iter().chain(&settings.signatures).chain(&common.signatures).cloned().collect()
}

/// Leaving them out lets a working copy of the built-ins be tried without a rebuild.
pub fn uses_built_ins() -> bool {
    std::env::var_os("LOGTRIAGE_NO_BUILTINS").is_none()
}

pub fn load(common: &Common, settings: &Settings) -> Result<Signatures> {
    let load = if uses_built_ins() { Signatures::load } else { Signatures::load_alone };
    Ok(load(&paths(common, settings))?)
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

/// A typo in `--ignore` or in the settings would otherwise go unnoticed.
pub fn warn_of_unknown(signatures: &Signatures, common: &Common, settings: &Settings) {
    let of_flags = common.ignore.iter().map(|id| ("--ignore".to_owned(), id));
    let of_settings = settings.ignores.iter().map(|it| (format!("{}:{}: ignore", it.file, it.line), &it.id));
    for (place, id) in of_flags.chain(of_settings).filter(|(_, id)| signatures.explain(id, 0).is_none()) {
        output::complain(&format!("{place} {id}: no signature has that id; {}", suggestion(signatures, id)));
    }
}
