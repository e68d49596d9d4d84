//! What a cluster without a scheduler cannot have.

use super::model::Spec;
use super::services::{OPEN_ONDEMAND, PORTAL};
use crate::fault::Faults;
use crate::inventory::Inventory;
use crate::vars::Repair;

const PROBLEM: &str = "it needs Slurm, and cluster_scheduler is none; remove one of the two";

pub(super) fn check(spec: &Spec, inventory: &Inventory, faults: &mut Faults) {
    if spec.has_slurm() || spec.is_absent() {
        return;
    }
    for node in spec.pool() {
        faults.add_for(&node.name, "node_pool", PROBLEM);
    }
    if spec.vars.cluster_repair != Repair::None {
        faults.add("cluster_repair", PROBLEM);
    }
    for group in [PORTAL, OPEN_ONDEMAND, "hpctests", "mail"] {
        if inventory
            .hosts
            .values()
            .any(|host| host.groups.contains(group))
        {
            faults.add(&format!("group {group}"), PROBLEM);
        }
    }
}

impl Spec {
    pub fn need_slurm(&self, playbook: &str) -> Result<(), Faults> {
        match self.has_slurm() {
            true => Ok(()),
            false => Err(Faults::one(
                "cluster_scheduler",
                format!("it is none, and {playbook} needs Slurm"),
            )),
        }
    }
}
