//! What a size has, and the quotas that it draws on.

use anyhow::Result;
use serde_json::Value;

use super::manager::Call;
use super::{Azure, SERVERS, SIZES, items, text};
use crate::{Demand, Flavor, Quota, Unit};

const COMPUTE: &str = "providers/Microsoft.Compute";

impl Azure {
    pub(super) async fn size(&self, name: &str) -> Result<Option<&Value>> {
        let all = self.sizes.get_or_try_init(|| async {
            let (subscription, region) = (self.subscription().await?, self.region());
            let target =
                format!("{subscription}/{COMPUTE}/skus?{SIZES}&$filter=location eq '{region}'");
            self.manager.list(Call::get(target)).await
        });
        Ok(all.await?.iter().find(|it| {
            it["resourceType"] == "virtualMachines" && text(it, "/name").eq_ignore_ascii_case(name)
        }))
    }

    /// Spot servers of all families share one quota, and draw on no other.
    pub(super) async fn quotas_of(&self, demand: &Demand) -> Result<Vec<Quota>> {
        let names = match (demand.is_spot, self.size(&demand.flavor).await?) {
            (true, _) => vec!["lowPriorityCores"],
            (false, Some(size)) => vec!["cores", text(size, "/family")],
            (false, None) => vec!["cores"],
        };
        let all = self.usages.get_or_try_init(|| async {
            let (subscription, region) = (self.subscription().await?, self.region());
            let target = format!("{subscription}/{COMPUTE}/locations/{region}/usages?{SERVERS}");
            self.manager.list(Call::get(target)).await
        });
        let is_named = |it: &&Value| {
            (names.iter()).any(|name| name.eq_ignore_ascii_case(text(it, "/name/value")))
        };
        let quota = |it: &Value| {
            Some(Quota {
                name: text(it, "/name/localizedValue").into(),
                counts: Unit::Cpus,
                limit: it["limit"].as_u64()?,
            })
        };
        Ok(all
            .await?
            .iter()
            .filter(is_named)
            .filter_map(quota)
            .collect())
    }
}

pub fn flavor(size: &Value) -> Flavor {
    let has = |name: &str| {
        let found = (items(size, "/capabilities").iter()).find(|it| it["name"] == name);
        text(found?, "/value").parse::<f64>().ok()
    };
    Flavor {
        // A constrained size has fewer than it pays for.
        vcpus: has("vCPUsAvailable").or(has("vCPUs")).unwrap_or_default() as u32,
        ram_mib: (has("MemoryGB").unwrap_or_default() * 1024.0) as u64,
        gpus: has("GPUs").unwrap_or_default().ceil() as u32,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_constrained_size_has_the_cpus_that_are_available() {
        let has = [("vCPUs", "8"), ("vCPUsAvailable", "2"), ("MemoryGB", "3.5")];
        let size =
            json!({"capabilities": has.map(|(name, value)| json!({"name": name, "value": value}))});
        assert_eq!(
            flavor(&size),
            Flavor {
                vcpus: 2,
                ram_mib: 3584,
                gpus: 0
            }
        );
    }
}
