//! What comes before all else on a machine that Muster did not make.

use muster_inventory::vars::HOMES;
use muster_planner::resolved::NodeValues;
use muster_requests::basic_users::State;
use muster_requests::node_converge::Entry;
use muster_requests::{basic_users, node_service, node_takeover};

use super::sshd::{self, JobsOnly};
use super::system::System;
use super::{basic_users as users, nfs};
use crate::context::{Context, Lacks, Site};
use crate::manifest::{Manifest, Phase, file};
use crate::service::{Compiled, Service};
use crate::settings::NoSettings;

const HOMES_RECORD: &str = "home_mount_point";

pub struct Takeover;

impl Service for Takeover {
    const ROLE: &str = System::ROLE;
    const NAME: &str = "takeover";
    type Settings = NoSettings;

    fn compile(_: &NoSettings, node: &Context, manifest: &mut Manifest) -> Compiled {
        if node.node.existing {
            let users = node.own_settings::<users::Settings>()?;
            if let Some(index) = users
                .basic_users_users
                .iter()
                .position(|it| it.name.trim() == node.node.admin_user)
            {
                let problem = "Muster comes in by that account, and must not change it; take it out, or log in by another";
                manifest
                    .faults
                    .push((format!("basic_users_users[{index}].name"), problem.into()));
            }
            manifest
                .add(Phase::Prepare, request(node)?)
                .whatever_the_tags();
        }
        if node.homes() != HOMES {
            let files = vec![file(node_takeover::HOMES_FILE, node.homes())];
            let service = node_service::Args {
                name: HOMES_RECORD.into(),
                optional: true,
                files,
                ..Default::default()
            };
            manifest.add(Phase::Prepare, service).whatever_the_tags();
        }
        Ok(())
    }

    fn records(_: &NoSettings, node: &Context) -> Vec<String> {
        Vec::from_iter((node.homes() != HOMES).then(|| HOMES_RECORD.into()))
    }
}

/// What a machine that is new to the cluster runs in check mode, for the plan.
pub fn checks(site: &Site, node: &NodeValues) -> Vec<Entry> {
    let context = &Context { site, node };
    let Some(takeover) = request(context).ok().filter(|_| node.existing) else {
        return Vec::new();
    };
    // It fails where the list and the machine disagree about a name or an id.
    let users = context
        .own_settings::<users::Settings>()
        .ok()
        .map(|settings| basic_users::Args {
            manage_homes: false,
            homes: takeover.homes.clone().into(),
            ..settings.request()
        });
    let users = users.map(|it| Entry::new(users::BasicUsers::ROLE, &it));
    [Entry::new(Takeover::ROLE, &takeover)]
        .into_iter()
        .chain(users)
        .collect()
}

fn request(node: &Context) -> Result<node_takeover::Args, Lacks> {
    let (own, cluster) = (node.node, node.cluster()?);
    let volumes = own.volumes.iter().map(|it| node_takeover::Volume {
        mount_point: it.mount_point.clone(),
        device: Some(it.id.to_string()).filter(|id| *id != it.mount_point),
    });
    let users = node.own_settings::<users::Settings>()?;
    let users = users
        .basic_users_users
        .iter()
        .filter(|it| it.settings.state != Some(State::Absent));
    let machines = cluster
        .targets
        .iter()
        .filter(|it| it.existing && own.roles.control);
    let sites = node.own_settings::<nfs::Settings>()?;
    let shares = own
        .shares
        .iter()
        .map(|it| it.path.clone())
        .chain(sites.nfs_shares.iter().map(|it| it.path()));
    let exports = cluster.volume_exports.iter().any(|it| it.host == own.name);
    Ok(node_takeover::Args {
        cluster: node_takeover::cluster_title(&cluster.name, &cluster.id),
        host: own.name.clone(),
        fqdn: own.fqdn.clone(),
        address: own.address.ok_or(Lacks::Cluster)?,
        homes: cluster.homes.clone(),
        shares: shares.collect(),
        volumes: volumes.collect(),
        users: users.map(|it| it.name.trim().to_owned()).collect(),
        machines: machines.map(|it| it.host.clone()).collect(),
        released: cluster.released.clone(),
        control: cluster.control.clone(),
        file_server: cluster.file_server.clone(),
        has_database: own.roles.control && own.slurm,
        serves_files: exports || (node.is_file_server() && !cluster.exports.is_empty()),
        limits_logins: own.roles.only_serves() || node.own_settings::<JobsOnly>()?.holds_on(own),
        takes_passwords: node
            .own_settings::<sshd::Settings>()?
            .sshd_password_authentication,
    })
}
