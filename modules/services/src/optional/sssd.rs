use muster_protocol::faults::Faults;
use muster_requests::directory::LOCAL_URI;
use muster_requests::node_service::{self, Mode};
use muster_requests::sssd;
use schemars::JsonSchema;
use serde::Deserialize;

use super::directory;
use crate::context::{Context, Lacks};
use crate::manifest::{Manifest, Phase};
use crate::service::{Compiled, Place, Service, Switch, packages};
use crate::settings::NoSettings;

pub struct Sssd;

/// The users of a site's LDAP directories.
///
/// Any host in the group `sssd` switches it on for all of Slurm's nodes.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// The directories.
    sssd_domains: Vec<sssd::Domain>,
}

impl Settings {
    fn request(&self) -> sssd::Args {
        sssd::Args {
            domains: self.sssd_domains.clone(),
            cluster_directory: None,
            packages: Vec::new(),
            mode: Mode(0o600),
            shell: None,
        }
    }
}

impl Service for Sssd {
    const ROLE: &str = "sssd";
    const ALSO_OF: &[&str] = &[directory::GROUP];
    const SWITCH: Switch = Switch::Groups(&["sssd"]);
    type Settings = Settings;

    fn runs_on(place: &Place) -> bool {
        place.is_member || place.roles.needs_users()
    }

    fn check(settings: &Settings, faults: &mut Faults) {
        sssd::check(&settings.request(), faults);
    }

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let roles = node.node.roles;
        let uri = match roles.control {
            true => LOCAL_URI.into(),
            false => directory::uri(node).unwrap_or_default(),
        };
        let request = sssd::Args {
            cluster_directory: node.cluster_runs(directory::GROUP).then_some(uri),
            packages: Self::for_image(settings, node)?.packages,
            mode: Mode(node.distribution()?.sssd.mode),
            shell: roles.only_serves().then(|| "/usr/sbin/nologin".into()),
            ..settings.request()
        };
        manifest.add(Phase::System, request);
        Ok(())
    }

    fn for_image(_: &Settings, node: &Context) -> Result<node_service::Args, Lacks> {
        packages(node, |it| it.sssd.packages.into())
    }
}

/// sssd for the cluster's own directory alone.
pub struct DirectoryClient;

impl Service for DirectoryClient {
    const ROLE: &str = directory::GROUP;
    const NAME: &str = "directory_client";
    const SWITCH: Switch = Switch::Groups(&[directory::GROUP]);
    type Settings = NoSettings;

    fn runs_on(place: &Place) -> bool {
        place.roles.needs_users() && !place.filled_groups.contains(Sssd::ROLE)
    }

    fn compile(_: &NoSettings, node: &Context, manifest: &mut Manifest) -> Compiled {
        node.control_address()?;
        Sssd::compile(&Settings::default(), node, manifest)
    }

    fn for_image(_: &NoSettings, node: &Context) -> Result<node_service::Args, Lacks> {
        Sssd::for_image(&Settings::default(), node)
    }

    fn records(_: &NoSettings, _: &Context) -> Vec<String> {
        vec![Sssd::NAME.into()]
    }
}
