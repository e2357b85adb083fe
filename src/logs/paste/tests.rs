use super::*;

fn restored(text: &str) -> Vec<(u64, String)> {
    let mut paste = Paste::default();
    (1..).zip(text.lines()).for_each(|(number, line)| assert!(!paste.hold(line, number)));
    paste.restore(&mut |_| None).0.into_iter().map(|line| (line.number, line.text)).collect()
}

fn texts(text: &str) -> Vec<String> {
    restored(text).into_iter().map(|(_, text)| text).collect()
}

#[test]
fn a_joined_line_has_the_number_of_its_first_piece() {
    let long = format!("failed to {}connect", "really ".repeat(10));
    let (first, second) = long.split_at(80);
    assert_eq!(
        restored(&format!("start\n{first}\n{second}\nend")),
        [(1, "start".into()), (2, long), (4, "end".into())]
    );
}

#[test]
fn a_fence_may_share_a_line_with_prose_and_text() {
    assert_eq!(
        texts("I get ```Error: one\ntwo``` any idea?"),
        ["I get ", "```", "Error: one", "two", "```", " any idea?"]
    );
    assert_eq!(texts("<pre><code>got &lt;nil&gt;\n</code></pre>"), ["```", "got <nil>", "```"]);
    assert_eq!(texts("```yaml\na: 1\n```"), ["```", "a: 1", "```"]);
}

#[test]
fn every_style_of_margin_is_removed() {
    for text in [
        "7:Error: a\n8:  b",
        "7:Error: a\n8-  b",
        "logs/app.log:7:Error: a\nlogs/app.log-8-  b",
        "     7\tError: a\n     8\t  b",
        "7\tError: a\n     8\t  b",
        "     7  Error: a\n     8    b",
        "10:00:01  Error: a\n10:00:02    b",
        "10:00:01 Error: a\n10:00:02   b",
        "[10:00:01] Error: a\n[10:00:02]   b",
        "00:00:01.120  Error: a\n00:00:01.250    b",
    ] {
        assert_eq!(texts(text), ["Error: a", "  b"], "{text}");
    }
}

#[test]
fn a_consoles_date_becomes_an_envelope() {
    let expected = ["2025-03-01T10:00:00 + make", "2025-03-01T10:00:01   b"];
    assert_eq!(texts("2025-03-01 10:00:00  + make\n2025-03-01 10:00:01    b"), expected);
    assert_eq!(texts("[2025-03-01 10:00:00] + make\n[2025-03-01 10:00:01]   b"), expected);
}

#[test]
fn named_and_numeric_entities_are_decoded() {
    assert_eq!(texts("get &quot;a&#34; &#x27;b&#39;: &lt;nil&gt; &amp;c"), ["get \"a\" 'b': <nil> &c"]);
    assert_eq!(texts("err=\"&lt;nil&gt;\""), ["err=\"<nil>\""]);
}

#[test]
fn clean_text_that_looks_pasted_is_left_alone() {
    let padded =
        ["starting the mill", "grinding oats and rye", "done for today"].map(|line| format!("{line:80}\n")).concat();
    let headings =
        ["PLAY [all]", "TASK [mill : grind]"].map(|line| format!("{:*<80}\nok: [n1]\n", format!("{line} "))).concat();
    let rows = ["web-0", "cart-10", "db-2"]
        .map(|name| format!("{name:40}1/1     Running   0          {:11}\n", "10.0.0.1:80"));
    for text in [
        &padded,
        &headings,
        &rows.concat(),
        "GET /search?a=1&amp;b=2 failed",
        "level=error body=\"say &quot;hi&quot;\"",
        "level=error body=\"&lt;p&gt;gone&lt;/p&gt;\"",
        "got &lt; where <nil> was expected",
        "1:M 01 Mar 2025 10:00:00.123 * Ready\n7:C 01 Mar 2025 10:00:01.123 * Saved",
        "app.rb:12:in 'run': boom\napp.rb:30:in 'main'",
        "2025/03/01 10:00:00 started\n2025/03/01 10:00:01 stopped",
        "1: check the pod\n2: check the node",
        "main.go:12: no such file\nmain.go:15:3: undefined: x",
        "2025-03-01 started\n2026-03-01 stopped",
        "10:00:00.123 [main] ERROR a.B - failed\n11:00:00.123 [main] INFO a.B - done",
        "1\tTue Apr 8\n2\tWed Apr 9",
        "I0301 10:00:00.1 7 a.go:1] the reply was ```a```",
    ] {
        assert_eq!(texts(text), text.lines().collect::<Vec<_>>());
    }
}
