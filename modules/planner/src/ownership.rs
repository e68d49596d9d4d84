//! Never a second cluster by accident, and never one environment acting on another's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use muster_inventory::fault::Faults;
use muster_inventory::spec::{Mark, Spec, share_name};
use muster_inventory::vars::Provider;
use serde::{Deserialize, Serialize};

use crate::observed::Observed;

/// A mark names only its environment's folder, which somebody else's may share, so no advice here removes a cluster.
const TO_RENAME: &str =
    "If it is this environment's, set cluster_name back: a cluster cannot be renamed";

pub fn check(spec: &Spec, observed: &Observed) -> Result<(), Faults> {
    let mut faults = Faults::default();
    let servers = observed
        .servers
        .iter()
        .filter_map(|server| server.mark.as_ref());
    let networks = observed
        .networks
        .iter()
        .filter_map(|network| network.mark.as_ref());
    let live: BTreeSet<_> = servers.chain(networks).collect();
    let volumes = observed
        .volumes
        .iter()
        .filter_map(|volume| Some(&volume.owner.as_ref()?.0));
    let networking = observed.networking().into_iter();
    let groups = networking
        .clone()
        .flat_map(|it| &it.groups)
        .filter_map(|it| Some(&it.owner.as_ref()?.0));
    let ports = networking
        .flat_map(|it| &it.ports)
        .filter_map(|it| Some(&it.owner.as_ref()?.0));
    let shares = (observed.shares.iter()).filter_map(|it| Some(&it.owner.as_ref()?.0));
    for theirs in volumes
        .chain(shares)
        .chain(groups)
        .chain(ports)
        .chain(live.iter().copied())
        .collect::<BTreeSet<_>>()
    {
        if let Some((variable, problem)) = conflict(&spec.mark, theirs, live.contains(theirs)) {
            faults.add(variable, problem);
        }
    }
    let made = observed
        .servers
        .iter()
        .filter(|it| it.mark.as_ref() == Some(&spec.mark) && !it.is_existing());
    for server in made.filter(|it| spec.nodes.get(&it.host).is_some_and(|node| node.existing)) {
        let problem = "Muster has made a server for this host; set it back, and give the existing machine another name";
        faults.add_for(&server.host, "node_existing", problem);
    }
    check_unique(&spec.mark, observed, &mut faults);
    faults.or(())
}

fn conflict(ours: &Mark, theirs: &Mark, is_live: bool) -> Option<(&'static str, String)> {
    let Mark {
        cluster_id: id,
        cluster_name: name,
        environment,
    } = theirs;
    let (same_id, same_name) = (*id == ours.cluster_id, *name == ours.cluster_name);
    let same_environment = *environment == ours.environment;
    // While the id is only the name's default, a new name looks like a cluster that is new.
    let ids_follow_names = id == name && ours.cluster_id == ours.cluster_name;
    match (same_id, same_name) {
        (true, true) if same_environment => None,
        (true, _) | (_, true) if !same_environment => Some((
            "cluster_id",
            format!(
                "the cluster {name} (id {id}) belongs to the environment {environment}, and this is {}. \
                 Give this one a cluster_name and cluster_id of its own; or, if that cluster is yours, run from a folder named {environment}",
                ours.environment
            ),
        )),
        (true, _) => Some((
            "cluster_name",
            format!(
                "the cluster with the id {id} is named {name}. {TO_RENAME}. A new cluster needs a new cluster_id too"
            ),
        )),
        (_, true) => Some((
            "cluster_id",
            format!(
                "the cluster {name} has the id {id}. If it is this environment's, set cluster_id: {id}. For a new cluster, choose another cluster_name"
            ),
        )),
        _ if is_live && same_environment && ids_follow_names => Some((
            "cluster_name",
            format!(
                "the cluster {name} was made from an environment folder that is also named {environment}. {TO_RENAME}. \
                 If it is somebody else's, or this is a second cluster, set a cluster_id that differs from cluster_name"
            ),
        )),
        _ => None,
    }
}

/// A look-up that finds several is not Muster's to settle.
fn check_unique(mark: &Mark, observed: &Observed, faults: &mut Faults) {
    let mut ids: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for server in observed
        .servers
        .iter()
        .filter(|server| server.mark.as_ref() == Some(mark) && !server.is_existing())
    {
        ids.entry(format!("server {}", server.host))
            .or_default()
            .push(&server.id.0);
    }
    for network in observed
        .networks
        .iter()
        .filter(|it| it.mark.as_ref() == Some(mark))
    {
        let what = format!("network {}", mark.cluster_name);
        ids.entry(what).or_default().push(&network.id.0);
    }
    for volume in &observed.volumes {
        if let Some((_, key)) = volume.owner.as_ref().filter(|(theirs, _)| theirs == mark) {
            ids.entry(format!("volume {}", key.name(&mark.cluster_name)))
                .or_default()
                .push(&volume.id.0);
        }
    }
    for share in &observed.shares {
        if let Some((_, label)) = share.owner.as_ref().filter(|(theirs, _)| theirs == mark) {
            let what = format!("share {}", share_name(&mark.cluster_name, label));
            ids.entry(what).or_default().push(&share.id.0);
        }
    }
    for (what, ids) in ids.iter().filter(|(_, ids)| ids.len() > 1) {
        faults.add(
            what,
            format!(
                "there are several ({}), and any may hold data; take Muster's mark off all but the one in use",
                ids.join(", ")
            ),
        );
    }
}

/// Which cluster an environment has, and where. No cloud can tell that the inventory now points at
/// another one, so the generated inventory file remembers it.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Location {
    #[serde(flatten)]
    pub mark: Mark,
    pub provider: Provider,
    pub location: String,
}

impl Location {
    pub fn advice_to_forget(generated_file: &Path) -> String {
        format!(
            "If that cluster is gone, or this is a copy of its environment, delete the cache {}",
            generated_file.display()
        )
    }

    /// `to_start_anew` is the way on for an environment that is to have another cluster.
    pub fn check_unmoved(&self, last: &Self, to_start_anew: &str) -> Result<(), Faults> {
        let values = |cluster: &Self| {
            [
                ("cluster_name", cluster.mark.cluster_name.clone()),
                ("cluster_id", cluster.mark.cluster_id.clone()),
                ("the environment", cluster.mark.environment.clone()),
                ("cluster_provider", cluster.provider.to_string()),
                ("the cluster's location", cluster.location.clone()),
            ]
        };
        match values(self)
            .into_iter()
            .zip(values(last))
            .find(|(now, then)| now != then)
        {
            None => Ok(()),
            Some(((variable, now), (_, then))) => Err(Faults::one(
                variable,
                format!(
                    "it is {now:?}, and was {then:?} when this environment last had a cluster. Set it back: \
                     a cluster cannot be renamed or moved. {to_start_anew}"
                ),
            )),
        }
    }
}
