//! Access tokens. reqsign's own chain would end at the metadata service, and lacks the provider's variables.

use std::path::PathBuf;
use std::time::Duration;

use reqsign_core::time::Timestamp;
use reqsign_core::{Context, Error, GrantCredential, ProvideCredential};
use reqsign_google::{
    AuthorizedUserCredentialProvider, Credential, ServiceAccountImpersonationGrant,
    ServiceAccountImpersonationGranter, ServiceAccountTokenCredentialProvider,
    StaticCredentialProvider, Token, VmMetadataCredentialProvider,
};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::failure::{Class, Failure};
use crate::{Caller, Endpoints, Settings, signing};

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const METADATA: &str = "169.254.169.254";
/// In the order in which OpenTofu's provider reads them. Each holds a file's name or its text.
const KEY_VARIABLES: [&str; 4] = [
    "GOOGLE_CREDENTIALS",
    "GOOGLE_CLOUD_KEYFILE_JSON",
    "GCLOUD_KEYFILE_JSON",
    "GOOGLE_APPLICATION_CREDENTIALS",
];
const WAY_IN: &str =
    "run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS";
const MARGIN: Duration = Duration::from_secs(60);

type Found = reqsign_core::Result<Option<Credential>>;

pub struct Tokens {
    caller: Caller,
    endpoints: Endpoints,
    shell: Context,
    /// It uses no proxy.
    metadata: Context,
    token: Mutex<Option<Token>>,
}

impl Tokens {
    pub fn new(settings: &Settings, http: reqwest::Client, direct: reqwest::Client) -> Self {
        Self {
            caller: settings.caller,
            endpoints: settings.endpoints.clone(),
            shell: signing::of_deploy_host(http),
            metadata: signing::of_control(direct),
            token: Mutex::default(),
        }
    }

    pub async fn current(&self) -> Result<String, Failure> {
        let mut kept = self.token.lock().await;
        let lasts =
            |it: &Token| (it.expires_at()).is_none_or(|end| end > Timestamp::now() + MARGIN);
        let token = match kept.take().filter(lasts) {
            Some(token) => token,
            None => self.fetch().await?,
        };
        Ok(kept.insert(token).access_token().to_owned())
    }

    pub async fn forget(&self) {
        *self.token.lock().await = None;
    }

    async fn fetch(&self) -> Result<Token, Failure> {
        let (found, class, way_out) = match self.caller {
            Caller::Control => {
                let url = self.endpoints.metadata.as_deref().unwrap_or(METADATA);
                let found = self.of_server(url.trim_start_matches("http://")).await;
                // reqsign reports a busy metadata service as one that has no token.
                let way_out = "provision.yml gives control its service account";
                (found, Class::NotNow, way_out)
            }
            Caller::DeployHost => (self.of_admin().await, Class::Final, WAY_IN),
        };
        let (class, cause) = match found.map(|it| it?.token().cloned()) {
            Ok(Some(token)) => return Ok(token),
            Ok(None) => (class, "there are no credentials".to_owned()),
            Err(error) if error.is_retryable() => (Class::NotNow, error.to_string()),
            Err(error) => (class, error.to_string()),
        };
        let message = format!("cannot sign in to Google Cloud: {cause}; {way_out}");
        Err(Failure::new(class, message))
    }

    async fn of_server(&self, host: &str) -> Found {
        let provider = VmMetadataCredentialProvider::new().with_endpoint(host);
        (provider
            .with_scope(SCOPE)
            .provide_credential(&self.metadata))
        .await
    }

    async fn of_admin(&self) -> Found {
        let own = self.of_shell().await?;
        match (&own, self.variable("GOOGLE_IMPERSONATE_SERVICE_ACCOUNT")) {
            (Some(own), Some(account)) => {
                let grant = ServiceAccountImpersonationGrant::new(account, [SCOPE]);
                let granter = ServiceAccountImpersonationGranter::new(grant);
                (granter.grant_credential(&self.shell, own, None).await).map(Some)
            }
            _ => Ok(own),
        }
    }

    async fn of_shell(&self) -> Found {
        if let Some(given) = self.variable("GOOGLE_OAUTH_ACCESS_TOKEN") {
            let token = std::fs::read_to_string(self.expand(&given)).unwrap_or(given);
            return Ok(Some(Credential::with_token(Token::new(token.trim(), None))));
        }
        for name in KEY_VARIABLES {
            let key = match self.variable(name) {
                None => continue,
                Some(text) if text.trim_start().starts_with('{') => text,
                Some(path) => std::fs::read_to_string(self.expand(&path)).map_err(|error| {
                    Error::config_invalid(format!("cannot read the file in {name} ({error})"))
                })?,
            };
            return self.of_key(&key).await;
        }
        let login = self.expand("~/.config/gcloud/application_default_credentials.json");
        match (
            std::fs::read_to_string(login),
            self.variable("GCE_METADATA_HOST"),
        ) {
            (Ok(key), _) => self.of_key(&key).await,
            (_, Some(host)) => self.of_server(&host).await,
            _ => Ok(None),
        }
    }

    async fn of_key(&self, key: &str) -> Found {
        // serde's own message may quote a secret.
        let unreadable = |_| Error::config_invalid("the credentials are not Google's JSON");
        let fields: Value = serde_json::from_str(key).map_err(unreadable)?;
        let uri = (self.endpoints.sign_in.as_ref())
            .map(|it| format!("{it}/token"))
            .or(fields["token_uri"].as_str().map(str::to_owned))
            .unwrap_or("https://oauth2.googleapis.com/token".into());
        let file = StaticCredentialProvider::new(key).with_scope(SCOPE);
        match fields["type"].as_str() {
            Some("service_account") => {
                let provider = ServiceAccountTokenCredentialProvider::from_provider(file);
                let provider = provider.with_scope(SCOPE).with_token_uri(uri)?;
                provider.provide_credential(&self.shell).await
            }
            Some("authorized_user") => {
                let user = serde_json::from_value(fields).map_err(unreadable)?;
                let provider = AuthorizedUserCredentialProvider::new(user).with_token_uri(uri)?;
                provider.provide_credential(&self.shell).await
            }
            _ => file.provide_credential(&self.shell).await,
        }
    }

    fn variable(&self, name: &str) -> Option<String> {
        self.shell.env_var(name).filter(|it| !it.is_empty())
    }

    fn expand(&self, path: &str) -> PathBuf {
        let expanded = self.shell.expand_home_dir(path);
        expanded.unwrap_or(path.into()).into()
    }
}
