//! What a failed request means, decided in one place.

use std::fmt;
use std::time::{Duration, Instant};

use reqwest::{Response, StatusCode};
use serde_json::Value;

/// How long one request is tried again and again.
const PATIENCE: Duration = Duration::from_secs(120);
const LONGEST_PAUSE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    /// The cloud did nothing, and may do it later.
    NotNow,
    /// The cloud may have acted, or may yet.
    Unsure,
    Unauthorised,
    NotFound,
    Final,
}

#[derive(Debug)]
pub struct Failure {
    pub class: Class,
    pub status: Option<StatusCode>,
    pub message: String,
    retry_after: Option<Duration>,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

impl Failure {
    pub fn new(class: Class, message: impl Into<String>) -> Self {
        Self {
            class,
            status: None,
            message: message.into(),
            retry_after: None,
        }
    }

    pub fn of_transport(service: &str, error: reqwest::Error) -> Self {
        let host = error
            .url()
            .map_or(String::new(), |it| it.authority().to_owned());
        let is_unsent = error.is_connect();
        let cause = anyhow::Error::from(error).root_cause().to_string();
        match () {
            _ if cause.contains("certificate") => Self::new(
                Class::Final,
                format!(
                    "{service} at {host} is not trusted ({cause}); name its authority's file as `cacert` or OS_CACERT"
                ),
            ),
            _ if is_unsent => Self::new(
                Class::NotNow,
                format!("cannot reach {service} at {host}: {cause}"),
            ),
            _ => Self::new(
                Class::Unsure,
                format!("no reply from {service} at {host}: {cause}"),
            ),
        }
    }

    /// Passes a successful response on.
    pub async fn check(service: &str, response: Response) -> Result<Response, Self> {
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let retry_after = response
            .headers()
            .get("retry-after")
            .and_then(|it| it.to_str().ok()?.parse().ok());
        let body: Value = response.json().await.unwrap_or_default();
        // Each service wraps its message in a key of its own.
        let inner = body.as_object().into_iter().flat_map(|it| it.values());
        let said = [&body]
            .into_iter()
            .chain(inner)
            .find_map(|it| it["message"].as_str());
        let said = said
            .and_then(|it| it.lines().next())
            .unwrap_or_default()
            .trim();
        let class = match status.as_u16() {
            401 => Class::Unauthorised,
            404 => Class::NotFound,
            429 => Class::NotNow,
            409 if said.contains("task_state") => Class::NotNow,
            408 | 500 | 502.. => Class::Unsure,
            _ => Class::Final,
        };
        Err(Self {
            class,
            status: Some(status),
            message: format!("{service} answered {status}: {said}{}", advice(said))
                .trim_end_matches(": ")
                .to_owned(),
            retry_after: retry_after.map(Duration::from_secs),
        })
    }

    pub fn is(error: &anyhow::Error, class: Class) -> bool {
        error
            .downcast_ref::<Self>()
            .is_some_and(|it| it.class == class)
    }
}

/// For a refusal that does not say what to do.
fn advice(said: &str) -> &'static str {
    match said.contains("Key manager error") {
        true => {
            ". The volume's type is encrypted, and Barbican made no key for it. Most clouds ask for the role \
             `creator` in the project: have it given to you, or choose another `type` in node_volumes"
        }
        false => "",
    }
}

pub struct Backoff {
    deadline: Instant,
    pause: Duration,
}

impl Default for Backoff {
    fn default() -> Self {
        Self::within(PATIENCE)
    }
}

impl Backoff {
    pub fn within(patience: Duration) -> Self {
        Self {
            deadline: Instant::now() + patience,
            pause: Duration::from_millis(500),
        }
    }

    /// Waits before the next attempt, or hands the failure back when there is to be none.
    pub async fn after(&mut self, failure: Failure) -> Result<(), Failure> {
        let pause = self
            .pause
            .mul_f32(0.75 + fastrand::f32() / 2.0)
            .max(failure.retry_after.unwrap_or_default());
        let is_passing = matches!(failure.class, Class::NotNow | Class::Unsure);
        if !is_passing || pause > self.deadline.saturating_duration_since(Instant::now()) {
            return Err(failure);
        }
        tracing::debug!("trying again in {pause:?}: {failure}");
        tokio::time::sleep(pause).await;
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        Ok(())
    }
}
