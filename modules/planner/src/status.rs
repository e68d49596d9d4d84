//! The table of nodes.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use muster_inventory::spec::{SPOT_EVICTION, Spec};
use muster_slurm::drain::NodeState;
use serde::Serialize;

use crate::catalog::{image_names, look_up_image};
use crate::observed::{Observed, Owned, Server, ServerState};
use crate::render::heading;

#[derive(Default, Serialize)]
pub struct NodeStatus {
    pub cloud_state: &'static str,
    pub slurm_state: Option<String>,
    pub addresses: Vec<IpAddr>,
    pub public_address: Option<IpAddr>,
    pub flavor: Option<String>,
    pub is_spot: bool,
    pub image: Option<String>,
    /// Set only where a rebuild would change the image.
    pub wanted_image: Option<String>,
    pub note: Option<String>,
}

impl NodeStatus {
    /// For a server that is known only from OpenTofu's state.
    pub fn doubt_cloud_state(&mut self) {
        if self.flavor.is_some() {
            self.cloud_state = "unknown";
        }
    }

    pub fn add_notes(&mut self, more: impl IntoIterator<Item = String>) {
        let notes = Vec::from_iter(self.note.take().into_iter().chain(more));
        self.note = Some(notes.join("; ")).filter(|it| !it.is_empty());
    }
}

pub fn of(
    spec: &Spec,
    observed: &Observed,
    slurm: &BTreeMap<String, NodeState>,
) -> BTreeMap<String, NodeStatus> {
    let owned = observed.owned_by(&spec.mark);
    let hosts = BTreeSet::from_iter(
        spec.nodes
            .keys()
            .map(String::as_str)
            .chain(owned.servers.keys().copied()),
    );
    let one = |host: &str| {
        let mut status = match owned.servers.get(host) {
            Some(server) => of_server(spec, &owned, server),
            None => {
                let mut leftovers = observed
                    .networking()
                    .into_iter()
                    .flat_map(|it| &it.leftovers);
                let left =
                    leftovers.find(|it| it.mark == spec.mark && it.host.as_deref() == Some(host));
                NodeStatus {
                    cloud_state: if spec.is_in_pool(host) {
                        "off"
                    } else {
                        "missing"
                    },
                    note: left.map(|it| it.why.clone()),
                    ..Default::default()
                }
            }
        };
        if let Some(state) = slurm.get(host) {
            status.slurm_state = Some(state.flags());
            let reason = Some(state.reason.clone()).filter(|it| it != "none");
            status.add_notes(reason);
        }
        (host.to_owned(), status)
    };
    hosts.into_iter().map(one).collect()
}

fn of_server(spec: &Spec, owned: &Owned, server: &Server) -> NodeStatus {
    let node = spec.nodes.get(&server.host);
    let (images, has) = (&owned.all.images, &server.disk.image);
    let wanted = node.map(|node| look_up_image(images, &node.image));
    let (image, wanted_image) = match &wanted {
        Some(Ok(wanted)) if wanted.id != *has => {
            let (from, to) = image_names(images, has, wanted);
            (from, Some(to))
        }
        _ => (
            images
                .iter()
                .find(|it| it.id == *has)
                .map_or(format!("id {has}"), |it| it.name.clone()),
            None,
        ),
    };
    let (cloud_state, fault) = match &server.state {
        ServerState::Running { .. } => ("running", None),
        ServerState::Stopped => ("stopped", None),
        ServerState::Error(fault) | ServerState::Unavailable(fault) => {
            ("error", Some(fault.clone()))
        }
    };
    let note = match wanted {
        None => Some("not in the inventory".to_owned()),
        Some(Err(problem)) => Some(problem),
        _ => server
            .host_keys
            .throwaway
            .as_ref()
            .map(|_| "not configured yet".to_owned()),
    };
    NodeStatus {
        cloud_state,
        slurm_state: None,
        addresses: owned.addresses(&server.host, server.address),
        public_address: node.map_or(owned.public_address(server), |it| {
            owned.outside_address(spec, it)
        }),
        flavor: Some(server.flavor.name.clone()),
        is_spot: server.placement.contains_key(SPOT_EVICTION),
        image: Some(image),
        wanted_image,
        note: fault.or(note),
    }
}

pub fn render(spec: &Spec, observed: &Observed, nodes: &BTreeMap<String, NodeStatus>) -> String {
    let mut nodes = Vec::from_iter(nodes);
    // cpu-2 comes before cpu-10.
    nodes.sort_by_key(|(host, _)| {
        (
            host.trim_end_matches(|c: char| c.is_ascii_digit()),
            host.len(),
            *host,
        )
    });
    let row = |(host, node): (&String, &NodeStatus)| {
        let cell = |text: Option<String>| text.filter(|it| !it.is_empty()).unwrap_or("-".into());
        [
            host.clone(),
            node.cloud_state.to_owned(),
            cell(node.slurm_state.clone()),
            cell(Some(
                Vec::from_iter(node.addresses.iter().map(IpAddr::to_string)).join(","),
            )),
            cell(node.public_address.map(|it| it.to_string())),
            cell(node.flavor.clone()) + if node.is_spot { " (spot)" } else { "" },
            Vec::from_iter(
                [cell(node.image.clone())]
                    .into_iter()
                    .chain(node.wanted_image.clone()),
            )
            .join(" -> "),
            node.note
                .clone()
                .unwrap_or_default()
                .replace(char::is_control, " "),
        ]
    };
    let titles = [
        "HOST",
        "CLOUD",
        "SLURM",
        "ADDRESSES",
        "PUBLIC",
        "FLAVOR",
        "IMAGE",
        "NOTE",
    ]
    .map(String::from);
    let rows = Vec::from_iter([titles].into_iter().chain(nodes.into_iter().map(row)));
    let widths: [_; 8] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or_default()
    });
    let line = |row: &[String; 8]| {
        let cells = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}  "));
        String::from_iter(cells).trim_end().to_owned()
    };
    let table = Vec::from_iter(rows.iter().map(line)).join("\n");
    format!(
        "{}\n\n{table}",
        heading(&spec.mark, spec.vars.cluster_provider, &observed.location)
    )
}
