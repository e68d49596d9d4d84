use muster_requests::node_service::{self, File, Unit};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::context::{Context, Lacks};
use crate::manifest::{FileOptions, Manifest, Phase};
use crate::service::{Compiled, Place, Service, packages};

pub const KEY_FILE: &str = "/etc/munge/munge.key";

pub struct Munge;

/// The key by which Slurm's daemons trust each other.
///
/// The key is one of the cluster's secrets.
#[derive(Default, Deserialize, JsonSchema)]
pub struct Settings {}

impl Service for Munge {
    const ROLE: &str = "munge";
    type Settings = Settings;

    fn runs_on(place: &Place) -> bool {
        place.roles.munge()
    }

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let key = File {
            content: None,
            content_base64: Some(node.secrets()?.munge_key.clone()),
            ..File::new(KEY_FILE, "", 0o400).owned_by("munge")
        };
        let service = node_service::Args {
            name: Self::NAME.into(),
            files: vec![key],
            units: vec![Unit::started("munge")],
            ..Self::for_image(settings, node)?
        };
        manifest.add(Phase::Users, service);
        Ok(())
    }

    fn for_image(_: &Settings, node: &Context) -> Result<node_service::Args, Lacks> {
        packages(node, |_| vec!["munge"])
    }
}
