use muster_requests::login_limits::{self, Limits};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::context::Context;
use crate::manifest::{Manifest, Phase};
use crate::service::{Compiled, Place, Service};

/// Below this, a compiler or an editor's server does not run.
const LEAST_MIB: u64 = 2048;
const TASKS: u32 = 4096;

pub struct LoginLimits;

/// One user cannot take a whole login node.
///
/// The limits cover all of a user's sessions there together, and none of their jobs. The admin account has none.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// By default a quarter of the node's memory (but 2 GB, as far as that is no more than three quarters), half of its CPUs, and 4096 tasks.
    login_limits: Limits,
}

impl Service for LoginLimits {
    const ROLE: &str = "login_limits";
    type Settings = Settings;

    fn runs_on(place: &Place) -> bool {
        place.roles.login
    }

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let (given, hardware) = (settings.login_limits, node.facts()?.hardware);
        // The flavor's memory stays the same from boot to boot, and a container would measure its host's.
        let memory = node
            .node
            .ram_mib
            .unwrap_or(hardware.memory_mib.next_multiple_of(256));
        let limits = Limits {
            memory: given
                .memory
                .or(Some((memory / 4).max(LEAST_MIB).min(memory * 3 / 4))),
            cpus: given.cpus.or(Some(hardware.cpus().div_ceil(2))),
            tasks: given.tasks.or(Some(TASKS)),
        };
        let admin_user = node.node.admin_user.clone();
        manifest.add(Phase::Users, login_limits::Args { admin_user, limits });
        Ok(())
    }
}
