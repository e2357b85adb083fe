//! Saves what was collected as a `.tar.gz`, with the secrets in its logs masked.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::NamedTempFile;

use super::bundle::Collected;
use crate::model::Timestamp;
use crate::redact::Redactor;

/// The most bytes of log that are masked together.
const LARGEST_BLOCK: usize = 1 << 20;

/// A file to save to. Only its owner can read it, and it gets its name once it is whole.
#[derive(Debug)]
pub struct Archive {
    file: NamedTempFile,
    path: PathBuf,
}

impl Archive {
    /// Call this before collecting, so that a bad path costs no time.
    pub fn create(path: &Path) -> Result<Self> {
        let create = || {
            ensure!(path.is_file() || !path.exists(), "it is not a regular file");
            let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
            ensure!(folder.is_dir(), "there is no folder {}", folder.display());
            Ok(Self { file: NamedTempFile::new_in(folder)?, path: path.to_owned() })
        };
        create().with_context(|| format!("cannot save to {}", path.display()))
    }

    /// `redact` masks the logs. Everything else was masked, or not, as it was collected.
    pub fn write(self, collected: &Collected, redact: bool) -> Result<()> {
        let (Self { file, path }, folder) = (self, collected.folder());
        let write = || {
            let mut tar = tar::Builder::new(GzEncoder::new(file, Compression::default()));
            for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
                let entry = entry?;
                if entry.file_type().is_file() {
                    let mut file = File::open(entry.path())?;
                    if redact && entry.path().extension().is_some_and(|extension| extension == "log") {
                        file = masked_copy(file)?;
                    }
                    tar.append_file(entry.path().strip_prefix(folder)?, &mut file)?;
                }
            }
            tar.into_inner()?.finish()?.persist(&path)?;
            anyhow::Ok(())
        };
        write().with_context(|| format!("cannot save to {}", path.display()))
    }
}

fn masked_copy(log: File) -> io::Result<File> {
    let mut copy = BufWriter::new(tempfile::tempfile()?);
    mask_log(BufReader::new(log), &mut copy)?;
    let mut copy = copy.into_inner()?;
    copy.rewind().map(|()| copy)
}

/// A private key or a dump of settings spans lines, and is only recognised without the time before each. So the lines
/// of one second are masked together, and then get their times back.
fn mask_log(log: impl BufRead, out: &mut dyn Write) -> io::Result<()> {
    let mut block = Block::default();
    for line in log.split(b'\n') {
        let line = line?;
        let line = String::from_utf8_lossy(&line);
        let stamped = line.split_once(' ').and_then(|(stamp, _)| Some((stamp.parse().ok()?, stamp.len() + 1)));
        let (second, (stamp, message)) = (stamped.map(|(time, _)| time), line.split_at(stamped.map_or(0, |it| it.1)));
        if second != block.second || block.messages.len() > LARGEST_BLOCK {
            std::mem::take(&mut block).write(out)?;
            block.second = second;
        }
        block.stamps.push(stamp.to_owned());
        block.messages.extend([message, "\n"]);
    }
    block.write(out)
}

#[derive(Default)]
struct Block {
    second: Option<Timestamp>,
    stamps: Vec<String>,
    messages: String,
}

impl Block {
    /// Masking may join lines, but never adds one.
    fn write(self, out: &mut dyn Write) -> io::Result<()> {
        let masked = Redactor { mask_secrets: true, anonymize: false }.text(&self.messages);
        let mut lines = self.stamps.iter().zip(masked.split_terminator('\n'));
        lines.try_for_each(|(stamp, message)| writeln!(out, "{stamp}{message}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_over_several_lines_is_masked_and_the_rest_keeps_its_times() {
        let log = "2026-03-01T10:00:00.1Z -----BEGIN PRIVATE KEY-----\n\
                   2026-03-01T10:00:00.2Z TWFkZSB1cCBmb3IgdGhpcyB0ZXN0LCBhbmQgbm8ga2V5IG9mIGFueSBraW5kLiBP\n\
                   2026-03-01T10:00:00.3Z -----END PRIVATE KEY-----\n\
                   2026-03-01T10:00:07.4Z login with password=hunter2 failed\n\
                   2026-03-01T10:00:07.5Z \n\
                   no time here\n";
        let mut masked = Vec::new();
        mask_log(log.as_bytes(), &mut masked).unwrap();
        let masked = String::from_utf8(masked).unwrap();
        assert!(!masked.contains("TWFkZSB1"), "{masked}");
        let end =
            "2026-03-01T10:00:07.4Z login with password=[REDACTED] failed\n2026-03-01T10:00:07.5Z \nno time here\n";
        assert!(masked.ends_with(end), "{masked}");
    }
}
