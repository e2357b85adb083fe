use super::*;

#[test]
fn the_order_of_arguments_does_not_matter_and_each_file_is_read_once() {
    let root = folder(&[("b/x.log", b"x\n"), ("a/y.log", b"y\n"), ("c.log", b"z\n")]);
    let [a, b, c] = ["a", "b", "c.log"].map(|name| root.path().join(name));
    for paths in [[&c, &b, &a, root.path()], [root.path(), &a, &b, &c]] {
        let found = scan(&paths);
        assert_eq!((found.names(), &found.skipped), (vec!["y.log", "x.log", "c.log"], &vec![]));
    }
}

#[cfg(unix)]
#[test]
fn links_and_pipes_in_a_folder_are_passed_over_and_a_named_pipe_is_read() {
    use std::os::unix::fs::symlink;
    let root = folder(&[("pods/real.log", b"text\n")]);
    let at = |name| root.path().join(name);
    for (target, link) in [("pods/real.log", "a.log"), ("pods", "alias"), ("..", "pods/up"), ("self", "self")] {
        symlink(target, at(link)).unwrap();
    }
    assert!(std::process::Command::new("mkfifo").arg(at("fifo")).status().unwrap().success());
    let found = scan(&[root.path()]);
    assert_eq!((found.names(), found.skipped.len(), found.missing()), (vec!["real.log"], 5, vec![]));

    let fifo = at("fifo");
    std::thread::spawn(move || fs::write(fifo, "piped\n"));
    assert_eq!(scan(&[&at("fifo")]).text(), "piped\n");
}

#[test]
fn a_binary_is_missing_data_only_when_it_was_named() {
    for seed in 0..20 {
        let root = folder(&[("blob", &noise(seed, 300 + seed * 900)), ("zeros", &[0; 20_000])]);
        let found = scan(&[root.path()]);
        assert_eq!((found.texts.len(), found.skipped.len(), found.missing()), (0, 2, vec![]));
        assert_eq!(scan(&[&root.path().join("blob")]).missing(), ["a binary file"]);
    }
}

#[test]
fn missing_and_vanishing_files_are_reported_and_the_rest_is_read() {
    let root = folder(&[("a.log", b"a\n"), ("b.log", b"b\n"), ("c.log", b"c\n")]);
    let mut found = Found { doomed: Some(root.path().join("b.log")), ..Found::default() };
    walk(vec![Input::Path(root.path().into()), Input::Path(root.path().join("typo"))], &mut found);
    assert_eq!(found.names(), ["a.log", "c.log"]);
    assert_eq!(found.missing(), ["no such file or folder", "removed during the scan"]);
}

#[test]
fn text_survives_encodings_holes_and_stray_bytes() {
    let text = "pod café failed\r\nagain\r\n";
    for mark in ["", "\u{feff}"] {
        let marked = format!("{mark}{text}");
        assert_eq!(pipe(&marked).text(), text);
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            assert_eq!(pipe(gzip(&marked.encode_utf16().flat_map(order).collect::<Vec<_>>())).text(), text);
        }
    }
    assert_eq!(pipe([&[0; 50_000], text.as_bytes()].concat()).text(), text);
    assert!(pipe([b"caf\xe9 \0 failed\n".as_slice(), &[0; 4000], b"after\n"].concat()).text().ends_with("after\n"));
    assert_eq!(pipe("").text(), "");
}

#[test]
fn a_live_pipe_is_not_read_ahead() {
    struct Stalled;
    impl Read for Stalled {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            panic!("this read would block");
        }
    }
    struct FirstRead(String);
    impl Visitor for FirstRead {
        fn read(&mut self, _: SourceInfo, text: &mut dyn Read) -> io::Result<()> {
            let mut buffer = [0; 4096];
            let count = text.read(&mut buffer)?;
            self.0 = String::from_utf8_lossy(&buffer[..count]).into_owned();
            Ok(())
        }
        fn skipped(&mut self, _: Skipped) {}
        fn progress(&mut self, _: u64, _: Option<u64>) {}
        fn cancelled(&self) -> bool {
            false
        }
    }
    let first_read = |text: &'static str| {
        let mut first = FirstRead(String::new());
        walk(reader(text.as_bytes().chain(Stalled)), &mut first);
        first.0
    };
    for line in ["x\n", "[pod/web/app] up\n", "[12.5] up\n", "{\"level\":\"info\",\"msg\":\"up\"}\n", "+ web › app\n"]
    {
        assert_eq!(first_read(line), line);
    }
    assert_eq!(first_read("{\n \"pod\": \"a\",\n \"message\": \"b\"\n}\n"), "{\"pod\":\"a\",\"message\":\"b\"}\n");
}

#[test]
fn what_is_not_a_log_is_passed_over_unless_named() {
    let files: &[(&str, &[u8])] = &[
        ("namespaces/shop/core/configmaps.yaml", b"kind: ConfigMapList\n"),
        ("namespaces/shop/monitoring.coreos.com/prometheusrules/oom.yaml", b"alert: OOMKilled\n"),
        ("secrets.json", b"{}\n"),
        ("admin", b"apiVersion: v1\nclusters:\n- cluster: {}\n"),
        ("id_node", b"-----BEGIN OPENSSH PRIVATE KEY-----\n"),
        ("scrape.txt", b"# HELP up Whether it is up.\n"),
        ("collect", b"#!/bin/sh\n"),
        ("event-filter.html", b"<p>\n"),
        ("sosreport-n1-2025/etc/hosts", b"localhost\n"),
        ("bug-report/proxies/shop/web/clusters", b"outbound\n"),
    ];
    let root = folder(files);
    let found = scan(&[root.path()]);
    assert_eq!((found.names(), found.skipped.len(), found.missing()), (vec![], files.len(), vec![]));
    assert_eq!(scan(&[&root.path().join("scrape.txt")]).names(), ["scrape.txt"]);
}

#[test]
fn a_loose_name_match_loses_nothing() {
    let names = [
        "describe-configmap-app-pod.txt",
        "metrics-server.log",
        "metrics-api.txt",
        "secrets/get-pods.yaml",
        "external-secrets.json",
        "app-errors.json",
        "monitoring/prometheus/prometheus.log",
        "journald/kubelet.service",
        "bug-report/terminal.txt",
        "sosreport-n1-2025/sos_commands/logs/journalctl_--no-pager",
    ];
    let found = pipe(tar(&names.map(|name| (name, b"{\"level\":\"error\",\"msg\":\"x\"}\n".as_slice()))));
    assert_eq!((found.texts.len(), found.skipped), (names.len(), vec![]));
}

#[test]
fn repeats_are_passed_over_only_beside_their_original() {
    let copy = format!("kind-worker/containers/web_shop_app-{}.log", "ab".repeat(32));
    let names = [
        copy.as_str(),
        "kind-worker/journal.log",
        "kind-worker/kubelet.log",
        "kind-worker/pods/shop_web_0a1b2c3d/app/0.log.20250301-100000",
        "kind-worker/pods/shop_web_0a1b2c3d/app/0.log.20250301-100000.gz",
        "kind-worker2/containerd.log",
    ];
    let found = scan(&[folder(&names.map(|name| (name, b"text\n".as_slice()))).path()]);
    assert_eq!(found.names(), ["journal.log", "0.log.20250301-100000.gz", "containerd.log"]);
}

#[test]
fn documents_are_structured_and_saved_errors_are_missing_data() {
    let found = pipe(tar(&[
        ("pods.json", b"{\n \"kind\": \"PodList\",\n \"items\": []\n}\n"),
        ("short.json", b"{\"kind\":\"PodList\",\"items\":[]}\n"),
        ("events.yaml", b"items: []\n"),
        ("lines.json", b"{\"a\":1}\n{\"a\":2}\n"),
        ("one.json", b"{\"msg\":\"failed\"}\n"),
        ("text.json", b"error: You must be logged in\n"),
        ("export.json", b"[\n {\"textPayload\": \"x\"}\n]\n"),
        ("cluster-resources/pods-errors.json", b"{\"shop\": \"forbidden\"}"),
        ("logs/web/app-errors.json", b"[\n \"failed to get log stream\"\n]"),
    ]));
    let structured: Vec<_> = found.texts.iter().map(|(info, _)| info.structured).collect();
    assert_eq!(structured, [true, true, true, false, false, false, false]);
    assert_eq!(found.missing(), ["the collector saved an error in place of this data"; 2]);
}

#[test]
fn folders_past_the_limit_on_files_say_so() {
    let folder = folder(&[("a.log", b"a\n"), ("b.log", b"b\n"), ("c/c.log", b"c\n")]);
    for (files, names, missing) in
        [(4, vec!["a.log", "b.log", "c.log"], 0), (3, vec!["a.log", "b.log"], 1), (2, vec![], 1)]
    {
        let mut found = Found::default();
        walk_within(Limits { files, ..Limits::default() }, vec![Input::Path(folder.path().into())], &mut found);
        assert_eq!((found.names(), found.missing().len()), (names, missing));
    }
}
