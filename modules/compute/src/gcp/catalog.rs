//! The region's zones, machine types and quotas.

use anyhow::Result;
use serde::Deserialize;

use super::errors::has_status;
use super::{ComputeEngine, is_name, path_of};
use crate::{Demand, Flavor, Quota, Unit};

/// A project is read as one without zones.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Region {
    zones: Vec<String>,
    quotas: Vec<Limit>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Limit {
    metric: String,
    limit: f64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MachineType {
    guest_cpus: u32,
    memory_mb: u64,
    #[serde(default)]
    accelerators: Vec<Accelerator>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Accelerator {
    guest_accelerator_type: String,
    guest_accelerator_count: u32,
}

impl MachineType {
    pub fn size(&self) -> Flavor {
        let gpus = self.accelerators.iter();
        Flavor {
            vcpus: self.guest_cpus,
            ram_mib: self.memory_mb,
            gpus: gpus.map(|it| it.guest_accelerator_count).sum(),
        }
    }
}

impl ComputeEngine {
    async fn region(&self) -> Result<&Region> {
        let path = format!("{}/regions/{}", self.project, self.settings.region);
        self.region.get_or_try_init(|| self.api.get(&path)).await
    }

    /// Their paths.
    pub(super) async fn zones(&self) -> Result<Vec<&str>> {
        let zones = &self.region().await?.zones;
        Ok(zones.iter().map(|it| path_of(it)).collect())
    }

    /// No list has the custom types, but each can be asked for by its name.
    pub(super) async fn machine_type(&self, name: &str) -> Result<Option<MachineType>> {
        if !is_name(name) {
            return Ok(None);
        }
        for zone in self.zones().await? {
            match self.api.find(&format!("{zone}/machineTypes/{name}")).await {
                Ok(None) => {}
                // A custom size that cannot be.
                Err(error) if has_status(&error, &[400]) => {}
                found => return found,
            }
        }
        Ok(None)
    }

    pub(super) async fn quotas_for(&self, demand: &Demand) -> Result<Vec<Quota>> {
        let machine = self.machine_type(&demand.flavor).await?;
        let built_in = machine.as_ref().and_then(|it| it.accelerators.first());
        let gpu = (demand.gpu_type.as_deref()).or(built_in.map(|it| &*it.guest_accelerator_type));
        let project: Region = self.api.get(&self.project).await?;
        let limits = self.region().await?.quotas.iter().chain(&project.quotas);
        Ok(drawn_on(&Vec::from_iter(limits), demand, gpu))
    }
}

/// The newest series and GPUs have quotas that Compute Engine does not tell.
fn drawn_on(limits: &[&Limit], demand: &Demand, gpu: Option<&str>) -> Vec<Quota> {
    let find = |metric: &str| limits.iter().find(|it| it.metric == metric);
    // Spot servers use the usual quota until the region has been granted one for them.
    let regional = |usual: &str, spot: &str| {
        let granted = find(spot).filter(|it| demand.is_spot && it.limit != 0.0);
        granted.or(find(usual))
    };
    let cpus = match demand.flavor.split('-').next().unwrap_or_default() {
        "n1" | "e2" | "f1" | "g1" | "custom" => "CPUS".into(),
        // Its GPUs' quota is all that it needs.
        "a2" => String::new(),
        series => format!("{}_CPUS", series.to_uppercase()),
    };
    let mut drawn = vec![
        (regional(&cpus, "PREEMPTIBLE_CPUS"), Unit::Cpus),
        (find("CPUS_ALL_REGIONS"), Unit::Cpus),
    ];
    if let Some(gpu) = gpu {
        let model = gpu.replace("tesla-", "").replace('-', "_").to_uppercase();
        let (usual, spot) = (format!("{model}_GPUS"), format!("PREEMPTIBLE_{model}_GPUS"));
        drawn.push((regional(&usual, &spot), Unit::Gpus));
        drawn.push((find("GPUS_ALL_REGIONS"), Unit::Gpus));
    }
    let known = drawn.into_iter().filter_map(|(limit, counts)| {
        // A negative limit is none.
        limit.filter(|it| it.limit >= 0.0).map(|it| Quota {
            name: it.metric.clone(),
            counts,
            limit: it.limit as u64,
        })
    });
    known.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_draws_on_the_quotas_of_its_series_and_its_gpus() {
        let limits = [
            ("CPUS", 24.0),
            ("N2_CPUS", 8.0),
            ("A2_CPUS", 0.0),
            ("PREEMPTIBLE_CPUS", 0.0),
            ("CPUS_ALL_REGIONS", -1.0),
            ("NVIDIA_T4_GPUS", 1.0),
            ("PREEMPTIBLE_NVIDIA_T4_GPUS", 4.0),
            ("GPUS_ALL_REGIONS", 0.0),
        ];
        let limits = limits.map(|(metric, limit)| Limit {
            metric: metric.into(),
            limit,
        });
        let names = |flavor: &str, is_spot, gpu| {
            let demand = Demand {
                flavor: flavor.into(),
                is_spot,
                gpu_type: None,
            };
            let quotas = drawn_on(&limits.each_ref(), &demand, gpu);
            Vec::from_iter(quotas.into_iter().map(|it| it.name)).join(" ")
        };
        assert_eq!(names("n2-custom-2-4096", true, None), "N2_CPUS");
        assert_eq!(names("c4-standard-2", false, None), "");
        assert_eq!(names("a2-highgpu-1g", false, None), "");
        let t4 = Some("nvidia-tesla-t4");
        assert_eq!(
            names("n1-standard-8", false, t4),
            "CPUS NVIDIA_T4_GPUS GPUS_ALL_REGIONS"
        );
        assert_eq!(
            names("custom-2-4096", true, t4),
            "CPUS PREEMPTIBLE_NVIDIA_T4_GPUS GPUS_ALL_REGIONS"
        );
    }
}
