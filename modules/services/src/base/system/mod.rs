use std::collections::BTreeMap;

use muster_requests::node_system::{self, SelinuxMode};
use schemars::JsonSchema;
use serde::Deserialize;

use super::sshd::{HOST_KEY, JobsOnly};
use crate::context::Context;
use crate::manifest::{Manifest, Phase};
use crate::service::{Compiled, Service, strings};

/// The folders of the state volume, each with the folder whose SELinux labels it gets.
const STATE_LABELLED_LIKE: [(&str, &str); 3] = [
    ("mariadb", "/var/lib/mysql"),
    ("logs", "/var/log"),
    ("monitoring/grafana", "/var/lib/grafana"),
];

pub struct System;

/// What the distribution needs before the other roles.
///
/// Automatic updates are kept away from what jobs run on.
///
/// Rocky Linux and AlmaLinux also get EPEL, the builder repository, SELinux's booleans and labels, and firewalld's rules
/// where it runs.
#[derive(Default, Deserialize, JsonSchema)]
pub struct Settings {
    /// SELinux's mode on Rocky Linux and AlmaLinux. `permissive` only logs what `enforcing` denies. By default, the
    /// image's own.
    system_selinux: Option<SelinuxMode>,
}

impl Service for System {
    const ROLE: &str = "system";
    type Settings = Settings;

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let (distribution, cluster) = (node.distribution()?, node.site.cluster);
        let system = &distribution.system;
        for (service, missing) in distribution
            .lacks
            .iter()
            .filter(|(service, _)| node.runs(service))
        {
            let group = service.split('_').next().unwrap_or(service);
            let problem = format!(
                "this distribution has no package of {missing}; empty the group, or use another distribution"
            );
            manifest.faults.push((format!("group {group}"), problem));
        }
        let serves_the_web = node.runs("portal") || node.runs("openondemand");
        let jobs_only = node.own_settings::<JobsOnly>()?.holds_on(node.node);
        // The policy knows nothing of a login that asks Slurm or munge.
        let logins_ask = jobs_only || node.runs("directory_login") || node.runs("mfa");
        // Nor of the folder in which this slapd runs.
        let has_slapd = node.runs("directory");
        let hub_streams = match node.runs("portal_hub") {
            true => distribution.portal.hub_streams,
            false => &[],
        };
        let for_directory = match node.runs_sssd() {
            true => system.directory_packages,
            false => &[],
        };
        let request = node_system::Args {
            packages: strings([system.packages, for_directory].concat()),
            repositories: strings(system.repositories),
            streams: strings([system.streams, hub_streams].concat()),
            selinux: settings.system_selinux,
            booleans: strings(
                ["use_nfs_home_dirs"]
                    .into_iter()
                    .chain(serves_the_web.then_some("httpd_can_network_connect")),
            ),
            permissive: strings(
                [
                    logins_ask.then_some("sshd_t"),
                    has_slapd.then_some("slapd_t"),
                ]
                .into_iter()
                .flatten(),
            ),
            labelled_like: labelled_like(node),
            rules: (node.runs("monitoring")).then(|| include_str!("grafana.cil").into()),
            trusted: Vec::new(),
            open: strings(["http", "https"].into_iter().filter(|_| serves_the_web)),
            auth_profile: node.runs_sssd().then(|| "sssd".into()),
            takes_back: true,
        };
        let step = manifest.add(Phase::Prepare, request).whatever_the_limit();
        // Every node gets them, so they are copied as one text, which the module reads as a list.
        step.entry.args["trusted"] = cluster.map(|it| it.addresses.as_str()).into();
        Ok(())
    }
}

/// What Muster keeps where the policy does not expect it.
fn labelled_like(node: &Context) -> BTreeMap<String, String> {
    let mut paths = vec![(HOST_KEY.to_owned(), "/etc/ssh/ssh_host_ed25519_key")];
    if let Some(cluster) = node.site.cluster.filter(|_| node.node.roles.control) {
        let state_dir = cluster.state_dir.trim_end_matches('/');
        paths.extend(
            STATE_LABELLED_LIKE.map(|(folder, like)| (format!("{state_dir}/{folder}"), like)),
        );
    }
    if node.is_file_server() {
        let volumes = node.node.volumes.iter().filter(|it| it.label == "home");
        let homes = volumes.map(|it| it.mount_point.trim_end_matches('/'));
        paths.extend(
            homes
                .filter(|it| *it != "/home")
                .map(|it| (it.to_owned(), "/home")),
        );
    }
    BTreeMap::from_iter(
        paths
            .into_iter()
            .map(|(path, like)| (path, like.to_owned())),
    )
}
