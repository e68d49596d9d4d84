use muster_requests::node_converge::Entry;
use muster_requests::node_service::{self, File, Python, Unit};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::context::{Context, Lacks};
use crate::manifest::{Manifest, Phase, file};
use crate::service::{Compiled, Place, Service, packages, strings};
use crate::template::render;

const UNIT_FILE: &str = "/etc/systemd/system/muster-agent.service";

pub struct Agent;

/// A run starts the agent together with its bundle. From then on it is to run, like any other unit.
pub fn add_unit(request: &mut Entry) {
    request
        .args
        .insert("units".into(), json!([Unit::started("muster-agent")]));
}

/// Control's service that launches pool nodes, rebuilds outdated ones and repairs sick ones.
///
/// It gives control its bundle and its credential, and takes both away when the cluster no longer needs them.
#[derive(Default, Deserialize, JsonSchema)]
pub struct Settings {}

impl Service for Agent {
    const ROLE: &str = "agent";
    type Settings = Settings;

    fn runs_on(place: &Place) -> bool {
        place.roles.control
    }

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let cluster = node.cluster()?;
        // The unit comes before Slurm, which looks for the agent's programs, and goes once the agent has stopped.
        let (phase, software, unit_file) = if cluster.control_acts {
            let values = json!({"state_dir": cluster.state_dir});
            let unit = render(include_str!("muster-agent.service.j2"), values);
            (
                Phase::Services,
                Self::for_image(settings, node)?,
                file(UNIT_FILE, unit),
            )
        } else if node.facts()?.has_agent {
            (
                Phase::Controller,
                Default::default(),
                File::absent(UNIT_FILE),
            )
        } else {
            return Ok(());
        };
        let service = node_service::Args {
            name: Self::NAME.into(),
            files: vec![unit_file],
            ..software
        };
        manifest
            .add(phase, service)
            .whatever_the_limit()
            .whatever_the_tags();
        Ok(())
    }

    fn for_image(_: &Settings, node: &Context) -> Result<node_service::Args, Lacks> {
        let (requirements, python) = (
            node.distribution()?.agent.requirements,
            node.facts()?.family.python(),
        );
        Ok(node_service::Args {
            python: (!requirements.is_empty()).then(|| Python {
                path: "/opt/muster/ansible".into(),
                interpreter: python.into(),
                requirements: strings(requirements),
                user_packages: false,
            }),
            ..packages(node, |it| it.agent.packages.into())?
        })
    }
}
