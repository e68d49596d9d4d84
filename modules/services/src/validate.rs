//! All that is wrong with the services' variables, before anything changes.

use std::collections::{BTreeMap, BTreeSet};

use muster_inventory::fault::Faults;
use muster_inventory::inventory::{CONTROL, Inventory};
use muster_inventory::spec::{Roles, misspelt_groups, near_miss};
use muster_inventory::vars::Scheduler;

use crate::base::slurm::policy;
use crate::catalog::{self, SERVICES};
use crate::context::DIRECTORIES;
use crate::optional::directory;
use crate::placement;
use crate::selection::Selection;
use crate::settings::{Variables, appliance};

/// The variables whose values [`inventory`] needs.
pub fn variables_to_read(inventory: &Inventory, selection: &Selection) -> BTreeSet<String> {
    let (on, site) = (services_on(inventory), Selection::everything());
    // The records of DNS are removed with its settings, after its group has been emptied.
    let is_read = |service: &&catalog::Listed| {
        service.role == "dns"
            || (on.contains(service.name)
                && (site.has(service.role) || selection.has(service.role)))
    };
    let own = BTreeSet::from_iter(SERVICES.iter().filter(is_read).flat_map(|it| &it.variables));
    let names = inventory.variable_names.keys();
    names
        .filter(|name| appliance::is_the_appliances(name))
        .chain(own)
        .cloned()
        .collect()
}

fn services_on(inventory: &Inventory) -> BTreeSet<&'static str> {
    let optional = BTreeSet::from_iter(placement::of(inventory).into_values().flatten());
    let anywhere = Roles {
        control: true,
        login: true,
        compute: true,
        nfs_server: true,
        without_slurm: inventory.scheduler() == Scheduler::None,
    };
    SERVICES
        .iter()
        .filter(|it| it.is_on(anywhere, &optional))
        .map(|it| it.name)
        .collect()
}

/// A value that cannot be rendered yet is left for [`nodes`].
pub fn inventory(
    inventory: &Inventory,
    variables: &Variables,
    selection: &Selection,
    faults: &mut Faults,
) {
    misspelt_groups::check(inventory, &Vec::from_iter(placement::groups()), faults);
    let placed = placement::of(inventory);
    let runs = |service: &str| placed.values().any(|services| services.contains(service));
    for group in ["sssd", "directory"]
        .into_iter()
        .filter(|it| runs(it) && runs("freeipa"))
    {
        faults.add(
            &format!("group {group}"),
            "it and the group freeipa both configure sssd; empty one of them",
        );
    }
    if runs("directory") && !runs("portal_hub") {
        faults.add(
            "group directory",
            "people join it in the portal; put a login node into the group portal, and none into openondemand",
        );
    }
    if runs("mfa") && runs("openondemand") {
        faults.add(
            "group mfa",
            "Open OnDemand would let users in without a code; empty one of the two groups",
        );
    }
    check_names(inventory, variables, faults);
    let keeps_accounts =
        selection.is_site || selection.has("slurm") || selection.has("basic_users");
    if let Some(control) = control_of(inventory).filter(|_| keeps_accounts) {
        let mut found = muster_protocol::faults::Faults::default();
        policy::check(
            variables,
            control,
            DIRECTORIES.into_iter().any(runs),
            &mut found,
        );
        if runs("directory") {
            directory::check_ids(variables, control, &mut found);
        }
        for (path, problem) in found.into_pairs() {
            faults.add_for(control, &path, problem);
        }
    }
    let (mut verdicts, scheduler) = (Verdicts::new(), inventory.scheduler());
    for (name, own) in &inventory.hosts {
        let services = SERVICES.iter().filter(|it| {
            selection.judges(it) && it.is_on(Roles::of(&own.groups, scheduler), &placed[name])
        });
        for service in services {
            check(service, variables, name, &mut verdicts, faults);
        }
    }
}

pub fn control_of(inventory: &Inventory) -> Option<&str> {
    let mut hosts = inventory.hosts.iter();
    hosts
        .find(|(_, host)| host.groups.contains(CONTROL))
        .map(|(name, _)| &**name)
}

/// By service and values. Most hosts have the same, and a list of users is long.
type Verdicts = BTreeMap<(&'static str, Vec<Option<usize>>, bool), Vec<(String, String)>>;

fn check(
    service: &catalog::Listed,
    variables: &Variables,
    host: &str,
    verdicts: &mut Verdicts,
    faults: &mut Faults,
) {
    let is_complete = variables
        .unreadable(host, &service.variables)
        .next()
        .is_none();
    let key = (
        service.name,
        variables.places(host, &service.variables),
        is_complete,
    );
    for (path, problem) in verdicts
        .entry(key)
        .or_insert_with(|| (service.check)(variables, host).into_pairs())
    {
        faults.add_for(host, path, &*problem);
    }
}

/// Once the nodes' facts and the secrets exist. With `is_final`, a template that still fails is a fault.
pub fn nodes<'a>(
    nodes: impl IntoIterator<Item = &'a muster_planner::resolved::NodeValues>,
    variables: &Variables,
    selection: &Selection,
    is_final: bool,
) -> Result<(), Faults> {
    let (mut faults, mut verdicts) = (Faults::default(), Verdicts::new());
    for node in nodes {
        for service in catalog::of_node(node).filter(|it| selection.judges(it)) {
            check(service, variables, &node.name, &mut verdicts, &mut faults);
            for (name, message) in variables
                .unreadable(&node.name, &service.variables)
                .filter(|_| is_final)
            {
                faults.add_for(&node.name, name, format!("its template fails: {message}"));
            }
        }
    }
    faults.or(())
}

/// Misspelt names, and the appliance's.
fn check_names(inventory: &Inventory, variables: &Variables, faults: &mut Faults) {
    let (on, known) = (services_on(inventory), catalog::variable_names());
    let in_use = SERVICES.iter().filter(|it| on.contains(it.name));
    let in_use = Vec::from_iter(in_use.flat_map(|it| it.variables.clone()));
    let is_taken = |name: &str| known.contains(name) || appliance::is_the_appliances(name);
    near_miss::check_against(inventory, &in_use, is_taken, faults);
    let own = inventory.own_variables();
    for (name, host) in &inventory.variable_names {
        if appliance::is_the_appliances(name)
            && !own.contains(name)
            && let Some(advice) = appliance::advice(name, variables.get(host, name))
        {
            faults.add_for(host, name, advice.trim_end().replace('\n', "\n      "));
        }
    }
}
