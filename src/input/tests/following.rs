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

#[test]
fn files_past_the_limit_are_read_once_and_say_so() {
    let root = folder(&[("a.log", b"one"), ("b.log", b"two")]);
    let mut follower = Follower::new(vec![root.path().into()]);
    follower.limits.tails = 1;
    let gap = "1 files are followed already; this one was read once";
    assert_eq!(settle(&mut follower), ["0 is a.log", "0: one", "whole: two", gap]);
    ["a.log", "b.log"].iter().for_each(|name| append(&root.path().join(name), "more"));
    assert_eq!(settle(&mut follower), ["0: more"]);
}

#[test]
fn a_log_past_the_limit_is_read_although_it_keeps_growing() {
    let root = folder(&[("a.log", b"one")]);
    let (mut follower, mut found) = (Follower::new(vec![root.path().into()]), Found::default());
    follower.limits.tails = 1;
    for _ in 0..3 {
        follower.poll(&mut found);
        append(&root.path().join("b.log"), "more");
    }
    assert_eq!((found.names(), found.missing().len()), (vec!["b.log"], 1));
}

#[cfg(unix)]
#[test]
fn a_new_log_takes_the_place_of_one_that_has_just_gone() {
    let root = folder(&[("a.log", b"one")]);
    let mut follower = Follower::new(vec![root.path().into()]);
    follower.limits.tails = 1;
    settle(&mut follower);
    fs::remove_file(root.path().join("a.log")).unwrap();
    append(&root.path().join("b.log"), "two");
    assert_eq!(settle(&mut follower), ["1 is b.log", "1: two", "0 closed"]);
}

#[test]
fn files_that_a_full_listing_leaves_out_are_not_read_again() {
    let by_count = Limits { files: 2, ..Limits::default() };
    let root = folder(&[("y.gz", &gzip(b"old")), ("z.log", b"one")]);
    let by_length = Limits { paths: 2 * root.path().join("y.gz").as_os_str().len(), ..Limits::default() };
    for limits in [by_count, by_length] {
        let mut follower = Follower::new(vec![root.path().into()]);
        follower.limits = limits;
        assert_eq!(settle(&mut follower), ["0 is z.log", "0: one", "whole: old"]);
        let crowd = ["a.log", "b.log"].map(|name| root.path().join(name));
        crowd.iter().for_each(|path| append(path, ""));
        assert!(matches!(&settle(&mut follower)[..], [gap] if gap.ends_with("the rest were not read")));
        crowd.iter().for_each(|path| fs::remove_file(path).unwrap());
        assert_eq!(settle(&mut follower), [""; 0]);
    }
}

#[test]
fn a_wide_window_is_allowed_only_before_files_are_tailed() {
    let wide = |text| zstd_with_window(26, text);
    let root = folder(&[("app.log", b"one"), ("app.log.2.zst", &wide("old"))]);
    let mut follower = Follower::new(vec![root.path().into()]);
    assert_eq!(settle(&mut follower), ["0 is app.log", "0: one", "whole: old"]);
    fs::write(root.path().join("other.zst"), wide("new")).unwrap();
    assert_eq!(settle(&mut follower), ["needs too much memory to decompress; unpack it with zstd first"]);
}
