//! slurmctld, and the configuration that the other nodes fetch from it.

use std::collections::BTreeMap;

use muster_protocol::faults::Faults;
use muster_requests::node_service;
use muster_requests::slurm_conf::defaults::MAIL_PROGRAM;
use muster_requests::{slurm_conf, state_volume};
use serde_json::json;

use super::policy::{self, accounts_file};
use super::settings::{ReservedMemory, Settings};
use super::{ROLE, scripts};
use crate::context::Context;
use crate::manifest::{Manifest, Phase};
use crate::service::{Compiled, Place, Service};
use crate::settings::NoSettings;
use crate::template::render;

pub struct Controller;

impl Service for Controller {
    const ROLE: &str = ROLE;
    const NAME: &str = "slurm_controller";
    const NEEDS_SLURM: bool = true;
    type Settings = Settings;

    fn runs_on(place: &Place) -> bool {
        place.roles.control
    }

    fn check(settings: &Settings, faults: &mut Faults) {
        slurm_conf::check_settings("slurm_config", &settings.slurm_config, faults);
        slurm_conf::check_overrides(&settings.slurm_config, faults);
        slurm_conf::check_settings("slurm_cgroup_config", &settings.slurm_cgroup_config, faults);
        settings.slurm_scripts.check(&settings.slurm_config, faults);
    }

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let cluster = node.cluster()?;
        let state_dir = &cluster.state_dir;
        let software = node_service::Args {
            name: "slurm_packages".into(),
            ..node.slurm_software(|it| it.control.into())?
        };
        manifest.add(Phase::Services, software).whatever_the_limit();
        let (usual, mut reserved) = (settings.memory.slurm_reserved_memory, BTreeMap::new());
        for host in cluster.slurm_nodes.iter().map(|it| &it.name) {
            let own = node
                .site
                .variables
                .read::<ReservedMemory>(host)
                .settings
                .slurm_reserved_memory;
            reserved.extend(own.filter(|_| own != usual).map(|mib| (host.clone(), mib)));
        }
        let scripts = scripts::of_site(node)?;
        let has_budgets = node.own_settings::<policy::Settings>()?.has_budgets();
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
            reserved_memory: usual,
            reserved_memory_by_host: reserved,
            job_submit: scripts::job_submit(&scripts, has_budgets),
            config: scripts::with_runner(&settings.slurm_config, &scripts),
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
