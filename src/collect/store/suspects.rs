//! Regexes with which a store picks out the lines that the scan could make something of. They are matched against
//! the line in lower case, and may admit too much but never too little.

use crate::matching::Signatures;

/// For stores that only rank minutes by their errors.
pub(super) const ERROR_WORDS: [&str; 8] =
    ["error", "exception", "fatal", "panic", "failed", "refused", "timeout", "traceback"];

/// Every way in which `logs::line` comes to call a line a warning or an error.
pub(super) const LEVELS: [&str; 10] = [
    r"error([^s]|$)|exception|warn|fatal|panic|traceback|severe|critical|emerg",
    r"(^|[^a-z]|\dm)(err|erro|wrn|crit|fata|ftl|alert)([^a-z]|$)",
    r"(^|[^a-z0-9])[wef][01]\d\d\d \d\d:",
    r"(^|[\]z0-9] |\]: )(errors|failed |unable to |cannot |could not |unhandled |uncaught |fail: )",
    r#"level\\?"?[:=] ?\\?"?(40|50|60|300|400|500|550|600)([^0-9]|$)"#,
    r#"(priority\\?": ?\\?"[0-4]|severity_?number\\?": ?(1[3-9]|2))"#,
    r#""s\\?": ?\\?"[wef]\\?""#,
    r#""(log|message|msg)": ?"(failed|unable|cannot|could not|unhandled|uncaught)"#,
    r"(^| )[cew] \| ",
    r"^<\d+>",
];

/// The lines of a stack trace that say nothing of an error themselves.
const TRACES: [&str; 2] = [r"^(\s|$|at |#\d+ |\.\.\. \d+ )", r"^[^ ]+\(.*\)$"];

/// An access log's request line, or a gRPC call.
pub(super) const REQUEST_LINES: [&str; 2] =
    [r#" http/[0-9.]+\\?"( |$)"#, r#"grpc[._](code|status|status_code)\\?"?[:=]"#];
/// A request in named fields has one of these,
pub(super) const REQUEST_OUTCOMES: [&str; 2] = [
    r#"(status|code)\\?"?[:=] ?\\?"?(\d\d\d|0)([^0-9]|$)"#,
    r#"method\\?"?[:=] ?\\?"?(get|post|put|patch|delete|head|options|/)"#,
];
/// and one of these.
pub(super) const REQUEST_DETAILS: [&str; 1] = [
    r#"(method|path|uri|url|route|endpoint|request|target|(duration|latency|elapsed|took|_time|responsetime)[a-z_]*)\\?"?[:=]"#,
];
/// Of a line that is a request: it failed, or was turned down.
pub(super) const BAD_REQUESTS: [&str; 4] = [
    r#" http/[0-9.]+\\?" ([45]\d\d|0)( |$)"#,
    r"/\+?\d+ [45]\d\d \+?\d+ ",
    r#"(status|code)\\?"?[:=] ?\\?"?[45]\d\d([^0-9]|$)"#,
    r#"grpc[._](code|status|status_code)\\?"?[:=] ?\\?"?[a-np-z1-9]"#,
];

/// The store takes seconds to compile thousands of literals, and a query's length is limited.
fn shortened(literal: &str) -> &str {
    const RARE_ENOUGH: usize = 20;
    literal.get(..RARE_ENOUGH).unwrap_or(literal)
}

/// `None` if a signature has no literal, so that any line could match it.
pub(super) fn patterns(signatures: &Signatures) -> Option<Vec<String>> {
    let of_literal = |literal: &str| regex_syntax::escape(literal).replace('0', r"\d");
    let mut literals: Vec<_> = signatures.index.log_literals()?.into_iter().map(shortened).collect();
    // They are sorted, so a literal comes right before those that start with it, and stands for them.
    literals.dedup_by(|later, kept| later.starts_with(*kept));
    let literals = literals.into_iter().map(of_literal);
    let openings = crate::logs::continuation::CONTINUATIONS.iter();
    let openings = openings.map(|opening| format!("^{}", regex_syntax::escape(&opening.to_lowercase())));
    Some(LEVELS.into_iter().chain(TRACES).map(str::to_owned).chain(openings).chain(literals).collect())
}

#[cfg(test)]
mod tests {
    use regex::RegexSetBuilder;

    use super::*;
    use crate::logs::access;
    use crate::logs::line::{Decoded, guess_level};
    use crate::model::Level;

    fn test_for<T: AsRef<str>>(patterns: &[T]) -> impl Fn(&str) -> bool + use<T> {
        let set = RegexSetBuilder::new(patterns).size_limit(1 << 28).build().unwrap();
        move |line| set.is_match(&line.to_ascii_lowercase())
    }

    #[test]
    fn every_warning_and_error_in_the_signatures_examples_and_the_samples_passes_the_test_for_levels() {
        let files = ["samples", "signatures"].into_iter().flat_map(walkdir::WalkDir::new).flatten();
        let texts: Vec<_> = files.filter_map(|file| std::fs::read_to_string(file.path()).ok()).collect();
        let others = [
            r#"{"level":50,"msg":"no stock"}"#,
            r#"{"t":{"$date":"2026-03-01T10:00:00Z"},"s":"E","msg":"no stock"}"#,
            "[10:00:00 WRN] no stock",
            "\u{1b}[31mERR\u{1b}[0m no stock",
            "2026-03-01 10:00:00.123 W | wal: no stock",
            "2026-03-01 10:00:00,123 Could not find stock",
        ];
        let lines = texts.iter().flat_map(|text| text.lines()).map(|line| line.trim().trim_matches(['\'', ',']));
        let is_trouble = |line: &&str| {
            let decoded = Decoded::of(line);
            decoded.level.or(guess_level(&decoded.text).0) >= Some(Level::Warning)
        };
        let (troubled, passes): (Vec<_>, _) = (lines.chain(others).filter(is_trouble).collect(), test_for(&LEVELS));
        assert!(troubled.len() > 300 && troubled.ends_with(&others));
        assert_eq!(troubled.into_iter().filter(|line| !passes(line)).collect::<Vec<_>>(), [""; 0]);
    }

    #[test]
    fn ordinary_lines_are_quiet_and_known_faults_are_not() {
        let is_suspect = test_for(&patterns(&Signatures::built_in()).unwrap());
        assert!(is_suspect("flag provided but not defined: -port") && is_suspect("\tat shop.Cart.add(Cart.java:7)"));
        for line in [
            r#"{"level":"info","msg":"order 7 transferred","referrer":"home","errors":0}"#,
            "I0301 10:00:00.000000       1 sync.go:7] Synced 12 items in 40ms",
            r#"10.0.0.7 - - [01/Mar/2026:10:00:00 +0000] "GET /cart HTTP/1.1" 200 512 "-" "Mozilla/5.0""#,
        ] {
            assert!(!is_suspect(line), "{line}");
        }
    }

    #[test]
    fn requests_are_told_from_other_lines_and_bad_ones_from_good() {
        let (by_line, has_outcome) = (test_for(&REQUEST_LINES), test_for(&REQUEST_OUTCOMES));
        let (has_detail, is_bad) = (test_for(&REQUEST_DETAILS), test_for(&BAD_REQUESTS));
        for line in [
            r#"10.0.0.7 - - [01/Mar/2026:10:00:00 +0000] "GET /cart HTTP/1.1" 200 512"#,
            r#"10.0.0.7 - - [01/Mar/2026:10:00:00 +0000] "GET /cart HTTP/1.1" 502 0"#,
            r#"10.0.0.7:4 [01/Mar/2026:10:00:00.1] web cart/a 0/0/1/2/3 503 9 - - ---- 1/1/0/0/0 0/0 "GET / HTTP/1.1""#,
            r#"{"level":"info","msg":"done","method":"GET","path":"/cart","status":500}"#,
            "level=info msg=done method=GET path=/cart duration=4ms",
            "level=info msg=done grpc.service=shop.Cart grpc.method=Add grpc.code=Unavailable",
            "level=info msg=done grpc.service=shop.Cart grpc.method=Add grpc.code=OK",
            "level=info msg=done status=200",
        ] {
            let text = Decoded::of(line).text;
            let outcome = access::read(&text).map(|request| request.outcome());
            assert_eq!(by_line(line) || (has_outcome(line) && has_detail(line)), outcome.is_some(), "{line}");
            assert_eq!(is_bad(line), outcome == Some(access::Outcome::Failed), "{line}");
        }
    }
}
