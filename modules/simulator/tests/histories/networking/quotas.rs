//! Quotas with no room to spare, so that a plan that takes more than it says is refused by the cloud.

use muster_inventory::spec::Spec;
use muster_planner::plan::Scope;
use muster_planner::planner;
use muster_simulator::Cloud;

/// Sets each to the least that the planner accepts, and returns what it said to a full project.
pub fn tighten(spec: &Spec, scope: &Scope, cloud: &mut Cloud) -> String {
    let usage = cloud.usage().into_iter();
    cloud.quotas = usage
        .map(|(quota, used)| (quota.to_owned(), used))
        .collect();
    let refusal = planner::plan(spec, &cloud.observe(), scope).err();
    let refusal = refusal.map(|it| it.to_string()).unwrap_or_default();
    for (quota, most) in &mut cloud.quotas {
        let start = format!("quota exceeded for {quota}: the plan needs ");
        let words = refusal.split_once(&start).map(|(_, rest)| rest.split(' '));
        let needed = words.and_then(|mut it| it.next()?.parse::<i64>().ok());
        *most += needed.unwrap_or_default();
    }
    refusal
}
