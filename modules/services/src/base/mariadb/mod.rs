use muster_requests::node_service::{self, File, Unit};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::context::{Context, Lacks};
use crate::manifest::{FileOptions, Manifest, Phase, directory, drop_in, file, program};
use crate::service::{Compiled, Place, Service, packages};
use crate::template::render;

const MOST_BUFFER_POOL_MIB: u64 = 4096;

pub struct Mariadb;

/// The database of Slurm's accounting, on the state volume.
///
/// It listens only on its socket.
#[derive(Default, Deserialize, JsonSchema)]
pub struct Settings {
    /// InnoDB's cache. By default, an eighth of control's memory, and at most 4096.
    #[schemars(range(min = 1), extend("x-unit" = "MiB"))]
    mariadb_buffer_pool_size: Option<u64>,
}

impl Service for Mariadb {
    const ROLE: &str = "mariadb";
    const NEEDS_SLURM: bool = true;
    type Settings = Settings;

    fn runs_on(place: &Place) -> bool {
        place.roles.control
    }

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let (mariadb, state_dir) = (&node.distribution()?.mariadb, &node.cluster()?.state_dir);
        let home = format!("{state_dir}/mariadb");
        let memory_mib = node
            .node
            .ram_mib
            .unwrap_or(node.facts()?.hardware.memory_mib);
        let values = json!({
            "home": home,
            "state_dir": state_dir,
            "accounts": mariadb.accounts,
            "prepares_itself": mariadb.prepares_itself,
            "buffer_pool_mib": settings.mariadb_buffer_pool_size.unwrap_or(MOST_BUFFER_POOL_MIB.min(memory_mib / 8)),
            "database_password": node.secrets()?.database_password,
        });
        let fill = |template| render(template, values.clone());
        let service = node_service::Args {
            name: Self::NAME.into(),
            directories: vec![directory(&home, "mysql", 0o700)],
            files: vec![
                program(
                    "/usr/local/libexec/muster-mariadb-init",
                    include_str!("init.sh"),
                )
                .quietly(),
                File::new(mariadb.accounts, fill(include_str!("muster.sql.j2")), 0o640)
                    .with_group("mysql"),
                file(mariadb.config, fill(include_str!("muster.cnf.j2"))),
                drop_in("mariadb", fill(include_str!("unit.conf.j2"))),
            ],
            units: vec![Unit::started("mariadb")],
            ..Self::for_image(settings, node)?
        };
        manifest.add(Phase::Services, service);
        Ok(())
    }

    fn for_image(_: &Settings, node: &Context) -> Result<node_service::Args, Lacks> {
        packages(node, |_| vec!["mariadb-server"])
    }
}
