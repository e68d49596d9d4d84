//! What each compute node offers to jobs.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use muster_requests::node_facts::Hardware;
use muster_slurm::layout::Node;
use serde::{Deserialize, Serialize};

use crate::system::files::file;

const FORMAT: u64 = 1;
const LEAST_RESERVED_MIB: u64 = 256;
/// A kernel's own share varies a little from boot to boot, which must not change `slurm.conf`.
const MEMORY_STEP_MIB: u64 = 64;

/// Kept on the state volume, for the nodes that a run does not reach.
#[derive(Default, Deserialize, Serialize)]
pub struct Measurements {
    format: u64,
    nodes: BTreeMap<String, Measurement>,
}

/// It holds only while the node has the flavor that it was taken on.
#[derive(Clone, Deserialize, Serialize)]
struct Measurement {
    vcpus: u32,
    ram_mib: u64,
    hardware: Hardware,
}

impl Measurements {
    pub fn read(path: &Path) -> Result<Self> {
        let Some(found) = file::read(path)? else {
            return Ok(Self::default());
        };
        let advice = || {
            let path = path.display();
            format!(
                "{path} is a newer Muster's, or damaged; upgrade this one, or else delete it and run without --limit"
            )
        };
        let stored: Self = serde_json::from_slice(&found.bytes).with_context(advice)?;
        ensure!(stored.format == FORMAT, advice());
        Ok(stored)
    }

    pub fn updated(&self, nodes: &[Node], fresh: &BTreeMap<String, Hardware>) -> Self {
        let measurement = |node: &Node| {
            let (vcpus, ram_mib) = (node.vcpus, node.ram_mib);
            let earlier = self.nodes.get(&node.name);
            let earlier = earlier.filter(|it| (it.vcpus, it.ram_mib) == (vcpus, ram_mib));
            let hardware = *fresh.get(&node.name).or(earlier.map(|it| &it.hardware))?;
            Some((
                node.name.clone(),
                Measurement {
                    vcpus,
                    ram_mib,
                    hardware,
                },
            ))
        };
        Self {
            format: FORMAT,
            nodes: nodes.iter().filter_map(measurement).collect(),
        }
    }

    /// With `memory_mib` as Slurm's `RealMemory`: always less than the node will report.
    pub fn offer(&self, node: &Node, in_container: bool, reserved_mib: Option<u64>) -> Hardware {
        let whole = match self.nodes.get(&node.name).map(|it| it.hardware) {
            Some(host) if in_container && !node.existing => Hardware::flat(
                node.vcpus.min(host.cpus()),
                node.ram_mib.min(host.memory_mib),
            ),
            Some(measured) => measured,
            // Firmware and kernel take up to a tenth of a flavor's memory.
            None => Hardware::flat(node.vcpus, node.ram_mib / 10 * 9),
        };
        let reserved = reserved_mib.unwrap_or(LEAST_RESERVED_MIB.max(whole.memory_mib / 20));
        let steps = whole.memory_mib.saturating_sub(reserved) / MEMORY_STEP_MIB;
        Hardware {
            memory_mib: steps * MEMORY_STEP_MIB,
            ..whole
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn node(ram_mib: u64) -> Node {
        Node {
            name: "a".into(),
            address: [10, 0, 0, 2].into(),
            vcpus: 4,
            existing: false,
            ram_mib,
            features: Vec::new(),
            pool: false,
            gpus: 0,
            mig: Default::default(),
            gpu_type: None,
            switches: Vec::new(),
            params: Default::default(),
        }
    }

    fn measured(memory_mib: u64) -> Measurements {
        let fresh = [("a".to_owned(), Hardware::flat(64, memory_mib))].into();
        Measurements::default().updated(&[node(8192)], &fresh)
    }

    #[test]
    fn memory_is_held_back_from_what_was_measured() {
        let offered = |mib, reserved| measured(mib).offer(&node(8192), false, reserved).memory_mib;
        assert_eq!(offered(7940, None), 7488);
        assert_eq!(offered(7938, None), 7488);
        assert_eq!(offered(1970, None), 1664);
        assert_eq!(offered(7940, Some(2000)), 5888);
    }

    #[test]
    fn a_container_offers_its_flavor_and_not_its_host() {
        assert_eq!(
            measured(99_000).offer(&node(8192), true, None),
            Hardware::flat(4, 7744)
        );
    }

    #[test]
    fn a_measurement_outlives_a_run_that_misses_the_node_but_not_a_resize() {
        let after = |ram_mib| {
            let kept = measured(7940).updated(&[node(ram_mib)], &BTreeMap::new());
            kept.offer(&node(ram_mib), false, None)
        };
        assert_eq!(after(8192), Hardware::flat(64, 7488));
        assert_eq!(after(4096), Hardware::flat(4, 3392));
    }
}
