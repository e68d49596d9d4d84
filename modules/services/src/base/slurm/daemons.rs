//! slurmd, and the login client.

use muster_planner::resolved::ClusterValues;
use muster_requests::drift::GATE;
use muster_requests::node_command::COMMAND;
use muster_requests::node_facts::Kin;
use muster_requests::node_service::{self, Ceiling, File, Unit, UnitState};
use muster_requests::node_shares::SCRATCH_SETTINGS;
use muster_requests::slurm_conf::settings::Settings as SlurmSettings;
use muster_requests::slurm_programs;
use serde_json::json;

use super::settings::Settings;
use super::{ROLE, scripts};
use crate::base::late_mounts;
use crate::context::{Context, Lacks};
use crate::distributions::slurm_names;
use crate::distributions::{Maker, Packages};
use crate::manifest::{FileOptions, Manifest, Phase, directory, drop_in, file, program};
use crate::service::{Compiled, Place, Service};
use crate::template::render;

const LOG_ROTATION: &str =
    "/var/log/slurm/*.log {\n  weekly\n  rotate 4\n  compress\n  copytruncate\n  missingok\n}\n";

pub struct Daemons;

impl Service for Daemons {
    const ROLE: &str = ROLE;
    const NEEDS_SLURM: bool = true;
    type Settings = Packages;

    fn runs_on(place: &Place) -> bool {
        place.roles.slurm()
    }

    fn compile(settings: &Packages, node: &Context, manifest: &mut Manifest) -> Compiled {
        if settings.slurm_packages == Maker::Schedmd && node.facts()?.family.kin() != Kin::Debian {
            manifest.faults.push((
                "slurm_packages".into(),
                "SchedMD's packages are for Debian and Ubuntu; remove it".into(),
            ));
        }
        let (cluster, own) = (node.cluster()?, node.node);
        let (slurm, is_compute) = (node.slurm()?, own.roles.compute);
        // Control starts it last of all, after the hooks.
        let is_held = cluster.on_control && cluster.reach[&own.name].first_boot;
        let running_if = |unit: &str, runs: bool| {
            let state = if runs {
                UnitState::Started
            } else {
                UnitState::Stopped
            };
            Unit::new(unit.to_owned(), state)
        };
        let wanted = [(slurm.compute, is_compute), (slurm.client, own.client_only)];
        let software = node.slurm_software(|_| {
            wanted
                .iter()
                .filter(|(_, is_wanted)| *is_wanted)
                .flat_map(|(names, _)| names.to_vec())
                .collect()
        })?;
        let service = node_service::Args {
            name: Self::NAME.into(),
            no_newer_than: Some(ceiling(node)?),
            directories: ["/var/log/slurm", "/var/lib/slurm/slurmd"]
                .map(|path| directory(path, "slurm", 0o755))
                .into(),
            files: files(node)?,
            units: vec![
                Unit {
                    follows_files: false,
                    ..Unit::started(slurm.log_rotation)
                },
                running_if("slurmd", is_compute && !is_held),
                running_if("sackd", own.client_only),
            ],
            ..software
        };
        manifest.add(Phase::Daemons, logind(is_compute));
        manifest.add(Phase::Daemons, service);
        look_for_programs(node, manifest)?;
        if cluster.on_control {
            manifest.add(Phase::Admission, admission(node)?);
        }
        Ok(())
    }

    fn for_image(_: &Packages, node: &Context) -> Result<node_service::Args, Lacks> {
        node.slurm_software(|it| [it.control, it.compute, it.client].concat())
    }

    fn reads_elsewhere(_: &Packages, cluster: &ClusterValues) -> Vec<(String, &'static str)> {
        ["slurm_config", "slurm_plugstack", scripts::TEXTS]
            .map(|name| (cluster.control.clone(), name))
            .into()
    }
}

/// A node's Slurm must be no newer than the controller's.
pub fn ceiling(node: &Context) -> Result<Ceiling, Lacks> {
    let control = node.site.facts.get(node.site.control).ok_or(Lacks::Facts)?;
    Ok(Ceiling {
        package: node.slurm()?.common[0].into(),
        version: slurm_names()
            .into_iter()
            .find_map(|name| control.versions.get(name).cloned()),
        peer: node.site.control.into(),
    })
}

/// It is apart from slurmd, so that neither is restarted for the other's files.
fn logind(is_compute: bool) -> node_service::Args {
    let settings = file(
        "/etc/systemd/logind.conf.d/muster.conf",
        include_str!("logind.conf"),
    );
    node_service::Args {
        name: "logind".into(),
        files: vec![settings.reloading().only_if(is_compute)],
        units: vec![Unit::new("systemd-logind".into(), UnitState::Unchanged)],
        ..Default::default()
    }
}

fn files(node: &Context) -> Result<Vec<File>, Lacks> {
    let (own, slurm) = (node.node, node.slurm()?);
    let config = SlurmSettings::default().with(
        &node
            .settings_of::<Settings>(node.site.control)?
            .slurm_config,
    );
    let values = json!({
        "sites_checks": config.items("HealthCheckProgram"),
        "cluster_name": node.cluster()?.name,
        "control_address": node.control_address()?,
        "node_name": own.name,
        "gate": GATE,
        "scratch": SCRATCH_SETTINGS,
        "command": COMMAND,
    });
    let fill = |template| render(template, values.clone());
    let helper = |name: &str, text: &str| {
        program(format!("/usr/local/libexec/muster-{name}"), text).quietly()
    };
    let mut files = vec![
        drop_in("slurmd", fill(include_str!("slurmd.conf.j2"))).only_if(own.roles.compute),
        late_mounts::mount_program(),
        helper("slurmd-prepare", &fill(include_str!("prepare.sh.j2"))),
        helper("task-prolog", include_str!("task-prolog.sh")),
        helper("health", &fill(include_str!("health.sh.j2"))),
        file("/etc/logrotate.d/muster-slurm", LOG_ROTATION)
            .quietly()
            .only_if(!slurm.rotates_its_logs),
        drop_in("sackd", fill(include_str!("sackd.conf.j2"))).only_if(own.client_only),
    ];
    // It would win over the controller's.
    files.extend((!own.roles.control).then(|| File::absent("/etc/slurm/slurm.conf")));
    Ok(files)
}

fn look_for_programs(node: &Context, manifest: &mut Manifest) -> Compiled {
    let settings = node.settings_of::<Settings>(node.site.control)?;
    let config = scripts::with_runner(&settings.slurm_config, &scripts::of_site(node)?);
    if config.is_empty() && settings.slurm_plugstack.trim().is_empty() {
        return Ok(());
    }
    let roles = node.node.roles;
    let programs = slurm_programs::Args {
        name: node.node.name.clone(),
        config,
        plugstack: settings.slurm_plugstack.clone(),
        control: roles.control,
        login: roles.login,
        compute: roles.compute,
        has_hooks: node.site.may_install_programs,
    };
    manifest.add(Phase::Programs, programs).with_output();
    Ok(())
}

/// Starts slurmd, and keeps the agent's key only in the pool.
fn admission(node: &Context) -> Result<node_service::Args, Lacks> {
    let keys = &node.cluster()?.admin_keys;
    let kept = keys.len().saturating_sub(usize::from(!node.node.pool));
    Ok(node_service::Args {
        name: "admission".into(),
        files: vec![crate::base::sshd::admin_keys_file(node.node, &keys[..kept])],
        units: vec![Unit::started("slurmd")],
        ..Default::default()
    })
}
