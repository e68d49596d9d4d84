//! What Google's errors mean. A reply has a reason such as `quotaExceeded`, and an operation a code such as
//! `QUOTA_EXCEEDED`.

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde_json::Value;

use crate::Caller;
use crate::failure::{Class, Failure};

#[derive(Deserialize)]
pub struct OperationErrors {
    #[serde(default)]
    errors: Vec<OperationError>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OperationError {
    code: String,
    message: String,
}

fn class_of(cause: &str) -> Option<Class> {
    match &*cause.replace('_', "").to_lowercase() {
        "zoneresourcepoolexhausted"
        | "zoneresourcepoolexhaustedwithdetails"
        | "resourcepoolexhausted"
        | "quotaexceeded" => Some(Class::NoRoom),
        "ratelimitexceeded"
        | "userratelimitexceeded"
        | "resourceoperationrateexceeded"
        | "resourcenotready"
        // A server that has just gone may still hold its address.
        | "ipinusebyanotherresource" => Some(Class::NotNow),
        _ => None,
    }
}

pub fn of_reply(caller: Caller, status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Failure {
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let text = |pointer| body.pointer(pointer).and_then(Value::as_str);
    let reason = text("/error/errors/0/reason").unwrap_or_default();
    let message = match text("/error/message") {
        Some(message) => format!(
            "{message} ({})",
            format!("{} {reason}", status.as_u16()).trim()
        ),
        None => format!("Compute Engine answered {status}"),
    };
    let mut failure = Failure::of_reply(status, headers, message);
    if let Some(class) = class_of(reason) {
        failure.class = class;
    } else if (caller, reason) == (Caller::Control, "forbidden") {
        failure.class = Class::NotNow;
        failure.message += "; provision.yml gives control its roles, which take minutes to work";
    }
    failure
}

/// The operation is over, so what it has done is never unsure.
pub fn of_operation(status: Option<u16>, OperationErrors { errors }: OperationErrors) -> Failure {
    let words = errors
        .iter()
        .map(|it| format!("{} ({})", it.message, it.code));
    let status = status.and_then(|it| StatusCode::from_u16(it).ok());
    let mut failure = Failure::of_reply(
        status.unwrap_or(StatusCode::BAD_REQUEST),
        &HeaderMap::new(),
        Vec::from_iter(words).join("; "),
    );
    failure.class = match errors.iter().find_map(|it| class_of(&it.code)) {
        Some(class) => class,
        None if failure.class == Class::Unsure => Class::NotNow,
        None => failure.class,
    };
    failure
}

pub fn has_status(error: &anyhow::Error, statuses: &[u16]) -> bool {
    let status = error.downcast_ref::<Failure>().and_then(|it| it.status);
    status.is_some_and(|it| statuses.contains(&it.as_u16()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_403_is_told_by_its_reason() {
        let class = |caller, reason| {
            let body = json!({"error": {"message": "No", "errors": [{"reason": reason}]}});
            let body = body.to_string().into_bytes();
            of_reply(caller, StatusCode::FORBIDDEN, &HeaderMap::new(), &body).class
        };
        assert_eq!(
            class(Caller::DeployHost, "rateLimitExceeded"),
            Class::NotNow
        );
        assert_eq!(class(Caller::Control, "quotaExceeded"), Class::NoRoom);
        assert_eq!(class(Caller::Control, "forbidden"), Class::NotNow);
        assert_eq!(class(Caller::DeployHost, "forbidden"), Class::Final);
        assert_eq!(class(Caller::Control, "accessNotConfigured"), Class::Final);
    }

    #[test]
    fn an_operation_is_told_by_its_code() {
        for (status, code, class) in [
            (
                503,
                "ZONE_RESOURCE_POOL_EXHAUSTED_WITH_DETAILS",
                Class::NoRoom,
            ),
            (403, "QUOTA_EXCEEDED", Class::NoRoom),
            (403, "RESOURCE_OPERATION_RATE_EXCEEDED", Class::NotNow),
            (503, "INTERNAL_ERROR", Class::NotNow),
            (404, "RESOURCE_NOT_FOUND", Class::NotFound),
            (400, "UNSUPPORTED_OPERATION", Class::Final),
        ] {
            let errors = serde_json::from_value(json!({"errors": [{"code": code}]})).unwrap();
            assert_eq!(of_operation(Some(status), errors).class, class, "{code}");
        }
    }
}
