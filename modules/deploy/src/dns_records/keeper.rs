//! Whatever keeps a zone, behind one interface.

use std::path::PathBuf;

use anyhow::{Context, Result};
use muster_converge::cluster::Cluster;
use muster_inventory::vars::Provider;
use muster_planner::dns::{Location, Records, Service};
use muster_protocol::Task;
use muster_providers::dns::zone_file::ZoneFile;
use muster_providers::dns::{Cloudflare, Designate, Rfc2136, Zone, converge};
use muster_providers::engine::Engine;

use super::args::{Args, needed};

const CLOUDFLARE: &str = "https://api.cloudflare.com/client/v4";

pub struct Keeper<'a> {
    cluster_id: &'a str,
    location: &'a Location,
    args: &'a Args,
    backend: Backend<'a>,
}

enum Backend<'a> {
    File(PathBuf),
    Cloud(&'a dyn Engine),
    Api(Box<dyn Zone>),
}

impl<'a> Keeper<'a> {
    /// The secrets are those of `args`, and so is the address that Cloudflare's token is sent to.
    pub async fn connect(
        cluster: &'a Cluster,
        location: &'a Location,
        args: &'a Args,
    ) -> Result<Self> {
        let (vars, zone) = (&cluster.spec.vars, &location.zone);
        let of_cloud = |cloud: Provider| {
            let backend =
                (vars.cluster_provider == cloud).then_some(Backend::Cloud(&*cluster.provider));
            backend.with_context(|| {
                format!("dns_provider: this one needs cluster_provider: {cloud}; choose another")
            })
        };
        let backend = match &location.service {
            Service::ZoneFile { path } => Backend::File(cluster.environment.path(path)),
            Service::Route53 => of_cloud(Provider::Aws)?,
            Service::Google => of_cloud(Provider::Gcp)?,
            Service::Rfc2136 {
                server,
                port,
                key_name,
                key_algorithm,
            } => {
                let secret = args.key_secret.as_ref().context(needed("key_secret"))?;
                let server = (server.clone(), *port);
                let zone = Rfc2136::new(server, zone, key_name, key_algorithm, secret)?;
                Backend::Api(Box::new(zone))
            }
            Service::Designate { cloud } => {
                let region = vars.cluster_region.as_deref().filter(|_| cloud.is_none());
                let cloud = cloud.as_deref().or(vars.cluster_cloud.as_deref());
                Backend::Api(Box::new(Designate::connect(cloud, region, zone).await?))
            }
            Service::Cloudflare => {
                let api = args.cloudflare_url.as_deref().unwrap_or(CLOUDFLARE);
                let token = (args.cloudflare_token.clone()).context(needed("cloudflare_token"))?;
                Backend::Api(Box::new(Cloudflare::connect(api, token, zone).await?))
            }
        };
        Ok(Self {
            cluster_id: &cluster.spec.mark.cluster_id,
            location,
            args,
            backend,
        })
    }

    /// The name of the TXT set that lists the cluster's records.
    fn register(&self) -> String {
        format!("_muster.{}", self.location.domain)
    }

    pub async fn check_answers(&self) -> Result<()> {
        match &self.backend {
            Backend::Api(zone) => zone.read(&(self.register(), "TXT".into())).await.map(drop),
            Backend::File(_) | Backend::Cloud(_) => Ok(()),
        }
    }

    pub async fn converge(&self, wanted: &Records, task: &mut Task) -> Result<()> {
        let (zone, ttl, cluster_id) = (&self.location.zone, self.args.ttl, self.cluster_id);
        match &self.backend {
            Backend::File(path) => {
                let file = ZoneFile {
                    path,
                    zone,
                    cluster_id,
                    name_servers: &self.args.name_servers,
                    ttl,
                };
                file.converge(wanted, task)
            }
            Backend::Cloud(engine) => engine.converge_dns(zone, ttl, wanted, task).await,
            Backend::Api(api) => {
                converge(&**api, &self.register(), cluster_id, wanted, ttl, task).await
            }
        }
    }
}
