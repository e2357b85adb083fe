//! What a name says about its value.

use smallvec::SmallVec;

use super::shapes;

/// Before `key`, these make it a credential rather than the key of a map.
#[rustfmt::skip]
pub(super) const KEY_PURPOSES: &[&str] = &[
    "access", "account", "admin", "api", "app", "application", "auth", "certificate", "client", "encrypt", "encryption",
    "hmac", "integration", "licence", "license", "master", "private", "secret", "session", "shared", "signing",
    "storage", "subscription", "unseal", "user", "write",
];
/// Before `secret`, these make it a credential rather than the name of a Secret.
const SECRET_PURPOSES: &[&str] =
    &["api", "app", "client", "consumer", "cookie", "hmac", "jwt", "key", "oauth", "session", "shared", "signing"];
/// Before `secret`, these make it the name of a Secret.
const SECRET_OBJECTS: &[&str] = &["ca", "cert", "existing", "external", "pull", "sealed", "tls"];
/// Before `pass`, these make it something other than a password.
const OTHER_PASSES: &[&str] = &["by", "cgi", "com", "first", "grpc", "multi", "proxy", "second", "sur", "uwsgi"];
/// Words that name a secret only sometimes.
const AMBIGUOUS: &[&str] =
    &["basic", "credential", "hmac", "jwt", "keys", "otp", "passwords", "session", "sid", "sig", "tokens"];
/// Last words that describe a secret without holding it, as in `token_ttl` and `secretName`.
#[rustfmt::skip]
const DESCRIPTIONS: &[&str] = &[
    "alg", "algorithm", "arn", "at", "command", "count", "dir", "enabled", "encoder", "encryption", "endpoint", "env",
    "error", "expiry", "field", "file", "format", "host", "id", "ids", "issuer", "length", "method", "mode", "name",
    "names", "namespace", "path", "policy", "port", "prefix", "provider", "ref", "required", "scheme", "source", "time",
    "timeout", "ttl", "type", "uid", "uri", "url", "username", "version",
];
/// Last words of the labels of values that are random but public.
#[rustfmt::skip]
const IDENTIFIERS: &[&str] = &[
    "challenge", "checksum", "commit", "container", "continue", "digest", "etag", "fingerprint", "h1", "hash", "id",
    "ids", "md5", "name", "nonce", "pod", "request", "revision", "serial", "sha", "sha1", "sha256", "sha384", "sha512",
    "span", "thumbprint", "trace", "traceparent", "uid", "uuid", "version", "volume",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    /// Any value is secret, even a word of the dictionary.
    Password,
    /// Any value but a small number or the name of a variable.
    Token,
    /// Any value but the name of an object.
    Secret,
    /// Only a value that looks generated, since the name has other meanings.
    Key,
}

impl Kind {
    pub fn of(name: &str) -> Option<Self> {
        if !may_be_secret(name) {
            return None;
        }
        let lowercase = name.to_ascii_lowercase();
        let words = words(name, &lowercase);
        let is_variable = shapes::is_variable_name(name);
        let kind_at = |place: usize| Self::of_word(words[..place].last().unwrap_or(&""), words[place], is_variable);
        match words[..] {
            [] => None,
            [.., "secret", "id"] | [.., "key", "data" | "base"] => Some(Self::Token),
            [.., "session", "id"] => Some(Self::Key),
            [.., last] if DESCRIPTIONS.contains(&last) => None,
            // In `DB_PASSWORD_PROD`, the telling word is not the last.
            _ => kind_at(words.len() - 1).or_else(|| match (0..words.len() - 1).rev().find_map(kind_at)? {
                Self::Password if name.contains('_') && lowercase.contains("passw") => Some(Self::Token),
                _ => Some(Self::Key),
            }),
        }
    }

    fn of_word(previous: &str, word: &str, is_variable: bool) -> Option<Self> {
        let word = word.trim_end_matches(|c: char| c.is_ascii_digit());
        let ends_in = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
        // What comes before an ending: `api` in both `apikey` and `api_key`.
        let purpose =
            |ending: &str| word.strip_suffix(ending).map(|glued| if glued.is_empty() { previous } else { glued });
        let is_in = |purpose: &str, list: &[&str]| list.iter().any(|known| purpose.ends_with(known));
        if ends_in(&["password", "passwd", "passphrase", "passcode", "pwd", "masterauth", "passin", "passout"])
            || matches!(word, "pw" | "rootpw" | "bindpw")
        {
            Some(Self::Password)
        } else if let Some(purpose) = purpose("pass") {
            Some(match purpose {
                "" => Self::Token,
                _ if is_in(purpose, OTHER_PASSES) => Self::Key,
                _ => Self::Password,
            })
        } else if let Some(purpose) = purpose("secret") {
            let is_credential = is_in(purpose, SECRET_PURPOSES) || (is_variable && !is_in(purpose, SECRET_OBJECTS));
            Some(if is_credential { Self::Password } else { Self::Secret })
        } else if let Some(purpose) = purpose("key") {
            let is_public = is_in(purpose, &["pub", "public"]);
            (!is_public).then(|| if is_in(purpose, KEY_PURPOSES) { Self::Token } else { Self::Key })
        } else if ends_in(&["token", "dockerconfigjson", "dockercfg"])
            || matches!(word, "bearer" | "psk")
            || (word == "credential" && !previous.is_empty())
        {
            Some(Self::Token)
        } else if matches!(word, "auth" | "cookie" | "credentials" | "creds" | "pat" | "pepper" | "pin" | "salt") {
            Some(if is_variable { Self::Token } else { Self::Key })
        } else {
            (AMBIGUOUS.contains(&word) || ends_in(&["authorization", "sessid", "sessionid", "signature"]))
                .then_some(Self::Key)
        }
    }

    /// Whether a value that surely belongs to a name of this kind is a secret.
    pub fn is_secret(self, value: &str) -> bool {
        !shapes::is_placeholder(value)
            && match self {
                Self::Password => true,
                Self::Token => !(shapes::is_quantity(value) || shapes::is_url(value) || names_a_variable(value)),
                Self::Secret => {
                    !(shapes::is_object_name(value)
                        || shapes::is_url(value)
                        || value.starts_with("arn:")
                        || names_a_variable(value))
                }
                Self::Key => shapes::is_generated(value),
            }
    }

    /// Whether a word that follows the name in a sentence is a secret, and not the sentence's next word.
    pub fn is_secret_in_prose(self, word: &str) -> bool {
        let is_telling = match self {
            // Generated passwords hold brackets too.
            Self::Password => {
                shapes::is_like_a_password(word)
                    || shapes::is_uuid(word)
                    || shapes::is_generated(&word.replace(['=', '(', '[', '{'], ""))
            }
            Self::Token => shapes::is_like_a_password(word) || shapes::is_long_hex(word) || shapes::is_generated(word),
            Self::Secret | Self::Key => shapes::is_generated(word),
        };
        is_telling && self.is_secret(word)
    }
}

/// A quick test that spares most words the rest: every telling word of `Kind::of_word` holds one of these.
fn may_be_secret(name: &str) -> bool {
    const LONGEST: usize = 120;
    name.len() <= LONGEST
        && (name.as_bytes().windows(2).any(|pair| pair.eq_ignore_ascii_case(b"pw"))
            || name.as_bytes().windows(3).any(|three| {
                matches!(
                    &[three[0] | 0x20, three[1] | 0x20, three[2] | 0x20],
                    b"aut"
                        | b"bas"
                        | b"bea"
                        | b"coo"
                        | b"cre"
                        | b"doc"
                        | b"hma"
                        | b"jwt"
                        | b"key"
                        | b"otp"
                        | b"pas"
                        | b"pat"
                        | b"pep"
                        | b"sec"
                        | b"pin"
                        | b"psk"
                        | b"sal"
                        | b"ses"
                        | b"sid"
                        | b"sig"
                        | b"tok"
                )
            }))
}

/// `missing api_key: OPENAI_API_KEY` says where the secret should be.
fn names_a_variable(value: &str) -> bool {
    shapes::is_variable_name(value) && !value.contains(|c: char| c.is_ascii_digit()) && Kind::of(value).is_some()
}

pub(super) fn labels_an_identifier(name: &str) -> bool {
    let lowercase = name.to_ascii_lowercase();
    let is_label = |word: &&str| IDENTIFIERS.contains(word) || ["requestid", "traceid", "hostid"].contains(word);
    words(name, &lowercase).iter().rfind(|word| !shapes::is_number(word)).is_some_and(is_label)
}

/// The words of a name in snake, kebab, dotted or camel case, taken from its lowercase copy.
fn words<'a>(name: &str, lowercase: &'a str) -> SmallVec<[&'a str; 8]> {
    let (bytes, mut words) = (name.as_bytes(), SmallVec::new());
    for run in super::syntax::runs(name, 0..name.len(), |byte| byte.is_ascii_alphanumeric()) {
        let mut start = run.start;
        for at in (run.start + 1..run.end).filter(|&at| bytes[at].is_ascii_uppercase()) {
            if !bytes[at - 1].is_ascii_uppercase() || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase) {
                words.push(&lowercase[start..at]);
                start = at;
            }
        }
        words.push(&lowercase[start..run.end]);
    }
    words
}
