//! Caddy, on the portal's host.

use std::net::{IpAddr, SocketAddr};

use muster_inventory::spec::services::PORTAL;
use muster_protocol::Secret;
use muster_protocol::faults::Faults;
use muster_requests::node_service;
use muster_requests::portal_proxy;
use schemars::JsonSchema;
use serde::Deserialize;

use super::shared::{Names, ROLE, names};
use crate::context::{Context, Lacks};
use crate::manifest::{Manifest, Phase};
use crate::service::{Compiled, Place, Service, Switch, packages, strings};

/// Caddy's certificates. The state volume keeps a copy.
pub const STORAGE: &str = "/var/lib/caddy/muster";
const HUB_PORT: u16 = 8000;

pub struct Proxy;

/// JupyterHub behind Caddy, with notebooks, terminals and desktops as Slurm jobs.
///
/// The first host of the group `portal`, a login node, serves it. The hub runs on control, and keeps its state on the
/// state volume.
#[derive(Default, Deserialize, JsonSchema)]
pub struct Settings {
    #[serde(flatten)]
    names: Names,
    /// Get certificates by ACME, as the owner of this mail address, who so accepts the authority's terms.
    portal_acme_email: Option<String>,
    /// The ACME authority's directory. By default Let's Encrypt's.
    portal_acme_directory: Option<String>,
    /// A certificate for the names, with its chain, as text in PEM. With neither this nor ACME, Caddy's own authority
    /// signs one.
    portal_certificate: Option<String>,
    /// The certificate's key.
    portal_key: Option<Secret>,
}

impl Settings {
    fn request(&self, names: Vec<String>, address: IpAddr, control: IpAddr) -> portal_proxy::Args {
        portal_proxy::Args {
            packages: Vec::new(),
            address,
            names,
            hub: SocketAddr::new(control, HUB_PORT),
            storage: STORAGE.into(),
            acme_email: self.portal_acme_email.clone(),
            acme_directory: self.portal_acme_directory.clone(),
            certificate: self.portal_certificate.clone(),
            key: self.portal_key.clone(),
        }
    }
}

impl Service for Proxy {
    const ROLE: &str = ROLE;
    const SWITCH: Switch = Switch::Groups(&[PORTAL]);
    type Settings = Settings;

    fn runs_on(place: &Place) -> bool {
        place.serves == Some(PORTAL)
    }

    fn check(settings: &Settings, faults: &mut Faults) {
        // Whether there is a default name, and the addresses, are the cluster's to say; the module checks those.
        let names = settings
            .names
            .portal_names
            .as_ref()
            .map_or(vec!["portal.example.org".into()], strings);
        let anywhere = IpAddr::from([0; 4]);
        portal_proxy::check(&settings.request(names, anywhere, anywhere), faults);
    }

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let cluster = node.cluster()?;
        let address = cluster.portal.as_ref().ok_or(Lacks::Cluster)?.address;
        let request = portal_proxy::Args {
            packages: Self::for_image(settings, node)?.packages,
            ..settings.request(
                names(cluster, node.site.variables),
                address,
                node.control_address()?,
            )
        };
        manifest.add(Phase::Portal, request);
        Ok(())
    }

    fn for_image(_: &Settings, node: &Context) -> Result<node_service::Args, Lacks> {
        packages(node, |it| it.portal.proxy.into())
    }
}
