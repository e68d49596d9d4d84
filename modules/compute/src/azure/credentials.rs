//! Where to sign in and how, from the variables that the provider reads.

use anyhow::{Context, Result, bail, ensure};

use crate::{Caller, Settings};

const METADATA: &str = "http://169.254.169.254";
pub const TOKEN_PATH: &str = "/metadata/identity/oauth2/token";

/// The shell's variables.
type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(PartialEq)]
pub enum Way {
    Application {
        url: String,
        id: String,
        proof: Proof,
    },
    Identity {
        url: String,
        id: Option<String>,
    },
    Cli,
}

#[derive(PartialEq)]
pub enum Proof {
    Secret(String),
    Assertion(String),
    /// It is read each time, since its owner renews it.
    AssertionFile(String),
    GitHub {
        url: String,
        bearer: String,
    },
}

/// Resource Manager's and Entra ID's.
pub fn endpoints(settings: &Settings, variable: Variables) -> Result<(String, String)> {
    let given = &settings.endpoints;
    ensure!(
        variable("ARM_METADATA_HOSTNAME").is_none()
            || given.compute.is_some() && given.sign_in.is_some(),
        "cluster_endpoints: ARM_METADATA_HOSTNAME names another cloud; give its `compute` and `sign_in` too"
    );
    let environment = variable("ARM_ENVIRONMENT").map(|it| it.to_lowercase());
    let (manager, authority) = match environment.as_deref() {
        Some("usgovernment") => ("management.usgovcloudapi.net", "login.microsoftonline.us"),
        Some("china") => ("management.chinacloudapi.cn", "login.chinacloudapi.cn"),
        _ => ("management.azure.com", "login.microsoftonline.com"),
    };
    let or = |given: &Option<String>, host| given.clone().unwrap_or(format!("https://{host}"));
    Ok((or(&given.compute, manager), or(&given.sign_in, authority)))
}

/// In the provider's order.
pub fn way(settings: &Settings, authority: &str, variable: Variables) -> Result<Way> {
    let metadata = settings.endpoints.metadata.as_deref().unwrap_or(METADATA);
    let url = format!("{metadata}{TOKEN_PATH}");
    if settings.caller == Caller::Control {
        return Ok(Way::Identity { url, id: None });
    }
    let is_on =
        |name| variable(name).is_some_and(|it| ["1", "t", "true"].contains(&&*it.to_lowercase()));
    let or_its_file = |name: &str| match variable(&format!("{name}_FILE_PATH")) {
        Some(path) => read(&path).map(Some),
        None => Ok(variable(name)),
    };
    let in_aks = |name| variable(name).filter(|_| is_on("ARM_USE_AKS_WORKLOAD_IDENTITY"));
    let id = or_its_file("ARM_CLIENT_ID")?.or_else(|| in_aks("AZURE_CLIENT_ID"));
    let tenant = variable("ARM_TENANT_ID").or_else(|| in_aks("AZURE_TENANT_ID"));
    let federated = || {
        let of_github = |own, usual| variable(own).or_else(|| variable(usual));
        let url = of_github("ARM_OIDC_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_URL");
        let bearer = of_github("ARM_OIDC_REQUEST_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN");
        (variable("ARM_OIDC_TOKEN").map(Proof::Assertion))
            .or(variable("ARM_OIDC_TOKEN_FILE_PATH").map(Proof::AssertionFile))
            .or(url
                .zip(bearer)
                .map(|(url, bearer)| Proof::GitHub { url, bearer }))
            .filter(|_| is_on("ARM_USE_OIDC"))
    };
    let proof = (or_its_file("ARM_CLIENT_SECRET")?.map(Proof::Secret))
        .or_else(|| in_aks("AZURE_FEDERATED_TOKEN_FILE").map(Proof::AssertionFile))
        .or_else(federated);
    let has_certificate = ["ARM_CLIENT_CERTIFICATE", "ARM_CLIENT_CERTIFICATE_PATH"]
        .iter()
        .any(|it| variable(it).is_some());
    Ok(match (tenant, id, proof) {
        (Some(tenant), Some(id), Some(proof)) => Way::Application {
            url: format!("{authority}/{tenant}/oauth2/v2.0/token"),
            id,
            proof,
        },
        // The CLI's login could be somebody else's.
        _ if has_certificate => bail!(
            "pools and images cannot use ARM_CLIENT_CERTIFICATE_PATH; use ARM_CLIENT_SECRET or ARM_USE_OIDC"
        ),
        (_, id, _) if is_on("ARM_USE_MSI") => Way::Identity {
            url: variable("ARM_MSI_ENDPOINT").unwrap_or(url),
            id,
        },
        _ => Way::Cli,
    })
}

pub fn read(path: &str) -> Result<String> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?;
    Ok(text.trim().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn way_of(caller: Caller, shell: &str) -> Result<Way> {
        let settings = Settings {
            caller,
            cluster_name: "hpc".into(),
            prefix: "hpc".into(),
            cluster_id: "1".into(),
            region: "westeurope".into(),
            cloud: None,
            resource_group: "hpc".into(),
            existing_resource_group: None,
            endpoints: Default::default(),
        };
        let variable = |name: &str| {
            let mut pairs = shell.split(' ').filter_map(|it| it.split_once('='));
            pairs.find(|it| it.0 == name).map(|it| it.1.to_owned())
        };
        way(&settings, &endpoints(&settings, &variable)?.1, &variable)
    }

    #[test]
    fn a_deploy_host_signs_in_as_the_provider_does() {
        let way = |shell: &str| {
            way_of(
                Caller::DeployHost,
                &format!("ARM_TENANT_ID=t ARM_CLIENT_ID=c {shell}"),
            )
        };
        let application = |host: &str, proof| Way::Application {
            url: format!("https://{host}/t/oauth2/v2.0/token"),
            id: "c".into(),
            proof,
        };
        let public = "login.microsoftonline.com";
        for (shell, expected) in [
            ("", Way::Cli),
            ("ARM_USE_MSI=false ARM_OIDC_TOKEN=o", Way::Cli),
            (
                "ARM_USE_MSI=true ARM_CLIENT_SECRET=s",
                application(public, Proof::Secret("s".into())),
            ),
            (
                "ARM_USE_OIDC=true ARM_OIDC_TOKEN=o",
                application(public, Proof::Assertion("o".into())),
            ),
            (
                "ARM_ENVIRONMENT=usgovernment ARM_CLIENT_SECRET=s",
                application("login.microsoftonline.us", Proof::Secret("s".into())),
            ),
            (
                "ARM_USE_MSI=1 ARM_MSI_ENDPOINT=u",
                Way::Identity {
                    url: "u".into(),
                    id: Some("c".into()),
                },
            ),
        ] {
            assert!(way(shell).unwrap() == expected, "{shell}");
        }
        assert!(way("ARM_CLIENT_CERTIFICATE_PATH=p").is_err());
        assert!(way("ARM_METADATA_HOSTNAME=h").is_err());
    }

    #[test]
    fn control_has_only_its_identity() {
        let way = way_of(
            Caller::Control,
            "ARM_TENANT_ID=t ARM_CLIENT_ID=c ARM_CLIENT_SECRET=s",
        );
        assert!(matches!(way, Ok(Way::Identity { id: None, .. })));
    }
}
