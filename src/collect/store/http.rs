//! Requests to the one address that was given, with retries, a timeout, and a quick end on Ctrl-C.

use std::io::{self, BufRead, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};
use std::{fmt, thread};

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::Engine;
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::Value;
use ureq::http::{self, HeaderMap, HeaderValue, Method, Uri};
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};

use super::options::{Credentials, QueryOptions};
use crate::collect::CollectObserver;
use crate::logs::clock;
use crate::model::Timestamp;
use crate::redact::Redactor;

const RETRIES: u32 = 4;
/// It doubles with each retry.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// A store that asks for a longer wait is not going to help in this outage.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(50);
/// For opening and freeing a cursor once Ctrl-C was pressed.
const GRACE: Duration = Duration::from_secs(3);
const LARGEST_PAGE: u64 = 256 << 20;
const LONGEST_MESSAGE: usize = 400;

/// Why a request gave no whole answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Failure {
    Unreachable(String),
    Status(u16, String),
    /// It began to answer, and then failed, broke off or made no sense.
    Broken(String),
    TimedOut(Duration),
    Stopped,
}

impl Failure {
    /// Whether the store turned the request down with these words.
    pub fn is_refusal_with(&self, words: &str) -> bool {
        matches!(self, Self::Status(400..=499, message) if message.contains(words))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreachable(why) => write!(f, "cannot connect: {why}"),
            Self::Status(status, message) if message.is_empty() => write!(f, "HTTP {status}"),
            Self::Status(status, message) => write!(f, "HTTP {status}: {message}"),
            Self::Broken(why) => f.write_str(why),
            Self::TimedOut(after) => write!(f, "no answer for {} s; --timeout allows longer", after.as_secs()),
            Self::Stopped => f.write_str("stopped"),
        }
    }
}

impl std::error::Error for Failure {}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| Self::Broken(error.to_string()))
    }
}

#[derive(Clone)]
pub(super) struct Call {
    method: Method,
    target: String,
    headers: Vec<(&'static str, &'static str)>,
    body: String,
    outlasts_stop: bool,
}

impl Call {
    pub fn new(method: Method, path: &str) -> Self {
        Self { method, target: path.to_owned(), headers: Vec::new(), body: String::new(), outlasts_stop: false }
    }

    pub fn parameter(mut self, name: &str, value: impl fmt::Display) -> Self {
        let separator = if self.target.contains('?') { "&" } else { "?" };
        self.target.extend([separator, name, "=", &percent_encoded(&value.to_string())]);
        self
    }

    pub fn header(mut self, name: &'static str, value: &'static str) -> Self {
        self.headers.push((name, value));
        self
    }

    pub fn body(self, content_type: &'static str, body: String) -> Self {
        Self { body, ..self.header("content-type", content_type) }
    }

    pub fn json(self, body: &Value) -> Self {
        self.body("application/json", body.to_string())
    }

    /// For a call that opens or frees something on the server, which Ctrl-C must not cut off.
    pub fn outlasting_stop(self) -> Self {
        Self { outlasts_stop: true, ..self }
    }
}

pub(super) fn percent_encoded(text: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.*,".contains(&byte);
    text.bytes().map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") }).collect()
}

pub(super) struct Http<'a> {
    agent: ureq::Agent,
    url: String,
    headers: HeaderMap,
    secrets: Vec<String>,
    timeout: Duration,
    observer: &'a dyn CollectObserver,
    /// A lost connection is worth a retry, but a wrong address is not.
    has_answered: AtomicBool,
}

impl<'a> Http<'a> {
    pub fn new(options: &QueryOptions, observer: &'a dyn CollectObserver) -> Result<Self> {
        let Credentials { password, bearer_token, api_key, tenant, .. } = &options.credentials;
        let authorization = authorization(&options.credentials)?;
        let mut headers = HeaderMap::new();
        let value = authorization.as_ref().map(|(scheme, secret)| format!("{scheme} {secret}"));
        for (name, value) in [("authorization", &value), ("x-scope-orgid", tenant)] {
            if let Some(value) = value {
                let value = HeaderValue::from_str(value).map_err(|_| anyhow!("a credential holds a control character"));
                headers.insert(name, value?);
            }
        }
        let secrets = [&authorization.map(|(_, secret)| secret), password, bearer_token, api_key];
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(None)
            // Ends the thread of a request that has been given up.
            .timeout_per_read(Some(options.timeout + GRACE))
            .user_agent(concat!("logtriage/", env!("CARGO_PKG_VERSION")))
            .tls_config(tls(options)?);
        Ok(Self {
            agent: config.build().new_agent(),
            url: checked_url(&options.url)?,
            headers,
            secrets: secrets.into_iter().flatten().filter(|secret| !secret.is_empty()).cloned().collect(),
            timeout: options.timeout,
            observer,
            has_answered: AtomicBool::new(false),
        })
    }

    pub fn json(&self, call: &Call) -> Result<Value, Failure> {
        let mut page = Vec::new();
        self.stream(call)?.take(LARGEST_PAGE).read_to_end(&mut page)?;
        if page.len() as u64 == LARGEST_PAGE {
            return Err(Failure::Broken(format!("an answer is over {} MiB", LARGEST_PAGE >> 20)));
        }
        let page = String::from_utf8_lossy(&page);
        serde_json::from_str(&page).map_err(|error| match error.is_eof() {
            true => Failure::Broken("the answer was cut short".to_owned()),
            false => self.broken("the answer is not JSON", &page),
        })
    }

    /// The body of a successful answer, as it comes.
    pub fn stream(&self, call: &Call) -> Result<Body<'a>, Failure> {
        let mut retries = 0;
        loop {
            let (failure, asked_pause) = match self.attempt(call) {
                Ok((head, body)) if head.status.is_success() => return Ok(body),
                Ok((head, body)) => (self.refusal(&head, body), retry_after(&head.headers)),
                Err(failure) => (failure, None),
            };
            let may_pass = match failure {
                Failure::Status(status, _) => matches!(status, 429 | 500..),
                Failure::Unreachable(_) => self.has_answered.load(Ordering::Relaxed),
                _ => false,
            };
            let pause = asked_pause.unwrap_or_default().max(FIRST_PAUSE * (1 << retries));
            if !may_pass || retries == RETRIES || pause > LONGEST_PAUSE {
                return Err(failure);
            }
            let start = Instant::now();
            while start.elapsed() < pause {
                if self.observer.should_stop() {
                    return Err(Failure::Stopped);
                }
                thread::sleep(POLL);
            }
            retries += 1;
        }
    }

    /// A blocking read cannot be interrupted, so each request has a thread that can be left behind.
    fn attempt(&self, call: &Call) -> Result<(http::response::Parts, Body<'a>), Failure> {
        if self.observer.should_stop() && !call.outlasts_stop {
            return Err(Failure::Stopped);
        }
        let mut request = http::Request::builder().method(&call.method).uri(format!("{}{}", self.url, call.target));
        request.headers_mut().into_iter().for_each(|headers| headers.clone_from(&self.headers));
        let request = call.headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
        let request = request.body(call.body.clone()).map_err(|error| Failure::Broken(error.to_string()))?;
        let ((send_head, head), (send_chunk, chunks), agent) = (bounded(1), bounded(4), self.agent.clone());
        thread::Builder::new().spawn(move || {
            let reply = if request.method() == Method::GET { agent.run(request.map(drop)) } else { agent.run(request) };
            match reply.map(http::Response::into_parts) {
                Ok((head, body)) if send_head.send(Ok(head.clone())).is_ok() => relay(body.into_reader(), &send_chunk),
                Ok(_) => {}
                Err(error) => drop(send_head.send(Err(error))),
            }
        })?;
        let grace = if call.outlasts_stop { GRACE } else { Duration::ZERO };
        let patience = Patience { timeout: self.timeout, grace, observer: self.observer };
        let head = patience.receive(&head)?.map_err(|error| Failure::Unreachable(error.to_string()))?;
        self.has_answered.store(true, Ordering::Relaxed);
        Ok((head, Body { chunks, chunk: Cursor::default(), has_ended: false, patience }))
    }

    fn refusal(&self, head: &http::response::Parts, body: Body<'_>) -> Failure {
        let status = head.status.as_u16();
        if head.status.is_redirection() {
            let location = head.headers.get("location").and_then(|to| to.to_str().ok()?.split('?').next());
            let location = self.quoted(location.unwrap_or("another address"));
            return Failure::Status(status, format!("a redirect to {location}, which is not followed"));
        }
        let mut text = Vec::new();
        // The status is the news, with or without the rest.
        let _ = body.take(64 << 10).read_to_end(&mut text);
        let text = String::from_utf8_lossy(&text);
        let json: Value = serde_json::from_str(&text).unwrap_or_default();
        let places = ["/error/root_cause/0/reason", "/error/reason", "/error", "/exception", "/message"];
        let message = places.iter().find_map(|place| json.pointer(place)?.as_str());
        Failure::Status(status, self.quoted(message.unwrap_or(&text)))
    }

    pub fn broken(&self, what: &str, stores_words: &str) -> Failure {
        Failure::Broken(format!("{what}: {}", self.quoted(stores_words)))
    }

    /// The store's own words on one short line. A proxy may echo the credentials that it was sent.
    fn quoted(&self, text: &str) -> String {
        let text = self.secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[REDACTED]"));
        let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
        let line = words.take(LONGEST_MESSAGE).collect::<Vec<_>>().join(" ");
        Redactor { mask_secrets: true, anonymize: false }.text(&line).chars().take(LONGEST_MESSAGE).collect()
    }
}

/// An empty chunk marks the end. Dropping the reader early closes the connection, which cancels a ClickHouse query.
fn relay(mut body: impl Read, chunks: &Sender<io::Result<Vec<u8>>>) {
    let mut buffer = vec![0; 64 << 10];
    loop {
        let chunk = body.read(&mut buffer).map(|count| buffer[..count].to_vec());
        let has_more = chunk.as_ref().is_ok_and(|chunk| !chunk.is_empty());
        if chunks.send(chunk).is_err() || !has_more {
            return;
        }
    }
}

#[derive(Clone, Copy)]
struct Patience<'a> {
    timeout: Duration,
    /// How long to wait even after a stop.
    grace: Duration,
    observer: &'a dyn CollectObserver,
}

impl Patience<'_> {
    fn receive<T>(self, from: &Receiver<T>) -> Result<T, Failure> {
        let start = Instant::now();
        loop {
            if self.observer.should_stop() && start.elapsed() >= self.grace {
                return Err(Failure::Stopped);
            }
            match from.recv_timeout(POLL) {
                Ok(value) => return Ok(value),
                Err(RecvTimeoutError::Timeout) if start.elapsed() < self.timeout => {}
                Err(RecvTimeoutError::Timeout) => return Err(Failure::TimedOut(self.timeout)),
                Err(RecvTimeoutError::Disconnected) => return Err(Failure::Broken("the request ended early".into())),
            }
        }
    }
}

pub(super) struct Body<'a> {
    chunks: Receiver<io::Result<Vec<u8>>>,
    chunk: Cursor<Vec<u8>>,
    has_ended: bool,
    patience: Patience<'a>,
}

impl BufRead for Body<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.chunk.fill_buf()?.is_empty() && !self.has_ended {
            let chunk = self.patience.receive(&self.chunks).map_err(io::Error::other)?;
            let chunk = chunk.map_err(|error| io::Error::other(format!("the answer broke off: {error}")))?;
            (self.has_ended, self.chunk) = (chunk.is_empty(), Cursor::new(chunk));
        }
        self.chunk.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.chunk.consume(count);
    }
}

impl Read for Body<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.chunk.read(out)
    }
}

/// Seconds, or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get("retry-after")?.to_str().ok()?.trim();
    let until = || Some(Timestamp(clock::rfc2822(value)?.0.seconds).seconds_since(SystemTime::now().into()));
    value.parse().ok().or_else(until).map(Duration::from_secs)
}

/// No error repeats the address, which may hold a password.
pub(super) fn checked_url(url: &str) -> Result<String> {
    ensure!(!url.contains('@'), "the address holds credentials; give them in the environment instead");
    ensure!(!url.contains(['?', '#']), "the address must end before any ? or #");
    let url = url.trim().trim_end_matches('/');
    let is_web = |uri: Uri| matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some();
    ensure!(url.parse().is_ok_and(is_web), "the address must be a URL that starts with http:// or https://");
    Ok(url.to_owned())
}

/// The scheme and its secret.
fn authorization(credentials: &Credentials) -> Result<Option<(&'static str, String)>> {
    let Credentials { username, password, bearer_token, api_key, .. } = credentials;
    ensure!(username.is_some() || password.is_none(), "a password is set, but no user name");
    let basic = username.as_ref().map(|name| {
        let pair = format!("{name}:{}", password.as_deref().unwrap_or_default());
        base64::engine::general_purpose::STANDARD.encode(pair)
    });
    let all = [("Basic", basic), ("Bearer", bearer_token.clone()), ("ApiKey", api_key.clone())];
    let mut given = all.into_iter().filter_map(|(scheme, secret)| Some((scheme, secret?)));
    match (given.next(), given.next()) {
        (only, None) => Ok(only),
        _ => bail!("set only one of a user name, a bearer token and an API key"),
    }
}

fn tls(options: &QueryOptions) -> Result<TlsConfig> {
    // rustls prefers aws-lc-rs for its post-quantum key exchange, but that is a large C build, and harder to cross-compile.
    #[allow(deprecated)]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let parse = |pem: &[u8]| {
        let chain: Vec<_> = CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>().unwrap_or_default();
        (!chain.is_empty()).then_some(chain).context("it holds no PEM certificate")
    };
    let for_ureq = |chain: &[CertificateDer<'_>]| -> Vec<_> {
        chain.iter().map(|certificate| Certificate::from_der(certificate).to_owned()).collect()
    };
    let roots = match &options.ca {
        Some(pem) => RootCerts::new_with_certs(&for_ureq(&parse(pem).context("the CA file")?)),
        None => RootCerts::PlatformVerifier,
    };
    let client = options.credentials.client_certificate.as_ref().map(|(chain, key)| {
        let chain = parse(chain)?;
        // ureq panics on a key that does not fit.
        let der = PrivateKeyDer::from_pem_slice(key).ok().context("its key is not an unencrypted PEM key")?;
        rustls::sign::CertifiedKey::from_der(chain.clone(), der, &provider)?;
        anyhow::Ok(ClientCert::new_with_certs(&for_ureq(&chain), PrivateKey::from_pem(key)?))
    });
    let config =
        TlsConfig::builder().root_certs(roots).client_cert(client.transpose().context("the client certificate")?);
    Ok(config.unversioned_rustls_crypto_provider(provider).build())
}
