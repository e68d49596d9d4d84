//! How far the nodes can confine jobs.

use serde_json::{Value, json};

/// Where the `local` provider gives a node its share of the host's cgroup v1 hierarchies.
pub const LEGACY_MOUNT: &str = "/cgv1";

#[derive(Clone, Copy)]
pub enum Cgroups {
    Full,
    /// Without the memory controller.
    Legacy,
    Unavailable,
}

impl Cgroups {
    /// `ProctrackType`, `TaskPlugin` and `JobAcctGatherType`.
    pub fn plugins(self) -> (&'static str, &'static str, &'static str) {
        let confining = "task/cgroup,task/affinity";
        match self {
            Self::Full => ("proctrack/cgroup", confining, "jobacct_gather/cgroup"),
            Self::Legacy => ("proctrack/cgroup", confining, "jobacct_gather/linux"),
            Self::Unavailable => (
                "proctrack/linuxproc",
                "task/affinity",
                "jobacct_gather/linux",
            ),
        }
    }

    pub fn cgroup_settings(self) -> Value {
        match self {
            Self::Full => json!({
                "CgroupPlugin": "autodetect",
                "ConstrainCores": "yes",
                "ConstrainDevices": "yes",
                "ConstrainRAMSpace": "yes",
                "ConstrainSwapSpace": "yes",
            }),
            Self::Legacy => json!({
                "CgroupPlugin": "cgroup/v1",
                "CgroupMountpoint": LEGACY_MOUNT,
                "ConstrainCores": "yes",
                "ConstrainDevices": "yes",
            }),
            Self::Unavailable => json!({"CgroupPlugin": "disabled"}),
        }
    }
}
