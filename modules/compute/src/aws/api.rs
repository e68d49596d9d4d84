//! Signs a request, sends it, and sends it again for as long as that may help.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqsign_aws_v4::{Credential, PayloadChecksumMode, PayloadHash, RequestSigner};
use reqsign_core::{Context, SignRequest, SigningCredential};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::sync::Mutex;

use super::endpoints::Service;
use super::keys;
use super::pace::Pace;
use super::refusal::Refusal;
use super::replies::Page;
use crate::failure::{Backoff, Class, Failure};
use crate::{Caller, Settings, signing};

/// How long a change of control's role or policy may take to reach EC2.
const IAM_DELAY: Duration = Duration::from_secs(30);
/// A plan can do without quotas.
const QUOTA_PATIENCE: Duration = Duration::from_secs(10);
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// A request to EC2. It has no `Debug`, since user data holds a host key.
#[derive(Clone)]
pub struct Query {
    action: &'static str,
    body: String,
    filters: usize,
}

impl Query {
    pub fn new(action: &'static str) -> Self {
        Self {
            action,
            body: format!("Action={action}&Version=2016-11-15"),
            filters: 0,
        }
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        let value = value.to_string();
        self.body += &format!("&{name}={}", utf8_percent_encode(&value, ESCAPED));
        self
    }

    pub fn with_tags(self, list: &str, tags: &BTreeMap<String, String>) -> Self {
        (1..).zip(tags).fold(self, |query, (n, (key, value))| {
            query
                .with(&format!("{list}.{n}.Key"), key)
                .with(&format!("{list}.{n}.Value"), value)
        })
    }

    /// EC2 acts once on all requests that have one token.
    pub fn with_new_token(self) -> Self {
        self.with("ClientToken", format!("{:032x}", fastrand::u128(..)))
    }

    /// It matches that value alone: EC2 would take `*` and `?` for wildcards.
    pub fn only(mut self, filter: &str, value: &str) -> Self {
        self.filters += 1;
        let n = self.filters;
        let value = value.replace('\\', r"\\");
        let value = value.replace('*', r"\*").replace('?', r"\?");
        self.with(&format!("Filter.{n}.Name"), filter)
            .with(&format!("Filter.{n}.Value.1"), value)
    }
}

pub struct Api {
    settings: Settings,
    http: reqwest::Client,
    context: Context,
    keys: Mutex<Option<Credential>>,
    pace: RefCell<Pace>,
}

impl Api {
    pub fn new(settings: Settings) -> Result<Self> {
        let client = || {
            reqwest::Client::builder()
                .user_agent(concat!("muster/", env!("CARGO_PKG_VERSION")))
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(Duration::from_secs(10))
                .timeout(Duration::from_secs(60))
        };
        let (http, context) = match settings.caller {
            Caller::Control => {
                let metadata = client().no_proxy().timeout(Duration::from_secs(5));
                (client().build()?, signing::of_control(metadata.build()?))
            }
            Caller::DeployHost => {
                let trusting = authorities()?
                    .into_iter()
                    .fold(client(), reqwest::ClientBuilder::add_root_certificate);
                let http = trusting.build()?;
                (http.clone(), signing::of_deploy_host(http))
            }
        };
        Ok(Self {
            settings,
            http,
            context,
            keys: Mutex::default(),
            pace: RefCell::default(),
        })
    }

    pub async fn ask<T: DeserializeOwned>(&self, query: &Query) -> Result<T, Refusal> {
        let read = |text: &str| Ok(quick_xml::de::from_str(text)?);
        self.insist(Service::Ec2, query, read).await
    }

    pub async fn tell(&self, query: &Query) -> Result<(), Refusal> {
        self.ask::<IgnoredAny>(query).await.map(drop)
    }

    /// Any page may be short or empty, and still have a next one.
    pub async fn list<P: Page>(&self, query: Query) -> Result<Vec<P::Item>, Refusal> {
        let query = query.with("MaxResults", P::LONGEST);
        let (mut all, mut next) = (Vec::new(), query.clone());
        loop {
            let (items, token) = self.ask::<P>(&next).await?.parts();
            all.extend(items);
            match token.filter(|it| !it.is_empty()) {
                Some(token) => next = query.clone().with("NextToken", token),
                None => return Ok(all),
            }
        }
    }

    pub async fn ask_quotas<T: DeserializeOwned>(
        &self,
        action: &'static str,
        body: Value,
    ) -> Result<T, Refusal> {
        let query = Query {
            body: body.to_string(),
            ..Query::new(action)
        };
        let read = |text: &str| Ok(serde_json::from_str(text)?);
        self.insist(Service::Quotas, &query, read).await
    }

    async fn insist<T>(
        &self,
        service: Service,
        query: &Query,
        read: impl Fn(&str) -> Result<T>,
    ) -> Result<T, Refusal> {
        let (mut backoff, mut for_iam) = (None, None);
        loop {
            let wait = self.pace.borrow_mut().turn(query.action, Instant::now());
            tokio::time::sleep(wait).await;
            let outcome = self.send(service, query).await.and_then(|text| {
                read(&text).map_err(|error| {
                    let message = format!("cannot read the reply to {}: {error}", query.action);
                    Failure::new(Class::Unsure, message).into()
                })
            });
            let Refusal { code, failure } = match outcome {
                Ok(reply) => return Ok(reply),
                Err(refusal) => refusal,
            };
            // The clocks start at the first failure, since a turn may have been minutes away.
            let outcome = match (failure.class, self.settings.caller) {
                (Class::Unauthorised, Caller::Control) => {
                    let backoff = for_iam.get_or_insert_with(|| Backoff::within(IAM_DELAY));
                    let passing = Failure::new(Class::NotNow, &failure.message);
                    backoff.after(passing).await.map_err(|_| failure)
                }
                _ => {
                    let new = || match service {
                        Service::Ec2 => Backoff::default(),
                        Service::Quotas => Backoff::within(QUOTA_PATIENCE),
                    };
                    backoff.get_or_insert_with(new).after(failure).await
                }
            };
            outcome.map_err(|failure| Refusal { code, failure })?;
        }
    }

    async fn send(&self, service: Service, query: &Query) -> Result<String, Refusal> {
        let keys = self.keys().await?;
        let request = self.signed(service, query, &keys).await.map_err(|error| {
            let message = format!("cannot make a request to {}: {error:#}", service.title());
            Failure::new(Class::Final, message)
        })?;
        let to_trust = match self.settings.caller {
            Caller::DeployHost => "AWS_CA_BUNDLE",
            Caller::Control => "one of control's own authorities",
        };
        let lost = |error| Failure::of_transport(service.title(), to_trust, error);
        let reply = self.http.execute(request).await.map_err(lost)?;
        let (status, headers) = (reply.status(), reply.headers().clone());
        let text = reply.text().await.map_err(lost)?;
        if status.is_success() {
            return Ok(text);
        }
        let refusal = Refusal::of_reply(query.action, status, &headers, &text);
        if refusal.failure.class == Class::Unauthorised {
            // They may be those of a role that has been made anew.
            let mut kept = self.keys.lock().await;
            kept.take_if(|it| it.access_key_id == keys.access_key_id);
            return Err(refusal.advising(match self.settings.caller {
                Caller::Control => "run provision.yml, which brings control's role up to date",
                Caller::DeployHost => "sign in again with `aws configure` or `aws sso login`, or ask for that permission",
            }));
        }
        Err(refusal)
    }

    async fn keys(&self) -> Result<Credential, Failure> {
        let mut kept = self.keys.lock().await;
        if let Some(keys) = kept.as_ref().filter(|it| it.is_valid()) {
            return Ok(keys.clone());
        }
        let found = keys::find(&self.settings, &self.context).await?;
        Ok(kept.insert(found).clone())
    }

    async fn signed(
        &self,
        service: Service,
        query: &Query,
        keys: &Credential,
    ) -> Result<reqwest::Request> {
        let url = service.url(&self.settings, &self.context).await;
        let request = http::Request::post(&url).extension(PayloadHash::new(format!(
            "{:x}",
            Sha256::digest(&query.body)
        ))?);
        let request = match service {
            Service::Ec2 => request.header("content-type", "application/x-www-form-urlencoded"),
            Service::Quotas => request
                .header("content-type", "application/x-amz-json-1.1")
                .header(
                    "x-amz-target",
                    format!("ServiceQuotasV20190624.{}", query.action),
                ),
        };
        let (mut head, body) = request.body(query.body.clone()).context(url)?.into_parts();
        RequestSigner::new(service.name(), &self.settings.region)
            .with_payload_checksum_mode(PayloadChecksumMode::NoHeader)
            .sign_request(&self.context, &mut head, Some(keys), None)
            .await?;
        Ok(http::Request::from_parts(head, body).try_into()?)
    }
}

fn authorities() -> Result<Vec<reqwest::Certificate>> {
    let Some(path) = std::env::var_os("AWS_CA_BUNDLE").filter(|it| !it.is_empty()) else {
        return Ok(Vec::new());
    };
    let read = || {
        anyhow::Ok(reqwest::Certificate::from_pem_bundle(&std::fs::read(
            &path,
        )?)?)
    };
    read().with_context(|| format!("AWS_CA_BUNDLE: cannot read {}", path.display()))
}
