//! Requests, pages and operations.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use reqwest::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::Semaphore;

use super::errors::{self, OperationErrors};
use super::path_of;
use super::sign_in::Tokens;
use crate::failure::{Backoff, Class, Failure};
use crate::{Caller, Settings};

const ENDPOINT: &str = "https://compute.googleapis.com";
const CONNECT_TIME: Duration = Duration::from_secs(10);
const REPLY_TIME: Duration = Duration::from_secs(45);
/// Google answers a wait after two minutes at the latest.
const WAIT_TIME: Duration = Duration::from_secs(150);
const LONGEST_OPERATION: Duration = Duration::from_secs(3600);
/// Google limits a project's operations in a region, and each of ours holds a connection.
const OPERATIONS_AT_ONCE: usize = 200;

pub type Query<'a> = &'a [(&'a str, &'a str)];

#[derive(Clone)]
pub struct Api {
    http: reqwest::Client,
    base: String,
    caller: Caller,
    tokens: Rc<Tokens>,
    operations: Rc<Semaphore>,
    patience: Option<Duration>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<T> {
    #[serde(default = "Vec::new")]
    items: Vec<T>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Operation {
    self_link: String,
    status: String,
    http_error_status_code: Option<u16>,
    error: Option<OperationErrors>,
}

impl Api {
    pub fn new(settings: &Settings) -> Result<Self> {
        let http = || {
            reqwest::Client::builder()
                .user_agent("muster")
                .connect_timeout(CONNECT_TIME)
                .timeout(REPLY_TIME)
        };
        let endpoint = settings.endpoints.compute.as_deref().unwrap_or(ENDPOINT);
        let client = http().build()?;
        Ok(Self {
            tokens: Tokens::new(settings, client.clone(), http().no_proxy().build()?).into(),
            http: client,
            base: format!("{endpoint}/compute/v1"),
            caller: settings.caller,
            operations: Semaphore::new(OPERATIONS_AT_ONCE).into(),
            patience: None,
        })
    }

    pub fn with_patience(&self, patience: Duration) -> Self {
        Self {
            patience: Some(patience),
            ..self.clone()
        }
    }

    pub fn backoff(&self) -> Backoff {
        self.patience.map_or_else(Backoff::default, Backoff::within)
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        Ok(self.send(Method::GET, path, &[], None).await?)
    }

    pub async fn find<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        match self.get(path).await {
            Err(error) if Failure::is(&error, Class::NotFound) => Ok(None),
            found => found.map(Some),
        }
    }

    pub async fn list<T: DeserializeOwned>(&self, path: &str, filter: &str) -> Result<Vec<T>> {
        let (mut items, mut token) = (Vec::new(), None::<String>);
        loop {
            let mut query = vec![("filter", filter)];
            query.extend(token.as_deref().map(|it| ("pageToken", it)));
            let page: Page<T> = self.send(Method::GET, path, &query, None).await?;
            items.extend(page.items);
            token = page.next_page_token.filter(|it| !it.is_empty());
            if token.is_none() {
                return Ok(items);
            }
        }
    }

    pub async fn post(&self, path: &str, query: Query<'_>, body: Option<&Value>) -> Result<()> {
        self.change(Method::POST, path, query, body).await
    }

    pub async fn delete(&self, path: &str) -> Result<()> {
        match self.change(Method::DELETE, path, &[], None).await {
            Err(error) if Failure::is(&error, Class::NotFound) => Ok(()),
            outcome => outcome,
        }
    }

    /// A request that is sent again keeps its id, and so gets the same operation. An operation that has failed would
    /// only be reported again under that id, so another attempt gets a new one.
    async fn change(
        &self,
        method: Method,
        path: &str,
        query: Query<'_>,
        body: Option<&Value>,
    ) -> Result<()> {
        let _turn = self.operations.acquire().await?;
        let mut backoff = self.backoff();
        loop {
            let id = request_id();
            let query = [query, &[("requestId", &*id)]].concat();
            let started = self.send(method.clone(), path, &query, body).await?;
            let done = self.finish(started).await?;
            match done.error {
                Some(errors) => {
                    let failure = errors::of_operation(done.http_error_status_code, errors);
                    backoff.after(failure).await?
                }
                None => return Ok(()),
            }
        }
    }

    async fn finish(&self, mut operation: Operation) -> Result<Operation, Failure> {
        let path = path_of(&operation.self_link).to_owned();
        let unsure = |cause: &str| {
            let message = format!("the outcome of {path} is not known: {cause}");
            Failure::new(Class::Unsure, message)
        };
        let (wait, started) = (format!("{path}/wait"), Instant::now());
        while operation.status != "DONE" {
            if started.elapsed() > LONGEST_OPERATION {
                return Err(unsure("it has run for an hour"));
            }
            // A busy server answers a wait at once.
            let earliest = tokio::time::Instant::now() + Duration::from_secs(2);
            let reply = self.send(Method::POST, &wait, &[], None).await;
            operation = reply.map_err(|failure| unsure(&failure.message))?;
            if operation.status != "DONE" {
                tokio::time::sleep_until(earliest).await;
            }
        }
        Ok(operation)
    }

    async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        query: Query<'_>,
        body: Option<&Value>,
    ) -> Result<T, Failure> {
        let (mut backoff, mut has_renewed) = (self.backoff(), false);
        loop {
            let failure = match self.send_once(method.clone(), path, query, body).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            if failure.class == Class::Unauthorised && !has_renewed {
                has_renewed = true;
                self.tokens.forget().await;
            } else {
                backoff.after(failure).await?;
            }
        }
    }

    async fn send_once<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        query: Query<'_>,
        body: Option<&Value>,
    ) -> Result<T, Failure> {
        let is_post = method == Method::POST;
        let mut request = (self.http.request(method, format!("{}/{path}", self.base)))
            .query(query)
            .bearer_auth(self.tokens.current().await?);
        if is_post && path.contains("/operations/") {
            request = request.timeout(WAIT_TIME);
        }
        request = match body {
            Some(body) => request.json(body),
            // Google's front end refuses a POST without a length.
            None if is_post => request.header("content-length", 0),
            None => request,
        };
        let lost = |error| Failure::of_transport("Compute Engine", "SSL_CERT_FILE", error);
        let reply = request.send().await.map_err(lost)?;
        let (status, headers) = (reply.status(), reply.headers().clone());
        let text = reply.bytes().await.map_err(lost)?;
        if !status.is_success() {
            return Err(errors::of_reply(self.caller, status, &headers, &text));
        }
        serde_json::from_slice(&text).map_err(|error| {
            let message = format!("Compute Engine's reply about {path} cannot be read: {error}");
            Failure::new(Class::Unsure, message)
        })
    }
}

/// A UUID of version 4.
fn request_id() -> String {
    let digits = format!("{:032x}", fastrand::u128(..));
    let [a, b, c, d, e] = [0..8, 8..12, 13..16, 17..20, 20..32].map(|it| &digits[it]);
    format!("{a}-{b}-4{c}-a{d}-{e}")
}
