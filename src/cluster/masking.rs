//! Masks an environment variable without losing what objects are compared by.

use super::object::Container;

const MASK: &str = "[REDACTED]";
/// A number is taken for a port only beside one of these, and never under a name with one of the others.
const PORT_WORDS: [&str; 7] = ["port", "addr", "listen", "bind", "url", "host", "endpoint"];
const SECRET_WORDS: [&str; 7] = ["pass", "pwd", "secret", "token", "key", "auth", "credential"];

/// What to keep in place of an environment variable's value: a mask, with the host and ports that it names.
///
/// ```
/// assert_eq!(logtriage::mask_variable("DB_URL", "postgres://ana:hunter2@db:5432/shop"), "[REDACTED]://db:5432");
/// ```
pub fn mask_variable(name: &str, value: &str) -> String {
    let mut container = Container::default();
    container.note_variable(name, value);
    let has = |text: &str, words: &[&str]| words.iter().any(|word| text.to_ascii_lowercase().contains(word));
    let is_secret = has(name, &SECRET_WORDS);
    let names_ports = has(name, &PORT_WORDS) || has(value, &PORT_WORDS);
    match container.calls.first() {
        Some(call) => format!("{MASK}://{}{}", call.host, call.port.map(|port| format!(":{port}")).unwrap_or_default()),
        None if is_secret || !names_ports => MASK.to_owned(),
        None => container.mentioned_ports.iter().fold(MASK.to_owned(), |text, port| format!("{text} {port}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_hosts_and_ports_are_left() {
        for (name, value, masked) in [
            ("CART_ADDR", "cart:7070", "[REDACTED]://cart:7070"),
            ("JAVA_OPTS", "-Dserver.port=8081 -Dpassword=hunter2", "[REDACTED] 8081"),
            ("PIN", "4821", "[REDACTED]"),
            ("SUPPORT_PASSCODE", "4821", "[REDACTED]"),
            ("API_TOKEN", "https://abc.example.com", "[REDACTED]"),
        ] {
            assert_eq!(mask_variable(name, value), masked);
        }
    }

    #[test]
    fn a_masked_address_is_the_same_call() {
        let calls = |value: &str| {
            let mut container = Container::default();
            container.note_variable("DB_HOST", value);
            container.calls
        };
        for value in ["db", "db.shop.svc:5432", "mysql://ana:pw@db:3306/x"] {
            assert_eq!(calls(&mask_variable("DB_HOST", value)), calls(value));
            assert_eq!(calls(value).len(), 1);
        }
    }
}
