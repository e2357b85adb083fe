//! Compressed files that wait in a temporary file until their archive has been read.
//!
//! A decoder's window takes up to 64 MiB, so only one is open at a time.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};

use super::walker::Item;

/// For each file: the lengths of its item and its content, then both.
pub(super) struct SetAside {
    file: File,
    /// Where the last whole one ends.
    end: u64,
}

type Lengths = [[u8; 8]; 2];

impl SetAside {
    pub fn new() -> io::Result<Self> {
        Ok(Self { file: tempfile::tempfile()?, end: 0 })
    }

    /// On an error, what came before it is still kept. `most` is for all files together.
    pub fn add(&mut self, item: &Item, content: &mut dyn Read, most: u64) -> io::Result<()> {
        let item = postcard::to_allocvec(item).map_err(io::Error::other)?;
        self.file.seek(SeekFrom::Start(self.end + size_of::<Lengths>() as u64))?;
        self.file.write_all(&item)?;
        let start = self.file.stream_position()?;
        let copied = io::copy(&mut content.take(most.saturating_sub(start)), &mut self.file);
        let end = self.file.stream_position()?;
        let lengths: Lengths = [item.len() as u64, end - start].map(u64::to_le_bytes);
        if end > start {
            self.file.seek(SeekFrom::Start(self.end))?;
            self.file.write_all(lengths.as_flattened())?;
            self.end = end;
        }
        copied?;
        if end >= most {
            return Err(io::Error::other(format!("over {} GiB of nested compressed files; read in part", most >> 30)));
        }
        Ok(())
    }

    /// In the order that they were added, for as long as `read` returns true.
    pub fn read_each(self, mut read: impl FnMut(&Item, &mut dyn Read) -> io::Result<bool>) -> io::Result<()> {
        let mut file = BufReader::new(self.file);
        let mut next = 0;
        while next < self.end {
            file.seek(SeekFrom::Start(next))?;
            let mut lengths = Lengths::default();
            file.read_exact(lengths.as_flattened_mut())?;
            let [of_item, of_content] = lengths.map(u64::from_le_bytes);
            let mut item = Vec::new();
            (&mut file).take(of_item).read_to_end(&mut item)?;
            if !read(&postcard::from_bytes(&item).map_err(io::Error::other)?, &mut (&mut file).take(of_content))? {
                break;
            }
            next += size_of::<Lengths>() as u64 + of_item + of_content;
        }
        Ok(())
    }
}
