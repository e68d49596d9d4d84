use muster_planner::cloud_config::ADMIN_UID;
use muster_requests::node_service::{self, File, Unit};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::context::{Context, Lacks};
use crate::manifest::{FileOptions, Manifest, Phase, directory, program};
use crate::service::{Compiled, Place, Service, Switch, packages};
use crate::template::render;

/// Below 1024, so that no user of control can listen on it and learn the password.
const PORT: u16 = 601;
/// The folder is the main file's to name.
const CHECK: [&str; 4] = [
    "sh",
    "-c",
    r#"sed "1i global(workDirectory=\"/run\")" "$0" | rsyslogd -N1 -f /dev/stdin"#,
    "%s",
];

pub struct Logs;

/// Every node's log on control.
///
/// Any host in the group `logs` switches it on for all. They go to `logs/nodes.log` on the state volume, of which one
/// older file is kept.
#[derive(Default, Deserialize, JsonSchema)]
pub struct Settings {
    /// The size at which the file is replaced. By default, a hundredth of `state_volume_size`.
    #[schemars(range(min = 1), extend("x-unit" = "MiB"))]
    logs_size: Option<u32>,
}

impl Service for Logs {
    const ROLE: &str = "logs";
    const SWITCH: Switch = Switch::Groups(&["logs"]);
    type Settings = Settings;

    fn runs_on(_: &Place) -> bool {
        true
    }

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let (cluster, is_control) = (node.cluster()?, node.node.roles.control);
        let folder = format!("{}/logs", cluster.state_dir);
        let mib = settings
            .logs_size
            .map_or(10 * u64::from(cluster.state_volume_size), u64::from);
        let values = json!({
            "folder": folder,
            "bytes": mib << 20,
            "port": PORT,
            "admin_uid": ADMIN_UID,
            "adds_journal": !node.distribution()?.rsyslog_reads_journal,
            "control_address": node.control_address()?,
            "logs_password": node.secrets()?.logs_password,
        });
        let template = match is_control {
            true => include_str!("control.conf.j2"),
            false => include_str!("node.conf.j2"),
        };
        let rotate = format!("#!/bin/sh\nmv {folder}/nodes.log {folder}/nodes.log.1\n");
        let service = node_service::Args {
            name: Self::NAME.into(),
            optional: true,
            directories: Vec::from_iter(is_control.then(|| directory(&folder, "root", 0o700))),
            files: vec![
                File::new(
                    "/etc/rsyslog.d/10-muster.conf",
                    render(template, values),
                    0o600,
                )
                .checked_by(&CHECK),
                program("/usr/local/libexec/muster-rotate-log", rotate).only_if(is_control),
            ],
            units: vec![Unit::started("rsyslog")],
            ..Self::for_image(settings, node)?
        };
        manifest.add(Phase::System, service);
        Ok(())
    }

    fn for_image(_: &Settings, node: &Context) -> Result<node_service::Args, Lacks> {
        packages(node, |_| vec!["rsyslog"])
    }
}
