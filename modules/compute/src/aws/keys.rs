//! The keys that requests are signed with.

use std::process::Stdio;

use reqsign_aws_v4::{Credential, DefaultCredentialProvider, IMDSv2CredentialProvider};
use reqsign_core::{Context, ProvideCredential};
use serde::Deserialize;

use crate::failure::{Class, Failure};
use crate::{Caller, Settings};

const METADATA_VARIABLE: &str = "AWS_EC2_METADATA_SERVICE_ENDPOINT";

pub async fn find(settings: &Settings, context: &Context) -> Result<Credential, Failure> {
    let found = match settings.caller {
        Caller::Control => of_instance(settings, context).await,
        Caller::DeployHost => of_admin(settings, context).await,
    };
    found.map_err(|message| Failure::new(Class::Unauthorised, message))
}

async fn of_instance(settings: &Settings, context: &Context) -> Result<Credential, String> {
    let provider = settings.endpoints.metadata.iter().fold(
        IMDSv2CredentialProvider::new(),
        IMDSv2CredentialProvider::with_endpoint,
    );
    told(provider.provide_credential(context).await).map_err(|cause| {
        format!("the metadata service gives control no keys ({cause}); run provision.yml, which gives it its role")
    })
}

async fn of_admin(settings: &Settings, context: &Context) -> Result<Credential, String> {
    let mut sources = DefaultCredentialProvider::builder();
    if context.env_var(METADATA_VARIABLE).is_none() {
        sources = sources.no_imds();
    }
    // As in OpenTofu's provider, a profile that is named outranks the shell's keys.
    if let Some(profile) = &settings.cloud {
        sources = sources.no_env().with_profile(profile);
    }
    match told(sources.build().provide_credential(context).await) {
        Ok(keys) => Ok(keys),
        Err(cause) => of_cli(settings).await.ok_or(format!(
            "there are no credentials for AWS ({cause}); sign in with `aws configure` or `aws sso login`, and name the \
             profile as cluster_cloud. To use this host's own role, set {METADATA_VARIABLE}"
        )),
    }
}

fn told(outcome: reqsign_core::Result<Option<Credential>>) -> Result<Credential, String> {
    outcome
        .map_err(|error| format!("{:#}", anyhow::Error::from(error)))?
        .ok_or_else(|| "none were found".to_owned())
}

/// The CLI knows ways to sign in that reqsign does not, such as `aws login`.
async fn of_cli(settings: &Settings) -> Option<Credential> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Exported {
        access_key_id: String,
        secret_access_key: String,
        session_token: Option<String>,
        expiration: Option<String>,
    }
    let output = tokio::process::Command::new("aws")
        .args(["configure", "export-credentials", "--format", "process"])
        .args(settings.cloud.iter().map(|it| format!("--profile={it}")))
        .env("AWS_EC2_METADATA_DISABLED", "true")
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output();
    let keys: Exported = serde_json::from_slice(&output.await.ok()?.stdout).ok()?;
    Some(Credential {
        access_key_id: keys.access_key_id,
        secret_access_key: keys.secret_access_key,
        session_token: keys.session_token,
        expires_in: keys.expiration.and_then(|it| it.parse().ok()),
    })
}
