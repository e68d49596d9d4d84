use muster_requests::node_service::{self, Unit};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::context::{Context, Lacks};
use crate::manifest::{FileOptions, Manifest, Phase, drop_in, file};
use crate::service::{Compiled, Service, packages};
use crate::template::render;

pub struct Chrony;

/// One time on all nodes.
///
/// The nodes follow control, so that munge and NFS work even when control reaches no time server.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// The time servers that control follows. By default, the distribution's pool and those that DHCP names.
    #[schemars(extend("x-commas" = true))]
    chrony_servers: Vec<String>,
}

impl Service for Chrony {
    const ROLE: &str = "chrony";
    type Settings = Settings;

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let chrony = &node.distribution()?.chrony;
        let servers = settings
            .chrony_servers
            .iter()
            .flat_map(|it| it.split_whitespace());
        let values = json!({
            "is_control": node.node.roles.control,
            "control_address": node.control_address()?,
            "servers": Vec::from_iter(servers),
            "usual_sources": chrony.usual_sources,
        });
        let service = node_service::Args {
            name: Self::NAME.into(),
            files: vec![
                file(
                    chrony.config,
                    render(include_str!("chrony.conf.j2"), values),
                )
                .checked_by(&["chronyd", "-p", "-f", "%s"]),
                drop_in(chrony.unit, include_str!("container.conf"))
                    .only_if(node.facts()?.container),
            ],
            units: vec![Unit::started(chrony.unit)],
            ..Self::for_image(settings, node)?
        };
        manifest.add(Phase::System, service);
        Ok(())
    }

    fn for_image(_: &Settings, node: &Context) -> Result<node_service::Args, Lacks> {
        packages(node, |_| vec!["chrony"])
    }
}
