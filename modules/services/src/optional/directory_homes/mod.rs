use muster_requests::node_service::{self, Unit};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::context::{Context, Lacks};
use crate::manifest::{Manifest, Phase, file, program};
use crate::ports::Port;
use crate::service::{Compiled, Place, Service, Switch};
use crate::settings::NoSettings;
use crate::template::render;

const GROUPS: Switch = Switch::Groups(&["sssd", "freeipa", "directory"]);
const PORT: u16 = Port::Homes as u16;
const ASK: &str = "/usr/local/libexec/muster-ask-for-home";

pub struct DirectoryHomes;

/// Homes and Slurm accounts for a directory's users, at their first login.
///
/// `sssd`, `freeipa` and `directory` switch it on. A login node cannot write to the root-squashed share, so it asks control, with munge
/// as its proof.
#[derive(Default, Deserialize, JsonSchema)]
pub struct Settings {}

fn fill(template: &'static str, node: &Context) -> Result<String, Lacks> {
    Ok(render(
        template,
        json!({"control_address": node.control_address()?, "port": PORT}),
    ))
}

impl Service for DirectoryHomes {
    const ROLE: &str = "directory_homes";
    const ALSO_OF: &[&str] = &["directory"];
    const SWITCH: Switch = GROUPS;
    type Settings = Settings;

    fn runs_on(place: &Place) -> bool {
        place.roles.control
    }

    fn compile(_: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let service = node_service::Args {
            name: Self::NAME.into(),
            optional: true,
            files: vec![
                program(
                    "/usr/local/libexec/muster-make-home",
                    include_str!("make-home.sh"),
                ),
                file(
                    "/etc/systemd/system/muster-homes.socket",
                    fill(include_str!("socket.j2"), node)?,
                ),
                file(
                    "/etc/systemd/system/muster-homes@.service",
                    include_str!("muster-homes@.service"),
                ),
            ],
            units: vec![Unit::started("muster-homes.socket")],
            ..Default::default()
        };
        manifest.add(Phase::Services, service);
        Ok(())
    }
}

/// Asks for a home at each login.
pub struct DirectoryLogin;

impl Service for DirectoryLogin {
    const ROLE: &str = DirectoryHomes::ROLE;
    const NAME: &str = "directory_login";
    const ALSO_OF: &[&str] = &["directory"];
    const SWITCH: Switch = GROUPS;
    type Settings = NoSettings;

    fn runs_on(place: &Place) -> bool {
        place.is_way_in
    }

    fn compile(_: &NoSettings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let service = node_service::Args {
            name: Self::NAME.into(),
            optional: true,
            files: vec![program(ASK, fill(include_str!("ask.sh.j2"), node)?)],
            lines: vec![node_service::Line {
                path: "/etc/pam.d/sshd".into(),
                line: format!("session optional pam_exec.so quiet type=open_session {ASK}"),
                first: false,
            }],
            ..Default::default()
        };
        manifest.add(Phase::Services, service);
        Ok(())
    }
}
