//! Where AWS's services are.

use reqsign_aws_v4::SharedConfig;
use reqsign_core::Context;

use crate::Settings;

#[derive(Clone, Copy, PartialEq)]
pub enum Service {
    Ec2,
    Quotas,
}

/// The regions outside the usual partition, by the start of their names. GovCloud has the usual domain.
const DOMAINS: [(&str, &str); 6] = [
    ("cn-", "amazonaws.com.cn"),
    ("eusc-", "amazonaws.eu"),
    ("eu-isoe-", "cloud.adc-e.uk"),
    ("us-iso-", "c2s.ic.gov"),
    ("us-isob-", "sc2s.sgov.gov"),
    ("us-isof-", "csp.hci.ic.gov"),
];

impl Service {
    pub fn title(self) -> &'static str {
        match self {
            Self::Ec2 => "EC2",
            Self::Quotas => "Service Quotas",
        }
    }

    /// In host names and signatures.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ec2 => "ec2",
            Self::Quotas => "servicequotas",
        }
    }

    /// Control's context has no variables or files, so there only the inventory can name another.
    pub async fn url(self, settings: &Settings, context: &Context) -> String {
        let (of_inventory, variable) = match self {
            Self::Ec2 => (&settings.endpoints.compute, "AWS_ENDPOINT_URL_EC2"),
            Self::Quotas => (
                &settings.endpoints.quotas,
                "AWS_ENDPOINT_URL_SERVICE_QUOTAS",
            ),
        };
        let named = match of_inventory {
            Some(url) => Some(url.clone()),
            None => configured(variable, settings, context).await,
        };
        let region = &settings.region;
        let domain = DOMAINS.iter().find(|it| region.starts_with(it.0));
        let domain = domain.map_or("amazonaws.com", |it| it.1);
        let url = named.unwrap_or_else(|| format!("https://{}.{region}.{domain}", self.name()));
        format!("{}/", url.trim_end_matches('/'))
    }
}

async fn configured(variable: &str, settings: &Settings, context: &Context) -> Option<String> {
    let set = |name| context.env_var(name).filter(|it| !it.is_empty());
    if set("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS").is_some_and(|it| it.eq_ignore_ascii_case("true"))
    {
        return None;
    }
    if let Some(url) = set(variable).or_else(|| set("AWS_ENDPOINT_URL")) {
        return Some(url);
    }
    let files = settings
        .cloud
        .iter()
        .fold(SharedConfig::new(), SharedConfig::with_profile);
    Some(files.load(context).await.ok()?.endpoint_url()?.to_owned())
}
