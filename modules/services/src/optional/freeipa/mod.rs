use muster_protocol::Secret;
use muster_protocol::faults::Faults;
use muster_requests::node_service;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::makers;
use crate::checks::require;
use crate::context::Context;
use crate::manifest::{Manifest, Phase, program};
use crate::service::{Compiled, Place, Service, Switch};
use crate::settings::Line;

const LEAVE: &str = "/usr/local/libexec/muster-leave-freeipa";

pub struct FreeIpa;

/// Enrol the nodes in FreeIPA, through its makers' role.
///
/// Any host in the group `freeipa` switches it on for all of Slurm's nodes. It needs the collection
/// `freeipa.ansible_freeipa`, whose `ipaclient_*` variables all apply. The server's host-based rules say who may log in.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// The server's DNS domain.
    freeipa_domain: Option<Line>,
    /// Its servers. By default, those that DNS names.
    freeipa_servers: Vec<Line>,
    /// An account that may enrol hosts.
    freeipa_principal: Option<Line>,
    /// That account's password. With a pool, control keeps it.
    freeipa_password: Option<Secret>,
}

impl Service for FreeIpa {
    const ROLE: &str = "freeipa";
    const SWITCH: Switch = Switch::Groups(&["freeipa"]);
    const MAKERS_VARIABLES: &[&str] = &[
        "ipaclient_*",
        "ipaadmin_*",
        "ipassd_*",
        "ipasssd_*",
        "ipaserver_domain",
        "ipaserver_realm",
    ];
    type Settings = Settings;

    fn runs_on(place: &Place) -> bool {
        place.is_member || place.roles.needs_users()
    }

    fn check(settings: &Settings, faults: &mut Faults) {
        require(
            Self::ROLE,
            "freeipa_domain",
            &settings.freeipa_domain,
            faults,
        );
        require(
            Self::ROLE,
            "freeipa_principal",
            &settings.freeipa_principal,
            faults,
        );
        require(
            Self::ROLE,
            "freeipa_password",
            &settings.freeipa_password,
            faults,
        );
    }

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let service = node_service::Args {
            name: Self::NAME.into(),
            optional: true,
            files: vec![program(LEAVE, include_str!("leave.sh"))],
            on_retire: vec![LEAVE.into()],
            ..Default::default()
        };
        manifest.add(Phase::System, service);
        if !node.facts()?.is_enrolled {
            let variables = json!({
                "domain": settings.freeipa_domain,
                "servers": settings.freeipa_servers,
                "principal": settings.freeipa_principal,
                "hostname": node.node.fqdn,
                "python": makers::python(node)?,
            });
            manifest.role_variables.insert(Self::ROLE, variables);
        }
        Ok(())
    }
}
