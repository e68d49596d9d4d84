//! Requests to Resource Manager: their pace, retries, pages and asynchronous operations.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use reqwest::header::{CONTENT_LENGTH, HeaderMap, IF_NONE_MATCH};
use reqwest::{Client, Method, StatusCode, Url};
use serde_json::Value;

use super::errors::{TO_TRUST, failure};
use super::sign_in::SignIn;
use crate::failure::{Backoff, Class, Failure};
use crate::{Caller, Settings};

/// Resource Manager gives a resource provider a minute.
const TIMEOUT: Duration = Duration::from_secs(90);
/// How long a new role may take to work. A throttled request waits as long.
pub const LONG_PATIENCE: Duration = Duration::from_secs(600);
/// Azure allows 12 reads of a server a minute, and 15 of an operation.
pub const POLL: Duration = Duration::from_secs(5);

pub struct Call<'a> {
    pub method: Method,
    /// A path with its query, or a link that Azure gave.
    pub target: String,
    pub body: Option<&'a Value>,
    /// Azure refuses with 412 if the resource is there.
    pub only_if_new: bool,
    /// Whether a missing right is the caller's to deal with, and is not waited for.
    pub is_optional: bool,
}

impl<'a> Call<'a> {
    pub fn new(method: Method, target: impl Into<String>) -> Self {
        Self {
            method,
            target: target.into(),
            body: None,
            only_if_new: false,
            is_optional: false,
        }
    }

    pub fn get(target: impl Into<String>) -> Self {
        Self::new(Method::GET, target)
    }

    pub fn with(self, body: &'a Value) -> Self {
        let body = Some(body);
        Self { body, ..self }
    }
}

struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    body: Value,
}

impl Reply {
    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn pause(&self) -> Duration {
        let seconds = self.header("retry-after").and_then(|it| it.parse().ok());
        seconds.map_or(POLL, |it: u64| Duration::from_secs(it.clamp(1, 60)))
    }
}

/// A token bucket. Hundreds of launches then queue here, and are not all refused and sent again together.
struct Pace {
    each: Duration,
    burst: u32,
    full_at: Cell<Instant>,
}

impl Pace {
    fn new(burst: u32, each_second: u32) -> Self {
        Self {
            each: Duration::from_secs(1) / each_second,
            burst,
            full_at: Cell::new(Instant::now()),
        }
    }

    /// Takes a turn, and says how far off it is.
    fn turn(&self, now: Instant) -> Duration {
        self.full_at.set(self.full_at.get().max(now) + self.each);
        (self.full_at.get() - now).saturating_sub(self.each * self.burst)
    }
}

pub struct Manager {
    pub sign_in: SignIn,
    base: Url,
    http: Client,
    caller: Caller,
    reads: Pace,
    writes: Pace,
}

impl Manager {
    pub fn new(settings: &Settings) -> Result<Self> {
        let sign_in = SignIn::new(settings)?;
        let http = Client::builder().timeout(TIMEOUT).user_agent("muster");
        Ok(Self {
            base: (sign_in.manager.parse()).context("cluster_endpoints: `compute` is no URL")?,
            sign_in,
            http: http.redirect(reqwest::redirect::Policy::none()).build()?,
            caller: settings.caller,
            // A little under Resource Manager's 250 and 25 a second, and its 200 and 10.
            reads: Pace::new(200, 20),
            writes: Pace::new(160, 8),
        })
    }

    pub async fn get(&self, target: &str) -> Result<Value> {
        Ok(self.send(&Call::get(target)).await?.body)
    }

    pub async fn find(&self, target: &str) -> Result<Option<Value>> {
        match self.get(target).await {
            Err(error) if Failure::is(&error, Class::NotFound) => Ok(None),
            found => found.map(Some),
        }
    }

    /// A resource group that is not there has nothing. A page may be empty and yet not the last.
    pub async fn list(&self, mut call: Call<'_>) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        loop {
            let mut page = match self.send(&call).await {
                Err(error) if all.is_empty() && Failure::is(&error, Class::NotFound) => {
                    return Ok(all);
                }
                reply => reply?.body,
            };
            let items = page.get_mut("value").and_then(Value::as_array_mut);
            all.append(items.context("Azure's reply is no list")?);
            match page["nextLink"].as_str().filter(|it| !it.is_empty()) {
                Some(link) => call.target = link.into(),
                None => return Ok(all),
            }
        }
    }

    /// Returns when the operation has ended. One that another got in the way of is asked for again.
    pub async fn run(&self, call: &Call<'_>, limit: Duration) -> Result<()> {
        let (deadline, mut backoff) = (Instant::now() + limit, Backoff::default());
        loop {
            let first = self.send(call).await?;
            match self.follow(call, first, deadline).await? {
                Some(failure) => backoff.after(failure).await?,
                None => return Ok(()),
            }
        }
    }

    /// Gives the operation's own failure; an error is a failure to follow it.
    async fn follow(
        &self,
        call: &Call<'_>,
        mut reply: Reply,
        deadline: Instant,
    ) -> Result<Option<Failure>> {
        let operation = reply.header("azure-asyncoperation");
        let has_status = operation.is_some();
        let location = (reply.header("location")).filter(|_| reply.status == StatusCode::ACCEPTED);
        let Some(poll) = operation.or(location).map(Call::get) else {
            return Ok(None);
        };
        loop {
            ensure!(
                Instant::now() < deadline,
                "Azure has not finished {} {} in time",
                call.method,
                call.target
            );
            tokio::time::sleep(reply.pause()).await;
            reply = self.send(&poll).await?;
            let status = reply.body["status"].as_str().map(str::to_lowercase);
            match status.as_deref() {
                _ if !has_status && reply.status != StatusCode::ACCEPTED => return Ok(None),
                Some("succeeded") => return Ok(None),
                Some("failed" | "canceled") => {
                    return Ok(Some(failure(reply.status, &HeaderMap::new(), &reply.body)));
                }
                _ => {}
            }
        }
    }

    /// Every request of this client does the same when it is sent twice.
    async fn send(&self, call: &Call<'_>) -> Result<Reply> {
        let url = self.base.join(&call.target)?;
        ensure!(
            url.origin() == self.base.origin(),
            "Azure's reply leads to {}, which gets no token; check `compute` in cluster_endpoints",
            url.authority()
        );
        let (mut usual, mut long) = (Backoff::default(), Backoff::within(LONG_PATIENCE));
        let mut is_renewed = false;
        loop {
            let token = self.sign_in.token().await?;
            let mut failure = match self.send_once(call, &url, &token).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            match failure.status.map(|it| it.as_u16()) {
                Some(401) if !is_renewed => {
                    self.sign_in.forget(&token).await;
                    is_renewed = true;
                }
                Some(403) if self.may_get_the_right(call, &failure) => {
                    failure.class = Class::NotNow;
                    failure.message += " Run provision.yml to give control its roles again.";
                    // The agent reads again by itself, and is not to hang on a role that was revoked.
                    match call.method == Method::GET {
                        true => usual.after(failure).await?,
                        false => long.after(failure).await?,
                    }
                }
                Some(429) => long.after(failure).await?,
                _ => usual.after(failure).await?,
            }
        }
    }

    fn may_get_the_right(&self, call: &Call, failure: &Failure) -> bool {
        self.caller == Caller::Control
            && !call.is_optional
            && failure.message.contains("AuthorizationFailed")
    }

    async fn send_once(&self, call: &Call<'_>, url: &Url, token: &str) -> Result<Reply, Failure> {
        let is_read = call.method == Method::GET;
        let pace = if is_read { &self.reads } else { &self.writes };
        tokio::time::sleep(pace.turn(Instant::now())).await;
        let request = self.http.request(call.method.clone(), url.clone());
        let mut request = match call.body {
            Some(body) => request.json(body),
            // Without a length, Azure answers 411.
            None if call.method == Method::POST => request.header(CONTENT_LENGTH, 0),
            None => request,
        };
        if call.only_if_new {
            request = request.header(IF_NONE_MATCH, "*");
        }
        let lost = |error| Failure::of_transport("Azure Resource Manager", TO_TRUST, error);
        let reply = request.bearer_auth(token).send().await.map_err(lost)?;
        let (status, headers) = (reply.status(), reply.headers().clone());
        let body = serde_json::from_slice(&reply.bytes().await.map_err(lost)?).unwrap_or_default();
        match status.is_success() {
            true => Ok(Reply {
                status,
                headers,
                body,
            }),
            false => Err(failure(status, &headers, &body)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_goes_at_once_and_the_rest_at_the_refill_rate() {
        let pace = Pace::new(160, 8);
        let now = Instant::now();
        let turns = Vec::from_iter((0..400).map(|_| pace.turn(now)));
        assert_eq!(
            (turns[159], turns[399]),
            (Duration::ZERO, Duration::from_secs(30))
        );
        assert_eq!(pace.turn(now + Duration::from_secs(60)), Duration::ZERO);
    }
}
