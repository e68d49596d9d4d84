//! How much room users have on the shared volumes, and for how long.

use std::collections::BTreeMap;

use muster_inventory::spec::HOME_LABEL;
use muster_inventory::vars::Filesystem;
use muster_planner::resolved::ClusterValues;
use muster_requests::basic_users::State;
use muster_requests::node_quotas::{self, HOMES_OPTION, PROJECTS_OPTION};
use muster_requests::node_service::{self, Unit};
use muster_requests::{Request, scratch_purge};
use schemars::JsonSchema;
use serde::Deserialize;

use super::basic_users;
use crate::context::{Context, Lacks};
use crate::manifest::{FileOptions, Manifest, Phase, file};
use crate::service::{Compiled, Place, Service, strings};

const PROJECT_LABEL: &str = "project";
/// The service that lets users see their quotas, and tells them of the purge.
const FOR_USERS: &str = "quotas";
const UNIT: &str = "# Written by Muster. It answers the command `quota` on the other nodes.
[Unit]
Requires=rpcbind.service
After=rpcbind.service
[Service]
ExecStart=/usr/sbin/rpc.rquotad --foreground
[Install]
WantedBy=multi-user.target
";

pub struct Quotas;

/// Quotas for homes and projects, and the purging of `/scratch`.
///
/// These are read from control's variables. A user or a project in `basic_users` can have a `quota` of its own.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// The room in `/home` for each user's files. By default there is no limit.
    #[schemars(extend("x-unit" = "GB"))]
    home_quota: Option<u32>,
    /// Each night, delete the files in `/scratch` that nobody has used for this long. By default nothing is deleted.
    #[schemars(range(min = 1, max = 36500), extend("x-unit" = "days"))]
    scratch_purge_after: Option<u32>,
}

/// Each in GB.
struct Wanted {
    default: Option<u32>,
    users: BTreeMap<String, u32>,
    projects: BTreeMap<String, u32>,
}

impl Wanted {
    fn of(node: &Context) -> Result<Self, Lacks> {
        let control = node.site.control;
        let lists = node.settings_of::<basic_users::Settings>(control)?;
        let usual = lists
            .basic_users_userdefaults
            .as_ref()
            .and_then(|it| it.quota);
        let users = lists
            .basic_users_users
            .iter()
            .filter(|it| it.settings.state != Some(State::Absent));
        let groups = lists
            .basic_users_groups
            .iter()
            .filter(|it| it.project && it.state != Some(State::Absent));
        Ok(Self {
            default: node.settings_of::<Settings>(control)?.home_quota,
            users: users
                .filter_map(|it| Some((it.uid?.to_string(), it.settings.quota.or(usual)?)))
                .collect(),
            projects: groups
                .filter_map(|it| Some((it.name.trim().to_owned(), it.quota?)))
                .collect(),
        })
    }

    fn limits(&self, label: &str) -> bool {
        match label {
            HOME_LABEL => self
                .default
                .iter()
                .chain(self.users.values())
                .any(|it| *it > 0),
            PROJECT_LABEL => self.projects.values().any(|it| *it > 0),
            _ => false,
        }
    }
}

/// What the file server's volume of this label must be mounted with.
pub fn mount_option(node: &Context, label: &str) -> Option<String> {
    let option = match label {
        HOME_LABEL => HOMES_OPTION,
        PROJECT_LABEL => PROJECTS_OPTION,
        _ => return None,
    };
    // The volumes hold the secrets, so they cannot wait for a list of users that needs those.
    let has_some = node.is_file_server() && Wanted::of(node).is_ok_and(|it| it.limits(label));
    has_some.then(|| option.into())
}

impl Service for Quotas {
    const ROLE: &str = "quotas";
    type Settings = Settings;

    fn runs_on(place: &Place) -> bool {
        place.roles.control || place.roles.login || place.roles.nfs_server
    }

    fn compile(_: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let (cluster, wanted, nfs) = (
            node.cluster()?,
            Wanted::of(node)?,
            &node.distribution()?.nfs,
        );
        let (is_server, has_home_quotas) = (node.is_file_server(), wanted.limits(HOME_LABEL));
        let mut service = node_service::Args {
            name: FOR_USERS.into(),
            optional: true,
            ..Default::default()
        };
        if has_home_quotas {
            service.packages = strings(nfs.quota);
        }
        if has_home_quotas && is_server {
            service
                .files
                .push(file("/etc/systemd/system/muster-rquotad.service", UNIT));
            service.units.push(Unit::started("muster-rquotad"));
        }
        let purged_after = node
            .settings_of::<Settings>(node.site.control)?
            .scratch_purge_after;
        if let Some(days) = purged_after.filter(|_| node.node.roles.login) {
            let notice = format!(
                "Files in /scratch are deleted when nobody has read, written or moved them for {days} days.\n"
            );
            service
                .files
                .push(file(scratch_purge::NOTICE, notice).quietly());
        }
        manifest.add(Phase::Services, service);
        if !is_server {
            return Ok(());
        }
        let shared = || {
            node.node
                .volumes
                .iter()
                .filter(|it| cluster.shared_volumes.contains(&it.label))
        };
        let volume = |label: &str| shared().find(|it| it.label == label);
        for (label, variable) in [
            (HOME_LABEL, "home_quota, or a user's quota"),
            (PROJECT_LABEL, "a project's quota"),
        ] {
            let problem = match volume(label) {
                _ if !wanted.limits(label) => continue,
                _ if node.facts()?.container => {
                    "nodes that are containers cannot have quotas; take it out".into()
                }
                None => format!(
                    "the cluster has no {label} volume of its own; set the quotas on the server that has /{label}"
                ),
                Some(it) if it.filesystem == Some(Filesystem::Ext4) => {
                    format!("quotas need XFS, and the {label} volume has ext4; take it out")
                }
                Some(_) => continue,
            };
            manifest.faults.push((variable.into(), problem));
        }
        let quotas = node_quotas::Args {
            homes: volume(HOME_LABEL).map(|it| it.mount_point.clone()),
            default: wanted.default,
            users: wanted.users,
            project_folders: volume(PROJECT_LABEL).map(|it| it.mount_point.clone()),
            projects: wanted.projects,
            end_jobs: cluster.end_jobs,
        };
        manifest.add(Phase::Services, quotas);
        if let Some(days) = purged_after {
            if volume("scratch").is_none() {
                let problem = "Muster purges only the cluster's own /scratch; set scratch_volume_size, or take it out";
                manifest
                    .faults
                    .push(("scratch_purge_after".into(), problem.into()));
            }
            manifest.add(Phase::Services, scratch_purge::Args { days });
        }
        Ok(())
    }

    fn records(_: &Settings, node: &Context) -> Vec<String> {
        let settings = node.settings_of::<Settings>(node.site.control).ok();
        let purges =
            node.is_file_server() && settings.is_none_or(|it| it.scratch_purge_after.is_some());
        strings(
            [FOR_USERS]
                .into_iter()
                .chain(purges.then_some(scratch_purge::Args::MODULE)),
        )
    }

    fn reads_elsewhere(_: &Settings, cluster: &ClusterValues) -> Vec<(String, &'static str)> {
        let names = [
            "home_quota",
            "scratch_purge_after",
            "basic_users_users",
            "basic_users_groups",
            "basic_users_userdefaults",
        ];
        names.map(|name| (cluster.control.clone(), name)).into()
    }
}
