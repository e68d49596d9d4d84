//! How much of a cloud's quotas something takes.

use std::collections::BTreeMap;

use muster_inventory::spec::{ROOT_SIZE, SERVERS_VOLUMES};

use crate::observed::Flavor;

/// By the cloud's name for each quota.
#[derive(Default)]
pub(crate) struct Amounts(pub BTreeMap<String, i64>);

impl Amounts {
    pub fn add(&mut self, quota: &str, amount: i64) {
        if amount > 0 {
            *self.0.entry(quota.to_owned()).or_default() += amount;
        }
    }

    pub fn server(&mut self, flavor: Option<&Flavor>, placement: &BTreeMap<String, String>) {
        if let Some(flavor) = flavor {
            self.add("instances", 1);
            self.add("cores", flavor.vcpus.into());
            self.add("ram", flavor.ram_mib as i64);
        }
        for [size, kind] in SERVERS_VOLUMES {
            if let Some(size) = placement.get(size).and_then(|it| it.parse().ok()) {
                self.volume(placement.get(kind), 1, size);
            }
        }
    }

    pub fn volume(&mut self, kind: Option<&String>, count: i64, gigabytes: i64) {
        let suffixes = [String::new()].into_iter();
        for suffix in suffixes.chain(kind.map(|it| format!("_{it}"))) {
            self.add(&format!("volumes{suffix}"), count);
            self.add(&format!("gigabytes{suffix}"), gigabytes);
        }
    }
}

pub(crate) fn root_size(placement: &BTreeMap<String, String>) -> Option<u32> {
    placement.get(ROOT_SIZE)?.parse().ok()
}
