//! Finds passwords among arguments that no name gives away: after flags such as `-p`, or in no marked place at all.

use std::ops::Range;

use super::names::{Kind, labels_an_identifier};
use super::shapes;
use super::syntax::{QUOTES, Word, bare, quoted};

/// Flags, and how the programs or subcommands start that take a password after them.
const PASSWORD_FLAGS: [(&str, &[&str]); 4] = [
    ("-p", &["login", "mongo", "sshpass", "cqlsh", "cypher-shell", "rabbitmqadmin"]),
    ("-P", &["sqlcmd", "bcp", "mosquitto_", "ipmitool", "zip", "unzip"]),
    ("-a", &["redis-", "valkey-"]),
    ("-w", &["ldap"]),
];
/// These take it only attached, as in `-psecret`.
const MYSQL_CLIENTS: &[&str] = &["mysql", "mariadb"];
const USER_FLAGS: &[&str] = &["-u", "-U", "--user", "--username", "--proxy-user"];
/// These take `name:password` after a user flag. Elsewhere it may be a user and a group.
const USER_AND_PASSWORD: &[&str] = &["curl", "etcdctl", "smbclient"];

/// Parts of words that show a line to be about logging in.
const LOGIN_WORDS: &[&str] = &["add_user", "auth", "credential", "dsn", "ldap", "login", "mysql", "pgsql", "snmp"];
/// What follows these is no password, whatever it looks like.
#[rustfmt::skip]
const OTHER_LABELS: &[&str] = &[
    "account", "as", "class", "bucket", "code", "database", "db", "host", "login", "queue", "role", "schema", "server",
    "topic", "table", "user",
];

/// An argument that looks much like a password, in a line about logging in: `htpasswd -b file ana Winter24`.
pub(super) fn unmarked_password(word: Word) -> Option<Range<usize>> {
    const LONGEST_ARGUMENT: usize = 32;
    let is_edge = |c: char| c == ' ' || QUOTES.contains(&c);
    if !word.text().bytes().any(|byte| byte.is_ascii_digit()) || !word.whole[..word.start].ends_with(is_edge) {
        return None;
    }
    let rest = Word { end: word.start, ..word }.after();
    let argument = word.at(bare(rest.get(..LONGEST_ARGUMENT).unwrap_or(rest)));
    if !shapes::is_much_like_a_password(argument.text()) || argument.after().starts_with(':') {
        return None;
    }
    let label = argument.previous();
    let is_labelled =
        labels_an_identifier(label.text()) || label.is_any(OTHER_LABELS) || USER_FLAGS.contains(&label.text());
    let line_start = argument.start - argument.before().rsplit('\n').next()?.len();
    let line_end = argument.end + argument.after().split('\n').next()?.len().min(80);
    let is_about_logging_in = Word::all(word.whole, line_start..line_end).any(|word| {
        let lowercase = word.text().to_ascii_lowercase();
        Kind::of(word.text()) == Some(Kind::Password)
            || word.text() == "mc"
            || LOGIN_WORDS.iter().any(|known| lowercase.contains(known))
    });
    (is_about_logging_in && !is_labelled).then(|| argument.range())
}

pub(super) fn secret_after_flag(flag: Word) -> Option<Range<usize>> {
    let name = Some(flag.text()).filter(|name| name.starts_with('-') && name.len() > 1)?;
    let earlier_words = || {
        let command = flag.before().rsplit(['\n', ';', '|', '&']).next().unwrap_or_default();
        Word::all(flag.whole, flag.start - command.len()..flag.start).map(Word::text)
    };
    let runs = |programs: &[&str]| earlier_words().any(|word| programs.iter().any(|program| word.starts_with(program)));
    let argument = || {
        flag.after()
            .strip_prefix('=')
            .map(|rest| quoted(rest).unwrap_or_else(|| bare(rest)))
            .or_else(|| flag.next_argument())
    };
    let is_credentials = name.ends_with("-creds") || name.ends_with("-credentials");
    let secret = if is_credentials || USER_FLAGS.contains(&name) {
        let (_, password) = argument()?.split_once([':', '%'])?;
        (is_credentials || runs(USER_AND_PASSWORD) || shapes::is_generated(password) && !password.contains(':'))
            .then_some(password)?
    } else if let Some(attached) = name.strip_prefix("-p")
        && runs(MYSQL_CLIENTS)
    {
        let rest = flag.at(&name[..name.len() - attached.len()]).after();
        quoted(rest).filter(|value| !value.starts_with([',', ' ', ']'])).unwrap_or_else(|| bare(rest))
    } else {
        let (_, programs) = PASSWORD_FLAGS.iter().find(|(known, _)| *known == name)?;
        let value = argument().filter(|value| !value.starts_with('-'))?;
        // Any program that was just given a user is likely to be given a password.
        let is_likely = || {
            earlier_words().any(|word| USER_FLAGS.contains(&word))
                && (shapes::is_generated(value) || shapes::is_like_a_password(value))
        };
        (runs(programs) || is_likely()).then_some(value)?
    };
    (!shapes::is_placeholder(secret)).then(|| flag.at(secret).range())
}
