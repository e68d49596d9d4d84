use std::collections::BTreeSet;

use muster_protocol::faults::Faults;
use muster_requests::node_service;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::checks::under_variables;
use crate::context::{Context, Lacks};
use crate::manifest::{Manifest, Phase};
use crate::service::{Compiled, Service};

pub struct SiteServices;

/// A site's own packages, files and units.
///
/// They come after the shares and the users, and before Slurm's daemons start. What leaves the list, or one of its
/// entries, is taken away: a unit that it started is stopped, and a file or a line is removed. Packages stay.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// Each as the arguments of the module `node_service`. The list may differ by group or host.
    site_services: Vec<node_service::Args>,
}

/// Apart from the names of Muster's own.
fn record_of(service: &node_service::Args) -> String {
    format!("site-{}", service.name)
}

impl Service for SiteServices {
    const ROLE: &str = "site_services";
    type Settings = Settings;

    fn check(settings: &Settings, faults: &mut Faults) {
        let mut names = BTreeSet::new();
        for (index, service) in settings.site_services.iter().enumerate() {
            let at = format!("site_services[{index}]");
            under_variables(&[("", &format!("{at}."))], faults, |faults| {
                node_service::check(service, faults)
            });
            if !names.insert(&service.name) {
                faults.add(format!("{at}.name"), "it is listed twice; keep one");
            }
            if !service.mounts.is_empty() {
                faults.add(
                    format!("{at}.mounts"),
                    "put shares in nfs_shares, and volumes in node_volumes",
                );
            }
        }
    }

    fn compile(settings: &Settings, _: &Context, manifest: &mut Manifest) -> Compiled {
        for service in &settings.site_services {
            let recorded = node_service::Args {
                name: record_of(service),
                optional: true,
                ..service.clone()
            };
            manifest.add(Phase::Services, recorded);
        }
        Ok(())
    }

    fn for_image(settings: &Settings, _: &Context) -> Result<node_service::Args, Lacks> {
        let services = settings.site_services.iter();
        Ok(node_service::Args {
            packages: services.flat_map(|it| it.packages.clone()).collect(),
            ..Default::default()
        })
    }

    fn records(settings: &Settings) -> Vec<String> {
        settings.site_services.iter().map(record_of).collect()
    }
}
