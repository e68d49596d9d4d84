//! Signing in to Keystone, and its catalog.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use chrono::{DateTime, TimeDelta, Utc};
use osauth::common::IdOrName;
use osauth::{AuthType, EndpointFilters, ErrorKind};
use reqwest::{Certificate, Client, RequestBuilder, StatusCode, Url};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::config::Config;
use super::failure::{self, Backoff, Class, Failure};

const TIMEOUT_SECONDS: f32 = 120.0;
/// A wrong address should not take minutes to find out.
const FIRST_PATIENCE: Duration = Duration::from_secs(10);

pub struct Identity {
    pub http: Client,
    pub project: Named,
    pub region: String,
    pub user: Named,
    pub roles: Vec<Named>,
    /// Whether Keystone lets this login make and delete application credentials.
    pub may_delegate: bool,
    /// The cloud's clock less this machine's.
    skew: TimeDelta,
    pub config: Config,
    catalog: Vec<CatalogEntry>,
    token: Mutex<String>,
}

#[derive(Deserialize)]
pub struct Named {
    pub id: String,
    pub name: String,
}

#[derive(Deserialize)]
struct Token {
    project: Option<Named>,
    user: Named,
    #[serde(default)]
    roles: Vec<Named>,
    #[serde(default)]
    application_credential: Value,
    #[serde(rename = "OS-TRUST:trust")]
    trust: Option<Value>,
    issued_at: DateTime<Utc>,
    #[serde(default)]
    catalog: Vec<CatalogEntry>,
}

#[derive(Deserialize)]
struct CatalogEntry {
    #[serde(rename = "type")]
    kind: String,
    endpoints: Vec<Endpoint>,
}

#[derive(Deserialize)]
struct Endpoint {
    interface: String,
    region_id: Option<String>,
    url: String,
}

impl Identity {
    pub async fn sign_in(config: Config) -> Result<Self> {
        let http = client(&config)?;
        let (value, token) = request_token(&http, &config, Backoff::within(FIRST_PATIENCE)).await?;
        let project = token.project.with_context(|| {
            format!(
                "there is no project in {}; add project_name or project_id",
                config.origin
            )
        })?;
        let compute = token.catalog.iter().filter(|it| it.kind == "compute");
        let regions = BTreeSet::from_iter(
            compute
                .flat_map(|it| &it.endpoints)
                .filter_map(|it| it.region_id.clone()),
        );
        let region = match config.get(&["region_name"]) {
            Some(given) if regions.contains(given) => given.to_owned(),
            None if regions.len() <= 1 => regions.first().cloned().unwrap_or_default(),
            _ => bail!(
                "set cluster_region to one of the cloud's regions: {}",
                Vec::from_iter(regions).join(", ")
            ),
        };
        // A token that was given is as old as it likes.
        let skew = (config.get(&["token"]).is_none()).then(|| token.issued_at - Utc::now());
        Ok(Self {
            http,
            project,
            region,
            user: token.user,
            roles: token.roles,
            may_delegate: token.application_credential["restricted"] != true
                && token.trust.is_none(),
            skew: skew.unwrap_or_default(),
            config,
            catalog: token.catalog,
            token: Mutex::new(value),
        })
    }

    /// The same whichever entry or credential leads there.
    pub fn location(&self) -> Result<String> {
        let (url, Named { id, name }) = (tokens_url(&self.config)?, &self.project);
        Ok(format!(
            "cloud {}, region {}, project {name} ({id})",
            url.host_str().unwrap_or_default(),
            self.region
        ))
    }

    /// Where the user signed in, which catalogs do not always list.
    pub fn keystone(&self) -> Result<String> {
        Ok(tokens_url(&self.config)?
            .as_str()
            .trim_end_matches("/auth/tokens")
            .to_owned())
    }

    /// Those of the names under which the catalog lists a service.
    pub fn listed<'a>(&self, kinds: &[&'a str]) -> Vec<&'a str> {
        let is_listed = |kind: &&str| self.catalog.iter().any(|it| it.kind == *kind);
        kinds.iter().copied().filter(is_listed).collect()
    }

    pub fn now(&self) -> DateTime<Utc> {
        Utc::now() + self.skew
    }

    pub async fn token(&self) -> String {
        self.token.lock().await.clone()
    }

    /// Of many requests that find the same token expired, one signs in again.
    pub async fn renew(&self, refused: &str) -> Result<()> {
        let mut token = self.token.lock().await;
        if *token == refused {
            *token = request_token(&self.http, &self.config, Backoff::default())
                .await?
                .0;
        }
        Ok(())
    }

    /// `kinds` are the names under which catalogs list the service.
    pub fn endpoint(&self, kinds: &[&str]) -> Result<String> {
        let interface = self
            .config
            .get(&["interface", "endpoint_type"])
            .unwrap_or("public")
            .trim_end_matches("URL");
        let of_kind = |kind: &&str| {
            let entries = self.catalog.iter().filter(|it| it.kind == *kind);
            let is_meant = |endpoint: &&Endpoint| {
                endpoint.interface == interface
                    && endpoint
                        .region_id
                        .as_ref()
                        .is_none_or(|it| *it == self.region)
            };
            let listed = entries
                .flat_map(|it| &it.endpoints)
                .find(is_meant)
                .map(|it| &*it.url);
            self.config
                .get(&[&format!("{}_endpoint_override", kind.replace('-', "_"))])
                .or(listed)
        };
        let url = kinds.iter().find_map(of_kind).with_context(|| {
            format!("the cloud has no {interface} endpoint for {} in {}; check `interface` and the region", kinds[0], self.region)
        })?;
        Ok(url.trim_end_matches('/').to_owned())
    }
}

fn client(config: &Config) -> Result<Client> {
    let timeout = config.get(&["api_timeout"]).and_then(|it| it.parse().ok());
    let timeout = Duration::try_from_secs_f32(timeout.unwrap_or(TIMEOUT_SECONDS))
        .context("api_timeout must be a number of seconds")?;
    let is_unchecked =
        config.flag("verify") == Some(false) || config.flag("insecure") == Some(true);
    let mut builder = Client::builder()
        .user_agent(concat!("muster/", env!("CARGO_PKG_VERSION")))
        .timeout(timeout)
        .connect_timeout(Duration::from_secs(15))
        // Less than servers keep an idle connection, so that a write never meets one that is closing.
        .pool_idle_timeout(Duration::from_secs(2))
        // The token must go nowhere else.
        .redirect(reqwest::redirect::Policy::none())
        .danger_accept_invalid_certs(is_unchecked);
    for certificate in Certificate::from_pem_bundle(&config.file("cacert")?.unwrap_or_default())
        .context("cacert is not PEM")?
    {
        builder = builder.add_root_certificate(certificate);
    }
    if let Some(certificate) = config.file("cert")? {
        let both = [certificate, config.file("key")?.unwrap_or_default()].join(&b'\n');
        builder = builder
            .identity(reqwest::Identity::from_pem(&both).context("cert and key are not PEM")?);
    }
    Ok(builder.build()?)
}

fn tokens_url(config: &Config) -> Result<Url> {
    let given = config.need("auth_url")?.trim().trim_end_matches('/');
    let root = given.trim_end_matches("/v3").trim_end_matches("/v2.0");
    let url = Url::parse(&format!("{root}/v3/auth/tokens"))
        .ok()
        .filter(Url::has_host);
    url.with_context(|| {
        format!(
            "the auth_url in {} is no URL; write it as https://HOST:PORT",
            config.origin
        )
    })
}

async fn request_token(
    http: &Client,
    config: &Config,
    mut backoff: Backoff,
) -> Result<(String, Token)> {
    #[derive(Deserialize)]
    struct Reply {
        token: Token,
    }
    let (url, body) = (tokens_url(config)?, credentials(config)?);
    let attempt = async || {
        let request = match (config.get(&["token"]), body["auth"].get("scope")) {
            // Such a token has its scope, and may be of a kind that cannot be exchanged.
            (Some(token), None) if body["auth"]["identity"]["methods"][0] == "token" => http
                .get(url.clone())
                .header("x-auth-token", token)
                .header("x-subject-token", token),
            _ => http.post(url.clone()).json(&body),
        };
        let transport = |error| failure::of_transport("Keystone", error);
        let response = failure::check("Keystone", request.send().await.map_err(transport)?).await?;
        let value = response
            .headers()
            .get("x-subject-token")
            .and_then(|it| it.to_str().ok());
        let value = value
            .ok_or(Failure::new(
                Class::Final,
                "the reply has no token; check auth_url",
            ))?
            .to_owned();
        Ok((
            value,
            response.json::<Reply>().await.map_err(transport)?.token,
        ))
    };
    loop {
        match attempt().await {
            Ok(signed_in) => return Ok(signed_in),
            Err(failure) => backoff
                .after(failure)
                .await
                .map_err(|it| anyhow::anyhow!("cannot sign in with {}: {it}", config.origin))?,
        }
    }
}

/// Whether Keystone answered, and does not know the secret or no longer has the credential. It goes by the
/// words, since the error may be the one that control printed.
pub fn is_refused_sign_in(error: &anyhow::Error) -> bool {
    let words = format!("{error:#}");
    let has = |status| words.contains(&format!("Keystone answered {status}"));
    has(StatusCode::UNAUTHORIZED) || has(StatusCode::NOT_FOUND)
}

fn credentials(config: &Config) -> Result<Value> {
    let pick = |ids: &[&str], names: &[&str]| {
        (config.get(ids).map(IdOrName::from_id)).or(config.get(names).map(IdOrName::from_name))
    };
    let in_domain = |whose: &str, names: &[&str], ids: &[&str]| {
        let mut named = json!(pick(ids, names)?);
        if named.get("name").is_some() {
            let own = pick(
                &[&format!("{whose}_domain_id")],
                &[&format!("{whose}_domain_name")],
            );
            let shared = pick(
                &["domain_id", "default_domain_id", "default_domain"],
                &["domain_name", "default_domain_name"],
            );
            named["domain"] = json!(own.or(shared).unwrap_or(IdOrName::from_id("default")));
        }
        Some(named)
    };
    let user = || {
        in_domain("user", &["username"], &["user_id"])
            .with_context(|| format!("there is no username in {}; add it", config.origin))
    };
    let implied = match () {
        _ if config.get(&["application_credential_secret"]).is_some() => "applicationcredential",
        _ if config.get(&["token"]).is_some() => "token",
        _ => "password",
    };
    let (method, proof) = match config
        .get(&["auth_type"])
        .unwrap_or(implied)
        .trim_start_matches("v3")
    {
        "password" => {
            let mut user = user()?;
            user["password"] = config.need("password")?.into();
            ("password", json!({"user": user}))
        }
        "token" => ("token", json!({"id": config.need("token")?})),
        "applicationcredential" => {
            let secret = config.need("application_credential_secret")?;
            let proof = match config.get(&["application_credential_id"]) {
                Some(id) => json!({"id": id, "secret": secret}),
                None => {
                    json!({"name": config.need("application_credential_name")?, "user": user()?, "secret": secret})
                }
            };
            ("application_credential", proof)
        }
        other => bail!(
            "Muster cannot sign in by {other}; use an application credential, or the token that `openstack token issue` prints"
        ),
    };
    let mut body = json!({"auth": {"identity": {"methods": [method], method: proof}}});
    let project = in_domain(
        "project",
        &["project_name", "tenant_name"],
        &["project_id", "tenant_id"],
    );
    if let Some(project) = project.filter(|_| method != "application_credential") {
        body["auth"]["scope"] = json!({"project": project});
    }
    Ok(body)
}

/// Lets an osauth session use this sign-in. Its own cannot tell the project, or renew a token that was refused.
pub struct ForSession(pub Arc<Identity>, pub String);

impl fmt::Debug for ForSession {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.1)
    }
}

#[async_trait]
impl AuthType for ForSession {
    async fn authenticate(
        &self,
        _: &Client,
        request: RequestBuilder,
    ) -> Result<RequestBuilder, osauth::Error> {
        Ok(request.header("x-auth-token", self.0.token().await))
    }

    async fn get_endpoint(
        &self,
        _: &Client,
        _: &str,
        _: &EndpointFilters,
    ) -> Result<Url, osauth::Error> {
        Url::parse(&self.1)
            .map_err(|error| osauth::Error::new(ErrorKind::InvalidResponse, error.to_string()))
    }

    async fn refresh(&self, _: &Client) -> Result<(), osauth::Error> {
        Ok(())
    }
}
