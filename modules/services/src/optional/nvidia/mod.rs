use muster_protocol::Secret;
use muster_protocol::faults::Faults;
use muster_requests::node_service::{self, File, Unit, UnitState};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::checks::check_packages;
use crate::context::{Context, Lacks};
use crate::manifest::{FileOptions, Manifest, Phase, file, program};
use crate::service::{Compiled, Service, Switch, strings};
use crate::template::render;

pub struct Nvidia;

/// NVIDIA's driver, for GPUs that are passed through and for vGPUs.
///
/// It runs on the hosts of the group `nvidia`, whose GPUs Slurm then offers. The driver's repository must be in the image
/// or in `site_network_repositories`.
#[derive(Default, Deserialize, JsonSchema)]
pub struct Settings {
    /// The driver's packages, such as a vGPU's guest driver; an empty list for an image that has one. By default, those of
    /// NVIDIA's open data-centre driver.
    nvidia_packages: Option<Vec<String>>,
    /// For a vGPU, the text of the licence server's client configuration token.
    nvidia_vgpu_token: Option<Secret>,
}

impl Service for Nvidia {
    const ROLE: &str = "nvidia";
    const SWITCH: Switch = Switch::Groups(&["nvidia"]);
    type Settings = Settings;

    fn check(settings: &Settings, faults: &mut Faults) {
        check_packages(
            "nvidia_packages",
            settings.nvidia_packages.iter().flatten(),
            faults,
        );
    }

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let own = node.node;
        if own.gpus == 0 && own.roles.compute {
            let problem =
                "the host is in the group nvidia, and its flavor names no GPU; set node_gpus";
            manifest.faults.push(("node_gpus".into(), problem.into()));
            return Ok(());
        }
        let token = settings.nvidia_vgpu_token.as_ref().map(Secret::expose);
        let unit = render(
            include_str!("gpus.service.j2"),
            json!({"gpus": own.gpus, "mig": own.mig}),
        );
        let licensing = if token.is_some() {
            UnitState::Started
        } else {
            UnitState::Stopped
        };
        let service = node_service::Args {
            name: Self::NAME.into(),
            optional: true,
            files: vec![
                program("/usr/local/libexec/muster-gpus", include_str!("gpus.sh")),
                file("/etc/systemd/system/muster-gpus.service", unit),
                file("/etc/modprobe.d/muster.conf", "blacklist nouveau\n").quietly(),
                File::if_any("/etc/nvidia/ClientConfigToken/muster.tok", token, 0o600),
            ],
            units: vec![
                Unit::started("muster-gpus"),
                Unit::new("nvidia-gridd".into(), licensing),
            ],
            ..Self::for_image(settings, node)?
        };
        manifest.add(Phase::Services, service);
        Ok(())
    }

    fn for_image(settings: &Settings, node: &Context) -> Result<node_service::Args, Lacks> {
        let (usual, kernel) = (&node.distribution()?.nvidia, &node.facts()?.kernel);
        let headers = usual.headers.map(|name| format!("{name}{kernel}"));
        let usual = headers.into_iter().chain(strings(usual.packages)).collect();
        Ok(node_service::Args {
            packages: settings.nvidia_packages.clone().unwrap_or(usual),
            ..Default::default()
        })
    }
}
