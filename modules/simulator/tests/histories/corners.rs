//! Cases that random edits do not reach, or reach too seldom to rely on.

use std::num::NonZeroUsize;

use fastrand::Rng;
use muster_inventory::spec::{Pick, Spec};
use muster_planner::plan::{Op, Plan, Scope};
use muster_planner::planner;
use muster_simulator::{Cloud, apply, random_order};

use crate::site::{Machine, Site, Source};

/// Its subnet has room for five.
pub fn site_of(hosts: usize) -> Site {
    let mut site = Site::new("hpc", "production", "10.0.0.0/29");
    let more = (2..hosts).map(|number| (format!("n{number}"), Machine::default()));
    site.machines.extend(more);
    site
}

pub fn plan(spec: &Spec, cloud: &Cloud) -> Plan {
    planner::plan(spec, &cloud.observed, &Scope::Everything).unwrap()
}

/// Tries many orders, and returns the cloud after the last.
pub fn provisioned(spec: &Spec, before: &Cloud) -> Cloud {
    let plan = plan(spec, before);
    let mut cloud = before.clone();
    for seed in 0..30 {
        cloud = before.clone();
        apply(
            &mut cloud,
            spec,
            &random_order(&plan, &mut Rng::with_seed(seed)).unwrap(),
        )
        .unwrap();
    }
    cloud
}

pub fn refusal(site: &Site, cloud: &Cloud) -> String {
    let outcome = planner::plan(&site.spec().unwrap(), &cloud.observed, &Scope::Everything);
    outcome.unwrap_err().to_string()
}

#[test]
fn a_host_is_renamed_in_a_full_subnet_and_none_is_added() {
    let mut site = site_of(5);
    let cloud = provisioned(&site.spec().unwrap(), &Cloud::default());
    site.machines.insert("renamed".into(), Machine::default());
    assert!(refusal(&site, &cloud).contains("has room for 5 nodes, not 6"));
    site.machines.remove("n4");
    let cloud = provisioned(&site.spec().unwrap(), &cloud);
    assert!(cloud.observed.servers.iter().any(|it| it.host == "renamed"));
}

#[test]
fn a_new_host_in_a_full_subnet_waits_for_the_address_that_another_leaves() {
    let mut site = site_of(4);
    let cloud = provisioned(&site.spec().unwrap(), &Cloud::default());
    site.machines.get_mut("n3").unwrap().address = Some([10, 0, 0, 6].into());
    site.machines.insert("n4".into(), Machine::default());
    assert_eq!(
        provisioned(&site.spec().unwrap(), &cloud)
            .observed
            .servers
            .len(),
        5
    );
}

#[test]
fn two_images_of_one_name_are_both_built() {
    let mut cloud = Cloud::default();
    cloud.add_image("rocky-10", false);
    let mut spec = site_of(2).spec().unwrap();
    for (node, image) in spec.nodes.values_mut().zip(&cloud.observed.images[2..]) {
        node.image = Pick::Id(image.id.0.clone());
    }
    assert!(
        provisioned(&spec, &cloud)
            .observed
            .images
            .iter()
            .all(|it| it.ready)
    );
}

#[test]
fn a_pattern_picks_the_newest_image_that_matches() {
    let mut spec = site_of(2).spec().unwrap();
    spec.nodes
        .values_mut()
        .for_each(|node| node.image = Pick::Pattern("^debian".into()));
    let mut cloud = Cloud::default();
    cloud.add_image("debian-11", true);
    cloud.add_image("ubuntu", true);
    let observed = provisioned(&spec, &cloud).observed;
    assert_eq!(observed.servers[0].disk.image, observed.images[3].id);
}

#[test]
fn two_resources_with_one_mark_are_left_to_the_operator() {
    let site = site_of(2);
    let mut cloud = provisioned(&site.spec().unwrap(), &Cloud::default());
    cloud.observed.networks.extend_from_within(..1);
    cloud.observed.servers.extend_from_within(..1);
    cloud.observed.volumes.extend_from_within(..1);
    let refusal = refusal(&site, &cloud);
    assert_eq!(refusal.matches("there are several").count(), 3, "{refusal}");
}

#[test]
fn existing_may_not_name_a_volume_that_the_plan_makes() {
    let (mut site, mut cloud) = (site_of(2), Cloud::default());
    cloud.add_unmarked_volume("hpc-home");
    let volumes = &mut site.machines.get_mut("n1").unwrap().volumes;
    volumes.insert("old", Source::Existing("hpc-home".into()));
    assert!(refusal(&site, &cloud).contains("makes a new volume named hpc-home"));
}

#[test]
fn a_rebuild_goes_batch_by_batch_and_ends_with_control() {
    let spec = site_of(4).spec().unwrap();
    let scope = Scope::Rebuild {
        hosts: spec.nodes.keys().cloned().collect(),
        image: None,
        batch_size: NonZeroUsize::new(2).unwrap(),
    };
    let cloud = provisioned(&spec, &Cloud::default());
    let plan = planner::plan(&spec, &cloud.observed, &scope).unwrap();
    let host = |id| match &plan.steps().find(|step| step.id == id).unwrap().op {
        Op::RebuildServer { host, .. } => host.as_str(),
        other => panic!("{other:?}"),
    };
    let waits = plan.steps().map(|step| {
        let earlier = Vec::from_iter(step.after.iter().copied().map(host));
        format!("{} after {}", host(step.id), earlier.join(","))
    });
    assert_eq!(
        Vec::from_iter(waits),
        ["n0 after n3", "n1 after ", "n2 after ", "n3 after n1,n2"]
    );
}
