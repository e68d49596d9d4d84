//! Carrying out one step, as root.

use std::collections::BTreeMap;
use std::fs::File;
use std::net::{IpAddr, Ipv4Addr};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use ipnet::Ipv4Net;
use muster_inventory::spec::{Mark, VolumeKey};
use muster_planner::observed::{
    Disk, HostKeys, NetworkId, ServerId, ServerState, VolumeId, VolumeNotes,
};
use muster_planner::plan::{NewServer, Op, Ref};
use muster_planner::planner::overlap;
use muster_protocol::Program;
use serde::{Deserialize, Serialize};

use super::host::network;
use super::host::process::wait_until;
use super::image;
use super::server::paths::Paths;
use super::server::{broker_socket, devices, machine};
use super::store::{
    CredentialId, CredentialRecord, NetworkRecord, Record, ServerRecord, Store, VolumeRecord,
    new_id, remove_tree,
};
use crate::engine::Boot;

/// The kernel lets go of a stopped node's mounts a moment after its last process.
const RELEASE_LIMIT: Duration = Duration::from_secs(20);

#[derive(Clone, Deserialize, Serialize)]
pub struct Session {
    pub folder: PathBuf,
    pub mark: Mark,
    /// Addresses that the inventory fixes, which no other server may be given.
    pub reserved: Vec<IpAddr>,
}

pub struct Steps {
    pub store: Store,
    pub session: Session,
}

impl Steps {
    pub fn execute(&self, op: Op, boot: Option<Boot>) -> Result<()> {
        let boot = || boot.context("the step came without user data");
        match op {
            Op::BuildImage { image } => image::build(&self.store, &image),
            Op::CreateNetwork { cidr } => self.create_network(cidr),
            Op::StartNetwork { network } => self.start_network(&self.own(&network.0)?),
            Op::DeleteNetwork { network } => self.delete_network(&network),
            Op::CreateServer(new) => self.create_server(new, &boot()?),
            Op::StartServer { server } | Op::RestartServer { server } => {
                machine::start(&self.store, &self.own(&server.0)?)
            }
            Op::RenameServer { server, fqdn } => {
                self.edit(&server, |record| record.fqdn = fqdn).map(drop)
            }
            Op::ResizeServer { server, flavor } => {
                self.edit_stopped(&server, |record| record.flavor = flavor)
            }
            Op::ReaddressServer { server, address } => {
                let address = ipv4(address)?;
                self.edit_stopped(&server, |record| record.address = address)
            }
            Op::RebuildServer { server, disk, .. } => self.rebuild_server(&server, disk, &boot()?),
            Op::DeleteServer { server } => self.delete_server(&server),
            Op::CreateVolume {
                key,
                size_gb,
                kind,
                description,
                zone: _,
            } => {
                let (id, mark) = (VolumeId(new_id()), self.session.mark.clone());
                self.create_volume(&VolumeRecord {
                    id,
                    mark,
                    key,
                    size_gb,
                    kind,
                    description,
                    notes: VolumeNotes::of_new_volume(),
                })
            }
            Op::ExtendVolume { volume, size_gb } => self.extend_volume(&volume, size_gb),
            Op::AttachVolume {
                volume,
                server,
                key,
            } => self.attach_volume(volume, server, key),
            Op::DetachVolume { volume, server } => self
                .edit(&server, |record| drop(record.volumes.remove(&volume)))
                .map(drop),
            Op::DeleteVolume { volume } => self.delete_volume(&volume),
            Op::SaveImage { server, name } => self.save_image(&server, &name),
            Op::CreateCredential { .. } => {
                let (id, mark) = (CredentialId(new_id()), self.session.mark.clone());
                self.store
                    .create(&CredentialRecord { id, mark }, |_| Ok(()))
            }
            Op::RevokeCredential => self.revoke_credential(),
            Op::UnmountVolume { .. } | Op::RebootServer { .. } => {
                bail!("this step is the node's own")
            }
            Op::Networking(_) | Op::Share(_) => bail!("this step is a cloud's"),
        }
    }

    pub fn set_host_keys(&self, server: &ServerId, keys: HostKeys) -> Result<()> {
        self.edit(server, |record| record.host_keys = keys)
            .map(drop)
    }

    pub fn set_volume_notes(&self, id: &VolumeId, notes: VolumeNotes) -> Result<()> {
        let _lock = self.store.lock()?;
        self.store.update(&VolumeRecord {
            notes,
            ..self.own(&id.0)?
        })
    }

    pub fn start_broker(&self, control: &ServerId) -> Result<()> {
        broker_socket::start(&self.store, &self.own(&control.0)?)
    }

    fn revoke_credential(&self) -> Result<()> {
        for record in self.all_own::<CredentialRecord>()? {
            remove_tree(&self.store.withdraw(&record)?)?;
        }
        remove_tree(&Store::for_control(self.store.root()).scratch(&self.session.mark))
    }

    fn save_image(&self, id: &ServerId, name: &str) -> Result<()> {
        let record: ServerRecord = self.own(&id.0)?;
        machine::stop(id)?;
        let changes = Paths::of(&self.store, id)
            .disk(&record.disk_id)
            .join("upper");
        image::save(&self.store, name, &record.disk.image, &changes)
    }

    pub fn own<R: Record>(&self, id: &str) -> Result<R> {
        self.own_if_there(id)?
            .with_context(|| format!("{id} is gone"))
    }

    pub fn own_if_there<R: Record>(&self, id: &str) -> Result<Option<R>> {
        let record: Option<R> = self.store.get(id)?;
        ensure!(
            record.iter().all(|it| *it.mark() == self.session.mark),
            "{id} belongs to another cluster"
        );
        Ok(record)
    }

    fn all_own<R: Record>(&self) -> Result<impl Iterator<Item = R>> {
        Ok(self
            .store
            .list::<R>()?
            .into_iter()
            .filter(|record| *record.mark() == self.session.mark))
    }

    fn create_network(&self, cidr: Ipv4Net) -> Result<()> {
        let _lock = self.store.lock()?;
        let taken = network::taken(&self.store.list()?, &self.session.mark)?;
        ensure!(
            !taken.iter().any(|taken| overlap(taken, &cidr)),
            "{cidr} was taken meanwhile; run again"
        );
        let record = NetworkRecord {
            id: NetworkId(new_id()),
            mark: self.session.mark.clone(),
            cidr,
        };
        self.store.create(&record, |_| Ok(()))?;
        self.start_network(&record)
    }

    fn start_network(&self, record: &NetworkRecord) -> Result<()> {
        let links: Vec<_> = self
            .all_own::<ServerRecord>()?
            .map(|server| machine::link(&server.id))
            .collect();
        network::start(record, &links)
    }

    fn delete_network(&self, id: &NetworkId) -> Result<()> {
        let Some(record) = self.own_if_there::<NetworkRecord>(&id.0)? else {
            return Ok(());
        };
        for volume in self.all_own::<VolumeRecord>()? {
            self.await_release(&volume.id)?;
        }
        network::delete_link(&network::bridge(id))?;
        remove_tree(&self.store.withdraw(&record)?)
    }

    fn create_server(&self, new: NewServer, boot: &Boot) -> Result<()> {
        let lock = self.store.lock()?;
        let network = self
            .all_own::<NetworkRecord>()?
            .next()
            .context("the cluster has no network")?;
        let held: Vec<IpAddr> = self
            .all_own::<ServerRecord>()?
            .map(|server| server.address.into())
            .collect();
        let address = match new.address {
            Some(address) if !held.contains(&address) => ipv4(address)?,
            // An address that a replaced server had may go to another in the meantime.
            _ => network::free_address(
                network.cidr,
                &[held, self.session.reserved.clone()].concat(),
            )
            .with_context(|| format!("{} has no free address", network.cidr))?,
        };
        let record = ServerRecord {
            id: ServerId(new_id()),
            mark: self.session.mark.clone(),
            host: new.host,
            fqdn: new.fqdn,
            flavor: new.flavor,
            network: network.id,
            address,
            disk: new.disk,
            disk_id: new_id(),
            host_keys: boot.host_keys(),
            volumes: BTreeMap::new(),
        };
        self.store.create(&record, |folder| {
            machine::make_disk(&Paths::at(folder), &record, boot)
        })?;
        drop(lock);
        machine::start(&self.store, &record)
    }

    /// Devices follow before the record does, so a step that is cut off is planned again.
    fn edit(&self, id: &ServerId, change: impl FnOnce(&mut ServerRecord)) -> Result<ServerRecord> {
        let _lock = self.store.lock()?;
        let mut record: ServerRecord = self.own(&id.0)?;
        let volumes = record.volumes.clone();
        change(&mut record);
        if record.volumes != volumes {
            let mut servers = self.servers_but(id)?;
            let holder = servers.iter().find(|other| {
                other
                    .volumes
                    .keys()
                    .any(|it| record.volumes.contains_key(it))
            });
            if let Some(holder) = holder {
                bail!("the volume is attached to {}", holder.fqdn);
            }
            servers.push(record.clone());
            devices::converge(&self.store, &servers)?;
        }
        self.store.update(&record)?;
        Ok(record)
    }

    fn servers_but(&self, id: &ServerId) -> Result<Vec<ServerRecord>> {
        let mut servers: Vec<ServerRecord> = self.store.list()?;
        servers.retain(|server| server.id != *id);
        Ok(servers)
    }

    fn edit_stopped(&self, id: &ServerId, change: impl FnOnce(&mut ServerRecord)) -> Result<()> {
        self.own::<ServerRecord>(&id.0)?;
        let was_running = machine::state(&self.store, id)? != ServerState::Stopped;
        machine::stop(id)?;
        let record = self.edit(id, change)?;
        if was_running {
            machine::start(&self.store, &record)
        } else {
            Ok(())
        }
    }

    fn rebuild_server(&self, id: &ServerId, disk: Disk, boot: &Boot) -> Result<()> {
        let rebuilt = ServerRecord {
            disk,
            disk_id: new_id(),
            host_keys: boot.host_keys(),
            ..self.own(&id.0)?
        };
        machine::stop(id)?;
        machine::make_disk(&Paths::of(&self.store, id), &rebuilt, boot)?;
        machine::start(&self.store, &self.edit(id, |record| *record = rebuilt)?)
    }

    fn delete_server(&self, id: &ServerId) -> Result<()> {
        let Some(record) = self.own_if_there::<ServerRecord>(&id.0)? else {
            return Ok(());
        };
        machine::stop(id)?;
        let lock = self.store.lock()?;
        let doomed = self.store.withdraw(&record)?;
        devices::converge(&self.store, &self.store.list()?)?;
        drop(lock);
        remove_tree(&doomed)
    }

    fn create_volume(&self, record: &VolumeRecord) -> Result<()> {
        self.store.create(record, |folder| {
            let mut options = File::options();
            let file = options
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(folder.join(devices::DATA_FILE))?;
            devices::grow(&file, record.size_gb)
        })
    }

    fn extend_volume(&self, id: &VolumeId, size_gb: u32) -> Result<()> {
        let _lock = self.store.lock()?;
        let record = VolumeRecord {
            size_gb,
            ..self.own(&id.0)?
        };
        devices::grow(
            &File::options()
                .write(true)
                .open(devices::data_file(&self.store, id))?,
            size_gb,
        )?;
        if let Some(device) = devices::loops(&self.store)?.get(id) {
            Program::new("losetup")
                .arg("--set-capacity")
                .arg(device)
                .run()?;
        }
        self.store.update(&record)
    }

    fn attach_volume(
        &self,
        volume: Ref<VolumeId, VolumeKey>,
        server: Ref<ServerId, String>,
        key: VolumeKey,
    ) -> Result<()> {
        let volume = match volume {
            Ref::Existing(id) => Some(id),
            Ref::Created(key) => self
                .all_own::<VolumeRecord>()?
                .find(|it| it.key == key)
                .map(|it| it.id),
        };
        let server = match server {
            Ref::Existing(id) => Some(id),
            Ref::Created(host) => self
                .all_own::<ServerRecord>()?
                .find(|it| it.host == host)
                .map(|it| it.id),
        };
        let (volume, server) = volume
            .zip(server)
            .context("the volume or its server is gone")?;
        self.edit(&server, |record| drop(record.volumes.insert(volume, key)))
            .map(drop)
    }

    fn delete_volume(&self, id: &VolumeId) -> Result<()> {
        let Some(record) = self.own_if_there::<VolumeRecord>(&id.0)? else {
            return Ok(());
        };
        self.await_release(id)?;
        let lock = self.store.lock()?;
        ensure!(!self.is_attached(id)?, "it is attached");
        let doomed = self.store.withdraw(&record)?;
        drop(lock);
        remove_tree(&doomed)
    }

    fn is_attached(&self, id: &VolumeId) -> Result<bool> {
        Ok(self
            .store
            .list::<ServerRecord>()?
            .iter()
            .any(|server| server.volumes.contains_key(id)))
    }

    /// Waits until a volume that no server has is without a loop device.
    fn await_release(&self, id: &VolumeId) -> Result<()> {
        let is_released = || -> Result<bool> {
            let _lock = self.store.lock()?;
            devices::converge(&self.store, &self.store.list()?)?;
            Ok(self.is_attached(id)? || !devices::loops(&self.store)?.contains_key(id))
        };
        wait_until(RELEASE_LIMIT, || is_released().unwrap_or(true));
        ensure!(
            is_released()?,
            "the volume {id} is still mounted somewhere; unmount it"
        );
        Ok(())
    }
}

fn ipv4(address: IpAddr) -> Result<Ipv4Addr> {
    match address {
        IpAddr::V4(address) => Ok(address),
        IpAddr::V6(_) => bail!("the local network is IPv4"),
    }
}
