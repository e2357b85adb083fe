//! gRPC's status codes.

/// In the order of their numbers, each with the HTTP status that says the same.
const CODES: [(&str, u16); 17] = [
    ("OK", 200),
    ("Canceled", 499),
    ("Unknown", 500),
    ("InvalidArgument", 400),
    ("DeadlineExceeded", 504),
    ("NotFound", 404),
    ("AlreadyExists", 409),
    ("PermissionDenied", 403),
    ("ResourceExhausted", 429),
    ("FailedPrecondition", 400),
    ("Aborted", 409),
    ("OutOfRange", 400),
    ("Unimplemented", 501),
    ("Internal", 500),
    ("Unavailable", 503),
    ("DataLoss", 500),
    ("Unauthenticated", 401),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Code(usize);

impl Code {
    /// `4`, `DeadlineExceeded` or `DEADLINE_EXCEEDED`.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let text = if text.eq_ignore_ascii_case("cancelled") { "Canceled" } else { text };
        let letters = text.bytes().filter(|&byte| byte != b'_').map(|byte| byte.to_ascii_lowercase());
        let is_named = |name: &str| name.bytes().map(|byte| byte.to_ascii_lowercase()).eq(letters.clone());
        let number = text.parse().ok().or_else(|| CODES.iter().position(|(name, _)| is_named(name)))?;
        (number < CODES.len()).then_some(Self(number))
    }

    pub(super) fn name(self) -> &'static str {
        CODES[self.0].0
    }

    pub(super) fn as_http(self) -> u16 {
        CODES[self.0].1
    }
}
