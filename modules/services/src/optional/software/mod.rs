use muster_protocol::faults::Faults;
use muster_requests::node_service;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::checks::check_packages;
use crate::context::{Context, Lacks};
use crate::manifest::{Manifest, Phase, file};
use crate::service::{Compiled, Service, Switch, packages, strings};
use crate::settings::Line;
use crate::template::render;

pub struct Software;

/// Lmod, ClusterShell, X11 forwarding and more packages.
///
/// It runs on the hosts of the group `software`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// More packages to install.
    software_packages: Vec<String>,
    /// Install the package `apptainer`, which EPEL has. For Debian, its makers' package must be in one of your
    /// repositories.
    software_apptainer: bool,
    /// More folders of module files, such as one on a share.
    software_module_paths: Vec<Line>,
    /// The modules that a user's login shell loads.
    software_default_modules: Vec<Line>,
}

impl Settings {
    fn packages(&self, node: &Context) -> Result<Vec<String>, Lacks> {
        let apptainer = self.software_apptainer.then_some("apptainer");
        Ok([
            strings(node.distribution()?.software),
            self.software_packages.clone(),
            strings(apptainer),
        ]
        .concat())
    }
}

impl Service for Software {
    const ROLE: &str = "software";
    const SWITCH: Switch = Switch::Groups(&["software"]);
    type Settings = Settings;

    fn check(settings: &Settings, faults: &mut Faults) {
        check_packages("software_packages", &settings.software_packages, faults);
    }

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let modules = json!({"module_paths": settings.software_module_paths, "default_modules": settings.software_default_modules});
        let groups = json!({"host_lists": node.cluster()?.host_lists});
        let service = node_service::Args {
            name: Self::NAME.into(),
            optional: true,
            packages: settings.packages(node)?,
            files: vec![
                file(
                    "/etc/profile.d/muster-modules.sh",
                    render(include_str!("modules.sh.j2"), modules),
                ),
                file(
                    "/etc/clustershell/groups",
                    render(include_str!("groups.j2"), groups),
                ),
            ],
            ..Default::default()
        };
        manifest.add(Phase::Services, service).whatever_the_limit();
        Ok(())
    }

    /// With those of the nodes' tests.
    fn for_image(settings: &Settings, node: &Context) -> Result<node_service::Args, Lacks> {
        let mut software = packages(node, |it| it.hpctests.packages.into())?;
        software.packages.extend(settings.packages(node)?);
        Ok(software)
    }
}
