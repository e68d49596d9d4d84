use muster_requests::node_service;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::context::Context;
use crate::manifest::{Manifest, Phase};
use crate::service::{Compiled, Place, Service, Switch, packages};

pub struct Hpctests;

/// MPI ping-pong, a matrix of all links, HPL on each node, and fio on the shared file systems.
///
/// `adhoc/hpctests.yml` runs it, and the report is in the environment's `hpctests/`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// Also test the pool nodes that are off, which launches them.
    pub hpctests_wake: bool,
    /// The order of HPL's matrix. By default, one that takes seconds.
    #[schemars(range(min = 100))]
    pub hpctests_hpl_size: Option<u32>,
}

impl Service for Hpctests {
    const ROLE: &str = "hpctests";
    const SWITCH: Switch = Switch::RoleAlone;
    type Settings = Settings;

    fn runs_on(place: &Place) -> bool {
        place.roles.compute || place.roles.control
    }

    fn compile(_: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        if node.node.roles.compute {
            let software = node_service::Args {
                name: Self::NAME.into(),
                ..packages(node, |it| it.hpctests.packages.into())?
            };
            manifest.add(Phase::Services, software);
        }
        Ok(())
    }
}
