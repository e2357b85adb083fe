use super::*;

const LINE: &str = "disk is full\n";

fn xz(bytes: &[u8]) -> Vec<u8> {
    liblzma::encode_all(bytes, 0).unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

fn bzip2(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    bzip2::read::BzEncoder::new(bytes, bzip2::Compression::fast()).read_to_end(&mut packed).unwrap();
    packed
}

/// With each size after its data, as Go writes them.
fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ::zip::ZipWriter::new_stream(Vec::new());
    for (name, content) in files {
        archive.start_file(*name, ::zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn long_log() -> String {
    noise(1, 8000).iter().enumerate().map(|(line, value)| format!("request {line} took {value} ms\n")).collect()
}

#[test]
fn every_compressor_is_known_by_content_and_may_have_several_members() {
    let line = LINE.as_bytes();
    for packed in [gzip(line), zstd(line), bzip2(line), xz(line)] {
        assert_eq!(pipe(packed.repeat(2)).text(), LINE.repeat(2));
    }
    assert_eq!(pipe([gzip(line), vec![0; 900]].concat()).text(), LINE);
}

#[test]
fn archives_nest_on_a_pipe_and_on_disk() {
    let inner = zip(&[("z/b.log.xz", &xz(LINE.as_bytes())), ("a.log", b"first\n"), ("empty.log", b"")]);
    let found = pipe(zstd(&tar(&[("./in/nested.zip", &inner), ("last.log", b"last\n")])));
    let texts: Vec<_> = found.texts.iter().map(|(info, text)| (info.name.as_str(), text.as_str())).collect();
    let expected =
        [("-/in/nested.zip/a.log", "first\n"), ("-/in/nested.zip/z/b.log.xz", LINE), ("-/last.log", "last\n")];
    assert_eq!((texts, &found.skipped), (expected.to_vec(), &vec![]));
    assert_eq!(found.texts[2].0.modified, Some(Timestamp(1_740_823_200)));

    let found = scan(&[folder(&[("download", &inner)]).path()]);
    assert_eq!(found.names(), ["a.log", "b.log.xz"]);
    assert_eq!(found.progress, (inner.len() as u64, Some(inner.len() as u64)));
}

#[test]
fn a_zip_member_with_a_wrong_checksum_is_read_and_reported() {
    let mut damaged = zip(&[("a.log", LINE.as_bytes())]);
    let index = memchr::memmem::find(&damaged, b"PK\x01\x02").unwrap();
    damaged[index + 16] ^= 1;
    let found = pipe(damaged);
    assert_eq!((found.texts[0].1.as_str(), found.missing()), (LINE, vec!["damaged zip data; read in part"]));
}

#[test]
fn a_zip_is_read_by_its_index_though_other_bytes_come_first() {
    let mut stored = Cursor::new(zip(&[("gone.log", b"gone\n")]));
    stored.set_position(stored.get_ref().len() as u64);
    let mut archive = ::zip::ZipWriter::new(stored);
    archive.start_file("a.log", ::zip::write::SimpleFileOptions::default()).unwrap();
    archive.write_all(LINE.as_bytes()).unwrap();
    let found = pipe(archive.finish().unwrap().into_inner());
    assert_eq!((found.names(), &found.skipped), (vec!["a.log"], &vec![]));
}

#[test]
fn a_zip_member_goes_by_its_unicode_name_unless_that_is_stale() {
    for (named, expected) in [("caf_.log", "café.log"), ("other.log", "caf_.log")] {
        let field = [&[1][..], &rawzip::crc32(named.as_bytes()).to_le_bytes(), "café.log".as_bytes()].concat();
        let mut stored = Vec::new();
        let mut archive = rawzip::ZipArchiveWriter::new(&mut stored);
        let id = rawzip::extra_fields::ExtraFieldId::INFO_ZIP_UNICODE_PATH;
        let file = archive.new_file("caf_.log").extra_field(id, &field, rawzip::Header::CENTRAL).unwrap();
        let (mut entry, config) = file.start().unwrap();
        let mut content = config.wrap(&mut entry);
        content.write_all(LINE.as_bytes()).unwrap();
        let (_, descriptor) = content.finish().unwrap();
        entry.finish(descriptor).unwrap();
        archive.finish().unwrap();
        assert_eq!(pipe(stored).names(), [expected]);
    }
}

#[test]
fn a_long_reason_in_a_list_of_gaps_is_cut_between_words() {
    let gap = format!(r#"{{"source":"pods","reason":"denied: {}","incomplete":true}}"#, "é".repeat(9000));
    assert_eq!(pipe(tar(&[(crate::input::GAPS_FILE, gap.as_bytes())])).missing(), ["denied:…"]);
}

#[test]
fn a_zip_cut_after_another_inside_it_is_not_taken_for_that_one() {
    let mut outer = ::zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored = ::zip::write::SimpleFileOptions::default().compression_method(::zip::CompressionMethod::Stored);
    for (name, content) in [("a.log", LINE.into()), ("inner.zip", zip(&[("b.log", b"inner\n")]))] {
        outer.start_file(name, stored).unwrap();
        outer.write_all(&content).unwrap();
    }
    let whole = outer.finish().unwrap().into_inner();
    let found = pipe(&whole[..whole.len() - 40]);
    assert_eq!((found.names(), found.missing()), (vec!["a.log", "b.log"], vec!["cut short; read as far as it goes"]));
}

#[test]
fn a_cut_archive_is_read_as_far_as_it_goes() {
    let log = long_log();
    let files = [("a.log", LINE.as_bytes()), ("b.log", log.as_bytes())];
    for whole in [tar(&files), gzip(&tar(&files)), zip(&files)] {
        let found = pipe(&whole[..whole.len() * 3 / 4]);
        assert_eq!(found.texts[0].1, LINE);
        assert!(found.texts[1].1.len() > log.len() / 2 && log.starts_with(&found.texts[1].1));
        assert_eq!(found.missing().last(), Some(&"cut short; read as far as it goes"));
    }
    for whole in [zstd(log.as_bytes()), bzip2(log.as_bytes()), xz(log.as_bytes())] {
        assert_eq!(pipe(&whole[..whole.len() - 9]).missing().len(), 1);
    }
}

#[test]
fn a_damaged_member_does_not_stop_its_archive() {
    let mut damaged = gzip(LINE.as_bytes());
    let checksum = damaged.len() - 6;
    damaged[checksum] ^= 1;
    let found = pipe(tar(&[("a.log.gz", &damaged), ("b.log", b"after\n")]));
    assert_eq!(found.missing(), ["damaged gzip data; read in part"]);
    assert_eq!(found.texts.last().unwrap().1, "after\n");
}

#[test]
fn what_precedes_damage_in_xz_is_still_read() {
    let found = pipe([xz(LINE.as_bytes()), b"not another stream".to_vec()].concat());
    assert_eq!((found.texts[0].1.as_str(), found.missing()), (LINE, vec!["damaged xz data; read in part"]));
}

#[test]
fn no_single_damaged_byte_or_cut_panics() {
    let files = [("a.log", LINE.as_bytes()), ("b.xz", &xz(LINE.as_bytes()))];
    for whole in [zip(&files), gzip(&tar(&files)), zstd(LINE.as_bytes()), bzip2(LINE.as_bytes()), xz(LINE.as_bytes())] {
        for at in 8..whole.len() {
            assert!(!pipe(&whole[..at]).missing().is_empty(), "{:?} cut at {at}", &whole[..4]);
            let mut damaged = whole.clone();
            damaged[at] ^= 0xa5;
            pipe(damaged);
        }
    }
}

#[test]
fn encrypted_input_is_missing_data() {
    let mut locked = zip(&[("a.log", LINE.as_bytes())]);
    let index = memchr::memmem::find(&locked, b"PK\x01\x02").unwrap();
    locked[6] |= 1;
    locked[index + 8] |= 1;
    let pgp = [b"\x8c\x0d\x04\x09".to_vec(), noise(2, 200)].concat();
    for encrypted in [locked, pgp, b"age-encryption.org/v1\n-> X25519 abc\n".to_vec()] {
        let found = pipe(tar(&[("support", &encrypted)]));
        assert!(found.texts.is_empty() && found.missing()[0].starts_with("encrypted"), "{:?}", found.skipped);
    }
}

#[test]
fn forty_layers_of_gzip_stop_at_the_depth_limit() {
    let layers = |count| (0..count).fold(LINE.as_bytes().to_vec(), |bytes, _| gzip(&bytes));
    assert_eq!(pipe(layers(12)).text(), LINE);
    assert_eq!(pipe(layers(40)).missing(), ["nested over 12 archives deep"]);
}

#[test]
fn a_bomb_ends_its_archive() {
    let limits = Limits { free_expansion: 1 << 20, ..Limits::default() };
    let bomb = gzip(&gzip(&zstd(&vec![b'a'; 1 << 20]).repeat(1000)));
    let found = pipe_within(limits, gzip(&tar(&[("before.log", LINE.as_bytes()), ("bomb", &bomb), ("more", &bomb)])));
    assert_eq!(found.missing(), ["expands over 2000 times, like a decompression bomb; read in part"; 2]);
    assert_eq!(found.names(), ["before.log", "bomb"]);
    assert!(found.texts[1].1.len() < 4 << 20);
}

#[test]
fn other_limits_name_their_cause() {
    let files = [("a.log", LINE.as_bytes()); 3];
    let found = pipe_within(Limits { files: 2, ..Limits::default() }, tar(&files));
    assert_eq!((found.texts.len(), found.missing()), (2, vec!["holds over 2 files; read in part"]));

    let found = pipe(tar(&[(&"a".repeat(17 << 20), b"text\n")]));
    assert_eq!(found.missing(), ["damaged tar data; read in part"]);
}

#[test]
fn the_widest_windows_of_zstd_and_xz_open() {
    for window_log in [27, 31] {
        // A frame with one raw block, written out since compressing with such a window would take gigabytes.
        let header = [0x28, 0xb5, 0x2f, 0xfd, 0, (window_log - 10) << 3, (LINE.len() as u8) << 3 | 1, 0, 0];
        assert_eq!(pipe([&header, LINE.as_bytes()].concat()).text(), LINE);
    }
    assert_eq!(pipe(liblzma::encode_all(LINE.as_bytes(), 9).unwrap()).text(), LINE);
}

#[test]
fn a_tar_cut_between_two_files_is_missing_data() {
    let whole = tar(&[("a.log", LINE.as_bytes()), ("b.log", &[b'b'; 512])]);
    for (blocks, names) in [(2, vec!["a.log"]), (4, vec!["a.log", "b.log"])] {
        let found = pipe(&whole[..blocks * 512]);
        assert_eq!((found.names(), found.missing()), (names, vec!["cut short; read as far as it goes"]));
    }
    assert_eq!(pipe(&whole[..5 * 512]).skipped, []);
}
