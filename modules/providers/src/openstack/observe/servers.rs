//! Nova's servers and Cinder's volumes, as the planner knows them.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

use anyhow::Result;
use muster_planner::observed::networking::{Kind, Leftover, Networking, Remedy};
use muster_planner::observed::{
    self, Attachment, Disk, Flavor, FlavorId, ImageId, ServerId, ServerState, VolumeId,
};

use super::Survey;
use crate::openstack::mark::{Marked, Role};
use crate::openstack::record::{self, Origin};
use crate::openstack::resources::{Server, Volume};

impl Survey<'_> {
    /// Those that never ran, and the second of two that a lost reply brought about.
    pub(super) async fn set_aside_servers(&mut self) -> Result<()> {
        let cloud = self.cloud;
        let holders = BTreeSet::from_iter(self.ports.iter().map(|it| it.device_id.clone()));
        let is_new = |server: &Server| record::host_keys(&server.metadata).lasting.is_empty();
        let mut servers = std::mem::take(&mut self.servers);
        servers.sort_by_cached_key(|server| {
            (
                is_new(server),
                server.status == "ERROR",
                !holders.contains(&server.id),
                server.id.clone(),
            )
        });
        let mut seen = BTreeSet::new();
        for mut server in servers {
            let Some(role) = cloud.role(&server) else {
                self.servers.push(server);
                continue;
            };
            // A listing lacks the fault of a server that found no hypervisor.
            if server.status == "ERROR" && server.fault().is_none() {
                server = cloud.show(&server.id).await?.unwrap_or(server);
            }
            let why = match &*server.status {
                "ERROR" if server.launched_at.is_none() && is_new(&server) => {
                    Some(format!("never started: {}", server.reason()))
                }
                _ if !seen.insert(role) && is_new(&server) => {
                    Some("a second server for its host".to_owned())
                }
                _ => None,
            };
            let leftover = self.leftover(
                Kind::Server,
                &server,
                &server.name,
                why.as_deref().unwrap_or("waiting"),
            );
            if why.is_some() {
                // One that found no hypervisor still counts.
                let frees = vec![
                    ("instances", 1),
                    ("cores", server.flavor.vcpus.into()),
                    ("ram", server.flavor.ram),
                ];
                self.leftovers.push(Leftover { frees, ..leftover });
                continue;
            }
            if server.status == "VERIFY_RESIZE" {
                let remedy = Remedy::ConfirmResize(ServerId(server.id.clone()));
                self.leftovers.push(Leftover { remedy, ..leftover });
            }
            self.servers.push(server);
        }
        Ok(())
    }

    /// The root and scratch volumes that have no server. One that Cinder cannot delete would stop every plan.
    pub(super) fn set_aside_servers_volumes(&mut self) {
        let in_use = BTreeSet::from_iter(
            self.servers
                .iter()
                .flat_map(|it| record::servers_volumes(&it.metadata)),
        );
        let holders = BTreeSet::from_iter(self.servers.iter().map(|it| &it.id));
        let is_left = |volume: &&Volume| {
            let is_attached = volume
                .attachments
                .iter()
                .flat_map(|it| &it.server_id)
                .any(|id| holders.contains(id));
            matches!(
                self.cloud.role(*volume),
                Some(Role::Root(_) | Role::Scratch(_))
            ) && !in_use.contains(&volume.id)
                && !is_attached
                && volume.status != "error_deleting"
        };
        let left = self.volumes.iter().filter(is_left).map(|volume| Leftover {
            frees: vec![("volumes", 1), ("gigabytes", volume.size.into())],
            ..self.leftover(
                Kind::Volume,
                volume,
                volume.name.as_deref().unwrap_or_default(),
                "a volume that was to go with its server",
            )
        });
        let left = Vec::from_iter(left);
        self.leftovers.extend(left);
    }

    pub(super) fn observed_servers(
        &self,
        networking: &Networking,
        flavors: &[Flavor],
    ) -> Vec<observed::Server> {
        let mut ports = Vec::from_iter(
            networking
                .ports
                .iter()
                .filter_map(|it| Some((it.owner.as_ref()?, it))),
        );
        ports.retain(|((_, key), _)| key.is_access);
        ports.sort_by_key(|(_, port)| port.server.is_some());
        let addresses = BTreeMap::from_iter(
            ports
                .iter()
                .map(|((mark, key), port)| ((mark, &key.host), port.address())),
        );
        let one = |server: &Server| {
            let (mark, host) = match self.cloud.marked(server) {
                Some(Marked {
                    mark,
                    role: Role::Server(host),
                    ..
                }) => (Some(mark), host),
                _ => (None, String::new()),
            };
            let address = mark
                .as_ref()
                .and_then(|mark| *addresses.get(&(mark, &host))?);
            let Origin { disk, placement } = self.origin(server);
            observed::Server {
                id: ServerId(server.id.clone()),
                fqdn: server.name.clone(),
                state: self.state(server),
                flavor: flavor(server, flavors),
                address: address.unwrap_or(Ipv4Addr::UNSPECIFIED.into()),
                host_keys: record::host_keys(&server.metadata),
                metadata: record::users(&server.metadata),
                boots_from_volume: server.image().is_none(),
                zone: server.zone.clone().filter(|it| !it.is_empty()),
                hypervisor: server.hypervisor.clone().filter(|it| !it.is_empty()),
                scratch_volume: server.metadata.get(record::SCRATCH).cloned().map(VolumeId),
                login: None,
                mark,
                host,
                disk,
                placement,
            }
        };
        self.servers.iter().map(one).collect()
    }

    fn origin(&self, server: &Server) -> Origin {
        let mut origin = Origin::of(&server.metadata).unwrap_or_else(|| {
            let mut volumes = self.volumes.iter().filter(|it| it.is_on(&server.id));
            let image = volumes
                .find_map(|it| it.volume_image_metadata["image_id"].as_str())
                .unwrap_or_default();
            let disk = Disk {
                image: ImageId(image.into()),
                admin_user: String::new(),
                user_data_digest: String::new(),
            };
            Origin {
                disk,
                placement: BTreeMap::new(),
            }
        });
        if let Some(image) = server.image() {
            origin.disk.image = ImageId(image.into());
        }
        origin
    }

    fn state(&self, server: &Server) -> ServerState {
        match &*server.status {
            "ERROR" => ServerState::Error(server.reason().to_owned()),
            status if server.is_busy() => ServerState::Unavailable(format!(
                "the cloud is still working on it: {}",
                server.task.as_deref().unwrap_or(status)
            )),
            "ACTIVE" | "MIGRATING" | "VERIFY_RESIZE" => {
                let age = server
                    .updated
                    .map(|it| (self.cloud.api.identity.now() - it).num_seconds());
                ServerState::Running {
                    for_seconds: age.unwrap_or_default().max(0).unsigned_abs(),
                }
            }
            "SHUTOFF" => ServerState::Stopped,
            status => ServerState::Unavailable(format!(
                "it is {status}, which only the cloud's own tools undo"
            )),
        }
    }

    pub(super) fn observed_volumes(&self) -> Vec<observed::Volume> {
        let servers = BTreeMap::from_iter(self.servers.iter().map(|it| (&it.id, it)));
        let one = |volume: &Volume| {
            let id = VolumeId(volume.id.clone());
            let owner = match self.cloud.marked(volume) {
                Some(Marked {
                    mark,
                    role: Role::Volume(key),
                    ..
                }) => Some((mark, key)),
                Some(_) => return None,
                None => None,
            };
            let holder = volume
                .attachments
                .iter()
                .find_map(|it| it.server_id.as_ref());
            let server = holder.and_then(|it| servers.get(it)).copied();
            if server.is_some_and(|it| volume.is_root_of(it)) {
                return None;
            }
            let key = server.and_then(|server| {
                let by_mark = || {
                    let (Marked { mark, role, .. }, (owner, key)) =
                        (self.cloud.marked(server)?, owner.as_ref()?);
                    let is_for_this_host = key
                        .host
                        .clone()
                        .is_none_or(|host| role == Role::Server(host));
                    (mark == *owner && is_for_this_host).then(|| key.clone())
                };
                record::volume_key(&server.metadata, &id).or_else(by_mark)
            });
            Some(observed::Volume {
                attachment: holder.map(|server| Attachment {
                    server: ServerId(server.clone()),
                    key,
                }),
                name: volume.name.clone().unwrap_or_default(),
                size_gb: volume.size,
                kind: volume.volume_type.clone(),
                zone: volume.availability_zone.clone(),
                notes: record::volume_notes(&volume.metadata),
                owner,
                id,
            })
        };
        let mut volumes = Vec::from_iter(self.volumes.iter().filter_map(one));
        volumes.sort_by(|a, b| a.id.cmp(&b.id));
        volumes
    }
}

/// Nova tells a server's flavor only by name.
fn flavor(server: &Server, flavors: &[Flavor]) -> Flavor {
    let own = &server.flavor;
    let listed = flavors
        .iter()
        .find(|it| it.name == own.original_name)
        .map(|it| &it.id.0);
    Flavor {
        id: FlavorId(
            listed
                .or(server.metadata.get(record::FLAVOR))
                .unwrap_or(&own.original_name)
                .clone(),
        ),
        name: own.original_name.clone(),
        vcpus: own.vcpus,
        ram_mib: own.ram,
        disk_gb: own.disk,
        gpus: super::gpus::of(&own.extra_specs),
    }
}
