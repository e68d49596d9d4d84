mod config;

use muster_protocol::faults::Faults;
use muster_requests::node_service::{self, File, Succession};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::context::{Context, Lacks};
use crate::manifest::{FileOptions, Manifest, Phase, directory, drop_in, listening, program};
use crate::service::{Compiled, Place, Service};
use crate::template::render;

pub const PORT: u16 = 6819;

pub struct Slurmdbd;

/// Slurm's accounting daemon.
///
/// It runs on control, beside its database.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// More settings of `slurmdbd.conf`, such as `PrivateData` and `PurgeJobAfter`. What is purged is first archived in `/home/.slurm-archive`, or in `ArchiveDir`.
    slurmdbd_config: Map<String, Value>,
}

impl Service for Slurmdbd {
    const ROLE: &str = "slurmdbd";
    const NEEDS_SLURM: bool = true;
    type Settings = Settings;

    fn runs_on(place: &Place) -> bool {
        place.roles.control
    }

    fn check(settings: &Settings, faults: &mut Faults) {
        config::check(&settings.slurmdbd_config, faults);
    }

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let (state_dir, more) = (
            &node.cluster()?.state_dir,
            config::merged(&settings.slurmdbd_config, node.homes()),
        );
        let archive = more.items("ArchiveDir").pop();
        if archive
            .as_ref()
            .is_some_and(|it| std::path::Path::new(it).starts_with(state_dir))
        {
            let problem = "the archive would fill the state volume, which purging is to spare; name a folder on a shared volume";
            manifest
                .faults
                .push(("slurmdbd_config.ArchiveDir".into(), problem.into()));
        }
        let values = json!({
            "state_dir": state_dir,
            "database_password": node.secrets()?.database_password,
            "more": more.join("\n"),
        });
        let fill = |template| render(template, values.clone());
        let service = node_service::Args {
            name: Self::NAME.into(),
            directories: ([directory("/var/log/slurm", "slurm", 0o755)].into_iter())
                .chain(archive.map(|path| directory(path, "slurm", 0o700)))
                .collect(),
            files: vec![
                File::new(
                    "/etc/slurm/slurmdbd.conf",
                    fill(include_str!("slurmdbd.conf.j2")),
                    0o600,
                )
                .owned_by("slurm"),
                drop_in("slurmdbd", fill(include_str!("unit.conf.j2"))),
                program(
                    "/usr/local/libexec/muster-slurmdbd-prepare",
                    include_str!("prepare.sh"),
                ),
            ],
            succeeds: Some(Succession {
                package: node.slurm()?.common[0].into(),
                last_version_file: format!("{state_dir}/slurmdbd/version").into(),
            }),
            units: vec![listening("slurmdbd", PORT)],
            ..Self::for_image(settings, node)?
        };
        manifest.add(Phase::Services, service);
        Ok(())
    }

    fn for_image(_: &Settings, node: &Context) -> Result<node_service::Args, Lacks> {
        // The accounts are made with `sacctmgr`, before the controller's packages are installed.
        node.slurm_software(|it| it.accounting.into())
    }
}
