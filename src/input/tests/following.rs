use std::fs::File;

use super::super::follow::{Follower, Sink};
use super::*;

impl Sink for Found {
    fn opened(&mut self, index: usize, info: SourceInfo) {
        self.events.push(format!("{index} is {}", info.name.rsplit('/').next().unwrap()));
    }

    fn appended(&mut self, index: usize, bytes: &[u8]) {
        self.events.push(format!("{index}: {}", String::from_utf8_lossy(bytes)));
    }

    fn restarted(&mut self, index: usize) {
        self.events.push(format!("{index} restarted"));
    }

    fn closed(&mut self, index: usize) {
        self.events.push(format!("{index} closed"));
    }
}

/// All that happens in enough polls for things to settle.
fn settle(follower: &mut Follower) -> Vec<String> {
    let mut found = Found::default();
    for _ in 0..20 {
        follower.poll(&mut found);
    }
    let whole = found.texts.into_iter().map(|(_, text)| format!("whole: {text}"));
    found.events.into_iter().chain(whole).chain(found.skipped.into_iter().map(|skipped| skipped.reason)).collect()
}

fn append(path: &Path, text: &str) {
    fs::OpenOptions::new().append(true).create(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
}

#[cfg(unix)]
#[test]
fn rename_rotation_finishes_the_old_file_and_never_rereads_it() {
    for watched in ["", "app.log"] {
        let root = folder(&[("app.log", b"one")]);
        let (log, old) = (root.path().join("app.log"), root.path().join("app.log.1"));
        let mut follower = Follower::new(vec![if watched.is_empty() { root.path().into() } else { log.clone() }]);
        assert_eq!(settle(&mut follower), ["0 is app.log", "0: one"]);
        fs::rename(&log, &old).unwrap();
        append(&log, "");
        append(&old, "two");
        assert_eq!(settle(&mut follower), ["0: two"]);
        append(&old, "three");
        append(&log, "four");
        assert_eq!(settle(&mut follower), ["0: three", "0 restarted", "0: four"]);
        fs::write(root.path().join("app.log.1.gz"), gzip(b"onetwothree")).unwrap();
        fs::remove_file(old).unwrap();
        assert_eq!(settle(&mut follower), [""; 0]);
    }
}

#[test]
fn copytruncate_is_seen_even_if_the_file_has_outgrown_its_old_size() {
    let root = folder(&[("app.log", b"one")]);
    let log = root.path().join("app.log");
    let mut follower = Follower::new(vec![root.path().into()]);
    settle(&mut follower);
    fs::copy(&log, root.path().join("app.log.1")).unwrap();
    fs::write(&log, "a longer one").unwrap();
    assert_eq!(settle(&mut follower), ["0 restarted", "0: a longer one"]);
}

#[test]
fn files_come_and_go_and_compressed_ones_are_read_once() {
    let root = folder(&[("old.log.gz", &gzip(b"old"))]);
    let mut follower = Follower::new(vec![root.path().into(), root.path().join("new.log")]);
    assert_eq!(settle(&mut follower), ["whole: old", "no such file or folder"]);
    append(&root.path().join("new.log"), "new");
    fs::write(root.path().join("other.gz"), gzip(b"other")).unwrap();
    assert_eq!(settle(&mut follower), ["0 is new.log", "0: new", "whole: other"]);
    fs::remove_file(root.path().join("new.log")).unwrap();
    assert_eq!(settle(&mut follower), ["0 closed", "no such file or folder"]);
}

#[test]
fn a_poll_hands_over_a_bounded_amount() {
    let root = folder(&[("app.log", "text\n".repeat(300_000).as_bytes())]);
    let (mut follower, mut found) = (Follower::new(vec![root.path().into()]), Found::default());
    assert!(follower.poll(&mut found));
    assert!(!follower.poll(&mut found));
    let sizes: Vec<_> = found.events[1..].iter().map(|event| event.len() - "0: ".len()).collect();
    assert_eq!(sizes, [1 << 20, 1_500_000 - (1 << 20)]);
}

#[cfg(unix)]
#[test]
fn older_generations_moving_along_are_not_read_again() {
    for copy in [false, true] {
        let root = folder(&[("app.log", b"one"), ("app.log.1", b"zero")]);
        let [log, first, second] = ["app.log", "app.log.1", "app.log.2"].map(|name| root.path().join(name));
        let mut follower = Follower::new(vec![root.path().into()]);
        settle(&mut follower);
        fs::rename(&first, second).unwrap();
        if copy { fs::copy(&log, &first).map(drop) } else { fs::rename(&log, &first) }.unwrap();
        fs::write(&log, "two").unwrap();
        assert_eq!(settle(&mut follower), ["0 restarted", "0: two", "1 closed"]);
    }
}

/// As logrotate does it.
fn copy_and_truncate(log: &Path, compresses: bool) {
    let generation =
        |number: u8| PathBuf::from(format!("{}.{number}{}", log.display(), if compresses { ".gz" } else { "" }));
    if generation(1).exists() {
        fs::rename(generation(1), generation(2)).unwrap();
    }
    let text = fs::read(log).unwrap();
    fs::write(generation(1), if compresses { gzip(&text) } else { text }).unwrap();
    File::options().write(true).open(log).unwrap().set_len(0).unwrap();
}

#[test]
fn lines_that_copytruncate_moves_between_two_polls_are_read_from_the_copy() {
    for (watches_folder, compresses) in [(true, false), (false, false), (true, true), (false, true)] {
        let root = folder(&[("app.log", b"one,")]);
        let log = root.path().join("app.log");
        let mut follower = Follower::new(vec![if watches_folder { root.path().into() } else { log.clone() }]);
        settle(&mut follower);
        append(&log, "two");
        copy_and_truncate(&log, compresses);
        assert_eq!(settle(&mut follower), ["0: two", "0 restarted"]);

        // File times move only every few milliseconds.
        std::thread::sleep(std::time::Duration::from_millis(20));
        append(&log, "three");
        copy_and_truncate(&log, compresses);
        append(&log, "four");
        assert_eq!(settle(&mut follower), ["0: three", "0 restarted", "0: four"]);
    }
}

#[test]
fn a_truncation_with_no_copy_and_an_export_that_grows_are_missing_data() {
    let root = folder(&[("app.log", b"one"), ("export.csv", b"timestamp,message\n1,a\n")]);
    let mut follower = Follower::new(vec![root.path().into()]);
    settle(&mut follower);
    fs::write(root.path().join("app.log"), "two").unwrap();
    append(&root.path().join("export.csv"), "2,b\n");
    let events = settle(&mut follower);
    assert_eq!((events.len(), &events[..2]), (4, &["0 restarted", "0: two"].map(String::from)[..]));
    assert!(events[2].starts_with("changed after it was read") && events[3].starts_with("truncated while"));
}
