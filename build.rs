//! Parses the built-in signatures and derives their literals now, so that start-up does not have to.

use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

// The library uses parts of these files that this script does not.
#[allow(dead_code)]
#[path = "src/signature"]
mod signature {
    pub mod literals;
    pub mod pattern;
    pub mod schema;

    pub type Compiled = ();
}

#[path = "src/model"]
mod model {
    pub mod severity;
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=signatures");
    let mut files = Vec::new();
    let mut sources = String::from("&[\n");
    for entry in walkdir::WalkDir::new("signatures").sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_none_or(|extension| extension != "toml") || path.ends_with("bad-states.toml") {
            continue;
        }
        let name = path.to_string_lossy().replace('\\', "/");
        let mut file: signature::schema::File = match toml::from_str(&fs::read_to_string(&path)?) {
            Ok(file) => file,
            Err(error) => {
                eprintln!("{name}: {error}");
                return Err("a built-in signature file does not parse".into());
            }
        };
        for signature in &mut file.signature {
            signature.examples.truncate(1);
            signature.near_misses.clear();
        }
        files.push(file);
        writeln!(sources, "({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {name:?}))),")?;
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("signatures.bin"), postcard::to_allocvec(&files).map_err(|error| error.to_string())?)?;
    fs::write(out.join("signature_sources.rs"), sources + "]")?;
    Ok(())
}
