use std::net::SocketAddr;

use muster_requests::drift::{self, GATE, GATE_SERVICE, Link, Mode};
use muster_requests::node_service::{self, File, Line, Unit};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::sshd::JobsOnly;
use crate::context::{Context, Lacks};
use crate::manifest::{FileOptions, Manifest, Phase, file};
use crate::ports::Port;
use crate::service::{Compiled, Service};
use crate::template::render;

const PORT: u16 = Port::Drift as u16;

pub struct Drift;

/// Each node's check of itself against what the last run left.
///
/// A node that was away during a run also catches up from control, whatever `cluster_drift` says. Both variables may differ
/// by group or host.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// What a node does when it differs: `report` it, `mend` it, or `ignore` it.
    cluster_drift: Mode,
    /// The longest time between two checks. The nodes spread theirs over its last fifth.
    #[schemars(range(min = 5), extend("x-unit" = "seconds"))]
    cluster_drift_interval: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            cluster_drift: Mode::Report,
            cluster_drift_interval: 1800,
        }
    }
}

fn unit(name: &str, text: impl Into<String>) -> File {
    file(format!("/etc/systemd/system/{name}"), text)
}

impl Service for Drift {
    const ROLE: &str = "drift";
    type Settings = Settings;

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let (own, control) = (node.node, SocketAddr::new(node.control_address()?, PORT));
        let link = match () {
            _ if own.roles.control => Link::IsControl {
                state_dir: node.cluster()?.state_dir.clone(),
            },
            _ if own.roles.munge() => Link::Munge(control),
            _ => Link::None,
        };
        let has_gate = matches!(link, Link::Munge(_));
        let checker = drift::Settings {
            host: own.name.clone(),
            mode: settings.cluster_drift,
            link,
        };
        let spread = settings.cluster_drift_interval / 5;
        let times = json!({"spread": spread, "pause": settings.cluster_drift_interval - spread});
        let mut checks = node_service::Args {
            name: Self::NAME.into(),
            files: vec![
                file(drift::SETTINGS, json!(checker).to_string()).quietly(),
                unit("muster-drift.service", include_str!("muster-drift.service")).quietly(),
                unit(
                    "muster-drift.timer",
                    render(include_str!("muster-drift.timer.j2"), times),
                ),
            ],
            units: vec![Unit::started("muster-drift.timer")],
            ..Default::default()
        };
        if has_gate {
            add_gate(node, &mut checks)?;
        }
        let is_control = own.roles.control;
        manifest.add(Phase::Services, checks).ignores_limit = is_control;
        if is_control {
            manifest
                .add(Phase::Services, answers(control))
                .whatever_the_limit();
        }
        // It comes after the users and before slurmd.
        let gate = node_service::Args {
            name: GATE_SERVICE.into(),
            files: vec![File::absent(GATE)],
            ..Default::default()
        };
        manifest.add(Phase::Services, gate);
        Ok(())
    }
}

/// From its boot until it has caught up, the node admits only its admin.
fn add_gate(node: &Context, checks: &mut node_service::Args) -> Result<(), Lacks> {
    let admin = &node.node.admin_user;
    let closed = format!("# Written by Muster.\nf! {GATE} 0644 root root - root\\n{admin}\\n\n");
    checks.files.extend([
        file("/etc/tmpfiles.d/muster.conf", closed).quietly(),
        unit(
            "muster-catch-up.service",
            include_str!("muster-catch-up.service"),
        )
        .quietly(),
        // Unlike a link, it is a file that the checks can compare.
        unit(
            "multi-user.target.d/muster.conf",
            "# Written by Muster.\n[Unit]\nWants=muster-catch-up.service\n",
        )
        .quietly(),
    ]);
    // Where a login needs a job, it is enough that slurmd waits.
    if !node.own_settings::<JobsOnly>()?.holds_on(node.node) {
        checks.lines.push(Line {
            path: "/etc/pam.d/sshd".into(),
            line: format!("account required pam_listfile.so quiet item=user sense=allow onerr=succeed file={GATE}"),
            first: true,
        });
    }
    Ok(())
}

fn answers(address: SocketAddr) -> node_service::Args {
    let socket = render(
        include_str!("muster-nodes.socket.j2"),
        json!({"address": address}),
    );
    node_service::Args {
        name: "drift_answers".into(),
        files: vec![
            unit("muster-nodes.socket", socket),
            unit(
                "muster-nodes@.service",
                include_str!("muster-nodes@.service"),
            ),
        ],
        units: vec![Unit::started("muster-nodes.socket")],
        ..Default::default()
    }
}
