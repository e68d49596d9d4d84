//! The lines that OpenTofu prints with `-json`.

use std::collections::{BTreeMap, BTreeSet};

use muster_inventory::vars::Provider;
use serde::Deserialize;

const ABOUT_SIGNING_IN: [&str; 6] = [
    "credential",
    "config profile",
    "security token",
    "authorizer",
    "subscription id",
    "az login",
];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message {
    /// Such as `apply_start`.
    #[serde(rename = "type")]
    pub kind: String,
    pub hook: Hook,
    diagnostic: Diagnostic,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Hook {
    pub resource: Resource,
    pub action: String,
    pub elapsed_seconds: f32,
}

#[derive(Default, Deserialize)]
pub struct Resource {
    pub addr: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Diagnostic {
    severity: String,
    summary: String,
    detail: String,
    address: Option<String>,
    range: Option<Range>,
}

#[derive(Deserialize)]
struct Range {
    filename: String,
    start: Position,
}

#[derive(Deserialize)]
struct Position {
    line: u32,
}

/// One item for each error, however many resources had it. `complaint` is what was not JSON.
pub fn problems(provider: Provider, said: &[Message], complaint: &str) -> String {
    let mut places: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for diagnostic in said
        .iter()
        .map(|it| &it.diagnostic)
        .filter(|it| it.severity == "error")
    {
        // The modules' own conditions name the variable themselves.
        if diagnostic.summary.ends_with("condition failed") {
            places.entry(diagnostic.detail.clone()).or_default();
            continue;
        }
        let in_file = diagnostic
            .range
            .as_ref()
            .map(|at| format!("{}:{}", at.filename, at.start.line));
        let text = format!(
            "{}. {}",
            diagnostic.summary.trim_end_matches(['.', '\n']),
            diagnostic.detail
        );
        places
            .entry(text)
            .or_default()
            .extend(diagnostic.address.clone().or(in_file));
    }
    let items = places
        .into_iter()
        .map(|(text, places)| match (places.first(), places.len()) {
            (Some(place), 1) => format!("{place}: {text}"),
            (Some(place), count) => format!("{place} and {} more: {text}", count - 1),
            (None, _) => text,
        });
    let items = items
        .chain([complaint.to_owned()])
        .map(|it| Vec::from_iter(it.split_whitespace()).join(" "));
    let text = String::from_iter(
        items
            .filter(|it| !it.is_empty())
            .map(|it| format!("\n  - {it}")),
    );
    match ABOUT_SIGNING_IN
        .iter()
        .any(|it| text.to_lowercase().contains(it))
    {
        true => format!("{text}\n{}", how_to_sign_in(provider)),
        false => text,
    }
}

fn how_to_sign_in(provider: Provider) -> &'static str {
    match provider {
        Provider::Aws => {
            "Sign in with `aws configure` or `aws sso login`, and name the profile in cluster_cloud; or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        }
        Provider::Gcp => {
            "Sign in with `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS to a service account's key file."
        }
        Provider::Azure => {
            "Sign in with `az login`, or set ARM_TENANT_ID, ARM_CLIENT_ID and ARM_CLIENT_SECRET; cluster_cloud is the subscription's id."
        }
        Provider::Openstack | Provider::Local | Provider::None => {
            "The templates' providers get OS_CLOUD from cluster_cloud, and the rest from this shell."
        }
    }
}
