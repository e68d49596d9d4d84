//! What AWS's error codes mean. The status says little: EC2 sends 500 for a lack of capacity, and 400 for most else.

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde::Deserialize;

use crate::failure::{Class, Failure};

#[derive(Debug)]
pub struct Refusal {
    /// Empty when AWS gave none.
    pub code: String,
    pub failure: Failure,
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        let code = String::new();
        Self { code, failure }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        refusal.failure
    }
}

impl From<Refusal> for anyhow::Error {
    fn from(refusal: Refusal) -> Self {
        refusal.failure.into()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Fault {
    #[serde(alias = "__type")]
    code: String,
    #[serde(default, alias = "message")]
    message: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Response {
    errors: Errors,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Errors {
    error: Vec<Fault>,
}

impl Refusal {
    pub fn of_reply(action: &str, status: StatusCode, headers: &HeaderMap, body: &str) -> Self {
        let of_xml = quick_xml::de::from_str::<Response>(body).ok();
        let fault = of_xml.and_then(|it| it.errors.error.into_iter().next());
        let Some(fault) = fault.or_else(|| serde_json::from_str(body).ok()) else {
            let message = format!("AWS answered {action} with {status}");
            let mut failure = Failure::of_reply(status, headers, message);
            // It is a proxy's page or a wrong endpoint, and says nothing of any server.
            if failure.class == Class::NotFound {
                failure.class = Class::Final;
            }
            return failure.into();
        };
        let code = fault.code.rsplit('#').next().unwrap_or_default().to_owned();
        // What follows is some thousand characters that only STS can read.
        let words = fault.message.split(" Encoded authorization").next();
        let message = format!("{code} from {action}: {}", words.unwrap_or_default());
        let mut failure = Failure::of_reply(status, headers, message);
        failure.class = class_of(action, &code).unwrap_or(failure.class);
        Self { code, failure }
    }

    /// Adds the way out.
    pub fn advising(mut self, advice: &str) -> Self {
        let told = self.failure.message.trim_end_matches('.');
        self.failure.message = format!("{told}; {advice}");
        self
    }
}

fn class_of(action: &str, code: &str) -> Option<Class> {
    Some(match code {
        "RequestLimitExceeded"
        | "RequestResourceCountExceeded"
        | "Throttling"
        | "ThrottlingException"
        | "TooManyRequestsException"
        | "EC2ThrottledException" => Class::NotNow,
        // The server is still on its way to the state that the request needs.
        "IncorrectInstanceState" | "IncorrectSpotRequestState" => Class::NotNow,
        "InsufficientInstanceCapacity"
        | "InsufficientCapacity"
        | "InsufficientHostCapacity"
        | "InsufficientVolumeCapacity"
        | "UnfulfillableCapacity"
        | "SpotMaxPriceTooLow"
        | "MaxSpotInstanceCountExceeded"
        | "VcpuLimitExceeded"
        | "InstanceLimitExceeded" => Class::NoRoom,
        // The zone has no servers of that type.
        "Unsupported" if action == "RunInstances" => Class::NoRoom,
        "AuthFailure"
        | "UnauthorizedOperation"
        | "RequestExpired"
        | "ExpiredToken"
        | "ExpiredTokenException"
        | "InvalidClientTokenId"
        | "UnrecognizedClientException"
        | "AccessDeniedException" => Class::Unauthorised,
        "InvalidInstanceID.NotFound" if action == "TerminateInstances" => Class::NotFound,
        // Not every part of EC2 knows of a new server at once.
        "InvalidInstanceID.NotFound" => Class::NotNow,
        _ => return None,
    })
}
