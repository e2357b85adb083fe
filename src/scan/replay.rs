//! Lets inputs be read twice, for what is only known once all has been read.

use std::fs::File;
use std::io::{self, Read, Write};

use tempfile::NamedTempFile;

use crate::input::Input;

/// Copies what it reads to a file.
struct Tee(Box<dyn Read + Send>, File);

impl Read for Tee {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.write_all(&buffer[..count])?;
        Ok(count)
    }
}

/// The inputs for a first pass, and for a second once that has ended. Pipes go through an unnamed temporary file.
pub(crate) fn twice(inputs: Vec<Input>) -> io::Result<(Vec<Input>, Vec<Input>)> {
    let both = |input| {
        let (name, reader): (String, Box<dyn Read + Send>) = match input {
            Input::Path(path) if path.is_file() || path.is_dir() || !path.exists() => {
                return Ok((Input::Path(path.clone()), Input::Path(path)));
            }
            Input::Confined { path, roots } => {
                return Ok((
                    Input::Confined { path: path.clone(), roots: roots.clone() },
                    Input::Confined { path, roots },
                ));
            }
            Input::Folder(path) => return Ok((Input::Folder(path.clone()), Input::Folder(path))),
            Input::Path(path) => (path.display().to_string(), Box::new(File::open(path)?)),
            Input::Reader { name, reader } => (name, reader),
        };
        let spool = NamedTempFile::new()?;
        let copy = Input::Reader { name: name.clone(), reader: Box::new(spool.reopen()?) };
        Ok((Input::Reader { name, reader: Box::new(Tee(reader, spool.into_file())) }, copy))
    };
    inputs.into_iter().map(both).collect()
}
