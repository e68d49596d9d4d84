//! The quota that a kind of server draws on. AWS counts only vCPUs, by family, and apart for spot servers.

use serde::Deserialize;
use serde_json::json;

use super::api::Api;
use crate::failure::Failure;
use crate::{Demand, Quota, Unit};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Reply {
    quota: Applied,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Applied {
    quota_name: String,
    value: Option<f64>,
}

pub async fn of(api: &Api, demand: &Demand) -> Result<Option<Quota>, Failure> {
    let Some(code) = code(&demand.flavor, demand.is_spot) else {
        return Ok(None);
    };
    let body = json!({"ServiceCode": "ec2", "QuotaCode": code});
    match api.ask_quotas::<Reply>("GetServiceQuota", body).await {
        Ok(Reply { quota }) => Ok(quota.value.map(|limit| Quota {
            name: quota.quota_name,
            counts: Unit::Cpus,
            limit: limit as u64,
        })),
        Err(it) if ["NoSuchResourceException", "AccessDeniedException"].contains(&&*it.code) => {
            Ok(None)
        }
        Err(refusal) => Err(refusal.into()),
    }
}

fn code(flavor: &str, is_spot: bool) -> Option<&'static str> {
    let family = flavor.split(|c: char| !c.is_ascii_lowercase()).next()?;
    let (on_demand, spot) = match family {
        "a" | "c" | "d" | "h" | "i" | "im" | "is" | "m" | "r" | "t" | "z" => {
            ("L-1216C47A", Some("L-34B43A08"))
        }
        "g" | "gr" | "vt" => ("L-DB2E81BA", Some("L-3819A6DF")),
        "p" => ("L-417A185B", Some("L-7212CCBC")),
        "f" => ("L-74FC7D96", Some("L-88CF9481")),
        "x" => ("L-7295265B", Some("L-E3A00192")),
        "dl" => ("L-6E869C2A", Some("L-85EED4F7")),
        "inf" => ("L-1945791B", Some("L-B5D1601B")),
        "trn" => ("L-2C3B7624", Some("L-6B0D517C")),
        "hpc" => ("L-F7808C92", None),
        "u" => ("L-43DA4232", None),
        _ => return None,
    };
    if is_spot { spot } else { Some(on_demand) }
}

#[cfg(test)]
mod tests {
    use super::code;

    #[test]
    fn a_family_is_more_than_its_first_letter() {
        let standard = code("m7i.large", false);
        assert_eq!(code("im4gn.large", false), standard);
        for other in [
            "inf2.xlarge",
            "hpc7a.96xlarge",
            "trn1.2xlarge",
            "dl1.24xlarge",
        ] {
            assert!(code(other, false).is_some() && code(other, false) != standard);
        }
        assert_ne!(code("m7i.large", true), standard);
        assert_eq!(code("mac2.metal", false), None);
    }
}
