//! A log store's address and credentials, from the flags, the environment and the settings.

use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use logtriage::StoreSettings;
use logtriage::collect::store::{Credentials, check_url};

use crate::args::{Common, QueryArgs};
use crate::{output, settings};

pub struct Access {
    pub url: String,
    pub credentials: Credentials,
    pub ca: Option<Vec<u8>>,
}

/// Those of one store, under logcli's names: `LOKI_ADDR`, `CLICKHOUSE_PASSWORD` and so on.
struct Variables(String);

impl Variables {
    fn text(&self, name: &str) -> Option<String> {
        env::var(format!("{}_{name}", self.0)).ok().filter(|value| !value.is_empty())
    }

    /// The error leaves out the path, as the secret itself may have been put there by mistake.
    fn file(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.text(name).map(fs::read).transpose().with_context(|| format!("cannot read the file in {}_{name}", self.0))
    }

    fn secret(&self, name: &str) -> Result<Option<String>> {
        let in_file = self.file(&format!("{name}_FILE"))?;
        let text = in_file.map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.trim().to_owned());
        Ok(self.text(name).or(text))
    }

    fn credentials(&self) -> Result<Credentials> {
        let mut credentials = Credentials::default();
        credentials.username = self.text("USERNAME").or(self.text("USER"));
        credentials.password = self.secret("PASSWORD")?;
        credentials.bearer_token = self.secret("BEARER_TOKEN")?;
        credentials.api_key = self.secret("API_KEY")?;
        credentials.tenant = self.text("ORG_ID");
        credentials.client_certificate = match (self.file("CLIENT_CERT_PATH")?, self.file("CLIENT_KEY_PATH")?) {
            (None, Some(_)) | (Some(_), None) => bail!("set both {0}_CLIENT_CERT_PATH and {0}_CLIENT_KEY_PATH", self.0),
            (chain, key) => chain.zip(key),
        };
        Ok(credentials)
    }
}

pub fn find(common: &Common, args: &QueryArgs, stored: &StoreSettings) -> Result<Access> {
    let name = args.store.name();
    let variables = Variables(name.to_uppercase());
    let mut credentials = variables.credentials()?;
    let chosen = args.url.clone().or(variables.text("ADDR")).or(variables.text("URL"));
    let (url, file) = match (chosen, &stored.url) {
        (Some(url), _) => (url, None),
        (None, Some((url, file))) => (url.clone(), Some(file)),
        (None, None) => {
            bail!("no address: give --url, set {}_ADDR, or put url under [stores.{name}] in the settings", variables.0)
        }
    };
    check_url(&url)?;
    // Whoever wrote a checked-out repository's settings must not get to choose where credentials go.
    if let Some(file) = file.filter(|file| settings::was_found(common, file) && credentials != Credentials::default()) {
        let file = file.display();
        output::complain(&format!(
            "{url} gets no credentials, as {file} was only found; to trust it, add --config {file}"
        ));
        credentials = Credentials::default();
    }
    let read = |path: &Path| fs::read(path).with_context(|| format!("cannot read {}", path.display()));
    let ca = args.ca_cert.as_deref().map_or_else(|| variables.file("CA_CERT_PATH"), |path| read(path).map(Some))?;
    Ok(Access { url, credentials, ca })
}
