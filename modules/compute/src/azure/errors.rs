//! What Azure's error codes mean.

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::failure::{Class, Failure};

pub const TO_TRUST: &str = "SSL_CERT_FILE";
const NO_ROOM: &[&str] = &[
    "AllocationFailed",
    "AllocationTimedOut",
    "ZonalAllocationFailed",
    "OverconstrainedAllocationRequest",
    "OverconstrainedZonalAllocationRequest",
    "SkuNotAvailable",
    "QuotaExceeded",
    "SpotPriceGreaterThanProvidedMaxPrice",
];
/// Another operation holds the resource, or has only just let go of it.
const BUSY: &[&str] = &[
    "AnotherOperationInProgress",
    "ConflictingConcurrentWriteNotAllowed",
    "NicInUse",
    "NicReservedForAnotherVm",
    "OperationPreempted",
    "RetryableError",
];

/// `reply` holds an `error`, as a refusal and a failed operation both do.
pub fn failure(status: StatusCode, headers: &HeaderMap, reply: &Value) -> Failure {
    let text = |name| reply["error"][name].as_str().unwrap_or_default();
    let (code, message) = (text("code"), text("message"));
    let words = match code {
        "" => format!("Azure answered {status}"),
        _ => format!("{code}: {message}"),
    };
    let mut failure = Failure::of_reply(status, headers, words);
    let is_in = |codes: &[&str]| codes.iter().any(|it| it.eq_ignore_ascii_case(code));
    // A throttled request has this code too.
    let is_over_quota = code == "OperationNotAllowed"
        && status != StatusCode::TOO_MANY_REQUESTS
        && message.to_lowercase().contains("quota");
    if is_in(NO_ROOM) || is_over_quota {
        failure.class = Class::NoRoom;
    } else if is_in(BUSY) {
        failure.class = Class::NotNow;
    }
    failure
}

pub fn has_status(error: &anyhow::Error, status: StatusCode) -> bool {
    (error.downcast_ref::<Failure>()).is_some_and(|it| it.status == Some(status))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn one_code_is_a_quota_a_throttle_or_a_refusal() {
        for (status, message, class) in [
            (
                409,
                "it results in exceeding approved LowPriorityCores quota",
                Class::NoRoom,
            ),
            (
                429,
                "too many requests have been received for this quota",
                Class::NotNow,
            ),
            (409, "the VM is generalized", Class::Final),
        ] {
            let reply = json!({"error": {"code": "OperationNotAllowed", "message": message}});
            let status = StatusCode::from_u16(status).unwrap();
            assert_eq!(failure(status, &HeaderMap::new(), &reply).class, class);
        }
    }
}
