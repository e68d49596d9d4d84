use muster_requests::node_system;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::context::Context;
use crate::manifest::{Manifest, Phase};
use crate::service::{Compiled, Service, strings};

/// The folders of the state volume, each with the folder whose SELinux labels it gets.
const LABELLED_LIKE: [(&str, &str); 3] = [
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
pub struct Settings {}

impl Service for System {
    const ROLE: &str = "system";
    type Settings = Settings;

    fn compile(_: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let (system, cluster) = (&node.distribution()?.system, node.site.cluster);
        let serves_the_web = node.runs("portal") || node.runs("openondemand");
        // The policy knows nothing of a login that asks Slurm or munge.
        let logins_ask = node.node.jobs_only || node.runs("directory_login");
        let labelled_like = cluster
            .filter(|_| node.node.roles.control)
            .into_iter()
            .flat_map(|cluster| {
                LABELLED_LIKE.map(|(folder, like)| {
                    (format!("{}/{folder}", cluster.state_dir), like.to_owned())
                })
            });
        let request = node_system::Args {
            packages: strings(system.packages),
            repositories: strings(system.repositories),
            streams: strings(system.streams),
            booleans: strings(
                ["use_nfs_home_dirs"]
                    .into_iter()
                    .chain(serves_the_web.then_some("httpd_can_network_connect")),
            ),
            permissive: strings(logins_ask.then_some("sshd_t")),
            labelled_like: labelled_like.collect(),
            trusted: Vec::new(),
            open: strings(["http", "https"].into_iter().filter(|_| serves_the_web)),
            auth_profile: node.runs("sssd").then(|| "sssd".into()),
        };
        let step = manifest.add(Phase::Prepare, request).whatever_the_limit();
        // Every node gets them, so they are copied as one text, which the module reads as a list.
        step.entry.args["trusted"] = cluster.map(|it| it.addresses.as_str()).into();
        Ok(())
    }
}
