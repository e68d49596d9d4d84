//! What the `node_facts` module takes.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;

/// Wait for a node, and find the few facts that the roles need.
///
/// It stands in for `wait_for_connection` and `setup`, in one round trip. A node that does not answer
/// in time fails the task.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// How many seconds ssh is tried for.
    #[serde(default)]
    pub wait: u32,
    /// Why the node cannot be reached. When it is set, the task fails with it at once.
    pub problem: Option<String>,
    /// The node boots for the first time, so cloud-init is waited for.
    #[serde(default)]
    pub first_boot: bool,
    /// The optional services that it is to run.
    #[serde(default)]
    pub services: Vec<String>,
    /// Muster did not make the machine, so `machine` is wanted too.
    #[serde(default)]
    pub existing: bool,
    /// The packages whose versions are wanted.
    #[serde(default)]
    pub versions_of: Vec<String>,
}

impl Request for Args {
    const MODULE: &str = "node_facts";
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Facts {
    /// cloud-init is still running. The task goes on until it is false.
    pub booting: bool,
    /// The key to the roles' data for this distribution.
    pub family: Family,
    /// A Python of at least 3.9, once the role `system` has run.
    pub python: String,
    /// The release of the kernel that runs.
    pub kernel: String,
    /// Whether the node is a container.
    pub container: bool,
    /// Whether it has the service that launches and rebuilds nodes.
    pub has_agent: bool,
    /// The optional services that it has.
    pub services: Vec<String>,
    /// It has a service that it is not to run, or lacks something that the role `system` prepares.
    pub unprepared: bool,
    /// Its `sockets`, `cores_per_socket`, `threads_per_core` and `memory_mib`.
    pub hardware: Hardware,
    /// The version of each of `versions_of` that is installed.
    pub versions: BTreeMap<String, String>,
    /// The generation that `node_converge` last stored, or 0.
    pub generation: u64,
    /// The digest of the manifest that it last kept, unless a later run has begun to change it.
    #[serde(default)]
    pub kept_manifest: Option<String>,
    /// Whether its sshd refuses, for a while, an address whose logins have failed. OpenSSH does from 9.8 on.
    #[serde(default)]
    pub has_ssh_penalties: bool,
    /// Whether it is enrolled in FreeIPA.
    pub is_enrolled: bool,
    /// How it reaches the switches between its NVIDIA GPUs, if it has any.
    #[serde(default)]
    pub nvswitch: Option<NvSwitch>,
    /// What only an existing machine has to say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub machine: Option<Machine>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Machine {
    /// Whether it is a cluster's.
    pub is_taken_over: bool,
    /// The public half of the host key that ssh prefers among its own.
    pub host_key: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum NvSwitch {
    /// They are PCI devices, as with A100 and H100.
    Pci,
    /// They are behind an InfiniBand card, as with B200.
    Infiniband,
}

/// The distributions that Muster has data for.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    Debian,
    Debian14,
    Ubuntu24,
    Ubuntu26,
    El8,
    El9,
    El10,
}

/// Families that have the same package manager and layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kin {
    Debian,
    Enterprise,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub struct Hardware {
    /// Processor packages.
    #[schemars(range(min = 1))]
    pub sockets: u32,
    /// Cores in each.
    #[schemars(range(min = 1))]
    pub cores_per_socket: u32,
    /// Hardware threads in each core.
    #[schemars(range(min = 1))]
    pub threads_per_core: u32,
    /// The memory that the kernel can give out, in MiB.
    pub memory_mib: u64,
}

impl Family {
    pub fn kin(self) -> Kin {
        match self {
            Self::Debian | Self::Debian14 | Self::Ubuntu24 | Self::Ubuntu26 => Kin::Debian,
            Self::El8 | Self::El9 | Self::El10 => Kin::Enterprise,
        }
    }

    /// A Python of at least 3.9, once the role `system` has run.
    pub fn python(self) -> &'static str {
        match self {
            Self::Debian | Self::Debian14 | Self::Ubuntu24 | Self::Ubuntu26 | Self::El10 => {
                "/usr/bin/python3"
            }
            Self::El8 | Self::El9 => "/usr/bin/python3.11",
        }
    }
}

impl Hardware {
    /// For a shape that is unknown. Only with a socket for each processor does slurmd set aside the real
    /// shape; with any other guess it would use one thread of each core.
    pub fn flat(cpus: u32, memory_mib: u64) -> Self {
        Self {
            sockets: cpus.max(1),
            cores_per_socket: 1,
            threads_per_core: 1,
            memory_mib,
        }
    }

    pub fn cpus(&self) -> u32 {
        self.sockets * self.cores_per_socket * self.threads_per_core
    }
}
