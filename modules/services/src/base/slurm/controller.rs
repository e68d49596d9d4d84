//! slurmctld, and the configuration that the other nodes fetch from it.

use muster_protocol::faults::Faults;
use muster_requests::node_service;
use muster_requests::{slurm_conf, state_volume};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::base::basic_users::accounts_file;
use crate::context::Context;
use crate::manifest::{Manifest, Phase};
use crate::service::{Compiled, Place, Service, packages};
use crate::settings::NoSettings;
use crate::template::render;

pub const ROLE: &str = "slurm";

pub struct Controller;

/// The controller, configless slurmd and the login client.
///
/// Nodes and partitions come from the inventory's groups and `cluster_partitions`.
///
/// These variables are read from control's, also when `--limit` leaves control out.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// Settings of `slurm.conf` that replace or join Muster's. A list is joined by commas; null takes a setting away.
    pub slurm_config: Map<String, Value>,
    /// The same for `cgroup.conf`.
    slurm_cgroup_config: Map<String, Value>,
    /// The text of `plugstack.conf`, for SPANK plugins.
    pub slurm_plugstack: String,
    /// The memory of each compute node that jobs cannot have. By default 5%, and at least 256.
    #[schemars(extend("x-unit" = "MiB"))]
    slurm_reserved_memory: Option<u64>,
    /// Give each job its own `/tmp` and `/dev/shm`, which go with it.
    slurm_private_tmp: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            slurm_config: Map::new(),
            slurm_cgroup_config: Map::new(),
            slurm_plugstack: String::new(),
            slurm_reserved_memory: None,
            slurm_private_tmp: true,
        }
    }
}

impl Service for Controller {
    const ROLE: &str = ROLE;
    const NAME: &str = "slurm_controller";
    type Settings = Settings;

    fn runs_on(place: &Place) -> bool {
        place.roles.control
    }

    fn check(settings: &Settings, faults: &mut Faults) {
        slurm_conf::check_settings("slurm_config", &settings.slurm_config, faults);
        slurm_conf::check_overrides(&settings.slurm_config, faults);
        slurm_conf::check_settings("slurm_cgroup_config", &settings.slurm_cgroup_config, faults);
    }

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let cluster = node.cluster()?;
        let state_dir = &cluster.state_dir;
        let software = node_service::Args {
            name: "slurm_packages".into(),
            ..packages(node, |it| [it.slurm.common, it.slurm.control].concat())?
        };
        manifest.add(Phase::Services, software).whatever_the_limit();
        let measured = node.site.facts.iter();
        let controller = slurm_conf::Args {
            cluster_name: cluster.name.clone(),
            control_address: node.control_address()?,
            state_dir: format!("{state_dir}/slurm"),
            measurements_file: format!("{state_dir}/muster/hardware.json").into(),
            nodes: cluster.slurm_nodes.clone(),
            partitions: cluster.partitions.clone(),
            pool_idle_time: Some(cluster.pool_idle_time),
            accounts_file: Some(accounts_file(state_dir).into()),
            private_tmp: settings.slurm_private_tmp,
            mail_program: node.cluster_runs("mail").then(|| MAIL_PROGRAM.into()),
            hardware: measured
                .map(|(host, facts)| (host.clone(), facts.hardware))
                .collect(),
            reserved_memory: settings.slurm_reserved_memory,
            config: settings.slurm_config.clone(),
            cgroup_config: settings.slurm_cgroup_config.clone(),
            plugstack: settings.slurm_plugstack.clone(),
            unit: Some(render(
                include_str!("slurmctld.conf.j2"),
                json!({"state_dir": state_dir}),
            )),
            missing_programs: None,
            end_jobs: cluster.end_jobs,
        };
        manifest
            .add(Phase::Controller, controller)
            .whatever_the_limit()
            .with_output();
        Ok(())
    }
}

/// The service `mail` installs it.
pub const MAIL_PROGRAM: &str = "/usr/local/libexec/muster-mail";

/// Room for Slurm on the state volume.
pub struct Reserve;

impl Service for Reserve {
    const ROLE: &str = ROLE;
    const NAME: &str = "state_reserve";
    type Settings = NoSettings;

    fn runs_on(place: &Place) -> bool {
        place.roles.control
    }

    fn compile(_: &NoSettings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let reserve = state_volume::Args {
            path: node.cluster()?.state_dir.clone(),
            only_check: false,
        };
        // After the users, so that a full volume keeps nobody from being locked out.
        manifest
            .add(Phase::Services, reserve)
            .whatever_the_limit()
            .whatever_the_tags();
        Ok(())
    }
}
