//! Caddy, on the portal's host.

use std::net::{IpAddr, SocketAddr};

use muster_inventory::spec::services::PORTAL;
use muster_protocol::faults::Faults;
use muster_requests::node_service;
use muster_requests::portal_proxy;
use schemars::JsonSchema;
use serde::Deserialize;

use super::shared::{Certificates, Names, ROLE, names};
use super::subdomains;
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
    #[serde(flatten)]
    tls: Certificates,
}

impl Settings {
    fn request(&self, names: Vec<String>, address: IpAddr, control: IpAddr) -> portal_proxy::Args {
        portal_proxy::Args {
            packages: Vec::new(),
            address,
            names,
            hub: SocketAddr::new(control, HUB_PORT),
            storage: STORAGE.into(),
            acme_email: self.tls.portal_acme_email.clone(),
            acme_directory: self.tls.portal_acme_directory.clone(),
            certificate: self.tls.portal_certificate.clone(),
            key: self.tls.portal_key.clone(),
            subdomains: false,
            more_certificates: None,
        }
    }
}

impl Service for Proxy {
    const ROLE: &str = ROLE;
    const ALSO_OF: &[&str] = &["dns"];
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
        let subdomains = subdomains::plan(cluster, node.site.variables, node.site.control);
        let subdomains = subdomains.unwrap_or_else(|problem| {
            manifest
                .faults
                .push(("portal_subdomains".into(), problem.into()));
            None
        });
        let request = portal_proxy::Args {
            subdomains: subdomains.is_some(),
            more_certificates: subdomains
                .filter(|it| it.needs_issuing)
                .map(|_| subdomains::FETCHED.into()),
            packages: Self::for_image(settings, node)?.packages,
            ..settings.request(
                names(cluster, node.site.variables),
                address,
                node.control_address()?,
            )
        };
        // The hub follows whatever the limit, and would lead to names that Caddy does not serve.
        let has_subdomains = request.subdomains;
        manifest.add(Phase::Portal, request).ignores_limit = has_subdomains;
        Ok(())
    }

    fn for_image(_: &Settings, node: &Context) -> Result<node_service::Args, Lacks> {
        packages(node, |it| it.portal.proxy.into())
    }
}
