//! What a failed request means, decided in one place.

use std::fmt;
use std::time::{Duration, Instant};

use reqwest::StatusCode;
use reqwest::header::HeaderMap;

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
    /// The cloud, or the account's quota, has no room for a server of that flavor now.
    NoRoom,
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

    /// `to_trust` says how the service's authority is named.
    pub fn of_transport(service: &str, to_trust: &str, error: reqwest::Error) -> Self {
        let host = error
            .url()
            .map_or(String::new(), |it| it.authority().to_owned());
        let is_unsent = error.is_connect();
        let cause = anyhow::Error::from(error).root_cause().to_string();
        match () {
            _ if cause.contains("certificate") => Self::new(
                Class::Final,
                format!(
                    "{service} at {host} is not trusted ({cause}); name its authority's file as {to_trust}"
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

    /// The class is what the status usually means; the caller knows better for some.
    pub fn of_reply(status: StatusCode, headers: &HeaderMap, message: impl Into<String>) -> Self {
        let retry_after = headers
            .get("retry-after")
            .and_then(|it| it.to_str().ok()?.parse().ok());
        Self {
            class: match status.as_u16() {
                401 => Class::Unauthorised,
                404 => Class::NotFound,
                429 => Class::NotNow,
                408 | 500 | 502.. => Class::Unsure,
                _ => Class::Final,
            },
            status: Some(status),
            message: message.into(),
            retry_after: retry_after.map(Duration::from_secs),
        }
    }

    pub fn is(error: &anyhow::Error, class: Class) -> bool {
        error
            .downcast_ref::<Self>()
            .is_some_and(|it| it.class == class)
    }
}

pub struct Backoff {
    deadline: Instant,
    pause: Duration,
    may_have_acted: bool,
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
            may_have_acted: false,
        }
    }

    /// Waits before the next attempt, or hands the failure back when there is to be none. Once an attempt may have
    /// acted, a later refusal no longer shows that the cloud did nothing.
    pub async fn after(&mut self, mut failure: Failure) -> Result<(), Failure> {
        self.may_have_acted |= failure.class == Class::Unsure;
        if self.may_have_acted && failure.class == Class::NotNow {
            failure.class = Class::Unsure;
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_refusal_is_unsure_once_an_attempt_may_have_acted() {
        use Class::{NoRoom, NotNow, Unsure};
        let mut backoff = Backoff::within(Duration::ZERO);
        for (class, told) in [
            (NotNow, NotNow),
            (Unsure, Unsure),
            (NotNow, Unsure),
            (NoRoom, NoRoom),
        ] {
            let failure = backoff.after(Failure::new(class, "")).await.unwrap_err();
            assert_eq!(failure.class, told);
        }
    }
}
