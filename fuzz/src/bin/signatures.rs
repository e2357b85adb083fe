//! The signature loader and its checks, which also run a file's examples.
#![no_main]

use std::path::PathBuf;
use std::{env, fs, process};

use logtriage::Signatures;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file: [PathBuf; 1] = [env::temp_dir().join(format!("logtriage-fuzz-{}.toml", process::id()))];
    fs::write(&file[0], bytes).expect("a writable temporary folder");
    // Loading the built-ins again for every input would take nearly all the time.
    if let Ok(signatures) = Signatures::load_alone(&file) {
        signatures.list().first().and_then(|first| signatures.explain(&first.id, 80));
        logtriage::check_signatures_alone(&file);
    }
    fs::remove_file(&file[0]).expect("the file just written");
});
