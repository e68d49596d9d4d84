//! Which host holds the shared volumes, and which hosts mount another's own.

use std::collections::{BTreeMap, BTreeSet};

use super::model::{Export, Node};
use super::node::volumes::put_in_order;
use crate::fault::Faults;
use crate::inventory::{Inventory, NFS_SERVER};

const VARIABLE: &str = "node_volumes";

/// Hands control's shared volumes to the host in `nfs_server`, and returns the host that has them.
pub(super) fn assign(
    nodes: &mut BTreeMap<String, Node>,
    control: &str,
    faults: &mut Faults,
) -> String {
    let group = format!("group {NFS_SERVER}");
    let members = nodes.values().filter(|node| node.roles.nfs_server);
    let members = Vec::from_iter(members.map(|node| node.name.clone()));
    if members.len() > 1 {
        let problem = format!(
            "it holds {}, and one host serves the shared volumes. Keep one, and give another's volume an `export` in {VARIABLE}. If the group is your own, rename it",
            members.join(" and ")
        );
        faults.add(&group, problem);
    }
    let Some(server) = members.first().filter(|host| *host != control) else {
        return control.to_owned();
    };
    let of_control = nodes.get_mut(control).into_iter();
    let shared = Vec::from_iter(
        of_control.flat_map(|node| node.volumes.extract_if(.., |it| it.key.is_shared())),
    );
    if let Some(node) = nodes.get_mut(server) {
        if node.roles.compute {
            let problem = "a job could take the memory of the server of all homes; take the host out of it, or out of compute";
            faults.add_for(server, &group, problem);
        }
        node.volumes.extend(shared);
        put_in_order(&mut node.volumes, &mut |variable, problem| {
            faults.add_for(server, variable, problem)
        });
    }
    server.clone()
}

pub(super) fn exports(
    nodes: &BTreeMap<String, Node>,
    inventory: &Inventory,
    faults: &mut Faults,
) -> Vec<Export> {
    let volumes = || {
        nodes
            .values()
            .flat_map(|node| node.volumes.iter().map(move |volume| (node, volume)))
    };
    let shared = volumes().filter(|(_, volume)| volume.key.is_shared());
    let shared = BTreeSet::from_iter(shared.map(|(_, volume)| format!("/{}", volume.key.label)));
    let mut exports: Vec<Export> = Vec::new();
    for (node, volume) in volumes() {
        let Some(vars) = &volume.export else {
            continue;
        };
        let mut fault = |problem: String| {
            faults.add_for(
                &node.name,
                VARIABLE,
                format!("the export of `{}` {problem}", volume.key.label),
            );
        };
        if vars.groups.is_empty() {
            fault("has no `groups`; list those that mount it".into());
        }
        let mut clients = BTreeSet::new();
        for group in vars.groups.iter().map(|it| it.trim()) {
            match inventory.groups.get(group) {
                _ if group == "all" => clients.extend(nodes.keys().cloned()),
                Some(hosts) => {
                    clients.extend(hosts.iter().filter(|it| nodes.contains_key(*it)).cloned())
                }
                None => fault(format!(
                    "names the group {group}, which the inventory lacks; mend `groups`"
                )),
            }
        }
        let (folder, path) = (
            &volume.mount_point,
            vars.path.as_ref().unwrap_or(&volume.mount_point),
        );
        if path == folder {
            clients.remove(&node.name);
        }
        let has_volume_there = |host: &&String| {
            nodes[*host]
                .volumes
                .iter()
                .any(|it| it.mount_point == *path)
        };
        let mut others = exports.iter().filter(|other| other.path == *path);
        if shared.contains(path) {
            fault(format!(
                "would hide the cluster's {path}; give it another `path`"
            ));
        } else if let Some(host) = clients.iter().find(has_volume_there) {
            fault(format!(
                "would be at {path} on {host}, which has a volume there; give it another `path`, or set it for one host alone"
            ));
        } else if let Some(other) = others.find(|other| !other.clients.is_disjoint(&clients)) {
            fault(format!(
                "would be at {path}, where that of {} is; give it another `path`",
                other.host
            ));
        } else {
            exports.push(Export {
                host: node.name.clone(),
                folder: folder.clone(),
                path: path.clone(),
                read_only: vars.read_only,
                clients,
            });
        }
    }
    exports
}
