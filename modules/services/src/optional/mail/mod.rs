use muster_protocol::Secret;
use muster_protocol::faults::Faults;
use muster_requests::node_service::{self, File};
use muster_requests::slurm_conf::defaults::MAIL_PROGRAM;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::checks::require;
use crate::context::Context;
use crate::manifest::{Manifest, Phase, program};
use crate::service::{Compiled, Place, Service, Switch};
use crate::settings::Line;

pub struct Mail;

/// Mail from Slurm to its users.
///
/// Any host in the group `mail` switches it on, and these are read from control's variables. Alerts go the same way.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    #[serde(flatten)]
    server: Server,
    /// The domain of users who give `sbatch` no address. By default the sender's.
    mail_domain: Line,
}

#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Server {
    /// The SMTP server.
    pub mail_relay: Option<Line>,
    /// Its port.
    #[schemars(range(min = 1))]
    pub mail_port: u16,
    /// The sender's address.
    pub mail_sender: Option<Line>,
    /// Require StartTLS.
    pub mail_tls: bool,
    /// The account there.
    pub mail_user: Option<Line>,
    /// Its password.
    pub mail_password: Option<Secret>,
}

impl Default for Server {
    fn default() -> Self {
        Self {
            mail_relay: None,
            mail_port: 587,
            mail_sender: None,
            mail_tls: true,
            mail_user: None,
            mail_password: None,
        }
    }
}

impl Service for Mail {
    const ROLE: &str = "mail";
    const SWITCH: Switch = Switch::Groups(&["mail"]);
    type Settings = Settings;

    fn runs_on(place: &Place) -> bool {
        place.roles.control
    }

    fn check(settings: &Settings, faults: &mut Faults) {
        require(
            Self::ROLE,
            "mail_relay",
            &settings.server.mail_relay,
            faults,
        );
        require(
            Self::ROLE,
            "mail_sender",
            &settings.server.mail_sender,
            faults,
        );
    }

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let server = &settings.server;
        let config = json!({
            "relay": server.mail_relay,
            "port": server.mail_port,
            "sender": server.mail_sender,
            "tls": server.mail_tls,
            "user": server.mail_user.as_deref().unwrap_or_default(),
            "password": server.mail_password.as_ref().map_or("", Secret::expose),
            "domain": settings.mail_domain,
        });
        let service = node_service::Args {
            name: Self::NAME.into(),
            optional: true,
            files: vec![
                File::new("/etc/muster/mail.json", config.to_string(), 0o640).with_group("slurm"),
                program(MAIL_PROGRAM, node.python_script(include_str!("send.py"))?),
            ],
            ..Default::default()
        };
        manifest.add(Phase::Services, service);
        Ok(())
    }
}
