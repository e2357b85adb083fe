//! All that differs between Unix and other systems.

use std::fs::Metadata;
use std::path::Path;

/// The device and inode of a file, which stay when it is renamed.
#[cfg(unix)]
pub(crate) fn file_place(_path: &Path, metadata: &Metadata) -> [u64; 2] {
    use std::os::unix::fs::MetadataExt;
    [metadata.dev(), metadata.ino()]
}

/// Stable Rust gives no file index on Windows, so the real path stands for it.
#[cfg(not(unix))]
pub(crate) fn file_place(path: &Path, _metadata: &Metadata) -> [u64; 2] {
    let real = std::fs::canonicalize(path).unwrap_or_else(|_| path.into());
    [0, xxhash_rust::xxh3::xxh3_64(real.as_os_str().as_encoded_bytes())]
}

/// A temporary folder that only its owner can read. On Windows, the user's temporary folder is private already.
pub(crate) fn private_folder() -> std::io::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("logtriage-").tempdir()
}
