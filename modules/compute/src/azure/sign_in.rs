//! Tokens for Resource Manager.
//!
//! Microsoft's crate knows none of the provider's `ARM_` variables, and has the metadata address compiled in. Nothing is
//! signed here: each way to a token is one request or one command.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use reqwest::{Client, RequestBuilder};
use serde_json::Value;
use tokio::sync::Mutex;

use super::credentials::{Proof, TOKEN_PATH, Way, endpoints, read, way};
use super::errors::TO_TRUST;
use crate::failure::{Backoff, Class, Failure};
use crate::{Caller, Settings};

/// The Azure CLI hands out a cached token until five minutes before its end.
const KEPT_FOR: Duration = Duration::from_secs(240);
const TIMEOUT: Duration = Duration::from_secs(30);

pub struct SignIn {
    /// Resource Manager's base URL, which is also the audience of a token.
    pub manager: String,
    way: Way,
    http: Client,
    token: Mutex<Option<(String, Instant)>>,
    subscription: RefCell<Option<String>>,
}

impl SignIn {
    pub fn new(settings: &Settings) -> Result<Self> {
        let variable = &|name: &str| match settings.caller {
            Caller::DeployHost => std::env::var(name).ok().filter(|it| !it.trim().is_empty()),
            Caller::Control => None,
        };
        let (manager, authority) = endpoints(settings, variable)?;
        let way = way(settings, &authority, variable)?;
        let http = Client::builder().timeout(TIMEOUT);
        let http = match way {
            Way::Identity { .. } => http.no_proxy(),
            Way::Application { .. } | Way::Cli => http,
        };
        let subscription = settings.cloud.clone();
        Ok(Self {
            manager,
            way,
            http: http.build()?,
            token: Mutex::default(),
            subscription: RefCell::new(subscription.or_else(|| variable("ARM_SUBSCRIPTION_ID"))),
        })
    }

    pub async fn subscription(&self) -> Result<String> {
        if self.subscription.borrow().is_none() {
            match &self.way {
                Way::Identity { url, .. } => {
                    let url = url.replace(TOKEN_PATH, "/metadata/instance/compute");
                    let request = self.http.get(url).query(&[("api-version", "2021-02-01")]);
                    let server = ask("the metadata service", request.header("Metadata", "true"));
                    let found = text(&server.await?, "subscriptionId")?;
                    self.subscription.replace(Some(found));
                }
                // The CLI tells its own beside a token.
                Way::Cli => drop(self.token().await?),
                Way::Application { .. } => {}
            }
        }
        (self.subscription.borrow().clone())
            .context("cluster_cloud: set it to the subscription's id, or set ARM_SUBSCRIPTION_ID")
    }

    pub async fn token(&self) -> Result<String> {
        let mut kept = self.token.lock().await;
        if let Some((token, _)) = kept.as_ref().filter(|it| it.1.elapsed() < KEPT_FOR) {
            return Ok(token.clone());
        }
        let token = self.new_token().await?;
        *kept = Some((token.clone(), Instant::now()));
        Ok(token)
    }

    pub async fn forget(&self, refused: &str) {
        self.token.lock().await.take_if(|it| it.0 == refused);
    }

    async fn new_token(&self) -> Result<String> {
        let audience = format!("{}/", self.manager);
        let reply = match &self.way {
            Way::Cli => return self.token_of_cli(&audience).await,
            Way::Identity { url, id } => {
                let request = (self.http.get(url).header("Metadata", "true"))
                    .query(&[("api-version", "2018-02-01"), ("resource", &audience)])
                    .query(&[("client_id", id)]);
                ask("the metadata service", request).await?
            }
            Way::Application { url, id, proof } => {
                let mut form = self.fields(proof).await?;
                form.extend([
                    ("grant_type", "client_credentials".into()),
                    ("client_id", id.clone()),
                    ("scope", format!("{audience}.default")),
                ]);
                ask("Entra ID", self.http.post(url).form(&form)).await?
            }
        };
        text(&reply, "access_token")
    }

    async fn fields(&self, proof: &Proof) -> Result<Vec<(&str, String)>> {
        let assertion = match proof {
            Proof::Secret(secret) => return Ok(vec![("client_secret", secret.clone())]),
            Proof::Assertion(assertion) => assertion.clone(),
            Proof::AssertionFile(path) => read(path)?,
            Proof::GitHub { url, bearer } => {
                let request = (self.http.get(url).bearer_auth(bearer))
                    .query(&[("audience", "api://AzureADTokenExchange")]);
                text(&ask("ARM_OIDC_REQUEST_URL", request).await?, "value")?
            }
        };
        let kind = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
        Ok(vec![
            ("client_assertion_type", kind.into()),
            ("client_assertion", assertion),
        ])
    }

    async fn token_of_cli(&self, audience: &str) -> Result<String> {
        let advice = "run `az login`, or set ARM_TENANT_ID, ARM_CLIENT_ID and ARM_CLIENT_SECRET";
        let mut command = tokio::process::Command::new("az");
        command.args(["account", "get-access-token", "--output", "json"]);
        command.args(["--resource", audience]);
        if let Some(subscription) = &*self.subscription.borrow() {
            command.args(["--subscription", subscription]);
        }
        let done =
            (command.stdin(std::process::Stdio::null()).output().await).with_context(|| {
                format!("Azure has no credentials, and `az` cannot be run; {advice}")
            })?;
        let said = String::from_utf8_lossy(&done.stderr);
        ensure!(done.status.success(), "{}; {advice}", said.trim());
        let reply = serde_json::from_slice(&done.stdout).context("`az` printed no token")?;
        let own = text(&reply, "subscription")?;
        self.subscription.borrow_mut().get_or_insert(own);
        text(&reply, "accessToken")
    }
}

fn text(reply: &Value, name: &str) -> Result<String> {
    let found = reply[name].as_str().map(str::to_owned);
    found.with_context(|| format!("signing in to Azure gave no {name}"))
}

async fn ask(service: &str, request: RequestBuilder) -> Result<Value> {
    let mut backoff = Backoff::default();
    loop {
        let request = request.try_clone().context("cannot sign in to Azure")?;
        match ask_once(service, request).await {
            Ok(reply) => return Ok(reply),
            Err(failure) => backoff.after(failure).await?,
        }
    }
}

async fn ask_once(service: &str, request: RequestBuilder) -> Result<Value, Failure> {
    let lost = |error| Failure::of_transport(service, TO_TRUST, error);
    let reply = request.send().await.map_err(lost)?;
    let (status, headers) = (reply.status(), reply.headers().clone());
    let body: Value =
        serde_json::from_slice(&reply.bytes().await.map_err(lost)?).unwrap_or_default();
    if status.is_success() {
        return Ok(body);
    }
    let said = body["error_description"]
        .as_str()
        .unwrap_or(status.as_str());
    let line = said.lines().next().unwrap_or_default();
    let mut failure =
        Failure::of_reply(status, &headers, format!("{service} gave no token: {line}"));
    // The metadata service answers so while it is updated, and until it has heard of a new identity.
    if matches!(status.as_u16(), 404 | 410) || line.starts_with("Identity not found") {
        failure.class = Class::NotNow;
    }
    Err(failure)
}
