//! How OpenStack's services say that a request has failed.

pub use muster_compute::failure::{Backoff, Class, Failure};
use reqwest::{Response, StatusCode};
use serde_json::Value;

pub fn of_transport(service: &str, error: reqwest::Error) -> Failure {
    Failure::of_transport(service, "`cacert` or OS_CACERT", error)
}

/// Passes a successful response on.
pub async fn check(service: &str, response: Response) -> Result<Response, Failure> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let headers = response.headers().clone();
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
    let message = format!("{service} answered {status}: {said}{}", advice(said));
    let mut failure = Failure::of_reply(status, &headers, message.trim_end_matches(": "));
    if status == StatusCode::CONFLICT && said.contains("task_state") {
        failure.class = Class::NotNow;
    }
    Err(failure)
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
