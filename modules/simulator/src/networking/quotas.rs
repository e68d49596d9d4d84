//! The project's quotas, counted from what it holds.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use muster_inventory::spec::ROOT_SIZE;
use muster_planner::observed::Observed;
use muster_planner::observed::networking::Limits;

use crate::Cloud;

impl Cloud {
    pub fn usage(&self) -> BTreeMap<&'static str, i64> {
        let (networking, servers, volumes) = (
            self.networking(),
            &self.observed.servers,
            &self.observed.volumes,
        );
        let roots = servers
            .iter()
            .filter_map(|it| it.placement.get(ROOT_SIZE)?.parse().ok());
        let sizes = Vec::from_iter(volumes.iter().map(|it| it.size_gb as usize).chain(roots));
        let interfaces: usize = networking.routers.iter().map(|it| it.networks.len()).sum();
        let counts = [
            ("instances", servers.len()),
            (
                "cores",
                servers.iter().map(|it| it.flavor.vcpus as usize).sum(),
            ),
            (
                "ram",
                servers.iter().map(|it| it.flavor.ram_mib as usize).sum(),
            ),
            ("volumes", sizes.len()),
            ("gigabytes", sizes.iter().sum()),
            ("network", networking.networks.len()),
            (
                "subnet",
                networking.networks.iter().map(|it| it.subnets.len()).sum(),
            ),
            ("router", networking.routers.len()),
            ("port", self.all_ports().count() + interfaces),
            ("floatingip", networking.addresses.len()),
            ("security_group", networking.groups.len()),
            (
                "security_group_rule",
                networking.groups.iter().map(|it| it.rules.len()).sum(),
            ),
        ];
        let mut usage = BTreeMap::from(counts.map(|(quota, count)| (quota, count as i64)));
        for (quota, amount) in networking.leftovers.iter().flat_map(|it| &it.frees) {
            *usage.entry(quota).or_default() += *amount as i64;
        }
        usage
    }

    /// What a provider would report, with what is free of each quota.
    pub fn observe(&self) -> Cow<'_, Observed> {
        if self.quotas.is_empty() {
            return Cow::Borrowed(&self.observed);
        }
        let free = self
            .usage()
            .into_iter()
            .filter_map(|(quota, used)| Some((quota.to_owned(), self.quotas.get(quota)? - used)));
        let mut observed = self.observed.clone();
        if let Some(networking) = observed.networking_mut() {
            networking.limits = Some(Limits {
                free: free.collect(),
                ..Limits::default()
            });
        }
        Cow::Owned(observed)
    }

    /// A project that is over a quota may still do whatever takes no more of it.
    pub(crate) fn within_quotas(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if self.quotas.is_empty() {
            return work(self);
        }
        let before = self.usage();
        work(self)?;
        for (quota, used) in self.usage() {
            let claim = i64::from(quota == "security_group");
            ensure!(
                used <= before[quota]
                    || self
                        .quotas
                        .get(quota)
                        .is_none_or(|most| used + claim <= *most),
                "quota exceeded for {quota}"
            );
        }
        Ok(())
    }
}
