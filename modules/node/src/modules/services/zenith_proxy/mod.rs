//! The `zenith_proxy` module.

mod files;

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;
use muster_protocol::faults::Faults;
use muster_protocol::{Module, Nothing, Task};
use muster_requests::node_service::{self, File, Unit, UnitState};
use muster_requests::zenith_proxy::{Args, check};

use crate::system::service::{self, Prepared, Stops};
use files::{CONFIG_FOLDER, Paths};

pub struct ZenithProxy;

impl Module for ZenithProxy {
    const NAME: &str = "zenith_proxy";
    const EXAMPLES: &str = r#"
- name: Publish a dashboard
  muster.hpc.zenith_proxy:
    services:
      - name: dashboard
        token: "{{ zenith_token_dashboard | default('') }}"
        host: "{{ muster_cluster.control_address }}"
        port: 3000
    registrar_url: "{{ zenith_registrar_url | default('') }}"
    sshd_host: "{{ zenith_sshd_host | default('') }}"
    state_dir: "{{ muster_cluster.state_dir }}"
    registry: registry.example.org
    version: 0.14.0
    packages: [podman, slirp4netns]
"#;
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        Faults::of(&args, check).into_result(Self::NAME)?;
        let mut withdrawn = installed();
        withdrawn.retain(|name| args.published().all(|it| it.name != *name));
        let mut stopping = Vec::new();
        for paths in withdrawn.iter().map(|name| Paths(name)) {
            stopping.push((
                Prepared::new(stopped(&paths, Vec::new()), Stops::AreHarmful, task)?,
                paths,
            ));
        }
        for service in args.published() {
            let paths = Paths(&service.name);
            let wanted = node_service::Args {
                name: paths.service(),
                packages: args.packages.clone(),
                files: files::of(&args, service),
                units: units(&paths, UnitState::Started),
                ..Default::default()
            };
            service::converge(wanted, task)?;
        }
        for (units, paths) in stopping {
            // The units stop first, while systemd still knows how to stop them.
            units.apply(task)?;
            service::converge(stopped(&paths, paths.all().map(File::absent).into()), task)?;
        }
        Ok(Nothing {})
    }
}

fn installed() -> BTreeSet<String> {
    let entries = fs::read_dir(CONFIG_FOLDER).into_iter().flatten().flatten();
    let names = entries.filter_map(|it| Paths::service_of(it.file_name().to_str()?));
    names.collect()
}

fn units(paths: &Paths, state: UnitState) -> Vec<Unit> {
    let names = [paths.proxy(), paths.client()];
    Vec::from(names.map(|name| Unit::new(name, state)))
}

fn stopped(paths: &Paths, files: Vec<File>) -> node_service::Args {
    node_service::Args {
        name: paths.service(),
        units: units(paths, UnitState::Stopped),
        files,
        ..Default::default()
    }
}
