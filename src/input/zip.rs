//! Walks the files of a zip without unpacking them.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek};

use flate2::CrcReader;
use flate2::bufread::DeflateDecoder;
use rawzip::extra_fields::ExtraFieldId;
use rawzip::time::DosDateTime;
use rawzip::{CompressionMethod, ReaderAt, ZipArchive, ZipArchiveEntryWayfinder, ZipFileHeaderRecord};

use super::decompress::Expanded;
use super::tar::Whole;
use super::walker::{Item, LINK, Walker};
use crate::model::{Stamp, Timestamp};

const ENCRYPTED: &str = "encrypted with a zip password; unpack it first";

struct Member {
    item: Item,
    place: ZipArchiveEntryWayfinder,
    method: CompressionMethod,
    checksum: u32,
    is_encrypted: bool,
}

impl Walker<'_> {
    /// A zip's index is at its end, so one that cannot seek goes through a temporary file.
    pub(super) fn spooled_zip(&mut self, item: &Item, stream: &mut dyn Read) -> io::Result<()> {
        let mut spool = tempfile::tempfile()
            .map_err(|error| io::Error::other(format!("no temporary file to hold this zip: {}", error.kind())))?;
        let copied = io::copy(stream, &mut spool);
        let read = self.zip(item, spool);
        copied.and(read)
    }

    pub(super) fn zip(&mut self, item: &Item, mut file: impl Read + Seek) -> io::Result<()> {
        let mut buffer = vec![0; rawzip::MAX_CENTRAL_DIRECTORY_RECORD_SIZE];
        if let Ok(archive) = ZipArchive::from_seekable(&mut file, &mut buffer)
            && self.check_index(item, &archive, &mut buffer).unwrap_or(false)
        {
            return self.zip_by_index(item, &archive, &mut buffer);
        }
        file.rewind()?;
        self.zip_without_index(item, &mut BufReader::new(file))?;
        Err(ErrorKind::UnexpectedEof.into())
    }

    /// Notes its files as neighbours. Returns whether the index is whole and this zip's own: in a cut zip, the last
    /// one found can be that of another zip stored inside it.
    fn check_index(
        &mut self,
        item: &Item,
        archive: &ZipArchive<impl ReaderAt>,
        buffer: &mut [u8],
    ) -> Result<bool, rawzip::Error> {
        let mut stated_offset = [0; 4];
        archive.get_ref().read_exact_at(&mut stated_offset, archive.eocd_offset() + 16)?;
        // A large zip states it elsewhere, where rawzip takes it as it is.
        if ![archive.directory_offset(), u32::MAX.into()].contains(&u32::from_le_bytes(stated_offset).into()) {
            return Ok(false);
        }
        let (mut entries, mut count) = (archive.entries(buffer), 0);
        while let Some(entry) = entries.next_entry()? {
            count += 1;
            if entry.uncompressed_size_hint() > 0 && !entry.mode().is_symlink() {
                self.neighbours.add(&item.member(&name_of(&entry), None).path);
            }
        }
        Ok(count >= archive.entries_hint())
    }

    fn zip_by_index(&mut self, item: &Item, archive: &ZipArchive<impl ReaderAt>, buffer: &mut [u8]) -> io::Result<()> {
        let (mut entries, mut members) = (archive.entries(buffer), Vec::new());
        let listed = loop {
            let entry = match entries.next_entry() {
                Ok(Some(entry)) if !self.visitor.cancelled() => entry,
                other => break other.map(drop).map_err(|_| io::Error::other("damaged zip index")),
            };
            if let Err(error) = self.usage.count_member() {
                break Err(error);
            }
            let member = item.member(&name_of(&entry), timestamp(entry.last_modified_dos()));
            if entry.mode().is_symlink() {
                self.skip(&member, LINK, false);
            } else if entry.uncompressed_size_hint() > 0 {
                members.push(Member {
                    item: member,
                    place: entry.wayfinder(),
                    method: entry.compression_method(),
                    checksum: entry.crc32(),
                    is_encrypted: entry.flags().is_encrypted(),
                });
            }
        };
        members.sort_by(|a, b| a.item.name.cmp(&b.item.name));
        for member in members {
            if self.visitor.cancelled() {
                break;
            }
            match member.open(archive) {
                Ok(content) => self.member(&member.item, &mut Expanded::new("zip", content, self.usage.clone())),
                Err(reason) => self.skip(&member.item, reason, true),
            }
        }
        listed
    }

    /// Reads a cut zip by the header before each file. Sizes may follow the data, as Go's do.
    fn zip_without_index(&mut self, item: &Item, file: &mut impl BufRead) -> io::Result<()> {
        const STORED: u16 = 0;
        const DEFLATED: u16 = 8;
        while !self.visitor.cancelled() && file.skip_until(b'P')? > 0 {
            if !(take_byte(file, b'K')? && take_byte(file, 3)? && take_byte(file, 4)?) {
                continue;
            }
            self.usage.count_member()?;
            let mut header = [[0; 2]; 13];
            file.read_exact(header.as_flattened_mut())?;
            let [_, flags, method, _, _, _, _, size_low, size_high, _, _, name_length, extra_length] =
                header.map(u16::from_le_bytes);
            let mut raw_name = vec![0; name_length.into()];
            file.read_exact(&mut raw_name)?;
            self.drain(&mut file.take(extra_length.into()))?;
            let member = item.member(&raw_name, None);
            let size = u64::from(size_high) << 16 | u64::from(size_low);
            let mut content: Box<dyn Read> = match method {
                _ if flags & 1 == 1 => return Err(io::Error::other(ENCRYPTED)),
                STORED => Box::new(Whole(file.take(size))),
                DEFLATED => Box::new(Expanded::new("zip", DeflateDecoder::new(&mut *file), self.usage.clone())),
                _ => continue,
            };
            self.member(&member, &mut content);
            self.drain(&mut content)?;
        }
        Ok(())
    }
}

impl Member {
    fn open<'a>(&self, archive: &'a ZipArchive<impl ReaderAt>) -> Result<impl Read + 'a, &'static str> {
        if self.is_encrypted {
            return Err(ENCRYPTED);
        }
        let stored = archive.get_entry(self.place).map_err(|_| "damaged zip data")?.reader();
        let content: Box<dyn Read> = match self.method {
            CompressionMethod::STORE => Box::new(stored),
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(BufReader::with_capacity(32 << 10, stored))),
            _ => return Err("an unsupported zip compression method; unpack it first"),
        };
        Ok(Checked { content: CrcReader::new(content), checksum: self.checksum })
    }
}

/// Unlike rawzip's own check, hands on all the content before it fails.
struct Checked<R> {
    content: CrcReader<R>,
    checksum: u32,
}

impl<R: Read> Read for Checked<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        match self.content.read(out)? {
            0 if !out.is_empty() && self.content.crc().sum() != self.checksum => Err(ErrorKind::InvalidData.into()),
            count => Ok(count),
        }
    }
}

/// A name in a local code page may come with its UTF-8 form, after a version and a checksum of the name.
fn name_of(entry: &ZipFileHeaderRecord<'_>) -> Vec<u8> {
    let name = entry.file_path();
    let prefix = || [&[1][..], &rawzip::crc32(name.as_ref()).to_le_bytes()].concat();
    let field = entry.extra_fields().find(|(id, _)| *id == ExtraFieldId::INFO_ZIP_UNICODE_PATH);
    field.and_then(|(_, data)| data.strip_prefix(&*prefix())).unwrap_or(name.as_ref()).to_vec()
}

fn take_byte(stream: &mut impl BufRead, wanted: u8) -> io::Result<bool> {
    let found = stream.fill_buf()?.first() == Some(&wanted);
    stream.consume(found.into());
    Ok(found)
}

/// `None` in 1980, which is how a zip says that it has no time.
fn timestamp(time: DosDateTime) -> Option<Timestamp> {
    let clock = u32::from(time.hour()) * 3600 + u32::from(time.minute()) * 60 + u32::from(time.second());
    let stamp = Stamp::civil(Some(time.year().into()), time.month().into(), time.day().into(), clock, None);
    stamp.filter(|_| time.year() > 1980).map(|stamp| Timestamp(stamp.seconds))
}
