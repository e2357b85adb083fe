//! What the command above says about the output below it.

use super::Output;
use crate::cluster::{Form, Listing, Scope};
use crate::logs::command::{Command, is_name};
use crate::model::object::known_kind;
use crate::model::{Location, ObjectRef};

/// Custom kinds whose spelling cannot be worked out from a lower-case plural.
const CUSTOM_KINDS: &[(&str, &str)] = &[
    ("Application", "app"),
    ("CertificateRequest", "cr"),
    ("CertificateSigningRequest", "csr"),
    ("ClusterIssuer", ""),
    ("ClusterOperator", "co"),
    ("ClusterSecretStore", "css"),
    ("ComponentStatus", "cs"),
    ("ExternalSecret", "es"),
    ("GRPCRoute", ""),
    ("Gateway", "gtw"),
    ("GatewayClass", "gc"),
    ("HTTPRoute", ""),
    ("GitRepository", "gitrepo"),
    ("HelmChart", "hc"),
    ("HelmRelease", "hr"),
    ("HelmRepository", "helmrepo"),
    ("Kustomization", "ks"),
    ("NodeClaim", ""),
    ("NodePool", ""),
    ("OCIRepository", "ocirepo"),
    ("ScaledObject", "so"),
    ("SealedSecret", ""),
    ("SecretStore", "ss"),
    ("TCPRoute", ""),
    ("TLSRoute", ""),
    ("UDPRoute", ""),
    ("VolumeAttachment", ""),
    ("VolumeSnapshot", ""),
];

/// The kind that kubectl means by `deploy`, `widgets.example.com` or `Widget`.
pub(super) fn kind_named(spelling: &str) -> Option<String> {
    let word = spelling.split('.').next().filter(|word| word.bytes().all(|byte| byte.is_ascii_alphanumeric()))?;
    let singular = match word.strip_suffix("ies") {
        Some(stem) => format!("{stem}y"),
        None if word.ends_with("sses") || word.ends_with("uses") => word.strip_suffix("es")?.to_owned(),
        None if word.ends_with("ss") || word.ends_with("us") => word.to_owned(),
        None => word.strip_suffix('s').unwrap_or(word).to_owned(),
    };
    let custom = CUSTOM_KINDS.iter().find(|(kind, short)| kind.eq_ignore_ascii_case(&singular) || *short == word);
    if let Some(kind) = known_kind(word).or(custom.filter(|_| !word.is_empty()).map(|(kind, _)| *kind)) {
        return Some(kind.to_owned());
    }
    let spelled = if word.starts_with(|c: char| c.is_ascii_uppercase()) { word } else { &singular };
    let (first, rest) = spelled.split_at_checked(1).filter(|_| word != "all")?;
    Some(first.to_ascii_uppercase() + rest)
}

#[derive(Clone, Debug, Default)]
pub(super) struct Context {
    pub has_command: bool,
    pub namespace: Option<String>,
    /// The only kind asked for.
    pub kind: Option<String>,
    /// The only object asked for.
    pub name: Option<String>,
    pub release: Option<String>,
    /// What the command lists, if it lists all of it.
    pub scope: Option<Scope>,
}

impl Context {
    pub fn new(command: Option<&Command>) -> Self {
        const FILTERS: &[&str] = &["-l", "--selector", "--field-selector", "-f", "--filename", "-k", "-w", "--watch"];
        // `cat pods.txt` says no more about its output than a file does.
        let Some(command) = command.filter(|command| command.tool != "cat" || command.piped) else {
            return Self::default();
        };
        let origin = command.origin();
        let mut context =
            Self { has_command: true, namespace: origin.namespace, release: origin.release, ..Self::default() };
        let words: Vec<&str> = command.words.iter().map(String::as_str).collect();
        let (target, names) = match (command.flag(&["--for"]), &words[..]) {
            (Some(target), ["events", ..]) => (target, &[][..]),
            (_, ["get", "sources", "git", names @ ..]) => ("gitrepo", names),
            (_, ["get", "sources", ..]) => return context,
            (_, ["get" | "describe" | "edit" | "status", target, names @ ..]) if command.tool != "helm" => {
                (*target, names)
            }
            _ => return context,
        };
        let (kind, name) = match (target.split_once('/'), names) {
            (Some((kind, name)), []) => (Some(kind), Some(name)),
            (Some(_), _) => (None, None),
            (None, [name]) => (Some(target), Some(*name)),
            (None, _) => (Some(target), None),
        };
        context.kind = kind.filter(|kind| !kind.contains(',')).and_then(kind_named);
        context.name = name.filter(|name| is_name(name)).map(str::to_owned);
        let filtered = !names.is_empty() || target.contains('/') || command.piped || command.has_flag(FILTERS);
        // `kubectl get pods -l$SELECTOR` is one word to the command parser.
        let filtered = filtered || command.flags.iter().any(|(flag, _)| flag.starts_with("-l"));
        if command.tool == "kubectl" && !filtered {
            context.scope = Some(match &context.namespace {
                _ if command.has_flag(&["-A", "--all-namespaces"]) => Scope::Everywhere,
                Some(namespace) => Scope::Namespace(namespace.clone()),
                None if command.has_flag(&["-n", "--namespace"]) => return context,
                None => Scope::Unnamed,
            });
        }
        context
    }

    /// The one object that the command names.
    pub fn object(&self) -> Option<ObjectRef> {
        let kind = self.kind.as_deref().filter(|kind| *kind != "Event")?;
        Some(ObjectRef::new(kind, self.namespace.as_deref(), self.name.as_deref()?))
    }

    /// Takes in `No resources found in shop namespace.`
    pub fn note_empty_list(self, text: &str, at: Location, out: &mut dyn Output) {
        let named = text.strip_prefix("No resources found in ").and_then(|rest| rest.strip_suffix(" namespace."));
        if let (Some(kind), Some(scope)) = (&self.kind, self.scope) {
            let scope = named.map_or(scope, |name| Scope::Namespace(name.to_owned()));
            out.inventory().add_listing(Listing::new(kind, Some(scope), Form::Complete, at.source));
        }
    }
}
