//! What a project holds, in one listing of each kind.

mod gpus;
mod limits;
mod networking;
mod servers;
mod shares;
mod zones;

use std::collections::BTreeMap;

use anyhow::Result;
use muster_planner::observed::networking::{Feature, Kind, Leftover, Networking, Remedy};
use muster_planner::observed::{Flavor, FlavorId, Image, ImageId, ImageNeeds, Observed, Topology};
use osauth::ApiVersion;
use tokio::try_join;

use super::client::api::{Service, escaped};
use super::client::failure::{Class, Failure};
use super::cloud::Cloud;
use super::mark::{self, Role};
use super::resources::{
    self, FloatingIp, Group, Network, Port, Resource, Router, Server, Subnet, Volume,
};

pub const REBUILD: ApiVersion = ApiVersion(2, 57);
pub const REBUILD_FROM_VOLUME: ApiVersion = ApiVersion(2, 93);
pub const EXTEND_ATTACHED: ApiVersion = ApiVersion(3, 42);

/// The listings, of which each part takes out what is left over before the next reads them.
struct Survey<'a> {
    cloud: &'a Cloud,
    servers: Vec<Server>,
    volumes: Vec<Volume>,
    networks: Vec<Network>,
    subnets: Vec<Subnet>,
    routers: Vec<Router>,
    ports: Vec<Port>,
    groups: Vec<Group>,
    addresses: Vec<FloatingIp>,
    leftovers: Vec<Leftover>,
}

impl Cloud {
    pub async fn observe(&self) -> Result<Observed> {
        let known = self.ids.borrow().clone();
        let own = &format!("project_id={}", self.project());
        let (
            servers,
            volumes,
            networks,
            subnets,
            routers,
            ports,
            groups,
            addresses,
            (images, flavors),
        ) = try_join!(
            self.list(""),
            self.list(""),
            self.list(""),
            self.list(""),
            self.list_if_offered(own),
            self.list(own),
            self.list(""),
            self.list_if_offered(own),
            self.images_and_flavors(),
        )?;
        let mut survey = Survey {
            cloud: self,
            servers,
            volumes,
            networks,
            subnets,
            routers,
            ports,
            groups,
            addresses,
            leftovers: Vec::new(),
        };
        let mut busy = survey.busy();
        let shares = survey.shares(&mut busy).await?;
        survey.set_aside_servers().await?;
        survey.set_aside_servers_volumes();
        survey.set_aside_networking().await?;
        survey.remember(&known)?;
        let mut networking = survey.networking();
        survey.find_unseen_routers(&mut networking).await?;
        networking.zones = self.zones.get().cloned().flatten();
        networking.lacks = lacks(
            "Nova",
            self.nova_version,
            &[
                (Feature::Rebuild, REBUILD, "rebuilding with new user data"),
                (
                    Feature::RebuildFromVolume,
                    REBUILD_FROM_VOLUME,
                    "rebuilding a server that boots from a volume",
                ),
            ],
        );
        let mut observed = Observed {
            is_seen_from_control: self.is_control,
            location: self.api.identity.location()?,
            networks: survey.marked_networks(),
            servers: survey.observed_servers(&networking, &flavors),
            volumes: survey.observed_volumes(),
            free_cidr: survey.free_cidr(),
            is_claimed: survey.groups.iter().any(|it| self.is_claim(it)),
            shares,
            images,
            flavors,
            busy,
            topology: Topology::Ports(Networking {
                leftovers: survey.leftovers,
                ..networking
            }),
            ..Observed::default()
        };
        self.add_credential(&survey.servers, &mut observed).await?;
        Ok(observed)
    }

    /// A cloud of provider networks alone has no routers and no floating addresses.
    async fn list_if_offered<R: Resource>(&self, query: &str) -> Result<Vec<R>> {
        match self.list(query).await {
            Err(error) if Failure::is(&error, Class::NotFound) => Ok(Vec::new()),
            outcome => outcome,
        }
    }

    /// Once a run: a plan names them by id.
    async fn images_and_flavors(&self) -> Result<(Vec<Image>, Vec<Flavor>)> {
        if let Some(catalog) = self.catalog.get() {
            return Ok(catalog.clone());
        }
        let (images, flavors) = (
            Service::Glance.get("/images?limit=1000"),
            // From 2.61 on, they come with their extra specs.
            Service::Nova
                .get("/flavors/detail")
                .at(self.nova_version.min(osauth::ApiVersion(2, 61))),
        );
        let (mut images, flavors) = try_join!(
            self.api.list::<resources::Image>(&images, "images"),
            self.api.list::<resources::Flavor>(&flavors, "flavors"),
        )?;
        // Hidden and community images are in no listing.
        for id in &self.lookups.image_ids {
            if images.iter().all(|it| it.id != *id) {
                let call = Service::Glance.get(format!("/images/{}", escaped(id)));
                images.extend(self.api.show(&call, "").await?);
            }
        }
        let flavors = flavors.into_iter().map(|flavor| Flavor {
            id: FlavorId(flavor.id),
            name: flavor.name,
            vcpus: flavor.vcpus,
            ram_mib: flavor.ram,
            disk_gb: flavor.disk,
            gpus: gpus::of(&flavor.extra_specs),
        });
        let catalog = (images.into_iter().map(image).collect(), flavors.collect());
        Ok(self.catalog.get_or_init(|| catalog).clone())
    }
}

fn image(image: resources::Image) -> Image {
    let bytes = image.virtual_size.or(image.size).unwrap_or_default();
    Image {
        answers: None,
        id: ImageId(image.id),
        name: image.name.unwrap_or_default(),
        created: image.created_at.timestamp().unsigned_abs(),
        ready: true,
        needs: ImageNeeds {
            disk_gb: image
                .min_disk
                .unwrap_or_default()
                .max(bytes.div_ceil(1 << 30) as u32),
            ram_mib: image.min_ram.unwrap_or_default(),
            inactive: Some(image.status).filter(|it| it != "active"),
        },
    }
}

fn lacks(
    service: &str,
    has: ApiVersion,
    features: &[(Feature, ApiVersion, &str)],
) -> BTreeMap<Feature, String> {
    let lacking = features.iter().filter(|(_, needs, _)| *needs > has);
    let explained = lacking.map(|(feature, needs, what)| {
        let way_out = match feature {
            Feature::ExtendAttached => "set the size back",
            _ => "cluster_replace makes the node anew",
        };
        (
            *feature,
            format!(
                "{what} needs {service}'s microversion {needs}, and this cloud has {has}; {way_out}"
            ),
        )
    });
    explained.collect()
}

impl Survey<'_> {
    fn busy(&self) -> Vec<String> {
        let is_awaited = |role: Role| match role {
            Role::Server(host) | Role::Root(host) | Role::Scratch(host) => {
                !self.cloud.lookups.pool.contains(&host)
            }
            _ => true,
        };
        let servers = self
            .servers
            .iter()
            .filter(|it| it.is_busy() && self.cloud.role(*it).is_some_and(is_awaited));
        let volumes = self
            .volumes
            .iter()
            .filter(|it| it.is_busy() && self.cloud.role(*it).is_some_and(is_awaited));
        (servers
            .map(|it| it.name.clone())
            .chain(volumes.filter_map(|it| it.name.clone())))
        .collect()
    }

    fn leftover(&self, kind: Kind, resource: &impl Resource, name: &str, why: &str) -> Leftover {
        let host = match self.cloud.role(resource) {
            Some(Role::Server(host) | Role::Root(host) | Role::Scratch(host)) => Some(host),
            Some(Role::Port(key)) => Some(key.host),
            _ => None,
        };
        Leftover {
            mark: self.cloud.mark.clone(),
            host,
            name: name.to_owned(),
            why: why.to_owned(),
            remedy: Remedy::Delete(kind, resource.id().to_owned()),
            frees: Vec::new(),
        }
    }

    /// Notes each resource's id under its role, for the steps. Steps go on while one of them
    /// observes, and what they have made since `known` was copied is newer than the listings.
    fn remember(&self, known: &BTreeMap<Role, String>) -> Result<()> {
        fn note<R: Resource>(cloud: &Cloud, resources: &[R]) -> Result<()> {
            for resource in resources
                .iter()
                .filter(|it| it.project().is_none_or(|it| it == cloud.project()))
            {
                mark::check_readable(resource.mark_text(), &cloud.mark)?;
                if let Some(role) = cloud.role(resource) {
                    let mut ids = cloud.ids.borrow_mut();
                    ids.insert(role, resource.id().to_owned());
                }
            }
            Ok(())
        }
        let mut made_since = self.cloud.ids.take();
        made_since.retain(|role, id| known.get(role) != Some(id));
        let noted = note(self.cloud, &self.servers)
            .and_then(|()| note(self.cloud, &self.volumes))
            .and_then(|()| note(self.cloud, &self.networks))
            .and_then(|()| note(self.cloud, &self.routers))
            .and_then(|()| note(self.cloud, &self.ports))
            .and_then(|()| note(self.cloud, &self.groups));
        self.cloud.ids.borrow_mut().extend(made_since);
        noted
    }
}
