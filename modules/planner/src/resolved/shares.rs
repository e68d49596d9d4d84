//! The cluster's shared volumes: what control exports, and what each node mounts.

use muster_inventory::spec::{HOME_LABEL, Node, SHARED_LABELS, Spec};
use serde::{Deserialize, Serialize};

use super::{attached, clusters_volume};
use crate::observed::{Owned, VolumeId};

/// A `source` of some `type`, or a volume.
#[derive(Clone, Deserialize, Serialize)]
pub struct Share {
    pub path: String,
    pub source: Option<String>,
    pub volume_id: Option<VolumeId>,
    #[serde(rename = "type")]
    pub kind: String,
    pub options: Vec<String>,
}

pub fn exports(spec: &Spec, owned: &Owned) -> Vec<String> {
    let volumes = SHARED_LABELS
        .iter()
        .filter_map(|label| clusters_volume(spec, label));
    let volumes = volumes.filter(|_| !owned.all.shares_home);
    volumes.map(|it| it.mount_point.clone()).collect()
}

pub fn of(spec: &Spec, node: &Node, owned: &Owned) -> Vec<Share> {
    let shares = SHARED_LABELS.iter();
    shares
        .filter_map(|label| share(spec, node, owned, label))
        .collect()
}

fn share(spec: &Spec, node: &Node, owned: &Owned, label: &str) -> Option<Share> {
    let mount = |source, kind: &str, options: &[&str]| Share {
        path: format!("/{label}"),
        source,
        kind: kind.to_owned(),
        options: options.iter().map(|it| it.to_string()).collect(),
        volume_id: None,
    };
    let nfs = |source| mount(Some(source), "nfs", &["hard", "nodev", "nosuid", "_netdev"]);
    if let Some(share) = spec
        .vars
        .home_share
        .as_ref()
        .filter(|_| label == HOME_LABEL)
    {
        return Some(nfs(share.clone()));
    }
    let volume = clusters_volume(spec, label)?;
    let control = owned.servers.get(&*spec.control)?;
    Some(if owned.all.shares_home {
        Share {
            volume_id: Some(attached(owned, volume, control)?.id.clone()),
            ..mount(None, "auto", &["nodev", "nosuid"])
        }
    } else if node.roles.control {
        mount(
            Some(volume.mount_point.clone()),
            "none",
            &["bind", "nodev", "nosuid"],
        )
    } else {
        nfs(format!("{}:{}", control.address, volume.mount_point))
    })
}
