mod archives;
mod exports;
mod folders;
mod following;
mod layouts;

use std::fs;
use std::io::{Cursor, Write};
use std::path::Path;

use super::*;

#[derive(Default)]
struct Found {
    texts: Vec<(SourceInfo, String)>,
    skipped: Vec<Skipped>,
    progress: (u64, Option<u64>),
    /// Removed once the first source has been read.
    doomed: Option<PathBuf>,
    /// What a follower said, in order.
    events: Vec<String>,
}

impl Visitor for Found {
    fn read(&mut self, info: SourceInfo, text: &mut dyn Read) -> io::Result<()> {
        let mut bytes = Vec::new();
        let result = text.read_to_end(&mut bytes);
        self.texts.push((info, String::from_utf8_lossy(&bytes).into_owned()));
        if let Some(path) = self.doomed.take() {
            fs::remove_file(path).unwrap();
        }
        result.map(drop)
    }

    fn skipped(&mut self, skipped: Skipped) {
        self.skipped.push(skipped);
    }

    fn progress(&mut self, done: u64, total: Option<u64>) {
        self.progress = (done, total);
    }

    fn cancelled(&self) -> bool {
        false
    }
}

impl Found {
    fn names(&self) -> Vec<&str> {
        self.texts.iter().map(|(info, _)| info.name.rsplit('/').next().unwrap()).collect()
    }

    /// The only text, read whole.
    fn text(&self) -> &str {
        assert_eq!((self.texts.len(), &self.skipped), (1, &Vec::new()));
        &self.texts[0].1
    }

    fn missing(&self) -> Vec<&str> {
        self.skipped.iter().filter(|skipped| skipped.incomplete).map(|skipped| skipped.reason.as_str()).collect()
    }
}

fn reader(reader: impl Read + Send + 'static) -> Vec<Input> {
    vec![Input::Reader { name: "-".into(), reader: Box::new(reader) }]
}

fn pipe(bytes: impl AsRef<[u8]>) -> Found {
    pipe_within(Limits::default(), bytes)
}

fn pipe_within(limits: Limits, bytes: impl AsRef<[u8]>) -> Found {
    let mut found = Found::default();
    walk_within(limits, reader(Cursor::new(bytes.as_ref().to_vec())), &mut found);
    found
}

fn scan(paths: &[&Path]) -> Found {
    let mut found = Found::default();
    walk(paths.iter().map(|path| Input::Path(path.into())).collect(), &mut found);
    found
}

fn folder(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    folder
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn tar(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ::tar::Builder::new(Vec::new());
    for (name, content) in files {
        let mut header = ::tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mtime(1_740_823_200);
        archive.append_data(&mut header, name, *content).unwrap();
    }
    archive.into_inner().unwrap()
}

fn noise(seed: u64, length: u64) -> Vec<u8> {
    (0..length).map(|at| xxhash_rust::xxh3::xxh3_64_with_seed(&at.to_le_bytes(), seed) as u8).collect()
}
