//! Adding up what the pool can take, and asking the cloud what the account may have.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use futures_util::future::try_join_all;
use muster_compute::{Demand, Quota, Unit};
use muster_inventory::spec::{GPU_TYPE, Node, SPOT_EVICTION, Spec};
use muster_planner::observed::Flavor;
use muster_planner::plan::{QuotaUse, Reach};

use super::Servers;

fn demands(node: &Node) -> impl Iterator<Item = Demand> {
    node.flavors().map(|flavor| Demand {
        flavor: flavor.to_string(),
        is_spot: node.placement.contains_key(SPOT_EVICTION),
        gpu_type: node.placement.get(GPU_TYPE).cloned(),
    })
}

impl Servers {
    pub async fn reach(&self, spec: &Spec, flavors: &[Flavor]) -> Reach {
        let all = BTreeSet::from_iter(spec.pool().flat_map(demands));
        let asked = all.into_iter().map(async |demand| -> Result<_> {
            let quotas = self.compute.quotas(&demand).await?;
            Ok((demand, quotas))
        });
        match try_join_all(asked).await {
            Ok(quotas) => add_up(spec.pool(), flavors, &BTreeMap::from_iter(quotas)),
            Err(error) => Reach {
                untold: Some(format!("{error:#}")),
                ..add_up(spec.pool(), flavors, &BTreeMap::new())
            },
        }
    }
}

/// Each host counts with the largest flavor that it may get.
fn add_up<'a>(
    pool: impl Iterator<Item = &'a Node>,
    flavors: &[Flavor],
    quotas: &BTreeMap<Demand, Vec<Quota>>,
) -> Reach {
    let (mut reach, mut uses) = (Reach::default(), BTreeMap::new());
    for node in pool {
        let size = |demand: &Demand, unit| {
            let flavor = flavors.iter().find(|it| it.name == demand.flavor);
            u64::from(match unit {
                Unit::Cpus => flavor.map_or(0, |it| it.vcpus),
                Unit::Gpus => node.gpus.or(flavor.map(|it| it.gpus)).unwrap_or(0),
            })
        };
        let most = |unit| demands(node).map(|it| size(&it, unit)).max().unwrap_or(0);
        reach.cpus += most(Unit::Cpus);
        reach.gpus += most(Unit::Gpus);
        let mut own = BTreeMap::new();
        for demand in demands(node) {
            for quota in quotas.get(&demand).into_iter().flatten() {
                let needed = own.entry((&quota.name, quota.limit)).or_default();
                *needed = size(&demand, quota.counts).max(*needed);
            }
        }
        for (quota, needed) in own {
            *uses.entry(quota).or_default() += needed;
        }
    }
    let uses = uses.into_iter().map(|((name, limit), needed)| QuotaUse {
        name: name.clone(),
        needed,
        limit,
    });
    Reach {
        quotas: uses.filter(|it| it.needed > 0).collect(),
        ..reach
    }
}
