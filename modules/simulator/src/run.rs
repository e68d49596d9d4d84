//! Running a plan's steps one after another, in an order of the test's choosing.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use muster_inventory::spec::Spec;
use muster_planner::plan::{Plan, Step};

use crate::Cloud;

/// Any of the orders that the steps' `after` allows.
pub fn random_order<'a>(plan: &'a Plan, rng: &mut Rng) -> Result<Vec<&'a Step>> {
    let mut waiting: Vec<_> = plan.steps().collect();
    let (mut order, mut done) = (Vec::new(), BTreeSet::new());
    while !waiting.is_empty() {
        let is_ready = |index: &usize| waiting[*index].after.iter().all(|id| done.contains(id));
        let ready: Vec<_> = (0..waiting.len()).filter(is_ready).collect();
        let step = waiting.swap_remove(rng.choice(ready).context("no step can start")?);
        done.insert(step.id);
        order.push(step);
    }
    Ok(order)
}

pub fn apply(cloud: &mut Cloud, spec: &Spec, steps: &[&Step]) -> Result<()> {
    let mut done = BTreeSet::new();
    for Step { id, after, op } in steps {
        ensure!(done.insert(id), "{id:?} runs twice");
        for earlier in after {
            ensure!(
                earlier < id,
                "{id:?} waits for {earlier:?}, whose id is not lower"
            );
            ensure!(done.contains(earlier), "{id:?} runs before {earlier:?}");
        }
        let outcome = cloud.execute(spec, op);
        outcome.with_context(|| format!("the cloud refused {op:?}"))?;
    }
    Ok(())
}
