//! Turns a message into its template, by masking what changes from one line to the next.

pub(super) const MASK: &str = "<*>";
const MOST_WORDS: usize = 28;
/// A longer word is data.
const LONGEST_WORD: usize = 40;

/// The message's first line without its fields. Numbers, paths and quoted text are masked, but not the name of a server.
pub(super) fn mask(message: &str, out: &mut String) {
    out.clear();
    let first_line = message.split('\n').next().unwrap_or_default();
    let columns =
        first_line.split('\t').take_while(|column| !column.split(' ').next().is_some_and(|word| word.contains('=')));
    let columns = first_line.split('\t').take(columns.count().max(1));
    let mut in_quotes = false;
    let mut words = 0;
    for word in columns.flat_map(str::split_ascii_whitespace) {
        let quotes = word.bytes().filter(|&byte| byte == b'"').count();
        let is_variable = in_quotes
            || quotes > 0
            || word.len() > LONGEST_WORD
            || word.bytes().any(|b| b.is_ascii_digit() || b == b'/');
        in_quotes ^= quotes % 2 == 1;
        let kept = if is_variable { server_in(word).unwrap_or(MASK) } else { word };
        if kept == MASK && out.ends_with(MASK) {
            continue;
        }
        out.extend([if out.is_empty() { "" } else { " " }, kept]);
        words += 1;
        if words == MOST_WORDS {
            break;
        }
    }
}

/// `cart:8080` in `"http://cart:8080/v1"` or `cart:8080:`, and `https://pay.example.com` in a URL without a port.
pub(super) fn server_in(word: &str) -> Option<&str> {
    let word = word.trim_start_matches(['"', '\'', '(', '[', '<']);
    let host_at = word.find("://").map_or(0, |scheme| scheme + 3);
    let length = |text: &str, is_part: fn(u8) -> bool| text.bytes().take_while(|&byte| is_part(byte)).count();
    let host_end = host_at + length(&word[host_at..], |b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'));
    let (host, rest) = (&word[host_at..host_end], &word[host_end..]);
    let digits = rest.strip_prefix(':').map_or(0, |port| length(port, |b| b.is_ascii_digit()));
    let ending = host.rsplit_once('.').map(|(_, ending)| ending);
    let is_source_file = matches!(ending, Some("go" | "py" | "js" | "ts" | "rs" | "rb" | "java" | "cc" | "cpp" | "c"));
    if !host.starts_with(|c: char| c.is_ascii_lowercase()) || is_source_file || rest.contains('@') {
        return None;
    }
    let ends_word = || !rest[1 + digits..].starts_with(|c: char| c.is_alphanumeric() || c == '.');
    match digits {
        0 => (host_at > 0).then(|| &word[..host_end]),
        2..=5 => ends_word().then(|| &word[host_at..=host_end + digits]),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_survives_masking_but_an_id_or_a_source_line_does_not() {
        let masked = |message: &str| {
            let mut template = String::new();
            mask(message, &mut template);
            template
        };
        assert_eq!(masked("GET \"http://cart:8080/v1/items/7\" gave up"), "GET cart:8080 gave up");
        assert_eq!(masked("https://pay.example.com/v2/charge said é"), "https://pay.example.com said é");
        assert_eq!(masked("sync.go:88 order:12a3 at 10.0.0.4:5432 x1é failed"), "<*> at <*> failed");
        assert_eq!(masked("bad amqp://ana:12345@broker/orders"), "bad <*>");
    }
}
