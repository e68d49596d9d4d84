//! `sshd` and the portal's hub ask for the code. This part lets them check it.

use muster_requests::node_service::{self, Line, Unit};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::sign_in;
use crate::base::sshd::JobsOnly;
use crate::context::Context;
use crate::manifest::{FileOptions, Manifest, Phase, file};
use crate::service::{Compiled, Place, Service, Switch};
use crate::template::render;

pub struct Mfa;

/// A one-time code for the portal, and for ssh from outside the cluster.
///
/// Any host in the group `mfa` switches it on for the portal, the login nodes and control. The admin account needs no code.
#[derive(Default, Deserialize, JsonSchema)]
pub struct Settings {}

impl Service for Mfa {
    const ROLE: &str = "mfa";
    const SWITCH: Switch = Switch::Groups(&["mfa"]);
    type Settings = Settings;

    fn runs_on(place: &Place) -> bool {
        place.roles.control || place.roles.login
    }

    fn compile(_: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let mut service = node_service::Args {
            name: Self::NAME.into(),
            optional: true,
            asks_first: node.node.roles.control,
            files: vec![file("/etc/pam.d/muster-mfa", include_str!("pam")).quietly()],
            ..Default::default()
        };
        // A node that is for jobs alone has rules of Muster's own, which begin with this line.
        if !node.own_settings::<JobsOnly>()?.holds_on(node.node) {
            service.lines.push(Line {
                path: "/etc/pam.d/sshd".into(),
                line: "auth include muster-mfa".into(),
                first: true,
            });
        }
        // The hub brings it where there is one.
        if !node.runs("portal_hub") {
            manifest.add(Phase::Services, sign_in::settings(node)?);
        }
        if node.node.roles.control {
            let socket = render(
                include_str!("socket.j2"),
                json!({"address": sign_in::address(node)?}),
            );
            service.files.extend([
                file("/etc/systemd/system/muster-mfa.socket", socket),
                file(
                    "/etc/systemd/system/muster-mfa@.service",
                    include_str!("muster-mfa@.service"),
                ),
            ]);
            service.units.push(Unit::started("muster-mfa.socket"));
        }
        manifest.add(Phase::Services, service);
        Ok(())
    }
}
