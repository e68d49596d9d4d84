use muster_planner::resolved::cloud_shares::CloudShare;
use muster_planner::resolved::shares::connections;
use muster_protocol::faults::Faults;
use muster_requests::node_service::{self, Unit, UnitState};
use muster_requests::node_shares::{Kind, Scratch};
use muster_requests::{nfs_exports, node_shares};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::context::{Context, Lacks};
use crate::manifest::{FileOptions, Manifest, Phase, file};
use crate::service::{Compiled, Service, packages, strings};

pub struct Nfs;

/// The shared volumes, and a site's own shares.
///
/// The file server exports `home`, and `project` and `scratch` where there are such volumes, to the cluster's nodes alone, with
/// root squashed on all but control.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// Existing NFS, CephFS and Lustre shares to mount.
    pub nfs_shares: Vec<node_shares::Share>,
    /// Format a compute node's unused ephemeral disks as one file system for its jobs' `/tmp`.
    pub local_scratch: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            nfs_shares: Vec::new(),
            local_scratch: true,
        }
    }
}

impl Service for Nfs {
    const ROLE: &str = "nfs";
    type Settings = Settings;

    fn check(settings: &Settings, faults: &mut Faults) {
        let shares = settings.nfs_shares.clone();
        node_shares::check(
            &node_shares::Args {
                shares,
                ..Default::default()
            },
            faults,
        );
    }

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let (cluster, nfs, roles) = (node.cluster()?, &node.distribution()?.nfs, node.node.roles);
        let exports = exports(node)?;
        if exports.serves() {
            manifest.add(Phase::Exports, exports).whatever_the_limit();
            manifest.add(Phase::Exports, no_delegations(roles.login || roles.compute));
        } else {
            // It may have exported something before.
            manifest.add(Phase::System, exports);
        }
        let own = node.node.shares.iter().map(|share| node_service::Mount {
            path: share.path.clone(),
            source: share.source.clone(),
            volume_id: share.volume_id.as_ref().map(ToString::to_string),
            kind: share.kind.clone(),
            options: share.options.clone(),
        });
        // Lustre's client is built for one kernel, so it has to be in the image.
        let clients = [
            ("nfs", nfs.client),
            ("ceph", nfs.ceph_client),
            ("lustre", &[]),
        ];
        let shares = node_shares::Args {
            own: own.collect(),
            of_cloud: node.cloud_shares()?.iter().map(of_cloud).collect(),
            shares: settings.nfs_shares.clone(),
            packages: clients
                .map(|(kind, names)| (kind.to_owned(), strings(names)))
                .into(),
            is_server: node.is_file_server(),
            runs_jobs: roles.compute,
            scratch: Scratch {
                ephemeral_disks: settings.local_scratch && roles.compute && !node.node.existing,
                volume_id: node.node.scratch_volume.as_ref().map(ToString::to_string),
            },
            end_jobs: cluster.end_jobs,
        };
        manifest.add(Phase::System, shares);
        Ok(())
    }

    fn for_image(_: &Settings, node: &Context) -> Result<node_service::Args, Lacks> {
        packages(node, |it| [it.nfs.server, it.nfs.client].concat())
    }
}

fn of_cloud(share: &CloudShare) -> node_shares::Share {
    let (user, key) = share.ceph_user.clone().unzip();
    node_shares::Share {
        path: share.path.clone(),
        kind: if user.is_some() {
            Kind::Cephfs
        } else {
            Kind::Nfs
        },
        source: share.source.clone(),
        options: share.options.clone(),
        user,
        key,
    }
}

fn exports(node: &Context) -> Result<nfs_exports::Args, Lacks> {
    let cluster = node.cluster()?;
    let own = cluster
        .volume_exports
        .iter()
        .filter(|it| it.host == node.node.name);
    let mut exports = nfs_exports::Args {
        folders: Vec::from_iter(
            cluster
                .exports
                .iter()
                .filter(|_| node.is_file_server())
                .cloned(),
        ),
        exports: Vec::from_iter(own.map(|it| nfs_exports::Export {
            folder: it.folder.clone(),
            clients: it.clients.clone(),
            read_only: it.read_only,
        })),
        end_jobs: cluster.end_jobs,
        ..Default::default()
    };
    if exports.serves() {
        let others = cluster
            .targets
            .iter()
            .filter(|it| it.host == cluster.file_server && !node.is_file_server());
        exports.clients = cluster
            .clients
            .iter()
            .copied()
            .chain(others.map(|it| it.address))
            .collect();
        // Control makes the homes of a directory's users, and saves and restores all.
        exports.trusted =
            Vec::from_iter(cluster.control_address.filter(|_| !node.node.roles.control));
        exports.threads = Some(threads(
            cluster.clients.len() + 1,
            node.facts()?.hardware.memory_mib,
        ));
        exports.packages = strings(node.distribution()?.nfs.server);
    }
    Ok(exports)
}

/// Two for each node, as far as a sixteenth of the memory goes at 2 MiB each. The server drops connections beyond
/// twenty for each thread.
fn threads(nodes: usize, memory_mib: u64) -> u32 {
    let wanted = (2 * nodes)
        .next_power_of_two()
        .min(1024)
        .min(memory_mib as usize / 32);
    wanted.max(nodes * connections(nodes) / 16).max(32) as u32
}

/// A client that has just linked a program holds a write delegation for it. The server then has the file open for
/// writing, so running it there can fail with "Text file busy".
fn no_delegations(runs_users_programs: bool) -> node_service::Args {
    let setting =
        "# Written by Muster. Without leases, NFS gives no delegations.\nfs.leases-enable = 0\n";
    node_service::Args {
        name: "nfs_delegations".into(),
        files: vec![file("/etc/sysctl.d/60-muster-nfs.conf", setting).only_if(runs_users_programs)],
        units: vec![Unit {
            state: UnitState::Unchanged,
            ..Unit::started("systemd-sysctl")
        }],
        ..Default::default()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_threads_follow_the_nodes_and_the_memory() {
        let cases = [
            (3, 2048),
            (100, 65_536),
            (100, 2048),
            (2000, 262_144),
            (2000, 2048),
        ];
        assert_eq!(
            cases.map(|(nodes, mib)| super::threads(nodes, mib)),
            [32, 256, 64, 1024, 125]
        );
    }
}
