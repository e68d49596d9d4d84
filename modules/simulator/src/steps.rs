//! Carrying out one step. Like a real cloud, it lets a run change what the cluster does not own.

use std::net::{IpAddr, Ipv4Addr};

use anyhow::{Context, Result, bail, ensure};
use ipnet::Ipv4Net;
use muster_inventory::spec::{ROOT_SIZE, Spec, VolumeKey};
use muster_planner::observed::{
    Attachment, Credential, Disk, HostKeys, Network, NetworkId, Server, ServerId, ServerState,
    Volume, VolumeId, VolumeNotes,
};
use muster_planner::plan::{NewServer, Op, Ref};

use crate::Cloud;

const RUNNING: ServerState = ServerState::Running { for_seconds: 0 };

impl Cloud {
    pub fn execute(&mut self, spec: &Spec, op: &Op) -> Result<()> {
        self.within_quotas(|cloud| cloud.carry_out(spec, op))
    }

    fn carry_out(&mut self, spec: &Spec, op: &Op) -> Result<()> {
        match op.clone() {
            Op::BuildImage { image } => {
                let found = self.observed.images.iter_mut().find(|it| it.id == image);
                let image = found.context("there is no such image")?;
                ensure!(!image.ready, "the image is built already");
                image.ready = true;
            }
            Op::CreateNetwork { .. } | Op::StartNetwork { .. } | Op::ReaddressServer { .. }
                if self.has_networking() =>
            {
                bail!("this step is not a cloud's")
            }
            Op::CreateNetwork { cidr } => drop(self.create_network(spec, cidr)),
            Op::StartNetwork { network } => {
                let found = self
                    .observed
                    .networks
                    .iter_mut()
                    .find(|it| it.id == network);
                found.context("there is no such network")?.up = true;
            }
            Op::DeleteNetwork { network } if self.has_networking() => {
                self.delete_network_and_router(spec, &network)?
            }
            Op::DeleteNetwork { network } => {
                let Some(found) = self.observed.networks.iter().find(|it| it.id == network) else {
                    return Ok(());
                };
                let mut servers = self.observed.servers.iter();
                ensure!(
                    !servers.any(|it| it.mark == found.mark),
                    "the network has servers"
                );
                self.observed.networks.retain(|it| it.id != network);
            }
            Op::CreateServer(new) => self.create_server(spec, new)?,
            Op::StartServer { server } => {
                self.check_network(spec)?;
                let server = self.sound_server(&server)?;
                ensure!(!server.is_running(), "the server is running");
                server.state = RUNNING;
            }
            Op::RenameServer { server, fqdn } => self.sound_server(&server)?.fqdn = fqdn,
            Op::ResizeServer { server, flavor } => {
                self.check_network(spec)?;
                ensure!(
                    self.observed.flavors.contains(&flavor),
                    "there is no such flavor"
                );
                let server = self.sound_server(&server)?;
                ensure!(server.flavor != flavor, "the server has that flavor");
                server.flavor = flavor;
            }
            Op::ReaddressServer { server, address } => {
                self.check_address(spec, address)?;
                self.sound_server(&server)?.address = address;
            }
            Op::RebuildServer { server, disk, .. } => {
                self.check_network(spec)?;
                self.boot(&server, disk)?;
            }
            Op::RebootServer { .. } | Op::RestartServer { .. } | Op::SaveImage { .. } => {}
            Op::CreateCredential { powers } => {
                self.observed.credential = Some(Credential {
                    powers,
                    maker: None,
                    is_refused: false,
                })
            }
            Op::RevokeCredential => self.observed.credential = None,
            Op::DeleteServer { server } => self.delete_server(&server),
            Op::CreateVolume {
                key,
                size_gb,
                kind,
                zone,
                ..
            } => {
                let zone = self.place_volume(spec, zone, kind.as_ref())?;
                let id = VolumeId(format!("volume-{}", self.serial()));
                self.observed.volumes.push(Volume {
                    id,
                    name: key.name(spec.name()),
                    owner: Some((spec.mark.clone(), key)),
                    size_gb,
                    kind,
                    attachment: None,
                    notes: VolumeNotes::of_new_volume(),
                    zone,
                });
            }
            Op::ExtendVolume { volume, size_gb } => {
                let volume = self.volume(&volume)?;
                ensure!(size_gb > volume.size_gb, "a volume can only grow");
                volume.size_gb = size_gb;
            }
            Op::AttachVolume {
                volume,
                server,
                key,
            } => self.attach(spec, volume, server, key)?,
            Op::UnmountVolume { volume, host, key } => {
                self.check_network(spec)
                    .context("ssh cannot reach the server")?;
                let server = self.server_of(spec, &host)?;
                ensure!(
                    self.server(&server)?.is_running(),
                    "the server is not running"
                );
                let expected = Attachment {
                    server,
                    key: Some(key),
                };
                let attachment = &self.volume(&volume)?.attachment;
                ensure!(
                    *attachment == Some(expected),
                    "the server has no such volume"
                );
                self.unmounted.insert(volume);
            }
            Op::DetachVolume { volume, server } => {
                let is_running = self.sound_server(&server)?.is_running();
                ensure!(
                    !is_running || self.unmounted.contains(&volume),
                    "the volume is mounted"
                );
                let attachment = &mut self.volume(&volume)?.attachment;
                let taken = attachment.take_if(|it| it.server == server);
                taken.context("the volume is not attached to that server")?;
            }
            Op::Share(_) => bail!("this cloud has no shares"),
            Op::DeleteVolume { volume } => {
                let is_attached = self.volume(&volume).is_ok_and(|it| it.attachment.is_some());
                ensure!(!is_attached, "the volume is attached");
                self.observed.volumes.retain(|it| it.id != volume);
            }
            Op::Networking(op) => self.execute_networking(spec, op)?,
        }
        Ok(())
    }

    pub(crate) fn create_network(&mut self, spec: &Spec, cidr: Ipv4Net) -> NetworkId {
        let id = NetworkId(format!("network-{}", self.serial()));
        self.observed.networks.push(Network {
            id: id.clone(),
            mark: Some(spec.mark.clone()),
            cidr,
            up: true,
            deploy_address: None,
        });
        id
    }

    fn create_server(&mut self, spec: &Spec, new: NewServer) -> Result<()> {
        ensure!(
            self.observed.flavors.contains(&new.flavor),
            "there is no such flavor"
        );
        self.check_image(&new.disk)?;
        let address = if self.has_networking() {
            ensure!(!new.ports.is_empty(), "the server has no port");
            ensure!(
                new.flavor.disk_gb > 0 || new.placement.contains_key(ROOT_SIZE),
                "a flavor without a disk must boot from a volume"
            );
            Ipv4Addr::UNSPECIFIED.into()
        } else {
            let address = new.address.map_or_else(|| self.free_address(spec), Ok)?;
            self.check_address(spec, address)?;
            address
        };
        let zone = self.place_server(&new)?;
        let id = ServerId(format!("server-{}", self.serial()));
        self.observed.servers.push(Server {
            hypervisor: None,
            scratch_volume: None,
            login: None,
            id: id.clone(),
            mark: Some(spec.mark.clone()),
            host: new.host,
            fqdn: new.fqdn,
            state: RUNNING,
            flavor: new.flavor,
            address,
            disk: new.disk.clone(),
            host_keys: HostKeys::default(),
            boots_from_volume: new.placement.contains_key(ROOT_SIZE),
            placement: new.placement,
            metadata: new.metadata,
            zone,
        });
        for port in &new.ports {
            self.attach_port(spec, port, &id)?;
        }
        self.boot(&id, new.disk)
    }

    fn boot(&mut self, id: &ServerId, disk: Disk) -> Result<()> {
        self.check_image(&disk)?;
        let server = self.server(id)?;
        server.disk = disk;
        server.state = RUNNING;
        server.host_keys = HostKeys {
            throwaway: Some("throwaway".into()),
            lasting: Vec::new(),
        };
        let serial = self.serial();
        self.root_disks.insert(id.clone(), serial);
        Ok(())
    }

    fn attach(
        &mut self,
        spec: &Spec,
        volume: Ref<VolumeId, VolumeKey>,
        server: Ref<ServerId, String>,
        key: VolumeKey,
    ) -> Result<()> {
        let volume = match volume {
            Ref::Existing(id) => id,
            Ref::Created(key) => {
                let owned = self.observed.owned_by(&spec.mark);
                let created = owned.volumes.get(&key);
                created.context("there is no such volume")?.id.clone()
            }
        };
        let server = match server {
            Ref::Existing(id) => id,
            Ref::Created(host) => self.server_of(spec, &host)?,
        };
        let zones = (
            self.sound_server(&server)?.zone.clone(),
            self.volume(&volume)?.zone.clone(),
        );
        self.check_same_zone(&zones.0, &zones.1)?;
        let label = Some(&key.label);
        let mut attachments = self.observed.volumes.iter().flat_map(|it| &it.attachment);
        ensure!(
            !attachments
                .any(|it| it.server == server && it.key.as_ref().map(|key| &key.label) == label),
            "the server has a volume with that label"
        );
        let attachment = &mut self.volume(&volume)?.attachment;
        ensure!(attachment.is_none(), "the volume is attached");
        *attachment = Some(Attachment {
            server,
            key: Some(key),
        });
        self.unmounted.remove(&volume);
        Ok(())
    }

    fn check_image(&self, disk: &Disk) -> Result<()> {
        let mut images = self.observed.images.iter();
        ensure!(
            images.any(|it| it.id == disk.image && it.ready),
            "the image is not there"
        );
        Ok(())
    }

    /// A cloud's networks are never down.
    fn check_network(&self, spec: &Spec) -> Result<()> {
        if !self.has_networking() {
            self.network(spec)?;
        }
        Ok(())
    }

    /// The subnet of the cluster's network, which must be up.
    fn network(&self, spec: &Spec) -> Result<Ipv4Net> {
        if spec.vars.cluster_network_name.is_some() {
            return Ok("192.168.0.0/22".parse()?);
        }
        let own = self.observed.owned_by(&spec.mark).network;
        Ok(own
            .filter(|it| it.up)
            .context("the network is not up")?
            .cidr)
    }

    /// The subnet's first address is the gateway's.
    fn addresses(&self, spec: &Spec) -> Result<impl Iterator<Item = IpAddr>> {
        Ok(self.network(spec)?.hosts().skip(1).map(IpAddr::V4))
    }

    fn is_held(&self, spec: &Spec, address: IpAddr) -> bool {
        let mut servers = self.observed.servers.iter();
        servers.any(|it| it.address == address && it.mark.as_ref() == Some(&spec.mark))
    }

    fn check_address(&self, spec: &Spec, address: IpAddr) -> Result<()> {
        ensure!(
            self.addresses(spec)?.any(|it| it == address),
            "the address is outside the subnet"
        );
        ensure!(
            !self.is_held(spec, address),
            "another server has the address"
        );
        Ok(())
    }

    /// The lowest, leaving out those that the inventory fixes, as every provider must.
    fn free_address(&self, spec: &Spec) -> Result<IpAddr> {
        let is_fixed = |address| {
            spec.nodes
                .values()
                .any(|node| node.address == Some(address))
        };
        self.addresses(spec)?
            .find(|address| !self.is_held(spec, *address) && !is_fixed(*address))
            .context("the subnet is full")
    }

    pub(crate) fn server_of(&mut self, spec: &Spec, host: &str) -> Result<ServerId> {
        let found = self.servers_of(&spec.mark).find(|it| it.host == host);
        Ok(found.context("there is no such server")?.id.clone())
    }

    fn server(&mut self, id: &ServerId) -> Result<&mut Server> {
        let found = self.observed.servers.iter_mut().find(|it| it.id == *id);
        found.context("there is no such server")
    }

    /// A server in error can only be rebuilt or deleted.
    pub(crate) fn sound_server(&mut self, id: &ServerId) -> Result<&mut Server> {
        let server = self.server(id)?;
        ensure!(
            !matches!(server.state, ServerState::Error(_)),
            "the server is in error"
        );
        Ok(server)
    }

    fn volume(&mut self, id: &VolumeId) -> Result<&mut Volume> {
        let found = self.observed.volumes.iter_mut().find(|it| it.id == *id);
        found.context("there is no such volume")
    }
}
